//! All of a pipeline that does not depend on its stored options.
//!
//! After an edit, each part is taken over from the last one unless the edit concerns it, and what
//! few calls need is compiled only when one does.

use std::sync::{Arc, OnceLock};

use super::as_text::Twin;
use crate::decode::{Decoding, Speller};
use crate::encode::{Earlier, Encoder};
use crate::machine::lazy::GetOrMake;
use crate::spec::{Changes, Decoder, Spec};
use crate::stages::post::Layout;
use crate::tables::Tables;
use crate::{Error, Result};

pub(crate) struct Compiled {
    /// The spec that the layouts spell their tokens with.
    pub(super) spec: Arc<Spec>,
    pub(super) encoder: Arc<Encoder>,
    /// Stands in for the encoder where special tokens are text, if that needs another model.
    twin: OnceLock<Result<Arc<Twin>>>,
    /// The last one that was made for this model, before some edits.
    earlier_twin: Option<Arc<Twin>>,
    /// By whether the input is a pair, then by whether special tokens are added. A processor may
    /// work for only some of these.
    layouts: [[OnceLock<Result<Arc<Layout>>>; 2]; 2],
    /// The decoder in effect.
    decoder: Option<Decoder>,
    pub(super) decoding: Arc<Decoding>,
}

impl Compiled {
    pub fn new(
        spec: &Arc<Spec>,
        speller: &Arc<Speller>,
        decoder: Option<Decoder>,
        previous: Option<&Self>,
        tables: &mut Tables,
    ) -> Result<Self> {
        let earlier = previous
            .map(|it| Earlier { encoder: &it.encoder, changes: spec.changes_since(&it.spec) });
        let same = previous.filter(|_| earlier.is_some_and(|it| it.changes == Changes::default()));
        let encoder = match same {
            Some(same) => Arc::clone(&same.encoder),
            None => Encoder::with_tables(spec, earlier, tables)?.into(),
        };
        let earlier_twin =
            previous.filter(|it| Arc::ptr_eq(&it.spec.model, &spec.model)).and_then(|it| {
                it.twin
                    .get()
                    .and_then(|twin| twin.as_ref().ok())
                    .or(it.earlier_twin.as_ref())
                    .cloned()
            });
        let decodes_alike = |it: &&Self| it.decoder == decoder && it.spec.decoder == spec.decoder;
        let decoding = match same.filter(decodes_alike) {
            Some(same) => Arc::clone(&same.decoding),
            None => {
                let previous = previous.map(|it| &*it.decoding);
                Decoding::compile(spec, speller, decoder.clone(), previous)?.into()
            }
        };
        let (spec, twin, layouts) = (Arc::clone(spec), OnceLock::new(), Default::default());
        Ok(Self { spec, encoder, twin, earlier_twin, layouts, decoder, decoding })
    }

    /// The encoder for text in which special tokens are ordinary.
    pub(super) fn text_encoder(&self) -> Result<&Encoder> {
        let compile = || Twin::new(&self.spec, &[], self.earlier_twin.as_deref()).map(Arc::new);
        let twin = self.twin.get_or_make(compile).as_ref().map_err(repeat)?;
        Ok(twin.encoder().unwrap_or(&self.encoder))
    }

    #[inline]
    pub(super) fn layout(&self, is_pair: bool, specials: bool) -> Result<&Arc<Layout>> {
        let processor = self.spec.post_processor.as_ref();
        let compile = || Layout::compile(processor, Some(&self.spec), is_pair, specials);
        let layout = &self.layouts[usize::from(is_pair)][usize::from(specials)];
        layout.get_or_make(|| compile().map(Arc::new)).as_ref().map_err(repeat)
    }
}

/// A failure to compile, for each call that meets it.
fn repeat(error: &Error) -> Error {
    match error {
        Error::Limit(message) => Error::Limit(message.clone()),
        _ => Error::Format(error.to_string()),
    }
}

#[cfg(test)]
mod tests {
    use crate::encode::tests::case;
    use crate::sample_text::rounds;
    use crate::spec::{AddedToken, Model};
    use crate::{DecodeOptions, Tokenizer};

    fn behaviour(tokenizer: &Tokenizer, texts: &[String]) -> Vec<String> {
        let pipeline = tokenizer.pipeline().unwrap();
        let outcome = |text: &String| {
            let encoding = pipeline.encode(text.as_str().into(), &pipeline.options())?;
            let text =
                pipeline.decode(encoding.ids(), DecodeOptions::default(), &mut Vec::new())?;
            Ok::<_, crate::Error>(encoding.to_json()? + &text)
        };
        texts.iter().map(|text| outcome(text).unwrap_or_else(|error| error.to_string())).collect()
    }

    #[test]
    fn what_is_kept_through_edits_is_what_would_be_compiled_afresh() {
        let random = &mut fastrand::Rng::with_seed(0);
        for seed in 0..rounds(30) {
            let (spec, texts) = case(seed);
            let (mut tokenizer, texts) = (Tokenizer::from_spec(spec).unwrap(), &texts[..5]);
            for _ in 0..8 {
                behaviour(&tokenizer, texts);
                let (other, _) = case(random.usize(..));
                let mut model = Model::clone(&tokenizer.spec().model);
                if let Model::Bpe(bpe) = &mut model {
                    (bpe.ignore_merges, bpe.byte_fallback) = (random.bool(), random.bool());
                    // This much dropout never drops anything.
                    bpe.dropout = random.bool().then_some(f32::MIN_POSITIVE);
                }
                let token =
                    AddedToken::new(random.choice(["É", "a ", "the"]).unwrap(), random.bool());
                match random.u8(..8) {
                    0 => tokenizer.set_normalizer(other.normalizer).unwrap(),
                    1 => tokenizer.set_pre_tokenizer(other.pre_tokenizer).unwrap(),
                    2 => tokenizer.set_decoder(crate::decode::infer(&other)).unwrap(),
                    3 => drop(tokenizer.add_tokens([token])),
                    4 => tokenizer.set_encode_special_tokens(random.bool()),
                    _ => tokenizer.set_model(model).unwrap(),
                }
                let mut fresh = Tokenizer::from_spec(tokenizer.spec().clone()).unwrap();
                fresh.set_encode_special_tokens(tokenizer.encode_special_tokens());
                assert_eq!(behaviour(&tokenizer, texts), behaviour(&fresh, texts), "seed {seed}");
            }
        }
    }
}
