import Foundation

/// Bars on standard error, if that is a terminal. Each is known by its label. Those under way take
/// turns on the last line, and one that has ended keeps a line of its own.
enum ProgressBars {
    private static let bars = Locked<[String: Bar]>([:])
    private static let isWatched = isatty(STDERR_FILENO) == 1 && ProcessInfo.processInfo.environment["TERM"] != "dumb"

    /// Notes how far some work has come. A `total` of nil is unknown.
    static func update(_ label: String, unit: String, done: Int, total: Int?) {
        guard isWatched else { return }
        bars.update { bars in
            var bar = bars[label] ?? Bar(label: label, unit: unit)
            (bar.done, bar.total) = (done, total.map { max($0, done) })
            if bar.drawn.map({ $0.duration(to: .now) >= .milliseconds(100) }) ?? true {
                bar.drawn = .now
                draw(bar.text)
            }
            bars[label] = bar
        }
    }

    /// Leaves a bar as it last was, if it was ever shown.
    static func end(_ label: String) {
        bars.update { bars in
            if let bar = bars.removeValue(forKey: label) { draw(bar.text, then: "\n") }
        }
    }

    /// Frees the last line for other text. The bar comes back with its next update.
    static func makeRoom() {
        bars.update { if !$0.isEmpty { draw("") } }
    }

    /// Wrapping is off meanwhile, so that a narrow terminal still needs only one line.
    private static func draw(_ text: String, then end: String = "") {
        try? FileHandle.standardError.write(contentsOf: Data("\r\u{1B}[K\u{1B}[?7l\(text)\u{1B}[?7h\(end)".utf8))
    }
}

private struct Bar {
    let label: String
    let unit: String
    let started = ContinuousClock.now
    var drawn: ContinuousClock.Instant?
    var done = 0
    var total: Int?

    private static let width = 16

    var text: String {
        // A file's name comes from a stranger, and must not steer the terminal.
        let shown = label.unicodeScalars.map { CharacterSet.controlCharacters.contains($0) ? "?" : String($0) }
        let name = shown.joined() + String(repeating: " ", count: max(14 - shown.count, 0))
        let seconds = started.duration(to: .now) / .seconds(1)
        let rate = seconds >= 0.1 && done > 0 ? Double(done) / seconds : nil
        var notes = [clock(seconds)] + (rate.map { ["\(scaled($0))/s"] } ?? [])
        guard let total, total > 0 else {
            return "\(name) \(scaled(Double(done))) \(unit) [\(notes.joined(separator: ", "))]"
        }
        if let rate, done < total { notes.append("\(clock(Double(total - done) / rate)) left") }
        let share = min(max(Double(done) / Double(total), 0), 1)
        let filled = Int(share * Double(Self.width))
        let bar = String(repeating: "#", count: filled) + String(repeating: " ", count: Self.width - filled)
        let amount = "\(scaled(Double(done)))/\(scaled(Double(total))) \(unit)"
        return "\(name) \(Int(share * 100))% |\(bar)| \(amount) [\(notes.joined(separator: ", "))]"
    }

    private func scaled(_ number: Double) -> String {
        let prefixes = [(1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")]
        guard let (size, prefix) = prefixes.first(where: { number >= $0.0 }) else { return "\(Int(number))" }
        return String(format: "%.1f", number / size) + prefix
    }

    private func clock(_ seconds: Double) -> String {
        let whole = Int(min(seconds, 1e9))
        return String(format: "%02ld:%02ld", whole / 60, whole % 60)
    }
}
