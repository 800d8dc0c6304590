//! The fast pre-tokenizers. Each finds where words start and end, and copies no text.

mod blanks;
mod cl100k;
pub mod class;
mod clauses;
mod deepseek;
mod gpt2;
mod o200k;
mod passes;
mod spaces;
#[cfg(test)]
mod tests;
mod window;

use std::ops::Range;
use std::sync::Arc;

pub use passes::Passes;
use window::{Grammar, Split};

use super::model::Junctions;
use crate::Result;
use crate::machine::simd::{self, Block, WIDTH};

/// The regular expressions that run on the fast path. They are recognized by their spelling.
pub mod patterns {
    /// GPT-2's, which `ByteLevel` has built in.
    pub const GPT2: &str = super::gpt2::PATTERN;
    /// Llama 3's and GPT-4's.
    pub const LLAMA3: &str = super::cl100k::PATTERN;
    /// Qwen 2's: the same, with each digit alone.
    pub const QWEN2: &str = super::cl100k::LONE_DIGITS_PATTERN;
    /// Qwen 3.5's: the same again, with combining marks as letters.
    pub const QWEN35: &str = super::cl100k::MARKS_PATTERN;
    /// GPT-4o's.
    pub const O200K: &str = super::o200k::PATTERN;
    /// Mistral's: the same, with each digit alone and no contractions.
    pub const TEKKEN: &str = super::o200k::TEKKEN_PATTERN;
    /// DeepSeek V3's three, which apply one after another.
    pub const DEEPSEEK3: [&str; 3] = super::deepseek::PATTERNS;
}

/// A way to split text into words.
pub enum Splitter {
    Gpt2 {
        lone_digits: bool,
    },
    Cl100k(cl100k::Cl100k),
    O200k(o200k::O200k),
    DeepSeek,
    Whitespace,
    Bert,
    /// At white space, and before the marker if there is one.
    WhitespaceSplit(Option<char>),
    /// Before each space.
    Metaspace,
    /// Not at all.
    Whole,
    /// Not at all as far as the result shows: only where BPE cannot merge.
    Unjoinable(Arc<Junctions>),
    /// In any other way that rewrites nothing.
    Passes(Passes),
}

impl Splitter {
    /// The splitter that isolates the matches of each of `patterns` in turn, if there is one.
    pub fn for_patterns(patterns: &[&str]) -> Option<Self> {
        Some(match patterns {
            [gpt2::PATTERN] => Self::Gpt2 { lone_digits: false },
            [cl100k::PATTERN] => Self::Cl100k(cl100k::LLAMA3),
            [cl100k::LONE_DIGITS_PATTERN] => Self::Cl100k(cl100k::QWEN2),
            [cl100k::MARKS_PATTERN] => Self::Cl100k(cl100k::QWEN35),
            [o200k::PATTERN] => Self::O200k(o200k::O200k { is_tekken: false }),
            [o200k::TEKKEN_PATTERN] => Self::O200k(o200k::O200k { is_tekken: true }),
            _ if patterns == deepseek::PATTERNS => Self::DeepSeek,
            _ => return None,
        })
    }

