//! The crate's normalizers, built from a spec.

use tokenizers::NormalizedString;
use tokenizers::normalizers::{NormalizerWrapper, Precompiled};
use tokenizers::tokenizer::normalizer::Range;
use unicode_segmentation::UnicodeSegmentation;

use super::{BYTES_PER_BYTE, Regex, convert, guard};
use crate::limits::Growth;
use crate::machine::allocation;
use crate::stages::normalize::{SentencePiece, charsmap};
use crate::{Error, Result, spec};

/// A character map looks a whole grapheme up only if it has fewer bytes than this.
const MAPPED_GRAPHEME: usize = 6;

/// Any normalizer.
pub struct Normalizer(Vec<AnyStep>);

enum AnyStep {
    Theirs(Box<Step>),
    /// The crate has nothing like it.
    SentencePiece(Box<SentencePiece>),
}

struct Step {
    action: Action,
    /// The most bytes that it puts in at one place, if its file decides that.
    inserted: usize,
}

enum Action {
    /// The crate's `Replace`, with our own search, whose work is bounded.
    Replace(Regex, String),
    Other(NormalizerWrapper),
}

impl Normalizer {
    /// Fails on a bad regular expression or character map.
    pub fn new(spec: &spec::Normalizer) -> Result<Self> {
        let compile = |step: &spec::Normalizer| match step {
            spec::Normalizer::SentencePiece(own) => {
                Ok(AnyStep::SentencePiece(SentencePiece::new(own)?.into()))
            }
            _ => Ok(AnyStep::Theirs(Step::new(step)?.into())),
        };
        let mut steps = spec.steps().into_iter().map(compile).collect::<Result<Vec<_>>>()?;
        Regex::share_budget(steps.iter_mut().filter_map(|step| {
            let AnyStep::Theirs(step) = step else { return None };
            let Action::Replace(regex, _) = &mut step.action else { return None };
            Some(regex)
        }));
        Ok(Self(steps))
    }

    /// The normalized text.
    pub fn normalize(&self, text: &str) -> Result<String> {
        // It makes no words, which take the most.
        allocation::check(text.len().saturating_mul(BYTES_PER_BYTE / 3))?;
        let mut normalized = NormalizedString::from(text);
        self.apply(&mut normalized)?;
        Ok(normalized.get().to_owned())
    }

    /// The text of an added token, as it is to be found in normalized text.
    pub(crate) fn normalize_token(&self, text: &str) -> Result<String> {
        let mut normalized = NormalizedString::from(text);
        self.run(&mut normalized, true)?;
        Ok(normalized.get().to_owned())
    }

    /// Each normalized character, with the place in `text` of the character that it came from.
    pub(crate) fn trace(&self, text: &str) -> Result<Vec<(char, u32)>> {
        let mut normalized = NormalizedString::from(text);
        self.apply(&mut normalized)?;
        let source = |at| normalized.convert_offsets(Range::Normalized(at..=at));
        let chars = normalized.get().char_indices();
        Ok(chars.map(|(at, c)| (c, source(at).map_or(0, |range| range.start as u32))).collect())
    }

    pub(super) fn apply(&self, text: &mut NormalizedString) -> Result<()> {
        self.run(text, false)
    }

    fn run(&self, text: &mut NormalizedString, is_token: bool) -> Result<()> {
        let growth = Growth::of(text.len());
        self.0.iter().try_for_each(|step| {
            let step = match step {
                AnyStep::Theirs(step) => step,
                AnyStep::SentencePiece(step) => {
                    let chars = step.trace(text.get(), is_token)?;
                    guard(Error::Encode, "the normalizer failed", || {
                        rewrite(text, &chars);
                        Ok(())
                    })?;
                    return growth.check(text.len());
                }
            };
            growth.check_if_near(text.len(), step.inserted + 1, || step.size_of(text.get()))?;
            step.apply(text)?;
            growth.check(text.len())
        })
    }
}

impl Step {
    fn new(spec: &spec::Normalizer) -> Result<Self> {
        Ok(match spec {
            spec::Normalizer::Precompiled { precompiled_charsmap } => {
                let (map, inserted) = character_map(precompiled_charsmap)?;
                Self { action: Action::Other(map.into()), inserted }
            }
            spec::Normalizer::Replace { pattern, content } => Self {
                action: Action::Replace(Regex::new(pattern)?, content.clone()),
                inserted: content.len(),
            },
            _ => {
                let normalizer = guard(Error::Format, "normalizer", || convert(spec))?;
                Self { action: Action::Other(normalizer), inserted: 0 }
            }
        })
    }

    fn apply(&self, text: &mut NormalizedString) -> Result<()> {
        let stage = "the normalizer failed";
        match &self.action {
            Action::Replace(regex, content) => {
                let runs = regex.runs(text.get(), false)?;
                guard(Error::Encode, stage, || text.replace(runs, content))
            }
            Action::Other(step) => {
                guard(Error::Encode, stage, || tokenizers::Normalizer::normalize(step, text))
            }
        }
    }

    /// The size of `text` with what the step puts in, found without making it.
    fn size_of(&self, text: &str) -> Result<usize> {
        match &self.action {
            Action::Replace(regex, _) => regex.replaced_size(text, self.inserted),
            Action::Other(NormalizerWrapper::Precompiled(map)) => {
                let char_size = |c: &str| map.transform(c).unwrap_or(c).len();
                let size = |grapheme: &str| match map.transform(grapheme) {
                    Some(mapped) if grapheme.len() < MAPPED_GRAPHEME => mapped.len(),
                    _ => grapheme.split_inclusive(|_| true).map(char_size).sum(),
                };
                let sum = || Ok(text.graphemes(true).map(size).sum());
                guard(Error::Encode, "the normalizer failed", sum)
            }
            _ => Ok(text.len()),
        }
    }
}

/// A character map, and the size of its longest replacement.
fn character_map(encoded: &str) -> Result<(Precompiled, usize)> {
    let (bytes, texts_start) = charsmap::decode(encoded)?;
    let map = guard(Error::Format, "precompiled_charsmap", || Ok(Precompiled::from(&bytes)?))?;
    let replacements = bytes[texts_start..].split(|&byte| byte == 0);
    Ok((map, replacements.map(<[u8]>::len).max().unwrap_or(0)))
}

/// Rewrites `text` as `chars`, each of which has the place of the character that it came from.
fn rewrite(text: &mut NormalizedString, chars: &[(char, usize)]) {
    // The crate cannot have one character both expand and take in the next, so this takes two passes.
    let groups = || chars.chunk_by(|a, b| a.1 == b.1);
    let (mut origins, mut kept, mut skipped) = (groups().peekable(), Vec::new(), 0);
    for (at, c) in text.get().char_indices() {
        match (origins.next_if(|group| group[0].1 == at), kept.last_mut()) {
            (Some(_), _) => kept.push((c, 0)),
            (None, Some((_, change))) => *change -= 1,
            (None, None) => skipped += 1,
        }
    }
    text.transform(kept, skipped);
    let expanded = groups().flat_map(|group| group.iter().enumerate());
    text.transform(expanded.map(|(index, &(c, _))| (c, isize::from(index > 0))), 0);
}
