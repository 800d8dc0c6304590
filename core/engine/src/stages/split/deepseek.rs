//! DeepSeek's three patterns in one pass. Digits are split off, then kana and ideographs, and the
//! last pattern runs inside each stretch, leaving what it does not match as words too.

use super::class::{CJK, Classes, LETTER, MARK, NUMBER, SPACE, SYMBOL};
use super::clauses::{
    digit_triples, digits, is_newline, line_starts, lines, spaced_run, spaced_starts,
};
use super::window::{First, Grammar, Scan, Window, run_from, run_starts};
use crate::machine::simd::Block;
use crate::text::utf8::{char_at, run_end};

pub const PATTERNS: [&str; 3] = [
    r"\p{N}{1,3}",
    "[\u{4E00}-\u{9FA5}\u{3040}-\u{309F}\u{30A0}-\u{30FF}]+",
    concat!(
        r##"[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+"##,
        "|[^\r\n\\p{L}\\p{P}\\p{S}]?[\\p{L}\\p{M}]+| ?[\\p{P}\\p{S}]+[\r\n]*",
        "|\\s*[\r\n]+|\\s+(?!\\S)|\\s+",
    ),
];

#[derive(Clone, Copy, Debug)]
pub struct DeepSeek;

impl Grammar for DeepSeek {
    #[inline(always)]
    fn scan<B: Block>(self, window: &Window<B>) -> Scan {
        let [wide_letters, wide_symbols, cjk] = window.wide_classes([LETTER | MARK, SYMBOL, CJK]);
        let (ascii_letters, digits) = (window.ascii_letters(), window.ascii_digits());
        let ascii_symbols = window.between(b'!', b'~') & !(ascii_letters | digits);
        let letters = ascii_letters | wide_letters & !cjk;
        let symbols = ascii_symbols | wide_symbols & !cjk;
        let (white, newlines) = (window.ascii_white_space(), window.newlines());
        let rare = window.valid & !(ascii_letters | wide_letters | symbols | digits | white);

        let symbol_starts = spaced_starts(symbols, window.equal(b' '));
        let after_symbol = run_from((symbol_starts & ascii_symbols) << 1, ascii_letters);
        let free_white = white & !run_from(symbols << 1, newlines);
        let starts = run_starts(letters & !after_symbol) & !((white & !newlines) << 1)
            | symbol_starts
            | run_starts(cjk)
            | digit_triples(digits)
            | line_starts(free_white, newlines & free_white, letters | symbols);
        Scan { starts, rare, looks_ahead: white, dropped: 0 }
    }

    fn first(self, text: &[u8], classes: Classes) -> First {
        if let Some(end) = digits(text, 3, classes) {
            return First::Word(end);
        }
        let stretch = classes.of(char_at(text, 0).0) & CJK;
        let is_outside = |c| classes.of(c) & (CJK | NUMBER) != stretch;
        let matched = |text: &[u8]| match_at_start(text, classes, is_outside);
        let unmatched = || {
            let mut at = char_at(text, 0).1;
            while at < text.len()
                && !is_outside(char_at(text, at).0)
                && matched(&text[at..]).is_none()
            {
                at = char_at(text, at).1;
            }
            at
        };
        First::Word(matched(text).unwrap_or_else(unmatched))
    }
}

/// The last pattern, in a stretch that ends at the first character that `is_outside`.
fn match_at_start(
    text: &[u8],
    classes: Classes,
    is_outside: impl Fn(char) -> bool,
) -> Option<usize> {
    let is = |c, class| classes.is(c, class) && !is_outside(c);
    let (first, first_end) = char_at(text, 0);
    if first.is_ascii_punctuation() && text.get(1).is_some_and(u8::is_ascii_alphabetic) {
        return Some(run_end(text, 1, |c| c.is_ascii_alphabetic()));
    }
    let is_prefix = !is_newline(first) && !is(first, LETTER | MARK | SYMBOL);
    let start = if is_prefix { first_end } else { 0 };
    let with_tail = |end| run_end(text, end, |c| is_newline(c) && !is_outside(c));
    Some(run_end(text, start, |c| is(c, LETTER | MARK)))
        .filter(|&end| end > start)
        .or_else(|| spaced_run(text, |c| is(c, SYMBOL)).map(with_tail))
        .or_else(|| is(first, SPACE).then(|| lines(text, &is_outside)))
}
