//! Python's two ways to format a string: `'%s' % a` and `'{}'.format(a)`.
//!
//! Both read each field into a [`Layout`], which writes the value.

mod layout;

use self::layout::{Align, Layout};
use super::value::{Origin, SeqKind, Text, Value, Writer, access, operators, print};
use super::{budget, fault, unsupported};
use crate::Result;

/// The steps that reading and writing one field is worth.
const FIELD_STEPS: usize = 16;

/// Takes one of `options` off the front of `rest`.
fn take(rest: &mut &str, options: &str) -> Option<char> {
    let first = rest.chars().next().filter(|&c| options.contains(c))?;
    *rest = &rest[first.len_utf8()..];
    Some(first)
}

/// Takes a number off the front of `rest`. No text could fill one that is too large to parse.
fn take_number(rest: &mut &str) -> Option<usize> {
    let after = rest.trim_start_matches(|c: char| c.is_ascii_digit());
    let digits = &rest[..rest.len() - after.len()];
    *rest = after;
    (!digits.is_empty()).then(|| digits.parse().unwrap_or(usize::MAX))
}

/// `pattern % values`.
pub fn percent(pattern: &Text, values: &Value) -> Result<Text> {
    if pattern.is_markup {
        return Err(unsupported("formatting a string marked safe"));
    }
    let (positional, is_subscriptable) = match values {
        Value::Seq(seq) => match seq.kind {
            SeqKind::Tuple | SeqKind::Group => (&seq.items[..], false),
            kind => (std::slice::from_ref(values), !matches!(kind, SeqKind::View(_))),
        },
        _ => (std::slice::from_ref(values), matches!(values, Value::Dict(_) | Value::Undefined)),
    };
    let mut positional = positional.iter();
    let missing = || fault("not enough arguments for the format string");

    let (mut out, mut rest) = (Writer::default(), budget::scan(pattern)?);
    while let Some((before, field)) = rest.split_once('%') {
        budget::spend(FIELD_STEPS)?;
        out.push_part(pattern, before)?;
        rest = field;
        if take(&mut rest, "%").is_some() {
            out.push_part(pattern, &field[..1])?;
            continue;
        }
        let mut named = None;
        if take(&mut rest, "(").is_some() {
            let closed = rest.split_once(')').filter(|(name, _)| !name.contains('('));
            let (name, after) = closed.ok_or_else(|| fault("a format key is not closed"))?;
            (named, rest, positional) = (Some(named_value(values, name)?), after, [].iter());
        }

        let mut layout = Layout { align: Some(Align::Right), ..Layout::default() };
        let mut zero_fills = false;
        while let Some(flag) = take(&mut rest, "-+ #0") {
            match flag {
                '-' => layout.align = Some(Align::Left),
                '#' => layout.is_alternate = true,
                '0' => zero_fills = true,
                sign => layout.sign = layout.sign.max(Some(sign)),
            }
        }
        let mut number = |rest: &mut &str| -> Result<usize> {
            match take(rest, "*") {
                Some(_) => usize::try_from(positional.next().ok_or_else(missing)?.index()?)
                    .map_err(|_| unsupported("a negative width")),
                None => Ok(take_number(rest).unwrap_or(0)),
            }
        };
        layout.width = number(&mut rest)?;
        layout.precision = take(&mut rest, ".").map(|_| number(&mut rest)).transpose()?;
        take(&mut rest, "hlL");
        let kind = take(&mut rest, "srcdiuoxXeEfFgG")
            .ok_or_else(|| fault("a `%` in the format string has no known type"))?;
        let value = named.as_ref().or_else(|| positional.next()).ok_or_else(missing)?;
        write_percent_field(&mut out, layout, zero_fills, kind, value)?;
    }
    if positional.next().is_some() && !is_subscriptable {
        return Err(fault("the format string does not use all its arguments"));
    }
    out.push_part(pattern, rest)?;
    out.finish()
}

fn write_percent_field(
    out: &mut Writer,
    mut layout: Layout,
    zero_fills: bool,
    kind: char,
    value: &Value,
) -> Result<()> {
    match kind {
        's' => return layout.write_text(out, &print::str(value)?),
        'r' => return layout.write_text(out, &print::repr(value)?),
        'c' if value.text().is_ok() && value.length()? == 1 => {
            return Layout { precision: None, ..layout }.write_text(out, value.text()?);
        }
        // A character that is made from a number would have no origin.
        'c' => return Err(unsupported("%c for anything but one character")),
        _ => {}
    }
    if zero_fills && layout.align == Some(Align::Right) {
        layout.fill = Some(Text::new("0", Origin::TEMPLATE)?);
        layout.align = Some(Align::AfterSign);
    }
    let not_a_number = || value.is_not("a number that fits the format");
    let whole = match (kind, value) {
        ('d' | 'i' | 'u', &Value::Float(number)) => operators::truncate(number)?.as_int(),
        ('d' | 'i' | 'u' | 'o' | 'x' | 'X', _) => value.as_int(),
        _ => {
            return layout.write_float(out, value.as_float().ok_or_else(not_a_number)?, Some(kind));
        }
    };
    layout.write_int(out, whole.ok_or_else(not_a_number)?, kind)
}

