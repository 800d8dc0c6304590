//! Words to tokens, through the cache. This is the hot loop.
//!
//! A batch takes two passes. The first makes every key and prefetches its slot, so that the second
//! finds them all in the processor's cache, and runs from one hit to the next without a stop.

use std::ops::Range;

use super::cache::{Cache, Found, Key};
use super::front::{Batch, Consumer};
use super::sink::Sink;
use crate::Result;
use crate::compat::Fragment;
use crate::model::{self, Piece, WordModel};
use crate::split::Words;

/// What one worker keeps for one model.
pub struct Memory {
    pub cache: Cache,
    pub model: model::Scratch,
    keys: Box<[Key; Words::CAPACITY]>,
    hashes: Box<[u32; Words::CAPACITY]>,
}

impl Default for Memory {
    fn default() -> Self {
        let (keys, hashes) = (bytemuck::zeroed_box(), bytemuck::zeroed_box());
        Self { cache: Cache::default(), model: model::Scratch::default(), keys, hashes }
    }
}

/// Gives `sink` the tokens of the words that it consumes.
pub struct Lookup<'a, S> {
    pub model: &'a WordModel,
    pub memory: &'a mut Memory,
    pub sink: &'a mut S,
}

impl<S: Sink> Lookup<'_, S> {
    #[inline(always)]
    fn words(
        &mut self,
        batch: &Batch,
        Range { start: mut index, end }: Range<usize>,
    ) -> Result<()> {
        let words = &batch.words[..end.min(Words::CAPACITY)];
        while index < words.len() {
            let Memory { cache, keys, hashes, .. } = &*self.memory;
            self.sink.inline_words(words.len() - index, || {
                let [start, _] = *words.get(index)?;
                let tokens = cache.peek(keys[index], hashes[index])?;
                index += 1;
                Some((start, tokens))
            });
            if let Some(&[start, end]) = words.get(index) {
                self.word(
                    start,
                    &batch.text[start as usize..end as usize],
                    keys[index],
                    hashes[index],
                )?;
                index += 1;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn word(&mut self, start: u32, word: &[u8], key: Key, hash: u32) -> Result<()> {
        match self.memory.cache.get(key, hash, word) {
            Some(Found::Inline(tokens)) => {
                let mut once = Some((start, tokens));
                self.sink.inline_words(1, || once.take());
            }
            Some(Found::Record(ids, spans)) => {
                let piece = |(&id, &[start, end]): (_, &[u16; 2])| Piece {
                    id,
                    start: start.into(),
                    end: end.into(),
                };
                self.sink.word(start, word, ids.iter().zip(spans).map(piece));
            }
            None => self.miss(start, word, key, hash)?,
        }
        Ok(())
    }

    #[inline(never)]
    fn miss(&mut self, start: u32, word: &[u8], key: Key, hash: u32) -> Result<()> {
        let Memory { cache, model: scratch, .. } = self.memory;
        self.model.encode(word, scratch)?;
        if self.model.is_repeatable() {
            cache.insert(key, hash, word, &scratch.pieces, self.model.verbatim_id());
        }
        self.sink.word(start, word, scratch.pieces.iter().copied());
        Ok(())
    }
}

impl<S: Sink> Consumer for Lookup<'_, S> {
    const TRACKS: bool = S::TRACKS;

    fn batch(&mut self, batch: &Batch) -> Result<()> {
        let Memory { cache, keys, hashes, .. } = self.memory;
        for ((&[start, end], key), hash) in batch.words.iter().zip(&mut **keys).zip(&mut **hashes) {
            (*key, *hash) = cache.key(batch.text, start as usize, end as usize);
            cache.prefetch(*hash);
        }
        let mut done = 0;
        for index in 0..=batch.marks.len() {
            let end = batch.breaks.get(index).map_or(batch.words.len(), |&end| end as usize);
            self.words(batch, std::mem::replace(&mut done, end)..end)?;
            batch.marks.get(index).into_iter().for_each(|mark| self.sink.mark(batch, mark));
        }
        self.sink.end_batch(batch);
        Ok(())
    }

    fn fragment(&mut self, fragment: &Fragment, added: Option<u32>) -> Result<()> {
        let word = fragment.text().as_bytes();
        if let Some(id) = added {
            self.sink.added(id, fragment.text());
        } else {
            let (key, hash) = self.memory.cache.key(word, 0, word.len());
            self.word(0, word, key, hash)?;
        }
        self.sink.end_fragment(|[start, end]| {
            let span = fragment.locate(start as usize..end as usize);
            [span.start as u32, span.end as u32]
        });
        Ok(())
    }
}
