//! Starting a run of training, checking that its result gives text back, and tracing new tokens.

use std::collections::BTreeMap;

use super::Tokenizer;
use crate::spec::{Model, Normalizer, PreTokenizer, Spec, SplitBehavior};
use crate::stages::model::has_affixes;
use crate::train::{self, Trainer, Training};
use crate::{DecodeOptions, EncodeOptions, Input, Pipeline, Result, Sequence};

/// Words with one space between them. No vocabulary has the last ones whole.
const WORDS: [&str; 2] = ["the rain in spain", "tnisetnq zeaoiaex"];
/// What only a pipeline that keeps its delimiters can give back.
const LAYOUTS: [&str; 3] = ["It's 12345, (a_b) + c!", "a  b\tc\n\nd\r\n", "naïve नमस्ते 雨 😁"];

impl Tokenizer {
    /// Starts a run for the tokenizer as it is now.
    pub fn training(&self, trainer: Trainer) -> Result<Training> {
        // An extended pipeline must stay as its model knows it, whatever it loses.
        let (untrained, is_new) = (self.clone(), !trainer.extend);
        let review = move |trained: &Spec| {
            let is_checked = is_new && is_meant_to_keep_text(trained);
            // A pipeline that cannot encode has a warning of its own, or an error to come.
            if is_checked { untrained.lost_text(trained).unwrap_or_default() } else { None }
        };
        Training::new(&self.spec, trainer, Box::new(review))
    }

    /// The id of each token that `base` lacks, with the ids that spell it in `base`.
    pub fn origins(&self, base: &Self) -> Result<BTreeMap<u32, Vec<u32>>> {
        let mut origins = train::origins(&self.spec, &base.spec)?;
        // An added token is whole text, so `base` can normalize and split it as well. Where that
        // would put a `▁` in front, the model alone spells it better.
        if base.spec.is_byte_level() || marks_words(&base.spec.model) {
            let pipeline = base.pipeline()?;
            for (id, token) in self.spec.added_tokens.iter() {
                if let Some(ids) = origins.get_mut(&id) {
                    *ids = bare_ids(&pipeline, &token.content)?;
                }
            }
        }
        Ok(origins)
    }

    /// A warning, if with `trained` for its spec this would decode some text as another.
    fn lost_text(&self, trained: &Spec) -> Result<Option<String>> {
        let mut probed = self.clone();
        probed.set_spec(without_intended_losses(trained))?;
        let pipeline = probed.pipeline()?;
        for text in probes(trained) {
            let keep_all = DecodeOptions { skip_special_tokens: false, ..DecodeOptions::default() };
            let back = pipeline.decode(&bare_ids(&pipeline, &text)?, keep_all, &mut Vec::new())?;
            if back != text {
                return Ok(Some(format!(
                    "this tokenizer does not give its text back: {text:?} decodes as {back:?}. {}",
                    remedy(trained, &text, &back)
                )));
            }
        }
        Ok(None)
    }
}

fn bare_ids(pipeline: &Pipeline, text: &str) -> Result<Vec<u32>> {
    let options = EncodeOptions {
        add_special_tokens: false,
        truncation: None,
        padding: None,
        ..pipeline.options()
    };
    let input = Input { first: Sequence::Text(text), second: None };
    Ok(pipeline.encode(input, &options)?.ids().to_vec())
}

/// The texts that `spec` should give back, from the plainest on.
fn probes(spec: &Spec) -> Vec<String> {
    if spells_bytes(spec) {
        return WORDS.into_iter().chain(LAYOUTS).map(str::to_owned).collect();
    }
    // Only bytes promise the characters that a corpus lacked, and the spacing that a split drops.
    let drops_spacing = splitters(spec).any(drops_delimiters);
    let has_spaces = drops_spacing || [" ", "▁"].iter().any(|space| spec.id(space).is_some());
    let is_known = |c: &char| match c {
        ' ' => has_spaces,
        _ => spec.id(c.encode_utf8(&mut [0; 4])).is_some(),
    };
    let known = |probe: &str| probe.chars().filter(is_known).collect::<String>();
    let words = WORDS.map(|probe| Vec::from_iter(known(probe).split_whitespace()).join(" "));
    let layouts = LAYOUTS.map(|probe| known(probe).trim_start().to_owned());
    words.into_iter().chain(layouts.into_iter().filter(|_| !drops_spacing)).collect()
}

fn splitters(spec: &Spec) -> impl Iterator<Item = &PreTokenizer> {
    spec.pre_tokenizer.iter().flat_map(PreTokenizer::steps)
}

fn drops_delimiters(step: &PreTokenizer) -> bool {
    matches!(
        step,
        PreTokenizer::Bert
            | PreTokenizer::CharDelimiterSplit { .. }
            | PreTokenizer::Split { behavior: SplitBehavior::Removed, invert: false, .. }
            | PreTokenizer::Whitespace
            | PreTokenizer::WhitespaceSplit
    )
}

fn spells_bytes(spec: &Spec) -> bool {
    spec.is_byte_level()
        || match &*spec.model {
            Model::Bpe(model) => model.byte_fallback,
            Model::Unigram(model) => model.byte_fallback,
            Model::WordPiece(_) | Model::WordLevel(_) => false,
        }
}

/// Whether the tokens show where words start or end, in place of the spaces between them.
fn marks_words(model: &Model) -> bool {
    match model {
        Model::Bpe(model) => has_affixes(model),
        Model::Unigram(_) => false,
        Model::WordPiece(_) | Model::WordLevel(_) => true,
    }
}

/// Whoever marks words, or takes SentencePiece's normalizer, expects to lose the spacing.
fn is_meant_to_keep_text(spec: &Spec) -> bool {
    let mut normalizers = spec.normalizer.iter().flat_map(Normalizer::steps);
    !marks_words(&spec.model)
        && !normalizers.any(|step| matches!(step, Normalizer::SentencePiece(_)))
}

/// `spec` with only the normalizers that a decoder is to undo.
fn without_intended_losses(spec: &Spec) -> Spec {
    let is_undone = |step: &&Normalizer| match step {
        Normalizer::ByteLevel | Normalizer::Prepend { .. } => true,
        Normalizer::Replace { content, .. } => content == "▁",
        _ => false,
    };
    let steps = spec.normalizer.iter().flat_map(Normalizer::steps);
    let normalizers = steps.filter(is_undone).cloned().collect();
    Spec { normalizer: Some(Normalizer::Sequence { normalizers }), ..spec.clone() }
}

fn remedy(spec: &Spec, text: &str, back: &str) -> &'static str {
    let adds_space = |step: &PreTokenizer| matches!(step, PreTokenizer::ByteLevel(options) if options.add_prefix_space);
    if splitters(spec).any(drops_delimiters) {
        "Its pre-tokenizer drops what it splits at: to decode, use one that keeps it, such as \
         ByteLevel or Metaspace"
    } else if splitters(spec).any(adds_space) && back.len() > text.len() {
        "Give ByteLevel add_prefix_space=False"
    } else if back.len() < text.len() {
        "Check that its pattern matches every character, and that its alphabet is whole"
    } else {
        "Give it a decoder that undoes its other stages"
    }
}
