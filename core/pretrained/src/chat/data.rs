//! Reads a conversation's JSON, and makes of it the values that a template sees.
//!
//! Numbers are parsed here rather than by serde_json, whose default parsing may be off in the last
//! digit: the engine needs it so, and a template must print the number that it was given.

use indexmap::IndexMap;
use minijinja::Value;
use minijinja::value::ValueKind;
use serde_json::value::RawValue;
use tokenloom_engine::limits;

use crate::jinja::{self, MAX_DEPTH, Origin};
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
    limits::check("the depth to which the chat is nested", depth, MAX_DEPTH, "flatten it")?;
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
    let number = match text.contains(['.', 'e', 'E']) {
        true => text.parse::<f64>().ok().map(Value::from),
        false => text.parse::<i128>().ok().map(Value::from),
    };
    number.ok_or_else(|| Error::limit("an integer in the chat is past the limit of 127 bits"))
}

/// The items of a list.
pub fn items(list: &Value) -> impl Iterator<Item = Value> + use<> {
    list.try_iter().into_iter().flatten()
}

/// The keys and values of a mapping. Any other value has none.
pub fn pairs(value: &Value) -> impl Iterator<Item = (Value, Value)> + use<> {
    let mapping = value.as_object().filter(|_| value.kind() == ValueKind::Map);
    mapping.and_then(|mapping| mapping.try_iter_pairs()).into_iter().flatten()
}

/// `value` as a template sees it, with every string in it from `origin`.
pub fn traced(value: &Value, origin: Origin) -> Result<jinja::Value> {
    match value.kind() {
        ValueKind::Map => traced_fields(pairs(value), origin, |_, item| traced(item, origin)),
        ValueKind::Seq => jinja::Value::list(items(value).map(|item| traced(&item, origin))),
        _ => jinja::Value::scalar(value, origin),
    }
}

/// A mapping with its keys from `origin`, and what `trace` makes of each key's value.
pub fn traced_fields(
    fields: impl IntoIterator<Item = (Value, Value)>,
    origin: Origin,
    trace: impl Fn(&str, &Value) -> Result<jinja::Value>,
) -> Result<jinja::Value> {
    jinja::Value::dict(fields.into_iter().map(|(key, item)| {
        Ok((jinja::Value::scalar(&key, origin)?, trace(key.as_str().unwrap_or_default(), &item)?))
    }))
}
