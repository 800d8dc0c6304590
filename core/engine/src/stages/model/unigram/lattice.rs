//! The best path through every word of a batch, by Viterbi's algorithm.
//!
//! The words lie end to end with a stop after each. All tokens in a stretch of them are found at
//! once, sorted by their starts, and then weighed in one loop that has no branch to guess at.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::Unigram;
use super::running::RESTART;
use crate::machine::memory;
use crate::machine::simd::{self, Block, Kernel};
use crate::stages::model::Spelling;
use crate::stages::model::spelling::Letter;
use crate::text::trie::{Found, NO_ID, STOP, Search};

/// The number of letters whose tokens are found at once.
const STRETCH: usize = 512;

/// A flag on a token's length: another path came within the model's margin of the one that it ends.
pub const CLOSE: u32 = 1 << 31;

/// The best path to one place in a word.
#[derive(Clone, Copy)]
pub struct Best {
    pub score: f64,
    /// The path's last token: its length in letters, and its id.
    pub last: [u32; 2],
}

/// A token at some place.
#[derive(Clone, Copy, Default)]
struct Edge {
    score: f64,
    start: u32,
    /// As in [`Best`].
    token: [u32; 2],
}

/// Space that is reused from batch to batch. The first three have an item per letter or stop.
#[derive(Default)]
pub struct Lattice {
    pub letters: Vec<Letter>,
    pub best: Vec<Best>,
    labels: Vec<u32>,
    pub words: Vec<Range<usize>>,
    search: Search,
    edges: Vec<Edge>,
}

impl Lattice {
    /// Lays `words` out, with no path to any place yet but their starts.
    pub fn fill<'a>(
        &mut self,
        words: impl Iterator<Item = &'a [u8]>,
        spelling: Spelling,
        unknown: u32,
    ) {
        let Self { letters, best, labels, .. } = self;
        letters.clear();
        self.words.clear();
        for word in words {
            let start = letters.len();
            spelling.each_letter(word, |letter| letters.push(letter));
            self.words.push(start..letters.len());
            letters.push(Letter { c: ' ', end: 0 });
        }
        labels.clear();
        labels.extend(letters.iter().map(|letter| u32::from(letter.c)));
        best.clear();
        best.resize(letters.len() + 1, Best { score: f64::NEG_INFINITY, last: [1, unknown] });
        for word in &self.words {
            (best[word.start].score, labels[word.end]) = (0.0, STOP);
        }
    }

    /// Finds the best paths, and says whether that took an unknown token that the model lacks.
    pub fn weigh(&mut self, model: &Unigram) -> bool {
        simd::level().run(Weigh(self, model))
    }

    #[inline(always)]
    fn weigh_stretches<const WATCHES: bool>(&mut self, model: &Unigram) -> bool {
        let (mut lacks_unknown, margin) = (false, model.margin.unwrap_or(0.0));
        for base in (0..self.labels.len()).step_by(STRETCH) {
            self.find_edges(model, base..self.labels.len().min(base + STRETCH));
            let best = &mut self.best[..];
            for &Edge { score, start, token } in &self.edges {
                let score = score + best[start as usize].score;
                let end = &mut best[(start + token[0]) as usize];
                let wins = score > end.score;
                let is_close = WATCHES && (score - end.score).abs() <= margin;
                lacks_unknown |= WATCHES && wins & (token[1] == NO_ID);
                end.score = if wins { score } else { end.score };
                let [new, old]: [u64; 2] = bytemuck::cast([token, end.last]);
                end.last = bytemuck::cast(select_unpredictable(wins, new, old));
                end.last[0] |= u32::from(is_close) * CLOSE;
            }
        }
        lacks_unknown
    }

    /// Finds the best path through one word as SentencePiece does, where the path before it has the
    /// score `sum`. Gives the score at its end.
    pub fn weigh_after(&mut self, model: &Unigram, sum: f32) -> f32 {
        self.best[0].score = sum.into();
        simd::level().run(WeighAfter(self, model));
        self.best[self.words[0].end].score as f32
    }

    /// Replaces the edges with those from `starts`, in the order of their starts.
    #[inline(always)]
    fn find_edges(&mut self, model: &Unigram, starts: Range<usize>) {
        model.trie.find_all(&self.labels, starts.clone(), &mut self.search);
        let (search, scores) = (&self.search, &model.spec.scores[..]);
        let slot = |start: u32| start as usize % STRETCH;
        // First each start's number of longer tokens, and then where the next of them goes.
        let mut places = [0_u32; STRETCH];
        for found in search.longer() {
            places[slot(found.start)] += 1;
            memory::prefetch_far(scores, found.id as usize);
        }
        self.edges.resize(starts.len() + search.longer().len(), Edge::default());
        let (edges, mut count) = (&mut self.edges[..], 0);
        for ((start, &id), place) in (starts.start as u32..).zip(&search.singles).zip(&mut places) {
            let is_stop = self.labels[start as usize] == STOP;
            let unknown = select_unpredictable(is_stop, &f64::NEG_INFINITY, &model.unknown_score);
            let score = *scores.get(id as usize).unwrap_or(unknown);
            let id = select_unpredictable(id == NO_ID, model.unknown_id(), id);
            edges[count as usize] = Edge { score, start, token: [1, id] };
            (*place, count) = (count + 1, count + 1 + *place);
        }
        for &Found { start, len, id } in search.longer() {
            let place = &mut places[slot(start)];
            edges[*place as usize] = Edge { score: scores[id as usize], start, token: [len, id] };
            *place += 1;
        }
    }
}

/// A kernel only for the sake of the newer scalar instructions.
struct Weigh<'a>(&'a mut Lattice, &'a Unigram);

impl Kernel for Weigh<'_> {
    type Output = bool;

    #[inline(always)]
    fn run<B: Block>(self) -> bool {
        let Self(lattice, model) = self;
        if model.margin.is_some() || model.spec.unk_id.is_none() {
            lattice.weigh_stretches::<true>(model)
        } else {
            lattice.weigh_stretches::<false>(model)
        }
    }
}

/// The same, for [`Lattice::weigh_after`]. Every score here is an `f32`.
struct WeighAfter<'a>(&'a mut Lattice, &'a Unigram);

impl Kernel for WeighAfter<'_> {
    type Output = ();

    #[inline(always)]
    fn run<B: Block>(self) {
        let Self(lattice, model) = self;
        let (len, reach) = (lattice.words[0].end, model.spec.vocab.longest() + 1);
        for base in (0..len).step_by(STRETCH) {
            lattice.find_edges(model, base..len.min(base + STRETCH));
            let best = &mut lattice.best[..];
            for &Edge { score, start, token } in &lattice.edges {
                let mut before = best[start as usize].score as f32;
                if before.abs() > RESTART {
                    for open in best[start as usize..].iter_mut().take(reach) {
                        open.score = (open.score as f32 - before).into();
                    }
                    before = 0.0;
                }
                let score = f64::from(score as f32 + before);
                let end = &mut best[(start + token[0]) as usize];
                let wins = score > end.score;
                end.score = if wins { score } else { end.score };
                let [new, old]: [u64; 2] = bytemuck::cast([token, end.last]);
                end.last = bytemuck::cast(select_unpredictable(wins, new, old));
            }
        }
    }
}
