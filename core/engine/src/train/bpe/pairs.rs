//! How often and where each pair of symbols occurs, kept up to date through merges.
//!
//! All occurrences of a pair arise in one merge, the one that makes its newer symbol. So its places
//! are listed once, in order, and its count can only fall. Two savings follow:
//!
//! - Lists and the queue are never corrected. A place or a count is checked when it is used.
//! - A pair below the *floor* stays below it, and is forgotten. Most pairs are that rare. If the
//!   pairs above it run out, the floor is lowered and the cells are read again.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::hash_map::Entry;

use foldhash::HashMap;

use super::cells::{Cells, Couple, GAP, Symbol};
use super::census::{self, Pair};
use crate::Result;
use crate::train::Trainer;
use crate::train::watch::{Phase, Watch};

/// The last of n merges in natural text occurs about once in 25 n characters. This leaves a margin.
const FLOOR_RARITY: u64 = 128;

/// A pair in the queue, ordered as the reference orders them.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    count: u64,
    tokens: Reverse<[u32; 2]>,
    symbols: Reverse<Couple>,
}

/// The pair to merge next.
pub(super) struct Best {
    /// Its parts, as positions in the vocabulary.
    pub tokens: [u32; 2],
    symbols: Couple,
    places: Vec<u32>,
}

/// The symbols on one side of a merge. Summing them in an array first leaves two table look-ups
/// for each distinct neighbour, rather than for each occurrence.
#[derive(Default)]
struct Side {
    /// By symbol, the weight and the number of its occurrences.
    sums: Vec<(u64, u32)>,
    /// By symbol, the places of the new pair. There is no room for a pair that is not kept.
    places: Vec<Vec<u32>>,
    distinct: Vec<Symbol>,
    /// Each neighbour, with the place of the merged symbol.
    hits: Vec<(Symbol, u32)>,
}

impl Side {
    #[inline]
    fn note(&mut self, neighbour: Symbol, at: u32, weight: u64) {
        let (sum, hits) = &mut self.sums[neighbour as usize];
        if *hits == 0 {
            self.distinct.push(neighbour);
        }
        *sum += weight;
        *hits += 1;
        self.hits.push((neighbour, at));
    }
}

pub(super) struct Pairs {
    cells: Cells,
    table: HashMap<Couple, Pair>,
    queue: BinaryHeap<Candidate>,
    floor: u64,
    min_frequency: u64,
    max_token_length: usize,
    sides: [Side; 2],
}

impl Pairs {
    /// Finds the pairs in `cells`, expecting to be asked for `wanted` merges.
    pub fn new(cells: Cells, wanted: usize, trainer: &Trainer, watch: &Watch) -> Result<Self> {
        let min_frequency = trainer.min_frequency.max(1);
        let mut pairs = Self {
            table: HashMap::default(),
            queue: BinaryHeap::new(),
            floor: (cells.size / FLOOR_RARITY / wanted.max(1) as u64).max(min_frequency),
            min_frequency,
            max_token_length: trainer.max_token_length.unwrap_or(usize::MAX),
            sides: Default::default(),
            cells,
        };
        watch.begin(Phase::PAIRS, 2 * u64::from(pairs.cells.len()));
        pairs.index(|cells| {
            watch.advance(cells as usize);
            watch.check()
        })?;
        Ok(pairs)
    }

    /// Removes the commonest pair, if there is one that may be merged.
    pub fn take_best(&mut self, watch: &Watch) -> Result<Option<Best>> {
        watch.check()?;
        loop {
            while let Some(top) = self.queue.pop() {
                let Entry::Occupied(pair) = self.table.entry(top.symbols.0) else { continue };
                if pair.get().count == top.count {
                    let (tokens, symbols) = (top.tokens.0, top.symbols.0);
                    return Ok(Some(Best { tokens, symbols, places: pair.remove().places }));
                }
                self.queue.push(Candidate { count: pair.get().count, ..top });
            }
            if self.floor == self.min_frequency {
                return Ok(None);
            }
            self.floor = (self.floor / 8).max(self.min_frequency);
            self.index(|_| watch.check())?;
        }
    }

