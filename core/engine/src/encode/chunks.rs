//! Encodes words from the tokens of their chunks, which have a cache of their own.
//!
//! Unigram models split at white space alone, so `f(x,y);` is one word, and such words seldom come
//! twice. Their *atoms* do: the stretches between the places that no token spans.

use super::resolver::{OnMiss, Resolver, Spans};
use crate::Result;
use crate::cache::Cache;
use crate::stages::model::{self, Chunking, Piece, WordModel, WordTokens};
use crate::stages::split::Words;

/// Gives each word to the model as it is.
struct Whole;

impl OnMiss for Whole {
    #[inline(always)]
    fn encode<'a>(
        &mut self,
        words: impl Iterator<Item = &'a [u8]> + Clone,
        model: &WordModel,
        scratch: &mut model::Scratch,
    ) -> Result<()> {
        model.encode(words, scratch)
    }
}

/// Takes words apart first, if the model allows that.
#[derive(Default)]
pub struct ByChunks(Option<Box<Chunks>>);

impl OnMiss for ByChunks {
    #[inline(always)]
    fn encode<'a>(
        &mut self,
        words: impl Iterator<Item = &'a [u8]> + Clone,
        model: &WordModel,
        scratch: &mut model::Scratch,
    ) -> Result<()> {
        let Some(chunking) = model.chunking() else { return model.encode(words, scratch) };
        self.0.get_or_insert_default().encode(words, (model, chunking), &mut scratch.tokens)
    }
}

impl ByChunks {
    /// About how much memory the longest word so far has left it with.
    pub fn bytes(&self) -> usize {
        self.0.as_ref().map_or(0, |chunks| chunks.wholes.bytes())
    }

    /// Gives that memory back.
    pub fn shrink(&mut self) {
        self.0.iter_mut().for_each(|chunks| chunks.wholes = model::Scratch::default());
    }
}

/// The cache of chunks, and room to put words together from them.
struct Chunks {
    resolver: Resolver,
    /// The chunks of some words, end to end.
    text: Vec<u8>,
    spans: Box<[[u32; 2]; Words::CAPACITY]>,
    /// For each of those words, the number of chunks up to its last, and the length of its prefix.
    words: Vec<(usize, u32)>,
    /// The tokens of the words that have no chunks, and of one whose chunks were not certain.
    wholes: model::Scratch,
    uncertain: model::Scratch,
}

impl Default for Chunks {
    fn default() -> Self {
        let (text, words, wholes, uncertain) = Default::default();
        Self {
            resolver: Resolver::new(Cache::new(Cache::SMALL)),
            text,
            spans: bytemuck::zeroed_box(),
            words,
            wholes,
            uncertain,
        }
    }
}

impl Chunks {
    /// As [`WordModel::encode`].
    fn encode<'a>(
        &mut self,
        mut words: impl Iterator<Item = &'a [u8]> + Clone,
        (model, chunking): (&WordModel, &Chunking),
        out: &mut WordTokens,
    ) -> Result<()> {
        out.clear();
        loop {
            let count = self.take_apart(words.clone(), chunking);
            if self.words.is_empty() {
                return Ok(());
            }
            let spans = Spans { text: &self.text, words: &self.spans[..count] };
            self.resolver.find(spans, &chunking.model, &mut Whole)?;
            let ends = self.words.iter().map(|&(end, _)| end);
            let ranges =
                std::iter::once(0).chain(ends.clone()).zip(ends).map(|(start, end)| start..end);
            let wholes = ranges.clone().zip(words.clone()).filter(|(chunks, _)| chunks.is_empty());
            model.encode(wholes.map(|(_, word)| word), &mut self.wholes)?;

            let mut wholes = (0..).map(|index| self.wholes.tokens.of(index));
            for ((mut chunks, &(_, prefix)), word) in ranges.zip(&self.words).zip(&mut words) {
                if chunks.is_empty() {
                    out.pieces.extend_from_slice(wholes.next().unwrap_or_default());
                    out.end_word();
                    continue;
                }
                let (first, base) = (out.pieces.len(), spans.words[chunks.start][0]);
                let is_certain = chunks.all(|chunk| {
                    let (before, shift) = (out.pieces.len(), spans.words[chunk][0] - base);
                    let place = |at: u32| (at + shift).saturating_sub(prefix);
                    self.resolver.each_piece(chunk, |Piece { id, start, end }| {
                        out.pieces.push(Piece { id, start: place(start), end: place(end) });
                    });
                    out.pieces.len() > before
                });
                if !is_certain {
                    out.pieces.truncate(first);
                    model.encode(std::iter::once(word), &mut self.uncertain)?;
                    out.pieces.extend_from_slice(self.uncertain.tokens.of(0));
                }
                out.end_word();
            }
        }
    }

    /// Takes apart as many of `words` as make one batch, and gives the number of chunks.
    fn take_apart<'a>(
        &mut self,
        words: impl Iterator<Item = &'a [u8]>,
        chunking: &Chunking,
    ) -> usize {
        self.text.clear();
        self.words.clear();
        let mut count = 0;
        for word in words {
            let (first, base) = (count, self.text.len() as u32);
            let prefix = u32::from(chunking.needs_prefix(word));
            if count + Chunking::LONGEST > Words::CAPACITY {
                break;
            }
            // Words in other scripts are mostly letters, and would not repay the search.
            if word.len() <= Chunking::LONGEST && word.is_ascii() {
                let mut start = base;
                for (pair, end) in word.windows(2).zip(base + prefix + 1..) {
                    let is_cut = chunking.cuts.is_between(pair[0], pair[1]);
                    self.spans[count % Words::CAPACITY] = [start, end];
                    count += usize::from(is_cut);
                    start = std::hint::select_unpredictable(is_cut, end, start);
                }
                if count > first {
                    self.text.extend((prefix > 0).then_some(b' '));
                    self.text.extend_from_slice(word);
                    self.spans[count] = [start, self.text.len() as u32];
                    count += 1;
                }
            }
            self.words.push((count, prefix));
        }
        count
    }
}
