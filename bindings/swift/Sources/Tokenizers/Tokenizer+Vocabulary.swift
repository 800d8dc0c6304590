internal import CTokenloom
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
    /// The number of tokens.
    public func vocabSize(withAddedTokens: Bool = true) -> Int {
        var size = 0
        _ = handle.with { tl_vocab_size($0, withAddedTokens, &size) }
        return size
    }

    /// Every token with its id. It is not a dictionary, because `String` equates tokens that are
    /// only canonically equivalent, such as `;` and U+037E, and they have ids of their own.
    public func vocab(withAddedTokens: Bool = true) throws -> [(token: String, id: Int)] {
        var ids = tl_ids()
        defer { tl_ids_free(&ids) }
        let tokens = try readTexts { out in handle.with { tl_vocab($0, withAddedTokens, out, &ids) } }
        return zip(tokens, UnsafeBufferPointer(start: ids.data, count: ids.len)).map { ($0, Int($1)) }
    }

    /// The id of the token with exactly these bytes.
    public func tokenToId(_ token: String) -> Int? {
        var id = UInt32.max
        _ = handle.with { tokenizer in token.withBytes { tl_token_to_id(tokenizer, $0, $1, &id) } }
        return id == .max ? nil : Int(id)
    }

    /// The token with this id, as the vocabulary spells it.
    public func idToToken(_ id: Int) -> String? {
        guard let id = UInt32(exactly: id) else { return nil }
        return try? readText { out in handle.with { tl_id_to_token($0, id, out) } }
    }

    /// The bytes that a token stands for. They may be only part of a character.
    public func tokenBytes(_ id: Int) throws -> [UInt8] {
        try readBytes(as: [UInt8].init) { out in handle.with { tl_token_bytes($0, Int64(id), out) } }
    }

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
