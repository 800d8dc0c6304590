import Tokenizers
import XCTest

/// Gives its ids one by one, and notes each that was asked for. Any loop starts from the first.
private struct Generator: AsyncSequence, AsyncIteratorProtocol {
    struct Broken: Error {}

    var ids: ArraySlice<Int32>
    var fails = false
    let given = Log<Int32>()

    init(_ bytes: some Sequence<UInt8>) { ids = bytes.map(Int32.init)[...] }

    func makeAsyncIterator() -> Generator { self }

    mutating func next() async throws -> Int32? {
        if ids.isEmpty, fails { throw Broken() }
        ids.first.map(given.append)
        return ids.popFirst()
    }
}

private func pieces<Ids>(_ text: DecodedText<Ids>) async throws -> [String] {
    try await text.reduce(into: []) { $0.append($1) }
}

final class DecodedTextTests: TokenizersTestCase {
    func testPiecesAreWholeCharactersAndTheRestComesLast() async throws {
        let text = try byteTokenizer().decodeStream(Generator("a😁b".utf8 + [0xC3]))
        for _ in 0..<2 {
            assertSameBytes(try await pieces(text), ["a", "😁", "b", "\u{FFFD}"])
        }
        XCTAssertNil(text.stopped)
    }

    func testAStopStringEndsTheTextAndNoFurtherIdIsAskedFor() async throws {
        let generator = Generator("a<b<end>more".utf8)
        let text = try byteTokenizer().decodeStream(generator, stop: ["<end>"])
        assertSameBytes(try await pieces(text), ["a", "<b"])
        XCTAssertEqual(text.stopped, "<end>")
        XCTAssertEqual(generator.given.items.count, "a<b<end>".count)
    }

    func testTextGoesOnAfterAPrompt() async throws {
        assertSameBytes(try await pieces(tinyBert().decodeStream(Generator([5, 9]), after: [4])), [" cat", "s"])
    }

    func testFailuresReachTheLoop() async throws {
        var generator = Generator([5, 99])
        let unknown = await outcome { try await pieces(tinyBert().decodeStream(generator, unknown: .error)) }
        assertThrows(TokenizerError.unknownId, "99", unknown.get)
        generator.fails = true
        let broken = await outcome { try await pieces(tinyBert().decodeStream(generator)) }
        XCTAssertThrowsError(try broken.get()) { XCTAssert($0 is Generator.Broken) }
    }

    func testACancelledLoopThrows() async throws {
        let (ids, source) = AsyncStream<Int>.makeStream()
        source.yield(0xC3)
        let text = try byteTokenizer().decodeStream(ids)
        let task = Task { try await pieces(text) }
        task.cancel()
        let result = await task.result
        XCTAssertThrowsError(try result.get()) { XCTAssert($0 is CancellationError) }
    }
}
