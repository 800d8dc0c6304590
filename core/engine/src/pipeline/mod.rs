//! A compiled tokenizer. It never changes, so any number of threads may share it.
//!
//! Every encode call takes its options as an argument and honours them all, except that
//! [`count`](Pipeline::count) neither truncates nor pads. [`options`](Pipeline::options) gives the
//! stored defaults.

mod batch;
mod ids;
mod input;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use batch::Arrays;
pub use input::{EncodeOptions, Input, Sequence};

use crate::decode::{DecodeOptions, Decoding};
use crate::encode::{Encoder, OffsetUnit, Specials, Stage, Tokens, Worker};
use crate::post::{self, Cut, Layout};
use crate::spec::{Padding, Spec};
use crate::{Encoding, Error, Result};

/// The names that vocabularies give their padding.
const PAD_TOKENS: [&str; 4] = ["[PAD]", "<pad>", "<|pad|>", "<PAD>"];

/// Encodes and decodes as one state of a [`Tokenizer`](crate::Tokenizer) says.
pub struct Pipeline {
    spec: Arc<Spec>,
    specials_as_text: bool,
    compiled: Arc<Compiled>,
}

/// All that does not depend on the stored options.
struct Compiled {
    /// The spec that the layouts spell their tokens with.
    spec: Arc<Spec>,
    encoder: Encoder,
    /// By whether the input is a pair, then by whether special tokens are added. A processor may
    /// work for only some of these.
    layouts: [[Result<Arc<Layout>>; 2]; 2],
    decoding: Arc<Decoding>,
}

impl Pipeline {
    pub(crate) fn compile(
        spec: &Arc<Spec>,
        specials_as_text: bool,
        decoding: Decoding,
        previous: Option<&Self>,
    ) -> Result<Self> {
        let encoder = Encoder::compile(spec, previous.map(Self::encoder))?;
        let layouts = [false, true].map(|is_pair| {
            [false, true].map(|specials| {
                Layout::compile(spec.post_processor.as_ref(), Some(spec), is_pair, specials)
                    .map(Arc::new)
            })
        });
        let compiled = Compiled { spec: spec.clone(), encoder, layouts, decoding: decoding.into() };
        Ok(Self { spec: spec.clone(), specials_as_text, compiled: compiled.into() })
    }

    /// The same pipeline, for a spec that differs at most in its truncation and padding.
    pub(crate) fn with_defaults(&self, spec: &Arc<Spec>, specials_as_text: bool) -> Self {
        Self { spec: spec.clone(), specials_as_text, compiled: self.compiled.clone() }
    }

    /// What the pipeline was compiled from.
    pub fn spec(&self) -> &Spec {
        &self.spec
    }

    /// The part that turns text into tokens.
    pub fn encoder(&self) -> &Encoder {
        &self.compiled.encoder
    }

    pub(crate) fn decoding(&self) -> &Arc<Decoding> {
        &self.compiled.decoding
    }

    /// The stored options, with special tokens added and offsets in characters.
    pub fn options(&self) -> EncodeOptions<'_> {
        EncodeOptions {
            add_special_tokens: true,
            specials: if self.specials_as_text { Specials::AsText } else { Specials::Match },
            truncation: self.spec.truncation,
            padding: self.spec.padding.as_ref(),
            offsets: Some(OffsetUnit::Chars),
        }
    }

    /// The stored padding, or else padding to the longest with the vocabulary's own pad token, or
    /// with id zero if it has none.
    pub fn default_padding(&self) -> Padding {
        self.spec.padding.clone().unwrap_or_else(|| {
            let own = PAD_TOKENS.into_iter().find_map(|token| Some((token, self.spec.id(token)?)));
            let (token, pad_id) = own.unwrap_or((PAD_TOKENS[0], 0));
            Padding { pad_token: token.to_owned(), pad_id, ..Padding::default() }
        })
    }

    /// Each stage, and whether it runs on the fast path.
    pub fn explain(&self) -> Vec<Stage> {
        let mut stages = self.encoder().explain();
        if let Some(processor) = &self.spec.post_processor {
            let steps: Vec<_> =
                processor.steps().into_iter().map(crate::files::type_name).collect();
            stages.push(Stage { name: "post-processor", detail: steps.join(", "), fast: true });
        }
        stages.push(self.decoding().explain());
        stages
    }

    /// Encodes one input.
    pub fn encode(&self, input: Input, options: &EncodeOptions) -> Result<Encoding> {
        let encoding = self.encode_unpadded(&mut self.encoder().worker(), input, options)?;
        pad_alone(encoding, options)
    }

    /// Truncates, lays out and pads sequences that are encoded already.
    pub fn post_process(
        &self,
        first: Encoding,
        second: Option<Encoding>,
        options: &EncodeOptions,
    ) -> Result<Encoding> {
        pad_alone(self.assemble(first, second, options)?, options)
    }

    /// Turns ids into text. Whatever the caller should be warned of is added to `warnings`.
    pub fn decode<I: Copy + Into<i64>>(
        &self,
        ids: &[I],
        options: DecodeOptions,
        warnings: &mut Vec<String>,
    ) -> Result<String> {
        self.decoding().decode(ids, options, warnings)
    }

    /// The bytes that a token stands for in the middle of a text. They may be part of a character.
    pub fn token_bytes(&self, id: i64) -> Result<Vec<u8>> {
        self.decoding().token_bytes(id)
    }

    fn layout(&self, is_pair: bool, options: &EncodeOptions) -> Result<&Arc<Layout>> {
        let layouts = &self.compiled.layouts[usize::from(is_pair)];
        let layout = layouts[usize::from(options.add_special_tokens)].as_ref();
        layout.map_err(|error| match error {
            Error::Limit(message) => Error::Limit(message.clone()),
            _ => Error::Format(error.to_string()),
        })
    }

    fn encode_unpadded(
        &self,
        worker: &mut Worker,
        input: Input,
        options: &EncodeOptions,
    ) -> Result<Encoding> {
        let mut encode = |sequence: Sequence, type_id| -> Result<Encoding> {
            let tokens: Tokens = sequence.tokens(worker, options)?;
            Ok(Encoding::from_tokens(tokens, type_id, &self.compiled.spec))
        };
        let first = encode(input.first, 0)?;
        let second = input.second.map(|second| encode(second, 1)).transpose()?;
        self.assemble(first, second, options)
    }

    fn assemble(
        &self,
        first: Encoding,
        second: Option<Encoding>,
        options: &EncodeOptions,
    ) -> Result<Encoding> {
        let layout = self.layout(second.is_some(), options)?;
        let bodies = [first, second.unwrap_or_default()];
        let cut = Cut::new(bodies.each_ref().map(Encoding::len), layout, options.truncation)?;
        Ok(post::assemble(layout, bodies, cut))
    }
}

fn pad_alone(mut encoding: Encoding, options: &EncodeOptions) -> Result<Encoding> {
    if let Some(padding) = options.padding {
        encoding.pad(padding.length(1, encoding.len())?, padding)?;
    }
    Ok(encoding)
}
