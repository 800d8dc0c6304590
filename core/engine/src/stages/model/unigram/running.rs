//! SentencePiece's Unigram, whose sums have 32 bits and run from the start of the text.
//!
//! So rounding may give one word different tokens in different places. But the sum is set back to
//! zero whenever it passes [`RESTART`], which bounds the rounding of each addition. A short word
//! whose best path wins by more than that, at every step, has the same tokens everywhere: it is
//! cached, and only its scores are added up. Any other is weighed where it stands.

use std::sync::Arc;

use super::lattice::CLOSE;
use super::{UNKNOWN_PENALTY, Unigram, sample};
use crate::Result;
use crate::spec::{self, PieceRules};
use crate::stages::model::sentencepiece::{Kind, Kinds, Unknown};
use crate::stages::model::spelling::letter_start;
use crate::stages::model::{Scratch, Spelling, Token};
use crate::tables::Tables;
use crate::text::trie::{NO_ID, Trie};
use crate::text::utf8::is_continuation;

/// SentencePiece takes a sum that is further than this from zero off every open path.
pub const RESTART: f32 = 100_000.0;
/// The letters of the longest word that can be certain.
const MOST_LETTERS: usize = 24;
/// Below 2¹⁷, an addition is off by 2⁻⁸ at most, and each of two paths has one for each letter.
const MARGIN: f64 = (2 * MOST_LETTERS + 1) as f64 / 256.0;

/// What a Unigram model has for this.
pub struct Running {
    scores: Box<[f32]>,
    /// More than one letter can move a sum by.
    steepest: f32,
    pub unknown: Unknown,
    kinds: Kinds,
}

impl Running {
    /// How many letters can follow `sum` before it may restart.
    #[inline]
    pub fn room(&self, sum: f32) -> usize {
        ((RESTART - sum.abs()) / self.steepest) as usize
    }

    /// `sum` after the tokens of some certain words.
    #[inline]
    pub fn add(&self, sum: f32, ids: &[u32]) -> f32 {
        ids.iter().fold(sum, |sum, &id| sum + self.scores[id as usize])
    }

    /// Whether text can be made of this token.
    pub fn takes(&self, id: u32) -> bool {
        matches!(self.kinds.of(id), Kind::Normal | Kind::UserDefined)
    }
}

impl Unigram {
    pub fn of_sentencepiece(
        spec: &spec::Unigram,
        rules: &PieceRules,
        spelling: Spelling,
        tables: &mut Tables,
    ) -> Result<Self> {
        let kinds = Kinds::new(rules, spec.unk_id);
        let score = |((token, id), &score): ((&str, u32), &f64)| match kinds.of(id) {
            Kind::Normal => score as f32,
            Kind::UserDefined => (0.1 * token.len().saturating_sub(1) as f64) as f32,
            Kind::Unused | Kind::Reserved => 0.0,
        };
        let mut scores: Box<[f32]> = spec.vocab.iter().zip(&*spec.scores).map(score).collect();
        let normal = scores.iter().zip(0..).filter(|&(_, id)| kinds.of(id) == Kind::Normal);
        let lowest = normal.fold(f32::MAX, |lowest, (&score, _)| lowest.min(score));
        let unknown_score = lowest - UNKNOWN_PENALTY as f32;
        spec.unk_id.into_iter().for_each(|id| scores[id as usize] = unknown_score);
        let steepest = scores.iter().fold(unknown_score.abs(), |most, it| most.max(it.abs())) + 1.0;
        let unknown = Unknown::new(&spec.vocab, spec.unk_id, spec.byte_fallback);
        let running = Running { scores, steepest, unknown, kinds };
        let build = |seed| {
            // A list tells the trie its size.
            let tokens: Vec<_> = spec.vocab.iter().filter(|&(_, id)| running.takes(id)).collect();
            Trie::of_tokens(tokens.iter().copied(), seed)
        };
        let trie = tables.get(build, |trie| trie.is_sound(spec.vocab.highest_id()))?;
        let scores = running.scores.iter().copied().map(f64::from).collect();
        Ok(Self {
            spec: spec::Unigram { scores, ..spec.clone() },
            spelling,
            margin: Some(MARGIN),
            trie: trie.into(),
            unknown_score: unknown_score.into(),
            fallback: [None; 256],
            running: Some(Arc::new(running)),
        })
    }

    /// Adds the tokens of each of `words` to the scratch: none, unless they are certain.
    pub(super) fn encode_certain<'a>(
        &self,
        running: &Running,
        words: impl Iterator<Item = &'a [u8]>,
        scratch: &mut Scratch,
    ) {
        let Scratch { tokens, lattice, .. } = scratch;
        let is_worth_weighing = |word: &[u8]| {
            let mut letters = word.iter().filter(|&&byte| !is_continuation(byte));
            self.alpha().is_none()
                && (word.len() <= MOST_LETTERS || letters.nth(MOST_LETTERS).is_none())
        };
        let words = words.map(|word| if is_worth_weighing(word) { word } else { &[] });
        lattice.fill(words, self.spelling, self.unknown_id());
        lattice.weigh(self);
        for word in &lattice.words {
            let (letters, best) = (&lattice.letters[word.clone()], &lattice.best[word.start..]);
            let (first, mut end) = (tokens.all.len(), letters.len());
            while end > 0 {
                let [len, id] = best[end].last;
                // Each unknown letter adds to the sum, so its id tells that only if it stands alone.
                let is_uncounted = id == self.unknown_id()
                    && (running.unknown.run_id().is_none()
                        || tokens.all[first..].last().is_some_and(|next| next.id == id));
                if len & CLOSE != 0 || is_uncounted || letters.len() > MOST_LETTERS {
                    tokens.all.truncate(first);
                    break;
                }
                let start = end - len as usize;
                let span = [start, end].map(|index| letter_start(letters, index));
                tokens.all.push(Token { id, start: span[0], end: span[1] });
                end = start;
            }
            tokens.all[first..].reverse();
            tokens.end_word();
        }
    }

    /// Adds the tokens that `word` has after `sum` to the scratch, and moves the sum on.
    pub fn encode_after(
        &self,
        running: &Running,
        word: &[u8],
        sum: &mut f32,
        scratch: &mut Scratch,
    ) -> Result<()> {
        let Scratch { tokens, lattice, path, .. } = scratch;
        lattice.fill(std::iter::once(word), self.spelling, self.unknown_id());
        let mut end = lattice.words[0].end;
        self.trie.check_walks(&lattice.letters[..end], |letter| letter.c.into())?;
        match self.alpha() {
            Some(alpha) => sample::sample(self, &lattice.letters[..end], alpha, &mut lattice.best),
            None => *sum = lattice.weigh_after(self, *sum),
        }
        path.clear();
        while end > 0 {
            let [len, id] = lattice.best[end].last;
            let id = if id == self.unknown_id() { NO_ID } else { id };
            path.push(Token { id, start: end as u32 - len, end: end as u32 });
            end -= len as usize;
        }
        running.unknown.resolve(&lattice.letters, path.iter().rev().copied(), &mut tokens.all)?;
        tokens.end_word();
        Ok(())
    }
}
