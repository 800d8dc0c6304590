//! What it takes to count the tokens of a slice from those of a longer text.

use super::cut::Cutter;
use super::finder::Job;
use super::{Encoder, OffsetUnit, Specials, Tokens, Worker};
use crate::Result;

impl Encoder {
    /// An early place where `text` can be cut with no effect on the tokens of either side. So can
    /// any longer text that holds it.
    pub(crate) fn first_cut(&self, text: &str) -> Option<usize> {
        Cutter(&self.finder).cut(text, 0)
    }

    /// Whether a token of `text` could have offsets on the wrong side of such a place.
    pub(crate) fn may_shift_offsets(&self, text: &str) -> bool {
        Cutter(&self.finder).may_shift_offsets(text)
    }
}

impl Worker<'_> {
    /// Appends the ids of `input`, which `continues` a longer text if it starts at a cut.
    pub(crate) fn slice_ids(
        &mut self,
        input: &str,
        specials: Specials,
        continues: bool,
        out: &mut Vec<u32>,
    ) -> Result<()> {
        self.part_ids(Job { input, specials, continues }, out)
    }

    /// Appends the ids of `input` and their offsets in bytes, with no word ids or spellings.
    pub(crate) fn byte_offsets(
        &mut self,
        input: &str,
        specials: Specials,
        out: &mut Tokens,
    ) -> Result<()> {
        let job = Job { input, specials, continues: false };
        self.joined_tokens::<false>(job, &[], OffsetUnit::Bytes, out)
    }
}
