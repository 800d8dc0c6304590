//! The four models. Vocabularies and merges are shared, so changing an option copies neither.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};

use super::{PieceRules, Vocab};
use crate::limits::MAX_FILE_BYTES;
use crate::tables::{Table, all_below};
use crate::{Error, Result};

/// The merges whose parts are looked up together.
const BATCH: usize = 256;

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

    /// SentencePiece's rules, if the model follows them. They know of no affixes.
    pub fn sentencepiece(&self) -> Option<&Arc<PieceRules>> {
        match self {
            Self::Bpe(model) => model.sentencepiece.as_ref().filter(|_| {
                model.continuing_subword_prefix.is_none() && model.end_of_word_suffix.is_none()
            }),
            Self::WordPiece(_) => None,
            Self::WordLevel(model) => model.sentencepiece.as_ref(),
            Self::Unigram(model) => model.sentencepiece.as_ref(),
        }
    }

    /// The model with other `rules`, or with none.
    pub fn with_sentencepiece(mut self, rules: Option<PieceRules>) -> Self {
        if let Self::Bpe(Bpe { sentencepiece, .. })
        | Self::WordLevel(WordLevel { sentencepiece, .. })
        | Self::Unigram(Unigram { sentencepiece, .. }) = &mut self
        {
            *sentencepiece = rules.map(Arc::new);
        }
        self
    }

    /// The options whose text a model may put in for any character, with their names.
    pub(crate) fn inserted_texts(&self) -> impl Iterator<Item = (&str, &str)> {
        let texts = match self {
            Self::Bpe(Bpe { unk_token, continuing_subword_prefix, end_of_word_suffix, .. }) => {
                [unk_token, continuing_subword_prefix, end_of_word_suffix].map(Option::as_deref)
            }
            Self::WordPiece(model) => {
                [Some(&*model.unk_token), Some(&*model.continuing_subword_prefix), None]
            }
            Self::WordLevel(model) => [Some(&*model.unk_token), None, None],
            Self::Unigram(model) => [model.unk_id.and_then(|id| model.vocab.token(id)), None, None],
        };
        let names = ["unk_token", "continuing_subword_prefix", "end_of_word_suffix"];
        names.into_iter().zip(texts).filter_map(|(name, text)| Some((name, text?)))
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
    /// If set, tokens are chosen as SentencePiece chooses them.
    pub sentencepiece: Option<Arc<PieceRules>>,
}

/// One merge. The fields are positions in the [`Vocab`], which stay distinct where ids repeat.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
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
pub struct Merges(Table<Merge>);

impl Merges {
    /// Finds both parts and the result of each pair in `vocab`. The result lacks the right
    /// part's continuing-subword `prefix`.
    pub fn resolve<S: AsRef<str>>(
        vocab: &Vocab,
        pairs: impl IntoIterator<Item = (S, S)>,
        prefix: Option<&str>,
    ) -> Result<Self> {
        let mut pairs = pairs.into_iter();
        let mut merges = Self(Vec::with_capacity(pairs.size_hint().0).into());
        let (mut batch, mut parts) = (Vec::new(), Vec::new());
        loop {
            batch.extend(pairs.by_ref().take(BATCH));
            if batch.is_empty() {
                return Ok(merges);
            }
            parts.clear();
            let tokens = batch.iter().flat_map(|(left, right)| [left.as_ref(), right.as_ref()]);
            parts.extend(vocab.positions(tokens));
            for ((left, right), &parts) in batch.drain(..).zip(parts.as_chunks().0) {
                merges.push(vocab, [left.as_ref(), right.as_ref()], parts, prefix)?;
            }
        }
    }

    /// `None` if one of `merges` has a position that `vocab` lacks, or if they name such long tokens
    /// so often that no `tokenizer.json` could spell them out.
    pub(crate) fn among(vocab: &Vocab, merges: Table<Merge>) -> Option<Self> {
        let len = |position| vocab.entry(position).0.len() as u64;
        let spelled = || merges.iter().map(|it| len(it.left) + len(it.right)).sum::<u64>();
        let (at_worst, most) =
            (2 * merges.len() as u64 * vocab.longest() as u64, MAX_FILE_BYTES as u64);
        let is_sound = all_below(bytemuck::cast_slice(&merges), vocab.len())
            && (at_worst <= most || spelled() <= most);
        is_sound.then_some(Self(merges))
    }

    /// Adds the merge of two tokens, given their positions.
    fn push(
        &mut self,
        vocab: &Vocab,
        [left, right]: [&str; 2],
        parts: [Option<u32>; 2],
        prefix: Option<&str>,
    ) -> Result<()> {
        let rank = self.len();
        let fault = |what: &str| Error::Format(format!("merge {rank} ({left:?} {right:?}) {what}"));
        let missing =
            |verb, token: &str| fault(&format!("{verb} {token:?}, which is not in the vocab"));
        let tail = right.get(prefix.map_or(0, str::len)..);
        let tail = tail.ok_or_else(|| fault("lacks the subword prefix"))?;
        let left_at = parts[0].ok_or_else(|| missing("names", left))?;
        let right_at = parts[1].ok_or_else(|| missing("names", right))?;
        // Most merges make the same token as the one before, or the next one. Looking there first
        // saves the slowest third of the look-ups.
        let last = self.last().map_or(0, |merge| merge.result);
        let is_result = |&position: &u32| vocab.entry(position).0.strip_prefix(left) == Some(tail);
        let nearby = (last..vocab.len() as u32).take(2).find(is_result);
        let result = match nearby.filter(|_| vocab.distinct() == vocab.len()) {
            Some(position) => position,
            None => {
                let joined = [left, tail].concat();
                vocab.position(&joined).ok_or_else(|| missing("makes", &joined))?
            }
        };
        self.0.extend(&[Merge { left: left_at, right: right_at, result }]);
        Ok(())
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
    /// If set, tokens are chosen as SentencePiece chooses them.
    pub sentencepiece: Option<Arc<PieceRules>>,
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
    /// If set, tokens are chosen as SentencePiece chooses them.
    pub sentencepiece: Option<Arc<PieceRules>>,
}
