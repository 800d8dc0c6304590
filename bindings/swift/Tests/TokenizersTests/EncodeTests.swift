import Foundation
import Tokenizers
import XCTest

final class EncodeTests: TokenizersTestCase {
    func testOffsetsConvertToRanges() throws {
        let text = "é cat 😁"
        let encoding = try tinyBert().encode(text, addSpecialTokens: false)
        XCTAssertEqual(encoding.offsets.map { Range(utf8Offsets: $0, in: text) }, encoding.ranges)
        XCTAssertEqual(encoding.scalarOffsets.map { Range(scalarOffsets: $0, in: text) }, encoding.ranges)
        for outside in [0..<1, 1..<2, -1..<2, 7..<12, Int.min..<Int.max] {
            XCTAssertNil(Range(utf8Offsets: outside, in: text), "\(outside)")
        }
        XCTAssertNil(Range(scalarOffsets: 6..<8, in: text))
    }

    func testAPairHasEveryField() throws {
        let encoding = try tinyBert().encode("The cats", pair: "É dog")
        XCTAssertEqual(encoding.tokens, ["[CLS]", "the", "cat", "##s", "[SEP]", "é", "[UNK]", "[SEP]"])
        XCTAssertEqual(encoding.ids, [1, 4, 5, 9, 2, 11, 0, 2])
        XCTAssertEqual(encoding.typeIds, [0, 0, 0, 0, 0, 1, 1, 1])
        XCTAssertEqual(encoding.attentionMask, Array(repeating: 1, count: 8))
        XCTAssertEqual(encoding.specialTokensMask, [1, 0, 0, 0, 1, 0, 0, 1])
        XCTAssertEqual(encoding.wordIds, [nil, 0, 1, 1, nil, 0, 1, nil])
        XCTAssertEqual(encoding.sequenceIds, [nil, 0, 0, 0, nil, 1, 1, nil])
        XCTAssertEqual(encoding.offsets, [0..<0, 0..<3, 4..<7, 7..<8, 0..<0, 0..<2, 3..<6, 0..<0])
        XCTAssertEqual(encoding.scalarOffsets[5...6], [0..<1, 2..<5])
        XCTAssertNil(encoding.ranges[0])
    }

    func testOffsetsOfWordsAreInTheirOwnWord() throws {
        let tokenizer = try tinyBert()
        let encoding = try tokenizer.encode(.preTokenized(["é", "", "é cats"]), addSpecialTokens: false)
        XCTAssertEqual(encoding.wordIds, [0, 2, 2, 2])
        XCTAssertEqual(encoding.offsets, [0..<2, 0..<2, 3..<6, 6..<7])
        XCTAssertEqual(try tokenizer.encode(.preTokenized([]), pair: .preTokenized(["cat"])).ids, [1, 2, 5, 2])
        assertThrows(TokenizerError.invalidOption, "not both") {
            try tokenizer.encode(.text("a"), pair: .preTokenized(["b"]))
        }
    }

    func testRangesHoldWholeScalarsInsideEmojiAndCombiningSequences() throws {
        let text = "e\u{301}👩\u{200D}👧"
        let encoding = try byteTokenizer().encode(text)
        let scalars = text.unicodeScalars.flatMap { Array(repeating: String($0), count: UTF8.width($0)) }
        assertSameBytes(encoding.ranges.map { $0.map { String(text[$0]) } }, scalars)
        let bytes = Array(text.utf8)
        assertSameBytes(encoding.offsets.map { String(decoding: bytes[$0], as: UTF8.self) }, scalars)
    }

    func testTrimmingNeverEndsInsideAScalar() throws {
        let tokenizer = try byteTokenizer(addPrefixSpace: true)
        tokenizer.postProcessor = ByteLevel()
        XCTAssertEqual(try tokenizer.encode("雨").offsets, [0..<0, 0..<3, 0..<3, 0..<3])
    }

    func testEmptyTextAndNul() throws {
        let tokenizer = try byteTokenizer()
        XCTAssertEqual(try tokenizer.encode("").ranges, [])
        XCTAssertEqual(try tokenizer.encodeIds("a\0b"), [97, 0, 98])
        XCTAssertEqual(try tokenizer.count("a\0b"), 3)
        XCTAssertEqual(try tokenizer.decode([97, 0, 98]), "a\0b")
        XCTAssertEqual(try tokenizer.encodeBatch([]).count, 0)
        XCTAssertEqual(try tokenizer.encodeArrays([]).inputIds, [])
        XCTAssertEqual(Array(try tokenizer.encodeFlat([])), [])
        XCTAssertEqual(Array(try tokenizer.encodeFlat(["", "a", ""])), [[], [97], []])
    }

