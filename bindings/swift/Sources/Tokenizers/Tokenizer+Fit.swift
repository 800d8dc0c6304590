internal import CTokenloom

/// Which end of a text `truncate` keeps.
public enum TextEnd: Sendable {
    case start
    case end
}

/// A passage of a text that fits a budget of tokens.
public struct Chunk: Equatable, Sendable {
    public let text: String
    /// Where it lies in the text that it came from.
    public let range: Range<String.Index>
    /// The length of its own encoding, counted as the budget was.
    public let tokenCount: Int
}

// A budget counts the special tokens that the tokenizer adds, and ignores truncation and padding.
extension Tokenizer {
    /// As much of one end of `text` as has at most `maxTokens` when it is encoded alone.
    public func truncate(
        _ text: String, maxTokens: Int, keep: TextEnd = .start, addSpecialTokens: Bool = true,
        options: EncodeOptions = .init()
    ) throws -> String {
        try checkStages()
        let budget = try size(maxTokens, "maxTokens")
        let end = UInt32(keep == .start ? TL_KEEP_START : TL_KEEP_END)
        return try text.withBytes { bytes, count in
            var kept = 0
            try options.withPointer(addSpecialTokens: addSpecialTokens) { options in
                try check(handle.with { tl_truncate($0, bytes, count, budget, end, options, &kept) })
            }
            let all = UnsafeRawBufferPointer(start: bytes, count: count)
            return String(decoding: keep == .start ? all.prefix(kept) : all.suffix(kept), as: UTF8.self)
        }
    }

    /// Divides `text` at the best boundaries that fit: paragraphs, lines, sentences or words. Each
    /// chunk has at most `maxTokens` when it is encoded alone, and repeats at most `overlap` tokens
    /// of the one before. Only white space is left out.
    public func chunk(
        _ text: String, maxTokens: Int, overlap: Int = 0, addSpecialTokens: Bool = true,
        options: EncodeOptions = .init()
    ) throws -> [Chunk] {
        try checkStages()
        let (budget, overlap) = (try size(maxTokens, "maxTokens"), try size(overlap, "overlap"))
        return try readChunks(of: [text]) { out in
            try options.withPointer(addSpecialTokens: addSpecialTokens) { options in
                handle.with { tokenizer in
                    text.withBytes { tl_chunk(tokenizer, $0, $1, budget, overlap, options, out) }
                }
            }
        }[0]
    }

    /// The chunks of each text, found on the library's threads.
    public func chunkBatch(
        _ texts: [String], maxTokens: Int, overlap: Int = 0, addSpecialTokens: Bool = true,
        options: EncodeOptions = .init()
    ) throws -> [[Chunk]] {
        try checkStages()
        let (budget, overlap) = (try size(maxTokens, "maxTokens"), try size(overlap, "overlap"))
        var (batch, rest) = (Batch(), texts[...])
        batch.add(restOf: &rest)
        return try readChunks(of: texts) { out in
            try options.withPointer(addSpecialTokens: addSpecialTokens) { options in
                batch.withPointer { batch in
                    handle.with { tl_chunk_batch($0, batch, budget, overlap, options, out) }
                }
            }
        }
    }
}

private func size(_ number: Int, _ name: String) throws -> Int {
    Int(try unsigned(number, name) as UInt)
}

private func readChunks(
    of texts: [String], _ call: (UnsafeMutablePointer<tl_passages>) throws -> tl_status
) throws -> [[Chunk]] {
    var spans = tl_passages()
    defer { tl_passages_free(&spans) }
    try check(call(&spans))
    var chunks = [[Chunk]](repeating: [], count: texts.count)
    var lastStart = 0
    for span in UnsafeBufferPointer(start: spans.data, count: spans.len) {
        // In a string that is bridged from Objective-C, a step takes as long as it is far.
        let bytes = texts[span.text].utf8
        let (from, at) = chunks[span.text].last.map { ($0.range.lowerBound, lastStart) } ?? (bytes.startIndex, 0)
        let start = bytes.index(from, offsetBy: span.start - at)
        let range = start..<bytes.index(start, offsetBy: span.end - span.start)
        let text = String(decoding: bytes[range], as: UTF8.self)
        chunks[span.text].append(Chunk(text: text, range: range, tokenCount: span.token_count))
        lastStart = span.start
    }
    return chunks
}
