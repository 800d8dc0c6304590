//! The crate's normalizers, built from a spec.

use base64::Engine as _;
use tokenizers::NormalizedString;
use tokenizers::normalizers::{NormalizerWrapper, Precompiled, Replace};
use tokenizers::tokenizer::normalizer::Range;
use unicode_segmentation::UnicodeSegmentation;

use super::{Regex, convert, guard, regex};
use crate::limits::{self, Growth};
use crate::{Error, Result, spec};

/// A character map looks a whole grapheme up only if it has fewer bytes than this.
const MAPPED_GRAPHEME: usize = 6;

/// Any normalizer.
pub struct Normalizer(Vec<Step>);

struct Step {
    normalizer: NormalizerWrapper,
    /// The most bytes that it puts in at one place, if its file decides that.
    inserted: usize,
    /// The places, for `Replace`.
    pattern: Option<Regex>,
}

impl Normalizer {
    /// Fails on a bad regular expression or character map.
    pub fn new(spec: &spec::Normalizer) -> Result<Self> {
        spec.steps().into_iter().map(Step::new).collect::<Result<_>>().map(Self)
    }

    /// The normalized text.
    pub fn normalize(&self, text: &str) -> Result<String> {
        let mut normalized = NormalizedString::from(text);
        self.apply(&mut normalized)?;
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
        let growth = Growth::of(text.len());
        self.0.iter().try_for_each(|step| {
            growth.check_if_near(text.len(), step.inserted + 1, || step.size_of(text.get()))?;
            let normalize = || tokenizers::Normalizer::normalize(&step.normalizer, text);
            guard(Error::Encode, "the normalizer failed", normalize)?;
            growth.check(text.len())
        })
    }
}

impl Step {
    fn new(spec: &spec::Normalizer) -> Result<Self> {
        Ok(match spec {
            spec::Normalizer::Precompiled { precompiled_charsmap } => {
                let (map, inserted) = character_map(precompiled_charsmap)
                    .map_err(|why| Error::Format(format!("precompiled_charsmap {why}")))?;
                limits::check_inserted(inserted)?;
                Self { normalizer: map.into(), inserted, pattern: None }
            }
            spec::Normalizer::Replace { pattern, content } => Self {
                normalizer: regex::compile(pattern, || convert::<Replace>(spec))?.into(),
                inserted: content.len(),
                pattern: Some(Regex::new(pattern)?),
            },
            _ => {
                let normalizer = guard(Error::Format, "normalizer", || convert(spec))?;
                Self { normalizer, inserted: 0, pattern: None }
            }
        })
    }

    /// The size of `text` with what the step puts in, found without making it.
    fn size_of(&self, text: &str) -> Result<usize> {
        match (&self.pattern, &self.normalizer) {
            (Some(pattern), _) => pattern.replaced_size(text, self.inserted),
            (_, NormalizerWrapper::Precompiled(map)) => {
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
fn character_map(encoded: &str) -> Result<(Precompiled, usize), String> {
    use base64::engine::{DecodePaddingMode, GeneralPurpose, general_purpose::PAD};
    let config = PAD.with_decode_padding_mode(DecodePaddingMode::Indifferent);
    let decoded = GeneralPurpose::new(&base64::alphabet::STANDARD, config).decode(encoded);
    let bytes = decoded.map_err(|error| format!("is not valid base64: {error}"))?;
    let (size, rest) = bytes.split_first_chunk().ok_or("is too short to hold a table")?;
    let size = u32::from_le_bytes(*size) as usize;
    if size < 4 || size > rest.len() {
        return Err(format!("declares a {size}-byte table but holds {} bytes", rest.len()));
    }
    let map = Precompiled::from(&bytes).map_err(|_| "has replacements that are not UTF-8")?;
    // The table is whole words of four bytes, and a zero ends each replacement after it.
    let replacements = rest[size - size % 4..].split(|&byte| byte == 0);
    Ok((map, replacements.map(<[u8]>::len).max().unwrap_or(0)))
}
