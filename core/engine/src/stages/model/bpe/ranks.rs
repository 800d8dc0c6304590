//! Which merge, if any, applies to two symbols. A symbol is a position in the vocabulary.
//!
//! An entry packs both symbols and the rank into eight bytes, and four entries make a bucket:
//!
//! ```text
//! │ left: 21 bits │ right: 21 bits │ rank: 22 bits │
//! ```
//!
//! A look-up reads one bucket and takes a minimum, with no branch on whether it found anything.

use bytemuck::{Pod, Zeroable};

use crate::machine::memory;
use crate::machine::pages::Pages;
use crate::machine::scatter::Scatter;
use crate::spec::Merge;
use crate::tables::{Reader, Stored, Table, Writer, all_below, has_short_runs};
use crate::{Error, Result};

pub const SYMBOL_BITS: u32 = 21;
const RANK_BITS: u32 = 22;
/// While the table is built, the places of so many merges are on their way from memory.
const AHEAD: usize = 32;

/// The rank of a pair that does not merge. It is above every other.
pub const NO_RANK: u32 = (1 << RANK_BITS) - 1;

/// Entries are stored inverted, so that zeroes are empty slots with [`NO_RANK`].
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(32))]
struct Bucket([u64; 4]);

impl Bucket {
    /// The first slot that has the key or is empty, found without a branch on which that is.
    #[inline(always)]
    fn slot_for(&self, key: u64) -> Option<usize> {
        let suits =
            |at: usize| u32::from((self.0[at] == 0) | (!self.0[at] >> RANK_BITS == key)) << at;
        let slots = suits(0) | suits(1) | suits(2) | suits(3);
        (slots != 0).then_some(slots.trailing_zeros() as usize)
    }
}

/// Two symbols.
#[derive(Clone, Copy, Default)]
pub struct Pair(u64);

impl Pair {
    #[inline(always)]
    pub fn new(left: u32, right: u32) -> Self {
        Self(u64::from(left) << SYMBOL_BITS | u64::from(right))
    }
}

/// A look-up that is under way.
#[derive(Clone, Copy, Default)]
#[repr(C, packed(4))]
pub struct Probe {
    /// What the pair's entry would be, with a rank of zero.
    mask: u64,
    home: u32,
}

pub struct Ranks {
    buckets: Table<Bucket>,
    /// The symbol that each merge makes.
    results: Table<u32>,
    /// The first of those, if the rest count up from it. They usually do, which spares reading them.
    first_result: Option<u32>,
    scatter: Scatter,
}

impl Ranks {
    /// Fails if an entry has too few bits for a model of this size.
    pub fn check_size(symbols: usize, merges: usize) -> Result<()> {
        if symbols >= 1 << SYMBOL_BITS || merges >= NO_RANK as usize {
            return Err(Error::Limit(format!(
                "a BPE model of {symbols} tokens and {merges} merges is past the limit of 2 million \
                 tokens and 4 million merges"
            )));
        }
        Ok(())
    }

    /// Of two merges of the same pair, the later counts, as in the reference.
    pub fn new(merges: impl ExactSizeIterator<Item = Merge> + Clone, seed: u64) -> Result<Self> {
        let mut buckets = Pages::<Bucket>::zeroed(merges.len() * 2 / 3 + 1)?;
        let (mut results, scatter) = (Vec::with_capacity(merges.len()), Scatter::seeded(seed));
        let mut coming = merges.clone().skip(AHEAD);
        for (rank, merge) in (0..).zip(merges) {
            if let Some(Merge { left, right, .. }) = coming.next() {
                let hash = scatter.hash(Pair::new(left, right).0);
                memory::prefetch(&buckets, place(hash, buckets.len()));
            }
            let Pair(key) = Pair::new(merge.left, merge.right);
            let mut index = place(scatter.hash(key), buckets.len());
            let slot = loop {
                match buckets[index].slot_for(key) {
                    Some(slot) => break slot,
                    None => index = (index + 1) % buckets.len(),
                }
            };
            buckets[index].0[slot] = !(key << RANK_BITS | rank);
            results.push(merge.result);
        }
        Ok(Self::of_tables(buckets.into(), results.into(), scatter))
    }

    fn of_tables(buckets: Table<Bucket>, results: Table<u32>, scatter: Scatter) -> Self {
        let is_counted = results.windows(2).all(|two| two[0].checked_add(1) == Some(two[1]));
        let first_result = results.first().copied().filter(|_| is_counted);
        Self { buckets, results, first_result, scatter }
    }

    /// Whether it is safe to use with so many symbols. Its ranks are not checked, which would take
    /// longer than all the rest.
    pub fn is_sound(&self, symbols: usize) -> bool {
        has_short_runs(&self.buckets, |bucket| bucket.0[3] == 0)
            && all_below(&self.results, symbols)
    }

    /// The rank of the pair's merge, or [`NO_RANK`].
    #[inline(always)]
    pub fn rank(&self, left: u32, right: u32) -> u32 {
        self.finish(self.start(Pair::new(left, right)))
    }

    /// Starts loading a pair's rank, so that it is at hand by the time of [`finish`](Self::finish).
    #[inline(always)]
    pub fn start(&self, Pair(key): Pair) -> Probe {
        let home = place(self.scatter.hash(key), self.buckets.len());
        memory::prefetch(&self.buckets, home);
        Probe { mask: !(key << RANK_BITS), home: home as u32 }
    }

    /// The [`rank`](Self::rank) of the pair.
    #[inline(always)]
    pub fn finish(&self, Probe { mask, home }: Probe) -> u32 {
        let mut index = home as usize;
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

    /// The symbol that the merge of this rank makes. Only a forged table has a rank without one.
    #[inline(always)]
    pub fn result(&self, rank: u32) -> u32 {
        let Some(stored) = self.results.get(rank as usize) else { return 0 };
        self.first_result.map_or_else(|| *stored, |first| first + rank)
    }

    /// Starts loading a [`result`](Self::result). The rank may be any number.
    #[inline(always)]
    pub fn prefetch_result(&self, rank: u32) {
        if self.first_result.is_none() {
            memory::prefetch(&self.results, (rank as usize).min(self.results.len()));
        }
    }
}

impl Stored for Ranks {
    fn write(&self, out: &mut Writer) {
        out.array(&self.buckets);
        out.array(&self.results);
        out.value(&self.scatter);
    }

    fn read(input: &mut Reader) -> Option<Self> {
        let (buckets, results) = (input.array()?, input.array()?);
        Some(Self::of_tables(buckets, results, input.value()?))
    }
}

#[inline(always)]
fn place(hash: u64, len: usize) -> usize {
    ((u128::from(hash) * len as u128) >> 64) as usize
}
