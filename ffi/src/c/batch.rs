//! Many inputs at once, as C lays them out.

use std::ffi::c_char;
use std::fmt::Display;
use std::ptr::null;

use tokenloom_engine::machine::allocation;
use tokenloom_engine::{self as engine, Input, Sequence};

use super::arguments::{Str, misuse, object, options, slice};
use super::buffers::TL_NONE;
use super::strings::{Unchecked, check_all};
use crate::{Error, Result, Status};

/// UTF-8, which is validated.
pub const TL_FORM_UTF8: u8 = 0;
/// UTF-8 that the caller knows to be valid. It is not checked, and must be.
pub const TL_FORM_VALID_UTF8: u8 = 1;
/// One byte for each code point.
pub const TL_FORM_LATIN1: u8 = 2;
/// One `uint16_t` for each code point. A surrogate is an error, so this is not UTF-16.
pub const TL_FORM_UCS2: u8 = 3;
/// One `uint32_t` for each code point.
pub const TL_FORM_UCS4: u8 = 4;

/// About the memory that a call takes to list a string, and the input that it is part of.
const BYTES_PER_STRING: usize = 256;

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
    pub(super) first_index: usize,
    /// If null, each of `strings` is UTF-8. Otherwise a `TL_FORM_` constant for each, so that it
    /// can be read where it lies. Its `len` then counts that form's units.
    forms: *const u8,
}

// SAFETY: a batch is only read, and whoever sends it to another thread keeps its memory alive.
unsafe impl Send for Batch {}

impl Batch {
    /// A batch that points into these slices. An empty `shape` stands for none.
    pub(crate) fn of_strings(
        count: usize,
        strings: &[Str],
        forms: &[u8],
        shape: &[u32],
        pre_split: bool,
    ) -> Self {
        Self {
            size: size_of::<Self>(),
            count,
            strings: strings.as_ptr(),
            data: null(),
            data_len: 0,
            bounds: null(),
            shape: if shape.is_empty() { null() } else { shape.as_ptr() },
            pre_split: pre_split.into(),
            first_index: 0,
            forms: forms.as_ptr(),
        }
    }

    pub(super) unsafe fn read(pointer: *const Self) -> Result<Self> {
        // SAFETY: the caller's contract.
        unsafe { object(pointer.cast::<usize>(), "batch").and_then(|_| options(pointer)) }
    }

    /// Runs `call` on the texts of a batch that has no pairs or words.
    pub(super) unsafe fn with_texts<T>(
        &self,
        call: impl FnOnce(&[&str]) -> engine::Result<T>,
    ) -> Result<T> {
        if !self.shape.is_null() {
            return Err(misuse("shape", "must be null here: each input is one text"));
        }
        let name = |index| format!("item {}", self.first_index.saturating_add(index));
        let call = |texts: &[&str]| call(texts).map_err(|error| self.renumber(error));
        // SAFETY: the caller's contract.
        unsafe { self.with_strings(self.count, name, call) }
    }

    /// Runs `call` on the inputs.
    pub(crate) unsafe fn with_inputs<T>(
        &self,
        call: impl FnOnce(&[Input]) -> engine::Result<T>,
    ) -> Result<T> {
        if self.shape.is_null() {
            let call = |texts: &[&str]| call(&Vec::from_iter(texts.iter().map(|&t| t.into())));
            // SAFETY: the caller's contract.
            return unsafe { self.with_texts(call) };
        }
        // SAFETY: the caller's contract.
        let shape = unsafe { slice(self.shape.cast::<[u32; 2]>(), self.count, "shape") }?;
        let lengths = shape.iter().map(|&[first, second]| (first, Some(second).filter(is_some)));
        let total = lengths.clone().map(|(a, b)| a as usize + b.unwrap_or(0) as usize).sum();
        let call = |mut rest: &[&str]| {
            let mut next = |length: u32| match rest.split_off(..length as usize) {
                Some(words) if self.pre_split != 0 => Ok(Sequence::Words(words)),
                Some(&[text]) => Ok(Sequence::Text(text)),
                _ => Err(misuse("shape", "must give each sequence one string, unless `pre_split`")),
            };
            let inputs = lengths
                .map(|(a, b)| Ok(Input { first: next(a)?, second: b.map(&mut next).transpose()? }));
            call(&inputs.collect::<Result<Vec<_>>>()?).map_err(|error| self.renumber(error))
        };
        // SAFETY: the caller's contract.
        unsafe { self.with_strings(total, |index| self.name_in(shape, index), call) }
    }

