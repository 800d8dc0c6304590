//! The filters that give numbers.

use crate::Result;
use crate::jinja::arguments::{Arguments, is_set};
use crate::jinja::methods::letters;
use crate::jinja::value::{Value, operators};
use crate::jinja::{budget, fault, unsupported};

/// The steps that turning a float into decimals may be worth.
const DECIMAL_STEPS: usize = 256;

pub fn abs(value: &Value, arguments: Arguments) -> Result<Value> {
    arguments.finish()?;
    match *value {
        Value::Float(number) => Ok(Value::Float(number.abs())),
        _ => operators::int(value.as_int().ok_or_else(|| value.is_not("a number"))?.checked_abs()),
    }
}

/// `text` as Python reads a number: without the space around it or the `_` between its digits.
fn numeral(text: &str, radix: u32) -> Result<String> {
    if letters::chars(text)?.any(|c| !c.is_ascii() && c.is_numeric()) {
        return Err(unsupported("reading digits other than 0 to 9"));
    }
    let is_digit = |c: char| c.is_digit(radix);
    let text = text.trim();
    let joins_digits =
        |at: usize| text[..at].ends_with(is_digit) && text[at + 1..].starts_with(is_digit);
    let kept = text.char_indices().filter(|&(at, c)| c != '_' || !joins_digits(at));
    Ok(kept.map(|(_, c)| c).collect())
}

/// Python's `float(value)`, or nothing where that raises an error that Jinja catches.
fn to_float(value: &Value) -> Result<Option<f64>> {
    match value {
        Value::Undefined => Err(value.is_not("a number")),
        Value::Str(text) => Ok(numeral(text, 10)?.parse().ok()),
        _ => Ok(value.as_float()),
    }
}

pub fn float(value: &Value, arguments: Arguments) -> Result<Value> {
    let [default] = arguments.bind(["default"])?;
    Ok(to_float(value)?.map(Value::Float).or(default).unwrap_or(Value::Float(0.0)))
}

pub fn int(value: &Value, arguments: Arguments) -> Result<Value> {
    use std::num::IntErrorKind::{NegOverflow, PosOverflow};
    let [default, base] = arguments.bind(["default", "base"])?;
    if let Some(number) = value.as_int() {
        return Ok(Value::Int(number));
    }
    if let Value::Str(text) = value {
        let (radix, prefix) = match base.map_or(Ok(10), |base| base.index())? {
            2 => (2, "0b"),
            8 => (8, "0o"),
            16 => (16, "0x"),
            radix @ 3..=36 => (radix as u32, ""),
            _ => return Err(unsupported("a base outside 2 to 36")),
        };
        let numeral = numeral(text, radix)?.to_ascii_lowercase();
        let unsigned = numeral.trim_start_matches(['+', '-']);
        let digits = match unsigned.strip_prefix(prefix).filter(|_| !prefix.is_empty()) {
            Some(digits) if !digits.starts_with(['+', '-']) => {
                digits.strip_prefix('_').unwrap_or(digits)
            }
            _ => unsigned,
        };
        let signed = [&numeral[..numeral.len() - unsigned.len()], digits].concat();
        match i128::from_str_radix(&signed, radix) {
            Ok(number) => return Ok(Value::Int(number)),
            Err(error) if matches!(error.kind(), PosOverflow | NegOverflow) => {
                return operators::int(None);
            }
            Err(_) => {}
        }
    }
    match to_float(value)? {
        Some(number) if number.is_finite() || (number.is_infinite() && value.text().is_err()) => {
            operators::truncate(number)
        }
        _ => Ok(default.unwrap_or(Value::Int(0))),
    }
}

pub fn round(value: &Value, arguments: Arguments) -> Result<Value> {
    let [precision, method] = arguments.bind(["precision", "method"])?;
    let precision = precision.unwrap_or(Value::Int(0));
    let direct = match method.as_ref().map(Value::text).transpose()?.map(|method| &**method) {
        None | Some("common") => return round_to_even(value, precision.index()?),
        Some("ceil") => f64::ceil,
        Some("floor") => f64::floor,
        Some(_) => return Err(fault("the method of round must be common, ceil or floor")),
    };
    value.as_float().ok_or_else(|| value.is_not("a number"))?;
    let scale = operators::power(&Value::Int(10), &precision)?;
    let whole = match operators::multiply(value, &scale)? {
        Value::Float(scaled) => operators::truncate(direct(scaled))?,
        scaled => scaled,
    };
    operators::divide(&whole, &scale)
}

/// Python's `round(value, decimals)`.
fn round_to_even(value: &Value, decimals: i128) -> Result<Value> {
    match (value, value.as_int(), decimals) {
        (_, Some(number), 0..) => Ok(Value::Int(number)),
        (_, Some(number), -18..0) => {
            let unit = 10_i128.pow(decimals.unsigned_abs() as u32);
            let (units, rest) = (number.div_euclid(unit), number.rem_euclid(unit));
            let goes_up = 2 * rest + units.rem_euclid(2) > unit;
            operators::int((units + i128::from(goes_up)).checked_mul(unit))
        }
        (&Value::Float(number), _, 0..=32) => {
            budget::spend(DECIMAL_STEPS)?;
            Ok(Value::Float(format!("{number:.*}", decimals as usize).parse().unwrap_or(number)))
        }
        _ => Err(unsupported(format_args!("rounding {} to {decimals} decimals", value.kind()))),
    }
}

pub fn filesizeformat(value: &Value, arguments: Arguments) -> Result<Value> {
    let [binary] = arguments.bind(["binary"])?;
    let bytes = to_float(value)?.filter(|bytes| bytes.abs() < 1e18);
    let bytes = bytes.ok_or_else(|| value.is_not("a number of bytes"))?;
    let (base, units) = match is_set(binary) {
        true => (1024_f64, ["KiB", "MiB", "GiB", "TiB", "PiB"]),
        false => (1000_f64, ["kB", "MB", "GB", "TB", "PB"]),
    };
    budget::spend(DECIMAL_STEPS)?;
    let next_sizes = (2..).map(|power| base.powi(power));
    Value::string(&match next_sizes.zip(units).find(|&(next, _)| bytes < next) {
        _ if bytes == 1.0 => "1 Byte".to_owned(),
        Some((next, unit)) if bytes >= base => format!("{:.1} {unit}", base * bytes / next),
        _ => format!("{} Bytes", bytes as i64),
    })
}
