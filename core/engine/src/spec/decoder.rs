//! The way back from tokens to text. Variants and fields are named as in `tokenizer.json`.

use serde::{Deserialize, Serialize};

use super::{ByteLevel, Metaspace, Pattern, PieceDecoder};

/// Rewrites a list of tokens, which are then joined.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type")]
#[expect(missing_docs, reason = "the file format names and defines these")]
pub enum Decoder {
    #[serde(rename = "BPEDecoder")]
    Bpe {
        suffix: String,
    },
    ByteFallback,
    ByteLevel(ByteLevel),
    #[serde(rename = "CTC")]
    Ctc {
        pad_token: String,
        word_delimiter_token: String,
        cleanup: bool,
    },
    Fuse,
    Metaspace(Metaspace),
    Replace {
        pattern: Pattern,
        content: String,
    },
    /// Our own. A file has it as a `Sequence` of the reference's nearest steps.
    SentencePiece(Box<PieceDecoder>),
    Sequence {
        decoders: Vec<Decoder>,
    },
    Strip {
        content: char,
        start: usize,
        stop: usize,
    },
    WordPiece {
        prefix: String,
        cleanup: bool,
    },
}

impl Decoder {
    /// The steps in order, with every `Sequence` opened.
    pub fn steps(&self) -> Vec<&Self> {
        match self {
            Self::Sequence { decoders } => decoders.iter().flat_map(Self::steps).collect(),
            step => vec![step],
        }
    }
}
