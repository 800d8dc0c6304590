//! Writes a folder that both we and transformers load.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};
use tokenloom_engine::{Error as EngineError, Tokenizer, files};

use super::{CONFIG, MORE_TEMPLATES, TEMPLATE, TOKENIZER};
use crate::{Config, Error, Result};

/// Given any other class, transformers 5 rebuilds the pipeline from that class's code.
const CLASS: &str = "PreTrainedTokenizerFast";

/// Writes the tokenizer, its config and its chat templates, and returns the paths. Each file is
/// replaced atomically, and the folder's other files are left alone.
pub fn save(tokenizer: &Tokenizer, config: &Config, folder: &Path) -> Result<Vec<PathBuf>> {
    let mut texts = vec![(folder.join(CONFIG), format!("{:#}\n", config_json(tokenizer, config)))];
    for (name, template) in &config.chat_templates {
        texts.push((folder.join(template_path(name)?), template.clone()));
    }
    let whole = folder.join(TOKENIZER);
    std::fs::create_dir_all(folder).map_err(EngineError::io(folder))?;
    tokenizer.save(&whole, true)?;
    for (path, text) in &texts {
        let parent = path.parent().unwrap_or(folder);
        std::fs::create_dir_all(parent).map_err(EngineError::io(parent))?;
        files::write_atomic(path, |out| out.write_all(text.as_bytes()))?;
    }
    Ok([whole].into_iter().chain(texts.into_iter().map(|(path, _)| path)).collect())
}

fn config_json(tokenizer: &Tokenizer, config: &Config) -> Value {
    let mut keys = config.to_settings().0;
    keys.remove("chat_template");
    keys.insert("tokenizer_class".to_owned(), json!(CLASS));
    // With this key, neither library reads an older `special_tokens_map.json` in the same folder.
    let added = tokenizer.spec().added_tokens.iter();
    let added: Map<_, _> = added.map(|(id, token)| (id.to_string(), json!(token))).collect();
    keys.insert("added_tokens_decoder".to_owned(), added.into());
    if tokenizer.encode_special_tokens() {
        keys.insert("split_special_tokens".to_owned(), json!(true));
    }
    keys.sort_keys();
    keys.into()
}

/// A template's name comes from a stranger's config, and must not lead out of the folder.
fn template_path(name: &str) -> Result<PathBuf> {
    if name == Config::DEFAULT_TEMPLATE {
        return Ok(TEMPLATE.into());
    }
    let is_plain = |c: char| c.is_alphanumeric() || "_-. ".contains(c);
    if name.is_empty() || name.starts_with('.') || !name.chars().all(is_plain) {
        return Err(Error::option(format!(
            "the chat template named {name:?} cannot be saved as a file: rename it with letters and digits"
        )));
    }
    Ok(Path::new(MORE_TEMPLATES).join(format!("{name}.jinja")))
}
