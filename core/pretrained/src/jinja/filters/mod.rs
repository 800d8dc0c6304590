//! Jinja's filters, with transformers' `tojson`.

mod items;
mod numbers;
mod text;

use std::cmp::Ordering;

use super::arguments::{Arguments, is_set, required};
use super::methods::letters;
use super::value::{Text, Value, access, print};
use super::{fault, unsupported};
use crate::Result;

pub type Filter = fn(&Value, Arguments) -> Result<Value>;

/// The filter that has this name.
pub fn find(name: &str) -> Result<Filter> {
    Ok(match name {
        "attr" => attr,
        "count" | "length" => {
            |value, rest| rest.finish().and_then(|()| value.length()).map(Value::count)
        }
        "d" | "default" => default,

        "capitalize" => |value, rest| on_text(value, rest, letters::capitalize),
        "center" => text::center,
        "e" | "escape" => |value, rest| on_text(value, rest, print::html),
        "forceescape" => {
            |value, rest| on_text(value, rest, |text| print::html(&text.clone().with_markup(false)))
        }
        "format" => text::format,
        "indent" => text::indent,
        "lower" => |value, rest| on_text(value, rest, letters::lower),
        "replace" => text::replace,
        "safe" => |value, rest| on_text(value, rest, |text| Ok(text.clone().with_markup(true))),
        "string" => |value, rest| on_text(value, rest, |text| Ok(text.clone())),
        "title" => |value, rest| on_text(value, rest, text::title),
        "tojson" => text::tojson,
        "trim" => text::trim,
        "truncate" => text::truncate,
        "upper" => |value, rest| on_text(value, rest, letters::upper),
        "urlencode" => text::urlencode,
        "wordcount" => text::wordcount,
        "wordwrap" => text::wordwrap,

        "abs" => numbers::abs,
        "filesizeformat" => numbers::filesizeformat,
        "float" => numbers::float,
        "int" => numbers::int,
        "round" => numbers::round,

        "batch" => items::batch,
        "dictsort" => items::dictsort,
        "first" => items::first,
        "groupby" => items::groupby,
        "items" => items::items,
        "join" => items::join,
        "last" => items::last,
        "list" => |value, rest| rest.finish().and_then(|()| Value::list(value.iterate()?)),
        "map" => items::map,
        "max" => |value, rest| items::extreme(value, rest, Ordering::Greater),
        "min" => |value, rest| items::extreme(value, rest, Ordering::Less),
        "reject" => |value, rest| items::select(value, rest, false, false),
        "rejectattr" => |value, rest| items::select(value, rest, true, false),
        "reverse" => items::reverse,
        "select" => |value, rest| items::select(value, rest, false, true),
        "selectattr" => |value, rest| items::select(value, rest, true, true),
        "slice" => items::slice,
        "sort" => items::sort,
        "sum" => items::sum,
        "unique" => items::unique,

        "pprint" => |_, _| Err(unsupported("the filter pprint")),
        "random" => |_, _| Err(unsupported("the filter random")),
        "striptags" => |_, _| Err(unsupported("the filter striptags")),
        "urlize" => |_, _| Err(unsupported("the filter urlize")),
        "xmlattr" => |_, _| Err(unsupported("the filter xmlattr")),
        _ => return Err(fault(format!("unknown filter {name:.64}"))),
    })
}

/// A filter without arguments, of the value as text.
fn on_text(value: &Value, rest: Arguments, change: fn(&Text) -> Result<Text>) -> Result<Value> {
    rest.finish().and_then(|()| change(&print::str(value)?)).map(Value::Str)
}

fn attr(value: &Value, arguments: Arguments) -> Result<Value> {
    let [name] = arguments.bind(["name"])?;
    Ok(access::own_attribute(value, required(name)?.text()?)?.unwrap_or_default())
}

fn default(value: &Value, arguments: Arguments) -> Result<Value> {
    let [other, if_false] = arguments.bind(["default_value", "boolean"])?;
    let is_missing = matches!(value, Value::Undefined) || (is_set(if_false) && !value.is_true());
    if is_missing { other.map_or_else(|| Value::string(""), Ok) } else { Ok(value.clone()) }
}
