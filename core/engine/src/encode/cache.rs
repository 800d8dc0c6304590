//! The tokens of the words that one worker has met.
//!
//! A word of up to 15 bytes is its own key, and up to four tokens sit beside it, so the usual
//! look-up reads half a cache line and nothing else:
//!
//! ```text
//! │ word, padded with zeroes: 15 bytes │ length │ lane │ lane │ lane │ lane │
//!   a lane:  │ token count (first lane only): 4 bits │ token's end: 4 bits │ id: 24 bits │
//! ```
//!
//! Other results are records in an arena. A longer word is keyed by its hash, and its record holds
//! its bytes, which are compared. The table grows with use up to a fixed size; when that is full,
//! or the arena is, everything is forgotten. Frequent words come back first, and so win the slots
//! that are probed first.

use std::hash::BuildHasher;

use bytemuck::{Pod, Zeroable};
use foldhash::fast::RandomState;

use crate::memory;
use crate::model::Piece;

/// The longest word that is its own key.
const SHORT: usize = 15;
/// The longest word that is kept.
pub const LONGEST: usize = 255;

const FIRST_SLOTS: usize = 1 << 10;
/// 32 MB.
const MOST_SLOTS: usize = 1 << 20;
/// 16 MB.
const MOST_ARENA: usize = 1 << 22;

const ID_MASK: u32 = (1 << 24) - 1;
/// In place of a count: the second lane has the start of a record, and the third its count.
const IN_ARENA: u32 = 15;

/// A word's key. No word has the key zero, which marks an empty slot.
#[derive(Clone, Copy, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Key([u64; 2]);

/// For each length, the bytes of a key that are text.
const KEY_MASKS: [[u64; 2]; SHORT + 1] = {
    let mut masks = [[0; 2]; SHORT + 1];
    let mut len = 0;
    while len <= SHORT {
        let mask = (1_u128 << (8 * len)) - 1;
        masks[len] = [mask as u64, (mask >> 64) as u64];
        len += 1;
    }
    masks
};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(32))]
struct Slot {
    key: Key,
    lanes: [u32; 4],
}

/// Up to four tokens that follow each other from their word's start.
#[derive(Clone, Copy)]
pub struct Inline([u32; 4]);

impl Inline {
    #[inline(always)]
    pub fn count(self) -> usize {
        (self.0[0] >> 28) as usize
    }

    #[inline(always)]
    pub fn ids(self) -> [u32; 4] {
        self.0.map(|lane| lane & ID_MASK)
    }

    #[inline(always)]
    pub fn ends(self) -> [u32; 4] {
        self.0.map(|lane| lane >> 24 & 0xF)
    }
}

/// What the cache has for a word.
pub enum Found<'a> {
    Inline(Inline),
    /// The ids, and each one's start and end in the word.
    Record(&'a [u32], &'a [[u16; 2]]),
}

pub struct Cache {
    slots: Box<[Slot]>,
    used: usize,
    /// Records: a long word's bytes, if it is one, then the ids, then their spans.
    arena: Vec<u32>,
    /// Random, so that no text can be made to collide.
    seeds: [u64; 2],
    hasher: RandomState,
}

impl Default for Cache {
    fn default() -> Self {
        let hasher = RandomState::default();
        let seeds = [hasher.hash_one(0), hasher.hash_one(1)];
        Self { slots: memory::zeroed(FIRST_SLOTS), used: 0, arena: Vec::new(), seeds, hasher }
    }
}

impl Cache {
    /// The key of the word from `start` to `end` of `text`, and its hash.
    #[inline(always)]
    pub fn key(&self, text: &[u8], start: usize, end: usize) -> (Key, u32) {
        let len = end.wrapping_sub(start);
        let key = match text.get(start..start + 16) {
            Some(bytes) if len <= SHORT => short_key(bytemuck::pod_read_unaligned(bytes), len),
            _ => self.awkward_key(&text[start..end]),
        };
        (key, self.hash(key))
    }

    #[inline(never)]
    fn awkward_key(&self, word: &[u8]) -> Key {
        if word.len() > SHORT {
            let hash = if word.len() > LONGEST { 0 } else { self.hasher.hash_one(word) };
            return Key([hash, u64::MAX << 56 | word.len() as u64]);
        }
        let mut padded = [0; 16];
        padded[..word.len()].copy_from_slice(word);
        short_key(bytemuck::cast(padded), word.len())
    }

    #[inline(always)]
    fn hash(&self, Key([low, high]): Key) -> u32 {
        let product = u128::from(low ^ self.seeds[0]) * u128::from(high ^ self.seeds[1]);
        ((product >> 64) as u64 ^ product as u64).rotate_left(32) as u32
    }

    #[inline(always)]
    fn home(&self, hash: u32) -> usize {
        hash as usize & (self.slots.len() - 1)
    }

    #[inline(always)]
    pub fn prefetch(&self, hash: u32) {
        memory::prefetch(&self.slots[self.home(hash)]);
    }

    /// The word's tokens, if they are inline in the first slot probed, as nearly all are.
    #[inline(always)]
    pub fn peek(&self, key: Key, hash: u32) -> Option<Inline> {
        let slot = &self.slots[self.home(hash)];
        let tokens = Inline(slot.lanes);
        let differences = (slot.key.0[0] ^ key.0[0]) | (slot.key.0[1] ^ key.0[1]);
        (differences == 0 && tokens.count() <= 4).then_some(tokens)
    }

