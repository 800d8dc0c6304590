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

use crate::spec::Merge;
use crate::{Error, Result, memory};

const SYMBOL_BITS: u32 = 21;
const RANK_BITS: u32 = 22;

/// The rank of a pair that does not merge. It is above every other.
pub const NO_RANK: u32 = (1 << RANK_BITS) - 1;

/// Entries are stored inverted, so that zeroes are empty slots with [`NO_RANK`].
#[derive(Clone, Copy, Zeroable)]
#[repr(align(32))]
struct Bucket([u64; 4]);

pub struct Ranks {
    buckets: Box<[Bucket]>,
    /// The symbol that each merge makes, and a last one that [`NO_RANK`] reads.
    results: Vec<u32>,
}

#[inline(always)]
fn key(left: u32, right: u32) -> u64 {
    u64::from(left) << SYMBOL_BITS | u64::from(right)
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
        let mut ranks = Self { buckets, results: Vec::with_capacity(merges.len() + 1) };
        for (rank, merge) in (0..).zip(merges) {
            let key = key(merge.left, merge.right);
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
        ranks.results.push(0);
        Ok(ranks)
    }

    /// The rank of the pair's merge, or [`NO_RANK`].
    #[inline(always)]
    pub fn rank(&self, left: u32, right: u32) -> u32 {
        let key = key(left, right);
        let mut index = self.home(key);
        loop {
            let [a, b, c, d] = self.buckets[index].0;
            let mask = !(key << RANK_BITS);
            let rank = (a ^ mask).min(b ^ mask).min((c ^ mask).min(d ^ mask)).min(NO_RANK.into());
            // Only a full bucket can have spilled into the next.
            if d == 0 || rank != u64::from(NO_RANK) {
                return rank as u32;
            }
            index = if index + 1 == self.buckets.len() { 0 } else { index + 1 };
        }
    }

    /// The symbol that the merge of this rank makes. It is meaningless for [`NO_RANK`].
    #[inline(always)]
    pub fn result(&self, rank: u32) -> u32 {
        self.results[(rank as usize).min(self.results.len() - 1)]
    }

    #[inline(always)]
    fn home(&self, key: u64) -> usize {
        let hash = key.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32;
        ((hash * self.buckets.len() as u64) >> 32) as usize
    }
}
