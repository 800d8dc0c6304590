//! Divides a text into chunks that fit a budget, each ending at the best boundary that fits.
//!
//! The time is linear. Windows grow by a factor, so each byte is in few of them. A chunk counts a
//! few slices that end within its reach, and halves that reach once the offsets have misled it. If
//! it ends early, at a good boundary, the next has only worse ones up to the same place.

use std::ops::Range;

use super::boundary::{Boundary, content_start, grapheme_end, word_around};
use super::ruler::{Counted, Ruler};
use super::{Budget, Keep};
use crate::encode::OffsetUnit;
use crate::machine::{allocation, pool};
use crate::{Error, Result};

/// How many tokens fewer a slice may have alone than in its text, and still be tried.
const SLACK: usize = 8;
/// How many slices of one kind may prove too long before the offsets are no longer trusted.
const MISSES: usize = 8;
/// A window has so many bytes for each token of the budget, within these sizes.
const WINDOW_PER_TOKEN: usize = 128;
const WINDOWS: Range<usize> = 64 << 10..4 << 20;
/// The bytes of a window for each thread that shares it.
const WINDOW_PER_THREAD: usize = 512 << 10;
/// Texts are grouped into tasks of about so many bytes.
const TASK: usize = 64 << 10;

/// A passage of a text. Its positions are in the unit of offsets that the call asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Chunk {
    /// Which text of a batch it is from.
    pub text: usize,
    /// Where it starts.
    pub start: usize,
    /// Where it ends.
    pub end: usize,
    /// The length of its own encoding.
    pub token_count: usize,
}

/// A budget and an overlap that leave room for text.
#[derive(Clone, Copy)]
pub(crate) struct Chunker<'a> {
    budget: Budget<'a>,
    overlap: usize,
    unit: OffsetUnit,
}

impl<'a> Chunker<'a> {
    pub fn new(budget: Budget<'a>, overlap: usize, unit: OffsetUnit) -> Result<Self> {
        match budget.room() {
            0 => Err(budget.no_room()),
            room if overlap >= room => Err(Error::Option(format!(
                "is {overlap}, which leaves no room for new text: make it less than {room}, the \
                 tokens of text that a chunk holds"
            ))
            .of_option("overlap")),
            _ => Ok(Self { budget, overlap, unit }),
        }
    }

    /// The chunks of one text. If it is long, all threads encode it.
    pub fn chunk(&self, text: &'a str) -> Result<Vec<Chunk>> {
        let (mut ruler, mut chunks) = (Ruler::new(self.budget), Vec::new());
        ruler.is_parallel = text.len() > 4 * TASK && pool::threads() > 1;
        self.append(&mut ruler, (0, text), &mut chunks)?;
        Ok(chunks)
    }

    /// The chunks of each text in turn, found in parallel.
    pub fn chunk_batch(&self, texts: &[&'a str]) -> Result<Vec<Chunk>> {
        if let [text] = texts {
            return self.chunk(text).map_err(|error| error.of_item(0));
        }
        let mut rest = 0..texts.len();
        let tasks = std::iter::from_fn(|| {
            let (first, mut bytes) = (rest.start, 0);
            while let Some(index) = (bytes < TASK).then(|| rest.next()).flatten() {
                bytes += texts[index].len() + size_of::<Chunk>();
            }
            (first < rest.start).then_some(first..rest.start)
        });
        let run = |ruler: &mut Ruler<'a>, task: Range<usize>| -> Result<_> {
            let mut chunks = Vec::new();
            for index in task {
                self.append(ruler, (index, texts[index]), &mut chunks)
                    .map_err(|error| error.of_item(index))?;
            }
            Ok(chunks)
        };
        let found = pool::try_map(tasks, || Ruler::new(self.budget), run)?;
        let mut chunks = Vec::new();
        allocation::reserve(&mut chunks, found.iter().map(Vec::len).sum())?;
        chunks.extend(found.into_iter().flatten());
        Ok(chunks)
    }

