// Swift's side of `make parity`. tests/parity/protocol.py describes the requests and the answers.

import Foundation
import Tokenizers

final class Session {
    var loaded: Tokenizer
    var tokenizer: Tokenizer
    var pretrained: PreTrainedTokenizer?
    var encoding: Encoding?
    var ids: [Int] = []

    init() throws {
        loaded = try Tokenizer(model: BPE())
        tokenizer = loaded
    }

    func answer(_ command: String, _ fields: [String]) throws -> [String] {
        func number(_ index: Int) -> Int { Int(fields[index]) ?? 0 }
        switch command {
        case "load": return use(try Tokenizer(contentsOfFile: fields[0]))
        case "parse": return use(try Tokenizer(json: fields[0]))
        case "format": return use(try load(fields[0], fields[1], own: Array(fields.dropFirst(2))))
        case "compile":
            try? FileManager.default.removeItem(atPath: fields[1])
            try fields[0] == "model" ? pretrained?.saveCompiled(to: fields[1]) : tokenizer.saveCompiled(to: fields[1])
            return []
        case "reset":
            tokenizer = loaded.copy()
            return []
        case "add":
            let flag = fields[1].map { $0 == "1" }
            let token = AddedToken(
                fields[0], singleWord: flag[2], lstrip: flag[3], rstrip: flag[4], normalized: flag[1], special: flag[0])
            try tokenizer.addTokens([token])
            return ["\(tokenizer.vocabSize())"]
        case "lengths":
            try tokenizer.setTruncation(Truncation(maxLength: number(0), stride: number(1)))
            try tokenizer.setPadding(Padding(length: number(2)))
            return []
        case "ids": return [spaced(try tokenizer.encodeIds(fields[1], addSpecialTokens: number(0) == 1))]
        case "batch": return try tokenizer.encodeFlat(fields).map(spaced)
        case "encode":
            let pair = fields.dropFirst(2).first
            let made = try tokenizer.encode(fields[1], pair: pair, addSpecialTokens: number(0) == 1)
            (encoding, ids) = (made, made.ids)
            return [made.ids, made.typeIds, made.attentionMask, made.specialTokensMask].map(spaced)
        case "tokens": return encoding?.tokens ?? []
        case "offsets": return [spaced(encoding?.scalarOffsets.flatMap { [$0.lowerBound, $0.upperBound] } ?? [])]
        case "overflow": return try encoding?.overflowing().map { spaced($0.ids) } ?? []
        case "use":
            ids = fields.indices.map(number)
            return []
        case "decode": return [try tokenizer.decode(ids, skipSpecialTokens: number(0) == 1, unknown: .error)]
        case "stream":
            let stop = Array(fields.dropFirst())
            let stream = try tokenizer.decodeStream(skipSpecialTokens: number(0) == 1, unknown: .error, stop: stop)
            let pieces = try ids.map { try stream.step($0) ?? "" }
            return try pieces + [stream.finish(), stream.stopped ?? ""]
        case "truncate":
            return [try tokenizer.truncate(fields[2], maxTokens: number(0), keep: fields[1] == "end" ? .end : .start)]
        case "chunk":
            let texts = Array(fields.dropFirst(2))
            let all = try tokenizer.chunkBatch(texts, maxTokens: number(0), overlap: number(1))
            return zip(texts, all).flatMap { text, chunks in chunks.flatMap { describe($0, in: text) } }
        case "train":
            let (blank, trainer) = try untrained(fields[0], size: number(1))
            try blank.train(files: [fields[2]], trainer: trainer)
            try blank.save(to: fields[3])
            return [String(decoding: try Data(contentsOf: URL(fileURLWithPath: fields[3])), as: UTF8.self)]
        case "folder":
            pretrained = try PreTrainedTokenizer(contentsOf: fields[0])
            let numbers = [pretrained?.eosTokenId, pretrained?.bosTokenId, pretrained?.modelMaxLength]
            return [spaced(numbers.map { $0 ?? Int(UInt32.max) })]
        case "reply": return [try pretrained?.decode(tokens: fields.indices.map(number)) ?? ""]
        case "chat":
            let tools = fields[0].isEmpty ? nil : [JSONValue.encoded(fields[0])]
            let chat = Chat(messages: fields.dropFirst().map { .encoded($0) }, tools: tools, addGenerationPrompt: true)
            guard let pretrained else { return [] }
            let ids = try [true, false].map { try pretrained.encode(chat, sanitizeControlTokens: $0) }
            return [try pretrained.render(chat)] + ids.map(spaced)
        case "mask":
            guard let pretrained else { return [] }
            let (ids, mask) = try pretrained.encodeWithAssistantMask(Chat(messages: fields.map { .encoded($0) }))
            return [spaced(ids), spaced(mask.map { $0 ? 1 : 0 })]
        default: throw TokenizerError.internalFailure("no command \(command)")
        }
    }

