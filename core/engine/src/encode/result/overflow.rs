//! Keeps overflow windows within their limits, by counting them before any is built.
//!
//! A window may have windows of its own. The reference gives them to those that a merge makes, so
//! their number can grow much faster than that of the windows at the top.

use super::{BYTES_PER_ENCODING, BYTES_PER_TOKEN, Encoding};
use crate::Result;
use crate::limits::{self, MAX_OVERFLOW_DEPTH, MAX_OVERFLOW_TOKENS, MAX_OVERFLOW_WINDOWS};
use crate::machine::allocation;

const ADVICE: &str = "use a larger max_length, a smaller stride or a shorter input";

/// The size of an encoding with its overflow.
pub(super) struct Extent {
    /// The number of encodings at each depth, from the one at the top.
    levels: Vec<usize>,
    /// The length of the longest.
    width: usize,
}

impl Extent {
    pub fn of(encoding: &Encoding) -> Self {
        let mut extent = Self { levels: Vec::new(), width: 0 };
        extent.add(encoding, 0);
        extent
    }

    fn add(&mut self, encoding: &Encoding, depth: usize) {
        self.levels.resize(self.levels.len().max(depth + 1), 0);
        self.levels[depth] += 1;
        self.width = self.width.max(encoding.len());
        encoding.overflowing.iter().for_each(|window| self.add(window, depth + 1));
    }

    /// The number of windows, at any depth.
    pub fn windows(&self) -> usize {
        self.levels[1..].iter().sum()
    }

    /// Fails unless all of it can become a window of another encoding.
    pub fn check_nesting(&self) -> Result<()> {
        check_depth(self.levels.len())
    }

    /// Fails if joining the two would make too much overflow.
    pub fn check_join(&self, other: &Self) -> Result<()> {
        check_depth(self.levels.len() + other.levels.len() - 2)?;
        check_overflow(self.joined(other) - 1, self.width + other.width)
    }

    /// The number of encodings in a join. Each of its windows goes one level down in one side, in
    /// the other or in both, so a pair of windows recurs once for each such path to it.
    fn joined(&self, other: &Self) -> usize {
        let (mut paths, mut total) = (vec![1_usize; other.levels.len()], 0_usize);
        for &ours in &self.levels {
            for (&theirs, &paths) in other.levels.iter().zip(&paths) {
                total = total.saturating_add(paths.saturating_mul(ours * theirs));
            }
            let above = paths.clone();
            for at in 1..paths.len() {
                paths[at] = paths[at - 1] + above[at - 1] + above[at];
            }
        }
        total
    }
}

fn check_depth(depth: usize) -> Result<()> {
    limits::check("the depth of overflow windows within others", depth, MAX_OVERFLOW_DEPTH, ADVICE)
}

/// Fails if this many windows of `width` tokens are too many.
pub(super) fn check_overflow(windows: usize, width: usize) -> Result<()> {
    limits::check("the number of overflow windows", windows, MAX_OVERFLOW_WINDOWS, ADVICE)?;
    let tokens = windows.saturating_mul(width);
    limits::check("the number of tokens in overflow windows", tokens, MAX_OVERFLOW_TOKENS, ADVICE)?;
    // Windows are built once alone, and once more in their template.
    allocation::check(2 * (windows * BYTES_PER_ENCODING + tokens * BYTES_PER_TOKEN))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Error;

    /// An encoding with `fan` windows, each of which has as many, `depth` times over.
    fn tree(fan: usize, depth: usize) -> Encoding {
        let overflowing = if depth == 0 { Vec::new() } else { vec![tree(fan, depth - 1); fan] };
        Encoding { overflowing, ..Encoding::default() }
    }

    #[test]
    fn the_windows_of_a_merge_are_counted_exactly() {
        let shapes = [(0, 0), (5, 1), (1, 4), (2, 2)];
        for (first, second) in shapes.into_iter().flat_map(|it| shapes.map(|other| (it, other))) {
            let pair = [tree(first.0, first.1), tree(second.0, second.1)];
            let counted = Extent::of(&pair[0]).joined(&Extent::of(&pair[1]));
            assert_eq!(counted, 1 + Extent::of(&Encoding::merge(pair, false).unwrap()).windows());
        }
    }

    #[test]
    fn a_few_nested_windows_cannot_multiply_past_the_limit() {
        let merged = Encoding::merge([tree(1, 16), tree(1, 16)], false);
        assert!(matches!(merged, Err(Error::Limit(_))));
    }
}
