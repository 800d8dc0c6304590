//! A model's tokens and their ids, in one arena.
//!
//! Tokens are compared as bytes. Entries keep the order in which they were given; ids may have
//! holes or repeat, as they do in real files.

use std::collections::VecDeque;
use std::sync::OnceLock;

use super::compact_index::CompactIndex;
use super::index::Index;
use crate::Result;
use crate::limits::MAX_VOCABULARY;
use crate::machine::lazy::GetOrMake;
use crate::tables::{Reader, Stored, Table, Tables, Text, Writer};

/// The look-ups that wait for memory together.
const BATCH: usize = 32;

/// Tokens and their ids.
#[derive(Clone, Default)]
pub struct Vocab {
    text: Text,
    /// Where each entry's token ends in `text`. It starts where the one before ends.
    ends: Table<u32>,
    /// Empty for as long as each entry's id is its position.
    ids: Table<u32>,
    highest_id: Option<u32>,
    longest: usize,
    /// A compiled file's index, which spares building the other.
    compact: Option<CompactIndex>,
    /// Built on first use, when the size is usually final.
    by_token: OnceLock<Index>,
    /// Positions sorted by id, built on first use and only for scattered ids.
    by_id: OnceLock<Vec<u32>>,
}

impl Vocab {
    /// Appends an entry. If the token was there already, look-ups now find the new entry.
    pub fn push(&mut self, token: &str, id: u32) {
        let position = self.len() as u32;
        self.text.push_str(token);
        self.ends.extend(&[self.text.len() as u32]);
        if self.is_scattered() {
            self.ids.extend(&[id]);
        } else if id != position {
            self.ids = (0..position).chain([id]).collect();
        }
        self.highest_id = self.highest_id.max(Some(id));
        self.longest = self.longest.max(token.len());
        self.compact = None;
        self.by_id.take();

        let Self { text, ends, by_token, .. } = self;
        match by_token.get_mut() {
            Some(index) if index.is_full() => self.by_token = self.index(2 * self.len()).into(),
            Some(index) => {
                index
                    .insert(index.probe(token), position, |old| token_at(text, ends, old) == token);
            }
            None => {}
        }
    }

    /// The same vocabulary, with its entries in order of id unless that would change a look-up.
    /// Models run faster where each id is its position, and some writers sort by token.
    #[must_use]
    pub fn into_id_order(self) -> Self {
        let sorted = self.is_scattered().then(|| self.sorted().collect::<Self>());
        sorted.filter(|sorted| sorted.distinct() == sorted.len()).unwrap_or(self)
    }

    /// Takes its index from a compiled file's `tables`, or records one there.
    pub(crate) fn index_with(&mut self, tables: &mut Tables) -> Result<()> {
        let build = |seed| Ok(CompactIndex::new(self.len(), |at| self.token_at(at), seed));
        self.compact = tables.kept(build, |index| index.is_sound(self.len()))?;
        Ok(())
    }

    /// The number of entries.
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Whether some entry's id differs from its position.
    #[inline]
    pub(crate) fn is_scattered(&self) -> bool {
        !self.ids.is_empty()
    }

    /// The number of different tokens.
    pub fn distinct(&self) -> usize {
        self.compact.as_ref().map_or_else(|| self.by_token().len(), |index| index.len)
    }

    /// Whether there are no entries.
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// The highest id, if there is any entry.
    pub fn highest_id(&self) -> Option<u32> {
        self.highest_id
    }

    /// The size in bytes of the longest token.
    pub(crate) fn longest(&self) -> usize {
        self.longest
    }

    /// The token and id of the entry at `position`.
    #[inline]
    pub fn entry(&self, position: u32) -> (&str, u32) {
        (self.token_at(position), self.id_at(position))
    }

    /// The position of the entry for `token`.
    #[inline]
    pub fn position(&self, token: &str) -> Option<u32> {
        if let Some(index) = &self.compact {
            return index
                .find(token, |at| (at as usize) < self.len() && self.token_at(at) == token);
        }
        let index = self.by_token();
        index.find(index.probe(token), |position| self.token_at(position) == token)
    }

