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

use super::sink::Sink;
use crate::Result;
use crate::cache::entry::{Entry, Place};
use crate::cache::key::{Key, SHORT};
use crate::cache::{Cache, LONGEST};
use crate::machine::simd::{self, Block, Kernel};
use crate::stages::model::{self, Token, WordModel};
use crate::stages::split::Words;

/// A word cache, and the tokens of the last batch of words that went through it.
pub struct Resolver {
    pub model: model::Scratch,
    cache: Cache,
    batch: Box<BatchEntries>,
    /// The key of each open word.
    keys: Vec<Key>,
    misses: Vec<Miss>,
    /// The words that were found out of line. A long one was found by its hash alone.
    unconfirmed: Vec<usize>,
}

/// A way to encode the words that the cache lacks.
pub trait OnMiss {
    /// As [`WordModel::encode`].
    fn encode<'a>(
        &mut self,
        words: impl Iterator<Item = &'a [u8]> + Clone,
        model: &WordModel,
        scratch: &mut model::Scratch,
    ) -> Result<()>;
}

/// What is known of each word of a batch.
#[derive(Zeroable)]
struct BatchEntries {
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
    pub fn word(self, index: usize) -> &'a [u8] {
        let [start, end] = self.words[index];
        &self.text[start as usize..end as usize]
    }
}

impl Resolver {
    pub fn new(cache: Cache) -> Self {
        let (model, keys, misses, unconfirmed) = Default::default();
        Self { model, cache, batch: bytemuck::zeroed_box(), keys, misses, unconfirmed }
    }

    /// Leaves an entry for each word.
    #[inline(always)]
    pub fn find(
        &mut self,
        spans: Spans,
        model: &WordModel,
        on_miss: &mut impl OnMiss,
    ) -> Result<()> {
        let open =
            simd::level().run(FirstPass { spans, cache: &self.cache, batch: &mut self.batch });
        if open == 0 { Ok(()) } else { self.settle(open, spans, model, on_miss) }
    }

    #[inline(never)]
    fn settle(
        &mut self,
        open: usize,
        spans: Spans,
        model: &WordModel,
        on_miss: &mut impl OnMiss,
    ) -> Result<()> {
        self.search(open, spans, model.is_repeatable());
        let Self { model: scratch, cache, batch, misses, .. } = self;
        if misses.is_empty() {
            return Ok(());
        }
        let words = misses.iter().map(|miss| spans.word(miss.index));
        let outcome = on_miss.encode(words, model, scratch);
        let verbatim = model.verbatim_id();
        // The model's work has pushed the claimed slots out of the processor's cache.
        misses.iter().filter_map(|miss| miss.claim).for_each(|key| cache.prefetch(key));
        for (number, &Miss { index, claim }) in misses.iter().enumerate() {
            let Some(key) = claim else { continue };
            let tokens = outcome.is_ok().then(|| scratch.tokens.of(number));
            let entry = tokens.and_then(|tokens| cache.store(spans.word(index), tokens, verbatim));
            cache.fill(key, entry.unwrap_or(Entry::FORGOTTEN));
            batch.entries[index] = entry.unwrap_or(Entry::missed(number));
        }
        outcome
    }

    /// Finds what the cache has for the `open` words, and lists the others as misses. A miss claims
    /// its slot at once, so a word that is new to the cache is encoded once however often it occurs.
    #[inline(always)]
    fn search(&mut self, open: usize, spans: Spans, is_repeatable: bool) {
        let Self { cache, batch, keys, misses, unconfirmed, .. } = self;
        let BatchEntries { entries, open: indexes } = &mut **batch;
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
    pub fn each_token(&self, index: usize, each: impl FnMut(Token)) {
        let entry = &self.batch.entries[index];
        match entry.place() {
            Place::Inline(tokens) => tokens.tokens().for_each(each),
            Place::Record(record) => self.cache.read(record).for_each(each),
            Place::Missed(miss) => self.model.tokens.of(miss).iter().copied().for_each(each),
        }
    }

    /// The id of the first token of one of the words that were found.
    #[inline(always)]
    pub fn first_id(&self, index: usize) -> Option<u32> {
        let first = match self.batch.entries[index].place() {
            Place::Inline(tokens) => tokens.tokens().next(),
            Place::Record(record) => self.cache.read(record).next(),
            Place::Missed(miss) => self.model.tokens.of(miss).first().copied(),
        };
        first.map(|token| token.id)
    }

    /// Gives `sink` the tokens of some of the words that were found.
    #[inline(always)]
    pub fn write(
        &self,
        spans: Spans,
        Range { mut start, end }: Range<usize>,
        sink: &mut impl Sink,
    ) {
        let entries = &self.batch.entries[..end];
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

/// Looks in one slot for each word, and lists the words that this leaves open.
struct FirstPass<'a> {
    spans: Spans<'a>,
    cache: &'a Cache,
    batch: &'a mut BatchEntries,
}

impl Kernel for FirstPass<'_> {
    type Output = usize;

    #[inline(always)]
    fn run<B: Block>(self) -> usize {
        let Self { spans, cache, batch } = self;
        cache.peek::<B>(spans.text, spans.words, &mut batch.entries, &mut batch.open)
    }
}
