//! The pattern of GPT-4o and gpt-oss, which also splits where lower case turns to upper, and
//! Mistral's Tekken.

use super::class::{Classes, LETTER, LOWER, MARK, NUMBER, SPACE, UNCASED, UPPER};
use super::clauses::{
    contraction, digit_triples, digits, is_newline, line_starts, lines, make_word, next_char,
    others, spaced_starts,
};
use super::window::{First, Grammar, Scan, Window, run_from, run_starts};
use crate::machine::simd::{Block, positions};
use crate::text::utf8::{char_at, run_end, run_start};

pub const PATTERN: &str = concat!(
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+",
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?",
    r"|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*",
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?",
    r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+",
);
pub const TEKKEN_PATTERN: &str = concat!(
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+",
    r"|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*",
    r"|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+",
);

/// These count as both upper and lower case.
const CASELESS: u32 = UNCASED | MARK;

#[derive(Clone, Copy, Debug)]
pub struct O200k {
    /// Whether each digit is alone, and no contraction joins the word before it.
    pub is_tekken: bool,
}

impl Grammar for O200k {
    #[inline(always)]
    fn scan<B: Block>(self, window: &Window<B>) -> Scan {
        let [wide_letters, wide_upper, caseless, marks, rare] =
            window.wide_classes([LETTER | MARK, UPPER, CASELESS, MARK, NUMBER | SPACE]);
        let letters = window.ascii_letters() | wide_letters;
        let upper = window.between(b'A', b'Z') | wide_upper;
        let (digits, white) = (window.ascii_digits(), window.ascii_white_space());
        let others = window.valid & !(letters | digits | white);
        let newlines = window.newlines();
        // Here the pattern backtracks, or a mark is punctuation.
        let rare = rare | upper & caseless << 1 | marks & others << 1;

        let tails = run_from(others << 1 & newlines, newlines | window.equal(b'/'));
        let other_starts = spaced_starts(others & !tails, window.equal(b' '));
        let prefixed = (white & !newlines) << 1 | next_char(other_starts, window.continuations());
        let mut starts = run_starts(letters) & !prefixed
            | upper & (letters & !upper) << 1
            | other_starts
            | if self.is_tekken { digits } else { digit_triples(digits) }
            | line_starts(white & !tails, newlines & !tails, !white & window.valid);
        let mut last_end = 0;
        for at in positions(if self.is_tekken { 0 } else { letters << 1 & window.equal(b'\'') }) {
            if let Some(len) = contraction(&window.text[at..], true).filter(|_| at != last_end) {
                starts = make_word(starts, at, len) & !(1 << at);
                last_end = at + len;
            }
        }
        Scan { starts, rare, looks_ahead: white, dropped: 0 }
    }

    fn first(self, text: &[u8], classes: Classes) -> First {
        let run = |from, class| run_end(text, from, |c| classes.is(c, class));
        let ends_in_lower = |start| {
            let middle = run(start, UPPER | CASELESS);
            let end = match run(middle, LOWER | CASELESS) {
                end if end > middle => end,
                _ => run_start(text, middle, |c| classes.is(c, UPPER)),
            };
            (end > start).then_some(end)
        };
        let (first, first_end) = char_at(text, 0);
        let is_prefix = !is_newline(first) && !classes.is(first, LETTER | NUMBER);
        let start = if is_prefix { first_end } else { 0 };
        let letters = ends_in_lower(start)
            .or_else(|| classes.is(first, MARK).then_some(first_end))
            .or_else(|| Some(run(start, UPPER)).filter(|&end| end > start));
        let with_tail = |end| run_end(text, end, |c| is_newline(c) || c == '/');
        let ending = |end| contraction(&text[end..], true).filter(|_| !self.is_tekken);
        let word = letters
            .map(|end| end + ending(end).unwrap_or(0))
            .or_else(|| digits(text, if self.is_tekken { 1 } else { 3 }, classes))
            .or_else(|| others(text, LETTER, classes).map(with_tail));
        First::Word(word.unwrap_or_else(|| lines(text, |_| false)))
    }
}
