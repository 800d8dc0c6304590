//! From ids to text, all at once or as a stream.

use std::sync::{Mutex, MutexGuard, PoisonError};

use tokenloom_engine::{DecodeOptions, DecodeStream, DecodeWarning, UnknownIds};

use super::arguments::{
    Str, check_flags, create, destroy, object, object_mut, output, slice, text,
};
use super::batch::rows;
use super::buffers::{TL_NONE, Text, Texts};
use super::library::{guard, warn};
use crate::{Result, Status, Tokenizer};

/// Keeps special tokens in the text.
pub const TL_DECODE_KEEP_SPECIAL_TOKENS: u32 = 1;
/// Returns `TL_STATUS_WARNING`, with the result complete, when there is something to warn of,
/// such as an id that was skipped because it is outside the vocabulary.
pub const TL_DECODE_WARN: u32 = 2;
/// Leaves ids outside the vocabulary out of the warnings.
pub const TL_DECODE_IGNORE_UNKNOWN: u32 = 4;
/// Fails with `TL_STATUS_UNKNOWN_ID` on an id outside the vocabulary, rather than skip it.
pub const TL_DECODE_REJECT_UNKNOWN: u32 = 8;

pub(super) fn options(flags: u32) -> Result<DecodeOptions> {
    check_flags(flags, TL_DECODE_REJECT_UNKNOWN)?;
    let has = |flag| flags & flag != 0;
    let unknown = if has(TL_DECODE_REJECT_UNKNOWN) {
        UnknownIds::Error
    } else if has(TL_DECODE_WARN) && !has(TL_DECODE_IGNORE_UNKNOWN) {
        UnknownIds::Warn
    } else {
        UnknownIds::Skip
    };
    Ok(DecodeOptions { skip_special_tokens: !has(TL_DECODE_KEEP_SPECIAL_TOKENS), unknown })
}

/// Runs `call`, and then reports the warnings that it gave, if `flags` ask for them.
#[inline]
fn warning(flags: u32, call: impl FnOnce(&mut Vec<DecodeWarning>) -> Result<()>) -> Result<()> {
    let mut warnings = Vec::new();
    call(&mut warnings)?;
    if warnings.is_empty() || flags & TL_DECODE_WARN == 0 {
        return Ok(());
    }
    Err(warn(warnings.into_iter().map(|warning| match warning {
        DecodeWarning::WrongDecoder(message) => (Status::Format, message),
        DecodeWarning::UnknownIds(message) => (Status::UnknownId, message),
    })))
}

/// Gives the text of `ids` to `take`, and then reports any warning.
#[inline]
pub fn decode_into<I: Copy + Into<i64>>(
    tokenizer: &Tokenizer,
    ids: &[I],
    flags: u32,
    take: impl FnOnce(String) -> Result<()>,
) -> Result<()> {
    tokenizer.with_pipeline(|pipeline| {
        warning(flags, |warnings| take(pipeline.decode(ids, options(flags)?, warnings)?))
    })
}

/// As [`decode_into`], for many sequences.
pub fn decode_batch_into(
    tokenizer: &Tokenizer,
    rows: &[&[i64]],
    flags: u32,
    take: impl FnOnce(Vec<String>) -> Result<()>,
) -> Result<()> {
    tokenizer.with_pipeline(|pipeline| {
        warning(flags, |warnings| take(pipeline.decode_batch(rows, options(flags)?, warnings)?))
    })
}

unsafe fn decode<I: Copy + Into<i64>>(
    tokenizer: *const Tokenizer,
    ids: *const I,
    len: usize,
    flags: u32,
    out: *mut Text,
) -> Status {
    // SAFETY: the caller's contract.
    guard(|| unsafe {
        let (ids, out) = (slice(ids, len, "ids")?, object_mut(out, "out")?);
        decode_into(object(tokenizer, "tokenizer")?, ids, flags, |text| out.set(text))
    })
}

/// Puts the text of `len` ids in the caller's buffer. It is always valid UTF-8. `flags` is zero,
/// or `TL_DECODE_` constants joined with `|`, which also say how it can fail.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_decode(
    tokenizer: *const Tokenizer,
    ids: *const u32,
    len: usize,
    flags: u32,
    out: *mut Text,
) -> Status {
    // SAFETY: the shared contract.
    unsafe { decode(tokenizer, ids, len, flags, out) }
}

/// As `tl_decode`, for ids as models give them. A negative id is outside the vocabulary.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_decode_i64(
    tokenizer: *const Tokenizer,
    ids: *const i64,
    len: usize,
    flags: u32,
    out: *mut Text,
) -> Status {
    // SAFETY: the shared contract.
    unsafe { decode(tokenizer, ids, len, flags, out) }
}

