//! Many inputs at once, in parallel.

use std::ops::Range;

use super::ids::{Rows, bare_flat_options};
use super::{EncodeOptions, Input, Pipeline};
use crate::decode::{DecodeOptions, DecodeWarning};
use crate::encode::{Flat, FlatOptions, Worker};
use crate::machine::{allocation, pool};
use crate::spec::{Direction, Padding, PaddingStrategy};
use crate::{Encoding, Error, Result};

/// The bytes of input in one task. Less than the start is not worth waking a thread for.
const TASK_SIZE: Range<usize> = 1 << 13..1 << 18;
/// What an item costs beyond its size, in bytes of input.
const ITEM_COST: usize = 32;
/// From this many cells on, filling arrays is shared between threads.
const LARGE_ARRAYS: usize = 1 << 15;

/// A padded batch as three matrices, each stored row by row.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Arrays {
    /// The number of rows.
    pub rows: usize,
    /// The length of each row.
    pub width: usize,
    /// The ids.
    pub input_ids: Vec<i64>,
    /// Zero for padding, and one for every other token.
    pub attention_mask: Vec<i64>,
    /// The type ids.
    pub token_type_ids: Vec<i64>,
}

impl Pipeline {
    /// Encodes each input. An error names the first item that failed.
    pub fn encode_batch(&self, inputs: &[Input], options: &EncodeOptions) -> Result<Vec<Encoding>> {
        let groups =
            self.for_each_input(inputs, options, |worker, input, group: &mut Vec<_>| {
                self.encode_unpadded(worker, input, options).map(|encoding| group.push(encoding))
            })?;
        let mut encodings = Vec::new();
        allocation::reserve(&mut encodings, inputs.len())?;
        groups.into_iter().for_each(|group| encodings.extend(group));
        if let Some(padding) = options.padding {
            Encoding::pad_batch(&mut encodings, padding)?;
        }
        Ok(encodings)
    }

    /// Appends the ids of each text, and its offsets if `options` has a unit for them.
    pub fn encode_flat(
        &self,
        texts: &[&str],
        options: &EncodeOptions,
        out: &mut Flat,
    ) -> Result<()> {
        options.check_no_windows()?;
        let EncodeOptions { truncation, padding, offsets, .. } = *options;
        if let Some(frame) = &self.layout(false, options)?.frame
            && let Some(bare) = bare_flat_options(options)
            && truncation.is_none()
            && padding.is_none()
            && !(frame.trims_offsets && offsets.is_some())
        {
            let framed =
                FlatOptions { before: &frame.before, after: &frame.after, offsets, ..bare };
            return self.encoder(options.specials)?.encode_flat(texts, &framed, out);
        }
        let inputs: Vec<Input> = texts.iter().map(|&text| text.into()).collect();
        let groups = self.for_each_input(&inputs, options, |worker, input, group: &mut Flat| {
            if offsets.is_some() {
                let encoding = self.encode_unpadded(worker, input, options)?;
                encoding.check_room_to_copy()?;
                group.ids.extend_from_slice(encoding.ids());
                group.offsets.extend_from_slice(&encoding.offsets());
            } else {
                self.append_row(worker, input, options, &mut group.ids)?;
            }
            group.bounds.push(group.ids.len() as u64);
            Ok(())
        })?;
        append_padded(groups, options, out)
    }

