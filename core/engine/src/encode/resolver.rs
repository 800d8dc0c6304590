//! Words to tokens, through the cache. This is the hot loop.
//!
//! A batch takes several short passes, so that no pass waits for memory or guesses at a branch:
//!
//! 1. The cache answers for most words from one slot each, and leaves the others open.
//! 2. Those are searched for properly.
//! 3. The model takes all that are still missing in one call.
//! 4. The tokens are written out.

use std::ops::Range;

use super::sink::Sink;
use crate::Result;
use crate::cache::entry::{Entry, Place};
use crate::cache::key::{Key, SHORT};
use crate::cache::{Additions, Cache, Glance, LONGEST, Snapshot, Table};
use crate::machine::simd::{self, Block, Kernel};
use crate::stages::model::{self, Token, WordModel, WordTokens};

/// The size of [`Resolver::recent`], as a number of bits.
const RECENT_BITS: u32 = 12;
/// A sink makes room for four tokens for each word that it is given, so it gets this many at most.
const WRITTEN_AT_ONCE: usize = 2048;

/// One worker's room to resolve a batch of words in.
pub struct Resolver {
    pub model: model::Scratch,
    glance: Box<Glance>,
    /// The words that the first pass left open.
    open: Vec<(Key, usize)>,
    /// The words for the model.
    misses: Vec<Miss>,
    /// By a hash of its key, where in `misses` a word may be. So it is encoded once, however often
    /// the batch has it.
    recent: Box<[u16; 1 << RECENT_BITS]>,
    /// The words that were found out of line. A long one was found by its hash alone.
    unconfirmed: Vec<usize>,
    additions: Additions,
}

/// A way to encode the words that the cache lacks.
pub trait OnMiss {
    /// As [`WordModel::encode`].
    fn encode<'a>(
        &mut self,
        words: impl Iterator<Item = &'a [u8]> + Clone,
        scratch: &mut model::Scratch,
    ) -> Result<()>;

    /// The model whose tokens it gives.
    fn model(&self) -> &WordModel;
}

/// A word for the model, and its key if the cache is to have it.
struct Miss {
    index: usize,
    key: Option<Key>,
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

impl Default for Resolver {
    fn default() -> Self {
        let (model, open, misses, unconfirmed, additions) = Default::default();
        let (glance, recent) = (bytemuck::zeroed_box(), bytemuck::zeroed_box());
        Self { model, glance, open, misses, recent, unconfirmed, additions }
    }
}

impl Resolver {
    /// The tokens of each word.
    #[inline(always)]
    pub fn resolve<'a>(
        &'a mut self,
        spans: Spans<'a>,
        cache: &Cache,
        on_miss: &mut impl OnMiss,
    ) -> Result<Resolved<'a>> {
        let (table, Self { glance, open, .. }) = (cache.snapshot(), &mut *self);
        simd::level().run(FirstPass { spans, table: &table, glance, open });
        if !self.open.is_empty() {
            self.settle(spans, cache, &table, on_miss)?;
        }
        Ok(Resolved { spans, table, entries: &self.glance.entries, missed: &self.model.tokens })
    }

    #[inline(never)]
    fn settle(
        &mut self,
        spans: Spans,
        cache: &Cache,
        table: &Table,
        on_miss: &mut impl OnMiss,
    ) -> Result<()> {
        self.search(spans, table, on_miss.model().is_repeatable());
        let Self { model: scratch, glance, misses, additions, .. } = self;
        if misses.is_empty() {
            return Ok(());
        }
        on_miss.encode(misses.iter().map(|miss| spans.word(miss.index)), scratch)?;
        let verbatim = on_miss.model().verbatim_id();
        for (number, &Miss { index, key }) in misses.iter().enumerate() {
            let (word, tokens) = (spans.word(index), scratch.tokens.of(number));
            if let Some(inline) = key.and_then(|key| additions.push(key, word, tokens, verbatim)) {
                glance.entries[index] = inline;
            }
        }
        cache.add(table, additions);
        Ok(())
    }

    /// Finds what the table has for the open words, and lists the others as misses.
    #[inline(always)]
    fn search(&mut self, spans: Spans, table: &Table, is_repeatable: bool) {
        let Self { glance, open, misses, recent, unconfirmed, .. } = self;
        let entries = &mut glance.entries;
        misses.clear();
        for (key, index) in table.prefetching(open) {
            let word = spans.word(index);
            let key = Some(key).filter(|_| is_repeatable && (1..=LONGEST).contains(&word.len()));
            if let Some(entry) = key.and_then(|key| table.get(key)) {
                entries[index] = entry;
                if entry.inline().is_none() {
                    table.prefetch_record(entry.as_record());
                    unconfirmed.extend((word.len() > SHORT).then_some(index));
                }
                continue;
            }
            let mut number = misses.len();
            if let Some(hash) = key.map(Key::hash) {
                let earlier = &mut recent[(hash >> (u64::BITS - RECENT_BITS)) as usize];
                let is_same = |miss: &Miss| miss.key == key && spans.word(miss.index) == word;
                if !misses.get(usize::from(*earlier)).is_some_and(is_same) {
                    *earlier = number as u16;
                }
                number = usize::from(*earlier);
            }
            entries[index] = Entry::missed(number);
            misses.extend((number == misses.len()).then_some(Miss { index, key }));
        }
        for index in unconfirmed.drain(..) {
            if !table.read(entries[index].as_record()).is_of(spans.word(index)) {
                entries[index] = Entry::missed(misses.len());
                misses.push(Miss { index, key: None });
            }
        }
    }
}

