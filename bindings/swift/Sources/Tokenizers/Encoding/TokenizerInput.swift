/// One sequence to encode.
public enum TokenizerInput: Sendable {
    case text(String)
    /// Words that are split already. A token's offsets are then in its own word.
    case preTokenized([String])

    var isPreTokenized: Bool {
        if case .preTokenized = self { true } else { false }
    }

    var strings: [String] {
        switch self {
        case .text(let text): [text]
        case .preTokenized(let words): words
        }
    }
}

/// What an encoding was made from. Its overflow windows share it, so a long text is walked once.
final class Source: Sendable {
    /// For each string of each sequence, the position of each of its scalars, and of its end.
    typealias Tables<Position> = [[[Position]]]

    let inputs: [TokenizerInput]
    private let made = Locked<(indices: Tables<String.Index>?, bytes: Tables<Int>?)>((nil, nil))

    init(_ inputs: [TokenizerInput]) { self.inputs = inputs }

    var indices: Tables<String.Index> {
        made.update { tables(&$0.indices) { Array($0.unicodeScalars.indices) + [$0.endIndex] } }
    }

    var byteOffsets: Tables<Int> {
        made.update {
            tables(&$0.bytes) { text in
                text.utf8.enumerated().compactMap { UTF8.isContinuation($1) ? nil : $0 } + [text.utf8.count]
            }
        }
    }

    private func tables<Position>(_ slot: inout Tables<Position>?, of: (String) -> [Position]) -> Tables<Position> {
        let tables = slot ?? inputs.map { $0.strings.map(of) }
        slot = tables
        return tables
    }
}
