//! A tokenizer that can be edited, saved and loaded.
//!
//! Edits change the spec, and the next call compiles a new [`Pipeline`] from it, reusing what it
//! can of the last. Calls in flight keep the one that they have. An edit that fails changes nothing.

mod compiled_file;
pub(crate) mod lengths;
pub(crate) mod pipeline;
mod renaming;
mod stages;
mod training;

use std::borrow::Cow;
use std::io::Write;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use self::pipeline::{Compiled, FromFile};
pub use self::stages::Settable;
use crate::decode::{Speller, infer};
use crate::files::{self, Component, Document, SpecJson};
use crate::machine::allocation;
use crate::spec::{AddedToken, Decoder, Model, Padding, Spec, Truncation};
use crate::stages::post;
use crate::tables::{Image, Tables};
use crate::{Error, Pipeline, Result};

/// The version of [`Settings`], and their key in a state.
const STATE_VERSION: u32 = 1;
const STATE_KEY: &str = "tokenloom";

/// An editable [`Spec`]. Clones are cheap and independent.
#[derive(Clone)]
pub struct Tokenizer {
    spec: Arc<Spec>,
    settings: Settings,
    speller: Arc<Speller>,
    warnings: Vec<String>,
    /// Empty after an edit, and `None` if compiling failed. Clones share it until they are edited,
    /// so whichever is used first compiles for all.
    compiled: Arc<OnceLock<Option<Arc<Compiled>>>>,
    /// What was compiled before the last edits.
    previous: Option<Arc<Compiled>>,
}

/// What a `tokenizer.json` has no place for.
#[derive(Clone, Serialize, Deserialize)]
struct Settings {
    version: u32,
    encode_special_tokens: bool,
    preset: Option<PresetDecoder>,
    #[serde(default)]
    from_file: FromFile,
}

/// A decoder that stands in for the inferred one, for as long as that stays the same.
#[derive(Clone, Serialize, Deserialize)]
struct PresetDecoder {
    decoder: Decoder,
    in_place_of: Option<Decoder>,
}

impl Tokenizer {
    /// Checks a spec, and makes a tokenizer of it.
    pub fn from_spec(spec: Spec) -> Result<Self> {
        validate(&spec).map(|()| Self::new(spec, Vec::new()))
    }

