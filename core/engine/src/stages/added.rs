//! Finds added tokens in text: the leftmost match, and the longest that starts there.

use std::borrow::Cow;
use std::ops::Range;

use super::normalize::Mark;
use super::split::class::{Classes, WORD};
use crate::Result;
use crate::machine::allocation;
use crate::machine::simd::{self, Block, Kernel, WIDTH, low_bits, positions};
use crate::spec::AddedToken;
use crate::text::trie::{LongKeys, LongMatches, Trie};
use crate::text::utf8::{char_at, char_before, run_end, run_start};

/// With more first bytes than this, testing each byte is quicker than comparing blocks.
const FEW_FIRST_BYTES: usize = 8;

/// What becomes of a special token that occurs in the text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Specials<'a> {
    /// It is that token.
    #[default]
    Match,
    /// It is ordinary text.
    AsText,
    /// Any added token is ordinary text where it overlaps one of these byte ranges of the input,
    /// which are sorted and disjoint. This is how a chat keeps its users' text as text.
    AsTextIn(&'a [Range<usize>]),
}

/// How one added token matches.
#[derive(Clone, Copy)]
pub struct Rule {
    id: u32,
    single_word: bool,
    lstrip: bool,
    rstrip: bool,
    special: bool,
    normalized: bool,
}

impl Rule {
    pub fn new(id: u32, token: &AddedToken, special: bool) -> Self {
        let AddedToken { single_word, lstrip, rstrip, normalized, .. } = *token;
        Self { id, single_word, lstrip, rstrip, special, normalized }
    }
}

/// A set of added tokens.
pub struct Matcher {
    /// Leads to indexes of `rules`.
    trie: Trie,
    long_tokens: LongKeys,
    rules: Vec<Rule>,
    first_bytes: Vec<u8>,
    is_first_byte: [bool; 256],
    /// The bytes after which a match could end, or go on with a space.
    is_last_byte: [bool; 256],
    is_any_byte: [bool; 256],
    /// Spaces in the text stand for a marker, so they are not white space.
    spaces_are_markers: bool,
}

/// A search of one stretch of text.
pub struct Search<'a> {
    pub text: &'a [u8],
    pub span: Range<usize>,
    /// The number of layers under `text`.
    pub depth: usize,
    pub specials: Specials<'a>,
    /// The bytes of the input that gave some bytes of `text`.
    pub locate: &'a dyn Fn(Range<usize>) -> Range<usize>,
}

impl Matcher {
    /// From each token's rule and the text to match. `None` if nothing could match.
    pub fn new(
        mut tokens: Vec<(Rule, Cow<[u8]>)>,
        spaces_are_markers: bool,
    ) -> Result<Option<Self>> {
        tokens.retain(|(.., pattern)| !pattern.is_empty());
        if tokens.is_empty() {
            return Ok(None);
        }
        // Of tokens that normalize alike, the first wins.
        tokens.reverse();
        let [mut is_first_byte, mut is_last_byte, mut is_any_byte] = [[false; 256]; 3];
        for (.., pattern) in &tokens {
            is_first_byte[usize::from(pattern[0])] = true;
            for (at, &byte) in pattern.iter().enumerate() {
                is_any_byte[usize::from(byte)] = true;
                is_last_byte[usize::from(byte)] |=
                    pattern.get(at + 1).is_none_or(|&next| next == b' ');
            }
        }
        // Such a token looks at the letter before a space.
        if tokens.iter().any(|(rule, pattern)| rule.single_word && pattern[0] == b' ') {
            is_last_byte.fill(true);
        }
        let keys = tokens.iter().zip(0..).map(|((.., pattern), rule)| (labels(pattern), rule));
        Ok(Some(Self {
            trie: Trie::new(keys.clone()).map_err(|error| error.at("added_tokens"))?,
            long_tokens: LongKeys::new(keys).map_err(|error| error.at("added_tokens"))?,
            rules: tokens.iter().map(|&(rule, _)| rule).collect(),
            first_bytes: (0..=255).filter(|&byte| is_first_byte[usize::from(byte)]).collect(),
            is_first_byte,
            is_last_byte,
            is_any_byte,
            spaces_are_markers,
        }))
    }

