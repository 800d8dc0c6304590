//! The crate's pre-tokenizers, built from a spec.

use tokenizers::pre_tokenizers::PreTokenizerWrapper;
use tokenizers::{OffsetReferential, OffsetType, PreTokenizedString, SplitDelimiterBehavior};

use super::{Regex, convert, guard};
use crate::limits::Growth;
use crate::text::OffsetUnit;
use crate::{Error, Result, spec};

/// The most that a step which rewrites text can make of one byte: itself and a marker.
const STEP_GROWTH: usize = 5;

/// Any pre-tokenizer.
pub struct PreTokenizer {
    steps: Vec<Step>,
    /// The most bytes that they can make of one.
    most_growth: usize,
}

enum Step {
    /// The crate's `Split`, with our own search, whose work is bounded.
    Split {
        regex: Regex,
        behavior: SplitDelimiterBehavior,
        invert: bool,
    },
    Other(PreTokenizerWrapper),
}

impl Step {
    fn apply(&self, text: &mut PreTokenizedString) -> Result<()> {
        let mut failure = None;
        let outcome = guard(Error::Encode, "the pre-tokenizer failed", || match *self {
            Self::Split { ref regex, behavior, invert } => text.split(|_, stretch| {
                let runs =
                    regex.runs(stretch.get(), invert).map_err(|it| failure.insert(it).to_string());
                stretch.split(runs?, behavior)
            }),
            Self::Other(ref step) => tokenizers::PreTokenizer::pre_tokenize(step, text),
        });
        failure.map_or(outcome, Err)
    }
}

impl PreTokenizer {
    /// Fails on a bad regular expression or length.
    pub fn new(spec: &spec::PreTokenizer) -> Result<Self> {
        use spec::PreTokenizer::{ByteLevel, FixedLength, Metaspace};
        let steps = spec.steps().into_iter().map(|step| match step {
            FixedLength { length: 0 } => {
                Err(Error::Format("FixedLength needs a length of at least 1".to_owned()))
            }
            spec::PreTokenizer::Split { pattern, behavior, invert } => Ok(Step::Split {
                regex: Regex::new(pattern)?,
                behavior: guard(Error::Format, "pre-tokenizer", || convert(behavior))?,
                invert: *invert,
            }),
            _ => guard(Error::Format, "pre-tokenizer", || convert(step)).map(Step::Other),
        });
        let mut steps = steps.collect::<Result<Vec<_>>>()?;
        Regex::share_budget(steps.iter_mut().filter_map(|step| match step {
            Step::Split { regex, .. } => Some(regex),
            Step::Other(_) => None,
        }));
        let rewriting =
            spec.steps().into_iter().filter(|it| matches!(it, ByteLevel(_) | Metaspace(_)));
        let most_growth = STEP_GROWTH.saturating_pow(rewriting.count() as u32);
        Ok(Self { steps, most_growth })
    }

    /// The words, as the model would see them, each with its start and end in `text`.
    pub fn split(&self, text: &str, unit: OffsetUnit) -> Result<Vec<(String, [u32; 2])>> {
        let mut words = PreTokenizedString::from(text);
        self.apply(&mut words, text.len(), Growth::of(text.len()))?;
        let unit = match unit {
            OffsetUnit::Chars if !text.is_ascii() => OffsetType::Char,
            _ => OffsetType::Byte,
        };
        let words = words.get_splits(OffsetReferential::Original, unit).into_iter();
        let words = words.filter(|(word, ..)| !word.is_empty() || self.steps.is_empty());
        Ok(words.map(|(word, (start, end), _)| (word.into(), [start as u32, end as u32])).collect())
    }

    /// Splits `text`, which has `len` bytes.
    pub(super) fn apply(
        &self,
        text: &mut PreTokenizedString,
        len: usize,
        growth: Growth,
    ) -> Result<()> {
        self.steps.iter().try_for_each(|step| {
            step.apply(text)?;
            growth.check_if_near(len, self.most_growth, || {
                let words = text.get_splits(OffsetReferential::Normalized, OffsetType::None);
                Ok(words.iter().map(|(word, ..)| word.len()).sum())
            })
        })
    }
}
