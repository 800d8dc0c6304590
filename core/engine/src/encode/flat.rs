//! Many texts into one buffer, in parallel.
//!
//! Texts are grouped, or cut, into tasks of about the same size. A wave of tasks is encoded into
//! small buffers that are used again, and these are then copied to their places. So the memory
//! beyond the output is one wave's, and one long text is as parallel as many short ones.

use std::ops::Range;
use std::sync::Mutex;

use super::cut::Cutter;
use super::finder::Job;
use super::scratch::Scratch;
use super::{Encoder, Flat, FlatOptions, OffsetUnit, PART_BYTES, Specials, Tokens, Worker};
use crate::machine::{allocation, memory, pool};
use crate::{Result, limits};

/// Enough tasks for each thread that waiting for a wave's last one costs little.
const WAVE_TASKS_PER_THREAD: usize = 32;
/// What starting on a text costs, as bytes of text.
const TEXT_OVERHEAD: usize = 32;
/// A buffer that has grown past this many tokens is not kept.
const MOST_KEPT_TOKENS: usize = 2 * PART_BYTES;

/// Some bytes of one of the texts.
struct Part {
    text: usize,
    span: Range<usize>,
    /// The offset at which it starts.
    shift: u32,
}

/// The output of one task.
#[derive(Default)]
struct Buffer {
    tokens: Tokens,
    /// The number of tokens so far at the end of each text that ends here.
    ends: Vec<usize>,
}

impl Buffer {
    fn clear(&mut self) {
        self.tokens.ids.clear();
        self.tokens.offsets.clear();
        self.ends.clear();
    }

    /// Adds ids that stand for no text.
    fn frame(&mut self, ids: &[u32], options: &FlatOptions) {
        self.tokens.ids.extend_from_slice(ids);
        self.tokens.offsets.extend(options.offsets.iter().flat_map(|_| ids).map(|_| [0, 0]));
    }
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

/// Buffers that an earlier wave left, whose pages are mapped already.
#[derive(Default)]
pub struct Spare(Mutex<Vec<Buffer>>);

impl Encoder {
    /// Appends the tokens of each text to `out`. After an error, `out` may hold some of them.
    pub fn encode_flat(&self, texts: &[&str], options: &FlatOptions, out: &mut Flat) -> Result<()> {
        let spare = &self.cached.spare.0;
        let mut buffers =
            spare.try_lock().map(|mut spare| std::mem::take(&mut *spare)).unwrap_or_default();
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
                break;
            }
            buffers.resize_with(buffers.len().max(wave.len()), Buffer::default);
            let encode = |worker: &mut Worker, (task, buffer): (&Vec<Part>, _)| {
                worker.task(texts, task, options, buffer)
            };
            pool::try_map(wave.iter().zip(&mut buffers), || self.worker(), encode)?;
            append(&buffers[..wave.len()], out)?;
        }
        buffers.retain(|buffer| buffer.tokens.ids.capacity() <= MOST_KEPT_TOKENS);
        buffers.iter_mut().for_each(|buffer| buffer.tokens.offsets.shrink_to(MOST_KEPT_TOKENS / 4));
        if let Ok(mut spare) = spare.try_lock() {
            *spare = buffers;
        }
        Ok(())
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
        buffer.clear();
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

        let framed = tokens.ids.len() + parts.len() * (options.before.len() + options.after.len());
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
            if part.span.end == texts[part.text].len() {
                buffer.frame(options.after, options);
                buffer.ends.push(buffer.tokens.ids.len());
            }
        }
        Ok(())
    }
}

fn append(buffers: &[Buffer], out: &mut Flat) -> Result<()> {
    let total = |len: fn(&Buffer) -> usize| buffers.iter().map(len).sum();
    allocation::reserve(&mut out.bounds, total(|buffer| buffer.ends.len()))?;
    allocation::reserve(&mut out.ids, total(|buffer| buffer.tokens.ids.len()))?;
    allocation::reserve(&mut out.offsets, total(|buffer| buffer.tokens.offsets.len()))?;
    let mut base = out.ids.len();
    for Buffer { tokens, ends } in buffers {
        out.bounds.extend(ends.iter().map(|end| (base + end) as u64));
        base += tokens.ids.len();
    }
    let (ids, offsets): (Vec<_>, Vec<_>) =
        buffers.iter().map(|b| (&b.tokens.ids[..], &b.tokens.offsets[..])).unzip();
    memory::concatenate(&mut out.ids, &ids);
    memory::concatenate(&mut out.offsets, &offsets);
    Ok(())
}
