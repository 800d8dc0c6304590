//! The tokens of the words that one worker has met.
//!
//! A short word's slot has its [key](super::key) and up to four tokens, so the usual look-up reads
//! half a cache line and nothing else. Other results are records in an arena. A long word's record
//! holds its bytes, which are compared.
//!
//! Both grow with use up to a fixed size. A word has two slots to choose from, and takes one from
//! another word if it must, so no text can make a look-up slow. A full arena is emptied.

pub(crate) mod entry;
pub(crate) mod key;

use bytemuck::Zeroable;

use self::entry::{Entry, ID_MASK, Place, Record, in_a_row, lane};
use self::key::{GROUP, Key, Keys, SHORT};
use crate::Result;
use crate::machine::simd::{Block, WIDTH, positions};
use crate::machine::{allocation, memory};
use crate::stages::model::Token;
use crate::stages::split::Words;

/// The longest word that is kept.
pub const LONGEST: usize = 255;

const FIRST_BUCKETS: usize = 1 << 9;
/// Up to here it takes no huge page.
const SMALL_BUCKETS: usize = 1 << 14;
/// 32 MB.
const MOST_BUCKETS: usize = 1 << 19;
/// 16 MB.
const MOST_ARENA: usize = 1 << 22;
/// No record is longer.
const LONGEST_RECORD: usize = 2 * LONGEST;

#[derive(Clone, Copy, Zeroable)]
struct Slot {
    /// Flagged unless the entry is inline, so that one comparison tells whether it is the answer.
    key: Key,
    entry: Entry,
}

impl Slot {
    #[inline(always)]
    fn new(key: Key, entry: Entry) -> Self {
        Self { key: if entry.inline().is_some() { key } else { key.flagged() }, entry }
    }
}

/// One cache line. A new word goes second, and comes first when it is met again.
#[derive(Clone, Copy, Zeroable)]
#[repr(align(64))]
struct Bucket([Slot; 2]);

pub struct Cache {
    /// It grows to one part in this many of the most.
    divisor: usize,
    buckets: Vec<Bucket>,
    /// The number of slots in use.
    used: usize,
    arena: Vec<u32>,
    /// Counts the times that the arena was emptied, from one.
    era: u32,
}

#[inline(always)]
fn home(key: Key, buckets: &[Bucket]) -> usize {
    (key.hash() >> (u64::BITS - buckets.len().trailing_zeros())) as usize
}

impl Cache {
    /// For [`new`](Self::new): an eighth of the usual size.
    pub const SMALL: usize = 8;

    /// One that grows to one part in `divisor` of the most, which is 48 MB.
    pub fn new(divisor: usize) -> Self {
        let buckets = vec![Bucket::zeroed(); FIRST_BUCKETS];
        Self { divisor, buckets, used: 0, arena: Vec::new(), era: 1 }
    }

    /// Copies the entry that comes first in each word's bucket. Lists the words for which that
    /// is not their inline tokens, which are few, and gives their number.
    #[inline(always)]
    pub fn peek<B: Block>(
        &self,
        text: &[u8],
        words: &[[u32; 2]],
        entries: &mut [Entry; Words::CAPACITY],
        open: &mut [u16; Words::CAPACITY],
    ) -> usize {
        let (buckets, mut count) = (&*self.buckets, 0);
        assert!(!buckets.is_empty() && words.len() <= Words::CAPACITY);
        let (mut keys, mut slots) = (Keys::default(), [&buckets[0].0[0]; GROUP]);
        let groups = words.chunks(GROUP).zip(entries.as_chunks_mut::<GROUP>().0);
        for ((words, entries), base) in groups.zip((0..).step_by(GROUP)) {
            keys.make(text, words);
            let slots = &mut slots[..words.len()];
            for (index, slot) in slots.iter_mut().enumerate() {
                *slot = &buckets[home(keys.get(index), buckets) & (buckets.len() - 1)].0[0];
            }
            // A prefetch that misses the TLB holds up all behind it, so they are made side by side.
            slots.iter().for_each(|&slot| memory::prefetch_far(std::slice::from_ref(slot), 0));
            let mut is_open = [0; GROUP];
            for (index, slot) in slots.iter().enumerate() {
                (entries[index], is_open[index]) =
                    (slot.entry, u8::from(slot.key != keys.get(index)));
            }
            for (block, base) in is_open.as_chunks().0.iter().zip((base..).step_by(WIDTH)) {
                for index in positions(B::load(block).equal(1)) {
                    open[count % Words::CAPACITY] = base + index as u16;
                    count += 1;
                }
            }
        }
        count
    }

