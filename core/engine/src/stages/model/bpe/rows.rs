//! Rows of symbols, and their merging: lowest rank first, and leftmost among equals.
//!
//! Each merge waits for a look-up in a table that is too large for the processor's cache. So the
//! rows of many words are merged in lockstep: a round makes one merge in every row, and asks for
//! all the ranks that it needs before it reads any. The rounds have no branch that depends on the
//! text. A row that is too long to scan after each merge takes a [queue](super::queue).

use std::ops::Range;

use super::queue;
use super::ranks::{NO_RANK, Pair, Ranks};
use crate::machine::simd::{self, Block, Kernel};

/// In place of a rank: it is yet to be looked up.
pub const ASK: u32 = NO_RANK + 1;
/// In place of a rank: the row ends here.
pub const CUT: u32 = NO_RANK + 2;

/// The longest row that is scanned. A place in it takes eight bits.
const LONGEST_SCANNED: u32 = 256;
/// The number of ranks that a scan reads at once.
const LANES: usize = 16;
/// The number of rows in lockstep, and of look-ups under way.
const GROUP: usize = 256;
/// So few look-ups take one wait for memory together. Asking the filter first would make it two.
const UNFILTERED: usize = 32;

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

/// One of the symbols that a row starts with. A merge keeps its left cell and unlinks the right.
#[derive(Clone, Copy)]
pub struct Cell {
    pub symbol: u32,
    /// Where the symbol that the cell started with ends in its word.
    end: u32,
    pub before: u32,
    pub next: u32,
}

/// The cells from `start` to `end`.
#[derive(Clone, Copy, Default)]
pub struct Row {
    pub start: u32,
    pub end: u32,
}

/// Cells, each with the rank of its merge with the next.
#[derive(Default)]
pub struct Chain {
    pub cells: Vec<Cell>,
    pub ranks: Vec<u32>,
}

impl Chain {
    /// Makes the cell `at` and the next one into `symbol`. Gives the cells now on either side.
    #[inline(always)]
    pub fn join(&mut self, at: u32, symbol: u32) -> [u32; 2] {
        let Cell { before, next: absorbed, .. } = self.cells[at as usize];
        let next = self.cells[absorbed as usize].next;
        (self.cells[at as usize].symbol, self.cells[at as usize].next) = (symbol, next);
        self.cells[next as usize].before = at;
        (self.ranks[at as usize], self.ranks[absorbed as usize]) = (NO_RANK, NO_RANK);
        [before, next]
    }

    /// The lowest rank in a short row, above its place in the row.
    #[inline(always)]
    fn best(&self, row: Row) -> u32 {
        let (mut start, mut best) = (row.start as usize, u32::MAX);
        loop {
            let (base, rest) = (start as u32 - row.start, row.end as usize - start);
            let ranks = self.ranks[start..start + LANES].iter().zip(&PLACES[rest.min(LANES)]);
            let least = ranks.fold(u32::MAX, |least, (rank, place)| least.min(rank << 8 | place));
            (start, best) = (start + LANES, best.min(least | base));
            if rest <= LANES {
                return best;
            }
        }
    }
}

/// The rows of a batch of words, end to end.
#[derive(Default)]
pub struct Rows {
    chain: Chain,
    rows: Vec<Row>,
    lockstep: Box<Lockstep>,
}

impl Rows {
    /// The number of cells.
    pub fn len(&self) -> usize {
        self.chain.cells.len()
    }

    /// Keeps the first `len` cells.
    pub fn truncate(&mut self, len: usize) {
        self.chain.cells.truncate(len);
        self.chain.ranks.truncate(len);
    }

    /// Adds a symbol that stops at `end` of its word. The `rank` may be [`ASK`] or [`CUT`].
    #[inline(always)]
    pub fn push(&mut self, symbol: u32, end: u32, rank: u32) {
        let at = self.len() as u32;
        self.chain.cells.push(Cell { symbol, end, before: at.wrapping_sub(1), next: at + 1 });
        self.chain.ranks.push(rank);
    }

    /// Changes the rank of the last cell.
    #[inline(always)]
    pub fn set_last(&mut self, rank: u32) {
        self.chain.ranks.last_mut().into_iter().for_each(|last| *last = rank);
    }

    /// Merges every row. Each merge that comes up is skipped with the chance `dropout`.
    pub fn merge(&mut self, ranks: &Ranks, dropout: f32) {
        simd::level().run(Merge { rows: self, ranks, dropout });
    }

