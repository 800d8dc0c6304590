//! A trie in one hash table, with a slot per node, found from its parent's slot and its label.
//!
//! Labels may be characters, so a script of three-byte letters costs no more steps than ASCII. Each
//! node has a small filter of its children's labels, so most walks end without a failed probe. A
//! double array takes far longer to build.

mod long_keys;
mod stored;

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
pub use long_keys::{LongKeys, LongMatches};

use crate::limits::{self, MAX_SYMBOL_LEN, MAX_TOKEN_COMPARISONS, MAX_TRIE_NODES};
use crate::machine::memory;
use crate::machine::scatter::Scatter;
use crate::tables::Table;
use crate::{Error, Result};

/// The id of a node that ends no key.
pub const NO_ID: u32 = u32::MAX;
/// A label that no key has.
pub const STOP: u32 = u32::MAX;
/// The root is in no slot.
const ROOT: u32 = u32::MAX;

/// All zeroes in an empty slot, which so reads as a node with no id and no children.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(16))]
struct Node {
    edge: Edge,
    children: u32,
    inverted_id: u32,
}

/// A parent's slot and a label. Never zero.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
struct Edge(u64);

impl Edge {
    #[inline(always)]
    fn new(parent: u32, label: u32) -> Self {
        Self(u64::from(parent) << 32 | u64::from(label) | 1 << 31)
    }
}

/// Maps sequences of labels to ids. Labels take 31 bits at most.
pub struct Trie {
    nodes: Table<Node>,
    root: Cursor,
    scatter: Scatter,
    /// The labels of the longest key.
    depth: usize,
}

/// A place in a trie.
#[derive(Clone, Copy, Zeroable)]
pub struct Cursor {
    slot: u32,
    children: u32,
    /// The id of the key that ends here, or [`NO_ID`].
    pub id: u32,
}

impl Cursor {
    #[inline(always)]
    fn may_have(self, label: u32) -> bool {
        self.children >> (label % 32) & 1 != 0
    }

    /// A number below [`Trie::slots`] that no other node has. The root's is not below it.
    fn slot(self) -> usize {
        self.slot as usize
    }

    fn with_id(self, id: u32) -> Self {
        Self { id, ..self }
    }
}

/// A key among some labels.
#[derive(Clone, Copy, Default)]
pub struct Found {
    pub start: u32,
    pub len: u32,
    pub id: u32,
}

/// What [`Trie::find_all`] found.
#[derive(Default)]
pub struct Search {
    /// For each start, the id of the key that is its label alone, or [`NO_ID`].
    pub singles: Vec<u32>,
    /// The longer keys, shortest first, and then some spare room.
    found: Vec<Found>,
    count: usize,
    /// Each walk's start, its next edge, and the slot at which to look for that.
    walks: Vec<(u32, Edge, u32)>,
}

impl Search {
    pub fn longer(&self) -> &[Found] {
        &self.found[..self.count]
    }
}

impl Trie {
    /// A later entry replaces an earlier one with the same key. Earlier ones are quicker to find.
    pub fn new<K: Iterator<Item = u32>>(
        entries: impl Iterator<Item = (K, u32)> + Clone,
    ) -> Result<Self> {
        Self::with_scatter(entries, Scatter::random())
    }

    /// The same for tokens, whose characters are the labels, with a `seed` for its hash.
    pub fn of_tokens<'a>(
        tokens: impl Iterator<Item = (&'a str, u32)> + Clone,
        seed: u64,
    ) -> Result<Self> {
        let entries = tokens.map(|(token, id)| (token.chars().map(u32::from), id));
        Self::with_scatter(entries, Scatter::seeded(seed))
    }

    fn with_scatter<K: Iterator<Item = u32>>(
        entries: impl Iterator<Item = (K, u32)> + Clone,
        scatter: Scatter,
    ) -> Result<Self> {
        let most = 2 * MAX_TRIE_NODES;
        let first = (4 * entries.size_hint().0).clamp(16, most).next_power_of_two();
        // Slots depend on the table's size, so a table that fills up is begun again.
        let mut sizes =
            std::iter::successors(Some(first), |&slots| (slots < most).then_some(2 * slots));
        sizes.find_map(|slots| Self::with_slots(slots, entries.clone(), scatter)).ok_or_else(|| {
            Error::Limit(format!(
                "the tokens' characters, with shared beginnings counted once, are past the limit \
                 of {MAX_TRIE_NODES}; check that this is the right file"
            ))
        })
    }

    fn with_slots<K: Iterator<Item = u32>>(
        slots: usize,
        entries: impl Iterator<Item = (K, u32)>,
        scatter: Scatter,
    ) -> Option<Self> {
        let mut root = Cursor { slot: ROOT, children: 0, id: NO_ID };
        let (mut nodes, mut room, mut deepest) = (memory::zeroed::<Node>(slots), slots / 2, 0);
        for (key, id) in entries {
            let (mut slot, mut depth) = (ROOT, 0);
            for label in key {
                depth += 1;
                let parent = nodes.get_mut(slot as usize);
                *parent.map_or(&mut root.children, |node| &mut node.children) |= 1 << (label % 32);
                let edge = Edge::new(slot, label);
                slot = find(&nodes, edge, home(&nodes, scatter, edge)).slot;
                let was = std::mem::replace(&mut nodes[slot as usize].edge, edge);
                room = room.checked_sub((was.0 == 0).into())?;
            }
            deepest = deepest.max(depth);
            nodes.get_mut(slot as usize).into_iter().for_each(|node| node.inverted_id = !id);
        }
        Some(Self { nodes: nodes.into(), root, scatter, depth: deepest })
    }

