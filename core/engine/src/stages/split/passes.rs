//! Any sequence of steps that only split, for those that no grammar stands for.
//!
//! Each pass divides the stretches of the pass before, and hands each of its own on as soon as it is
//! complete. That is slower than a grammar's masks. But unlike the general path it copies nothing,
//! and holds nothing for each byte.

use std::ops::Range;

use super::class::{BERT_PUNCTUATION, Class, Classes, NUMERIC};
use super::window::{First, Grammar};
use super::{blanks, gpt2};
use crate::Result;
use crate::spec::{PreTokenizer, SplitBehavior};
use crate::stages::compat::{AtSpace, Regex, with_gaps};

/// Takes each word, as a span of the whole text.
type Each<'a> = &'a mut dyn FnMut(Range<usize>) -> Result<()>;

/// A [`Grammar::first`].
type PlainTwin = dyn Fn(&[u8], Classes) -> First + Send + Sync;

/// Each pass calls the next, so their number is bounded by the stack.
const MOST_PASSES: usize = 64;

/// The passes, in order.
pub struct Passes {
    passes: Vec<Pass>,
    cut_at_spaces: bool,
}

struct Pass {
    delimiter: Delimiter,
    behavior: SplitBehavior,
}

enum Delimiter {
    /// Each match, or if it is inverted, each gap between them.
    Pattern {
        regex: Regex,
        invert: bool,
    },
    /// Each character of this class.
    Class(Class),
    Char(char),
    /// What a grammar drops. Each of its words is a stretch.
    Dropped(Box<PlainTwin>),
}

impl Passes {
    /// The passes for `steps`, and then for GPT-2's pattern if `then_gpt2`. `None` if some step
    /// does more than split.
    pub fn new(steps: &[&PreTokenizer], then_gpt2: bool) -> Result<Option<Self>> {
        if steps.len() > MOST_PASSES {
            return Ok(None);
        }
        let last = then_gpt2.then(|| Ok(Some(Pass::words(gpt2::Gpt2 { lone_digits: false }))));
        let passes = steps.iter().copied().map(Pass::new).chain(last);
        let Some(mut passes) = passes.collect::<Result<Option<Vec<_>>>>()? else { return Ok(None) };
        Regex::share_budget(passes.iter_mut().filter_map(|pass| match &mut pass.delimiter {
            Delimiter::Pattern { regex, .. } => Some(regex),
            _ => None,
        }));
        // Once one pass has cut, the rest see the same stretches either way.
        let mut at_space = passes.iter().map(Pass::at_space);
        let cut_at_spaces =
            at_space.find(|&it| it != AtSpace::Independent) == Some(AtSpace::Splits);
        Ok(Some(Self { passes, cut_at_spaces }))
    }

    /// Whether they always cut between a letter and a space that has a letter after it, and
    /// nothing on one side changes the other.
    pub fn cut_at_spaces(&self) -> bool {
        self.cut_at_spaces
    }

    /// Whether Oniguruma runs any of them.
    pub fn backtrack(&self) -> bool {
        let backtracks = |pass: &Pass| matches!(&pass.delimiter, Delimiter::Pattern { regex, .. } if regex.backtracks());
        self.passes.iter().any(backtracks)
    }

    /// Gives `each` the words in `span` of `text`.
    pub fn split(
        &self,
        text: &[u8],
        span: Range<usize>,
        mut each: impl FnMut(Range<usize>) -> Result<()>,
    ) -> Result<()> {
        let stretch =
            simdutf8::basic::from_utf8(&text[span.clone()]).expect("it is part of a text");
        let Some((last, others)) = self.passes.split_last() else { return each(span) };
        // The last pass meets every word, so it is compiled together with `each`.
        run(others, stretch, 0, &mut |part| {
            let base = span.start + part.start;
            last.split(&stretch[part], |word| {
                if word.is_empty() { Ok(()) } else { each(base + word.start..base + word.end) }
            })
        })
    }
}

/// Runs `passes` on a stretch that starts at `base` of the whole text.
fn run(passes: &[Pass], stretch: &str, base: usize, each: Each) -> Result<()> {
    match passes {
        _ if stretch.is_empty() => Ok(()),
        [] => each(base..base + stretch.len()),
        [pass, rest @ ..] => {
            pass.split(stretch, |span| run(rest, &stretch[span.clone()], base + span.start, each))
        }
    }
}