    /// The symbols that some merged `cells` hold, each with its end in its word.
    #[inline(always)]
    pub fn symbols(&self, cells: Range<u32>) -> impl Iterator<Item = (u32, u32)> {
        let mut at = cells.start;
        std::iter::from_fn(move || {
            let Cell { symbol, next, .. } =
                *self.chain.cells[..cells.end as usize].get(at as usize)?;
            at = next;
            Some((symbol, self.chain.cells[next as usize - 1].end))
        })
    }

    /// The memory that the longest batch so far has left it with.
    pub fn bytes(&self) -> usize {
        self.chain.cells.capacity() * (size_of::<Cell>() + size_of::<u32>() + size_of::<Row>())
    }

    /// Lists the rows that have something to merge, and looks up their first ranks.
    #[inline(always)]
    fn prepare(&mut self, ranks: &Ranks) {
        let len = self.len();
        // Merging reads and writes a little past a row's end.
        self.push(0, 0, CUT);
        self.chain.ranks.extend([CUT; LANES]);
        self.rows.resize(len / 2 + 1, Row::default());
        let (mut rows, mut start) = (0, 0);
        for base in (0..len).step_by(2 * GROUP) {
            let mut asks = 0;
            for at in base as u32..len.min(base + 2 * GROUP) as u32 {
                let rank = self.chain.ranks[at as usize];
                self.lockstep.asks[asks % (2 * GROUP)] = at;
                asks += usize::from(rank == ASK);
                self.rows[rows] = Row { start, end: at + 1 };
                rows += usize::from((rank == CUT) & (at > start));
                start = std::hint::select_unpredictable(rank == CUT, at + 1, start);
            }
            self.lockstep.look_up(asks, &mut self.chain, ranks);
        }
        self.rows.truncate(rows);
    }
}

/// What a round hands from one of its loops to the next.
struct Lockstep {
    /// The cells whose ranks are wanted.
    asks: [u32; 2 * GROUP],
    /// Those of them that may have one.
    likely: [(u32, Pair); 2 * GROUP],
    /// Each row's [`best`](Chain::best).
    bests: [u32; GROUP],
}

impl Default for Lockstep {
    fn default() -> Self {
        Self { asks: [0; _], likely: [Default::default(); _], bests: [0; _] }
    }
}

impl Lockstep {
    #[inline(always)]
    fn look_up(&mut self, asks: usize, chain: &mut Chain, ranks: &Ranks) {
        let (cells, found, mut count) = (&chain.cells[..], &mut chain.ranks[..], asks);
        for (&at, likely) in self.asks[..asks].iter().zip(&mut self.likely) {
            let left = cells[at as usize];
            *likely = (at, Pair::new(left.symbol, cells[left.next as usize].symbol));
        }
        if asks > UNFILTERED {
            self.likely[..asks].iter().for_each(|&(_, pair)| ranks.prefetch_filter(pair));
            count = 0;
            for index in 0..asks {
                let (at, pair) = self.likely[index];
                found[at as usize] = NO_RANK;
                self.likely[count % (2 * GROUP)] = (at, pair);
                count += usize::from(ranks.may_merge(pair));
            }
        }
        let likely = &self.likely[..count];
        likely.iter().for_each(|&(_, pair)| ranks.prefetch(pair));
        for &(at, pair) in likely {
            let rank = ranks.read(pair);
            ranks.prefetch_result(rank);
            found[at as usize] = rank;
        }
    }

    #[inline(always)]
    fn merge(&mut self, mut rows: &mut [Row], chain: &mut Chain, ranks: &Ranks) {
        while !rows.is_empty() {
            let mut active = 0;
            for index in 0..rows.len() {
                let (row, best) = (rows[index], chain.best(rows[index]));
                (rows[active], self.bests[active % GROUP]) = (row, best);
                active += usize::from(best >> 8 < NO_RANK);
            }
            rows = &mut rows[..active];

            let mut asks = 0;
            for (row, best) in rows.iter().zip(&self.bests) {
                let at = row.start + (best & 0xFF);
                let [before, next] = chain.join(at, ranks.result(best >> 8));
                for (ask, is_pair) in [(before, at > row.start), (at, next < row.end)] {
                    self.asks[asks % (2 * GROUP)] = ask;
                    asks += usize::from(is_pair);
                }
            }
            self.look_up(asks, chain, ranks);
        }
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
        let Self { rows, ranks, dropout } = self;
        rows.prepare(ranks);
        let Rows { chain, rows, lockstep } = rows;
        rows.retain(|&row| {
            let is_scanned = row.end - row.start <= LONGEST_SCANNED && dropout == 0.0;
            if !is_scanned {
                queue::merge(row, chain, ranks, dropout);
            }
            is_scanned
        });
        for group in rows.chunks_mut(GROUP) {
            lockstep.merge(group, chain, ranks);
        }
    }
}
