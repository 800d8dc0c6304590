//! Hints and shortcuts for large tables and outputs. None of them changes a result.
#![allow(unsafe_code)]

use std::ptr::NonNull;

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

/// Whether the system would give the process so many more bytes.
pub(super) fn can_map(bytes: usize) -> bool {
    // SAFETY: nothing else knows of the new mapping.
    map(bytes).map(|start| unsafe { unmap(start, bytes) }).is_some()
}

/// Takes so many bytes from the system, past the allocator. No page is touched.
pub(super) fn map(bytes: usize) -> Option<NonNull<u8>> {
    #[cfg(unix)]
    {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANON | libc::MAP_NORESERVE;
        // SAFETY: a new mapping changes no memory that is in use.
        let start = unsafe { libc::mmap(std::ptr::null_mut(), bytes, access, flags, -1, 0) };
        NonNull::new(start.cast()).filter(|_| start != libc::MAP_FAILED)
    }
    #[cfg(not(unix))]
    (bytes == 0).then(NonNull::dangling)
}

/// # Safety
/// [`map`] gave `start` for so many bytes, and nothing uses them afterwards.
pub(super) unsafe fn unmap(start: NonNull<u8>, bytes: usize) {
    #[cfg(unix)]
    // SAFETY: the caller's contract.
    unsafe {
        libc::munmap(start.as_ptr().cast(), bytes);
    }
    let _ = (start, bytes);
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
}
