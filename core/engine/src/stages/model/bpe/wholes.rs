//! A quick test for words that are certainly not tokens.
//!
//! With `ignore_merges`, every word is first looked up whole. Nearly all that miss the word cache
//! are not in the vocabulary, and this says so without spelling them or touching it.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;

use crate::machine::memory;
use crate::spec::Vocab;
use crate::stages::model::Spelling;

/// A Bloom filter of the tokens as they stand in text, with all of a token's bits in one word.
pub struct Wholes {
    words: Box<[u32]>,
    hasher: RandomState,
}

/// A word of the filter, and the bits to look for in it.
#[derive(Clone, Copy)]
pub struct Question(usize, u32);

impl Wholes {
    pub fn new(vocab: &Vocab, spelling: Spelling) -> Self {
        let words = vec![0; (vocab.len() / 2).next_power_of_two()].into();
        let (mut this, mut text) = (Self { words, hasher: RandomState::default() }, Vec::new());
        for (token, _) in vocab.iter() {
            spelling.unspell(token, &mut text);
            let Question(index, bits) = this.place(&text);
            this.words[index] |= bits;
        }
        this
    }

    /// Starts on the test of a word, so that it is quick by the time of [`may_have`](Self::may_have).
    #[inline(always)]
    pub fn ask(&self, word: &[u8]) -> Question {
        let question = self.place(word);
        memory::prefetch_far(&self.words, question.0);
        question
    }

    #[inline(always)]
    pub fn may_have(&self, Question(index, bits): Question) -> bool {
        self.words[index] & bits == bits
    }

    #[inline(always)]
    fn place(&self, word: &[u8]) -> Question {
        let hash = self.hasher.hash_one(word);
        let bit = |shift: u32| 1 << ((hash >> shift) % 32);
        Question(hash as usize & (self.words.len() - 1), bit(40) | bit(48) | bit(56))
    }
}
