//! The working memory of one model's workers.
//!
//! It belongs to the model rather than to threads, so it is freed with the tokenizer, and there is
//! only as much as there have been workers at once. Each thread goes back to the shelf that it
//! used last, which no other thread then touches. Nothing here ever waits for a lock.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};
use std::sync::{Mutex, MutexGuard, TryLockError};

use super::finder::SplitScratch;
use super::flat::Joined;
use super::lookup::LookupScratch;
use super::offsets::Locator;

const SHELVES: usize = 256;

/// Space that one long text or word called for is given back once it is past this size.
const MOST_KEPT_BYTES: usize = 4 << 20;

/// What one worker needs.
#[derive(Default)]
pub struct Scratch {
    pub split: SplitScratch,
    pub lookup: LookupScratch,
    pub locator: Locator,
    pub joined: Joined,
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
                LAST_USED.set(index);
                let scratch = shelf.take().unwrap_or_default();
                return Borrowed { scratch: Some(scratch), shelf: Some(shelf) };
            }
        }
        Borrowed { scratch: Some(Box::default()), shelf: None }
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
        let Scratch { split, lookup, locator, joined } = &**self;
        let bytes = split.bytes() + lookup.bytes() + locator.bytes() + joined.bytes();
        let is_kept = bytes <= MOST_KEPT_BYTES && !std::thread::panicking();
        if let Some(shelf) = self.shelf.as_mut().filter(|_| is_kept) {
            **shelf = self.scratch.take();
        }
    }
}
