//! SentencePiece's BPE, character and word models.
//!
//! A list of merges gives the same tokens as SentencePiece's scores do, and far more quickly,
//! unless the word holds an *irregular* token: one that is user-defined or unused, that shares its
//! score with another, or that has a character which is no token itself.

use std::sync::Arc;

use super::merge::Row;
use super::{Kind, Kinds, Unknown};
use crate::Result;
use crate::spec::{self, PIECE_SPACE, PieceRules, Vocab};
use crate::stages::model::bpe::Bpe;
use crate::stages::model::spelling::Letter;
use crate::stages::model::{self, Spelling, WordTokens};
use crate::tables::Tables;
use crate::text::trie::Trie;

/// Space that is reused from word to word.
#[derive(Default)]
pub struct Scratch {
    /// For each word of a batch, whether the merges serve, and the tokens of those words.
    is_regular: Vec<bool>,
    merged: WordTokens,
    /// Where each letter starts in the spelled word, and where the last ends.
    starts: Vec<u32>,
    row: Row,
}

impl Scratch {
    /// About how much memory the longest word so far has left it with.
    pub fn bytes(&self) -> usize {
        self.row.bytes()
    }
}

pub struct Symbols {
    vocab: Arc<Vocab>,
    rules: Arc<PieceRules>,
    kinds: Kinds,
    spelling: Spelling,
    pub unknown: Unknown,
    /// `None` for a word model.
    letters: Option<ByLetters>,
}

/// What a model needs that starts from the letters of a word.
struct ByLetters {
    merges: Bpe,
    dropout: f32,
    irregular: Option<Trie>,
    user_defined: Trie,
}

impl Symbols {
    /// A word model.
    pub fn of_words(spec: &spec::WordLevel, rules: &Arc<PieceRules>, spelling: Spelling) -> Self {
        Self::new(&spec.vocab, rules, Some(&spec.unk_token), !rules.byte.is_empty(), spelling)
    }

    /// A BPE or character model.
    pub fn of_letters(
        spec: &spec::Bpe,
        rules: &Arc<PieceRules>,
        spelling: Spelling,
        earlier: Option<&Bpe>,
        tables: &mut Tables,
    ) -> Result<Self> {
        let this =
            Self::new(&spec.vocab, rules, spec.unk_token.as_deref(), spec.byte_fallback, spelling);
        let mut trie = |tokens: &dyn Fn() -> Vec<_>| {
            let build = |seed| Trie::of_tokens(tokens().into_iter().map(|token| (token, 0)), seed);
            tables.get(build, |trie| trie.is_sound(Some(0)))?.with_short_keys()
        };
        let user_defined =
            trie(&|| rules.user_defined.iter().filter_map(|&id| spec.vocab.token(id)).collect())?;
        let irregular = Some(trie(&|| this.irregular())?).filter(|trie| trie.depth() > 0);
        let regular = spec::Bpe { ignore_merges: false, fuse_unk: true, ..spec.clone() };
        let letters = ByLetters {
            merges: Bpe::new(&regular, spelling, earlier, tables)?,
            dropout: spec.dropout.unwrap_or(0.0),
            irregular,
            user_defined,
        };
        Ok(Self { letters: Some(letters), ..this })
    }

    fn new(
        vocab: &Arc<Vocab>,
        rules: &Arc<PieceRules>,
        unk_token: Option<&str>,
        byte_fallback: bool,
        spelling: Spelling,
    ) -> Self {
        let unk_id = unk_token.and_then(|token| vocab.id(token));
        let (kinds, unknown) =
            (Kinds::new(rules, unk_id), Unknown::new(vocab, unk_id, byte_fallback));
        let (vocab, rules) = (Arc::clone(vocab), Arc::clone(rules));
        Self { vocab, rules, kinds, spelling, unknown, letters: None }
    }

    fn irregular(&self) -> Vec<&str> {
        let is_letter = |token: &str| token.parse::<char>().is_ok();
        let letters: foldhash::HashSet<char> =
            self.vocab.iter().filter_map(|(token, _)| token.parse().ok()).collect();
        let (mut irregular, mut scored) = (Vec::new(), Vec::new());
        for (token, id) in self.vocab.iter() {
            match (self.kinds.of(id), self.rules.scores.get(id as usize)) {
                (Kind::Normal, Some(&score)) if !is_letter(token) => {
                    scored.push((score, token));
                    irregular.extend(token.chars().any(|c| !letters.contains(&c)).then_some(token));
                }
                (Kind::Normal, _) => {}
                (Kind::Reserved, _) if !is_letter(token) => {}
                _ => irregular.push(token),
            }
        }
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        let ties = scored.chunk_by(|a, b| a.0 == b.0).filter(|tie| tie.len() > 1);
        irregular.extend(ties.flatten().map(|(_, token)| token));
        irregular
    }