fn named_value(values: &Value, name: &str) -> Result<Value> {
    let Value::Dict(dict) = values else { return Err(values.is_not("a mapping to format with")) };
    dict.field(name)?.cloned().ok_or_else(|| fault(format!("there is no {name:?} to format")))
}

/// `pattern.format(*positional, **named)`.
pub fn braces(pattern: &Text, positional: &[Value], named: &Value) -> Result<Text> {
    Fields { positional, named, next: 0, is_numbered: false }.fill(pattern, pattern, true)
}

/// The values that the fields in braces name.
struct Fields<'a> {
    positional: &'a [Value],
    named: &'a Value,
    /// The position that `{}` stands for, and whether any field has given its own.
    next: usize,
    is_numbered: bool,
}

impl Fields<'_> {
    /// Fills in the fields of `part`, which is a slice of `pattern`.
    fn fill(&mut self, pattern: &Text, part: &str, may_nest: bool) -> Result<Text> {
        let (mut out, mut rest) = (Writer::default(), part);
        budget::spend(1 + part.len() / 4)?;
        while let Some(at) = rest.find(['{', '}']) {
            budget::spend(FIELD_STEPS)?;
            let (brace, after) = (&rest[at..=at], &rest[at + 1..]);
            if after.starts_with(brace) {
                out.push_part(pattern, &rest[..=at])?;
                rest = &after[1..];
                continue;
            }
            let mut open = 1;
            let end = after.find(|c| {
                open += i32::from(c == '{') - i32::from(c == '}');
                open == 0
            });
            let unmatched = || fault(format!("the format string has a single `{brace}`"));
            let end = end.filter(|_| brace == "{").ok_or_else(unmatched)?;
            out.push_part(pattern, &rest[..at])?;
            self.write_field(&mut out, pattern, &after[..end], may_nest)?;
            rest = &after[end + 1..];
        }
        out.push_part(pattern, rest)?;
        out.finish()
    }

    fn write_field(
        &mut self,
        out: &mut Writer,
        pattern: &Text,
        field: &str,
        may_nest: bool,
    ) -> Result<()> {
        let (field, spec) = field.split_once(':').unwrap_or((field, &field[field.len()..]));
        let value = match field.split_once('!') {
            None => self.value(field)?,
            Some((path, "s")) => Value::Str(print::str(&self.value(path)?)?),
            Some((path, "r")) => Value::Str(print::repr(&self.value(path)?)?),
            Some((_, other)) => return Err(unsupported(format_args!("the conversion !{other}"))),
        };
        if !may_nest && spec.contains('{') {
            return Err(fault("the format string nests its fields too deeply"));
        }
        let spec = budget::descend(|| self.fill(pattern, spec, false))?;
        if spec.is_empty() {
            out.push(&print::str(&value)?)
        } else {
            layout::write(out, &value, &spec)
        }
    }

    /// The value at a path such as `0`, `name.field` or `name[key]`.
    fn value(&mut self, path: &str) -> Result<Value> {
        let end = |rest: &str| rest.find(['.', '[']).unwrap_or(rest.len());
        let (first, mut rest) = path.split_at(end(path));
        let number = |text: &str| text.parse::<usize>().ok().filter(|_| !text.starts_with('+'));
        let position = if path.is_empty() {
            self.next += 1;
            Some(self.next - 1)
        } else {
            self.is_numbered |= number(path).is_some();
            number(first)
        };
        if self.is_numbered && self.next > 0 {
            return Err(fault("the format string numbers some fields and not others"));
        }
        let missing = || fault("not enough arguments for the format string");
        let mut value = match position {
            Some(at) => self.positional.get(at).ok_or_else(missing)?.clone(),
            None => named_value(self.named, first)?,
        };
        while let Some(mark) = take(&mut rest, ".[") {
            budget::spend(FIELD_STEPS)?;
            let (name, after) = match mark {
                '.' => rest.split_at(end(rest)),
                _ => rest.split_once(']').unwrap_or_default(),
            };
            value = match (mark, number(name)) {
                _ if name.is_empty() => return Err(fault("a field of the format string is empty")),
                ('.', _) => access::attribute(&value, name)?,
                (_, Some(at)) => access::item(&value, &Value::count(at))?,
                (_, None) => access::item(&value, &Value::string(name)?)?,
            };
            rest = after;
        }
        if rest.is_empty() { Ok(value) } else { Err(fault("a field goes on after its `]`")) }
    }
}
