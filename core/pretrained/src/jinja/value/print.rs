//! Values as text, as Python writes them: `str`, `repr` and `json.dumps`.

use std::fmt::Write;

use super::{Dict, SeqKind, Text, Value, Writer, compare};
use crate::Result;
use crate::jinja::methods::letters::is_printable;
use crate::jinja::{budget, fault, unsupported};

/// The steps that writing a number is worth.
const NUMBER_STEPS: usize = 8;

/// Python's `str(value)`. Markup stays markup.
pub fn str(value: &Value) -> Result<Text> {
    match value {
        Value::Str(text) => Ok(text.clone()),
        Value::Undefined => Writer::default().finish(),
        _ => repr(value),
    }
}

/// Python's `repr(value)`.
pub fn repr(value: &Value) -> Result<Text> {
    Printer::print(None, value)
}

/// Python's `json.dumps(value)`.
pub fn json(value: &Value, style: &JsonStyle) -> Result<Text> {
    Printer::print(Some(style), value)
}

/// `text` as markup: escaped for HTML, unless it is markup already.
pub fn html(text: &Text) -> Result<Text> {
    if text.is_markup {
        return Ok(text.clone());
    }
    let escaped = text.rewritten(|_, c, out| {
        match c {
            '&' => out.push_str("&amp;"),
            '<' => out.push_str("&lt;"),
            '>' => out.push_str("&gt;"),
            '\'' => out.push_str("&#39;"),
            '"' => out.push_str("&#34;"),
            _ => out.push(c),
        }
        Ok(())
    });
    Ok(escaped?.with_markup(true))
}

/// The options of `json.dumps`.
pub struct JsonStyle {
    pub ensure_ascii: bool,
    pub indent: Option<Text>,
    pub item_separator: Text,
    pub key_separator: Text,
    pub sort_keys: bool,
}

/// Writes JSON if it has a style, and Python's `repr` if not.
struct Printer<'a> {
    json: Option<&'a JsonStyle>,
    out: Writer,
}

impl<'a> Printer<'a> {
    fn print(json: Option<&'a JsonStyle>, value: &Value) -> Result<Text> {
        let mut printer = Self { json, out: Writer::default() };
        printer.value(value, 0)?;
        printer.out.finish()
    }

    fn value(&mut self, value: &Value, depth: usize) -> Result<()> {
        let json = self.json.is_some();
        let not_json = || fault(format!("cannot write {} as JSON", value.kind()));
        match value {
            Value::None => self.out.push_str(if json { "null" } else { "None" }),
            Value::Bool(true) => self.out.push_str(if json { "true" } else { "True" }),
            Value::Bool(false) => self.out.push_str(if json { "false" } else { "False" }),
            Value::Int(number) => self.number(&number.to_string()),
            Value::Float(number) => self.number(&float(*number, json)),
            Value::Str(text) if text.is_markup && !json => {
                self.out.push_str("Markup(")?;
                self.string(text)?;
                self.out.push_str(")")
            }
            Value::Str(text) => self.string(text),
            Value::Dict(dict) => self.dict(dict, depth),
            Value::Seq(seq) => {
                let brackets = match seq.kind.base() {
                    SeqKind::List => ["[", "]"],
                    SeqKind::Tuple if json => ["[", "]"],
                    _ if json => return Err(not_json()),
                    SeqKind::Tuple if seq.items.len() == 1 => ["(", ",)"],
                    SeqKind::Tuple => ["(", ")"],
                    SeqKind::View(name) => {
                        self.out.push_str(name)?;
                        ["([", "])"]
                    }
                    _ => return Err(unsupported("printing a range")),
                };
                self.items(brackets, seq.items.iter().map(|item| (None, item)), depth)
            }
            _ if json => Err(not_json()),
            Value::Undefined => self.out.push_str("Undefined"),
            // Python prints most of these with their address in memory.
            _ => Err(unsupported(format_args!("printing {}", value.kind()))),
        }
    }

