//! A trie in a compiled file.

use super::{Cursor, NO_ID, Node, ROOT, Trie};
use crate::limits::MAX_TRIE_NODES;
use crate::tables::{Reader, Stored, Writer, has_short_runs};

impl Trie {
    /// Whether it is safe to walk, and gives no id above the `highest`.
    ///
    /// A node names its one parent, so those that can be reached form a tree, provided that no walk
    /// goes on from an empty slot.
    pub fn is_sound(&self, highest: Option<u32>) -> bool {
        // One more than an id, which makes `NO_ID` zero.
        let most = highest.map_or(0, |id| id.saturating_add(1));
        let is_sound = |&Node { edge, children, inverted_id }: &Node| {
            let has_letter = edge.0 as u32 & !(1 << 31) <= char::MAX.into();
            let is_bare = children | inverted_id == 0;
            has_letter & (inverted_id.wrapping_neg() <= most) & ((edge.0 != 0) | is_bare)
        };
        self.slots().is_power_of_two()
            && (2..=2 * MAX_TRIE_NODES).contains(&self.slots())
            && self.depth <= self.slots()
            && has_short_runs(&self.nodes, |node| node.edge.0 == 0)
            && self.nodes.iter().fold(true, |all, node| all & is_sound(node))
    }
}

impl Stored for Trie {
    fn write(&self, out: &mut Writer) {
        out.array(&self.nodes);
        out.value(&self.scatter);
        out.value(&[self.root.children, self.depth as u32]);
    }

    fn read(input: &mut Reader) -> Option<Self> {
        let (nodes, scatter) = (input.array()?, input.value()?);
        let [children, depth]: [u32; 2] = input.value()?;
        let root = Cursor { slot: ROOT, children, id: NO_ID };
        Some(Self { nodes, root, scatter, depth: depth as usize })
    }
}