    pub(super) fn append(
        &self,
        ruler: &mut Ruler<'a>,
        (index, text): (usize, &'a str),
        chunks: &mut Vec<Chunk>,
    ) -> Result<()> {
        let text = &text[..grapheme_end(text, text.trim_end().len())];
        ruler.start(text);
        let [mut starts, mut ends] = [Position { text, unit: self.unit, bytes: 0, units: 0 }; 2];
        let mut last = 0..0;
        while last.end < text.len() {
            let fresh = last.end + content_start(&text[last.end..]);
            let Counted { span, tokens } = self.next(ruler, last, fresh)?;
            let (start, end) = (starts.advance(span.start), ends.advance(span.end));
            allocation::reserve(chunks, 1)?;
            chunks.push(Chunk { text: index, start, end, token_count: self.budget.total(tokens) });
            last = span;
        }
        Ok(())
    }

    /// The chunk after `last`. What it does not repeat starts at `fresh`.
    fn next(&self, ruler: &mut Ruler, last: Range<usize>, fresh: usize) -> Result<Counted> {
        let text = ruler.text;
        // An overlap is not worth a broken word.
        if let Some(start) = self.overlap_start(ruler, last)?
            && let Some(chunk) = self.best(ruler, start, fresh)?
            && word_around(text, chunk.span.end).is_none()
        {
            return Ok(chunk);
        }
        if let Some(chunk) = self.best(ruler, fresh, fresh)? {
            return Ok(chunk);
        }
        let grapheme = fresh..fresh + grapheme_end(&text[fresh..], 1);
        Err(self.budget.too_small_for(&text[grapheme.clone()], ruler.count(grapheme)?))
    }

    /// Where the words at the end of `last` start that have no more tokens than the overlap.
    fn overlap_start(&self, ruler: &mut Ruler, last: Range<usize>) -> Result<Option<usize>> {
        if self.overlap == 0 || last.is_empty() {
            return Ok(None);
        }
        let text = &ruler.text[last.start..];
        let (mut at, mut misses) = (ruler.before(last.end, self.overlap), 0);
        loop {
            let mut from = grapheme_end(text, at.saturating_sub(last.start).max(1));
            from = word_around(text, from).map_or(from, |word| grapheme_end(text, word.end));
            let start = last.start + from + content_start(&text[from..]);
            if start >= last.end {
                return Ok(None);
            }
            let excess = ruler.count(start..last.end)?.saturating_sub(self.overlap);
            if excess == 0 {
                return Ok(Some(start));
            }
            misses += 1;
            let guess =
                if misses < MISSES { ruler.after(start, excess) } else { start.midpoint(last.end) };
            at = guess.max(start + 1);
        }
    }

    /// The best chunk from `start` that ends after `fresh`, if any fits.
    fn best(&self, ruler: &mut Ruler, start: usize, fresh: usize) -> Result<Option<Counted>> {
        let (text, room) = (ruler.text, self.budget.room());
        let mut window = room.saturating_mul(WINDOW_PER_TOKEN).clamp(WINDOWS.start, WINDOWS.end);
        if ruler.is_parallel {
            window = window.max(WINDOW_PER_THREAD * pool::threads());
        }
        // Enough to see whether the paragraph after this chunk fits in the next.
        ruler.cover(start, 2 * (room + SLACK), window)?;
        let reach = ruler.reach(start, room + SLACK)?.max(fresh);
        let mut search = Search { start, fresh, reach };
        for boundary in Boundary::BEST_FIRST {
            match search.last_fit(ruler, boundary)? {
                Some(chunk) if boundary == Boundary::Paragraph => {
                    return Ok(Some(
                        search.with_more_lines(ruler, chunk.span.end)?.unwrap_or(chunk),
                    ));
                }
                Some(chunk) => return Ok(Some(chunk)),
                None => {}
            }
        }
        let rest = &text[fresh..];
        let first = grapheme_end(rest, 1);
        let word = &rest[first..(reach - fresh).max(first)];
        let end = fresh + first + word.find(char::is_whitespace).unwrap_or(word.len());
        ruler.longest(start..end, Keep::Start, [fresh - start, ruler.after(start, room) - start])
    }
}

/// The search for the end of a chunk, between `fresh` and `reach`.
struct Search {
    start: usize,
    fresh: usize,
    /// It draws back with each slice that proves too long.
    reach: usize,
}

impl Search {
    /// The chunk up to the last `boundary` that fits.
    fn last_fit(&mut self, ruler: &mut Ruler, boundary: Boundary) -> Result<Option<Counted>> {
        let (rest, mut misses) = (&ruler.text[self.fresh..], 0);
        while let Some(len) = boundary.last(rest, self.reach - self.fresh) {
            let span = self.start..self.fresh + len;
            let tokens = ruler.count(span.clone())?;
            let excess = tokens.saturating_sub(ruler.budget.room());
            if excess == 0 {
                return Ok(Some(Counted { span, tokens }));
            }
            misses += 1;
            let guess = ruler.before(span.end, excess - 1).min(span.end - 1);
            let is_trusted = misses < MISSES && guess > self.fresh;
            self.reach = if is_trusted { guess } else { self.fresh + len / 2 };
        }
        Ok(None)
    }

    /// A paragraph that is too long for any chunk will be divided anyway. So if one follows `end`,
    /// this gives the chunk that takes its first lines too.
    fn with_more_lines(&self, ruler: &mut Ruler, end: usize) -> Result<Option<Counted>> {
        let (text, room) = (ruler.text, ruler.budget.room());
        let next = end + content_start(&text[end..]);
        if next >= self.reach {
            return Ok(None);
        }
        let surely_fits = ruler.reach(next, room.saturating_sub(SLACK))? - next;
        if Boundary::Paragraph.last(&text[next..], surely_fits).is_some() {
            return Ok(None);
        }
        let mut alone = Self { start: next, fresh: next, reach: ruler.reach(next, room + SLACK)? };
        if alone.last_fit(ruler, Boundary::Paragraph)?.is_some() {
            return Ok(None);
        }
        Self { fresh: next, ..*self }.last_fit(ruler, Boundary::Line)
    }
}

/// Turns ascending positions from bytes into another unit.
#[derive(Clone, Copy)]
struct Position<'a> {
    text: &'a str,
    unit: OffsetUnit,
    bytes: usize,
    units: usize,
}

impl Position<'_> {
    fn advance(&mut self, to: usize) -> usize {
        self.units += match self.unit {
            OffsetUnit::Bytes => to - self.bytes,
            OffsetUnit::Chars => self.text[self.bytes..to].chars().count(),
        };
        self.bytes = to;
        self.units
    }
}
