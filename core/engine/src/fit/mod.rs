//! Fitting text to a budget of tokens: the start or end that fits, or all of it in chunks.
//!
//! A slice encoded alone may have more tokens than it had inside its text, or fewer. So offsets
//! only suggest where to end a slice, and each one that is given out has had its own tokens counted.

mod boundary;
mod chunk;
mod ruler;
#[cfg(test)]
mod tests;
mod truncate;

pub use chunk::Chunk;
pub(crate) use chunk::Chunker;
pub(crate) use truncate::truncate;
pub use truncate::{Excerpt, Keep};

use crate::Error;
use crate::encode::Encoder;

/// How many tokens a slice may have, and how they are counted.
#[derive(Clone, Copy)]
pub(crate) struct Budget<'a> {
    pub encoder: &'a Encoder,
    pub specials_as_text: bool,
    /// What the caller allows, with the tokens that the post-processor adds.
    pub max_tokens: usize,
    /// How many it adds.
    pub added: usize,
    /// How many times its template holds the text.
    pub copies: usize,
}

impl Budget<'_> {
    /// How many tokens the text itself may have.
    fn room(&self) -> usize {
        let room = self.max_tokens.checked_sub(self.added);
        let room = room.map_or(Some(0), |room| room.checked_div(self.copies));
        // No text has more, and sums of a few such numbers stay in range.
        room.unwrap_or(usize::MAX).min(usize::MAX / 4)
    }

    /// The length of the encoding of a text that has so many `tokens` itself.
    fn total(&self, tokens: usize) -> usize {
        self.added + self.copies * tokens
    }

    fn no_room(&self) -> Error {
        self.too_small("which leaves no room for text")
    }

    fn too_small_for(&self, grapheme: &str, tokens: usize) -> Error {
        let shown = &grapheme[..grapheme.floor_char_boundary(64)];
        self.too_small(&format!("but {shown:?} cannot be split, and takes {}", self.total(tokens)))
    }

    fn too_small(&self, why: &str) -> Error {
        let specials = match self.added {
            0 => String::new(),
            1 => " (the tokenizer adds 1 special token)".to_owned(),
            added => format!(" (the tokenizer adds {added} special tokens)"),
        };
        Error::Option(format!("is {}, {why}{specials}", self.max_tokens)).of_option("max_tokens")
    }
}
