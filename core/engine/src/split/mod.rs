//! The fast pre-tokenizers. Each finds where words start and end, and copies no text.

mod blanks;
mod cl100k;
pub mod class;
mod clauses;
mod deepseek;
mod gpt2;
mod o200k;
mod spaces;
#[cfg(test)]
mod tests;
mod window;

use std::ops::Range;
use std::sync::Arc;

use window::{Grammar, Split};

use crate::model::Junctions;
use crate::simd::{Block, Level, WIDTH};

/// The regular expressions that run on the fast path. They are recognized by their spelling.
pub mod patterns {
    /// GPT-2's, which `ByteLevel` has built in.
    pub const GPT2: &str = super::gpt2::PATTERN;
    /// Llama 3's and GPT-4's.
    pub const LLAMA3: &str = super::cl100k::PATTERN;
    /// Qwen 2's: the same, with each digit alone.
    pub const QWEN2: &str = super::cl100k::LONE_DIGITS_PATTERN;
    /// GPT-4o's.
    pub const O200K: &str = super::o200k::PATTERN;
    /// DeepSeek V3's three, which apply one after another.
    pub const DEEPSEEK3: [&str; 3] = super::deepseek::PATTERNS;
}

/// A way to split text into words.
#[derive(Clone)]
pub enum Splitter {
    Gpt2 {
        lone_digits: bool,
    },
    Cl100k {
        lone_digits: bool,
    },
    O200k,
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
}

impl Splitter {
    /// The splitter that isolates the matches of each of `patterns` in turn, if there is one.
    pub fn for_patterns(patterns: &[&str]) -> Option<Self> {
        Some(match patterns {
            [gpt2::PATTERN] => Self::Gpt2 { lone_digits: false },
            [cl100k::PATTERN] => Self::Cl100k { lone_digits: false },
            [cl100k::LONE_DIGITS_PATTERN] => Self::Cl100k { lone_digits: true },
            [o200k::PATTERN] => Self::O200k,
            _ if patterns == deepseek::PATTERNS => Self::DeepSeek,
            _ => return None,
        })
    }

    /// What it does, in a few words.
    pub fn describe(&self) -> &'static str {
        match self {
            Self::Gpt2 { lone_digits: false } => "GPT-2 pattern",
            Self::Gpt2 { lone_digits: true } => "GPT-2 pattern, single digits",
            Self::Cl100k { lone_digits: false } => "Llama 3 pattern",
            Self::Cl100k { lone_digits: true } => "Qwen pattern",
            Self::O200k => "o200k pattern",
            Self::DeepSeek => "DeepSeek patterns",
            Self::Whitespace => "words and punctuation",
            Self::Bert => "white space and each punctuation mark",
            Self::WhitespaceSplit(_) => "white space",
            Self::Metaspace => "before each space",
            Self::Whole => "no splitting",
            Self::Unjoinable(_) => "cut where no merge applies",
        }
    }

    /// Whether what it gives are words, each with a word id of its own.
    pub fn gives_words(&self) -> bool {
        !matches!(self, Self::Unjoinable(_))
    }

    /// Whether it always cuts between a letter that ends with the byte `last` and a space that has a letter after it.
    pub fn cuts_after(&self, last: u8) -> bool {
        match self {
            Self::Whole => false,
            Self::Unjoinable(junctions) => !junctions.may_join_bytes(last, b' '),
            _ => true,
        }
    }

    /// Adds the words in `span` of `text` until `words` is full, and gives the place to go on from.
    pub fn split(&self, level: Level, text: &[u8], span: Range<usize>, words: &mut Words) -> usize {
        fn run(grammar: impl Grammar, job: (Level, &[u8], Range<usize>, &mut Words)) -> usize {
            let (level, text, span, words) = job;
            level.run(Split { grammar, text, span, words })
        }
        let end = span.end;
        let job = (level, text, span, words);
        match *self {
            Self::Gpt2 { lone_digits } => run(gpt2::Gpt2 { lone_digits }, job),
            Self::Cl100k { lone_digits } => run(cl100k::Cl100k { lone_digits }, job),
            Self::O200k => run(o200k::O200k, job),
            Self::DeepSeek => run(deepseek::DeepSeek, job),
            Self::Whitespace => run(blanks::Whitespace, job),
            Self::Bert => run(blanks::Bert, job),
            Self::WhitespaceSplit(marker) => run(blanks::WhitespaceSplit { marker }, job),
            Self::Metaspace => run(spaces::Metaspace, job),
            Self::Unjoinable(ref junctions) => run(spaces::Unjoinable(junctions), job),
            Self::Whole => {
                job.3.push(job.2);
                end
            }
        }
    }
}

/// A batch of words, as starts and ends. It is small enough to stay in the processor's cache, and
/// large enough that many of its words miss the word cache together.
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
    pub const CAPACITY: usize = 8192;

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
