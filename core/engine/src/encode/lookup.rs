//! Takes the words of a text in batches, has them resolved, and hands their tokens to a sink.

use std::ops::Range;

use super::atoms::{AtomScratch, ByAtoms};
use super::finder::{Batch, Consumer};
use super::resolver::{Resolved, Resolver, Spans};
use super::sink::Sink;
use super::{CachedModel, LONG_TEXT};
use crate::Result;
use crate::machine::allocation;
use crate::stages::compat::Fragment;
use crate::stages::model::{self, Carry, WordModel};

/// About the most memory that a model takes for each byte of a very long word.
const MODEL_BYTES_PER_BYTE: usize = 64;

/// What one worker keeps for one model.
#[derive(Default)]
pub struct LookupScratch {
    words: Resolver,
    atoms: AtomScratch,
    /// For a word whose tokens depend on what comes before it.
    in_context: model::Scratch,
    /// The number of tokens that the sink had at each seam.
    pub seams: Vec<usize>,
}

impl LookupScratch {
    /// About how much memory the longest word so far has left it with.
    pub fn bytes(&self) -> usize {
        self.words.model.bytes() + self.in_context.bytes() + self.atoms.bytes()
    }
}

/// Gives a sink the tokens of the words that it consumes.
pub struct Lookup<'a, S> {
    cached: &'a CachedModel,
    words: &'a mut Resolver,
    on_miss: ByAtoms<'a>,
    seams: &'a mut Vec<usize>,
    writer: Writer<'a, S>,
}

/// Hands the tokens of resolved words to a sink.
struct Writer<'a, S> {
    model: &'a WordModel,
    in_context: &'a mut model::Scratch,
    sink: &'a mut S,
    /// `None` if each word stands on its own.
    carry: Option<Carry>,
}

impl<'a, S: Sink> Lookup<'a, S> {
    #[inline(always)]
    pub fn new(cached: &'a CachedModel, scratch: &'a mut LookupScratch, sink: &'a mut S) -> Self {
        let (model, LookupScratch { words, atoms, in_context, seams }) = (&cached.model, scratch);
        let on_miss = ByAtoms { model, cache: cached.atoms.as_ref(), scratch: atoms };
        let carry = model.needs_context().then(Carry::default);
        Self { cached, words, on_miss, seams, writer: Writer { model, in_context, sink, carry } }
    }
}

impl<S: Sink> Writer<'_, S> {
    /// Gives the sink the tokens of some of the words.
    #[inline(always)]
    fn write(&mut self, resolved: &Resolved, words: Range<usize>) -> Result<()> {
        match self.carry {
            Some(carry) => self.carry = Some(self.write_after(carry, resolved, words)?),
            None => resolved.write(words, self.sink),
        }
        Ok(())
    }

    /// The same, where the tokens of a word may depend on what comes before it.
    #[inline(never)]
    fn write_after(
        &mut self,
        mut carry: Carry,
        resolved: &Resolved,
        Range { mut start, end }: Range<usize>,
    ) -> Result<Carry> {
        let (Self { model, in_context, sink, .. }, spans) = (self, resolved.spans);
        let unknown = model.unknown_run_id();
        while start < end {
            let (room, mut letters) = (model.room(carry), 0);
            let is_known = |&index: &usize| {
                // A word has a letter for each byte at most, and perhaps a prefix.
                letters += (spans.words[index][1] - spans.words[index][0]) as usize + 1;
                letters <= room && resolved.first_id(index).is_some_and(|id| Some(id) != unknown)
            };
            let (known, before) = ((start..end).take_while(is_known).count(), sink.len());
            resolved.write(start..start + known, *sink);
            model.pass(&sink.ids()[before..], &mut carry);
            start += known;
            if known == 0 {
                let ([at, _], word) = (spans.words[start], spans.word(start));
                let goes_on = model.encode_after(word, &mut carry, in_context)?;
                let (rest_of_last, tokens) = in_context.tokens.of(0).split_at(goes_on.into());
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
        let (spans, writer) = (Spans { text: batch.text, words: batch.words }, &mut self.writer);
        writer.make_room(spans, batch.marks.len())?;
        let resolved = self.words.resolve(spans, &self.cached.words, &mut self.on_miss)?;
        let mut done = 0;
        for index in 0..=batch.marks.len() {
            let end = batch.breaks.get(index).map_or(batch.words.len(), |&end| end as usize);
            writer.write(&resolved, std::mem::replace(&mut done, end)..end)?;
            match batch.marks.get(index) {
                Some(mark) if mark.is_seam => self.seams.push(writer.sink.len()),
                Some(mark) => writer.sink.mark(batch, mark),
                None => break,
            }
            writer.start_afresh();
        }
        writer.sink.end_batch(batch);
        Ok(())
    }

    fn fragment(&mut self, fragment: &Fragment, added: Option<u32>) -> Result<()> {
        let (text, writer) = (fragment.text().as_bytes(), &mut self.writer);
        if let Some(id) = added {
            writer.sink.added(id, fragment.text());
            writer.start_afresh();
        } else {
            let spans = Spans { text, words: &[[0, text.len() as u32]] };
            writer.make_room(spans, 0)?;
            writer
                .write(&self.words.resolve(spans, &self.cached.words, &mut self.on_miss)?, 0..1)?;
        }
        writer.sink.end_fragment(|[start, end]| {
            let span = fragment.locate(start as usize..end as usize);
            [span.start as u32, span.end as u32]
        });
        Ok(())
    }
}
