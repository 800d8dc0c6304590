//! Words to tokens, through the cache. This is the hot loop.
//!
//! A batch takes several short passes, so that no pass waits for memory or guesses at a branch:
//!
//! 1. The cache answers for most words from one slot each, and lists the others.
//! 2. Those are searched for properly.
//! 3. The model takes all that are still missing in one call.
//! 4. The tokens are written out.

use std::ops::Range;

use bytemuck::Zeroable;

use super::cache::{Cache, LONGEST};
use super::chunks::Chunks;
use super::entry::{Entry, Place};
use super::front::{Batch, Consumer};
use super::key::{Key, SHORT};
use super::sink::Sink;
use crate::Result;
use crate::compat::Fragment;
use crate::model::{self, Piece, WordModel};
use crate::simd::{self, Block, Kernel};
use crate::split::Words;

/// What one worker keeps for one model.
pub struct Memory {
    model: model::Scratch,
    chunks: Option<Box<Chunks>>,
    /// The number of tokens that the sink had at each seam.
    pub seams: Vec<usize>,
    cache: Cache,
    answers: Box<Answers>,
    /// The key of each open word.
    keys: Vec<Key>,
    misses: Vec<Miss>,
    /// The words that were found out of line. A long one was found by its hash alone.
    unconfirmed: Vec<usize>,
}

impl Default for Memory {
    fn default() -> Self {
        Self::with(Cache::new(1))
    }
}

/// What is known of each word of a batch.
#[derive(Zeroable)]
struct Answers {
    entries: [Entry; Words::CAPACITY],
    /// The indexes of the words that the first pass left open.
    open: [u16; Words::CAPACITY],
}

/// A word for the model, and its key if that has claimed a slot.
struct Miss {
    index: usize,
    claim: Option<Key>,
}

/// The words of a batch.
#[derive(Clone, Copy)]
pub struct Spans<'a> {
    pub text: &'a [u8],
    pub words: &'a [[u32; 2]],
}

impl<'a> Spans<'a> {
    #[inline(always)]
    fn word(self, index: usize) -> &'a [u8] {
        let [start, end] = self.words[index];
        &self.text[start as usize..end as usize]
    }
}

impl Memory {
    /// One with an eighth of the usual cache.
    pub fn small() -> Self {
        Self::with(Cache::new(8))
    }

    fn with(cache: Cache) -> Self {
        let (model, chunks, seams, keys, misses, unconfirmed) = Default::default();
        Self {
            model,
            chunks,
            seams,
            cache,
            answers: bytemuck::zeroed_box(),
            keys,
            misses,
            unconfirmed,
        }
    }

    /// About how much memory the longest word so far has left it with.
    pub fn bytes(&self) -> usize {
        self.model.bytes() + self.chunks.as_ref().map_or(0, |chunks| chunks.bytes())
    }

    /// Gives that memory back.
    pub fn shrink(&mut self) {
        self.model = model::Scratch::default();
        self.chunks.iter_mut().for_each(|chunks| chunks.shrink());
    }

    /// Leaves an entry for each word.
    #[inline(always)]
    pub fn find(&mut self, spans: Spans, model: &WordModel) -> Result<()> {
        let open =
            simd::level().run(Peek { spans, cache: &self.cache, answers: &mut self.answers });
        if open == 0 { Ok(()) } else { self.settle(open, spans, model) }
    }

    #[inline(never)]
    fn settle(&mut self, open: usize, spans: Spans, model: &WordModel) -> Result<()> {
        self.search(open, spans, model.is_repeatable());
        let Self { model: scratch, chunks, cache, answers, misses, .. } = self;
        if misses.is_empty() {
            return Ok(());
        }
        let words = misses.iter().map(|miss| spans.word(miss.index));
        let outcome = match model.chunking() {
            Some(chunking) => {
                chunks.get_or_insert_default().encode(words, (model, chunking), &mut scratch.tokens)
            }
            None => model.encode(words, scratch),
        };
        let verbatim = model.verbatim_id();
        // The model's work has pushed the claimed slots out of the processor's cache.
        misses.iter().filter_map(|miss| miss.claim).for_each(|key| cache.prefetch(key));
        for (number, &Miss { index, claim }) in misses.iter().enumerate() {
            let Some(key) = claim else { continue };
            let pieces = outcome.is_ok().then(|| scratch.tokens.of(number));
            let entry = pieces.and_then(|pieces| cache.store(spans.word(index), pieces, verbatim));
            cache.fill(key, entry.unwrap_or(Entry::FORGOTTEN));
            answers.entries[index] = entry.unwrap_or(Entry::missed(number));
        }
        outcome
    }