    /// Fails if a key is too long to be sought at every place in a text by [`longest`](Self::longest).
    pub fn with_short_keys(self) -> Result<Self> {
        limits::check("a piece's length", self.depth, MAX_SYMBOL_LEN, "shorten it").map(|()| self)
    }

    /// The labels of the longest key. A forged trie may have longer ones, so a search that starts
    /// at every place in a text goes no further than this.
    pub fn depth(&self) -> usize {
        self.depth
    }

    fn slots(&self) -> usize {
        self.nodes.len()
    }

    /// Fails if walks from every place in `word` would go on too long, as only long keys let them.
    #[inline]
    pub fn check_walks<T>(&self, word: &[T], label: impl Fn(&T) -> u32) -> Result<()> {
        if self.depth.min(word.len()) <= MAX_TOKEN_COMPARISONS {
            return Ok(());
        }
        let (mut steps, most) = (0, MAX_TOKEN_COMPARISONS * word.len());
        (0..word.len()).try_for_each(|start| {
            let step = |at: &mut Cursor, item| self.step(*at, label(item)).map(|next| *at = next);
            steps += word[start..].iter().scan(self.root, step).count();
            let what = "the number of characters that tokens are compared with in one word";
            limits::check(what, steps, most, "remove the very long tokens")
        })
    }

    /// The place of the empty key.
    #[inline(always)]
    pub fn root(&self) -> Cursor {
        self.root
    }

    /// The place one `label` further on, if any key goes that way.
    #[inline(always)]
    pub fn step(&self, from: Cursor, label: u32) -> Option<Cursor> {
        let edge = from.may_have(label).then(|| Edge::new(from.slot, label))?;
        let next = find(&self.nodes, edge, home(&self.nodes, self.scatter, edge));
        (next.children != 0 || next.id != NO_ID).then_some(next)
    }

    /// The id and length of the longest key, not empty, that `labels` start with.
    #[inline(always)]
    pub fn longest(
        &self,
        mut at: Cursor,
        labels: impl Iterator<Item = u32>,
    ) -> Option<(u32, usize)> {
        let mut longest = (NO_ID, 0);
        for (index, label) in labels.enumerate() {
            let Some(next) = self.step(at, label) else { break };
            at = next;
            longest = if at.id == NO_ID { longest } else { (at.id, index + 1) };
        }
        (longest.1 > 0).then_some(longest)
    }

    /// Finds every key, not empty, that starts at one of `starts` of `labels`. The walks go in
    /// lockstep, so that they wait for memory together, and none branches on what it finds.
    #[inline(always)]
    pub fn find_all(&self, labels: &[u32], starts: Range<usize>, search: &mut Search) {
        let (nodes, scatter) = (&*self.nodes, self.scatter);
        let Search { singles, found, count: total, walks } = search;
        let onward = |from: Cursor, start: u32, len: u32| {
            let label = labels.get((start + len) as usize).copied().unwrap_or(STOP);
            let edge = Edge::new(from.slot, label);
            ((start, edge, home(nodes, scatter, edge)), usize::from(from.may_have(label)))
        };
        singles.resize(starts.len(), NO_ID);
        walks.resize(starts.len(), (0, Edge(0), 0));
        let (mut walks, mut active, mut count) = (&mut walks[..], 0, 0);
        for (start, single) in starts.zip(singles) {
            let ((start, edge, slot), _) = onward(self.root, start as u32, 0);
            let at = find(nodes, edge, slot);
            let (walk, goes_on) = onward(at, start, 1);
            (*single, walks[active]) = (at.id, walk);
            active += goes_on;
        }
        for len in 2..self.depth as u32 + 1 {
            walks = &mut walks[..std::mem::take(&mut active)];
            if walks.is_empty() {
                break;
            }
            walks.iter().for_each(|&(.., slot)| memory::prefetch_far(nodes, slot as usize));
            found.resize(found.len().max(count + walks.len()), Found::default());
            let found = &mut found[..];
            for index in 0..walks.len() {
                let (start, edge, slot) = walks[index];
                let at = find(nodes, edge, slot);
                let (walk, goes_on) = onward(at, start, len);
                (found[count], walks[active]) = (Found { start, len, id: at.id }, walk);
                count += usize::from(at.id != NO_ID);
                active += goes_on;
            }
        }
        *total = count;
    }
}

#[inline(always)]
fn home(nodes: &[Node], scatter: Scatter, edge: Edge) -> u32 {
    (scatter.hash(edge.0) >> (nodes.len().leading_zeros() + 1 + u64::BITS - usize::BITS)) as u32
}

/// The node at the end of `edge`, or the empty slot where it belongs, from `slot` on.
#[inline(always)]
fn find(nodes: &[Node], edge: Edge, mut slot: u32) -> Cursor {
    loop {
        let node = &nodes[slot as usize];
        // One branch for both ends of the search, since which it will be cannot be guessed. Left
        // to itself, the compiler makes two.
        if std::hint::black_box(node.edge.0.min(node.edge.0 ^ edge.0)) == 0 {
            return Cursor { slot, children: node.children, id: !node.inverted_id };
        }
        slot = (slot + 1) & (nodes.len() as u32 - 1);
    }
}
