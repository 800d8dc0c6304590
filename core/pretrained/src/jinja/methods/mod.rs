//! Python's methods. Those of lists and mappings are here.

pub mod letters;
pub mod string;

use super::arguments::{Arguments, required};
use super::value::{Dict, SeqKind, Value, compare};
use super::{budget, fault, unsupported};
use crate::Result;

/// Every method of `str`. One that [`string::call`] lacks is still defined, as in Python.
#[rustfmt::skip]
const OF_STRINGS: [&str; 47] = [
    "capitalize", "casefold", "center", "count", "encode", "endswith", "expandtabs", "find",
    "format", "format_map", "index", "isalnum", "isalpha", "isascii", "isdecimal", "isdigit",
    "isidentifier", "islower", "isnumeric", "isprintable", "isspace", "istitle", "isupper", "join",
    "ljust", "lower", "lstrip", "maketrans", "partition", "removeprefix", "removesuffix", "replace",
    "rfind", "rindex", "rjust", "rpartition", "rsplit", "rstrip", "split", "splitlines",
    "startswith", "strip", "swapcase", "title", "translate", "upper", "zfill",
];

/// `name`, if `value` has such a method.
pub fn find(value: &Value, name: &str) -> Result<Option<&'static str>> {
    let names: &[&str] = match value {
        Value::Str(_) => &OF_STRINGS,
        Value::Dict(_) => &["copy", "fromkeys", "get", "items", "keys", "values"],
        Value::Seq(seq) => match seq.kind {
            SeqKind::List => &["copy", "count", "index"],
            SeqKind::Tuple | SeqKind::Group | SeqKind::Range => &["count", "index"],
            SeqKind::View(_) => &[],
        },
        _ => &[],
    };
    budget::spend(names.len() / 16)?;
    Ok(names.iter().copied().find(|&known| known == name))
}

/// Whether this is a method that changes its object, which the sandbox does not allow.
pub fn would_change(value: &Value, name: &str) -> bool {
    match value {
        Value::Dict(_) => matches!(name, "clear" | "pop" | "popitem" | "setdefault" | "update"),
        Value::Seq(seq) if seq.kind == SeqKind::List => matches!(
            name,
            "append" | "clear" | "extend" | "insert" | "pop" | "remove" | "reverse" | "sort"
        ),
        _ => false,
    }
}

/// Calls a method that [`find`] has found.
pub fn call(value: &Value, name: &str, arguments: Arguments) -> Result<Value> {
    match (value, name) {
        (Value::Str(text), _) => string::call(text, name, arguments),
        (Value::Dict(dict), _) => of_dict(dict, name, arguments),
        (_, "copy") => arguments.finish().and_then(|()| Value::list(value.iterate()?)),
        _ => {
            let (wanted, mut count) = (arguments.single()?, 0);
            for (at, item) in value.iterate()?.enumerate() {
                match compare::equal(&item?, &wanted)? {
                    true if name == "index" => return Ok(Value::count(at)),
                    is_equal => count += usize::from(is_equal),
                }
            }
            match name {
                "count" => Ok(Value::count(count)),
                _ => Err(fault("the value is not in the list")),
            }
        }
    }
}

fn of_dict(dict: &Dict, name: &str, arguments: Arguments) -> Result<Value> {
    if name == "get" {
        let [key, default] = arguments.bind_positional()?;
        return Ok(dict.get(&required(key)?)?.cloned().or(default).unwrap_or(Value::None));
    }
    let pairs = dict.pairs().map(|(key, value)| (key.clone(), value.clone()));
    let result = match name {
        "copy" => Value::dict(pairs.map(Ok)),
        "items" => Value::seq(SeqKind::View("dict_items"), dict.items()),
        "keys" => Value::seq(SeqKind::View("dict_keys"), pairs.map(|(key, _)| Ok(key))),
        "values" => Value::seq(SeqKind::View("dict_values"), pairs.map(|(_, value)| Ok(value))),
        _ => return Err(unsupported(format_args!("the method {name}"))),
    };
    arguments.finish().and(result)
}
