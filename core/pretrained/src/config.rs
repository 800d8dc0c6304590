//! What a `tokenizer_config.json` says about using a tokenizer.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use tokenloom_engine::Tokenizer;
use tokenloom_engine::spec::{AddedToken, Direction, Model};

use crate::registry::{self, Class};
use crate::speech::{self, Speech};
use crate::{Error, Result, frame, json, keys, languages, tokens};

/// The special tokens that every tokenizer has a name for, in the order in which new ones get ids.
pub(crate) const STANDARD_TOKENS: [&str; 7] =
    ["bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token"];

/// With this key, spaces are cleaned up for BPE too.
const CLEAN_UP_BPE: &str =
    "clean_up_tokenization_spaces_for_bpe_even_though_it_will_corrupt_output";

/// Keys that are kept as they are written, and saved again for transformers.
pub(crate) const PASSED_ON: [&str; 4] =
    ["model_input_names", "processor_class", "response_template", CLEAN_UP_BPE];

/// Our own key, for named tokens that stay ordinary ones. Loading would mark them as special.
const ORDINARY: &str = "ordinary_named_tokens";

/// Keys whose value may be an object of further named tokens.
const TOKEN_GROUPS: [&str; 2] = ["model_specific_special_tokens", "extra_special_tokens"];

/// The keys of a config file as they stand. Null counts as absent.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Settings(pub(crate) Map<String, Value>);

impl Settings {
    /// Reads a JSON object.
    pub fn from_json(json: &str) -> Result<Self> {
        json::parse(json)
    }

    pub(crate) fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        let value = self.0.get(key).unwrap_or(&Value::Null);
        Option::deserialize(value).map_err(|error| Error::format(format!("{key}: {error}")))
    }

    /// Lays `above` over these.
    pub(crate) fn overlay(&mut self, above: Self) {
        for group in TOKEN_GROUPS {
            if let Some(Value::Object(tokens)) = self.0.get_mut(group) {
                tokens.retain(|name, _| !above.0.contains_key(name));
            }
        }
        self.0.extend(above.0);
    }

    /// Those of these whose keys pass `test`.
    pub(crate) fn only(&self, test: impl Fn(&str) -> bool) -> Self {
        let passed = self.0.iter().filter(|(key, _)| test(key));
        Self(passed.map(|(key, value)| (key.clone(), value.clone())).collect())
    }

    /// Each special token that has a name: the standard ones, then a model's own (`image_token`).
    pub(crate) fn named_tokens(&self) -> Result<IndexMap<String, AddedToken>> {
        let own = self.0.iter().filter(|(key, value)| {
            names_a_token(key) && (value.is_string() || value.get("content").is_some())
        });
        let grouped = TOKEN_GROUPS.iter().filter_map(|key| self.0.get(*key)?.as_object());
        let standard = STANDARD_TOKENS.iter().filter_map(|name| self.0.get_key_value(*name));
        let given = standard.chain(own).chain(grouped.flatten());
        let given = given.filter(|(_, value)| !value.is_null() && *value != "");
        given
            .map(|(name, value)| {
                Ok((name.clone(), token(value, true).map_err(|error| error.at(name))?))
            })
            .collect()
    }

    /// The special tokens that have no name.
    pub(crate) fn extra_tokens(&self) -> Result<Vec<AddedToken>> {
        let mut listed: Vec<Value> = self.get("additional_special_tokens")?.unwrap_or_default();
        if !self.0.get("extra_special_tokens").is_some_and(Value::is_object) {
            listed.extend(self.get::<Vec<Value>>("extra_special_tokens")?.unwrap_or_default());
        }
        listed
            .iter()
            .map(|value| token(value, true).map_err(|error| error.at("the list of special tokens")))
            .collect()
    }

    /// The named tokens that are not to be marked as special.
    pub(crate) fn ordinary_tokens(&self) -> Result<BTreeSet<String>> {
        Ok(self.get(ORDINARY)?.unwrap_or_default())
    }

    /// The tokens of `added_tokens_decoder` with their ids, if there is such a key.
    pub(crate) fn numbered_tokens(&self) -> Result<Option<Vec<(u32, AddedToken)>>> {
        const KEY: &str = "added_tokens_decoder";
        let entry = |(id, value): (&String, &Value)| {
            let number = id.parse().map_err(|_| Error::format("not an id"));
            number
                .and_then(|id| Ok((id, token(value, false)?)))
                .map_err(|error| error.at(format_args!("{KEY}.{id}")))
        };
        self.get::<Map<String, Value>>(KEY)?
            .map(|tokens| tokens.iter().map(entry).collect())
            .transpose()
    }

    fn side(&self, key: &str) -> Result<Direction> {
        match self.get::<String>(key)?.as_deref() {
            None | Some("right") => Ok(Direction::Right),
            Some("left") => Ok(Direction::Left),
            Some(other) => {
                Err(Error::format(format!("{key} is {other:?}: write \"left\" or \"right\"")))
            }
        }
    }

    fn chat_templates(&self) -> Result<IndexMap<String, String>> {
        #[derive(Deserialize)]
        struct Named {
            name: String,
            template: String,
        }
        const KEY: &str = "chat_template";
        Ok(match self.0.get(KEY) {
            Some(Value::Object(_)) => self.get(KEY)?.unwrap_or_default(),
            Some(Value::Array(_)) => {
                let named = self.get::<Vec<Named>>(KEY)?.into_iter().flatten();
                named.map(|Named { name, template }| (name, template)).collect()
            }
            _ => self
                .get(KEY)?
                .map(|one| (Config::DEFAULT_TEMPLATE.to_owned(), one))
                .into_iter()
                .collect(),
        })
    }
}

