//! Values as text, as Python writes them: `str`, `repr` and `json.dumps`.

use std::borrow::Cow;
use std::fmt::Write;

use minijinja::value::ValueKind;
use minijinja::{Error, State, Value};

use super::{budget, fault, shadow};

/// Python's `str(value)`.
pub fn str<'a>(state: &State, value: &'a Value) -> Result<Cow<'a, str>, Error> {
    match value.as_str() {
        Some(text) => Ok(text.into()),
        None if value.is_undefined() => Ok("".into()),
        None => Printer::print(state, None, value).map(Cow::from),
    }
}

/// Python's `json.dumps(value)`.
pub fn json(state: &State, value: &Value, style: &JsonStyle) -> Result<String, Error> {
    Printer::print(state, Some(style), value)
}

/// The text of `value`, escaped for HTML unless it is marked as safe.
pub fn html(state: &State, value: &Value) -> Result<String, Error> {
    let text = str(state, value)?;
    if value.is_safe() {
        return Ok(text.into_owned());
    }
    state.consume_fuel(text.len() as u64 / 16)?;
    let mut out = String::new();
    escape(state, &text, &mut out, |c, out| {
        let entity = match c {
            '&' => "&amp;",
            '<' => "&lt;",
            '>' => "&gt;",
            '\'' => "&#39;",
            '"' => "&#34;",
            _ => return false,
        };
        out.write_str(entity).is_ok()
    });
    Ok(out)
}

/// The options of `json.dumps`.
pub struct JsonStyle {
    pub ensure_ascii: bool,
    pub indent: Option<String>,
    pub item_separator: String,
    pub key_separator: String,
    pub sort_keys: bool,
}

/// Writes JSON if it has a style, and Python's `repr` if not.
struct Printer<'a, 'template, 'env> {
    state: &'a State<'template, 'env>,
    json: Option<&'a JsonStyle>,
    out: String,
}

impl<'a, 'template, 'env> Printer<'a, 'template, 'env> {
    fn print(
        state: &'a State<'template, 'env>,
        json: Option<&'a JsonStyle>,
        value: &Value,
    ) -> Result<String, Error> {
        let mut printer = Self { state, json, out: String::new() };
        printer.value(value, 0)?;
        Ok(printer.out)
    }

    fn write(&mut self, text: &str) -> Result<(), Error> {
        budget::append(self.state, &mut self.out, text)
    }

    fn value(&mut self, value: &Value, depth: usize) -> Result<(), Error> {
        let json = self.json.is_some();
        match value.kind() {
            ValueKind::String => self.string(value.as_str().unwrap_or_default()),
            ValueKind::Number if !value.is_integer() => {
                self.write(&float(f64::try_from(value.clone())?, json))
            }
            ValueKind::None if json => self.write("null"),
            ValueKind::Bool if json => self.write(if value.is_true() { "true" } else { "false" }),
            ValueKind::Seq => {
                let brackets = match value.len() {
                    Some(1) if value.is_tuple() && !json => ["(", ",)"],
                    _ if value.is_tuple() && !json => ["(", ")"],
                    _ => ["[", "]"],
                };
                self.items(brackets, value.try_iter()?.map(|item| (None, item)), depth)
            }
            ValueKind::Map => {
                let pairs = value.as_object().and_then(|object| object.try_iter_pairs());
                let mut pairs: Vec<_> = pairs.into_iter().flatten().collect();
                if self.json.is_some_and(|style| style.sort_keys) {
                    pairs.sort_by(|a, b| a.0.cmp(&b.0));
                }
                self.items(
                    ["{", "}"],
                    pairs.into_iter().map(|(key, item)| (Some(key), item)),
                    depth,
                )
            }
            kind if json && kind != ValueKind::Number => {
                Err(fault(format!("cannot write a value of type {kind} as JSON")))
            }
            ValueKind::Undefined => self.write("Undefined"),
            _ => self.write(&value.to_string()),
        }
    }

