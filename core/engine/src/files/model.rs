//! Reading a model.
//!
//! The vocabulary and the merges are nearly all of a file. Their tokens go from the JSON text
//! straight into arenas, with no tree and no allocation for each.

use std::fmt;
use std::sync::Arc;

use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::json::{Fields, Setting, past_a_limit, take};
use super::{Component, portable};
use crate::spec::{Bpe, Merges, Model, PieceRules, Unigram, Vocab, WordLevel, WordPiece};
use crate::{Error, Result, limits};

/// A model as read, before its fields have been checked against each other.
#[derive(Default)]
pub(crate) struct ModelJson {
    pub(super) options: Fields,
    vocab: Option<VocabJson>,
    merges: Option<Pairs>,
}

impl ModelJson {
    /// Checks the fields and makes the model.
    pub(crate) fn build(self) -> Result<Model> {
        let VocabJson { vocab, scores } = self.vocab.ok_or_else(|| fault("vocab is missing"))?;
        let resolve = |pairs: Pairs| {
            move |vocab: &Vocab, prefix: Option<&str>| Merges::resolve(vocab, pairs.iter(), prefix)
        };
        Self::assemble(self.options, vocab.into_id_order().into(), scores, self.merges.map(resolve))
    }

    /// The same, with these in the place of its own tokens, scores and merges.
    pub(super) fn build_around(
        self,
        vocab: Arc<Vocab>,
        scores: &[f64],
        merges: Merges,
    ) -> Result<Model> {
        let scores = self.vocab.and_then(|own| own.scores).map(|_| scores);
        if scores.is_some() && vocab.is_scattered() {
            return Err(fault("a Unigram token's id must be its position"));
        }
        Self::assemble(self.options, vocab, scores, Some(|_: &Vocab, _: Option<&str>| Ok(merges)))
    }

    /// `merges` gives them for a vocabulary and a subword prefix.
    fn assemble(
        mut options: Fields,
        vocab: Arc<Vocab>,
        scores: Option<impl Into<Arc<[f64]>>>,
        merges: Option<impl FnOnce(&Vocab, Option<&str>) -> Result<Merges>>,
    ) -> Result<Model> {
        let options = &mut options;
        let has = |key| options.get(key).is_some_and(|value| !value.is_null());
        let shape = match (&scores, &merges) {
            (Some(_), _) => "Unigram",
            (_, Some(_)) => "BPE",
            _ if has("continuing_subword_prefix") && has("max_input_chars_per_word") => "WordPiece",
            _ if has("unk_token") => "WordLevel",
            _ => "BPE",
        };
        let kind: Option<String> = take(options, "type")?;
        let flag =
            |options: &mut Fields, name| Ok(take::<Option<bool>>(options, name)? == Some(true));
        let model = match (kind.as_deref().unwrap_or(shape), scores) {
            ("BPE", None) => {
                let prefix: Option<String> = take(options, "continuing_subword_prefix")?;
                let merges = merges.ok_or_else(|| fault("merges is missing"))?;
                Model::Bpe(Bpe {
                    merges: merges(&vocab, prefix.as_deref())?.into(),
                    vocab,
                    dropout: take(options, "dropout")?,
                    unk_token: take(options, "unk_token")?,
                    continuing_subword_prefix: prefix,
                    end_of_word_suffix: take(options, "end_of_word_suffix")?,
                    fuse_unk: flag(options, "fuse_unk")?,
                    byte_fallback: flag(options, "byte_fallback")?,
                    ignore_merges: flag(options, "ignore_merges")?,
                    sentencepiece: None,
                })
            }
            ("WordPiece", None) => Model::WordPiece(WordPiece {
                vocab,
                unk_token: take(options, "unk_token")?,
                continuing_subword_prefix: take(options, "continuing_subword_prefix")?,
                max_input_chars_per_word: take(options, "max_input_chars_per_word")?,
            }),
            ("WordLevel", None) => Model::WordLevel(WordLevel {
                vocab,
                unk_token: take(options, "unk_token")?,
                sentencepiece: None,
            }),
            ("Unigram", Some(scores)) => Model::Unigram(Unigram {
                vocab,
                scores: scores.into(),
                unk_id: take(options, "unk_id")?,
                byte_fallback: flag(options, "byte_fallback")?,
                alpha: None,
                nbest_size: None,
                sentencepiece: None,
            }),
            ("Unigram", None) => return Err(fault("vocab must be a list of [token, score]")),
            ("BPE" | "WordPiece" | "WordLevel", Some(_)) => {
                return Err(fault("vocab must be an object that maps tokens to ids"));
            }
            (kind, _) => {
                let known = "BPE, WordPiece, WordLevel or Unigram";
                return Err(fault(&format!("unknown type {kind:?}; expected {known}")));
            }
        };
        let rules: Option<PieceRules> = take(options, portable::KEY)?;
        let rules = rules.filter(|rules| rules.vocab_size == model.vocab().len());
        let model = model.with_sentencepiece(rules);
        model.validate().map(|()| model)
    }
}