    fn number(&mut self, digits: &str) -> Result<()> {
        budget::spend(NUMBER_STEPS)?;
        self.out.push_str(digits)
    }

    fn dict(&mut self, dict: &Dict, depth: usize) -> Result<()> {
        let mut pairs: Vec<_> = dict.pairs().map(|(key, item)| (Some(key), item)).collect();
        if self.json.is_some_and(|style| style.sort_keys) {
            let keys: Vec<Value> = dict.pairs().map(|(key, _)| key.clone()).collect();
            pairs = compare::sorted(&keys, false)?.into_iter().map(|at| pairs[at]).collect();
        }
        self.items(["{", "}"], pairs.into_iter(), depth)
    }

    fn items<'v>(
        &mut self,
        [open, close]: [&str; 2],
        items: impl Iterator<Item = (Option<&'v Value>, &'v Value)>,
        depth: usize,
    ) -> Result<()> {
        self.out.push_str(open)?;
        let mut is_empty = true;
        for (key, item) in items {
            match self.json {
                _ if std::mem::take(&mut is_empty) => {}
                Some(style) => self.out.push(&style.item_separator)?,
                None => self.out.push_str(", ")?,
            }
            self.new_line(depth + 1)?;
            if let Some(key) = key {
                self.key(key, depth)?;
            }
            budget::descend(|| self.value(item, depth + 1))?;
        }
        if !is_empty {
            self.new_line(depth)?;
        }
        self.out.push_str(close)
    }

    fn key(&mut self, key: &Value, depth: usize) -> Result<()> {
        let Some(style) = self.json else {
            self.value(key, depth)?;
            return self.out.push_str(": ");
        };
        // JSON has only strings for keys, so Python quotes any other scalar.
        let quote = match key {
            Value::Seq(_) => return Err(fault("cannot write a tuple as a key in JSON")),
            Value::Str(_) => "",
            _ => "\"",
        };
        self.out.push_str(quote)?;
        self.value(key, depth)?;
        self.out.push_str(quote)?;
        self.out.push(&style.key_separator)
    }

    fn new_line(&mut self, depth: usize) -> Result<()> {
        let Some(indent) = self.json.and_then(|style| style.indent.as_ref()) else {
            return Ok(());
        };
        self.out.push_str("\n")?;
        self.out.push_repeated(indent, depth)
    }

    fn string(&mut self, text: &Text) -> Result<()> {
        let json = self.json;
        let is_double = json.is_some() || (text.contains('\'') && !text.contains('"'));
        let quote = if is_double { '"' } else { '\'' };
        let escaped = text.rewritten(|_, c, out| {
            let code = u32::from(c);
            let written = match (c, json) {
                ('\n', _) => out.write_str("\\n"),
                ('\r', _) => out.write_str("\\r"),
                ('\t', _) => out.write_str("\\t"),
                _ if c == quote || c == '\\' => write!(out, "\\{c}"),
                (' '..='~', _) => out.write_char(c),
                ('\u{8}', Some(_)) => out.write_str("\\b"),
                ('\u{c}', Some(_)) => out.write_str("\\f"),
                (_, Some(style)) if c < ' ' || style.ensure_ascii => c
                    .encode_utf16(&mut [0; 2])
                    .iter()
                    .try_for_each(|unit| write!(out, "\\u{unit:04x}")),
                _ if json.is_some() || is_printable(c) => out.write_char(c),
                (..='\u{ff}', _) => write!(out, "\\x{code:02x}"),
                (..='\u{ffff}', _) => write!(out, "\\u{code:04x}"),
                _ => write!(out, "\\U{code:08x}"),
            };
            written.map_err(|error| fault(error.to_string()))
        })?;
        let quote = if is_double { "\"" } else { "'" };
        self.out.push_str(quote)?;
        self.out.push(&escaped)?;
        self.out.push_str(quote)
    }
}

/// Python's `repr` of a float, or its spelling in JSON.
pub fn float(number: f64, json: bool) -> String {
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
