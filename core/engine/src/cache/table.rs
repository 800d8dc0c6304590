//! A hash table of words that only ever gains entries, so threads share it without a lock.
//!
//! A word lies in its home slot or soon after it. The first to come gets the home slot, and that
//! tends to be the most frequent. A word that finds no free slot nearby is left out, so no text
//! can make a look-up slow.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use bytemuck::cast;

use super::Additions;
use super::entry::{Entry, Record};
use super::key::{self, Key};
use super::record::{self, Recorded};
use crate::Result;
use crate::machine::pages::Pages;
use crate::machine::simd::{Block, low_bits, positions};
use crate::machine::slot::{Halves, Slot, home};
use crate::machine::{allocation, memory};
use crate::stages::split::Words;

/// How far from its home a word may lie.
const REACH: usize = 32;
/// While a word is searched for or placed, the slots of so many more are being loaded.
const AHEAD: usize = 16;

/// How much of a table is taken, or how much it can take.
#[derive(Clone, Copy, Default)]
pub struct Load {
    pub words: usize,
    /// In units of eight bytes.
    pub records: usize,
}

impl Load {
    /// What a table of so many slots can take: half of those, and an arena of half their size.
    fn most(slots: usize) -> Self {
        Self { words: slots / 2, records: 2 * slots }
    }

    pub fn fits(self, slots: usize) -> bool {
        let most = Self::most(slots);
        self.words <= most.words && self.records <= most.records
    }
}

pub struct Table {
    /// A key is flagged if its record needs a prefetch, so one comparison tells if a word is done.
    slots: Pages<Slot>,
    /// The [records](record), which are written before the slots that point to them.
    arena: Vec<AtomicU64>,
    taken: Taken,
}

/// On a cache line of its own, since readers have no use for it.
#[derive(Default)]
#[repr(align(128))]
struct Taken {
    words: AtomicUsize,
    records: AtomicUsize,
}

/// What the home slots hold for each word of a batch.
#[derive(bytemuck::Zeroable)]
pub struct Glance {
    pub entries: [Entry; Words::CAPACITY],
    /// Two bits for each word, which are clear if its entry is ready to be written out.
    doubts: [u8; Words::CAPACITY / 4],
}

impl Glance {
    /// Of the first `count` words, the ones whose entries are not yet theirs. They are few.
    #[inline(always)]
    pub fn each_open(&self, count: usize, mut each: impl FnMut(usize)) {
        for (doubts, base) in self.doubts.as_chunks().0.iter().zip((0..count).step_by(32)) {
            let doubts = u64::from_le_bytes(*doubts) & low_bits(2 * (count - base));
            positions((doubts | doubts >> 1) & 0x5555_5555_5555_5555)
                .for_each(|at| each(base + at / 2));
        }
    }
}

/// The keys of a group of words, and their home slots.
struct Probes<'a, const N: usize> {
    keys: [Halves; N],
    homes: [&'a Slot; N],
}

impl Table {
    /// An empty one. The number of `slots` is a power of two.
    pub fn new(slots: usize) -> Result<Self> {
        let arena = allocation::untouched(Load::most(slots).records + record::OVERRUN)?;
        Ok(Self { slots: Pages::zeroed(slots)?, arena, taken: Taken::default() })
    }

    /// A larger one with the same words.
    pub fn grown(&self, slots: usize) -> Result<Self> {
        let (grown, mut words) = (Self::new(slots)?, 0);
        for (key, entry) in self.slots.iter().filter_map(Slot::read) {
            grown.place(cast(key), cast(entry));
            words += 1;
        }
        // Whatever record those slots point to is complete by now.
        let records = self.load().records;
        for (new, old) in grown.arena.iter().zip(&self.arena[..records]) {
            new.store(old.load(Relaxed), Relaxed);
        }
        let taken = Taken { words: words.into(), records: records.into() };
        Ok(Self { taken, ..grown })
    }

    pub fn slots(&self) -> usize {
        self.slots.len()
    }

    /// What it holds, or has promised room to.
    pub fn load(&self) -> Load {
        let Taken { words, records } = &self.taken;
        Load { words: words.load(Relaxed), records: records.load(Relaxed) }
    }

    /// Adds the words, unless there is no room for them.
    pub fn add(&self, additions: &Additions) -> bool {
        let take = |taken: &AtomicUsize, more: usize, most: usize| {
            taken.fetch_update(Relaxed, Relaxed, |len| Some(len + more).filter(|&len| len <= most))
        };
        let (more, most) = (additions.load(), Load::most(self.slots()));
        let start = take(&self.taken.words, more.words, most.words)
            .and_then(|_| take(&self.taken.records, more.records, most.records));
        let Ok(start) = start else { return false };
        for (cell, &part) in self.arena[start..].iter().zip(&additions.records) {
            cell.store(part, Relaxed);
        }
        // The model's work has pushed the slots out of the processor's cache.
        for (key, entry) in self.prefetching(&additions.entries) {
            let moved = || entry.as_record().moved_by(start).into();
            self.place(key, entry.inline().map_or_else(moved, |_| entry));
        }
        true
    }

