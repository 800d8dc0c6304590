//! Python's methods on strings.

use super::letters::{self, is_space};
use crate::Result;
use crate::jinja::arguments::{Arguments, given, required};
use crate::jinja::value::{Origin, SeqKind, Text, Value, Writer, access, print};
use crate::jinja::{budget, fault, format, unsupported};

/// Calls the method `name` of `text`.
pub fn call(text: &Text, name: &str, arguments: Arguments) -> Result<Value> {
    let recase = |change: fn(&Text) -> Result<Text>, arguments: Arguments| {
        arguments.finish().and_then(|()| change(text))
    };
    let result = match name {
        "count" | "find" | "rfind" | "index" | "rindex" | "startswith" | "endswith" => {
            return search(text, name, arguments);
        }
        "split" | "rsplit" => return split(text, name == "split", arguments),
        "partition" | "rpartition" => return partition(text, name == "partition", arguments),
        "splitlines" => {
            let [keep_ends] = arguments.bind(["keepends"])?;
            let keep_ends = keep_ends.map_or(Ok(0), |flag| flag.index())? != 0;
            return Value::list(
                lines(text, keep_ends)?.map(|line| text.part(line).map(Value::Str)),
            );
        }
        _ if name.starts_with("is") => {
            return arguments
                .finish()
                .and_then(|()| letters::classify(text, name))
                .map(Value::Bool);
        }
        "capitalize" => recase(letters::capitalize, arguments),
        "casefold" => recase(letters::casefold, arguments),
        "lower" => recase(letters::lower, arguments),
        "swapcase" => recase(letters::swapcase, arguments),
        "title" => recase(letters::title, arguments),
        "upper" => recase(letters::upper, arguments),
        "strip" | "lstrip" | "rstrip" => {
            let [chars] = arguments.bind_positional()?;
            strip(text, chars, name != "rstrip", name != "lstrip")
        }
        "removeprefix" | "removesuffix" => {
            let affix = arguments.single()?;
            let affix = budget::scan(affix.text()?)?;
            let rest = match name {
                "removeprefix" => text.strip_prefix(affix),
                _ => text.strip_suffix(affix),
            };
            text.part(rest.unwrap_or(text))
        }
        "replace" => {
            let [old, new, count] = arguments.bind_positional()?;
            let (old, new) = (required(old)?, required(new)?);
            let new = if text.is_markup { &print::html(new.text()?)? } else { new.text()? };
            Ok(replace(text, old.text()?, new, count)?.with_markup(text.is_markup))
        }
        // The rest would escape their arguments.
        _ if text.is_markup => Err(unsupported(format_args!("{name} on a string marked safe"))),
        "center" | "ljust" | "rjust" => {
            let [width, fill] = arguments.bind_positional()?;
            justify(text, name, required(width)?.size()?, fill)
        }
        "zfill" => zfill(text, arguments.single()?.size()?),
        "expandtabs" => {
            let [size] = arguments.bind(["tabsize"])?;
            expand_tabs(text, size.map_or(Ok(8), |size| size.size())?)
        }
        "join" => join(text, arguments.single()?.iterate()?.map(|item| item?.text().cloned())),
        "format" => {
            let named = Value::dict(arguments.named.into_iter().map(Ok))?;
            format::braces(text, &arguments.positional, &named)
        }
        "format_map" => format::braces(text, &[], &arguments.single()?),
        _ => Err(unsupported(format_args!("the method {name}"))),
    };
    result.map(Value::Str)
}