    /// What the caller would call string `index`.
    fn name_in(&self, shape: &[[u32; 2]], mut index: usize) -> String {
        for (at, &length) in shape.as_flattened().iter().enumerate().filter(|(_, n)| is_some(n)) {
            if let Some(beyond) = index.checked_sub(length as usize) {
                index = beyond;
                continue;
            }
            let word =
                if self.pre_split == 0 { String::new() } else { format!("word {index} of ") };
            let sequence = match is_some(&shape[at / 2][1]) {
                true => ["the first sequence of ", "the second sequence of "][at % 2],
                false => "",
            };
            return format!("{word}{sequence}item {}", self.first_index.saturating_add(at / 2));
        }
        "a string".to_owned()
    }

    unsafe fn with_strings<T>(
        &self,
        count: usize,
        name: impl Fn(usize) -> String,
        call: impl FnOnce(&[&str]) -> Result<T>,
    ) -> Result<T> {
        allocation::check(count.max(self.count).saturating_mul(BYTES_PER_STRING))?;
        let mut unchecked = Vec::new();
        // SAFETY: the caller's contract.
        let mut texts = unsafe { self.gather(count, &mut unchecked) }?;
        allocation::check(unchecked.iter().map(|(_, string)| string.converted_size()).sum())?;
        let checked = check_all(&unchecked)
            .map_err(|(at, fault)| Error::new(Status::Text, format!("{} {fault}", name(at))))?;
        for (&(index, _), text) in unchecked.iter().zip(checked.iter().flatten()) {
            texts[index] = text;
        }
        call(&texts)
    }

    /// The strings that are known to be text. Each other one is empty, and goes to `unchecked`.
    unsafe fn gather<'a>(
        &self,
        count: usize,
        unchecked: &mut Vec<(usize, Unchecked<'a>)>,
    ) -> Result<Vec<&'a str>> {
        // SAFETY: the caller's contract, and a range of `data` is checked before it is used.
        unsafe {
            if !self.bounds.is_null() {
                let data = slice(self.data.cast(), self.data_len, "data")?;
                for (index, row) in rows(data, self.bounds, count)?.enumerate() {
                    unchecked.push((index, Unchecked::Utf8(row?)));
                }
                return Ok(vec![""; unchecked.len()]);
            }
            let strings = slice(self.strings, count, "strings")?;
            let forms = slice(self.forms, if self.forms.is_null() { 0 } else { count }, "forms")?;
            let mut texts = vec![""; count];
            for (index, &string) in strings.iter().enumerate() {
                let form = forms.get(index).copied().unwrap_or(TL_FORM_UTF8);
                match in_form(string, form, format_args!("strings[{index}]"))? {
                    Unchecked::Utf8(bytes) if form == TL_FORM_VALID_UTF8 => {
                        texts[index] = str::from_utf8_unchecked(bytes);
                    }
                    string => unchecked.push((index, string)),
                }
            }
            Ok(texts)
        }
    }

    /// The engine's error, in which an input has the number that the caller knows it by.
    fn renumber(&self, mut error: engine::Error) -> Error {
        if let engine::Error::Item(index, _) = &mut error {
            *index = index.saturating_add(self.first_index);
        }
        error.into()
    }
}

/// A string whose units are of the `TL_FORM_` constant `form`.
#[inline]
pub(super) unsafe fn in_form<'a>(
    Str { data, len }: Str,
    form: u8,
    name: impl Display,
) -> Result<Unchecked<'a>> {
    // SAFETY: the caller's contract.
    unsafe {
        match form {
            TL_FORM_UTF8 | TL_FORM_VALID_UTF8 => slice(data.cast(), len, name).map(Unchecked::Utf8),
            TL_FORM_LATIN1 => slice(data.cast(), len, name).map(Unchecked::Latin1),
            TL_FORM_UCS2 => slice(data.cast(), len, name).map(Unchecked::Ucs2),
            TL_FORM_UCS4 => slice(data.cast(), len, name).map(Unchecked::Ucs4),
            _ => Err(misuse(name, "has a form that is not among the TL_FORM_ constants")),
        }
    }
}

fn is_some(number: &u32) -> bool {
    *number != TL_NONE
}

/// The `count` rows of `data` that lie between consecutive `bounds`.
pub(super) unsafe fn rows<T>(
    data: &[T],
    bounds: *const u64,
    count: usize,
) -> Result<impl Iterator<Item = Result<&[T]>>> {
    // SAFETY: the caller's contract.
    let bounds = unsafe { slice(bounds, count.saturating_add(1), "bounds") }?;
    Ok(bounds.windows(2).map(|ends| {
        let row = data.get(ends[0] as usize..ends[1] as usize);
        row.ok_or_else(|| misuse("bounds", "must ascend, and stay inside the data"))
    }))
}
