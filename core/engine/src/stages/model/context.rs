//! Words whose tokens depend on what comes before them, as in SentencePiece's models.

use super::sentencepiece::Carry;
use super::{Algorithm, Scratch, WordModel};
use crate::Result;

impl WordModel {
    /// Whether there are such words. For one of them, [`encode`](Self::encode) gives no tokens, or
    /// some that start with the [`unknown_run_id`](Self::unknown_run_id).
    #[inline]
    pub(crate) fn needs_context(&self) -> bool {
        match &self.algorithm {
            Algorithm::Unigram(model) => model.running.is_some(),
            Algorithm::Symbols(model) => model.unknown.run_id().is_some(),
            _ => false,
        }
    }

    /// How many letters can follow `carry` before every word is such a word.
    #[inline]
    pub(crate) fn room(&self, carry: Carry) -> usize {
        let Algorithm::Unigram(model) = &self.algorithm else { return usize::MAX };
        model.running.as_ref().map_or(usize::MAX, |running| running.room(carry.sum))
    }

    /// Moves `carry` past the tokens that [`encode`](Self::encode) gave for some words.
    #[inline]
    pub(crate) fn pass(&self, ids: &[u32], carry: &mut Carry) {
        let Some(&last) = ids.last() else { return };
        carry.after_unknown = Some(last) == self.unknown_run_id();
        if let Algorithm::Unigram(model) = &self.algorithm
            && let Some(running) = &model.running
        {
            carry.sum = running.add(carry.sum, ids);
        }
    }

    /// Leaves the tokens of any `word` in the scratch, and moves `carry` past them. Says whether
    /// the first only goes on with the unknown token before it.
    pub(crate) fn encode_after(
        &self,
        word: &[u8],
        carry: &mut Carry,
        scratch: &mut Scratch,
    ) -> Result<bool> {
        scratch.tokens.clear();
        if let Algorithm::Unigram(model) = &self.algorithm
            && let Some(running) = &model.running
        {
            model.encode_after(running, word, &mut carry.sum, scratch)?;
        } else {
            self.encode(std::iter::once(word), scratch)?;
        }
        let (Some(first), Some(last)) = (scratch.tokens.all.first(), scratch.tokens.all.last())
        else {
            return Ok(false);
        };
        let [starts_unknown, ends_unknown] =
            [first, last].map(|it| Some(it.id) == self.unknown_run_id());
        Ok(std::mem::replace(&mut carry.after_unknown, ends_unknown) && starts_unknown)
    }

    /// The token that stands for a run of unknown characters, even across words.
    #[inline]
    pub(crate) fn unknown_run_id(&self) -> Option<u32> {
        match &self.algorithm {
            Algorithm::Unigram(model) => model.running.as_ref()?.unknown.run_id(),
            Algorithm::Symbols(model) => model.unknown.run_id(),
            _ => None,
        }
    }
}
