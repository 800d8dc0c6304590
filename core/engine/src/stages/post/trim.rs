//! Leaving a token's outer spaces out of its offsets.

/// One processor's `trim_offsets`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Trim {
    /// Whether one space at the very start is the pre-tokenizer's, and so not in the input.
    pub(crate) add_prefix_space: bool,
    /// Whether the sequence had no special token before it when the processor ran.
    pub(crate) comes_first: bool,
}

impl Trim {
    /// Trims the offsets of the token at `index` of its sequence. As in the reference, each space
    /// counts as one, whatever the unit of the offsets.
    pub(crate) fn apply(self, index: usize, token: &str, offsets: &mut [u32; 2]) {
        let is_space = |c: &char| *c == 'Ġ' || c.is_whitespace();
        let leading = token.chars().take_while(is_space).count() as u32;
        let trailing = token.chars().rev().take_while(is_space).count() as u32;
        let [start, end] = offsets;
        let at_start = *start == 0 || index == 0 && self.comes_first;
        if leading > 0 && !(leading == 1 && at_start && self.add_prefix_space) {
            *start = start.saturating_add(leading).min(*end);
        }
        if (1..=*end).contains(&trailing) {
            *end = (*end - trailing).max(*start);
        }
    }
}
