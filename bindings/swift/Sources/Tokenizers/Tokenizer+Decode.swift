internal import CTokenloom

/// What decoding does with an id outside the vocabulary, such as a negative one.
public enum UnknownIds: Sendable {
    /// Skips it, and tells `Tokenizer.warningHandler`.
    case warn
    /// Skips it silently.
    case skip
    /// Throws `TokenizerError.unknownId`.
    case error
}

private func flags(_ skipSpecialTokens: Bool, _ unknown: UnknownIds) -> UInt32 {
    let choice =
        switch unknown {
        case .warn: Int32(0)
        case .skip: TL_DECODE_IGNORE_UNKNOWN
        case .error: TL_DECODE_REJECT_UNKNOWN
        }
    return UInt32(TL_DECODE_WARN | choice | (skipSpecialTokens ? 0 : TL_DECODE_KEEP_SPECIAL_TOKENS))
}

/// Lends the UTF-8 of several strings at once.
private func withStrings<Value>(_ strings: [String], _ body: ([tl_str]) -> Value) -> Value {
    strings.flatMap(\.utf8CString).withUnsafeBufferPointer { bytes in
        var next = bytes.baseAddress
        return body(
            strings.map { string in
                defer { next = next?.advanced(by: string.utf8.count + 1) }
                return tl_str(data: next, len: string.utf8.count)
            })
    }
}

extension Tokenizer {
    /// The text of some ids.
    public func decode(_ ids: [Int], skipSpecialTokens: Bool = true, unknown: UnknownIds = .warn) throws -> String {
        try checkStages()
        return try readText { out in
            handle.with { tl_decode_i64($0, ids.map(Int64.init), ids.count, flags(skipSpecialTokens, unknown), out) }
        }
    }

    /// The text of each sequence, decoded on the library's threads.
    public func decodeBatch(
        _ sequences: [[Int]], skipSpecialTokens: Bool = true, unknown: UnknownIds = .warn
    ) throws -> [String] {
        try checkStages()
        var ids: [Int64] = []
        var bounds: [UInt64] = [0]
        for sequence in sequences {
            ids += sequence.lazy.map(Int64.init)
            bounds.append(UInt64(ids.count))
        }
        let flags = flags(skipSpecialTokens, unknown)
        return try readTexts { out in
            handle.with { tl_decode_batch($0, ids, ids.count, bounds, sequences.count, flags, out) }
        }
    }

    /// A decoder for ids that arrive one by one, after a `prompt` whose text is not wanted. Its text
    /// ends before the first string of `stop`.
    public func decodeStream(
        after prompt: [Int] = [], skipSpecialTokens: Bool = true, unknown: UnknownIds = .warn, stop: [String] = []
    ) throws -> DecodeStream {
        try checkStages()
        let stream = try Handle(free: tl_stream_free) { out in
            withStrings(stop) { stops in
                handle.with { tl_stream_new_with_stops($0, flags(skipSpecialTokens, unknown), stops, stop.count, out) }
            }
        }
        if !prompt.isEmpty {
            try check(stream.with { tl_stream_prime($0, prompt.map(Int64.init), prompt.count) })
        }
        return DecodeStream(stream, stops: stop)
    }
}

/// Decodes ids as they arrive. Its pieces join to what `decode` gives for all of them, up to
/// the first stop string.
public final class DecodeStream: Sendable {
    private let handle: Handle
    private let stops: [String]

    fileprivate init(_ handle: Handle, stops: [String]) {
        self.handle = handle
        self.stops = stops
    }

    /// The stop string that ended the text. After `finish`, it lasts until the next ids.
    public var stopped: String? {
        var index = UInt32.max
        _ = handle.with { tl_stream_stopped($0, &index) }
        return index == .max ? nil : stops[Int(index)]
    }

    /// The new text, or nil while a character or a stop string may be unfinished.
    public func step(_ id: Int) throws -> String? {
        try step([id])
    }

    /// The same for several ids.
    public func step(_ ids: [Int]) throws -> String? {
        let text = try readText { out in handle.with { tl_stream_feed($0, ids.map(Int64.init), ids.count, out) } }
        return text.isEmpty ? nil : text
    }

    /// The text that was still held back. The stream then starts afresh.
    public func finish() throws -> String {
        try readText { out in handle.with { tl_stream_finish($0, out) } }
    }

    /// A stream that goes on from the same point on its own, as for a beam.
    public func copy() throws -> DecodeStream {
        let clone = try Handle(free: tl_stream_free) { out in handle.with { tl_stream_clone($0, out) } }
        return DecodeStream(clone, stops: stops)
    }
}
