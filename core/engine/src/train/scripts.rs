//! The Unicode scripts that an extension is limited to, so that text in others keeps its ids.

use std::ops::RangeInclusive;

use regex_syntax::hir::{Class, ClassUnicode, HirKind};

use crate::stages::model::Spelling;
use crate::text::byte_alphabet;
use crate::{Error, Result};

/// The letters of some scripts. A script's own marks, such as vowel signs, count as letters.
pub(super) struct Scripts(ClassUnicode);

impl Scripts {
    /// Finds the scripts with these names or four-letter codes.
    pub fn named(names: &[String]) -> Result<Self> {
        let fault = |what: String| Error::Option(what).of_option("scripts");
        if names.is_empty() {
            return Err(fault("is empty: name a Unicode script, such as Cyrillic".to_owned()));
        }
        let mut letters = ClassUnicode::empty();
        for name in names {
            letters.union(&letters_of(name).ok_or_else(|| {
                fault(format!(
                    "has {name:?}, which is no Unicode script with letters: give a name such as \
                     Cyrillic, Devanagari or Han. Japanese is Han, Hiragana and Katakana"
                ))
            })?);
        }
        Ok(Self(letters))
    }

    /// Whether the alphabet may gain `c`. A byte past ASCII can be part of any script's letter.
    pub fn may_need(&self, c: char, is_byte_level: bool) -> bool {
        if is_byte_level {
            byte_alphabet::byte_of(c).is_some_and(|byte| !byte.is_ascii())
        } else {
            self.has(c)
        }
    }

    fn has(&self, c: char) -> bool {
        self.has_any(c.into()..=c.into())
    }

    /// Whether the token that joins `left` and `right` may be learned.
    ///
    /// A letter of three or four bytes takes several merges, so its first bytes are admitted too.
    pub fn admits(&self, [left, right]: [&str; 2], is_byte_level: bool) -> bool {
        if !is_byte_level {
            return left.chars().chain(right.chars()).any(|c| self.has(c));
        }
        let mut bytes = Vec::new();
        Spelling::Bytes.unspell(&[left, right].concat(), &mut bytes);
        let mut whole = bytes.utf8_chunks().flat_map(|stretch| stretch.valid().chars());
        let unfinished = bytes.utf8_chunks().last().map_or(&[][..], |stretch| stretch.invalid());
        whole.any(|c| self.has(c))
            || (unfinished.len() > right.chars().count() && self.has_any(completions(unfinished)))
    }

    fn has_any(&self, codes: RangeInclusive<u32>) -> bool {
        let ranges = self.0.ranges();
        let next = ranges.partition_point(|range| u32::from(range.end()) < *codes.start());
        !codes.is_empty()
            && ranges.get(next).is_some_and(|range| u32::from(range.start()) <= *codes.end())
    }
}

fn letters_of(name: &str) -> Option<ClassUnicode> {
    if !name.chars().all(|c| c.is_ascii_alphabetic() || " _-".contains(c)) {
        return None;
    }
    let class = format!(r"[\p{{Script={name}}}&&[\p{{L}}\p{{M}}]]");
    match regex_syntax::parse(&class).ok()?.into_kind() {
        HirKind::Class(Class::Unicode(letters)) => Some(letters),
        _ => None,
    }
}

/// The code points whose UTF-8 begins with `start`, which is some of a character's bytes.
fn completions(start: &[u8]) -> RangeInclusive<u32> {
    let len = start[0].leading_ones();
    if !(2..=4).contains(&len) {
        return RangeInclusive::new(1, 0);
    }
    let lead = u32::from(start[0] & (0x7F >> len));
    let known = start[1..].iter().fold(lead, |code, byte| code << 6 | u32::from(byte & 0x3F));
    let open_bits = 6 * (len - start.len() as u32);
    known << open_bits..=((known + 1) << open_bits) - 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_are_admitted_if_they_hold_a_letter_or_go_on_with_one() {
        let scripts = Scripts::named(&["Cyrl".to_owned(), "ethiopic".to_owned()]).unwrap();
        let cases: [(&[u8], &[u8], bool); 8] = [
            (b" ", "ї".as_bytes(), true),
            (b"\xD1", b"\x97", true),
            (b" \xE1", b"\x88", true),
            (b" ", b"\xE1\x88", false),
            (b" ", b"\xD1", false),
            (b"\x88", b"\x80", false),
            (b"\xE2", b"\x80", false),
            (b"th", b"e", false),
        ];
        for (left, right, expected) in cases {
            let [left, right] = [left, right].map(|bytes| Spelling::Bytes.spell(bytes));
            assert_eq!(scripts.admits([&left, &right], true), expected, "{left} {right}");
        }
    }
}
