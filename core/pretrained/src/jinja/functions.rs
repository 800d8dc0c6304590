//! The functions that every template has.

use jiff::fmt::strtime::{BrokenDownTime, Config, PosixCustom};
use jiff::{Timestamp, tz::TimeZone};

use super::arguments::{Arguments, required};
use super::value::{Origin, SeqKind, Text, Value, Writer, access, print};
use super::{budget, fault, unsupported};
use crate::{Error, Result};

/// The longest range that Jinja's sandbox allows.
const MAX_RANGE: u128 = 100_000;

/// The directives of `strftime` that jiff writes as the C library does, and the steps one is worth.
const DIRECTIVES: &str = "aAbBcCdDeFgGhHIjklmMnpPrRStTuUVwWxXyY%";
const DIRECTIVE_STEPS: usize = 16;

/// A global function.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Function {
    Dict,
    Generation,
    Namespace,
    RaiseException,
    Range,
    StrftimeNow,
    Unsupported(&'static str),
}

impl Function {
    /// What a `generation` block becomes a call of.
    pub const GENERATION: &str = "__generation__";

    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "dict" => Self::Dict,
            Self::GENERATION => Self::Generation,
            "namespace" => Self::Namespace,
            "raise_exception" => Self::RaiseException,
            "range" => Self::Range,
            "strftime_now" => Self::StrftimeNow,
            _ => {
                Self::Unsupported(["cycler", "joiner", "lipsum"].into_iter().find(|n| *n == name)?)
            }
        })
    }
}

pub fn range(arguments: Arguments) -> Result<Value> {
    let [first, second, step] = arguments.bind_positional()?;
    let first = required(first)?.index()?;
    let (start, stop) = match second {
        Some(second) => (first, second.index()?),
        None => (0, first),
    };
    let step = step.map_or(Ok(1), |step| step.index())?;
    if step == 0 {
        return Err(fault("the step of a range cannot be zero"));
    }
    let length = access::count_steps(start, stop, step);
    if length > MAX_RANGE {
        return Err(Error::limit(format!("a range is past the limit of {MAX_RANGE} items")));
    }
    Value::seq(SeqKind::Range, (0..length as i128).map(|at| Ok(Value::Int(start + at * step))))
}

pub fn raise_exception(arguments: Arguments) -> Result<Value> {
    let [message] = arguments.bind(["message"])?;
    Err(fault(&*print::str(&required(message)?)?))
}

/// `datetime.now().strftime(format)`. Python's `now` has no time zone, so it names none.
pub fn strftime(now: Timestamp, arguments: Arguments) -> Result<Value> {
    let [format] = arguments.bind(["format"])?;
    let format = required(format)?;
    let format = format.text()?;
    if budget::scan(format)?.contains('\0') {
        return Err(unsupported("a null character in a time format"));
    }
    budget::spend(DIRECTIVE_STEPS)?;
    let time = BrokenDownTime::from(&now.to_zoned_datetime(TimeZone::system()));
    let config = Config::new().custom(PosixCustom::new());

    let (mut out, mut rest) = (Writer::default(), &**format);
    while let Some(at) = rest.find('%') {
        budget::spend(DIRECTIVE_STEPS)?;
        let is_unpadded = rest[at + 1..].starts_with('-');
        let directive = rest.get(at..at + 2 + usize::from(is_unpadded)).unwrap_or("%");
        let known = if is_unpadded { "deHIjklmMSy" } else { DIRECTIVES };
        let written = match directive {
            "%Z" | "%z" => String::new(),
            "%f" => format!("{:06}", now.subsec_microsecond()),
            _ if directive.len() > 1 && directive.ends_with(|c| known.contains(c)) => {
                time.to_string_with_config(&config, directive).map_err(|e| fault(e.to_string()))?
            }
            _ => return Err(unsupported(format_args!("{directive:?} in a time format"))),
        };
        let origin = Origin::union(&format.origins()[format.range_of(directive)]);
        out.push_part(format, &rest[..at])?;
        out.push(&Text::new(&written, origin)?)?;
        rest = &rest[at + directive.len()..];
    }
    out.push_part(format, rest)?;
    out.finish().map(Value::Str)
}
