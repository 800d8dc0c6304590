//! Tokens that are matched in the text itself, ahead of the model.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Vocab;

/// A token, and how it matches.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AddedToken {
    /// The text to match.
    pub content: String,
    /// Matches only between non-word characters.
    pub single_word: bool,
    /// Takes in the white space to its left.
    pub lstrip: bool,
    /// Takes in the white space to its right.
    pub rstrip: bool,
    /// Matches in normalized text, rather than in the input.
    pub normalized: bool,
    /// A control token: decoding may skip it, and encoding may treat it as text.
    pub special: bool,
}

impl AddedToken {
    /// A token with the usual flags: special tokens match the input, others normalized text.
    pub fn new(content: impl Into<String>, special: bool) -> Self {
        Self {
            content: content.into(),
            single_word: false,
            lstrip: false,
            rstrip: false,
            normalized: !special,
            special,
        }
    }
}

/// The added tokens of one tokenizer, by id.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AddedTokens {
    tokens: BTreeMap<u32, AddedToken>,
    ids: foldhash::HashMap<String, u32>,
}

impl AddedTokens {
    /// Adds `token`, or replaces its flags. Returns whether anything changed.
    pub fn add(&mut self, token: AddedToken, vocab: &Vocab) -> bool {
        let known = self.id(&token.content);
        if token.content.is_empty() || known.and_then(|id| self.get(id)) == Some(&token) {
            return false;
        }
        let highest = self.tokens.keys().next_back().copied().max(vocab.highest_id());
        let fresh = highest.map_or(0, |id| id.saturating_add(1));
        let id = known.or_else(|| vocab.id(&token.content)).unwrap_or(fresh);
        self.ids.insert(token.content.clone(), id);
        self.tokens.insert(id, token);
        true
    }

    /// The id of the added token with this content.
    pub fn id(&self, content: &str) -> Option<u32> {
        self.ids.get(content).copied()
    }

    /// The added token with this id.
    pub fn get(&self, id: u32) -> Option<&AddedToken> {
        self.tokens.get(&id)
    }

    /// Each token with its id, in order of id.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (u32, &AddedToken)> {
        self.tokens.iter().map(|(&id, token)| (id, token))
    }
}
