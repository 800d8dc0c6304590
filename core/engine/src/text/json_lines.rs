//! Takes one string field out of each line of a JSON Lines corpus.
//!
//! This is a fast path. It stops at the first line that is anything but an object with that
//! string, and leaves it to the caller to read that line some other way or to say what is wrong.
//!
//! Corpora have an escape every 20 to 50 bytes, and at that rate serde_json's strings are a large
//! part of a job's time. So strings are read here, a block at a time, and it gets the other values.

use serde::de::IgnoredAny;

use crate::machine::simd::{self, Block, Kernel, Level, WIDTH};

/// Texts end to end, and the lines that they came from.
pub struct Texts {
    /// Valid UTF-8.
    pub data: Vec<u8>,
    /// Text `i` runs from `bounds[i]` to `bounds[i + 1]`.
    pub bounds: Vec<u64>,
    /// The number of lines read, blank ones included.
    pub lines: usize,
}

impl Default for Texts {
    fn default() -> Self {
        Self { data: Vec::new(), bounds: vec![0], lines: 0 }
    }
}

impl Texts {
    /// Adds the `field` of each line of `input` in turn, and returns how many bytes it got through.
    pub fn add(&mut self, input: &[u8], field: &str) -> usize {
        self.add_at(simd::level(), input, field)
    }

    fn add_at(&mut self, level: Level, input: &[u8], field: &str) -> usize {
        self.data.reserve(input.len() + WIDTH);
        level.run(Lines { input, field: field.as_bytes(), texts: self })
    }
}

struct Lines<'a> {
    input: &'a [u8],
    field: &'a [u8],
    texts: &'a mut Texts,
}

impl Kernel for Lines<'_> {
    type Output = usize;

    #[inline(always)]
    fn run<B: Block>(self) -> usize {
        let Self { input, field, texts } = self;
        let mut rest = input;
        while !rest.is_empty() {
            let line = memchr::memchr(b'\n', rest).map_or(rest, |end| &rest[..=end]);
            if !skip_space(line).is_empty() {
                let start = texts.data.len();
                if record::<B>(line, field, &mut texts.data).is_none() {
                    texts.data.truncate(start);
                    break;
                }
                texts.bounds.push(texts.data.len() as u64);
            }
            texts.lines += 1;
            rest = &rest[line.len()..];
        }
        input.len() - rest.len()
    }
}

/// Appends the `field` of the object that is `line`. Of two, the last counts. With none, one key
/// that differs only in the case of ASCII letters stands in for it.
#[inline(always)]
fn record<B: Block>(line: &[u8], field: &[u8], out: &mut Vec<u8>) -> Option<()> {
    simdutf8::basic::from_utf8(line).ok()?;
    for any_case in [false, true] {
        let found = matches::<B>(line, field, any_case, out)?;
        if found > 0 {
            return (found == 1 || !any_case).then_some(());
        }
    }
    None
}

/// Appends the string of the last key that matches `field`, and returns how many do.
#[inline(always)]
fn matches<B: Block>(
    line: &[u8],
    field: &[u8],
    any_case: bool,
    out: &mut Vec<u8>,
) -> Option<usize> {
    let (start, mut found) = (out.len(), 0);
    let mut rest = after(b'{', line)?;
    loop {
        let key = out.len();
        rest = after(b':', string::<B>(rest, out)?)?;
        if out[key..] == *field || any_case && out[key..].eq_ignore_ascii_case(field) {
            out.truncate(start);
            (rest, found) = (string::<B>(rest, out)?, found + 1);
        } else {
            out.truncate(key);
            rest = skip_value(rest)?;
        }
        match after(b',', rest) {
            Some(next) => rest = next,
            None => return skip_space(after(b'}', rest)?).is_empty().then_some(found),
        }
    }
}

/// Appends the string that `input` starts with, and returns what follows it.
#[inline(always)]
fn string<'a, B: Block>(input: &'a [u8], out: &mut Vec<u8>) -> Option<&'a [u8]> {
    let mut rest = after(b'"', input)?;
    loop {
        let block = B::load_at(rest, 0);
        let plain = (block.equal(b'"') | block.equal(b'\\')).trailing_zeros() as usize;
        // A copy of a fixed size is a few instructions, where one of any size is a call.
        if let Some(bytes) = rest.first_chunk::<WIDTH>() {
            out.extend_from_slice(bytes);
            out.truncate(out.len() - WIDTH + plain);
        } else {
            out.extend_from_slice(rest.get(..plain)?);
        }
        rest = match rest[plain..] {
            _ if plain == WIDTH => &rest[WIDTH..],
            [b'"', ..] => return Some(&rest[plain + 1..]),
            [_, b'u', ..] => unicode_escape(&rest[plain..], out)?,
            [_, letter, ..] => {
                out.push(UNESCAPED[usize::from(letter)]?);
                &rest[plain + 2..]
            }
            _ => return None,
        };
    }
}

