//! Byte-pair encoding.
//!
//! This file has the plain route, which takes every option and keeps the reference's quirks.
//! [`direct`] is the quick one for the usual models, and is tested against it.

mod chain;
mod direct;
mod junctions;
mod lockstep;
mod queue;
mod ranks;
mod rows;
mod wholes;

use std::ops::Range;
use std::sync::Arc;

use chain::{ASK, CUT};
use direct::Direct;
pub use junctions::Junctions;
use ranks::Ranks;
use rows::Rows;
use wholes::{Question, Wholes};

use super::spelling::{Letter, letter_start};
use super::{Spelling, Token, fallback_positions, unknown_id, whole_word};
use crate::Result;
use crate::spec::{self, Merge};
use crate::tables::Tables;

/// About so many bytes of words are merged together, which keeps their rows in the processor's cache.
const BYTES_AT_ONCE: usize = 6 << 10;

/// The words that are being merged.
#[derive(Default)]
pub struct Scratch {
    pub rows: Rows,
    laid: Vec<Laid>,
    questions: Vec<Question>,
}

/// Where a word is in the rows.
struct Laid {
    cells: Range<u32>,
    /// Whether their ends count the bytes of the word's spelling, rather than its own.
    is_spelled: bool,
}

pub struct Bpe {
    spec: spec::Bpe,
    spelling: Spelling,
    ranks: Arc<Ranks>,
    /// Whether each token's id is its position, which is then also its symbol.
    dense: bool,
    /// Tokens that share an id merge alike, so they are all the symbol of the first of them.
    aliases: foldhash::HashMap<u32, u32>,
    fallback: [Option<u32>; 256],
    direct: Option<Arc<Direct>>,
    /// That of an earlier model, for when an option such as dropout is switched off again.
    idle_direct: Option<Arc<Direct>>,
    ignores_merges: bool,
    wholes: Option<Wholes>,
}

impl Bpe {
    /// An `earlier` model has the same vocabulary.
    pub fn new(
        spec: &spec::Bpe,
        spelling: Spelling,
        earlier: Option<&Self>,
        tables: &mut Tables,
    ) -> Result<Self> {
        let vocab = &spec.vocab;
        let dense = !vocab.is_scattered();
        let mut aliases = foldhash::HashMap::default();
        if !dense && !vocab.iter().is_sorted_by(|(_, id), (_, next)| id < next) {
            let mut first = foldhash::HashMap::default();
            let symbols =
                vocab.iter().zip(0..).map(|((_, id), at)| (at, *first.entry(id).or_insert(at)));
            aliases.extend(symbols.filter(|(position, symbol)| position != symbol));
        }
        let alias = |position| aliases.get(&position).copied().unwrap_or(position);
        let merges = spec.merges.iter().map(|merge| Merge {
            left: alias(merge.left),
            right: alias(merge.right),
            result: alias(merge.result),
        });
        Ranks::check_size(vocab.len(), merges.len())?;
        let build = |seed| Ranks::new(merges.clone(), seed).map(Arc::new);
        let earlier = earlier.filter(|it| Arc::ptr_eq(&it.spec.merges, &spec.merges));
        let ranks = match earlier {
            Some(earlier) => Arc::clone(&earlier.ranks),
            None => tables.get(build, |ranks| ranks.is_sound(vocab.len()))?,
        };
        let fallback = fallback_positions(vocab, spec.byte_fallback);
        let is_repeatable = spec.dropout.unwrap_or(0.0) == 0.0;
        let is_usual = !has_affixes(spec)
            && is_repeatable
            && aliases.is_empty()
            && !matches!(spelling, Spelling::Prefixed(_));
        let alike = earlier.filter(|it| it.spelling == spelling && it.fallback == fallback);
        let (direct, idle_direct) = match alike
            .and_then(|it| it.direct.clone().or(it.idle_direct.clone()))
        {
            kept if !is_usual => (None, kept),
            Some(kept) => (Some(kept), None),
            None => (Direct::new(spec, spelling, &ranks, &fallback, tables)?.map(Arc::new), None),
        };
        let ignores_merges = spec.ignore_merges && is_repeatable;
        let wholes = (ignores_merges && is_usual)
            .then(|| tables.get(|seed| Ok(Wholes::new(vocab, spelling, seed)), Wholes::is_sound))
            .transpose()?;
        let spec = spec.clone();
        Ok(Self {
            spec,
            spelling,
            ranks,
            dense,
            aliases,
            fallback,
            direct,
            idle_direct,
            ignores_merges,
            wholes,
        })
    }

    /// Where any word may be cut. That takes a model with no unknown characters, which would be
    /// dropped or fused across a cut, and one that does not look whole words up.
    pub fn cuts(&self) -> Option<Arc<Junctions>> {
        let direct =
            self.direct.as_ref().filter(|direct| direct.is_total() && !self.spec.ignore_merges);
        direct.map(|direct| Arc::clone(&direct.junctions))
    }

