//! What the command line needs of the engine, beyond the library's API.

use std::path::PathBuf;

use tokenloom_engine::files;

use crate::{Result, Tokenizer};

/// Writes a file, whole or not at all.
#[uniffi::export]
pub fn write_file(path: PathBuf, contents: &[u8]) -> Result<()> {
    Ok(files::write_atomic(&path, |out| out.write_all(contents))?)
}

#[uniffi::export]
impl Tokenizer {
    /// Places in a short `text`, in characters, where any text that holds it can be cut in two
    /// with no effect on its tokens.
    pub fn cuts(&self, text: &str) -> Result<Vec<u64>> {
        let cuts = self.with_pipeline(|pipeline| Ok(pipeline.cuts(text)?))?;
        Ok(cuts.into_iter().map(|at| text[..at].chars().count() as u64).collect())
    }
}
