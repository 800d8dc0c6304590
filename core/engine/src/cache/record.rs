//! The tokens of a word that do not fit its slot, as they lie in the arena.
//!
//! ```text
//! │ a lane for each token, two to a cell │ a long word's bytes, eight to a cell │
//! ```

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::entry::{ID_MASK, in_a_row, lane};
use super::key::SHORT;
use crate::stages::model::Token;

/// The number of cells that are read at once. So a reader may go this far past a record's end.
pub const OVERRUN: usize = 4;

/// Appends the record of a word.
#[inline(always)]
pub fn write(word: &[u8], tokens: &[Token], cells: &mut Vec<u64>) {
    let pair = |at: usize| {
        let second = &tokens[(2 * at + 1).min(tokens.len() - 1)];
        u64::from(lane(&tokens[2 * at])) | u64::from(lane(second)) << 32
    };
    cells.extend((0..tokens.len().div_ceil(2)).map(pair));
    if word.len() > SHORT {
        cells.extend(eights(word));
    }
}

/// The bytes of a long word. The last eight may overlap the ones before.
#[inline(always)]
fn eights(word: &[u8]) -> impl Iterator<Item = u64> {
    (0..word.len().div_ceil(8))
        .map(|at| bytemuck::pod_read_unaligned(&word[(8 * at).min(word.len() - 8)..][..8]))
}

/// A record that was found.
#[derive(Clone, Copy)]
pub struct Recorded<'a> {
    /// From its start to the arena's end.
    cells: &'a [AtomicU64],
    count: usize,
}

impl<'a> Recorded<'a> {
    #[inline(always)]
    pub fn new(cells: &'a [AtomicU64], count: usize) -> Self {
        Self { cells, count }
    }

    /// Whether it is that of a long `word`, for whose key it was found.
    #[inline(always)]
    pub fn is_of(self, word: &[u8]) -> bool {
        let stored = self.cells[self.count.div_ceil(2)..].iter().map(|cell| cell.load(Relaxed));
        eights(word).zip(stored).fold(0, |differences, (a, b)| differences | a ^ b) == 0
    }

    #[inline(always)]
    pub fn tokens(self) -> impl ExactSizeIterator<Item = Token> + 'a {
        let lane = move |at: usize| (self.cells[at / 2].load(Relaxed) >> (at % 2 * 32)) as u32;
        in_a_row((0..self.count).map(lane))
    }

    /// Appends its ids. They go in blocks, whose number is easier to predict than theirs.
    #[inline(always)]
    pub fn push_ids(self, ids: &mut Vec<u32>) {
        let end = ids.len() + self.count;
        for [a, b, c, d] in &self.cells.as_chunks().0[..self.count.div_ceil(2 * OVERRUN)] {
            let pair = |cell: &AtomicU64| {
                let both = cell.load(Relaxed) & (u64::from(ID_MASK) << 32 | u64::from(ID_MASK));
                [both as u32, (both >> 32) as u32]
            };
            ids.extend_from_slice([pair(a), pair(b), pair(c), pair(d)].as_flattened());
        }
        ids.truncate(end);
    }
}