    fn items(
        &mut self,
        [open, close]: [&str; 2],
        items: impl Iterator<Item = (Option<Value>, Value)>,
        depth: usize,
    ) -> Result<(), Error> {
        let (item_separator, key_separator) =
            self.json.map_or((", ", ": "), |style| (&style.item_separator, &style.key_separator));
        self.write(open)?;
        let mut is_empty = true;
        for (key, item) in items {
            if !std::mem::take(&mut is_empty) {
                self.write(item_separator)?;
            }
            self.new_line(depth + 1)?;
            if let Some(key) = key {
                self.key(&key, depth)?;
                self.write(key_separator)?;
            }
            self.value(&item, depth + 1)?;
        }
        if !is_empty {
            self.new_line(depth)?;
        }
        self.write(close)
    }

    /// JSON has only strings for keys, so Python quotes a number.
    fn key(&mut self, key: &Value, depth: usize) -> Result<(), Error> {
        let quote = if self.json.is_some() && key.as_str().is_none() { "\"" } else { "" };
        self.write(quote)?;
        self.value(key, depth)?;
        self.write(quote)
    }

    fn new_line(&mut self, depth: usize) -> Result<(), Error> {
        let Some(indent) = self.json.and_then(|style| style.indent.as_deref()) else {
            return Ok(());
        };
        self.write("\n")?;
        (0..depth).try_for_each(|_| self.write(indent))
    }

    fn string(&mut self, text: &str) -> Result<(), Error> {
        // An escape can be six times the size of its character.
        self.state.consume_fuel(1 + text.len() as u64 / 8)?;
        let json = self.json;
        let quote =
            if json.is_none() && text.contains('\'') && !text.contains('"') { '"' } else { '\'' };
        let quote = if json.is_some() { '"' } else { quote };
        self.out.push(quote);
        escape(self.state, text, &mut self.out, |c, out| {
            let code = u32::from(c);
            let written = match (c, json) {
                ('\n', _) => out.write_str("\\n"),
                ('\r', _) => out.write_str("\\r"),
                ('\t', _) => out.write_str("\\t"),
                _ if c == quote || c == '\\' => write!(out, "\\{c}"),
                (' '..='~', _) => return false,
                ('\u{8}', Some(_)) => out.write_str("\\b"),
                ('\u{c}', Some(_)) => out.write_str("\\f"),
                (_, Some(style)) if c < ' ' || style.ensure_ascii => c
                    .encode_utf16(&mut [0; 2])
                    .iter()
                    .try_for_each(|unit| write!(out, "\\u{unit:04x}")),
                _ if json.is_some() || is_printable(c) => return false,
                (..='\u{ff}', _) => write!(out, "\\x{code:02x}"),
                (..='\u{ffff}', _) => write!(out, "\\u{code:04x}"),
                _ => write!(out, "\\U{code:08x}"),
            };
            written.is_ok()
        });
        self.out.push(quote);
        Ok(())
    }
}

/// Copies `text`, but for the characters that `write_escape` says it has written itself. A shadow
/// is escaped where its source would be.
fn escape(
    state: &State,
    text: &str,
    out: &mut String,
    write_escape: impl Fn(char, &mut String) -> bool,
) {
    let has_shadows = shadow::falls_on(state, text);
    for c in text.chars() {
        if !write_escape(shadow::source(c).filter(|_| has_shadows).unwrap_or(c), out) {
            out.push(c);
        }
    }
}

/// Rust and Python agree on what is printable, except that Rust escapes a leading combining mark.
fn is_printable(c: char) -> bool {
    String::from_iter(['a', c]).escape_debug().count() == 2
}

fn float(number: f64, json: bool) -> String {
    // Rust picks the same digits as Python, and turns to an exponent at the same sizes.
    let text = format!("{number:?}");
    match (text.split_once('e'), text.as_str()) {
        (Some((digits, exponent)), _) => {
            format!("{digits}e{:+03}", exponent.parse::<i32>().unwrap_or_default())
        }
        (None, "NaN") if !json => "nan".to_owned(),
        (None, "inf" | "-inf") if json => text.replace("inf", "Infinity"),
        (None, _) => text,
    }
}
