internal import TokenloomObjects

/// What becomes of a delimiter.
public enum SplitBehavior: String, Sendable {
    /// It is dropped.
    case removed = "Removed"
    /// It is a word of its own.
    case isolated = "Isolated"
    /// It ends the word before.
    case mergedWithPrevious = "MergedWithPrevious"
    /// It starts the word after.
    case mergedWithNext = "MergedWithNext"
    /// A run of delimiters is one word.
    case contiguous = "Contiguous"
}

/// Splits into runs of word characters and runs of punctuation.
public struct Whitespace: PreTokenizer {
    public let json = JSONValue(type: "Whitespace")
    public init() {}
}

/// Splits at white space alone.
public struct WhitespaceSplit: PreTokenizer {
    public let json = JSONValue(type: "WhitespaceSplit")
    public init() {}
}

/// Splits at white space, and around each punctuation mark.
public struct BertPreTokenizer: PreTokenizer {
    public let json = JSONValue(type: "BertPreTokenizer")
    public init() {}
}

/// Splits where the script changes.
public struct UnicodeScripts: PreTokenizer {
    public let json = JSONValue(type: "UnicodeScripts")
    public init() {}
}

/// Splits as GPT-2 does, and spells each byte as a visible character. As a post-processor it trims
/// spaces from offsets, and as a decoder it undoes the spelling.
public struct ByteLevel: PreTokenizer, PostProcessor, TokenDecoder {
    public let json: JSONValue

    /// The characters that spell the 256 bytes.
    public static var alphabet: [Unicode.Scalar] { Array(byteAlphabet().unicodeScalars) }

    public init(addPrefixSpace: Bool = true, trimOffsets: Bool = true, useRegex: Bool = true) {
        json = JSONValue(
            type: "ByteLevel", ["add_prefix_space": addPrefixSpace, "trim_offsets": trimOffsets, "use_regex": useRegex])
    }
}

/// Spells a space as SentencePiece does. As a decoder it undoes that.
public struct Metaspace: PreTokenizer, TokenDecoder {
    /// Which pieces of text get a space in front.
    public enum PrependScheme: String, Sendable {
        case always, first, never
    }

    public let json: JSONValue

    public init(replacement: Unicode.Scalar = "▁", prependScheme: PrependScheme = .always, split: Bool = true) {
        json = JSONValue(
            type: "Metaspace", ["replacement": replacement, "prepend_scheme": prependScheme.rawValue, "split": split])
    }
}

/// Splits at a pattern, or with `invert` at whatever does not match it.
public struct Split: PreTokenizer {
    public let json: JSONValue

    public init(_ pattern: SearchPattern, behavior: SplitBehavior, invert: Bool = false) {
        json = JSONValue(type: "Split", ["pattern": pattern, "behavior": behavior.rawValue, "invert": invert])
    }
}

/// Splits at punctuation.
public struct Punctuation: PreTokenizer {
    public let json: JSONValue

    public init(behavior: SplitBehavior = .isolated) {
        json = JSONValue(type: "Punctuation", ["behavior": behavior.rawValue])
    }
}

/// Splits numbers from the rest, or into single digits.
public struct Digits: PreTokenizer {
    public let json: JSONValue

    public init(individualDigits: Bool = false) {
        json = JSONValue(type: "Digits", ["individual_digits": individualDigits])
    }
}

/// Splits at one character, which is dropped.
public struct CharDelimiterSplit: PreTokenizer {
    public let json: JSONValue

    public init(_ delimiter: Unicode.Scalar) {
        json = JSONValue(type: "CharDelimiterSplit", ["delimiter": delimiter])
    }
}

/// Splits into words of `length` characters.
public struct FixedLength: PreTokenizer {
    public let json: JSONValue

    public init(length: Int = 5) throws {
        json = JSONValue(type: "FixedLength", ["length": length])
        try bridged { try TokenloomObjects.PreTokenizer(json: json.description) }
    }
}

/// Runs pre-tokenizers in order.
public struct PreTokenizerSequence: PreTokenizer {
    public let json: JSONValue

    public init(_ preTokenizers: [any PreTokenizer]) {
        json = JSONValue(type: "Sequence", ["pretokenizers": preTokenizers.map(\.json)])
    }
}
