//! How an older vocabulary spells the tokens that it lacks, for initialising their embeddings.
//!
//! A token is part of a word and may be part of a character, so it cannot be encoded as a text.
//! Its bytes go straight to the older model.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::Result;
use crate::spec::{Bpe, Model, PIECE_SPACE, Spec, Unigram};
use crate::stages::model::{Spelling, WordModel};

/// The id of each token of `spec` that `base` lacks, with the ids that spell it in `base`.
///
/// What `base` cannot spell is its unknown token, or is left out if it has none.
pub(crate) fn origins(spec: &Spec, base: &Spec) -> Result<BTreeMap<u32, Vec<u32>>> {
    let added = spec.added_tokens.iter().map(|(id, token)| (token.content.as_str(), id));
    let (speller, mut origins) = (Speller::new(base)?, BTreeMap::new());
    // `é` is a character in one kind of vocabulary, and a byte in the other.
    let is_spelled_alike = spec.is_byte_level() == base.is_byte_level();
    for (token, id) in spec.model.vocab().sorted_distinct().chain(added) {
        let is_known = base.id(token).is_some()
            && (is_spelled_alike
                || Meaning::of(token, spec).bytes == Meaning::of(token, base).bytes);
        if !is_known {
            origins.insert(id, speller.spell(&Meaning::of(token, spec))?);
        }
    }
    Ok(origins)
}

/// What a token stands for, whatever its vocabulary's way of writing it.
struct Meaning {
    bytes: Vec<u8>,
    starts_word: bool,
    ends_word: bool,
}

impl Meaning {
    fn of(token: &str, spec: &Spec) -> Self {
        if spec.added_tokens.id(token).is_some() {
            return Self { bytes: token.into(), starts_word: true, ends_word: true };
        }
        let [prefix, suffix] = affixes(&spec.model);
        let rest = token.strip_prefix(prefix).unwrap_or(token);
        let stem = rest.strip_suffix(suffix).unwrap_or(rest);
        let mut bytes = Vec::new();
        match fallback_byte(stem) {
            _ if spec.is_byte_level() => Spelling::Bytes.unspell(stem, &mut bytes),
            Some(byte) => bytes.push(byte),
            None => Spelling::Spaces(PIECE_SPACE).unspell(stem, &mut bytes),
        }
        let starts_word = if prefix.is_empty() { bytes.starts_with(b" ") } else { rest == token };
        Self { bytes, starts_word, ends_word: stem != rest }
    }
}

struct Speller<'a> {
    base: &'a Spec,
    model: WordModel,
    /// How the vocabulary writes a space, if it keeps them.
    space: String,
    unknown: Option<u32>,
}

impl<'a> Speller<'a> {
    fn new(base: &'a Spec) -> Result<Self> {
        let vocab = base.model.vocab();
        let (steady, unknown) = match Model::clone(&base.model) {
            Model::Bpe(model) => {
                let unknown = model.unk_token.as_ref().and_then(|token| vocab.id(token));
                (Model::Bpe(Bpe { dropout: None, ..model }), unknown)
            }
            Model::Unigram(model @ Unigram { unk_id, .. }) => {
                (Model::Unigram(Unigram { alpha: None, ..model }), unk_id)
            }
            Model::WordPiece(model) => {
                (Model::WordPiece(model.clone()), vocab.id(&model.unk_token))
            }
            Model::WordLevel(model) => {
                (Model::WordLevel(model.clone()), vocab.id(&model.unk_token))
            }
        };
        let mut spaces = [PIECE_SPACE, ' '].map(String::from).into_iter();
        let space = spaces.find(|space| vocab.id(space).is_some()).unwrap_or_default();
        Ok(Self { base, model: WordModel::compile(&Arc::new(steady))?, space, unknown })
    }

    fn spell(&self, meaning: &Meaning) -> Result<Vec<u32>> {
        if self.base.is_byte_level() {
            return self.spell_letters(&Spelling::Bytes.spell(&meaning.bytes), meaning);
        }
        let mut ids = Vec::new();
        for stretch in meaning.bytes.utf8_chunks() {
            ids.extend(self.spell_letters(&stretch.valid().replace(' ', &self.space), meaning)?);
            let byte_id = |byte| self.base.id(&format!("<0x{byte:02X}>")).or(self.unknown);
            ids.extend(stretch.invalid().iter().filter_map(byte_id));
        }
        Ok(ids)
    }

    fn spell_letters(&self, letters: &str, meaning: &Meaning) -> Result<Vec<u32>> {
        let [prefix, suffix] = affixes(&self.base.model);
        let is_whole_word =
            (meaning.starts_word || prefix.is_empty()) && (meaning.ends_word || suffix.is_empty());
        if is_whole_word && !letters.is_empty() {
            return Ok(self.model.tokenize(letters)?.into_iter().map(|(id, ..)| id).collect());
        }
        // The model would mark both ends as a word's, so take the longest tokens that fit.
        let (mut ids, mut start) = (Vec::new(), 0);
        while start < letters.len() {
            let before = if start == 0 && meaning.starts_word { "" } else { prefix };
            let ends = (start + 1..=letters.len()).filter(|&end| letters.is_char_boundary(end));
            let longest = ends.rev().find_map(|end| {
                let after = if end == letters.len() && meaning.ends_word { suffix } else { "" };
                Some((self.base.id(&[before, &letters[start..end], after].concat())?, end))
            });
            ids.extend(longest.map(|(id, _)| id).or(self.unknown));
            start = longest.map_or(letters.ceil_char_boundary(start + 1), |(_, end)| end);
        }
        Ok(ids)
    }
}

/// What marks a token that goes on with a word, and one that ends it. Either may be empty.
fn affixes(model: &Model) -> [&str; 2] {
    match model {
        Model::Bpe(model) => [&model.continuing_subword_prefix, &model.end_of_word_suffix]
            .map(|affix| affix.as_deref().unwrap_or("")),
        Model::WordPiece(model) => [&model.continuing_subword_prefix, ""],
        Model::Unigram(_) | Model::WordLevel(_) => [""; 2],
    }
}

fn fallback_byte(token: &str) -> Option<u8> {
    u8::from_str_radix(token.strip_prefix("<0x")?.strip_suffix('>')?, 16).ok()
}