/// Whether `key` is one like `image_token`. A password that was given under such a key, as older
/// transformers took it, must not end up in the vocabulary.
pub(crate) fn names_a_token(key: &str) -> bool {
    let secrets = ["auth_token", "access_token", "api_token", "hf_token"];
    key.ends_with("_token") && !secrets.iter().any(|secret| key.ends_with(secret))
}

/// A token written as a string, or as an object with its flags.
fn token(value: &Value, special: bool) -> Result<AddedToken> {
    let content = value.get("content").unwrap_or(value).as_str();
    let expected =
        || Error::format(format!("expected a string or an object with content, found {value}"));
    let flag = |name| value.get(name).and_then(Value::as_bool);
    let special = special || flag("special").unwrap_or(false);
    Ok(AddedToken {
        content: content.ok_or_else(expected)?.to_owned(),
        single_word: flag("single_word").unwrap_or(false),
        lstrip: flag("lstrip").unwrap_or(false),
        rstrip: flag("rstrip").unwrap_or(false),
        normalized: flag("normalized").unwrap_or(!special),
        special,
    })
}

/// A config, checked and in one spelling.
#[derive(Clone, Debug)]
pub struct Config {
    /// The tokenizer's class in transformers.
    pub class: Option<String>,
    /// Special tokens by name, such as `eos_token`.
    pub named_tokens: IndexMap<String, String>,
    /// Special tokens that have no name.
    pub extra_tokens: Vec<String>,
    /// The most tokens that the model takes, if it has a limit.
    pub model_max_length: Option<u32>,
    /// Where padding goes.
    pub padding_side: Direction,
    /// Where truncation cuts.
    pub truncation_side: Direction,
    /// Whether decoded text is to go through [`clean_up_spaces`].
    pub clean_up_spaces: bool,
    /// Chat templates by name.
    pub chat_templates: IndexMap<String, String>,
    /// The control tokens that are not marked as special, if the publisher lists them.
    pub chat_control_tokens: Option<Vec<String>>,
    ordinary_tokens: BTreeSet<String>,
    pub(crate) written_speech: Option<Speech>,
    pub(crate) passed_on: Settings,
}

impl Config {
    /// The name of a model's only chat template, or of its usual one.
    pub const DEFAULT_TEMPLATE: &str = "default";

    /// Reads a config in any spelling that transformers has written.
    pub fn new(settings: &Settings) -> Result<Self> {
        let limit = settings.get::<f64>("model_max_length")?.or(settings.get("max_len")?);
        let named = settings.named_tokens()?.into_iter();
        Ok(Self {
            class: settings.get("tokenizer_class")?,
            named_tokens: named.map(|(name, token)| (name, token.content)).collect(),
            extra_tokens: settings.extra_tokens()?.into_iter().map(|token| token.content).collect(),
            // "No limit" is written as 1e30, and sometimes as -1.
            model_max_length: limit
                .filter(|n| (0.0..=u32::MAX.into()).contains(n))
                .map(|n| n as u32),
            padding_side: settings.side("padding_side")?,
            truncation_side: settings.side("truncation_side")?,
            clean_up_spaces: settings.get("clean_up_tokenization_spaces")?.unwrap_or(false),
            chat_templates: settings.chat_templates()?,
            chat_control_tokens: settings.get("chat_control_tokens")?,
            ordinary_tokens: settings.ordinary_tokens()?,
            written_speech: settings.get(speech::KEY)?,
            passed_on: settings
                .only(|key| PASSED_ON.contains(&key) || languages::KEYS.contains(&key)),
        })
    }

    /// This config with a caller's `changes`. A special token that `tokenizer` lacks is added to
    /// it, and settings such as `add_bos_token` edit its pipeline. After a failure it is as it was.
    pub fn edited(&self, tokenizer: &mut Tokenizer, changes: &Settings) -> Result<Self> {
        changes.check_arguments()?;
        self.changed(tokenizer, changes)
    }

    /// The same for settings that a program assigns. As in transformers, a token that is there
    /// already only gets the name: `pad_token = "!"` changes no ids, and no decoded text.
    pub fn assigned(&self, tokenizer: &mut Tokenizer, changes: &Settings) -> Result<Self> {
        changes.check_arguments()?;
        let spec = tokenizer.spec();
        let is_ordinary =
            |token: &String| spec.id(token).is_some() && !spec.added_tokens.is_special(token);
        let named = changes.named_tokens()?.into_values().chain(changes.extra_tokens()?);
        let ordinary = named.map(|token| token.content).filter(is_ordinary);
        let ordinary = BTreeSet::from_iter(ordinary.chain(self.ordinary_tokens.clone()));
        let mut changes = changes.clone();
        changes.0.insert(ORDINARY.to_owned(), json!(ordinary));
        self.changed(tokenizer, &changes)
    }

