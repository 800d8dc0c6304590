internal import TokenloomObjects

/// A token that is matched in the text itself, ahead of the model.
public struct AddedToken: Sendable, Decodable {
    /// The text to match.
    public var content: String
    /// Matches only between characters that are not part of a word.
    public var singleWord: Bool
    /// Takes in the white space to its left.
    public var lstrip: Bool
    /// Takes in the white space to its right.
    public var rstrip: Bool
    /// Matches in normalized text, rather than in the input. If nil, only ordinary tokens do.
    public var normalized: Bool?
    /// A control token: decoding may skip it, and encoding may treat it as text.
    public var special: Bool

    public init(
        _ content: String, singleWord: Bool = false, lstrip: Bool = false, rstrip: Bool = false,
        normalized: Bool? = nil, special: Bool = false
    ) {
        self.content = content
        self.singleWord = singleWord
        self.lstrip = lstrip
        self.rstrip = rstrip
        self.normalized = normalized
        self.special = special
    }

    func json(special: Bool) -> JSONValue {
        JSONValue(fields: [
            "content": content, "single_word": singleWord, "lstrip": lstrip, "rstrip": rstrip,
            "normalized": normalized ?? !special, "special": special,
        ])
    }
}

/// A `String`, or an `AddedToken` that says how it matches.
public protocol AddedTokenConvertible: Sendable {
    var addedToken: AddedToken { get }
}

extension AddedToken: AddedTokenConvertible {
    public var addedToken: AddedToken { self }
}

extension String: AddedTokenConvertible {
    public var addedToken: AddedToken { AddedToken(self) }
}

extension [any AddedTokenConvertible] {
    var asSpecialTokens: JSONValue { .array(map { $0.addedToken.json(special: true) }) }
}

extension Tokenizer {
    /// The added tokens, by id.
    public func addedTokens() throws -> [Int: AddedToken] {
        let entries: [JSONPair<Int, AddedToken>] = try parse(object.addedTokens())
        return entries.reduce(into: [:]) { $0[$1.first] = $1.second }
    }

    /// Adds tokens, and returns how many were new or changed.
    @discardableResult
    public func addTokens(_ tokens: [any AddedTokenConvertible]) throws -> Int {
        try add(.array(tokens.map(\.addedToken).map { $0.json(special: $0.special) }))
    }

    /// Adds control tokens, and returns how many were new or changed.
    @discardableResult
    public func addSpecialTokens(_ tokens: [any AddedTokenConvertible]) throws -> Int {
        try add(tokens.asSpecialTokens)
    }

    private func add(_ tokens: JSONValue) throws -> Int {
        Int(clamping: try bridged { try object.addTokens(json: tokens.description) })
    }
}
