//! Merges one row of any length, in time that is never quadratic.
//!
//! Pairs wait in a list for each rank. The lists are taken in order, each from left to right, which
//! reads memory far more evenly than one heap of all pairs would. Only a pair whose rank's turn has
//! come already goes to a heap.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::chain::{Chain, Row, join};
use super::ranks::{NO_RANK, Pair, Ranks};
use crate::machine::memory;

/// How many pairs ahead of its turn a cell is fetched.
const LOOKAHEAD: usize = 16;

/// Gives out pairs, as a rank and a cell, the lowest first.
#[derive(Default)]
struct Queue {
    /// The rank whose turn it is, and the rest of its list, leftmost last.
    turn: u32,
    list: Vec<u32>,
    overdue: BinaryHeap<Reverse<(u32, u32)>>,
    later_ranks: BinaryHeap<Reverse<u32>>,
    later_lists: foldhash::HashMap<u32, Vec<u32>>,
}

impl Queue {
    #[inline]
    fn push(&mut self, rank: u32, at: u32) {
        if rank <= self.turn {
            self.overdue.push(Reverse((rank, at)));
        } else {
            let new_list = || {
                self.later_ranks.push(Reverse(rank));
                Vec::new()
            };
            self.later_lists.entry(rank).or_insert_with(new_list).push(at);
        }
    }

    #[inline]
    fn pop(&mut self) -> Option<(u32, u32)> {
        if self.list.is_empty() && self.overdue.is_empty() {
            Reverse(self.turn) = self.later_ranks.pop()?;
            self.list = self.later_lists.remove(&self.turn)?;
            self.list.sort_by_key(|&at| Reverse(at));
        }
        let listed = self.list.last().map(|&at| (self.turn, at));
        match self.overdue.peek() {
            Some(&Reverse(pair)) if listed.is_none_or(|listed| pair < listed) => {
                self.overdue.pop().map(|pair| pair.0)
            }
            _ => self.list.pop().and(listed),
        }
    }

    /// Starts loading a pair that comes up soon. In a long row, a list's cells lie far apart.
    #[inline]
    fn prefetch(&self, chain: &Chain) {
        if let Some(&at) = self.list.iter().nth_back(LOOKAHEAD) {
            memory::prefetch(&chain.ranks, at as usize);
            // Its neighbours are most often on one of these two cache lines.
            memory::prefetch(&chain.cells, (at as usize).saturating_sub(1));
            memory::prefetch(&chain.cells, at as usize + 3);
        }
    }
}

/// Each merge that comes up is skipped with the chance `dropout`, and comes up again after the
/// next that is made.
#[inline(never)]
pub fn merge(row: Row, chain: &mut Chain, ranks: &Ranks, dropout: f32) {
    // Dropout meets short rows too, and they are not worth the lists.
    let turn = if dropout > 0.0 { NO_RANK } else { 0 };
    let (mut queue, mut skipped) = (Queue { turn, ..Queue::default() }, Vec::new());
    for at in (row.start..row.end).filter(|&at| chain.ranks[at as usize] < NO_RANK) {
        queue.push(chain.ranks[at as usize], at);
    }
    while let Some((rank, at)) = queue.pop() {
        queue.prefetch(chain);
        if dropout > 0.0 && fastrand::f32() < dropout {
            skipped.push((rank, at));
            continue;
        }
        skipped.drain(..).for_each(|(rank, at)| queue.push(rank, at));
        if chain.ranks[at as usize] != rank {
            continue;
        }
        let (cells, found, symbol) = (&mut chain.cells, &mut chain.ranks, ranks.result(rank));
        let [before, next] =
            join::<{ usize::MAX }>(cells, found, at as usize, symbol).map(|at| at as u32);
        // Both look-ups wait for memory together.
        let ask = |left: u32, right: u32| {
            let [first, second] = [left, right].map(|at| chain.cells[at as usize].symbol);
            (left, ranks.start(Pair::new(first, second)))
        };
        let asks =
            [(at > row.start).then(|| ask(before, at)), (next < row.end).then(|| ask(at, next))];
        for (left, probe) in asks.into_iter().flatten() {
            let rank = ranks.finish(probe);
            chain.ranks[left as usize] = rank;
            if rank != NO_RANK {
                queue.push(rank, left);
            }
        }
    }
}
