//! Between Python's lists and what the C ABI takes and gives, at any size.

use super::calls::or_decline;
use super::object::{Object, Outcome, Python};
use crate::c::encoding::{self as c, Encoding};

/// A list of `int` as the `bytes` of an `int64_t` array. `None` if an item cannot be read.
pub fn pack_ids(py: Python, [list]: [Object; 1]) -> Outcome {
    py.bytes(&or_decline!(py, py.to_ids(list, usize::MAX)))
}

/// The `len` items at an address, which may be zero if there are none.
unsafe fn array<'a, T>(py: Python, address: Object<'a>, len: Object) -> &'a mut [T] {
    match (py.to_pointer(address), py.to_i64(len)) {
        // SAFETY: the caller's contract.
        (Some(data), Some(len)) => unsafe { std::slice::from_raw_parts_mut(data, len as usize) },
        _ => &mut [],
    }
}

/// An array of `uint32_t` as a list.
pub unsafe fn list_ids(py: Python, [address, len]: [Object; 2]) -> Outcome {
    // SAFETY: the caller's contract.
    py.ints(unsafe { array(py, address, len) })
}

/// The strings of a `tl_texts`, given the addresses of its text and its ends, and their number.
pub unsafe fn list_strings(py: Python, [text, ends, len]: [Object; 3]) -> Outcome {
    // SAFETY: the caller's contract.
    let ends: &[u32] = unsafe { array(py, ends, len) };
    let (text, mut next) = (py.to_pointer::<u8>(text).unwrap_or_default(), 0);
    py.list(ends.iter().map(|&end| {
        let start = std::mem::replace(&mut next, end as usize + 1);
        // SAFETY: the library wrote UTF-8 between each two ends.
        py.str(unsafe {
            str::from_utf8_unchecked(std::slice::from_raw_parts(
                text.add(start),
                end as usize - start,
            ))
        })
    }))
}

/// Moves each `tl_encoding *` of an array into a capsule, and leaves null in its place.
pub unsafe fn adopt_encodings(py: Python, [address, len]: [Object; 2]) -> Outcome {
    // SAFETY: the caller's contract.
    let slots: &mut [Option<Box<Encoding>>] = unsafe { array(py, address, len) };
    py.list(slots.iter_mut().map(|slot| py.encoding(or_decline!(py, slot.take()))))
}

/// The address of a capsule's `tl_encoding`.
pub fn encoding_address(py: Python, [capsule]: [Object; 1]) -> Outcome {
    py.int(std::ptr::from_ref(py.to_encoding(capsule)?).expose_provenance())
}

/// `tl_encoding_len`.
pub fn encoding_length(py: Python, [capsule]: [Object; 1]) -> Outcome {
    py.int(py.to_encoding(capsule)?.0.len())
}

/// `tl_encoding_sequences`.
pub fn encoding_sequences(py: Python, [capsule]: [Object; 1]) -> Outcome {
    py.int(py.to_encoding(capsule)?.0.n_sequences())
}

/// `tl_encoding_overflowing`, as a list of capsules.
pub fn encoding_overflowing(py: Python, [capsule]: [Object; 1]) -> Outcome {
    let encoding = &py.to_encoding(capsule)?.0;
    py.encodings(py.attempt(|| Ok(encoding.overflowing()?))?)
}

/// `tl_encoding_field`, with `None` for `TL_NONE`, and offsets in pairs.
pub fn encoding_field(py: Python, [capsule, field]: [Object; 2]) -> Outcome {
    let encoding = py.to_encoding(capsule)?;
    let encoding = py.attempt(|| encoding.to_read())?;
    let optional = |ids: Vec<_>| py.list(ids.into_iter().map(|id| py.optional_int(id)));
    match or_decline!(py, py.to_u32(field)) {
        c::TL_FIELD_IDS => py.ints(encoding.ids()),
        c::TL_FIELD_TYPE_IDS => py.ints(&py.attempt(|| Ok(encoding.type_ids()))?),
        c::TL_FIELD_ATTENTION_MASK => py.ints(&py.attempt(|| Ok(encoding.attention_mask()))?),
        c::TL_FIELD_SPECIAL_TOKENS_MASK => {
            py.ints(&py.attempt(|| Ok(encoding.special_tokens_mask()))?)
        }
        c::TL_FIELD_WORD_IDS => optional(py.attempt(|| Ok(encoding.word_ids()))?),
        c::TL_FIELD_SEQUENCE_IDS => optional(py.attempt(|| Ok(encoding.sequence_ids()))?),
        c::TL_FIELD_OFFSETS => {
            py.list(py.attempt(|| Ok(encoding.offsets()))?.iter().map(|&span| py.span(span)))
        }
        _ => py.none(),
    }
}

/// `tl_encoding_tokens`.
pub fn encoding_tokens(py: Python, [capsule]: [Object; 1]) -> Outcome {
    let encoding = py.to_encoding(capsule)?;
    let encoding = py.attempt(|| encoding.to_read())?;
    py.list(py.attempt(|| Ok(encoding.tokens()))?.into_iter().map(|token| py.str(token)))
}

/// `tl_encoding_find`, as a pair. `None` if there is no answer, or an index cannot be read.
pub fn encoding_find(py: Python, [capsule, question, index, sequence]: [Object; 4]) -> Outcome {
    let encoding = py.to_encoding(capsule)?;
    let numbers = [question, index, sequence].map(|number| py.to_u32(number));
    let [Some(question), Some(index), Some(sequence)] = numbers else { return py.none() };
    py.span(or_decline!(py, py.attempt(|| encoding.find(question, index, sequence))?))
}
