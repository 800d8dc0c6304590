//! WordPiece: the longest token at each step, or the unknown token for the whole word.

use std::sync::Arc;

use super::spelling::{Letter, letter_start};
use super::{Token, unknown_id};
use crate::text::trie::{Cursor, LongKeys, LongMatches, Trie};
use crate::{Result, spec};

pub struct WordPiece {
    spec: spec::WordPiece,
    pub trie: Arc<Trie>,
    /// The place in the trie just past the continuing-subword prefix.
    continuation: Option<Cursor>,
    /// The tokens from there, since those are sought at many places in a word.
    long_continuations: LongKeys,
}

impl WordPiece {
    /// `trie` has all the tokens.
    pub fn new(spec: &spec::WordPiece, trie: Arc<Trie>) -> Result<Self> {
        let mut prefix = spec.continuing_subword_prefix.chars();
        let continuation = prefix.try_fold(trie.root(), |at, c| trie.step(at, c.into()));
        let continuations = spec.vocab.iter().filter_map(|(token, id)| {
            let rest = token.strip_prefix(spec.continuing_subword_prefix.as_str())?;
            Some((rest.chars().map(u32::from), id))
        });
        let long_continuations = LongKeys::new(continuations)?;
        Ok(Self { spec: spec.clone(), trie, continuation, long_continuations })
    }

    pub fn encode(&self, letters: &[Letter], tokens: &mut Vec<Token>) -> Result<()> {
        let first = tokens.len();
        let fits = letters.len() <= self.spec.max_input_chars_per_word;
        if !fits || self.spell_out(letters, tokens).is_none() {
            let id = unknown_id(&self.spec.vocab, &self.spec.unk_token)?;
            tokens.truncate(first);
            tokens.push(Token { id, start: 0, end: letter_start(letters, letters.len()) });
        }
        Ok(())
    }

    fn spell_out(&self, letters: &[Letter], tokens: &mut Vec<Token>) -> Option<()> {
        let (mut at, known) = (0, &mut LongMatches::default());
        while at < letters.len() {
            let rest = letters[at..].iter().map(|letter| letter.c.into());
            let (id, len) = match at {
                0 => self.trie.longest(self.trie.root(), rest),
                _ => self.long_continuations.longest(&self.trie, self.continuation?, rest, known),
            }?;
            tokens.push(Token {
                id,
                start: letter_start(letters, at),
                end: letters[at + len - 1].end,
            });
            at += len;
        }
        Some(())
    }
}
