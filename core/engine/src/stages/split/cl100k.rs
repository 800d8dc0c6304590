//! The pattern of GPT-4 and Llama 3, and Qwen's, which differ from it in little.

use super::class::{Class, Classes, LETTER, MARK, NUMBER, SPACE};
use super::clauses::{
    contraction, digit_triples, digits, is_newline, line_starts, lines, make_word, next_char,
    others, spaced_starts,
};
use super::window::{First, Grammar, Scan, Window, run_from, run_starts};
use crate::machine::simd::{Block, positions};
use crate::text::utf8::{char_at, run_end};

pub const PATTERN: &str = concat!(
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}",
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+",
);
pub const LONE_DIGITS_PATTERN: &str = concat!(
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}",
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+",
);
pub const MARKS_PATTERN: &str = concat!(
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?[\p{L}\p{M}]+|\p{N}",
    r"| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+",
);

pub const LLAMA3: Cl100k = Cl100k { lone_digits: false, letter: LETTER };
pub const QWEN2: Cl100k = Cl100k { lone_digits: true, letter: LETTER };
pub const QWEN35: Cl100k = Cl100k { lone_digits: true, letter: LETTER | MARK };

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cl100k {
    lone_digits: bool,
    /// What counts as a letter.
    letter: Class,
}

impl Grammar for Cl100k {
    #[inline(always)]
    fn scan<B: Block>(self, window: &Window<B>) -> Scan {
        let [wide_letters, rare] = window.wide_classes([self.letter, NUMBER | SPACE]);
        let letters = window.ascii_letters() | wide_letters;
        let (digits, white) = (window.ascii_digits(), window.ascii_white_space());
        let others = window.valid & !(letters | digits | white);
        let newlines = window.newlines();

        let other_starts = spaced_starts(others, window.equal(b' '));
        let prefixed = (white & !newlines) << 1 | next_char(other_starts, window.continuations());
        let free_white = white & !run_from(others << 1, newlines);
        let mut starts = run_starts(letters) & !prefixed
            | other_starts
            | if self.lone_digits { digits } else { digit_triples(digits) }
            | line_starts(free_white, newlines & free_white, !white & window.valid);
        for at in positions(starts & window.equal(b'\'')) {
            if let Some(len) = contraction(&window.text[at..], true) {
                starts = make_word(starts, at, len);
            }
        }
        Scan { starts, rare, looks_ahead: white, dropped: 0 }
    }

    fn first(self, text: &[u8], classes: Classes) -> First {
        let letters = || {
            let (first, first_end) = char_at(text, 0);
            let is_prefix = !is_newline(first) && !classes.is(first, self.letter | NUMBER);
            let start = if is_prefix { first_end } else { 0 };
            Some(run_end(text, start, |c| classes.is(c, self.letter))).filter(|&end| end > start)
        };
        let word = contraction(text, true)
            .or_else(letters)
            .or_else(|| digits(text, if self.lone_digits { 1 } else { 3 }, classes))
            .or_else(|| {
                others(text, self.letter, classes).map(|end| run_end(text, end, is_newline))
            });
        First::Word(word.unwrap_or_else(|| lines(text, |_| false)))
    }
}
