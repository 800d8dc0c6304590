//! The places where a reader would divide a text. Nothing here knows about tokens.
//!
//! Each function takes a text that starts with a grapheme. A place is where the text before it
//! ends, so the white space that follows belongs to neither side.

use std::ops::Range;

use unicode_segmentation::GraphemeCursor;

use crate::machine::simd::{self, Block, Kernel, WIDTH};
use crate::stages::split::class::{Classes, WORD};
use crate::text::utf8::{char_at, char_start};

/// More bytes than this without white space are no word, but a clause of Chinese, or data.
const LONGEST_WORD: usize = 40;

/// A kind of place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Boundary {
    /// An empty line, or the end of the text.
    Paragraph,
    Line,
    Sentence,
    /// The same, or a period before a small letter, which may be an abbreviation's.
    Period,
    /// White space.
    Word,
    /// Between punctuation and a word.
    Punctuation,
}

impl Boundary {
    pub const BEST_FIRST: [Self; 6] =
        [Self::Paragraph, Self::Line, Self::Sentence, Self::Period, Self::Word, Self::Punctuation];

    /// The last such place after the start of `text`, and no further than `limit`.
    pub fn last(self, text: &str, mut limit: usize) -> Option<usize> {
        loop {
            limit = text.floor_char_boundary(limit);
            let place = match self {
                Self::Paragraph if limit == text.len() => Some(limit),
                Self::Paragraph => last_line_end(text, limit, has_empty_line),
                Self::Line => last_line_end(text, limit, |_| true),
                Self::Sentence => last_sentence_end(text, limit, false),
                Self::Period => last_sentence_end(text, limit, true),
                Self::Word => last_word_end(text, limit),
                Self::Punctuation => last_punctuation_end(text, limit),
            };
            let place = place.filter(|&place| place > 0)?;
            if is_grapheme_boundary(text, place) {
                return Some(place);
            }
            limit = place - 1;
        }
    }
}

/// Whether a grapheme starts or ends at `at`, which may be any byte.
pub(super) fn is_grapheme_boundary(text: &str, at: usize) -> bool {
    match text.as_bytes().get(at.wrapping_sub(1)..at + 1) {
        Some(pair) if pair.is_ascii() => pair != b"\r\n",
        _ => {
            text.is_char_boundary(at)
                && GraphemeCursor::new(at, text.len(), true).is_boundary(text, 0) == Ok(true)
        }
    }
}

/// The first place from `at` on that splits no grapheme.
pub(super) fn grapheme_end(text: &str, at: usize) -> usize {
    (at..text.len()).find(|&at| is_grapheme_boundary(text, at)).unwrap_or(text.len())
}

/// Where the first grapheme that is more than white space starts. A space may carry an accent.
pub(super) fn content_start(text: &str) -> usize {
    (1..=blanks_end(text, 0)).rfind(|&at| is_grapheme_boundary(text, at)).unwrap_or(0)
}

/// The word that `at` lies inside, if it is short enough to be one.
pub(super) fn word_around(text: &str, at: usize) -> Option<Range<usize>> {
    let is_in_word = |c: &char| !c.is_whitespace();
    let size = |chars: &mut dyn Iterator<Item = char>| -> usize {
        chars.take(LONGEST_WORD).take_while(is_in_word).map(char::len_utf8).sum()
    };
    let (before, after) = (size(&mut text[..at].chars().rev()), size(&mut text[at..].chars()));
    (before > 0 && after > 0 && before + after <= LONGEST_WORD).then(|| at - before..at + after)
}

fn blanks_end(text: &str, at: usize) -> usize {
    text.len() - text[at..].trim_start().len()
}

fn is_line_break(c: char) -> bool {
    matches!(c, '\n'..='\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

/// A new page counts too, and so does Unicode's own mark for a paragraph.
fn has_empty_line(blanks: &str) -> bool {
    let (mut breaks, mut last) = (0, ' ');
    blanks.chars().any(|c| {
        breaks += usize::from(is_line_break(c) && (last, c) != ('\r', '\n'));
        last = c;
        breaks > 1 || matches!(c, '\x0C' | '\u{2029}')
    })
}

fn last_line_end(text: &str, limit: usize, is_wanted: impl Fn(&str) -> bool) -> Option<usize> {
    let (bytes, mut before) = (text.as_bytes(), blanks_end(text, limit));
    loop {
        before = char_start(bytes, simd::level().run(LastBreak(&bytes[..before]))?);
        if is_line_break(char_at(bytes, before).0) {
            let blanks = text[..before].trim_end().len()..blanks_end(text, before);
            before = blanks.start;
            if is_wanted(&text[blanks]) {
                return Some(before);
            }
        }
    }
}

/// Finds the last byte that may end a line break.
struct LastBreak<'a>(&'a [u8]);

impl Kernel for LastBreak<'_> {
    type Output = Option<usize>;

    #[inline(always)]
    fn run<B: Block>(self) -> Option<usize> {
        let mut start = self.0.len();
        while start > 0 {
            start = start.saturating_sub(WIDTH);
            let block = B::load_at(self.0, start);
            let found = block.between(b'\n', b'\r') | block.equal(0x85) | block.between(0xA8, 0xA9);
            if let Some(last) = found.checked_ilog2() {
                return Some(start + last as usize);
            }
        }
        None
    }
}

/// The marks of scripts that put no space after a sentence.
fn always_ends_sentence(c: char) -> bool {
    matches!(c, '。' | '｡' | '！' | '？' | '។' | '။' | '።' | '།')
}

fn may_end_sentence(c: char) -> bool {
    matches!(c, '.' | '!' | '?' | '…' | '‼' | '⁇'..='⁉' | '．' | '؟' | '۔' | '।' | '॥' | '։')
        || always_ends_sentence(c)
}

fn closes(c: char) -> bool {
    matches!(c, '"' | '\'' | ')' | ']' | '*' | '_' | '’' | '”' | '»' | '«')
        || matches!(c, '）' | '」' | '』' | '》' | '】')
}

fn opens(c: char) -> bool {
    matches!(c, '(' | '[' | '{' | '<' | '|' | '‘' | '“' | '（' | '「' | '『' | '《' | '【')
}

fn last_sentence_end(text: &str, limit: usize, takes_any_period: bool) -> Option<usize> {
    let mut marks = text[..limit].char_indices().rev().filter(|&(_, c)| may_end_sentence(c));
    marks.find_map(|(at, mark)| {
        let end = limit - text[at + mark.len_utf8()..limit].trim_start_matches(closes).len();
        let (rest, next) = (&text[end..], text[end..].chars().next()?);
        let is_end = match mark {
            _ if always_ends_sentence(mark) => !closes(next) && !may_end_sentence(next),
            _ if !next.is_whitespace() => false,
            '.' | '…' => takes_any_period || !rest.trim_start().starts_with(char::is_lowercase),
            _ => true,
        };
        is_end.then_some(end)
    })
}

fn last_word_end(text: &str, limit: usize) -> Option<usize> {
    let blank = text[..text.ceil_char_boundary(limit + 1)].rfind(char::is_whitespace)?;
    Some(text[..blank].trim_end().len())
}

fn last_punctuation_end(text: &str, limit: usize) -> Option<usize> {
    let classes = Classes::get();
    let is_word = |c: char| classes.is(c, WORD);
    let marks = text[..limit].char_indices().rev();
    let marks = marks.filter(|&(_, c)| !is_word(c) && !c.is_whitespace() && !opens(c));
    marks.map(|(at, c)| at + c.len_utf8()).find(|&end| text[end..].starts_with(is_word))
}
