//! One file that holds a tokenizer, in a format other than `tokenizer.json` or in any.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use tokenloom_engine::files;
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

/// What a rank file leaves to its model's code.
#[derive(uniffi::Record)]
pub struct EncodingRules {
    /// The regular expression that splits text, in tiktoken's syntax.
    pub pattern: String,
    /// In the order of their definition.
    pub special_tokens: Vec<NumberedToken>,
}

/// A special token and its id.
#[derive(uniffi::Record)]
pub struct NumberedToken {
    /// Such as `<|endoftext|>`.
    pub token: String,
    /// Two tokens may share one.
    pub id: u32,
}

/// The rules of one of OpenAI's encodings, such as `cl100k_base`.
#[uniffi::export]
pub fn encoding_rules(name: &str) -> Option<EncodingRules> {
    let (pattern, tokens) = formats::encoding_rules(name)?;
    let special_tokens =
        tokens.into_iter().map(|(token, id)| NumberedToken { token, id }).collect();
    Some(EncodingRules { pattern: pattern.to_owned(), special_tokens })
}

#[uniffi::export]
impl Tokenizer {
    /// What tiktoken makes of a rank file's text. `special_tokens` is a JSON object of ids.
    #[uniffi::constructor]
    pub fn from_ranks(text: &str, pattern: &str, special_tokens: &str) -> Result<Arc<Self>> {
        let special_tokens: BTreeMap<String, u32> = files::parse_json(special_tokens)?;
        Ok(Self::wrap(formats::from_ranks(text, pattern, special_tokens)?))
    }
}
