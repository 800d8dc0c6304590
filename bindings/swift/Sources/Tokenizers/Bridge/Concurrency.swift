import Foundation

/// A value that threads take turns with. (`Mutex` would need macOS 15 and iOS 18.)
final class Locked<Value: Sendable>: @unchecked Sendable {
    private let lock = NSLock()
    private var stored: Value

    init(_ value: Value) { stored = value }

    var value: Value {
        get { update { $0 } }
        set { update { $0 = newValue } }
    }

    func update<Outcome>(_ change: (inout Value) throws -> Outcome) rethrows -> Outcome {
        lock.lock()
        defer { lock.unlock() }
        return try change(&stored)
    }
}

/// Throws `CancellationError` once long work should stop.
typealias Checkpoint = @Sendable () throws -> Void

/// The checkpoint for work that blocks its caller, who may be a task.
let currentTask: Checkpoint = { try Task.checkCancellation() }

/// Runs blocking work on a thread of its own, and passes cancellation on to it. On a shared queue
/// it would hold up the URLSession that it waits for.
func inBackground<Value: Sendable>(
    _ work: @escaping @Sendable (@escaping Checkpoint) throws -> Value
) async throws -> Value {
    try Task.checkCancellation()
    let isCancelled = Locked(false)
    return try await withTaskCancellationHandler {
        try await withCheckedThrowingContinuation { continuation in
            Thread.detachNewThread {
                continuation.resume(with: Result { try work { if isCancelled.value { throw CancellationError() } } })
            }
        }
    } onCancel: {
        isCancelled.value = true
    }
}
