//! What it takes to encode a word from its atoms: where to cut it, and a model for them.

use std::sync::Arc;

use super::{Algorithm, Spelling, WordModel, unigram};
use crate::tables::Tables;
use crate::text::utf8::char_at;
use crate::{Result, spec};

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
        tables: &mut Tables,
    ) -> Result<Option<Self>> {
        let (spelling, prefix) = match spelling {
            Spelling::Prefixed(marker) => (Spelling::Spaces(marker), Some(marker)),
            other => (other, None),
        };
        let Some(cuts) = tables.get(|_| Ok(whole.cuts(spelling)), |_| true)? else {
            return Ok(None);
        };
        let algorithm = Algorithm::Unigram(whole.for_atoms(spelling).into());
        let (spec, atom_model, junctions) = (Arc::clone(spec), None, Default::default());
        let model = WordModel { spec, spelling, algorithm, atom_model, junctions };
        Ok(Some(Self { cuts, model, prefix }))
    }

    #[inline(always)]
    pub fn needs_prefix(&self, word: &[u8]) -> bool {
        self.prefix.is_some_and(|marker| !word.is_empty() && char_at(word, 0).0 != marker)
    }
}
