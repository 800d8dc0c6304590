//! Reading an encoding, and making others from it. An encoding never changes.

use std::ffi::c_char;

use tokenloom_engine as engine;

use super::arguments::{create, destroy, misuse, object, object_mut, output, slice, text};
use super::buffers::{Encodings, Ids, TL_NONE, Text, Texts};
use super::guard;
use super::settings::{self, Padding, Truncation};
use crate::{Result, Status};

/// The tokens of one input. It never changes, and outlives its tokenizer.
pub struct Encoding(pub(crate) engine::Encoding);

/// The id of each token.
pub const TL_FIELD_IDS: u32 = 0;
/// The type id of each token.
pub const TL_FIELD_TYPE_IDS: u32 = 1;
/// Zero for padding, one for any other token.
pub const TL_FIELD_ATTENTION_MASK: u32 = 2;
/// One for padding and for the tokens that the post-processor added, zero for any other.
pub const TL_FIELD_SPECIAL_TOKENS_MASK: u32 = 3;
/// The word that each token came from, or `TL_NONE`.
pub const TL_FIELD_WORD_IDS: u32 = 4;
/// The sequence that each token came from, or `TL_NONE`.
pub const TL_FIELD_SEQUENCE_IDS: u32 = 5;
/// Two numbers for each token: its start and end in its sequence's text.
pub const TL_FIELD_OFFSETS: u32 = 6;

/// From a token to its sequence.
pub const TL_FIND_TOKEN_TO_SEQUENCE: u32 = 0;
/// From a token to its span of text.
pub const TL_FIND_TOKEN_TO_CHARS: u32 = 1;
/// From a token to its word.
pub const TL_FIND_TOKEN_TO_WORD: u32 = 2;
/// From a word to its span of tokens.
pub const TL_FIND_WORD_TO_TOKENS: u32 = 3;
/// From a word to its span of text.
pub const TL_FIND_WORD_TO_CHARS: u32 = 4;
/// From a position in the text to its token.
pub const TL_FIND_CHAR_TO_TOKEN: u32 = 5;
/// From a position in the text to its word.
pub const TL_FIND_CHAR_TO_WORD: u32 = 6;

/// The items from `start` up to, and not including, `end`.
#[repr(C)]
pub struct Span {
    start: u32,
    end: u32,
}

/// The number of tokens, or zero for null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_encoding_len(encoding: *const Encoding) -> usize {
    // SAFETY: the shared contract.
    unsafe { encoding.as_ref() }.map_or(0, |encoding| encoding.0.len())
}

/// The number of sequences, or zero for null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_encoding_sequences(encoding: *const Encoding) -> usize {
    // SAFETY: the shared contract.
    unsafe { encoding.as_ref() }.map_or(0, |encoding| encoding.0.n_sequences())
}

/// Puts the numbers that a `TL_FIELD_` constant names in the caller's buffer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_encoding_field(
    encoding: *const Encoding,
    field: u32,
    out: *mut Ids,
) -> Status {
    // SAFETY: the shared contract.
    guard(|| unsafe {
        let (encoding, out) = (object(encoding, "encoding")?.to_read()?, object_mut(out, "out")?);
        let marked = |ids: Vec<Option<u32>>| ids.into_iter().map(|id| id.unwrap_or(TL_NONE));
        match field {
            TL_FIELD_IDS => out.set(encoding.ids().iter().copied()),
            TL_FIELD_TYPE_IDS => out.set(encoding.type_ids()),
            TL_FIELD_ATTENTION_MASK => out.set(encoding.attention_mask()),
            TL_FIELD_SPECIAL_TOKENS_MASK => out.set(encoding.special_tokens_mask()),
            TL_FIELD_WORD_IDS => out.set(marked(encoding.word_ids())),
            TL_FIELD_SEQUENCE_IDS => out.set(marked(encoding.sequence_ids())),
            TL_FIELD_OFFSETS => out.set(encoding.offsets().as_flattened().iter().copied()),
            _ => Err(misuse("field", "must be a TL_FIELD_ constant")),
        }
    })
}

/// Puts the tokens, as the vocabulary spells them, in the caller's buffer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_encoding_tokens(encoding: *const Encoding, out: *mut Texts) -> Status {
    // SAFETY: the shared contract.
    guard(|| unsafe {
        object_mut(out, "out")?.set(object(encoding, "encoding")?.to_read()?.tokens())
    })
}

/// Puts the windows that truncation cut off in the caller's buffer. Fails with `TL_STATUS_LIMIT`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_encoding_overflowing(
    encoding: *const Encoding,
    out: *mut Encodings,
) -> Status {
    // SAFETY: the shared contract.
    guard(|| unsafe { object_mut(out, "out")?.set(object(encoding, "encoding")?.0.overflowing()?) })
}

impl Encoding {
    /// The engine's encoding, if there is the memory to copy it or to list one of its fields.
    #[inline]
    pub fn to_read(&self) -> Result<&engine::Encoding> {
        self.0.check_room_to_copy()?;
        Ok(&self.0)
    }

