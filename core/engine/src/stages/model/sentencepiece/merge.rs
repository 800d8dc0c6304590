//! SentencePiece's BPE, as it is defined: of all neighbours that together spell a token, those with
//! the highest score are joined first, and of those the leftmost.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::stages::model::Token;
use crate::text::trie::NO_ID;

/// The symbol that starts at some letter.
#[derive(Clone, Copy)]
struct Cell {
    /// Where the symbol before it starts.
    before: u32,
    /// The letter after its last.
    end: u32,
    can_join: bool,
}

/// The symbols of one word. Places count letters.
#[derive(Default)]
pub struct Row {
    cells: Vec<Cell>,
    /// Where the symbol starts that was pushed last.
    last: u32,
    /// The score of each pair in its order as an integer, its start and its end.
    pairs: BinaryHeap<(i32, Reverse<u32>, u32)>,
    /// Where the two parts of each joined span meet.
    joints: foldhash::HashMap<[u32; 2], u32>,
}

impl Row {
    pub fn clear(&mut self) {
        self.cells.clear();
        self.joints.clear();
    }

    /// The number of letters.
    pub fn len(&self) -> usize {
        self.cells.len()
    }

    /// Adds a symbol of `len` letters.
    pub fn push(&mut self, len: usize, can_join: bool) {
        let start = self.cells.len() as u32;
        let before = std::mem::replace(&mut self.last, start);
        let cell = Cell { before, end: start + len as u32, can_join };
        self.cells.extend(std::iter::repeat_n(cell, len));
    }

    /// Joins symbols for as long as `score` knows the span of a pair. Each is skipped by chance.
    pub fn merge(&mut self, score: impl Fn(u32, u32) -> Option<f32>, dropout: f32) {
        let Self { cells, pairs, joints, .. } = self;
        let pair_at = |cells: &[Cell], start: u32| {
            let left = cells[start as usize];
            let right = cells.get(left.end as usize).filter(|it| left.can_join && it.can_join)?;
            Some((start, right.end))
        };
        let weigh = |(start, end)| Some((in_order(score(start, end)?), Reverse(start), end));
        pairs.extend(starts(cells).filter_map(|start| pair_at(cells, start).and_then(weigh)));
        while let Some((_, Reverse(start), end)) = pairs.pop() {
            let is_dropped = || dropout > 0.0 && fastrand::f32() < dropout;
            if pair_at(cells, start) != Some((start, end)) || is_dropped() {
                continue;
            }
            let joint = std::mem::replace(&mut cells[start as usize].end, end);
            cells[joint as usize].can_join = false;
            joints.insert([start, end], joint);
            cells.get_mut(end as usize).into_iter().for_each(|next| next.before = start);
            let before = (start > 0).then(|| cells[start as usize].before);
            let changed = before.into_iter().chain([start]);
            pairs.extend(changed.filter_map(|start| pair_at(cells, start).and_then(weigh)));
        }
    }

    /// Adds each symbol to `path`. One that has no `id` is taken apart again, or else is unknown.
    pub fn read(&self, id: impl Fn(u32, u32) -> Option<u32>, path: &mut Vec<Token>) {
        let mut rest = Vec::new();
        for start in starts(&self.cells) {
            let mut next = Some([start, self.cells[start as usize].end]);
            while let Some([start, end]) = next {
                let id = id(start, end);
                if let Some(&joint) = id.is_none().then(|| self.joints.get(&[start, end])).flatten()
                {
                    rest.push([joint, end]);
                    next = Some([start, joint]);
                } else {
                    path.push(Token { id: id.unwrap_or(NO_ID), start, end });
                    next = rest.pop();
                }
            }
        }
    }

    /// About how much memory it holds.
    pub fn bytes(&self) -> usize {
        self.cells.capacity() * 48
    }
}

/// Where each symbol starts.
fn starts(cells: &[Cell]) -> impl Iterator<Item = u32> {
    let within = |at: u32| ((at as usize) < cells.len()).then_some(at);
    std::iter::successors(within(0), move |&start| within(cells[start as usize].end))
}

/// An integer that sorts as `score` does, with -0 below 0.
fn in_order(score: f32) -> i32 {
    let bits = score.to_bits() as i32;
    if bits < 0 { bits ^ i32::MAX } else { bits }
}
