//! Regular expressions, with Oniguruma's meaning and in time that grows in step with the text.
//!
//! ```text
//! source ▶ lexer ┬▶ parser ▶ nfa ▶ subsets ▶ dfa ▶ search    if every construct is known exactly
//!                └▶ checkpoints ▶ backtracking               otherwise
//! ```
//!
//! Either way the work is counted against a budget that depends only on the pattern and on the one
//! text that is searched. So many short texts earn no more than a long one, and the outcome is the
//! same however texts are shared among threads.

mod alphabet;
mod backtracking;
mod checkpoints;
mod class;
mod dfa;
mod lexer;
mod nfa;
mod parser;
mod search;
mod set;
mod subsets;
mod tables;
#[cfg(test)]
mod tests;

use std::ops::Range;

use backtracking::Backtracker;
pub(crate) use dfa::AtSpace;
use dfa::Dfa;
use memchr::memmem::Finder;

use super::guard;
use crate::limits::{self, MAX_SUBPATTERN_CALLS};
use crate::spec::Pattern;
use crate::{Error, Result};

/// The compiler recurses through a pattern, and a phone's threads have half a megabyte of stack.
/// This is several times what it takes for each byte, and for the shortest pattern.
const STACK_PER_BYTE: usize = 1 << 10;
const BASE_STACK: usize = 1 << 17;
/// The characters of a pattern that a message shows.
const SHOWN: usize = 400;

/// A compiled pattern.
pub struct Regex(Engine);

enum Engine {
    Literal(Box<Finder<'static>>),
    Dfa(Box<Dfa>),
    Backtracking(Backtracker),
}

impl Regex {
    /// Fails on a bad regular expression.
    pub fn new(pattern: &Pattern) -> Result<Self> {
        let source = pattern.source();
        limits::check_patterns(source.len())?;
        if matches!(pattern, Pattern::String(_)) && !source.is_empty() {
            return Ok(Self(Engine::Literal(Finder::new(source).into_owned().into())));
        }
        check_constructs(source)?;
        let compile = || {
            // Oniguruma alone says what is valid, so the rest need not look for mistakes.
            onig::Regex::new(source)?;
            Ok(Self(match Dfa::new(source) {
                Some(dfa) => Engine::Dfa(dfa.into()),
                None => Engine::Backtracking(Backtracker::new(source)?),
            }))
        };
        let (shown, rest) = source.split_at(source.floor_char_boundary(SHOWN));
        let more = if rest.is_empty() { "" } else { "…" };
        let stage = format!("the pattern {shown:?}{more} is not a valid regular expression");
        let stack = BASE_STACK + source.len() * STACK_PER_BYTE;
        guard(Error::Format, &stage, || stacker::maybe_grow(stack, stack, compile))
    }

    /// Makes the patterns of one stage share one budget, so that more steps buy no more time.
    pub(crate) fn share_budget<'a>(patterns: impl Iterator<Item = &'a mut Self>) {
        let backtrackers = patterns.filter_map(|Self(engine)| match engine {
            Engine::Backtracking(backtracker) => Some(backtracker),
            _ => None,
        });
        let backtrackers: Vec<_> = backtrackers.collect();
        let count = backtrackers.len();
        backtrackers.into_iter().for_each(|backtracker| backtracker.share_among(count));
    }

    /// Whether Oniguruma runs it, which is many times slower than a DFA.
    pub(crate) fn backtracks(&self) -> bool {
        matches!(self.0, Engine::Backtracking(_))
    }

    /// What is certain at a space between two letters.
    pub(crate) fn at_space(&self) -> AtSpace {
        match &self.0 {
            Engine::Dfa(dfa) => dfa.at_space(),
            Engine::Literal(_) | Engine::Backtracking(_) => AtSpace::Unknown,
        }
    }

    /// The matches in `text`, in order, or an error and then no more. Empty text has none.
    #[inline]
    pub(crate) fn matches<'a>(&'a self, text: &'a str) -> Matches<'a> {
        let search = match &self.0 {
            Engine::Literal(finder) => Search::Literal(finder),
            Engine::Dfa(dfa) => Search::Dfa(search::Search::new(dfa, text)),
            Engine::Backtracking(backtracker) => Search::Backtracking(backtracker.search(text)),
        };
        Matches { search, text, from: usize::from(text.is_empty()), last_end: None }
    }

    /// `text` with every match replaced.
    pub fn replace_all(&self, text: &str, with: &str) -> Result<String> {
        let (mut out, mut copied) = (String::with_capacity(text.len()), 0);
        for found in self.matches(text) {
            let Range { start, end } = found?;
            out.extend([&text[copied..start], with]);
            copied = end;
        }
        Ok(out + &text[copied..])
    }

