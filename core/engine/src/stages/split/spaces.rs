//! Grammars for SentencePiece-style text, in which a space is part of the word after it.

use super::class::Classes;
use super::window::{First, Grammar, Scan, Window, run_starts};
use crate::machine::simd::{Block, positions};
use crate::stages::model::Junctions;

/// Each space starts a word.
#[derive(Clone, Copy, Debug)]
pub struct Metaspace;

impl Grammar for Metaspace {
    #[inline(always)]
    fn scan<B: Block>(self, window: &Window<B>) -> Scan {
        Scan { starts: window.equal(b' '), ..Scan::default() }
    }

    fn first(self, text: &[u8], _: Classes) -> First {
        First::Word(memchr::memchr(b' ', &text[1..]).map_or(text.len(), |at| at + 1))
    }
}

/// For BPE with no pre-tokenizer, where a whole text is one word. It is cut wherever the kind of
/// character changes and no merge can join the two, so the tokens stay the same and the stretches
/// are short enough to cache.
#[derive(Clone, Copy)]
pub struct Unjoinable<'a>(pub &'a Junctions);

impl Grammar for Unjoinable<'_> {
    #[inline(always)]
    fn scan<B: Block>(self, window: &Window<B>) -> Scan {
        let (letters, spaces) = (window.ascii_letters() | window.wide(), window.equal(b' '));
        let alone = window.ascii_digits() | window.newlines();
        let others = window.valid & !(letters | spaces | alone);
        let runs = (run_starts(letters) | run_starts(others)) & !(spaces << 1);
        let mut starts = (runs | run_starts(spaces) | alone) & !1;
        for at in positions(starts) {
            starts ^= u64::from(self.0.may_join_bytes(window.text[at - 1], window.text[at])) << at;
        }
        Scan { starts, ..Scan::default() }
    }

    fn first(self, text: &[u8], _: Classes) -> First {
        let is_cut = |pair: &[u8]| pair[1].is_ascii() && !self.0.may_join_bytes(pair[0], pair[1]);
        First::Word(text.windows(2).position(is_cut).map_or(text.len(), |at| at + 1))
    }
}