    func testStoredLengthsAndThoseOfOneCall() throws {
        let tokenizer = try tinyBert()
        let (truncation, padding) = (Truncation(maxLength: 5, stride: 1), Padding(length: 6, direction: .left, id: 3))
        try tokenizer.setTruncation(truncation)
        try tokenizer.setPadding(padding)
        XCTAssertEqual(tokenizer.truncation, truncation)
        XCTAssertEqual(tokenizer.padding, padding)
        let text = "the cat sat on mat"
        let encoding = try tokenizer.encode(text)
        XCTAssertEqual(encoding.ids, [3, 1, 4, 5, 6, 2])
        let windows = try encoding.overflowing().map { $0.ranges.compactMap { $0.map { text[$0] } } }
        XCTAssertEqual(windows, [["sat", "on", "mat"]])

        let options = EncodeOptions(truncation: .custom(Truncation(maxLength: 3, direction: .left)), padding: .off)
        XCTAssertEqual(try tokenizer.encodeIds(text, options: options), [1, 8, 2])
        try tokenizer.setPadding(nil)
        XCTAssertNil(tokenizer.padding)
    }

    func testLengthsThatCannotWorkAreErrors() throws {
        let tokenizer = try tinyBert()
        assertThrows(TokenizerError.invalidOption, "maxLength") {
            try tokenizer.setTruncation(Truncation(maxLength: -1))
        }
        assertThrows(TokenizerError.invalidOption, "stride") {
            try tokenizer.setTruncation(Truncation(maxLength: 4, stride: 9))
        }
        assertThrows(TokenizerError.limitExceeded, "padding") { try tokenizer.setPadding(Padding(length: 0xFFFF_FFFF)) }
    }

    func testBatches() throws {
        let tokenizer = try tinyBert()
        let encodings = try tokenizer.encodeBatch(["cat", "é é"], pairs: ["mat", ""])
        XCTAssertEqual(encodings.map(\.ids), [[1, 5, 2, 8, 2], [1, 11, 11, 2, 2]])
        XCTAssertEqual(encodings[1].offsets[2], 3..<5)
        let arrays = try tokenizer.encodeArrays(["cat", "the mat"])
        XCTAssertEqual([arrays.rows, arrays.width], [2, 4])
        XCTAssertEqual(arrays.inputIds, [1, 5, 2, 3, 1, 4, 8, 2])
        XCTAssertEqual(arrays.attentionMask, [1, 1, 1, 0, 1, 1, 1, 1])
        assertThrows(TokenizerError.invalidOption, "2 inputs and 1 pairs") {
            try tokenizer.encodeBatch(["a", "b"], pairs: ["c"])
        }
    }

    func testAFlatBatchOfManyMegabytesKeepsItsOrderAndNamesABadItem() throws {
        let tokenizer = try Tokenizer(model: WordLevel(vocab: ["a", "b"]))
        tokenizer.preTokenizer = WhitespaceSplit()
        let texts = (0..<10).map { ($0 % 3 == 0 ? "a" : "b") + String(repeating: " ", count: 1 << 20) }
        let flat = try tokenizer.encodeFlat(texts)
        XCTAssertEqual(Array(flat.joined()), [0, 1, 1, 0, 1, 1, 0, 1, 1, 0])
        XCTAssertEqual(flat.tokenCount, 10)
        assertThrows(TokenizerError.cannotEncode, "item 5") { try tokenizer.encodeFlat(texts[..<5] + ["c"] + texts) }
    }

    func testAFlatBatchOfManyMegabytesIsPaddedToItsLongestText() throws {
        let tokenizer = try Tokenizer(model: WordLevel(vocab: ["a", "b"]))
        tokenizer.preTokenizer = WhitespaceSplit()
        let texts = ["b b" + String(repeating: " ", count: 5 << 20), "b"]
        let padded = try tokenizer.encodeFlat(texts, options: EncodeOptions(padding: .custom(Padding())))
        XCTAssertEqual(Array(padded), [[1, 1], [1, 0]])
        try tokenizer.setPadding(Padding(direction: .left))
        XCTAssertEqual(Array(try tokenizer.encodeFlat(texts)), [[1, 1], [0, 1]])
    }

    func testSpecialTokensCanStayText() throws {
        let tokenizer = try tinyBert()
        XCTAssertEqual(try tokenizer.encodeIds("[SEP]", addSpecialTokens: false), [2])
        let options = EncodeOptions(specialTokensAsText: true)
        XCTAssertEqual(try tokenizer.encodeIds("[SEP]", addSpecialTokens: false, options: options), [0, 0, 0])
    }

    func testTasksShareATokenizerWhileOneEditsIt() async throws {
        let tokenizer = try tinyBert()
        try await withThrowingTaskGroup(of: Void.self) { group in
            group.addTask { for index in 0..<50 { try tokenizer.addTokens(["new\(index)"]) } }
            for _ in 0..<8 {
                group.addTask { for _ in 0..<200 { XCTAssertEqual(try tokenizer.encode("the cat").ids, [1, 4, 5, 2]) } }
            }
            try await group.waitForAll()
        }
        XCTAssertEqual(tokenizer.vocabSize(), 62)
    }
}
