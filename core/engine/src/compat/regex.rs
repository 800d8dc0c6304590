//! Regular expressions, as Oniguruma matches them, within bounds that it does not set itself.

use std::ops::Range;

use tokenizers::utils::SysRegex;

use super::guard;
use crate::limits::{self, MAX_BACKTRACKING, MAX_SUBPATTERN_CALLS};
use crate::spec::Pattern;
use crate::{Error, Result};

/// The compiler recurses through a pattern, and a phone's threads have half a megabyte of stack.
/// This is several times what it takes for each byte, and for the shortest pattern.
const STACK_PER_BYTE: usize = 1 << 10;
const BASE_STACK: usize = 1 << 16;
/// The characters of a pattern that a message shows.
const SHOWN: usize = 400;

/// A compiled pattern.
pub struct Regex(SysRegex);

impl Regex {
    /// Fails on a bad regular expression.
    pub fn new(pattern: &Pattern) -> Result<Self> {
        compile(pattern, || match pattern {
            Pattern::String(text) => SysRegex::new(&regex_syntax::escape(text)),
            Pattern::Regex(source) => SysRegex::new(source),
        })
        .map(Self)
    }

    /// The matches in `text`, in order. Empty text has none.
    pub(crate) fn matches(&self, text: &str) -> impl Iterator<Item = Result<Range<usize>>> {
        let mut found = self.0.find_iter(text).take_while(|_| !text.is_empty());
        let mut next = move || match found.next() {
            Some((start, end)) if text.get(start..end).is_none() => {
                Err("it split a character".into())
            }
            next => Ok(next.map(|(start, end)| start..end)),
        };
        std::iter::from_fn(move || {
            guard(Error::Encode, "a regular expression failed", &mut next).transpose()
        })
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
}

/// Runs `build`, which compiles `pattern`. Every pattern of a spec is compiled through here.
pub(super) fn compile<T>(
    pattern: &Pattern,
    build: impl FnOnce() -> tokenizers::Result<T>,
) -> Result<T> {
    let source = pattern.source();
    limits::check_patterns(source.len())?;
    if let Pattern::Regex(_) = pattern {
        check_constructs(source)?;
    }
    bound_backtracking();
    let (shown, rest) = source.split_at(source.floor_char_boundary(SHOWN));
    let more = if rest.is_empty() { "" } else { "…" };
    let stage = format!("the pattern {shown:?}{more} is not a valid regular expression");
    let stack = BASE_STACK + source.len() * STACK_PER_BYTE;
    guard(Error::Format, &stage, || stacker::maybe_grow(stack, stack, build))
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

/// The setting is Oniguruma's own, so it holds for the crate's searches too.
#[expect(unsafe_code, reason = "the safe wrapper lacks this setting")]
fn bound_backtracking() {
    static ONCE: std::sync::Once = std::sync::Once::new();
    // SAFETY: this stores one aligned word, before any pattern from a spec has been compiled.
    ONCE.call_once(|| unsafe {
        onig_sys::onig_set_retry_limit_in_search(MAX_BACKTRACKING.into());
    });
}
