import Foundation
internal import TokenloomObjects

/// How far training has come.
public struct TrainingProgress: Equatable, Sendable {
    /// What is being done.
    public let phase: String
    /// What `completed` and `total` count, such as "bytes".
    public let unit: String
    public let completed: Int
    /// Nil if it is unknown. It may change as the phase goes on.
    public let total: Int?

    /// Draws a bar on standard error, if that is a terminal. Training does this unless it is given
    /// another `progress`, such as `{ _ in }`.
    public func show() {
        ProgressBars.update(phase, unit: unit, done: completed, total: total)
    }
}

/// Training stops with `CancellationError` soon after its task is cancelled, and with the error of
/// `progress` if that throws. Unless it succeeds, the tokenizer stays as it was.
extension Tokenizer {
    /// Learns a model from the lines of text files, which may be compressed with gzip or Zstandard.
    public func train(
        files: [any FileLocation], trainer: some Trainer, encoding: String = "utf-8",
        progress: (TrainingProgress) throws -> Void = { $0.show() }
    ) throws {
        try train(trainer, currentTask, progress) { run in try run.add(files: files, encoding: encoding) }
    }

    /// Learns a model from texts, which are read once and not kept.
    public func train(
        texts: some Sequence<String>, trainer: some Trainer,
        progress: (TrainingProgress) throws -> Void = { $0.show() }
    ) throws {
        try train(trainer, currentTask, progress) { run in try run.add(texts: texts) }
    }

    /// As `train(files:trainer:)`, without blocking the caller's thread.
    public func trainInBackground(
        files: [any FileLocation], trainer: some Trainer, encoding: String = "utf-8",
        progress: @escaping @Sendable (TrainingProgress) throws -> Void = { $0.show() }
    ) async throws {
        try await inBackground { checkpoint in
            try self.train(trainer, checkpoint, progress) { run in try run.add(files: files, encoding: encoding) }
        }
    }

    /// As `train(texts:trainer:)`, without blocking the caller's thread.
    public func trainInBackground(
        texts: some Sequence<String> & Sendable, trainer: some Trainer,
        progress: @escaping @Sendable (TrainingProgress) throws -> Void = { $0.show() }
    ) async throws {
        try await inBackground { checkpoint in
            try self.train(trainer, checkpoint, progress) { run in try run.add(texts: texts) }
        }
    }

    private func train(
        _ trainer: some Trainer, _ checkpoint: @escaping Checkpoint, _ progress: (TrainingProgress) throws -> Void,
        addCorpus: (Run) throws -> Void
    ) throws {
        try checkStages()
        let training = try bridged { try Training(tokenizer: object, options: trainer.json.description) }
        defer { training.cancel() }
        try withoutActuallyEscaping(progress) { progress in
            var phase = ""
            defer { ProgressBars.end(phase) }
            let run = Run(training: training, checkpoint: checkpoint) { now in
                if now.phase != phase { ProgressBars.end(phase) }
                phase = now.phase
                try progress(now)
            }
            try addCorpus(run)
            try run.perform(training.learn)
        }
        try bridged { try training.apply(tokenizer: object) }
        warn(training.takeWarnings())
    }
}

/// Drives the library's background work in short steps, so that it never has to call back.
private struct Run {
    let training: Training
    let checkpoint: Checkpoint
    let progress: (TrainingProgress) throws -> Void

    /// Goes between texts. UTF-8 never uses it.
    private static let separator: UInt8 = 0xFF
    private static let batchSize = 1 << 20

    func add(files: [any FileLocation], encoding: String) throws {
        let paths = try files.map { try $0.pathBytes }
        try perform { try training.addFiles(paths: paths, encoding: encoding) }
    }

    func add(texts: some Sequence<String>) throws {
        var joined: [UInt8] = []
        func send() throws {
            try perform { try training.addTexts(joined: Data(joined.dropLast())) }
            joined.removeAll(keepingCapacity: true)
        }
        for text in texts {
            joined += text.utf8
            joined.append(Self.separator)
            if joined.count >= Self.batchSize { try send() }
        }
        if !joined.isEmpty { try send() }
    }

    /// Starts some work, and waits for its end.
    func perform(_ start: () throws -> Void) throws {
        try checkpoint()
        try bridged(start)
        while true {
            let now = try bridged(training.step)
            if !now.phase.isEmpty {
                let total = now.total == 0 ? nil : Int(clamping: now.total)
                try progress(.init(phase: now.phase, unit: now.unit, completed: Int(clamping: now.done), total: total))
            }
            try checkpoint()
            if !now.busy { return }
        }
    }
}
