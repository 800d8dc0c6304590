//! The choices that an encoding call makes, and their meaning to the engine.

use tokenloom_engine::encode::{OffsetUnit, Specials};
use tokenloom_engine::{self as engine, spec};

use super::arguments::{Str, check_flags, misuse, options, text};
use super::buffers::TL_NONE;
use crate::Result;

/// Leaves out the tokens that the post-processor adds, such as `[CLS]`.
pub const TL_ENCODE_NO_SPECIAL_TOKENS: u32 = 1;
/// Encodes special tokens in the input as ordinary text, whatever the tokenizer says.
pub const TL_ENCODE_SPECIALS_AS_TEXT: u32 = 2;
/// Matches special tokens in the input, whatever the tokenizer says.
pub const TL_ENCODE_SPECIALS_AS_TOKENS: u32 = 4;
/// Ignores the tokenizer's stored truncation.
pub const TL_ENCODE_NO_TRUNCATION: u32 = 8;
/// Ignores the tokenizer's stored padding.
pub const TL_ENCODE_NO_PADDING: u32 = 16;
/// Works out offsets, counted in bytes, and word ids. Without an offsets flag, offsets are zero.
pub const TL_ENCODE_BYTE_OFFSETS: u32 = 32;
/// Works out offsets, counted in code points, and word ids.
pub const TL_ENCODE_CHAR_OFFSETS: u32 = 64;

/// Cuts or pads at the end.
pub const TL_RIGHT: u32 = 0;
/// Cuts or pads at the start.
pub const TL_LEFT: u32 = 1;

/// Cuts the longer sequence of a pair first.
pub const TL_TRUNCATE_LONGEST_FIRST: u32 = 0;
/// Cuts only the first sequence.
pub const TL_TRUNCATE_ONLY_FIRST: u32 = 1;
/// Cuts only the second sequence.
pub const TL_TRUNCATE_ONLY_SECOND: u32 = 2;

/// How to cut long inputs.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Truncation {
    /// `sizeof(tl_truncation)`.
    size: usize,
    /// The most tokens to keep, special ones included.
    max_length: usize,
    /// How many tokens each overflow window repeats from the one before.
    stride: usize,
    /// A `TL_TRUNCATE_` constant.
    strategy: u32,
    /// `TL_RIGHT` or `TL_LEFT`.
    direction: u32,
}

/// How to fill short inputs.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Padding {
    /// `sizeof(tl_padding)`.
    size: usize,
    /// The length to reach, or `TL_NONE` for that of the longest input in the batch.
    length: u32,
    /// `TL_RIGHT` or `TL_LEFT`.
    direction: u32,
    /// If not zero, the length is rounded up to a multiple of this.
    multiple: usize,
    /// The id to fill with.
    id: u32,
    /// Its type id.
    type_id: u32,
    /// Its text.
    token: Str,
}

/// The choices of one call. Null stands for all zeros.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct EncodeOptions {
    /// `sizeof(tl_encode_options)`.
    size: usize,
    /// `TL_ENCODE_` constants, joined with `|`.
    flags: u32,
    /// If not null, this replaces the tokenizer's stored truncation.
    truncation: *const Truncation,
    /// If not null, this replaces the tokenizer's stored padding.
    padding: *const Padding,
}

fn direction(code: u32) -> Result<spec::Direction> {
    match code {
        TL_RIGHT => Ok(spec::Direction::Right),
        TL_LEFT => Ok(spec::Direction::Left),
        _ => Err(misuse("direction", "must be TL_RIGHT or TL_LEFT")),
    }
}

pub(super) unsafe fn truncation(pointer: *const Truncation) -> Result<Option<spec::Truncation>> {
    if pointer.is_null() {
        return Ok(None);
    }
    // SAFETY: the caller's contract.
    let given = unsafe { options(pointer) }?;
    let strategy = match given.strategy {
        TL_TRUNCATE_LONGEST_FIRST => spec::TruncationStrategy::LongestFirst,
        TL_TRUNCATE_ONLY_FIRST => spec::TruncationStrategy::OnlyFirst,
        TL_TRUNCATE_ONLY_SECOND => spec::TruncationStrategy::OnlySecond,
        _ => return Err(misuse("strategy", "must be a TL_TRUNCATE_ constant")),
    };
    let Truncation { max_length, stride, .. } = given;
    let direction = direction(given.direction)?;
    Ok(Some(spec::Truncation { direction, max_length, strategy, stride }))
}

pub(super) unsafe fn padding(pointer: *const Padding) -> Result<Option<spec::Padding>> {
    if pointer.is_null() {
        return Ok(None);
    }
    // SAFETY: the caller's contract.
    let given = unsafe { options(pointer) }?;
    Ok(Some(spec::Padding {
        strategy: match given.length {
            TL_NONE => spec::PaddingStrategy::BatchLongest,
            length => spec::PaddingStrategy::Fixed(length as usize),
        },
        direction: direction(given.direction)?,
        pad_to_multiple_of: (given.multiple != 0).then_some(given.multiple),
        pad_id: given.id,
        pad_type_id: given.type_id,
        // SAFETY: the caller's contract.
        pad_token: unsafe { text(given.token.data, given.token.len, "the pad token") }?.to_owned(),
    }))
}

/// A call's options, checked and copied out of the caller's memory.
pub struct Settings {
    flags: u32,
    truncation: Option<spec::Truncation>,
    padding: Option<spec::Padding>,
}

impl Settings {
    /// The settings of a call that gives only `TL_ENCODE_` flags.
    #[inline]
    pub fn of_flags(flags: u32) -> Self {
        Self { flags, truncation: None, padding: None }
    }

    #[inline]
    pub unsafe fn read(pointer: *const EncodeOptions) -> Result<Self> {
        // SAFETY: the caller's contract.
        unsafe {
            let given = options(pointer)?;
            let flags = check_flags(given.flags, TL_ENCODE_CHAR_OFFSETS)?;
            Ok(Self {
                flags,
                truncation: truncation(given.truncation)?,
                padding: padding(given.padding)?,
            })
        }
    }

    /// These settings laid over a pipeline's stored ones.
    #[inline]
    pub fn over<'a>(&'a self, stored: engine::EncodeOptions<'a>) -> engine::EncodeOptions<'a> {
        let has = |flag| self.flags & flag != 0;
        engine::EncodeOptions {
            add_special_tokens: !has(TL_ENCODE_NO_SPECIAL_TOKENS),
            specials: match (has(TL_ENCODE_SPECIALS_AS_TEXT), has(TL_ENCODE_SPECIALS_AS_TOKENS)) {
                (true, _) => Specials::AsText,
                (_, true) => Specials::Match,
                _ => stored.specials,
            },
            truncation: (self.truncation)
                .or(stored.truncation.filter(|_| !has(TL_ENCODE_NO_TRUNCATION))),
            padding: (self.padding.as_ref())
                .or(stored.padding.filter(|_| !has(TL_ENCODE_NO_PADDING))),
            offsets: (has(TL_ENCODE_BYTE_OFFSETS).then_some(OffsetUnit::Bytes))
                .or(has(TL_ENCODE_CHAR_OFFSETS).then_some(OffsetUnit::Chars)),
        }
    }
}
