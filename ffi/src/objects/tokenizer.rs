//! The tokenizer as a uniffi object: loading, saving, inspecting and editing.
//!
//! Components cross as the JSON that `tokenizer.json` has for them.

use std::path::PathBuf;
use std::sync::Arc;

use tokenloom_engine as engine;
use tokenloom_engine::files::{self, Component};
use tokenloom_engine::spec::{AddedToken, Decoder, Spec};

use super::model::Model;
use crate::{Error, Result, Status, Tokenizer};

/// A part of a tokenizer that may be absent.
#[derive(Clone, Copy, uniffi::Enum)]
pub enum Part {
    Normalizer,
    PreTokenizer,
    PostProcessor,
    Decoder,
    Truncation,
    Padding,
}

/// One stage of a pipeline.
#[derive(uniffi::Record)]
pub struct Stage {
    /// Its job.
    pub name: String,
    /// What it was compiled to.
    pub detail: String,
    /// Whether it runs on the fast path, rather than the general one.
    pub fast: bool,
}

#[uniffi::export]
impl Tokenizer {
    /// A model with no other stage.
    #[uniffi::constructor]
    pub fn new(model: &Model) -> Result<Arc<Self>> {
        Ok(Self::wrap(engine::Tokenizer::from_spec(Spec::new(Arc::clone(&model.spec)))?))
    }

    /// Loads a `tokenizer.json`.
    #[uniffi::constructor]
    pub fn from_file(path: PathBuf) -> Result<Arc<Self>> {
        Ok(Self::wrap(engine::Tokenizer::from_file(path)?))
    }

    /// Loads the contents of a `tokenizer.json`.
    #[uniffi::constructor]
    pub fn from_json(json: &[u8]) -> Result<Arc<Self>> {
        Ok(Self::wrap(engine::Tokenizer::from_bytes(json)?))
    }

    /// Restores what `to_state` gave.
    #[uniffi::constructor]
    pub fn from_state(state: &str) -> Result<Arc<Self>> {
        Ok(Self::wrap(engine::Tokenizer::from_state(state)?))
    }

    /// A copy that is edited on its own. It shares the vocabulary, so it is cheap.
    pub fn duplicate(&self) -> Arc<Self> {
        Self::wrap(self.snapshot())
    }

    /// A new strong reference, as the address of a `tl_tokenizer` for the C ABI.
    /// The caller releases it with `tl_tokenizer_free`.
    pub fn share(self: Arc<Self>) -> u64 {
        Arc::into_raw(self).expose_provenance() as u64
    }

    /// The contents of a `tokenizer.json`.
    pub fn to_json(&self, pretty: bool) -> String {
        self.snapshot().to_json(pretty)
    }

    /// The same, with the settings that the format has no place for.
    pub fn to_state(&self) -> String {
        self.snapshot().to_state()
    }

    /// Writes a `tokenizer.json`, whole or not at all.
    pub fn save(&self, path: PathBuf, pretty: bool) -> Result<()> {
        Ok(self.snapshot().save(path, pretty)?)
    }

    /// The warnings that loading and editing have given since the last call.
    pub fn take_warnings(&self) -> Result<Vec<String>> {
        self.edit(|tokenizer| Ok(tokenizer.take_warnings()))
    }

    /// The model.
    pub fn model(&self) -> Model {
        Model::wrap(self.read(|tokenizer| Arc::clone(&tokenizer.spec().model)))
    }

    /// Replaces the model.
    pub fn set_model(&self, model: &Model) -> Result<()> {
        self.edit(|tokenizer| tokenizer.set_model(Arc::clone(&model.spec)))
    }

    /// A part's JSON. The decoder is the one in effect, whether it was set or inferred.
    pub fn part(&self, part: Part) -> Option<String> {
        self.read(|tokenizer| {
            let spec = tokenizer.spec();
            match part {
                Part::Normalizer => spec.normalizer.as_ref().map(Component::to_json),
                Part::PreTokenizer => spec.pre_tokenizer.as_ref().map(Component::to_json),
                Part::PostProcessor => spec.post_processor.as_ref().map(Component::to_json),
                Part::Decoder => tokenizer.decoder().as_ref().map(Component::to_json),
                Part::Truncation => spec.truncation.as_ref().map(Component::to_json),
                Part::Padding => spec.padding.as_ref().map(Component::to_json),
            }
        })
    }

