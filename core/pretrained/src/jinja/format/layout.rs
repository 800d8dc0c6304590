//! How one value is laid out in a field: Python's format specification.

use super::{take, take_number};
use crate::Result;
use crate::jinja::methods::string::first_chars;
use crate::jinja::value::{Origin, Text, Value, Writer, print};
use crate::jinja::{budget, fault, unsupported};

/// A float has no more decimals than this.
const MAX_PRECISION: usize = 1100;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Align {
    Left,
    Right,
    Center,
    AfterSign,
}

#[derive(Default)]
pub struct Layout {
    pub fill: Option<Text>,
    pub align: Option<Align>,
    pub sign: Option<char>,
    pub is_alternate: bool,
    pub width: usize,
    pub grouping: Option<char>,
    /// The most characters of a text, the fewest digits of an integer, or those of a float.
    pub precision: Option<usize>,
}

/// Writes Python's `format(value, spec)`, for a `spec` that is not empty.
pub fn write(out: &mut Writer, value: &Value, spec: &Text) -> Result<()> {
    let (mut layout, mut rest) = (Layout::default(), &**spec);
    if let Some((at, '<' | '>' | '^' | '=')) = rest.char_indices().nth(1) {
        (layout.fill, rest) = (Some(spec.part(&rest[..at])?), &rest[at..]);
    }
    layout.align = take(&mut rest, "<>^=").map(|mark| match mark {
        '<' => Align::Left,
        '>' => Align::Right,
        '^' => Align::Center,
        _ => Align::AfterSign,
    });
    layout.sign = take(&mut rest, "+- ");
    layout.is_alternate = take(&mut rest, "#").is_some();
    if layout.fill.is_none() && take(&mut rest, "0").is_some() {
        layout.fill = Some(Text::new("0", Origin::TEMPLATE)?);
        layout.align = layout.align.or(value.as_float().map(|_| Align::AfterSign));
    }
    layout.width = take_number(&mut rest).unwrap_or(0);
    layout.grouping = take(&mut rest, ",_");
    let invalid = || fault(format!("cannot format {} as {:?}", value.kind(), &**spec));
    if take(&mut rest, ".").is_some() {
        layout.precision = Some(take_number(&mut rest).ok_or_else(invalid)?);
    }
    let kind = take(&mut rest, "sbdoxXeEfFgG%");

    let is_for_numbers = layout.sign.or(layout.grouping).is_some()
        || layout.is_alternate
        || layout.align == Some(Align::AfterSign);
    let is_for_ints = layout.precision.is_none()
        && (layout.grouping != Some(',') || matches!(kind, None | Some('d')));
    match (value, value.as_int(), value.as_float(), kind) {
        _ if !rest.is_empty() => Err(invalid()),
        (Value::Str(text), .., None | Some('s')) if !is_for_numbers && !text.is_markup => {
            layout.write_text(out, text)
        }
        (_, Some(number), _, None | Some('b' | 'd' | 'o' | 'x' | 'X')) if is_for_ints => {
            layout.write_int(out, number, kind.unwrap_or('d'))
        }
        (_, None, Some(number), None)
        | (_, _, Some(number), Some('e' | 'E' | 'f' | 'F' | 'g' | 'G' | '%')) => {
            layout.write_float(out, number, kind)
        }
        _ => Err(invalid()),
    }
}

impl Layout {
    pub fn write_text(&self, out: &mut Writer, text: &Text) -> Result<()> {
        let kept = self.precision.map_or(Ok(&**text), |count| first_chars(text, count))?;
        self.pad(out, "", &text.part(kept)?, Align::Left)
    }

    pub fn write_int(&self, out: &mut Writer, number: i128, kind: char) -> Result<()> {
        let (size, least) = (number.unsigned_abs(), self.digits(0)?);
        let (prefix, digits, group) = match kind {
            'b' => ("0b", format!("{size:0least$b}"), 4),
            'o' => ("0o", format!("{size:0least$o}"), 4),
            'x' => ("0x", format!("{size:0least$x}"), 4),
            'X' => ("0X", format!("{size:0least$X}"), 4),
            _ => ("", format!("{size:0least$}"), 3),
        };
        let prefix = if self.is_alternate { prefix } else { "" };
        self.write_number(out, number < 0, prefix, (&digits, ""), group)
    }

