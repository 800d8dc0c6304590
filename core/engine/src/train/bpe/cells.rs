//! Every distinct word as symbols in one array, where a merge is three stores and moves nothing.
//!
//! A symbol spans the cells of the symbols that it was made from, and is written in the first and
//! the last of them, so both neighbours are one load away:
//!
//! ```text
//! · l   o   w   e   r   · · ·      before any merge (· is a gap)
//! · low lo  low er  er  · · ·      after l+o, lo+w and e+r
//! ```
//!
//! Words with the same count lie together, in whole blocks, so a cell's weight is its block's.

use std::ops::Range;

use foldhash::HashMap;

use super::WordCounts;
use crate::Result;
use crate::machine::memory;
use crate::train::learner::check_places;

/// A token as it stands in the cells. Each merge makes a new symbol, even for a known token.
pub(super) type Symbol = u32;

/// A symbol and the one after it.
pub(super) type Couple = (Symbol, Symbol);

/// What lies between words. It pairs with nothing.
pub(super) const GAP: Symbol = 0;

/// Larger blocks would waste more cells. Smaller ones would push the weights out of the cache.
const BLOCK: usize = 512;

/// The symbol of a token that was in the vocabulary before the first merge.
pub(super) fn symbol_of(token: u32) -> Symbol {
    token + 1
}

#[derive(Clone, Copy)]
pub(super) struct Shape {
    /// The symbol's position in the vocabulary.
    pub token: u32,
    /// The cells that it covers.
    pub span: u32,
    /// Its characters, without affixes.
    pub length: u32,
}

pub(super) struct Cells {
    cells: Box<[Symbol]>,
    weights: Vec<u64>,
    shapes: Vec<Shape>,
    /// For each count, where the next word with that count goes.
    cursors: HashMap<u64, usize>,
    /// The characters in the corpus, with repeats.
    pub size: u64,
}

impl Cells {
    /// Makes room for the words in `counts`, given the length of each token in the vocabulary.
    pub fn new(counts: &WordCounts, lengths: impl Iterator<Item = u32>) -> Result<Self> {
        let (mut cursors, mut size) = (HashMap::<u64, usize>::default(), 0);
        for (word, count) in counts.iter() {
            let length = word.chars().count();
            *cursors.entry(count).or_default() += length + 1;
            size += length as u64 * count;
        }
        // The first block stays empty, so that every word has a gap before it.
        let mut weights = vec![0];
        for (&count, cursor) in &mut cursors {
            let blocks = cursor.div_ceil(BLOCK);
            *cursor = weights.len() * BLOCK;
            weights.extend(std::iter::repeat_n(count, blocks));
        }
        let len = weights.len() * BLOCK;
        check_places(len)?;
        let gap = Shape { token: u32::MAX, span: 1, length: 0 };
        let tokens = (0..).zip(lengths).map(|(token, length)| Shape { token, span: 1, length });
        let shapes = std::iter::once(gap).chain(tokens).collect();
        Ok(Self { cells: memory::zeroed(len), weights, shapes, cursors, size })
    }

    /// Writes one of the counted words, as no more symbols than it has characters.
    #[inline]
    pub fn push(&mut self, count: u64, symbols: impl Iterator<Item = Symbol>) {
        let cursor = self.cursors.get_mut(&count).expect("room was made for every count");
        let room = self.cells[*cursor..].iter_mut();
        *cursor += symbols.zip(room).map(|(symbol, cell)| *cell = symbol).count() + 1;
    }

    pub fn len(&self) -> u32 {
        self.cells.len() as u32
    }

    #[inline]
    pub fn get(&self, at: u32) -> Symbol {
        self.cells[at as usize]
    }

    /// Starts loading the neighbours of the `span` cells from `at` on, and so those too.
    #[inline]
    pub fn prefetch(&self, at: u32, span: u32) {
        memory::prefetch(&self.cells, at as usize - 1);
        memory::prefetch(&self.cells, (at + span) as usize);
    }

    /// How often the word that holds this cell occurs.
    #[inline]
    pub fn weight(&self, at: u32) -> u64 {
        self.weights[at as usize / BLOCK]
    }

    #[inline]
    pub fn shape(&self, symbol: Symbol) -> Shape {
        self.shapes[symbol as usize]
    }

    /// For each token of the vocabulary, whether a word has it. No merge may have been made yet.
    pub fn tokens_in_use(&self) -> Vec<bool> {
        let mut is_used = vec![false; self.shapes.len()];
        self.cells.iter().for_each(|&symbol| is_used[symbol as usize] = true);
        is_used.split_off(symbol_of(0) as usize)
    }

    /// Follows the tokens of the vocabulary to their new `positions`.
    pub fn move_tokens(&mut self, positions: &[u32]) {
        let shapes = self.shapes[symbol_of(0) as usize..].iter_mut();
        shapes.zip(positions).for_each(|(shape, &position)| shape.token = position);
    }

    /// Makes the symbol for `left` followed by `right`.
    pub fn define(&mut self, (left, right): Couple, token: u32) -> Symbol {
        let (left, right) = (self.shape(left), self.shape(right));
        let (span, length) = (left.span + right.span, left.length + right.length);
        self.shapes.push(Shape { token, span, length });
        self.shapes.len() as Symbol - 1
    }

    /// Joins the symbols that start at `start` and `middle`, and together reach to `end`.
    #[inline]
    pub fn join(&mut self, [start, middle, end]: [u32; 3], symbol: Symbol) {
        // Writing the middle makes sure that a stale place never shows its old symbol.
        for at in [start, middle, end - 1] {
            self.cells[at as usize] = symbol;
        }
    }

    /// All the cells, in up to `count` stretches of whole words.
    pub fn shares(&self, count: usize) -> Vec<Range<u32>> {
        let size = self.len().div_ceil(count as u32);
        let gap = |from| (from..self.len()).find(|&at| self.get(at) == GAP).unwrap_or(self.len());
        let share =
            |start: u32| (start < self.len()).then(|| start..gap(start.saturating_add(size)));
        std::iter::successors(share(0), |last| share(last.end)).collect()
    }

    /// Calls `each` with every pair of neighbours that starts in `span`, and with where it does.
    /// Returns where the next symbol starts.
    #[inline]
    pub fn scan(&self, span: Range<u32>, mut each: impl FnMut(Couple, u32)) -> u32 {
        let mut at = span.start;
        while at < span.end {
            let left = self.get(at);
            let next = at + self.shape(left).span;
            if left != GAP && self.get(next) != GAP {
                each((left, self.get(next)), at);
            }
            at = next;
        }
        at
    }
}
