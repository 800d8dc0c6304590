// The four trainers. Each is the JSON of its options, which the library checks at once.

internal import TokenloomObjects

/// What to learn, for a model of one kind.
///
/// Without a `vocabSize`, it learns up to 30,000 tokens, or 8,000 for Unigram. With one, it warns if
/// the corpus gives fewer. `reservedTokens` more special tokens follow yours: `<|reserved_0|>` and so on.
public protocol Trainer: Sendable {
    /// The options, as the library takes them.
    var json: JSONValue { get }
}

private func checked(_ options: JSONValue, for model: some TokenizerModel) throws -> JSONValue {
    let tokenizer = try Tokenizer(model: model)
    try bridged { try Training(tokenizer: tokenizer.object, options: options.description) }
    return options
}

/// Learns the merges of a `BPE` model.
public struct BPETrainer: Trainer {
    public let json: JSONValue

    /// - Parameters:
    ///   - initialAlphabet: Characters to have even if the corpus lacks them. If nil, a byte-level
    ///     tokenizer gets all 256.
    ///   - extend: Keeps the model's tokens, ids and merges, and learns more.
    ///   - scripts: With `extend`, learns only tokens that have a letter of these Unicode scripts.
    public init(
        vocabSize: Int? = nil, minFrequency: Int = 0, specialTokens: [any AddedTokenConvertible] = [],
        limitAlphabet: Int? = nil, initialAlphabet: [Unicode.Scalar]? = nil, continuingSubwordPrefix: String? = nil,
        endOfWordSuffix: String? = nil, maxTokenLength: Int? = nil, extend: Bool = false, scripts: [String]? = nil,
        reservedTokens: Int = 0
    ) throws {
        func options(extend: Bool, scripts: [String]?) -> JSONValue {
            JSONValue(
                type: "BPE",
                [
                    "vocab_size": vocabSize, "min_frequency": minFrequency,
                    "special_tokens": specialTokens.asSpecialTokens, "limit_alphabet": limitAlphabet,
                    "initial_alphabet": initialAlphabet, "continuing_subword_prefix": continuingSubwordPrefix,
                    "end_of_word_suffix": endOfWordSuffix, "max_token_length": maxTokenLength, "extend": extend,
                    "scripts": scripts, "reserved_tokens": reservedTokens,
                ])
        }
        // Whether a model can be extended shows only when there is one.
        _ = try checked(options(extend: false, scripts: extend ? nil : scripts), for: BPE())
        json = options(extend: extend, scripts: scripts)
    }
}

/// Learns the vocabulary of a `WordPiece` model.
public struct WordPieceTrainer: Trainer {
    public let json: JSONValue

    public init(
        vocabSize: Int? = nil, minFrequency: Int = 0, specialTokens: [any AddedTokenConvertible] = [],
        limitAlphabet: Int? = nil, initialAlphabet: [Unicode.Scalar]? = nil, continuingSubwordPrefix: String = "##",
        endOfWordSuffix: String? = nil, reservedTokens: Int = 0
    ) throws {
        let options = JSONValue(
            type: "WordPiece",
            [
                "vocab_size": vocabSize, "min_frequency": minFrequency, "special_tokens": specialTokens.asSpecialTokens,
                "limit_alphabet": limitAlphabet, "initial_alphabet": initialAlphabet,
                "continuing_subword_prefix": continuingSubwordPrefix, "end_of_word_suffix": endOfWordSuffix,
                "reserved_tokens": reservedTokens,
            ])
        json = try checked(options, for: WordPiece())
    }
}

/// Keeps the commonest words, for a `WordLevel` model.
public struct WordLevelTrainer: Trainer {
    public let json: JSONValue

    public init(
        vocabSize: Int? = nil, minFrequency: Int = 0, specialTokens: [any AddedTokenConvertible] = [],
        reservedTokens: Int = 0
    ) throws {
        let options = JSONValue(
            type: "WordLevel",
            [
                "vocab_size": vocabSize, "min_frequency": minFrequency, "special_tokens": specialTokens.asSpecialTokens,
                "reserved_tokens": reservedTokens,
            ])
        json = try checked(options, for: WordLevel())
    }
}

/// Learns the pieces and scores of a `Unigram` model.
public struct UnigramTrainer: Trainer {
    public let json: JSONValue

    public init(
        vocabSize: Int? = nil, specialTokens: [any AddedTokenConvertible] = [],
        initialAlphabet: [Unicode.Scalar]? = nil, shrinkingFactor: Double = 0.75, unkToken: String? = nil,
        maxPieceLength: Int = 16, subIterations: Int = 2, reservedTokens: Int = 0
    ) throws {
        let options = JSONValue(
            type: "Unigram",
            [
                "vocab_size": vocabSize, "special_tokens": specialTokens.asSpecialTokens,
                "initial_alphabet": initialAlphabet, "shrinking_factor": shrinkingFactor, "unk_token": unkToken,
                "max_piece_length": maxPieceLength, "n_sub_iterations": subIterations,
                "reserved_tokens": reservedTokens,
            ])
        json = try checked(options, for: Unigram())
    }
}
