import Foundation
import Tokenizers
import XCTest

final class TrainingTests: TokenizersTestCase {
    private let lines = Array(repeating: "the cat sat on the mat\n", count: 50)

    private func untrained(_ model: some TokenizerModel) throws -> Tokenizer {
        let tokenizer = try Tokenizer(model: model)
        tokenizer.preTokenizer = Whitespace()
        return tokenizer
    }

    func testEachTrainerLearnsTheSameFromFilesAndFromTexts() async throws {
        let corpus = try write(lines.joined(), to: "corpus.txt")
        let kinds: [(any TokenizerModel, any Trainer)] = [
            (BPE(), try BPETrainer(specialTokens: ["<s>"])),
            (WordPiece(), try WordPieceTrainer(specialTokens: ["<s>"])),
            (WordLevel(), try WordLevelTrainer(specialTokens: ["<s>"])),
            (Unigram(), try UnigramTrainer(specialTokens: [AddedToken("<s>", lstrip: true)])),
        ]
        for (model, trainer) in kinds {
            let (first, second) = (try untrained(model), try untrained(model))
            try first.train(texts: lines, trainer: trainer)
            try await second.trainInBackground(files: [corpus], trainer: trainer)
            XCTAssertEqual(first.json(), second.json())
            let tokens = try first.encode("<s>the mat").tokens
            XCTAssertEqual([tokens[0], tokens.joined()], ["<s>", "<s>themat"])
        }
    }

    func testExtendingKeepsEveryId() throws {
        let tokenizer = try untrained(BPE())
        try tokenizer.train(texts: lines, trainer: BPETrainer())
        let before = try tokenizer.vocab()
        try tokenizer.train(texts: ["mast mast"], trainer: BPETrainer(extend: true))
        XCTAssertEqual(before.map { tokenizer.tokenToId($0.token) }, before.map(\.id))
        XCTAssertEqual(try tokenizer.encode("mast").tokens, ["mast"])
    }

    func testScriptsAndReservedTokens() throws {
        let tokenizer = try untrained(BPE())
        try tokenizer.train(texts: lines, trainer: BPETrainer(reservedTokens: 2))
        XCTAssertEqual(tokenizer.tokenToId("<|reserved_1|>"), 1)
        try tokenizer.train(texts: ["mast кот"], trainer: BPETrainer(extend: true, scripts: ["Cyrillic"]))
        XCTAssertEqual(["mast", "кот"].map { tokenizer.tokenToId($0) != nil }, [false, true])
        assertThrows(TokenizerError.invalidOption, "needs extend") { try BPETrainer(scripts: ["Cyrillic"]) }
    }

    func testOnlyASizeThatWasAskedForIsWarnedOf() throws {
        try byteTokenizer().train(texts: lines, trainer: BPETrainer())
        XCTAssertEqual(warnings.items, [])
        try byteTokenizer().train(texts: lines, trainer: BPETrainer(vocabSize: 5000))
        XCTAssertEqual(warnings.items.count, 1)
    }

    func testProgressIsReportedAndCanStopTraining() throws {
        struct Enough: Error {}
        let (tokenizer, corpus) = (try untrained(BPE()), try write(lines.joined(), to: "corpus.txt"))
        XCTAssertThrowsError(try tokenizer.train(files: [corpus], trainer: BPETrainer()) { _ in throw Enough() }) {
            XCTAssert($0 is Enough)
        }
        XCTAssertEqual(tokenizer.vocabSize(), 0)
        var seen: [TrainingProgress] = []
        try tokenizer.train(files: [corpus], trainer: BPETrainer()) { seen.append($0) }
        XCTAssertEqual(seen.last { $0.unit == "bytes" }?.completed, lines.joined().utf8.count)
    }

    func testCancellingTheTaskStopsEndlessTraining() async throws {
        for inBackground in [false, true] {
            let (tokenizer, trainer) = (try untrained(BPE()), try BPETrainer())
            let (reads, started) = AsyncStream<Void>.makeStream(bufferingPolicy: .bufferingNewest(1))
            let task = Task {
                let endless = EndlessCorpus(started: started)
                if inBackground {
                    try await tokenizer.trainInBackground(texts: endless, trainer: trainer)
                } else {
                    try tokenizer.train(texts: endless, trainer: trainer)
                }
            }
            for await _ in reads { break }
            task.cancel()
            let result = await task.result
            XCTAssertThrowsError(try result.get()) { XCTAssert($0 is CancellationError) }
            XCTAssertEqual(tokenizer.vocabSize(), 0)
        }
    }

    func testMistakesAreNamed() throws {
        let tokenizer = try untrained(BPE())
        assertThrows(TokenizerError.invalidOption, "vocab_size") { try BPETrainer(vocabSize: -1) }
        assertThrows(TokenizerError.invalidOption, "Unigram") {
            try tokenizer.train(texts: lines, trainer: UnigramTrainer())
        }
        assertThrows(TokenizerError.cannotTrain, "corpus") { try tokenizer.train(texts: [], trainer: BPETrainer()) }
        assertThrows({ .file($0, code: ENOENT) }, "absent.txt") {
            try tokenizer.train(files: ["absent.txt"], trainer: BPETrainer())
        }
    }
}

private struct EndlessCorpus: Sequence, IteratorProtocol {
    let started: AsyncStream<Void>.Continuation

    func next() -> String? {
        started.yield()
        return String(repeating: "the cat ", count: 1000)
    }
}
