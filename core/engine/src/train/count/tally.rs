//! One thread's count of the words that it met last.
//!
//! A short word is packed into one integer and counted in the slot that it hashes to. Whatever it
//! pushes out, and every long word, is spelled for the model and queued for the shared counts.

use super::counts::{Queue, Shared};
use crate::encode::{Word, WordSplitter};

const SLOT_BITS: u32 = 16;

/// A word of up to 15 bytes, then zeros, then its length in the last byte.
type Key = [u64; 2];
const KEY_BYTES: usize = size_of::<Key>();

/// By length, the bits of a key that hold the word.
const MASKS: [u128; KEY_BYTES] = {
    let (mut masks, mut len) = ([0; KEY_BYTES], 0);
    while len < KEY_BYTES {
        masks[len] = (1 << (8 * len)) - 1;
        len += 1;
    }
    masks
};

#[derive(Clone, Copy, Default)]
struct Slot {
    key: Key,
    count: u64,
}

pub(super) struct Tally {
    slots: Box<[Slot; 1 << SLOT_BITS]>,
    spelled: String,
    queue: Queue,
}

impl Default for Tally {
    fn default() -> Self {
        let slots = vec![Slot::default(); 1 << SLOT_BITS].try_into().ok();
        let slots = slots.expect("the length is the array's");
        Self { slots, spelled: String::new(), queue: Queue::default() }
    }
}

impl Tally {
    /// Counts `word`, fastest if it is a slice of `text`.
    #[inline]
    pub fn count(&mut self, word: Word, text: &str, splitter: &WordSplitter, shared: &Shared) {
        let word = match word {
            Word::Raw(word) => word,
            Word::Added(token) => return self.queue.push(token, 1, shared),
        };
        if word.len() >= KEY_BYTES {
            return self.pass_on(word, 1, splitter, shared);
        }
        let key = pack(word, text.as_bytes());
        let hash = (key[0] ^ key[1].rotate_left(29)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let slot = &mut self.slots[(hash >> (u64::BITS - SLOT_BITS)) as usize];
        if slot.key == key {
            slot.count += 1;
        } else {
            let old = std::mem::replace(slot, Slot { key, count: 1 });
            self.evict(old, splitter, shared);
        }
    }

    /// Hands over everything.
    pub fn finish(mut self, splitter: &WordSplitter, shared: &Shared) {
        for index in 0..self.slots.len() {
            self.evict(self.slots[index], splitter, shared);
        }
        self.queue.flush(shared);
    }

    #[inline(never)]
    fn evict(&mut self, slot: Slot, splitter: &WordSplitter, shared: &Shared) {
        if slot.count > 0 {
            let bytes = slot.key.map(u64::to_le_bytes);
            let bytes = bytes.as_flattened();
            self.pass_on(&bytes[..bytes[KEY_BYTES - 1].into()], slot.count, splitter, shared);
        }
    }

    #[inline(never)]
    fn pass_on(&mut self, word: &[u8], count: u64, splitter: &WordSplitter, shared: &Shared) {
        self.spelled.clear();
        splitter.spell(word, &mut self.spelled);
        self.queue.push(&self.spelled, count, shared);
    }
}

#[inline]
fn pack(word: &[u8], text: &[u8]) -> Key {
    // One wide load and a mask cost less than a copy whose length cannot be predicted.
    let offset = word.as_ptr().addr().wrapping_sub(text.as_ptr().addr());
    let bytes = text.get(offset..).and_then(<[u8]>::first_chunk).copied().unwrap_or_else(|| {
        let mut bytes = [0; KEY_BYTES];
        bytes[..word.len()].copy_from_slice(word);
        bytes
    });
    let packed = u128::from_le_bytes(bytes) & MASKS[word.len()];
    [packed as u64, (packed >> 64) as u64 | (word.len() as u64) << 56]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_has_one_key_wherever_it_lies() {
        let text = b"the\0\0 quick brown fox jumps over it";
        for start in 0..text.len() {
            for end in start..text.len().min(start + KEY_BYTES) {
                assert_eq!(pack(&text[start..end], text), pack(&text[start..end], b""));
            }
        }
        assert_ne!(pack(b"the", b""), pack(b"the\0", b""));
    }
}
