//! One file that holds a tokenizer, in a format other than `tokenizer.json` or in any.

use std::path::PathBuf;
use std::sync::Arc;

use tokenloom_pretrained::folder;
use tokenloom_pretrained::formats::{self, Format};

use super::pretrained::{Config, Pretrained};
use crate::{Result, Tokenizer};

/// Loads a file in whichever format it is.
#[uniffi::export]
pub fn load_file(path: PathBuf) -> Result<Pretrained> {
    Ok(folder::load_file(&path)?.into())
}

/// Loads a `tokenizer.json`, or a compiled file with its config.
#[uniffi::export]
pub fn load_pipeline(path: PathBuf) -> Result<Pretrained> {
    Ok(folder::load_pipeline(&path)?.into())
}

#[uniffi::export]
impl Tokenizer {
    /// Writes the compiled form, with a `config` if there is one, whole or not at all.
    pub fn save_compiled(&self, path: PathBuf, config: Option<Arc<Config>>) -> Result<()> {
        let config = config.map(|config| config.to_json()).unwrap_or_default();
        Ok(self.read(Clone::clone).save_compiled(path, &config)?)
    }
}

/// Loads Mistral's `tekken.json`.
#[uniffi::export]
pub fn load_tekken(path: PathBuf) -> Result<Pretrained> {
    Ok(formats::read_tekken(&path)?.into())
}

/// Whether `load_file` takes the file for a compiled one.
#[uniffi::export]
pub fn is_compiled_file(path: PathBuf) -> Result<bool> {
    Ok(Format::of(&path)? == Format::Compiled)
}

/// Whether `load_file` takes the file for a tiktoken rank file.
#[uniffi::export]
pub fn is_rank_file(path: PathBuf) -> Result<bool> {
    Ok(Format::of(&path)? == Format::Ranks)
}
