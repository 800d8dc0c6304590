//! Checksums of texts, which tie a corpus job's output to its input.

use twox_hash::XxHash3_64;

use super::arguments::output;
use super::{Batch, guard};
use crate::Status;

/// Puts the 64-bit XXH3 of each text's UTF-8 in `out`, which has room for the batch's `count`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_checksums(batch: *const Batch, out: *mut u64) -> Status {
    // SAFETY: the shared contract.
    guard(|| unsafe {
        Batch::read(batch)?.with_texts(|texts| {
            for (index, text) in texts.iter().enumerate() {
                // A null `out` fails at the first text, before anything is added to it.
                output(out.wrapping_add(index), "out")?.write(XxHash3_64::oneshot(text.as_bytes()));
            }
            Ok(())
        })
    })
}
