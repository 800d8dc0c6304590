//! Files that the host reads, kept as blocks until there are enough to share among the threads.

use std::sync::Arc;

use super::BLOCK;
use super::lines::{Block, Lines};
use crate::encode::WordSplitter;
use crate::machine::pool;
use crate::{Error, Result};

/// Threads idle at the end of a round, for half a block each.
const BLOCKS_PER_THREAD: usize = 32;
/// Bounds the memory of a round, at 64 MB.
const MOST_BLOCKS: usize = 512;

pub(in crate::train) struct Feed {
    splitter: Arc<WordSplitter>,
    /// The file that is under way.
    lines: Option<Lines>,
    blocks: Vec<Block>,
    /// The memory that `blocks` take.
    size: usize,
}

impl Feed {
    pub(super) fn new(splitter: Arc<WordSplitter>) -> Self {
        Self { splitter, lines: None, blocks: Vec::new(), size: 0 }
    }

    pub fn start_file(&mut self, name: &str) {
        self.end_file();
        self.lines = Some(Lines::new(name));
    }

    pub fn end_file(&mut self) {
        if let Some(lines) = self.lines.take() {
            self.size += size_of::<Block>();
            self.blocks.push(lines.finish());
        }
    }

    /// Appends to the file that is under way, and returns the number of line feeds in `text`.
    pub fn push(&mut self, mut text: &str) -> Result<usize> {
        let no_file = || Error::Option("the first text of a file must come with its name".into());
        let lines = self.lines.as_mut().ok_or_else(no_file)?;
        let first_line = lines.last_line();
        self.size += text.len();
        while !text.is_empty() {
            let (stretch, rest) = text.split_at(text.floor_char_boundary(BLOCK));
            lines.text.push_str(stretch);
            self.blocks.extend(lines.block(&self.splitter)?);
            text = rest;
        }
        Ok(lines.last_line() - first_line)
    }

    pub fn is_full(&self) -> bool {
        self.size >= BLOCK * (BLOCKS_PER_THREAD * pool::threads()).min(MOST_BLOCKS)
    }

    pub fn take(&mut self) -> Vec<Block> {
        self.size = 0;
        std::mem::take(&mut self.blocks)
    }
}
