//! Padded arrays that lead back to the input: from a row to its example, and from a token to its
//! word and its characters. Tagging and question answering make their labels from these.

use std::iter::repeat_n;

use super::batch::{fill_in_tasks, zeros};
use super::{Arrays, EncodeOptions, Input, Pipeline};
use crate::machine::allocation;
use crate::spec::{Direction, Padding};
use crate::{Encoding, Result};

/// The word and the sequence of a token that has none, such as `[CLS]` or padding.
const NONE: i64 = -1;

/// A padded batch, with where each part of it came from. The last three matrices are stored row by
/// row, and are empty unless the options have a unit for offsets.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AlignedArrays {
    /// What the model takes.
    pub arrays: Arrays,
    /// For each row, the index of its input.
    pub examples: Vec<i64>,
    /// The word of its sequence that each token came from, or -1.
    pub word_ids: Vec<i64>,
    /// Which text of a pair each token came from, or -1.
    pub sequence_ids: Vec<i64>,
    /// Each token's start and end in its own text. Added tokens and padding have zeros.
    pub offsets: Vec<i64>,
}

/// The rows of consecutive inputs, not yet padded.
#[derive(Default)]
struct Group {
    rows: Vec<Encoding>,
    rows_per_input: Vec<usize>,
}

impl Pipeline {
    /// As [`encode_arrays`](Self::encode_arrays). With `windows`, what truncation cuts off an input
    /// follows it in further rows, in the order of [`Encoding::overflowing`].
    pub fn encode_aligned_arrays(
        &self,
        inputs: &[Input],
        options: &EncodeOptions,
        windows: bool,
    ) -> Result<AlignedArrays> {
        if !windows {
            options.check_no_windows()?;
        }
        let groups = self.for_each_input(inputs, options, |worker, input, group: &mut Group| {
            let encoding = self.encode_unpadded(worker, input, options)?;
            let rest = if windows { encoding.overflowing()? } else { Vec::new() };
            group.rows_per_input.push(1 + rest.len());
            // The copy lets go of the tokens that were cut off.
            group.rows.push(encoding.first(encoding.len()));
            group.rows.extend(rest);
            Ok(())
        })?;
        let lens = groups.iter().flat_map(|group| &group.rows).map(Encoding::len);
        let (padding, rows, width) = self.shape_of_arrays(lens, options)?;

        let is_aligned = usize::from(options.offsets.is_some());
        let widths = [1, 1, 1, is_aligned, is_aligned, 2 * is_aligned].map(|each| each * width);
        allocation::check(rows * widths.iter().sum::<usize>() * size_of::<i64>())?;
        let mut matrices: [Vec<i64>; 6] = Default::default();
        for (matrix, width) in matrices.iter_mut().zip(widths) {
            *matrix = zeros(rows * width)?;
        }
        let tasks = groups.iter().map(|group| (group, group.rows.len()));
        fill_in_tasks(&mut matrices, widths, tasks, |group, index, row| {
            fill_row(row, &group.rows[index], &padding);
            Ok(())
        })?;

        let counts = groups.iter().flat_map(|group| &group.rows_per_input);
        let examples = (0..).zip(counts).flat_map(|(input, &rows)| repeat_n(input, rows)).collect();
        let [input_ids, attention_mask, token_type_ids, word_ids, sequence_ids, offsets] = matrices;
        let arrays = Arrays { rows, width, input_ids, attention_mask, token_type_ids };
        Ok(AlignedArrays { arrays, examples, word_ids, sequence_ids, offsets })
    }
}

/// Writes an encoding and its padding into a row of zeros.
fn fill_row(
    [ids, mask, types, words, sequences, offsets]: [&mut [i64]; 6],
    encoding: &Encoding,
    padding: &Padding,
) {
    fn put<T: Into<i64>>(row: &mut [i64], at: usize, values: impl IntoIterator<Item = T>) {
        row[at..].iter_mut().zip(values).for_each(|(cell, value)| *cell = value.into());
    }

    let at = if padding.direction == Direction::Left { ids.len() - encoding.len() } else { 0 };
    ids.fill(padding.pad_id.into());
    put(ids, at, encoding.ids().iter().copied());
    mask[at..at + encoding.len()].fill(1);
    types.fill(padding.pad_type_id.into());
    put(types, at, encoding.type_ids());
    if offsets.is_empty() {
        return;
    }
    for (row, column) in [(words, encoding.word_ids()), (sequences, encoding.sequence_ids())] {
        row.fill(NONE);
        put(row, at, column.into_iter().map(|id| id.map_or(NONE, i64::from)));
    }
    put(offsets, 2 * at, encoding.offsets().as_flattened().iter().copied());
}
