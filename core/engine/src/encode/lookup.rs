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

use super::LONG_TEXT;
use super::chunks::Chunks;
use super::front::{Batch, Consumer};
use super::sink::Sink;
use crate::Result;
use crate::cache::entry::{Entry, Place};
use crate::cache::key::{Key, SHORT};
use crate::cache::{Cache, LONGEST};
use crate::machine::allocation;
use crate::machine::simd::{self, Block, Kernel};
use crate::stages::compat::Fragment;
use crate::stages::model::{self, Carry, Piece, WordModel};
use crate::stages::split::Words;

/// About the most memory that a model takes for each byte of a very long word.
const MODEL_BYTES_PER_BYTE: usize = 64;

/// What one worker keeps for one model.
pub struct Memory {
    model: model::Scratch,
    /// For a word whose tokens depend on what comes before it.
    in_context: model::Scratch,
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
        let (model, in_context, chunks, seams, keys, misses, unconfirmed) = Default::default();
        Self {
            model,
            in_context,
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
        self.model.bytes()
            + self.in_context.bytes()
            + self.chunks.as_ref().map_or(0, |chunks| chunks.bytes())
    }

    /// Gives that memory back.
    pub fn shrink(&mut self) {
        (self.model, self.in_context) = Default::default();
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

    /// The id of the first token of one of the words that were found.
    #[inline(always)]
    fn first_id(&self, index: usize) -> Option<u32> {
        let first = match self.answers.entries[index].place() {
            Place::Inline(tokens) => tokens.pieces().next(),
            Place::Record(record) => self.cache.read(record).next(),
            Place::Missed(miss) => self.model.tokens.of(miss).first().copied(),
        };
        first.map(|piece| piece.id)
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
    model: &'a WordModel,
    memory: &'a mut Memory,
    sink: &'a mut S,
    /// `None` if each word stands on its own.
    carry: Option<Carry>,
}

impl<'a, S: Sink> Lookup<'a, S> {
    #[inline(always)]
    pub fn new(model: &'a WordModel, memory: &'a mut Memory, sink: &'a mut S) -> Self {
        Self { model, memory, sink, carry: model.needs_context().then(Carry::default) }
    }

    /// Gives the sink the tokens of some of the words that were found.
    #[inline(always)]
    fn write(&mut self, spans: Spans, words: Range<usize>) -> Result<()> {
        match self.carry {
            Some(carry) => self.carry = Some(self.write_after(carry, spans, words)?),
            None => self.memory.write(spans, words, self.sink),
        }
        Ok(())
    }

    /// The same, where the tokens of a word may depend on what comes before it.
    #[inline(never)]
    fn write_after(
        &mut self,
        mut carry: Carry,
        spans: Spans,
        words: Range<usize>,
    ) -> Result<Carry> {
        let (Self { model, memory, sink, .. }, Range { mut start, end }) = (self, words);
        let unknown = model.unknown_run_id();
        while start < end {
            let (room, mut letters) = (model.room(carry), 0);
            let is_known = |&index: &usize| {
                // A word has a letter for each byte at most, and perhaps a prefix.
                letters += (spans.words[index][1] - spans.words[index][0]) as usize + 1;
                letters <= room && memory.first_id(index).is_some_and(|id| Some(id) != unknown)
            };
            let (known, before) = ((start..end).take_while(is_known).count(), sink.len());
            memory.write(spans, start..start + known, *sink);
            model.pass(&sink.ids()[before..], &mut carry);
            start += known;
            if known == 0 {
                let ([at, _], word) = (spans.words[start], spans.word(start));
                let goes_on = model.encode_after(word, &mut carry, &mut memory.in_context)?;
                let (rest_of_last, pieces) =
                    memory.in_context.tokens.of(0).split_at(goes_on.into());
                rest_of_last.iter().for_each(|piece| sink.extend_last(at, word, piece));
                sink.word(at, word, pieces.iter().copied());
                start += 1;
            }
        }
        Ok(carry)
    }

    /// Fails if a long text has no memory left for these words, and so many `added` tokens.
    #[inline(always)]
    fn make_room(&mut self, Spans { words, .. }: Spans, added: usize) -> Result<()> {
        let ends = words.first().zip(words.last());
        let bytes = ends.map_or(0, |([start, _], [_, end])| end.saturating_sub(*start) as usize);
        if self.sink.len() + bytes + added <= LONG_TEXT {
            return Ok(());
        }
        // A byte gives a token at most, and an `Appender` wants room for four from each word.
        self.sink.make_room(bytes + 5 * (words.len() + 1) + added, added)?;
        if bytes > LONG_TEXT { allocation::check(bytes * MODEL_BYTES_PER_BYTE) } else { Ok(()) }
    }

    /// Says that an added token or a new text comes next.
    #[inline(always)]
    fn start_afresh(&mut self) {
        self.carry = self.carry.map(|_| Carry::default());
    }
}

impl<S: Sink> Consumer for Lookup<'_, S> {
    const TRACKS: bool = S::TRACKS;

    fn batch(&mut self, batch: &Batch) -> Result<()> {
        let spans = Spans { text: batch.text, words: batch.words };
        self.make_room(spans, batch.marks.len())?;
        self.memory.find(spans, self.model)?;
        let mut done = 0;
        for index in 0..=batch.marks.len() {
            let end = batch.breaks.get(index).map_or(batch.words.len(), |&end| end as usize);
            self.write(spans, std::mem::replace(&mut done, end)..end)?;
            match batch.marks.get(index) {
                Some(mark) if mark.is_seam => self.memory.seams.push(self.sink.len()),
                Some(mark) => self.sink.mark(batch, mark),
                None => break,
            }
            self.start_afresh();
        }
        self.sink.end_batch(batch);
        Ok(())
    }

    fn fragment(&mut self, fragment: &Fragment, added: Option<u32>) -> Result<()> {
        let text = fragment.text().as_bytes();
        if let Some(id) = added {
            self.sink.added(id, fragment.text());
            self.start_afresh();
        } else {
            let spans = Spans { text, words: &[[0, text.len() as u32]] };
            self.make_room(spans, 0)?;
            self.memory.find(spans, self.model)?;
            self.write(spans, 0..1)?;
        }
        self.sink.end_fragment(|[start, end]| {
            let span = fragment.locate(start as usize..end as usize);
            [span.start as u32, span.end as u32]
        });
        Ok(())
    }
}
