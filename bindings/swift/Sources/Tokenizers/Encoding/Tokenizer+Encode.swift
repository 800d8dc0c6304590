internal import CTokenloom

/// A padded batch, as models take it. Each array has `rows * width` numbers, row by row.
public struct PaddedBatch: Equatable, Sendable {
    public let rows: Int
    public let width: Int
    public let inputIds: [Int64]
    public let attentionMask: [Int64]
    public let tokenTypeIds: [Int64]
}

extension Tokenizer {
    /// Encodes a text, or a pair of them.
    public func encode(
        _ text: String, pair: String? = nil, addSpecialTokens: Bool = true, options: EncodeOptions = .init()
    ) throws -> Encoding {
        try encode(.text(text), pair: pair.map { .text($0) }, addSpecialTokens: addSpecialTokens, options: options)
    }

    /// Encodes a sequence that may be `.preTokenized`, or a pair of them.
    public func encode(
        _ input: TokenizerInput, pair: TokenizerInput? = nil, addSpecialTokens: Bool = true,
        options: EncodeOptions = .init()
    ) throws -> Encoding {
        guard case .text(let text) = input, pair == nil else {
            return try encodeBatch(
                inputs: [input], pairs: pair.map { [$0] }, addSpecialTokens: addSpecialTokens, options: options)[0]
        }
        try checkStages()
        let encoding = try Handle(free: tl_encoding_free) { out in
            try options.withPointer(addSpecialTokens: addSpecialTokens, offsets: true) { options in
                handle.with { tokenizer in text.withBytes { tl_encode(tokenizer, $0, $1, options, out) } }
            }
        }
        return Encoding(encoding, of: Source([input]))
    }

    /// The ids of one text. This is the cheapest call.
    public func encodeIds(
        _ text: String, addSpecialTokens: Bool = true, options: EncodeOptions = .init()
    ) throws -> [Int] {
        try checkStages()
        return try readIds { out in
            try options.withPointer(addSpecialTokens: addSpecialTokens) { options in
                handle.with { tokenizer in text.withBytes { tl_encode_ids(tokenizer, $0, $1, options, out) } }
            }
        }
    }

    /// The number of tokens in one text, with no truncation or padding.
    public func count(_ text: String, addSpecialTokens: Bool = true, options: EncodeOptions = .init()) throws -> Int {
        try checkStages()
        var count = 0
        try options.withPointer(addSpecialTokens: addSpecialTokens) { options in
            try check(handle.with { tokenizer in text.withBytes { tl_count(tokenizer, $0, $1, options, &count) } })
        }
        return count
    }

    /// Encodes many texts on the library's threads, each with its item of `pairs`.
    public func encodeBatch(
        _ texts: [String], pairs: [String]? = nil, addSpecialTokens: Bool = true, options: EncodeOptions = .init()
    ) throws -> [Encoding] {
        try encodeBatch(
            inputs: texts.map { .text($0) }, pairs: pairs?.map { .text($0) },
            addSpecialTokens: addSpecialTokens, options: options)
    }

    /// The same, for sequences that may be `.preTokenized`.
    public func encodeBatch(
        inputs: [TokenizerInput], pairs: [TokenizerInput]? = nil, addSpecialTokens: Bool = true,
        options: EncodeOptions = .init()
    ) throws -> [Encoding] {
        try checkStages()
        let encodings = try readEncodings { out in
            try options.withPointer(addSpecialTokens: addSpecialTokens, offsets: true) { options in
                try Batch(inputs, pairs: pairs).withPointer { batch in
                    handle.with { tl_encode_batch($0, batch, options, out) }
                }
            }
        }
        return encodings.enumerated().map { index, encoding in
            Encoding(encoding, of: Source([inputs[index], pairs?[index]].compactMap { $0 }))
        }
    }

    /// Encodes many texts into a model's input. With no padding stored or given, rows are padded to
    /// the longest with the vocabulary's own pad token.
    public func encodeArrays(
        _ texts: [String], pairs: [String]? = nil, addSpecialTokens: Bool = true, options: EncodeOptions = .init()
    ) throws -> PaddedBatch {
        try checkStages()
        var result: UnsafeMutablePointer<tl_arrays>?
        defer { tl_arrays_free(result) }
        try options.withPointer(addSpecialTokens: addSpecialTokens) { options in
            try Batch(texts.map { .text($0) }, pairs: pairs?.map { .text($0) }).withPointer { batch in
                try check(handle.with { tl_encode_arrays($0, batch, options, &result) })
            }
        }
        let arrays = result?.pointee ?? tl_arrays()
        func copy(_ numbers: UnsafePointer<Int64>?) -> [Int64] {
            Array(UnsafeBufferPointer(start: numbers, count: arrays.rows * arrays.width))
        }
        return PaddedBatch(
            rows: arrays.rows, width: arrays.width, inputIds: copy(arrays.input_ids),
            attentionMask: copy(arrays.attention_mask), tokenTypeIds: copy(arrays.token_type_ids))
    }
}
