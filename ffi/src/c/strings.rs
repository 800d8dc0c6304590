//! From strings as their owner stores them to checked UTF-8, on the library's threads.

use std::borrow::Cow;
use std::fmt::{self, Display};
use std::ops::Range;

use tokenloom_engine::machine::simd::{self, Block, Kernel};
use tokenloom_engine::machine::{memory, pool};

/// The code units in one task. Fewer are not worth waking a thread for.
const TASK: usize = 1 << 16;
/// A long string is converted this many tasks at a time for each thread, to bound its copies.
const WAVE: usize = 16;
const BLOCK: usize = 32;
/// How far ahead to load, in bytes. The processor does not look past the end of a page by itself.
const LOOK_AHEAD: usize = 4096;

/// A string that may not be text.
#[derive(Clone, Copy)]
pub enum Unchecked<'a> {
    Utf8(&'a [u8]),
    Latin1(&'a [u8]),
    Ucs2(&'a [u16]),
    Ucs4(&'a [u32]),
}

/// Where a string stops being text.
#[derive(Debug, PartialEq, Eq)]
pub enum Fault {
    Byte { at: usize, value: u8 },
    CodePoint { at: usize, value: u32 },
}

impl Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Byte { at, value } => write!(out, "is not UTF-8: byte {at} is {value:#04x}"),
            Self::CodePoint { at, value } => {
                let kind = if value >> 16 == 0 { "a lone surrogate" } else { "no character" };
                write!(out, "has {kind}, U+{value:04X}, at position {at}; replace or remove it")
            }
        }
    }
}

#[inline]
pub fn validate(bytes: &[u8]) -> Result<&str, Fault> {
    simdutf8::compat::from_utf8(bytes)
        .map_err(|error| Fault::Byte { at: error.valid_up_to(), value: bytes[error.valid_up_to()] })
}

/// The text of each numbered string, or the number and fault of the first that has none.
pub fn check_all<'a>(
    strings: &[(usize, Unchecked<'a>)],
) -> Result<Vec<Vec<Cow<'a, str>>>, (usize, Fault)> {
    if strings.is_empty() {
        return Ok(Vec::new());
    }
    let tasks = strings.iter().map(|(_, string)| string.cost()).sum::<usize>() / TASK + 1;
    let check = |&(number, string): &(usize, Unchecked<'a>)| {
        string.check().map_err(|fault| (number, fault))
    };
    let groups = strings.chunks(strings.len().div_ceil(tasks));
    pool::map(groups, || (), |(), group| group.iter().map(check).collect()).into_iter().collect()
}

impl<'a> Unchecked<'a> {
    /// The most memory that its UTF-8 may take, in a buffer that grows by doubling.
    pub fn converted_size(self) -> usize {
        if let Self::Utf8(_) = self { 0 } else { 5 * self.cost() + 4 * BLOCK }
    }

    /// The work that it takes, in code units to convert.
    fn cost(self) -> usize {
        match self {
            Self::Utf8(bytes) => bytes.len() / 8,
            Self::Latin1(units) => units.len(),
            Self::Ucs2(units) => units.len(),
            Self::Ucs4(units) => units.len(),
        }
    }

    /// The text of some of its units, with the whole of any character that they divide.
    pub fn check_part(
        self,
        Range { mut start, mut end }: Range<usize>,
    ) -> Result<Cow<'a, str>, Fault> {
        let part = match self {
            Self::Utf8(bytes) => {
                let is_inside = |at: usize| bytes.get(at).is_some_and(|byte| byte & 0xC0 == 0x80);
                start -= (0..start.min(3)).take_while(|back| is_inside(start - back)).count();
                end += (0..3).take_while(|ahead| is_inside(end + ahead)).count();
                Self::Utf8(&bytes[start..end])
            }
            Self::Latin1(units) => Self::Latin1(&units[start..end]),
            Self::Ucs2(units) => Self::Ucs2(&units[start..end]),
            Self::Ucs4(units) => Self::Ucs4(&units[start..end]),
        };
        part.check().map_err(|mut fault| {
            let (Fault::Byte { at, .. } | Fault::CodePoint { at, .. }) = &mut fault;
            *at += start;
            fault
        })
    }

    fn check(self) -> Result<Cow<'a, str>, Fault> {
        match self {
            Self::Utf8(bytes) => validate(bytes).map(Cow::from),
            Self::Latin1(units) => convert(units).map(Cow::from),
            Self::Ucs2(units) => convert(units).map(Cow::from),
            Self::Ucs4(units) => convert(units).map(Cow::from),
        }
    }
}

