import Tokenizers
import XCTest

final class FitTests: TokenizersTestCase {
    func testTruncatingKeepsWholeCharactersAtEitherEnd() throws {
        let tokenizer = try byteTokenizer()
        XCTAssertEqual(try tokenizer.truncate("a😁b😁", maxTokens: 8), "a😁b")
        XCTAssertEqual(try tokenizer.truncate("a😁b😁", maxTokens: 8, keep: .end), "b😁")
        XCTAssertEqual(try tokenizer.truncate("", maxTokens: 8), "")
        assertThrows(TokenizerError.invalidOption, "takes 4") { try tokenizer.truncate("😁", maxTokens: 3) }
        assertThrows(TokenizerError.invalidOption, "from 0") { try tokenizer.truncate("a", maxTokens: -1) }
    }

    func testChunksCountSpecialTokensAndKnowTheirPlaces() throws {
        let tokenizer = try tinyBert()
        let text = "é cat sat.\n\nthe cat sat on the mat"
        let chunks = try tokenizer.chunk(text, maxTokens: 6)
        XCTAssertEqual(chunks.map(\.text), ["é cat sat.", "the cat sat on", "the mat"])
        XCTAssertEqual(chunks.map { String(text[$0.range]) }, chunks.map(\.text))
        XCTAssertEqual(chunks.map(\.tokenCount), [6, 6, 4])
        XCTAssertEqual(try tokenizer.chunkBatch([" ", text, text], maxTokens: 6), [[], chunks, chunks])
        let overlapping = try tokenizer.chunk("the cat sat on", maxTokens: 3, overlap: 1, addSpecialTokens: false)
        XCTAssertEqual(overlapping.map(\.text), ["the cat sat", "sat on"])
    }

    func testAStreamEndsBeforeAStopString() throws {
        let tokenizer = try byteTokenizer()
        let stream = try tokenizer.decodeStream(stop: ["é!", "ab"])
        XCTAssertEqual(try tokenizer.encodeIds("axa").map { try stream.step($0) }, [nil, "ax", nil])
        XCTAssertNil(stream.stopped)
        XCTAssertNil(try stream.step(tokenizer.encodeIds("bc")))
        XCTAssertEqual(try stream.copy().stopped, "ab")
        XCTAssertEqual(try stream.finish(), "")
    }
}
