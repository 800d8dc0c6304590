//! Encoding only as much of a text as truncation will keep.

use super::cut::Cutter;
use super::finder::Job;
use super::{Specials, Worker};
use crate::Result;
use crate::spec::Direction;

/// A little more than English takes, so that one part is usually enough.
const BYTES_PER_TOKEN: usize = 5;

impl Worker<'_> {
    /// Appends the ids of `text`, but may leave out any at the end `side` that are beyond
    /// `enough`. Returns whether it took the whole text.
    pub(crate) fn enough_ids(
        &mut self,
        text: &str,
        specials: Specials,
        (enough, side): (usize, Direction),
        out: &mut Vec<u32>,
    ) -> Result<bool> {
        let mut reach = enough.saturating_mul(BYTES_PER_TOKEN);
        let start = out.len();
        // Ranges refer to the whole text, so it cannot be taken in parts.
        while reach < text.len() / 2 && !matches!(specials, Specials::AsTextIn(_)) {
            let part = match side {
                Direction::Right => Cutter(self.finder).end_of_start(text, reach).map(|end| 0..end),
                Direction::Left => {
                    Cutter(self.finder).cut(text, text.len() - reach).map(|at| at..text.len())
                }
            };
            let Some(part) = part else { break };
            reach = 3 * reach.max(part.len());
            self.part_ids(Job { continues: part.start > 0, input: &text[part], specials }, out)?;
            if out.len() - start >= enough {
                return Ok(false);
            }
            out.truncate(start);
        }
        self.ids(text, specials, out).map(|()| true)
    }
}
