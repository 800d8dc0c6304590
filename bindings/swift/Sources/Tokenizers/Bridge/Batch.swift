internal import CTokenloom

/// Inputs as the C ABI takes them. Swift lends only one string's bytes at a time, so they are
/// copied end to end.
struct Batch {
    private var bytes: [UInt8] = []
    private var bounds: [UInt64] = [0]
    /// How many strings make each sequence, two for each input. Empty if every input is one text.
    private var shape: [UInt32] = []
    private var isPreTokenized = false
    private var firstIndex = 0

    /// Enough to keep every thread busy, and little enough to stay in the processor's cache.
    private static let slabSize = 4 << 20

    init() {}

    init(_ inputs: [TokenizerInput], pairs: [TokenizerInput]?) throws {
        if let pairs, pairs.count != inputs.count {
            throw TokenizerError.invalidOption("there are \(inputs.count) inputs and \(pairs.count) pairs")
        }
        isPreTokenized = inputs.first?.isPreTokenized ?? false
        for (index, input) in inputs.enumerated() {
            try append(input)
            if let pairs { try append(pairs[index]) } else { shape.append(.max) }
        }
    }

    var isEmpty: Bool { bounds.count == 1 }

    /// Takes all that is left of `texts`.
    mutating func add(restOf texts: inout ArraySlice<String>) {
        while let text = texts.popFirst() { append(text) }
    }

    /// Replaces the contents with the next few megabytes of `texts`, and reuses the memory.
    mutating func refill(from texts: inout ArraySlice<String>) {
        bytes.removeAll(keepingCapacity: true)
        bounds.removeSubrange(1...)
        firstIndex = texts.startIndex
        while bytes.count < Self.slabSize, let text = texts.popFirst() { append(text) }
    }

    func withPointer<Value>(_ body: (UnsafePointer<tl_batch>) throws -> Value) rethrows -> Value {
        try bytes.withUnsafeBytes { bytes in
            try bounds.withUnsafeBufferPointer { bounds in
                try shape.withUnsafeBufferPointer { shape in
                    var batch = tl_batch()
                    batch.size = MemoryLayout<tl_batch>.size
                    batch.count = shape.isEmpty ? bounds.count - 1 : shape.count / 2
                    batch.data = bytes.baseAddress?.assumingMemoryBound(to: CChar.self)
                    batch.data_len = bytes.count
                    batch.bounds = bounds.baseAddress
                    batch.shape = shape.isEmpty ? nil : shape.baseAddress
                    batch.pre_split = isPreTokenized ? 1 : 0
                    batch.first_index = firstIndex
                    return try body(&batch)
                }
            }
        }
    }

    private mutating func append(_ input: TokenizerInput) throws {
        guard input.isPreTokenized == isPreTokenized else {
            throw TokenizerError.invalidOption("one call takes either texts or pre-tokenized words, not both")
        }
        let strings = input.strings
        shape.append(try unsigned(strings.count, "the number of words"))
        for string in strings { append(string) }
    }

    private mutating func append(_ text: String) {
        var text = text
        text.withUTF8 { bytes.append(contentsOf: $0) }
        bounds.append(UInt64(bytes.count))
    }
}