    #[inline(always)]
    fn place(&self, key: Key, entry: Entry) {
        self.near_home(key).any(|slot| match slot.key() {
            // Another thread may have met the word too.
            Some(other) => key.is_same(cast(other)),
            None => slot.fill(cast(key), cast(entry)),
        });
    }

    /// The entry of a key. A record that is found may be another long word's.
    #[inline(always)]
    pub fn get(&self, key: Key) -> Option<Entry> {
        let mut taken = self.near_home(key).map_while(|slot| Some((slot.key()?, slot)));
        taken.find(|&(other, _)| key.is_same(cast(other))).map(|(_, slot)| cast(slot.value()))
    }

    /// Reads the home slot of each word.
    #[inline(always)]
    pub fn glance<B: Block>(&self, text: &[u8], words: &[[u32; 2]], glance: &mut Glance) {
        // For a sentence, clearing large groups would take as long as the rest.
        match words.len() {
            ..=32 => self.glance_in_groups::<B, 16>(text, words, glance),
            _ => self.glance_in_groups::<B, 128>(text, words, glance),
        }
    }

    /// Each group of `N` words is fetched from memory while the one before is read.
    #[inline(always)]
    fn glance_in_groups<B: Block, const N: usize>(
        &self,
        text: &[u8],
        words: &[[u32; 2]],
        Glance { entries, doubts }: &mut Glance,
    ) {
        let probes = || Probes { keys: [[0; 2]; N], homes: [&self.slots[0]; N] };
        let (mut now, mut next) = (&mut probes(), &mut probes());
        let mut groups = words.chunks(N);
        let mut count = self.aim::<B, N>(text, groups.next(), now);
        now.homes[..count].iter().for_each(|&slot| memory::prefetch_far_item(slot));
        let outputs = entries.chunks_exact_mut(N).zip(doubts.chunks_exact_mut(N / 4));
        for (entries, doubts) in outputs.take(words.len().div_ceil(N)) {
            let next_count = self.aim::<B, N>(text, groups.next(), next);
            let entries = bytemuck::cast_slice_mut(entries).as_chunks_mut().0;
            let (homes, keys) = (now.homes.as_chunks().0, now.keys.as_chunks().0);
            for four in 0..count.div_ceil(4).min(N / 4) {
                next.homes[4 * four..][..4]
                    .iter()
                    .for_each(|&slot| memory::prefetch_far_item(slot));
                doubts[four] = B::read_slots(homes[four], &keys[four], &mut entries[four]);
            }
            std::mem::swap(&mut now, &mut next);
            count = next_count;
        }
    }

    /// Finds the homes of a group's words, and gives their number.
    #[inline(always)]
    fn aim<'a, B: Block, const N: usize>(
        &'a self,
        text: &[u8],
        words: Option<&[[u32; 2]]>,
        Probes { keys, homes }: &mut Probes<'a, N>,
    ) -> usize {
        let words = words.unwrap_or_default();
        key::make_short::<B>(text, words, keys);
        let eights = keys.as_chunks().0.iter().zip(homes.as_chunks_mut().0);
        for (keys, homes) in eights.take(words.len().div_ceil(8)) {
            B::homes(&self.slots, keys, homes);
        }
        words.len()
    }

    /// The `items`, each once the slots near its key's home are on their way from memory. Asking for
    /// all of those first would be in vain, since a processor drops what it has no room for.
    #[inline(always)]
    pub fn prefetching<T: Copy>(&self, items: &[(Key, T)]) -> impl Iterator<Item = (Key, T)> {
        let prefetch = |&(key, _): &(Key, T)| {
            let home = home(cast(key), &self.slots);
            memory::prefetch(&self.slots, home);
            memory::prefetch(&self.slots, home + 2);
        };
        let mut coming = items.iter();
        coming.by_ref().take(AHEAD).for_each(prefetch);
        items.iter().copied().inspect(move |_| coming.next().into_iter().for_each(prefetch))
    }

    #[inline(always)]
    pub fn prefetch_record(&self, Record { start, count }: Record) {
        memory::prefetch_far(&self.arena, start as usize);
        memory::prefetch_far(&self.arena, start as usize + count as usize / 2 + 3);
    }

    #[inline(always)]
    pub fn read(&self, Record { start, count }: Record) -> Recorded<'_> {
        Recorded::new(&self.arena[start as usize..], count as usize)
    }

    #[inline(always)]
    fn near_home(&self, key: Key) -> impl Iterator<Item = &Slot> {
        let (slots, home) = (&*self.slots, home(cast(key), &self.slots));
        (home..home + REACH).map(move |index| &slots[index & (slots.len() - 1)])
    }
}
