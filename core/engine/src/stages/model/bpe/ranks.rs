//! Which merge, if any, applies to two symbols. A symbol is a position in the vocabulary.
//!
//! An entry packs both symbols and the rank into eight bytes, and four entries make a bucket:
//!
//! ```text
//! │ left: 21 bits │ right: 21 bits │ rank: 22 bits │
//! ```
//!
//! A look-up reads one bucket and takes a minimum, with no branch on whether it found anything.

use bytemuck::Zeroable;

use crate::machine::memory;
use crate::machine::scatter::Scatter;
use crate::spec::Merge;
use crate::{Error, Result};

pub const SYMBOL_BITS: u32 = 21;
const RANK_BITS: u32 = 22;

/// The rank of a pair that does not merge. It is above every other.
pub const NO_RANK: u32 = (1 << RANK_BITS) - 1;

/// Entries are stored inverted, so that zeroes are empty slots with [`NO_RANK`].
#[derive(Clone, Copy, Zeroable)]
#[repr(align(32))]
struct Bucket([u64; 4]);

/// Two symbols.
#[derive(Clone, Copy, Default)]
pub struct Pair(u64);

impl Pair {
    #[inline(always)]
    pub fn new(left: u32, right: u32) -> Self {
        Self(u64::from(left) << SYMBOL_BITS | u64::from(right))
    }
}

pub struct Ranks {
    buckets: Box<[Bucket]>,
    /// A Bloom filter of the pairs. Most that are asked for do not merge, and this is small enough
    /// to say so from the processor's cache.
    filter: Box<[u32]>,
    /// The symbol that each merge makes.
    results: Vec<u32>,
    scatter: Scatter,
}

impl Ranks {
    /// Of two merges of the same pair, the later counts, as in the reference.
    pub fn new(symbols: usize, merges: impl ExactSizeIterator<Item = Merge>) -> Result<Self> {
        if symbols >= 1 << SYMBOL_BITS || merges.len() >= NO_RANK as usize {
            return Err(Error::Limit(format!(
                "a BPE model of {symbols} tokens and {} merges is past the limit of 2 million \
                 tokens and 4 million merges",
                merges.len()
            )));
        }
        let buckets = memory::zeroed(merges.len() * 2 / 3 + 1);
        let filter = memory::zeroed(merges.len() / 3 + 1);
        let results = Vec::with_capacity(merges.len());
        let mut ranks = Self { buckets, filter, results, scatter: Scatter::random() };
        for (rank, merge) in (0..).zip(merges) {
            let Pair(key) = Pair::new(merge.left, merge.right);
            let (word, bits) = ranks.filter_place(key);
            ranks.filter[word] |= bits;
            let mut index = ranks.home(key);
            let slot = loop {
                let is_free = |&entry: &u64| entry == 0 || !entry >> RANK_BITS == key;
                match ranks.buckets[index].0.iter().position(is_free) {
                    Some(slot) => break slot,
                    None => index = (index + 1) % ranks.buckets.len(),
                }
            };
            ranks.buckets[index].0[slot] = !(key << RANK_BITS | rank);
            ranks.results.push(merge.result);
        }
        Ok(ranks)
    }

    /// The rank of the pair's merge, or [`NO_RANK`].
    #[inline(always)]
    pub fn rank(&self, left: u32, right: u32) -> u32 {
        let pair = Pair::new(left, right);
        if self.may_merge(pair) { self.read(pair) } else { NO_RANK }
    }

    /// Errs only towards yes, about one time in forty.
    #[inline(always)]
    pub fn may_merge(&self, Pair(key): Pair) -> bool {
        let (word, bits) = self.filter_place(key);
        self.filter[word] & bits == bits
    }

    /// Starts on a pair's rank, so that it is at hand by the time it is [`read`](Self::read).
    #[inline(always)]
    pub fn prefetch(&self, Pair(key): Pair) {
        memory::prefetch(&self.buckets, self.home(key));
    }

    #[inline(always)]
    pub fn read(&self, Pair(key): Pair) -> u32 {
        let (mut index, mask) = (self.home(key), !(key << RANK_BITS));
        loop {
            let [a, b, c, d] = self.buckets[index].0;
            let rank = (a ^ mask).min(b ^ mask).min((c ^ mask).min(d ^ mask)).min(NO_RANK.into());
            // Only a full bucket can have spilled into the next.
            if rank & 0_u64.wrapping_sub((d != 0).into()) != u64::from(NO_RANK) {
                return rank as u32;
            }
            index = if index + 1 == self.buckets.len() { 0 } else { index + 1 };
        }
    }

    /// The symbol that the merge of this rank makes.
    #[inline(always)]
    pub fn result(&self, rank: u32) -> u32 {
        self.results[rank as usize]
    }

    /// Starts loading a [`result`](Self::result). The rank may be any number.
    #[inline(always)]
    pub fn prefetch_result(&self, rank: u32) {
        memory::prefetch(&self.results, (rank as usize).min(self.results.len()));
    }

    #[inline(always)]
    fn home(&self, key: u64) -> usize {
        place(self.scatter.hash(key), self.buckets.len())
    }

    #[inline(always)]
    fn filter_place(&self, key: u64) -> (usize, u32) {
        let hash = self.scatter.hash(key);
        let bit = |shift: u32| 1 << ((hash >> shift) % 32);
        (place(hash, self.filter.len()), bit(32) | bit(37) | bit(27))
    }
}

#[inline(always)]
fn place(hash: u64, len: usize) -> usize {
    ((u128::from(hash) * len as u128) >> 64) as usize
}
