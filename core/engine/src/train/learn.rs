//! From word counts to a model: the choice of algorithm, and what the four have in common.

use std::sync::Arc;

use foldhash::HashSet;

use super::watch::{Phase, Watch};
use super::{Trainer, WordCounts, apply, bpe, unigram};
use crate::machine::allocation;
use crate::spec::{Bpe, Model, Spec, Vocab, WordLevel, WordPiece};
use crate::{Error, Result};

/// The most characters that a corpus may have, so that no sum over it overflows.
const MAX_CHARACTERS: u128 = 1 << 60;

/// What a learner needs beside the counts.
pub(super) struct Lesson<'a> {
    pub spec: &'a Spec,
    pub trainer: &'a Trainer,
    pub watch: &'a Watch,
    pub warnings: &'a mut Vec<String>,
}

/// Shares `vocab_size` between the model and the tokenizer's added tokens, which it counts too.
pub(super) struct Room {
    size: usize,
    /// The added tokens that the model lacks. They will take the ids after its own.
    outside: HashSet<String>,
}

impl Room {
    /// The most tokens that the model may have.
    pub fn for_model(&self) -> usize {
        self.size - self.outside.len()
    }

    /// As [`intern`], for a learned token. If it is an added one too, it needs only one id.
    pub fn intern(&mut self, vocab: &mut Vocab, token: &str) -> u32 {
        self.outside.remove(token);
        intern(vocab, token)
    }
}

impl Lesson<'_> {
    /// Learns a model of the spec's kind, with the spec's settings. A learner drops `counts` as
    /// soon as it can, which frees them unless the host holds them too.
    pub fn learn(&mut self, counts: Arc<WordCounts>) -> Result<Model> {
        check_size(&counts)?;
        let bytes_per_letter = match *self.spec.model {
            Model::Bpe(_) | Model::WordPiece(_) => 24,
            Model::Unigram(_) => 64,
            Model::WordLevel(_) => 4,
        };
        let letters: usize = counts.iter().map(|(word, _)| word.chars().count() + 1).sum();
        allocation::check(letters.saturating_mul(bytes_per_letter))?;
        let model = match &*self.spec.model {
            Model::Bpe(old) => Model::Bpe(bpe::learn(old, counts, self)?),
            Model::WordPiece(old) => {
                let Bpe { vocab, continuing_subword_prefix: prefix, .. } =
                    bpe::learn(&Bpe::default(), counts, self)?;
                let continuing_subword_prefix = prefix.unwrap_or_default();
                Model::WordPiece(WordPiece { vocab, continuing_subword_prefix, ..old.clone() })
            }
            Model::WordLevel(old) => Model::WordLevel(WordLevel {
                vocab: self.rank_words(&counts)?.into(),
                ..old.clone()
            }),
            Model::Unigram(old) => Model::Unigram(unigram::learn(old, counts, self)?),
        };
        self.warnings.extend(missing_unknown(&model));
        // SentencePiece's rules were about the old tokens.
        Ok(model.with_sentencepiece(None))
    }

    /// Gives the special tokens, and then any byte tokens, the next ids in `vocab`.
    pub fn reserve(&self, vocab: &mut Vocab, byte_fallback: bool) {
        for token in &self.trainer.special_tokens {
            intern(vocab, &token.content);
        }
        if byte_fallback {
            byte_tokens().for_each(|token| _ = intern(vocab, &token));
        }
    }

    /// What is left of `vocab_size`, given a `vocab` that ends with an `alphabet` of so many tokens.
    /// Fails unless there is room for those that cannot be left out.
    pub fn room(&self, vocab: &Vocab, alphabet: usize) -> Result<Room> {
        let mut outside = apply::kept_tokens(self.spec);
        outside.retain(|token| vocab.id(token).is_none());
        let (size, needed) = (self.trainer.vocab_size, vocab.len() + outside.len());
        if needed <= size {
            return Ok(Room { size, outside });
        }
        let reserved_for = if self.trainer.extend { "existing" } else { "special, added and byte" };
        let can_limit = matches!(*self.spec.model, Model::Bpe(_) | Model::WordPiece(_));
        Err(Error::Training(format!(
            "is {size}, but {needed} tokens are needed before any is learned: \
             {alphabet} for the alphabet, and {} {reserved_for} tokens. Raise it{}",
            needed - alphabet,
            if can_limit { ", or limit the alphabet" } else { "" },
        ))
        .of_option("vocab_size"))
    }

    /// WordLevel's vocabulary: the commonest words, with ties in order of their bytes.
    fn rank_words(&self, counts: &WordCounts) -> Result<Vocab> {
        let mut vocab = Vocab::default();
        self.reserve(&mut vocab, false);
        let mut room = self.room(&vocab, 0)?;
        self.watch.begin(Phase::RANK, counts.len() as u64);
        for (word, count) in counts.most_common(self.trainer.vocab_size) {
            if count >= self.trainer.min_frequency && vocab.len() < room.for_model() {
                room.intern(&mut vocab, word);
            }
        }
        self.watch.advance(counts.len());
        Ok(vocab)
    }
}

/// The position of `token`, which gets the next id if it is new.
pub(super) fn intern(vocab: &mut Vocab, token: &str) -> u32 {
    vocab.position(token).unwrap_or_else(|| {
        vocab.push(token, vocab.highest_id().map_or(0, |id| id.saturating_add(1)));
        vocab.len() as u32 - 1
    })
}

/// The tokens that byte fallback spells unknown characters with.
pub(super) fn byte_tokens() -> impl Iterator<Item = String> {
    (0..=u8::MAX).map(|byte| format!("<0x{byte:02X}>"))
}

/// Fails unless each of `len` characters of the distinct words can have a 32-bit place.
pub(super) fn check_places(len: usize) -> Result<()> {
    u32::try_from(len).map(drop).map_err(|_| {
        Error::Limit(format!(
            "the corpus's distinct words have about {len} characters, and the limit is {}: train \
             on a sample, or use a pre-tokenizer that makes shorter words",
            u32::MAX,
        ))
    })
}

fn check_size(counts: &WordCounts) -> Result<()> {
    match counts.iter().map(|(word, count)| word.len() as u128 * u128::from(count)).sum() {
        0 => Err(Error::Training(
            "the corpus is empty, or has nothing but white space and special tokens: \
             there are no words to learn from"
                .to_owned(),
        )),
        size @ MAX_CHARACTERS.. => Err(Error::Limit(format!(
            "the word counts stand for {size} bytes of text, and the limit is {MAX_CHARACTERS}"
        ))),
        _ => Ok(()),
    }
}

/// A warning, if the model will fail on the first character that it has not seen.
fn missing_unknown(model: &Model) -> Option<String> {
    let unknown = match model {
        Model::Bpe(model) => model.unk_token.as_ref().filter(|_| !model.byte_fallback)?,
        Model::WordPiece(WordPiece { unk_token, .. })
        | Model::WordLevel(WordLevel { unk_token, .. }) => unk_token,
        Model::Unigram(model) => {
            let message = "byte fallback needs an unknown token: give the trainer an unk_token";
            return (model.byte_fallback && model.unk_id.is_none()).then(|| message.to_owned());
        }
    };
    model.vocab().id(unknown).is_none().then(|| {
        format!(
            "the unknown token {unknown:?} is not in the trained vocabulary, so encoding unseen \
             text will fail: add it to the trainer's special_tokens"
        )
    })
}
