//! Counts the tokens of many slices of one text, while it encodes most of that text only once.
//!
//! A window of the text is encoded with offsets. Between two places where no stage can tell that a
//! text was cut, a slice has the window's tokens, so only its edges are encoded again:
//!
//! ```text
//!     Once│ upon a time, there was a│ king.
//!   again │    from the window      │ again
//! ```
//!
//! A slice without such places is encoded whole. Either way the count is exact.

use std::iter::successors;
use std::ops::Range;

use super::boundary::is_grapheme_boundary;
use super::{Budget, Keep};
use crate::encode::{Flat, FlatOptions, OffsetUnit, Specials, Tokens};
use crate::{Error, Result};

/// Within so many bytes of a window's edge, a word may be cut short and have other tokens.
pub(super) const MARGIN: usize = 512;
/// How many bytes at the edge of a slice are searched first for a place to cut.
const EDGE: usize = 20;
/// Offsets that give a token more bytes than this, on average, are checked by counting.
const LONG_TOKEN: usize = 16;

/// A slice, with the number of tokens that it has alone.
pub(super) struct Counted {
    pub span: Range<usize>,
    pub tokens: usize,
}

/// Positions are bytes of `text`.
pub(super) struct Ruler<'a> {
    pub text: &'a str,
    pub budget: Budget<'a>,
    /// Whether a window is encoded on all threads.
    pub is_parallel: bool,
    window: Range<usize>,
    /// The window's tokens, with offsets from its start.
    tokens: Tokens,
    /// Whether each of those offsets is on the right side of every cut.
    has_true_offsets: bool,
    ids: Vec<u32>,
    /// The bytes encoded so far.
    #[cfg(test)]
    pub work: usize,
}

impl<'a> Ruler<'a> {
    pub fn new(budget: Budget<'a>) -> Self {
        Self {
            text: "",
            budget,
            is_parallel: false,
            window: 0..0,
            tokens: Tokens::default(),
            has_true_offsets: false,
            ids: Vec::new(),
            #[cfg(test)]
            work: 0,
        }
    }

    /// Turns to another text, and keeps its memory.
    pub fn start(&mut self, text: &'a str) {
        (self.text, self.window) = (text, 0..0);
        self.tokens.ids.clear();
        self.tokens.offsets.clear();
    }

    /// Encodes `window`, in place of the one before.
    pub fn lay(&mut self, window: Range<usize>) -> Result<()> {
        let Budget { encoder, specials_as_text, .. } = self.budget;
        let text = &self.text[window.clone()];
        self.start(self.text);
        if self.is_parallel {
            let Tokens { ids, offsets, .. } = std::mem::take(&mut self.tokens);
            let mut flat = Flat { ids, offsets, ..Flat::default() };
            let offsets = Some(OffsetUnit::Bytes);
            let options = FlatOptions { specials_as_text, offsets, ..FlatOptions::default() };
            encoder.encode_flat(&[text], &options, &mut flat).map_err(|error| match error {
                Error::Item(_, cause) => *cause,
                error => error,
            })?;
            (self.tokens.ids, self.tokens.offsets) = (flat.ids, flat.offsets);
        } else {
            encoder.worker().byte_offsets(text, self.specials(), &mut self.tokens)?;
        }
        (self.window, self.has_true_offsets) = (window, !encoder.may_shift_offsets(text));
        #[cfg(test)]
        (self.work += text.len());
        Ok(())
    }

    /// Makes the window hold so many `tokens` from `start` on, or else all the rest of the text.
    /// A new window has at least `size` bytes, and four times what it repeats of the last.
    pub fn cover(&mut self, start: usize, tokens: usize, size: usize) -> Result<()> {
        while !self.window.contains(&start)
            || self.window.end < self.text.len().min(self.after(start, tokens) + MARGIN)
        {
            let size = size.max(self.window.end.saturating_sub(start).saturating_mul(4));
            self.lay(start..self.text.ceil_char_boundary(start.saturating_add(size)))?;
        }
        Ok(())
    }

    /// About where so many `tokens` from `start` on end, within the window.
    pub fn after(&self, start: usize, tokens: usize) -> usize {
        let (offsets, from) = (&self.tokens.offsets, start.saturating_sub(self.window.start));
        let first = offsets.partition_point(|&[_, end]| end as usize <= from);
        self.start_of(first + tokens).max(start)
    }