    /// The answer to a `TL_FIND_` question.
    pub fn find(&self, question: u32, index: u32, sequence: u32) -> Result<Option<[u32; 2]>> {
        let (encoding, token) = (&self.0, index as usize);
        let one = |item: u32| [item, item.saturating_add(1)];
        Ok(match question {
            TL_FIND_TOKEN_TO_SEQUENCE => encoding.token_to_sequence(token).map(one),
            TL_FIND_TOKEN_TO_CHARS => encoding.token_to_chars(token),
            TL_FIND_TOKEN_TO_WORD => encoding.token_to_word(token).map(one),
            TL_FIND_WORD_TO_TOKENS => {
                encoding.word_to_tokens(index, sequence).map(|span| span.map(|end| end as u32))
            }
            TL_FIND_WORD_TO_CHARS => encoding.word_to_chars(index, sequence),
            TL_FIND_CHAR_TO_TOKEN => encoding.char_to_token(index, sequence).map(|t| one(t as u32)),
            TL_FIND_CHAR_TO_WORD => encoding.char_to_word(index, sequence).map(one),
            _ => return Err(misuse("question", "must be a TL_FIND_ constant")),
        })
    }
}

/// Answers the question that a `TL_FIND_` constant names, about the token, word or position
/// `index`. Words and positions belong to `sequence`, and positions count as the offsets do.
/// An answer of one item is a span of one. If there is no answer, both ends are `TL_NONE`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_encoding_find(
    encoding: *const Encoding,
    question: u32,
    index: u32,
    sequence: u32,
    out: *mut Span,
) -> Status {
    // SAFETY: the shared contract.
    guard(|| unsafe {
        let answer = object(encoding, "encoding")?.find(question, index, sequence)?;
        let [start, end] = answer.unwrap_or([TL_NONE; 2]);
        output(out, "out")?.write(Span { start, end });
        Ok(())
    })
}

/// Stores in `out` a copy of `encoding` that `change` has edited.
unsafe fn derive(
    encoding: *const Encoding,
    out: *mut *mut Encoding,
    change: impl FnOnce(&mut engine::Encoding) -> Result<()>,
) -> Status {
    // SAFETY: the caller's contract.
    unsafe {
        create(out, || {
            let mut copy = object(encoding, "encoding")?.to_read()?.clone();
            change(&mut copy).map(|()| Encoding(copy))
        })
    }
}

/// Makes a copy padded to `length`, with the token and direction of `padding`, or with zeros if
/// that is null. The caller frees `*out`. Fails with `TL_STATUS_LIMIT`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_encoding_pad(
    encoding: *const Encoding,
    length: usize,
    padding: *const Padding,
    out: *mut *mut Encoding,
) -> Status {
    // SAFETY: the shared contract.
    unsafe {
        derive(encoding, out, |copy| {
            Ok(copy.pad(length, &settings::padding(padding)?.unwrap_or_default())?)
        })
    }
}

/// Makes a truncated copy; the strategy plays no part. The caller frees `*out`.
/// Fails with `TL_STATUS_OPTION` if the stride leaves no room.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_encoding_truncate(
    encoding: *const Encoding,
    truncation: *const Truncation,
    out: *mut *mut Encoding,
) -> Status {
    // SAFETY: the shared contract.
    unsafe {
        derive(encoding, out, |copy| {
            let wanted = settings::truncation(truncation)?;
            let wanted = wanted.ok_or_else(|| misuse("truncation", "is null"))?;
            Ok(copy.truncate(wanted.max_length, wanted.stride, wanted.direction)?)
        })
    }
}

/// Makes a copy of the first `count` tokens, with their sequences and no overflow. The caller frees
/// `*out`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_encoding_first(
    encoding: *const Encoding,
    count: usize,
    out: *mut *mut Encoding,
) -> Status {
    // SAFETY: the shared contract.
    unsafe { create(out, || Ok(Encoding(object(encoding, "encoding")?.to_read()?.first(count)))) }
}

/// Makes a copy whose tokens all belong to `sequence`. The caller frees `*out`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_encoding_with_sequence(
    encoding: *const Encoding,
    sequence: u32,
    out: *mut *mut Encoding,
) -> Status {
    // SAFETY: the shared contract.
    unsafe {
        derive(encoding, out, |copy| {
            copy.set_sequence_id(sequence);
            Ok(())
        })
    }
}

/// Joins `count` encodings into a new one. With `growing_offsets`, each one's offsets go on from
/// those before. The caller frees `*out`. Fails with `TL_STATUS_LIMIT`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_encoding_merge(
    encodings: *const *const Encoding,
    count: usize,
    growing_offsets: bool,
    out: *mut *mut Encoding,
) -> Status {
    // SAFETY: the shared contract.
    unsafe {
        create(out, || {
            let parts = slice(encodings, count, "encodings")?.iter();
            let parts = parts.map(|&part| Ok(object(part, "encodings[]")?.to_read()?.clone()));
            let parts: Vec<_> = parts.collect::<Result<_>>()?;
            Ok(Encoding(engine::Encoding::merge(parts, growing_offsets)?))
        })
    }
}

/// Puts the whole encoding, as JSON, in the caller's buffer. Fails with `TL_STATUS_LIMIT`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_encoding_to_json(encoding: *const Encoding, out: *mut Text) -> Status {
    // SAFETY: the shared contract.
    guard(|| unsafe { object_mut(out, "out")?.set(object(encoding, "encoding")?.0.to_json()?) })
}

/// Restores an encoding from that JSON. The caller frees `*out`. Fails with `TL_STATUS_FORMAT`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_encoding_from_json(
    json: *const c_char,
    len: usize,
    out: *mut *mut Encoding,
) -> Status {
    // SAFETY: the shared contract.
    unsafe { create(out, || Ok(Encoding(engine::Encoding::from_json(text(json, len, "json")?)?))) }
}

/// Frees an encoding, once no other thread uses it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_encoding_free(encoding: *mut Encoding) {
    // SAFETY: the shared contract.
    unsafe { destroy(encoding) }
}
