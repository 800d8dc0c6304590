//! The settings that a caller may give, by name.

use serde_json::Value;
use tokenloom_engine::Tokenizer;

use crate::config::{PASSED_ON, STANDARD_TOKENS, names_a_token};
use crate::{Config, Error, Result, Settings, keys, languages};

/// What a [`Config`] holds, beside its named tokens and what it passes on.
const HELD: [&str; 8] = [
    "additional_special_tokens",
    "chat_control_tokens",
    "chat_template",
    "clean_up_tokenization_spaces",
    "extra_special_tokens",
    "model_max_length",
    "padding_side",
    "truncation_side",
];

/// What a setting is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SettingKind {
    /// Any config can hold it, as it does `eos_token` and `padding_side`.
    Held,
    /// It edits the pipeline, as `do_lower_case` does.
    Pipeline,
    /// It may name a token of a model's own, as `image_token` does.
    OwnToken,
}

impl SettingKind {
    /// What `name` is to `tokenizer`, if it is a setting.
    pub fn of(name: &str, tokenizer: &Tokenizer) -> Option<Self> {
        match name {
            _ if held().any(|held| held == name) => Some(Self::Held),
            _ if keys::concerns(tokenizer, name) => Some(Self::Pipeline),
            _ => names_own_token(name).then_some(Self::OwnToken),
        }
    }
}

fn held() -> impl Iterator<Item = &'static str> {
    STANDARD_TOKENS.into_iter().chain(HELD).chain(PASSED_ON)
}

/// Any name may be a model's own, but `pda_token` is a slip: it has the letters of `pad_token`.
fn names_own_token(name: &str) -> bool {
    let letters = |name: &str| -> std::collections::BTreeSet<char> {
        name.trim_end_matches("_token").chars().collect()
    };
    names_a_token(name) && STANDARD_TOKENS.iter().all(|known| letters(known) != letters(name))
}

impl Settings {
    /// Fails if a key is not the name of a setting.
    pub fn check_names(&self) -> Result<()> {
        let known = || held().chain(keys::NAMES).chain(languages::KEYS);
        let is_setting = |name: &str, value: &Value| {
            let is_token = value.is_null() || value.is_string() || value.is_object();
            known().any(|known| known == name) || (is_token && names_own_token(name))
        };
        let Some((name, _)) = self.0.iter().find(|(name, value)| !is_setting(name, value)) else {
            return Ok(());
        };
        let mut known: Vec<_> = known().filter(|name| !PASSED_ON.contains(name)).collect();
        known.sort_unstable();
        Err(Error::option(format!(
            "{name} is not a setting: give a token of the model's own, such as image_token, or one of {}",
            known.join(", ")
        )))
    }

    /// Fails if these, given by a caller, hold a key that is no setting or a bad value.
    pub fn check_arguments(&self) -> Result<()> {
        self.check_names()?;
        let checked = keys::check(self).and_then(|()| Config::new(self));
        checked.map(drop).map_err(|error| Error::option(error.to_string()))
    }
}
