// For offsets that were stored, or came from another language. An `Encoding` has its own `ranges`.
extension Range where Bound == String.Index {
    /// The part of `text` at these UTF-8 bytes. Nil if an end is outside it, or inside a Unicode scalar.
    public init?(utf8Offsets offsets: Range<Int>, in text: String) {
        guard let range = text.utf8.range(at: offsets),
            range.lowerBound.samePosition(in: text.unicodeScalars) != nil,
            range.upperBound.samePosition(in: text.unicodeScalars) != nil
        else { return nil }
        self = range
    }

    /// The part of `text` at these Unicode scalars, as Python counts them. Nil if an end is outside it.
    public init?(scalarOffsets offsets: Range<Int>, in text: String) {
        guard let range = text.unicodeScalars.range(at: offsets) else { return nil }
        self = range
    }
}

extension Collection {
    fileprivate func range(at offsets: Range<Int>) -> Range<Index>? {
        guard offsets.lowerBound >= 0,
            let start = index(startIndex, offsetBy: offsets.lowerBound, limitedBy: endIndex),
            let end = index(start, offsetBy: offsets.count, limitedBy: endIndex)
        else { return nil }
        return start..<end
    }
}
