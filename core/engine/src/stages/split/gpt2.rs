//! GPT-2's pattern, which `ByteLevel` applies.

use super::class::{Classes, LETTER, NUMBER, NUMERIC, SPACE};
use super::clauses::{contraction, make_word, spaced_run, spaced_starts, white_space};
use super::window::{First, Grammar, Scan, Window, run_starts};
use crate::machine::simd::{Block, positions};
use crate::text::utf8::char_at;

pub const PATTERN: &str =
    r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+";

#[derive(Clone, Copy, Debug)]
pub struct Gpt2 {
    /// Each digit was split off first, as in SmolLM and StarCoder.
    pub lone_digits: bool,
}

impl Grammar for Gpt2 {
    #[inline(always)]
    fn scan<B: Block>(self, window: &Window<B>) -> Scan {
        let [wide_letters, rare] = window.wide_classes([LETTER, NUMBER | NUMERIC | SPACE]);
        let letters = window.ascii_letters() | wide_letters;
        let (digits, white) = (window.ascii_digits(), window.ascii_white_space());
        let others = window.valid & !(letters | digits | white);
        let (lone, runs) = if self.lone_digits { (digits, 0) } else { (0, digits) };
        let spaces = window.equal(b' ');

        let mut starts = spaced_starts(letters, spaces)
            | spaced_starts(runs, spaces)
            | spaced_starts(others, spaces)
            | lone
            | run_starts(white)
            | white & (letters | runs | others) >> 1;
        for at in positions(starts & window.equal(b'\'')) {
            if let Some(len) = contraction(&window.text[at..], false) {
                starts = make_word(starts, at, len);
            }
        }
        Scan { starts, rare, looks_ahead: white, dropped: 0 }
    }

    fn first(self, text: &[u8], classes: Classes) -> First {
        let is_lone = |c| self.lone_digits && classes.is(c, NUMERIC);
        let (first, first_end) = char_at(text, 0);
        if is_lone(first) {
            return First::Word(first_end);
        }
        let run = |class, has| spaced_run(text, |c| classes.is(c, class) == has && !is_lone(c));
        let word = contraction(text, false)
            .or_else(|| run(LETTER, true))
            .or_else(|| run(NUMBER, true))
            .or_else(|| run(SPACE | LETTER | NUMBER, false));
        First::Word(word.unwrap_or_else(|| white_space(text, is_lone)))
    }
}