    private func use(_ new: Tokenizer) -> [String] {
        (loaded, tokenizer) = (new, new)
        return ["\(new.vocabSize())"]
    }
}

func load(_ kind: String, _ path: String, own: [String]) throws -> Tokenizer {
    switch kind {
    case "sentencepiece": try Tokenizer(sentencePieceFile: path)
    case "tekken": try Tokenizer(tekkenFile: path)
    case "gguf": try Tokenizer(ggufFile: path)
    case _ where own.isEmpty: try Tokenizer(tiktokenFile: path)
    default: try Tokenizer(tiktokenFile: path, pattern: own[0], specialTokens: [(own[1], Int(own[2]) ?? 0)])
    }
}

func describe(_ chunk: Chunk, in text: String) -> [String] {
    let ends = [chunk.range.lowerBound, chunk.range.upperBound]
    return [chunk.text, spaced(ends.map { text.unicodeScalars[..<$0].count } + [chunk.tokenCount])]
}

func untrained(_ model: String, size: Int) throws -> (Tokenizer, any Trainer) {
    let tokenizer: Tokenizer
    let trainer: any Trainer
    switch model {
    case "BPE":
        tokenizer = try Tokenizer(model: BPE())
        tokenizer.preTokenizer = ByteLevel(addPrefixSpace: false)
        trainer = try BPETrainer(vocabSize: size, specialTokens: ["<unk>"])
    case "WordPiece":
        tokenizer = try Tokenizer(model: WordPiece(unkToken: "<unk>"))
        tokenizer.normalizer = BertNormalizer()
        tokenizer.preTokenizer = BertPreTokenizer()
        trainer = try WordPieceTrainer(vocabSize: size, specialTokens: ["<unk>"])
    case "WordLevel":
        tokenizer = try Tokenizer(model: WordLevel())
        tokenizer.preTokenizer = Whitespace()
        trainer = try WordLevelTrainer(vocabSize: size, specialTokens: ["<unk>"])
    default:
        tokenizer = try Tokenizer(model: Unigram())
        tokenizer.normalizer = NFKC()
        tokenizer.preTokenizer = Metaspace()
        trainer = try UnigramTrainer(vocabSize: size, specialTokens: ["<unk>"], unkToken: "<unk>")
    }
    return (tokenizer, trainer)
}

func spaced(_ numbers: [Int]) -> String { numbers.map(String.init).joined(separator: " ") }

func kind(of error: TokenizerError) -> String {
    switch error {
    case .file: "io"
    case .invalidFormat: "format"
    case .invalidOption: "option"
    case .invalidText: "text"
    case .cannotEncode: "encode"
    case .unknownId: "unknown-id"
    case .limitExceeded: "limit"
    case .cannotTrain: "training"
    case .unsupportedTokenizer: "unsupported"
    case .chatTemplate: "template"
    default: "other"
    }
}

func pack(_ field: String) -> String {
    let digits = Array("0123456789abcdef".utf8)
    return String(decoding: field.utf8.flatMap { [digits[Int($0 / 16)], digits[Int($0 % 16)]] }, as: UTF8.self)
}

func unpack(_ field: String) -> String {
    let digits = field.utf8.map { $0 < UInt8(ascii: "a") ? $0 - UInt8(ascii: "0") : $0 - UInt8(ascii: "a") + 10 }
    let bytes = stride(from: 0, to: digits.count, by: 2).map { digits[$0] << 4 | digits[$0 + 1] }
    return String(decoding: bytes, as: UTF8.self)
}

Tokenizer.warningHandler = { _ in }
let session = try Session()
while let line = readLine() {
    let words = line.utf8.split(separator: 0x20, omittingEmptySubsequences: false).map { String(Substring($0)) }
    do {
        print((["ok"] + (try session.answer(words[0], words.dropFirst().map(unpack)).map(pack))).joined(separator: " "))
    } catch let error as TokenizerError {
        print("error", pack(kind(of: error)), pack(error.description))
    }
}
