//! Any calls of the C ABI, with any values. Pointers are null or valid, as the header requires.
//!
//! A call may fail, but never as a bug in the library, and the sanitizer must find nothing. The
//! declarations are written out as a C caller sees them, since the header never changes.
#![no_main]

use std::ffi::c_void;
use std::ptr::{from_ref, null, null_mut};
use std::sync::LazyLock;

use libfuzzer_sys::arbitrary::{Result, Unstructured};
use serde_json::json;
use tokenloom::Status;
use tokenloom_fuzz::{allow_caught_panics, models, pick};

type Handle = *mut c_void;
/// Any buffer that starts as zeros and that the library fills. The largest takes six words.
type Buffer = [usize; 6];

#[repr(C)]
struct Truncation(usize, usize, usize, u32, u32);
#[repr(C)]
struct Padding(usize, u32, u32, usize, u32, u32, *const u8, usize);
#[repr(C)]
struct Options(usize, u32, *const Truncation, *const Padding);
#[repr(C)]
struct Batch(usize, usize, *const c_void, *const u8, usize, *const u64, *const u32, usize, usize);

#[rustfmt::skip]
unsafe extern "C" {
    fn tl_tokenizer_from_json(json: *const u8, len: usize, out: *mut Handle) -> Status;
    fn tl_token_to_id(tok: Handle, token: *const u8, len: usize, out: *mut u32) -> Status;
    fn tl_id_to_token(tok: Handle, id: u32, out: *mut Buffer) -> Status;
    fn tl_encode_ids(tok: Handle, text: *const u8, len: usize, options: *const Options, out: *mut Buffer) -> Status;
    fn tl_encode(tok: Handle, text: *const u8, len: usize, options: *const Options, out: *mut Handle) -> Status;
    fn tl_encode_batch(tok: Handle, batch: *const Batch, options: *const Options, out: *mut Buffer) -> Status;
    fn tl_encode_arrays(tok: Handle, batch: *const Batch, options: *const Options, out: *mut Handle) -> Status;
    fn tl_flat_new(tok: Handle, options: *const Options, out: *mut Handle) -> Status;
    fn tl_flat_add(flat: Handle, batch: *const Batch) -> Status;
    fn tl_post_process(tok: Handle, first: Handle, second: Handle, options: *const Options, out: *mut Handle) -> Status;
    fn tl_encoding_field(encoding: Handle, field: u32, out: *mut Buffer) -> Status;
    fn tl_encoding_find(encoding: Handle, question: u32, index: u32, sequence: u32, out: *mut Buffer) -> Status;
    fn tl_encoding_overflowing(encoding: Handle, out: *mut Buffer) -> Status;
    fn tl_encoding_pad(encoding: Handle, length: usize, padding: *const Padding, out: *mut Handle) -> Status;
    fn tl_encoding_truncate(encoding: Handle, truncation: *const Truncation, out: *mut Handle) -> Status;
    fn tl_encoding_merge(encodings: *const Handle, count: usize, growing: bool, out: *mut Handle) -> Status;
    fn tl_encoding_to_json(encoding: Handle, out: *mut Buffer) -> Status;
    fn tl_decode_batch(tok: Handle, ids: *const i64, len: usize, bounds: *const u64, count: usize, flags: u32, out: *mut Buffer) -> Status;
    fn tl_stream_new(tok: Handle, flags: u32, out: *mut Handle) -> Status;
    fn tl_stream_feed(stream: Handle, ids: *const i64, len: usize, out: *mut Buffer) -> Status;
    fn tl_stream_finish(stream: Handle, out: *mut Buffer) -> Status;
    fn tl_ids_free(ids: *mut Buffer);
    fn tl_text_free(text: *mut Buffer);
    fn tl_texts_free(texts: *mut Buffer);
    fn tl_encodings_free(encodings: *mut Buffer);
    fn tl_encoding_free(encoding: Handle);
    fn tl_arrays_free(arrays: Handle);
    fn tl_flat_free(flat: Handle);
    fn tl_stream_free(stream: Handle);
}

/// The address of the one tokenizer, which no call edits.
static TOKENIZER: LazyLock<usize> = LazyLock::new(|| {
    let json = json!({
        "pre_tokenizer": { "type": "Metaspace", "replacement": "▁" },
        "post_processor": { "cls": ["<unk>", 1], "sep": ["▁", 2], "trim_offsets": true, "add_prefix_space": true },
        "model": models(|word| word.replace(' ', "▁"))[0],
    });
    let (json, mut tokenizer) = (json.to_string(), null_mut());
    // SAFETY: both pointers are valid.
    let status = unsafe { tl_tokenizer_from_json(json.as_ptr(), json.len(), &mut tokenizer) };
    assert_eq!(status, Status::Ok);
    tokenizer.expose_provenance()
});

/// What a caller keeps from one call to the next.
#[derive(Default)]
struct Caller {
    ids: Buffer,
    text: Buffer,
    texts: Buffer,
    encodings: Buffer,
    recent: [Handle; 2],
    stream: Handle,
}

