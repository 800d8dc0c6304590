//! Splitting 64 bytes at a time.
//!
//! No grammar looks behind the start of a word. So each window starts at a word, finds all its
//! boundaries at once from bit masks, keeps those that nothing beyond it could change, and the
//! next window starts at the last of them. Nothing carries over. A word that fills a window, or
//! holds a character too rare to be worth the mask logic, goes to the grammar's plain twin.

use std::ops::Range;

use super::Words;
use super::class::{Class, Classes};
use crate::machine::simd::{Block, Kernel, WIDTH, low_bits};
use crate::text::utf8::each_wide;

/// A way to split text, written twice.
pub trait Grammar: Copy {
    /// The boundaries in a window.
    fn scan<B: Block>(self, window: &Window<B>) -> Scan;

    /// The word, or dropped run, at the start of `text`, which is not empty.
    fn first(self, text: &[u8], classes: Classes) -> First;
}

/// How a text starts, and how many bytes of it do so.
pub enum First {
    Word(usize),
    Dropped(usize),
}

/// What a grammar found in a window.
#[derive(Default)]
pub struct Scan {
    /// Where a word or a dropped run starts.
    pub starts: u64,
    /// Bytes that belong to no word.
    pub dropped: u64,
    /// Characters that `scan` does not handle. Nothing from the first one on is used.
    pub rare: u64,
    /// Bytes whose boundaries depend on where their run ends.
    pub looks_ahead: u64,
}

/// The first 64 bytes of some text. Every mask is clear past the text's end.
pub struct Window<'a, B> {
    /// The text from the window's start to the end of the stretch being split.
    pub text: &'a [u8],
    /// The bytes that are text.
    pub valid: u64,
    block: B,
    classes: Classes,
}

impl<B: Block> Window<'_, B> {
    #[inline(always)]
    pub fn equal(&self, byte: u8) -> u64 {
        self.block.equal(byte) & self.valid
    }

    #[inline(always)]
    pub fn between(&self, low: u8, high: u8) -> u64 {
        self.block.between(low, high) & self.valid
    }

    #[inline(always)]
    pub fn ascii_letters(&self) -> u64 {
        self.between(b'a', b'z') | self.between(b'A', b'Z')
    }

    #[inline(always)]
    pub fn ascii_digits(&self) -> u64 {
        self.between(b'0', b'9')
    }

    #[inline(always)]
    pub fn ascii_white_space(&self) -> u64 {
        self.equal(b' ') | self.between(b'\t', b'\r')
    }

    #[inline(always)]
    pub fn newlines(&self) -> u64 {
        self.equal(b'\n') | self.equal(b'\r')
    }

    /// The bytes of characters beyond ASCII.
    #[inline(always)]
    pub fn wide(&self) -> u64 {
        self.block.wide() & self.valid
    }

    /// The bytes that continue a character.
    #[inline(always)]
    pub fn continuations(&self) -> u64 {
        self.between(0x80, 0xBF)
    }

    /// For each of `classes`, the bytes of the characters beyond ASCII that have any of its flags.
    #[inline(always)]
    pub fn wide_classes<const N: usize>(&self, classes: [Class; N]) -> [u64; N] {
        let mut masks = [0; N];
        if self.wide() != 0 {
            let tails = self.continuations();
            each_wide(self.text, self.block, self.valid, |at, code| {
                let class = self.classes.of(code);
                for (mask, wanted) in masks.iter_mut().zip(classes) {
                    *mask |= u64::from(class & wanted != 0) << at;
                }
            });
            for mask in &mut masks {
                *mask |= run_from(*mask << 1, tails);
            }
        }
        masks
    }
}

/// The first bit of each run.
#[inline(always)]
pub fn run_starts(mask: u64) -> u64 {
    mask & !(mask << 1)
}

/// The bits of `runs` from each of the `seeds` on, to the end of the seed's run.
#[inline(always)]
pub fn run_from(seeds: u64, runs: u64) -> u64 {
    let seeds = seeds & runs;
    (runs.wrapping_add(seeds) ^ runs | seeds) & runs
}

/// Splits `span` of `text` until it ends or `words` is full, and gives the place to go on from.
pub struct Split<'a, G> {
    pub grammar: G,
    pub text: &'a [u8],
    pub span: Range<usize>,
    pub words: &'a mut Words,
}

impl<G: Grammar> Kernel for Split<'_, G> {
    type Output = usize;

    #[inline(always)]
    fn run<B: Block>(self) -> usize {
        let Self { grammar, text, span: Range { start: mut at, end }, words } = self;
        let classes = Classes::get();
        while at < end && !words.is_full() {
            let (len, block) = (end - at, B::load_at(text, at));
            let window = Window { text: &text[at..end], valid: low_bits(len), block, classes };
            let scan = grammar.scan(&window);
            let bounds = if len < WIDTH && scan.rare == 0 {
                scan.starts | 1 << len
            } else {
                let known = low_bits(scan.rare.trailing_zeros() as usize);
                let open_run = WIDTH - (known & !scan.looks_ahead).leading_zeros() as usize;
                scan.starts & known & low_bits(open_run + 1)
            };
            if bounds > 1 {
                let last = bounds.ilog2() as usize;
                let starts = (bounds | 1) & !scan.dropped & low_bits(last);
                words.extend::<B>(at, starts, bounds & !1 & !(scan.dropped << 1));
                at += last;
            } else {
                at += match grammar.first(window.text, classes) {
                    First::Dropped(len) => len,
                    First::Word(len) => {
                        words.push(at..at + len);
                        len
                    }
                };
            }
        }
        at
    }
}
