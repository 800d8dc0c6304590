//! How the bytes of a word in the text relate to the characters that the vocabulary holds.
//!
//! The reference rewrites every text into the vocabulary's spelling. Here text stays as it is,
//! and only a word that misses the cache is spelled.

use crate::text::byte_alphabet;
use crate::text::utf8::char_at;

/// A rule for spelling words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spelling {
    /// As they are.
    Plain,
    /// Each byte is a character of the byte alphabet.
    Bytes,
    /// Each space is this marker. The text holds no marker of its own.
    Spaces(char),
    /// This marker goes before a word that does not start with it.
    Prefixed(char),
}

/// A character as the vocabulary spells it.
#[derive(Clone, Copy)]
pub struct Letter {
    pub c: char,
    /// Where it ends in the word. It starts where the one before ends.
    pub end: u32,
}

impl Spelling {
    /// A number that no other spelling has.
    pub(super) fn code(self) -> u64 {
        match self {
            Self::Plain => 0,
            Self::Bytes => 1,
            Self::Spaces(marker) => 2 | u64::from(marker) << 32,
            Self::Prefixed(marker) => 3 | u64::from(marker) << 32,
        }
    }

    /// Calls `each` with the letters of `word`.
    #[inline(always)]
    pub fn each_letter(self, word: &[u8], mut each: impl FnMut(Letter)) {
        let space = match self {
            Self::Bytes => {
                let letter = |(&byte, end)| Letter { c: byte_alphabet::char_of(byte), end };
                return word.iter().zip(1..).map(letter).for_each(each);
            }
            Self::Prefixed(c) if !word.is_empty() && char_at(word, 0).0 != c => {
                each(Letter { c, end: 0 });
                ' '
            }
            Self::Spaces(marker) => marker,
            Self::Plain | Self::Prefixed(_) => ' ',
        };
        let mut at = 0;
        while at < word.len() {
            let (c, end) = char_at(word, at);
            each(Letter { c: if c == ' ' { space } else { c }, end: end as u32 });
            at = end;
        }
    }

    /// Replaces `letters` with those of `word`.
    pub fn letters(self, word: &[u8], letters: &mut Vec<Letter>) {
        letters.clear();
        self.each_letter(word, |letter| letters.push(letter));
    }

    /// Appends `word` as the vocabulary spells it.
    pub fn spell_into(self, word: &[u8], out: &mut String) {
        self.each_letter(word, |letter| out.push(letter.c));
    }

    /// `word` as the vocabulary spells it.
    pub fn spell(self, word: &[u8]) -> String {
        let mut spelled = String::new();
        self.spell_into(word, &mut spelled);
        spelled
    }

    /// Replaces `text` with the bytes that are spelled as `token`, or with any if none are.
    /// It does not take a prefix off.
    pub fn unspell(self, token: &str, text: &mut Vec<u8>) {
        text.clear();
        for c in token.chars() {
            match self {
                Self::Bytes => text.push(byte_alphabet::byte_of(c).unwrap_or(0xFF)),
                Self::Spaces(marker) if c == marker => text.push(b' '),
                _ => text.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes()),
            }
        }
    }
}

/// Where letter `index` starts in its word. The index may be one past the last.
#[inline(always)]
pub fn letter_start(letters: &[Letter], index: usize) -> u32 {
    index.checked_sub(1).map_or(0, |before| letters[before].end)
}
