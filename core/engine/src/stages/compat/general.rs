//! The general path: any normalizer and any pre-tokenizer, around our own added tokens.
//!
//! Stretches are sliced from one `NormalizedString` of the whole input, never made afresh, because
//! Metaspace's `first` scheme asks whether a stretch starts at byte 0 of the input.

use std::ops::Range;

use tokenizers::tokenizer::normalizer::Range::Normalized;
use tokenizers::{NormalizedString, PreTokenizedString};

use super::{Normalizer, PreTokenizer};
use crate::limits::Growth;
use crate::stages::normalize::{Mark, gaps};
use crate::text::OffsetUnit;
use crate::{Error, Result, spec};

/// A normalizer and a pre-tokenizer, each optional.
pub struct General {
    normalizer: Option<Normalizer>,
    pre_tokenizer: Option<PreTokenizer>,
}

/// Normalized text that remembers where it came from.
pub struct Fragment<'a>(&'a NormalizedString);

impl Fragment<'_> {
    pub fn text(&self) -> &str {
        self.0.get()
    }

    /// The bytes of the input that gave `span` of this text.
    pub fn locate(&self, span: Range<usize>) -> Range<usize> {
        let shift = self.0.offsets_original().0;
        let source = self.0.convert_offsets(Normalized(span.clone()));
        source.map_or(span, |source| shift + source.start..shift + source.end)
    }
}

impl General {
    pub fn new(spec: &spec::Spec) -> Result<Self> {
        let pre_tokenizer = spec.pre_tokenizer.as_ref().map(PreTokenizer::new).transpose()?;
        // The crate compiles some patterns on first use, under a lock that a fork could catch.
        let _ = pre_tokenizer.as_ref().map(|it| it.split("a", OffsetUnit::Bytes));
        Ok(Self {
            normalizer: spec.normalizer.as_ref().map(Normalizer::new).transpose()?,
            pre_tokenizer,
        })
    }

    pub fn normalize_token(&self, text: &str) -> Result<String> {
        self.normalizer
            .as_ref()
            .map_or_else(|| Ok(text.to_owned()), |step| step.normalize_token(text))
    }

    /// Calls `each` with every word, and with every added token and its id. `raw` are the added
    /// tokens in `text` itself; `find` gives those in a normalized fragment.
    pub fn run(
        &self,
        text: &str,
        raw: &[Mark],
        find: impl Fn(&Fragment) -> Result<Vec<Mark>>,
        mut each: impl FnMut(&Fragment, Option<u32>) -> Result<()>,
    ) -> Result<()> {
        // Each stretch may grow by a fixed amount, so the sum of them is checked too.
        let (growth, mut size) = (Growth::of(text.len()), 0);
        let mut each = |fragment: &NormalizedString, id: Option<u32>| {
            size += if id.is_none() { fragment.len() } else { 0 };
            growth.check(size)?;
            each(&Fragment(fragment), id)
        };
        carve(text.into(), raw, |mut stretch, id| {
            if id.is_some() {
                return each(&stretch, id);
            }
            let growth = Growth::of(stretch.len());
            self.normalizer.iter().try_for_each(|normalizer| normalizer.apply(&mut stretch))?;
            let marks = find(&Fragment(&stretch))?;
            carve(stretch, &marks, |stretch, id| match &self.pre_tokenizer {
                Some(pre_tokenizer) if id.is_none() => {
                    let (len, mut words) = (stretch.len(), PreTokenizedString::from(stretch));
                    pre_tokenizer.apply(&mut words, len, growth)?;
                    drain(words, |word| each(word, None))
                }
                _ => each(&stretch, id),
            })
        })
    }
}

/// Calls `each` with every marked token, and every stretch between them that is not empty.
fn carve(
    whole: NormalizedString,
    marks: &[Mark],
    mut each: impl FnMut(NormalizedString, Option<u32>) -> Result<()>,
) -> Result<()> {
    // Slicing, even all of it, also trims the original to what the normalizer kept.
    let original = whole.convert_offsets(Normalized(..));
    if marks.is_empty() && !whole.is_empty() && original == Some(0..whole.len_original()) {
        return each(whole, None);
    }
    let lost = || Error::Encode("the normalizer lost the place of an added token".to_owned());
    let slice = |span| whole.slice(Normalized(span)).ok_or_else(lost);
    for (gap, mark) in gaps(marks, whole.len()) {
        if !gap.is_empty() {
            each(slice(gap)?, None)?;
        }
        if let Some(mark) = mark {
            each(slice(mark.span())?, Some(mark.id))?;
        }
    }
    Ok(())
}

/// `split` is the only way to see the words with their alignments.
fn drain(
    mut words: PreTokenizedString,
    mut each: impl FnMut(&NormalizedString) -> Result<()>,
) -> Result<()> {
    let mut outcome = Ok(());
    let visit = |_, word: NormalizedString| {
        if outcome.is_ok() {
            outcome = each(&word);
        }
        Ok(None::<NormalizedString>)
    };
    words.split(visit).expect("the visitor never fails");
    outcome
}