    /// Encodes each input into a row of equal length. Where `options` has no padding, short rows
    /// get the [default](Self::default_padding) token. A row that is longer than a fixed length
    /// widens them all.
    pub fn encode_arrays(&self, inputs: &[Input], options: &EncodeOptions) -> Result<Arrays> {
        options.check_no_windows()?;
        let groups = self.for_each_input(
            inputs,
            options,
            |worker, input, (rows, lens): &mut (Rows, Vec<_>)| {
                self.push_row(worker, input, options, rows)?;
                lens.push(
                    self.spans(rows, rows.len() - 1, options)?.map(|(ids, _)| ids.len()).sum(),
                );
                Ok(())
            },
        )?;
        let lens = groups.iter().flat_map(|(_, lens)| lens).copied();
        let (padding, rows, width) = self.shape_of_arrays(lens, options)?;

        allocation::check(3 * rows * width * size_of::<i64>())?;
        let mut matrices = [zeros(rows * width)?, zeros(rows * width)?, zeros(rows * width)?];
        let tasks = groups.iter().map(|group| (group, group.1.len()));
        fill_in_tasks(&mut matrices, [width; 3], tasks, |(group, lens), index, row| {
            let spans = self.spans(group, index, options);
            spans.map(|spans| fill_row(row, spans, lens[index], &padding))
        })?;
        let [input_ids, attention_mask, token_type_ids] = matrices;
        Ok(Arrays { rows, width, input_ids, attention_mask, token_type_ids })
    }

    /// The padding for rows of these lengths, their number, and the width that they all get.
    pub(super) fn shape_of_arrays(
        &self,
        mut lens: impl Iterator<Item = usize> + Clone,
        options: &EncodeOptions,
    ) -> Result<(Padding, usize, usize)> {
        let (rows, longest) = (lens.clone().count(), lens.clone().max().unwrap_or(0));
        let padding = match options.padding {
            Some(padding) => padding.clone(),
            None if lens.all(|len| len == longest) => Padding::default(),
            None => Padding { strategy: PaddingStrategy::BatchLongest, ..self.default_padding()? },
        };
        let width = padding.length(rows, longest)?.max(longest);
        Padding::check_size(rows, width)?;
        Ok((padding, rows, width))
    }

    /// Decodes each list of ids.
    pub fn decode_batch<I: Copy + Into<i64> + Sync>(
        &self,
        batch: &[&[I]],
        options: DecodeOptions,
        warnings: &mut Vec<DecodeWarning>,
    ) -> Result<Vec<String>> {
        self.decoding().decode_batch(batch, groups(batch, |ids| ids.len()), options, warnings)
    }

    /// Folds the inputs into groups, in order. Each group is one task for the pool.
    pub(super) fn for_each_input<G: Default + Send>(
        &self,
        inputs: &[Input],
        options: &EncodeOptions,
        add: impl Fn(&mut Worker, Input, &mut G) -> Result<()> + Sync,
    ) -> Result<Vec<G>> {
        let task = |worker: &mut Worker, items: Range<usize>| {
            let size: usize = inputs[items.clone()].iter().map(Input::size).sum();
            // Beyond a task's usual size, it is one long text, whose buffers are checked as they grow.
            allocation::check(8 * (size.min(2 * TASK_SIZE.end) + ITEM_COST * items.len()))?;
            let mut group = G::default();
            for index in items {
                add(worker, inputs[index], &mut group).map_err(|error| error.of_item(index))?;
            }
            Ok(group)
        };
        let encoder = self.encoder(options.specials)?;
        pool::try_map(groups(inputs, Input::size), || encoder.worker(), task)
    }
}

/// Divides items into runs of about equal work, several for each thread.
fn groups<T>(items: &[T], size: impl Fn(&T) -> usize) -> Vec<Range<usize>> {
    let total: usize = items.iter().map(|item| size(item) + ITEM_COST).sum();
    let target = (total / (8 * pool::threads())).clamp(TASK_SIZE.start, TASK_SIZE.end);
    let (mut groups, mut start, mut work) = (Vec::new(), 0, 0);
    for (item, end) in items.iter().zip(1..) {
        work += size(item) + ITEM_COST;
        if work >= target || end == items.len() {
            groups.push(start..end);
            (start, work) = (end, 0);
        }
    }
    groups
}

