//! A model on its own, and the vocabulary files that one is made from.
//!
//! A [`Model`] is immutable. Changing an option gives a new one that shares the vocabulary.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use serde::Deserialize;
use serde_json::json;
use tokenloom_engine::files::{self, Component};
use tokenloom_engine::spec;
use tokenloom_engine::stages::model::WordModel;

use super::components::{compiled, to_json};
use crate::Result;

/// Turns a word into tokens.
#[derive(uniffi::Object)]
pub struct Model {
    pub(crate) spec: Arc<spec::Model>,
    compiled: OnceLock<WordModel>,
}

/// What can be changed on one model or another.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Options {
    dropout: Option<f32>,
    unk_token: Option<String>,
    continuing_subword_prefix: Option<String>,
    end_of_word_suffix: Option<String>,
    fuse_unk: bool,
    byte_fallback: bool,
    ignore_merges: bool,
    max_input_chars_per_word: usize,
    alpha: Option<f64>,
    nbest_size: Option<usize>,
}

impl Model {
    pub(crate) fn tokens(&self, word: &str) -> Result<Vec<(u32, String, [u32; 2])>> {
        Ok(compiled(&self.compiled, || WordModel::compile(&self.spec))?.tokenize(word)?)
    }

    pub(crate) fn wrap(spec: impl Into<Arc<spec::Model>>) -> Self {
        Self { spec: spec.into(), compiled: OnceLock::new() }
    }

    fn edited(&self, edit: impl FnOnce(&mut spec::Model)) -> Result<Self> {
        let mut spec = spec::Model::clone(&self.spec);
        edit(&mut spec);
        spec.validate()?;
        Ok(Self::wrap(spec))
    }
}

#[uniffi::export]
impl Model {
    /// Reads and checks the `model` of a `tokenizer.json`.
    #[uniffi::constructor]
    pub fn new(json: &str) -> Result<Self> {
        Ok(Self::wrap(spec::Model::from_json(json)?))
    }

    /// The model as a file holds it.
    pub fn json(&self) -> String {
        self.spec.to_json()
    }

    /// Its `type` in a file.
    pub fn name(&self) -> String {
        self.spec.name().to_owned()
    }

    /// A JSON object of the options that can be changed.
    pub fn options(&self) -> String {
        let options = match &*self.spec {
            spec::Model::Bpe(model) => json!({
                "dropout": model.dropout,
                "unk_token": model.unk_token,
                "continuing_subword_prefix": model.continuing_subword_prefix,
                "end_of_word_suffix": model.end_of_word_suffix,
                "fuse_unk": model.fuse_unk,
                "byte_fallback": model.byte_fallback,
                "ignore_merges": model.ignore_merges,
            }),
            spec::Model::WordPiece(model) => json!({
                "unk_token": model.unk_token,
                "continuing_subword_prefix": model.continuing_subword_prefix,
                "max_input_chars_per_word": model.max_input_chars_per_word,
            }),
            spec::Model::WordLevel(model) => json!({ "unk_token": model.unk_token }),
            spec::Model::Unigram(model) => {
                json!({ "alpha": model.alpha, "nbest_size": model.nbest_size })
            }
        };
        options.to_string()
    }

    /// The same vocabulary with other options: all of those that [`Self::options`] gives.
    pub fn with_options(&self, json: &str) -> Result<Self> {
        let options: Options = files::parse_json(json)?;
        self.edited(|model| match model {
            spec::Model::Bpe(model) => {
                model.dropout = options.dropout;
                model.unk_token = options.unk_token;
                model.continuing_subword_prefix = options.continuing_subword_prefix;
                model.end_of_word_suffix = options.end_of_word_suffix;
                model.fuse_unk = options.fuse_unk;
                model.byte_fallback = options.byte_fallback;
                model.ignore_merges = options.ignore_merges;
            }
            spec::Model::WordPiece(model) => {
                model.unk_token = options.unk_token.unwrap_or_default();
                model.continuing_subword_prefix =
                    options.continuing_subword_prefix.unwrap_or_default();
                model.max_input_chars_per_word = options.max_input_chars_per_word;
            }
            spec::Model::WordLevel(model) => {
                model.unk_token = options.unk_token.unwrap_or_default();
            }
            spec::Model::Unigram(model) => {
                model.alpha = options.alpha;
                model.nbest_size = options.nbest_size;
            }
        })
    }

    /// A Unigram model with exactly these scores: one `f64` for each token, in native byte order.
    pub fn with_scores(&self, scores: &[u8]) -> Result<Self> {
        self.edited(|model| {
            if let spec::Model::Unigram(model) = model {
                model.scores =
                    scores.as_chunks().0.iter().map(|x| f64::from_ne_bytes(*x)).collect();
            }
        })
    }

    /// A JSON list of `[id, token, [start, end]]`, in bytes.
    pub fn tokenize(&self, word: &str) -> Result<String> {
        to_json(&self.tokens(word)?)
    }

    /// Where the object is, for Python's built-in functions. It holds no reference.
    pub fn address(&self) -> u64 {
        std::ptr::from_ref(self).expose_provenance() as u64
    }

    /// The token's id.
    pub fn token_to_id(&self, token: &str) -> Option<u32> {
        self.spec.vocab().id(token)
    }

    /// The token with this id.
    pub fn id_to_token(&self, id: u32) -> Option<String> {
        self.spec.vocab().token(id).map(str::to_owned)
    }

    /// Writes the model's own files into `folder`, and gives their paths.
    #[expect(clippy::needless_pass_by_value, reason = "uniffi hands over owned values")]
    pub fn save(&self, folder: PathBuf, prefix: Option<String>) -> Result<Vec<PathBuf>> {
        Ok(files::save_model(&self.spec, &folder, prefix.as_deref())?)
    }
}

/// A `vocab.json`, as a JSON list of `[token, id]`.
#[uniffi::export]
pub fn read_vocab_json(path: PathBuf) -> Result<String> {
    to_json(&files::read_vocab_json(&path)?.iter().collect::<Vec<_>>())
}

/// A `vocab.txt`, as a JSON list of `[token, id]`.
#[uniffi::export]
pub fn read_vocab_txt(path: PathBuf) -> Result<String> {
    to_json(&files::read_vocab_txt(&path)?.iter().collect::<Vec<_>>())
}

/// A `merges.txt`, as a JSON list of pairs.
#[uniffi::export]
pub fn read_merges_txt(path: PathBuf) -> Result<String> {
    to_json(&files::read_merges_txt(&path)?)
}
