//! A quick test for words that are certainly not tokens.
//!
//! With `ignore_merges`, every word is first looked up whole. Nearly all that miss the word cache
//! are not in the vocabulary, and this says so without spelling them or touching it.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;

use crate::model::Spelling;
use crate::spec::Vocab;

/// A Bloom filter of the tokens as they stand in text, with all of a token's bits in one word.
pub struct Wholes {
    words: Box<[u32]>,
    hasher: RandomState,
}

impl Wholes {
    pub fn new(vocab: &Vocab, spelling: Spelling) -> Self {
        let words = vec![0; (vocab.len() / 2).next_power_of_two()].into();
        let (mut this, mut text) = (Self { words, hasher: RandomState::default() }, Vec::new());
        for (token, _) in vocab.iter() {
            spelling.unspell(token, &mut text);
            let (index, bits) = this.place(&text);
            this.words[index] |= bits;
        }
        this
    }

    #[inline(always)]
    pub fn may_have(&self, word: &[u8]) -> bool {
        let (index, bits) = self.place(word);
        self.words[index] & bits == bits
    }

    #[inline(always)]
    fn place(&self, word: &[u8]) -> (usize, u32) {
        let hash = self.hasher.hash_one(word);
        let bit = |shift: u32| 1 << ((hash >> shift) % 32);
        (hash as usize & (self.words.len() - 1), bit(40) | bit(48) | bit(56))
    }
}
