// Trains a tokenizer, saves it, loads it again and encodes with it.
//
//     swift run TrainingTokenizerExample [CORPUS...]
//
// Without a corpus it learns from the project's licence.

import Foundation
import Tokenizers

let licence = URL(fileURLWithPath: "../../../LICENSE", relativeTo: URL(fileURLWithPath: #filePath)).path
let files = CommandLine.arguments.count > 1 ? Array(CommandLine.arguments.dropFirst()) : [licence]
let path = FileManager.default.temporaryDirectory.appendingPathComponent("tokenizer-\(UUID()).json").path

let tokenizer = try Tokenizer(model: BPE(unkToken: "[UNK]"))
let trainer = try BPETrainer(specialTokens: ["[UNK]", "[CLS]", "[SEP]", "[PAD]", "[MASK]"])
tokenizer.preTokenizer = Whitespace()
try tokenizer.train(files: files, trainer: trainer)
try tokenizer.save(to: path)
let saved = try Tokenizer(contentsOfFile: path)
print(try saved.encode("Hello, y'all! How are you 😁 ?").tokens)

print("Saved \(saved.vocabSize()) tokens in \(path)")
