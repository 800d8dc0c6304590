//! Whole calls on short input. Each returns `None` for input that it leaves to the C ABI.
//!
//! A tokenizer or a stream comes as its address, which Python keeps alive during the call.

use std::cell::Cell;
use std::sync::Arc;

use tokenloom_engine::{Input, Pipeline, Sequence};

use super::batch::Slab;
use super::object::{Object, Outcome, Python};
use crate::Tokenizer;
use crate::c::encoding::Encoding;
use crate::c::{Settings, Stream, decode_batch_into, decode_into};

/// The longest input for which other Python threads are kept waiting: tens of microseconds' worth.
/// Handing them the lock would cost a busy program more than that.
const MOST_CHARACTERS: usize = 2048;
const MOST_IDS: usize = 8192;

/// The value of an argument, or else the end of the call, with `None`.
macro_rules! or_decline {
    ($py:ident, $value:expr) => {
        match $value {
            Some(value) => value,
            None => return $py.none(),
        }
    };
}
pub(super) use or_decline;

#[inline]
pub(super) unsafe fn object_at<'a, T>(py: Python, address: Object<'a>) -> Option<&'a T> {
    // SAFETY: the caller's contract.
    py.to_pointer(address).map(|pointer: *mut T| unsafe { &*pointer })
}

#[inline]
fn short_text<'a>(py: Python, text: Object<'a>) -> Option<&'a str> {
    py.str_len(text).filter(|&len| len <= MOST_CHARACTERS).and_then(|_| py.to_str(text))
}

/// `tl_encode_ids`, as a list.
pub unsafe fn encode_ids(py: Python, [tokenizer, text, flags]: [Object; 3]) -> Outcome {
    thread_local!(static SPARE: Cell<Vec<u32>> = const { Cell::new(Vec::new()) });
    // SAFETY: the caller's contract.
    let tokenizer: &Tokenizer = or_decline!(py, unsafe { object_at(py, tokenizer) });
    let input = or_decline!(py, short_text(py, text)).into();
    let settings = Settings::of_flags(or_decline!(py, py.to_u32(flags)));
    let mut ids = SPARE.try_with(Cell::take).unwrap_or_default();
    ids.clear();
    py.guard(|| {
        tokenizer.with_pipeline(|pipeline| {
            Ok(pipeline.encode_ids(input, &settings.over(pipeline.options_for_ids()), &mut ids)?)
        })
    })?;
    let list = py.ints(&ids);
    // Only padding can make it this long.
    if ids.len() <= 8 * MOST_CHARACTERS {
        let _ = SPARE.try_with(|spare| spare.set(ids));
    }
    list
}

/// `tl_encode`, for a text or a pair, as a capsule.
pub unsafe fn encode(py: Python, [tokenizer, first, second, flags]: [Object; 4]) -> Outcome {
    // SAFETY: the caller's contract.
    let tokenizer: &Tokenizer = or_decline!(py, unsafe { object_at(py, tokenizer) });
    let mut input = Input::from(or_decline!(py, short_text(py, first)));
    if !py.is_none(second) {
        input.second = Some(Sequence::Text(or_decline!(py, short_text(py, second))));
    }
    let settings = Settings::of_flags(or_decline!(py, py.to_u32(flags)));
    let encoding = py.attempt(|| {
        tokenizer.with_pipeline(|pipeline| {
            Ok(pipeline.encode(input, &settings.over(pipeline.options()))?)
        })
    })?;
    py.encoding(Box::new(Encoding(encoding)))
}

