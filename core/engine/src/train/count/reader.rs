//! Corpus files as a stream of blocks of text.

use std::fs::File;
use std::io::{self, BufRead, Read};
use std::path::{Path, PathBuf};

use super::charset::{Charset, TextDecoder};
use super::{BLOCK, compressed};
use crate::encode::{Found, SplitScratch, WordSplitter};
use crate::limits::{self, MAX_RECORD_BYTES};
use crate::train::watch::Watch;
use crate::{Error, Result, files};

/// How much of a long line must be read past a cut, so that no later text can change it.
const LOOK_AHEAD: usize = 1 << 14;

/// Checks that every file opens. Returns their total size, or zero if one is a pipe.
pub(in crate::train) fn total_size(paths: &[PathBuf]) -> Result<u64> {
    let size = |path: &Path| {
        let about = path.metadata()?;
        if !about.is_file() && !about.is_dir() {
            // Opening a pipe would use up its writer.
            return Ok(None);
        }
        // A folder opens, but cannot be read.
        File::open(path)?.read(&mut [0]).map(|_| Some(about.len()))
    };
    let sizes = paths.iter().map(|path| size(path).map_err(Error::io(path)));
    Ok(sizes.collect::<Result<Vec<_>>>()?.into_iter().sum::<Option<u64>>().unwrap_or(0))
}

/// Whole lines of a file, or a part of one long line.
pub(super) struct Block<'a> {
    pub text: String,
    /// Whether it starts at a cut inside a line.
    pub continues: bool,
    pub path: &'a Path,
    /// The line that it starts in.
    pub line: usize,
}

/// The blocks of some files, in order. It ends after the first error.
pub(super) struct Reader<'a> {
    paths: std::slice::Iter<'a, PathBuf>,
    current: Option<Source<'a>>,
    charset: Charset,
    splitter: &'a WordSplitter,
    watch: &'a Watch,
    /// At most one: a whole corpus is usually saved in one way.
    pub warnings: Vec<String>,
}

impl<'a> Reader<'a> {
    pub fn new(
        paths: &'a [PathBuf],
        charset: Charset,
        splitter: &'a WordSplitter,
        watch: &'a Watch,
    ) -> Self {
        Self { paths: paths.iter(), current: None, charset, splitter, watch, warnings: Vec::new() }
    }

    fn read(&mut self) -> Result<Option<Block<'a>>> {
        let mut source = match self.current.take() {
            Some(source) => source,
            None => {
                let Some(path) = self.paths.next() else { return Ok(None) };
                Source::open(path, self.charset, self.watch).map_err(Error::io(path))?
            }
        };
        let (block, more) = source.block(self.splitter, self.watch)?;
        if block.line == 1 && !block.continues && self.warnings.is_empty() {
            let doubt = doubt(&block.text, self.splitter);
            self.warnings.extend(doubt.map(|doubt| format!("{}: {doubt}", block.path.display())));
        }
        self.current = more.then_some(source);
        Ok(Some(block))
    }
}

impl<'a> Iterator for Reader<'a> {
    type Item = Result<Block<'a>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().inspect_err(|_| self.paths = [].iter()).transpose()
    }
}

/// What, in how a file starts, is valid text but is unlikely to be what its owner means to learn.
fn doubt(text: &str, splitter: &WordSplitter) -> Option<&'static str> {
    let count = |byte| memchr::memchr_iter(byte, text.as_bytes()).count();
    if count(0) * 4 > text.len() {
        return Some("it is full of NUL characters. If it is UTF-16, pass encoding=\"utf-16\"");
    }
    if count(b'\r') == 0 || count(b'\r') < count(b'\n') {
        return None;
    }
    let size = |line| {
        let mut size = 0;
        let each = |found: Found| {
            if let Found::Words(_, spans) = found {
                size += spans.iter().map(|[start, end]| end - start).sum::<u32>();
            }
        };
        splitter.words(line, &[], false, &mut SplitScratch::default(), each).ok().map(|()| size)
    };
    (size("a\r\n") != size("a\n")).then_some(
        "its lines end in a carriage return (CR or CRLF), which this tokenizer keeps and will \
         learn. Convert them to LF unless the text that you will encode has them too",
    )
}

/// An open file.
struct Source<'a> {
    path: &'a Path,
    bytes: Box<dyn BufRead + Send + 'a>,
    decoder: TextDecoder,
    /// Text that is decoded and not yet in a block.
    text: String,
    /// The line that `text` starts in, and whether at that line's start.
    line: usize,
    starts_line: bool,
}

/// A file that reports how much of it has been read.
struct Metered<'a>(File, &'a Watch);

impl Read for Metered<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.0.read(buffer) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                result => return result.inspect(|&len| self.1.advance(len)),
            }
        }
    }
}

impl<'a> Source<'a> {
    fn open(path: &'a Path, charset: Charset, watch: &'a Watch) -> io::Result<Self> {
        let bytes = compressed::open(Metered(File::open(path)?, watch))?;
        let decoder = charset.decoder();
        Ok(Self { path, bytes, decoder, text: String::new(), line: 1, starts_line: true })
    }

    /// The next block, and whether there may be another.
    fn block(&mut self, splitter: &WordSplitter, watch: &Watch) -> Result<(Block<'a>, bool)> {
        let mut searched = 0;
        while self.fill()? {
            watch.check()?;
            let (text, len) = (&self.text, self.text.len());
            if len < searched + BLOCK / 2 {
                continue;
            }
            if let Some(at) = memchr::memrchr(b'\n', &text.as_bytes()[searched..]) {
                return Ok((self.take(searched + at + 1, true), true));
            }
            let cut = splitter.cut(text, len - 2 * LOOK_AHEAD);
            if let Some(at) = cut.filter(|at| at + LOOK_AHEAD <= len) {
                return Ok((self.take(at, false), true));
            }
            let (what, advice) = ("the line's size in bytes", "break it into shorter ones");
            limits::check(what, len, MAX_RECORD_BYTES, advice)
                .map_err(|e| e.at(format_args!("{}, line {}", self.path.display(), self.line)))?;
            searched = len;
        }
        Ok((self.take(self.text.len(), true), false))
    }

    /// Decodes more of the file. Returns whether there was any.
    fn fill(&mut self) -> Result<bool> {
        let bytes = self.bytes.fill_buf().map_err(|error| match error.raw_os_error() {
            Some(_) => error,
            None => {
                io::Error::other(format!("the compressed data is damaged or cut short: {error}"))
            }
        });
        let bytes = bytes.map_err(Error::io(self.path))?;
        let is_start = self.line == 1 && self.starts_line && self.text.is_empty();
        if let Some(what) = is_start.then(|| files::packaging(bytes)).flatten() {
            return Err(Error::Text(format!("the file {what}")).at(self.path.display()));
        }
        let len = bytes.len();
        self.decoder.decode(bytes, &mut self.text).map_err(|error| {
            let line = self.line + newlines(&self.text);
            error.at(format_args!("{}, line {line}", self.path.display()))
        })?;
        self.bytes.consume(len);
        Ok(len > 0)
    }

    fn take(&mut self, len: usize, ends_line: bool) -> Block<'a> {
        let rest = self.text.split_off(len);
        let (text, line) = (std::mem::replace(&mut self.text, rest), self.line);
        self.line += newlines(&text);
        let continues = !std::mem::replace(&mut self.starts_line, ends_line);
        Block { text, continues, path: self.path, line }
    }
}

fn newlines(text: &str) -> usize {
    memchr::memchr_iter(b'\n', text.as_bytes()).count()
}
