//! The working memory of one model's workers.
//!
//! It belongs to the model rather than to threads, so it is freed with the tokenizer, and there is
//! only as much as there have been workers at once. Each thread goes back to the shelf that it
//! used last, which no other thread then touches. Nothing here ever waits for a lock.
//!
//! Only as many shelves as there are cores have a full cache. A server may have far more threads
//! than that, but the others are in the middle of a call only when one is interrupted.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};
use std::sync::{Mutex, MutexGuard, TryLockError};

use super::finder::SplitScratch;
use super::flat::Joined;
use super::lookup::LookupScratch;
use super::offsets::Locator;
use crate::cache::Cache;
use crate::machine::pool;

const SHELVES: usize = 256;

/// Space that one long text or word called for is given back once it is past this size.
const MOST_KEPT_BYTES: usize = 4 << 20;

/// What one worker needs.
pub struct Scratch {
    pub split: SplitScratch,
    pub lookup: LookupScratch,
    pub locator: Locator,
    pub joined: Joined,
}

impl Scratch {
    #[cold]
    fn for_shelf(index: usize) -> Box<Self> {
        let lookup =
            LookupScratch::new(Cache::new(if has_full_cache(index) { 1 } else { Cache::SMALL }));
        let (split, locator, joined) = Default::default();
        Box::new(Self { split, lookup, locator, joined })
    }
}

fn has_full_cache(shelf: usize) -> bool {
    shelf < pool::threads() || shelf < pool::cores()
}

/// On a cache line of its own.
#[derive(Default)]
#[repr(align(128))]
struct Shelf(Mutex<Option<Box<Scratch>>>);

pub struct Shelves(Box<[Shelf]>);

impl Default for Shelves {
    fn default() -> Self {
        Self((0..SHELVES).map(|_| Shelf::default()).collect())
    }
}

impl Shelves {
    /// A scratch that no one else is using.
    #[inline]
    pub fn borrow(&self) -> Borrowed<'_> {
        thread_local!(static LAST_USED: Cell<usize> = const { Cell::new(0) });
        for index in std::iter::once(LAST_USED.get()).chain(0..SHELVES) {
            if let Some(mut shelf) = self.take(index) {
                if index != LAST_USED.get() && has_full_cache(index) {
                    LAST_USED.set(index);
                }
                let scratch = shelf.take().unwrap_or_else(|| Scratch::for_shelf(index));
                return Borrowed { scratch: Some(scratch), shelf: Some(shelf) };
            }
        }
        Borrowed { scratch: Some(Scratch::for_shelf(SHELVES)), shelf: None }
    }

    #[inline]
    fn take(&self, index: usize) -> Option<MutexGuard<'_, Option<Box<Scratch>>>> {
        match self.0[index].0.try_lock() {
            Ok(shelf) => Some(shelf),
            // A panic leaves the shelf empty.
            Err(TryLockError::Poisoned(shelf)) => Some(shelf.into_inner()),
            Err(TryLockError::WouldBlock) => None,
        }
    }
}

/// A scratch that goes back to its shelf when dropped.
pub struct Borrowed<'a> {
    scratch: Option<Box<Scratch>>,
    shelf: Option<MutexGuard<'a, Option<Box<Scratch>>>>,
}

impl Deref for Borrowed<'_> {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        self.scratch.as_ref().expect("it is there until the drop")
    }
}

impl DerefMut for Borrowed<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Scratch {
        self.scratch.as_mut().expect("it is there until the drop")
    }
}

impl Drop for Borrowed<'_> {
    #[inline]
    fn drop(&mut self) {
        let Scratch { split, lookup, locator, joined } = &mut **self;
        if split.bytes() + lookup.bytes() + locator.bytes() + joined.bytes() > MOST_KEPT_BYTES {
            (*split, *locator, *joined) = Default::default();
            lookup.shrink();
        }
        if let Some(shelf) = self.shelf.as_mut().filter(|_| !std::thread::panicking()) {
            **shelf = self.scratch.take();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thread_leaves_a_small_cache_as_soon_as_a_full_one_is_free() {
        let (shelves, full) = (Shelves::default(), pool::threads().max(pool::cores()));
        let mut workers = Vec::from_iter((0..=full).map(|_| shelves.borrow()));
        let extra = workers.pop().map(|worker| std::ptr::from_ref(&*worker));
        drop(workers);
        assert_ne!(Some(std::ptr::from_ref(&*shelves.borrow())), extra);
    }
}