/// What each byte stands for after a backslash.
const UNESCAPED: [Option<u8>; 256] = {
    let (letters, meanings) = (br#""\/bfnrt"#, b"\"\\/\x08\x0C\n\r\t");
    let (mut table, mut index) = ([None; 256], 0);
    while index < letters.len() {
        table[letters[index] as usize] = Some(meanings[index]);
        index += 1;
    }
    table
};

/// Appends the character of one `\uXXXX`, or of a surrogate pair, and returns what follows.
fn unicode_escape<'a>(mut rest: &'a [u8], out: &mut Vec<u8>) -> Option<&'a [u8]> {
    let units = std::iter::from_fn(|| {
        let (digits, following) = rest.strip_prefix(br"\u")?.split_first_chunk::<4>()?;
        rest = following;
        digits.iter().try_fold(0, |unit, &d| Some(unit << 4 | char::from(d).to_digit(16)? as u16))
    });
    let c = char::decode_utf16(units).next()?.ok()?;
    out.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes());
    Some(rest)
}

fn skip_value(input: &[u8]) -> Option<&[u8]> {
    let mut values = serde_json::Deserializer::from_slice(input).into_iter::<IgnoredAny>();
    values.next()?.ok()?;
    Some(&input[values.byte_offset()..])
}

fn skip_space(input: &[u8]) -> &[u8] {
    &input[input.iter().take_while(|byte| b" \t\r\n".contains(byte)).count()..]
}

/// What follows `mark`, if that is the next thing in `input`.
fn after(mark: u8, input: &[u8]) -> Option<&[u8]> {
    skip_space(input).strip_prefix(&[mark])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// The texts, the bytes read and the lines read, on which every SIMD level agrees.
    fn read(input: &[u8]) -> (Vec<String>, usize, usize) {
        let mut results = Level::available().map(|level| {
            let mut texts = Texts::default();
            let read = texts.add_at(level, input, "text");
            let text = |ends: &[u64]| texts.data[ends[0] as usize..ends[1] as usize].to_vec();
            let strings =
                texts.bounds.windows(2).map(|ends| String::from_utf8(text(ends)).unwrap());
            (strings.collect::<Vec<_>>(), read, texts.lines)
        });
        let first = results.next().unwrap();
        assert!(results.all(|other| other == first));
        first
    }

    #[test]
    fn the_field_is_found_among_others_and_unescaped() {
        let input = concat!(
            r#"{"meta": {"text": "inner"}, "te\u0078t": "a\n\ud83d\ude01", "n": [1], "m":2}"#,
            "\r\n \r\n",
            r#"{"text": "first", "text": ""}"#,
        );
        assert_eq!(read(input.as_bytes()), (vec!["a\n😁".into(), "".into()], input.len(), 3));
    }

    #[test]
    fn a_key_in_another_case_stands_in_for_the_field() {
        let input = concat!(r#"{"Text": "a"}"#, "\n", r#"{"Text": 1, "text": "b", "TEXT": "c"}"#);
        assert_eq!(read(input.as_bytes()).0, ["a", "b"]);
    }

    #[test]
    fn any_other_line_stops_it() {
        let good = b"{\"text\": \"a\"}\n";
        let others: [&[u8]; 12] = [
            br#"{"Text": "b", "TEXT": "c"}"#,
            br#"{"body": "b"}"#,
            br#"{"text": null}"#,
            br#"{"text": [98]}"#,
            br#"{"text": "\ud800"}"#,
            br#"{"text": "\u+123"}"#,
            br#"{"text": "\x41"}"#,
            br#"{"text": "b"} {"text": "c"}"#,
            br#"{"text": "b",}"#,
            br#"{"text": "b"#,
            br#"["b"]"#,
            b"{\"text\": \"b\", \"other\": \"\xff\"}",
        ];
        for other in others {
            let found = read(&[good, other, b"\n", good].concat());
            assert_eq!(found, (vec!["a".into()], good.len(), 1), "{}", other.escape_ascii());
        }
    }

    proptest! {
        #![proptest_config(crate::sample_tokenizers::seeded(256))]

        #[test]
        fn it_reads_what_serde_json_reads(
            body in r#"(a{1,70}|é|\\["\\/bfnrt]|\\u00[0-9a-fA-F]{2}|\\ud83d\\ude01){0,12}"#,
            flaw in r#"(|||"|\\|\\u12|\\ud83d|\\ude01)"#,
            end in r#"("\}|"\}|", "n": -1.5\}|"|)"#,
        ) {
            let line = format!(r#"{{"text": "{body}{flaw}{end}"#);
            let value = serde_json::from_str::<serde_json::Value>(&line).ok();
            let expected = value.iter().flat_map(|value| value["text"].as_str());
            prop_assert_eq!(read(line.as_bytes()).0, expected.collect::<Vec<_>>());
        }
    }
}