    /// Finds what the cache has for the `open` words, and lists the others as misses. A miss claims
    /// its slot at once, so a word that is new to the cache is encoded once however often it occurs.
    #[inline(always)]
    fn search(&mut self, open: usize, spans: Spans, is_repeatable: bool) {
        let Self { cache, answers, keys, misses, unconfirmed, .. } = self;
        let Answers { entries, open: indexes } = &mut **answers;
        let indexes = indexes[..open].iter().map(|&index| usize::from(index));
        cache.make_room(open);
        keys.clear();
        for index in indexes.clone() {
            keys.push(Key::new(spans.text, spans.words[index]));
        }
        keys.iter().for_each(|&key| cache.prefetch(key));
        misses.clear();
        for (index, &key) in indexes.zip(&*keys) {
            let ([start, end], entry) = (spans.words[index], &mut entries[index]);
            let len = (end - start) as usize;
            let is_kept = is_repeatable && (1..=LONGEST).contains(&len);
            *entry = Entry::missed(misses.len());
            if !(is_kept && cache.get_or_claim(key, entry)) {
                misses.push(Miss { index, claim: is_kept.then_some(key) });
            } else if entry.inline().is_none() {
                unconfirmed.push(index);
            }
        }
        unconfirmed.iter().for_each(|&index| cache.prefetch_record(entries[index]));
        for index in unconfirmed.drain(..).filter(|&index| spans.word(index).len() > SHORT) {
            let is_same = match entries[index].place() {
                Place::Record(record) => cache.is_record_of(record, spans.word(index)),
                Place::Missed(number) => spans.word(misses[number].index) == spans.word(index),
                Place::Inline(_) => false,
            };
            if !is_same {
                entries[index] = Entry::missed(misses.len());
                misses.push(Miss { index, claim: None });
            }
        }
    }

    /// Calls `each` with the tokens of one of the words that were found.
    #[inline(always)]
    pub fn each_piece(&self, index: usize, each: impl FnMut(Piece)) {
        let entry = &self.answers.entries[index];
        match entry.place() {
            Place::Inline(tokens) => tokens.pieces().for_each(each),
            Place::Record(record) => self.cache.read(record).for_each(each),
            Place::Missed(miss) => self.model.tokens.of(miss).iter().copied().for_each(each),
        }
    }

    /// Gives `sink` the tokens of some of the words that were found.
    #[inline(always)]
    fn write(&self, spans: Spans, Range { mut start, end }: Range<usize>, sink: &mut impl Sink) {
        let entries = &self.answers.entries[..end];
        while start < end {
            start += sink.inline_words(&spans.words[start..end], &entries[start..]);
            let Some(entry) = entries.get(start) else { break };
            let ([at, _], word) = (spans.words[start], spans.word(start));
            match entry.place() {
                Place::Record(record) => sink.word(at, word, self.cache.read(record)),
                Place::Missed(miss) => {
                    sink.word(at, word, self.model.tokens.of(miss).iter().copied())
                }
                Place::Inline(_) => continue,
            }
            start += 1;
        }
    }
}

/// The first pass.
struct Peek<'a> {
    spans: Spans<'a>,
    cache: &'a Cache,
    answers: &'a mut Answers,
}

impl Kernel for Peek<'_> {
    type Output = usize;

    #[inline(always)]
    fn run<B: Block>(self) -> usize {
        let Self { spans, cache, answers } = self;
        cache.peek::<B>(spans.text, spans.words, &mut answers.entries, &mut answers.open)
    }
}

/// Gives `sink` the tokens of the words that it consumes.
pub struct Lookup<'a, S> {
    pub model: &'a WordModel,
    pub memory: &'a mut Memory,
    pub sink: &'a mut S,
}

impl<S: Sink> Consumer for Lookup<'_, S> {
    const TRACKS: bool = S::TRACKS;

    fn batch(&mut self, batch: &Batch) -> Result<()> {
        let spans = Spans { text: batch.text, words: batch.words };
        self.memory.find(spans, self.model)?;
        let mut done = 0;
        for index in 0..=batch.marks.len() {
            let end = batch.breaks.get(index).map_or(batch.words.len(), |&end| end as usize);
            self.memory.write(spans, std::mem::replace(&mut done, end)..end, self.sink);
            match batch.marks.get(index) {
                Some(mark) if mark.is_seam => self.memory.seams.push(self.sink.len()),
                Some(mark) => self.sink.mark(batch, mark),
                None => {}
            }
        }
        self.sink.end_batch(batch);
        Ok(())
    }

    fn fragment(&mut self, fragment: &Fragment, added: Option<u32>) -> Result<()> {
        let text = fragment.text().as_bytes();
        if let Some(id) = added {
            self.sink.added(id, fragment.text());
        } else {
            let spans = Spans { text, words: &[[0, text.len() as u32]] };
            self.memory.find(spans, self.model)?;
            self.memory.write(spans, 0..1, self.sink);
        }
        self.sink.end_fragment(|[start, end]| {
            let span = fragment.locate(start as usize..end as usize);
            [span.start as u32, span.end as u32]
        });
        Ok(())
    }
}
