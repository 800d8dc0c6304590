//! Decoding ids as a model generates them.

use std::sync::Arc;

use super::stop::Stops;
use super::{Cursor, DecodeOptions, DecodeWarning, Decoding, Unknown, UnknownIds};
use crate::{Error, Result};

/// Gives text as soon as it is certain. The texts, with that of [`finish`](Self::finish), join to
/// what decoding all the ids at once gives, up to the first stop string.
#[derive(Clone)]
pub struct DecodeStream {
    decoding: Arc<Decoding>,
    options: DecodeOptions,
    cursor: Cursor,
    output: String,
    stops: Option<Stops>,
    /// The skipped special tokens that are stop strings, and the index of each string.
    stop_ids: Vec<(i64, usize)>,
    stopped: Option<usize>,
    /// Whether the next ids start another text.
    is_finished: bool,
}

impl DecodeStream {
    pub(crate) fn new(decoding: Arc<Decoding>, options: DecodeOptions) -> Self {
        let (cursor, output, stops, stop_ids, stopped) = Default::default();
        Self { decoding, options, cursor, output, stops, stop_ids, stopped, is_finished: false }
    }

    /// Makes a new stream end before the first of `stops`, and give out no part of it. A special
    /// token that is one of them ends it too, even though its text is skipped.
    pub fn with_stops(mut self, stops: &[&str]) -> Result<Self> {
        let lexicon = &self.decoding.lexicon;
        let is_skipped = |&id: &i64| {
            self.options.skip_special_tokens && lexicon.find(id).is_some_and(|(_, special)| special)
        };
        let id = |stop| lexicon.spec.id(stop).map(i64::from).filter(is_skipped);
        self.stop_ids = stops.iter().zip(0..).filter_map(|(it, at)| Some((id(it)?, at))).collect();
        self.stops = (!stops.is_empty()).then(|| Stops::new(stops)).transpose()?;
        Ok(self)
    }

    /// The index of the stop string that ended the text. It lasts until another text starts.
    pub fn stopped(&self) -> Option<usize> {
        self.stopped
    }

    /// Takes a prompt, whose own text is not wanted, and is not searched for stop strings.
    pub fn prime<I: Copy + Into<i64>>(
        &mut self,
        ids: &[I],
        warnings: &mut Vec<DecodeWarning>,
    ) -> Result<()> {
        self.resume();
        self.feed(ids, warnings)
    }

    /// Takes more ids and gives the new text, which may be none. If an unknown id is an error, the
    /// stream takes none of these ids and can go on. Once it has stopped, it ignores all ids.
    pub fn step<I: Copy + Into<i64>>(
        &mut self,
        ids: &[I],
        warnings: &mut Vec<DecodeWarning>,
    ) -> Result<&str> {
        self.resume();
        if self.stopped.is_some() {
            return Ok("");
        }
        let stop_of = |id: I| self.stop_ids.iter().find(|stop| stop.0 == id.into());
        let stop = ids.iter().zip(0..).find_map(|(&id, at)| Some((at, stop_of(id)?.1)));
        self.feed(&ids[..stop.map_or(ids.len(), |(at, _)| at)], warnings)?;
        if stop.is_some() {
            self.flush()?;
        }
        if let Some(stops) = &mut self.stops {
            let index = stop.map(|(_, index)| index);
            self.stopped = stops.filter(&mut self.output, stop.is_some()).or(index);
        }
        Ok(&self.output)
    }

    /// Gives the text that was held back, and starts afresh.
    pub fn finish(&mut self) -> Result<&str> {
        self.output.clear();
        self.flush()?;
        match &mut self.stops {
            Some(_) if self.stopped.is_some() => self.output.clear(),
            Some(stops) => self.stopped = stops.filter(&mut self.output, true),
            None => {}
        }
        self.is_finished = true;
        Ok(&self.output)
    }

    fn resume(&mut self) {
        if std::mem::take(&mut self.is_finished) {
            self.stopped = None;
        }
    }

    /// Replaces the output with the text that `ids` make certain.
    #[inline]
    fn feed<I: Copy + Into<i64>>(
        &mut self,
        ids: &[I],
        warnings: &mut Vec<DecodeWarning>,
    ) -> Result<()> {
        let Self { decoding, options, cursor, output, .. } = self;
        if options.unknown == UnknownIds::Error
            && let Some(&id) = ids.iter().find(|&&id| decoding.lexicon.find(id.into()).is_none())
        {
            return Err(Error::UnknownId(id.into()));
        }
        decoding.lexicon.check_size(&[ids])?;
        output.clear();
        let mut unknown = Unknown::default();
        decoding.feed(decoding.table(), cursor, ids, *options, &mut unknown, output)?;
        decoding.warn(unknown, warnings);
        Ok(())
    }

    /// Adds to the output all that the decoder holds.
    fn flush(&mut self) -> Result<()> {
        let Self { decoding, cursor, output, .. } = self;
        decoding.flush(decoding.table(), &mut std::mem::take(cursor), true, output)
    }
}
