//! Applies merges to a row of symbols: lowest rank first, and leftmost among equals.
//!
//! A short row is scanned for its best pair after each merge, which beats any queue. A long one
//! takes a heap, so the cost is never quadratic.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::ranks::{NO_RANK, Ranks};
use crate::simd::{low_bits, positions};

/// The longest row that is scanned.
const SHORT: usize = 64;

/// A symbol, and where it ends in its word.
#[derive(Clone, Copy, Default)]
pub struct Symbol {
    pub symbol: u32,
    pub end: u32,
}

/// Merges `row` in place and gives its new length. `first_rank` is [`Ranks::rank`], or something
/// quicker for the symbols that the row starts with.
#[inline(always)]
pub fn merge(
    ranks: &Ranks,
    row: &mut [Symbol],
    first_rank: impl Fn(&[Symbol], usize) -> u32,
) -> usize {
    match row.len() {
        0 | 1 => row.len(),
        2..=16 => by_scanning::<16>(ranks, row, first_rank),
        17..=SHORT => by_scanning::<SHORT>(ranks, row, first_rank),
        _ => by_heap(ranks, row, 0.0),
    }
}

#[inline(always)]
fn by_scanning<const N: usize>(
    ranks: &Ranks,
    row: &mut [Symbol],
    first_rank: impl Fn(&[Symbol], usize) -> u32,
) -> usize {
    // A candidate is a rank above a position, so the smallest is the next merge. The symbol that
    // each would make is read early, to have it at hand by then.
    const NONE: u32 = NO_RANK << 6;
    let (mut candidates, mut results) = ([NONE; N], [0; N]);
    let pairs = row.len() - 1;
    for at in 0..pairs {
        let rank = first_rank(row, at);
        (candidates[at % N], results[at % N]) = (rank << 6 | at as u32, ranks.result(rank));
    }
    let mut alive = low_bits(row.len());
    loop {
        let best = candidates[..pairs.min(N)].iter().fold(NONE, |best, &other| best.min(other));
        if best == NONE {
            break;
        }
        let at = best as usize % N;
        let after = alive & !1 << at;
        let absorbed = after.trailing_zeros() as usize;
        let symbol = results[at];
        row[at] = Symbol { symbol, end: row[absorbed].end };
        alive ^= 1 << absorbed;
        (candidates[at], candidates[absorbed % N]) = (NONE, NONE);
        let mut propose = |at: usize, left, right| {
            let rank = ranks.rank(left, right);
            (candidates[at % N], results[at % N]) = (rank << 6 | at as u32, ranks.result(rank));
        };
        if let Some(next) = positions(after & alive).next() {
            propose(at, symbol, row[next].symbol);
        }
        if let Some(before) = (alive & low_bits(at)).checked_ilog2() {
            propose(before as usize, row[before as usize].symbol, symbol);
        }
    }
    for (to, from) in positions(alive).enumerate() {
        row[to] = row[from];
    }
    alive.count_ones() as usize
}

/// Merges a row of any length. Each merge that comes up is skipped with the chance `dropout`, and
/// comes up again after the next that is made.
pub fn by_heap(ranks: &Ranks, row: &mut [Symbol], dropout: f32) -> usize {
    struct Link {
        before: u32,
        next: u32,
        rank: u32,
    }
    let len = row.len() as u32;
    let rank_at = |row: &[Symbol], at: u32, next: u32| match row.get(next as usize) {
        Some(right) => ranks.rank(row[at as usize].symbol, right.symbol),
        None => NO_RANK,
    };
    let link =
        |at: u32| Link { before: at.wrapping_sub(1), next: at + 1, rank: rank_at(row, at, at + 1) };
    let mut links: Vec<Link> = (0..len).map(link).collect();
    let entry = |rank: u32, at: u32| {
        (rank != NO_RANK).then_some(Reverse(u64::from(rank) << 32 | u64::from(at)))
    };
    let mut heap: BinaryHeap<_> =
        links.iter().zip(0..).filter_map(|(link, at)| entry(link.rank, at)).collect();

    let mut skipped = Vec::new();
    while let Some(top) = heap.pop() {
        let (rank, at) = ((top.0 >> 32) as u32, top.0 as u32);
        if dropout > 0.0 && fastrand::f32() < dropout {
            skipped.push(top);
            continue;
        }
        heap.extend(skipped.drain(..));
        let Link { before, next: absorbed, rank: current } = links[at as usize];
        if rank != current {
            continue;
        }
        let next = links[absorbed as usize].next;
        row[at as usize] = Symbol { symbol: ranks.result(rank), end: row[absorbed as usize].end };
        links[absorbed as usize].rank = NO_RANK;
        links[at as usize].next = next;
        if let Some(link) = links.get_mut(next as usize) {
            link.before = at;
        }
        for (left, right) in [(before, at), (at, next)].into_iter().filter(|pair| pair.0 < len) {
            links[left as usize].rank = rank_at(row, left, right);
            heap.extend(entry(links[left as usize].rank, left));
        }
    }

    let (mut kept, mut at) = (0, 0);
    while at < len {
        row[kept] = row[at as usize];
        (kept, at) = (kept + 1, links[at as usize].next);
    }
    kept
}