    #[inline(always)]
    pub fn prefetch(&self, key: Key) {
        memory::prefetch_far(&self.buckets, home(key, &self.buckets));
    }

    #[inline(always)]
    pub fn prefetch_record(&self, entry: Entry) {
        let Record { start, count, .. } = entry.as_record();
        memory::prefetch_far(&self.arena, start as usize);
        memory::prefetch_far(&self.arena, start as usize + count as usize + 4);
    }

    /// Gets ready for this many new words. Earlier records are void after it.
    #[inline(always)]
    pub fn make_room(&mut self, words: usize) {
        let wanted = (self.used + self.used / 8 + words).min(MOST_BUCKETS / self.divisor);
        // A cache that gets no memory works on at the size that it has.
        while self.buckets.len() < wanted && self.grow().is_ok() {}
        if self.is_arena_full() {
            self.arena.clear();
            self.era += 1;
        }
    }

    /// Sets `entry` to the key's, and says whether there was one. If not, the key gets `entry`
    /// until it is [`fill`](Self::fill)ed. A record that is found may be another long word's.
    #[inline(always)]
    pub fn get_or_claim(&mut self, key: Key, entry: &mut Entry) -> bool {
        let home = home(key, &self.buckets);
        let [first, second] = &mut self.buckets[home].0;
        if second.key.is_same(key) {
            std::mem::swap(first, second);
        }
        if !first.key.is_same(key) {
            self.used += usize::from(second.key.is_zero());
            *(if first.key.is_zero() { first } else { second }) = Slot::new(key, *entry);
            return false;
        }
        if matches!(first.entry.place(), Place::Record(record) if record.era != self.era) {
            first.entry = *entry;
            return false;
        }
        *entry = first.entry;
        true
    }

    /// Whether a record that was found for the key of a long `word` is that word's.
    #[inline(always)]
    pub fn is_record_of(&self, Record { start, count, .. }: Record, word: &[u8]) -> bool {
        bytemuck::cast_slice(&self.arena[(start + count) as usize..]).starts_with(word)
    }

    #[inline(always)]
    pub fn read(&self, record: Record) -> impl ExactSizeIterator<Item = Token> {
        in_a_row(self.arena[record.start as usize..][..record.count as usize].iter().copied())
    }

    /// Gives a key that was claimed its entry, if it has not lost its slot since.
    #[inline(always)]
    pub fn fill(&mut self, key: Key, entry: Entry) {
        let home = home(key, &self.buckets);
        let slots = &mut self.buckets[home].0;
        let slot = &mut slots[usize::from(slots[1].key.is_same(key))];
        if slot.key.is_same(key) {
            *slot = Slot::new(key, entry);
        }
    }