    /// Replaces or removes a part.
    pub fn set_part(&self, part: Part, json: Option<String>) -> Result<()> {
        fn parse<T: Component>(json: Option<String>) -> engine::Result<Option<T>> {
            json.as_deref().map(T::from_json).transpose()
        }
        self.edit(|tokenizer| match part {
            Part::Normalizer => tokenizer.set_normalizer(parse(json)?),
            Part::PreTokenizer => tokenizer.set_pre_tokenizer(parse(json)?),
            Part::PostProcessor => tokenizer.set_post_processor(parse(json)?),
            Part::Decoder => tokenizer.set_decoder(parse(json)?),
            Part::Truncation => tokenizer.set_truncation(parse(json)?),
            Part::Padding => tokenizer.set_padding(parse(json)?),
        })
    }

    /// Sets a decoder that gives way when the pipeline calls for another.
    pub fn set_preset_decoder(&self, json: &str) -> Result<()> {
        self.edit(|tokenizer| tokenizer.set_preset_decoder(Decoder::from_json(json)?))
    }

    /// What a call cuts and pads to: the engine's `Lengths` for a `LengthRequest`, both as JSON.
    pub fn lengths(&self, request: &str) -> Result<String> {
        let request = serde_json::from_str(request)
            .map_err(|error| Error::new(Status::Argument, error.to_string()))?;
        self.with_pipeline(
            |pipeline| Ok(serde_json::json!(pipeline.lengths(&request)?).to_string()),
        )
    }

    /// Whether special tokens in the input are encoded as ordinary text.
    pub fn encode_special_tokens(&self) -> bool {
        self.read(engine::Tokenizer::encode_special_tokens)
    }

    /// Chooses whether they are.
    pub fn set_encode_special_tokens(&self, as_text: bool) -> Result<()> {
        self.edit(|tokenizer| {
            tokenizer.set_encode_special_tokens(as_text);
            Ok(())
        })
    }

    /// Adds a JSON array of tokens, each with all its flags. Returns how many were new or changed.
    pub fn add_tokens(&self, json: &str) -> Result<u64> {
        let tokens: Vec<AddedToken> = files::parse_json(json)?;
        Ok(self.edit(|tokenizer| tokenizer.add_tokens(tokens))? as u64)
    }

    /// The added tokens, as a JSON array of `[id, token]` in order of id.
    pub fn added_tokens(&self) -> String {
        self.read(|tokenizer| {
            serde_json::json!(Vec::from_iter(tokenizer.spec().added_tokens.iter())).to_string()
        })
    }

    /// The highest id, or zero. Ids may have holes, so it can be far above the number of tokens.
    pub fn highest_id(&self) -> u32 {
        self.read(|tokenizer| tokenizer.spec().highest_id().unwrap_or(0))
    }

    /// How many tokens the post-processor adds to one sequence, or to a pair.
    pub fn num_special_tokens_to_add(&self, is_pair: bool) -> u64 {
        self.read(|tokenizer| tokenizer.num_special_tokens_to_add(is_pair)) as u64
    }

    /// How each stage runs.
    pub fn explain(&self) -> Result<Vec<Stage>> {
        let stages = self.with_pipeline(|pipeline| Ok(pipeline.explain()))?.into_iter();
        Ok(stages.map(|s| Stage { name: s.name.into(), detail: s.detail, fast: s.fast }).collect())
    }
}

impl Tokenizer {
    /// A cheap copy, so that slow work holds no lock.
    fn snapshot(&self) -> engine::Tokenizer {
        self.read(Clone::clone)
    }
}

/// The vector instructions that the fast path uses on this machine.
#[uniffi::export]
pub fn simd_level() -> String {
    engine::machine::simd::level().name().to_owned()
}
