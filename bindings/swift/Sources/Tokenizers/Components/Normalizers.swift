/// Unicode's canonical composition.
public struct NFC: Normalizer {
    public let json = JSONValue(type: "NFC")
    public init() {}
}

/// Unicode's canonical decomposition.
public struct NFD: Normalizer {
    public let json = JSONValue(type: "NFD")
    public init() {}
}

/// Unicode's compatibility composition.
public struct NFKC: Normalizer {
    public let json = JSONValue(type: "NFKC")
    public init() {}
}

/// Unicode's compatibility decomposition.
public struct NFKD: Normalizer {
    public let json = JSONValue(type: "NFKD")
    public init() {}
}

/// Lowers each character's case.
public struct Lowercase: Normalizer {
    public let json = JSONValue(type: "Lowercase")
    public init() {}
}

/// Removes combining marks. Put `NFD` or `NFKD` before it.
public struct StripAccents: Normalizer {
    public let json = JSONValue(type: "StripAccents")
    public init() {}
}

/// SentencePiece's clean-up of control characters and spaces.
public struct Nmt: Normalizer {
    public let json = JSONValue(type: "Nmt")
    public init() {}
}

/// Spells each byte as a visible character, and splits nothing.
public struct ByteLevelNormalizer: Normalizer {
    public let json = JSONValue(type: "ByteLevel")
    public init() {}
}

/// BERT's clean-up. If `stripAccents` is nil, it follows `lowercase`.
public struct BertNormalizer: Normalizer {
    public let json: JSONValue

    public init(
        cleanText: Bool = true, handleChineseChars: Bool = true, stripAccents: Bool? = nil, lowercase: Bool = true
    ) {
        json = JSONValue(
            type: "BertNormalizer",
            [
                "clean_text": cleanText, "handle_chinese_chars": handleChineseChars,
                "strip_accents": stripAccents, "lowercase": lowercase,
            ])
    }
}

/// Removes white space from the ends.
public struct Strip: Normalizer {
    public let json: JSONValue

    public init(left: Bool = true, right: Bool = true) {
        json = JSONValue(type: "Strip", ["strip_left": left, "strip_right": right])
    }
}

/// Puts a prefix before the text.
public struct Prepend: Normalizer {
    public let json: JSONValue

    public init(_ prefix: String = "▁") {
        json = JSONValue(type: "Prepend", ["prepend": prefix])
    }
}

/// Replaces each match of a pattern.
public struct Replace: Normalizer, TokenDecoder {
    public let json: JSONValue

    public init(_ pattern: SearchPattern, with content: String) {
        json = JSONValue(type: "Replace", ["pattern": pattern, "content": content])
    }
}

/// Runs normalizers in order.
public struct NormalizerSequence: Normalizer {
    public let json: JSONValue

    public init(_ normalizers: [any Normalizer]) {
        json = JSONValue(type: "Sequence", ["normalizers": normalizers.map(\.json)])
    }
}
