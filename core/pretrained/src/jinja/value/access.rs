//! `a.b`, `a[b]` and `a[b:c]`, as Jinja's sandbox has them.

use std::rc::Rc;

use super::{SeqKind, Value, Writer};
use crate::Result;
use crate::jinja::{budget, fault, methods, unsupported};

/// Attributes of Python's numbers, ranges, views and generators.
#[rustfmt::skip]
const UNSUPPORTED: [&str; 21] = [
    "as_integer_ratio", "bit_count", "bit_length", "close", "conjugate", "denominator",
    "from_bytes", "fromhex", "hex", "imag", "is_integer", "isdisjoint", "mapping", "numerator",
    "real", "send", "start", "step", "stop", "throw", "to_bytes",
];

/// `value.name`: Python's attribute if there is one, and else the item. So `schema.items` is the
/// method even where there is such a key, and real templates depend on that.
pub fn attribute(value: &Value, name: &str) -> Result<Value> {
    let field = match (own_attribute(value, name)?, value) {
        (Some(attribute), _) => return Ok(attribute),
        (None, Value::Dict(dict)) => dict.field(name)?,
        (None, _) => None,
    };
    if field.is_some() && name.starts_with("__") && name.ends_with("__") {
        return Err(unsupported(format_args!("reading {name} as an attribute")));
    }
    Ok(field.cloned().unwrap_or_default())
}

/// Python's `getattr`. The sandbox makes a method that would change its object undefined.
pub fn own_attribute(value: &Value, name: &str) -> Result<Option<Value>> {
    if let Some(name) = methods::find(value, name)? {
        return Ok(Some(Value::Method(Rc::new((value.clone(), name)))));
    }
    Ok(match value {
        Value::Undefined => return Err(fault(format!("an undefined value has no {name:?}"))),
        Value::Namespace(fields) => fields.borrow().field(name)?.cloned(),
        Value::Seq(group) if group.kind == SeqKind::Group && name == "grouper" => {
            group.items.first().cloned()
        }
        Value::Seq(group) if group.kind == SeqKind::Group && name == "list" => {
            group.items.last().cloned()
        }
        _ if methods::would_change(value, name) => Some(Value::Undefined),
        Value::None | Value::Str(_) | Value::Dict(_) | Value::Method(_) => None,
        Value::Seq(seq) if matches!(seq.kind.base(), SeqKind::List | SeqKind::Tuple) => None,
        Value::Bool(_) | Value::Int(_) | Value::Float(_) | Value::Seq(_) | Value::Generator(_)
            if !UNSUPPORTED.contains(&name) =>
        {
            None
        }
        _ => return Err(unsupported(format_args!("reading {name:?} of {}", value.kind()))),
    })
}

/// `value[key]`: the item if there is one, and else the attribute.
pub fn item(value: &Value, key: &Value) -> Result<Value> {
    let position = key.as_int();
    let found = match (value, position) {
        (Value::Undefined, _) => return Err(fault("an undefined value has no items")),
        (Value::Dict(_), _) if is_unhashable(key) => None,
        (Value::Dict(dict), _) => dict.get(key)?.cloned(),
        (Value::Seq(seq), Some(at)) if !matches!(seq.kind, SeqKind::View(_)) => {
            let at = if at < 0 { at + seq.items.len() as i128 } else { at };
            usize::try_from(at).ok().and_then(|at| seq.items.get(at)).cloned()
        }
        (Value::Str(text), Some(at)) => {
            let skipped = usize::try_from(if at < 0 { !at } else { at }).unwrap_or(usize::MAX);
            budget::spend(skipped.min(text.len()) / 8)?;
            let mut chars = text.char_indices();
            let found = if at < 0 { chars.nth_back(skipped) } else { chars.nth(skipped) };
            let part = found.map(|(at, c)| text.part(&text[at..at + c.len_utf8()]));
            part.transpose()?.map(Value::Str)
        }
        _ => None,
    };
    Ok(match (found, key) {
        (Some(found), _) => found,
        (None, Value::Str(name)) => own_attribute(value, name)?.unwrap_or_default(),
        (None, _) => Value::Undefined,
    })
}

fn is_unhashable(key: &Value) -> bool {
    matches!(key, Value::Dict(_)) || matches!(key, Value::Seq(seq) if seq.kind == SeqKind::List)
}

/// `value[start:stop:step]`, with none for a bound that is left out.
pub fn slice(value: &Value, bounds: &[Value; 3]) -> Result<Value> {
    match value {
        Value::Seq(seq) if !matches!(seq.kind, SeqKind::View(_)) => {
            let (first, step, count) = positions(seq.items.len(), bounds)?;
            let at = |index| (first as i128 + step * index as i128) as usize;
            Value::seq(seq.kind.base(), (0..count).map(|index| Ok(seq.items[at(index)].clone())))
        }
        Value::Str(text) => {
            let length = value.length()?;
            let (first, step, count) = positions(length, bounds)?;
            if step == 1 {
                let rest = skip_chars(text, first)?;
                let part = &rest[..rest.len() - skip_chars(rest, count)?.len()];
                return text.part(part).map(Value::Str);
            }
            budget::spend(length / 4)?;
            let mut chars = text.char_indices();
            let next = || if step > 0 { chars.next() } else { chars.next_back() };
            let skipped = if step > 0 { first } else { length.saturating_sub(first + 1) };
            let chosen = std::iter::from_fn(next).skip(skipped);
            let mut writer = Writer::default();
            for (at, c) in chosen.step_by(step.unsigned_abs() as usize).take(count) {
                writer.push_part(text, &text[at..at + c.len_utf8()])?;
            }
            Ok(Value::Str(writer.finish()?.with_markup(text.is_markup)))
        }
        _ => Err(fault(format!("cannot slice {}", value.kind()))),
    }
}

/// `text` without its first `count` characters.
pub fn skip_chars(text: &str, count: usize) -> Result<&str> {
    budget::spend(count.min(text.len()) / 8)?;
    Ok(&text[text.char_indices().nth(count).map_or(text.len(), |(at, _)| at)..])
}

/// The first position of a slice of `length` items, its step, and how many it takes.
fn positions(length: usize, [start, stop, step]: &[Value; 3]) -> Result<(usize, i128, usize)> {
    let step = if matches!(step, Value::None) { 1 } else { step.index()? };
    if step == 0 {
        return Err(fault("the step of a slice cannot be zero"));
    }
    let length = length as i128;
    let (from, to) = if step > 0 { (0, length) } else { (length - 1, -1) };
    let bound = |bound: &Value, usual: i128| -> Result<i128> {
        if matches!(bound, Value::None) {
            return Ok(usual);
        }
        let at = bound.index()?;
        Ok((if at < 0 { at + length } else { at }).clamp(from.min(to), from.max(to)))
    };
    let (start, stop) = (bound(start, from)?, bound(stop, to)?);
    Ok((start.max(0) as usize, step, count_steps(start, stop, step) as usize))
}

/// The length of Python's `range(start, stop, step)`.
pub fn count_steps(start: i128, stop: i128, step: i128) -> u128 {
    ((stop - start) * step.signum()).max(0).unsigned_abs().div_ceil(step.unsigned_abs())
}