/// The methods that look for a string, from one position to another.
fn search(text: &Text, name: &str, arguments: Arguments) -> Result<Value> {
    let [wanted, start, end] = arguments.bind_positional()?;
    let wanted = required(wanted)?;
    let window = window(text, given(start), given(end))?;
    if name.ends_with("with") {
        let affixes = match &wanted {
            Value::Seq(tuple) if tuple.kind == SeqKind::Tuple => &tuple.items,
            single => std::slice::from_ref(single),
        };
        for affix in affixes {
            let affix = budget::scan(affix.text()?)?;
            let has = |part: &str| match name {
                "startswith" => part.starts_with(affix),
                _ => part.ends_with(affix),
            };
            if window.is_some_and(has) {
                return Ok(Value::Bool(true));
            }
        }
        return Ok(Value::Bool(false));
    }

    let wanted = budget::scan(wanted.text()?)?;
    budget::scan(text)?;
    if name == "count" {
        let count = window.map_or(0, |part| part.matches(wanted).count());
        return budget::spend(count).map(|()| Value::count(count));
    }
    let found = window.and_then(|part| {
        let at = if name.starts_with('r') { part.rfind(wanted) } else { part.find(wanted) };
        Some(text[..text.range_of(part).start + at?].chars().count())
    });
    match found {
        Some(at) => Ok(Value::count(at)),
        None if name.ends_with("find") => Ok(Value::Int(-1)),
        None => Err(fault("the substring is not found")),
    }
}

/// The part of `text` between two positions, or nothing if the start is past the end.
fn window(text: &str, start: Option<Value>, end: Option<Value>) -> Result<Option<&str>> {
    if start.is_none() && end.is_none() {
        return Ok(Some(text));
    }
    let length = budget::scan(text)?.chars().count();
    let position = |at: Value| {
        at.index().map(|at| if at < 0 { (at + length as i128).max(0) } else { at } as usize)
    };
    let (start, end) = (start.map_or(Ok(0), position)?, end.map_or(Ok(length), position)?);
    let Some(count) = end.min(length).checked_sub(start) else { return Ok(None) };
    first_chars(access::skip_chars(text, start)?, count).map(Some)
}

/// The first `count` characters of `text`.
pub fn first_chars(text: &str, count: usize) -> Result<&str> {
    Ok(&text[..text.len() - access::skip_chars(text, count)?.len()])
}

/// How many parts come of at most `cuts` cuts. A negative number is no limit.
fn most_parts(cuts: Option<Value>) -> Result<usize> {
    let cuts = cuts.map_or(Ok(-1), |cuts| cuts.index())?;
    Ok(usize::try_from(cuts).map_or(usize::MAX, |cuts| cuts + 1))
}

fn separator(value: &Value) -> Result<&str> {
    match budget::scan(value.text()?)? {
        "" => Err(fault("cannot split at an empty separator")),
        separator => Ok(separator),
    }
}

