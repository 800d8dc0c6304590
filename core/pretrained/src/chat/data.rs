//! Reads a conversation's JSON, and makes of it the values that a template sees.
//!
//! Floats are parsed here rather than by serde_json, whose default parsing may be off in the last
//! digit: the engine needs it so, and a template must print the number that it was given.

use std::fmt;

use indexmap::IndexMap;
use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use tokenloom_engine::limits;

use crate::jinja::{MAX_DEPTH, Origin, Text, Value};
use crate::{Error, Result};

/// A JSON object, with the order of its keys.
pub type Fields = IndexMap<String, Data, foldhash::fast::RandomState>;

/// A JSON value, with its numbers as Python reads them.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Data {
    #[default]
    Null,
    Bool(bool),
    Int(i128),
    Float(f64),
    Str(String),
    List(Vec<Data>),
    Map(Fields),
    /// Only [`Data::untag`] makes this and the next, which JSON has no spelling for.
    Tuple(Vec<Data>),
    /// A mapping with a key that is not a string.
    Pairs(Vec<(Data, Data)>),
}

impl From<&str> for Data {
    fn from(text: &str) -> Self {
        Self::Str(text.to_owned())
    }
}

impl Data {
    /// The value that `json` spells.
    pub fn parse(json: &str) -> Result<Self> {
        let mut reading = Reading { rest: json, numbers_passed: 0, depth: 0, past_limit: None };
        let mut source = serde_json::Deserializer::from_str(json);
        let data = reading.deserialize(&mut source).and_then(|data| source.end().map(|()| data));
        let not_json = |error| Error::option(format!("the chat is not JSON: {error}"));
        data.map_err(|error| reading.past_limit.unwrap_or_else(|| not_json(error)))
    }

    /// Makes a tuple of each `{"$tuple": [item, ...]}` in this, and a mapping of each
    /// `{"$dict": [key, value, ...]}`.
    pub fn untag(&mut self) {
        match self {
            Self::List(items) => items.iter_mut().for_each(Self::untag),
            Self::Map(fields) => {
                fields.values_mut().for_each(Self::untag);
                if fields.len() == 1
                    && let Some((tag, Self::List(items))) = fields.first_mut()
                {
                    match tag.as_str() {
                        "$tuple" => *self = Self::Tuple(std::mem::take(items)),
                        "$dict" => *self = Self::mapping(std::mem::take(items)),
                        _ => {}
                    }
                }
            }
            _ => {}
        }
    }

    fn mapping(keys_and_values: Vec<Self>) -> Self {
        let mut rest = keys_and_values.into_iter();
        let pairs: Vec<_> = std::iter::from_fn(|| rest.next().zip(rest.next())).collect();
        if pairs.iter().any(|(key, _)| key.as_str().is_none()) {
            return Self::Pairs(pairs);
        }
        let named = |(key, value): (Self, Self)| Some((key.as_str()?.to_owned(), value));
        Self::Map(pairs.into_iter().filter_map(named).collect())
    }

    pub fn map<const N: usize>(pairs: [(&str, Self); N]) -> Self {
        Self::Map(pairs.into_iter().map(|(key, value)| (key.to_owned(), value)).collect())
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::Str(text) = self { Some(text) } else { None }
    }

    pub fn as_string_mut(&mut self) -> Option<&mut String> {
        if let Self::Str(text) = self { Some(text) } else { None }
    }

    /// Of a tool call, the mapping with its name and arguments: its `function`, or else itself.
    pub fn function_mut(&mut self) -> &mut Self {
        if !matches!(self, Self::Map(fields) if fields.contains_key("function")) {
            return self;
        }
        self.field_mut("function").expect("it has that field")
    }

    pub fn field_mut(&mut self, name: &str) -> Option<&mut Self> {
        if let Self::Map(fields) = self { fields.get_mut(name) } else { None }
    }

    /// What an error calls this kind of value.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "a boolean",
            Self::Int(_) | Self::Float(_) => "a number",
            Self::Str(_) => "a string",
            Self::List(_) => "a list",
            Self::Map(_) | Self::Pairs(_) => "a mapping",
            Self::Tuple(_) => "a tuple",
        }
    }

    /// This as a template sees it, with every string in it from `origin`.
    pub fn traced(&self, origin: Origin) -> Result<Value> {
        Ok(match self {
            Self::Null => Value::None,
            Self::Bool(flag) => Value::Bool(*flag),
            Self::Int(number) => Value::Int(*number),
            Self::Float(number) => Value::Float(*number),
            Self::Str(text) => Value::Str(Text::new(text, origin)?),
            Self::List(items) => Value::list(items.iter().map(|item| item.traced(origin)))?,
            Self::Map(fields) => {
                Value::dict(traced_pairs(fields, origin, |_, v| v.traced(origin)))?
            }
            Self::Tuple(items) => Value::tuple(items.iter().map(|item| item.traced(origin)))?,
            Self::Pairs(pairs) => Value::dict(
                pairs.iter().map(|(key, value)| Ok((key.traced(origin)?, value.traced(origin)?))),
            )?,
        })
    }
}

