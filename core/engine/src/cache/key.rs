//! Words as keys of two machine words, which are compared and hashed without a loop.
//!
//! ```text
//! │ the word, filled up with 0xFF, which UTF-8 lacks │      a short word is its own key
//! │ hash: 8 bytes          │ length: 8 bytes         │      a longer one may share its key
//! ```

use std::hash::BuildHasher;

use bytemuck::{Pod, Zeroable};
use foldhash::fast::FixedState;

use crate::machine::simd::{self, Block, Kernel};
use crate::machine::slot::{self, Halves};

/// The longest word that is its own key.
pub const SHORT: usize = 15;

/// The number of keys that are made together.
pub const GROUP: usize = 128;

/// A word's key. Its second half is more than one, as a slot requires.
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
            return bytemuck::cast(simd::head(text, [start, end]));
        }
        let word = &text[start as usize..end as usize];
        Self(FixedState::default().hash_one(word), word.len() as u64)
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

    /// Its top bits are the good ones. It is the same with the flag as without.
    #[inline(always)]
    pub fn hash(self) -> u64 {
        slot::hash([self.0, self.1])
    }
}

/// The keys of a group of words, except that a long word has that of the empty one.
pub struct Keys([Halves; GROUP]);

impl Default for Keys {
    #[inline(always)]
    fn default() -> Self {
        Self([[0; 2]; GROUP])
    }
}

impl Keys {
    /// Makes the keys of `words`.
    pub fn make(&mut self, text: &[u8], words: &[[u32; 2]]) {
        simd::level().run(Make { keys: self, text, words });
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> Key {
        Key(self.0[index][0], self.0[index][1])
    }
}

/// As [`Keys::make`], inside a kernel.
#[inline(always)]
pub fn make_short<B: Block>(text: &[u8], words: &[[u32; 2]], keys: &mut [Halves]) {
    let (eights, rest) = words.as_chunks();
    for (words, keys) in eights.iter().zip(keys.as_chunks_mut().0) {
        B::heads(text, words, keys);
    }
    for (&word, key) in rest.iter().zip(&mut keys[8 * eights.len()..]) {
        *key = simd::head(text, word);
    }
}

struct Make<'a> {
    keys: &'a mut Keys,
    text: &'a [u8],
    words: &'a [[u32; 2]],
}

impl Kernel for Make<'_> {
    type Output = ();

    #[inline(always)]
    fn run<B: Block>(self) {
        make_short::<B>(self.text, self.words, &mut self.keys.0);
    }
}
