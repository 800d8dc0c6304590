//! Words as keys of two machine words, which are compared and hashed without a loop.
//!
//! ```text
//! │ the word, filled up with 0xFF, which UTF-8 lacks │      a short word is its own key
//! │ hash: 8 bytes          │ length: 8 bytes         │      a longer one may share its key
//! ```

use std::hash::BuildHasher;

use bytemuck::{Pod, Zeroable};
use foldhash::fast::FixedState;

/// The longest word that is its own key.
pub const SHORT: usize = 15;

/// The number of keys that are made together.
pub const GROUP: usize = 128;

/// A word's key. It is never zero.
#[derive(Clone, Copy, Eq, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Key(u64, u64);

impl PartialEq for Key {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        (self.0 ^ other.0) | (self.1 ^ other.1) == 0
    }
}

impl Key {
    /// The key of the word from `start` to `end` of `text`.
    #[inline(always)]
    pub fn new(text: &[u8], [start, end]: [u32; 2]) -> Self {
        if end - start <= SHORT as u32 {
            let [low, high] = bytes_from(text, start as usize);
            return Self::short(low, high, end - start);
        }
        let word = &text[start as usize..end as usize];
        Self(FixedState::default().hash_one(word), word.len() as u64)
    }

    /// From the 16 bytes at a word's start. A long word gets the key of the empty one.
    #[inline(always)]
    fn short(low: u64, high: u64, len: u32) -> Self {
        let bits = if len > SHORT as u32 { 0 } else { 8 * u64::from(len) };
        let filler = |bits: u64| if bits < 64 { u64::MAX << bits } else { 0 };
        Self(low | filler(bits), high | filler(bits.saturating_sub(64)))
    }

    #[inline(always)]
    pub fn is_zero(self) -> bool {
        self.1 == 0
    }

    /// A key that is the [`same`](Self::is_same) but, if it is a short word's, not equal.
    #[inline(always)]
    pub fn flagged(self) -> Self {
        Self(self.0, self.1 & u64::MAX >> 1)
    }

    #[inline(always)]
    pub fn is_same(self, other: Self) -> bool {
        self.flagged() == other.flagged()
    }

    /// The word of a short key, which is written into `room`.
    pub fn word(self, room: &mut [u8; SHORT + 1]) -> &[u8] {
        let bits = u128::from(self.1) << 64 | u128::from(self.0);
        *room = bits.to_le_bytes();
        // A word's last byte may have up to seven leading ones too, which the division drops.
        &room[..room.len() - bits.leading_ones() as usize / 8]
    }

    /// Its top bits are the good ones. Text can be made to collide in it.
    #[inline(always)]
    pub fn hash(self) -> u64 {
        let low = self.0.wrapping_mul(0x9E37_79B9_7F4A_7C15);
        // An even factor loses the flag.
        low.wrapping_add(self.1.wrapping_mul(0xD6E8_FEB8_6659_FD92))
    }
}

/// The keys of a group of words, in columns, so that the compiler makes several at once.
pub struct Keys {
    lows: [u64; GROUP],
    highs: [u64; GROUP],
}

impl Default for Keys {
    #[inline(always)]
    fn default() -> Self {
        Self { lows: [0; GROUP], highs: [0; GROUP] }
    }
}

impl Keys {
    /// Makes the keys of `words`, except that a long word gets that of the empty one.
    #[inline(always)]
    pub fn make(&mut self, text: &[u8], words: &[[u32; 2]]) {
        for (&[start, _], (low, high)) in
            words.iter().zip(self.lows.iter_mut().zip(&mut self.highs))
        {
            [*low, *high] = bytes_from(text, start as usize);
        }
        for (&[start, end], (low, high)) in
            words.iter().zip(self.lows.iter_mut().zip(&mut self.highs))
        {
            Key(*low, *high) = Key::short(*low, *high, end.wrapping_sub(start));
        }
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> Key {
        Key(self.lows[index], self.highs[index])
    }
}

/// Tells the compiler which way the hot loop goes.
#[cold]
fn past_the_end() {}

/// The 16 bytes from `start` on, with zeroes past the end of `text`.
#[inline(always)]
fn bytes_from(text: &[u8], start: usize) -> [u64; 2] {
    if let Some(bytes) = text.get(start..start + 16) {
        let [low, high] = bytemuck::pod_read_unaligned(bytes);
        return [u64::from_le(low), u64::from_le(high)];
    }
    past_the_end();
    let lacking = (start + 16 - text.len()) as u32;
    let bytes = match text.last_chunk() {
        Some(&last) => u128::from_le_bytes(last).unbounded_shr(8 * lacking),
        None => text[start..].iter().rfold(0, |bytes, &byte| bytes << 8 | u128::from(byte)),
    };
    [bytes as u64, (bytes >> 64) as u64]
}