fn fault(message: &str) -> Error {
    Error::Format(message.to_owned())
}

impl<'de> Deserialize<'de> for ModelJson {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for ModelJson {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a model")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        let mut bytes = 0;
        while let Some(key) = map.next_key::<String>()? {
            match key.as_str() {
                "vocab" => self.vocab = map.next_value()?,
                "merges" => self.merges = map.next_value()?,
                _ => drop(self.options.insert(key, map.next_value_seed(Setting(&mut bytes))?)),
            }
        }
        Ok(self)
    }
}

/// Reads a JSON string onto the end of a buffer.
struct Append<'a>(&'a mut String);

impl<'de> DeserializeSeed<'de> for Append<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        json.deserialize_str(self)
    }
}

impl Visitor<'_> for Append<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a token")
    }

    fn visit_str<E>(self, token: &str) -> Result<(), E> {
        self.0.push_str(token);
        Ok(())
    }
}

/// Tokens with their ids, or with their scores.
#[derive(Default)]
pub(super) struct VocabJson {
    pub(super) vocab: Vocab,
    pub(super) scores: Option<Vec<f64>>,
}

impl VocabJson {
    fn push<E: de::Error>(&mut self, token: &str, id: u32) -> Result<(), E> {
        self.vocab.push(token, id);
        limits::check_vocabulary(self.vocab.len()).map_err(past_a_limit)
    }
}

impl<'de> Deserialize<'de> for VocabJson {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_any(Self::default())
    }
}

impl<'de> Visitor<'de> for VocabJson {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object that maps tokens to ids, or a list of [token, score]")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        let mut token = String::new();
        while map.next_key_seed(Append(&mut token))?.is_some() {
            let number: serde_json::Number = map.next_value()?;
            let id = number.as_u64().and_then(|id| u32::try_from(id).ok()).ok_or_else(|| {
                let rule = format!("an id is a whole number from 0 to {}", u32::MAX);
                de::Error::custom(format!("{token:?} has id {number}, but {rule}"))
            })?;
            self.push(&token, id)?;
            token.clear();
        }
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut entries: A) -> Result<Self, A::Error> {
        #[derive(Deserialize)]
        #[serde(expecting = "[token, score]")]
        struct Scored<'a>(#[serde(borrow)] std::borrow::Cow<'a, str>, f64);

        let mut scores = Vec::new();
        while let Some(Scored(token, score)) = entries.next_element()? {
            self.push(&token, scores.len() as u32)?;
            scores.push(score);
        }
        Ok(Self { scores: Some(scores), ..self })
    }
}

/// Merges as text, since they may come before the vocabulary that they refer to.
#[derive(Default)]
pub(super) struct Pairs {
    text: String,
    /// Where each pair's two tokens end in `text`.
    ends: Vec<[u32; 2]>,
}

impl Pairs {
    /// Adds a merge as `merges.txt` spells it.
    pub(super) fn push_line(&mut self, line: &str) -> Result<()> {
        if line.starts_with("#version") {
            return Ok(());
        }
        let Some((left, right)) = line.split_once(' ').filter(|(_, right)| !right.contains(' '))
        else {
            let shown: String = line.chars().take(60).collect();
            return Err(Error::Format(format!("merge {shown:?} is not two tokens and one space")));
        };
        self.text.extend([left, right]);
        self.ends.push([(self.text.len() - right.len()) as u32, self.text.len() as u32]);
        Ok(())
    }

    pub(super) fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &str)> {
        let mut next = 0;
        self.ends.iter().map(move |ends| {
            let [middle, end] = ends.map(|end| end as usize);
            let start = std::mem::replace(&mut next, end);
            (&self.text[start..middle], &self.text[middle..end])
        })
    }
}

impl<'de> Deserialize<'de> for Pairs {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_seq(Self::default())
    }
}

impl<'de> Visitor<'de> for Pairs {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list of merges")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut merges: A) -> Result<Self, A::Error> {
        while merges.next_element_seed(NextPair(&mut self))?.is_some() {
            limits::check_vocabulary(self.ends.len()).map_err(past_a_limit)?;
        }
        Ok(self)
    }
}

/// Reads one merge, in either spelling.
struct NextPair<'a>(&'a mut Pairs);

impl<'de> DeserializeSeed<'de> for NextPair<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        json.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for NextPair<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a merge of two tokens")
    }

    fn visit_str<E: de::Error>(self, line: &str) -> Result<(), E> {
        self.0.push_line(line).map_err(E::custom)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut tokens: A) -> Result<(), A::Error> {
        let mut ends = [0; 2];
        for (count, end) in ends.iter_mut().enumerate() {
            if tokens.next_element_seed(Append(&mut self.0.text))?.is_none() {
                return Err(de::Error::invalid_length(count, &self));
            }
            *end = self.0.text.len() as u32;
        }
        if tokens.next_element::<IgnoredAny>()?.is_some() {
            return Err(de::Error::invalid_length(3, &self));
        }
        self.0.ends.push(ends);
        Ok(())
    }
}
