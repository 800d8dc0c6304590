//! The part of a compiled file that says what the tokenizer is. Files are kept for years, so this
//! layout never changes. It is these arrays, of which any may be empty:
//!
//! | Items | Hold |
//! |---|---|
//! | UTF-8 | a `tokenizer.json` without its tokens, merges and scores, and with our own settings |
//! | UTF-8 | the config, which the engine does not read |
//! | UTF-8, `u32`, `u32` | the model's tokens: their text, the end of each, and their ids |
//! | UTF-8, `u32`, `u32` | the added tokens, in the same way |
//! | `u8` | the flags of each added token |
//! | `[u32; 3]` | each merge's left part, right part and result, as positions among the tokens |
//! | `f64` | Unigram's scores |
//! | `f32` | the scores of SentencePiece's BPE |
//!
//! There are no ids if each is its token's position.

use std::sync::Arc;

use super::fault;
use crate::Result;
use crate::files::document::read_stages;
use crate::files::{Document, SpecJson, parse_json, take, to_json};
use crate::spec::{AddedToken, AddedTokens, Merges, Model, PieceRules, Spec, Vocab};
use crate::tables::{Reader, Stored, Table, Tables, Text, Writer};

/// The key of our own settings.
const SETTINGS: &str = "tokenloom";

/// A tokenizer with settings of type `S`, and its config.
pub(crate) struct Contents<S> {
    pub spec: Spec,
    pub settings: S,
    pub config: String,
}

/// The arrays, checked for all that does not depend on the JSON.
struct Arrays {
    json: Text,
    config: Text,
    vocab: Vocab,
    added_tokens: AddedTokens,
    merges: Merges,
    scores: Table<f64>,
    piece_scores: Table<f32>,
}

impl<S: serde::Serialize + serde::de::DeserializeOwned> Contents<S> {
    pub fn write(&self, out: &mut Writer) {
        #[derive(serde::Serialize)]
        struct Outline<'a, S> {
            #[serde(flatten)]
            spec: SpecJson<'a>,
            tokenloom: &'a S,
        }

        let Spec { model, added_tokens, decoder, .. } = &self.spec;
        let bare = Arc::new(without_tokens(model));
        let bare = &Spec { model: bare, added_tokens: AddedTokens::default(), ..self.spec.clone() };
        let spec = SpecJson { spec: bare, decoder: decoder.as_ref() };
        out.array(to_json(&Outline { spec, tokenloom: &self.settings }, false).as_bytes());
        out.array(self.config.as_bytes());
        model.vocab().write(out);
        write_added(added_tokens, out);
        out.array(if let Model::Bpe(model) = &**model { &model.merges[..] } else { &[] });
        out.array(if let Model::Unigram(model) = &**model { &model.scores[..] } else { &[] });
        out.array(model.sentencepiece().map_or(&[][..], |rules| &rules.scores));
    }

    /// `then` makes tables of the rest of the file. They come back once the vocabulary has its own.
    pub fn read(mut input: Reader, then: impl FnOnce(Reader) -> Tables) -> Result<(Self, Tables)> {
        let arrays = Arrays::read(&mut input).ok_or_else(|| fault("is not laid out as one"))?;
        let Arrays { json, config, mut vocab, added_tokens, merges, scores, piece_scores } = arrays;
        let mut tables = then(input);
        vocab.index_with(&mut tables)?;

        let mut document: Document = parse_json(&json)?;
        let settings = take(&mut document.sections, SETTINGS)?;
        let (mut sections, model) = document.into_outline()?;
        let model = model.build_around(vocab.into(), &scores, merges);
        let mut model = model.map_err(|error| error.at("model"))?;
        if let Some(rules) = model.sentencepiece().filter(|_| !piece_scores.is_empty()) {
            let rules = PieceRules { scores: piece_scores.to_vec(), ..PieceRules::clone(rules) };
            model = model.with_sentencepiece(Some(rules));
        }
        let mut spec = Spec { added_tokens, ..Spec::new(model) };
        read_stages(&mut sections, &mut spec)?;
        Ok((Self { spec, settings, config: config.to_string() }, tables))
    }
}

impl Arrays {
    fn read(input: &mut Reader) -> Option<Self> {
        let (json, config, vocab) = (input.text()?, input.text()?, Vocab::read(input)?);
        let added_tokens = read_added(input)?;
        let merges = Merges::among(&vocab, input.array()?)?;
        let (scores, piece_scores) = (input.array()?, input.array()?);
        Some(Self { json, config, vocab, added_tokens, merges, scores, piece_scores })
    }
}

/// The model's options alone.
fn without_tokens(model: &Model) -> Model {
    let rules = model.sentencepiece();
    let rules = rules.map(|rules| PieceRules { scores: Vec::new(), ..PieceRules::clone(rules) });
    let mut model = model.clone().with_sentencepiece(rules);
    match &mut model {
        Model::Bpe(model) => (model.vocab, model.merges) = Default::default(),
        Model::WordPiece(model) => model.vocab = Arc::default(),
        Model::WordLevel(model) => model.vocab = Arc::default(),
        Model::Unigram(model) => (model.vocab, model.scores) = Default::default(),
    }
    model
}

fn write_added(added: &AddedTokens, out: &mut Writer) {
    let flags = |(_, token, was_special): (u32, &AddedToken, bool)| {
        let AddedToken { single_word, lstrip, rstrip, normalized, special, .. } = *token;
        let flags = [single_word, lstrip, rstrip, normalized, special, was_special];
        flags.into_iter().zip(0..).map(|(flag, bit)| u8::from(flag) << bit).sum::<u8>()
    };
    Vocab::from_iter(added.iter().map(|(id, token)| (&token.content, id))).write(out);
    out.array(&Vec::from_iter(added.entries().map(flags)));
}

fn read_added(input: &mut Reader) -> Option<AddedTokens> {
    let (tokens, flags) = (Vocab::read(input)?, input.array::<u8>()?);
    let entry = |((content, id), flags): ((&str, u32), &u8)| {
        let [single_word, lstrip, rstrip, normalized, special, was_special] =
            std::array::from_fn(|bit| flags >> bit & 1 != 0);
        let content = content.to_owned();
        (id, AddedToken { content, single_word, lstrip, rstrip, normalized, special }, was_special)
    };
    let is_whole = flags.len() == tokens.len() && tokens.iter().all(|(token, _)| !token.is_empty());
    is_whole.then(|| AddedTokens::restore(tokens.iter().zip(&*flags).map(entry)))
}
