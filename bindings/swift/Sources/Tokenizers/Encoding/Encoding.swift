internal import CTokenloom

/// The tokens of one input. It never changes, and outlives its tokenizer.
///
/// Each array has one item for each token, and is made when it is first read.
public final class Encoding: Sendable {
    private struct Made {
        var fields: [Int32: [Int]] = [:]
        var tokens: [String]?
        var wordIds: [Int?]?
        var sequenceIds: [Int?]?
        var scalarOffsets: [Range<Int>]?
        var offsets: [Range<Int>]?
        var ranges: [Range<String.Index>?]?
    }

    private let handle: Handle
    private let source: Source
    private let made = Locked(Made())

    init(_ handle: Handle, of source: Source) {
        self.handle = handle
        self.source = source
    }

    /// The number of tokens.
    public var count: Int { handle.with(tl_encoding_len) }

    public var ids: [Int] { field(TL_FIELD_IDS) }
    public var typeIds: [Int] { field(TL_FIELD_TYPE_IDS) }

    /// Zero for padding, one for any other token.
    public var attentionMask: [Int] { field(TL_FIELD_ATTENTION_MASK) }

    /// One for padding and for the tokens that the post-processor added, zero for any other.
    public var specialTokensMask: [Int] { field(TL_FIELD_SPECIAL_TOKENS_MASK) }

    /// The tokens, as the vocabulary spells them.
    public var tokens: [String] {
        once(\.tokens) { warning(orElse: []) { try readTexts { out in handle.with { tl_encoding_tokens($0, out) } } } }
    }

    /// The word that each token came from.
    public var wordIds: [Int?] { once(\.wordIds) { optionals(TL_FIELD_WORD_IDS) } }

    /// Whether each token came from the first sequence (0) or from its pair (1).
    public var sequenceIds: [Int?] { once(\.sequenceIds) { optionals(TL_FIELD_SEQUENCE_IDS) } }

    /// Where each token is in its text, for `text[range]`, or nil if it came from no text.
    ///
    /// A range holds whole Unicode scalars, and may be part of a `Character`, such as one emoji of
    /// a family. Tokens that share a scalar each have all of it.
    public var ranges: [Range<String.Index>?] {
        once(\.ranges) { locate(in: source.indices) }
    }

    /// The same ranges in UTF-8 bytes. A token that came from no text has `0..<0`.
    public var offsets: [Range<Int>] {
        once(\.offsets) { locate(in: source.byteOffsets).map { $0 ?? 0..<0 } }
    }

    /// The same ranges in Unicode scalars, as Python counts them.
    public var scalarOffsets: [Range<Int>] {
        once(\.scalarOffsets) {
            let ends = read(TL_FIELD_OFFSETS)
            return stride(from: 0, to: ends.count, by: 2).map { ends[$0]..<max(ends[$0], ends[$0 + 1]) }
        }
    }

    /// The windows that truncation cut off.
    public func overflowing() throws -> [Encoding] {
        try readEncodings { out in handle.with { tl_encoding_overflowing($0, out) } }.map { Encoding($0, of: source) }
    }

    /// The tokens' ranges in another unit.
    private func locate<Position: Comparable>(in tables: Source.Tables<Position>) -> [Range<Position>?] {
        zip(scalarOffsets, zip(sequenceIds, wordIds)).map { span, origin in
            guard case (let sequence?, let word?) = origin, tables.indices.contains(sequence) else { return nil }
            let string = source.inputs[sequence].isPreTokenized ? word : 0
            guard let table = tables[sequence].dropFirst(string).first else { return nil }
            let last = table.count - 1
            return table[min(span.lowerBound, last)]..<table[min(span.upperBound, last)]
        }
    }

    private func field(_ field: Int32) -> [Int] {
        once(\.fields[field]) { read(field) }
    }

    private func optionals(_ field: Int32) -> [Int?] {
        read(field).map { $0 == UInt32.max ? nil : $0 }
    }

    private func read(_ field: Int32) -> [Int] {
        warning(orElse: []) { try readIds { out in handle.with { tl_encoding_field($0, UInt32(field), out) } } }
    }

    /// `make` runs outside the lock, because one array is made from others.
    private func once<Value>(_ slot: WritableKeyPath<Made, Value?>, make: () -> Value) -> Value {
        if let value = made.update({ $0[keyPath: slot] }) { return value }
        let value = make()
        made.update { $0[keyPath: slot] = value }
        return value
    }
}

extension Encoding: CustomStringConvertible, CustomReflectable {
    public var description: String {
        let shown = tokens.prefix(16).map(\.debugDescription) + (count > 16 ? ["…"] : [])
        return "Encoding(\(count) tokens: \(shown.joined(separator: ", ")))"
    }

    public var customMirror: Mirror { Mirror(self, children: ["ids": ids, "tokens": tokens]) }
}
