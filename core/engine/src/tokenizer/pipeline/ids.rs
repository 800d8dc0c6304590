//! The route for ids alone. It makes no [`Encoding`](crate::Encoding), and pays nothing for offsets,
//! masks or overflow.

use std::iter::repeat_n;
use std::ops::Range;

use super::{EncodeOptions, Input, Pipeline, Sequence};
use crate::Result;
use crate::encode::{Flat, FlatOptions, Specials, Worker};
use crate::machine::allocation;
use crate::spec::Direction;
use crate::spec::TruncationStrategy::{OnlyFirst, OnlySecond};
use crate::stages::post::Kept;

/// From this size on, one text is worth sharing between threads.
const LONG_TEXT: usize = 1 << 18;

/// The ids of some inputs, truncated but not yet in their templates.
#[derive(Default)]
pub(super) struct Rows {
    ids: Vec<u32>,
    /// Where each input's first and second sequence are in `ids`.
    rows: Vec<(Range<usize>, Option<Range<usize>>)>,
}

impl Pipeline {
    /// Appends the ids that [`encode`](Self::encode) would give.
    pub fn encode_ids(
        &self,
        input: Input,
        options: &EncodeOptions,
        out: &mut Vec<u32>,
    ) -> Result<()> {
        options.check_no_windows()?;
        let start = out.len();
        let result = self.append_ids(input, options, out).and_then(|()| {
            let Some(padding) = options.padding else { return Ok(()) };
            let len = out.len() - start;
            let at = if padding.direction == Direction::Left { start } else { out.len() };
            let count = padding.length(1, len)?.saturating_sub(len);
            allocation::reserve(out, count)?;
            out.splice(at..at, repeat_n(padding.pad_id, count));
            Ok(())
        });
        result.inspect_err(|_| out.truncate(start))
    }

    /// The number of tokens, without truncation or padding.
    pub fn count(&self, input: Input, options: &EncodeOptions) -> Result<usize> {
        let mut ids = Vec::with_capacity(input.guess_tokens());
        self.append_ids(input, &EncodeOptions { truncation: None, ..*options }, &mut ids)?;
        Ok(ids.len())
    }

    fn append_ids(&self, input: Input, options: &EncodeOptions, out: &mut Vec<u32>) -> Result<()> {
        let layout = self.layout(input.second.is_some(), options)?;
        let encoder = self.encoder(options.specials)?;
        let Some(frame) = &layout.frame else {
            return self.append_row(&mut encoder.worker(), input, options, out);
        };
        out.extend_from_slice(&frame.before);
        let start = out.len();
        match (input.first, bare_flat_options(options)) {
            (sequence, _) if options.truncation.is_some() => {
                let worker = &mut encoder.worker();
                sequence.ids_to_truncate(worker, options.specials, options.truncation, out)?;
                let [kept, _] =
                    Kept::new([out.len() - start, 0], layout, options.truncation)?.ranges;
                out.truncate(start + kept.end);
                out.drain(start..start + kept.start);
            }
            (Sequence::Text(text), Some(bare)) if text.len() >= LONG_TEXT => {
                let bounds = vec![start as u64];
                let mut flat = Flat { ids: std::mem::take(out), bounds, offsets: Vec::new() };
                let result = encoder.encode_flat(&[text], &bare, &mut flat);
                *out = flat.ids;
                result?;
            }
            (sequence, _) => sequence.ids(&mut encoder.worker(), options.specials, out)?,
        }
        allocation::reserve(out, frame.after.len())?;
        out.extend_from_slice(&frame.after);
        Ok(())
    }

    /// Appends the ids of one input, truncated and in its template.
    pub(super) fn append_row(
        &self,
        worker: &mut Worker,
        input: Input,
        options: &EncodeOptions,
        out: &mut Vec<u32>,
    ) -> Result<()> {
        let mut rows = Rows { ids: Vec::with_capacity(input.guess_tokens()), rows: Vec::new() };
        self.push_row(worker, input, options, &mut rows)?;
        self.spans(&rows, 0, options)?.try_for_each(|(ids, _)| {
            allocation::reserve(out, ids.len()).map(|()| out.extend_from_slice(ids))
        })
    }

    /// Encodes and truncates one more input.
    pub(super) fn push_row(
        &self,
        worker: &mut Worker,
        input: Input,
        options: &EncodeOptions,
        Rows { ids, rows }: &mut Rows,
    ) -> Result<()> {
        let layout = self.layout(input.second.is_some(), options)?;
        let start = ids.len();
        let lens = encode_both(worker, input, options, ids)?;
        let middle = start + lens[0];
        let [first, second] = Kept::new(lens, layout, options.truncation)?.ranges;
        // Close the gaps, so that a batch of long texts holds only what it keeps.
        let kept_middle = start + first.len();
        let end = kept_middle + second.len();
        if end < ids.len() {
            ids.copy_within(start + first.start..start + first.end, start);
            ids.copy_within(middle + second.start..middle + second.end, kept_middle);
            ids.truncate(end);
        }
        rows.push((start..kept_middle, input.second.map(|_| kept_middle..end)));
        Ok(())
    }

    /// A row in its template, in stretches that have one type id.
    pub(super) fn spans<'a>(
        &'a self,
        Rows { ids, rows }: &'a Rows,
        index: usize,
        options: &EncodeOptions,
    ) -> Result<impl Iterator<Item = (&'a [u32], u32)> + use<'a>> {
        let (first, second) = rows[index].clone();
        let layout = self.layout(second.is_some(), options)?;
        Ok(layout.spans([&ids[first], &ids[second.unwrap_or_default()]]))
    }
}

impl Rows {
    pub(super) fn len(&self) -> usize {
        self.rows.len()
    }
}

/// Appends the ids of each sequence, or enough of them that truncation comes out the same, and
/// returns how many.
fn encode_both(
    worker: &mut Worker,
    input: Input,
    options: &EncodeOptions,
    ids: &mut Vec<u32>,
) -> Result<[usize; 2]> {
    let (start, mut lens, mut whole) = (ids.len(), [0; 2], true);
    let sequences = [Some(input.first), input.second].into_iter().flatten();
    for ((sequence, len), spares_it) in sequences.zip(&mut lens).zip([OnlySecond, OnlyFirst]) {
        let truncation = options.truncation.filter(|truncation| truncation.strategy != spares_it);
        let before = ids.len();
        whole &= sequence.ids_to_truncate(worker, options.specials, truncation, ids)?;
        *len = ids.len() - before;
    }
    // Where both are cut, the longer one gets the odd token, and only the whole tells which it is.
    if !whole && options.truncation.is_some_and(|it| lens[0].min(lens[1]) > it.max_length) {
        ids.truncate(start);
        return encode_both(worker, input, &EncodeOptions { truncation: None, ..*options }, ids);
    }
    Ok(lens)
}

/// What the encoder's own batches take, with no ids around a text, if they can honour `options`.
pub(super) fn bare_flat_options(options: &EncodeOptions) -> Option<FlatOptions<'static>> {
    let specials_as_text = match options.specials {
        Specials::Match => false,
        Specials::AsText => true,
        Specials::AsTextIn(_) => return None,
    };
    Some(FlatOptions { specials_as_text, ..FlatOptions::default() })
}
