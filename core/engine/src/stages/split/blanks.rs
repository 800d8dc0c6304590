//! Grammars that drop white space: `Whitespace`, `BertPreTokenizer` and `WhitespaceSplit`.

use super::class::{BERT_PUNCTUATION, Classes, SPACE, WORD};
use super::window::{First, Grammar, Scan, Window, run_starts};
use crate::machine::simd::{Block, positions};
use crate::text::utf8::{char_at, run_end};

/// Drops the white space that `text` starts with, or else takes the word that `word` measures
/// from its first character and that character's end.
fn drop_blanks(text: &[u8], word: impl FnOnce(char, usize) -> usize) -> First {
    match char_at(text, 0) {
        (c, _) if c.is_whitespace() => First::Dropped(run_end(text, 0, char::is_whitespace)),
        (c, end) => First::Word(word(c, end)),
    }
}

/// `\w+|[^\w\s]+`.
#[derive(Clone, Copy, Debug)]
pub struct Whitespace;

impl Grammar for Whitespace {
    #[inline(always)]
    fn scan<B: Block>(self, window: &Window<B>) -> Scan {
        let [wide_word, wide_white] = window.wide_classes([WORD, SPACE]);
        let word = window.ascii_letters() | window.ascii_digits() | window.equal(b'_') | wide_word;
        let dropped = window.ascii_white_space() | wide_white;
        let others = window.valid & !(word | dropped);
        let starts = run_starts(word) | run_starts(others) | run_starts(dropped);
        Scan { starts, dropped, ..Scan::default() }
    }

    fn first(self, text: &[u8], classes: Classes) -> First {
        let kind = |c| classes.of(c) & (WORD | SPACE);
        drop_blanks(text, |first, end| run_end(text, end, |c| kind(c) == kind(first)))
    }
}

/// Each punctuation mark is a word of its own.
#[derive(Clone, Copy, Debug)]
pub struct Bert;

impl Grammar for Bert {
    #[inline(always)]
    fn scan<B: Block>(self, window: &Window<B>) -> Scan {
        let [wide_marks, wide_white] = window.wide_classes([BERT_PUNCTUATION, SPACE]);
        let alphanumeric = window.ascii_letters() | window.ascii_digits();
        let marks = window.between(b'!', b'~') & !alphanumeric | wide_marks;
        let dropped = window.ascii_white_space() | wide_white;
        let word = window.valid & !(marks | dropped);
        let starts = run_starts(word) | marks & !window.continuations() | run_starts(dropped);
        Scan { starts, dropped, ..Scan::default() }
    }

    fn first(self, text: &[u8], classes: Classes) -> First {
        drop_blanks(text, |first, end| {
            let is_mark = classes.is(first, BERT_PUNCTUATION);
            run_end(text, end, |c| !is_mark && !classes.is(c, BERT_PUNCTUATION | SPACE))
        })
    }
}

/// `\S+`.
#[derive(Clone, Copy, Debug)]
pub struct WhitespaceSplit {
    /// A character that also starts a word, when Metaspace follows.
    pub marker: Option<char>,
}

impl Grammar for WhitespaceSplit {
    #[inline(always)]
    fn scan<B: Block>(self, window: &Window<B>) -> Scan {
        let (mut starts, mut dropped) = (0, window.ascii_white_space());
        let marker =
            self.marker.map_or(0, |c| window.equal(c.encode_utf8(&mut [0; 4]).as_bytes()[0]));
        // White space beyond ASCII starts with one of these bytes, so most scripts need no look-up.
        let suspects = window.equal(0xC2) | window.between(0xE1, 0xE2);
        let ideographic =
            window.equal(0xE3) & window.equal(0x80) >> 1 | window.equal(0xE3) & 1 << 63;
        for at in positions(marker | suspects | ideographic) {
            let (c, end) = char_at(window.text, at);
            dropped |= if c.is_whitespace() { ((1 << (end - at)) - 1) << at } else { 0 };
            starts |= u64::from(Some(c) == self.marker) << at;
        }
        starts |= run_starts(dropped) | run_starts(window.valid & !dropped);
        Scan { starts, dropped, ..Scan::default() }
    }

    fn first(self, text: &[u8], _: Classes) -> First {
        let continues = |c: char| !c.is_whitespace() && Some(c) != self.marker;
        drop_blanks(text, |_, end| run_end(text, end, continues))
    }
}
