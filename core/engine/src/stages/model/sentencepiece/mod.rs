//! What SentencePiece's models have in common.
//!
//! SentencePiece takes a text whole, so two things reach from one word into the next: Unigram's
//! sum, and a run of unknown characters, which is one token. A word that either could change is
//! encoded each time that it occurs, with a [`Carry`].

mod merge;
mod symbols;

pub use symbols::{Scratch, Symbols};

use super::spelling::{Letter, letter_start};
use super::{Token, fallback_positions};
use crate::spec::{PieceRules, Vocab};
use crate::text::trie::NO_ID;
use crate::{Error, Result};

/// What the words so far mean for the next. An added token or a new text starts it afresh.
#[derive(Clone, Copy, Default)]
pub struct Carry {
    /// Unigram's score of the best path.
    pub sum: f32,
    /// Whether the last token is the unknown one.
    pub after_unknown: bool,
}

/// What a token is to the model.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Normal,
    UserDefined,
    Unused,
    /// A control token, a byte or the unknown token: no text spells it.
    Reserved,
}

/// The kind of each id.
pub struct Kinds(Vec<Kind>);

impl Kinds {
    pub fn new(rules: &PieceRules, unknown: Option<u32>) -> Self {
        let mut kinds = vec![Kind::Normal; rules.vocab_size];
        for (ids, kind) in [
            (&rules.user_defined[..], Kind::UserDefined),
            (&rules.unused, Kind::Unused),
            (&rules.control, Kind::Reserved),
            (&rules.byte, Kind::Reserved),
            (unknown.as_slice(), Kind::Reserved),
        ] {
            for &id in ids {
                kinds.get_mut(id as usize).into_iter().for_each(|slot| *slot = kind);
            }
        }
        Self(kinds)
    }

    pub fn of(&self, id: u32) -> Kind {
        self.0.get(id as usize).copied().unwrap_or(Kind::Reserved)
    }
}

/// What becomes of the characters that no token covers.
#[derive(Clone)]
pub struct Unknown {
    id: Option<u32>,
    /// The id of each byte's token, if it is to be those.
    bytes: Option<Box<[u32]>>,
}

impl Unknown {
    pub fn new(vocab: &Vocab, id: Option<u32>, byte_fallback: bool) -> Self {
        let positions = fallback_positions(vocab, byte_fallback);
        Self { id, bytes: positions.iter().map(|&at| Some(vocab.entry(at?).1)).collect() }
    }

    /// The token that stands for a whole run of them, if one does.
    pub fn run_id(&self) -> Option<u32> {
        self.id.filter(|_| self.bytes.is_none())
    }

    /// Adds the tokens of a word's `path`, whose spans count letters, and whose unknown stretches
    /// have [`NO_ID`].
    pub fn resolve(
        &self,
        letters: &[Letter],
        path: impl Iterator<Item = Token>,
        tokens: &mut Vec<Token>,
    ) -> Result<()> {
        let (first, place) = (tokens.len(), |index: u32| letter_start(letters, index as usize));
        for Token { id, start: from, end: to } in path {
            let (start, end) = (place(from), place(to));
            match (&self.bytes, self.id) {
                _ if id != NO_ID => tokens.push(Token { id, start, end }),
                (Some(bytes), _) => (from..to)
                    .for_each(|at| push_bytes(letters[at as usize], place(at), bytes, tokens)),
                (None, Some(id)) => match tokens[first..].last_mut() {
                    Some(last) if last.id == id => last.end = end,
                    _ => tokens.push(Token { id, start, end }),
                },
                (None, None) => {
                    let fault = "the text needs the unknown token, and the model has none";
                    return Err(Error::Encode(fault.to_owned()));
                }
            }
        }
        Ok(())
    }
}

/// Adds a token for each byte of `letter`, which is at `start` in its word.
fn push_bytes(Letter { c, end }: Letter, start: u32, ids: &[u32], tokens: &mut Vec<Token>) {
    let is_as_written = (end - start) as usize == c.len_utf8();
    for (byte, at) in c.encode_utf8(&mut [0; 4]).bytes().zip(start..) {
        let (start, end) = if is_as_written { (at, at + 1) } else { (start, end) };
        tokens.push(Token { id: ids[usize::from(byte)], start, end });
    }
}
