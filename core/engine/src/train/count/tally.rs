//! One thread's count of the commonest short words, in a table that fits the processor's cache.
//!
//! Whatever the table pushes out, and every long word, is spelled for the model and queued for the
//! shared counts. In natural text that is about one word in ten.

use bytemuck::Zeroable;

use super::counts::{Queue, Shared};
use crate::cache::key::{GROUP, Key, Keys, SHORT};
use crate::encode::{Found, WordSplitter};
use crate::machine::memory;
use crate::{Error, Result};

const BUCKET_BITS: u32 = 14;
const WAYS: usize = 3;
/// The table is emptied after this many words, so that it follows a corpus whose language changes,
/// and no count in it overflows.
const LIFETIME: usize = 1 << 24;

#[derive(Clone, Copy, Zeroable)]
#[repr(align(64))]
struct Bucket {
    keys: [Key; WAYS],
    counts: [u32; WAYS],
}

/// How words are spelled, and where they go then.
#[derive(Clone, Copy)]
pub(super) struct Outlet<'a, 'b> {
    pub splitter: &'a WordSplitter,
    pub shared: &'a Shared<'b>,
}

pub(super) struct Tally {
    buckets: Box<[Bucket]>,
    keys: Keys,
    age: usize,
    spelled: String,
    queue: Queue,
    /// The first failure to spell a word. Keeping it here spares every word a check.
    fault: Option<Error>,
}

impl Default for Tally {
    fn default() -> Self {
        Self {
            buckets: memory::zeroed(1 << BUCKET_BITS),
            keys: Keys::default(),
            age: 0,
            spelled: String::new(),
            queue: Queue::default(),
            fault: None,
        }
    }
}

impl Tally {
    pub fn count(&mut self, found: Found, outlet: Outlet) {
        match found {
            Found::Words(text, words) => {
                words.chunks(GROUP).for_each(|words| self.count_group(text, words, outlet));
            }
            Found::Added(token) => self.queue.push(token, 1, outlet.shared),
        }
        if self.age >= LIFETIME {
            self.empty(outlet);
        }
    }

    /// Fails if some word could not be spelled.
    pub fn check(&mut self) -> Result<()> {
        self.fault.take().map_or(Ok(()), Err)
    }

    /// Hands over everything.
    pub fn finish(mut self, outlet: Outlet) -> Result<()> {
        self.empty(outlet);
        self.queue.flush(outlet.shared);
        self.check()
    }

    /// A new word takes the place of the rarest in its bucket.
    fn count_group(&mut self, text: &[u8], words: &[[u32; 2]], outlet: Outlet) {
        let place = |key: Key| (key.hash() >> (u64::BITS - BUCKET_BITS)) as usize;
        self.age += words.len();
        self.keys.make(text, words);
        (0..words.len()).for_each(|at| memory::prefetch(&self.buckets, place(self.keys.get(at))));
        for (at, &[start, end]) in words.iter().enumerate() {
            let key = self.keys.get(at);
            let Bucket { keys, counts } = &mut self.buckets[place(key)];
            // Which way holds a word cannot be predicted, so it is found without a branch.
            let ways = (0..WAYS).fold(0_u32, |ways, way| ways | u32::from(keys[way] == key) << way);
            if (end - start) as usize > SHORT {
                self.pass_on(&text[start as usize..end as usize], 1, outlet);
            } else if let Some(count) = counts.get_mut(ways.trailing_zeros() as usize) {
                *count += 1;
            } else {
                let way = (0..WAYS).min_by_key(|&way| counts[way]).unwrap_or(0);
                let (old, count) = (keys[way], counts[way]);
                (keys[way], counts[way]) = (key, 1);
                self.evict(old, count, outlet);
            }
        }
    }

    fn empty(&mut self, outlet: Outlet) {
        self.age = 0;
        for index in 0..self.buckets.len() {
            let bucket = std::mem::replace(&mut self.buckets[index], Bucket::zeroed());
            (0..WAYS).for_each(|way| self.evict(bucket.keys[way], bucket.counts[way], outlet));
        }
    }

    fn evict(&mut self, key: Key, count: u32, outlet: Outlet) {
        if count > 0 {
            self.pass_on(key.word(&mut Default::default()), count.into(), outlet);
        }
    }

    #[inline(never)]
    fn pass_on(&mut self, word: &[u8], count: u64, Outlet { splitter, shared }: Outlet) {
        let push = |word: &str| self.queue.push(word, count, shared);
        if let Err(error) = splitter.spell(word, &mut self.spelled, push) {
            self.fault.get_or_insert(error);
        }
    }
}