    /// As [`after`](Self::after), but never far beyond those tokens. Offsets alone may be: they lag
    /// behind in a word from which BPE drops unknown characters, and its end seems to have no tokens.
    pub fn reach(&mut self, start: usize, tokens: usize) -> Result<usize> {
        let by_offsets = self.after(start, tokens);
        let mut len = tokens.saturating_mul(LONG_TOKEN).saturating_add(MARGIN);
        while len < by_offsets - start {
            let found = self.count(start..self.text.ceil_char_boundary(start + len))?;
            if found > tokens {
                let twice_enough = len.div_ceil(found).saturating_mul(2 * tokens);
                return Ok(self.text.ceil_char_boundary(start + len.min(twice_enough)));
            }
            len *= 2;
        }
        Ok(by_offsets)
    }

    /// About where the last so many `tokens` before `end` start, within the window.
    pub fn before(&self, end: usize, tokens: usize) -> usize {
        let first = self.tokens_before(end).checked_sub(tokens);
        first.map_or(self.window.start, |first| self.start_of(first)).min(end)
    }

    /// Exactly how many tokens `span` has when it is encoded alone.
    pub fn count(&mut self, span: Range<usize>) -> Result<usize> {
        if span == self.window {
            return Ok(self.tokens.offsets.len());
        }
        let Some(inner) = self.as_in_window(&span) else { return self.encode(span, false) };
        let known = self.tokens_before(inner.end) - self.tokens_before(inner.start);
        let head = self.encode(span.start..inner.start, false)?;
        Ok(head + known + self.encode(inner.end..span.end, true)?)
    }

    /// A start or end of `span` that fits, and would not with one more grapheme. It has more than
    /// `least` bytes, and the search begins at `guess` bytes. `span` starts with a grapheme.
    pub fn longest(
        &mut self,
        span: Range<usize>,
        keep: Keep,
        [least, guess]: [usize; 2],
    ) -> Result<Option<Counted>> {
        let (text, most) = (&self.text[span.start..], span.len());
        let is_boundary = |&len: &usize| {
            is_grapheme_boundary(text, if keep == Keep::Start { len } else { most - len })
        };
        let (mut found, mut fits, mut too_long) = (None, least, most + 1);
        let (mut next, mut step) = (guess, 1);
        loop {
            next = next.min(too_long - 1).max(fits);
            let nearest = (fits + 1..=next).rev().chain(next + 1..too_long).find(is_boundary);
            let Some(len) = nearest else { return Ok(found) };
            let slice = keep.of(&span, len);
            let tokens = self.count(slice.clone())?;
            if tokens <= self.budget.room() {
                (found, fits, next) = (Some(Counted { span: slice, tokens }), len, len + step);
            } else {
                (too_long, next) = (len, len.saturating_sub(step));
            }
            step *= 2;
            if found.is_some() && too_long <= most {
                next = fits.midpoint(too_long);
            }
        }
    }

    /// The middle of `span`, where it has the same tokens as the window.
    fn as_in_window(&self, span: &Range<usize>) -> Option<Range<usize>> {
        let Range { start, end } = *span;
        if !self.has_true_offsets || start < self.window.start || end > self.window.end {
            return None;
        }
        let cut_in = |from: usize, to: usize| {
            let from = self.text.ceil_char_boundary(from);
            let edge = self.text.get(from..self.text.floor_char_boundary(to))?;
            self.budget.encoder.first_cut(edge).map(|at| from + at)
        };
        let wider = |&size: &usize| (size < span.len()).then(|| span.len().min(4 * size));
        let sizes = || successors(Some(EDGE.min(span.len())), wider);
        let first = match start == self.window.start {
            true => start,
            false => sizes().find_map(|size| cut_in(start, start + size))?,
        };
        let last = match end == self.window.end {
            true => end,
            false => sizes().find_map(|size| cut_in(end - size, end))?,
        };
        (first < last).then_some(first..last)
    }

    fn encode(&mut self, span: Range<usize>, follows_cut: bool) -> Result<usize> {
        #[cfg(test)]
        (self.work += span.len());
        self.ids.clear();
        if !span.is_empty() {
            let (worker, specials) = (&mut self.budget.encoder.worker(), self.specials());
            worker.slice_ids(&self.text[span], specials, follows_cut, &mut self.ids)?;
        }
        Ok(self.ids.len())
    }

    fn tokens_before(&self, at: usize) -> usize {
        let (offsets, to) = (&self.tokens.offsets, at.saturating_sub(self.window.start));
        if at >= self.window.end {
            return offsets.len();
        }
        offsets.partition_point(|&[start, _]| (start as usize) < to)
    }

    fn start_of(&self, token: usize) -> usize {
        let start = self.tokens.offsets.get(token).map(|&[start, _]| start as usize);
        let start = start.map_or(self.window.end, |start| self.window.start + start);
        self.text.floor_char_boundary(start.min(self.window.end))
    }

    fn specials(&self) -> Specials<'static> {
        if self.budget.specials_as_text { Specials::AsText } else { Specials::Match }
    }
}
