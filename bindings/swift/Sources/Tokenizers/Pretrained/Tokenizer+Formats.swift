internal import TokenloomObjects

extension Tokenizer {
    /// Loads a SentencePiece `.model` file.
    public convenience init(sentencePieceFile file: some FileLocation) throws {
        let path = try file.pathBytes
        self.init(try bridged { try .fromSentencepiece(path: path) })
    }

    /// Loads Mistral's `tekken.json`. The BOS token goes before each sequence.
    public convenience init(tekkenFile file: some FileLocation) throws {
        let path = try file.pathBytes
        self.init(try bridged { try loadTekken(path: path).tokenizer })
    }

    /// Loads the tokenizer in a GGUF file, without reading its weights. `AutoTokenizer` has its chat template too.
    public convenience init(ggufFile file: some FileLocation) throws {
        let path = try file.pathBytes
        let loaded = try bridged { try loadGguf(path: path) }
        self.init(loaded.tokenizer)
        warn(loaded.warnings)
    }

    /// Loads a tiktoken rank file. `pattern` is the regular expression that splits text, or the name of a known
    /// encoding, which brings its special tokens. By default the file's name or contents tell the encoding.
    public convenience init(
        tiktokenFile file: some FileLocation, pattern: String? = nil, specialTokens: [SpecialToken] = []
    ) throws {
        let (path, specials) = (try file.pathBytes, Vocabulary(specialTokens).json.description)
        self.init(try bridged { try .fromTiktoken(path: path, pattern: pattern, specialTokens: specials) })
    }
}