/// Each key, from `origin`, with what `trace` makes of its value.
pub fn traced_pairs(
    fields: &Fields,
    origin: Origin,
    trace: impl Fn(&str, &Data) -> Result<Value>,
) -> impl Iterator<Item = Result<(Value, Value)>> {
    fields
        .iter()
        .map(move |(key, item)| Ok((Value::Str(Text::new(key, origin)?), trace(key, item)?)))
}

/// One pass of serde_json over a text. The text is searched for a number only if that is a float.
struct Reading<'a> {
    /// What follows the last float, and how many other numbers serde_json has met in that.
    rest: &'a str,
    numbers_passed: usize,
    depth: usize,
    past_limit: Option<Error>,
}

impl<'a> Reading<'a> {
    fn fail<T, E: de::Error>(&mut self, limit: Error) -> Result<T, E> {
        Err(E::custom(self.past_limit.insert(limit)))
    }

    /// Passes the next number in `rest`, which is valid JSON that far, and gives its spelling.
    fn next_number(&mut self) -> &'a str {
        let (mut is_quoted, mut is_escaped) = (false, false);
        let start = self.rest.bytes().position(|byte| {
            is_quoted ^= byte == b'"' && !is_escaped;
            is_escaped = byte == b'\\' && !is_escaped;
            !is_quoted && (byte == b'-' || byte.is_ascii_digit())
        });
        let from = &self.rest[start.unwrap_or(self.rest.len())..];
        self.rest = from.trim_start_matches(|c: char| c.is_ascii_digit() || "+-.eE".contains(c));
        &from[..from.len() - self.rest.len()]
    }
}

impl<'de> DeserializeSeed<'de> for &mut Reading<'_> {
    type Value = Data;

    fn deserialize<D: de::Deserializer<'de>>(self, source: D) -> Result<Data, D::Error> {
        let what = "the depth to which the chat is nested";
        if let Err(limit) = limits::check(what, self.depth, MAX_DEPTH, "flatten it") {
            return self.fail(limit.into());
        }
        self.depth += 1;
        let data = source.deserialize_any(&mut *self);
        self.depth -= 1;
        data
    }
}

impl<'de> Visitor<'de> for &mut Reading<'_> {
    type Value = Data;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("any value")
    }

    fn visit_unit<E>(self) -> Result<Data, E> {
        Ok(Data::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Data, E> {
        Ok(Data::Bool(flag))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Data, E> {
        self.numbers_passed += 1;
        Ok(Data::Int(number.into()))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Data, E> {
        self.numbers_passed += 1;
        Ok(Data::Int(number.into()))
    }

    /// An integer of more than 64 bits comes here too.
    fn visit_f64<E: de::Error>(self, _: f64) -> Result<Data, E> {
        for _ in 0..std::mem::take(&mut self.numbers_passed) {
            self.next_number();
        }
        let number = match self.next_number() {
            float if float.contains(['.', 'e', 'E']) => float.parse().ok().map(Data::Float),
            integer => integer.parse().ok().map(Data::Int),
        };
        let limit = "an integer in the chat is past the limit of 127 bits";
        number.map_or_else(|| self.fail(Error::limit(limit)), Ok)
    }

    fn visit_str<E>(self, text: &str) -> Result<Data, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut source: A) -> Result<Data, A::Error> {
        let items = std::iter::from_fn(|| source.next_element_seed(&mut *self).transpose());
        items.collect::<Result<_, _>>().map(Data::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut source: A) -> Result<Data, A::Error> {
        let mut fields = Fields::default();
        while let Some(key) = source.next_key()? {
            fields.insert(key, source.next_value_seed(&mut *self)?);
        }
        Ok(Data::Map(fields))
    }
}

#[cfg(test)]
mod tests {
    use super::Data::{self, Bool, Float, Int, List};

    #[test]
    fn numbers_are_exact_whatever_comes_before_them() {
        let json =
            r#"["1.5\\", -7, "\"2.5", true, 8.988465674311579e307, 3, 18446744073709551616, -0]"#;
        let mut expected = vec!["1.5\\".into(), Int(-7), "\"2.5".into(), Bool(true)];
        expected.extend([Float(8.988465674311579e307), Int(3), Int(1 << 64), Int(0)]);
        assert_eq!(Data::parse(json).unwrap(), List(expected));
    }
}
