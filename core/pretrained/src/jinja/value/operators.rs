//! Python's arithmetic, on numbers, strings and lists.

use super::{Seq, SeqKind, Value, Writer, print};
use crate::jinja::{fault, format, unsupported};
use crate::{Error, Result};

/// Up to here, a float holds every integer.
const EXACT_IN_FLOAT: u128 = 1 << 53;

/// Two numbers, as one type.
enum Numbers {
    Ints(i128, i128),
    Floats(f64, f64),
}

fn numbers(verb: &str, left: &Value, right: &Value) -> Result<Numbers> {
    match (left.as_int().zip(right.as_int()), left.as_float().zip(right.as_float())) {
        (Some((a, b)), _) => Ok(Numbers::Ints(a, b)),
        (_, Some((a, b))) => Ok(Numbers::Floats(a, b)),
        _ => Err(fault(format!("cannot {verb} {} and {}", left.kind(), right.kind()))),
    }
}

fn dividend_and_divisor(left: &Value, right: &Value) -> Result<Numbers> {
    let numbers = numbers("divide", left, right)?;
    if right.is_true() { Ok(numbers) } else { Err(fault("cannot divide by zero")) }
}

fn overflow() -> Error {
    unsupported("an integer of more than 127 bits")
}

/// The result of a checked operation.
pub fn int(result: Option<i128>) -> Result<Value> {
    result.map(Value::Int).ok_or_else(overflow)
}

/// Python's `int(number)`.
pub fn truncate(number: f64) -> Result<Value> {
    int((number.abs() < i128::MAX as f64).then_some(number as i128))
}

fn is_list_or_tuple(seq: &Seq) -> bool {
    matches!(seq.kind.base(), SeqKind::List | SeqKind::Tuple)
}

pub fn add(left: Value, right: &Value) -> Result<Value> {
    match (left, right) {
        // Adding plain text to markup escapes it, even with autoescaping off.
        (Value::Str(a), Value::Str(b)) if a.is_markup || b.is_markup => {
            Ok(Value::Str(print::html(&a)?.followed_by(&print::html(b)?)?.with_markup(true)))
        }
        (Value::Str(a), Value::Str(b)) => a.followed_by(b).map(Value::Str),
        (Value::Seq(a), Value::Seq(b))
            if is_list_or_tuple(&a) && a.kind.base() == b.kind.base() =>
        {
            Value::seq(a.kind.base(), a.items.iter().chain(&b.items).cloned().map(Ok))
        }
        (left, _) => match numbers("add", &left, right)? {
            Numbers::Ints(a, b) => int(a.checked_add(b)),
            Numbers::Floats(a, b) => Ok(Value::Float(a + b)),
        },
    }
}

pub fn subtract(left: &Value, right: &Value) -> Result<Value> {
    match numbers("subtract", left, right)? {
        Numbers::Ints(a, b) => int(a.checked_sub(b)),
        Numbers::Floats(a, b) => Ok(Value::Float(a - b)),
    }
}

pub fn negate(value: &Value) -> Result<Value> {
    match *value {
        Value::Float(number) => Ok(Value::Float(-number)),
        _ => int(value.as_int().ok_or_else(|| value.is_not("a number"))?.checked_neg()),
    }
}

pub fn multiply(left: &Value, right: &Value) -> Result<Value> {
    match (left, right) {
        (Value::Str(text), times) | (times, Value::Str(text)) => {
            let mut writer = Writer::default();
            writer.push_repeated(text, times.size()?)?;
            Ok(Value::Str(writer.finish()?.with_markup(text.is_markup)))
        }
        (Value::Seq(seq), times) | (times, Value::Seq(seq)) if is_list_or_tuple(seq) => {
            let length = seq.items.len().saturating_mul(times.size()?);
            Value::seq(seq.kind.base(), seq.items.iter().cycle().take(length).cloned().map(Ok))
        }
        _ => match numbers("multiply", left, right)? {
            Numbers::Ints(a, b) => int(a.checked_mul(b)),
            Numbers::Floats(a, b) => Ok(Value::Float(a * b)),
        },
    }
}

pub fn divide(left: &Value, right: &Value) -> Result<Value> {
    match dividend_and_divisor(left, right)? {
        Numbers::Ints(a, b) if a.unsigned_abs().max(b.unsigned_abs()) > EXACT_IN_FLOAT => {
            Err(unsupported("`/` on an integer of more than 53 bits"))
        }
        Numbers::Ints(a, b) => Ok(Value::Float(a as f64 / b as f64)),
        Numbers::Floats(a, b) => Ok(Value::Float(a / b)),
    }
}

/// Python's `divmod`: the quotient is rounded down, and the remainder has the divisor's sign.
fn divmod(left: &Value, right: &Value) -> Result<(Value, Value)> {
    Ok(match dividend_and_divisor(left, right)? {
        Numbers::Ints(a, b) => match (a.checked_div(b).ok_or_else(overflow)?, a % b) {
            (whole, rest) if rest != 0 && (rest < 0) != (b < 0) => {
                (Value::Int(whole - 1), Value::Int(rest + b))
            }
            (whole, rest) => (Value::Int(whole), Value::Int(rest)),
        },
        Numbers::Floats(a, b) => {
            let (mut whole, mut rest) = ((a - a % b) / b, a % b);
            if rest != 0.0 && (rest < 0.0) != (b < 0.0) {
                (whole, rest) = (whole - 1.0, rest + b);
            }
            let whole = whole.floor() + f64::from(whole - whole.floor() > 0.5);
            (Value::Float(whole.copysign(a / b)), Value::Float(rest.copysign(b)))
        }
    })
}

pub fn floor_divide(left: &Value, right: &Value) -> Result<Value> {
    Ok(divmod(left, right)?.0)
}

pub fn remainder(left: &Value, right: &Value) -> Result<Value> {
    match left {
        Value::Str(pattern) => format::percent(pattern, right).map(Value::Str),
        _ => Ok(divmod(left, right)?.1),
    }
}

pub fn power(left: &Value, right: &Value) -> Result<Value> {
    let result = match numbers("take a power of", left, right)? {
        Numbers::Ints(a, b) if b >= 0 => {
            return int(u32::try_from(b).ok().and_then(|b| a.checked_pow(b)));
        }
        Numbers::Ints(a, b) => (a as f64).powf(b as f64),
        Numbers::Floats(a, b) => a.powf(b),
    };
    if result.is_finite() {
        Ok(Value::Float(result))
    } else {
        Err(fault("the power is not a finite real number"))
    }
}
