import Tokenizers
import XCTest

final class DecodeTests: TokenizersTestCase {
    func testSpecialTokensAreSkippedUnlessKept() throws {
        let tokenizer = try tinyBert()
        XCTAssertEqual(try tokenizer.decode([1, 5, 9, 2]), "cats")
        XCTAssertEqual(try tokenizer.decode([1, 5, 2], skipSpecialTokens: false), "[CLS] cat [SEP]")
        XCTAssertEqual(try tokenizer.decodeBatch([[4, 5], [], [8]]), ["the cat", "", "mat"])
        XCTAssertEqual(try tokenizer.decodeBatch([]), [])
    }

    func testIdsOutsideTheVocabulary() throws {
        let tokenizer = try tinyBert()
        XCTAssertEqual(try tokenizer.decode([5, .min, .max], unknown: .skip), "cat")
        XCTAssertEqual(warnings.items, [])
        XCTAssertEqual(try tokenizer.decode([5, -100]), "cat")
        XCTAssertEqual(warnings.items.map { $0.contains("-100") }, [true])
        assertThrows(TokenizerError.unknownId, "99") { try tokenizer.decode([99], unknown: .error) }
        XCTAssertNil(tokenizer.idToToken(-1))
    }

    func testAStreamHoldsBackAnUnfinishedCharacter() throws {
        let tokenizer = try byteTokenizer()
        let stream = try tokenizer.decodeStream()
        let pieces = try tokenizer.encodeIds("\u{FEFF}a😁").map { try stream.step($0) }
        assertSameBytes(pieces, [nil, nil, "\u{FEFF}", "a", nil, nil, nil, "😁"])
        XCTAssertNil(try stream.step(0xC3))
        XCTAssertEqual(try stream.copy().step(0xA9), "é")
        XCTAssertEqual(try stream.finish(), "\u{FFFD}")
        XCTAssertEqual(try tokenizer.tokenBytes(0xC3), [0xC3])
    }

    func testAStreamGoesOnAfterAPrompt() throws {
        XCTAssertEqual(try tinyBert().decodeStream(after: [4]).step([5, 9]), " cats")
    }
}
