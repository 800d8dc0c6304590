//! The text of one file, cut into blocks as it arrives. Each line, with its ending, is one text.

use std::sync::Arc;

use super::BLOCK;
use crate::Result;
use crate::encode::{Found, SplitScratch, WordSplitter};
use crate::limits::{self, MAX_RECORD_BYTES};

/// How much of a long line must be read past a cut, so that no later text can change it.
const LOOK_AHEAD: usize = 1 << 14;

/// Whole lines of a file, or a part of one long line.
pub(in crate::train) struct Block {
    pub text: String,
    /// Whether it starts at a cut inside a line.
    pub continues: bool,
    pub file: Arc<str>,
    /// The line that it starts in.
    pub line: usize,
}

impl Block {
    /// A warning, if this starts a file with text that its owner is unlikely to mean to learn.
    pub(super) fn doubt(&self, splitter: &WordSplitter) -> Option<String> {
        if self.line > 1 || self.continues {
            return None;
        }
        let (file, returns) = (&self.file, count(b'\r', &self.text));
        if count(0, &self.text) * 4 > self.text.len() {
            return Some(format!(
                "{file}: it is full of NUL characters. If it is UTF-16, pass encoding=\"utf-16\""
            ));
        }
        let ends_in_returns = returns > 0 && returns >= count(b'\n', &self.text);
        (ends_in_returns && keeps_carriage_returns(splitter)).then(|| {
            format!(
                "{file}: its lines end in a carriage return (CR or CRLF), which this tokenizer \
                 keeps and will learn. Convert them to LF unless the text that you will encode has \
                 them too"
            )
        })
    }
}

fn keeps_carriage_returns(splitter: &WordSplitter) -> bool {
    let size = |line| {
        let mut size = 0;
        let each = |found: Found| {
            if let Found::Words(_, spans) = found {
                size += spans.iter().map(|[start, end]| end - start).sum::<u32>();
            }
        };
        splitter.words(line, &[], false, &mut SplitScratch::default(), each).ok().map(|()| size)
    };
    size("a\r\n") != size("a\n")
}

/// What is left of a file's text after the blocks so far.
pub(super) struct Lines {
    pub file: Arc<str>,
    /// Append about a block at a time, and then ask for a [`block`](Self::block).
    pub text: String,
    /// How much of `text` is known to have no place to cut it.
    searched: usize,
    /// The line that `text` starts in, and whether at that line's start.
    line: usize,
    starts_line: bool,
}

impl Lines {
    pub fn new(file: &str) -> Self {
        Self { file: file.into(), text: String::new(), searched: 0, line: 1, starts_line: true }
    }

    pub fn is_at_start(&self) -> bool {
        self.line == 1 && self.starts_line && self.text.is_empty()
    }

    /// The line that `text` ends in.
    pub fn last_line(&self) -> usize {
        self.line + count(b'\n', &self.text[self.searched..])
    }

    /// The next block, if there is enough text for one.
    pub fn block(&mut self, splitter: &WordSplitter) -> Result<Option<Block>> {
        let (text, len) = (&self.text, self.text.len());
        if len < self.searched + BLOCK / 2 {
            return Ok(None);
        }
        if let Some(at) = memchr::memrchr(b'\n', &text.as_bytes()[self.searched..]) {
            return Ok(Some(self.take(self.searched + at + 1, true)));
        }
        let cut = splitter.cut(text, len - 2 * LOOK_AHEAD);
        if let Some(at) = cut.filter(|at| at + LOOK_AHEAD <= len) {
            return Ok(Some(self.take(at, false)));
        }
        let (what, advice) = ("the line's size in bytes", "break it into shorter ones");
        limits::check(what, len, MAX_RECORD_BYTES, advice)
            .map_err(|error| error.at(format_args!("{}, line {}", self.file, self.line)))?;
        self.searched = len;
        Ok(None)
    }

    /// The file's last block.
    pub fn finish(mut self) -> Block {
        self.take(self.text.len(), true)
    }

    fn take(&mut self, len: usize, ends_line: bool) -> Block {
        let rest = self.text.split_off(len);
        let (text, line) = (std::mem::replace(&mut self.text, rest), self.line);
        (self.line, self.searched) = (line + count(b'\n', &text), 0);
        let continues = !std::mem::replace(&mut self.starts_line, ends_line);
        Block { text, continues, file: Arc::clone(&self.file), line }
    }
}

fn count(byte: u8, text: &str) -> usize {
    memchr::memchr_iter(byte, text.as_bytes()).count()
}
