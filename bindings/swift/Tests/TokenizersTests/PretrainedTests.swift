import Foundation
import Tokenizers
import XCTest

final class PretrainedTests: TokenizersTestCase {
    private func folder(config: JSONValue) throws -> URL {
        let tokenizer = try byteTokenizer()
        try tokenizer.addSpecialTokens(["<end>"])
        try tokenizer.save(to: scratch.appendingPathComponent("tokenizer.json"))
        try write(config.description, to: "tokenizer_config.json")
        return scratch
    }

    private func chatModel() throws -> PreTrainedTokenizer {
        let template = "{{ tools | tojson if tools }}{% for m in messages %}{{ m.content }}{{ eos_token }}{% endfor %}"
        let prompt = "{% if add_generation_prompt %}{{ prompt | default('>') }}{% endif %}"
        let config: JSONValue = ["eos_token": "<end>", "chat_template": .string(template + prompt)]
        return try PreTrainedTokenizer(contentsOf: folder(config: config))
    }

    func testGemma() async throws {
        let gemma = try await AutoTokenizer.from(modelFolder: realFolder("gemma-2"))
        let ids = try gemma.encode(text: "This\n\nis\na\ntest.")
        XCTAssertEqual(ids, [2, 1596, 109, 502, 108, 235250, 108, 2195, 235265])
        XCTAssertEqual(try gemma.decode(tokens: ids), "<bos>This\n\nis\na\ntest.")
        XCTAssertEqual(try gemma.decode(tokens: ids, skipSpecialTokens: true), "This\n\nis\na\ntest.")
        XCTAssertEqual([gemma.bosTokenId, gemma.eosTokenId, gemma.modelMaxLength], [2, 1, nil])

        let alike = ["\u{E0}", "a\u{300}", ";", "\u{37E}", "\u{FEFF}#"]
        let own = [[235388], [235250, 237686], [235289], [244780], [122661]]
        XCTAssertEqual(try alike.map { try gemma($0, addSpecialTokens: false) }, own)
        assertSameBytes(try own.map { try gemma.decode(tokens: $0) }, alike)
        XCTAssertEqual(gemma.convertTokensToIds([";", "\u{37E}", "\u{FEFF}#", "#"]), [235289, 244780, 122661, 235345])
        assertSameBytes(gemma.convertIdsToTokens([122661, 235705, -1]), ["\u{FEFF}#", "\u{FEFF}", nil])
        assertSameBytes(try gemma.tokenize(text: "\u{FEFF}using"), ["\u{FEFF}", "using"])
    }

    func testBartLoadsInStrictMode() async throws {
        let bart = try await AutoTokenizer.from(modelFolder: realFolder("bart-large-mnli"))
        XCTAssertEqual(try bart("Hello world"), [0, 31414, 232, 2])
        XCTAssertEqual([bart.bosToken, bart.maskToken], ["<s>", "<mask>"])
        XCTAssertEqual(bart.convertTokenToId("no such token"), 3)
    }

    func testWhisperLeavesOutItsTimestampsAndItsPrompt() async throws {
        let whisper = try await AutoTokenizer.from(modelFolder: realFolder("whisper-tiny"))
        let ids = [50361, 2421, 50258, 50364, 2425, 50424]
        XCTAssertEqual(try whisper.decode(tokens: ids), "<|startofprev|> Hi<|startoftranscript|> Hello")
        XCTAssertEqual(try whisper.decode(tokens: ids, skipSpecialTokens: true), " Hello")
        XCTAssertEqual(try whisper.decode(tokens: []), "")
    }

    func testALongChatWithEmoji() async throws {
        let model = try await AutoTokenizer.from(modelFolder: realFolder("SmolLM2-135M-Instruct"))
        let turns = (0..<200).flatMap { [("user", "Turn \($0): 👩‍👩‍👧 or 🇩🇪?"), ("assistant", "Both 😁")] }
        let messages = [("system", "Be brief.")] + turns
        let ids = try model.applyChatTemplate(messages: messages.map { ["role": $0, "content": $1] })
        // As the reference encodes this prompt.
        XCTAssertEqual([ids.count, ids.reduce(0, +)], [8102, 31_787_279])
        let prompt = messages.map { "<|im_start|>\($0)\n\($1)<|im_end|>\n" }.joined() + "<|im_start|>assistant\n"
        assertSameBytes([try model.decode(tokens: ids)], [prompt])
    }

