//! The crate's pre-tokenizers, built from a spec.

use serde::de::DeserializeOwned;
use tokenizers::pre_tokenizers as theirs;
use tokenizers::{OffsetReferential, OffsetType, PreTokenizedString, SplitDelimiterBehavior};

use super::whitespace::Whitespace;
use super::{BYTES_PER_BYTE, Regex, convert, guard};
use crate::limits::Growth;
use crate::machine::allocation;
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
    Other(Box<dyn tokenizers::PreTokenizer + Send + Sync>),
}

impl Step {
    /// Each kind is named, since the crate's own enum of them would keep its `Whitespace` linked.
    fn new(step: &spec::PreTokenizer) -> Result<Self> {
        use spec::PreTokenizer as Kind;
        match step {
            Kind::Bert => Self::of::<theirs::bert::BertPreTokenizer>(step),
            Kind::ByteLevel(_) => Self::of::<theirs::byte_level::ByteLevel>(step),
            Kind::CharDelimiterSplit { .. } => {
                Self::of::<theirs::delimiter::CharDelimiterSplit>(step)
            }
            Kind::Digits { .. } => Self::of::<theirs::digits::Digits>(step),
            Kind::FixedLength { length: 0 } => {
                Err(Error::Format("FixedLength needs a length of at least 1".to_owned()))
            }
            Kind::FixedLength { .. } => Self::of::<theirs::fixed_length::FixedLength>(step),
            Kind::Metaspace(_) => Self::of::<theirs::metaspace::Metaspace>(step),
            Kind::Punctuation { .. } => Self::of::<theirs::punctuation::Punctuation>(step),
            Kind::Sequence { .. } => unreachable!("`steps` takes sequences apart"),
            Kind::Split { pattern, behavior, invert } => Ok(Self::Split {
                regex: Regex::new(pattern)?,
                behavior: guard(Error::Format, "pre-tokenizer", || convert(behavior))?,
                invert: *invert,
            }),
            Kind::UnicodeScripts => Self::of::<theirs::unicode_scripts::UnicodeScripts>(step),
            Kind::Whitespace => Ok(Self::Other(Box::new(Whitespace))),
            Kind::WhitespaceSplit => Self::of::<theirs::whitespace::WhitespaceSplit>(step),
        }
    }

    fn of<T>(step: &spec::PreTokenizer) -> Result<Self>
    where
        T: tokenizers::PreTokenizer + DeserializeOwned + Send + Sync + 'static,
    {
        Ok(Self::Other(Box::new(guard(Error::Format, "pre-tokenizer", || convert::<T>(step))?)))
    }

    fn apply(&self, text: &mut PreTokenizedString) -> Result<()> {
        let mut failure = None;
        let outcome = guard(Error::Encode, "the pre-tokenizer failed", || match *self {
            Self::Split { ref regex, behavior, invert } => text.split(|_, stretch| {
                let runs =
                    regex.runs(stretch.get(), invert).map_err(|it| failure.insert(it).to_string());
                stretch.split(runs?, behavior)
            }),
            Self::Other(ref step) => step.pre_tokenize(text),
        });
        failure.map_or(outcome, Err)
    }
}

impl PreTokenizer {
    /// Fails on a bad regular expression or length.
    pub fn new(spec: &spec::PreTokenizer) -> Result<Self> {
        use spec::PreTokenizer::{ByteLevel, Metaspace};
        let mut steps = spec.steps().into_iter().map(Step::new).collect::<Result<Vec<_>>>()?;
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
        allocation::check(text.len().saturating_mul(BYTES_PER_BYTE))?;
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
