//! Which format a tokenizer's file has.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use tokenloom_engine::Error as EngineError;
use tokenloom_engine::files::compiled::is_compiled;

use super::{gguf_metadata, tiktoken};
use crate::Result;

/// Enough of a file to reach past the header of a `tekken.json`.
const HEAD_BYTES: u64 = 4096;

/// A kind of file that holds a tokenizer, or its vocabulary.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// A whole pipeline, such as a `tokenizer.json`.
    Pipeline,
    /// Our compiled form, which has the config too.
    Compiled,
    /// A model for llama.cpp.
    Gguf,
    /// tiktoken's rank file.
    Ranks,
    /// Mistral's `tekken.json`.
    Tekken,
    /// A SentencePiece model.
    SentencePiece,
    /// A `vocab.json` or its `merges.txt`.
    BytePairs,
    /// BERT's `vocab.txt`.
    WordPieces,
}

impl Format {
    /// The format of the file at `path`: by its contents where they tell, and else by its name. So
    /// a damaged file still goes to the reader that can say what is wrong with it.
    pub fn of(path: &Path) -> Result<Self> {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let head = head(path).map_err(EngineError::io(path))?;
        let text = String::from_utf8_lossy(&head);
        let mut lines = text.trim_start_matches('\u{FEFF}').trim_start().split(['\r', '\n']);
        let has_ranks = lines.next().and_then(|line| tiktoken::parse_line(line.trim())).is_some();
        let has_key = |key: &str| text.contains(&format!("\"{key}\""));
        let is_tekken =
            (has_key("default_vocab_size") || has_key("token_str")) && !has_key("model");
        let ends_with = |ends: &[&str]| ends.iter().any(|end| name.ends_with(end));
        Ok(if is_compiled(&head) || ends_with(&[".loom"]) {
            Self::Compiled
        } else if ends_with(&["vocab.json", "merges.txt"]) {
            Self::BytePairs
        } else if head.starts_with(gguf_metadata::MAGIC) || ends_with(&[".gguf"]) {
            Self::Gguf
        } else if has_ranks || ends_with(&[".tiktoken", "tiktoken.model"]) {
            Self::Ranks
        } else if is_tekken {
            Self::Tekken
        } else if ends_with(&[".model"]) || is_versioned_model(&name) {
            Self::SentencePiece
        } else if name.contains("vocab") && ends_with(&[".txt"]) {
            Self::WordPieces
        } else {
            Self::Pipeline
        })
    }
}

/// Whether this is a name of Mistral's, such as `tokenizer.model.v3`.
fn is_versioned_model(name: &str) -> bool {
    name.rsplit_once(".model.v").is_some_and(|(_, version)| !version.contains('.'))
}

/// How the file begins. Of a pipe that is nothing, since it can be read only once.
fn head(path: &Path) -> std::io::Result<Vec<u8>> {
    let mut head = Vec::new();
    if path.metadata()?.is_file() {
        File::open(path)?.take(HEAD_BYTES).read_to_end(&mut head)?;
    }
    Ok(head)
}
