//! A model's tokens and their ids, in one arena.
//!
//! Tokens are compared as bytes. Entries keep the order in which they were given; ids may have
//! holes or repeat, as they do in real files.

use std::hash::BuildHasher;
use std::sync::OnceLock;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

/// Tokens and their ids.
#[derive(Clone, Default)]
pub struct Vocab {
    text: String,
    /// Where each entry's token ends in `text`. It starts where the one before ends.
    ends: Vec<u32>,
    ids: Vec<u32>,
    highest_id: Option<u32>,
    /// Whether some entry's id differs from its position.
    scattered: bool,
    by_token: HashTable<u32>,
    hasher: RandomState,
    /// Positions sorted by id, built on first use and only for scattered ids.
    by_id: OnceLock<Vec<u32>>,
}

impl Vocab {
    /// Appends an entry. If the token was there already, look-ups now find the new entry.
    pub fn push(&mut self, token: &str, id: u32) {
        let position = self.ids.len() as u32;
        self.text.push_str(token);
        self.ends.push(self.text.len() as u32);
        self.ids.push(id);
        self.highest_id = self.highest_id.max(Some(id));
        self.scattered |= id != position;
        self.by_id.take();

        let Self { text, ends, by_token, hasher, .. } = self;
        let at = |position: &u32| token_at(text, ends, *position);
        let rehash = |position: &u32| hasher.hash_one(at(position));
        by_token.entry(hasher.hash_one(token), |old| at(old) == token, rehash).insert(position);
    }

    /// The number of entries.
    pub fn len(&self) -> usize {
        self.ids.len()
    }

    /// The number of different tokens.
    pub fn distinct(&self) -> usize {
        self.by_token.len()
    }

    /// Whether there are no entries.
    pub fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }

    /// The highest id, if there is any entry.
    pub fn highest_id(&self) -> Option<u32> {
        self.highest_id
    }

    /// The token and id of the entry at `position`.
    #[inline]
    pub fn entry(&self, position: u32) -> (&str, u32) {
        (token_at(&self.text, &self.ends, position), self.ids[position as usize])
    }

    /// The position of the entry for `token`.
    #[inline]
    pub fn position(&self, token: &str) -> Option<u32> {
        let is_token = |&position: &u32| token_at(&self.text, &self.ends, position) == token;
        self.by_token.find(self.hasher.hash_one(token), is_token).copied()
    }

    /// The id of `token`.
    #[inline]
    pub fn id(&self, token: &str) -> Option<u32> {
        self.position(token).map(|position| self.ids[position as usize])
    }

    /// The token with this id: the first, if several share it.
    #[inline]
    pub fn token(&self, id: u32) -> Option<&str> {
        let position = if self.scattered { self.find_scattered(id)? } else { id };
        ((position as usize) < self.len()).then(|| self.entry(position).0)
    }

    /// Each token with its id, in the order given.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, u32)> + Clone {
        (0..self.len() as u32).map(|position| self.entry(position))
    }

    /// Each entry, in order of id.
    pub fn sorted(&self) -> impl Iterator<Item = (&str, u32)> + Clone {
        let order = self.scattered.then(|| self.positions_by_id());
        (0..self.len()).map(move |rank| self.entry(order.map_or(rank as u32, |order| order[rank])))
    }

    /// Each different token with the id that a look-up finds, in order of id.
    pub fn sorted_distinct(&self) -> impl Iterator<Item = (&str, u32)> + Clone {
        let repeats = self.distinct() < self.len();
        self.sorted().filter(move |&(token, id)| !repeats || self.id(token) == Some(id))
    }

    fn positions_by_id(&self) -> &[u32] {
        self.by_id.get_or_init(|| {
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

impl std::fmt::Debug for Vocab {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Vocab({} tokens)", self.len())
    }
}