    /// Loads a `tokenizer.json`, or a compiled file.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        Ok(Self::from_file_with_config(path.as_ref())?.0)
    }

    /// The same, with the config that was [compiled](Self::save_compiled) in. It may be empty.
    pub fn from_file_with_config(path: &Path) -> Result<(Self, String)> {
        let in_file = |error: Error| error.at(path.display());
        if let Some(image) = files::compiled::open(path).map_err(in_file)? {
            return Self::from_image(image).map_err(in_file);
        }
        let bytes = files::read_bytes(path)?;
        if files::compiled::is_compiled(&bytes) {
            // It came through a pipe.
            return Self::from_image(Image::of_bytes(&bytes)?).map_err(in_file);
        }
        let document = files::as_text(&bytes).and_then(files::parse_json);
        drop(bytes);
        let (spec, warnings) = document.and_then(Document::into_spec).map_err(in_file)?;
        let at_path = |warning| format!("{}: {warning}", path.display());
        Ok((Self::new(spec, warnings.into_iter().map(at_path).collect()), String::new()))
    }

    /// Loads the text of a `tokenizer.json`.
    pub fn from_json(json: &str) -> Result<Self> {
        let (spec, warnings) = files::parse_json::<Document>(json)?.into_spec()?;
        Ok(Self::new(spec, warnings))
    }

    /// Loads the bytes of a `tokenizer.json`, or of a compiled file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        if files::compiled::is_compiled(bytes) {
            return Ok(Self::from_image(Image::of_bytes(bytes)?)?.0);
        }
        Self::from_json(files::as_text(bytes)?)
    }

    /// Loads what [`to_state`](Self::to_state) wrote, or a plain `tokenizer.json`, without warnings.
    pub fn from_state(state: &str) -> Result<Self> {
        let mut document: Document = files::parse_json(state)?;
        let settings: Option<Settings> = files::take(&mut document.sections, STATE_KEY)?;
        let tokenizer = Self::new(document.into_spec()?.0, Vec::new());
        match settings {
            None => Ok(tokenizer),
            Some(settings) if settings.version == STATE_VERSION => {
                Ok(Self { settings, ..tokenizer })
            }
            Some(_) => Err(Error::Format("a newer Tokenloom wrote this state; upgrade".to_owned())),
        }
    }

    fn new(spec: Spec, warnings: Vec<String>) -> Self {
        let from_file =
            FromFile { truncation: spec.truncation.is_some(), padding: spec.padding.is_some() };
        let (encode_special_tokens, preset, speller, compiled, previous) = Default::default();
        let settings =
            Settings { version: STATE_VERSION, encode_special_tokens, preset, from_file };
        Self { spec: Arc::new(spec), settings, speller, warnings, compiled, previous }
    }

    /// The text of a `tokenizer.json`, with the decoder that is in effect.
    pub fn to_json(&self, pretty: bool) -> String {
        files::to_json(&SpecJson { spec: &self.spec, decoder: self.decoder().as_ref() }, pretty)
    }

    /// Writes a `tokenizer.json`. If that fails, an old file stays as it was.
    pub fn save(&self, path: impl AsRef<Path>, pretty: bool) -> Result<()> {
        let decoder = self.decoder();
        let json = SpecJson { spec: &self.spec, decoder: decoder.as_ref() };
        // Buffered again here, so that the serializer's many small writes are inlined.
        files::write_atomic(path.as_ref(), |out| {
            let mut out = std::io::BufWriter::with_capacity(1 << 16, out);
            files::write_json(&mut out, &json, pretty)?;
            out.flush()
        })
    }

    /// The whole tokenizer as JSON. Unlike a file, it keeps an inferred decoder inferred.
    pub fn to_state(&self) -> String {
        #[derive(Serialize)]
        struct State<'a> {
            #[serde(flatten)]
            spec: SpecJson<'a>,
            tokenloom: &'a Settings,
        }

        let spec = SpecJson { spec: &self.spec, decoder: self.spec.decoder.as_ref() };
        files::to_json(&State { spec, tokenloom: &self.settings }, false)
    }

    /// What was odd about the file. Each warning is given once.
    pub fn take_warnings(&mut self) -> Vec<String> {
        std::mem::take(&mut self.warnings)
    }

    /// The tokenizer as plain data.
    pub fn spec(&self) -> &Spec {
        &self.spec
    }

    /// The compiled tokenizer as it is now. Later edits do not change it.
    pub fn pipeline(&self) -> Result<Arc<Pipeline>> {
        let compile = || self.compile(&mut Tables::Built);
        let compiled = self.compiled.get_or_init(|| compile().ok()).clone();
        // Errors cannot be cloned, so a failure is had by compiling again.
        let compiled = compiled.map_or_else(compile, Ok)?;
        let Settings { encode_special_tokens, from_file, .. } = self.settings;
        Ok(Pipeline::new(compiled, self.spec.clone(), encode_special_tokens, from_file).into())
    }

    fn compile(&self, tables: &mut Tables) -> Result<Arc<Compiled>> {
        let previous = self.previous.as_deref();
        Compiled::new(&self.spec, &self.speller, self.decoder(), previous, tables).map(Arc::new)
    }

    /// The spec, for an edit that needs compiling.
    fn edit(&mut self) -> &mut Spec {
        let outdated = std::mem::take(&mut self.compiled).get().cloned().flatten();
        self.previous = outdated.or(self.previous.take());
        Arc::make_mut(&mut self.spec)
    }

    /// Replaces everything in the spec.
    pub fn set_spec(&mut self, spec: Spec) -> Result<()> {
        validate(&spec)?;
        self.set_model(spec.model.clone())?;
        *self.edit() = spec;
        self.speller = Arc::default();
        Ok(())
    }

    /// Replaces the model. Added tokens keep their ids.
    pub fn set_model(&mut self, model: impl Into<Arc<Model>>) -> Result<()> {
        let model = model.into();
        model.validate()?;
        let old = std::mem::replace(&mut self.edit().model, model);
        if !Arc::ptr_eq(old.vocab(), self.spec.model.vocab()) {
            // It would only keep the old vocabulary alive.
            self.previous = None;
        }
        Ok(())
    }

    /// Sets a decoder that counts as inferred: it gives way when the pipeline calls for another.
    pub fn set_preset_decoder(&mut self, decoder: Decoder) -> Result<()> {
        decoder.validate()?;
        self.edit().decoder = None;
        self.settings.preset = Some(PresetDecoder { decoder, in_place_of: infer(&self.spec) });
        Ok(())
    }

    /// The decoder in effect: the one that was set, a preset's, or the inferred one.
    pub fn decoder(&self) -> Option<Decoder> {
        self.spec.decoder.clone().or_else(|| match (infer(&self.spec), &self.settings.preset) {
            (inferred, Some(preset)) if inferred == preset.in_place_of => {
                Some(preset.decoder.clone())
            }
            (inferred, _) => inferred,
        })
    }

    /// Sets how calls truncate by default. This compiles nothing.
    pub fn set_truncation(&mut self, truncation: Option<Truncation>) -> Result<()> {
        if let Some(truncation) = &truncation {
            post::check_truncation(truncation, self.num_special_tokens_to_add(false))?;
        }
        if truncation != self.spec.truncation {
            Arc::make_mut(&mut self.spec).truncation = truncation;
        }
        self.settings.from_file.truncation = false;
        Ok(())
    }

    /// Sets how calls pad by default. This compiles nothing.
    pub fn set_padding(&mut self, padding: Option<Padding>) -> Result<()> {
        if padding != self.spec.padding {
            Arc::make_mut(&mut self.spec).padding = valid(padding)?;
        }
        self.settings.from_file.padding = false;
        Ok(())
    }

    /// Whether special tokens in a text are by default encoded as ordinary text.
    pub fn encode_special_tokens(&self) -> bool {
        self.settings.encode_special_tokens
    }

    /// Sets [`encode_special_tokens`](Self::encode_special_tokens). This compiles nothing.
    pub fn set_encode_special_tokens(&mut self, as_text: bool) {
        self.settings.encode_special_tokens = as_text;
    }

    /// Adds tokens, or changes their flags, and returns how many that were. A token that the model
    /// lacks gets the highest id plus one.
    pub fn add_tokens(&mut self, tokens: impl IntoIterator<Item = AddedToken>) -> Result<usize> {
        let tokens: Vec<_> = tokens.into_iter().collect();
        // About what they take in the list of added tokens, and then in its trie.
        allocation::check(tokens.iter().map(|token| 256 + 32 * token.content.len()).sum())?;
        let new = tokens.iter().filter(|token| self.spec.id(&token.content).is_none()).count();
        let highest = self.spec.highest_id().unwrap_or(0);
        if new > (u32::MAX - highest) as usize {
            return Err(Error::Limit(format!(
                "ids have 32 bits, and {new} do not fit after {highest}"
            )));
        }
        if tokens.iter().all(|token| self.spec.added_tokens.has(token)) {
            return Ok(0);
        }
        let Spec { added_tokens, model, .. } = self.edit();
        Ok(tokens
            .into_iter()
            .map(|token| usize::from(added_tokens.add(token, model.vocab())))
            .sum())
    }

    /// The id of a token.
    pub fn token_to_id(&self, token: &str) -> Option<u32> {
        self.spec.id(token)
    }

    /// The token with an id. An added token that matches normalized text is given normalized.
    pub fn id_to_token(&self, id: u32) -> Option<Cow<'_, str>> {
        self.speller.token(&self.spec, id)
    }

    /// The number of tokens.
    pub fn vocab_size(&self, with_added: bool) -> usize {
        let Spec { added_tokens, model, .. } = &*self.spec;
        let beyond =
            added_tokens.iter().filter(|(_, added)| model.vocab().id(&added.content).is_none());
        model.vocab_size() + if with_added { beyond.count() } else { 0 }
    }

    /// Each token once, with its id: the model's in order of id, and then the added ones.
    pub fn vocab(&self, with_added: bool) -> impl Iterator<Item = (&str, u32)> {
        let Spec { added_tokens, model, .. } = &*self.spec;
        let own = model.vocab().sorted_distinct().map(move |(token, id)| {
            (token, with_added.then(|| added_tokens.id(token)).flatten().unwrap_or(id))
        });
        let added = added_tokens.iter().map(|(id, added)| (added.content.as_str(), id));
        own.chain(added.filter(move |(token, _)| with_added && model.vocab().id(token).is_none()))
    }

    /// The number of tokens that the post-processor adds to one sequence, or to a pair.
    pub fn num_special_tokens_to_add(&self, is_pair: bool) -> usize {
        self.spec
            .post_processor
            .as_ref()
            .map_or(0, |processor| processor.num_special_tokens(is_pair))
    }
}

fn valid<C: Component>(component: Option<C>) -> Result<Option<C>> {
    component.iter().try_for_each(C::validate).map(|()| component)
}

fn validate(spec: &Spec) -> Result<()> {
    fn check<C: Component>(section: &str, component: Option<&C>) -> Result<()> {
        component.map_or(Ok(()), C::validate).map_err(|error| error.at(section))
    }

    check("normalizer", spec.normalizer.as_ref())?;
    check("pre_tokenizer", spec.pre_tokenizer.as_ref())?;
    check("model", Some(&*spec.model))?;
    check("post_processor", spec.post_processor.as_ref())?;
    check("decoder", spec.decoder.as_ref())?;
    check("padding", spec.padding.as_ref())
}
