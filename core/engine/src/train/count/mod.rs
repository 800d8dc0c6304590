//! Counting the words of a corpus, in memory that follows the number of distinct words.
//!
//! Threads take blocks of text in turn. Each counts common words in a small [`Tally`] of its own,
//! and hands the rest, in batches, to one [`WordCounts`] that all of them share.

mod batch;
mod charset;
mod compressed;
mod counts;
mod feed;
mod lines;
mod reader;
mod saved;
mod stages;
mod tally;
mod weights;

use std::path::PathBuf;
use std::sync::Arc;

use self::reader::Reader;
use self::tally::{Outlet, Tally};
use super::watch::Watch;
use crate::Result;
use crate::encode::{Found, SplitScratch, WordSplitter};
use crate::machine::{allocation, pool};
use crate::spec::Spec;

pub(super) use batch::Batch;
pub(super) use charset::Charset;
pub use charset::encoding_name;
pub use counts::WordCounts;
pub(super) use feed::Feed;
pub(super) use lines::Block;
pub(super) use reader::total_size;

/// The bytes of text that a thread takes at a time.
const BLOCK: usize = 1 << 17;

/// One thread's state.
#[derive(Default)]
struct Worker {
    scratch: SplitScratch,
    seams: Vec<usize>,
    tally: Tally,
}

/// Splits text as a spec does. Its counts are complete only after [`Counter::flush`].
pub(super) struct Counter {
    splitter: Arc<WordSplitter>,
    workers: Vec<Worker>,
    /// One warning is enough: a whole corpus is usually saved in one way.
    has_warned: bool,
}

impl Counter {
    pub fn new(spec: &Spec) -> Result<Self> {
        let splitter = WordSplitter::compile(spec)?.into();
        Ok(Self { splitter, workers: Vec::new(), has_warned: false })
    }

    /// Makes blocks that suit this counter, while it is at work elsewhere.
    pub fn feed(&self) -> Feed {
        Feed::new(Arc::clone(&self.splitter))
    }

    /// Counts each line of each file, with its line ending. There may be a warning.
    pub fn files(
        &mut self,
        paths: &[PathBuf],
        charset: Charset,
        counts: &mut WordCounts,
        watch: &Watch,
    ) -> Result<Option<String>> {
        let splitter = Arc::clone(&self.splitter);
        self.blocks(Reader::new(paths, charset, &splitter, watch), counts, watch)
    }

    /// As [`files`](Self::files), for their blocks.
    pub fn blocks(
        &mut self,
        blocks: impl Iterator<Item = Result<Block>> + Send,
        counts: &mut WordCounts,
        watch: &Watch,
    ) -> Result<Option<String>> {
        self.workers.resize_with(self.workers.len().max(pool::threads()), Worker::default);
        let outlet = Outlet { splitter: &self.splitter, shared: &counts.shared() };
        let mut warning = None;
        let blocks = blocks.inspect(|block| {
            if let (Ok(block), false) = (block, self.has_warned) {
                warning = block.doubt(outlet.splitter);
                self.has_warned = warning.is_some();
            }
        });
        watch.share(&mut self.workers, blocks, |worker, block| {
            let block = block?;
            let place = || format!("{}, at or after line {}", block.file, block.line);
            let seams = memchr::memchr_iter(b'\n', block.text.as_bytes()).map(|at| at + 1);
            worker
                .count(&block.text, seams, block.continues, outlet)
                .map_err(|error| error.at(place()))
        })?;
        Ok(warning)
    }

    /// Counts each text as a whole.
    pub fn texts(&mut self, batch: &Batch, counts: &mut WordCounts, watch: &Watch) -> Result<()> {
        self.workers.resize_with(self.workers.len().max(pool::threads()), Worker::default);
        let outlet @ Outlet { splitter, .. } =
            Outlet { splitter: &self.splitter, shared: &counts.shared() };
        watch.share(&mut self.workers, batch.parts(splitter), |worker, part| {
            let counted = worker.count(part.text, part.seams(), part.continues, outlet);
            counted.map_err(|error| error.at(format_args!("at or after text {}", part.index)))
        })
    }

    pub fn is_flushed(&self) -> bool {
        self.workers.is_empty()
    }

    /// Moves what the threads still hold into `counts`.
    pub fn flush(&mut self, counts: &mut WordCounts) -> Result<()> {
        let outlet = Outlet { splitter: &self.splitter, shared: &counts.shared() };
        let finish = |(): &mut (), worker: Worker| worker.tally.finish(outlet);
        pool::map(self.workers.drain(..), || (), finish).into_iter().collect()
    }
}

impl Worker {
    fn count(
        &mut self,
        joined: &str,
        seams: impl Iterator<Item = usize>,
        continues: bool,
        outlet: Outlet,
    ) -> Result<()> {
        // The shards fill evenly, and so they all double at about the same time.
        allocation::check(outlet.shared.bytes() + 16 * joined.len())?;
        self.seams.clear();
        self.seams.extend(seams);
        let count = |found: Found| self.tally.count(found, outlet);
        outlet.splitter.words(joined, &self.seams, continues, &mut self.scratch, count)?;
        self.tally.check()
    }
}
