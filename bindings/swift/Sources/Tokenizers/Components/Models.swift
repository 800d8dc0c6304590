// The four models. Each starts empty, to be trained, unless it is given a vocabulary. A tokenizer
// checks the model that it is given.

internal import TokenloomObjects

/// Tokens with their ids, for a model. An array literal numbers its tokens from zero.
public struct Vocabulary: Sendable, ExpressibleByArrayLiteral, JSONConvertible {
    let json: JSONValue

    public init(_ entries: [(token: String, id: Int)]) {
        json = .object(entries.map { ($0.token, .integer($0.id)) })
    }

    /// Numbers `tokens` from zero.
    public init(tokens: [String]) {
        self.init(tokens.enumerated().map { ($1, $0) })
    }

    public init(arrayLiteral tokens: String...) {
        self.init(tokens: tokens)
    }

    /// Reads a `vocab.json`, or under any other extension a `vocab.txt` with one token to a line.
    public init(contentsOfFile file: some FileLocation) throws {
        let read = try file.filePath.lowercased().hasSuffix(".json") ? readVocabJson : readVocabTxt
        let path = try file.pathBytes
        let entries: [JSONPair<String, Int>] = try parse(bridged { try read(path) })
        self.init(entries.map { ($0.first, $0.second) })
    }
}

/// Merges pairs of symbols in a learned order.
public struct BPE: TokenizerModel {
    public let json: JSONValue

    public init(
        vocab: Vocabulary = [], merges: [(String, String)] = [], dropout: Double? = nil, unkToken: String? = nil,
        continuingSubwordPrefix: String? = nil, endOfWordSuffix: String? = nil, fuseUnk: Bool = false,
        byteFallback: Bool = false, ignoreMerges: Bool = false
    ) {
        json = JSONValue(
            type: "BPE",
            [
                "dropout": dropout, "unk_token": unkToken, "continuing_subword_prefix": continuingSubwordPrefix,
                "end_of_word_suffix": endOfWordSuffix, "fuse_unk": fuseUnk, "byte_fallback": byteFallback,
                "ignore_merges": ignoreMerges, "vocab": vocab, "merges": merges.map { [$0.0, $0.1] },
            ])
    }

    /// Reads a `merges.txt`.
    public static func merges(contentsOfFile file: some FileLocation) throws -> [(String, String)] {
        let path = try file.pathBytes
        let merges: [JSONPair<String, String>] = try parse(bridged { try readMergesTxt(path: path) })
        return merges.map { ($0.first, $0.second) }
    }
}

/// Takes the longest token at each step.
public struct WordPiece: TokenizerModel {
    public let json: JSONValue

    public init(
        vocab: Vocabulary = [], unkToken: String = "[UNK]", continuingSubwordPrefix: String = "##",
        maxInputCharsPerWord: Int = 100
    ) {
        json = JSONValue(
            type: "WordPiece",
            [
                "unk_token": unkToken, "continuing_subword_prefix": continuingSubwordPrefix,
                "max_input_chars_per_word": maxInputCharsPerWord, "vocab": vocab,
            ])
    }
}

/// Looks whole words up.
public struct WordLevel: TokenizerModel {
    public let json: JSONValue

    public init(vocab: Vocabulary = [], unkToken: String = "<unk>") {
        json = JSONValue(type: "WordLevel", ["unk_token": unkToken, "vocab": vocab])
    }
}

/// Takes the most likely sequence of tokens.
public struct Unigram: TokenizerModel {
    public let json: JSONValue

    public init(vocab: [(token: String, score: Double)], unkId: Int? = nil, byteFallback: Bool = false) {
        let pieces = vocab.map { JSONValue.array([.string($0.token), .number($0.score)]) }
        json = JSONValue(type: "Unigram", ["unk_id": unkId, "byte_fallback": byteFallback, "vocab": pieces])
    }

    /// A model with the unknown token alone, to be trained.
    public init(byteFallback: Bool = false) {
        self.init(vocab: [("<unk>", 0)], unkId: 0, byteFallback: byteFallback)
    }
}