    /// What it does, in a few words.
    pub fn describe(&self) -> &'static str {
        match self {
            Self::Gpt2 { lone_digits: false } => "GPT-2 pattern",
            Self::Gpt2 { lone_digits: true } => "GPT-2 pattern, single digits",
            Self::Cl100k(cl100k::LLAMA3) => "Llama 3 pattern",
            Self::Cl100k(_) => "Qwen pattern",
            Self::O200k(grammar) if grammar.is_tekken => "Tekken pattern",
            Self::O200k(_) => "o200k pattern",
            Self::DeepSeek => "DeepSeek patterns",
            Self::Whitespace => "words and punctuation",
            Self::Bert => "white space and each punctuation mark",
            Self::WhitespaceSplit(_) => "white space",
            Self::Metaspace => "before each space",
            Self::Whole => "no splitting",
            Self::Unjoinable(_) => "cut where no merge applies",
            Self::Passes(passes) if passes.backtrack() => "step by step, with backtracking",
            Self::Passes(_) => "step by step",
        }
    }

    /// Whether it is our own code throughout, with no pattern left to Oniguruma.
    pub fn is_fast(&self) -> bool {
        !matches!(self, Self::Passes(passes) if passes.backtrack())
    }

    /// Whether what it gives are words, each with a word id of its own.
    pub fn gives_words(&self) -> bool {
        !matches!(self, Self::Unjoinable(_))
    }

    /// Whether it always cuts between a letter that ends with the byte `last`, and a space that has
    /// a letter after it.
    pub fn cuts_after(&self, last: u8) -> bool {
        match self {
            Self::Whole => false,
            Self::Unjoinable(junctions) => !junctions.may_join_bytes(last, b' '),
            Self::Passes(passes) => passes.cut_at_spaces(),
            _ => true,
        }
    }

    /// Adds the words in `span` of `text` to `words`, which `flush` empties whenever they are full.
    pub fn split(
        &self,
        text: &[u8],
        span: Range<usize>,
        words: &mut Words,
        flush: impl FnMut(&mut Words) -> Result<()>,
    ) -> Result<()> {
        let mut job = Job { text, span: span.clone(), words, flush };
        match *self {
            Self::Gpt2 { lone_digits } => job.run(gpt2::Gpt2 { lone_digits }),
            Self::Cl100k(grammar) => job.run(grammar),
            Self::O200k(grammar) => job.run(grammar),
            Self::DeepSeek => job.run(deepseek::DeepSeek),
            Self::Whitespace => job.run(blanks::Whitespace),
            Self::Bert => job.run(blanks::Bert),
            Self::WhitespaceSplit(marker) => job.run(blanks::WhitespaceSplit { marker }),
            Self::Metaspace => job.run(spaces::Metaspace),
            Self::Unjoinable(ref junctions) => job.run(spaces::Unjoinable(junctions)),
            Self::Whole => job.push(span),
            Self::Passes(ref passes) => passes.split(text, span, |word| job.push(word)),
        }
    }
}

/// The arguments of [`Splitter::split`].
struct Job<'a, F> {
    text: &'a [u8],
    span: Range<usize>,
    words: &'a mut Words,
    flush: F,
}

impl<F: FnMut(&mut Words) -> Result<()>> Job<'_, F> {
    fn run(&mut self, grammar: impl Grammar) -> Result<()> {
        while !self.span.is_empty() {
            let (text, span) = (self.text, self.span.clone());
            self.span.start = simd::level().run(Split { grammar, text, span, words: self.words });
            self.flush_if_full()?;
        }
        Ok(())
    }

    fn push(&mut self, word: Range<usize>) -> Result<()> {
        self.words.push(word);
        self.flush_if_full()
    }

    fn flush_if_full(&mut self) -> Result<()> {
        if self.words.is_full() { (self.flush)(self.words) } else { Ok(()) }
    }
}

/// A batch of words, as starts and ends. It has room for a whole task, so that many of its words
/// miss the word cache together, and share the model's waits for memory.
pub struct Words {
    spans: Box<[[u32; 2]; Self::CAPACITY]>,
    len: usize,
}

impl Default for Words {
    fn default() -> Self {
        Self { spans: bytemuck::zeroed_box(), len: 0 }
    }
}

impl Words {
    pub const CAPACITY: usize = 32768;

    /// Whether another window's words might not fit.
    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.len > Self::CAPACITY - WIDTH
    }

    #[inline(always)]
    pub fn spans(&self) -> &[[u32; 2]] {
        &self.spans[..self.len]
    }

    pub fn clear(&mut self) {
        self.len = 0;
    }

    #[inline(always)]
    pub fn push(&mut self, span: Range<usize>) {
        self.spans[self.len] = [span.start as u32, span.end as u32];
        self.len += 1;
    }

    /// Adds a word for each bit of `starts`, which the matching bit of `ends` closes.
    #[inline(always)]
    fn extend<B: Block>(&mut self, base: usize, starts: u64, ends: u64) {
        let room = self.spans[self.len..].first_chunk_mut().expect("the batch is not full");
        B::spans(base as u32, starts, ends, room);
        self.len += starts.count_ones() as usize;
    }
}
