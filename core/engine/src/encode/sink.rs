//! Where tokens go. The look-up loop is compiled once for each sink, so ids alone pay nothing for
//! offsets.

use super::Tokens;
use super::finder::Batch;
use super::offsets::Locator;
use super::plan::Plan;
use crate::Result;
use crate::cache::entry::Entry;
use crate::cache::record::Recorded;
use crate::machine::allocation;
use crate::machine::appender::Appender;
use crate::stages::model::{Spelling, Token, WordModel};
use crate::stages::normalize::Mark;

/// Takes the tokens of one text, in order. A word's `start` is its place in the batch's text.
pub trait Sink {
    /// Whether it wants offsets.
    const TRACKS: bool;

    /// The ids that it has.
    fn ids(&self) -> &[u32];

    /// Their number.
    fn len(&self) -> usize {
        self.ids().len()
    }

    /// Makes room for so many more tokens, of which some are `added` ones.
    fn make_room(&mut self, tokens: usize, added: usize) -> Result<()>;

    /// Takes the tokens of `words`, as far as their `entries` are inline, and says how far that is.
    fn inline_words(&mut self, words: &[[u32; 2]], entries: &[Entry]) -> usize;

    /// Takes the tokens of any word.
    fn word(&mut self, start: u32, word: &[u8], tokens: impl ExactSizeIterator<Item = Token>);

    /// The same, from the cache's arena.
    #[inline(always)]
    fn recorded_word(&mut self, start: u32, word: &[u8], recorded: Recorded) {
        self.word(start, word, recorded.tokens());
    }

    /// Takes a token that is only more of the last token.
    fn extend_last(&mut self, _start: u32, _word: &[u8], _piece: &Token) {}

    /// Takes an added token.
    fn mark(&mut self, batch: &Batch, mark: &Mark);

    /// Says that a batch has ended.
    fn end_batch(&mut self, _batch: &Batch) {}

    /// Takes an added token from the general route.
    fn added(&mut self, id: u32, text: &str);

    /// Says that a fragment has ended, and which bytes of the input gave each span of it.
    fn end_fragment(&mut self, _locate: impl Fn([u32; 2]) -> [u32; 2]) {}
}

impl Sink for Vec<u32> {
    const TRACKS: bool = false;

    fn ids(&self) -> &[u32] {
        self
    }

    fn make_room(&mut self, tokens: usize, _: usize) -> Result<()> {
        allocation::reserve(self, tokens)
    }

    #[inline(always)]
    fn inline_words(&mut self, _: &[[u32; 2]], entries: &[Entry]) -> usize {
        Entry::push_inline_ids(entries, self)
    }

    #[inline(always)]
    fn word(&mut self, _: u32, _: &[u8], tokens: impl ExactSizeIterator<Item = Token>) {
        self.extend(tokens.map(|token| token.id));
    }

    #[inline(always)]
    fn recorded_word(&mut self, _: u32, _: &[u8], recorded: Recorded) {
        recorded.push_ids(self);
    }

    #[inline(always)]
    fn mark(&mut self, _: &Batch, mark: &Mark) {
        self.push(mark.id);
    }

    fn added(&mut self, id: u32, _: &str) {
        self.push(id);
    }
}

/// Ids with offsets, and with word ids and spellings if `FULL`.
pub struct Located<'a, const FULL: bool> {
    out: &'a mut Tokens,
    model: &'a WordModel,
    /// One if each word has an id of its own, and zero if each stretch between added tokens does.
    word_step: u32,
    word: u32,
    /// Offsets from here on are still spans of the normalized text.
    unlocated: usize,
    /// Such a span, to the end of which the token before those has grown.
    overhang: Option<[u32; 2]>,
    /// The tokens before this one are not part of the present stretch.
    stretch_start: usize,
    locator: &'a mut Locator,
}

impl<'a, const FULL: bool> Located<'a, FULL> {
    pub fn new(
        out: &'a mut Tokens,
        model: &'a WordModel,
        plan: Option<&Plan>,
        locator: &'a mut Locator,
    ) -> Self {
        let word_step = plan.is_none_or(|plan| plan.splitter.gives_words()).into();
        let unlocated = out.ids.len();
        Self {
            out,
            model,
            word_step,
            word: 0,
            unlocated,
            overhang: None,
            stretch_start: unlocated,
            locator,
        }
    }

    fn push_added(&mut self, id: u32, span: [u32; 2], text: impl FnOnce() -> Option<String>) {
        if FULL {
            self.word += u32::from(self.word_step == 0 && self.out.ids.len() > self.stretch_start);
            self.out.words.push(self.word);
            self.word += 1;
            self.out.spellings.extend(text().map(|text| (self.out.ids.len() as u32, text.into())));
        }
        self.out.ids.push(id);
        self.out.offsets.push(span);
        self.stretch_start = self.out.ids.len();
    }

