//! From text to ids, encodings and padded arrays.

use std::ffi::c_char;

use tokenloom_engine::{self as engine, Pipeline};

use super::arguments::{self, create, destroy, object, object_mut, output};
use super::batch::Batch;
use super::buffers::{Encodings, Ids};
use super::encoding::Encoding;
use super::guard;
use super::settings::{EncodeOptions, Settings};
use crate::{Error, Result, Status, Tokenizer};

/// Runs `call` with the tokenizer's pipeline and `options` laid over the `stored` ones.
#[inline]
pub(super) unsafe fn with<T, E: Into<Error>>(
    tokenizer: *const Tokenizer,
    options: *const EncodeOptions,
    stored: impl FnOnce(&Pipeline) -> engine::EncodeOptions,
    call: impl FnOnce(&Pipeline, &engine::EncodeOptions) -> Result<T, E>,
) -> Result<T> {
    // SAFETY: the caller's contract.
    let (tokenizer, settings) =
        unsafe { (object(tokenizer, "tokenizer")?, Settings::read(options)?) };
    tokenizer
        .with_pipeline(|pipeline| call(pipeline, &settings.over(stored(pipeline))).map_err(E::into))
}

/// Puts the ids of one text in the caller's buffer. This is the cheapest call. `options` may be
/// null, here and in every call that takes them. It cuts and pads only if the program asked for
/// that, and ignores what the tokenizer's file stored.
///
/// Like every call that encodes, it fails with `TL_STATUS_TEXT` if the input is not UTF-8,
/// `TL_STATUS_OPTION` if it cannot be truncated as asked, `TL_STATUS_ENCODE` or `TL_STATUS_LIMIT`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_encode_ids(
    tokenizer: *const Tokenizer,
    text: *const c_char,
    len: usize,
    options: *const EncodeOptions,
    out: *mut Ids,
) -> Status {
    // SAFETY: the shared contract.
    guard(|| unsafe {
        object_mut(out, "out")?.write(|ids| {
            let input = arguments::text(text, len, "the text")?.into();
            with(tokenizer, options, Pipeline::options_for_ids, |pipeline, options| {
                pipeline.encode_ids(input, options, ids)
            })
        })
    })
}

/// Stores in `*out` the number of tokens in one text, with no truncation or padding.
/// Fails as `tl_encode_ids` does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_count(
    tokenizer: *const Tokenizer,
    text: *const c_char,
    len: usize,
    options: *const EncodeOptions,
    out: *mut usize,
) -> Status {
    // SAFETY: the shared contract.
    guard(|| unsafe {
        let (input, out) = (arguments::text(text, len, "the text")?.into(), output(out, "out")?);
        out.write(with(tokenizer, options, Pipeline::options, |pipeline, options| {
            pipeline.count(input, options)
        })?);
        Ok(())
    })
}

/// Encodes one text. The caller frees `*out`, which is null after a failure.
/// Fails as `tl_encode_ids` does. For a pair, or words, use `tl_encode_batch`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_encode(
    tokenizer: *const Tokenizer,
    text: *const c_char,
    len: usize,
    options: *const EncodeOptions,
    out: *mut *mut Encoding,
) -> Status {
    // SAFETY: the shared contract.
    unsafe {
        create(out, || {
            let input = arguments::text(text, len, "the text")?.into();
            with(tokenizer, options, Pipeline::options, |pipeline, options| {
                pipeline.encode(input, options)
            })
            .map(Encoding)
        })
    }
}

/// Encodes a batch on the library's threads, and puts one encoding for each input in the caller's
/// buffer. Fails as `tl_encode_ids` does, and names the input.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_encode_batch(
    tokenizer: *const Tokenizer,
    batch: *const Batch,
    options: *const EncodeOptions,
    out: *mut Encodings,
) -> Status {
    // SAFETY: the shared contract.
    guard(|| unsafe {
        let (out, batch) = (object_mut(out, "out")?, Batch::read(batch)?);
        out.set(with(tokenizer, options, Pipeline::options, |pipeline, options| {
            batch.with_inputs(|inputs| pipeline.encode_batch(inputs, options))
        })?)
    })
}

