//! Whisper's keys, which choose the tokens that open a transcript.

use std::collections::BTreeMap;

use tokenloom_engine::Tokenizer;

use crate::{Error, Result, Settings, frame};

/// In the order of their tokens.
pub const NAMES: [&str; 3] = ["language", "task", "predict_timestamps"];

pub const START: &str = "<|startoftranscript|>";
pub const NO_TIMESTAMPS: &str = "<|notimestamps|>";
const TASKS: [&str; 2] = ["<|transcribe|>", "<|translate|>"];

pub fn is_whisper(tokenizer: &Tokenizer) -> bool {
    tokenizer.token_to_id(START).is_some()
}

/// The token that `key` asks for, if any.
pub fn token(settings: &Settings, key: &str) -> Result<Option<String>> {
    if key == "predict_timestamps" {
        return Ok((settings.get(key)? != Some(true)).then(|| NO_TIMESTAMPS.to_owned()));
    }
    let Some(given) = settings.get::<String>(key)? else { return Ok(None) };
    let spelled = |name: &str| format!("<|{name}|>");
    let (token, advice) = match key {
        "task" => (
            Some(spelled(&given)).filter(|token| TASKS.contains(&token.as_str())),
            r#""transcribe" or "translate""#,
        ),
        _ => (
            language_code(&given.to_lowercase()).map(spelled),
            r#"one of Whisper's languages, such as "french" or "fr""#,
        ),
    };
    token.map(Some).ok_or_else(|| Error::format(format!("{key} is {given:?}: write {advice}")))
}

fn language_code(language: &str) -> Option<&'static str> {
    let names: BTreeMap<&str, Vec<&str>> =
        serde_json::from_str(include_str!("whisper_languages.json")).expect("the table is valid");
    let mut rows = names.into_iter();
    rows.find(|(code, names)| *code == language || names.contains(&language)).map(|(code, _)| code)
}

/// The position in [`NAMES`] of the key that chooses `token`.
fn chosen_by(token: &str) -> usize {
    match token {
        NO_TIMESTAMPS => 2,
        _ => TASKS.contains(&token).into(),
    }
}

/// Sets one key, and says whether it could. Null takes a language or a task away.
pub fn set(tokenizer: &mut Tokenizer, settings: &Settings, key: &str) -> Result<bool> {
    if !is_whisper(tokenizer) {
        return Ok(settings.0[key].is_null());
    }
    let [old, after] = frame::current(tokenizer);
    let mut before = old.clone();
    before.retain(|token| token != START && NAMES[chosen_by(token)] != key);
    before.extend(token(settings, key)?);
    before.sort_by_key(|token| chosen_by(token));
    before.insert(0, START.to_owned());
    if before != old {
        frame::set_around_all(tokenizer, before, after)?;
    }
    Ok(true)
}