    /// The word's tokens, wherever they are.
    #[inline(always)]
    pub fn get(&self, key: Key, hash: u32, word: &[u8]) -> Option<Found<'_>> {
        let slot = &self.slots[self.probe(key, hash)];
        let [head, start, count, _] = slot.lanes;
        if slot.key != key {
            return None;
        } else if head >> 28 != IN_ARENA {
            return Some(Found::Inline(Inline(slot.lanes)));
        }
        let (stored, record) = self.arena[start as usize..].split_at(stored_len(word));
        let (ids, spans) = record[..2 * count as usize].split_at(count as usize);
        let is_word =
            word.len() <= SHORT || bytemuck::cast_slice::<_, u8>(stored).starts_with(word);
        is_word.then(|| Found::Record(ids, bytemuck::cast_slice(spans)))
    }

    /// Keeps the tokens of `word`. Those with the id `verbatim` are kept out of line.
    pub fn insert(
        &mut self,
        key: Key,
        hash: u32,
        word: &[u8],
        pieces: &[Piece],
        verbatim: Option<u32>,
    ) {
        if word.len() > LONGEST || pieces.last().is_some_and(|last| last.end > u16::MAX.into()) {
            return;
        }
        self.make_room(stored_len(word) + 2 * pieces.len());
        let lanes = inline(word, pieces, verbatim).unwrap_or_else(|| {
            let (start, stored) = (self.arena.len(), stored_len(word));
            if stored > 0 {
                self.arena.resize(start + stored, 0);
                bytemuck::cast_slice_mut(&mut self.arena[start..])[..word.len()]
                    .copy_from_slice(word);
            }
            self.arena.extend(pieces.iter().map(|piece| piece.id));
            let span =
                |piece: &Piece| bytemuck::cast::<_, u32>([piece.start as u16, piece.end as u16]);
            self.arena.extend(pieces.iter().map(span));
            [IN_ARENA << 28, start as u32, pieces.len() as u32, 0]
        });
        self.slots[self.probe(key, hash)] = Slot { key, lanes };
        self.used += 1;
    }

    /// The slot that has `key`, or the empty one where it belongs.
    #[inline(always)]
    fn probe(&self, key: Key, hash: u32) -> usize {
        let mut index = self.home(hash);
        while self.slots[index].key != key && self.slots[index].key.0[1] != 0 {
            index = (index + 1) & (self.slots.len() - 1);
        }
        index
    }

    #[inline(always)]
    fn make_room(&mut self, record: usize) {
        let crowded =
            self.used >= self.slots.len() / if self.slots.len() < MOST_SLOTS { 4 } else { 2 };
        if self.arena.len() + record > MOST_ARENA || crowded && self.slots.len() == MOST_SLOTS {
            self.slots.fill(Slot::zeroed());
            self.arena.clear();
            self.used = 0;
        } else if crowded {
            self.grow();
        }
        if self.arena.len() + record > self.arena.capacity() {
            let wanted = (4 * self.arena.capacity()).clamp(1 << 12, MOST_ARENA) - self.arena.len();
            memory::reserve(&mut self.arena, wanted);
        }
    }

    #[cold]
    fn grow(&mut self) {
        let larger = memory::zeroed(self.slots.len() * 4);
        for slot in
            std::mem::replace(&mut self.slots, larger).iter().filter(|slot| slot.key.0[1] != 0)
        {
            self.slots[self.probe(slot.key, self.hash(slot.key))] = *slot;
        }
    }

    /// The memory that it holds.
    #[cfg(test)]
    pub fn bytes(&self) -> usize {
        size_of_val(&*self.slots) + self.arena.capacity() * size_of::<u32>()
    }
}

#[inline(always)]
fn short_key(bytes: [u64; 2], len: usize) -> Key {
    let ([low, high], [low_mask, high_mask]) = (bytes.map(u64::from_le), KEY_MASKS[len]);
    Key([low & low_mask, high & high_mask | (len as u64) << 56])
}

/// How much of a record the word's own bytes take.
#[inline(always)]
fn stored_len(word: &[u8]) -> usize {
    if word.len() > SHORT { word.len().div_ceil(4) } else { 0 }
}

fn inline(word: &[u8], pieces: &[Piece], verbatim: Option<u32>) -> Option<[u32; 4]> {
    if word.len() > SHORT || pieces.len() > 4 {
        return None;
    }
    let (mut lanes, mut end) = ([(pieces.len() as u32) << 28, 0, 0, 0], 0);
    for (lane, piece) in lanes.iter_mut().zip(pieces) {
        if piece.id > ID_MASK
            || Some(piece.id) == verbatim
            || piece.start != end
            || piece.end > SHORT as u32
        {
            return None;
        }
        end = piece.end;
        *lane |= end << 24 | piece.id;
    }
    Some(lanes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_stays_within_its_bound_and_keeps_the_latest_word() {
        let mut cache = Cache::default();
        for number in 0..1_500_000_u32 {
            let word = number.to_string().repeat(1 + number as usize % 4).into_bytes();
            let pieces = vec![Piece { id: number, start: 0, end: 1 }; 1 + number as usize % 2];
            let (key, hash) = cache.key(&word, 0, word.len());
            cache.insert(key, hash, &word, &pieces, None);
            let id = match cache.get(key, hash, &word) {
                Some(Found::Inline(tokens)) => tokens.ids()[0],
                Some(Found::Record(ids, _)) => ids[0],
                None => panic!("{number} was lost"),
            };
            assert_eq!(id, number);
        }
        assert!(cache.bytes() <= 48 << 20);
    }
}
