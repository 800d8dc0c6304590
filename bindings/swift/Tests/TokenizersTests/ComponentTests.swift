import Foundation
import Tokenizers
import XCTest

final class ComponentTests: TokenizersTestCase {
    func testEachNormalizer() throws {
        let cases: [(any Normalizer, String, String)] = [
            (NFC(), "a\u{300}", "\u{E0}"), (NFD(), "\u{E0}", "a\u{300}"), (NFKC(), "ﬁ\u{E0}", "fi\u{E0}"),
            (NFKD(), "ﬁ\u{E0}", "fia\u{300}"), (Lowercase(), "Ab", "ab"), (StripAccents(), "a\u{300}", "a"),
            (Nmt(), "a\u{200B}b", "a b"), (ByteLevelNormalizer(), "a b", "aĠb"), (BertNormalizer(), "À雨", "a 雨 "),
            (Strip(left: false), " a ", " a"), (Prepend(), "a", "▁a"), (Replace("\"\n", with: "\\"), "a\"\n", "a\\"),
            (Replace(try SearchPattern(regex: "a+"), with: "b"), "caat", "cbt"),
            (NormalizerSequence([NFD(), StripAccents()]), "\u{E0}", "a"),
        ]
        assertSameBytes(try cases.map { try $0.0.normalize($0.1) }, cases.map(\.2))
    }

    func testEachPreTokenizer() throws {
        let text = "ab?! 12雨"
        let cases: [(any PreTokenizer, [Substring])] = [
            (Whitespace(), ["ab", "?!", "12雨"]), (WhitespaceSplit(), ["ab?!", "12雨"]),
            (BertPreTokenizer(), ["ab", "?", "!", "12雨"]), (UnicodeScripts(), ["ab", "?! 12", "雨"]),
            (ByteLevel(addPrefixSpace: false), ["ab", "?!", " 12", "雨"]), (Metaspace(), ["ab?!", " 12雨"]),
            (Split("?", behavior: .mergedWithNext), ["ab", "?! 12雨"]),
            (Punctuation(behavior: .contiguous), ["ab", "?!", " 12雨"]), (CharDelimiterSplit("b"), ["a", "?! 12雨"]),
            (try FixedLength(length: 6), ["ab?! 1", "2雨"]),
            (PreTokenizerSequence([WhitespaceSplit(), Digits(individualDigits: true)]), ["ab?!", "1", "2", "雨"]),
        ]
        let tokenizer = try Tokenizer(model: WordLevel(vocab: ["<unk>"]))
        for (preTokenizer, words) in cases {
            try tokenizer.set(preTokenizer: preTokenizer)
            XCTAssertEqual(try tokenizer.encode(text).ranges.map { $0.map { text[$0] } }, words, "\(preTokenizer)")
        }
    }

    func testEachPostProcessor() throws {
        let bert = try BertProcessing(sep: ("[SEP]", 2), cls: ("[CLS]", 1))
        let cases: [(any PostProcessor, [Int])] = [
            (try TemplateProcessing(single: "$A", pair: "$B [SEP] $A", specialTokens: [("[SEP]", 2)]), [8, 2, 5]),
            (try RobertaProcessing(sep: ("[SEP]", 2), cls: ("[CLS]", 1)), [1, 5, 2, 2, 8, 2]),
            (PostProcessorSequence([ByteLevel(), bert]), [1, 5, 2, 8, 2]),
        ]
        let tokenizer = try tinyBert()
        for (processor, ids) in cases {
            try tokenizer.set(postProcessor: processor)
            XCTAssertEqual(try tokenizer.encode("cat", pair: "mat").ids, ids)
        }
    }

    func testEachDecoder() throws {
        let cases: [(any TokenDecoder, [String], String)] = [
            (ByteFallback(), ["<0x41>", "b"], "Ab"), (WordPieceDecoder(), ["a", "##b", "c"], "ab c"),
            (BPEDecoder(), ["a</w>", "b</w>"], "a b"), (CTCDecoder(), ["a", "<pad>", "|", "b"], "a b"),
            (Metaspace(), ["▁a", "▁b"], "a b"), (ByteLevel(), ["a", "Ġb"], "a b"),
            (DecoderSequence([Replace("_", with: " "), Fuse(), try StripDecoder(left: 1)]), ["_a", "_b"], "a b"),
        ]
        for (decoder, tokens, text) in cases {
            let tokenizer = try Tokenizer(model: WordLevel(vocab: Vocabulary(tokens: tokens)))
            try tokenizer.set(decoder: decoder)
            XCTAssertEqual(try tokenizer.decode(Array(tokens.indices)), text)
        }
    }

