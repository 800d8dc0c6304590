//! Clauses that the GPT family of patterns share, each as a plain function and as mask logic.

use super::class::{Class, Classes, NUMBER, SPACE};
use super::window::{run_from, run_starts};
use crate::text::utf8::{char_at, char_start, run_end};

pub fn is_newline(c: char) -> bool {
    matches!(c, '\r' | '\n')
}

/// `'s|'t|'re|'ve|'m|'ll|'d`: its length at the start of `text`.
#[inline]
pub fn contraction(text: &[u8], any_case: bool) -> Option<usize> {
    let [b'\'', rest @ ..] = text else { return None };
    let letter =
        |at: usize| rest.get(at).map(|b| if any_case { b.to_ascii_lowercase() } else { *b });
    match (letter(0)?, letter(1)) {
        (b's' | b't' | b'm' | b'd', _) => Some(2),
        (b'r' | b'v', Some(b'e')) | (b'l', Some(b'l')) => Some(3),
        // The long s folds to s.
        _ => (any_case && rest.starts_with("ſ".as_bytes())).then_some(3),
    }
}

/// `starts` with none inside the `len` bytes at `at`, and one just after them.
#[inline(always)]
pub fn make_word(starts: u64, at: usize, len: usize) -> u64 {
    starts & !(((1 << len) - 2) << at) | 1 << len << at
}

/// ` ?[^\s\p{L}\p{N}]+`, with `letter` for `\p{L}`: its length at the start of `text`.
pub fn others(text: &[u8], letter: Class, classes: Classes) -> Option<usize> {
    spaced_run(text, |c| !classes.is(c, SPACE | letter | NUMBER))
}

/// ` ?X+`: its length at the start of `text`.
#[inline]
pub fn spaced_run(text: &[u8], wanted: impl Fn(char) -> bool) -> Option<usize> {
    let start = usize::from(text[0] == b' ');
    Some(run_end(text, start, wanted)).filter(|&end| end > start)
}

/// `\p{N}{1,most}`: its length at the start of `text`.
pub fn digits(text: &[u8], most: usize, classes: Classes) -> Option<usize> {
    let mut allowance = 0..most;
    Some(run_end(text, 0, |c| classes.is(c, NUMBER) && allowance.next().is_some()))
        .filter(|&end| end > 0)
}

/// The starts of `\p{N}{1,3}`, given the ASCII digits.
#[inline(always)]
pub fn digit_triples(digits: u64) -> u64 {
    let after_two = digits & digits << 1 & digits << 2;
    let (mut starts, mut latest) = (0, run_starts(digits));
    while latest != 0 {
        starts |= latest;
        latest = latest << 3 & after_two;
    }
    starts
}

/// `\s+(?!\S)|\s+`: its length at the start of `text`. The run keeps its last character only if
/// that is all of it, or if no word follows. A character that `ends_text` is not a word.
pub fn white_space(text: &[u8], ends_text: impl Fn(char) -> bool) -> usize {
    let end = run_end(text, 0, char::is_whitespace);
    let last = char_start(text, end - 1);
    if last == 0 || end == text.len() || ends_text(char_at(text, end).0) { end } else { last }
}

/// `\s*[\r\n]+|\s+(?!\S)|\s+`: its length at the start of `text`.
pub fn lines(text: &[u8], ends_text: impl Fn(char) -> bool) -> usize {
    let run = &text[..run_end(text, 0, char::is_whitespace)];
    memchr::memrchr2(b'\r', b'\n', run).map_or_else(|| white_space(text, ends_text), |at| at + 1)
}

/// The starts that [`lines`] gives in the `white` space, where `words` are the bytes that a run
/// leaves its last character to.
#[inline(always)]
pub fn line_starts(white: u64, newlines: u64, words: u64) -> u64 {
    let blanks = white & !newlines;
    let mut indents = blanks & newlines << 1;
    let before_newline = blanks & newlines >> 1;
    if before_newline != 0 {
        indents &= !run_from(before_newline.reverse_bits(), blanks.reverse_bits()).reverse_bits();
    }
    run_starts(white) | indents | blanks & words >> 1
}

/// The starts of ` ?X+`, less the spaces, which the white space's own starts cover.
#[inline(always)]
pub fn spaced_starts(runs: u64, spaces: u64) -> u64 {
    run_starts(runs) & !(spaces << 1)
}

/// The first byte after each character that starts at one of `starts`.
#[inline(always)]
pub fn next_char(starts: u64, continuations: u64) -> u64 {
    (starts << 1).wrapping_add(continuations) & !continuations
}
