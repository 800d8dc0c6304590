//! Running out of memory as an error, where Rust would end the process.
//!
//! A large buffer grows through [`reserve`]. A step that makes many allocations, or makes them in
//! another crate, first tells [`check`] about how much it will take. Both leave some headroom, so
//! that the small allocations in between still succeed. If that headroom is taken,
//! [`last_resort`] serves them.

use std::cell::Cell;

use bytemuck::Zeroable;

use super::{last_resort, memory};
use crate::{Error, Result};

/// Enough for all the threads' small allocations until each of them next asks the system.
const HEADROOM: usize = 32 << 20;
/// A thread asks the system once for every so many bytes, which makes short calls cheap.
const UNASKED: usize = 1 << 20;

/// Fails unless about `bytes` more can be allocated.
#[inline]
pub fn check(bytes: usize) -> Result<()> {
    thread_local!(static SINCE_ASKED: Cell<usize> = const { Cell::new(0) });
    last_resort::fill();
    let total = SINCE_ASKED.get().saturating_add(bytes);
    SINCE_ASKED.set(if total < UNASKED { total } else { 0 });
    let has_room = total < UNASKED || is_available(bytes.saturating_add(HEADROOM));
    if has_room { Ok(()) } else { Err(Error::Memory(bytes)) }
}

/// As [`memory::reserve`], for a buffer that grows with the input.
#[inline]
pub fn reserve<T>(buffer: &mut Vec<T>, additional: usize) -> Result<()> {
    if buffer.capacity() - buffer.len() >= additional { Ok(()) } else { grow(buffer, additional) }
}

/// The same for room that may not be needed. If memory is short, the buffer stays as it is.
pub fn reserve_if_possible<T>(buffer: &mut Vec<T>, additional: usize) {
    let before = buffer.capacity();
    if reserve(buffer, additional).is_err() {
        buffer.shrink_to(before);
    }
}

/// Zeroes, whose pages the system supplies only as they are used.
pub fn untouched<T: Zeroable>(len: usize) -> Result<Vec<T>> {
    let bytes = len.saturating_mul(size_of::<T>());
    check(bytes)?;
    let zeroes = bytemuck::try_zeroed_vec(len).map_err(|()| Error::Memory(bytes))?;
    memory::ask_for_huge_pages(&zeroes);
    Ok(zeroes)
}

#[cold]
fn grow<T>(buffer: &mut Vec<T>, additional: usize) -> Result<()> {
    let before = buffer.capacity();
    // Where doubling fails, a smaller step may still be enough.
    let least = additional.max(before / 16);
    if buffer.try_reserve(additional).is_err() && buffer.try_reserve_exact(least).is_err() {
        return Err(Error::Memory(least.saturating_mul(size_of::<T>())));
    }
    let grown = (buffer.capacity() - before) * size_of::<T>();
    if grown < UNASKED {
        return check(grown);
    }
    if !is_available(HEADROOM) {
        buffer.shrink_to(buffer.len().saturating_add(least));
        check(UNASKED)?;
    }
    memory::ask_for_huge_pages(buffer);
    Ok(())
}

#[cold]
fn is_available(bytes: usize) -> bool {
    // The allocator may hold free memory that the system no longer counts as such.
    memory::can_map(bytes) || {
        let mut trial = Vec::<u8>::new();
        std::hint::black_box(&mut trial).try_reserve_exact(bytes).is_ok()
            && std::hint::black_box(&trial).capacity() >= bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn more_than_the_address_space_is_an_error_that_changes_nothing() {
        let mut buffer = vec![7_u32];
        assert!(matches!(reserve(&mut buffer, 1 << 58), Err(Error::Memory(_))));
        assert!(matches!(check(usize::MAX), Err(Error::Memory(_))));
        assert!(check(1 << 20).is_ok() && reserve(&mut buffer, 1 << 20).is_ok());
        assert!(buffer == [7] && buffer.capacity() > 1 << 20);
    }
}
