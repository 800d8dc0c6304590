//! Tokens that are matched in the text itself, ahead of the model.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use super::Vocab;
use crate::machine::lazy::GetOrMake;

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

/// The added tokens of one tokenizer, by id. Clones share them until one is edited.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AddedTokens(Arc<Entries>);

#[derive(Clone, Debug, Default)]
struct Entries {
    /// By id, and then in the order of adding: an id has several if the model gives it several names.
    /// Beside each is whether it [`is_special`](AddedTokens::is_special).
    tokens: BTreeMap<(u32, usize), (AddedToken, bool)>,
    /// The id of each content, and that same answer. Encoding does not need it, so it is made late.
    by_content: OnceLock<foldhash::HashMap<String, (u32, bool)>>,
    longest: usize,
}

impl PartialEq for Entries {
    fn eq(&self, other: &Self) -> bool {
        self.tokens == other.tokens
    }
}

impl Eq for Entries {}

impl AddedTokens {
    /// Adds `token`, or replaces its flags. Returns whether anything changed.
    pub fn add(&mut self, token: AddedToken, vocab: &Vocab) -> bool {
        if token.content.is_empty() || self.has(&token) {
            return false;
        }
        let known = self.id(&token.content);
        let fresh = self.highest_id().max(vocab.highest_id()).map_or(0, |id| id.saturating_add(1));
        self.insert(known.or_else(|| vocab.id(&token.content)).unwrap_or(fresh), token, vocab);
        true
    }

    /// Whether `token` is there, with these very flags.
    pub(crate) fn has(&self, token: &AddedToken) -> bool {
        self.id(&token.content).is_some_and(|id| self.sharing(id).any(|other| other == token))
    }

    /// Adds `token` under an id that the caller chose.
    pub(crate) fn insert(&mut self, id: u32, token: AddedToken, vocab: &Vocab) {
        let names_it = |token: &AddedToken| vocab.id(&token.content) == Some(id);
        let stays = |other: &AddedToken| {
            other.content != token.content && names_it(other) && names_it(&token)
        };
        let place = self.sharing(id).take_while(|other| stays(other)).count();
        let is_special = self.is_special(&token.content) | token.special;
        let Entries { tokens, by_content, longest } = Arc::make_mut(&mut self.0);
        if let Some(by_content) = by_content.get_mut() {
            by_content.insert(token.content.clone(), (id, is_special));
        }
        *longest = token.content.len().max(*longest);
        tokens.insert((id, place), (token, is_special));
    }

    /// From what [`entries`](Self::entries) gave.
    pub(crate) fn restore(entries: impl Iterator<Item = (u32, AddedToken, bool)>) -> Self {
        let (mut last, mut longest) = (None, 0);
        let tokens = BTreeMap::from_iter(entries.map(|(id, token, is_special)| {
            let place = last.filter(|&(last, _)| last == id).map_or(0, |(_, place)| place + 1);
            longest = token.content.len().max(longest);
            (*last.insert((id, place)), (token, is_special))
        }));
        Self(Arc::new(Entries { tokens, by_content: OnceLock::new(), longest }))
    }

    fn sharing(&self, id: u32) -> impl DoubleEndedIterator<Item = &AddedToken> {
        self.0.tokens.range((id, 0)..=(id, usize::MAX)).map(|(_, (token, _))| token)
    }

    fn find(&self, content: &str) -> Option<(u32, bool)> {
        let entry =
            |(id, token, special): (_, &AddedToken, _)| (token.content.clone(), (id, special));
        self.0.by_content.get_or_make(|| self.entries().map(entry).collect()).get(content).copied()
    }

    /// The id of the added token with this content.
    pub fn id(&self, content: &str) -> Option<u32> {
        self.find(content).map(|(id, _)| id)
    }

    /// The added token with this id: the last that was added, if several share it.
    pub fn get(&self, id: u32) -> Option<&AddedToken> {
        self.sharing(id).next_back()
    }

    /// Whether `content` was ever added as special. As in the reference, adding it again as an
    /// ordinary token changes its flags and not this answer.
    pub fn is_special(&self, content: &str) -> bool {
        self.find(content).is_some_and(|(_, is_special)| is_special)
    }

    /// No token has more bytes than this.
    pub(crate) fn longest(&self) -> usize {
        self.0.longest
    }

    /// The highest id, if there is any token.
    pub fn highest_id(&self) -> Option<u32> {
        self.0.tokens.keys().next_back().map(|&(id, _)| id)
    }

    /// Each token with its id, in order of id.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (u32, &AddedToken)> {
        self.entries().map(|(id, token, _)| (id, token))
    }

    /// The same, with whether each [`is_special`](Self::is_special).
    pub(crate) fn entries(&self) -> impl ExactSizeIterator<Item = (u32, &AddedToken, bool)> {
        self.0.tokens.iter().map(|(&(id, _), (token, is_special))| (id, token, *is_special))
    }
}
