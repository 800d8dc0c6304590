import Foundation
import Tokenizers
import XCTest

/// Gives each test a folder of its own, and collects its warnings.
class TokenizersTestCase: XCTestCase {
    let scratch = FileManager.default.temporaryDirectory.appendingPathComponent("tökenloom \(UUID())")
    let warnings = Log<String>()

    override func setUpWithError() throws {
        try FileManager.default.createDirectory(at: scratch, withIntermediateDirectories: true)
        Tokenizer.warningHandler = { [warnings] in warnings.append($0) }
    }

    override func tearDownWithError() throws {
        try FileManager.default.removeItem(at: scratch)
    }

    @discardableResult
    func write(_ text: String, to name: String) throws -> URL {
        let file = scratch.appendingPathComponent(name)
        try Data(text.utf8).write(to: file)
        return file
    }
}

/// A list that any thread may add to.
final class Log<Item>: @unchecked Sendable {
    private let lock = NSLock()
    private var stored: [Item] = []

    var items: [Item] { lock.withLock { stored } }
    func append(_ item: Item) { lock.withLock { stored.append(item) } }
}

/// A real model's folder. Without the test data a test is skipped, or fails where `CI` is set.
func realFolder(_ name: String) throws -> URL {
    let environment = ProcessInfo.processInfo.environment
    let home = environment["HOME"] ?? NSHomeDirectory()
    let data = environment["TOKENLOOM_TEST_DATA"] ?? home + "/.cache/tokenloom-test-data"
    let folder = URL(fileURLWithPath: "\(data)/tokenizers/\(name)")
    try XCTSkipUnless(
        FileManager.default.fileExists(atPath: folder.path) || environment["CI"] != nil,
        "no real tokenizers: run `make test-data`")
    return folder
}

/// A BERT-style tokenizer that is small enough to check by eye.
func tinyBert() throws -> Tokenizer {
    let vocab: Vocabulary = ["[UNK]", "[CLS]", "[SEP]", "[PAD]", "the", "cat", "sat", "on", "mat", "##s", ".", "é"]
    let tokenizer = try Tokenizer(model: WordPiece(vocab: vocab))
    tokenizer.normalizer = Lowercase()
    tokenizer.preTokenizer = Whitespace()
    tokenizer.postProcessor = try BertProcessing(sep: ("[SEP]", 2), cls: ("[CLS]", 1))
    try tokenizer.addSpecialTokens(["[UNK]", "[CLS]", "[SEP]", "[PAD]"])
    return tokenizer
}

/// One token for each byte, whose id is the byte.
func byteTokenizer(addPrefixSpace: Bool = false) throws -> Tokenizer {
    let tokenizer = try Tokenizer(model: BPE(vocab: Vocabulary(tokens: ByteLevel.alphabet.map(String.init))))
    tokenizer.preTokenizer = ByteLevel(addPrefixSpace: addPrefixSpace)
    return tokenizer
}

/// `==` would take canonically equivalent strings as equal.
func assertSameBytes(_ actual: [String?], _ expected: [String?], file: StaticString = #filePath, line: UInt = #line) {
    let bytes = { (text: String?) in text.map { Array($0.utf8) } }
    XCTAssertEqual(actual.map(bytes), expected.map(bytes), "\(actual)", file: file, line: line)
}

/// Checks the error's case, given as a function such as `TokenizerError.unknownId`, and its message.
func assertThrows(
    _ kind: (String) -> TokenizerError, _ words: String, file: StaticString = #filePath, line: UInt = #line,
    _ call: () throws -> Any
) {
    XCTAssertThrowsError(try call(), file: file, line: line) { error in
        XCTAssertEqual(error as? TokenizerError, kind("\(error)"), file: file, line: line)
        XCTAssert(error.localizedDescription.contains(words), "\(error)", file: file, line: line)
    }
}

/// The outcome of asynchronous work, for `assertThrows`.
func outcome<Value>(of work: () async throws -> Value) async -> Result<Value, any Error> {
    do { return .success(try await work()) } catch { return .failure(error) }
}
