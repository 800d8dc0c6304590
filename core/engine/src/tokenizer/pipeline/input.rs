//! What an encode call takes.

use super::Pipeline;
use crate::encode::{OffsetUnit, Specials, Tokens, Worker};
use crate::spec::{Padding, Truncation};
use crate::{Error, Result};

/// One text, whole or split into words.
#[derive(Clone, Copy, Debug)]
pub enum Sequence<'a> {
    /// A whole text.
    Text(&'a str),
    /// Words. Each is encoded by itself, has offsets of its own, and has its index as its word id.
    Words(&'a [&'a str]),
}

/// One sequence, or a pair.
#[derive(Clone, Copy, Debug)]
pub struct Input<'a> {
    /// The first sequence.
    pub first: Sequence<'a>,
    /// The second, if this is a pair.
    pub second: Option<Sequence<'a>>,
}

/// The choices of one encode call. Start from [`Pipeline::options`](super::Pipeline::options).
#[derive(Clone, Copy, Debug)]
pub struct EncodeOptions<'a> {
    /// Whether the post-processor adds its special tokens.
    pub add_special_tokens: bool,
    /// What becomes of special tokens in the text.
    pub specials: Specials<'a>,
    /// How long input is cut.
    pub truncation: Option<Truncation>,
    /// How short input is filled up.
    pub padding: Option<&'a Padding>,
    /// The unit of offsets. Without one, offsets and word ids are left out, which is faster.
    pub offsets: Option<OffsetUnit>,
}

impl Pipeline {
    /// Places in `text`, in order, where it can be cut in two with no effect on its tokens. So can
    /// any longer text that holds it.
    pub fn cuts(&self, text: &str) -> Result<Vec<usize>> {
        Ok(self.encoder(self.options().specials)?.cuts(text))
    }
}

impl EncodeOptions<'_> {
    /// For calls that give one row for each input, and so would drop the other windows.
    #[inline]
    pub(super) fn check_no_windows(&self) -> Result<()> {
        match self.truncation {
            Some(Truncation { stride: stride @ 1.., .. }) => Err(Error::Option(format!(
                "a stride of {stride} asks for overlapping windows, but this call gives one row \
                 for each input: make the stride 0, ask for arrays with windows, or read them \
                 from a full encoding's `overflowing`"
            ))),
            _ => Ok(()),
        }
    }
}

impl<'a> From<&'a str> for Input<'a> {
    fn from(text: &'a str) -> Self {
        Self { first: Sequence::Text(text), second: None }
    }
}

impl<'a> From<(&'a str, &'a str)> for Input<'a> {
    fn from((first, second): (&'a str, &'a str)) -> Self {
        Self { first: Sequence::Text(first), second: Some(Sequence::Text(second)) }
    }
}

impl Input<'_> {
    /// The size in bytes.
    pub(super) fn size(&self) -> usize {
        self.first.size() + self.second.map_or(0, |second| second.size())
    }

    /// Room for the tokens of most texts and their template, so that nothing has to grow.
    pub(super) fn guess_tokens(&self) -> usize {
        (self.size() / 3).min(1 << 16) + 8
    }
}

impl<'a> Sequence<'a> {
    fn texts(&self) -> &[&'a str] {
        match self {
            Self::Text(text) => std::slice::from_ref(text),
            Self::Words(words) => words,
        }
    }

    fn size(&self) -> usize {
        self.texts().iter().map(|text| text.len()).sum()
    }

    /// Appends the ids.
    pub(super) fn ids(
        &self,
        worker: &mut Worker,
        specials: Specials,
        out: &mut Vec<u32>,
    ) -> Result<()> {
        self.texts().iter().try_for_each(|text| worker.ids(text, specials, out))
    }

    /// Appends the ids, but may leave out some that `truncation` would cut. It never leaves as few
    /// as `max_length`. Returns whether they are all there.
    pub(super) fn ids_to_truncate(
        &self,
        worker: &mut Worker,
        specials: Specials,
        truncation: Option<Truncation>,
        out: &mut Vec<u32>,
    ) -> Result<bool> {
        match (self, truncation) {
            (Self::Text(text), Some(Truncation { max_length, direction, .. })) => {
                worker.enough_ids(text, specials, (max_length.saturating_add(1), direction), out)
            }
            _ => self.ids(worker, specials, out).map(|()| true),
        }
    }

    pub(super) fn tokens(&self, worker: &mut Worker, options: &EncodeOptions) -> Result<Tokens> {
        let guess = Input { first: *self, second: None }.guess_tokens();
        let mut tokens = Tokens { ids: Vec::with_capacity(guess), ..Tokens::default() };
        let Some(unit) = options.offsets else {
            return self.ids(worker, options.specials, &mut tokens.ids).map(|()| tokens);
        };
        tokens.offsets.reserve(guess);
        tokens.words.reserve(guess);
        for (text, word) in self.texts().iter().zip(0..) {
            let start = tokens.words.len();
            worker.tokens(text, options.specials, unit, &mut tokens)?;
            if let Self::Words(_) = self {
                tokens.words[start..].fill(word);
            }
        }
        Ok(tokens)
    }
}
