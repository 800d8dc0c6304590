//! The result of encoding one input.
//!
//! Most callers read only the ids, so little else is stored for each token. Type ids and masks are
//! kept as runs, token texts are looked up in the spec, and overflow windows are built when asked for.

mod assemble;
mod edit;
mod overflow;
mod query;
mod state;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use assemble::Pending;
pub(crate) use assemble::assemble;
pub use assemble::post_process;

use crate::Result;
use crate::encode::Tokens;
use crate::machine::allocation;
use crate::spec::Spec;
use crate::stages::post::Role;

/// In `words`, a token that came from no word.
const NO_WORD: u32 = u32::MAX;
/// About the memory of an encoding with no tokens, and that of a token's id, offsets and word.
const BYTES_PER_ENCODING: usize = 512;
const BYTES_PER_TOKEN: usize = 16;

/// Tokens, with what a model and an annotator need to know about each.
#[derive(Clone, Debug, Default)]
pub struct Encoding {
    ids: Vec<u32>,
    /// May stop short of `ids`: the rest are zero.
    offsets: Vec<[u32; 2]>,
    /// May stop short of `ids`: the rest are `NO_WORD`.
    words: Vec<u32>,
    /// Covers `ids`. Each run is given with the index at which it ends.
    runs: Vec<(usize, Role)>,
    /// The tokens of each sequence, by its id. Empty when all are of one unnamed sequence.
    sequences: Vec<(u32, Range<usize>)>,
    /// Spells the tokens whose role does not.
    spec: Option<Arc<Spec>>,
    overflowing: Vec<Encoding>,
    /// What `overflowing` will be built from.
    pending: Option<Box<Pending>>,
}

impl Encoding {
    /// One sequence as the encoder gave it. Offsets and words may be left out.
    pub(crate) fn from_tokens(tokens: Tokens, type_id: u32, spec: &Arc<Spec>) -> Self {
        let Tokens { ids, offsets, words, spellings } = tokens;
        let mut runs = Vec::with_capacity(2 * spellings.len() + 1);
        for (index, spelling) in spellings {
            runs.push((index as usize, Role::text(type_id, None)));
            runs.push((index as usize + 1, Role::text(type_id, Some(spelling))));
        }
        runs.push((ids.len(), Role::text(type_id, None)));
        Self { ids, offsets, words, runs, spec: Some(Arc::clone(spec)), ..Self::default() }
    }

    /// The number of tokens.
    pub fn len(&self) -> usize {
        self.ids.len()
    }

    /// Whether there are no tokens.
    pub fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }

    /// Fails if there is no memory for a copy of it, or for a list of any one of its fields.
    #[inline]
    pub fn check_room_to_copy(&self) -> Result<()> {
        let windows = self.overflowing.iter().map(Self::len).sum::<usize>();
        let tokens = self.len() + windows + self.pending.as_ref().map_or(0, |from| from.len());
        allocation::check(BYTES_PER_ENCODING + tokens * (BYTES_PER_TOKEN + 4))
    }

    /// The id of each token.
    pub fn ids(&self) -> &[u32] {
        &self.ids
    }

    /// The start and end of each token in its own sequence. Added ones have zeros.
    pub fn offsets(&self) -> Cow<'_, [[u32; 2]]> {
        let mut offsets = Cow::from(&self.offsets);
        if offsets.len() < self.len() {
            offsets.to_mut().resize(self.len(), [0; 2]);
        }
        offsets
    }

    /// The text of each token, as the vocabulary spells it.
    pub fn tokens(&self) -> Vec<&str> {
        spell(&self.ids, &self.runs, self.spec.as_deref()).collect()
    }

    /// The type id of each token.
    pub fn type_ids(&self) -> Vec<u32> {
        self.column(|role| role.type_id)
    }

    /// Zero for padding, and one for every other token.
    pub fn attention_mask(&self) -> Vec<u32> {
        self.column(|role| role.attended.into())
    }

    /// One for the tokens that a template or padding added, and zero for those of the input.
    pub fn special_tokens_mask(&self) -> Vec<u32> {
        self.column(|role| role.special.into())
    }

    /// The word of its sequence that each token came from.
    pub fn word_ids(&self) -> Vec<Option<u32>> {
        (0..self.len()).map(|token| self.word(token)).collect()
    }

    /// The sequence that each token came from.
    pub fn sequence_ids(&self) -> Vec<Option<u32>> {
        let mut ids = vec![None; self.len()];
        for id in 0..self.n_sequences() as u32 {
            ids[self.sequence(id)].fill(Some(id));
        }
        ids
    }

    /// The number of sequences.
    pub fn n_sequences(&self) -> usize {
        self.sequences.len().max(1)
    }

    /// The windows that truncation cut off. Fails if they are past the limits.
    pub fn overflowing(&self) -> Result<Vec<Self>> {
        self.pending.as_ref().map_or_else(|| Ok(self.overflowing.clone()), |from| from.windows())
    }

    fn column(&self, value: impl Fn(&Role) -> u32) -> Vec<u32> {
        let mut column = Vec::with_capacity(self.len());
        self.runs.iter().for_each(|(end, role)| column.resize(*end, value(role)));
        column
    }

    fn offset(&self, token: usize) -> [u32; 2] {
        self.offsets.get(token).copied().unwrap_or_default()
    }

    fn word(&self, token: usize) -> Option<u32> {
        self.words.get(token).copied().filter(|&word| word != NO_WORD)
    }

    /// The tokens of a sequence. As in the reference, one that is not there has them all.
    fn sequence(&self, id: u32) -> Range<usize> {
        let found = self.sequences.iter().find(|(known, _)| *known == id);
        found.map_or(0..self.len(), |(_, tokens)| tokens.clone())
    }
}

/// The role of each token.
fn roles(runs: &[(usize, Role)]) -> impl Iterator<Item = &Role> {
    let mut start = 0;
    runs.iter().flat_map(move |(end, role)| {
        std::iter::repeat_n(role, end - std::mem::replace(&mut start, *end))
    })
}

/// The text of each token.
fn spell<'a>(
    ids: &'a [u32],
    runs: &'a [(usize, Role)],
    spec: Option<&'a Spec>,
) -> impl Iterator<Item = &'a str> {
    let text = move |(&id, role): (&u32, &'a Role)| {
        role.spelling.as_deref().or_else(|| spec?.token(id)).unwrap_or_default()
    };
    ids.iter().zip(roles(runs)).map(text)
}
