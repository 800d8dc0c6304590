//! The stages ahead of the model. Variants and fields are named as in `tokenizer.json`.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::PieceNormalizer;

/// What to look for in text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Pattern {
    /// This very text.
    String(String),
    /// A regular expression in Oniguruma's syntax.
    Regex(String),
}

impl Pattern {
    /// The text or the expression, as a file has it.
    pub fn source(&self) -> &str {
        let (Self::String(source) | Self::Regex(source)) = self;
        source
    }
}

/// Rewrites text before it is split.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type")]
#[expect(missing_docs, reason = "the file format names and defines these")]
pub enum Normalizer {
    #[serde(rename = "BertNormalizer")]
    Bert {
        clean_text: bool,
        handle_chinese_chars: bool,
        strip_accents: Option<bool>,
        lowercase: bool,
    },
    ByteLevel,
    Lowercase,
    #[serde(rename = "NFC")]
    Nfc,
    #[serde(rename = "NFD")]
    Nfd,
    #[serde(rename = "NFKC")]
    Nfkc,
    #[serde(rename = "NFKD")]
    Nfkd,
    Nmt,
    /// SentencePiece's character map, in base64. It is large, so copies of a spec share it.
    Precompiled {
        precompiled_charsmap: Arc<String>,
    },
    Prepend {
        prepend: String,
    },
    Replace {
        pattern: Pattern,
        content: String,
    },
    /// Our own. A file has it as a `Sequence` of the reference's nearest steps.
    SentencePiece(PieceNormalizer),
    Sequence {
        normalizers: Vec<Normalizer>,
    },
    Strip {
        strip_left: bool,
        strip_right: bool,
    },
    StripAccents,
}

impl Normalizer {
    /// The steps in order, with every `Sequence` opened.
    pub fn steps(&self) -> Vec<&Self> {
        match self {
            Self::Sequence { normalizers } => normalizers.iter().flat_map(Self::steps).collect(),
            step => vec![step],
        }
    }
}

/// Splits text into the words that the model sees.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type")]
#[expect(missing_docs, reason = "the file format names and defines these")]
pub enum PreTokenizer {
    #[serde(rename = "BertPreTokenizer")]
    Bert,
    ByteLevel(ByteLevel),
    CharDelimiterSplit {
        delimiter: char,
    },
    Digits {
        individual_digits: bool,
    },
    FixedLength {
        length: usize,
    },
    Metaspace(Metaspace),
    Punctuation {
        behavior: SplitBehavior,
    },
    Sequence {
        pretokenizers: Vec<PreTokenizer>,
    },
    Split {
        pattern: Pattern,
        behavior: SplitBehavior,
        invert: bool,
    },
    UnicodeScripts,
    Whitespace,
    WhitespaceSplit,
}

impl PreTokenizer {
    /// The steps in order, with every `Sequence` opened.
    pub fn steps(&self) -> Vec<&Self> {
        match self {
            Self::Sequence { pretokenizers } => {
                pretokenizers.iter().flat_map(Self::steps).collect()
            }
            step => vec![step],
        }
    }
}

/// What becomes of a delimiter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SplitBehavior {
    /// It is dropped.
    Removed,
    /// It is a word of its own.
    Isolated,
    /// It ends the word before.
    MergedWithPrevious,
    /// It starts the word after.
    MergedWithNext,
    /// A run of delimiters is one word.
    Contiguous,
}

/// Options shared by the byte-level pre-tokenizer, post-processor and decoder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ByteLevel {
    /// Puts a space before text that does not start with one.
    pub add_prefix_space: bool,
    /// Leaves a token's outer spaces out of its offsets.
    pub trim_offsets: bool,
    /// Splits with GPT-2's pattern.
    pub use_regex: bool,
}

/// Options shared by the Metaspace pre-tokenizer and decoder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Metaspace {
    /// The character that spells a space.
    pub replacement: char,
    /// Which stretches of text get one in front.
    pub prepend_scheme: PrependScheme,
    /// Starts a word at each one.
    pub split: bool,
}

/// Which stretches of text Metaspace puts a space before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PrependScheme {
    /// Each stretch between added tokens.
    Always,
    /// Only a stretch at the very start of the input.
    First,
    /// None.
    Never,
}
