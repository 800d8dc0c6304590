//! Text files as a stream of blocks, for Swift and C. Python reads more formats, and so all files,
//! by itself.

use std::fs::File;
use std::io::{self, BufRead, Read};
use std::path::{Path, PathBuf};

use super::charset::{Charset, TextDecoder};
use super::compressed;
use super::lines::{Block, Lines};
use crate::encode::WordSplitter;
use crate::train::watch::Watch;
use crate::{Error, Result, files};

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

/// The blocks of some files, in order. It ends after the first error.
pub(super) struct Reader<'a> {
    paths: std::slice::Iter<'a, PathBuf>,
    current: Option<Source<'a>>,
    charset: Charset,
    splitter: &'a WordSplitter,
    watch: &'a Watch,
}

impl<'a> Reader<'a> {
    pub fn new(
        paths: &'a [PathBuf],
        charset: Charset,
        splitter: &'a WordSplitter,
        watch: &'a Watch,
    ) -> Self {
        Self { paths: paths.iter(), current: None, charset, splitter, watch }
    }

    fn read(&mut self) -> Result<Option<Block>> {
        let mut source = match self.current.take() {
            Some(source) => source,
            None => {
                let Some(path) = self.paths.next() else { return Ok(None) };
                Source::open(path, self.charset, self.watch).map_err(Error::io(path))?
            }
        };
        while source.fill()? {
            self.watch.check()?;
            if let Some(block) = source.lines.block(self.splitter)? {
                self.current = Some(source);
                return Ok(Some(block));
            }
        }
        Ok(Some(source.lines.finish()))
    }
}

impl Iterator for Reader<'_> {
    type Item = Result<Block>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().inspect_err(|_| self.paths = [].iter()).transpose()
    }
}

/// An open file.
struct Source<'a> {
    path: &'a Path,
    bytes: Box<dyn BufRead + Send + 'a>,
    decoder: TextDecoder,
    lines: Lines,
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
        let lines = Lines::new(&path.to_string_lossy());
        Ok(Self { path, bytes, decoder: charset.decoder(), lines })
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
        if let Some(what) = self.lines.is_at_start().then(|| files::packaging(bytes)).flatten() {
            return Err(Error::Text(format!("the file {what}")).at(self.path.display()));
        }
        let len = bytes.len();
        self.decoder.decode(bytes, &mut self.lines.text).map_err(|error| {
            error.at(format_args!("{}, line {}", self.lines.file, self.lines.last_line()))
        })?;
        self.bytes.consume(len);
        Ok(len > 0)
    }
}
