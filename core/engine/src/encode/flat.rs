//! Many texts into one buffer, in parallel.
//!
//! Texts are grouped, or cut, into tasks of about the same size, so one long text is as parallel as
//! many short ones. Each is encoded into a small buffer, which is [gathered](super::gather) into the
//! output and used again.

use std::ops::Range;

use super::cut::Cutter;
use super::finder::Job;
use super::gather::{self, Buffer};
use super::scratch::Scratch;
use super::{Encoder, Flat, FlatOptions, OffsetUnit, PART_BYTES, Specials, Tokens, Worker};
use crate::machine::{allocation, pool};
use crate::{Result, limits};

/// Tasks are listed this many at a time for each thread, so waiting for the last costs little.
const WAVE_TASKS_PER_THREAD: usize = 128;
/// What starting on a text costs, as bytes of text.
const TEXT_OVERHEAD: usize = 32;

/// Some bytes of one of the texts.
struct Part {
    text: usize,
    span: Range<usize>,
    /// The offset at which it starts.
    shift: u32,
}

/// The parts of a task as one input, which makes its batches of words full ones.
#[derive(Default)]
pub struct Joined {
    text: String,
    seams: Vec<usize>,
    tokens: Tokens,
}

impl Joined {
    /// The memory that it holds.
    pub fn bytes(&self) -> usize {
        self.text.capacity() + 4 * self.tokens.ids.capacity() + 8 * self.tokens.offsets.capacity()
    }
}

impl Encoder {
    /// Appends the tokens of each text to `out`. After an error, `out` may hold some of them.
    pub fn encode_flat(&self, texts: &[&str], options: &FlatOptions, out: &mut Flat) -> Result<()> {
        let mut parts =
            texts.iter().enumerate().flat_map(|(index, text)| self.parts_of(index, text, options));
        let mut tasks = std::iter::from_fn(|| {
            let (mut task, mut bytes) = (Vec::new(), 0);
            while let Some(part) = (bytes < PART_BYTES).then(|| parts.next()).flatten() {
                bytes += part.span.len() + TEXT_OVERHEAD;
                task.push(part);
            }
            (!task.is_empty()).then_some(task)
        });
        loop {
            let wave: Vec<_> =
                tasks.by_ref().take(WAVE_TASKS_PER_THREAD * pool::threads()).collect();
            if wave.is_empty() {
                return Ok(());
            }
            // Few texts have more than a token for two bytes. Room that is not used costs nothing.
            let frame = options.before.len() + options.after.len();
            let guess = wave.iter().flatten().map(|part| part.span.len() / 2 + frame).sum();
            allocation::reserve_if_possible(&mut out.ids, guess);
            allocation::reserve_if_possible(&mut out.offsets, options.offsets.map_or(0, |_| guess));
            gather::in_order(out, &self.cached.spare, |gatherer| {
                let encode = |worker: &mut Worker, (index, task): (usize, &Vec<Part>)| {
                    gatherer.add(index, |buffer| worker.task(texts, task, options, buffer))
                };
                pool::try_map(wave.iter().enumerate(), || self.worker(), encode).map(drop)
            })?;
        }
    }

    fn parts_of<'a>(
        &'a self,
        index: usize,
        text: &'a str,
        options: &FlatOptions,
    ) -> impl Iterator<Item = Part> + 'a {
        let in_chars = options.offsets == Some(OffsetUnit::Chars);
        let stays_whole = options.offsets.is_some()
            && text.len() > PART_BYTES
            && Cutter(&self.finder).may_shift_offsets(text);
        Cutter(&self.finder).parts(text, if stays_whole { text.len() } else { PART_BYTES }).scan(
            0,
            move |next_shift, span| {
                let shift = *next_shift as u32;
                let is_counted = in_chars && span.end < text.len();
                *next_shift +=
                    if is_counted { text[span.clone()].chars().count() } else { span.len() };
                Some(Part { text: index, span, shift })
            },
        )
    }
}

