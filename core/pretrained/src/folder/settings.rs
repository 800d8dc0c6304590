//! Gathers a folder's settings from the several files that transformers has kept them in.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokenloom_engine::spec::AddedToken;
use tokenloom_engine::{Error as EngineError, Tokenizer, files};

use super::{
    ADDED_TOKENS, CONFIG, MODEL_CONFIG, MORE_TEMPLATES, PROCESSOR_TEMPLATE, SPECIAL_TOKENS,
    TEMPLATE, exists,
};
use crate::{Config, Result, Settings, json, registry};

/// The config, with the special tokens and chat templates that are in files of their own.
pub fn read(folder: &Path) -> Result<Settings> {
    let checked = |name| -> Result<Settings> {
        let settings = read_json(folder, name)?.unwrap_or_default();
        Config::new(&settings).map_err(|error| error.at(folder.join(name).display()))?;
        Ok(settings)
    };
    let mut settings = checked(CONFIG)?;
    // A config that lists its added tokens is newer than the files that used to.
    if !settings.0.contains_key("added_tokens_decoder") {
        let mut older = checked(SPECIAL_TOKENS)?;
        // Its named tokens count for more than the config's, and its list for less.
        const LIST: &str = "additional_special_tokens";
        if settings.get::<Vec<Value>>(LIST)?.is_some_and(|tokens| !tokens.is_empty()) {
            older.0.remove(LIST);
        }
        settings.overlay(older);
    }
    let templates = template_files(folder)?;
    if !templates.is_empty() {
        settings.0.insert("chat_template".to_owned(), json!(templates));
    } else if settings.0.get("chat_template").is_none_or(|template| template.is_null()) {
        settings.0.extend(checked(PROCESSOR_TEMPLATE)?.0.remove_entry("chat_template"));
    }
    Ok(settings)
}

/// What a model's own config says of its tokenizer.
#[derive(Default, serde::Deserialize)]
struct ModelConfig {
    tokenizer_class: Option<String>,
    model_type: Option<String>,
}

/// The class that the tokenizer's config names, or else that the model's config names or implies.
pub fn class_name(folder: &Path, settings: &Settings) -> Result<Option<String>> {
    if let Some(name) = settings.get("tokenizer_class")? {
        return Ok(Some(name));
    }
    let model: ModelConfig = read_json(folder, MODEL_CONFIG)?.unwrap_or_default();
    Ok(model.tokenizer_class.or_else(|| registry::class_name_for(&model.model_type?)))
}

/// Whether the folder has the config of one of Mistral's models.
pub fn is_mistral(folder: &Path) -> Result<bool> {
    const TYPES: [&str; 5] = ["ministral", "mistral", "mistral3", "pixtral", "voxtral"];
    let model: Option<ModelConfig> = read_json(folder, MODEL_CONFIG)?;
    Ok(model.is_some_and(|model| model.model_type.is_none_or(|name| TYPES.contains(&&*name))))
}

/// The tokens of `added_tokens.json` that the tokenizer does not have yet. That file has no flags,
/// so a token that `settings` lists as special takes those.
pub fn old_added_tokens(
    folder: &Path,
    tokenizer: &Tokenizer,
    settings: &Settings,
) -> Result<Vec<(u32, AddedToken)>> {
    let listed: BTreeMap<String, u32> = read_json(folder, ADDED_TOKENS)?.unwrap_or_default();
    let special = settings.named_tokens()?.into_values().chain(settings.extra_tokens()?);
    let mut special: BTreeMap<_, _> = special.map(|token| (token.content.clone(), token)).collect();
    let mut flagged =
        |token| special.remove(&token).unwrap_or_else(|| AddedToken::new(token, false));
    let new =
        listed.into_iter().filter(|(token, _)| tokenizer.spec().added_tokens.id(token).is_none());
    Ok(new.map(|(token, id)| (id, flagged(token))).collect())
}

fn read_json<T: DeserializeOwned>(folder: &Path, name: &str) -> Result<Option<T>> {
    let path = folder.join(name);
    if !exists(&path) {
        return Ok(None);
    }
    let parsed = json::parse(&files::read_text(&path)?);
    parsed.map(Some).map_err(|error| error.at(path.display()))
}

fn template_files(folder: &Path) -> Result<BTreeMap<String, String>> {
    let read = |(name, path): (String, PathBuf)| Ok((name, files::read_text(&path)?));
    template_paths(folder)?.into_iter().map(read).collect()
}

/// The folder's `.jinja` files, each with the name of its template.
pub fn template_paths(folder: &Path) -> Result<Vec<(String, PathBuf)>> {
    let mut templates = Vec::new();
    let (usual, more) = (folder.join(TEMPLATE), folder.join(MORE_TEMPLATES));
    if exists(&usual) {
        templates.push((Config::DEFAULT_TEMPLATE.to_owned(), usual));
    }
    if more.is_dir() {
        for entry in more.read_dir().map_err(EngineError::io(&more))? {
            let path = entry.map_err(EngineError::io(&more))?.path();
            let is_template = path.extension().is_some_and(|end| end.eq_ignore_ascii_case("jinja"));
            // A Mac leaves a `._NAME.jinja` of its own beside each file that it copies.
            let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            if is_template && !name.starts_with('.') {
                templates.push((name, path));
            }
        }
    }
    Ok(templates)
}