/// A batch of words, with their tokens.
pub struct Resolved<'a> {
    pub spans: Spans<'a>,
    table: Snapshot,
    entries: &'a [Entry],
    missed: &'a WordTokens,
}

impl Resolved<'_> {
    /// Calls `each` with the tokens of one of the words.
    #[inline(always)]
    pub fn each_token(&self, index: usize, each: impl FnMut(Token)) {
        match self.entries[index].place() {
            Place::Inline(tokens) => tokens.tokens().for_each(each),
            Place::Record(record) => self.table.read(record).tokens().for_each(each),
            Place::Missed(miss) => self.missed.of(miss).iter().copied().for_each(each),
        }
    }

    /// The id of the first token of one of the words.
    #[inline(always)]
    pub fn first_id(&self, index: usize) -> Option<u32> {
        let first = match self.entries[index].place() {
            Place::Inline(tokens) => tokens.tokens().next(),
            Place::Record(record) => self.table.read(record).tokens().next(),
            Place::Missed(miss) => self.missed.of(miss).first().copied(),
        };
        first.map(|token| token.id)
    }

    /// Gives `sink` the tokens of some of the words.
    #[inline(always)]
    pub fn write(&self, Range { mut start, end }: Range<usize>, sink: &mut impl Sink) {
        let (spans, table, entries) = (self.spans, &**self.table, &self.entries[..end]);
        while start < end {
            let run = start..end.min(start + WRITTEN_AT_ONCE);
            start += sink.inline_words(&spans.words[run.clone()], &entries[run]);
            let Some(entry) = entries.get(start) else { break };
            let ([at, _], word) = (spans.words[start], spans.word(start));
            match entry.place() {
                Place::Record(record) => sink.recorded_word(at, word, table.read(record)),
                Place::Missed(miss) => sink.word(at, word, self.missed.of(miss).iter().copied()),
                Place::Inline(_) => continue,
            }
            start += 1;
        }
    }
}

/// Looks in one slot for each word, and lists the words that this leaves open.
struct FirstPass<'a> {
    spans: Spans<'a>,
    table: &'a Table,
    glance: &'a mut Glance,
    open: &'a mut Vec<(Key, usize)>,
}

impl Kernel for FirstPass<'_> {
    type Output = ();

    #[inline(always)]
    fn run<B: Block>(self) {
        let Self { spans: Spans { text, words }, table, glance, open } = self;
        table.glance::<B>(text, words, glance);
        open.clear();
        glance.each_open(words.len(), |index| open.push((Key::new(text, words[index]), index)));
    }
}