/// Decodes `count` sequences on the library's threads, into the caller's buffer. Sequence `i` has
/// the ids from `bounds[i]` to `bounds[i + 1]`. Otherwise as `tl_decode_i64`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_decode_batch(
    tokenizer: *const Tokenizer,
    ids: *const i64,
    len: usize,
    bounds: *const u64,
    count: usize,
    flags: u32,
    out: *mut Texts,
) -> Status {
    // SAFETY: the shared contract.
    guard(|| unsafe {
        let rows: Vec<_> = rows(slice(ids, len, "ids")?, bounds, count)?.collect::<Result<_>>()?;
        let out = object_mut(out, "out")?;
        decode_batch_into(object(tokenizer, "tokenizer")?, &rows, flags, |texts| out.set(texts))
    })
}

/// Decodes ids as they arrive. Its pieces join to what `tl_decode` gives for all of them.
pub struct Stream {
    state: Mutex<DecodeStream>,
    flags: u32,
}

impl Stream {
    /// Gives the new text to `take`, and then reports any warning.
    #[inline]
    pub fn feed(&self, ids: &[i64], take: impl FnOnce(&str) -> Result<()>) -> Result<()> {
        warning(self.flags, |warnings| take(self.lock().step(ids, warnings)?))
    }

    fn lock(&self) -> MutexGuard<'_, DecodeStream> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Starts a stream, which keeps the tokenizer as it is now. `flags` is as for `tl_decode`.
/// The caller frees `*out`, which is null after a failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_stream_new(
    tokenizer: *const Tokenizer,
    flags: u32,
    out: *mut *mut Stream,
) -> Status {
    // SAFETY: the shared contract.
    unsafe { tl_stream_new_with_stops(tokenizer, flags, std::ptr::null(), 0, out) }
}

/// As `tl_stream_new`, for a stream that ends before the first of `count` stop strings, and gives
/// out no part of it. Fails with `TL_STATUS_OPTION` if one is empty, or `TL_STATUS_TEXT`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_stream_new_with_stops(
    tokenizer: *const Tokenizer,
    flags: u32,
    stops: *const Str,
    count: usize,
    out: *mut *mut Stream,
) -> Status {
    // SAFETY: the shared contract.
    unsafe {
        create(out, || {
            let stops = slice(stops, count, "stops")?.iter();
            let stops = stops.map(|stop| text(stop.data, stop.len, "a stop string"));
            let stops = stops.collect::<Result<Vec<_>>>()?;
            object(tokenizer, "tokenizer")?.with_pipeline(|pipeline| {
                let stream = pipeline.decode_stream(options(flags)?).with_stops(&stops)?;
                Ok(Stream { state: stream.into(), flags })
            })
        })
    }
}

/// Stores in `*out` the index of the stop string that ended the text, or else `TL_NONE`. A stream
/// that has stopped ignores ids. After `tl_stream_finish`, the index lasts until the next ids.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_stream_stopped(stream: *const Stream, out: *mut u32) -> Status {
    // SAFETY: the shared contract.
    guard(|| unsafe {
        let stopped = object(stream, "stream")?.lock().stopped();
        output(out, "out")?.write(stopped.map_or(TL_NONE, |index| index as u32));
        Ok(())
    })
}

/// Makes a stream that goes on from the same point on its own. The caller frees `*out`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_stream_clone(stream: *const Stream, out: *mut *mut Stream) -> Status {
    // SAFETY: the shared contract.
    unsafe {
        create(out, || {
            let stream = object(stream, "stream")?;
            Ok(Stream { state: stream.lock().clone().into(), flags: stream.flags })
        })
    }
}

/// Feeds a prompt, whose text is not wanted. Fails as `tl_decode` does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_stream_prime(
    stream: *mut Stream,
    ids: *const i64,
    len: usize,
) -> Status {
    // SAFETY: the shared contract.
    guard(|| unsafe {
        let (stream, ids) = (object(stream, "stream")?, slice(ids, len, "ids")?);
        warning(stream.flags, |warnings| Ok(stream.lock().prime(ids, warnings)?))
    })
}

/// Feeds `len` ids, and puts the new text in the caller's buffer. That is empty while a character
/// is unfinished. Fails as `tl_decode` does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_stream_feed(
    stream: *mut Stream,
    ids: *const i64,
    len: usize,
    out: *mut Text,
) -> Status {
    // SAFETY: the shared contract.
    guard(|| unsafe {
        let (stream, ids) = (object(stream, "stream")?, slice(ids, len, "ids")?);
        let out = object_mut(out, "out")?;
        stream.feed(ids, |text| out.set(text))
    })
}

/// As `tl_stream_feed`, for one id.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_stream_step(stream: *mut Stream, id: i64, out: *mut Text) -> Status {
    // SAFETY: the shared contract.
    unsafe { tl_stream_feed(stream, &id, 1, out) }
}

/// Puts the text that was still held back in the caller's buffer. The stream then starts afresh.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_stream_finish(stream: *mut Stream, out: *mut Text) -> Status {
    // SAFETY: the shared contract.
    guard(|| unsafe { object_mut(out, "out")?.set(object(stream, "stream")?.lock().finish()?) })
}

/// Frees a stream, once no other thread uses it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_stream_free(stream: *mut Stream) {
    // SAFETY: the shared contract.
    unsafe { destroy(stream) }
}
