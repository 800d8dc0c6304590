//! Checksums of texts, which tie a corpus job's output to its input.

use std::ffi::c_char;

use twox_hash::XxHash3_64;

use super::arguments::{output, slice};
use super::batch::rows;
use super::guard;
use crate::Status;

/// Puts the 64-bit XXH3 of each of `count` strings in `out`, which has room for them. The strings
/// lie end to end in `data`, between `count + 1` `bounds`, and need not be UTF-8.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_checksums(
    data: *const c_char,
    len: usize,
    bounds: *const u64,
    count: usize,
    out: *mut u64,
) -> Status {
    // SAFETY: the shared contract.
    guard(|| unsafe {
        let data = slice(data.cast::<u8>(), len, "data")?;
        for (index, string) in rows(data, bounds, count)?.enumerate() {
            // A null `out` fails at the first string, before anything is added to it.
            output(out.wrapping_add(index), "out")?.write(XxHash3_64::oneshot(string?));
        }
        Ok(())
    })
}
