//! A model's folder: which of its files matter, and the tokenizer that they describe.
//!
//! To load from a hub, a host fetches what [`files_to_download`] names and then calls [`load`]. No
//! other file is read, and no code is ever run.

mod file;
mod ranks;
mod save;
mod settings;
mod vocabulary;

use std::path::Path;

use serde_json::Value;
use tokenloom_engine::Tokenizer;
use tokenloom_engine::spec::Decoder;

pub use file::{load_file, load_pipeline};
pub use save::save;

use crate::formats::Format;
use crate::registry::{self, Class};
use crate::{
    Config, Error, Pretrained, Result, Settings, config, formats, frame, keys, languages, tokens,
};

/// The whole pipeline.
const TOKENIZER: &str = "tokenizer.json";
/// The usual chat template.
const TEMPLATE: &str = "chat_template.jinja";
/// The folder of other chat templates, each named `NAME.jinja`.
const MORE_TEMPLATES: &str = "additional_chat_templates";
const CONFIG: &str = "tokenizer_config.json";
const MODEL_CONFIG: &str = "config.json";
const SPECIAL_TOKENS: &str = "special_tokens_map.json";
const ADDED_TOKENS: &str = "added_tokens.json";
const PROCESSOR_TEMPLATE: &str = "chat_template.json";

/// The files that are read wherever they exist.
const FILES: [&str; 7] =
    [CONFIG, TOKENIZER, MODEL_CONFIG, SPECIAL_TOKENS, ADDED_TOKENS, TEMPLATE, PROCESSOR_TEMPLATE];

/// Those that decide the ids and the usual chat. transformers asks for each of them too.
pub const ESSENTIAL_FILES: [&str; 5] = [CONFIG, TOKENIZER, SPECIAL_TOKENS, ADDED_TOKENS, TEMPLATE];

/// How a folder is loaded.
#[derive(Clone, Debug)]
pub struct LoadOptions {
    /// Refuses a class that is not known, rather than warning of it.
    pub strict: bool,
    /// Config keys that override the folder's.
    pub arguments: Settings,
}

/// The files of a repository to fetch next, given those that were `tried` and those of them that
/// were `found`. A name that ends in `/` is a folder, of which the `.jinja` files are wanted.
pub fn files_to_download(tried: &[String], found: &[String]) -> Vec<String> {
    let among = |names: &[String], name| names.iter().any(|other| other == name);
    let mut names = FILES.map(str::to_owned).to_vec();
    if among(tried, TOKENIZER) && !among(found, TOKENIZER) {
        names.extend(vocabulary::FILES.map(str::to_owned));
    }
    if among(found, TEMPLATE) {
        names.push(format!("{MORE_TEMPLATES}/"));
        // A hub may refuse to list the folder, and a chat with tools takes this one unasked.
        names.push(format!("{MORE_TEMPLATES}/tool_use.jinja"));
    }
    names.retain(|name| !tried.contains(name));
    names
}

/// Loads the tokenizer of a model's folder, of a GGUF file or of a compiled one.
pub fn load(path: &Path, options: &LoadOptions) -> Result<Pretrained> {
    options.arguments.check_arguments()?;
    let metadata = path.metadata().map_err(tokenloom_engine::Error::io(path))?;
    if metadata.is_dir() {
        return load_folder(path, None, options);
    }
    let mut loaded = match Format::of(path)? {
        Format::Gguf => formats::read_gguf(path)?,
        Format::Compiled => load_pipeline(path)?,
        _ => {
            let advice = "give the model's folder, or load this one file as a plain Tokenizer";
            return Err(Error::option(advice).at(path.display()));
        }
    };
    loaded.config = loaded.config.edited(&mut loaded.tokenizer, &options.arguments)?;
    let Pretrained { tokenizer, config, .. } = &mut loaded;
    place_tokens(tokenizer, config, &config.known_class(), Some(&options.arguments))?;
    Ok(loaded)
}

