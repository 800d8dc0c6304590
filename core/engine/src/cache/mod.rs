//! The tokens of the words that a model has met, which all its threads share.
//!
//! A short word's slot has its [key](key) and up to four tokens, so the usual look-up reads half a
//! cache line and nothing else. Other results are [records](record) in an arena. A long word's
//! record holds its bytes, which are compared.
//!
//! A [`Table`] never changes an entry. When it is full, one thread puts a larger copy in its place,
//! while the others go on reading it. After the largest comes an empty one. Nobody ever waits.

pub(crate) mod entry;
pub(crate) mod key;
pub(crate) mod record;
mod table;

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use arc_swap::{ArcSwap, Guard};

use self::entry::{Entry, ID_MASK, Record};
use self::key::{Key, SHORT};
use self::table::Load;
pub use self::table::{Glance, Table};
use crate::Result;
use crate::stages::model::Token;

/// The longest word that is kept.
pub const LONGEST: usize = 255;

/// The sizes that a table comes in. The last takes 96 MB with its arena.
const SLOTS: [usize; 7] = [1 << 9, 1 << 11, 1 << 13, 1 << 15, 1 << 17, 1 << 19, 1 << 21];

pub struct Cache {
    table: ArcSwap<Table>,
    /// The process in which a thread is replacing the table. A forked child has no such thread.
    renewer: AtomicU32,
}

/// The table of the moment. It stays whole for as long as it is held.
pub type Snapshot = Guard<Arc<Table>>;

/// Words on their way into a cache.
#[derive(Default)]
pub struct Additions {
    /// A record's place counts from the start of `records`.
    entries: Vec<(Key, Entry)>,
    records: Vec<u64>,
}

impl Additions {
    /// Lists a word, unless its tokens are too odd to keep. Gives its entry if that is inline.
    /// Tokens with the id `verbatim` are kept out of line.
    #[inline(always)]
    pub fn push(
        &mut self,
        key: Key,
        word: &[u8],
        tokens: &[Token],
        verbatim: Option<u32>,
    ) -> Option<Entry> {
        let (mut end, mut is_usual) = (0, tokens.len() <= LONGEST + 1);
        let mut fits = word.len() <= SHORT && (1..=4).contains(&tokens.len());
        for token in tokens {
            is_usual &= (token.id <= ID_MASK) & (token.start == end);
            fits &= Some(token.id) != verbatim;
            end = token.end;
        }
        if !is_usual || end as usize > word.len() {
            return None;
        }
        if fits {
            let entry = Entry::of_tokens(tokens);
            self.entries.push((key, entry));
            return Some(entry);
        }
        let record = Record { start: self.records.len() as u32, count: tokens.len() as u32 };
        record::write(word, tokens, &mut self.records);
        // Indents are few and frequent, so their records are at hand without a prefetch.
        let is_indent = word.trim_ascii().is_empty();
        self.entries.push((if is_indent { key } else { key.flagged() }, record.into()));
        None
    }

    fn load(&self) -> Load {
        Load { words: self.entries.len(), records: self.records.len() }
    }
}

impl Cache {
    pub fn new() -> Result<Self> {
        Ok(Self { table: ArcSwap::from_pointee(Table::new(SLOTS[0])?), renewer: 0.into() })
    }

    #[inline(always)]
    pub fn snapshot(&self) -> Snapshot {
        self.table.load()
    }

    /// Takes the `additions`, which `table` lacked. They are lost if another thread is just making
    /// room, or if there is no memory for more.
    #[inline(always)]
    pub fn add(&self, table: &Table, additions: &mut Additions) {
        if !additions.entries.is_empty() && !table.add(additions) {
            self.renew(additions);
        }
        additions.entries.clear();
        additions.records.clear();
    }

    #[cold]
    fn renew(&self, additions: &Additions) {
        let process = std::process::id();
        if self.renewer.swap(process, Ordering::Acquire) == process {
            return;
        }
        let table = self.snapshot();
        if !table.add(additions)
            && let Ok(roomy) = successor(&table, additions.load())
        {
            roomy.add(additions);
            self.table.store(roomy.into());
        }
        self.renewer.store(0, Ordering::Release);
    }
}

