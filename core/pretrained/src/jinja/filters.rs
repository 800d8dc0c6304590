//! The filters and tests in which minijinja differs from Jinja, and transformers' `tojson`.

use minijinja::value::{Kwargs, Rest, ValueKind, ValueOrKwargs};
use minijinja::{Environment, Error, State, Value, filters as builtin};

use super::operators::{is_mutable, iterate};
use super::print::{self, JsonStyle};
use super::shadow::View;
use super::{budget, fault, methods};

type Arguments = Rest<ValueOrKwargs>;

/// minijinja's own filters, which Jinja lacks, and `pprint`, which it lays out in another way.
const FOREIGN: [&str; 5] = ["chain", "lines", "pprint", "split", "zip"];

/// `map` can apply `map`, and so recurse once for each argument.
const MAX_MAP_ARGUMENTS: usize = 16;

pub fn register(environment: &mut Environment<'_>) {
    for name in FOREIGN {
        environment.remove_filter(name);
    }
    for name in ["default", "d"] {
        environment.add_filter(name, default);
    }
    for name in ["escape", "e"] {
        environment.add_filter(name, |state: &State, value: &Value| {
            print::html(state, value).map(Value::from_safe_string)
        });
    }
    environment.add_filter("safe", |state: &State, value: &Value| {
        print::str(state, value).map(|text| Value::from_safe_string(text.into_owned()))
    });
    environment.add_filter("string", |state: &State, value: &Value| {
        print::str(state, value).map(|text| like(value, text))
    });
    environment
        .add_filter("list", |state: &State, value: &Value| builtin::list(state, iterate(value)?));
    environment.add_filter("indent", indent);
    environment.add_filter("join", join);
    environment.add_filter("map", map);
    environment.add_filter("replace", replace);
    environment.add_filter("tojson", tojson);
    environment.add_filter("trim", trim);

    environment.add_test("iterable", |value: &Value| !value.is_none() && value.try_iter().is_ok());
    environment
        .add_test("mapping", |value: &Value| value.kind() == ValueKind::Map && !is_mutable(value));
    environment.add_test("sequence", |value: &Value| {
        use ValueKind::{Map, Seq, String, Undefined};
        matches!(value.kind(), Map | Seq | String | Undefined) && !is_mutable(value)
    });
}

/// Binds arguments to parameters as Python does: by position, then by name. Those that are not
/// given are `None`.
fn bind<const N: usize>(
    arguments: Arguments,
    names: [&str; N],
) -> Result<[Option<Value>; N], Error> {
    let mut positional: Vec<Value> = arguments.0.into_iter().map(Value::from).collect();
    let named = positional.pop_if(|last| last.is_kwargs()).map(Kwargs::try_from).transpose()?;
    if positional.len() > N {
        return Err(minijinja::ErrorKind::TooManyArguments.into());
    }
    let mut positional = positional.into_iter();
    let by_name = |name| named.as_ref().filter(|named| named.has(name))?.get::<Value>(name).ok();
    let bound = names.map(|name| positional.next().or_else(|| by_name(name)));
    named.as_ref().map_or(Ok(()), Kwargs::assert_all_used)?;
    Ok(bound)
}

fn is_set(flag: Option<Value>) -> bool {
    flag.is_some_and(|flag| flag.is_true())
}

fn given(argument: Option<Value>) -> Option<Value> {
    argument.filter(|value| !value.is_none())
}

/// `text`, marked as safe if `original` is.
fn like(original: &Value, text: impl Into<String>) -> Value {
    if original.is_safe() { Value::from_safe_string(text.into()) } else { text.into().into() }
}

/// One level of indentation, given as itself or as a number of spaces.
fn indentation(state: &State, width: &Value) -> Result<String, Error> {
    if let Some(text) = width.as_str() {
        return Ok(text.to_owned());
    }
    let spaces = usize::try_from(i64::try_from(width.clone())?).unwrap_or(0);
    budget::reserve(state, spaces)?;
    Ok(" ".repeat(spaces))
}

