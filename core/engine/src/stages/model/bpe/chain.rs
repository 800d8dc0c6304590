//! The symbols of words that are being merged, each linked to its neighbours.

use bytemuck::{Zeroable, zeroed_vec};

use super::ranks::NO_RANK;

/// In place of a rank: it is yet to be looked up.
pub const ASK: u32 = NO_RANK + 1;
/// In place of a rank: the row ends here.
pub const CUT: u32 = NO_RANK + 2;

/// One of the symbols that a row starts with. A merge keeps its left cell and skips the right.
#[derive(Clone, Copy, Zeroable)]
#[repr(C, align(16))]
pub struct Cell {
    pub symbol: u32,
    /// Where the symbol that the cell started with ends in its word.
    pub end: u32,
    /// How many cells away its neighbours are.
    pub behind: u32,
    pub ahead: u32,
}

/// The cells from `start` to `end`.
#[derive(Clone, Copy, Default)]
pub struct Row {
    pub start: u32,
    pub end: u32,
}

impl Row {
    #[inline(always)]
    pub fn len(self) -> usize {
        (self.end - self.start) as usize
    }
}

/// Cells, each with the rank of its merge with the next.
#[derive(Default)]
pub struct Chain {
    pub cells: Vec<Cell>,
    pub ranks: Vec<u32>,
}

impl Chain {
    /// Makes it at least `len` cells long, and keeps the first `used`. The new ones take no memory
    /// until they are written.
    #[cold]
    pub fn grow(&mut self, len: usize, used: usize) {
        let len = (len + used).next_multiple_of(1024);
        let mut grown = Self { cells: zeroed_vec(len), ranks: zeroed_vec(len) };
        grown.cells[..used].copy_from_slice(&self.cells[..used]);
        grown.ranks[..used].copy_from_slice(&self.ranks[..used]);
        *self = grown;
    }
}

/// Makes cell `at` and the next one into `symbol`, and gives the places of the cells now on either
/// side. Only the bits `MASK` of a place are used, which can spare the checks of bounds.
#[inline(always)]
pub fn join<const MASK: usize>(
    cells: &mut [Cell],
    ranks: &mut [u32],
    at: usize,
    symbol: u32,
) -> [usize; 2] {
    let Cell { behind, ahead, .. } = cells[at & MASK];
    let absorbed = at + ahead as usize;
    let ahead = ahead + cells[absorbed & MASK].ahead;
    let next = at + ahead as usize;
    (cells[at & MASK].symbol, cells[at & MASK].ahead) = (symbol, ahead);
    cells[next & MASK].behind = ahead;
    (ranks[at & MASK], ranks[absorbed & MASK]) = (NO_RANK, NO_RANK);
    [at.wrapping_sub(behind as usize), next]
}
