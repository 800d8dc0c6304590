//! Moving between characters, tokens, words and sequences.

use super::Encoding;

impl Encoding {
    /// The sequence that a token came from.
    pub fn token_to_sequence(&self, token: usize) -> Option<u32> {
        if self.sequences.is_empty() {
            // The reference also answers for the position after the last token.
            return (token <= self.len()).then_some(0);
        }
        self.sequences.iter().find(|(_, tokens)| tokens.contains(&token)).map(|(id, _)| *id)
    }

    /// The start and end of a token in its sequence.
    pub fn token_to_chars(&self, token: usize) -> Option<[u32; 2]> {
        self.token_to_sequence(token).filter(|_| token < self.len()).map(|_| self.offset(token))
    }

    /// The word that a token came from.
    pub fn token_to_word(&self, token: usize) -> Option<u32> {
        self.token_to_sequence(token).and(self.word(token))
    }

    /// The first token of a word, and the one after its last.
    pub fn word_to_tokens(&self, word: u32, sequence: u32) -> Option<[usize; 2]> {
        let so_far = self.sequence(sequence).take_while(|&token| self.word(token) <= Some(word));
        let mut tokens = so_far.filter(|&token| self.word(token) == Some(word));
        let first = tokens.next()?;
        Some([first, tokens.last().unwrap_or(first) + 1])
    }

    /// The start and end of a word in its sequence.
    pub fn word_to_chars(&self, word: u32, sequence: u32) -> Option<[u32; 2]> {
        let [first, end] = self.word_to_tokens(word, sequence)?;
        Some([self.offset(first)[0], self.offset(end - 1)[1]])
    }

    /// The first token that covers a position of a sequence.
    pub fn char_to_token(&self, position: u32, sequence: u32) -> Option<usize> {
        self.sequence(sequence).find(|&token| {
            let [start, end] = self.offset(token);
            (start..end).contains(&position)
        })
    }

    /// The word that covers a position of a sequence.
    pub fn char_to_word(&self, position: u32, sequence: u32) -> Option<u32> {
        self.token_to_word(self.char_to_token(position, sequence)?)
    }
}
