//! Hints and shortcuts for large tables and outputs. None of them changes a result.
#![allow(unsafe_code)]

use bytemuck::Zeroable;

use super::{pool, stitch};

pub(super) const HUGE_PAGE: usize = 2 << 20;

/// Starts loading an item into the processor's nearest cache. An index past the end does no harm.
#[inline(always)]
pub fn prefetch<T>(items: &[T], index: usize) {
    prefetch_address::<true>(items.as_ptr().wrapping_add(index).cast());
}

/// The same into its second cache, which can have more loads under way.
#[inline(always)]
pub fn prefetch_far<T>(items: &[T], index: usize) {
    prefetch_address::<false>(items.as_ptr().wrapping_add(index).cast());
}

/// The same for an item that is at hand.
#[inline(always)]
pub fn prefetch_far_item<T>(item: &T) {
    prefetch_far(std::slice::from_ref(item), 0);
}

/// Either of those for an address, which need not be valid.
#[inline(always)]
#[allow(clippy::not_unsafe_ptr_arg_deref)]
pub fn prefetch_address<const NEAR: bool>(address: *const i8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: SSE is part of x86-64, and a prefetch accesses nothing.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _MM_HINT_T1, _mm_prefetch};
        if NEAR { _mm_prefetch(address, _MM_HINT_T0) } else { _mm_prefetch(address, _MM_HINT_T1) }
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch accesses nothing and cannot fault.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly));
    }
    let _ = address;
}

/// Reserves room as [`Vec::reserve`] does, in huge pages if the buffer is large. They take 512
/// times fewer faults to fill, and random reads of them rarely miss the TLB.
pub fn reserve<T>(buffer: &mut Vec<T>, additional: usize) {
    if buffer.capacity() - buffer.len() < additional {
        buffer.reserve(additional);
        ask_for_huge_pages(buffer);
    }
}

/// A table of zeroes, in huge pages if it is large.
pub fn zeroed<T: Zeroable>(len: usize) -> Box<[T]> {
    let mut table = Vec::new();
    reserve(&mut table, len);
    table.resize_with(len, T::zeroed);
    table.into_boxed_slice()
}

pub(crate) fn ask_for_huge_pages<T>(buffer: &Vec<T>) {
    let bytes = buffer.capacity() * size_of::<T>();
    if bytes >= 2 * HUGE_PAGE {
        advise_huge_pages(buffer.as_ptr().cast(), bytes);
    }
}

pub(super) fn advise_huge_pages(start: *const u8, bytes: usize) {
    // Advising whole pages keeps the allocator's mapping in one piece, so it can still be grown
    // without a copy.
    let slack = start.addr() % 4096;
    #[cfg(target_os = "linux")]
    // SAFETY: this advice leaves the contents of any memory alone.
    unsafe {
        let page = start.wrapping_sub(slack).cast_mut().cast();
        libc::madvise(page, bytes + slack, libc::MADV_HUGEPAGE);
    }
    let _ = (slack, bytes);
}

/// Whether the system would give the process so many more bytes. No page is touched.
pub(crate) fn can_map(bytes: usize) -> bool {
    #[cfg(unix)]
    // SAFETY: this unmaps only the new mapping, which nothing else knows of.
    unsafe {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANON | libc::MAP_NORESERVE;
        let start = libc::mmap(std::ptr::null_mut(), bytes, access, flags, -1, 0);
        start != libc::MAP_FAILED && libc::munmap(start, bytes) == 0
    }
    #[cfg(not(unix))]
    (bytes == 0)
}

/// Appends `parts` to `out`, copying in parallel. Most of the cost is the first touch of new pages.
pub fn concatenate<T: Copy + Send + Sync>(out: &mut Vec<T>, parts: &[&[T]]) {
    let total = parts.iter().map(|part| part.len()).sum();
    reserve(out, total);
    // Neighbouring parts share huge pages, so each thread takes many in a row.
    let threads = pool::threads().min(total * size_of::<T>() / (256 << 10) + 1);
    stitch::append(out, |room| {
        let shares = parts.chunks(parts.len().div_ceil(threads).max(1));
        let shares =
            shares.map(|parts| Vec::from_iter(parts.iter().map(|p| (room.take(p.len()), p))));
        pool::map(
            shares,
            || (),
            |(), share| share.into_iter().for_each(|(to, part)| to.fill(part)),
        );
    });
}

