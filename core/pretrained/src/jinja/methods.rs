//! Python's methods on strings, lists and mappings, where minijinja's compatibility layer lacks
//! them, differs from Python, or cannot see through shadows.

use minijinja::value::{Kwargs, ValueKind, from_args};
use minijinja::{Error, State, Value};
use minijinja_contrib::pycompat::unknown_method_callback;

use super::shadow::View;
use super::{budget, fault, print};

/// The methods, beside `isdigit` and its like, whose result holds none of the string's characters.
const QUESTIONS: [&str; 5] = ["count", "endswith", "find", "rfind", "startswith"];

/// Calls the method `name` of `value`.
pub fn call(state: &mut State, value: &Value, name: &str, args: &[Value]) -> Result<Value, Error> {
    match (value.as_str(), name) {
        (Some(text), _) => {
            let view = View::new(state, text);
            let is_question = name.starts_with("is") || QUESTIONS.contains(&name);
            match string_method(state, &view, name, args)? {
                Some(result) => Ok(result),
                None if is_question => {
                    unknown_method_callback(state, &view.seen().into(), name, args)
                }
                None => unknown_method_callback(state, value, name, args),
            }
        }
        (None, "copy") if value.as_object().is_some() => Ok(value.clone()),
        (None, "get") if value.kind() == ValueKind::Map && args.len() == 2 => {
            // The layer turns a default that is undefined into none.
            let found = value.get_item(&args[0])?;
            Ok(if found.is_undefined() { args[1].clone() } else { found })
        }
        (None, _) => unknown_method_callback(state, value, name, args),
    }
}

fn string_method(
    state: &State,
    view: &View,
    name: &str,
    args: &[Value],
) -> Result<Option<Value>, Error> {
    let text = view.seen();
    let list = |parts: &mut dyn Iterator<Item = &str>| {
        let paid = |part| state.consume_fuel(1).map(|()| Value::from(view.behind(part)));
        parts.map(paid).collect::<Result<Vec<_>, _>>()
    };
    Ok(Some(match name {
        "strip" | "lstrip" | "rstrip" => {
            let (chars,): (Option<&str>,) = from_args(args)?;
            strip(state, view, chars, name != "rstrip", name != "lstrip")?.into()
        }
        "split" | "rsplit" => {
            let (separator, limit, kwargs): (Option<&str>, Option<i64>, Kwargs) = from_args(args)?;
            let separator = separator.or(kwargs.get("sep")?);
            let limit = limit.or(kwargs.get("maxsplit")?).and_then(|n| usize::try_from(n).ok());
            let parts = limit.map_or(usize::MAX, |cuts| cuts.saturating_add(1));
            kwargs.assert_all_used()?;
            let mut parts = match (separator, name) {
                (Some(""), _) => return Err(fault("cannot split at an empty separator")),
                (Some(separator), "split") => list(&mut text.splitn(parts, separator))?,
                (Some(separator), _) => list(&mut text.rsplitn(parts, separator))?,
                (None, _) => list(&mut words(text, parts, name == "split"))?,
            };
            if name == "rsplit" {
                parts.reverse();
            }
            parts.into()
        }
        "splitlines" => {
            let (keep_ends, kwargs): (Option<bool>, Kwargs) = from_args(args)?;
            let keep_ends = keep_ends.or(kwargs.get("keepends")?).unwrap_or(false);
            kwargs.assert_all_used()?;
            list(&mut lines(text, keep_ends))?.into()
        }
        "title" => {
            let () = from_args(args)?;
            title(view.behind(text)).into()
        }
        "removeprefix" | "removesuffix" => {
            let (affix,): (&str,) = from_args(args)?;
            let rest = match name {
                "removeprefix" => text.strip_prefix(affix),
                _ => text.strip_suffix(affix),
            };
            view.behind(rest.unwrap_or(text)).into()
        }
        "replace" => {
            let (old, new, count): (&str, &str, Option<i64>) = from_args(args)?;
            replace(state, view, old, new, count)?.into()
        }
        "format" => {
            // The layer does not pay ahead for fields that are wide or repeated.
            let numbers = text.split(|c: char| !c.is_ascii_digit());
            let fields = text.split('{').skip(1).count();
            let widths = numbers.filter(|_| fields > 0).filter_map(|digits| digits.parse().ok());
            let mut longest = 0;
            for argument in args {
                longest = longest.max(print::str(state, argument)?.len());
            }
            budget::reserve(state, widths.fold(fields * longest, usize::saturating_add))?;
            return Ok(None);
        }
        _ => return Ok(None),
    }))
}