impl Worker<'_> {
    fn task(
        &mut self,
        texts: &[&str],
        task: &[Part],
        options: &FlatOptions,
        buffer: &mut Buffer,
    ) -> Result<()> {
        let mut joined = std::mem::take(&mut self.scratch.joined);
        let is_done = self.finder.takes_seams()
            && self.encode_parts(texts, task, options, &mut joined, buffer).is_ok();
        // Taken one by one, the parts also show which of them is at fault.
        for part in task.iter().filter(|_| !is_done) {
            self.encode_parts(texts, std::slice::from_ref(part), options, &mut joined, buffer)
                .map_err(|error| error.of_item(part.text))?;
        }
        self.scratch.joined = joined;
        Ok(())
    }

    /// Encodes some parts as one input. After a failure, `buffer` is as it was.
    fn encode_parts(
        &mut self,
        texts: &[&str],
        parts: &[Part],
        options: &FlatOptions,
        Joined { text, seams, tokens }: &mut Joined,
        buffer: &mut Buffer,
    ) -> Result<()> {
        let slice = |part: &Part| &texts[part.text][part.span.clone()];
        let is_last = |part: &Part| part.span.end == texts[part.text].len();
        text.clear();
        seams.clear();
        let mut input = slice(&parts[0]);
        if let [before @ .., last] = parts
            && !before.is_empty()
        {
            allocation::check(2 * slice(last).len())?;
            for part in before {
                text.push_str(slice(part));
                seams.push(text.len());
            }
            text.push_str(slice(last));
            input = text;
        }

        let specials = if options.specials_as_text { Specials::AsText } else { Specials::Match };
        let job = Job { input, specials, continues: parts[0].span.start > 0 };
        tokens.ids.clear();
        tokens.offsets.clear();
        self.scratch.lookup.seams.clear();
        if let Some(unit) = options.offsets {
            parts.iter().try_for_each(|part| limits::check_text(texts[part.text].len()))?;
            self.joined_tokens::<false>(job, seams, unit, tokens)?;
        } else {
            self.joined_ids(job, seams, &mut tokens.ids)?;
        }

        let frame = options.before.len() + options.after.len();
        if frame == 0 && options.offsets.is_none() && buffer.tokens.ids.is_empty() {
            let ends = self.scratch.lookup.seams.iter().copied().chain([tokens.ids.len()]);
            let ends = parts.iter().zip(ends).filter(|(part, _)| is_last(part));
            buffer.ends.extend(ends.map(|(_, end)| end));
            std::mem::swap(&mut tokens.ids, &mut buffer.tokens.ids);
            return Ok(());
        }
        let framed = tokens.ids.len() + parts.len() * frame;
        allocation::reserve(&mut buffer.tokens.ids, framed)?;
        allocation::reserve(&mut buffer.tokens.offsets, options.offsets.map_or(0, |_| framed))?;
        let Scratch { lookup, locator, .. } = &*self.scratch;
        let ends = lookup.seams.iter().copied().chain([tokens.ids.len()]);
        let (mut start, starts) = (0, std::iter::once(&0).chain(&*seams));
        for ((part, end), &at) in parts.iter().zip(ends).zip(starts) {
            let range = std::mem::replace(&mut start, end)..end;
            buffer.frame(if part.span.start == 0 { options.before } else { &[] }, options);
            buffer.tokens.ids.extend_from_slice(&tokens.ids[range.clone()]);
            if options.offsets.is_some() {
                let shift = part.shift.wrapping_sub(locator.measure([at as u32; 2])[0]);
                let shifted =
                    |&[start, end]: &[u32; 2]| [shift.wrapping_add(start), shift.wrapping_add(end)];
                buffer.tokens.offsets.extend(tokens.offsets[range].iter().map(shifted));
            }
            if is_last(part) {
                buffer.frame(options.after, options);
                buffer.ends.push(buffer.tokens.ids.len());
            }
        }
        Ok(())
    }
}
