//! Truncating, joining and padding encodings.

use std::mem::take;
use std::ops::Range;
use std::sync::Arc;

use super::overflow::{Extent, check_overflow};
use super::{BYTES_PER_TOKEN, Encoding, NO_WORD, Role, roles, spell};
use crate::Result;
use crate::machine::allocation;
use crate::spec::{Direction, Padding};
use crate::stages::post::{check_stride, window};

impl Encoding {
    /// Marks all the tokens as one sequence.
    pub fn set_sequence_id(&mut self, id: u32) {
        self.set_sequence(id, 0..self.len());
    }

    /// Keeps `max_length` tokens. The rest become overflow windows, each of which repeats `stride`
    /// tokens of the one before.
    pub fn truncate(&mut self, max_length: usize, stride: usize, side: Direction) -> Result<()> {
        let len = self.len();
        check_stride(len, max_length, stride)?;
        if max_length == 0 && len > 0 {
            self.settle()?;
            Extent::of(self).check_nesting()?;
            *self = Self { overflowing: vec![take(self)], ..Self::default() };
        } else if max_length < len {
            let step = max_length - stride;
            let count = (len - max_length).div_ceil(step);
            check_overflow(count, max_length)?;
            let nth = |index| self.slice(window(len, max_length, index * step, side));
            *self = Self { overflowing: (1..=count).map(nth).collect(), ..nth(0) };
        }
        Ok(())
    }

    /// What [`Self::truncate`] keeps of one sequence, without the overflow windows.
    pub fn truncated(&self, max_length: usize, side: Direction) -> Self {
        self.slice(window(self.len(), max_length, 0, side))
    }

    /// Pads each encoding to the length that `padding` gives for them all.
    pub fn pad_batch(encodings: &mut [Self], padding: &Padding) -> Result<()> {
        let longest = encodings.iter().map(Self::len).max().unwrap_or(0);
        let length = padding.length(encodings.len(), longest)?;
        encodings.iter_mut().try_for_each(|encoding| encoding.pad(length, padding))
    }

    /// The first `count` tokens, with their sequences and no overflow.
    pub fn first(&self, count: usize) -> Self {
        let end = count.min(self.len());
        let clip = |tokens: &Range<usize>| tokens.start.min(end)..tokens.end.min(end);
        let sequences = self.sequences.iter().map(|(id, tokens)| (*id, clip(tokens))).collect();
        Self { sequences, ..self.slice(0..end) }
    }

    /// Pads this encoding and its overflow windows to `length`, whatever `padding`'s strategy.
    pub fn pad(&mut self, length: usize, padding: &Padding) -> Result<()> {
        Padding::check_size(1, length)?;
        if !self.overflowing.is_empty() {
            check_overflow(Extent::of(self).windows(), length)?;
        }
        if let Some(pending) = &mut self.pending {
            pending.pad(length, padding);
        }
        self.overflowing.iter_mut().try_for_each(|window| window.pad(length, padding))?;
        if let Some(count @ 1..) = length.checked_sub(self.len()) {
            allocation::check(2 * length * BYTES_PER_TOKEN)?;
            let Padding { pad_id, pad_type_id, ref pad_token, direction, .. } = *padding;
            let role = Role::added(self.spec.as_deref(), pad_id, pad_token, pad_type_id);
            let role = Role { attended: false, ..role };
            if direction == Direction::Right {
                self.push(pad_id, count, role);
            } else {
                let (overflowing, pending) = (take(&mut self.overflowing), self.pending.take());
                let tokens =
                    std::mem::replace(self, Self { overflowing, pending, ..Self::default() });
                self.push(pad_id, count, role);
                self.append(tokens);
            }
        }
        Ok(())
    }

    /// Joins encodings, and each overflow window of one with those of the others. With
    /// `growing_offsets`, each one's offsets go on from the last offset before it.
    pub fn merge(encodings: impl IntoIterator<Item = Self>, growing_offsets: bool) -> Result<Self> {
        let mut merged = Self::default();
        for mut next in encodings {
            next.settle()?;
            Extent::of(&merged).check_join(&Extent::of(&next))?;
            merged.absorb(next, growing_offsets);
        }
        Ok(merged)
    }

    fn absorb(&mut self, mut next: Self, growing_offsets: bool) {
        let join = |first: &Self, second: &Self| {
            let mut joined = first.clone();
            joined.absorb(second.clone(), growing_offsets);
            joined
        };
        let mut windows = Vec::new();
        for ours in &self.overflowing {
            windows.extend([&next].into_iter().chain(&next.overflowing).map(|w| join(ours, w)));
        }
        windows.extend(next.overflowing.iter().map(|theirs| join(self, theirs)));
        if let Some(last) = self.len().checked_sub(1).filter(|_| growing_offsets) {
            let [_, shift] = self.offset(last);
            next.offsets.resize(next.len(), [0; 2]);
            next.offsets
                .as_flattened_mut()
                .iter_mut()
                .for_each(|at| *at = at.saturating_add(shift));
        }
        self.append(next);
        self.overflowing = windows;
    }

