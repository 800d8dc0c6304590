//! Memory that is set aside for the small allocations whose failure would end the process.
//!
//! [`allocation`](super::allocation) leaves room for them, but cannot keep it. The host may take
//! it, or another thread may, if only for a moment. [`Allocator`] then gives up some of the
//! reserve, and the call goes on until a check asks the system, and fails as an error.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr::{NonNull, null_mut};
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering::Relaxed};
use std::time::Duration;

use super::memory;

/// The reserve is given up a block at a time, so that one who takes too much cannot take it all.
static BLOCKS: [Block; 8] = [const { Block(AtomicPtr::new(null_mut())) }; 8];
const BLOCK_BYTES: usize = 2 << 20;
/// Whatever is larger was checked first. An allocator cannot tell which smaller ones may fail.
const LARGEST_RESCUED: usize = 4 * BLOCK_BYTES;
/// How many times to try again. Once the blocks are gone, each try waits a millisecond first.
const TRIES: usize = 100;

static IS_SHORT: AtomicBool = AtomicBool::new(true);

/// A mapping of [`BLOCK_BYTES`], or null.
struct Block(AtomicPtr<u8>);

impl Block {
    /// Whether the block is held afterwards.
    fn take(&self) -> bool {
        !self.0.load(Relaxed).is_null()
            || memory::map(BLOCK_BYTES).map(|start| self.replace(start.as_ptr())).is_some()
    }

    /// Whether the block was held before.
    fn give_up(&self) -> bool {
        self.replace(null_mut())
    }

    fn replace(&self, start: *mut u8) -> bool {
        let old = NonNull::new(self.0.swap(start, Relaxed));
        // SAFETY: the swap gave this thread the only pointer to that mapping.
        old.map(|old| unsafe { memory::unmap(old, BLOCK_BYTES) }).is_some()
    }
}

/// Takes any blocks that are missing, if the system has them. Their pages are never touched.
#[inline]
pub(super) fn fill() {
    #[cold]
    #[inline(never)]
    fn take_missing() {
        IS_SHORT.store(false, Relaxed);
        if !BLOCKS.iter().all(Block::take) {
            IS_SHORT.store(true, Relaxed);
        }
    }
    if IS_SHORT.load(Relaxed) {
        take_missing();
    }
}

/// The system's allocator, with the reserve behind it. Make it the `#[global_allocator]`.
/// What can fail is not inlined, which would add 60 kB to a program.
pub struct Allocator;

#[inline(always)]
fn or_from_reserve(bytes: usize, allocate: impl Fn() -> *mut u8) -> *mut u8 {
    let start = allocate();
    if start.is_null() && bytes <= LARGEST_RESCUED { rescue(&allocate) } else { start }
}

#[cold]
fn rescue(allocate: &dyn Fn() -> *mut u8) -> *mut u8 {
    let mut tries = (0..TRIES).map(|_| {
        if !BLOCKS.iter().any(Block::give_up) {
            // Other threads are about to fail, and to free what they have.
            std::thread::sleep(Duration::from_millis(1));
        }
        allocate()
    });
    let start = tries.find(|start| !start.is_null());
    IS_SHORT.store(true, Relaxed);
    start.unwrap_or_default()
}

// SAFETY: each call goes to `System` as it came. It is repeated only if it failed, which has no
// effect, and nothing in between allocates or unwinds.
unsafe impl GlobalAlloc for Allocator {
    #[inline(never)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's contract.
        or_from_reserve(layout.size(), || unsafe { System.alloc(layout) })
    }

    #[inline(never)]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's contract.
        or_from_reserve(layout.size(), || unsafe { System.alloc_zeroed(layout) })
    }

    #[inline(never)]
    unsafe fn realloc(&self, start: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        // SAFETY: the caller's contract.
        or_from_reserve(bytes, || unsafe { System.realloc(start, layout, bytes) })
    }

    #[inline]
    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        // SAFETY: the caller's contract.
        unsafe { System.dealloc(start, layout) }
    }
}
