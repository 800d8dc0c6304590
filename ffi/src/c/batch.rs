//! Many inputs at once, as C lays them out.

use std::ffi::c_char;

use tokenloom_engine::{Input, Sequence};

use super::arguments::{Str, misuse, object, options, slice, text};
use super::buffers::TL_NONE;
use crate::{Error, Result};

/// The inputs of one call. Give the strings either in `strings`, or in `data` and `bounds`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Batch {
    /// `sizeof(tl_batch)`.
    size: usize,
    /// The number of inputs.
    count: usize,
    /// The strings, one by one.
    strings: *const Str,
    /// Or the strings end to end, as Apache Arrow keeps them.
    data: *const c_char,
    /// The number of bytes in `data`.
    data_len: usize,
    /// One more than there are strings: string `i` runs from `bounds[i]` to `bounds[i + 1]`.
    bounds: *const u64,
    /// If null, each input is one string. Otherwise two numbers for each input: how many strings
    /// make its first sequence, and how many its second, or `TL_NONE` if it is not a pair.
    shape: *const u32,
    /// If zero, each sequence is one string. Otherwise its strings are words, split already.
    pre_split: usize,
    /// The number that error messages give the first input, when this is part of a longer batch.
    first_index: usize,
}

// SAFETY: a batch is only read, and whoever sends it to another thread keeps its memory alive.
unsafe impl Send for Batch {}

impl Batch {
    pub(super) unsafe fn read(pointer: *const Self) -> Result<Self> {
        // SAFETY: the caller's contract.
        unsafe { object(pointer.cast::<usize>(), "batch").and_then(|_| options(pointer)) }
    }

    /// The texts of a batch that has no pairs or words.
    pub(super) unsafe fn texts<'a>(&self) -> Result<Vec<&'a str>> {
        if !self.shape.is_null() {
            return Err(misuse("shape", "must be null here: each input is one text"));
        }
        // SAFETY: the caller's contract.
        unsafe { self.strings(self.count, "item", self.first_index) }
    }

    /// The engine's error about one of these inputs, with the number that the caller knows it by.
    pub(super) fn renumber(&self, mut error: Error) -> Error {
        let Error::Failed { message, .. } = &mut error;
        if let Some((index, rest)) = message.strip_prefix("item ").and_then(|m| m.split_once(':'))
            && let Ok(index) = index.parse::<usize>()
        {
            *message = format!("item {}:{rest}", self.first_index.saturating_add(index));
        }
        error
    }

    /// Runs `call` on the inputs.
    pub(super) unsafe fn with_inputs<T>(
        &self,
        call: impl FnOnce(&[Input]) -> Result<T>,
    ) -> Result<T> {
        let call = |inputs: &[Input]| call(inputs).map_err(|error| self.renumber(error));
        if self.shape.is_null() {
            // SAFETY: the caller's contract.
            return call(&Vec::from_iter(unsafe { self.texts() }?.into_iter().map(Input::from)));
        }
        // SAFETY: the caller's contract.
        let shape = unsafe { slice(self.shape.cast::<[u32; 2]>(), self.count, "shape") }?;
        let lengths = shape.iter().map(|&[first, second]| (first, Some(second).filter(is_some)));
        let total = lengths.clone().map(|(a, b)| a as usize + b.unwrap_or(0) as usize).sum();
        // SAFETY: the caller's contract.
        let strings = unsafe { self.strings(total, "string", 0) }?;
        let mut rest = strings.as_slice();
        let mut next = |length: u32| match rest.split_off(..length as usize) {
            Some(words) if self.pre_split != 0 => Ok(Sequence::Words(words)),
            Some(&[text]) => Ok(Sequence::Text(text)),
            _ => Err(misuse("shape", "must give each sequence one string, unless `pre_split`")),
        };
        let inputs = lengths
            .map(|(a, b)| Ok(Input { first: next(a)?, second: b.map(&mut next).transpose()? }));
        call(&inputs.collect::<Result<Vec<_>>>()?)
    }

    unsafe fn strings<'a>(&self, count: usize, noun: &str, first: usize) -> Result<Vec<&'a str>> {
        // SAFETY: the caller's contract, and a range of `data` is checked before it is used.
        unsafe {
            let check = |(index, string): (usize, Result<Str>)| {
                let Str { data, len } = string?;
                text(data, len, format_args!("{noun} {}", first.saturating_add(index)))
            };
            if self.bounds.is_null() {
                let strings = slice(self.strings, count, "strings")?;
                return strings.iter().copied().map(Ok).enumerate().map(check).collect();
            }
            let pieces = pieces(slice(self.data, self.data_len, "data")?, self.bounds, count)?;
            let strings = pieces.map(|piece| piece.map(|p| Str { data: p.as_ptr(), len: p.len() }));
            strings.enumerate().map(check).collect()
        }
    }
}

fn is_some(number: &u32) -> bool {
    *number != TL_NONE
}

/// The `count` pieces of `data` that lie between consecutive `bounds`.
pub(super) unsafe fn pieces<T>(
    data: &[T],
    bounds: *const u64,
    count: usize,
) -> Result<impl Iterator<Item = Result<&[T]>>> {
    // SAFETY: the caller's contract.
    let bounds = unsafe { slice(bounds, count.saturating_add(1), "bounds") }?;
    Ok(bounds.windows(2).map(|ends| {
        let piece = data.get(ends[0] as usize..ends[1] as usize);
        piece.ok_or_else(|| misuse("bounds", "must ascend, and stay inside the data"))
    }))
}