    /// Without a `kind`, this is like `g`, but keeps a digit after the point.
    pub fn write_float(&self, out: &mut Writer, number: f64, kind: Option<char>) -> Result<()> {
        let size = if kind == Some('%') { number.abs() * 100.0 } else { number.abs() };
        let digits = self.digits(6)?;
        // The exact decimals of a float take long arithmetic.
        budget::spend(64 + 8 * digits + size.log10().clamp(0.0, 308.0) as usize * 8)?;
        let (mut mantissa, exponent) = match kind.map(|kind| kind.to_ascii_lowercase()) {
            _ if !size.is_finite() => return Err(unsupported("formatting infinity or NaN")),
            Some('f' | '%') => (format!("{size:.digits$}"), None),
            Some('e') => scientific(size, digits),
            None if self.precision.is_none() => split_exponent(&print::float(size, false)),
            _ => self.general(size, digits.max(1), kind.is_none()),
        };
        if self.is_alternate && !mantissa.contains('.') {
            mantissa.push('.');
        }
        let (whole, fraction) = mantissa.split_at(mantissa.find('.').unwrap_or(mantissa.len()));
        let tail = match (exponent, kind) {
            (Some(exponent), Some('E' | 'G')) => format!("{fraction}E{exponent:+03}"),
            (Some(exponent), _) => format!("{fraction}e{exponent:+03}"),
            (None, Some('%')) => format!("{fraction}%"),
            (None, _) => fraction.to_owned(),
        };
        self.write_number(out, number.is_sign_negative(), "", (whole, &tail), 3)
    }

    fn digits(&self, usual: usize) -> Result<usize> {
        match self.precision.unwrap_or(usual) {
            digits @ ..=MAX_PRECISION => budget::spend(digits).map(|()| digits),
            _ => Err(unsupported(format_args!("a precision above {MAX_PRECISION}"))),
        }
    }

    /// `size` to some significant `digits`, with an exponent only if it is very large or small.
    fn general(&self, size: f64, digits: usize, keeps_point: bool) -> (String, Option<i32>) {
        let (mut mantissa, mut exponent) = scientific(size, digits - 1);
        let plain = -4..digits as i32 - i32::from(keeps_point);
        if let Some(power) = exponent.take_if(|power| plain.contains(power)) {
            mantissa = format!("{size:.*}", (digits as i32 - 1 - power) as usize);
        }
        if !self.is_alternate && mantissa.contains('.') {
            mantissa.truncate(mantissa.trim_end_matches('0').trim_end_matches('.').len());
        }
        if keeps_point && exponent.is_none() && !mantissa.contains('.') {
            mantissa.push_str(".0");
        }
        (mantissa, exponent)
    }

    fn write_number(
        &self,
        out: &mut Writer,
        is_negative: bool,
        prefix: &str,
        (whole, tail): (&str, &str),
        group: usize,
    ) -> Result<()> {
        let zero_fills = self.align == Some(Align::AfterSign) && self.fill.as_deref() == Some("0");
        if zero_fills && self.grouping.is_some() {
            return Err(unsupported("filling grouped digits with zeros"));
        }
        let sign = if is_negative { Some('-') } else { self.sign.filter(|&sign| sign != '-') };
        let head: String = sign.into_iter().chain(prefix.chars()).collect();
        let mut body = String::new();
        for (at, digit) in whole.char_indices() {
            body.extend(self.grouping.filter(|_| at > 0 && (whole.len() - at) % group == 0));
            body.push(digit);
        }
        self.pad(out, &head, &Text::new(&(body + tail), Origin::TEMPLATE)?, Align::Right)
    }

    /// Writes the sign and prefix that are `head`, then `body`, filled up to the width.
    fn pad(&self, out: &mut Writer, head: &str, body: &Text, usual: Align) -> Result<()> {
        let room = self.width.saturating_sub(head.len() + budget::scan(body)?.chars().count());
        let (before, between) = match self.align.unwrap_or(usual) {
            Align::Left => (0, 0),
            Align::Right => (room, 0),
            Align::Center => (room / 2, 0),
            Align::AfterSign => (0, room),
        };
        let fill = self.fill.clone().map_or_else(|| Text::new(" ", Origin::TEMPLATE), Ok)?;
        out.push_repeated(&fill, before)?;
        out.push_str(head)?;
        out.push_repeated(&fill, between)?;
        out.push(body)?;
        out.push_repeated(&fill, room - before - between)
    }
}

fn scientific(size: f64, decimals: usize) -> (String, Option<i32>) {
    split_exponent(&format!("{size:.decimals$e}"))
}

fn split_exponent(number: &str) -> (String, Option<i32>) {
    let (mantissa, exponent) = number.split_once('e').unwrap_or((number, ""));
    (mantissa.to_owned(), exponent.parse().ok())
}
