//! Unigram: the sequence of tokens with the highest total score.
//!
//! Ties decide ids, so the arithmetic is the reference's: sums of `f64` from the word's start,
//! where a path replaces another only if it is strictly better. SentencePiece's is in [`running`].

mod cuts;
mod lattice;
mod running;
mod sample;

use std::sync::Arc;

pub use cuts::{Cuts, LONGEST as LONGEST_IN_ATOMS};
pub use lattice::Lattice;
use lattice::{Best, CLOSE};
use running::Running;

use super::spelling::{Letter, letter_start};
use super::{Scratch, Spelling, Token, fallback_positions};
use crate::text::trie::{NO_ID, Trie};
use crate::{Error, Result, spec};

/// An unknown character scores this much below the worst token.
const UNKNOWN_PENALTY: f64 = 10.0;

#[derive(Clone)]
pub struct Unigram {
    spec: spec::Unigram,
    spelling: Spelling,
    /// If set, it gives no tokens where rounding of this size could decide them.
    margin: Option<f64>,
    pub trie: Arc<Trie>,
    unknown_score: f64,
    fallback: [Option<u32>; 256],
    pub running: Option<Arc<Running>>,
}

impl Unigram {
    /// `trie` has all the tokens.
    pub fn new(spec: &spec::Unigram, spelling: Spelling, trie: Arc<Trie>) -> Self {
        Self {
            spec: spec.clone(),
            spelling,
            margin: None,
            trie,
            unknown_score: spec.scores.iter().copied().fold(f64::MAX, f64::min) - UNKNOWN_PENALTY,
            fallback: fallback_positions(&spec.vocab, spec.byte_fallback),
            running: None,
        }
    }

    /// Where words can be cut into atoms.
    pub fn cuts(&self, spelling: Spelling) -> Option<Cuts> {
        let takes = |id| self.running.as_ref().is_none_or(|running| running.takes(id));
        Cuts::new(&self.spec, spelling, takes)
    }

    /// The model for those atoms.
    pub fn for_atoms(&self, spelling: Spelling) -> Self {
        Self { spelling, margin: self.margin.or(Some(cuts::MARGIN)), ..self.clone() }
    }

    /// Adds the tokens of each of `words` to the scratch.
    pub fn encode<'a>(
        &self,
        words: impl Iterator<Item = &'a [u8]>,
        scratch: &mut Scratch,
    ) -> Result<()> {
        if let Some(running) = &self.running {
            self.encode_certain(running, words, scratch);
            return Ok(());
        }
        let Scratch { tokens, lattice, spelled, .. } = scratch;
        lattice.fill(words, self.spelling, self.unknown_id());
        for word in &lattice.words {
            self.trie.check_walks(&lattice.letters[word.clone()], |letter| letter.c.into())?;
        }
        let alpha = self.alpha();
        if alpha.is_none() && lattice.weigh(self) {
            return Err(no_unknown_id());
        }
        for word in &lattice.words {
            let (letters, best) = (&lattice.letters[word.clone()], &mut lattice.best[word.start..]);
            alpha.into_iter().for_each(|alpha| sample::sample(self, letters, alpha, best));
            self.read_back(letters, best, spelled, &mut tokens.all)?;
            tokens.end_word();
        }
        Ok(())
    }

    /// The scale of the scores, if segmentations are sampled.
    fn alpha(&self) -> Option<f64> {
        self.spec.alpha.filter(|&alpha| alpha != 0.0)
    }

    #[inline(always)]
    fn unknown_id(&self) -> u32 {
        self.spec.unk_id.unwrap_or(NO_ID)
    }

    /// Adds the tokens on the path to a word's end.
    #[inline(always)]
    fn read_back(
        &self,
        letters: &[Letter],
        best: &[Best],
        spelled: &mut String,
        tokens: &mut Vec<Token>,
    ) -> Result<()> {
        let unknown = self.unknown_id();
        let (first, mut end) = (tokens.len(), letters.len());
        let mut flags = 0;
        let mut step_back = |at: usize| {
            let [len, _] = best[at].last;
            flags |= len;
            at - (len & !CLOSE) as usize
        };
        while end > 0 {
            let (id, mut start) = (best[end].last[1], step_back(end));
            if id == unknown {
                while start > 0 && best[start].last[1] == unknown {
                    start = step_back(start);
                }
                self.push_unknown(letters, start, end, spelled, tokens)?;
            } else {
                tokens.push(Token {
                    id,
                    start: letter_start(letters, start),
                    end: letters[end - 1].end,
                });
            }
            end = start;
        }
        tokens[first..].reverse();
        if self.margin.is_some() && flags & CLOSE != 0 {
            tokens.truncate(first);
        }
        Ok(())
    }

    /// Pushes, last first, the tokens for a run of unknown letters. Each covers the whole run.
    #[cold]
    fn push_unknown(
        &self,
        letters: &[Letter],
        start: usize,
        end: usize,
        text: &mut String,
        tokens: &mut Vec<Token>,
    ) -> Result<()> {
        text.clear();
        text.extend(letters[start..end].iter().map(|letter| letter.c));
        let token =
            |id| Token { id, start: letter_start(letters, start), end: letters[end - 1].end };
        let bytes = text.bytes().rev().map(|byte| self.fallback[usize::from(byte)]);
        match self.spec.vocab.id(text) {
            None if bytes.clone().all(|id| id.is_some()) => {
                tokens.extend(bytes.flatten().map(token))
            }
            known => tokens.push(token(known.or(self.spec.unk_id).ok_or_else(no_unknown_id)?)),
        }
        Ok(())
    }
}

/// It starts with the reference's words, which programs look for.
fn no_unknown_id() -> Error {
    let advice = "give the model an unk_id, or train it with an unk_token";
    Error::Encode(format!("Encountered an unknown token but `unk_id` is missing: {advice}"))
}
