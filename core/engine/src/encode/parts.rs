//! Encodes words from the tokens of their parts, which have a cache of their own.
//!
//! Unigram models split at white space alone, so `f(x,y);` is one word, and such words seldom come
//! twice. Their parts do.

use super::lookup::{Memory, Spans};
use crate::Result;
use crate::model::{self, Parting, Piece, WordModel};
use crate::split::Words;

/// What one worker keeps for one model.
pub struct Parts {
    memory: Memory,
    /// The parts of some words, end to end.
    text: Vec<u8>,
    spans: Box<[[u32; 2]; Words::CAPACITY]>,
    /// For each of those words, the number of parts up to its last, and the length of its prefix.
    words: Vec<(usize, u32)>,
    /// The tokens of the words that have no parts, and of one whose parts were not certain.
    wholes: model::Scratch,
    uncertain: model::Scratch,
}

impl Default for Parts {
    fn default() -> Self {
        let (text, words, wholes, uncertain) = Default::default();
        Self {
            memory: Memory::small(),
            text,
            spans: bytemuck::zeroed_box(),
            words,
            wholes,
            uncertain,
        }
    }
}

impl Parts {
    /// As [`WordModel::encode`].
    pub fn encode<'a>(
        &mut self,
        mut words: impl Iterator<Item = &'a [u8]> + Clone,
        (model, parting): (&WordModel, &Parting),
        out: &mut model::Scratch,
    ) -> Result<()> {
        out.clear();
        loop {
            let count = self.take_apart(words.clone(), parting);
            if self.words.is_empty() {
                return Ok(());
            }
            let spans = Spans { text: &self.text, words: &self.spans[..count] };
            self.memory.find(spans, &parting.model)?;
            let ends = self.words.iter().map(|&(end, _)| end);
            let ranges =
                std::iter::once(0).chain(ends.clone()).zip(ends).map(|(start, end)| start..end);
            let wholes = ranges.clone().zip(words.clone()).filter(|(parts, _)| parts.is_empty());
            model.encode(wholes.map(|(_, word)| word), &mut self.wholes)?;

            let mut wholes = (0..).map(|index| self.wholes.pieces(index));
            for ((mut parts, &(_, prefix)), word) in ranges.zip(&self.words).zip(&mut words) {
                if parts.is_empty() {
                    out.push_word(wholes.next().unwrap_or_default());
                    continue;
                }
                let (first, base) = (out.pieces.len(), spans.words[parts.start][0]);
                let is_certain = parts.all(|part| {
                    let (before, shift) = (out.pieces.len(), spans.words[part][0] - base);
                    let place = |at: u32| (at + shift).saturating_sub(prefix);
                    self.memory.each_piece(part, |Piece { id, start, end }| {
                        out.pieces.push(Piece { id, start: place(start), end: place(end) });
                    });
                    out.pieces.len() > before
                });
                if is_certain {
                    out.push_word(&[]);
                } else {
                    out.pieces.truncate(first);
                    model.encode(std::iter::once(word), &mut self.uncertain)?;
                    out.push_word(self.uncertain.pieces(0));
                }
            }
        }
    }

    /// Takes apart as many of `words` as make one batch, and gives the number of parts.
    fn take_apart<'a>(
        &mut self,
        words: impl Iterator<Item = &'a [u8]>,
        parting: &Parting,
    ) -> usize {
        self.text.clear();
        self.words.clear();
        let mut count = 0;
        for word in words {
            let (first, base) = (count, self.text.len() as u32);
            let prefix = u32::from(parting.needs_prefix(word));
            if count + Parting::LONGEST > Words::CAPACITY {
                break;
            }
            // Words in other scripts are mostly letters, and would not repay the search.
            if word.len() <= Parting::LONGEST && word.is_ascii() {
                let mut start = base;
                for (pair, end) in word.windows(2).zip(base + prefix + 1..) {
                    let is_cut = parting.cuts.is_between(pair[0], pair[1]);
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

    /// About how much memory the longest word so far has left it with.
    pub fn bytes(&self) -> usize {
        self.wholes.bytes()
    }

    /// Gives that memory back.
    pub fn shrink(&mut self) {
        self.wholes = model::Scratch::default();
    }
}