    /// The position of each token. For many tokens, this is quicker than asking for each.
    pub fn positions<'a>(
        &'a self,
        mut tokens: impl Iterator<Item = &'a str>,
    ) -> impl Iterator<Item = Option<u32>> {
        let (index, mut waiting) = (self.by_token(), VecDeque::with_capacity(BATCH));
        std::iter::from_fn(move || {
            if waiting.is_empty() {
                waiting
                    .extend(tokens.by_ref().take(BATCH).map(|token| (token, index.probe(token))));
            }
            let (token, probe) = waiting.pop_front()?;
            Some(index.find(probe, |position| self.token_at(position) == token))
        })
    }

    /// The id of `token`.
    #[inline]
    pub fn id(&self, token: &str) -> Option<u32> {
        self.position(token).map(|position| self.id_at(position))
    }

    /// The token with this id: the first, if several share it.
    #[inline]
    pub fn token(&self, id: u32) -> Option<&str> {
        let position = if self.is_scattered() { self.find_scattered(id)? } else { id };
        ((position as usize) < self.len()).then(|| self.entry(position).0)
    }

    /// Each token with its id, in the order given.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, u32)> + Clone {
        (0..self.len() as u32).map(|position| self.entry(position))
    }

    /// Each entry, in order of id.
    pub fn sorted(&self) -> impl Iterator<Item = (&str, u32)> + Clone {
        let order = self.is_scattered().then(|| self.positions_by_id());
        (0..self.len()).map(move |rank| self.entry(order.map_or(rank as u32, |order| order[rank])))
    }

    /// Each different token with the id that a look-up finds, in order of id.
    pub fn sorted_distinct(&self) -> impl Iterator<Item = (&str, u32)> + Clone {
        let repeats = self.distinct() < self.len();
        self.sorted().filter(move |&(token, id)| !repeats || self.id(token) == Some(id))
    }

    #[inline]
    fn token_at(&self, position: u32) -> &str {
        token_at(&self.text, &self.ends, position)
    }

    #[inline]
    fn id_at(&self, position: u32) -> u32 {
        self.ids.get(position as usize).copied().unwrap_or(position)
    }

    #[inline]
    fn by_token(&self) -> &Index {
        self.by_token.get_or_make(|| self.index(self.len()))
    }

    fn index(&self, capacity: usize) -> Index {
        let (mut index, mut waiting) = (Index::with_capacity(capacity), Vec::with_capacity(BATCH));
        for start in (0..self.len() as u32).step_by(BATCH) {
            let batch = (start..self.len() as u32).take(BATCH);
            waiting.extend(batch.map(|position| (position, index.probe(self.token_at(position)))));
            for (position, probe) in waiting.drain(..) {
                index.insert(probe, position, |old| self.token_at(old) == self.token_at(position));
            }
        }
        index
    }

    fn positions_by_id(&self) -> &[u32] {
        self.by_id.get_or_make(|| {
            let mut positions: Vec<u32> = (0..self.len() as u32).collect();
            positions.sort_by_key(|&position| self.ids[position as usize]);
            positions
        })
    }

    fn find_scattered(&self, id: u32) -> Option<u32> {
        let id_at = |position: &u32| self.ids[*position as usize];
        let sorted = self.positions_by_id();
        // Entries are often out of order while the ids still have no holes.
        if let Some(position) = sorted.get(id as usize).filter(|position| id_at(position) == id)
            && (id == 0 || id_at(&sorted[id as usize - 1]) != id)
        {
            return Some(*position);
        }
        sorted.get(sorted.partition_point(|p| id_at(p) < id)).copied().filter(|p| id_at(p) == id)
    }
}

#[inline]
fn token_at<'a>(text: &'a str, ends: &[u32], position: u32) -> &'a str {
    let start = position.checked_sub(1).map_or(0, |before| ends[before as usize]);
    &text[start as usize..ends[position as usize] as usize]
}

impl<S: AsRef<str>> FromIterator<(S, u32)> for Vocab {
    fn from_iter<I: IntoIterator<Item = (S, u32)>>(entries: I) -> Self {
        let mut vocab = Self::default();
        for (token, id) in entries {
            vocab.push(token.as_ref(), id);
        }
        vocab
    }
}

impl Stored for Vocab {
    fn write(&self, out: &mut Writer) {
        out.array(self.text.as_bytes());
        out.array(&self.ends);
        out.array(&self.ids);
    }

    fn read(input: &mut Reader) -> Option<Self> {
        let (text, ends, ids) = (input.text()?, input.array::<u32>()?, input.array::<u32>()?);
        let (mut start, mut longest) = (0, 0);
        for end in ends.iter().map(|&end| end as usize) {
            longest = longest.max(end.checked_sub(start).filter(|_| text.is_char_boundary(end))?);
            start = end;
        }
        let highest_id = ids.iter().copied().max().or((ends.len() as u32).checked_sub(1));
        let is_whole = start == text.len() && (ids.is_empty() || ids.len() == ends.len());
        (is_whole && ends.len() <= MAX_VOCABULARY).then(|| Self {
            text,
            ends,
            ids,
            highest_id,
            longest,
            ..Self::default()
        })
    }
}

impl std::fmt::Debug for Vocab {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Vocab({} tokens)", self.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn look_ups_find_the_last_entry_as_a_plain_map_does() {
        let random = &mut fastrand::Rng::with_seed(0);
        // Tokens of every length that differ in one byte, which a key must not overlook.
        let mut token = || {
            let (len, odd) = (random.usize(..20), random.usize(..20));
            let other = random.choice(['\0', 'b', 'c']).unwrap();
            (0..len).map(|at| if at == odd { other } else { 'a' }).collect::<String>()
        };
        let (mut grown, mut plain) = (Vocab::default(), std::collections::HashMap::new());
        for id in 0..600 {
            let (new, asked) = (token(), token());
            grown.push(&new, id);
            plain.insert(new, id);
            assert_eq!(grown.id(&asked), plain.get(&asked).copied());
        }
        let (at_once, asked) = (Vocab::from_iter(grown.iter()), [(); 900].map(|()| token()));
        let found = at_once.positions(asked.iter().map(String::as_str));
        assert!(found.eq(asked.iter().map(|token| plain.get(token).copied())));
        assert_eq!([grown.distinct(), at_once.distinct()], [plain.len(); 2]);
    }

    #[test]
    fn entries_are_sorted_only_if_no_token_repeats() {
        let sorted = |entries: &[(&str, u32)]| Vocab::from_iter(entries.to_vec()).into_id_order();
        assert!(sorted(&[("a", 1), ("b", 0)]).iter().eq([("b", 0), ("a", 1)]));
        assert_eq!(sorted(&[("a", 1), ("a", 0)]).id("a"), Some(0));
    }
}