    func testModelsFromValuesAndFromFiles() throws {
        let unigram = try Tokenizer(model: Unigram(vocab: [("a", -1), ("b", -1), ("ab", -1.5)]))
        XCTAssertEqual(try unigram.encodeIds("aba"), [2, 0])
        let vocab = try Vocabulary(contentsOfFile: write(#"{"a": 0, "\ufeff": 1, "a\ufeff": 7}"#, to: "vocab.JSON"))
        let merges = try BPE.merges(contentsOfFile: write("#version: 0.2\r\na \u{FEFF}\r\n", to: "merges.txt"))
        XCTAssertEqual(try Tokenizer(model: BPE(vocab: vocab, merges: merges)).encodeIds("\u{FEFF}a\u{FEFF}"), [1, 7])
    }

    func testEquivalentTokensKeepTheirOwnIds() throws {
        let tokens = ["\u{E0}", "a\u{300}", ";", "\u{37E}", "\u{FEFF}a"]
        let tokenizer = try Tokenizer(json: Tokenizer(model: WordLevel(vocab: Vocabulary(tokens: tokens))).json())
        XCTAssertEqual(tokens.map(tokenizer.tokenToId), [0, 1, 2, 3, 4])
        assertSameBytes(tokens.indices.map(tokenizer.idToToken), tokens)
        assertSameBytes(try tokenizer.vocab().sorted { $0.id < $1.id }.map(\.token), tokens)
    }

    func testACopyIsEditedOnItsOwn() throws {
        let original = try tinyBert()
        let copy = original.copy()
        XCTAssertEqual(try copy.addTokens(["dog", AddedToken("at", singleWord: true), "dog"]), 2)
        XCTAssertEqual(try copy.encodeIds("DOG cat at", addSpecialTokens: false), [12, 5, 13])
        XCTAssertEqual(try copy.addedTokens()[13]?.singleWord, true)
        copy.normalizer = nil
        XCTAssertNil(copy.normalizer)
        XCTAssertEqual("\(original)", "Tokenizer(WordPiece, 12 tokens)")
        XCTAssertEqual(original.normalizer?.description, #"{"type":"Lowercase"}"#)
    }

    func testComponentsThatCannotWorkAreErrors() throws {
        assertThrows(TokenizerError.invalidFormat, "(") { try SearchPattern(regex: "(") }
        assertThrows(TokenizerError.invalidFormat, "[X]") { try TemplateProcessing(single: "[X] $A") }
        assertThrows(TokenizerError.invalidFormat, "dropout") { try Tokenizer(model: BPE(dropout: 2)) }
    }

    func testAStageThatWasRefusedFailsTheCallsThatWouldUseIt() throws {
        let (tokenizer, faulty) = (try tinyBert(), AnyComponent(json: #"{"type": "Nonesuch"}"#))
        assertThrows(TokenizerError.invalidFormat, "Nonesuch") { try tokenizer.set(normalizer: faulty) }
        XCTAssertEqual(try tokenizer.encodeIds("CAT"), [1, 5, 2])

        tokenizer.normalizer = faulty
        let calls: [() throws -> Any] = [
            { try tokenizer.encode("a") }, { try tokenizer.encodeIds("a") }, { try tokenizer.count("a") },
            { try tokenizer.encodeBatch(["a"]) }, { try tokenizer.encodeFlat(["a"]) },
            { try tokenizer.encodeArrays(["a"]) }, { try tokenizer.copy().encode("a") },
            { try tokenizer.decode([1]) }, { try tokenizer.decodeBatch([[1]]) }, { try tokenizer.decodeStream() },
            { try tokenizer.save(to: self.scratch.appendingPathComponent("tokenizer.json")) },
            { try tokenizer.train(texts: ["a"], trainer: WordPieceTrainer()) },
        ]
        for call in calls { assertThrows(TokenizerError.invalidFormat, "Nonesuch", call) }
        tokenizer.normalizer = nil
        XCTAssertEqual(try tokenizer.encodeIds("CAT"), [1, 0, 2])
    }

    func testFilesThatCannotWorkAreErrors() throws {
        assertThrows({ .file($0, code: ENOENT) }, "absent.json") { try Tokenizer(contentsOfFile: "absent.json") }
        assertThrows(TokenizerError.invalidFormat, "page.json") {
            try Tokenizer(contentsOfFile: write("<!DOCTYPE html>", to: "page.json"))
        }
        assertThrows(TokenizerError.invalidFormat, "cut short") { try Tokenizer(data: Data([0x7B, 0xC3])) }
        assertThrows(TokenizerError.invalidOption, "not a file URL") {
            try Tokenizer(contentsOfFile: XCTUnwrap(URL(string: "other:/tokenizer.json")))
        }
    }
}
