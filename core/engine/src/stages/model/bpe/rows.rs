//! Rows of symbols, and their merging: lowest rank first, and leftmost among equals.
//!
//! Most rows are merged in [lockstep](super::lockstep). One that is too long to scan after each merge
//! takes a [queue].

use std::ops::Range;

use super::chain::{CUT, Cell, Chain, Row};
use super::lockstep::{Lockstep, SPARE, WINDOW, each_place};
use super::queue;
use super::ranks::Ranks;
use crate::machine::simd::{self, Block, Kernel};

/// The rows of a batch of words, end to end.
#[derive(Default)]
pub struct Rows {
    chain: Chain,
    /// The number of cells in use.
    len: usize,
    rows: Vec<Row>,
    lockstep: Box<Lockstep>,
}

impl Rows {
    /// The number of cells.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Removes all cells.
    pub fn clear(&mut self) {
        self.len = 0;
    }

    /// Room for up to `most` further cells.
    #[inline(always)]
    pub fn room(&mut self, most: usize) -> Room<'_> {
        let new = self.len..self.len + most;
        if self.chain.cells.len() < new.end + SPARE {
            self.chain.grow(new.end + SPARE, self.len);
        }
        let (cells, ranks) = (&mut self.chain.cells[new.clone()], &mut self.chain.ranks[new]);
        Room { cells, ranks, filled: 0, len: &mut self.len }
    }

    /// As [`Room::push`].
    #[inline(always)]
    pub fn push(&mut self, symbol: u32, end: u32, rank: u32) {
        let mut room = self.room(1);
        room.push(symbol, end, rank);
        room.keep();
    }

    /// Ends a row at the last cell.
    pub fn cut(&mut self) {
        self.chain.ranks[..self.len].last_mut().into_iter().for_each(|last| *last = CUT);
    }

    /// Merges every row. Each merge that comes up is skipped with the chance `dropout`.
    pub fn merge(&mut self, ranks: &Ranks, dropout: f32) {
        simd::level().run(Merge { rows: self, ranks, dropout });
    }

    /// The symbols that some merged `cells` hold, each with its end in its word.
    #[inline(always)]
    pub fn symbols(&self, cells: Range<u32>) -> impl Iterator<Item = (u32, u32)> {
        let mut rest = &self.chain.cells[cells.start as usize..cells.end as usize];
        std::iter::from_fn(move || {
            let Cell { symbol, ahead, .. } = *rest.first()?;
            let joined = rest.split_off(..ahead as usize)?;
            Some((symbol, joined.last()?.end))
        })
    }

    /// The memory that the longest batch so far has left it with.
    pub fn bytes(&self) -> usize {
        self.chain.cells.capacity() * (size_of::<Cell>() + size_of::<u32>() + size_of::<Row>())
    }
}

/// Cells that join the rows only if they are kept.
pub struct Room<'a> {
    cells: &'a mut [Cell],
    ranks: &'a mut [u32],
    filled: usize,
    len: &'a mut usize,
}

impl Room<'_> {
    /// Adds a symbol that stops at `end` of its word. The `rank` may be `ASK` or [`CUT`].
    #[inline(always)]
    pub fn push(&mut self, symbol: u32, end: u32, rank: u32) {
        self.cells[self.filled] = Cell { symbol, end, behind: 1, ahead: 1 };
        self.ranks[self.filled] = rank;
        self.filled += 1;
    }

    #[inline(always)]
    pub fn keep(self) {
        *self.len += self.filled;
    }
}

/// A kernel for the sake of the scan, which the compiler turns into vector instructions.
struct Merge<'a> {
    rows: &'a mut Rows,
    ranks: &'a Ranks,
    dropout: f32,
}

impl Kernel for Merge<'_> {
    type Output = ();

    #[inline(always)]
    fn run<B: Block>(self) {
        let Self { rows: Rows { chain, len, rows, lockstep }, ranks, dropout } = self;
        lockstep.rank_pairs(chain, *len, ranks);
        rows.clear();
        let mut start = 0;
        each_place(&chain.ranks, 0..*len, CUT, |last| {
            let row = Row { start, end: last as u32 + 1 };
            start = row.end;
            // A lone symbol has nothing to merge. A branch on that could not be guessed.
            rows.push(row);
            rows.truncate(rows.len() - usize::from(row.len() == 1));
        });
        rows.retain(|&row| {
            let is_scanned = row.len() < WINDOW && dropout == 0.0;
            if !is_scanned {
                queue::merge(row, chain, ranks, dropout);
            }
            is_scanned
        });
        lockstep.merge(rows, chain, ranks);
    }
}