/// `named` is a vocabulary to take in place of the one that the folder has.
fn load_folder(folder: &Path, named: Option<&Path>, options: &LoadOptions) -> Result<Pretrained> {
    let mut warnings = Vec::new();
    let mut own = settings::read(folder)?;
    own.overlay(options.arguments.clone());
    let in_config = |error: Error| error.at(folder.join(CONFIG).display());
    let name = settings::class_name(folder, &own)?;
    let whole = folder.join(TOKENIZER);
    let has_whole = named.is_none() && exists(&whole);
    let class = match &name {
        Some(name) => find_class(name, has_whole, options, &mut warnings)?,
        None => None,
    };
    let (mut tokenizer, mut class) = match has_whole {
        true => (Tokenizer::from_file(whole)?, class.unwrap_or_default()),
        false => vocabulary::read(folder, named, class, &own)?,
    };
    let numbered = match own.numbered_tokens().map_err(in_config)? {
        Some(numbered) => numbered,
        None => settings::old_added_tokens(folder, &tokenizer, &own)?,
    };
    tokens::add_numbered(&mut tokenizer, numbered, &mut warnings)?;

    if class.recipe.never_byte_level && keys::byte_level(&tokenizer).is_some() {
        class = Class::default();
    }
    let mut settings = defaults(&class, &tokenizer)?;
    settings.overlay(own.clone());
    settings.0.insert("tokenizer_class".to_owned(), name.into());
    let mut config = Config::new(&settings).map_err(in_config)?.fitted_to(&tokenizer);
    tokens::add_special_tokens(&mut tokenizer, &settings)?;
    tokenizer.set_padding(None)?;
    tokenizer.set_truncation(None)?;
    place_tokens(&mut tokenizer, &config, &class, has_whole.then_some(&own))
        .map_err(|error| error.at(folder.display()))?;

    let mut edits = edits(&settings, &class, &tokenizer, has_whole).map_err(in_config)?;
    edits.overlay(options.arguments.clone());
    // Other models split text rightly with the pattern that is wrong for Mistral's.
    const FIX: &str = "fix_mistral_regex";
    if edits.get(FIX)? == Some(true) && !settings::is_mistral(folder)? {
        edits.0.remove(FIX);
        if options.arguments.0.contains_key(FIX) {
            warnings.push(format!("{}, so it is left out", keys::explain_unmet(FIX)));
        }
    }
    for key in keys::apply(&mut tokenizer, &mut config, &edits, &class.reads)? {
        let message = keys::explain_unmet(key);
        if options.arguments.0.contains_key(key) {
            return Err(Error::option(message));
        }
        warnings.push(format!("the config's {message}, so it is left out"));
    }
    match &class.adds.languages {
        Some(languages) => languages.load(&mut tokenizer, &mut config)?,
        None => languages::refuse(&options.arguments)?,
    }
    extend_decoder(&mut tokenizer, &class.adds.decoders)?;
    Ok(Pretrained { tokenizer, config, warnings })
}

fn extend_decoder(tokenizer: &mut Tokenizer, steps: &[Decoder]) -> Result<()> {
    if let Some(bytes @ Decoder::ByteLevel(_)) = tokenizer.decoder().filter(|_| !steps.is_empty()) {
        let decoders = [&[bytes], steps].concat();
        tokenizer.set_decoder(Some(Decoder::Sequence { decoders }))?;
    }
    Ok(())
}

/// Those of `settings` that are to edit the pipeline, checked.
fn edits(
    settings: &Settings,
    class: &Class,
    tokenizer: &Tokenizer,
    has_whole: bool,
) -> Result<Settings> {
    let mut edits = keys::in_effect(settings, &class.reads, tokenizer);
    // What a class was registered with counts as written.
    edits.overlay(settings.only(|key| class.defaults.0.contains_key(key)));
    // Where nothing else says what goes around a sequence, any class takes the config's word.
    let is_unframed = match has_whole {
        true => tokenizer.spec().post_processor.is_none(),
        false => class.recipe.frame.is_none(),
    };
    let named = settings.named_tokens()?;
    for (key, token) in [("add_bos_token", "bos_token"), ("add_eos_token", "eos_token")] {
        if !named.contains_key(token) {
            edits.0.remove(key);
        } else if is_unframed && settings.get(key)? == Some(true) {
            edits.0.insert(key.to_owned(), true.into());
        }
    }
    keys::check(&edits).map(|()| edits)
}