/// Appends up to four items at a time to a vector, without a branch on how many.
pub struct Appender<'a, T> {
    buffer: &'a mut Vec<T>,
    start: *mut T,
    len: usize,
    /// The highest `len` that leaves room for four more.
    limit: usize,
}

impl<'a, T: Copy> Appender<'a, T> {
    /// Makes room for `pushes` calls of [`push`](Self::push).
    #[inline(always)]
    pub fn new(buffer: &'a mut Vec<T>, pushes: usize) -> Self {
        // A size that does not fit stays too large, and so `reserve` panics.
        buffer.reserve(pushes.saturating_add(1).saturating_mul(4));
        let (start, len, limit) = (buffer.as_mut_ptr(), buffer.len(), buffer.capacity() - 4);
        Self { buffer, start, len, limit }
    }

    /// Appends the first `count` of `items`.
    #[inline(always)]
    pub fn push(&mut self, items: [T; 4], count: usize) {
        assert!(self.len <= self.limit && count <= 4);
        // SAFETY: four items fit from `len` on, and the vector cannot move while it is borrowed.
        unsafe { self.start.add(self.len).cast::<[T; 4]>().write(items) };
        self.len += count;
    }
}

impl Appender<'_, u32> {
    /// Appends the first `count` of `items`, with only the bits of `mask`.
    #[inline(always)]
    pub fn push_masked(&mut self, items: &[u32; 4], mask: u32, count: usize) {
        assert!(self.len <= self.limit && count <= 4);
        // Given plain code, the compiler stores each item on its own, which takes twice as long.
        #[cfg(target_arch = "x86_64")]
        // SAFETY: as in `push`, and SSE2 is part of x86-64.
        unsafe {
            use std::arch::x86_64::*;
            let items = _mm_loadu_si128(items.as_ptr().cast());
            let masked = _mm_and_si128(items, _mm_set1_epi32(mask as i32));
            _mm_storeu_si128(self.start.add(self.len).cast(), masked);
            self.len += count;
        }
        #[cfg(not(target_arch = "x86_64"))]
        self.push([items[0] & mask, items[1] & mask, items[2] & mask, items[3] & mask], count);
    }
}

/// Appends the first few lanes of each of `groups`, with only the bits of `mask`. The top four bits
/// of its first lane say how many. Stops at a group where that is above four, and says which.
#[inline(never)]
pub fn append_counted(out: &mut Vec<u32>, groups: &[[u32; 4]], mask: u32) -> usize {
    let mut appender = Appender::new(out, groups.len());
    let counts = groups.iter().map(|group| (group, (group[0] >> 28) as usize));
    let push = |(group, count)| {
        // SAFETY: room was made for each group, and `len` grows by four at most with each.
        unsafe { std::hint::assert_unchecked(appender.len <= appender.limit) };
        appender.push_masked(group, mask, count);
    };
    counts.take_while(|&(_, count)| count <= 4).map(push).count()
}

impl<T> Drop for Appender<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: `push` wrote every item below `len`, within the capacity.
        unsafe { self.buffer.set_len(self.len) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_are_joined_in_order() {
        let all: Vec<u32> = (0..300_000).collect();
        let mut out = vec![7];
        concatenate(&mut out, &all.chunks(9_999).collect::<Vec<_>>());
        concatenate(&mut out, &[]);
        assert_eq!(out[1..], all);
    }

    #[test]
    #[should_panic = "capacity overflow"]
    fn an_appender_never_takes_a_size_that_wraps() {
        Appender::<u32>::new(&mut Vec::new(), usize::MAX / 4);
    }

    #[test]
    fn an_appender_keeps_only_the_counted_items() {
        let mut out = vec![9];
        let mut appender = Appender::new(&mut out, 4);
        [2, 0, 4].into_iter().for_each(|count| appender.push([1, 2, 3, 4], count));
        appender.push_masked(&[5, 6, 7, 8], 3, 3);
        drop(appender);
        assert_eq!(out, [9, 1, 2, 1, 2, 3, 4, 1, 2, 3]);
    }
}
