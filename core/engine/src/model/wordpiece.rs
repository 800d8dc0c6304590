//! WordPiece: the longest token at each step, or the unknown token for the whole word.

use super::spelling::{Letter, letter_start};
use super::{Piece, unknown_id};
use crate::trie::{Cursor, Trie};
use crate::{Result, spec};

pub struct WordPiece {
    spec: spec::WordPiece,
    trie: Trie,
    /// The place in the trie just past the continuing-subword prefix.
    continuation: Option<Cursor>,
}

impl WordPiece {
    pub fn new(spec: &spec::WordPiece) -> Result<Self> {
        let tokens = spec.vocab.iter().map(|(token, id)| (token.chars().map(u32::from), id));
        let trie = Trie::new(tokens)?;
        let mut prefix = spec.continuing_subword_prefix.chars();
        let continuation = prefix.try_fold(trie.root(), |at, c| trie.step(at, c.into()));
        Ok(Self { spec: spec.clone(), trie, continuation })
    }

    pub fn encode(&self, letters: &[Letter], pieces: &mut Vec<Piece>) -> Result<()> {
        let first = pieces.len();
        let fits = letters.len() <= self.spec.max_input_chars_per_word;
        if !fits || self.spell_out(letters, pieces).is_none() {
            let id = unknown_id(&self.spec.vocab, &self.spec.unk_token)?;
            pieces.truncate(first);
            pieces.push(Piece { id, start: 0, end: letter_start(letters, letters.len()) });
        }
        Ok(())
    }

    fn spell_out(&self, letters: &[Letter], pieces: &mut Vec<Piece>) -> Option<()> {
        let (mut at, mut from) = (0, Some(self.trie.root()));
        while at < letters.len() {
            let (id, len) = self.trie.longest(from?, letters[at..].iter().map(|l| l.c.into()))?;
            pieces.push(Piece {
                id,
                start: letter_start(letters, at),
                end: letters[at + len - 1].end,
            });
            (at, from) = (at + len, self.continuation);
        }
        Some(())
    }
}