/// Puts the named tokens where the class has them in its pipeline. A `tokenizer.json` has its own
/// there already, and yields only to those that are `written`.
fn place_tokens(
    tokenizer: &mut Tokenizer,
    config: &Config,
    class: &Class,
    written: Option<&Settings>,
) -> Result<()> {
    if let Some(written) = written.filter(|_| class.reads.reads("unk_token"))
        && let Some(unknown) = written.named_tokens()?.get("unk_token")
    {
        tokens::set_unknown(tokenizer, &unknown.content)?;
    }
    match (&class.recipe.frame, written) {
        (None, _) => Ok(()),
        (Some([single, pair]), Some(written)) => {
            frame::follow(tokenizer, config, written, [single, pair])
        }
        (Some([single, pair]), None) => {
            // A token whose name was taken away still frames a sequence.
            let mut usual = Config::new(&class.defaults)?;
            usual.named_tokens.extend(config.named_tokens.clone());
            frame::set(tokenizer, &usual, [single, pair])
        }
    }
}

/// A link that leads nowhere counts, so that reading it reports the broken download.
fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

fn find_class(
    name: &str,
    has_whole: bool,
    options: &LoadOptions,
    warnings: &mut Vec<String>,
) -> Result<Option<Class>> {
    let doubt = match registry::class(name) {
        Some(class) if has_whole || !class.recipe.needs_pipeline => return Ok(Some(class)),
        Some(_) => format!("the tokenizer class {name} is known only with a {TOKENIZER}"),
        None => format!("the tokenizer class {name} is not known"),
    };
    if options.strict {
        return Err(Error::Unsupported(format!(
            "{doubt}, and may do things in code that its files do not describe. To load it from \
             its files alone, pass strict=False (in Swift, strict: false; in C, TL_LOAD_ANY_CLASS), \
             or first call AutoTokenizer.register({name:?})"
        )));
    }
    warnings.push(format!(
        "{doubt}, so it is loaded as its files describe it: whatever that class does in code is \
         left out"
    ));
    Ok(None)
}

/// What holds where the config is silent: the class's defaults, under what the file stores.
fn defaults(class: &Class, tokenizer: &Tokenizer) -> Result<Settings> {
    let mut defaults = class.defaults.clone();
    // A token that was never in the vocabulary has no embedding, so a mere default cannot add one.
    for (name, token) in defaults.named_tokens()? {
        if tokenizer.token_to_id(&token.content).is_none() {
            defaults.0.remove(&name);
        }
    }
    if let Some(Value::Array(listed)) = defaults.0.get_mut("additional_special_tokens") {
        listed.retain(|token| token.as_str().is_none_or(|it| tokenizer.token_to_id(it).is_some()));
    }
    let last_sentinel = defaults.get::<u32>("extra_ids")?.and_then(|count| count.checked_sub(1));
    if last_sentinel.is_some_and(|last| tokenizer.token_to_id(&keys::sentinel(last)).is_none()) {
        defaults.0.remove("extra_ids");
    }
    let mut set = |key: &str, value: &str| defaults.0.insert(key.to_owned(), value.into());
    if let Some(padding) = &tokenizer.spec().padding {
        set("padding_side", config::side_name(padding.direction));
        if tokenizer.token_to_id(&padding.pad_token).is_some() {
            set("pad_token", &padding.pad_token);
        }
    }
    if let Some(truncation) = &tokenizer.spec().truncation {
        set("truncation_side", config::side_name(truncation.direction));
    }
    Ok(defaults)
}