    /// Builds the overflow windows now.
    pub(crate) fn settle(&mut self) -> Result<()> {
        if self.pending.is_some() {
            self.overflowing = self.overflowing()?;
            self.pending = None;
        }
        Ok(())
    }

    /// A copy of some tokens, without overflow or sequences.
    pub(crate) fn slice(&self, tokens: Range<usize>) -> Self {
        let Range { start, end } = tokens;
        let first_run = self.runs.partition_point(|run| run.0 <= start);
        let last_run = self.runs.partition_point(|run| run.0 < end);
        let runs = self.runs.iter().take(last_run + 1).skip(first_run);
        Self {
            ids: self.ids[start..end].to_vec(),
            offsets: self.offsets[start.min(self.offsets.len())..end.min(self.offsets.len())]
                .into(),
            words: self.words[start.min(self.words.len())..end.min(self.words.len())].into(),
            runs: runs.map(|(stop, role)| (end.min(*stop) - start, role.clone())).collect(),
            spec: self.spec.clone(),
            ..Self::default()
        }
    }

    /// Adds `count` copies of a token that has no place in the input.
    pub(crate) fn push(&mut self, id: u32, count: usize, role: Role) {
        self.ids.resize(self.len() + count, id);
        self.runs.push((self.len(), role));
    }

    /// Adds the tokens and sequences of `next`, but not its overflow.
    pub(crate) fn append(&mut self, mut next: Self) {
        match (&self.spec, &next.spec) {
            (None, _) => self.spec = next.spec.take(),
            (Some(ours), Some(theirs)) if !Arc::ptr_eq(ours, theirs) => next.spell_out(),
            _ => {}
        }
        let start = self.len();
        extend(&mut self.ids, start, 0, next.ids);
        extend(&mut self.offsets, start, [0; 2], next.offsets);
        extend(&mut self.words, start, NO_WORD, next.words);
        self.runs.extend(next.runs.into_iter().map(|(end, role)| (start + end, role)));
        for (id, tokens) in next.sequences {
            self.set_sequence(id, start + tokens.start..start + tokens.end);
        }
    }

    /// Stores each token's text, so that the spec is no longer needed.
    fn spell_out(&mut self) {
        let spec = self.spec.take();
        let tokens = spell(&self.ids, &self.runs, spec.as_deref()).zip(roles(&self.runs));
        let spelled = tokens.map(|(text, role)| Role { spelling: Some(text.into()), ..*role });
        self.runs = (1..).zip(spelled).collect();
    }

    /// An encoding with no tokens yet, whose roles may rely on this spec.
    pub(crate) fn spelled_by(spec: Option<&Arc<crate::spec::Spec>>) -> Self {
        Self { spec: spec.cloned(), ..Self::default() }
    }

    pub(crate) fn set_sequence(&mut self, id: u32, tokens: Range<usize>) {
        self.sequences.retain(|(known, _)| *known != id);
        self.sequences.push((id, tokens));
    }

    pub(crate) fn clear_sequences(&mut self) {
        self.sequences.clear();
    }

    pub(crate) fn roles_mut(&mut self) -> impl Iterator<Item = &mut Role> {
        self.runs.iter_mut().map(|(_, role)| role)
    }

    /// The text of each token that has offsets, with those offsets.
    pub(crate) fn offsets_mut(&mut self) -> impl Iterator<Item = (&str, &mut [u32; 2])> {
        spell(&self.ids, &self.runs, self.spec.as_deref()).zip(&mut self.offsets)
    }

    /// Gives back the memory that was reserved on a guess.
    pub(crate) fn shrink(&mut self) {
        let enough = self.len() + self.len() / 8 + 64;
        self.ids.shrink_to(enough);
        self.offsets.shrink_to(enough);
        self.words.shrink_to(enough);
    }
}

/// Appends `back` to a column of `len` items, whose missing ones are `blank`. The longer of the two
/// keeps its memory, so that putting one token before a long text does not copy the text.
fn extend<T: Copy>(column: &mut Vec<T>, len: usize, blank: T, mut back: Vec<T>) {
    if back.is_empty() {
        return;
    }
    if back.len() > len {
        back.splice(0..0, (0..len).map(|index| column.get(index).copied().unwrap_or(blank)));
        *column = back;
    } else {
        column.resize(len, blank);
        column.append(&mut back);
    }
}
