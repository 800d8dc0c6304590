extension Tokenizer {
    /// The text of ids that are still arriving, piece by piece, for `for try await`. It follows a
    /// `prompt` whose text is not wanted, and ends before the first string of `stop`.
    public func decodeStream<Ids: AsyncSequence>(
        _ ids: Ids, after prompt: [Int] = [], skipSpecialTokens: Bool = true, unknown: UnknownIds = .warn,
        stop: [String] = []
    ) throws -> DecodedText<Ids> where Ids.Element: BinaryInteger {
        let stream = try decodeStream(after: prompt, skipSpecialTokens: skipSpecialTokens, unknown: unknown, stop: stop)
        return DecodedText(ids: ids, start: stream)
    }
}

/// Text that is decoded as its ids arrive. No piece is empty, or holds part of a character or of
/// a stop string. Once a stop string has come, no further id is asked for.
public struct DecodedText<Ids: AsyncSequence>: AsyncSequence where Ids.Element: BinaryInteger {
    public typealias Element = String

    fileprivate let ids: Ids
    /// Each loop takes a copy, and so begins afresh.
    fileprivate let start: DecodeStream
    private let lastStop = Locked<String?>(nil)

    fileprivate init(ids: Ids, start: DecodeStream) {
        (self.ids, self.start) = (ids, start)
    }

    /// The stop string that ended the last loop, if one did.
    public var stopped: String? { lastStop.value }

    public func makeAsyncIterator() -> AsyncIterator {
        lastStop.value = nil
        return AsyncIterator(ids: ids.makeAsyncIterator(), start: start, lastStop: lastStop)
    }

    public struct AsyncIterator: AsyncIteratorProtocol {
        /// Nil after the end, or a failure.
        private var ids: Ids.AsyncIterator?
        private let stream: Result<DecodeStream, any Error>
        private let lastStop: Locked<String?>

        fileprivate init(ids: Ids.AsyncIterator, start: DecodeStream, lastStop: Locked<String?>) {
            (self.ids, self.lastStop) = (ids, lastStop)
            stream = Result { try start.copy() }
        }

        public mutating func next() async throws -> String? {
            guard var source = ids else { return nil }
            ids = nil
            let stream = try stream.get()
            var text: String?
            while text == nil, stream.stopped == nil, let id = try await source.next() {
                try Task.checkCancellation()
                text = try stream.step(Int(clamping: id))
            }
            if let text, stream.stopped == nil {
                ids = source
                return text
            }
            // A cancelled source just ends, and what is held back must not pass for the rest of the text.
            try Task.checkCancellation()
            let rest = try (text ?? "") + stream.finish()
            lastStop.value = stream.stopped
            return rest.isEmpty ? nil : rest
        }
    }
}

extension DecodedText: Sendable where Ids: Sendable {}