fn default(value: &Value, arguments: Arguments) -> Result<Value, Error> {
    let [other, if_false] = bind(arguments, ["default_value", "boolean"])?;
    let is_missing = value.is_undefined() || (is_set(if_false) && !value.is_true());
    Ok(if is_missing { other.unwrap_or_else(|| "".into()) } else { value.clone() })
}

fn indent(state: &State, value: &Value, arguments: Arguments) -> Result<Value, Error> {
    let [width, first, blank] = bind(arguments, ["width", "first", "blank"])?;
    let margin = indentation(state, &width.unwrap_or(4.into()))?;
    let (first, blank) = (is_set(first), is_set(blank));
    let text = value.as_str().ok_or_else(|| fault(format!("cannot indent {}", value.kind())))?;
    let mut out = String::new();
    for (index, line) in methods::lines(&format!("{text}\n"), false).enumerate() {
        if index > 0 {
            out.push('\n');
        }
        if if index == 0 { first } else { blank || !line.is_empty() } {
            budget::append(state, &mut out, &margin)?;
        }
        budget::append(state, &mut out, line)?;
    }
    Ok(like(value, out))
}

fn join(state: &mut State, value: &Value, arguments: Arguments) -> Result<String, Error> {
    let [separator, attribute] = bind(arguments, ["d", "attribute"])?;
    let separator = separator.unwrap_or_default();
    let separator = print::str(state, &separator)?;
    let mut items = iterate(value)?;
    if let Some(attribute) = given(attribute) {
        let by_attribute = Kwargs::from_iter([("attribute", attribute)]);
        items = state.apply_filter("map", &[items, by_attribute.into()])?;
    }
    let mut out = String::new();
    for (index, item) in items.try_iter()?.enumerate() {
        budget::append(state, &mut out, if index > 0 { &separator } else { "" })?;
        budget::append(state, &mut out, &print::str(state, &item)?)?;
    }
    Ok(out)
}

fn map(state: &mut State, items: Value, arguments: Arguments) -> Result<Vec<Value>, Error> {
    if arguments.len() > MAX_MAP_ARGUMENTS {
        return Err(minijinja::ErrorKind::TooManyArguments.into());
    }
    builtin::map(state, items, arguments)
}

fn replace(state: &State, value: &Value, arguments: Arguments) -> Result<String, Error> {
    let [Some(old), Some(new), count] = bind(arguments, ["old", "new", "count"])? else {
        return Err(minijinja::ErrorKind::MissingArgument.into());
    };
    let (text, old, new) =
        (print::str(state, value)?, print::str(state, &old)?, print::str(state, &new)?);
    methods::replace(state, &View::new(state, &text), &old, &new, count.and_then(|n| n.as_i64()))
}

fn tojson(state: &State, value: &Value, arguments: Arguments) -> Result<String, Error> {
    let [ensure_ascii, indent, separators, sort_keys] =
        bind(arguments, ["ensure_ascii", "indent", "separators", "sort_keys"])?;
    let indent = given(indent).map(|width| indentation(state, &width)).transpose()?;
    let usual = || Value::from([if indent.is_some() { "," } else { ", " }, ": "]);
    let separators = given(separators).unwrap_or_else(usual);
    let style = JsonStyle {
        ensure_ascii: is_set(ensure_ascii),
        indent,
        item_separator: separators.get_item_by_index(0)?.to_string(),
        key_separator: separators.get_item_by_index(1)?.to_string(),
        sort_keys: is_set(sort_keys),
    };
    print::json(state, value, &style)
}

fn trim(state: &State, value: &Value, arguments: Arguments) -> Result<Value, Error> {
    let [chars] = bind(arguments, ["chars"])?;
    let (text, chars) = (print::str(state, value)?, chars.as_ref().and_then(Value::as_str));
    Ok(like(value, methods::strip(state, &View::new(state, &text), chars, true, true)?))
}