    /// What it does with regular words, unless this is a word model.
    pub fn merges(&self) -> Option<&Bpe> {
        self.letters.as_ref().map(|letters| &letters.merges)
    }

    /// The tokens that text may be made of, unless this is a word model.
    pub fn parts(&self) -> Option<impl Iterator<Item = &str>> {
        let spelled = self.vocab.iter().filter(|&(_, id)| self.kinds.of(id) != Kind::Reserved);
        self.letters.as_ref().map(|_| spelled.map(|(token, _)| token))
    }

    /// Adds the tokens of each of `words` to the scratch.
    pub fn encode<'a>(
        &self,
        words: impl Iterator<Item = &'a [u8]> + Clone,
        scratch: &mut model::Scratch,
    ) -> Result<()> {
        let mut own = std::mem::take(&mut scratch.symbols);
        own.is_regular.clear();
        own.is_regular
            .extend(words.clone().map(|word| self.is_regular(word, &mut scratch.letters)));
        if let Some(ByLetters { merges, .. }) = &self.letters {
            let regular = words.clone().zip(&own.is_regular).filter(|(_, regular)| **regular);
            merges.encode(regular.map(|(word, _)| word), scratch)?;
        }
        std::mem::swap(&mut own.merged, &mut scratch.tokens);
        scratch.tokens.clear();
        let mut merged = 0;
        for (index, word) in words.enumerate() {
            if own.is_regular[index] {
                scratch.tokens.all.extend_from_slice(own.merged.of(merged));
                merged += 1;
            } else {
                self.encode_plainly(word, &mut own, scratch)?;
            }
            scratch.tokens.end_word();
        }
        scratch.symbols = own;
        Ok(())
    }

    fn is_regular(&self, word: &[u8], letters: &mut Vec<Letter>) -> bool {
        self.letters.as_ref().is_some_and(|ByLetters { irregular, .. }| {
            irregular.as_ref().is_none_or(|trie| {
                self.spelling.letters(word, letters);
                (0..letters.len()).all(|at| longest(trie, &letters[at..]).is_none())
            })
        })
    }

    fn encode_plainly(
        &self,
        word: &[u8],
        own: &mut Scratch,
        scratch: &mut model::Scratch,
    ) -> Result<()> {
        let model::Scratch { tokens, letters, spelled, path, .. } = scratch;
        let Scratch { starts, row, .. } = own;
        self.spelling.letters(word, letters);
        spelled.clear();
        spelled.extend(letters.iter().map(|letter| letter.c));
        starts.clear();
        starts
            .extend(spelled.char_indices().map(|(at, _)| at as u32).chain([spelled.len() as u32]));
        let find = |start: u32, end: u32| {
            let [start, end] = [start, end].map(|at| starts[at as usize] as usize);
            self.vocab.id(&spelled[start..end]).filter(|&id| self.kinds.of(id) != Kind::Reserved)
        };
        row.clear();
        if let Some(ByLetters { user_defined, dropout, .. }) = &self.letters {
            while row.len() < letters.len() {
                let symbol = longest(user_defined, &letters[row.len()..]);
                row.push(symbol.unwrap_or(1), symbol.is_none());
            }
            let score = |start, end| self.rules.scores.get(find(start, end)? as usize).copied();
            row.merge(score, *dropout);
        } else {
            let words = letters.chunk_by(|_, next| next.c != PIECE_SPACE);
            words.for_each(|word| row.push(word.len(), false));
        }
        path.clear();
        row.read(
            |start, end| find(start, end).filter(|&id| self.kinds.of(id) != Kind::Unused),
            path,
        );
        self.unknown.resolve(letters, path.iter().copied(), &mut tokens.all)
    }
}

/// The length of the longest key that `letters` start with.
fn longest(trie: &Trie, letters: &[Letter]) -> Option<usize> {
    let labels = letters.iter().take(trie.depth()).map(|letter| letter.c.into());
    trie.longest(trie.root(), labels).map(|(_, len)| len)
}