    /// An entry with the tokens of `word`, unless they are too odd to keep. Those with the id
    /// `verbatim` are kept out of line.
    #[inline(always)]
    pub fn store(&mut self, word: &[u8], tokens: &[Token], verbatim: Option<u32>) -> Option<Entry> {
        let (mut end, mut is_usual) = (0, tokens.len() <= LONGEST + 1);
        let mut fits = word.len() <= SHORT && (1..=4).contains(&tokens.len());
        for token in tokens {
            is_usual &= (token.id <= ID_MASK) & (token.start == end);
            fits &= Some(token.id) != verbatim;
            end = token.end;
        }
        if !is_usual || end as usize > word.len() {
            return None;
        }
        if fits {
            return Some(Entry::of_tokens(tokens));
        } else if self.is_arena_full() {
            return None;
        }
        let start = self.arena.len();
        if start + LONGEST_RECORD > self.arena.capacity() {
            let wanted = (8 * self.arena.capacity()).clamp(1 << 13, MOST_ARENA / self.divisor);
            allocation::reserve(&mut self.arena, wanted - start).ok()?;
        }
        self.arena.extend(tokens.iter().map(lane));
        if word.len() > SHORT {
            let at = self.arena.len();
            self.arena.resize(at + word.len().div_ceil(4), 0);
            bytemuck::cast_slice_mut(&mut self.arena[at..])[..word.len()].copy_from_slice(word);
        }
        Some(Record { start: start as u32, count: tokens.len() as u32, era: self.era }.into())
    }

    #[inline(always)]
    fn is_arena_full(&self) -> bool {
        self.arena.len() + LONGEST_RECORD > MOST_ARENA / self.divisor
    }

    /// Doubles the table where it lies, since new pages are slow to touch for the first time.
    #[cold]
    fn grow(&mut self) -> Result<()> {
        let len = self.buckets.len();
        if 2 * len > self.buckets.capacity() {
            let mut roomy = Vec::new();
            let most =
                if len < SMALL_BUCKETS { SMALL_BUCKETS } else { MOST_BUCKETS / self.divisor };
            allocation::reserve(&mut roomy, most)?;
            roomy.extend_from_slice(&self.buckets);
            self.buckets = roomy;
        }
        // Each bucket becomes two, so going backwards overwrites only what has been moved.
        self.buckets.resize(2 * len, Bucket::zeroed());
        for index in (0..len).rev() {
            let Bucket([first, second]) = self.buckets[index];
            let [first_home, second_home] =
                [home(first.key, &self.buckets) % 2, home(second.key, &self.buckets) % 2];
            let pair = &mut self.buckets[2 * index..][..2];
            pair.fill(Bucket::zeroed());
            pair[second_home].0[usize::from(first_home == second_home)] = second;
            pair[first_home].0[0] = first;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_that_take_each_others_slots_do_not_make_it_grow() {
        let mut cache = Cache::new(1);
        let words = Vec::from_iter((0..5_000).map(|number| format!("{number}")));
        let mut sizes = (0..40).map(|_| {
            for word in &words {
                cache.make_room(1);
                cache.get_or_claim(
                    Key::new(word.as_bytes(), [0, word.len() as u32]),
                    &mut Entry::missed(0),
                );
            }
            cache.buckets.len()
        });
        assert_eq!(sizes.nth(1), sizes.last());
    }

    #[test]
    fn it_stays_within_its_bound_and_keeps_the_latest_word() {
        let mut cache = Cache::new(1);
        for number in 0..1_500_000_u32 {
            let word = format!("{number},").repeat(1 + number as usize % 8).into_bytes();
            let token = Token { id: number, start: 0, end: 1 };
            let (key, mut entry) = (Key::new(&word, [0, word.len() as u32]), Entry::missed(0));
            cache.make_room(1);
            assert!(!cache.get_or_claim(key, &mut entry));
            let stored = cache.store(&word, &[token], None).unwrap();
            cache.fill(key, stored);
            assert!(cache.get_or_claim(key, &mut entry));
            match entry.place() {
                Place::Record(record) => {
                    assert!(cache.is_record_of(record, &word) && cache.read(record).eq([token]));
                }
                _ => assert!(entry.inline().unwrap().tokens().eq([token])),
            }
        }
        assert!(cache.era > 1);
        assert!(size_of_val(&*cache.buckets) + cache.arena.capacity() * 4 <= 48 << 20);
    }
}
