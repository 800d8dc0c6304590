//! The limits that `docs/limits.md` states. Each is far above real use. Together they keep a small
//! file or text from asking for a great deal of memory or time.

use crate::{Error, Result};

/// The size of a tokenizer or vocabulary file.
pub const MAX_FILE_BYTES: usize = 1 << 30;
/// The JSON of a tokenizer, or of a model, without its tokens and merges. It is read as a tree,
/// which takes many times the memory of the text.
pub const MAX_SETTINGS_BYTES: usize = 1 << 24;
/// The tokens in a vocabulary, and the merges beside it.
pub const MAX_VOCABULARY: usize = 1 << 24;
/// How deep `Sequence` components nest. Any other JSON nests at most 127 deep.
pub const MAX_NESTING: usize = 62;
/// The steps of one normalizer, pre-tokenizer, post-processor or decoder.
pub const MAX_STEPS: usize = 1 << 10;
/// The text that is put in at one place: a replacement, an affix, or a token that stands for none.
pub const MAX_INSERTED_BYTES: usize = 1 << 10;
/// The nodes in the trie of a WordPiece or Unigram vocabulary, or of the added tokens.
pub const MAX_TRIE_NODES: usize = 1 << 24;
/// One text: before and after normalizing, since offsets have 32 bits, and after decoding.
pub const MAX_TEXT_BYTES: usize = u32::MAX as usize - 64;
/// How many times longer the steps of one stage may make a text. The most that Unicode's
/// decompositions do is 11.
pub const MAX_GROWTH: usize = 64;
/// The bytes that any text may grow by, however short it is.
const FREE_GROWTH: usize = 4 * MAX_INSERTED_BYTES;
/// The special tokens and sequences that a post-processor lays out.
pub const MAX_LAYOUT_ITEMS: usize = 1 << 12;
/// How many of those are sequences.
pub const MAX_LAYOUT_SEQUENCES: usize = 16;
/// All the patterns of one stage. A character class takes about a thousand times its size.
pub const MAX_PATTERN_BYTES: usize = 1 << 18;
/// The `\g` calls in one pattern. Oniguruma follows every way through them when it compiles.
pub const MAX_SUBPATTERN_CALLS: usize = 32;
/// A regular expression that has to be translated from Rust's syntax.
pub const MAX_RUST_REGEX_BYTES: usize = 1 << 16;
/// The steps that the backtracking patterns of one stage may take together, for each byte of text.
pub const MAX_BACKTRACKING: u64 = 128;
/// The further steps that one of them may take for each byte, if it has that many branches.
pub const MAX_STEPS_FOR_SIZE: u64 = 512;
/// How many times over a DFA may read its text in vain.
pub const MAX_DEAD_ENDS: usize = 128;
/// The characters that Unigram may compare with tokens, for each one of a word.
pub const MAX_TOKEN_COMPARISONS: usize = 256;
/// A SentencePiece piece that is sought at every place in a text, as a user-defined one is.
pub const MAX_SYMBOL_LEN: usize = 1 << 10;
/// A stretch of a corpus file, after decompression, with no place to cut it.
pub const MAX_RECORD_BYTES: usize = 1 << 30;
/// The length that a sequence is padded to.
pub const MAX_PADDING: usize = 1 << 24;
/// The tokens in a padded batch: its rows times their length.
pub const MAX_PADDED_TOKENS: usize = 1 << 28;
/// The overflow windows of one encoding.
pub const MAX_OVERFLOW_WINDOWS: usize = 1 << 20;
/// How deep overflow windows lie within others, as merging makes them.
pub const MAX_OVERFLOW_DEPTH: usize = 32;
/// The tokens in all the overflow windows of one encoding.
pub const MAX_OVERFLOW_TOKENS: usize = 1 << 26;

/// The advice for a size that no real file has.
pub const WRONG_FILE: &str = "check that this is the right file";

/// Fails if `what`, whose size is `value`, is past its limit.
#[inline]
pub fn check(what: &str, value: usize, limit: usize, advice: &str) -> Result<()> {
    if value > limit { Err(past(what, value, limit, advice)) } else { Ok(()) }
}

#[cold]
fn past(what: &str, value: usize, limit: usize, advice: &str) -> Error {
    Error::Limit(format!("{what} is {value}, past the limit of {limit}; {advice}"))
}

/// The size that some steps may make of a text. Each step may feed on the output of the last, so
/// forty that double a letter would make a terabyte of it.
#[derive(Clone, Copy)]
pub(crate) struct Growth(usize);

impl Growth {
    /// For a text of this many bytes.
    #[inline]
    pub fn of(bytes: usize) -> Self {
        Self(bytes.saturating_mul(MAX_GROWTH).saturating_add(FREE_GROWTH))
    }

    /// Fails if the text has become too long.
    #[inline]
    pub fn check(self, bytes: usize) -> Result<()> {
        let advice = "remove the steps that multiply text";
        check("the rewritten text's size in bytes", bytes, self.0, advice)
    }

    /// The same, for a step that makes at most `factor` bytes at each place in a text of `len`.
    /// Finding its `size` takes a pass, which is made only if the worst case is past the limit.
    #[inline]
    pub fn check_if_near(
        self,
        len: usize,
        factor: usize,
        size: impl FnOnce() -> Result<usize>,
    ) -> Result<()> {
        if (len + 1).saturating_mul(factor) <= self.0 { Ok(()) } else { self.check(size()?) }
    }
}

/// Fails if a text is too long.
#[inline]
pub(crate) fn check_text(bytes: usize) -> Result<()> {
    check("the text's size in bytes", bytes, MAX_TEXT_BYTES, "take it in parts")
}

/// Fails if a step or a model would put too much text in at one place.
pub(crate) fn check_inserted(bytes: usize) -> Result<()> {
    check("the inserted text's size in bytes", bytes, MAX_INSERTED_BYTES, "shorten it")
}

/// Fails if the patterns of one stage are too long.
pub(crate) fn check_patterns(bytes: usize) -> Result<()> {
    check("the size in bytes of the patterns", bytes, MAX_PATTERN_BYTES, "shorten them")
}

/// Fails if one stage has too many steps.
pub(crate) fn check_steps(steps: usize) -> Result<()> {
    check("the number of steps", steps, MAX_STEPS, "use fewer")
}

/// Fails if a vocabulary, or its list of merges, has too many entries.
#[inline]
pub(crate) fn check_vocabulary(entries: usize) -> Result<()> {
    check("the number of entries", entries, MAX_VOCABULARY, WRONG_FILE)
}
