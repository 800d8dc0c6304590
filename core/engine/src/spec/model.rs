//! The four models. Vocabularies and merges are shared, so changing an option copies neither.

use std::sync::Arc;

use super::Vocab;
use crate::{Error, Result};

/// How a word becomes tokens.
#[derive(Clone, Debug)]
pub enum Model {
    /// Merges pairs of symbols in a learned order.
    Bpe(Bpe),
    /// Takes the longest token at each step.
    WordPiece(WordPiece),
    /// Looks whole words up.
    WordLevel(WordLevel),
    /// Takes the most likely sequence of tokens.
    Unigram(Unigram),
}

impl Model {
    /// The model's own tokens, without added ones.
    pub fn vocab(&self) -> &Arc<Vocab> {
        match self {
            Self::Bpe(model) => &model.vocab,
            Self::WordPiece(model) => &model.vocab,
            Self::WordLevel(model) => &model.vocab,
            Self::Unigram(model) => &model.vocab,
        }
    }

    /// The number of tokens. Unigram counts a repeated token each time, as the reference does.
    pub fn vocab_size(&self) -> usize {
        match self {
            Self::Unigram(model) => model.vocab.len(),
            _ => self.vocab().distinct(),
        }
    }

    /// The model's `type` in a file.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Bpe(_) => "BPE",
            Self::WordPiece(_) => "WordPiece",
            Self::WordLevel(_) => "WordLevel",
            Self::Unigram(_) => "Unigram",
        }
    }
}

/// Byte-pair encoding.
#[derive(Clone, Debug, Default)]
pub struct Bpe {
    /// The tokens.
    pub vocab: Arc<Vocab>,
    /// The merges, resolved against `vocab`.
    pub merges: Arc<Merges>,
    /// The chance of skipping each merge.
    pub dropout: Option<f32>,
    /// Stands for a character outside the vocabulary. Without it, such characters are dropped.
    pub unk_token: Option<String>,
    /// Marks every symbol but a word's first.
    pub continuing_subword_prefix: Option<String>,
    /// Marks a word's last symbol.
    pub end_of_word_suffix: Option<String>,
    /// Gives one unknown token for a run of unknown characters.
    pub fuse_unk: bool,
    /// Spells an unknown character with `<0xNN>` tokens.
    pub byte_fallback: bool,
    /// Takes a word that is in the vocabulary whole.
    pub ignore_merges: bool,
}

/// One merge. The fields are positions in the [`Vocab`], which stay distinct where ids repeat.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Merge {
    /// The first part.
    pub left: u32,
    /// The second part.
    pub right: u32,
    /// The token that they make.
    pub result: u32,
}

/// Merges in order of rank.
#[derive(Clone, Default)]
pub struct Merges(Vec<Merge>);

impl Merges {
    /// Finds both parts and the result of each pair in `vocab`. The result lacks the right
    /// part's continuing-subword `prefix`.
    pub fn resolve<S: AsRef<str>>(
        vocab: &Vocab,
        pairs: impl IntoIterator<Item = (S, S)>,
        prefix: Option<&str>,
    ) -> Result<Self> {
        let prefix_len = prefix.map_or(0, str::len);
        let (mut joined, mut result) = (String::new(), 0);
        let unambiguous = vocab.distinct() == vocab.len();
        let merges = pairs.into_iter().enumerate().map(|(rank, (left, right))| {
            let (left, right) = (left.as_ref(), right.as_ref());
            let fault = |what| Error::Format(format!("merge {rank} ({left:?} {right:?}) {what}"));
            let find = |verb, token: &str| {
                let missing = || fault(format!("{verb} {token:?}, which is not in the vocab"));
                vocab.position(token).ok_or_else(missing)
            };
            let tail = right.get(prefix_len..);
            joined.clear();
            joined.push_str(left);
            joined.push_str(tail.ok_or_else(|| fault("lacks the subword prefix".to_owned()))?);
            let (left, right) = (find("names", left)?, find("names", right)?);
            // Most merges make the same token as the one before, or the next one. Looking there
            // first saves the slowest third of the look-ups, the ones that miss the cache.
            let mut nearby = (result..vocab.len() as u32).take(2).filter(|_| unambiguous);
            result = match nearby.find(|&position| vocab.entry(position).0 == joined) {
                Some(position) => position,
                None => find("makes", &joined)?,
            };
            Ok(Merge { left, right, result })
        });
        merges.collect::<Result<_>>().map(Self)
    }
}

impl std::ops::Deref for Merges {
    type Target = [Merge];

    fn deref(&self) -> &[Merge] {
        &self.0
    }
}

impl std::fmt::Debug for Merges {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Merges({})", self.len())
    }
}

/// Greedy longest-match, as in BERT.
#[derive(Clone, Debug)]
pub struct WordPiece {
    /// The tokens.
    pub vocab: Arc<Vocab>,
    /// Stands for a word that cannot be spelled.
    pub unk_token: String,
    /// Marks every token but a word's first.
    pub continuing_subword_prefix: String,
    /// A longer word is unknown.
    pub max_input_chars_per_word: usize,
}

/// One token per word.
#[derive(Clone, Debug)]
pub struct WordLevel {
    /// The tokens.
    pub vocab: Arc<Vocab>,
    /// Stands for a word outside the vocabulary.
    pub unk_token: String,
}

/// A unigram language model, as in SentencePiece.
#[derive(Clone, Debug)]
pub struct Unigram {
    /// The tokens. Each one's id is its position.
    pub vocab: Arc<Vocab>,
    /// The log probability of each token, by id.
    pub scores: Arc<[f64]>,
    /// Stands for a run of characters outside the vocabulary.
    pub unk_id: Option<u32>,
    /// Spells an unknown run with `<0xNN>` tokens.
    pub byte_fallback: bool,
    /// If set and not zero, segmentations are sampled, with scores scaled by it. Never saved.
    pub alpha: Option<f64>,
    /// If set and not zero, sampling is among this many best segmentations. Never saved.
    pub nbest_size: Option<usize>,
}
