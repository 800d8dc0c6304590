//! The text of an id, as users see it and as a decoder takes it.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use crate::Result;
use crate::limits::{self, MAX_TEXT_BYTES};
use crate::machine::lazy::GetOrMake;
use crate::spec::{Model, Normalizer, Spec};
use crate::stages::compat;
use crate::text::byte_alphabet;

/// Spells ids for specs that share one normalizer, which it compiles on first need.
#[derive(Default)]
pub(crate) struct Speller(OnceLock<Option<compat::Normalizer>>);

impl Speller {
    /// The token with this id. An added token that matches normalized text is itself normalized.
    pub(crate) fn token<'a>(&self, spec: &'a Spec, id: u32) -> Option<Cow<'a, str>> {
        let Some(added) = spec.added_tokens.get(id) else {
            return spec.model.vocab().token(id).map(Cow::from);
        };
        let compile = || compat::Normalizer::new(spec.normalizer.as_ref()?).ok();
        let normalize =
            || self.0.get_or_make(compile).as_ref()?.normalize_token(&added.content).ok();
        Some(
            added.normalized.then(normalize).flatten().map_or(Cow::from(&added.content), Cow::from),
        )
    }
}

/// The tokens that go into a decoder.
pub(super) struct Lexicon {
    pub(super) spec: Arc<Spec>,
    speller: Arc<Speller>,
    /// Whether the decoder reads the byte alphabet.
    byte_level: bool,
    /// The size in bytes of the longest token.
    longest: usize,
    /// By position in the vocabulary, whether a merge makes the token.
    merged: OnceLock<Vec<bool>>,
}

impl Lexicon {
    pub(super) fn new(spec: &Arc<Spec>, speller: &Arc<Speller>, byte_level: bool) -> Self {
        let longest = spec.added_tokens.longest().max(spec.model.vocab().longest());
        let (spec, speller) = (spec.clone(), speller.clone());
        Self { spec, speller, byte_level, longest, merged: OnceLock::new() }
    }

    /// Fails if the tokens of these lists of ids add up to too much text.
    #[inline]
    pub(super) fn check_size<I: Copy + Into<i64>>(&self, lists: &[&[I]]) -> Result<()> {
        let count: usize = lists.iter().map(|ids| ids.len()).sum();
        if count.saturating_mul(self.longest) <= MAX_TEXT_BYTES {
            return Ok(());
        }
        let token = |&id: &I| self.spec.token(id.into().try_into().ok()?);
        limits::check_text(lists.iter().copied().flatten().filter_map(token).map(str::len).sum())
    }

    /// The token with this id, and whether it is special.
    pub(super) fn find(&self, id: i64) -> Option<(Cow<'_, str>, bool)> {
        let id = u32::try_from(id).ok()?;
        let token = self.speller.token(&self.spec, id)?;
        // As in the reference, a special token that normalizing changed is no longer one.
        let special = self.spec.added_tokens.is_special(&token)
            || self.spec.model.sentencepiece().is_some_and(|rules| rules.is_control(id));
        if self.byte_level && self.only_looks_like_bytes(id, &token) {
            return Some((token.bytes().map(byte_alphabet::char_of).collect(), special));
        }
        Some((token, special))
    }

    /// Whether this is an added token, such as `Zürich`, that is plain text and yet lies in the
    /// byte alphabet. Spelling it as bytes makes the decoder give it back unharmed.
    fn only_looks_like_bytes(&self, id: u32, token: &str) -> bool {
        let Some(added) = self.spec.added_tokens.get(id) else { return false };
        let mut normalizers = self.spec.normalizer.iter().flat_map(Normalizer::steps);
        !token.is_ascii()
            && token.chars().all(|c| c == ' ' || byte_alphabet::byte_of(c).is_some())
            && !(added.normalized && normalizers.any(|step| *step == Normalizer::ByteLevel))
            && (added.special || !self.model_gives(token))
    }

    /// Whether the model gives this token too, in which case its id stands for bytes.
    fn model_gives(&self, token: &str) -> bool {
        let Some(position) = self.spec.model.vocab().position(token) else { return false };
        let Model::Bpe(model) = &*self.spec.model else { return true };
        let merged = || {
            let mut merged = vec![false; model.vocab.len()];
            model.merges.iter().for_each(|merge| merged[merge.result as usize] = true);
            merged
        };
        model.ignore_merges
            || token.chars().count() == 1
            || self.merged.get_or_make(merged)[position as usize]
    }
}
