internal import CTokenloom

/// The ids of many texts, end to end in the library's own memory. Its elements are each text's ids.
public struct FlatEncoding: RandomAccessCollection, @unchecked Sendable {
    // Nothing is added once this exists, so the view stays valid and threads may share it.
    fileprivate let handle: Handle
    fileprivate let view: tl_flat_view

    public var startIndex: Int { 0 }
    public var endIndex: Int { view.count }

    /// The number of ids in all.
    public var tokenCount: Int { withUnsafeBuffers { ids, _ in ids.count } }

    public subscript(text: Int) -> [Int] {
        withUnsafeBuffers { ids, bounds in
            // Unsafe buffers check no index in a release build. A range does, as an array would.
            let text = indices[text]
            return ids[Int(bounds[text])..<Int(bounds[text + 1])].map(Int.init)
        }
    }

    /// Lends every id without a copy. Text `i` has those from `bounds[i]` to `bounds[i + 1]`.
    public func withUnsafeBuffers<Value>(
        _ body: (_ ids: UnsafeBufferPointer<UInt32>, _ bounds: UnsafeBufferPointer<UInt64>) throws -> Value
    ) rethrows -> Value {
        try handle.with { _ in
            let bounds = UnsafeBufferPointer(start: view.bounds, count: view.count + 1)
            return try body(UnsafeBufferPointer(start: view.ids, count: Int(bounds[view.count])), bounds)
        }
    }
}

extension Tokenizer {
    /// The ids of many texts. This is the fastest way to encode in bulk.
    public func encodeFlat(
        _ texts: [String], addSpecialTokens: Bool = true, options: EncodeOptions = .init()
    ) throws -> FlatEncoding {
        try checkStages()
        var (rest, current, next, options) = (texts[...], Batch(), Batch(), options)
        current.refill(from: &rest)
        if !rest.isEmpty {
            // Padding to the longest text has to see them all at once.
            if case .stored = options.padding { options.padding = padding.map { .custom($0) } ?? .off }
            if case .custom(let padding) = options.padding, padding.length == nil { current.add(restOf: &rest) }
        }
        let job = try Handle(free: tl_flat_free) { out in
            try options.withPointer(addSpecialTokens: addSpecialTokens) { options in
                handle.with { tl_flat_new($0, options, out) }
            }
        }
        var view = tl_flat_view()
        try job.with { flat in
            repeat {
                // The library's threads encode one batch while this one copies the next.
                try current.withPointer { batch in
                    try check(rest.isEmpty ? tl_flat_add(flat, batch) : tl_flat_add_async(flat, batch))
                    next.refill(from: &rest)
                    try check(tl_flat_read(flat, &view))
                }
                swap(&current, &next)
            } while !current.isEmpty
        }
        return FlatEncoding(handle: job, view: view)
    }
}
