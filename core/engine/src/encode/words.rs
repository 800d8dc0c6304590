//! The words of a text, without a model: what a trainer counts.

use super::Specials;
use super::front::{Batch, Consumer, Front, Job, SplitScratch};
use super::plan::Plan;
use crate::Result;
use crate::compat::Fragment;
use crate::spec::{AddedTokens, Spec};

/// Something to count. Special tokens are neither, and are left out.
pub enum Word<'a> {
    /// A word that is not yet [spelled](WordSplitter::spell).
    Raw(&'a [u8]),
    /// An ordinary added token, as it was matched.
    Added(&'a str),
}

/// A spec's added tokens, normalizer and pre-tokenizer.
pub struct WordSplitter {
    front: Front,
    added: AddedTokens,
}

impl WordSplitter {
    /// The model is ignored.
    pub fn compile(spec: &Spec) -> Result<Self> {
        Ok(Self { front: Front::new(spec, Plan::new(spec)?)?, added: spec.added_tokens.clone() })
    }

    /// Calls `each` with every word of `text`, in no fixed order. The text `continues` a longer
    /// one if it starts at a [`cut`](Self::cut).
    pub fn words(
        &self,
        text: &str,
        continues: bool,
        scratch: &mut SplitScratch,
        each: impl FnMut(Word),
    ) -> Result<()> {
        let job = Job { input: text, specials: Specials::Match, continues };
        self.front.run(job, scratch, &mut Each { splitter: self, each })
    }

    /// The same, taking each line with its newline as a text of its own.
    pub fn lines(
        &self,
        text: &str,
        scratch: &mut SplitScratch,
        mut each: impl FnMut(Word),
    ) -> Result<()> {
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1).chain([text.len()])
        {
            self.words(&text[std::mem::replace(&mut start, end)..end], false, scratch, &mut each)?;
        }
        Ok(())
    }

    /// The first place from `from` on where `text` can be cut without changing its words.
    pub fn cut(&self, text: &str, from: usize) -> Option<usize> {
        self.front.cut(text, from)
    }

    /// Appends a word as the model sees it. Two different words may be spelled alike.
    pub fn spell(&self, word: &[u8], out: &mut String) {
        self.front.spelling().spell_into(word, out);
    }

    fn is_ordinary(&self, id: u32) -> bool {
        self.added.get(id).is_some_and(|token| !token.special)
    }
}

struct Each<'a, F> {
    splitter: &'a WordSplitter,
    each: F,
}

impl<F: FnMut(Word)> Consumer for Each<'_, F> {
    const TRACKS: bool = false;

    fn batch(&mut self, batch: &Batch) -> Result<()> {
        for &[start, end] in batch.words {
            (self.each)(Word::Raw(&batch.text[start as usize..end as usize]));
        }
        for mark in batch.marks.iter().filter(|mark| self.splitter.is_ordinary(mark.id)) {
            let (text, spelling) = batch.matched(mark);
            (self.each)(Word::Added(&spelling.spell(text)));
        }
        Ok(())
    }

    fn fragment(&mut self, fragment: &Fragment, added: Option<u32>) -> Result<()> {
        match added {
            None => (self.each)(Word::Raw(fragment.text().as_bytes())),
            Some(id) if self.splitter.is_ordinary(id) => (self.each)(Word::Added(fragment.text())),
            Some(_) => {}
        }
        Ok(())
    }
}
