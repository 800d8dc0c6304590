//! What the four ways of learning a model have in common.

use foldhash::HashSet;

use super::watch::Watch;
use super::{Trainer, apply};
use crate::spec::{Model, Spec, Vocab};
use crate::{Error, Result};

/// The tokenizer and options that a model is learned for, and where progress and warnings go.
pub(super) struct Learner<'a> {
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

impl Learner<'_> {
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
