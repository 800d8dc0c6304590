//! Reorders runs of bytes, which is how a corpus job shuffles its encoded documents.

use super::arguments::{misuse, output, slice};
use super::guard;
use crate::Status;

/// Copies `count` stretches of `data` to `out`, end to end. Stretch `i` has `lens[i]` bytes from
/// `starts[i]` on. `out` has room for `out_len` bytes, and does not overlap `data`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_gather(
    data: *const u8,
    len: usize,
    starts: *const u64,
    lens: *const u64,
    count: usize,
    out: *mut u8,
    out_len: usize,
) -> Status {
    // SAFETY: the shared contract, and each copy is checked against the room that is left.
    guard(|| unsafe {
        let data = slice(data, len, "data")?;
        let stretches = slice(starts, count, "starts")?.iter().zip(slice(lens, count, "lens")?);
        if out_len > 0 {
            output(out, "out")?;
        }
        let mut written = 0;
        for (&start, &len) in stretches {
            let stretch = (data.get(start as usize..).and_then(|rest| rest.get(..len as usize)))
                .filter(|stretch| stretch.len() <= out_len - written)
                .ok_or_else(|| misuse("lens", "must stay inside the data, and fit in out"))?;
            out.add(written).copy_from_nonoverlapping(stretch.as_ptr(), stretch.len());
            written += stretch.len();
        }
        Ok(())
    })
}
