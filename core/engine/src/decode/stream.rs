//! Decoding ids as a model generates them.

use std::sync::Arc;

use super::{Cursor, DecodeOptions, DecodeWarning, Decoding, Unknown, UnknownIds};
use crate::{Error, Pipeline, Result};

/// Gives text as soon as it is certain. The pieces, with that of [`finish`](Self::finish), join to
/// what decoding all the ids at once gives.
#[derive(Clone)]
pub struct DecodeStream {
    decoding: Arc<Decoding>,
    options: DecodeOptions,
    cursor: Cursor,
    piece: String,
}

impl DecodeStream {
    /// A stream at the start of a text.
    pub fn new(pipeline: &Pipeline, options: DecodeOptions) -> Self {
        let decoding = pipeline.decoding().clone();
        Self { decoding, options, cursor: Cursor::default(), piece: String::new() }
    }

    /// Takes a prompt, whose own text is not wanted.
    pub fn prime<I: Copy + Into<i64>>(
        &mut self,
        ids: &[I],
        warnings: &mut Vec<DecodeWarning>,
    ) -> Result<()> {
        self.step(ids, warnings).map(drop)
    }

    /// Takes more ids and gives the new text, which may be none. If an unknown id is an error, the
    /// stream takes none of these ids and can go on.
    pub fn step<I: Copy + Into<i64>>(
        &mut self,
        ids: &[I],
        warnings: &mut Vec<DecodeWarning>,
    ) -> Result<&str> {
        let Self { decoding, options, cursor, piece } = self;
        if options.unknown == UnknownIds::Error
            && let Some(&id) = ids.iter().find(|&&id| decoding.lexicon.find(id.into()).is_none())
        {
            return Err(Error::UnknownId(id.into()));
        }
        decoding.lexicon.check_size(&[ids])?;
        piece.clear();
        let mut unknown = Unknown::default();
        decoding.feed(decoding.table(), cursor, ids, *options, &mut unknown, piece)?;
        decoding.warn(unknown, warnings);
        Ok(piece)
    }

    /// Gives the text that was held back, and starts afresh.
    pub fn finish(&mut self) -> Result<&str> {
        let Self { decoding, cursor, piece, .. } = self;
        piece.clear();
        decoding.flush(decoding.table(), &mut std::mem::take(cursor), true, piece)?;
        Ok(piece)
    }
}
