//! The stages that made some words. Counts from other stages are counts of other things.

use serde::{Deserialize, Serialize};

use crate::spec::{Bpe, Model, Normalizer, PreTokenizer, Spec};
use crate::stages::model::Spelling;
use crate::{Error, Result};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Stages {
    normalizer: Option<Normalizer>,
    pre_tokenizer: Option<PreTokenizer>,
    /// Whether the words came from a table, so that any stages may have made them.
    #[serde(default, rename = "any_stages", skip_serializing_if = "std::ops::Not::not")]
    are_unknown: bool,
}

impl Stages {
    pub const UNKNOWN: Self = Self { normalizer: None, pre_tokenizer: None, are_unknown: true };

    pub fn of(spec: &Spec) -> Self {
        let (normalizer, pre_tokenizer) = (spec.normalizer.clone(), spec.pre_tokenizer.clone());
        Self { normalizer, pre_tokenizer, are_unknown: false }
    }

    pub fn are_unknown(&self) -> bool {
        self.are_unknown
    }

    pub fn check_same(&self, other: &Self) -> Result<()> {
        if self == other {
            return Ok(());
        }
        let stage =
            if self.normalizer == other.normalizer { "pre-tokenizer" } else { "normalizer" };
        Err(Error::Training(format!(
            "these words were counted with another {stage}: count and train with the same one"
        )))
    }

    /// Fails if these stages spell text in bytes, and one of `words` is not so spelled.
    pub fn check_spelling<'a>(&self, words: impl Iterator<Item = &'a str>) -> Result<()> {
        let Self { normalizer, pre_tokenizer, .. } = self.clone();
        let spec = Spec { normalizer, pre_tokenizer, ..Spec::new(Model::Bpe(Bpe::default())) };
        if !spec.is_byte_level() {
            return Ok(());
        }
        let mut bytes = Vec::new();
        let misspelled = words.filter(|word| {
            Spelling::Bytes.unspell(word, &mut bytes);
            str::from_utf8(&bytes).is_err()
        });
        misspelled.min().map_or(Ok(()), |word| {
            Err(Error::Training(format!(
                "the word {word:?} is not spelled in bytes, as this tokenizer's words are: give \
                 WordCounts the tokenizer too, so that it splits and spells the words"
            )))
        })
    }
}