/// Python also counts the four information separators as white space.
fn is_space(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\u{1c}'..='\u{1f}')
}

/// Python's `strip`, on the chosen sides.
pub fn strip<'a>(
    state: &State,
    view: &View<'a>,
    chars: Option<&str>,
    left: bool,
    right: bool,
) -> Result<&'a str, Error> {
    let mut text = view.seen();
    state.consume_fuel((text.len() as u64 * chars.map_or(0, str::len) as u64) / 1024)?;
    let goes = |c| chars.map_or_else(|| is_space(c), |chars| chars.contains(c));
    if left {
        text = text.trim_start_matches(goes);
    }
    if right {
        text = text.trim_end_matches(goes);
    }
    Ok(view.behind(text))
}

/// Python's `replace`. A negative count is no limit.
pub fn replace(
    state: &State,
    view: &View,
    old: &str,
    new: &str,
    count: Option<i64>,
) -> Result<String, Error> {
    let parts = count.and_then(|n| usize::try_from(n).ok()).map_or(usize::MAX, |n| n + 1);
    let mut out = String::new();
    for (index, part) in view.seen().splitn(parts, old).enumerate() {
        if index > 0 {
            budget::append(state, &mut out, new)?;
        }
        out.push_str(view.behind(part));
    }
    Ok(out)
}

/// Python's `title`, to which a word is a run of letters that have case.
fn title(text: &str) -> String {
    let (mut out, mut is_in_word) = (String::new(), false);
    for c in text.chars() {
        if is_in_word {
            out.extend(c.to_lowercase());
        } else {
            // One letter may have two capitals, as `ß` does.
            let mut capitals = c.to_uppercase();
            out.extend(capitals.next().into_iter().chain(capitals.flat_map(char::to_lowercase)));
        }
        is_in_word = c.is_lowercase() || c.is_uppercase();
    }
    out
}

/// Python's `splitlines`.
pub fn lines(mut text: &str, keep_ends: bool) -> impl Iterator<Item = &str> {
    let ends_line =
        |c| matches!(c, '\n'..='\r' | '\u{1c}'..='\u{1e}' | '\u{85}' | '\u{2028}' | '\u{2029}');
    std::iter::from_fn(move || {
        let end = text.find(ends_line).unwrap_or(text.len());
        let mark = match &text[end..] {
            rest if rest.starts_with("\r\n") => 2,
            rest => rest.chars().next().map_or(0, char::len_utf8),
        };
        let line = (!text.is_empty()).then(|| &text[..if keep_ends { end + mark } else { end }]);
        text = &text[end + mark..];
        line
    })
}

/// At most `parts` runs between white space, from either end. The last takes what is left.
fn words(mut text: &str, mut parts: usize, forward: bool) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        parts = parts.checked_sub(1)?;
        let (rest, cut) = if forward {
            let rest = text.trim_start_matches(is_space);
            (rest, rest.split_once(is_space))
        } else {
            let rest = text.trim_end_matches(is_space);
            (rest, rest.rsplit_once(is_space).map(|(before, word)| (word, before)))
        };
        let (word, left) = cut.filter(|_| parts > 0).unwrap_or((rest, ""));
        text = left;
        (!word.is_empty()).then_some(word)
    })
}
