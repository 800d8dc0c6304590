// Swift's side of the `languages` benchmarks. benchmarks/jobs/languages.py describes the arguments.

import Foundation
import Tokenizers

/// Lets the caller read this process's memory, and waits for it.
func checkIn(_ message: String) {
    FileHandle.standardOutput.write(Data("\(message)\n".utf8))
    _ = readLine()
}

func run(job: String, tokenizer: Tokenizer, texts: [String], calls: Int) throws -> any Sequence<[Int]> {
    func encode(_ text: String) throws -> [Int] { try tokenizer.encodeIds(text, addSpecialTokens: false) }
    func mixed(_ calls: Int) throws {
        for call in 0..<calls / 3 {
            let text = texts[call % texts.count]
            _ = try (tokenizer.encode(text).tokens, tokenizer.decode(encode(text)))
        }
    }
    _ = try (encode("ready"), tokenizer.encodeFlat(["ready", "steady"]))
    if job == "mixed" { try mixed(3 * texts.count) }

    var flat: FlatEncoding?
    checkIn("\(ProcessInfo.processInfo.processIdentifier)")
    let time = try ContinuousClock().measure {
        switch job {
        case "batch": flat = try tokenizer.encodeFlat(texts, addSpecialTokens: false)
        case "each": for text in texts { _ = try encode(text) }
        default: try mixed(calls)
        }
    }
    checkIn("\(time / .seconds(1))")
    if let flat { return flat }
    return try texts.map(encode)
}

let arguments = CommandLine.arguments
let texts = try Data(contentsOf: URL(fileURLWithPath: arguments[3])).withUnsafeBytes { bytes in
    bytes.split(separator: 0xFF).map { String(decoding: UnsafeRawBufferPointer(rebasing: $0), as: UTF8.self) }
}
let tokenizer = try Tokenizer(contentsOfFile: arguments[2])
var output: [UInt32] = []
for ids in try run(job: arguments[1], tokenizer: tokenizer, texts: texts, calls: Int(arguments[4]) ?? 0) {
    output += ids.map(UInt32.init) + [.max]
}
output.withUnsafeBytes { FileHandle.standardOutput.write(Data($0)) }
