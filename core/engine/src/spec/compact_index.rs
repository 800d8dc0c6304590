//! From a token to its position, in a quarter of the [usual index](super::index)'s room.
//!
//! This is the one that a compiled file holds. A slot has only a few bits of the token's hash, so a
//! look-up also reads the token itself:
//!
//! ```text
//! │ 1 │ hash: 7 bits │ position: 24 bits │
//! ```

use crate::limits::MAX_VOCABULARY;
use crate::tables::{Reader, Stored, Table, Writer, has_short_runs, hash_bytes};

const POSITION: u32 = MAX_VOCABULARY as u32 - 1;

#[derive(Clone)]
pub(super) struct CompactIndex {
    slots: Table<u32>,
    seed: u64,
    /// The number of different tokens.
    pub(super) len: usize,
}

impl CompactIndex {
    /// For the tokens at positions below `count`. Of two that are equal, the later is found.
    pub(super) fn new<'a>(count: usize, token_at: impl Fn(u32) -> &'a str, seed: u64) -> Self {
        let mut slots = vec![0; 2 * count + 1];
        for position in 0..count as u32 {
            let token = token_at(position);
            let (at, tag) = search(&slots, seed, token, |old| token_at(old) == token);
            slots[at] = tag | position;
        }
        Self { len: slots.iter().filter(|&&slot| slot != 0).count(), slots: slots.into(), seed }
    }

    /// Whether it is safe to use for `count` tokens.
    pub(super) fn is_sound(&self, count: usize) -> bool {
        self.len <= count && has_short_runs(&self.slots, |&slot| slot == 0)
    }

    /// The token's position. `holds` says whether a position, which may be any number, has it.
    #[inline]
    pub(super) fn find(&self, token: &str, holds: impl Fn(u32) -> bool) -> Option<u32> {
        let slot = self.slots[search(&self.slots, self.seed, token, holds).0];
        (slot != 0).then_some(slot & POSITION)
    }
}

/// The slot that has the token, or the empty one where it belongs, and the top bits for it.
#[inline]
fn search(slots: &[u32], seed: u64, token: &str, holds: impl Fn(u32) -> bool) -> (usize, u32) {
    let hash = hash_bytes(seed, token.as_bytes());
    let tag = hash as u32 & !POSITION | 1 << 31;
    let mut at = (((hash >> 32) * slots.len() as u64) >> 32) as usize;
    while slots[at] != 0 && !(slots[at] & !POSITION == tag && holds(slots[at] & POSITION)) {
        at = if at + 1 == slots.len() { 0 } else { at + 1 };
    }
    (at, tag)
}

impl Stored for CompactIndex {
    fn write(&self, out: &mut Writer) {
        out.value(&[self.seed, self.len as u64]);
        out.array(&self.slots);
    }

    fn read(input: &mut Reader) -> Option<Self> {
        let [seed, len]: [u64; 2] = input.value()?;
        Some(Self { slots: input.array()?, seed, len: len.try_into().ok()? })
    }
}
