//! Equality, order and membership, as in Python.

use std::cmp::Ordering;
use std::rc::Rc;

use super::{SeqKind, Value};
use crate::Result;
use crate::jinja::{budget, fault, unsupported};

/// Python's `==`.
pub fn equal(left: &Value, right: &Value) -> Result<bool> {
    use Value::*;
    budget::spend(1)?;
    Ok(match (left, right) {
        (Undefined, Undefined) | (None, None) => true,
        (Str(a), Str(b)) => a.len() == b.len() && budget::scan(a)? == &**b,
        (Seq(a), Seq(b)) => match (a.kind.base(), b.kind.base()) {
            (SeqKind::View(_), SeqKind::View(_)) => {
                return Err(unsupported("comparing views of mappings"));
            }
            (kind, other) if kind != other || a.items.len() != b.items.len() => false,
            _ => Rc::ptr_eq(a, b) || first_difference(&a.items, &b.items)?.is_none(),
        },
        (Dict(a), Dict(b)) if Rc::ptr_eq(a, b) => true,
        (Dict(a), Dict(b)) if a.len() == b.len() => {
            for (key, value) in a.pairs() {
                if !b.get(key)?.map_or(Ok(false), |other| equal(value, other))? {
                    return Ok(false);
                }
            }
            true
        }
        (Generator(a), Generator(b)) => Rc::ptr_eq(a, b),
        (Namespace(a), Namespace(b)) => Rc::ptr_eq(a, b),
        (Function(a), Function(b)) => a == b,
        (Macro(a, first), Macro(b, second)) => (a, first) == (b, second),
        (Loop(a), Loop(b)) => a == b,
        (Method(_), Method(_)) => return Err(unsupported("comparing methods")),
        _ => order_of_numbers(left, right) == Some(Ordering::Equal),
    })
}

fn first_difference<'a>(a: &'a [Value], b: &'a [Value]) -> Result<Option<(&'a Value, &'a Value)>> {
    for (a, b) in a.iter().zip(b) {
        if !equal(a, b)? {
            return Ok(Some((a, b)));
        }
    }
    Ok(None)
}

/// Exact, also for an integer that no float can hold.
fn order_of_numbers(left: &Value, right: &Value) -> Option<Ordering> {
    let whole = |value: &Value, float: f64| value.as_int().unwrap_or(float as i128);
    let (a, b) = (left.as_float()?, right.as_float()?);
    Some(a.partial_cmp(&b)?.then_with(|| whole(left, a).cmp(&whole(right, b))))
}

/// The order that Python's `<` goes by.
pub fn order(left: &Value, right: &Value) -> Result<Ordering> {
    budget::spend(1)?;
    match (left, right) {
        (Value::Str(a), Value::Str(b)) => {
            budget::scan(if a.len() < b.len() { a } else { b })?;
            Ok(str::cmp(a, b))
        }
        (Value::Seq(a), Value::Seq(b))
            if a.kind.base() == b.kind.base()
                && matches!(a.kind.base(), SeqKind::List | SeqKind::Tuple) =>
        {
            match first_difference(&a.items, &b.items)? {
                Some((a, b)) => order(a, b),
                None => Ok(a.items.len().cmp(&b.items.len())),
            }
        }
        _ => order_of_numbers(left, right)
            .ok_or_else(|| fault(format!("cannot compare {} with {}", left.kind(), right.kind()))),
    }
}

/// Python's `item in container`.
pub fn contains(container: &Value, item: &Value) -> Result<bool> {
    match container {
        Value::Str(text) => Ok(budget::scan(text)?.contains(budget::scan(item.text()?)?)),
        Value::Dict(dict) => Ok(dict.get(item)?.is_some()),
        Value::Seq(seq) if seq.kind == SeqKind::View("dict_keys") && item.depth() > 0 => {
            Err(fault(format!("cannot look for {} among keys", item.kind())))
        }
        _ => {
            for other in container.iterate()? {
                if equal(&other?, item)? {
                    return Ok(true);
                }
            }
            Ok(false)
        }
    }
}

/// The positions of `keys` in sorted order, with equal ones as they came. It merges by hand, since
/// the standard sort cannot stop at an error.
pub fn sorted(keys: &[Value], reverse: bool) -> Result<Vec<usize>> {
    let overtakes = if reverse { Ordering::Greater } else { Ordering::Less };
    let mut positions: Vec<usize> = (0..keys.len()).collect();
    let mut run = 1;
    while run < keys.len() {
        let mut merged = Vec::with_capacity(keys.len());
        for runs in positions.chunks(2 * run) {
            let (mut left, mut right) = runs.split_at(run.min(runs.len()));
            while let (Some(&a), Some(&b)) = (left.first(), right.first()) {
                let next =
                    if order(&keys[b], &keys[a])? == overtakes { &mut right } else { &mut left };
                merged.extend(next.split_off_first());
            }
            merged.extend(left.iter().chain(right));
        }
        (positions, run) = (merged, 2 * run);
    }
    Ok(positions)
}