    fn changed(&self, tokenizer: &mut Tokenizer, changes: &Settings) -> Result<Self> {
        let mut settings = self.to_settings();
        settings.overlay(changes.clone());
        let mut config = Self::new(&settings)?.fitted_to(tokenizer);

        let mut edited = tokenizer.clone();
        tokens::add_special_tokens(&mut edited, changes)?;
        let class = self.known_class();
        if let Some(key) = keys::apply(&mut edited, &mut config, changes, &class.reads)?.first() {
            return Err(Error::option(keys::explain_unmet(key)));
        }
        match &class.adds.languages {
            None => languages::refuse(changes)?,
            Some(languages) if languages::KEYS.iter().any(|key| changes.0.contains_key(*key)) => {
                languages.frame_sources(&mut edited, &mut config)?;
            }
            Some(_) => {}
        }
        *tokenizer = edited;
        Ok(config)
    }

    /// This config, for a tokenizer whose added tokens got these new `names`. Templates stay.
    pub fn renamed(&self, names: &BTreeMap<String, String>) -> Self {
        let mut config = self.clone();
        let listed =
            config.extra_tokens.iter_mut().chain(config.chat_control_tokens.iter_mut().flatten());
        for token in config.named_tokens.values_mut().chain(listed) {
            if let Some(new) = names.get(token) {
                token.clone_from(new);
            }
        }
        config
    }

    pub(crate) fn known_class(&self) -> Class {
        self.class.as_deref().and_then(registry::class).unwrap_or_default()
    }

    /// Has `tokenizer` put around a sequence what goes around a text that the model is to write.
    /// Only a translation model tells those from the texts that it reads.
    pub fn frame_targets(&self, tokenizer: &mut Tokenizer) -> Result<()> {
        self.known_class().adds.languages.map_or(Ok(()), |it| it.frame_targets(tokenizer, self))
    }

    /// Whether `tokenizer` puts the BOS token before a sequence, and the EOS token after it.
    pub fn adds_ends(&self, tokenizer: &Tokenizer) -> [bool; 2] {
        let [before, after] = frame::current(tokenizer);
        [("bos_token", before), ("eos_token", after)].map(|(name, tokens)| {
            self.named_tokens.get(name).is_some_and(|token| tokens.contains(token))
        })
    }

    /// Whether a wish for [`clean_up_spaces`] counts. BPE keeps every space, so that cleaning up
    /// would only corrupt its text.
    pub fn may_clean_up(&self, tokenizer: &Tokenizer) -> bool {
        let is_forced = self.passed_on.0.get(CLEAN_UP_BPE) == Some(&Value::Bool(true));
        is_forced || !matches!(*tokenizer.spec().model, Model::Bpe(_))
    }

    pub(crate) fn fitted_to(mut self, tokenizer: &Tokenizer) -> Self {
        self.clean_up_spaces &= self.may_clean_up(tokenizer);
        self
    }

    /// The config as the JSON of a `tokenizer_config.json`. Tokens are strings, and `chat_template`
    /// is an object that maps names to templates.
    pub fn to_json(&self) -> String {
        Value::Object(self.to_settings().0).to_string()
    }

    pub(crate) fn to_settings(&self) -> Settings {
        let mut keys = self.passed_on.0.clone();
        for (name, token) in &self.named_tokens {
            keys.insert(name.clone(), json!(token));
        }
        let optional = [
            ("tokenizer_class", json!(self.class)),
            ("additional_special_tokens", json!(self.extra_tokens)),
            ("model_max_length", json!(self.model_max_length)),
            ("padding_side", json!(side_name(self.padding_side))),
            ("truncation_side", json!(side_name(self.truncation_side))),
            ("clean_up_tokenization_spaces", json!(self.clean_up_spaces)),
            ("chat_template", json!(self.chat_templates)),
            ("chat_control_tokens", json!(self.chat_control_tokens)),
            (speech::KEY, json!(self.written_speech)),
        ];
        let mut named = self.named_tokens.values().chain(&self.extra_tokens);
        if named.any(|token| self.ordinary_tokens.contains(token)) {
            keys.insert(ORDINARY.to_owned(), json!(self.ordinary_tokens));
        }
        let present = optional.into_iter().filter(|(_, value)| !value.is_null());
        keys.extend(present.map(|(key, value)| (key.to_owned(), value)));
        Settings(keys)
    }
}

pub(crate) fn side_name(side: Direction) -> &'static str {
    match side {
        Direction::Left => "left",
        Direction::Right => "right",
    }
}

/// Closes the gaps that a word-splitting tokenizer leaves before punctuation and in contractions.
pub fn clean_up_spaces(text: &str) -> String {
    let gaps = [" .", " ?", " !", " ,", " ' ", " n't", " 'm", " 's", " 've", " 're"];
    gaps.iter().fold(text.to_owned(), |text, gap| text.replace(gap, gap.trim()))
}
