//! What SentencePiece does and the reference's components cannot say. Fields are named as in
//! SentencePiece's own files.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use super::{Pattern, PreTokenizer, SplitBehavior, Vocab};
use crate::Result;
use crate::limits::MAX_PATTERN_BYTES;

/// How pieces spell a space.
pub const PIECE_SPACE: char = '▁';

/// SentencePiece's normalizer.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PieceNormalizer {
    /// The character map, in base64. Its longest rule applies at each place.
    pub precompiled_charsmap: Option<String>,
    /// Adds a space to the text.
    pub add_dummy_prefix: bool,
    /// Makes each run of spaces one, and drops those at either end.
    pub remove_extra_whitespaces: bool,
    /// Writes each space as [`PIECE_SPACE`].
    pub escape_whitespaces: bool,
    /// Puts the added space after the text, rather than before it.
    pub treat_whitespace_as_suffix: bool,
    /// Texts that the map leaves alone.
    pub user_defined_symbols: Vec<String>,
}

/// SentencePiece's decoder.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PieceDecoder {
    /// The unknown token.
    pub unk_piece: Option<String>,
    /// The text that it gives.
    pub unk_surface: String,
    /// Reads `<0xNN>` tokens as bytes.
    pub byte_fallback: bool,
    /// Drops the space that the first token starts with.
    pub add_dummy_prefix: bool,
    /// Does so for each token, until there is some text.
    pub remove_extra_whitespaces: bool,
    /// Rewrites the decoded text.
    pub denormalizer: Option<PieceNormalizer>,
}

/// What a model needs, beside its usual fields, to choose tokens as SentencePiece does.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct PieceRules {
    /// The number of tokens. If a file has another, it was edited, and these ids mean nothing.
    pub vocab_size: usize,
    /// The tokens that no text spells, and that decoding may skip. Each list of ids is sorted.
    pub control: Vec<u32>,
    /// The tokens that are taken whole wherever they occur.
    pub user_defined: Vec<u32>,
    /// The tokens that are never given, though BPE may merge by way of them.
    pub unused: Vec<u32>,
    /// The tokens that stand for a byte.
    pub byte: Vec<u32>,
    /// For BPE, the score of each token. Without them, no two characters merge.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub scores: Vec<f32>,
}

impl PieceRules {
    /// Whether this is the id of a control token.
    pub fn is_control(&self, id: u32) -> bool {
        self.control.binary_search(&id).is_ok()
    }

    /// A pre-tokenizer that makes a word of each user-defined token, which is how the reference's
    /// BPE comes to find them. These rules do not need it.
    pub fn user_defined_split(&self, vocab: &Vocab) -> Option<PreTokenizer> {
        let mut texts: Vec<_> =
            self.user_defined.iter().filter_map(|&id| vocab.token(id)).collect();
        texts.sort_by_key(|text| Reverse(text.len()));
        let escape = |c: char| [c.is_ascii_punctuation().then_some('\\'), Some(c)];
        let literal = |text: &&str| text.chars().flat_map(escape).flatten().collect::<String>();
        let pattern = texts.iter().map(literal).collect::<Vec<_>>().join("|");
        (1..=MAX_PATTERN_BYTES).contains(&pattern.len()).then_some(PreTokenizer::Split {
            pattern: Pattern::Regex(pattern),
            behavior: SplitBehavior::Isolated,
            invert: false,
        })
    }
}

/// SentencePiece does not normalize a user-defined symbol, and the reference has no such rule. So
/// each symbol that the character map `changes`, such as a newline, gets a character for private use
/// to stand in for it meanwhile. The first `most` of them are given, longest first.
pub fn stand_ins<'a>(
    symbols: impl Iterator<Item = &'a String>,
    most: usize,
    changes: impl Fn(&str) -> Result<bool>,
) -> Result<Vec<(&'a str, String)>> {
    let mut changed = Vec::new();
    for symbol in symbols {
        if changed.len() < most && changes(&symbol.replace(PIECE_SPACE, " "))? {
            changed.push(symbol.as_str());
        }
    }
    changed.sort_by_key(|symbol| Reverse(symbol.len()));
    Ok(changed.into_iter().zip(('\u{F0000}'..=char::MAX).rev().map(String::from)).collect())
}
