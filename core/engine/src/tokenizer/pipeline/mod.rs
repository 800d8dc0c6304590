//! A compiled tokenizer. It never changes, so any number of threads may share it.
//!
//! Every encode call takes its options as an argument and honours them all, except that
//! [`count`](Pipeline::count) neither truncates nor pads. [`options`](Pipeline::options) gives the
//! stored defaults.

mod aligned;
mod as_text;
mod batch;
mod compiled;
mod fit;
mod ids;
mod input;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::Arc;

pub use aligned::AlignedArrays;
pub use batch::Arrays;
pub(crate) use compiled::Compiled;
pub use input::{EncodeOptions, Input, Sequence};

use serde::{Deserialize, Serialize};

use crate::decode::{DecodeOptions, DecodeStream, DecodeWarning, Decoding};
use crate::encode::{Encoder, OffsetUnit, Specials, Stage, Tokens, Worker, result};
use crate::machine::allocation;
use crate::spec::{Padding, Spec, Truncation};
use crate::stages::post::{Kept, Layout};
use crate::{Encoding, Error, Result};

/// The names that vocabularies give their padding.
const PAD_TOKENS: [&str; 4] = ["[PAD]", "<pad>", "<|pad|>", "<PAD>"];

/// Encodes and decodes as one state of a [`Tokenizer`](crate::Tokenizer) says.
pub struct Pipeline {
    spec: Arc<Spec>,
    specials_as_text: bool,
    from_file: FromFile,
    compiled: Arc<Compiled>,
}

/// Which of the stored options came with a file, and were not asked for by the program. A file
/// keeps whatever was in effect when it was saved, such as the length of a training batch.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct FromFile {
    pub truncation: bool,
    pub padding: bool,
}

impl Pipeline {
    /// `spec` differs from the compiled one at most in its truncation and padding.
    pub(crate) fn new(
        compiled: Arc<Compiled>,
        spec: Arc<Spec>,
        specials_as_text: bool,
        from_file: FromFile,
    ) -> Self {
        Self { spec, specials_as_text, from_file, compiled }
    }

    /// What the pipeline was compiled from.
    pub fn spec(&self) -> &Spec {
        &self.spec
    }

    /// The part that turns text into tokens.
    #[inline]
    fn encoder(&self, specials: Specials) -> Result<&Encoder> {
        match specials {
            Specials::Match => Ok(&self.compiled.encoder),
            _ => self.compiled.text_encoder(),
        }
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

    /// The stored options for calls that give ids alone. Those have no mask or overflow to show
    /// that a text was padded or cut, so they do it only if the program asked.
    pub fn options_for_ids(&self) -> EncodeOptions<'_> {
        let (stored, from_file) = (self.options(), self.from_file);
        let truncation = stored.truncation.filter(|_| !from_file.truncation);
        EncodeOptions {
            truncation: truncation.map(|it| Truncation { stride: 0, ..it }),
            padding: stored.padding.filter(|_| !from_file.padding),
            ..stored
        }
    }

    /// The stored options for a model's input, which is cut and padded as its file says. A file's
    /// stride asks for no windows.
    pub fn options_for_arrays(&self) -> EncodeOptions<'_> {
        let mut stored = self.options();
        stored
            .truncation
            .iter_mut()
            .filter(|_| self.from_file.truncation)
            .for_each(|it| it.stride = 0);
        stored
    }

    /// The stored padding, or else padding to the longest with the vocabulary's own pad token.
    pub fn default_padding(&self) -> Result<Padding> {
        let with_token = |token: &str| {
            let (pad_id, pad_token) = (self.spec.id(token)?, token.to_owned());
            Some(Padding { pad_token, pad_id, ..Padding::default() })
        };
        let padding =
            self.spec.padding.clone().or_else(|| PAD_TOKENS.into_iter().find_map(with_token));
        padding.ok_or_else(|| {
            Error::Option(
                "padding needs a pad token, and this tokenizer has none: give a pad_token or a \
                 pad_id, such as the end-of-text token's"
                    .to_owned(),
            )
        })
    }

    /// Each stage, and whether it runs on the fast path.
    pub fn explain(&self) -> Vec<Stage> {
        let mut stages = self.compiled.encoder.explain(&self.spec);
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
        let worker = &mut self.encoder(options.specials)?.worker();
        pad_alone(self.encode_unpadded(worker, input, options)?, options)
    }

    /// Encodes `text` alone, with offsets in bytes. Each of `typed` is the id and the bytes of an
    /// added token, special or not, that is ordinary text there. They are in order.
    pub fn encode_with_typed(&self, text: &str, typed: &[(u32, Range<usize>)]) -> Result<Encoding> {
        let (mut ids, ranges): (Vec<u32>, Vec<_>) = typed.iter().cloned().unzip();
        let options = EncodeOptions {
            add_special_tokens: false,
            specials: if typed.is_empty() { Specials::Match } else { Specials::AsTextIn(&ranges) },
            truncation: None,
            padding: None,
            offsets: Some(OffsetUnit::Bytes),
        };
        let (spec, added) = (&self.spec, &self.spec.added_tokens);
        ids.retain(|&id| added.get(id).is_some_and(|token| !added.is_special(&token.content)));
        if !as_text::spellable(spec, ids.iter().copied()).is_empty()
            && let Some(encoder) = as_text::Twin::new(spec, &ids, None)?.encoder()
        {
            return self.encode_unpadded(&mut encoder.worker(), text.into(), &options);
        }
        self.encode(text.into(), &options)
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
        warnings: &mut Vec<DecodeWarning>,
    ) -> Result<String> {
        self.decoding().decode(ids, options, warnings)
    }

    /// A stream at the start of a text.
    pub fn decode_stream(&self, options: DecodeOptions) -> DecodeStream {
        DecodeStream::new(self.decoding().clone(), options)
    }

    /// The bytes that a token stands for in the middle of a text. They may be part of a character.
    pub fn token_bytes(&self, id: i64) -> Result<Vec<u8>> {
        self.decoding().token_bytes(id)
    }

    fn layout(&self, is_pair: bool, options: &EncodeOptions) -> Result<&Arc<Layout>> {
        self.compiled.layout(is_pair, options.add_special_tokens)
    }

    fn encode_unpadded(
        &self,
        worker: &mut Worker,
        input: Input,
        options: &EncodeOptions,
    ) -> Result<Encoding> {
        let mut encode = |sequence: Sequence, type_id| -> Result<Encoding> {
            let tokens: Tokens = sequence.tokens(worker, options)?;
            // Each token that is spelled in its own way starts two runs.
            allocation::check(128 * tokens.spellings.len())?;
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
        bodies.iter().try_for_each(Encoding::check_room_to_copy)?;
        let kept = Kept::new(bodies.each_ref().map(Encoding::len), layout, options.truncation)?;
        Ok(result::assemble(layout, bodies, kept))
    }
}

fn pad_alone(mut encoding: Encoding, options: &EncodeOptions) -> Result<Encoding> {
    if let Some(padding) = options.padding {
        encoding.pad(padding.length(1, encoding.len())?, padding)?;
    }
    Ok(encoding)
}
