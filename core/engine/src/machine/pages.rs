//! Tables that are read at random, in huge pages.
//!
//! In a virtual machine, a miss in the TLB costs several times a read from the processor's last
//! cache. The system gives huge pages only to aligned memory, which an ordinary allocation is not.
#![allow(unsafe_code)]

use std::alloc::{self, Layout};
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

use bytemuck::Zeroable;

use super::allocation;
use super::memory::{self, HUGE_PAGE};
use crate::{Error, Result};

/// A table of this size is worth a whole huge page, which is also quicker to clear than small ones.
const LEAST_HUGE: usize = HUGE_PAGE / 4;

/// A slice that starts as zeroes. Its items are never dropped.
pub struct Pages<T> {
    items: NonNull<[T]>,
    layout: Layout,
}

// SAFETY: it owns its items, as a box does.
unsafe impl<T: Send> Send for Pages<T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for Pages<T> {}

impl<T: Zeroable> Pages<T> {
    /// So many items.
    pub fn zeroed(len: usize) -> Result<Self> {
        let bytes = len.saturating_mul(size_of::<T>()).max(1);
        let align = if bytes < LEAST_HUGE { align_of::<T>() } else { HUGE_PAGE };
        let layout = Layout::from_size_align(bytes, align).map_err(|_| Error::Memory(bytes))?;
        let layout = layout.pad_to_align();
        allocation::check(layout.size())?;
        // SAFETY: the size is not zero.
        let start = NonNull::new(unsafe { alloc::alloc(layout) }).ok_or(Error::Memory(bytes))?;
        if align == HUGE_PAGE {
            memory::advise_huge_pages(start.as_ptr(), layout.size());
        }
        // SAFETY: the allocation has that many bytes.
        unsafe { start.write_bytes(0, bytes) };
        Ok(Self { items: NonNull::slice_from_raw_parts(start.cast(), len), layout })
    }
}

impl<T> Deref for Pages<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: the items are ours, and zeroes are a valid `T`.
        unsafe { self.items.as_ref() }
    }
}

impl<T> DerefMut for Pages<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as above.
        unsafe { self.items.as_mut() }
    }
}

impl<T> Drop for Pages<T> {
    fn drop(&mut self) {
        // SAFETY: it was allocated with this layout.
        unsafe { alloc::dealloc(self.items.as_ptr().cast(), self.layout) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_number_of_items_are_zero_and_many_start_a_huge_page() {
        for len in [0, 1, 1000, LEAST_HUGE / 8, HUGE_PAGE / 8 + 1] {
            let mut pages = Pages::<u64>::zeroed(len).unwrap();
            assert!(pages.len() == len && pages.iter().all(|&item| item == 0));
            assert!(len <= 1000 || pages.as_ptr().addr().is_multiple_of(HUGE_PAGE));
            pages.fill(7);
        }
        assert!(matches!(Pages::<u64>::zeroed(usize::MAX / 2), Err(Error::Memory(_))));
    }
}
