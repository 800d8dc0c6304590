// `ByteLevel`, `Metaspace` and `Replace` are decoders too.

internal import TokenloomObjects

/// Turns tokens such as `<0x0A>` back into bytes.
public struct ByteFallback: TokenDecoder {
    public let json = JSONValue(type: "ByteFallback")
    public init() {}
}

/// Joins all tokens into one.
public struct Fuse: TokenDecoder {
    public let json = JSONValue(type: "Fuse")
    public init() {}
}

/// Joins tokens that continue a word. `cleanup` removes the spaces before punctuation.
public struct WordPieceDecoder: TokenDecoder {
    public let json: JSONValue

    public init(prefix: String = "##", cleanup: Bool = true) {
        json = JSONValue(type: "WordPiece", ["prefix": prefix, "cleanup": cleanup])
    }
}

/// Turns the mark of a word's end into a space.
public struct BPEDecoder: TokenDecoder {
    public let json: JSONValue

    public init(suffix: String = "</w>") {
        json = JSONValue(type: "BPEDecoder", ["suffix": suffix])
    }
}

/// Drops the repeats and the padding of a speech model's output.
public struct CTCDecoder: TokenDecoder {
    public let json: JSONValue

    public init(padToken: String = "<pad>", wordDelimiterToken: String = "|", cleanup: Bool = true) {
        json = JSONValue(
            type: "CTC",
            ["pad_token": padToken, "word_delimiter_token": wordDelimiterToken, "cleanup": cleanup])
    }
}

/// Removes up to so many of one character from the ends of each token.
public struct StripDecoder: TokenDecoder {
    public let json: JSONValue

    public init(_ content: Unicode.Scalar = " ", left: Int = 0, right: Int = 0) throws {
        json = JSONValue(type: "Strip", ["content": content, "start": left, "stop": right])
        try bridged { try TokenloomObjects.Decoder(json: json.description) }
    }
}

/// Runs decoders in order.
public struct DecoderSequence: TokenDecoder {
    public let json: JSONValue

    public init(_ decoders: [any TokenDecoder]) {
        json = JSONValue(type: "Sequence", ["decoders": decoders.map(\.json)])
    }
}
