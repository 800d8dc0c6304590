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

use foldhash::HashMap;

use super::WordCounts;
use crate::Result;
use crate::train::learn::check_places;

/// A token as it stands in the cells. Each merge makes a new symbol, even for a known token.
pub(super) type Symbol = u32;

/// What lies between words. It pairs with nothing.
pub(super) const GAP: Symbol = 0;

const BLOCK: usize = 128;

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
    cells: Vec<Symbol>,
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
        Ok(Self { cells: vec![GAP; len], weights, shapes, cursors, size })
    }

    /// Writes one of the counted words, as no more symbols than it has characters.
    #[inline]
    pub fn push(&mut self, count: u64, symbols: impl Iterator<Item = Symbol>) {
        let cursor = self.cursors.get_mut(&count).expect("room was made for every count");
        for symbol in symbols {
            self.cells[*cursor] = symbol;
            *cursor += 1;
        }
        *cursor += 1;
    }

    pub fn len(&self) -> u32 {
        self.cells.len() as u32
    }

    #[inline]
    pub fn get(&self, at: u32) -> Symbol {
        self.cells[at as usize]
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

    /// Makes the symbol for `left` followed by `right`.
    pub fn define(&mut self, [left, right]: [Symbol; 2], token: u32) -> Symbol {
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

    /// Calls `each` with every pair of neighbours and where it starts, from the symbol at `from`
    /// until `to`. Returns where the next symbol starts.
    #[inline]
    pub fn scan(&self, from: u32, to: u32, mut each: impl FnMut([Symbol; 2], u32)) -> u32 {
        let mut at = from;
        while at < to {
            let left = self.get(at);
            let next = at + self.shape(left).span;
            if left != GAP && self.get(next) != GAP {
                each([left, self.get(next)], at);
            }
            at = next;
        }
        at
    }
}
