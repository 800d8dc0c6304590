//! Word counts as a file: JSON Lines, with a header and then the words, commonest first.
//!
//! ```text
//! {"format":"tokenloom-word-counts","version":1,"words":2,"normalizer":null,"pre_tokenizer":…}
//! ["Ġthe",4021]
//! ["Ġof",1988]
//! ```

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::num::NonZero;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::WordCounts;
use super::stages::Stages;
use crate::{Error, Result, files};

const FORMAT: &str = "tokenloom-word-counts";
const VERSION: u32 = 1;

/// What the header of every version starts with.
#[derive(Serialize, Deserialize)]
struct Label {
    format: String,
    version: u32,
}

#[derive(Serialize, Deserialize)]
struct Header {
    #[serde(flatten)]
    label: Label,
    /// The number of lines to come, by which a file that was cut short is known.
    words: usize,
    #[serde(flatten)]
    stages: Stages,
}

impl WordCounts {
    /// Writes the counts. Equal counts give equal bytes.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let label = Label { format: FORMAT.to_owned(), version: VERSION };
        let header = Header { label, words: self.len(), stages: self.stages.clone() };
        serde_json::to_writer(&mut *out, &header)?;
        for entry in self.most_common(usize::MAX) {
            out.write_all(b"\n")?;
            serde_json::to_writer(&mut *out, &entry)?;
        }
        out.write_all(b"\n")
    }

    /// Writes the counts to a file, which is replaced whole or not at all.
    pub fn save(&self, path: &Path) -> Result<()> {
        files::write_atomic(path, |out| self.write(out))
    }

    /// Reads a file that [`save`](Self::save) wrote.
    pub fn load(path: &Path) -> Result<Self> {
        Self::read(BufReader::new(File::open(path).map_err(Error::io(path))?), path)
    }

    /// Reads what [`write`](Self::write) wrote. Errors call it `name`.
    pub fn read(source: impl BufRead, name: &Path) -> Result<Self> {
        let fault = |what: String| Error::Format(what).at(name.display());
        let mut lines = source.split(b'\n').map(|line| line.map_err(Error::io(name)));
        let first = lines.next().transpose()?.unwrap_or_default();
        let first = first.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&first);
        let label = serde_json::from_slice(first).ok().filter(|it: &Label| it.format == FORMAT);
        match label.map(|label| label.version) {
            Some(VERSION) => {}
            Some(other) => {
                return Err(fault(format!(
                    "these word counts have version {other}, and this library reads version \
                     {VERSION}: upgrade Tokenloom"
                )));
            }
            None => return Err(fault(format!("not word counts: line 1 is no {FORMAT} header"))),
        }
        let header: Header =
            serde_json::from_slice(first).map_err(|error| fault(format!("line 1: {error}")))?;

        let mut counts = Self::with_stages(header.stages);
        for (number, line) in (2..).zip(lines) {
            let line = line?;
            if !line.trim_ascii().is_empty() {
                let (word, count): (String, NonZero<u64>) = serde_json::from_slice(&line)
                    .map_err(|_| fault(format!("line {number} is not [word, count above zero]")))?;
                counts.insert(&word, count.get());
            }
        }
        if counts.len() != header.words {
            let (expected, found) = (header.words, counts.len());
            return Err(fault(format!(
                "the header promises {expected} words, and there are {found}: the file was cut \
                 short or edited"
            )));
        }
        Ok(counts)
    }
}
