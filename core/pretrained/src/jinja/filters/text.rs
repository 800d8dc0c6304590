//! The filters that work on text.

use crate::Result;
use crate::jinja::arguments::{Arguments, given, is_set, required};
use crate::jinja::methods::{letters, string};
use crate::jinja::value::print::{self, JsonStyle};
use crate::jinja::value::{Origin, SeqKind, Text, Value, Writer, operators};
use crate::jinja::{budget, fault, unsupported};

fn literal(string: &str) -> Result<Text> {
    Text::new(string, Origin::TEMPLATE)
}

/// A string that is not markup, which would escape what it is joined with.
fn plain(value: &Value) -> Result<&Text> {
    match value.text()? {
        text if text.is_markup => Err(unsupported("a string marked safe in this place")),
        text => Ok(text),
    }
}

/// One level of indentation, given as itself or as a number of spaces.
fn indentation(width: &Value) -> Result<Text> {
    match width {
        Value::Str(_) => plain(width).cloned(),
        _ => operators::multiply(&Value::string(" ")?, width)?.text().cloned(),
    }
}

pub fn center(value: &Value, arguments: Arguments) -> Result<Value> {
    let [width] = arguments.bind(["width"])?;
    let (text, width) = (print::str(value)?, width.map_or(Ok(80), |width| width.size())?);
    Ok(Value::Str(string::justify(&text, "center", width, None)?.with_markup(text.is_markup)))
}

pub fn format(value: &Value, arguments: Arguments) -> Result<Value> {
    let Arguments { positional, named } = arguments;
    let values = match (positional.is_empty(), named.is_empty()) {
        (_, true) => Value::seq(SeqKind::Tuple, positional.into_iter().map(Ok))?,
        (true, false) => Value::dict(named.into_iter().map(Ok))?,
        (false, false) => return Err(fault("format takes arguments by position or by name")),
    };
    operators::remainder(&Value::Str(print::str(value)?), &values)
}

pub fn indent(value: &Value, arguments: Arguments) -> Result<Value> {
    let [width, first, blank] = arguments.bind(["width", "first", "blank"])?;
    let margin = indentation(&width.unwrap_or(Value::Int(4)))?;
    let (first, blank) = (is_set(first), is_set(blank));
    let text = value.text()?.clone().followed_by(&literal("\n")?)?;
    let mut out = Writer::default();
    for (index, line) in string::lines(&text, false)?.enumerate() {
        if index > 0 {
            out.push_str("\n")?;
        }
        if if index == 0 { first } else { blank || !line.is_empty() } {
            out.push(&margin)?;
        }
        out.push_part(&text, line)?;
    }
    Ok(Value::Str(out.finish()?.with_markup(value.text()?.is_markup)))
}

pub fn replace(value: &Value, arguments: Arguments) -> Result<Value> {
    let [old, new, count] = arguments.bind(["old", "new", "count"])?;
    let (old, new) = (print::str(&required(old)?)?, print::str(&required(new)?)?);
    string::replace(&print::str(value)?, &old, &new, given(count)).map(Value::Str)
}

/// Jinja's `title`, to which a word starts after a space, a hyphen or an opening bracket.
pub fn title(text: &Text) -> Result<Text> {
    let mut out = Writer::default();
    for word in text.split_inclusive(|c| letters::is_space(c) || "-({[<".contains(c)) {
        let (first, rest) = word.split_at(word.ceil_char_boundary(1));
        out.push(&letters::upper(&text.part(first)?)?)?;
        out.push(&letters::lower(&text.part(rest)?)?)?;
    }
    out.finish()
}

pub fn tojson(value: &Value, arguments: Arguments) -> Result<Value> {
    let [ensure_ascii, indent, separators, sort_keys] =
        arguments.bind(["ensure_ascii", "indent", "separators", "sort_keys"])?;
    let indent = given(indent).map(|width| indentation(&width)).transpose()?;
    let (item_separator, key_separator) = match given(separators) {
        Some(pair) => {
            let pair = pair.unpack(2)?;
            (plain(&pair[0])?.clone(), plain(&pair[1])?.clone())
        }
        None => (literal(if indent.is_some() { "," } else { ", " })?, literal(": ")?),
    };
    let (ensure_ascii, sort_keys) = (is_set(ensure_ascii), is_set(sort_keys));
    let style = JsonStyle { ensure_ascii, indent, item_separator, key_separator, sort_keys };
    print::json(value, &style).map(Value::Str)
}

pub fn trim(value: &Value, arguments: Arguments) -> Result<Value> {
    let [chars] = arguments.bind(["chars"])?;
    string::strip(&print::str(value)?, chars, true, true).map(Value::Str)
}

