// Settings of the whole process.

internal import CTokenloom
import Foundation

private let handler = Locked<@Sendable (String) -> Void>({ message in
    ProgressBars.makeRoom()
    try? FileHandle.standardError.write(contentsOf: Data("Tokenloom warning: \(message)\n".utf8))
})

func warn(_ messages: [String]) {
    messages.forEach(handler.value)
}

/// For calls that cannot throw: a failure becomes a warning, and `fallback` the result.
func warning<Value>(orElse fallback: Value, _ call: () throws -> Value) -> Value {
    do {
        return try call()
    } catch {
        warn(["\(error)"])
        return fallback
    }
}

extension Tokenizer {
    /// Receives every warning, on the thread that met it. At first it writes to standard error.
    public static var warningHandler: @Sendable (String) -> Void {
        get { handler.value }
        set { handler.value = newValue }
    }

    /// The threads that a large call uses. Set it to zero for the default: `TOKENLOOM_THREADS`,
    /// or else one per core.
    public static var threadCount: Int {
        get { tl_threads() }
        set { tl_set_threads(max(newValue, 0)) }
    }

    /// The library's version, such as "0.1.0".
    public static var version: String { String(cString: tl_version()) }
}
