//! Shadow characters, which show where a piece of a rendering came from.
//!
//! The shadow of a character of the first plane of Unicode is the one at the same place in the
//! last, which is for private use. A template's comparisons and string methods see through shadows,
//! so it takes the same branches and makes the same cuts as with the real text, and the shadows
//! end up wherever the real characters do.

use std::borrow::Cow;

use minijinja::State;

const PLANE: u32 = 0x10_0000;
/// The first byte of every character of that plane, and of no other.
const LEAD_BYTE: u8 = 0xF4;

/// The shadow of `c`, if it is of the first plane.
pub fn of(c: char) -> Option<char> {
    char::from_u32(PLANE + u32::from(c))
}

/// The character that casts `c`, if that is a shadow.
pub fn source(c: char) -> Option<char> {
    char::from_u32(u32::from(c).checked_sub(PLANE)?)
}

/// `text` with each shadow replaced by its source.
pub fn reveal(text: &str) -> Cow<'_, str> {
    if text.as_bytes().contains(&LEAD_BYTE) {
        text.chars().map(|c| source(c).unwrap_or(c)).collect()
    } else {
        text.into()
    }
}

/// Whether `text` has shadows. In other renderings, the same characters are just text.
pub(super) fn falls_on(state: &State, text: &str) -> bool {
    text.as_bytes().contains(&LEAD_BYTE)
        && state.lookup(super::SHADOW).is_some_and(|on| on.is_true())
}

/// A string as the template's logic sees it, and the way back from a part of that to the string.
pub(super) struct View<'a> {
    text: &'a str,
    seen: Cow<'a, str>,
    /// For each byte of `seen` and for its end, the position in `text`. Empty if they are the same.
    positions: Vec<usize>,
}

impl<'a> View<'a> {
    pub fn new(state: &State, text: &'a str) -> Self {
        if !falls_on(state, text) {
            return Self { text, seen: text.into(), positions: Vec::new() };
        }
        let seen = reveal(text);
        let bytes_of = |((at, _), c): ((usize, char), char)| std::iter::repeat_n(at, c.len_utf8());
        let positions = text.char_indices().zip(seen.chars()).flat_map(bytes_of);
        Self { text, positions: positions.chain([text.len()]).collect(), seen }
    }

    pub fn seen(&self) -> &str {
        &self.seen
    }

    /// The part of the string that looks like `part`, which must be a slice of [`Self::seen`].
    pub fn behind(&self, part: &str) -> &'a str {
        let start = part.as_ptr().addr() - self.seen.as_ptr().addr();
        let position = |at: usize| self.positions.get(at).copied().unwrap_or(at);
        &self.text[position(start)..position(start + part.len())]
    }
}
