//! How often each word occurs, in shards that threads fill side by side.

use std::cmp::Reverse;
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::Mutex;

use foldhash::quality::RandomState;
use hashbrown::HashTable;

use super::stages::Stages;
use crate::Result;
use crate::machine::memory;
use crate::spec::Spec;
use crate::train::watch::lock;

const SHARDS: usize = 64;
/// The bytes that wait for one shard before its lock is taken.
const QUEUE_BYTES: usize = 1 << 13;

/// A word's place in an arena, and its count.
#[derive(Clone)]
struct Entry {
    word: Range<usize>,
    count: u64,
}

#[derive(Clone, Default)]
struct Shard {
    text: String,
    entries: HashTable<Entry>,
}

impl Shard {
    fn insert(&mut self, word: &str, hash: u64, count: u64, hasher: &RandomState) {
        let Self { text, entries } = self;
        let is_word = |entry: &Entry| text.as_bytes()[entry.word.clone()] == *word.as_bytes();
        if let Some(entry) = entries.find_mut(hash, is_word) {
            entry.count = entry.count.saturating_add(count);
        } else {
            let entry = Entry { word: text.len()..text.len() + word.len(), count };
            text.push_str(word);
            entries.insert_unique(hash, entry, |entry| hasher.hash_one(&text[entry.word.clone()]));
        }
    }
}

/// The table takes a hash's lowest and highest bits, so the shard takes some from the middle.
fn shard_of(hash: u64) -> usize {
    (hash >> 40) as usize % SHARDS
}

/// The words of a corpus, spelled as the model sees them, with how often each occurs.
#[derive(Clone)]
pub struct WordCounts {
    pub(super) stages: Stages,
    shards: Vec<Shard>,
    hasher: RandomState,
}

impl WordCounts {
    /// No words yet, for text that is split as `spec` splits it.
    pub fn new(spec: &Spec) -> Self {
        Self::with_stages(Stages::of(spec))
    }

    pub(super) fn with_stages(stages: Stages) -> Self {
        Self { stages, shards: vec![Shard::default(); SHARDS], hasher: RandomState::default() }
    }

    /// The number of distinct words.
    pub fn len(&self) -> usize {
        self.shards.iter().map(|shard| shard.entries.len()).sum()
    }

    /// Whether there are no words.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The number of words, with repeats.
    pub fn total(&self) -> u64 {
        self.iter().fold(0, |total, (_, count)| total.saturating_add(count))
    }

    /// How often `word` occurs.
    pub fn get(&self, word: &str) -> u64 {
        let hash = self.hasher.hash_one(word);
        let Shard { text, entries } = &self.shards[shard_of(hash)];
        entries.find(hash, |entry| &text[entry.word.clone()] == word).map_or(0, |entry| entry.count)
    }

    /// The `limit` commonest words, commonest first, with ties in order of their bytes.
    pub fn most_common(&self, limit: usize) -> Vec<(&str, u64)> {
        let mut words: Vec<_> = self.iter().map(|(word, count)| (Reverse(count), word)).collect();
        if limit < words.len() {
            words.select_nth_unstable(limit);
            words.truncate(limit);
        }
        words.sort_unstable();
        words.into_iter().map(|(Reverse(count), word)| (word, count)).collect()
    }

    /// Adds the counts of `other`, which must come from the same normalizer and pre-tokenizer.
    pub fn add(&mut self, other: &Self) -> Result<()> {
        self.check_fit(other)?;
        if self.stages.are_unknown() {
            self.stages = other.stages.clone();
        }
        other.iter().for_each(|(word, count)| self.insert(word, count));
        Ok(())
    }

    /// Fails unless the same stages can have made these words and those of `other`.
    pub(in crate::train) fn check_fit(&self, other: &Self) -> Result<()> {
        for (one, other) in [(self, other), (other, self)] {
            if one.stages.are_unknown() {
                return other.stages.check_spelling(one.iter().map(|(word, _)| word));
            }
        }
        self.stages.check_same(&other.stages)
    }

    pub(in crate::train) fn has_stages_of(&self, other: &Self) -> bool {
        self.stages == other.stages
    }

    pub(in crate::train) fn insert(&mut self, word: &str, count: u64) {
        let hash = self.hasher.hash_one(word);
        self.shards[shard_of(hash)].insert(word, hash, count, &self.hasher);
    }

    /// Each word with its count, in no particular order.
    pub(in crate::train) fn iter(&self) -> impl Iterator<Item = (&str, u64)> {
        self.by_shard().flatten()
    }

    /// The same, in shards of about equal size.
    pub(in crate::train) fn by_shard(
        &self,
    ) -> impl Iterator<Item = impl ExactSizeIterator<Item = (&str, u64)>> + Send {
        self.shards.iter().map(|Shard { text, entries }| {
            entries.iter().map(|entry| (&text[entry.word.clone()], entry.count))
        })
    }

    pub(super) fn shared(&mut self) -> Shared<'_> {
        Shared { shards: self.shards.iter_mut().map(Mutex::new).collect(), hasher: &self.hasher }
    }
}

/// Counts that several threads are adding to.
pub(super) struct Shared<'a> {
    shards: Vec<Mutex<&'a mut Shard>>,
    hasher: &'a RandomState,
}

impl Shared<'_> {
    /// The memory that the counts hold.
    pub fn bytes(&self) -> usize {
        let bytes = |shard: &Shard| shard.text.capacity() + shard.entries.allocation_size();
        self.shards.iter().map(|shard| bytes(&lock(shard))).sum()
    }
}

/// One thread's words on their way to [`Shared`] counts, sorted by shard.
pub(super) struct Queue(Vec<(String, Vec<(u64, Entry)>)>);

impl Default for Queue {
    fn default() -> Self {
        Self(vec![Default::default(); SHARDS])
    }
}

impl Queue {
    pub fn push(&mut self, word: &str, count: u64, shared: &Shared) {
        let hash = shared.hasher.hash_one(word);
        let (text, entries) = &mut self.0[shard_of(hash)];
        entries.push((hash, Entry { word: text.len()..text.len() + word.len(), count }));
        text.push_str(word);
        if text.len() + size_of_val(&entries[..]) >= QUEUE_BYTES {
            self.deliver(shard_of(hash), shared);
        }
    }

    pub fn flush(&mut self, shared: &Shared) {
        (0..SHARDS).for_each(|shard| self.deliver(shard, shared));
    }

    fn deliver(&mut self, index: usize, shared: &Shared) {
        let ((text, entries), mut shard) = (&mut self.0[index], lock(&shared.shards[index]));
        // With nothing to compare, the cache misses of these look-ups overlap.
        for entry in entries.iter().filter_map(|(hash, _)| shard.entries.find(*hash, |_| true)) {
            memory::prefetch(shard.text.as_bytes(), entry.word.start);
        }
        for (hash, Entry { word, count }) in entries.drain(..) {
            shard.insert(&text[word], hash, count, shared.hasher);
        }
        text.clear();
        text.shrink_to(2 * QUEUE_BYTES);
    }
}