    /// `text`, unless the vocabulary spells `id` that way.
    fn own_spelling(model: &WordModel, id: u32, text: &[u8], spelling: Spelling) -> Option<String> {
        let is_usual =
            spelling == Spelling::Plain && model.vocab().token(id).map(str::as_bytes) == Some(text);
        (!is_usual).then(|| spelling.spell(text))
    }
}

impl<const FULL: bool> Sink for Located<'_, FULL> {
    const TRACKS: bool = true;

    fn ids(&self) -> &[u32] {
        &self.out.ids
    }

    fn make_room(&mut self, tokens: usize, added: usize) -> Result<()> {
        let Tokens { ids, offsets, words, spellings } = self.out;
        allocation::reserve(ids, tokens)?;
        allocation::reserve(offsets, tokens)?;
        if FULL {
            allocation::reserve(words, tokens)?;
            allocation::reserve(spellings, added)?;
            allocation::check(added * size_of::<String>() * 2)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn inline_words(&mut self, words: &[[u32; 2]], entries: &[Entry]) -> usize {
        let mut ids = Appender::new(&mut self.out.ids, entries.len());
        let mut offsets = Appender::new(&mut self.out.offsets, entries.len());
        let mut word_ids = FULL.then(|| Appender::new(&mut self.out.words, entries.len()));
        let (mut done, step) = (0, self.word_step);
        // An iterator's own loop is not inlined, and the appenders would then live in memory.
        for (entry, &[start, _]) in entries.iter().zip(words) {
            let Some(tokens) = entry.inline() else { break };
            tokens.push_ids(&mut ids);
            tokens.push_spans(start, &mut offsets);
            if let Some(word_ids) = &mut word_ids {
                word_ids.push([self.word + done * step; 4], tokens.count());
            }
            done += 1;
        }
        self.word += done * step;
        done as usize
    }

    fn word(&mut self, start: u32, word: &[u8], tokens: impl ExactSizeIterator<Item = Token>) {
        let Tokens { ids, offsets, words, spellings } = self.out;
        for token in tokens {
            if FULL {
                words.push(self.word);
                spellings.extend(
                    self.model.verbatim(word, &token).map(|text| (ids.len() as u32, text.into())),
                );
            }
            ids.push(token.id);
            offsets.push([start + token.start, start + token.end]);
        }
        self.word += self.word_step;
    }

    fn extend_last(&mut self, start: u32, word: &[u8], token: &Token) {
        match self.out.offsets[self.unlocated..].last_mut() {
            Some([_, end]) => *end = start + token.end,
            None => self.overhang = Some([start + token.start, start + token.end]),
        }
        if FULL
            && let Some(more) = self.model.verbatim(word, token)
            && let Some((_, text)) = self.out.spellings.last_mut()
        {
            *text = (String::from(std::mem::take(text)) + &more).into();
        }
    }

    fn mark(&mut self, batch: &Batch, mark: &Mark) {
        self.end_batch(batch);
        let (model, (text, spelling)) = (self.model, batch.matched(mark));
        self.push_added(mark.id, mark.found, || Self::own_spelling(model, mark.id, text, spelling));
        let layers = &batch.draft.layers()[..mark.depth];
        self.locator.locate(batch.input, layers, &mut self.out.offsets[self.unlocated..]);
        self.unlocated += 1;
    }

    fn end_batch(&mut self, batch: &Batch) {
        if let Some(mut span) = self.overhang.take() {
            self.locator.locate(batch.input, batch.draft.layers(), std::slice::from_mut(&mut span));
            self.out.offsets[self.unlocated - 1][1] = span[1];
        }
        self.locator.locate(
            batch.input,
            batch.draft.layers(),
            &mut self.out.offsets[self.unlocated..],
        );
        self.unlocated = self.out.offsets.len();
    }

    fn added(&mut self, id: u32, text: &str) {
        let model = self.model;
        let spelled = || Self::own_spelling(model, id, text.as_bytes(), Spelling::Plain);
        self.push_added(id, [0, text.len() as u32], spelled);
    }

    fn end_fragment(&mut self, locate: impl Fn([u32; 2]) -> [u32; 2]) {
        if let Some(span) = self.overhang.take() {
            self.out.offsets[self.unlocated - 1][1] = self.locator.measure(locate(span))[1];
        }
        for span in &mut self.out.offsets[self.unlocated..] {
            *span = self.locator.measure(locate(*span));
        }
        self.unlocated = self.out.offsets.len();
    }
}