    /// Whether no match can reach or cross a space that comes after `byte`.
    pub fn ignores_space_after(&self, byte: u8) -> bool {
        !self.is_last_byte[usize::from(byte)]
    }

    /// Whether no token has `byte`.
    pub fn lacks(&self, byte: u8) -> bool {
        !self.is_any_byte[usize::from(byte)]
    }

    /// Appends the matches, with the white space that they take in.
    pub fn find(&self, search: Search, marks: &mut Vec<Mark>) -> Result<()> {
        simd::level().run(Pass { matcher: self, search, marks })
    }

    /// The span that a match takes, unless its rule rejects it. `taken` is where the last ended.
    fn accept(
        &self,
        rule: Rule,
        found: Range<usize>,
        taken: usize,
        search: &Search,
    ) -> Option<Range<usize>> {
        let is_text = match search.specials {
            Specials::Match => false,
            Specials::AsText => rule.special,
            Specials::AsTextIn(ranges) => {
                let input = (search.locate)(found.clone());
                let next = ranges.partition_point(|range| range.end <= input.start);
                ranges.get(next).is_some_and(|range| range.start < input.end)
            }
        };
        let (text, Range { mut start, mut end }) = (&search.text[..search.span.end], found);
        let touches_word = || {
            let before = (start > search.span.start).then(|| char_before(text, start).0);
            let after = (end < text.len()).then(|| char_at(text, end).0);
            before.into_iter().chain(after).any(|c| Classes::get().is(c, WORD))
        };
        if is_text || rule.single_word && touches_word() {
            return None;
        }
        let is_blank = |c: char| c.is_whitespace() && !(self.spaces_are_markers && c == ' ');
        if rule.lstrip {
            start = taken + run_start(&text[taken..], start.saturating_sub(taken), is_blank);
        }
        if rule.rstrip {
            end = run_end(text, end.max(taken), is_blank);
        }
        (start < end).then_some(start..end)
    }
}

fn labels(bytes: &[u8]) -> impl DoubleEndedIterator<Item = u32> + ExactSizeIterator + Clone {
    bytes.iter().map(|&byte| byte.into())
}

struct Pass<'a> {
    matcher: &'a Matcher,
    search: Search<'a>,
    marks: &'a mut Vec<Mark>,
}

impl Kernel for Pass<'_> {
    type Output = Result<()>;

    #[inline(always)]
    fn run<B: Block>(self) -> Result<()> {
        let Self { matcher, search, marks } = self;
        let Range { start, end } = search.span;
        // A rejected match is not tried again shorter, and nothing inside it matches.
        let (mut searched, mut taken) = (start, start);
        let (Matcher { trie, long_tokens, .. }, known) = (matcher, &mut LongMatches::default());
        for base in (start..end).step_by(WIDTH) {
            let mut candidates = 0;
            if matcher.first_bytes.len() <= FEW_FIRST_BYTES {
                let block = B::load_at(search.text, base);
                for &byte in &matcher.first_bytes {
                    candidates |= block.equal(byte);
                }
            } else {
                for (at, &byte) in search.text[base..].iter().take(WIDTH).enumerate() {
                    candidates |= u64::from(matcher.is_first_byte[usize::from(byte)]) << at;
                }
            }
            for at in positions(candidates & low_bits(end - base)).map(|at| base + at) {
                if at >= searched
                    && let Some((rule, len)) =
                        long_tokens.longest(trie, trie.root(), labels(&search.text[at..end]), known)
                {
                    let rule = matcher.rules[rule as usize];
                    searched = at + len;
                    if let Some(span) = matcher.accept(rule, at..searched, taken, &search) {
                        taken = span.end;
                        allocation::reserve(marks, 2)?;
                        marks.push(Mark::new(rule.id, span, rule.normalized, search.depth));
                    }
                }
            }
        }
        Ok(())
    }
}
