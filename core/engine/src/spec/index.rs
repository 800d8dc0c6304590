//! From a token to its position in a vocabulary.
//!
//! Loading a model looks up a million tokens in no order, so the cost is in cache misses. A token
//! of up to 11 bytes is its own key, and finding it reads one slot and nothing else:
//!
//! ```text
//! │ the token, or the hash of a longer one: 11 bytes │ length │ position: 4 bytes │
//! ```

use std::hash::BuildHasher;

use bytemuck::Zeroable;
use foldhash::fast::RandomState;

use crate::machine::memory;

/// The longest token that is its own key.
const SHORT: usize = 11;
/// The `tail` of a longer token's key. That of an empty slot is zero.
const LONG: u32 = u32::MAX;

#[derive(Clone, Copy, Zeroable)]
#[repr(align(16))]
struct Slot {
    head: u64,
    tail: u32,
    position: u32,
}

/// A token's key, and where the search for it starts.
#[derive(Clone, Copy)]
pub(super) struct Probe {
    head: u64,
    tail: u32,
    home: u32,
}

/// A hash table that never grows.
#[derive(Clone)]
pub(super) struct Index {
    slots: Box<[Slot]>,
    len: usize,
    hasher: RandomState,
}

impl Index {
    pub(super) fn with_capacity(tokens: usize) -> Self {
        Self { slots: memory::zeroed(2 * tokens + 2), len: 0, hasher: RandomState::default() }
    }

    /// The number of different tokens.
    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn is_full(&self) -> bool {
        2 * self.len >= self.slots.len()
    }

    /// Starts loading the token's slot, so that several searches can wait for memory at once.
    #[inline]
    pub(super) fn probe(&self, token: &str) -> Probe {
        let (bytes, len) = (token.as_bytes(), token.len());
        let word = |at: usize| bytemuck::pod_read_unaligned::<[u8; 4]>(&bytes[at..at + 4]);
        let word = |at| u32::from_le_bytes(word(at));
        let pair = |first, second| u64::from(word(first)) << 32 | u64::from(word(second));
        let length = (len as u32).wrapping_add(1) << 24;
        // Reads overlap rather than stop short. Beside the length, that loses nothing.
        let (head, tail) = match len {
            0 => (0, length),
            1..4 => {
                (u32::from_le_bytes([bytes[0], bytes[len / 2], bytes[len - 1], 0]).into(), length)
            }
            4..8 => (pair(0, len - 4), length),
            8..=SHORT => (pair(0, 4), length | word(len - 4) >> 8),
            _ => (self.hasher.hash_one(token), LONG),
        };
        let home = ((self.hasher.hash_one((head, tail)) >> 32) * self.slots.len() as u64) >> 32;
        memory::prefetch(&self.slots, home as usize);
        Probe { head, tail, home: home as u32 }
    }

    /// The token's position. `holds` says whether a position has this very token.
    #[inline]
    pub(super) fn find(&self, probe: Probe, holds: impl Fn(u32) -> bool) -> Option<u32> {
        let slot = self.slots[self.search(probe, holds)];
        (slot.tail != 0).then_some(slot.position)
    }

    /// Sets the token's position. The index must not be full.
    #[inline]
    pub(super) fn insert(&mut self, probe: Probe, position: u32, holds: impl Fn(u32) -> bool) {
        let slot = &mut self.slots[self.search(probe, holds)];
        self.len += usize::from(slot.tail == 0);
        *slot = Slot { head: probe.head, tail: probe.tail, position };
    }

    /// The slot that has the token, or the empty one where it belongs.
    #[inline]
    fn search(&self, Probe { head, tail, home }: Probe, holds: impl Fn(u32) -> bool) -> usize {
        let mut at = home as usize;
        loop {
            let slot = self.slots[at];
            let has_key = (slot.head == head) & (slot.tail == tail);
            if has_key && (tail != LONG || holds(slot.position)) || slot.tail == 0 {
                return at;
            }
            at = if at + 1 == self.slots.len() { 0 } else { at + 1 };
        }
    }
}