    /// Adds the tokens of each of `words` to the scratch.
    pub fn encode<'a>(
        &self,
        mut words: impl Iterator<Item = &'a [u8]> + Clone,
        scratch: &mut super::Scratch,
    ) -> Result<()> {
        loop {
            let (first, mut bytes, mut count) = (words.clone(), 0, 0);
            while let Some(word) = (bytes < BYTES_AT_ONCE).then(|| words.next()).flatten() {
                (bytes, count) = (bytes + word.len(), count + 1);
            }
            if count == 0 {
                return Ok(());
            }
            self.encode_together(first.take(count), scratch)?;
        }
    }

    #[inline(always)]
    fn encode_together<'a>(
        &self,
        words: impl Iterator<Item = &'a [u8]> + Clone,
        scratch: &mut super::Scratch,
    ) -> Result<()> {
        scratch.bpe.rows.clear();
        scratch.bpe.laid.clear();
        scratch.bpe.questions.clear();
        if let Some(wholes) = &self.wholes {
            scratch.bpe.questions.extend(words.clone().map(|word| wholes.ask(word)));
        }
        for (index, word) in words.clone().enumerate() {
            let start = scratch.bpe.rows.len() as u32;
            let is_spelled = self.lay_out(index, word, scratch)?;
            let cells = start..scratch.bpe.rows.len() as u32;
            scratch.bpe.laid.push(Laid { cells, is_spelled });
        }
        let super::Scratch { tokens, letters, bpe: Scratch { rows, laid, .. }, .. } = scratch;
        rows.merge(&self.ranks, self.spec.dropout.unwrap_or(0.0));
        for (word, Laid { cells, is_spelled }) in words.zip(laid) {
            let all = &mut tokens.all;
            let (first, mut start) = (all.len(), 0);
            for (symbol, end) in rows.symbols(cells.clone()) {
                let id = if self.dense { symbol } else { self.spec.vocab.entry(symbol).1 };
                all.push(Token { id, start: std::mem::replace(&mut start, end), end });
            }
            if *is_spelled && all.len() > first {
                self.spelling.letters(word, letters);
                unspell_spans(letters, &mut all[first..]);
            }
            tokens.end_word();
        }
        Ok(())
    }

    /// Adds the rows of word `index`, and says whether their ends count the bytes of its spelling.
    #[inline(always)]
    fn lay_out(&self, index: usize, word: &[u8], scratch: &mut super::Scratch) -> Result<bool> {
        let super::Scratch { letters, spelled, bpe: Scratch { rows, questions, .. }, .. } = scratch;
        if self.ignores_merges
            && !word.is_empty()
            && self.wholes.as_ref().is_none_or(|wholes| wholes.may_have(questions[index]))
            && let Some(position) = whole_word(&self.spec.vocab, self.spelling, word, spelled)
        {
            rows.push(position, word.len() as u32, CUT);
            return Ok(false);
        }
        // The plain route needs this room too: growing by steps would take three times the memory.
        let mut room = rows.room(word.len());
        if let Some(direct) = &self.direct
            && direct.lay_out(&self.ranks, word, &mut room).is_some()
        {
            room.keep();
            return Ok(false);
        }
        self.spelling.letters(word, letters);
        self.first_symbols(letters, spelled, rows)?;
        rows.cut();
        Ok(self.spelling != Spelling::Plain)
    }

    /// The row before any merge. Its ends are running sums of spelled lengths, as in the
    /// reference, so they fall short after a character that is dropped.
    fn first_symbols(&self, letters: &[Letter], token: &mut String, rows: &mut Rows) -> Result<()> {
        let spec = &self.spec;
        let mut end = 0;
        let mut push = |position: u32, len: usize| {
            let symbol = self.aliases.get(&position).copied().unwrap_or(position);
            end += len as u32;
            rows.push(symbol, end, ASK);
        };
        // An unknown token waits for the next known one, and so comes after any fallback bytes.
        let mut pending: Option<(u32, usize)> = None;
        for (index, &Letter { c, .. }) in letters.iter().enumerate() {
            token.clear();
            token.extend(spec.continuing_subword_prefix.as_deref().filter(|_| index > 0));
            token.push(c);
            token.extend(spec.end_of_word_suffix.as_deref().filter(|_| index + 1 == letters.len()));
            let bytes = token.bytes().map(|byte| self.fallback[usize::from(byte)]);
            if let Some(position) = spec.vocab.position(token) {
                pending.take().into_iter().for_each(|(unknown, len)| push(unknown, len));
                push(position, c.len_utf8());
            } else if bytes.clone().all(|byte| byte.is_some()) {
                bytes.flatten().for_each(|position| push(position, 1));
            } else if let Some((_, len)) = pending.as_mut().filter(|_| spec.fuse_unk) {
                *len += c.len_utf8();
            } else if let Some(unk_token) = &spec.unk_token {
                unknown_id(&spec.vocab, unk_token)?;
                let unknown =
                    spec.vocab.position(unk_token).map(|position| (position, c.len_utf8()));
                std::mem::replace(&mut pending, unknown)
                    .into_iter()
                    .for_each(|(at, len)| push(at, len));
            }
        }
        pending.into_iter().for_each(|(unknown, len)| push(unknown, len));
        Ok(())
    }
}

/// Whether symbols are marked by their place in the word.
pub fn has_affixes(spec: &spec::Bpe) -> bool {
    [&spec.continuing_subword_prefix, &spec.end_of_word_suffix]
        .into_iter()
        .flatten()
        .any(|affix| !affix.is_empty())
}

/// Turns spans of the spelled word into spans of the word, widened to whole letters.
fn unspell_spans(letters: &[Letter], tokens: &mut [Token]) {
    let (mut index, mut spelled_end) = (0, letters[0].c.len_utf8() as u32);
    let mut letter_at = |position: u32| {
        while spelled_end <= position && index + 1 < letters.len() {
            index += 1;
            spelled_end += letters[index].c.len_utf8() as u32;
        }
        index
    };
    for token in tokens {
        token.start = letter_start(letters, letter_at(token.start));
        token.end = letters[letter_at(token.end - 1)].end;
    }
}
