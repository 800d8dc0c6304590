//! Counting the words of a corpus, in memory that follows the number of distinct words.
//!
//! Threads take blocks of text in turn. Each counts common words in a small [`Tally`] of its own,
//! and hands the rest, in batches, to one [`WordCounts`] that all of them share.

mod charset;
mod compressed;
mod counts;
mod reader;
mod saved;
mod tally;

use std::path::PathBuf;

use self::counts::Shared;
use self::reader::{Block, Reader};
use self::tally::Tally;
use super::watch::Watch;
use crate::encode::{SplitScratch, Word, WordSplitter};
use crate::spec::Spec;
use crate::{Result, pool};

pub(super) use charset::Charset;
pub use counts::WordCounts;
pub(super) use reader::total_size;

/// The bytes of text that a thread takes at a time.
const BLOCK: usize = 1 << 17;

/// Texts that wait to be counted together.
#[derive(Default)]
pub(super) struct Batch {
    text: String,
    ends: Vec<usize>,
    /// The number of texts in earlier batches.
    first: usize,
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
        self.text.len() + self.ends.len() >= 8 * BLOCK * pool::threads().min(64)
    }

    /// Takes the texts, and leaves the batch that comes after them.
    pub fn take(&mut self) -> Self {
        let first = self.first + self.ends.len();
        std::mem::replace(self, Self { first, ..Self::default() })
    }

    fn texts(&self) -> impl Iterator<Item = (usize, &str)> {
        let starts = std::iter::once(&0).chain(&self.ends);
        (self.first..).zip(starts.zip(&self.ends).map(|(&start, &end)| &self.text[start..end]))
    }
}

/// One thread's state.
#[derive(Default)]
struct Worker {
    scratch: SplitScratch,
    tally: Tally,
}

/// Splits text as a spec does. Its counts are complete only after [`Counter::flush`].
pub(super) struct Counter {
    splitter: WordSplitter,
    workers: Vec<Worker>,
}

impl Counter {
    pub fn new(spec: &Spec) -> Result<Self> {
        Ok(Self { splitter: WordSplitter::compile(spec)?, workers: Vec::new() })
    }

    /// Counts each line of each file, with its line ending. Returns warnings.
    pub fn files(
        &mut self,
        paths: &[PathBuf],
        charset: Charset,
        counts: &mut WordCounts,
        watch: &Watch,
    ) -> Result<Vec<String>> {
        self.workers.resize_with(self.workers.len().max(pool::threads()), Worker::default);
        let (splitter, shared) = (&self.splitter, &counts.shared());
        let mut reader = Reader::new(paths, charset, splitter, watch);
        watch.share(&mut self.workers, &mut reader, |worker, block| {
            let block = block?;
            let place = || format!("{}, at or after line {}", block.path.display(), block.line);
            worker.block(&block, splitter, shared).map_err(|error| error.at(place()))
        })?;
        Ok(reader.warnings)
    }

    /// Counts each text as a whole.
    pub fn texts(&mut self, batch: &Batch, counts: &mut WordCounts, watch: &Watch) -> Result<()> {
        self.workers.resize_with(self.workers.len().max(pool::threads()), Worker::default);
        let (splitter, shared) = (&self.splitter, &counts.shared());
        let mut parts = batch.texts().flat_map(|(index, text)| {
            parts(text, splitter).map(move |(part, continues)| (index, part, continues))
        });
        let groups = std::iter::from_fn(|| {
            let (mut group, mut size) = (Vec::new(), 0);
            while size < BLOCK
                && let Some(part @ (_, text, _)) = parts.next()
            {
                size += text.len() + 1;
                group.push(part);
            }
            (size > 0).then_some(group)
        });
        watch.share(&mut self.workers, groups, |Worker { scratch, tally }, group| {
            group.into_iter().try_for_each(|(index, part, continues)| {
                let count = |word: Word| tally.count(word, &batch.text, splitter, shared);
                let counted = splitter.words(part, continues, scratch, count);
                counted.map_err(|error| error.at(format_args!("text {index}")))
            })
        })
    }

    pub fn is_flushed(&self) -> bool {
        self.workers.is_empty()
    }

    /// Moves what the threads still hold into `counts`.
    pub fn flush(&mut self, counts: &mut WordCounts) {
        let (workers, shared) = (std::mem::take(&mut self.workers), &counts.shared());
        pool::map(workers, || (), |(), worker| worker.tally.finish(&self.splitter, shared));
    }
}

impl Worker {
    fn block(&mut self, block: &Block, splitter: &WordSplitter, shared: &Shared) -> Result<()> {
        let (Self { scratch, tally }, text) = (self, block.text.as_str());
        let mut count = |word: Word| tally.count(word, text, splitter, shared);
        let (first, rest) = text.split_at(text.find('\n').map_or(text.len(), |at| at + 1));
        splitter.words(first, block.continues, scratch, &mut count)?;
        splitter.lines(rest, scratch, count)
    }
}

/// A text in parts of about a block, each with whether it continues the one before.
fn parts<'a>(text: &'a str, splitter: &'a WordSplitter) -> impl Iterator<Item = (&'a str, bool)> {
    let mut next = Some(0);
    std::iter::from_fn(move || {
        let start = next?;
        next =
            (text.len() - start > 2 * BLOCK).then(|| splitter.cut(text, start + BLOCK)).flatten();
        Some((&text[start..next.unwrap_or(text.len())], start > 0))
    })
}
