//! What the cache has for a word, in four lanes of 32 bits. Up to four tokens fit inline:
//!
//! ```text
//! │ token count (first lane only): 4 bits │ token's end: 4 bits │ id: 24 bits │
//! ```

use bytemuck::{Pod, Zeroable};

use crate::machine::appender::{self, Appender};
use crate::stages::model::Token;

pub const ID_MASK: u32 = (1 << 24) - 1;
// These stand in place of a count.
const MISSED: u32 = 14;
const RECORDED: u32 = 15;

/// A word's tokens, or where to find them.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Entry([u32; 4]);

/// What an [`Entry`] says.
pub enum Place<'a> {
    Inline(Inline<'a>),
    Record(Record),
    /// The word is this one of the present batch's misses.
    Missed(usize),
}

impl Entry {
    #[inline(always)]
    pub fn missed(index: usize) -> Self {
        Self([MISSED << 28, index as u32, 0, 0])
    }

    /// One to four tokens of a short word, inline.
    #[inline(always)]
    pub fn of_tokens(tokens: &[Token]) -> Self {
        // Lanes past the count may hold anything, and repeating the last spares a branch.
        let mut lanes = each([0, 1, 2, 3], |index| lane(&tokens[index.min(tokens.len() - 1)]));
        lanes[0] |= (tokens.len() as u32) << 28;
        Self(lanes)
    }

    /// Appends the ids of `entries` as far as they are inline, and says how far that is.
    #[inline(always)]
    pub fn push_inline_ids(entries: &[Self], ids: &mut Vec<u32>) -> usize {
        appender::append_counted(ids, bytemuck::cast_slice(entries), ID_MASK)
    }

    /// Meaningless unless it is one.
    #[inline(always)]
    pub fn as_record(&self) -> Record {
        let [_, start, count, _] = self.0;
        Record { start, count }
    }

    #[inline(always)]
    pub fn inline(&self) -> Option<Inline<'_>> {
        Some(Inline(self)).filter(|tokens| tokens.count() <= 4)
    }

    #[inline(always)]
    pub fn place(&self) -> Place<'_> {
        match self.0[0] >> 28 {
            MISSED => Place::Missed(self.0[1] as usize),
            RECORDED => Place::Record(self.as_record()),
            _ => Place::Inline(Inline(self)),
        }
    }
}

/// Up to four tokens that follow each other from their word's start.
#[derive(Clone, Copy)]
pub struct Inline<'a>(&'a Entry);

impl Inline<'_> {
    #[inline(always)]
    pub fn count(self) -> usize {
        (self.0.0[0] >> 28) as usize
    }

    #[inline(always)]
    pub fn push_ids(self, ids: &mut Appender<u32>) {
        ids.push_masked(&self.0.0, ID_MASK, self.count());
    }

    /// Appends where each token starts and ends, if the word is at `start`.
    #[inline(always)]
    pub fn push_spans(self, start: u32, spans: &mut Appender<[u32; 2]>) {
        spans.push_tiling::<24, 0xF>(start, &self.0.0, self.count());
    }

    #[inline(always)]
    pub fn tokens(self) -> impl Iterator<Item = Token> {
        in_a_row(self.0.0[..self.count()].iter().map(|lane| lane << 4 >> 4))
    }
}

/// As `array::map`, which the compiler does not always inline.
#[inline(always)]
fn each<T>([a, b, c, d]: [T; 4], change: impl Fn(T) -> u32) -> [u32; 4] {
    [change(a), change(b), change(c), change(d)]
}

/// A token as its end above its id.
#[inline(always)]
pub fn lane(token: &Token) -> u32 {
    token.end << 24 | token.id
}

/// Tokens that follow each other from their word's start, each given as a [`lane`].
#[inline(always)]
pub fn in_a_row(lanes: impl ExactSizeIterator<Item = u32>) -> impl ExactSizeIterator<Item = Token> {
    let mut start = 0;
    lanes.map(move |lane| {
        let end = lane >> 24;
        Token { id: lane & ID_MASK, start: std::mem::replace(&mut start, end), end }
    })
}

/// Where a [record](super::record) starts in the arena, and its number of tokens.
#[derive(Clone, Copy)]
pub struct Record {
    pub start: u32,
    pub count: u32,
}

impl Record {
    #[inline(always)]
    pub fn moved_by(self, cells: usize) -> Self {
        Self { start: self.start + cells as u32, ..self }
    }
}

impl From<Record> for Entry {
    #[inline(always)]
    fn from(Record { start, count }: Record) -> Self {
        Self([RECORDED << 28, start, count, 0])
    }
}
