//! Takes the words of a text in batches, has them resolved, and hands their tokens to a sink.

use std::ops::Range;

use super::LONG_TEXT;
use super::atoms::ByAtoms;
use super::finder::{Batch, Consumer};
use super::resolver::{Resolver, Spans};
use super::sink::Sink;
use crate::Result;
use crate::cache::Cache;
use crate::machine::allocation;
use crate::stages::compat::Fragment;
use crate::stages::model::{self, Carry, WordModel};

/// About the most memory that a model takes for each byte of a very long word.
const MODEL_BYTES_PER_BYTE: usize = 64;

/// What one worker keeps for one model.
pub struct LookupScratch {
    words: Resolver,
    atoms: ByAtoms,
    /// For a word whose tokens depend on what comes before it.
    in_context: model::Scratch,
    /// The number of tokens that the sink had at each seam.
    pub seams: Vec<usize>,
}

impl LookupScratch {
    pub fn new(cache: Cache) -> Self {
        let (atoms, in_context, seams) = Default::default();
        Self { words: Resolver::new(cache), atoms, in_context, seams }
    }

    /// About how much memory the longest word so far has left it with.
    pub fn bytes(&self) -> usize {
        self.words.model.bytes() + self.in_context.bytes() + self.atoms.bytes()
    }

    /// Gives that memory back.
    pub fn shrink(&mut self) {
        (self.words.model, self.in_context) = Default::default();
        self.atoms.shrink();
    }
}

/// Gives `sink` the tokens of the words that it consumes.
pub struct Lookup<'a, S> {
    model: &'a WordModel,
    scratch: &'a mut LookupScratch,
    sink: &'a mut S,
    /// `None` if each word stands on its own.
    carry: Option<Carry>,
}

impl<'a, S: Sink> Lookup<'a, S> {
    #[inline(always)]
    pub fn new(model: &'a WordModel, scratch: &'a mut LookupScratch, sink: &'a mut S) -> Self {
        Self { model, scratch, sink, carry: model.needs_context().then(Carry::default) }
    }

    /// Gives the sink the tokens of some of the words that were found.
    #[inline(always)]
    fn write(&mut self, spans: Spans, words: Range<usize>) -> Result<()> {
        match self.carry {
            Some(carry) => self.carry = Some(self.write_after(carry, spans, words)?),
            None => self.scratch.words.write(spans, words, self.sink),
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
        let (Self { model, scratch, sink, .. }, Range { mut start, end }) = (self, words);
        let unknown = model.unknown_run_id();
        while start < end {
            let (room, mut letters) = (model.room(carry), 0);
            let is_known = |&index: &usize| {
                // A word has a letter for each byte at most, and perhaps a prefix.
                letters += (spans.words[index][1] - spans.words[index][0]) as usize + 1;
                letters <= room
                    && scratch.words.first_id(index).is_some_and(|id| Some(id) != unknown)
            };
            let (known, before) = ((start..end).take_while(is_known).count(), sink.len());
            scratch.words.write(spans, start..start + known, *sink);
            model.pass(&sink.ids()[before..], &mut carry);
            start += known;
            if known == 0 {
                let ([at, _], word) = (spans.words[start], spans.word(start));
                let goes_on = model.encode_after(word, &mut carry, &mut scratch.in_context)?;
                let (rest_of_last, tokens) =
                    scratch.in_context.tokens.of(0).split_at(goes_on.into());
                rest_of_last.iter().for_each(|token| sink.extend_last(at, word, token));
                sink.word(at, word, tokens.iter().copied());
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
        self.scratch.words.find(spans, self.model, &mut self.scratch.atoms)?;
        let mut done = 0;
        for index in 0..=batch.marks.len() {
            let end = batch.breaks.get(index).map_or(batch.words.len(), |&end| end as usize);
            self.write(spans, std::mem::replace(&mut done, end)..end)?;
            match batch.marks.get(index) {
                Some(mark) if mark.is_seam => self.scratch.seams.push(self.sink.len()),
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
            self.scratch.words.find(spans, self.model, &mut self.scratch.atoms)?;
            self.write(spans, 0..1)?;
        }
        self.sink.end_fragment(|[start, end]| {
            let span = fragment.locate(start as usize..end as usize);
            [span.start as u32, span.end as u32]
        });
        Ok(())
    }
}
