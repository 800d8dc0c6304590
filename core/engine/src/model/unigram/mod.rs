//! Unigram: the sequence of tokens with the highest total score, by Viterbi's algorithm.
//!
//! Ties decide ids, so the arithmetic is the reference's: sums of `f64` from the word's start,
//! where a path replaces another only if it is strictly better.

mod sample;

use super::spelling::{Letter, letter_start};
use super::{Piece, fallback_positions};
use crate::trie::{NO_ID, Trie};
use crate::{Error, Result, spec};

/// An unknown character scores this much below the worst token.
const UNKNOWN_PENALTY: f64 = 10.0;

/// The best path to one place in a word.
#[derive(Clone, Copy)]
pub struct Best {
    score: f64,
    /// The letter at which the path's last token starts.
    from: u32,
    id: u32,
}

pub struct Unigram {
    spec: spec::Unigram,
    /// Holds each token's score. A node that ends no token scores minus infinity.
    trie: Trie<f64>,
    unknown_score: f64,
    fallback: [Option<u32>; 256],
}

impl Unigram {
    pub fn new(spec: &spec::Unigram) -> Self {
        let scored = spec.vocab.iter().zip(spec.scores.iter());
        let tokens = scored.map(|((token, id), &score)| (token.chars().map(u32::from), id, score));
        Self {
            spec: spec.clone(),
            trie: Trie::new(tokens, f64::NEG_INFINITY),
            unknown_score: spec.scores.iter().copied().fold(f64::MAX, f64::min) - UNKNOWN_PENALTY,
            fallback: fallback_positions(&spec.vocab, spec.byte_fallback),
        }
    }

    pub fn encode(
        &self,
        letters: &[Letter],
        best: &mut Vec<Best>,
        pieces: &mut Vec<Piece>,
    ) -> Result<()> {
        best.clear();
        let unknown = self.spec.unk_id.unwrap_or(NO_ID);
        let unreached =
            |end: u32| Best { score: f64::NEG_INFINITY, from: end.wrapping_sub(1), id: unknown };
        best.extend((0..=letters.len() as u32).map(unreached));
        match self.spec.alpha.filter(|&alpha| alpha != 0.0) {
            Some(alpha) => sample::sample(self, letters, alpha, best),
            None => self.search(letters, best)?,
        }

        let (first, mut end) = (pieces.len(), letters.len());
        while end > 0 {
            let Best { from, id, .. } = best[end];
            let mut start = from as usize;
            if id == unknown {
                while start > 0 && best[start].id == unknown {
                    start = best[start].from as usize;
                }
                self.push_unknown(letters, start, end, pieces)?;
            } else {
                pieces.push(Piece {
                    id,
                    start: letter_start(letters, start),
                    end: letters[end - 1].end,
                });
            }
            end = start;
        }
        pieces[first..].reverse();
        Ok(())
    }

    fn search(&self, letters: &[Letter], best: &mut [Best]) -> Result<()> {
        best[0].score = 0.0;
        let mut needs_unknown = false;
        for start in 0..letters.len() {
            let so_far = best[start].score;
            self.each_token(letters, start, |end, id, score| {
                let candidate = Best { score: score + so_far, from: start as u32, id };
                let wins = candidate.score > best[end].score;
                needs_unknown |= wins & (id == NO_ID);
                best[end] = std::hint::select_unpredictable(wins, candidate, best[end]);
            });
        }
        if needs_unknown { Err(no_unknown_id()) } else { Ok(()) }
    }

    /// Calls `each` with the end, id and score of every token that starts at letter `start`.
    /// Some calls score minus infinity, which saves the hot loop a branch.
    #[inline(always)]
    fn each_token(&self, letters: &[Letter], start: usize, mut each: impl FnMut(usize, u32, f64)) {
        let first = self.trie.step(self.trie.root(), letters[start].c.into());
        match first {
            Some(token) if token.id != NO_ID => each(start + 1, token.id, token.extra),
            _ => each(start + 1, self.spec.unk_id.unwrap_or(NO_ID), self.unknown_score),
        }
        let Some(mut at) = first else { return };
        for (letter, end) in letters[start + 1..].iter().zip(start + 2..) {
            let Some(next) = self.trie.step(at, letter.c.into()) else { break };
            at = next;
            each(end, at.id, at.extra);
        }
    }

    /// Pushes, last first, the tokens for a run of unknown letters. Each covers the whole run.
    #[cold]
    fn push_unknown(
        &self,
        letters: &[Letter],
        start: usize,
        end: usize,
        pieces: &mut Vec<Piece>,
    ) -> Result<()> {
        let text: String = letters[start..end].iter().map(|letter| letter.c).collect();
        let piece =
            |id| Piece { id, start: letter_start(letters, start), end: letters[end - 1].end };
        let bytes = text.bytes().rev().map(|byte| self.fallback[usize::from(byte)]);
        match self.spec.vocab.id(&text) {
            None if bytes.clone().all(|id| id.is_some()) => {
                pieces.extend(bytes.flatten().map(piece))
            }
            known => pieces.push(piece(known.or(self.spec.unk_id).ok_or_else(no_unknown_id)?)),
        }
        Ok(())
    }
}

/// In the reference's words, which programs look for.
fn no_unknown_id() -> Error {
    Error::Encode("Encountered an unknown token but `unk_id` is missing".to_owned())
}