pub fn truncate(value: &Value, arguments: Arguments) -> Result<Value> {
    let [length, cuts_words, end, leeway] =
        arguments.bind(["length", "killwords", "end", "leeway"])?;
    let length = length.map_or(Ok(255), |length| length.index())?;
    let leeway = given(leeway).map_or(Ok(5), |leeway| leeway.index())?;
    let end = end.map_or_else(|| Value::string("..."), Ok)?;
    let room = usize::try_from(length - end.length()? as i128).ok().filter(|_| leeway >= 0);
    let room =
        room.ok_or_else(|| fault("truncate needs room for its end, and no negative leeway"))?;
    if value.length()? as i128 <= length + leeway {
        return Ok(value.clone());
    }
    let text = value.text()?;
    let kept = string::first_chars(text, room)?;
    let last_space = kept.rfind(' ').filter(|_| !is_set(cuts_words));
    operators::add(Value::Str(text.part(&kept[..last_space.unwrap_or(kept.len())])?), &end)
}

pub fn urlencode(value: &Value, arguments: Arguments) -> Result<Value> {
    arguments.finish()?;
    let quote = |value: &Value, is_query: bool| {
        print::str(value)?.rewritten(|_, c, out| {
            match c {
                '/' if !is_query => out.push(c),
                ' ' if is_query => out.push('+'),
                _ if c.is_ascii_alphanumeric() || "_.-~".contains(c) => out.push(c),
                _ => {
                    budget::spend(8 * c.len_utf8())?;
                    out.extend(c.to_string().bytes().map(|byte| format!("%{byte:02X}")));
                }
            }
            Ok(())
        })
    };
    let pairs = match value {
        Value::Dict(dict) => Value::list(dict.items())?,
        Value::Undefined | Value::Seq(_) | Value::Generator(_) => value.clone(),
        _ => return quote(value, false).map(Value::Str),
    };
    let field = |pair: Result<Value>| {
        string::join(&literal("=")?, pair?.unpack(2)?.iter().map(|side| quote(side, true)))
    };
    string::join(&literal("&")?, pairs.iterate()?.map(field)).map(Value::Str)
}

pub fn wordcount(value: &Value, arguments: Arguments) -> Result<Value> {
    arguments.finish()?;
    let text = print::str(value)?;
    budget::spend(text.len())?;
    let words = text.split(|c| !letters::is_word(c)).filter(|word| !word.is_empty());
    Ok(Value::count(words.count()))
}

pub fn wordwrap(value: &Value, arguments: Arguments) -> Result<Value> {
    let [width, cuts_words, newline, cuts_at_hyphens] =
        arguments.bind(["width", "break_long_words", "wrapstring", "break_on_hyphens"])?;
    let width = width.map_or(Ok(79), |width| width.size())?;
    if width == 0 {
        return Err(fault("wordwrap needs a positive width"));
    }
    let newline = given(newline).map_or_else(|| literal("\n"), |given| plain(&given).cloned())?;
    let [cuts_words, cuts_at_hyphens] =
        [cuts_words, cuts_at_hyphens].map(|flag| flag.is_none_or(|flag| flag.is_true()));
    let text = plain(value)?;
    let paragraphs = string::lines(text, false)?.map(|mut rest| {
        if cuts_at_hyphens && rest.contains('-') && rest.chars().count() > width {
            return Err(unsupported("wrapping at hyphens (pass break_on_hyphens=false)"));
        }
        let mut is_first = true;
        let lines = std::iter::from_fn(|| {
            wrap_line(&mut rest, width, cuts_words, std::mem::take(&mut is_first)).transpose()
        });
        string::join(&newline, lines.map(|line| text.part(line?)))
    });
    string::join(&newline, paragraphs).map(Value::Str)
}

/// Takes the next line that is not empty off `rest`, as Python's `textwrap` fills it: with whole
/// runs of spaces or of other characters, less a blank one at either end.
fn wrap_line<'a>(
    rest: &mut &'a str,
    width: usize,
    cuts_words: bool,
    is_first: bool,
) -> Result<Option<&'a str>> {
    let is_gap = |c: char| c == ' ' || c == '\t';
    let is_blank = |run: &str| run.chars().all(letters::is_space);
    let next_run = |text: &'a str| -> Result<(&'a str, usize)> {
        let end = text.find(|c| is_gap(c) != text.starts_with(is_gap)).unwrap_or(text.len());
        budget::spend(1 + end / 4).map(|()| (&text[..end], text[..end].chars().count()))
    };
    while !rest.is_empty() {
        let (first, _) = next_run(rest)?;
        if !is_first && is_blank(first) {
            *rest = &rest[first.len()..];
        }
        let (mut end, mut last, mut room) = (0, "", width);
        while end < rest.len() {
            let (run, length) = next_run(&rest[end..])?;
            if length > room {
                if length > width && (cuts_words || end == 0) {
                    last = if cuts_words { string::first_chars(run, room)? } else { run };
                    end += last.len();
                }
                break;
            }
            (end, last, room) = (end + run.len(), run, room - length);
        }
        let line = &rest[..if is_blank(last) { end - last.len() } else { end }];
        *rest = &rest[end..];
        if !line.is_empty() {
            return Ok(Some(line));
        }
    }
    Ok(None)
}
