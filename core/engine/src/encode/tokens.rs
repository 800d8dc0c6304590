//! What the encoder gives for one text, and the choices that a call makes.

use crate::text::OffsetUnit;

/// Tokens with their places in the input. The first three fields have one item per token.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tokens {
    /// The ids.
    pub ids: Vec<u32>,
    /// The start and end of each token in the input.
    pub offsets: Vec<[u32; 2]>,
    /// The word that each token came from. An added token is a word of its own.
    pub words: Vec<u32>,
    /// By ascending token index, the text of each token that is not spelled as the model's
    /// vocabulary spells its id: an added token as it was matched, or Unigram's unknown run.
    pub spellings: Vec<(u32, Box<str>)>,
}

/// How [`Encoder::encode_flat`](super::Encoder::encode_flat) treats each text.
#[derive(Clone, Copy, Debug, Default)]
pub struct FlatOptions<'a> {
    /// Ids to put before each text, with offsets of zero.
    pub before: &'a [u32],
    /// Ids to put after each text, with offsets of zero.
    pub after: &'a [u32],
    /// Whether special tokens in the text are ordinary text.
    pub specials_as_text: bool,
    /// The unit of offsets, if they are wanted.
    pub offsets: Option<OffsetUnit>,
}

/// The tokens of many texts, end to end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Flat {
    /// The ids.
    pub ids: Vec<u32>,
    /// Text `i` has the ids from `bounds[i]` to `bounds[i + 1]`.
    pub bounds: Vec<u64>,
    /// The start and end of each token in its own text, if offsets were asked for.
    pub offsets: Vec<[u32; 2]>,
}

impl Default for Flat {
    fn default() -> Self {
        Self { ids: Vec::new(), bounds: vec![0], offsets: Vec::new() }
    }
}