/// Truncates an encoding, or a pair of them, adds the special tokens, and pads. `pair` may be
/// null. The caller frees `*out`, which is null after a failure. Fails with `TL_STATUS_OPTION`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_post_process(
    tokenizer: *const Tokenizer,
    encoding: *const Encoding,
    pair: *const Encoding,
    options: *const EncodeOptions,
    out: *mut *mut Encoding,
) -> Status {
    // SAFETY: the shared contract.
    unsafe {
        create(out, || {
            let first = object(encoding, "encoding")?.to_read()?.clone();
            let second = pair.as_ref().map(Encoding::to_read).transpose()?.cloned();
            with(tokenizer, options, Pipeline::options, |pipeline, options| {
                pipeline.post_process(first, second, options).map(Encoding)
            })
        })
    }
}

/// A padded batch, as models take it. Each array has `rows * width` numbers, row by row.
/// Only the library makes one.
#[repr(C)]
pub struct Arrays {
    rows: usize,
    width: usize,
    input_ids: *mut i64,
    attention_mask: *mut i64,
    token_type_ids: *mut i64,
    /// For each row, the index of its input. Only `tl_encode_aligned_arrays` gives this and the
    /// rest, which are otherwise null.
    examples: *mut i64,
    /// The word of its sequence that each token came from, or -1.
    word_ids: *mut i64,
    /// Which text of a pair each token came from, or -1.
    sequence_ids: *mut i64,
    /// Two numbers for each token: its start and its end in its own text.
    offsets: *mut i64,
}

/// What a pointer to [`Arrays`] really points to.
#[repr(C)]
struct OwnedArrays {
    view: Arrays,
    all: engine::AlignedArrays,
}

impl From<engine::AlignedArrays> for OwnedArrays {
    fn from(mut all: engine::AlignedArrays) -> Self {
        let or_null = |numbers: &mut Vec<i64>| {
            if numbers.is_empty() { std::ptr::null_mut() } else { numbers.as_mut_ptr() }
        };
        let view = Arrays {
            rows: all.arrays.rows,
            width: all.arrays.width,
            input_ids: all.arrays.input_ids.as_mut_ptr(),
            attention_mask: all.arrays.attention_mask.as_mut_ptr(),
            token_type_ids: all.arrays.token_type_ids.as_mut_ptr(),
            examples: or_null(&mut all.examples),
            word_ids: or_null(&mut all.word_ids),
            sequence_ids: or_null(&mut all.sequence_ids),
            offsets: or_null(&mut all.offsets),
        };
        Self { view, all }
    }
}

/// Encodes a batch into arrays. With no padding stored or given, rows are padded to the longest
/// with the vocabulary's own pad token. The caller frees `*out`, which is null after a failure.
/// Fails as `tl_encode_batch` does, and with `TL_STATUS_OPTION` for a stride, or if it needs a pad
/// token and has none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_encode_arrays(
    tokenizer: *const Tokenizer,
    batch: *const Batch,
    options: *const EncodeOptions,
    out: *mut *mut Arrays,
) -> Status {
    // SAFETY: the shared contract, and an `OwnedArrays` starts with its `Arrays`.
    unsafe {
        create(out.cast(), || {
            let batch = Batch::read(batch)?;
            let arrays =
                with(tokenizer, options, Pipeline::options_for_arrays, |pipeline, options| {
                    batch.with_inputs(|inputs| pipeline.encode_arrays(inputs, options))
                })?;
            Ok(OwnedArrays::from(engine::AlignedArrays { arrays, ..Default::default() }))
        })
    }
}

/// As `tl_encode_arrays`, and also gives `examples`. With an offsets flag in `options`, it gives
/// `word_ids`, `sequence_ids` and `offsets` too. With `windows`, what truncation cuts off an input
/// follows it in further rows, which overlap by the stride.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_encode_aligned_arrays(
    tokenizer: *const Tokenizer,
    batch: *const Batch,
    options: *const EncodeOptions,
    windows: bool,
    out: *mut *mut Arrays,
) -> Status {
    let stored = if windows { Pipeline::options } else { Pipeline::options_for_arrays };
    // SAFETY: the shared contract, and an `OwnedArrays` starts with its `Arrays`.
    unsafe {
        create(out.cast(), || {
            let batch = Batch::read(batch)?;
            let all = with(tokenizer, options, stored, |pipeline, options| {
                batch.with_inputs(|inputs| pipeline.encode_aligned_arrays(inputs, options, windows))
            })?;
            Ok(OwnedArrays::from(all))
        })
    }
}

/// Frees the arrays.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_arrays_free(arrays: *mut Arrays) {
    // SAFETY: the shared contract, and only the two functions above make these.
    unsafe { destroy(arrays.cast::<OwnedArrays>()) }
}
