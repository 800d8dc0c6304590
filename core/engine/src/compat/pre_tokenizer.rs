//! The crate's pre-tokenizers, built from a spec.

use tokenizers::pre_tokenizers::PreTokenizerWrapper;
use tokenizers::pre_tokenizers::split::Split;
use tokenizers::{OffsetReferential, OffsetType, PreTokenizedString};

use super::{convert, guard, regex};
use crate::encode::OffsetUnit;
use crate::limits::Growth;
use crate::{Error, Result, spec};

/// The most that a step which rewrites text can make of one byte: itself and a marker.
const STEP_GROWTH: usize = 5;

/// Any pre-tokenizer.
pub struct PreTokenizer {
    steps: Vec<PreTokenizerWrapper>,
    /// The most bytes that they can make of one.
    most_growth: usize,
}

impl PreTokenizer {
    /// Fails on a bad regular expression or length.
    pub fn new(spec: &spec::PreTokenizer) -> Result<Self> {
        use spec::PreTokenizer::{ByteLevel, FixedLength, Metaspace};
        let steps = spec.steps().into_iter().map(|step| match step {
            FixedLength { length: 0 } => {
                Err(Error::Format("FixedLength needs a length of at least 1".to_owned()))
            }
            spec::PreTokenizer::Split { pattern, .. } => {
                regex::compile(pattern, || convert::<Split>(step)).map(Into::into)
            }
            _ => guard(Error::Format, "pre-tokenizer", || convert(step)),
        });
        let rewriting =
            spec.steps().into_iter().filter(|it| matches!(it, ByteLevel(_) | Metaspace(_)));
        let most_growth = STEP_GROWTH.saturating_pow(rewriting.count() as u32);
        Ok(Self { steps: steps.collect::<Result<_>>()?, most_growth })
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
            let split = || tokenizers::PreTokenizer::pre_tokenize(step, text);
            guard(Error::Encode, "the pre-tokenizer failed", split)?;
            growth.check_if_near(len, self.most_growth, || {
                let words = text.get_splits(OffsetReferential::Normalized, OffsetType::None);
                Ok(words.iter().map(|(word, ..)| word.len()).sum())
            })
        })
    }
}