fn convert<U: Copy + Default + Into<u32> + Sync>(units: &[U]) -> Result<String, Fault> {
    let mut bytes = Vec::new();
    memory::reserve(&mut bytes, units.len() + units.len() / 8 + 4 * BLOCK);
    let is_text = if units.len() <= 2 * TASK {
        append(units, &mut bytes)
    } else {
        let mut buffers = vec![Vec::new(); WAVE * pool::threads()];
        units.chunks(TASK * buffers.len()).all(|wave| {
            buffers.iter_mut().for_each(Vec::clear);
            let tasks = wave.chunks(TASK).zip(&mut buffers);
            let done = pool::map(tasks, || (), |(), (part, buffer)| append(part, buffer));
            memory::concatenate(&mut bytes, &Vec::from_iter(buffers.iter().map(Vec::as_slice)));
            !done.contains(&false)
        })
    };
    let mut code_points = units.iter().map(|&unit| unit.into()).enumerate();
    match (!is_text).then(|| code_points.find(|&(_, value)| char::from_u32(value).is_none())) {
        Some(Some((at, value))) => Err(Fault::CodePoint { at, value }),
        // SAFETY: each code point is a character, and `append` wrote its UTF-8.
        _ => Ok(unsafe { String::from_utf8_unchecked(bytes) }),
    }
}

/// Appends the UTF-8 of `units`, and tells whether every one is a character.
fn append<U: Copy + Default + Into<u32>>(units: &[U], out: &mut Vec<u8>) -> bool {
    simd::level().run(Append { units, out })
}

/// A kernel only so that the compiler may use the widest registers.
struct Append<'a, U> {
    units: &'a [U],
    out: &'a mut Vec<u8>,
}

impl<U: Copy + Default + Into<u32>> Kernel for Append<'_, U> {
    type Output = bool;

    #[inline(always)]
    fn run<B: Block>(self) -> bool {
        let (blocks, tail) = self.units.as_chunks::<BLOCK>();
        let mut last = [U::default(); BLOCK];
        last[..tail.len()].copy_from_slice(tail);
        let mut is_text = true;
        for block in blocks {
            memory::prefetch_far(block, LOOK_AHEAD / size_of::<U>());
            memory::prefetch_far(block, LOOK_AHEAD / size_of::<U>() + BLOCK / 2);
            is_text &= append_block(block, self.out);
        }
        is_text &= append_block(&last, self.out);
        // Each zero that filled the last block became one byte.
        self.out.truncate(self.out.len() - (BLOCK - tail.len()));
        is_text
    }
}

/// The loops have no branches, so that the compiler gives all but the last to vector instructions.
#[inline(always)]
fn append_block<U: Copy + Into<u32>>(block: &[U; BLOCK], out: &mut Vec<u8>) -> bool {
    if block.iter().fold(0, |bits, &unit| bits | unit.into()) < 0x80 {
        out.extend(block.iter().map(|&unit| unit.into() as u8));
        return true;
    }
    let (mut spellings, mut widths, mut faults) = ([0; BLOCK], [0; BLOCK], 0);
    for (index, &unit) in block.iter().enumerate() {
        let code: u32 = unit.into();
        // Each longer form moves the bytes of the one before up, and puts a new lead byte first.
        let two = 0x80C0 | (code & 0x3F) << 8 | code >> 6 & 0x3F;
        let three = (two & !0x40) << 8 | 0xE0 | code >> 12 & 0x0F;
        let four = (three & !0xFF | 0x80 | code >> 12 & 0x3F) << 8 | 0xF0 | code >> 18;
        let pick = |limit: u32, below: u32, rest: u32| if code < limit { below } else { rest };
        spellings[index] = pick(0x80, code, pick(0x800, two, pick(0x1_0000, three, four)));
        widths[index] = pick(0x80, 1, pick(0x800, 2, pick(0x1_0000, 3, 4)));
        faults |= u32::from(code >> 11 == 0xD800 >> 11) | u32::from(code > 0x10_FFFF);
    }
    let (mut bytes, mut len) = ([0; 4 * BLOCK + 4], 0);
    for (spelling, width) in spellings.into_iter().zip(widths) {
        bytes[len % (4 * BLOCK)..][..4].copy_from_slice(&spelling.to_le_bytes());
        len += width as usize;
    }
    out.extend_from_slice(&bytes[..len]);
    faults == 0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_character_is_converted_as_std_does() {
        let all: String = ('\0'..=char::MAX).collect();
        let wide: Vec<u32> = all.chars().map(u32::from).collect();
        assert!(convert(&wide).unwrap() == all);
        let narrow: Vec<u16> = wide.iter().map_while(|&code| code.try_into().ok()).collect();
        assert!(convert(&narrow).unwrap().chars().eq(all.chars().take(narrow.len())));
        for len in 0..=256 {
            let latin1 = Vec::from_iter((0..len).map(|code| code as u8));
            assert_eq!(convert(&latin1).unwrap(), String::from_iter(all.chars().take(len)));
        }
    }

    #[test]
    fn the_first_code_point_that_is_no_character_is_named() {
        for (at, value) in [(0, 0xD800), (40, 0xDFFF), (3 * TASK, 0x11_0000)] {
            let units = [vec![0xE9; at], vec![value, 0xDC00]].concat();
            assert_eq!(convert(&units), Err(Fault::CodePoint { at, value }));
        }
        // Two surrogates are not UTF-16 here.
        assert!(convert(&[0xD83D_u16, 0xDE01]).is_err());
    }
}
