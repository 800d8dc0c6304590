//! Texts from the host, kept end to end until there are enough to share among the threads.

use super::BLOCK;
use crate::encode::WordSplitter;
use crate::machine::pool;

#[derive(Default)]
pub(in crate::train) struct Batch {
    text: String,
    ends: Vec<usize>,
    /// The number of texts in earlier batches.
    first: usize,
}

/// About a block of a batch: whole texts, but for the start of the first and the end of the last.
pub(super) struct Part<'a> {
    pub text: &'a str,
    /// Whether it starts at a cut inside a text.
    pub continues: bool,
    /// The number of the text that it starts in.
    pub index: usize,
    /// Where it starts in the batch, and where in the batch its texts end.
    start: usize,
    ends: &'a [usize],
}

impl Part<'_> {
    pub fn seams(&self) -> impl Iterator<Item = usize> {
        self.ends.iter().map(|end| end - self.start)
    }
}

impl Batch {
    pub fn push(&mut self, text: &str) {
        self.text.push_str(text);
        self.ends.push(self.text.len());
    }

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// Whether it would keep every thread at work for a while.
    pub fn is_full(&self) -> bool {
        self.text.len() + self.ends.len() >= 4 * BLOCK * pool::threads().min(64)
    }

    /// Takes the texts, and leaves the batch that comes after them.
    pub fn take(&mut self) -> Self {
        let first = self.first + self.ends.len();
        std::mem::replace(self, Self { first, ..Self::default() })
    }

    pub(super) fn parts<'a>(
        &'a self,
        splitter: &'a WordSplitter,
    ) -> impl Iterator<Item = Part<'a>> {
        let (mut start, mut continues, mut rest) = (0, false, &self.ends[..]);
        std::iter::from_fn(move || {
            let index = self.first + self.ends.len() - rest.len();
            // The text that reaches a block's length is the last, and is cut if it goes far beyond.
            let last =
                rest.partition_point(|&end| end < start + BLOCK).min(rest.len().checked_sub(1)?);
            let is_long = rest[last] > start + 2 * BLOCK;
            let cut = is_long
                .then(|| splitter.cut(&self.text[..rest[last]], start + BLOCK + 1))
                .flatten();
            let (ends, end) = (&rest[..last], cut.unwrap_or(rest[last]));
            let part = Part { text: &self.text[start..end], continues, index, start, ends };
            (start, continues, rest) =
                (end, cut.is_some(), &rest[last + usize::from(cut.is_none())..]);
            Some(part)
        })
    }
}
