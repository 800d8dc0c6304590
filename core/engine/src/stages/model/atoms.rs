//! What it takes to encode a word from its atoms: where to cut it, and a model for them.

use std::sync::Arc;

use super::{Algorithm, Spelling, WordModel, unigram};
use crate::spec;
use crate::text::utf8::char_at;

/// How a model's words can be taken apart.
pub(crate) struct AtomModel {
    pub cuts: unigram::Cuts,
    /// For the atoms. It gives no tokens for one that depends on what comes before it.
    pub model: WordModel,
    /// The marker that a word is to start with. An atom has a space for it.
    prefix: Option<char>,
}

impl AtomModel {
    /// The longest word that may be taken apart, in bytes.
    pub const LONGEST: usize = unigram::LONGEST_IN_ATOMS;

    pub(super) fn new(
        spec: &Arc<spec::Model>,
        whole: &unigram::Unigram,
        spelling: Spelling,
    ) -> Option<Self> {
        let (spelling, prefix) = match spelling {
            Spelling::Prefixed(marker) => (Spelling::Spaces(marker), Some(marker)),
            other => (other, None),
        };
        let (cuts, for_atoms) = whole.for_atoms(spelling)?;
        let (spec, algorithm) = (Arc::clone(spec), Algorithm::Unigram(for_atoms.into()));
        Some(Self {
            cuts,
            model: WordModel { spec, spelling, algorithm, atom_model: None },
            prefix,
        })
    }

    #[inline(always)]
    pub fn needs_prefix(&self, word: &[u8]) -> bool {
        self.prefix.is_some_and(|marker| !word.is_empty() && char_at(word, 0).0 != marker)
    }
}
