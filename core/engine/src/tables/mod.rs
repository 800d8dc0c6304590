//! Tables that are either built, or found ready in a compiled file.
//!
//! A model asks [`Tables`] for each table that is slow to build. The same calls, in the same order,
//! record the tables for a file and find them there again, so the two cannot drift apart.
//!
//! A file is a stranger's. Before a stored table is used, it must show that no look-up in it can
//! leave its bounds or go on for long. One that fails is built instead, as are all after it.

mod arrays;
mod image;
#[cfg(target_os = "linux")]
mod lease;
#[cfg(unix)]
mod mapping;
mod table;

use std::hash::{BuildHasher, RandomState};

pub(crate) use arrays::{Reader, Stored, Writer};
use foldhash::fast::FixedState;
pub(crate) use image::Image;
pub(crate) use table::{Table, Text};

use crate::Result;

/// Raise this when any stored table changes its layout or its meaning. Older files then still load,
/// and have their tables built.
const VERSION: u64 = 2;

/// A search by open addressing meets a free slot in each stretch of this many.
const LONGEST_RUN: usize = 256;

/// Where a model's tables come from.
pub(crate) enum Tables {
    /// They are built.
    Built,
    /// They are built from one seed, so that a tokenizer always gives the same file, and written.
    Recorded { out: Writer, seed: u64 },
    /// They are the next arrays of a file.
    Stored(Reader),
}

impl Tables {
    /// Tables that go on at the end of `out`.
    pub fn recorded(out: Writer) -> Self {
        Self::Recorded { seed: out.checksum_so_far(), out }.stamped()
    }

    /// The tables in the rest of `input`, if this build would have made them alike.
    pub fn stored(input: Reader) -> Self {
        Self::Stored(input).stamped()
    }

    fn stamped(mut self) -> Self {
        self.require(VERSION);
        // foldhash may differ from one of its releases, or one kind of processor, to the next.
        let sample: [u8; 300] = std::array::from_fn(|at| at as u8);
        let chain = |seed, len| hash_bytes(seed, &sample[..len]);
        self.require((0..=40).chain([64, 129, 300]).fold(0, chain));
        self
    }

    /// Says that the tables from here on are right only for this `value` of something.
    pub fn require(&mut self, value: u64) {
        let _ = self.kept(|_| Ok(value), |&stored| stored == value);
    }

    /// A table, which `build` makes from a seed for its hashes. A stored one must be `sound`.
    pub fn get<T: Stored>(
        &mut self,
        build: impl Fn(u64) -> Result<T>,
        sound: impl FnOnce(&T) -> bool,
    ) -> Result<T> {
        self.kept(&build, sound)?.map_or_else(|| build(RandomState::new().hash_one(())), Ok)
    }

    /// The same, for a table that is worth having at once only if it comes from a file.
    pub fn kept<T: Stored>(
        &mut self,
        build: impl FnOnce(u64) -> Result<T>,
        sound: impl FnOnce(&T) -> bool,
    ) -> Result<Option<T>> {
        Ok(match self {
            Self::Built => None,
            Self::Recorded { out, seed } => Some(build(*seed)?).inspect(|table| table.write(out)),
            Self::Stored(input) => T::read(input).filter(sound).or_else(|| {
                *self = Self::Built;
                None
            }),
        })
    }
}

/// The hash of the stored tables whose keys are text.
#[inline(always)]
pub(crate) fn hash_bytes(seed: u64, bytes: &[u8]) -> u64 {
    FixedState::with_seed(seed).hash_one(bytes)
}

/// Whether a search that starts anywhere in `slots`, and wraps around, soon meets a free one.
pub(crate) fn has_short_runs<T>(slots: &[T], is_free: impl Fn(&T) -> bool) -> bool {
    let has_gap = |run: &[T]| run.iter().any(&is_free);
    has_gap(slots) && slots.chunks_exact(LONGEST_RUN).all(has_gap)
}

/// Whether each of `values` is below `bound`. It never stops early, and so runs on whole vectors.
pub(crate) fn all_below(values: &[u32], bound: usize) -> bool {
    let bound = u32::try_from(bound).unwrap_or(u32::MAX);
    values.iter().fold(true, |all, &value| all & (value < bound))
}
