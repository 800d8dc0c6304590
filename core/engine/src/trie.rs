//! A trie in one hash table, with a slot per node, found from its parent's slot and its label.
//!
//! Labels may be characters, so a script of three-byte letters costs no more steps than ASCII. A
//! child's slot is known before its parent has been read, which lets the processor overlap the
//! loads of a walk. Each node has a small filter of its children's labels, so most walks end
//! without a failed probe. A double array does no better here, and takes far longer to build.

use bytemuck::Zeroable;

use crate::memory;

/// The `parent` of an empty slot. Slot 0 is the root, so the others hold their parent's slot + 1.
const EMPTY: u32 = 0;

#[derive(Clone, Copy, Zeroable)]
struct Node<T> {
    parent: u32,
    label: u32,
    children: u32,
    id: u32,
    extra: T,
}

/// Maps sequences of labels to ids, with a `T` beside each.
pub struct Trie<T = ()> {
    nodes: Box<[Node<T>]>,
}

/// The `id` of a node that ends no key.
pub const NO_ID: u32 = u32::MAX;

/// A place in a trie.
#[derive(Clone, Copy)]
pub struct Cursor<T = ()> {
    slot: u32,
    children: u32,
    /// The id of the key that ends here, or [`NO_ID`].
    pub id: u32,
    pub extra: T,
}

#[inline(always)]
fn filter_bit(label: u32) -> u32 {
    1 << (label % 32)
}

impl<T: Copy + Zeroable> Trie<T> {
    /// A later entry replaces an earlier one with the same key. Nodes that end no key hold `none`.
    pub fn new<K: Iterator<Item = u32>>(
        entries: impl Iterator<Item = (K, u32, T)>,
        none: T,
    ) -> Self {
        // Slots depend on the table's size, so the nodes are first gathered in order of making.
        let blank = Node { parent: 0, label: 0, children: 0, id: NO_ID, extra: none };
        let mut made = vec![blank];
        let mut edges = foldhash::HashMap::<(u32, u32), u32>::default();
        edges.reserve(entries.size_hint().0 * 2);
        for (key, id, extra) in entries {
            let last = key.fold(0, |parent, label| {
                *edges.entry((parent, label)).or_insert_with(|| {
                    made[parent as usize].children |= filter_bit(label);
                    made.push(Node { parent, label, ..blank });
                    made.len() as u32 - 1
                })
            });
            (made[last as usize].id, made[last as usize].extra) = (id, extra);
        }
        drop(edges);

        let mut trie = Self { nodes: memory::zeroed(made.len() * 2 + 1) };
        trie.nodes[0] = Node { parent: u32::MAX, ..made[0] };
        let mut slots = vec![0; made.len()];
        for (index, node) in made.iter().enumerate().skip(1) {
            let parent = slots[node.parent as usize];
            let mut slot = trie.home(parent, node.label);
            while trie.nodes[slot].parent != EMPTY {
                slot = trie.after(slot);
            }
            trie.nodes[slot] = Node { parent: parent + 1, ..*node };
            slots[index] = slot as u32;
        }
        trie
    }

    /// The place of the empty key.
    #[inline(always)]
    pub fn root(&self) -> Cursor<T> {
        self.cursor(0)
    }

    /// The place one `label` further on, if any key goes that way.
    #[inline(always)]
    pub fn step(&self, from: Cursor<T>, label: u32) -> Option<Cursor<T>> {
        if from.children & filter_bit(label) == 0 {
            return None;
        }
        let mut slot = self.home(from.slot, label);
        loop {
            let node = &self.nodes[slot];
            if (node.parent == from.slot + 1) & (node.label == label) {
                return Some(self.cursor(slot));
            }
            if node.parent == EMPTY {
                return None;
            }
            slot = self.after(slot);
        }
    }

    /// The id and length of the longest key, not empty, that `labels` start with.
    #[inline(always)]
    pub fn longest(
        &self,
        mut at: Cursor<T>,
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

    #[inline(always)]
    fn cursor(&self, slot: usize) -> Cursor<T> {
        let Node { children, id, extra, .. } = self.nodes[slot];
        Cursor { slot: slot as u32, children, id, extra }
    }

    #[inline(always)]
    fn home(&self, parent: u32, label: u32) -> usize {
        let hash = (u64::from(parent) << 21 | u64::from(label)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        (((hash >> 32) * self.nodes.len() as u64) >> 32) as usize
    }

    #[inline(always)]
    fn after(&self, slot: usize) -> usize {
        if slot + 1 == self.nodes.len() { 0 } else { slot + 1 }
    }
}
