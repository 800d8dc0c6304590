//! The longest key at a place, without comparing a very long key afresh at every place.
//!
//! A walk down a trie is the quickest way for real tokens. But with a key of a million `a` and a
//! `b`, each walk through a run of `a` would go a million deep. So walks stop at [`SHORT`] labels,
//! and the longer keys also form an Aho-Corasick automaton, reversed. One pass of it from the end
//! of the text finds the longest of them at every place.

use super::{Cursor, NO_ID, Trie};
use crate::Result;
use crate::machine::memory;

/// The most labels that a walk takes.
const SHORT: usize = 64;

/// The keys that have more than [`SHORT`] labels.
pub struct LongKeys {
    /// Leads from each key, reversed, to its index in `keys`.
    reversed: Trie,
    /// For each node by its slot: the deepest other node whose path ends its own. The id there is
    /// that of the longest key that ends its own path.
    fallbacks: Box<[Cursor]>,
    /// The id and length of each.
    keys: Vec<(u32, usize)>,
}

/// What is known of one text: the index of the long key at each place, counted from its end.
#[derive(Default)]
pub struct LongMatches(Vec<u32>);

impl LongKeys {
    /// A later entry replaces an earlier one with the same key.
    pub fn new<K: DoubleEndedIterator<Item = u32> + Clone>(
        entries: impl Iterator<Item = (K, u32)>,
    ) -> Result<Self> {
        let is_long = |key: &K| {
            key.size_hint().1.is_none_or(|most| most > SHORT) && key.clone().nth(SHORT).is_some()
        };
        let (labels, keys): (Vec<_>, Vec<_>) = (entries.filter(|(key, _)| is_long(key)))
            .map(|(key, id)| (key.clone().rev(), (id, key.count())))
            .unzip();
        let reversed = Trie::new(labels.iter().cloned().zip(0..))?;
        let mut long = Self { fallbacks: memory::zeroed(reversed.slots()), reversed, keys };

        // Level by level, since a fallback is found from those of shallower nodes.
        let root = long.reversed.root();
        let mut walks: Vec<_> = labels.into_iter().map(|labels| (labels, root)).collect();
        while !walks.is_empty() {
            walks.retain_mut(|(labels, at)| {
                let Some(label) = labels.next() else { return false };
                let fallback = long.fallback(*at).map_or(root, |from| long.advance(from, label));
                *at = long.reversed.step(*at, label).expect("the trie has the key");
                long.fallbacks[at.slot()] = fallback.with_id(long.longest_ending(fallback));
                true
            });
        }
        Ok(long)
    }

    /// As [`Trie::longest`], where `trie` has all the keys from `from` on. `labels` are the rest of
    /// a text, and every call with the same `known` has a shorter rest of the same text.
    #[inline(always)]
    pub fn longest(
        &self,
        trie: &Trie,
        from: Cursor,
        labels: impl DoubleEndedIterator<Item = u32> + ExactSizeIterator + Clone,
        known: &mut LongMatches,
    ) -> Option<(u32, usize)> {
        let mut taken = 0;
        let short = trie.longest(from, labels.clone().take(SHORT).inspect(|_| taken += 1));
        if taken < SHORT { short } else { self.longest_long(labels, known).or(short) }
    }

    #[cold]
    fn longest_long(
        &self,
        labels: impl DoubleEndedIterator<Item = u32> + ExactSizeIterator,
        LongMatches(known): &mut LongMatches,
    ) -> Option<(u32, usize)> {
        let rest = labels.len();
        if known.is_empty() {
            let mut at = self.reversed.root();
            known.extend(labels.rev().map(|label| {
                at = self.advance(at, label);
                self.longest_ending(at)
            }));
        }
        self.keys.get(known[rest - 1] as usize).copied()
    }

    /// `None` for the root.
    fn fallback(&self, at: Cursor) -> Option<Cursor> {
        self.fallbacks.get(at.slot()).copied()
    }

    fn advance(&self, from: Cursor, label: u32) -> Cursor {
        let mut shorter = std::iter::successors(Some(from), |&at| self.fallback(at));
        shorter.find_map(|at| self.reversed.step(at, label)).unwrap_or(self.reversed.root())
    }

    fn longest_ending(&self, at: Cursor) -> u32 {
        if at.id == NO_ID { self.fallback(at).map_or(NO_ID, |it| it.id) } else { at.id }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sample_text::rounds;

    #[test]
    fn it_finds_what_a_whole_walk_finds() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..rounds(200) {
            let text = Vec::from_iter((0..600).map(|_| u32::from(random.u8(..40) == 0)));
            let keys = Vec::from_iter((0..random.usize(1..30)).map(|_| {
                let start = random.usize(..400);
                &text[start..start + random.usize(1..2 * SHORT)]
            }));
            let entries = keys.iter().map(|key| key.iter().copied()).zip(0..);
            let (trie, long) =
                (Trie::new(entries.clone()).unwrap(), LongKeys::new(entries).unwrap());
            let known = &mut LongMatches::default();
            for rest in (0..text.len()).map(|at| text[at..].iter().copied()) {
                let expected = trie.longest(trie.root(), rest.clone());
                assert_eq!(long.longest(&trie, trie.root(), rest, known), expected);
            }
        }
    }
}
