internal import CTokenloom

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
}
