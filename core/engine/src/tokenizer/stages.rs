//! Replacing one of the stages around the model.

use std::sync::Arc;

use super::Tokenizer;
use crate::Result;
use crate::files::{Checked, Component};
use crate::spec::{Decoder, Normalizer, PostProcessor, PreTokenizer};

/// A stage that a tokenizer may have or lack.
pub trait Settable: Component + Clone {
    /// Replaces the tokenizer's stage of this kind.
    fn set(tokenizer: &mut Tokenizer, stage: Option<Checked<Self>>);
}

impl Settable for Normalizer {
    fn set(tokenizer: &mut Tokenizer, stage: Option<Checked<Self>>) {
        tokenizer.edit().normalizer = stage.map(Checked::into_inner);
        tokenizer.speller = Arc::default();
    }
}

impl Settable for PreTokenizer {
    fn set(tokenizer: &mut Tokenizer, stage: Option<Checked<Self>>) {
        tokenizer.edit().pre_tokenizer = stage.map(Checked::into_inner);
    }
}

impl Settable for PostProcessor {
    fn set(tokenizer: &mut Tokenizer, stage: Option<Checked<Self>>) {
        tokenizer.edit().post_processor = stage.map(Checked::into_inner);
    }
}

impl Settable for Decoder {
    fn set(tokenizer: &mut Tokenizer, stage: Option<Checked<Self>>) {
        tokenizer.edit().decoder = stage.map(Checked::into_inner);
        tokenizer.settings.preset = None;
    }
}

impl Tokenizer {
    /// Replaces the normalizer.
    pub fn set_normalizer(&mut self, normalizer: Option<Normalizer>) -> Result<()> {
        self.check_and_set(normalizer)
    }

    /// Replaces the pre-tokenizer.
    pub fn set_pre_tokenizer(&mut self, pre_tokenizer: Option<PreTokenizer>) -> Result<()> {
        self.check_and_set(pre_tokenizer)
    }

    /// Replaces the post-processor.
    pub fn set_post_processor(&mut self, post_processor: Option<PostProcessor>) -> Result<()> {
        self.check_and_set(post_processor)
    }

    /// Replaces the decoder. With none, it follows the pipeline.
    pub fn set_decoder(&mut self, decoder: Option<Decoder>) -> Result<()> {
        self.check_and_set(decoder)
    }

    fn check_and_set<S: Settable>(&mut self, stage: Option<S>) -> Result<()> {
        stage.map(Checked::new).transpose().map(|stage| S::set(self, stage))
    }
}