/// Moves the rows of `groups` to `out`, padding each.
fn append_padded(groups: Vec<Flat>, options: &EncodeOptions, out: &mut Flat) -> Result<()> {
    fn rows(flat: &Flat) -> impl Iterator<Item = Range<usize>> {
        flat.bounds.windows(2).map(|ends| ends[0] as usize..ends[1] as usize)
    }

    let lens = || groups.iter().flat_map(rows).map(|row| row.len());
    let (length, pad_id, side) = match options.padding {
        Some(padding) => {
            let length = padding.length(lens().count(), lens().max().unwrap_or(0))?;
            (length, padding.pad_id, padding.direction)
        }
        None => (0, 0, Direction::Right),
    };
    let total = lens().map(|len| len.max(length)).sum();
    allocation::reserve(&mut out.bounds, lens().count())?;
    allocation::reserve(&mut out.ids, total)?;
    allocation::reserve(&mut out.offsets, options.offsets.map_or(0, |_| total))?;
    for group in groups {
        for row in rows(&group) {
            let missing = length.saturating_sub(row.len());
            let start = out.ids.len() + if side == Direction::Left { missing } else { 0 };
            let end = out.ids.len() + row.len() + missing;
            place(&mut out.ids, &group.ids[row.clone()], start..end, pad_id);
            if options.offsets.is_some() {
                place(&mut out.offsets, &group.offsets[row], start..end, [0; 2]);
            }
            out.bounds.push(end as u64);
        }
    }
    Ok(())
}

/// Puts `items` at the start of `span`, and `blank` in the rest of `column` up to the span's end.
fn place<T: Copy>(column: &mut Vec<T>, items: &[T], span: Range<usize>, blank: T) {
    column.resize(span.start, blank);
    column.extend_from_slice(items);
    column.resize(span.end, blank);
}

pub(super) fn zeros(cells: usize) -> Result<Vec<i64>> {
    bytemuck::try_zeroed_vec(cells).map_err(|()| Error::Memory(cells * size_of::<i64>()))
}

/// Calls `fill` for each row of the matrices, whose rows have `widths` cells. Each of `groups` comes
/// with its number of rows, and `fill` is told which of those it has.
pub(super) fn fill_in_tasks<'a, G: Sync + 'a, const N: usize>(
    matrices: &mut [Vec<i64>; N],
    widths: [usize; N],
    groups: impl ExactSizeIterator<Item = (&'a G, usize)> + Send,
    fill: impl Fn(&'a G, usize, [&mut [i64]; N]) -> Result<()> + Sync,
) -> Result<()> {
    let is_large = matrices[0].len() >= LARGE_ARRAYS;
    let mut rest = matrices.each_mut().map(Vec::as_mut_slice);
    let mut tasks = groups
        .map(|(group, rows)| (group, rows, split_off(&mut rest, widths.map(|width| rows * width))));
    let fill_block = |(group, rows, mut block): (&'a G, usize, [&mut [i64]; N])| {
        (0..rows).try_for_each(|index| fill(group, index, split_off(&mut block, widths)))
    };
    if is_large {
        pool::map(tasks, || (), |(), task| fill_block(task)).into_iter().collect()
    } else {
        tasks.try_for_each(fill_block)
    }
}

/// Takes so many cells off the front of each matrix.
fn split_off<'a, const N: usize>(
    matrices: &mut [&'a mut [i64]; N],
    lens: [usize; N],
) -> [&'a mut [i64]; N] {
    std::array::from_fn(|at| matrices[at].split_off_mut(..lens[at]).unwrap_or_default())
}

/// Writes `len` tokens and their padding into a row of zeros.
fn fill_row<'a>(
    [ids, mask, types]: [&mut [i64]; 3],
    spans: impl Iterator<Item = (&'a [u32], u32)>,
    len: usize,
    padding: &Padding,
) {
    let missing = ids.len() - len;
    let (mut at, padded) = match padding.direction {
        Direction::Left => (missing, 0..missing),
        Direction::Right => (0, len..len + missing),
    };
    ids[padded.clone()].fill(padding.pad_id.into());
    types[padded].fill(padding.pad_type_id.into());
    mask[at..at + len].fill(1);
    for (span, type_id) in spans {
        ids[at..].iter_mut().zip(span).for_each(|(cell, &id)| *cell = id.into());
        types[at..at + span.len()].fill(type_id.into());
        at += span.len();
    }
}
