//! Reads JSON as the values that a template sees.
//!
//! Numbers are parsed here rather than by serde_json, whose default parsing may be off in the last
//! digit: the engine needs it so, and a template must print the number that it was given.

use indexmap::IndexMap;
use minijinja::Value;
use serde_json::value::RawValue;

use crate::jinja::MAX_DEPTH;
use crate::{Error, Result};

/// The value that `json` spells, with the order of its keys.
pub fn parse(json: &str) -> Result<Value> {
    value(read(json)?, 0)
}

fn read<'a, T: serde::Deserialize<'a>>(json: &'a str) -> Result<T> {
    serde_json::from_str(json)
        .map_err(|error| Error::option(format!("the chat is not JSON: {error}")))
}

fn value(raw: &RawValue, depth: usize) -> Result<Value> {
    if depth > MAX_DEPTH {
        return Err(Error::limit(format!(
            "the chat is nested past the limit of {MAX_DEPTH} levels"
        )));
    }
    let json = raw.get();
    let inner = |raw: &RawValue| value(raw, depth + 1);
    Ok(match json.as_bytes().first() {
        Some(b'"') => read::<String>(json)?.into(),
        Some(b'[') => {
            read::<Vec<_>>(json)?.into_iter().map(inner).collect::<Result<Vec<_>>>()?.into()
        }
        Some(b'{') => {
            let fields = read::<IndexMap<String, _>>(json)?.into_iter();
            let pairs = fields.map(|(key, raw)| Ok((key, inner(raw)?)));
            Value::from_pairs(pairs.collect::<Result<Vec<_>>>()?)
        }
        Some(b't' | b'f' | b'n') => read::<Option<bool>>(json)?.into(),
        _ => number(json)?,
    })
}

fn number(text: &str) -> Result<Value> {
    let integer =
        text.parse::<i64>().map(Value::from).or_else(|_| text.parse::<i128>().map(Value::from));
    integer
        .or_else(|_| text.parse::<f64>().map(Value::from))
        .map_err(|_| Error::option(format!("{text:?} in the chat is not a number")))
}

/// The keys and values of a mapping. Any other value has none.
pub fn pairs(value: &Value) -> impl Iterator<Item = (Value, Value)> + use<> {
    let mapping = value.as_object().filter(|_| value.kind() == minijinja::value::ValueKind::Map);
    mapping.and_then(|mapping| mapping.try_iter_pairs()).into_iter().flatten()
}

/// `value` with every string in it, keys too, passed through `change`.
pub fn map_strings(value: &Value, change: &impl Fn(&str) -> String) -> Value {
    use minijinja::value::ValueKind::{Map, Seq};
    let inner = |value: Value| map_strings(&value, change);
    match (value.as_str(), value.kind()) {
        (Some(text), _) => change(text).into(),
        (_, Map) => Value::from_pairs(pairs(value).map(|(key, item)| (inner(key), inner(item)))),
        (_, Seq) => value.try_iter().into_iter().flatten().map(inner).collect(),
        _ => value.clone(),
    }
}
