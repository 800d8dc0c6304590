//! The crate's normalizers, pre-tokenizers and regular expressions, built from a spec.

use base64::Engine as _;
use tokenizers::normalizers::{NormalizerWrapper, Precompiled};
use tokenizers::pre_tokenizers::PreTokenizerWrapper;
use tokenizers::tokenizer::normalizer::Range;
use tokenizers::utils::SysRegex;
use tokenizers::{NormalizedString, OffsetReferential, OffsetType, PreTokenizedString};

use super::guard;
use crate::encode::OffsetUnit;
use crate::{Error, Result, limits, spec};

/// The most steps that a usual pre-tokenizer has.
const FEW_STEPS: usize = 5;

/// Our specs and the crate's components have the same JSON.
fn convert<T: serde::de::DeserializeOwned>(stage: &str, spec: &impl serde::Serialize) -> Result<T> {
    guard(Error::Format, stage, || Ok(serde_json::from_value(serde_json::to_value(spec)?)?))
}

/// Any normalizer.
pub struct Normalizer(Vec<NormalizerWrapper>);

impl Normalizer {
    /// Fails on a bad regular expression or character map.
    pub fn new(spec: &spec::Normalizer) -> Result<Self> {
        let steps = spec.steps().into_iter().map(|step| match step {
            spec::Normalizer::Precompiled { precompiled_charsmap } => {
                let map = character_map(precompiled_charsmap);
                Ok(map.map_err(|why| Error::Format(format!("precompiled_charsmap {why}")))?.into())
            }
            spec::Normalizer::Replace { pattern, .. } => {
                Regex::new(pattern).and_then(|_| convert("normalizer", step))
            }
            _ => convert("normalizer", step),
        });
        steps.collect::<Result<_>>().map(Self)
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
        let before = text.len();
        self.0.iter().try_for_each(|step| {
            let normalize = || tokenizers::Normalizer::normalize(step, text);
            guard(Error::Encode, "the normalizer failed", normalize)?;
            limits::check_growth(before, text.len())
        })
    }
}

fn character_map(encoded: &str) -> Result<Precompiled, String> {
    use base64::engine::{DecodePaddingMode, GeneralPurpose, general_purpose::PAD};
    let config = PAD.with_decode_padding_mode(DecodePaddingMode::Indifferent);
    let decoded = GeneralPurpose::new(&base64::alphabet::STANDARD, config).decode(encoded);
    let bytes = decoded.map_err(|error| format!("is not valid base64: {error}"))?;
    let (size, rest) = bytes.split_first_chunk().ok_or("is too short to hold a table")?;
    let size = u32::from_le_bytes(*size) as usize;
    if size < 4 || size > rest.len() {
        return Err(format!("declares a {size}-byte table but holds {} bytes", rest.len()));
    }
    Precompiled::from(&bytes).map_err(|_| "has replacements that are not UTF-8".to_owned())
}

/// Any pre-tokenizer.
pub struct PreTokenizer(Vec<PreTokenizerWrapper>);

impl PreTokenizer {
    /// Fails on a bad regular expression or length.
    pub fn new(spec: &spec::PreTokenizer) -> Result<Self> {
        let steps = spec.steps().into_iter().map(|step| match step {
            spec::PreTokenizer::FixedLength { length: 0 } => {
                Err(Error::Format("FixedLength needs a length of at least 1".to_owned()))
            }
            spec::PreTokenizer::Split { pattern, .. } => {
                Regex::new(pattern).and_then(|_| convert("pre-tokenizer", step))
            }
            _ => convert("pre-tokenizer", step),
        });
        steps.collect::<Result<_>>().map(Self)
    }

    /// The words, as the model would see them, each with its start and end in `text`.
    pub fn split(&self, text: &str, unit: OffsetUnit) -> Result<Vec<(String, [u32; 2])>> {
        let mut words = PreTokenizedString::from(text);
        self.apply(&mut words)?;
        let unit = match unit {
            OffsetUnit::Chars if !text.is_ascii() => OffsetType::Char,
            _ => OffsetType::Byte,
        };
        let words = words.get_splits(OffsetReferential::Original, unit).into_iter();
        let words = words.filter(|(word, ..)| !word.is_empty() || self.0.is_empty());
        Ok(words.map(|(word, (start, end), _)| (word.into(), [start as u32, end as u32])).collect())
    }

    pub(super) fn apply(&self, text: &mut PreTokenizedString) -> Result<()> {
        let size = |text: &PreTokenizedString| -> usize {
            let words = text.get_splits(OffsetReferential::Normalized, OffsetType::None);
            words.iter().map(|(word, ..)| word.len()).sum()
        };
        // Measuring takes a pass over the words, and a few steps cannot do much harm.
        let before = (self.0.len() > FEW_STEPS).then(|| size(text));
        self.0.iter().try_for_each(|step| {
            let split = || tokenizers::PreTokenizer::pre_tokenize(step, text);
            guard(Error::Encode, "the pre-tokenizer failed", split)?;
            before.map_or(Ok(()), |before| limits::check_growth(before, size(text)))
        })
    }
}

/// Every pattern from a spec is compiled here first, so this holds for the crate's own searches too.
#[expect(unsafe_code, reason = "the safe wrapper lacks this setting")]
fn bound_backtracking() {
    static ONCE: std::sync::Once = std::sync::Once::new();
    // SAFETY: this stores one aligned word, before any pattern from a spec has been compiled.
    ONCE.call_once(|| unsafe {
        onig_sys::onig_set_retry_limit_in_search(limits::MAX_BACKTRACKING.into());
    });
}

/// A pattern, as Oniguruma matches it.
pub struct Regex(SysRegex);

impl Regex {
    /// Fails on a bad regular expression.
    pub fn new(pattern: &spec::Pattern) -> Result<Self> {
        let source = match pattern {
            spec::Pattern::String(text) => &regex_syntax::escape(text),
            spec::Pattern::Regex(source) => source,
        };
        bound_backtracking();
        let stage = format!("the pattern {source:?} is not a valid regular expression");
        guard(Error::Format, &stage, || SysRegex::new(source)).map(Self)
    }

    /// `text` with every match replaced. Empty text has no matches.
    pub fn replace_all(&self, text: &str, with: &str) -> Result<String> {
        guard(Error::Encode, "a regular expression failed", || {
            let (mut out, mut copied) = (String::with_capacity(text.len()), 0);
            for (start, end) in self.0.find_iter(text).take_while(|_| !text.is_empty()) {
                out.extend([&text[copied..start], with]);
                copied = end;
            }
            Ok(out + &text[copied..])
        })
    }
}
