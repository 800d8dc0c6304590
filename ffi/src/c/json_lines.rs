//! The texts of a JSON Lines corpus, laid out for `tl_batch`.

use std::ffi::c_char;

use tokenloom_engine::text::json_lines;

use super::arguments::{create, destroy, object, object_mut, output, slice, text};
use super::guard;
use crate::Status;

/// Texts that were gathered from lines of JSON. It serves one thread at a time.
pub struct JsonLines {
    field: String,
    texts: json_lines::Texts,
}

/// Where a `tl_json_lines` keeps its texts. They last until more are added, or it is freed.
#[repr(C)]
pub struct JsonLinesView {
    /// The number of texts.
    count: usize,
    /// Their UTF-8, end to end.
    data: *const c_char,
    /// `count + 1` positions: text `i` runs from `bounds[i]` to `bounds[i + 1]`.
    bounds: *const u64,
    /// The number of lines that were read, blank ones included.
    lines: usize,
}

/// Starts to gather the strings under `field`, or where that is missing, under the one key that
/// differs from it only in the case of ASCII letters. The caller frees `*out`, which is null after
/// a failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_json_lines_new(
    field: *const c_char,
    field_len: usize,
    out: *mut *mut JsonLines,
) -> Status {
    // SAFETY: the shared contract.
    unsafe {
        create(out, || {
            let field = text(field, field_len, "field")?.to_owned();
            Ok(JsonLines { field, texts: <_>::default() })
        })
    }
}

/// Adds the text of each line in `data`, and sets `*read` to the number of bytes that it read.
/// That is less than `len` if it stopped before a line that is neither blank nor an object with
/// valid Unicode under the field.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_json_lines_add(
    texts: *mut JsonLines,
    data: *const c_char,
    len: usize,
    read: *mut usize,
) -> Status {
    // SAFETY: the shared contract.
    guard(|| unsafe {
        let (input, read) = (slice(data.cast::<u8>(), len, "data")?, output(read, "read")?);
        let JsonLines { field, texts } = object_mut(texts, "texts")?;
        read.write(texts.add(input, field));
        Ok(())
    })
}

/// Describes the texts so far in `*out`, without copying them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_json_lines_read(
    texts: *const JsonLines,
    out: *mut JsonLinesView,
) -> Status {
    // SAFETY: the shared contract.
    guard(|| unsafe {
        let json_lines::Texts { data, bounds, lines } = &object(texts, "texts")?.texts;
        output(out, "out")?.write(JsonLinesView {
            count: bounds.len() - 1,
            data: data.as_ptr().cast(),
            bounds: bounds.as_ptr(),
            lines: *lines,
        });
        Ok(())
    })
}

/// Frees the texts.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_json_lines_free(texts: *mut JsonLines) {
    // SAFETY: the shared contract.
    unsafe { destroy(texts) }
}
