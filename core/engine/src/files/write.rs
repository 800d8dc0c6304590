//! A spec as version 1.0 JSON, with the reference's fields in the reference's order.

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use super::portable;
use crate::spec::{AddedToken, Bpe, Decoder, Model, Spec, Vocab};

/// A whole `tokenizer.json`.
pub(crate) struct SpecJson<'a> {
    pub(crate) spec: &'a Spec,
    /// The decoder to write, which may be an inferred one.
    pub(crate) decoder: Option<&'a Decoder>,
}

/// An added token as a file lists it.
#[derive(Serialize)]
pub(super) struct Numbered<'a> {
    pub(super) id: u32,
    #[serde(flatten)]
    pub(super) token: &'a AddedToken,
}

impl Serialize for SpecJson<'_> {
    fn serialize<S: Serializer>(&self, json: S) -> Result<S::Ok, S::Error> {
        let Self { spec, decoder } = self;
        let added = || spec.added_tokens.iter().map(|(id, token)| Numbered { id, token });
        let mut map = json.serialize_map(None)?;
        map.serialize_entry("version", "1.0")?;
        map.serialize_entry("truncation", &spec.truncation)?;
        map.serialize_entry("padding", &spec.padding)?;
        map.serialize_entry("added_tokens", &List(added))?;
        map.serialize_entry(
            "normalizer",
            &spec.normalizer.as_ref().map(portable::write_normalizer),
        )?;
        map.serialize_entry("pre_tokenizer", &spec.pre_tokenizer)?;
        map.serialize_entry("post_processor", &spec.post_processor)?;
        map.serialize_entry("decoder", &decoder.map(portable::write_decoder))?;
        map.serialize_entry("model", &spec.model)?;
        map.end()
    }
}

impl Serialize for Model {
    fn serialize<S: Serializer>(&self, json: S) -> Result<S::Ok, S::Error> {
        let mut map = json.serialize_map(None)?;
        map.serialize_entry("type", self.name())?;
        match self {
            Self::Bpe(model) => {
                map.serialize_entry("dropout", &model.dropout)?;
                map.serialize_entry("unk_token", &model.unk_token)?;
                map.serialize_entry("continuing_subword_prefix", &model.continuing_subword_prefix)?;
                map.serialize_entry("end_of_word_suffix", &model.end_of_word_suffix)?;
                map.serialize_entry("fuse_unk", &model.fuse_unk)?;
                map.serialize_entry("byte_fallback", &model.byte_fallback)?;
                map.serialize_entry("ignore_merges", &model.ignore_merges)?;
                map.serialize_entry("vocab", &model.vocab)?;
                map.serialize_entry("merges", &List(|| merges(model)))?;
            }
            Self::WordPiece(model) => {
                map.serialize_entry("unk_token", &model.unk_token)?;
                map.serialize_entry("continuing_subword_prefix", &model.continuing_subword_prefix)?;
                map.serialize_entry("max_input_chars_per_word", &model.max_input_chars_per_word)?;
                map.serialize_entry("vocab", &model.vocab)?;
            }
            Self::WordLevel(model) => {
                map.serialize_entry("vocab", &model.vocab)?;
                map.serialize_entry("unk_token", &model.unk_token)?;
            }
            Self::Unigram(model) => {
                let scored = || model.vocab.iter().map(|(token, _)| token).zip(&*model.scores);
                map.serialize_entry("unk_id", &model.unk_id)?;
                map.serialize_entry("vocab", &List(scored))?;
                map.serialize_entry("byte_fallback", &model.byte_fallback)?;
            }
        }
        if let Some(rules) = self.sentencepiece() {
            map.serialize_entry(portable::KEY, &**rules)?;
        }
        map.end()
    }
}

impl Serialize for Vocab {
    fn serialize<S: Serializer>(&self, json: S) -> Result<S::Ok, S::Error> {
        json.collect_map(self.sorted_distinct())
    }
}

/// The merges by rank. A repeated pair appears once, in its last place, which is the one that counts.
pub(super) fn merges(model: &Bpe) -> impl Iterator<Item = (&str, &str)> {
    let mut seen = foldhash::HashSet::default();
    seen.reserve(model.merges.len());
    let pairs = model.merges.iter().map(|merge| (merge.left, merge.right));
    let backwards: Vec<_> = pairs.rev().filter(|&pair| seen.insert(pair)).collect();
    let token = |position| model.vocab.entry(position).0;
    backwards.into_iter().rev().map(move |(left, right)| (token(left), token(right)))
}

/// Writes the items of an iterator without collecting them.
struct List<F>(F);

impl<F: Fn() -> I, I: Iterator<Item: Serialize>> Serialize for List<F> {
    fn serialize<S: Serializer>(&self, json: S) -> Result<S::Ok, S::Error> {
        json.collect_seq(self.0())
    }
}
