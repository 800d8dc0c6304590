//! The words of a text, without a model: what a trainer counts.

use super::cut::Cutter;
use super::finder::{Batch, Consumer, Job, SplitScratch, WordFinder};
use super::plan::Plan;
use super::{OffsetUnit, Specials};
use crate::spec::{AddedTokens, Metaspace, PreTokenizer, PrependScheme, Spec};
use crate::stages::compat::{self, Fragment};
use crate::{Result, limits};

/// Something to count. Special tokens are neither, and are left out.
pub enum Found<'a> {
    /// Spans of some text: words that are not yet [spelled](WordSplitter::spell).
    Words(&'a [u8], &'a [[u32; 2]]),
    /// An ordinary added token, as it was matched.
    Added(&'a str),
}

/// A spec's added tokens, normalizer and pre-tokenizer.
pub struct WordSplitter {
    finder: WordFinder,
    added: AddedTokens,
    /// The last steps of the pre-tokenizer, when a grammar has only the first. They wait for
    /// [`spell`](Self::spell), so they run once for many occurrences of a word.
    rest: Option<compat::PreTokenizer>,
}

impl WordSplitter {
    /// The model is ignored.
    pub fn compile(spec: &Spec) -> Result<Self> {
        let added = spec.added_tokens.clone();
        let mut first: Vec<_> = spec.pre_tokenizer.iter().flat_map(PreTokenizer::steps).collect();
        let mut last = Vec::new();
        loop {
            let plan = Plan::new(&Spec { pre_tokenizer: sequence(&first), ..spec.clone() })?;
            if let Some(plan) = plan.filter(Plan::has_grammar) {
                let rest = sequence(&last).as_ref().map(compat::PreTokenizer::new).transpose()?;
                return Ok(Self { finder: WordFinder::new(spec, Some(plan))?, added, rest });
            }
            match first.pop() {
                Some(step) if !first.is_empty() && !asks_for_place(step) => last.insert(0, step),
                _ => {
                    return Ok(Self {
                        finder: WordFinder::new(spec, Plan::new(spec)?)?,
                        added,
                        rest: None,
                    });
                }
            }
        }
    }

    /// Calls `each` with all the words of some texts, in no fixed order. They lie end to end in
    /// `joined`, and meet at `seams`. The first `continues` a longer one if it starts at a
    /// [`cut`](Self::cut).
    pub fn words(
        &self,
        joined: &str,
        seams: &[usize],
        continues: bool,
        scratch: &mut SplitScratch,
        each: impl FnMut(Found),
    ) -> Result<()> {
        let job = |input, continues| Job { input, specials: Specials::Match, continues };
        let each = &mut Each { splitter: self, each };
        if self.finder.takes_seams() && !continues {
            return self.finder.run_joined(job(joined, false), seams, scratch, each);
        }
        let mut start = 0;
        for end in seams.iter().copied().chain([joined.len()]) {
            self.finder.run(job(&joined[start..end], continues && start == 0), scratch, each)?;
            start = end;
        }
        Ok(())
    }

    /// The first place from `from` on where `text` can be cut without changing its words.
    pub fn cut(&self, text: &str, from: usize) -> Option<usize> {
        Cutter(&self.finder).cut(text, from)
    }

    /// Calls `each` with a raw word as the model sees it, which may be as several words. Two raw
    /// words may be spelled alike.
    pub fn spell(&self, word: &[u8], room: &mut String, mut each: impl FnMut(&str)) -> Result<()> {
        room.clear();
        self.finder.spelling().spell_into(word, room);
        match &self.rest {
            Some(rest) => rest.split(room, OffsetUnit::Bytes)?.iter().for_each(|(it, _)| each(it)),
            None => each(room),
        }
        Ok(())
    }

    fn is_ordinary(&self, id: u32) -> bool {
        self.added.get(id).is_some_and(|token| !token.special)
    }
}

fn sequence(steps: &[&PreTokenizer]) -> Option<PreTokenizer> {
    let pretokenizers = steps.iter().copied().cloned().collect();
    (!steps.is_empty()).then_some(PreTokenizer::Sequence { pretokenizers })
}

/// Whether what `step` does to a word depends on where in the text it stands.
fn asks_for_place(step: &PreTokenizer) -> bool {
    matches!(step, PreTokenizer::Metaspace(Metaspace { prepend_scheme: PrependScheme::First, .. }))
}

struct Each<'a, F> {
    splitter: &'a WordSplitter,
    each: F,
}

impl<F: FnMut(Found)> Consumer for Each<'_, F> {
    const TRACKS: bool = false;

    fn batch(&mut self, batch: &Batch) -> Result<()> {
        (self.each)(Found::Words(batch.text, batch.words));
        for mark in batch.marks.iter().filter(|it| !it.is_seam && self.splitter.is_ordinary(it.id))
        {
            let (text, spelling) = batch.matched(mark);
            (self.each)(Found::Added(&spelling.spell(text)));
        }
        Ok(())
    }

    fn fragment(&mut self, fragment: &Fragment, added: Option<u32>) -> Result<()> {
        let text = fragment.text();
        match added {
            None => {
                limits::check_text(text.len())?;
                (self.each)(Found::Words(text.as_bytes(), &[[0, text.len() as u32]]));
            }
            Some(id) if self.splitter.is_ordinary(id) => (self.each)(Found::Added(text)),
            Some(_) => {}
        }
        Ok(())
    }
}
