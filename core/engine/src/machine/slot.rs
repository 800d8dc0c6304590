//! A place for a key and its value, which is written once and which any thread reads without a lock.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use bytemuck::Zeroable;

/// Sixteen bytes.
pub type Halves = [u64; 2];

/// In place of a key's second half, which is never one of these.
const EMPTY: u64 = 0;
const CLAIMED: u64 = 1;

/// What the halves of a key are multiplied by. The second is even, so it loses the key's top bit.
pub(super) const FACTORS: Halves = [0x9E37_79B9_7F4A_7C15, 0xD6E8_FEB8_6659_FD92];

/// Its top bits are the good ones. Keys can be made to collide in it.
#[inline(always)]
pub fn hash([first, second]: Halves) -> u64 {
    first.wrapping_mul(FACTORS[0]).wrapping_add(second.wrapping_mul(FACTORS[1]))
}

/// Where the search for a key starts in `slots`, whose number is a power of two above one.
#[inline(always)]
pub fn home(key: Halves, slots: &[Slot]) -> usize {
    (hash(key) >> (u64::BITS - slots.len().trailing_zeros())) as usize & (slots.len() - 1)
}

/// The key's second half is written last, so a reader that sees it also sees the rest.
#[derive(Zeroable)]
#[repr(C, align(32))]
pub struct Slot {
    key: [AtomicU64; 2],
    value: [AtomicU64; 2],
}

impl Slot {
    /// The key, unless the slot is empty. One that is still being written equals no real key.
    #[inline(always)]
    pub fn key(&self) -> Option<Halves> {
        Some(self.any_key()).filter(|key| key[1] != EMPTY)
    }

    /// The same, with zeroes for an empty slot.
    #[inline(always)]
    pub fn any_key(&self) -> Halves {
        let second = self.key[1].load(Acquire);
        [self.key[0].load(Relaxed), second]
    }

    /// The value of the key that was read before.
    #[inline(always)]
    pub fn value(&self) -> Halves {
        [self.value[0].load(Relaxed), self.value[1].load(Relaxed)]
    }

    /// The key and value, if they have been written.
    #[inline(always)]
    pub fn read(&self) -> Option<(Halves, Halves)> {
        let key = self.any_key();
        (key[1] > CLAIMED).then(|| (key, self.value()))
    }

    /// Fills an empty slot, and says whether it was one.
    #[inline(always)]
    pub fn fill(&self, key: Halves, value: Halves) -> bool {
        debug_assert!(key[1] > CLAIMED);
        let is_ours = self.key[1].compare_exchange(EMPTY, CLAIMED, Relaxed, Relaxed).is_ok();
        if is_ours {
            self.value[0].store(value[0], Relaxed);
            self.value[1].store(value[1], Relaxed);
            self.key[0].store(key[0], Relaxed);
            self.key[1].store(key[1], Release);
        }
        is_ours
    }
}