/// What takes the place of a table that has no room for `more`.
fn successor(table: &Table, more: Load) -> Result<Table> {
    let Load { words, records } = table.load();
    let both = Load { words: words + more.words, records: records + more.records };
    match SLOTS.into_iter().find(|&slots| slots > table.slots() && both.fits(slots)) {
        Some(slots) => table.grown(slots),
        // The old table is still in use, so the new one starts a size smaller.
        None => Table::new(SLOTS[SLOTS.len() - 2]),
    }
}

#[cfg(test)]
mod tests {
    use super::entry::Place;
    use super::*;

    fn word_and_tokens(number: u32) -> (Vec<u8>, Vec<Token>) {
        let word = format!("{number},").repeat(1 + number as usize % 4).into_bytes();
        let token = |at| Token { id: number + at, start: at, end: at + 1 };
        let count = (1 + number % 7).min(word.len() as u32);
        (word, (0..count).map(token).collect())
    }

    fn key(word: &[u8]) -> Key {
        Key::new(word, [0, word.len() as u32])
    }

    fn add(cache: &Cache, numbers: std::ops::Range<u32>) {
        let mut additions = Additions::default();
        for (word, tokens) in numbers.map(word_and_tokens) {
            additions.push(key(&word), &word, &tokens, None);
        }
        cache.add(&cache.snapshot(), &mut additions);
    }

    /// Whether the cache has the word, which it must then have right.
    fn has(cache: &Cache, number: u32) -> bool {
        let (table, (word, tokens)) = (cache.snapshot(), word_and_tokens(number));
        let Some(entry) = table.get(key(&word)) else { return false };
        match entry.place() {
            Place::Record(record) => {
                let (recorded, mut ids) = (table.read(record), Vec::new());
                recorded.push_ids(&mut ids);
                assert!(ids.into_iter().eq(tokens.iter().map(|token| token.id)));
                assert!(recorded.tokens().eq(tokens));
                assert!(word.len() <= SHORT || recorded.is_of(&word));
            }
            _ => assert!(entry.inline().unwrap().tokens().eq(tokens)),
        }
        true
    }

    #[test]
    fn it_keeps_its_words_as_it_grows_and_starts_again_at_its_bound() {
        let (cache, mut sizes) = (Cache::new().unwrap(), Vec::new());
        for start in (0..1_200_000).step_by(200) {
            add(&cache, start..start + 200);
            assert!(has(&cache, start) || has(&cache, start + 1));
            sizes.push(cache.snapshot().slots());
            assert!(start > 900_000 || has(&cache, start / 100));
        }
        sizes.dedup();
        assert_eq!(sizes[sizes.len() - 3..], [1 << 19, 1 << 21, 1 << 19]);
    }

    #[test]
    fn threads_find_what_others_added_and_never_half_an_entry() {
        let cache = &Cache::new().unwrap();
        let work = |first: u32| {
            for start in (10 * first..100_000).step_by(40) {
                add(cache, start..start + 10);
                (start..start + 40).for_each(|number| _ = has(cache, number));
            }
        };
        std::thread::scope(|scope| (0..4).for_each(|first| _ = scope.spawn(move || work(first))));
        assert!((0..100_000).filter(|&number| has(cache, number)).count() > 10_000);
    }

    #[test]
    fn a_record_is_not_taken_for_another_long_word() {
        let (cache, (mut word, _)) = (Cache::new().unwrap(), word_and_tokens(123_455));
        add(&cache, 123_455..123_456);
        let table = cache.snapshot();
        let recorded = table.read(table.get(key(&word)).unwrap().as_record());
        for at in 0..word.len() {
            word[at] ^= 1;
            assert!(!recorded.is_of(&word));
            word[at] ^= 1;
        }
    }
}