/// `tl_encode_batch`, as a list of capsules. `layout` is as for [`Slab::gather`].
pub unsafe fn encode_batch(py: Python, [tokenizer, list, layout, flags]: [Object; 4]) -> Outcome {
    // SAFETY: the caller's contract.
    let tokenizer: &Tokenizer = or_decline!(py, unsafe { object_at(py, tokenizer) });
    let (layout, flags) = or_decline!(py, py.to_u32(layout).zip(py.to_u32(flags)));
    let slab = Slab::gather(py, list, 0, MOST_CHARACTERS, layout);
    let slab = or_decline!(py, slab.filter(|slab| slab.size <= MOST_CHARACTERS));
    let (batch, settings) = (slab.as_batch(), Settings::of_flags(flags));
    let encode = |pipeline: &Arc<Pipeline>| {
        let options = settings.over(pipeline.options());
        // SAFETY: the slab keeps what the batch points to.
        unsafe { batch.with_inputs(|inputs| pipeline.encode_batch(inputs, &options)) }
    };
    let encodings = py.attempt(|| tokenizer.with_pipeline(encode))?;
    py.encodings(encodings)
}

/// `tl_decode_i64`, for a list.
pub unsafe fn decode(py: Python, [tokenizer, ids, flags]: [Object; 3]) -> Outcome {
    // SAFETY: the caller's contract.
    let tokenizer = or_decline!(py, unsafe { object_at(py, tokenizer) });
    let (ids, flags) = or_decline!(py, py.to_ids(ids, MOST_IDS).zip(py.to_u32(flags)));
    let mut text = String::new();
    py.guard(|| {
        decode_into(tokenizer, &ids, flags, |decoded| {
            text = decoded;
            Ok(())
        })
    })?;
    py.str(&text)
}

/// `tl_decode_batch`, for a list of lists.
pub unsafe fn decode_batch(py: Python, [tokenizer, lists, flags]: [Object; 3]) -> Outcome {
    // SAFETY: the caller's contract.
    let tokenizer = or_decline!(py, unsafe { object_at(py, tokenizer) });
    let (lists, flags) = or_decline!(py, py.items(lists, 0).zip(py.to_u32(flags)));
    let (mut room, mut texts) = (MOST_IDS, Vec::new());
    let rows = lists.map(|list| {
        let ids = py.to_ids(list?.borrow(), room)?;
        room = room.checked_sub(ids.len() + 1)?;
        Some(ids)
    });
    let rows: Vec<_> = or_decline!(py, rows.collect::<Option<_>>());
    let rows = Vec::from_iter(rows.iter().map(Vec::as_slice));
    py.guard(|| {
        decode_batch_into(tokenizer, &rows, flags, |decoded| {
            texts = decoded;
            Ok(())
        })
    })?;
    py.list(texts.iter().map(|text| py.str(text)))
}

/// `tl_stream_step`.
pub unsafe fn step(py: Python, [stream, id]: [Object; 2]) -> Outcome {
    // SAFETY: the caller's contract.
    let stream: &Stream = or_decline!(py, unsafe { object_at(py, stream) });
    let (id, mut piece) = (or_decline!(py, py.to_i64(id)), None);
    py.guard(|| {
        stream.feed(&[id], |text| {
            piece = Some(py.str(text));
            Ok(())
        })
    })?;
    or_decline!(py, piece)
}

/// `tl_token_to_id`. Here `None` also stands for a token that is not in the vocabulary.
pub unsafe fn token_to_id(py: Python, [tokenizer, token]: [Object; 2]) -> Outcome {
    // SAFETY: the caller's contract.
    let tokenizer: &Tokenizer = or_decline!(py, unsafe { object_at(py, tokenizer) });
    let token = or_decline!(py, py.to_str(token));
    py.optional_int(py.attempt(|| Ok(tokenizer.read(|editable| editable.token_to_id(token))))?)
}

/// `tl_id_to_token`. Here `None` also stands for an id that is not in the vocabulary.
pub unsafe fn id_to_token(py: Python, [tokenizer, id]: [Object; 2]) -> Outcome {
    // SAFETY: the caller's contract.
    let tokenizer: &Tokenizer = or_decline!(py, unsafe { object_at(py, tokenizer) });
    let id = or_decline!(py, py.to_u32(id));
    // Making a `str` runs no Python code, so nothing can come back for the tokenizer's lock.
    let token = || tokenizer.read(|editable| editable.id_to_token(id).map(|token| py.str(&token)));
    or_decline!(py, py.attempt(|| Ok(token()))?)
}