fn split(text: &Text, forward: bool, arguments: Arguments) -> Result<Value> {
    let [at, cuts] = arguments.bind(["sep", "maxsplit"])?;
    let (at, parts) = (given(at), most_parts(cuts)?);
    let list = |parts: &mut dyn Iterator<Item = &str>| {
        Value::list(
            parts.map(|part| budget::spend(1).and_then(|()| text.part(part)).map(Value::Str)),
        )
    };
    let whole = budget::scan(text)?;
    let parts = match at.as_ref().map(separator).transpose()? {
        Some(at) if forward => list(&mut whole.splitn(parts, at)),
        Some(at) => list(&mut whole.rsplitn(parts, at)),
        None => list(&mut words(whole, parts, forward)),
    }?;
    match forward {
        true => Ok(parts),
        false => access::slice(&parts, &[Value::None, Value::None, Value::Int(-1)]),
    }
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

fn partition(text: &Text, forward: bool, arguments: Arguments) -> Result<Value> {
    let at = arguments.single()?;
    let (whole, at) = (budget::scan(text)?, separator(&at)?);
    let (start, end) = match if forward { whole.find(at) } else { whole.rfind(at) } {
        Some(start) => (start, start + at.len()),
        None if forward => (whole.len(), whole.len()),
        None => (0, 0),
    };
    let parts = [&whole[..start], &whole[start..end], &whole[end..]];
    Value::seq(SeqKind::Tuple, parts.map(|part| text.part(part).map(Value::Str)))
}

/// Python's `splitlines`.
pub fn lines(mut text: &str, keep_ends: bool) -> Result<impl Iterator<Item = &str>> {
    budget::spend(1 + text.len() / 8)?;
    let ends_line =
        |c| matches!(c, '\n'..='\r' | '\u{1c}'..='\u{1e}' | '\u{85}' | '\u{2028}' | '\u{2029}');
    Ok(std::iter::from_fn(move || {
        let end = text.find(ends_line).unwrap_or(text.len());
        let mark = match &text[end..] {
            rest if rest.starts_with("\r\n") => 2,
            rest => rest.chars().next().map_or(0, char::len_utf8),
        };
        let line = (!text.is_empty()).then(|| &text[..if keep_ends { end + mark } else { end }]);
        text = &text[end + mark..];
        line
    }))
}

/// Python's `strip`, on the chosen sides.
pub fn strip(text: &Text, chars: Option<Value>, left: bool, right: bool) -> Result<Text> {
    let chars = given(chars);
    let chars = chars.as_ref().map(Value::text).transpose()?;
    // It stops when the steps run out, and the next payment then fails.
    let goes = |c| match chars {
        Some(chars) => budget::scan(chars).is_ok_and(|chars| chars.contains(c)),
        None => is_space(c) && budget::spend(1).is_ok(),
    };
    let rest = if left { text.trim_start_matches(goes) } else { text };
    let rest = if right { rest.trim_end_matches(goes) } else { rest };
    budget::spend(1).and_then(|()| text.part(rest))
}

/// Python's `replace`.
pub fn replace(text: &Text, old: &str, new: &Text, count: Option<Value>) -> Result<Text> {
    let mut out = Writer::default();
    let parts = budget::scan(text)?.splitn(most_parts(count)?, budget::scan(old)?);
    for (index, part) in parts.enumerate() {
        if index > 0 {
            out.push(new)?;
        }
        out.push_part(text, part)?;
    }
    out.finish()
}

pub fn join(separator: &Text, parts: impl Iterator<Item = Result<Text>>) -> Result<Text> {
    let mut out = Writer::default();
    for (index, part) in parts.enumerate() {
        if index > 0 {
            out.push(separator)?;
        }
        out.push(&part?)?;
    }
    out.finish()
}

/// `center`, `ljust` or `rjust`.
pub fn justify(text: &Text, name: &str, width: usize, fill: Option<Value>) -> Result<Text> {
    let fill = fill.map_or_else(|| Value::string(" "), Ok)?;
    if fill.length()? != 1 {
        return Err(fault("the fill must be one character"));
    }
    let room = width.saturating_sub(budget::scan(text)?.chars().count());
    let before = match name {
        "ljust" => 0,
        "rjust" => room,
        // An odd one out goes to the left only if the width is odd.
        _ => room / 2 + (room & width & 1),
    };
    let mut out = Writer::default();
    out.push_repeated(fill.text()?, before)?;
    out.push(text)?;
    out.push_repeated(fill.text()?, room - before)?;
    out.finish()
}

fn zfill(text: &Text, width: usize) -> Result<Text> {
    let (sign, digits) = text.split_at(usize::from(text.starts_with(['+', '-'])));
    let zeros = width.saturating_sub(budget::scan(text)?.chars().count());
    let mut out = Writer::default();
    out.push_part(text, sign)?;
    out.push_repeated(&Text::new("0", Origin::TEMPLATE)?, zeros)?;
    out.push_part(text, digits)?;
    out.finish()
}

fn expand_tabs(text: &Text, size: usize) -> Result<Text> {
    budget::check_text(size)?;
    let mut column = 0;
    text.rewritten(|_, c, out| {
        match c {
            '\t' if size == 0 => {}
            '\t' => out.push_str(&" ".repeat(size - column % size)),
            _ => out.push(c),
        }
        column = if matches!(c, '\t' | '\n' | '\r') { 0 } else { column + 1 };
        Ok(())
    })
}