    /// The size of what [`replace_all`](Self::replace_all) gives, if `with` has that many bytes.
    pub(crate) fn replaced_size(&self, text: &str, with: usize) -> Result<usize> {
        self.matches(text).try_fold(text.len(), |size, found| Ok(size + with - found?.len()))
    }

    /// Divides all of `text` into its matches and the gaps between them that are not empty, and
    /// tells `each` which is which.
    #[inline]
    pub(crate) fn each_run(
        &self,
        text: &str,
        each: impl FnMut(Range<usize>, bool) -> Result<()>,
    ) -> Result<()> {
        with_gaps(self.matches(text), text.len(), each)
    }

    /// The same runs, in the form that the crate's `split` and `replace` take.
    pub(super) fn runs(&self, text: &str, invert: bool) -> Result<Runs> {
        let mut runs = Vec::from_iter(text.is_empty().then_some(((0, 0), invert)));
        self.each_run(text, |run, is_match| {
            runs.push(((run.start, run.end), is_match != invert));
            Ok(())
        })?;
        Ok(Runs(runs.into()))
    }
}

/// Gives `each` the `matches` in a text of `len` bytes, and the gaps around them that are not empty.
#[inline]
pub(crate) fn with_gaps(
    matches: impl Iterator<Item = Result<Range<usize>>>,
    len: usize,
    mut each: impl FnMut(Range<usize>, bool) -> Result<()>,
) -> Result<()> {
    let mut end = 0;
    for found in matches {
        let found = found?;
        if end < found.start {
            each(end..found.start, false)?;
        }
        end = found.end;
        each(found, true)?;
    }
    if end < len { each(end..len, false) } else { Ok(()) }
}

/// The runs of one text, which the crate asks for once.
pub(super) struct Runs(std::cell::Cell<Vec<(tokenizers::Offsets, bool)>>);

impl tokenizers::pattern::Pattern for Runs {
    fn find_matches(&self, _: &str) -> tokenizers::Result<Vec<(tokenizers::Offsets, bool)>> {
        Ok(self.0.take())
    }
}

/// What [`Regex::matches`] gives.
pub(crate) struct Matches<'a> {
    search: Search<'a>,
    text: &'a str,
    /// Where the next search starts. It is past the text when there is none.
    from: usize,
    last_end: Option<usize>,
}

enum Search<'a> {
    Literal(&'a Finder<'static>),
    Dfa(search::Search<'a>),
    Backtracking(backtracking::Search<'a>),
}

impl Iterator for Matches<'_> {
    type Item = Result<Range<usize>>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        while self.from <= self.text.len() {
            let from = std::mem::replace(&mut self.from, usize::MAX);
            let found = match &mut self.search {
                Search::Literal(finder) => {
                    let start = from + finder.find(&self.text.as_bytes()[from..])?;
                    start..start + finder.needle().len()
                }
                Search::Dfa(search) => match search.find(from) {
                    Ok(found) => found?,
                    Err(over) => return Some(Err(over.error())),
                },
                Search::Backtracking(search) => match search.find(from) {
                    Ok(found) => found?,
                    Err(error) => return Some(Err(error)),
                },
            };
            // As in the reference, an empty match does not count where the last match ended.
            if found.is_empty() && self.last_end == Some(found.end) {
                self.from = from + self.text[from..].chars().next().map_or(1, char::len_utf8);
            } else {
                (self.from, self.last_end) = (found.end, Some(found.end));
                return Some(Ok(found));
            }
        }
        None
    }
}

/// A search has done all the work that its text allows.
struct OverBudget;

impl OverBudget {
    #[cold]
    fn error(self) -> Error {
        let fault = "a regular expression is past the limit of backtracking on this text";
        Error::Limit(format!("{fault}; simplify the pattern"))
    }
}

/// Refuses the two constructs with which Oniguruma would never finish.
fn check_constructs(source: &str) -> Result<()> {
    let code = source.replace(r"\\", "");
    if code.contains(r"\K") && code.contains("(?<=") {
        // A match could then start before the last one ended, and be found again and again.
        let fault = r"a pattern cannot have both \K and a look-behind; use one or the other";
        return Err(Error::Format(fault.to_owned()));
    }
    let (what, calls) = (r"the pattern's number of \g calls", code.matches(r"\g").count());
    limits::check(what, calls, MAX_SUBPATTERN_CALLS, "write them out")
}
