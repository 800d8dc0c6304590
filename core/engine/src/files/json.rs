//! JSON in and out, with errors that give the path to the fault.

use std::cell::Cell;
use std::io::{self, Write};

use serde::de::{self, DeserializeOwned, DeserializeSeed};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::error::Category;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::text::{BYTE_ORDER_MARK, check_size, empty_file, first_bytes, reject_impostor};
use crate::limits::{self, MAX_NESTING, MAX_SETTINGS_BYTES, WRONG_FILE};
use crate::machine::allocation;
use crate::{Error, Result};

/// The fields of a JSON object.
pub(super) type Fields = Map<String, Value>;

thread_local! {
    /// Whether a limit stopped this thread's last parse. A serde error carries only text.
    static IS_PAST_A_LIMIT: Cell<bool> = const { Cell::new(false) };
}

/// A limit's error as serde's, which [`parse_json`] turns back.
pub(super) fn past_a_limit<E: de::Error>(error: Error) -> E {
    IS_PAST_A_LIMIT.set(true);
    E::custom(error)
}

/// Parses a whole JSON text, which may start with a byte-order mark.
pub fn parse_json<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T> {
    IS_PAST_A_LIMIT.set(false);
    check_size(text.len())?;
    allocation::check(3 * text.len())?;
    let text = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
    serde_json::from_str(text).or_else(|error| {
        reject_impostor(text.as_bytes())?;
        // Tracking the path allocates for every key, so it waits for this second attempt.
        let tracked =
            serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_str(text));
        let path = tracked.err().map(|error| error.path().to_string()).unwrap_or_default();
        Err(describe(text, &error, path.trim_end_matches(['.', '?'])))
    })
}

fn describe(text: &str, error: &serde_json::Error, path: &str) -> Error {
    let begins = first_bytes(text.as_bytes());
    if text.trim().is_empty() {
        return empty_file();
    }
    if error.to_string().starts_with("recursion limit") {
        let section = path.split(['.', '[']).next().unwrap_or_default();
        return too_deep().at(section);
    }
    let kind = if IS_PAST_A_LIMIT.get() { Error::Limit } else { Error::Format };
    let error = kind(match error.classify() {
        Category::Eof => format!("the file is cut short: {error}; download it again {begins}"),
        Category::Syntax | Category::Io => format!("not valid JSON: {error} {begins}"),
        Category::Data => error.to_string(),
    });
    if path.is_empty() { error } else { error.at(path) }
}

pub(super) fn too_deep() -> Error {
    Error::Limit(format!("nested too deeply: the limit is {MAX_NESTING} levels of Sequence"))
}

/// Reads a value as a tree, unless that takes the bytes so far past the limit.
pub(super) struct Setting<'a>(pub(super) &'a mut usize);

impl<'de> DeserializeSeed<'de> for Setting<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<Value, D::Error> {
        let text = <&RawValue>::deserialize(json)?.get();
        // However short it is, a field takes about as much memory as a list of four numbers.
        *self.0 += text.len().max(8);
        let what = "the size in bytes of the settings";
        limits::check(what, *self.0, MAX_SETTINGS_BYTES, WRONG_FILE).map_err(past_a_limit)?;
        serde_json::from_str(text).map_err(de::Error::custom)
    }
}

/// Removes the field `name` and reads it. A missing field reads as null.
pub(crate) fn take<T: DeserializeOwned>(fields: &mut Fields, name: &str) -> Result<T> {
    let Some(value) = fields.swap_remove(name) else {
        return T::deserialize(Value::Null)
            .map_err(|_| Error::Format(format!("{name} is missing")));
    };
    serde_path_to_error::deserialize(value).map_err(|error| {
        let path = error.path().to_string();
        let dot = if path.starts_with(['.', '[']) { "" } else { "." };
        let place = format!("{name}{dot}{path}");
        Error::Format(error.into_inner().to_string()).at(place.trim_end_matches('.'))
    })
}

/// Writes `value` compactly, or indented by two spaces.
pub(crate) fn write_json(out: impl Write, value: &impl Serialize, pretty: bool) -> io::Result<()> {
    let write = if pretty { serde_json::to_writer_pretty } else { serde_json::to_writer };
    Ok(write(out, value)?)
}

/// `value`, which is one of our own types, as JSON text.
pub(crate) fn to_json(value: &impl Serialize, pretty: bool) -> String {
    let write = if pretty { serde_json::to_string_pretty } else { serde_json::to_string };
    write(value).expect("every map that we write has strings for keys")
}
