//! Takes one string field out of each line of a JSON Lines corpus.
//!
//! This is a fast path. It stops at the first line that is anything but an object with that
//! string, and leaves it to the caller to read that line some other way or to say what is wrong.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, Visitor};

/// How far [`extract`] got.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Extent {
    /// The bytes of input that it read, which end where a line does.
    pub bytes: usize,
    /// The lines in those bytes, blank ones included.
    pub lines: usize,
}

/// Gives `take` the `field` of each line of `data` in turn. Blank lines are passed over.
pub fn extract(data: &[u8], field: &str, mut take: impl FnMut(&str)) -> Extent {
    let (mut extent, mut value) = (Extent::default(), Vec::new());
    while extent.bytes < data.len() {
        let rest = &data[extent.bytes..];
        let line = memchr::memchr(b'\n', rest).map_or(rest, |end| &rest[..=end]);
        if !line.trim_ascii_start().is_empty() {
            let Some(text) = field_of(line, field, &mut value) else { break };
            take(text);
        }
        extent.bytes += line.len();
        extent.lines += 1;
    }
    extent
}

fn field_of<'a>(line: &[u8], field: &str, value: &'a mut Vec<u8>) -> Option<&'a str> {
    // Strings are read as bytes, since serde_json checks UTF-8 far more slowly than this does.
    simdutf8::basic::from_utf8(line).ok()?;
    let mut parser = serde_json::Deserializer::from_slice(line);
    let found = parser.deserialize_map(Record { field, value }).ok()?;
    parser.end().ok()?;
    // An escape can still spell a lone surrogate.
    simdutf8::basic::from_utf8(value).ok().filter(|_| found)
}

/// Copies a field of an object to `value`, and tells whether it was there. Of two, the last counts.
struct Record<'a> {
    field: &'a str,
    value: &'a mut Vec<u8>,
}

impl<'de> Visitor<'de> for Record<'_> {
    type Value = bool;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<bool, M::Error> {
        let mut found = false;
        while let Some(wanted) = map.next_key_seed(Bytes(|key: &_| key == self.field.as_bytes()))? {
            if wanted {
                map.next_value_seed(Bytes(|text: &[u8]| text.clone_into(self.value)))?;
                found = true;
            } else {
                map.next_value::<IgnoredAny>()?;
            }
        }
        Ok(found)
    }
}

/// Shows a string's bytes to a function.
struct Bytes<F>(F);

impl<'de, T, F: FnOnce(&[u8]) -> T> DeserializeSeed<'de> for Bytes<F> {
    type Value = T;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<T, D::Error> {
        parser.deserialize_bytes(self)
    }
}

impl<T, F: FnOnce(&[u8]) -> T> Visitor<'_> for Bytes<F> {
    type Value = T;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a string")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<T, E> {
        Ok(self.0(bytes))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(data: &[u8]) -> (Vec<String>, Extent) {
        let mut texts = Vec::new();
        let extent = extract(data, "text", |text| texts.push(text.to_owned()));
        (texts, extent)
    }

    #[test]
    fn the_field_is_found_among_others_and_unescaped() {
        let data = concat!(
            r#"{"meta": {"text": "inner"}, "te\u0078t": "a\n\ud83d\ude01", "n": [1]}"#,
            "\r\n \r\n",
            r#"{"text": "first", "text": ""}"#,
        );
        let (texts, extent) = texts(data.as_bytes());
        assert_eq!(texts, ["a\n😁", ""]);
        assert_eq!(extent, Extent { bytes: data.len(), lines: 3 });
    }

    #[test]
    fn any_other_line_stops_it() {
        let good = b"{\"text\": \"a\"}\n";
        let others: [&[u8]; 8] = [
            br#"{"body": "b"}"#,
            br#"{"text": null}"#,
            br#"{"text": [98]}"#,
            br#"{"text": "\ud800"}"#,
            br#"{"text": "b"} {"text": "c"}"#,
            br#"{"text": "b"#,
            br#"["b"]"#,
            b"{\"text\": \"b\", \"other\": \"\xff\"}",
        ];
        for other in others {
            let (texts, extent) = texts(&[good, other, b"\n", good].concat());
            assert_eq!(texts, ["a"], "{}", other.escape_ascii());
            assert_eq!(extent, Extent { bytes: good.len(), lines: 1 });
        }
    }
}
