//! Writes a folder that both we and transformers load.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};
use tokenloom_engine::Tokenizer;
use tokenloom_engine::files::{Change, replace_all};
use tokenloom_engine::spec::{ByteLevel, PreTokenizer};

use super::{CONFIG, MORE_TEMPLATES, PROCESSOR_TEMPLATE, TEMPLATE, TOKENIZER, exists, settings};
use crate::speech::{self, Speech};
use crate::{Config, Error, Result};

/// Given any other class, transformers 5 rebuilds the pipeline from that class's code.
const CLASS: &str = "PreTrainedTokenizerFast";

/// Writes the tokenizer, its config and its chat templates, and returns the paths. Chat templates
/// that would be loaded in their place or beside them are removed, and the folder's other files are
/// left alone. After a failure, every file is as it was.
pub fn save(tokenizer: &Tokenizer, config: &Config, folder: &Path) -> Result<Vec<PathBuf>> {
    config.check_template_syntax()?;
    let mut texts = vec![
        (folder.join(TOKENIZER), tokenizer.to_json(true)),
        (folder.join(CONFIG), format!("{:#}\n", config_json(tokenizer, config))),
    ];
    for (name, template) in &config.chat_templates {
        texts.push((folder.join(template_path(name)?), template.clone()));
    }
    let written: Vec<_> = texts.iter().map(|(path, _)| path.clone()).collect();

    let mut outdated: Vec<_> =
        settings::template_paths(folder)?.into_iter().map(|(_, path)| path).collect();
    if config.chat_templates.is_empty() {
        outdated.push(folder.join(PROCESSOR_TEMPLATE));
    }
    outdated.retain(|path| exists(path) && !written.contains(path));
    // Removals come first, since a file system may take two of the names for one.
    let removals = outdated.into_iter().map(|path| (path, None));
    let writes = texts.into_iter().rev().map(|(path, text)| (path, Some(text)));
    replace_all(folder, &removals.chain(writes).collect::<Vec<Change>>())?;
    Ok(written)
}

fn config_json(tokenizer: &Tokenizer, config: &Config) -> Value {
    let mut keys = config.to_settings().0;
    keys.remove("chat_template");
    // No file can say what these two do, so both libraries must still see the class.
    let adds = config.known_class().adds;
    if adds.languages.is_none() && adds.speech != Some(Speech::Frames) {
        keys.insert("tokenizer_class".to_owned(), json!(CLASS));
        keys.extend(config.speech().map(|speech| (speech::KEY.to_owned(), json!(speech))));
    }
    // With this key, neither library reads an older `special_tokens_map.json` in the same folder.
    let added = tokenizer.spec().added_tokens.iter();
    let added: Map<_, _> = added.map(|(id, token)| (id.to_string(), json!(token))).collect();
    keys.insert("added_tokens_decoder".to_owned(), added.into());
    if tokenizer.encode_special_tokens() {
        keys.insert("split_special_tokens".to_owned(), json!(true));
    }
    // Without this key, transformers 4 switches the prefix off.
    if let Some(PreTokenizer::ByteLevel(ByteLevel { add_prefix_space: true, .. })) =
        tokenizer.spec().pre_tokenizer
    {
        keys.insert("add_prefix_space".to_owned(), json!(true));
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
