//! Encodes words from the tokens of their atoms, which have a cache of their own.
//!
//! Unigram models split at white space alone, so `f(x,y);` is one word, and such words seldom come
//! twice. Their *atoms* do: the stretches between the places that no token spans.

use super::resolver::{OnMiss, Resolver, Spans};
use crate::Result;
use crate::cache::Cache;
use crate::stages::model::{self, AtomModel, Token, WordModel, WordTokens};
use crate::stages::split::Words;

/// Gives each word to the model as it is.
struct Whole<'a>(&'a WordModel);

impl OnMiss for Whole<'_> {
    #[inline(always)]
    fn encode<'a>(
        &mut self,
        words: impl Iterator<Item = &'a [u8]> + Clone,
        scratch: &mut model::Scratch,
    ) -> Result<()> {
        self.0.encode(words, scratch)
    }

    fn model(&self) -> &WordModel {
        self.0
    }
}

/// Takes words apart first, if the model allows that. It then has a `cache` of atoms.
pub struct ByAtoms<'a> {
    pub model: &'a WordModel,
    pub cache: Option<&'a Cache>,
    pub scratch: &'a mut AtomScratch,
}

impl OnMiss for ByAtoms<'_> {
    #[inline(always)]
    fn encode<'a>(
        &mut self,
        words: impl Iterator<Item = &'a [u8]> + Clone,
        scratch: &mut model::Scratch,
    ) -> Result<()> {
        let Some((atom_model, cache)) = self.model.atom_model().zip(self.cache) else {
            return self.model.encode(words, scratch);
        };
        let atoms = self.scratch.0.get_or_insert_default();
        atoms.encode(words, (self.model, atom_model), cache, &mut scratch.tokens)
    }

    fn model(&self) -> &WordModel {
        self.model
    }
}

/// One worker's room for atoms, which is made on first use.
#[derive(Default)]
pub struct AtomScratch(Option<Box<Atoms>>);

impl AtomScratch {
    /// About how much memory the longest word so far has left it with.
    pub fn bytes(&self) -> usize {
        self.0.as_ref().map_or(0, |atoms| atoms.wholes.bytes())
    }
}

/// Room to take words apart, and to put them together.
struct Atoms {
    resolver: Resolver,
    /// The atoms of some words, end to end.
    text: Vec<u8>,
    spans: Box<[[u32; 2]; Words::CAPACITY]>,
    /// For each of those words, the number of atoms up to its last, and the length of its prefix.
    words: Vec<(usize, u32)>,
    /// The tokens of the words that have no atoms, and of one whose atoms were not certain.
    wholes: model::Scratch,
    uncertain: model::Scratch,
}

impl Default for Atoms {
    fn default() -> Self {
        let (text, words, wholes, uncertain) = Default::default();
        Self {
            resolver: Resolver::default(),
            text,
            spans: bytemuck::zeroed_box(),
            words,
            wholes,
            uncertain,
        }
    }
}

impl Atoms {
    /// As [`WordModel::encode`].
    fn encode<'a>(
        &mut self,
        mut words: impl Iterator<Item = &'a [u8]> + Clone,
        (model, atom_model): (&WordModel, &AtomModel),
        cache: &Cache,
        out: &mut WordTokens,
    ) -> Result<()> {
        out.clear();
        loop {
            let count = self.take_apart(words.clone(), atom_model);
            if self.words.is_empty() {
                return Ok(());
            }
            let spans = Spans { text: &self.text, words: &self.spans[..count] };
            let resolved = self.resolver.resolve(spans, cache, &mut Whole(&atom_model.model))?;
            let ends = self.words.iter().map(|&(end, _)| end);
            let ranges =
                std::iter::once(0).chain(ends.clone()).zip(ends).map(|(start, end)| start..end);
            let wholes = ranges.clone().zip(words.clone()).filter(|(atoms, _)| atoms.is_empty());
            model.encode(wholes.map(|(_, word)| word), &mut self.wholes)?;

            let mut wholes = (0..).map(|index| self.wholes.tokens.of(index));
            for ((mut atoms, &(_, prefix)), word) in ranges.zip(&self.words).zip(&mut words) {
                if atoms.is_empty() {
                    out.all.extend_from_slice(wholes.next().unwrap_or_default());
                    out.end_word();
                    continue;
                }
                let (first, base) = (out.all.len(), spans.words[atoms.start][0]);
                let is_certain = atoms.all(|atom| {
                    let (before, shift) = (out.all.len(), spans.words[atom][0] - base);
                    let place = |at: u32| (at + shift).saturating_sub(prefix);
                    resolved.each_token(atom, |Token { id, start, end }| {
                        out.all.push(Token { id, start: place(start), end: place(end) });
                    });
                    out.all.len() > before
                });
                if !is_certain {
                    out.all.truncate(first);
                    model.encode(std::iter::once(word), &mut self.uncertain)?;
                    out.all.extend_from_slice(self.uncertain.tokens.of(0));
                }
                out.end_word();
            }
        }
    }

    /// Takes apart as many of `words` as make one batch, and gives the number of atoms.
    fn take_apart<'a>(
        &mut self,
        words: impl Iterator<Item = &'a [u8]>,
        atom_model: &AtomModel,
    ) -> usize {
        self.text.clear();
        self.words.clear();
        let mut count = 0;
        for word in words {
            let (first, base) = (count, self.text.len() as u32);
            let prefix = u32::from(atom_model.needs_prefix(word));
            if count + AtomModel::LONGEST > Words::CAPACITY {
                break;
            }
            // Words in other scripts are mostly letters, and would not repay the search.
            if word.len() <= AtomModel::LONGEST && word.is_ascii() {
                let mut start = base;
                for (pair, end) in word.windows(2).zip(base + prefix + 1..) {
                    let is_cut = atom_model.cuts.is_between(pair[0], pair[1]);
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
