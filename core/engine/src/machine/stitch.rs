//! Lets several threads append to one vector, each to a stretch of its own.
#![allow(unsafe_code)]

use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Hands out the spare capacity of a vector, stretch by stretch.
pub struct Room<'a, T> {
    rest: &'a mut [MaybeUninit<T>],
    unfilled: &'a AtomicUsize,
}

/// Some of that capacity, which must be [filled](Self::fill).
pub struct Stretch<'a, T> {
    items: &'a mut [MaybeUninit<T>],
    unfilled: &'a AtomicUsize,
}

/// Runs `work` on the room that `out` has, and keeps what it took. That must all have been filled.
pub fn append<T, R>(out: &mut Vec<T>, work: impl for<'a> FnOnce(&mut Room<'a, T>) -> R) -> R {
    let (unfilled, rest) = (&AtomicUsize::new(0), out.spare_capacity_mut());
    let (before, mut room) = (rest.len(), Room { rest, unfilled });
    let result = work(&mut room);
    let taken = before - room.rest.len();
    assert_eq!(unfilled.load(Relaxed), 0, "a stretch was taken and not filled");
    // SAFETY: the stretches tile the first `taken` spare items, and each was written in full.
    unsafe { out.set_len(out.len() + taken) };
    result
}

impl<'a, T> Room<'a, T> {
    /// Whether so many more items fit.
    pub fn has(&self, len: usize) -> bool {
        len <= self.rest.len()
    }

    /// The next `len` items, which must fit.
    pub fn take(&mut self, len: usize) -> Stretch<'a, T> {
        self.unfilled.fetch_add(1, Relaxed);
        let items = self.rest.split_off_mut(..len).expect("the caller has asked for room");
        Stretch { items, unfilled: self.unfilled }
    }
}

impl<T: Copy> Stretch<'_, T> {
    /// Copies `items`, which must be as many as were taken.
    pub fn fill(self, items: &[T]) {
        self.items.write_copy_of_slice(items);
        self.unfilled.fetch_sub(1, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stretches_keep_their_order_whenever_they_are_filled() {
        let mut out = Vec::with_capacity(6);
        out.push(1);
        append(&mut out, |room| {
            let (first, second) = (room.take(2), room.take(1));
            assert!(room.has(2) && !room.has(100));
            second.fill(&[4]);
            first.fill(&[2, 3]);
        });
        assert_eq!(out, [1, 2, 3, 4]);
    }

    #[test]
    #[should_panic = "not filled"]
    fn a_stretch_that_is_left_empty_is_never_kept() {
        append(&mut Vec::<u32>::with_capacity(6), |room| _ = room.take(2));
    }
}