    /// Replaces `best` everywhere, from left to right, with a new symbol for `token`.
    pub fn merge(&mut self, best: Best, token: u32) {
        const AHEAD: usize = 32;
        let (left, right) = best.symbols;
        let new = self.cells.define(best.symbols, token);
        let (middle, end) = (self.cells.shape(left).span, self.cells.shape(new).span);
        let [mut before, mut after] = std::mem::take(&mut self.sides);
        for side in [&mut before, &mut after] {
            side.sums.resize(new as usize + 1, (0, 0));
            side.places.resize(new as usize + 1, Vec::new());
        }
        let mut upcoming = best.places.chunks(AHEAD).skip(1);
        for places in best.places.chunks(AHEAD) {
            upcoming.next().into_iter().flatten().for_each(|&at| self.cells.prefetch(at, end));
            // Whether a place is stale cannot be predicted, so they are sifted without a branch.
            let (mut live, mut len) = ([0; AHEAD], 0);
            for &at in places {
                live[len % AHEAD] = at;
                len += usize::from(
                    (self.cells.get(at) == left) & (self.cells.get(at + middle) == right),
                );
            }
            for &at in &live[..len] {
                // In a run such as `aaa`, one merge uses up the next place.
                if self.cells.get(at) == left {
                    let weight = self.cells.weight(at);
                    before.note(self.cells.get(at - 1), at, weight);
                    after.note(self.cells.get(at + end), at, weight);
                    self.cells.join([at, at + middle, at + end], new);
                }
            }
        }
        // In `abab`, the first merge makes the pair (new, a) and the second takes it away again,
        // so the pairs after the new symbol are settled first.
        self.settle(&mut after, |neighbour| [(right, neighbour), (new, neighbour)], |_| 0);
        self.settle(&mut before, |neighbour| [(neighbour, left), (neighbour, new)], |span| span);
        self.sides = [before, after];
    }

    /// Moves each neighbour's weight from the pair that it was in to the pair that it is in now.
    /// `lead` says, from the neighbour's span, how far before the merged symbol that pair starts.
    fn settle(
        &mut self,
        side: &mut Side,
        pairs: impl Fn(Symbol) -> [Couple; 2],
        lead: impl Fn(u32) -> u32,
    ) {
        for &neighbour in side.distinct.iter().filter(|&&neighbour| neighbour != GAP) {
            let ([old, new], (weight, hits)) = (pairs(neighbour), side.sums[neighbour as usize]);
            if let Some(pair) = self.table.get_mut(&old) {
                pair.count -= weight;
                if pair.count < self.floor {
                    self.table.remove(&old);
                }
            }
            if self.admits(new, weight) {
                side.places[neighbour as usize].reserve_exact(hits as usize);
            }
        }
        for (neighbour, at) in side.hits.drain(..) {
            let places = &mut side.places[neighbour as usize];
            if places.capacity() > 0 {
                places.push(at - lead(self.cells.shape(neighbour).span));
            }
        }
        for neighbour in side.distinct.drain(..) {
            let (count, _) = std::mem::take(&mut side.sums[neighbour as usize]);
            let places = std::mem::take(&mut side.places[neighbour as usize]);
            if !places.is_empty() {
                self.insert(pairs(neighbour)[1], Pair { count, places });
            }
        }
    }

    /// Whether a pair is worth keeping. As in the reference, `max_token_length` is a length that
    /// tokens stay below, and it never stops two single characters.
    fn admits(&self, (left, right): Couple, count: u64) -> bool {
        let length = |symbol| self.cells.shape(symbol).length as usize;
        count >= self.floor && length(left) + length(right) < self.max_token_length.max(3)
    }

    fn insert(&mut self, symbols: Couple, pair: Pair) {
        let tokens = Reverse(<[_; 2]>::from(symbols).map(|symbol| self.cells.shape(symbol).token));
        self.queue.push(Candidate { count: pair.count, tokens, symbols: Reverse(symbols) });
        self.table.insert(symbols, pair);
    }

    /// Fills the empty table from the cells.
    fn index(&mut self, tick: impl Fn(u32) -> Result<()> + Sync) -> Result<()> {
        let pairs = census::take(&self.cells, |symbols, count| self.admits(symbols, count), tick)?;
        pairs.into_iter().for_each(|(symbols, pair)| self.insert(symbols, pair));
        Ok(())
    }
}
