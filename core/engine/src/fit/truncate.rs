//! The start or the end of a text that fits a budget. Only that much of the text is read.

use std::borrow::Cow;
use std::ops::Range;

use unicode_segmentation::{GraphemeCursor, UnicodeSegmentation};

use super::Budget;
use super::ruler::{MARGIN, Ruler};
use crate::Error;

/// A little more than English takes, so that one excerpt is usually enough.
const BYTES_PER_TOKEN: usize = 5;

/// Which end of a text to keep.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keep {
    /// The start.
    Start,
    /// The end.
    End,
}

impl Keep {
    /// So many items at this end of `span`.
    pub fn of(self, span: &Range<usize>, len: usize) -> Range<usize> {
        let len = len.min(span.len());
        match self {
            Self::Start => span.start..span.start + len,
            Self::End => span.end - len..span.end,
        }
    }
}

/// Some of a text, from the end that is kept.
pub struct Excerpt<'a> {
    /// The characters.
    pub text: Cow<'a, str>,
    /// Whether they are all that the text has.
    pub is_whole: bool,
}

impl<'a> Excerpt<'a> {
    /// About `size` bytes of `text`.
    pub fn of(text: &'a str, keep: Keep, size: usize) -> Self {
        let Range { start, end } = keep.of(&(0..text.len()), size);
        let part = &text[text.floor_char_boundary(start)..text.ceil_char_boundary(end)];
        Self { text: part.into(), is_whole: part.len() == text.len() }
    }
}

/// Asks `read` for ever longer excerpts, until the place to cut lies well inside one.
pub(crate) fn truncate<'a, E: From<Error>>(
    budget: Budget,
    keep: Keep,
    mut read: impl FnMut(usize) -> Result<Excerpt<'a>, E>,
) -> Result<Cow<'a, str>, E> {
    if budget.max_tokens < budget.added {
        return Err(budget.no_room().into());
    }
    let mut size = budget.room().saturating_mul(BYTES_PER_TOKEN).saturating_add(2 * MARGIN);
    loop {
        let excerpt = read(size)?;
        match (place(budget, keep, &excerpt)?, excerpt.text) {
            (Some(kept), Cow::Borrowed(text)) => return Ok(text[kept].into()),
            (Some(kept), Cow::Owned(text)) => return Ok(text[kept].to_owned().into()),
            (None, _) => size = size.saturating_mul(3),
        }
    }
}

/// What to keep of `excerpt`, or `None` if more of the text could change that.
fn place(budget: Budget, keep: Keep, excerpt: &Excerpt) -> Result<Option<Range<usize>>, Error> {
    let (text, all) = (&*excerpt.text, 0..excerpt.text.len());
    if text.is_empty() {
        return Ok(Some(all));
    }
    if budget.room() == 0 {
        return Err(budget.no_room());
    }
    let is_inside = |len: usize| excerpt.is_whole || len + MARGIN <= text.len();
    let mut ruler = Ruler::new(budget);
    ruler.start(text);
    ruler.lay(all.clone())?;
    if excerpt.is_whole && ruler.count(all.clone())? <= budget.room() {
        return Ok(Some(all));
    }
    let guess = match keep {
        Keep::Start => ruler.after(0, budget.room()),
        Keep::End => text.len() - ruler.before(text.len(), budget.room()),
    };
    if !is_inside(guess) {
        return Ok(None);
    }
    let found = ruler.longest(all.clone(), keep, [0, guess])?;
    let kept = found.as_ref().map(|found| found.span.clone()).unwrap_or_else(|| {
        let mut graphemes = text.graphemes(true);
        let outermost = if keep == Keep::Start { graphemes.next() } else { graphemes.next_back() };
        keep.of(&all, outermost.map_or(0, str::len))
    });
    // Whether a flag starts here depends on how many halves of flags come before.
    let needs_context =
        || GraphemeCursor::new(kept.start + 1, text.len() + 1, true).is_boundary(text, 1).is_err();
    if !is_inside(kept.len()) || keep == Keep::End && !excerpt.is_whole && needs_context() {
        return Ok(None);
    }
    match found {
        Some(_) => Ok(Some(kept)),
        None => Err(budget.too_small_for(&text[kept.clone()], ruler.count(kept)?)),
    }
}
