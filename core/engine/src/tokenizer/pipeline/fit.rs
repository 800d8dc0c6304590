//! The calls that fit text to a budget. A budget counts the special tokens that the options add,
//! and takes no notice of their truncation and padding.

use std::borrow::Cow;

use super::{EncodeOptions, Pipeline};
use crate::encode::{OffsetUnit, Specials};
use crate::fit::{self, Budget, Chunk, Chunker, Excerpt, Keep};
use crate::spec::Model;
use crate::{Error, Result};

impl Pipeline {
    /// As much of one end of a text as has at most `max_tokens` when it is encoded alone. It
    /// splits no grapheme.
    ///
    /// `read` gives that end, about so many characters or bytes long, as [`Excerpt::of`] does. So
    /// the rest of a long text need not be checked or converted.
    pub fn truncate<'a, E: From<Error>>(
        &self,
        read: impl FnMut(usize) -> Result<Excerpt<'a>, E>,
        max_tokens: usize,
        keep: Keep,
        options: &EncodeOptions,
    ) -> Result<Cow<'a, str>, E> {
        fit::truncate(self.budget(max_tokens, options)?, keep, read)
    }

    /// Divides `text` into chunks that each have at most `max_tokens` when encoded alone, and
    /// repeat at most `overlap` tokens of the one before. Only white space is left out. Positions
    /// are in the options' unit of offsets, or else in bytes.
    pub fn chunk(
        &self,
        text: &str,
        max_tokens: usize,
        overlap: usize,
        options: &EncodeOptions,
    ) -> Result<Vec<Chunk>> {
        self.chunker(max_tokens, overlap, options)?.chunk(text)
    }

    /// The chunks of each text in turn, found in parallel.
    pub fn chunk_batch(
        &self,
        texts: &[&str],
        max_tokens: usize,
        overlap: usize,
        options: &EncodeOptions,
    ) -> Result<Vec<Chunk>> {
        self.chunker(max_tokens, overlap, options)?.chunk_batch(texts)
    }

    fn chunker(
        &self,
        max_tokens: usize,
        overlap: usize,
        options: &EncodeOptions,
    ) -> Result<Chunker<'_>> {
        let unit = options.offsets.unwrap_or(OffsetUnit::Bytes);
        Chunker::new(self.budget(max_tokens, options)?, overlap, unit)
    }

    fn budget(&self, max_tokens: usize, options: &EncodeOptions) -> Result<Budget<'_>> {
        let refuse = |why: &str| Err(Error::Option(why.to_owned()));
        let samples = match &*self.spec.model {
            Model::Bpe(model) => model.dropout.is_some_and(|dropout| dropout > 0.0),
            Model::Unigram(model) => model.alpha.is_some_and(|alpha| alpha != 0.0),
            Model::WordPiece(_) | Model::WordLevel(_) => false,
        };
        if samples {
            return refuse(
                "this model picks its tokens at random, so no text is certain to fit a budget: \
                 turn its dropout or alpha off",
            );
        }
        let specials_as_text = match options.specials {
            Specials::Match => false,
            Specials::AsText => true,
            Specials::AsTextIn(_) => return refuse("ranges of a text do not apply to its slices"),
        };
        let layout = self.layout(false, options)?;
        let length = |ids: &[u32]| layout.spans([ids, &[]]).map(|(ids, _)| ids.len()).sum();
        let (encoder, added): (_, usize) = (self.encoder(options.specials)?, length(&[]));
        Ok(Budget { encoder, specials_as_text, max_tokens, added, copies: length(&[0]) - added })
    }
}
