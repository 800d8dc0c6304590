//! The tokenizer classes that strict mode knows. The table itself is `classes.json`.
//!
//! A class by itself never changes how a `tokenizer.json` splits text. It gives defaults for the
//! config, the keys of the config that count, the recipe for a folder that has only a vocabulary,
//! and what its code adds to any pipeline.

use std::collections::BTreeMap;
use std::sync::{OnceLock, PoisonError, RwLock};

use serde::Deserialize;
use tokenloom_engine::machine::lazy::GetOrMake;
use tokenloom_engine::spec::Decoder;

use crate::languages::Languages;
use crate::speech::Speech;
use crate::{Error, Result, Settings};

/// What is known of a class.
#[derive(Clone, Debug, Default)]
pub struct Class {
    /// What a config need not say.
    pub defaults: Settings,
    pub reads: Reading,
    pub recipe: Recipe,
    pub adds: Additions,
}

/// What a class does in code, and a `tokenizer.json` does not say.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Additions {
    pub languages: Option<Languages>,
    pub speech: Option<Speech>,
    /// Steps to follow a decoder that only turns characters back into bytes.
    pub decoders: Vec<Decoder>,
}

/// How a class reads the [keys](crate::keys) that edit a pipeline.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Reading {
    /// Those that it acts on in transformers 4 or 5, if that is known.
    pub keys: Option<Vec<String>>,
    /// Whether `add_prefix_space` is for each piece that the pre-tokenizer cuts, not only the first.
    pub prefixes_each_piece: bool,
}

impl Reading {
    pub fn reads(&self, key: &str) -> bool {
        self.keys.iter().flatten().any(|own| own == key)
    }
}

/// How a bare vocabulary becomes a tokenizer.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Recipe {
    /// Whether only a `tokenizer.json` can say how this class splits text.
    pub needs_pipeline: bool,
    /// The templates for one sequence and for a pair, in which `cls_token` and the like stand for
    /// the config's tokens.
    pub frame: Option<[String; 2]>,
    /// For byte-level BPE, the [grammar](crate::formats::grammar) that splits text.
    pub grammar: Option<String>,
    /// For a tiktoken rank file, the [encoding](crate::formats::encodings) that it holds.
    pub encoding: Option<String>,
    /// For byte-level BPE, whether offsets leave out a token's space.
    pub trim_offsets: bool,
    /// For SentencePiece, whether ids are renumbered as fairseq does.
    pub fairseq_ids: bool,
    /// Whether a byte-level tokenizer that names this class, as DeepSeek's names Llama's, is not
    /// of it and so takes none of its defaults.
    pub never_byte_level: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Row {
    /// An earlier class that this one starts from.
    like: Option<String>,
    defaults: Settings,
    reads: Option<Reading>,
    recipe: Option<Recipe>,
    adds: Option<Additions>,
}

#[derive(Default)]
struct Registry {
    classes: BTreeMap<String, Class>,
    /// For each class, known or not, the `model_type`s that imply it.
    model_types: BTreeMap<String, Vec<String>>,
}

fn registry() -> &'static RwLock<Registry> {
    static REGISTRY: OnceLock<RwLock<Registry>> = OnceLock::new();
    REGISTRY.get_or_make(|| read_table().into())
}

fn read_table() -> Registry {
    #[derive(Deserialize)]
    struct Table {
        classes: indexmap::IndexMap<String, Row>,
        model_types: BTreeMap<String, Vec<String>>,
    }
    let Table { classes, model_types } =
        serde_json::from_str(include_str!("classes.json")).expect("the table is valid");
    let mut registry = Registry { model_types, ..Registry::default() };
    for (name, row) in classes {
        registry.insert(&name, row).expect("each class comes after the one that it is like");
    }
    registry
}

impl Registry {
    fn get(&self, name: &str) -> Option<&Class> {
        self.classes.get(plain(name))
    }

    fn insert(&mut self, name: &str, row: Row) -> Result<&mut Class> {
        let mut class = match &row.like {
            None => self.get(name).cloned().unwrap_or_default(),
            Some(like) => self.get(like).cloned().ok_or_else(|| {
                let known: Vec<&str> = self.classes.keys().map(String::as_str).collect();
                Error::Unsupported(format!(
                    "{like} is not a known class: name one of {}",
                    known.join(", ")
                ))
            })?,
        };
        class.defaults.overlay(row.defaults);
        class.reads = row.reads.unwrap_or(class.reads);
        class.recipe = row.recipe.unwrap_or(class.recipe);
        class.adds = row.adds.unwrap_or(class.adds);
        let entry = self.classes.entry(plain(name).to_owned()).or_default();
        *entry = class;
        Ok(entry)
    }
}

/// `BertTokenizerFast` is `BertTokenizer`.
fn plain(name: &str) -> &str {
    name.strip_suffix("Fast").unwrap_or(name)
}

/// Makes a class known to strict mode, for this process. It starts from the class that it is
/// `like`, and `defaults` holds config keys, such as `eos_token`, for repositories that omit them.
pub fn register(name: &str, like: Option<&str>, defaults: Settings) -> Result<()> {
    if name.trim().is_empty() {
        return Err(Error::option("the class name is empty"));
    }
    defaults.check_arguments()?;
    let row = Row { like: like.map(str::to_owned), defaults, ..Row::default() };
    let mut registry = registry().write().unwrap_or_else(PoisonError::into_inner);
    // The caller vouches for the class, whichever files it comes with.
    registry.insert(name, row)?.recipe.needs_pipeline = false;
    Ok(())
}

/// The class with this name, if it is known.
pub fn class(name: &str) -> Option<Class> {
    registry().read().unwrap_or_else(PoisonError::into_inner).get(name).cloned()
}

/// The name of the class that models of this type use.
pub fn class_name_for(model_type: &str) -> Option<String> {
    let registry = registry().read().unwrap_or_else(PoisonError::into_inner);
    let mut rows = registry.model_types.iter();
    rows.find(|(_, types)| types.iter().any(|known| known == model_type))
        .map(|(name, _)| name.clone())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::grammar;

    #[test]
    fn every_row_of_the_table_can_be_used() {
        let classes = registry().read().unwrap().classes.clone();
        for (name, class) in classes {
            assert!(crate::Config::new(&class.defaults).is_ok(), "{name}");
            let is_key = |key: &String| crate::keys::NAMES.contains(&&**key) || key == "unk_token";
            assert!(class.reads.keys.iter().flatten().all(is_key), "{name}");
            assert!(class.recipe.grammar.is_none_or(|name| grammar::named(&name).is_some()));
        }
    }

    #[test]
    fn a_registered_class_starts_from_the_one_that_it_is_like() {
        let defaults = Settings::from_json(r#"{"mask_token": "<m>"}"#).unwrap();
        register("OwnTokenizerFast", Some("BertTokenizerFast"), defaults).unwrap();
        let tokens = class("OwnTokenizer").unwrap().defaults.named_tokens().unwrap();
        assert_eq!([&tokens["cls_token"].content, &tokens["mask_token"].content], ["[CLS]", "<m>"]);
        assert!(matches!(
            register("A", Some("B"), Settings::default()),
            Err(Error::Unsupported(_))
        ));
    }
}
