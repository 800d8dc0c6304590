//! Learning BPE merges, from nothing or on top of a model's own.
//!
//! Each merge joins the commonest pair of neighbouring tokens; of pairs that tie, the one with the
//! smallest ids. That is the reference's rule, so the merges are the reference's.

mod cells;
mod census;
mod extend;
mod pairs;
mod prune;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use foldhash::HashSet;

use self::cells::{Cells, Symbol};
use self::pairs::Pairs;
use super::WordCounts;
use super::alphabet::{self, ByChar, LAST, NOT_FIRST, ROLES, Usage};
use super::learner::{Learner, Room, byte_tokens, intern};
use super::scripts::Scripts;
use super::watch::{Phase, Watch};
use crate::Result;
use crate::spec::{Bpe, Merges, Vocab};

pub(super) use extend::check as check_extension;

/// A model in the making. Tokens are named by their positions in `vocab`.
#[derive(Default)]
struct Draft {
    vocab: Vocab,
    merges: Vec<[u32; 2]>,
    prefix: Option<String>,
    suffix: Option<String>,
    /// Tokens that mean something other than their spelling, so that no merge may make or use one.
    opaque: HashSet<u32>,
    /// What a new token must have a letter of.
    scripts: Option<Scripts>,
}

/// Learns a model with the settings of `old`.
pub(super) fn learn(old: &Bpe, counts: Arc<WordCounts>, learner: &mut Learner) -> Result<Bpe> {
    let trainer = learner.trainer;
    learner.watch.begin(Phase::TOKENIZE, counts.len() as u64);
    let mut draft = if trainer.extend {
        Draft { scripts: trainer.scripts()?, ..extend::draft(old, &learner.spec.added_tokens) }
    } else {
        let prefix = trainer.continuing_subword_prefix.clone();
        Draft { prefix, suffix: trainer.end_of_word_suffix.clone(), ..Draft::default() }
    };
    learner.reserve(&mut draft.vocab, old.byte_fallback && !trainer.extend);
    if old.byte_fallback {
        draft.opaque.extend(byte_tokens().filter_map(|token| draft.vocab.position(&token)));
    }
    let reserved = draft.vocab.len();
    let mut letters = alphabet::survey(counts.iter(), learner);
    if let Some(scripts) = &draft.scripts {
        let is_byte_level = learner.spec.is_byte_level();
        letters.retain(|&(c, usage)| usage.count > 0 && scripts.may_need(c, is_byte_level));
    }
    let letters = draft.add_alphabet(&letters);
    let mut room = learner.room(&draft.vocab, draft.vocab.len() - reserved)?;
    if trainer.extend {
        extend::grow(&mut draft, old, &counts, &mut room, learner)?;
        return draft.model(old);
    }

    let mut cells = Cells::new(&counts, std::iter::repeat_n(1, draft.vocab.len()))?;
    for words in counts.by_shard() {
        learner.watch.check()?;
        learner.watch.advance(words.len());
        for (word, count) in words {
            // As in the reference, the neighbours of a dropped character become a pair.
            let symbols = alphabet::roles(word).filter_map(|(c, role)| letters.get(c)[role]);
            cells.push(count, symbols);
        }
    }
    drop(counts);
    draft.merge(cells, &mut room, learner, learner.watch)?;
    draft.model(old)
}

impl Draft {
    /// Adds the characters, then their forms with affixes. Returns each one's symbol in each role.
    fn add_alphabet(&mut self, letters: &[(char, Usage)]) -> ByChar<[Option<Symbol>; ROLES]> {
        for (c, _) in letters.iter().filter(|(_, usage)| !usage.dropped) {
            intern(&mut self.vocab, &c.to_string());
        }
        let mut symbols = ByChar::<[Option<Symbol>; ROLES]>::default();
        for role in 0..ROLES {
            let prefix = self.prefix.as_deref().filter(|_| role & NOT_FIRST != 0).unwrap_or("");
            let suffix = self.suffix.as_deref().filter(|_| role & LAST != 0).unwrap_or("");
            for &(c, usage) in letters {
                if usage.roles[role] && self.vocab.position(&c.to_string()).is_some() {
                    let token = intern(&mut self.vocab, &format!("{prefix}{c}{suffix}"));
                    symbols.entry(c)[role] = Some(cells::symbol_of(token));
                }
            }
        }
        symbols
    }

    fn merge(
        &mut self,
        cells: Cells,
        room: &mut Room,
        learner: &Learner,
        watch: &Watch,
    ) -> Result<()> {
        let (trainer, is_byte_level) = (learner.trainer, learner.spec.is_byte_level());
        let mut made = HashSet::default();
        let wanted = trainer.vocab_size - self.vocab.len();
        let mut pairs = Pairs::new(cells, wanted, trainer, watch)?;
        watch.begin(Phase::MERGE, (room.for_model() - self.vocab.len()) as u64);
        while self.vocab.len() < room.for_model()
            && let Some(best) = pairs.take_best(watch)?
        {
            let parts = self.parts(best.tokens);
            if self.scripts.as_ref().is_some_and(|it| !it.admits(parts, is_byte_level)) {
                continue;
            }
            let joined = parts.concat();
            let known = self.vocab.len();
            let token = room.intern(&mut self.vocab, &joined);
            if self.opaque.contains(&token) {
                continue;
            }
            // With affixes, two symbols can be one token, and so two pairs one merge.
            if made.insert(best.tokens) {
                self.merges.push(best.tokens);
            }
            pairs.merge(best, token);
            watch.advance(self.vocab.len() - known);
        }
        watch.expect(0);
        Ok(())
    }

    /// The two texts that, joined, are the token that merging `pair` makes.
    fn parts(&self, pair: [u32; 2]) -> [&str; 2] {
        let [left, right] = pair.map(|token| self.token(token));
        [left, right.strip_prefix(self.prefix()).unwrap_or(right)]
    }

    fn token(&self, position: u32) -> &str {
        self.vocab.entry(position).0
    }

    fn prefix(&self) -> &str {
        self.prefix.as_deref().unwrap_or("")
    }

    /// The model so far, with the other settings of `old`.
    fn model(&self, old: &Bpe) -> Result<Bpe> {
        let pairs = self.merges.iter().map(|&[left, right]| (self.token(left), self.token(right)));
        Ok(Bpe {
            merges: Merges::resolve(&self.vocab, pairs, self.prefix.as_deref())?.into(),
            vocab: self.vocab.clone().into(),
            continuing_subword_prefix: self.prefix.clone(),
            end_of_word_suffix: self.suffix.clone(),
            ..old.clone()
        })
    }
}
