//! One file that holds a tokenizer, in a format other than `tokenizer.json` or in any.

use std::path::PathBuf;

use tokenloom_pretrained::folder;
use tokenloom_pretrained::formats::{self, Format};

use super::pretrained::Pretrained;
use crate::Result;

/// Loads a file in whichever format it is.
#[uniffi::export]
pub fn load_file(path: PathBuf) -> Result<Pretrained> {
    Ok(folder::load_file(&path)?.into())
}

/// Loads Mistral's `tekken.json`.
#[uniffi::export]
pub fn load_tekken(path: PathBuf) -> Result<Pretrained> {
    Ok(formats::read_tekken(&path)?.into())
}

/// Whether `load_file` takes the file for a tiktoken rank file.
#[uniffi::export]
pub fn is_rank_file(path: PathBuf) -> Result<bool> {
    Ok(Format::of(&path)? == Format::Ranks)
}
