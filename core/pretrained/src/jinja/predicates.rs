//! Jinja's tests, as in `a is string`.

use std::rc::Rc;

use super::arguments::{Arguments, required};
use super::methods::letters;
use super::value::{SeqKind, Value, compare, operators, print};
use super::{fault, filters, unsupported};
use crate::Result;

pub type Predicate = fn(&Value, Arguments) -> Result<bool>;

/// A test without arguments, which asks whether the value fits a pattern.
macro_rules! is {
    ($pattern:pat) => {
        |value, arguments| arguments.finish().map(|()| matches!(value, $pattern))
    };
}

/// The test that has this name.
pub fn find(name: &str) -> Result<Predicate> {
    use Value::*;
    Ok(match name {
        "defined" => |value, rest| rest.finish().map(|()| !matches!(value, Undefined)),
        "undefined" => is!(Undefined),
        "none" => is!(None),
        "boolean" => is!(Bool(_)),
        "true" => is!(Bool(true)),
        "false" => is!(Bool(false)),
        "integer" => is!(Int(_)),
        "float" => is!(Float(_)),
        "number" => is!(Bool(_) | Int(_) | Float(_)),
        "string" => is!(Str(_)),
        "mapping" => is!(Dict(_)),
        "iterable" => is!(Undefined | Str(_) | Seq(_) | Dict(_) | Generator(_) | Loop(_)),
        "callable" => is!(Undefined | Method(_) | Function(_) | Macro(..) | Loop(_)),
        "sequence" => |value, rest| rest.finish().map(|()| is_sequence(value)),
        "escaped" => |value, rest| rest.finish().map(|()| matches!(value, Str(s) if s.is_markup)),
        "lower" => {
            |value, rest| rest.finish().and_then(|()| letters::is_lower(&print::str(value)?))
        }
        "upper" => {
            |value, rest| rest.finish().and_then(|()| letters::is_upper(&print::str(value)?))
        }
        "odd" => |value, rest| rest.finish().and_then(|()| leaves(value, &Int(2), 1)),
        "even" => |value, rest| rest.finish().and_then(|()| leaves(value, &Int(2), 0)),
        "divisibleby" => |value, rest| leaves(value, &argument(rest, "num")?, 0),
        "filter" => {
            |value, rest| rest.finish().and_then(|()| Ok(filters::find(value.text()?).is_ok()))
        }
        "test" => |value, rest| rest.finish().and_then(|()| Ok(find(value.text()?).is_ok())),
        "sameas" => |value, rest| is_same(value, &argument(rest, "other")?),
        "in" => |value, rest| compare::contains(&argument(rest, "seq")?, value),
        "==" | "eq" | "equalto" => |value, rest| compare::equal(value, &rest.single()?),
        "!=" | "ne" => |value, rest| Ok(!compare::equal(value, &rest.single()?)?),
        "<" | "lt" | "lessthan" => {
            |value, rest| Ok(compare::order(value, &rest.single()?)?.is_lt())
        }
        "<=" | "le" => |value, rest| Ok(compare::order(value, &rest.single()?)?.is_le()),
        ">" | "gt" | "greaterthan" => {
            |value, rest| Ok(compare::order(value, &rest.single()?)?.is_gt())
        }
        ">=" | "ge" => |value, rest| Ok(compare::order(value, &rest.single()?)?.is_ge()),
        _ => return Err(fault(format!("unknown test {name:.64}"))),
    })
}

fn argument(arguments: Arguments, name: &str) -> Result<Value> {
    let [only] = arguments.bind([name])?;
    required(only)
}

/// Whether it has a length and items, which is all that Jinja asks.
fn is_sequence(value: &Value) -> bool {
    match value {
        Value::Seq(seq) => !matches!(seq.kind, SeqKind::View(_)),
        _ => matches!(value, Value::Undefined | Value::Str(_) | Value::Dict(_)),
    }
}

fn leaves(value: &Value, divisor: &Value, remainder: i128) -> Result<bool> {
    compare::equal(&operators::remainder(value, divisor)?, &Value::Int(remainder))
}

/// Python's `is`. Whether two equal strings, numbers or lists are one object is the interpreter's
/// own affair.
fn is_same(left: &Value, right: &Value) -> Result<bool> {
    match (left, right) {
        _ if std::mem::discriminant(left) != std::mem::discriminant(right) => Ok(false),
        (Value::None | Value::Bool(_) | Value::Int(-5..=256) | Value::Namespace(_), _) => {
            compare::equal(left, right)
        }
        (Value::Dict(a), Value::Dict(b)) => Ok(Rc::ptr_eq(a, b)),
        (Value::Seq(a), Value::Seq(b)) if Rc::ptr_eq(a, b) => Ok(true),
        _ if !compare::equal(left, right)? => Ok(false),
        _ => Err(unsupported(format_args!("`sameas` on {}", left.kind()))),
    }
}
