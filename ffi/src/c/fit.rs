//! Fitting text to a budget of tokens.

use std::ffi::c_char;

use tokenloom_engine::encode::OffsetUnit;
use tokenloom_engine::machine::allocation;
use tokenloom_engine::{self as engine, Excerpt, Keep, Pipeline};

use super::arguments::{self, Str, misuse, object_mut, output};
use super::batch::{Batch, TL_FORM_UTF8, in_form};
use super::buffers::Passages;
use super::encode::with;
use super::guard;
use super::settings::EncodeOptions;
use crate::{Error, Result, Status, Tokenizer};

/// Keeps the start of a text.
pub const TL_KEEP_START: u32 = 0;
/// Keeps the end of a text.
pub const TL_KEEP_END: u32 = 1;

/// Where a chunk lies: in bytes, or in code points with `TL_ENCODE_CHAR_OFFSETS`.
#[repr(C)]
pub struct Passage {
    /// The number of its text in a batch, counted from `first_index`.
    text: usize,
    /// Where it starts.
    start: usize,
    /// Where it ends.
    end: usize,
    /// The length of its own encoding.
    token_count: usize,
}

fn passages(
    chunks: Vec<engine::Chunk>,
    first_index: usize,
) -> impl ExactSizeIterator<Item = Passage> {
    chunks.into_iter().map(move |engine::Chunk { text, start, end, token_count }| Passage {
        text: text.saturating_add(first_index),
        start,
        end,
        token_count,
    })
}

/// Stores in `*out` the length of the longest start or end of a text that has at most `max_tokens`
/// when encoded alone. `keep` is a `TL_KEEP_` constant. The length is in bytes, or in code points
/// with `TL_ENCODE_CHAR_OFFSETS`, and splits no grapheme. Only that end of the text is read.
///
/// A budget counts the special tokens that `options` add, and ignores truncation and padding.
/// Fails as `tl_encode_ids` does, and with `TL_STATUS_OPTION` if not even one grapheme fits.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_truncate(
    tokenizer: *const Tokenizer,
    text: *const c_char,
    len: usize,
    max_tokens: usize,
    keep: u32,
    options: *const EncodeOptions,
    out: *mut usize,
) -> Status {
    // SAFETY: the shared contract.
    unsafe { tl_truncate_form(tokenizer, text, len, TL_FORM_UTF8, max_tokens, keep, options, out) }
}

/// As `tl_truncate`, for `len` units of the `TL_FORM_` constant `form`. A length in bytes is still
/// that of the UTF-8.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_truncate_form(
    tokenizer: *const Tokenizer,
    text: *const c_char,
    len: usize,
    form: u8,
    max_tokens: usize,
    keep: u32,
    options: *const EncodeOptions,
    out: *mut usize,
) -> Status {
    // SAFETY: the shared contract.
    guard(|| unsafe {
        let (string, out) = (in_form(Str { data: text, len }, form, "text")?, output(out, "out")?);
        let keep = match keep {
            TL_KEEP_START => Keep::Start,
            TL_KEEP_END => Keep::End,
            _ => return Err(misuse("keep", "must be TL_KEEP_START or TL_KEEP_END")),
        };
        let read = |size: usize| -> Result<_> {
            allocation::check(string.converted_size().min(size.saturating_mul(5)))?;
            let text = string.check_part(keep.of(&(0..len), size));
            let text = text.map_err(|it| Error::new(Status::Text, format!("the text {it}")))?;
            Ok(Excerpt { text, is_whole: size >= len })
        };
        out.write(with(tokenizer, options, Pipeline::options, |pipeline, options| {
            pipeline.truncate(read, max_tokens, keep, options).map(|kept| match options.offsets {
                Some(OffsetUnit::Chars) => kept.chars().count(),
                _ => kept.len(),
            })
        })?);
        Ok(())
    })
}

/// Divides a text into chunks at the best boundaries that fit, and puts their places in the caller's
/// buffer. Each has at most `max_tokens` when encoded alone, and repeats at most `overlap` tokens
/// of the one before. Only white space is left out.
///
/// Counts and fails as `tl_truncate` does, and with `TL_STATUS_OPTION` if the overlap leaves no room.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_chunk(
    tokenizer: *const Tokenizer,
    text: *const c_char,
    len: usize,
    max_tokens: usize,
    overlap: usize,
    options: *const EncodeOptions,
    out: *mut Passages,
) -> Status {
    // SAFETY: the shared contract.
    guard(|| unsafe {
        let (text, out) = (arguments::text(text, len, "the text")?, object_mut(out, "out")?);
        let chunks = with(tokenizer, options, Pipeline::options, |pipeline, options| {
            pipeline.chunk(text, max_tokens, overlap, options)
        })?;
        out.set(passages(chunks, 0))
    })
}

/// As `tl_chunk`, for a batch of single texts, on the library's threads. They are in the order
/// of their texts.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_chunk_batch(
    tokenizer: *const Tokenizer,
    batch: *const Batch,
    max_tokens: usize,
    overlap: usize,
    options: *const EncodeOptions,
    out: *mut Passages,
) -> Status {
    // SAFETY: the shared contract.
    guard(|| unsafe {
        let (out, batch) = (object_mut(out, "out")?, Batch::read(batch)?);
        let chunks = with(tokenizer, options, Pipeline::options, |pipeline, options| {
            batch.with_texts(|texts| pipeline.chunk_batch(texts, max_tokens, overlap, options))
        })?;
        out.set(passages(chunks, batch.first_index))
    })
}
