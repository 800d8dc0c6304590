//! Merges many short rows side by side.
//!
//! Each merge waits for a look-up in a table that is too large for the processor's cache. So a round
//! makes one merge in every row, and asks for all the ranks that it needs before it reads any. The
//! rounds have no branch that depends on the text.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::chain::{ASK, Chain, Row, join};
use super::ranks::{NO_RANK, Pair, Probe, Ranks};
use crate::machine::simd::{low_bits, positions};

/// A row is shorter than this, so a place in it takes eight bits.
pub const WINDOW: usize = 256;
/// The number of ranks that a scan reads at once.
const LANES: usize = 16;
/// The cells that a chain must have to spare, for its last row's window to reach into.
pub const SPARE: usize = WINDOW + LANES;
/// The number of rows in lockstep, and of the look-ups that they have under way.
const GROUP: usize = 256;
const ASKS: usize = 2 * GROUP;

/// For each number of lanes that are in a row: their places, and all ones for the others.
const PLACES: [[u32; LANES]; LANES + 1] = {
    let mut places = [[u32::MAX; LANES]; LANES + 1];
    let mut index = 0;
    while index < (LANES + 1) * LANES {
        let (len, lane) = (index / LANES, index % LANES);
        if lane < len {
            places[len][lane] = lane as u32;
        }
        index += 1;
    }
    places
};

/// The lowest of a row's `ranks`, above its place in the row.
#[inline(always)]
fn best(ranks: &[u32], row: Row) -> u32 {
    let least = |start: usize| {
        let (ranks, rest) = (&ranks[start..start + LANES], row.end as usize - start);
        let lanes = ranks.iter().zip(&PLACES[rest.min(LANES)]);
        lanes.fold(u32::MAX, |least, (rank, place)| least.min(rank << 8 | place))
    };
    let (mut best, mut base) = (least(row.start as usize), LANES as u32);
    while base < row.end - row.start {
        best = best.min(least((row.start + base) as usize) | base);
        base += LANES as u32;
    }
    best
}

/// Calls `each` with the place of every `wanted` rank from `start` to `end`.
#[inline(always)]
pub fn each_place(
    ranks: &[u32],
    Range { start, end }: Range<usize>,
    wanted: u32,
    mut each: impl FnMut(usize),
) {
    for base in (start..end).step_by(LANES) {
        let lanes = ranks[base..base + LANES].iter().zip(0..);
        let bits = lanes.fold(0, |bits, (&rank, at)| bits | u32::from(rank == wanted) << at);
        positions(u64::from(bits) & low_bits(end - base)).for_each(|at| each(base + at));
    }
}

/// What a round hands from one of its loops to the next.
pub struct Lockstep {
    /// The look-ups under way, each with the cell whose rank it is for.
    asks: [(Probe, u32); ASKS],
    /// Each row's [`best`].
    bests: [u32; GROUP],
}

impl Default for Lockstep {
    fn default() -> Self {
        Self { asks: [Default::default(); _], bests: [0; _] }
    }
}

impl Lockstep {
    /// Looks up each rank of the first `len` cells that is [`ASK`].
    #[inline(always)]
    pub fn rank_pairs(&mut self, chain: &mut Chain, len: usize, ranks: &Ranks) {
        for start in (0..len).step_by(ASKS) {
            let mut asks = 0;
            each_place(&chain.ranks, start..len.min(start + ASKS), ASK, |at| {
                let pair = Pair::new(chain.cells[at].symbol, chain.cells[at + 1].symbol);
                self.asks[asks % ASKS] = (ranks.start(pair), at as u32);
                asks += 1;
            });
            self.answer(asks, chain, ranks);
        }
    }

    /// Makes every merge in `rows`, which are left in any order.
    #[inline(always)]
    pub fn merge(&mut self, rows: &mut [Row], chain: &mut Chain, ranks: &Ranks) {
        for mut rows in rows.chunks_mut(GROUP) {
            while !rows.is_empty() {
                rows = self.unfinished(rows, chain, ranks);
                let asks = self.join_bests(rows, chain, ranks);
                self.answer(asks, chain, ranks);
            }
        }
    }

    /// The rows that have a merge left. Their `bests` say which.
    #[inline(always)]
    fn unfinished<'a>(
        &mut self,
        rows: &'a mut [Row],
        chain: &Chain,
        ranks: &Ranks,
    ) -> &'a mut [Row] {
        self.bests.iter_mut().zip(&*rows).for_each(|(each, &row)| *each = best(&chain.ranks, row));
        let mut count = 0;
        for index in 0..rows.len() {
            let (row, best) = (rows[index], self.bests[index % GROUP]);
            ranks.prefetch_result(best >> 8);
            (rows[count], self.bests[count % GROUP]) = (row, best);
            count += usize::from(best >> 8 < NO_RANK);
        }
        &mut rows[..count]
    }

    /// Makes each row's best merge, and asks for the ranks of the new pairs. Gives their number.
    #[inline(always)]
    fn join_bests(&mut self, rows: &[Row], chain: &mut Chain, ranks: &Ranks) -> usize {
        let (cells, found, mut asks) = (&mut chain.cells[..], &mut chain.ranks[..], 0);
        for (row, best) in rows.iter().zip(&self.bests) {
            let window = row.start as usize..row.start as usize + WINDOW;
            let (cells, found) = (&mut cells[window.clone()], &mut found[window]);
            let (at, symbol) = (*best as usize % WINDOW, ranks.result(best >> 8));
            let [before, next] = join::<{ WINDOW - 1 }>(cells, found, at, symbol);
            let pairs = [
                (before, Pair::new(cells[before % WINDOW].symbol, symbol), at > 0),
                (at, Pair::new(symbol, cells[next % WINDOW].symbol), next < row.len()),
            ];
            for (left, pair, is_in_row) in pairs {
                // One that is not wanted loads the same place each time, and is then overwritten.
                let probe = ranks.start(select_unpredictable(is_in_row, pair, Pair::default()));
                self.asks[asks % ASKS] = (probe, row.start.wrapping_add(left as u32));
                asks += usize::from(is_in_row);
            }
        }
        asks
    }

    #[inline(always)]
    fn answer(&self, asks: usize, chain: &mut Chain, ranks: &Ranks) {
        let found = &mut chain.ranks[..];
        self.asks[..asks].iter().for_each(|&(probe, at)| found[at as usize] = ranks.finish(probe));
    }
}
