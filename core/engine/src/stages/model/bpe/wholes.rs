//! A quick test for words that are certainly not tokens.
//!
//! With `ignore_merges`, every word is first looked up whole. Nearly all that miss the word cache
//! are not in the vocabulary, and this says so without spelling them or touching it.

use crate::machine::memory;
use crate::spec::Vocab;
use crate::stages::model::Spelling;
use crate::tables::{Reader, Stored, Table, Writer, hash_bytes};

/// A Bloom filter of the tokens as they stand in text, with all of a token's bits in one word.
pub struct Wholes {
    words: Table<u32>,
    seed: u64,
}

/// A word of the filter, and the bits to look for in it.
#[derive(Clone, Copy)]
pub struct Question(usize, u32);

impl Wholes {
    pub fn new(vocab: &Vocab, spelling: Spelling, seed: u64) -> Self {
        let (mut words, mut text) = (vec![0; (vocab.len() / 2).next_power_of_two()], Vec::new());
        for (token, _) in vocab.iter() {
            spelling.unspell(token, &mut text);
            let Question(index, bits) = place(&words, seed, &text);
            words[index] |= bits;
        }
        Self { words: words.into(), seed }
    }

    pub fn is_sound(&self) -> bool {
        self.words.len().is_power_of_two()
    }

    /// Starts on the test of a word, so that it is quick by the time of [`may_have`](Self::may_have).
    #[inline(always)]
    pub fn ask(&self, word: &[u8]) -> Question {
        let question = place(&self.words, self.seed, word);
        memory::prefetch_far(&self.words, question.0);
        question
    }

    #[inline(always)]
    pub fn may_have(&self, Question(index, bits): Question) -> bool {
        self.words[index] & bits == bits
    }
}

#[inline(always)]
fn place(filter: &[u32], seed: u64, word: &[u8]) -> Question {
    let hash = hash_bytes(seed, word);
    let bit = |shift: u32| 1 << ((hash >> shift) % 32);
    Question(hash as usize & (filter.len() - 1), bit(40) | bit(48) | bit(56))
}

impl Stored for Wholes {
    fn write(&self, out: &mut Writer) {
        out.array(&self.words);
        out.value(&self.seed);
    }

    fn read(input: &mut Reader) -> Option<Self> {
        Some(Self { words: input.array()?, seed: input.value()? })
    }
}
