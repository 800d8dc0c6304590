import Foundation
internal import TokenloomObjects

/// A model's tokenizer and config, with the method names of swift-transformers.
/// Unlike there, encoding and decoding throw, so that a failure cannot pass for an empty text.
public final class PreTrainedTokenizer: Sendable {
    /// The pipeline, with offsets, pairs, batches and streams.
    public let tokenizer: Tokenizer
    let config: Config
    private let fields: ConfigFields

    /// As `AutoTokenizer.from(modelFolder:)`, on the caller's thread.
    public init(contentsOf folder: some FileLocation, strict: Bool = true, settings: JSONValue = [:]) throws {
        let path = try folder.pathBytes
        let loaded = try bridged { try loadPretrained(path: path, strict: strict, arguments: settings.description) }
        tokenizer = Tokenizer(loaded.tokenizer)
        config = loaded.config
        fields = config.fields()
        warn(loaded.warnings)
    }

    /// Writes a folder that transformers also loads.
    public func save(to folder: some FileLocation) throws {
        try tokenizer.checkStages()
        let path = try folder.pathBytes
        try bridged { try config.save(tokenizer: tokenizer.object, folder: path) }
    }

    /// Writes the compiled form, with the config and chat templates. It loads as a `modelFolder`.
    public func saveCompiled(to file: some FileLocation) throws {
        try tokenizer.checkStages()
        let path = try file.pathBytes
        try bridged { try tokenizer.object.saveCompiled(path: path, config: config) }
    }

    public func encode(text: String, addSpecialTokens: Bool = true) throws -> [Int] {
        try tokenizer.encodeIds(text, addSpecialTokens: addSpecialTokens)
    }

    public func callAsFunction(_ text: String, addSpecialTokens: Bool = true) throws -> [Int] {
        try encode(text: text, addSpecialTokens: addSpecialTokens)
    }

    /// The tokens of a text, without those that the post-processor adds.
    public func tokenize(text: String) throws -> [String] {
        try tokenizer.encode(text, addSpecialTokens: false).tokens
    }

    /// The text of some ids. One that is outside the vocabulary is skipped with a warning.
    ///
    /// Whisper's timestamps are left out. `tokenizer.decode` keeps them.
    public func decode(tokens: [Int], skipSpecialTokens: Bool = false) throws -> String {
        var ids = tokens
        if fields.isSpeech {
            let given = tokens.map { Int64($0) }.withUnsafeBytes { Data($0) }
            let spoken = config.spoken(tokenizer: tokenizer.object, ids: given, skipSpecial: skipSpecialTokens)
            ids = spoken.withUnsafeBytes { bytes in
                (0..<bytes.count / 8).map { Int(bytes.loadUnaligned(fromByteOffset: 8 * $0, as: Int64.self)) }
            }
        }
        let text = try tokenizer.decode(ids, skipSpecialTokens: skipSpecialTokens)
        return fields.cleanUpSpaces ? cleanUpSpaces(text: text) : text
    }

    /// The token's id, or else that of the unknown token.
    public func convertTokenToId(_ token: String) -> Int? { tokenizer.tokenToId(token) ?? unknownTokenId }
    public func convertTokensToIds(_ tokens: [String]) -> [Int?] { tokens.map(convertTokenToId) }
    public func convertIdToToken(_ id: Int) -> String? { tokenizer.idToToken(id) }
    public func convertIdsToTokens(_ ids: [Int]) -> [String?] { ids.map(convertIdToToken) }

    /// The special token that the config has under a name such as `image_token`.
    public func specialToken(named name: String) -> String? {
        fields.namedTokens.first { $0.name == name }?.token
    }

    public var bosToken: String? { specialToken(named: "bos_token") }
    public var eosToken: String? { specialToken(named: "eos_token") }
    public var unknownToken: String? { specialToken(named: "unk_token") }
    public var padToken: String? { specialToken(named: "pad_token") }
    public var sepToken: String? { specialToken(named: "sep_token") }
    public var clsToken: String? { specialToken(named: "cls_token") }
    public var maskToken: String? { specialToken(named: "mask_token") }

    public var bosTokenId: Int? { bosToken.flatMap(tokenizer.tokenToId) }
    public var eosTokenId: Int? { eosToken.flatMap(tokenizer.tokenToId) }
    public var unknownTokenId: Int? { unknownToken.flatMap(tokenizer.tokenToId) }
    public var padTokenId: Int? { padToken.flatMap(tokenizer.tokenToId) }
    public var sepTokenId: Int? { sepToken.flatMap(tokenizer.tokenToId) }
    public var clsTokenId: Int? { clsToken.flatMap(tokenizer.tokenToId) }
    public var maskTokenId: Int? { maskToken.flatMap(tokenizer.tokenToId) }

    /// The tokenizer's class in transformers.
    public var tokenizerClass: String? { fields.className }
    /// The most tokens that the model takes, if it has a limit.
    public var modelMaxLength: Int? { fields.modelMaxLength.map(Int.init) }
    public var paddingSide: Direction { fields.padsLeft ? .left : .right }
    public var truncationSide: Direction { fields.truncatesLeft ? .left : .right }
    public var hasChatTemplate: Bool { !fields.chatTemplates.isEmpty }
}

extension PreTrainedTokenizer: CustomStringConvertible, CustomReflectable {
    public var description: String {
        "PreTrainedTokenizer(\(tokenizerClass ?? "no class"), \(tokenizer.vocabSize()) tokens)"
    }

    public var customMirror: Mirror { Mirror(self, children: []) }
}