/// Small numbers and the largest ones. Those between are within the limits, and only slow.
fn number(input: &mut Unstructured) -> usize {
    pick(input, &[0, 1, 2, 3, 4, 5, 9, 30, u32::MAX as usize, usize::MAX])
}

fn or_null<T>(input: &mut Unstructured, value: &T) -> *const T {
    pick(input, &[from_ref(value), null()])
}

impl Caller {
    fn call(&mut self, input: &mut Unstructured) -> Result<Status> {
        let tok: Handle = std::ptr::with_exposed_provenance_mut(*TOKENIZER);
        let kind = input.int_in_range(0..=15)?;
        let [a, b, c, d, e, f] = [(); 6].map(|()| number(input));
        let (size, flags) = (input.int_in_range(0..=60)?, u32::from(input.arbitrary::<u8>()?));
        // A copy, so that the sanitizer sees a read past its end.
        let bytes = input.bytes(size)?.to_vec();
        let (text, len) = (bytes.as_ptr(), bytes.len());
        let ids: Vec<_> = bytes.iter().map(|&byte| 3 * i64::from(byte) - 9).collect();

        let truncation = Truncation(size_of::<Truncation>(), a, b, c as u32, d as u32);
        let padding = Padding(size_of::<Padding>(), e as u32, d as u32, f, a as u32, 0, text, len);
        let (cut, fill) = (or_null(input, &truncation), or_null(input, &padding));
        let options = &Options(size_of::<Options>(), flags, cut, fill);
        let (bounds, shape) = ([a, e, f, len, len].map(|at| at as u64), [1, 1, 1, c as u32]);
        // A shape says how many bounds there are, so it may not promise more.
        let shape = if matches!(c as u32, 0 | 1 | u32::MAX) { shape.as_ptr() } else { null() };
        let bounds = bounds.as_ptr();
        let batch = &Batch(size_of::<Batch>(), 2, null(), text, len, bounds, shape, b % 2, f);

        let ([last, before], mut made, mut other) = (self.recent, null_mut(), null_mut());
        // SAFETY: every pointer is null, or valid for its length.
        unsafe {
            let status = match kind {
                0 => tl_token_to_id(tok, text, len, &mut 0),
                1 => tl_id_to_token(tok, a as u32, &mut self.text),
                2 => tl_encode_ids(tok, text, len, options, &mut self.ids),
                3 => tl_encode(tok, text, len, options, &mut made),
                4 => tl_encode_batch(tok, batch, options, &mut self.encodings),
                5 => (tl_encode_arrays(tok, batch, options, &mut other), tl_arrays_free(other)).0,
                6 => {
                    tl_flat_new(tok, options, &mut other);
                    (tl_flat_add(other, batch), tl_flat_free(other)).0
                }
                7 => tl_post_process(tok, last, before, options, &mut made),
                8 => tl_encoding_field(last, flags, &mut self.ids),
                9 => tl_encoding_find(last, flags, a as u32, b as u32, &mut Buffer::default()),
                10 if flags % 2 == 0 => tl_encoding_overflowing(last, &mut self.encodings),
                10 => tl_encoding_to_json(last, &mut self.text),
                11 if flags % 2 == 0 => tl_encoding_pad(last, b, fill, &mut made),
                11 => tl_encoding_truncate(last, cut, &mut made),
                12 => tl_encoding_merge(self.recent.as_ptr(), a % 3, flags % 2 == 0, &mut made),
                13 => tl_decode_batch(tok, ids.as_ptr(), len, bounds, 4, flags, &mut self.texts),
                14 if self.stream.is_null() => tl_stream_new(tok, flags, &mut self.stream),
                14 => tl_stream_feed(self.stream, ids.as_ptr(), len, &mut self.text),
                _ => tl_stream_finish(self.stream, &mut self.text),
            };
            // Each merge can square the number of overflow windows. A million are within the limit,
            // and only slow, so a large result is not used again.
            let is_whole = tl_encoding_to_json(made, &mut self.text) == Status::Ok;
            let [_, json_len, ..] = self.text;
            if !is_whole || json_len > 8192 {
                tl_encoding_free(made);
            } else {
                tl_encoding_free(before);
                self.recent = [made, last];
            }
            Ok(status)
        }
    }
}

impl Drop for Caller {
    fn drop(&mut self) {
        // SAFETY: each is empty, or came from the library and has not been freed.
        unsafe {
            tl_ids_free(&mut self.ids);
            tl_text_free(&mut self.text);
            tl_texts_free(&mut self.texts);
            tl_encodings_free(&mut self.encodings);
            self.recent.into_iter().for_each(|encoding| tl_encoding_free(encoding));
            tl_stream_free(self.stream);
        }
    }
}

libfuzzer_sys::fuzz_target!(init: allow_caught_panics(), |bytes: &[u8]| {
    let (mut input, mut caller) = (Unstructured::new(bytes), Caller::default());
    for _ in 0..12 {
        let Ok(status) = caller.call(&mut input) else { break };
        assert_ne!(status, Status::Internal);
    }
});
