//! Loads the one file that a user names, in whichever format it is.

use std::collections::BTreeMap;
use std::path::Path;

use tokenloom_engine::Tokenizer;

use super::{LoadOptions, load_folder};
use crate::formats::{self, Format};
use crate::{Config, Pretrained, Result, Settings};

/// Loads a file of any [`Format`]. One that is no more than a list of tokens takes the configs
/// that lie beside it, and the others are read as their own libraries read them.
pub fn load_file(path: &Path) -> Result<Pretrained> {
    let tokenizer = match Format::of(path)? {
        Format::Pipeline | Format::Compiled => return load_pipeline(path),
        Format::SentencePiece => formats::read_sentencepiece(path)?,
        Format::Ranks => formats::read_tiktoken(path, None, &BTreeMap::new())?,
        Format::Gguf => return formats::read_gguf(path),
        Format::Tekken => return formats::read_tekken(path),
        Format::BytePairs | Format::WordPieces => {
            let options = LoadOptions { strict: false, arguments: Settings::default() };
            return load_folder(folder_of(path), Some(path), &options);
        }
    };
    Ok(Pretrained { tokenizer, config: Config::new(&Settings::default())?, warnings: Vec::new() })
}

/// Loads a `tokenizer.json`, which has no config, or a compiled file with its own.
pub fn load_pipeline(path: &Path) -> Result<Pretrained> {
    let (tokenizer, config) = Tokenizer::from_file_with_config(path)?;
    let settings = Settings::from_json(if config.is_empty() { "{}" } else { &config });
    let config = settings.and_then(|settings| Config::new(&settings));
    let config = config.map_err(|error| error.at(path.display()))?;
    Ok(Pretrained { tokenizer, config, warnings: Vec::new() })
}

/// The folder that a file is in, which for a bare name is the current one.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