impl Pass {
    fn new(step: &PreTokenizer) -> Result<Option<Self>> {
        use SplitBehavior::{Contiguous, Isolated, Removed};
        let at = |delimiter, behavior| Self { delimiter, behavior };
        Ok(Some(match *step {
            PreTokenizer::Split { ref pattern, behavior, invert } => {
                at(Delimiter::Pattern { regex: Regex::new(pattern)?, invert }, behavior)
            }
            PreTokenizer::Digits { individual_digits: alone } => {
                at(Delimiter::Class(NUMERIC), if alone { Isolated } else { Contiguous })
            }
            PreTokenizer::Punctuation { behavior } => {
                at(Delimiter::Class(BERT_PUNCTUATION), behavior)
            }
            PreTokenizer::CharDelimiterSplit { delimiter } => {
                at(Delimiter::Char(delimiter), Removed)
            }
            PreTokenizer::Bert => Self::words(blanks::Bert),
            PreTokenizer::Whitespace => Self::words(blanks::Whitespace),
            PreTokenizer::WhitespaceSplit => Self::words(blanks::WhitespaceSplit { marker: None }),
            _ => return Ok(None),
        }))
    }

    fn words(grammar: impl Grammar + Send + Sync + 'static) -> Self {
        let first = Box::new(move |text: &[u8], classes| grammar.first(text, classes));
        Self { delimiter: Delimiter::Dropped(first), behavior: SplitBehavior::Removed }
    }

    /// What it does between a letter and a space that has a letter after it.
    fn at_space(&self) -> AtSpace {
        match (&self.delimiter, self.behavior) {
            (Delimiter::Dropped(_), _) => AtSpace::Splits,
            (Delimiter::Class(_) | Delimiter::Char(_), _) => AtSpace::Independent,
            (
                Delimiter::Pattern { regex, .. },
                SplitBehavior::Isolated | SplitBehavior::Removed,
            ) => regex.at_space(),
            (Delimiter::Pattern { .. }, _) => AtSpace::Unknown,
        }
    }

    /// Gives `each` the stretches of `text`, of which some may be empty.
    fn split(&self, text: &str, mut each: impl FnMut(Range<usize>) -> Result<()>) -> Result<()> {
        // The usual case has a loop of its own, which keeps no stretch open.
        if let (Delimiter::Pattern { regex, .. }, SplitBehavior::Isolated) =
            (&self.delimiter, self.behavior)
        {
            return regex.each_run(text, |run, _| each(run));
        }
        // The stretch that is open, and whether its latest run is a delimiter.
        let (mut open, mut was_delimiter) = (0..0, false);
        self.delimiter.each_run(text, |run, is_delimiter| {
            let joins = match self.behavior {
                SplitBehavior::Removed => return if is_delimiter { Ok(()) } else { each(run) },
                SplitBehavior::Isolated => false,
                SplitBehavior::Contiguous => is_delimiter == was_delimiter,
                SplitBehavior::MergedWithPrevious => is_delimiter && !was_delimiter,
                SplitBehavior::MergedWithNext => was_delimiter && !is_delimiter,
            };
            was_delimiter = is_delimiter;
            if joins {
                open.end = run.end;
                return Ok(());
            }
            each(std::mem::replace(&mut open, run))
        })?;
        each(open)
    }
}

impl Delimiter {
    /// Divides all of `text` into runs, and says of each whether it is a delimiter.
    fn each_run(
        &self,
        text: &str,
        mut each: impl FnMut(Range<usize>, bool) -> Result<()>,
    ) -> Result<()> {
        let classes = Classes::get();
        let span = |(at, c): (usize, &str)| Ok(at..at + c.len());
        match *self {
            Self::Pattern { ref regex, invert } => {
                regex.each_run(text, |run, is_match| each(run, is_match != invert))
            }
            Self::Class(class) => {
                with_gaps(text.match_indices(|c| classes.is(c, class)).map(span), text.len(), each)
            }
            Self::Char(c) => with_gaps(text.match_indices(c).map(span), text.len(), each),
            Self::Dropped(ref first) => {
                let mut at = 0;
                while at < text.len() {
                    let first = first(&text.as_bytes()[at..], classes);
                    let (First::Word(len) | First::Dropped(len)) = first;
                    each(at..at + len, matches!(first, First::Dropped(_)))?;
                    at += len;
                }
                Ok(())
            }
        }
    }
}