    func testStrictModeAndItsWaysOut() async throws {
        let folder = try folder(config: ["tokenizer_class": "SwiftOwnTokenizer"])
        let refused = await outcome { try await AutoTokenizer.from(modelFolder: folder) }
        assertThrows(TokenizerError.unsupportedTokenizer, "strict: false", refused.get)

        let lenient = try await AutoTokenizer.from(modelFolder: folder, strict: false)
        XCTAssertEqual(try lenient("a"), [97])
        XCTAssertEqual(warnings.items.map { $0.contains("SwiftOwnTokenizer") }, [true])

        try AutoTokenizer.register("SwiftOwnTokenizer", defaults: ["eos_token": "<end>"])
        let known = try await AutoTokenizer.from(modelFolder: folder.path)
        XCTAssertEqual(known.eosTokenId, 256)
        XCTAssertEqual(warnings.items.count, 1)
    }

    func testAnUnknownOrNegativeIdIsSkippedWithAWarning() throws {
        XCTAssertEqual(try chatModel().decode(tokens: [97, -1, 999_999, 256]), "a<end>")
        XCTAssert(warnings.items.joined().contains("999999"), "\(warnings.items)")
    }

    func testAFailureIsNoEmptyResult() throws {
        try Tokenizer(model: WordLevel(vocab: ["a"])).save(to: scratch.appendingPathComponent("tokenizer.json"))
        let model = try PreTrainedTokenizer(contentsOf: scratch)
        assertThrows(TokenizerError.cannotEncode, "unk") { try model.encode(text: "b") }
        assertThrows(TokenizerError.cannotEncode, "unk") { try model("b") }
        assertThrows(TokenizerError.cannotEncode, "unk") { try model.tokenize(text: "b") }
        model.tokenizer.decoder = AnyComponent(json: #"{"type": "Nonesuch"}"#)
        assertThrows(TokenizerError.invalidFormat, "Nonesuch") { try model.decode(tokens: [0]) }
    }

    func testAControlTokenInAMessageStaysText() throws {
        let model = try chatModel()
        let messages = [["role": "user", "content": "<end>"]]
        XCTAssertEqual(try model.applyChatTemplate(messages: messages), [60, 101, 110, 100, 62, 256, 62])
        XCTAssertEqual(try model.applyChatTemplate(messages: messages, sanitizeControlTokens: false), [256, 256, 62])
        XCTAssertEqual(try model.applyChatTemplate(messages: messages, truncation: true, maxLength: 2), [60, 101])
    }

    func testAChatKeepsTheOrderOfKeysAndADictionaryGetsTheUsualOne() throws {
        let model = try chatModel()
        let chat = Chat(messages: [["role": "user", "content": "Hi"]], tools: [["z": 1.0, "a": [true, nil, 1]]])
        XCTAssertEqual(try model.render(chat), #"[{"z": 1.0, "a": [true, null, 1]}]Hi<end>"#)

        let function: ToolSpec = ["z": Int?.none, "a": [0.5, 2.0], "name": "f", "on": true, "n": 1]
        let ids = try model.applyChatTemplate(
            messages: [["role": "user", "content": "Hi"]], tools: [["function": function, "type": "function"]],
            additionalContext: ["prompt": "?"])
        let tool = #"{"type": "function", "function": {"name": "f", "a": [0.5, 2.0], "n": 1, "on": true, "z": null}}"#
        XCTAssertEqual(try model.decode(tokens: ids), "[\(tool)]Hi<end>?")

        let parsed = try JSONSerialization.jsonObject(with: Data("[1, true, 0.5, null]".utf8))
        XCTAssertEqual(try JSONValue(converting: parsed).description, "[1,true,0.5,null]")
    }

    func testTheAssistantMaskAndAContinuedMessage() throws {
        let model = try chatModel()
        var chat = Chat(messages: [["role": "assistant", "content": "Hi"]], continueFinalMessage: true)
        XCTAssertEqual(try model.render(chat), "Hi")
        chat.continueFinalMessage = false
        chat.template = "a{% generation %}b{% endgeneration %}c"
        XCTAssertEqual(try model.encodeWithAssistantMask(chat).assistantMask, [false, true, false])
    }

    func testMistakesAreNamed() throws {
        assertThrows({ .file($0, code: ENOENT) }, "tokenizer.json") { try PreTrainedTokenizer(contentsOf: scratch) }
        let model = try chatModel()
        assertThrows(TokenizerError.chatTemplate, "no robots") {
            try model.applyChatTemplate(messages: [["role": "x"]], chatTemplate: "{{ raise_exception('no robots') }}")
        }
        assertThrows(TokenizerError.invalidOption, "Date") {
            try model.applyChatTemplate(messages: [["content": Date()]])
        }
    }
}
