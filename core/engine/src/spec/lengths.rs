//! Truncation and padding: the options that bring an encoding to a length.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::limits::{self, MAX_PADDED_TOKENS, MAX_PADDING};

/// The end at which tokens are cut or added.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Direction {
    /// The start.
    Left,
    /// The end.
    #[default]
    Right,
}

/// Cuts input that is too long. What is cut becomes overflow windows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Truncation {
    /// Where tokens are cut.
    #[serde(default)]
    pub direction: Direction,
    /// The most tokens in an encoding, special ones included.
    pub max_length: usize,
    /// Which sequence of a pair is cut.
    pub strategy: TruncationStrategy,
    /// The tokens that each overflow window repeats from the one before.
    pub stride: usize,
}

impl Truncation {
    /// Cuts the longer sequence on the right, into windows that do not overlap.
    pub fn new(max_length: usize) -> Self {
        let strategy = TruncationStrategy::LongestFirst;
        Self { direction: Direction::Right, max_length, strategy, stride: 0 }
    }
}

/// Which sequence of a pair is cut.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum TruncationStrategy {
    /// The longer one, and then both alike.
    #[default]
    LongestFirst,
    /// The first.
    OnlyFirst,
    /// The second.
    OnlySecond,
}

/// Fills short encodings up with a token that the attention mask hides.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Padding {
    /// The length to reach.
    pub strategy: PaddingStrategy,
    /// Where tokens are added.
    pub direction: Direction,
    /// Rounds the length up.
    pub pad_to_multiple_of: Option<usize>,
    /// The id of the padding.
    pub pad_id: u32,
    /// Its type id.
    pub pad_type_id: u32,
    /// Its text.
    pub pad_token: String,
}

impl Default for Padding {
    fn default() -> Self {
        Self {
            strategy: PaddingStrategy::BatchLongest,
            direction: Direction::Right,
            pad_to_multiple_of: None,
            pad_id: 0,
            pad_type_id: 0,
            pad_token: "[PAD]".to_owned(),
        }
    }
}

impl Padding {
    /// The length to pad `rows` encodings to, given the longest of them.
    pub fn length(&self, rows: usize, longest: usize) -> Result<usize> {
        let length = match self.strategy {
            PaddingStrategy::BatchLongest => longest,
            PaddingStrategy::Fixed(length) => length,
        };
        let multiple = self.pad_to_multiple_of.unwrap_or(1).max(1);
        let length = length.checked_next_multiple_of(multiple).unwrap_or(usize::MAX);
        Self::check_size(rows, length)?;
        Ok(length)
    }

    /// Fails if `rows` encodings of this `length` are past the limits.
    pub(crate) fn check_size(rows: usize, length: usize) -> Result<()> {
        limits::check("the padding length", length, MAX_PADDING, "pad to a shorter length")?;
        let (tokens, advice) = (rows.saturating_mul(length), "truncate, or use smaller batches");
        limits::check("the number of tokens in the padded batch", tokens, MAX_PADDED_TOKENS, advice)
    }
}

/// The length that padding reaches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum PaddingStrategy {
    /// That of the longest encoding in the batch.
    #[default]
    BatchLongest,
    /// This one. A longer encoding stays as it is.
    Fixed(usize),
}
