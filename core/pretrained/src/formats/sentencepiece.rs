//! SentencePiece's `.model` files, which are protocol buffers.

use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use prost::Message;
use tokenloom_engine::limits;
use tokenloom_engine::spec::{
    AddedToken, Decoder, Metaspace, Model, Normalizer, PieceDecoder, PieceNormalizer, PreTokenizer,
    PrependScheme, Spec, WordLevel,
};
use tokenloom_engine::{Tokenizer, files};

use super::in_sequence;
use super::pieces::{Algorithm, Kind, Piece, PieceModel, Prefix, SPACE};
use crate::{Error, Result, Settings};

/// Room for well over a million pieces. Decoding can take twenty times as much.
const MAX_BYTES: usize = 32 << 20;

// The fields of `sentencepiece_model.proto` that bear on encoding and decoding.

const UNIGRAM: i32 = 1;
const BPE: i32 = 2;
const WORD: i32 = 3;
const CHAR: i32 = 4;

#[derive(Message)]
struct ModelProto {
    #[prost(message, repeated, tag = "1")]
    pieces: Vec<PieceProto>,
    #[prost(message, optional, tag = "2")]
    trainer: Option<TrainerProto>,
    #[prost(message, optional, tag = "3")]
    normalizer: Option<NormalizerProto>,
    #[prost(message, optional, tag = "5")]
    denormalizer: Option<NormalizerProto>,
}

#[derive(Message)]
struct PieceProto {
    #[prost(string, tag = "1")]
    text: String,
    #[prost(float, tag = "2")]
    score: f32,
    #[prost(int32, optional, tag = "3", default = "1")]
    kind: Option<i32>,
}

#[derive(Message)]
struct TrainerProto {
    #[prost(int32, optional, tag = "3", default = "1")]
    model_type: Option<i32>,
    #[prost(bool, tag = "24")]
    treat_whitespace_as_suffix: bool,
    #[prost(string, optional, tag = "44", default = " \u{2047} ")]
    unk_surface: Option<String>,
    #[prost(string, optional, tag = "45", default = "<unk>")]
    unk_piece: Option<String>,
    #[prost(string, optional, tag = "46", default = "<s>")]
    bos_piece: Option<String>,
    #[prost(string, optional, tag = "47", default = "</s>")]
    eos_piece: Option<String>,
    #[prost(string, optional, tag = "48", default = "<pad>")]
    pad_piece: Option<String>,
}

#[derive(Message)]
struct NormalizerProto {
    #[prost(bytes = "vec", tag = "2")]
    precompiled_charsmap: Vec<u8>,
    #[prost(bool, optional, tag = "3", default = "true")]
    add_dummy_prefix: Option<bool>,
    #[prost(bool, optional, tag = "4", default = "true")]
    remove_extra_whitespaces: Option<bool>,
    #[prost(bool, optional, tag = "5", default = "true")]
    escape_whitespaces: Option<bool>,
}

/// What a `.model` file says.
pub struct ModelFile {
    /// As much of it as a GGUF file can say too.
    pub model: PieceModel,
    trainer: TrainerProto,
    normalizer: NormalizerProto,
    denormalizer: Option<NormalizerProto>,
}

/// Reads a model, to give SentencePiece's own ids and text. So it adds no BOS or EOS token.
pub fn read_sentencepiece(path: &Path) -> Result<Tokenizer> {
    let tokenizer = read(path)?.spec().and_then(|spec| Ok(Tokenizer::from_spec(spec)?));
    tokenizer.map_err(|error| error.at(path.display()))
}

pub fn read(path: &Path) -> Result<ModelFile> {
    parse(&files::read_bytes(path)?).map_err(|error| error.at(path.display()))
}

fn parse(bytes: &[u8]) -> Result<ModelFile> {
    let what = "the size in bytes of the SentencePiece model";
    limits::check(what, bytes.len(), MAX_BYTES, limits::WRONG_FILE)?;
    // The pieces come first and the rest after, so a file that is cut anywhere lacks something.
    let Ok(ModelProto {
        pieces,
        trainer: Some(trainer),
        normalizer: Some(normalizer),
        denormalizer,
    }) = ModelProto::decode(bytes)
    else {
        return Err(Error::format(match bytes {
            [] => "the file is empty; download it again",
            [b'\n', ..] => "this SentencePiece model is cut short or damaged; download it again",
            [_, _, b'=', b'=', b' ', ..] => {
                "this is a tiktoken rank file, not a SentencePiece model"
            }
            [b'{', ..] => "this is JSON, not a SentencePiece model",
            _ => "this is not a SentencePiece model",
        }));
    };
    let algorithm = match trainer.model_type() {
        UNIGRAM => Algorithm::Unigram,
        BPE => Algorithm::ScoredBpe,
        WORD | CHAR => Algorithm::ListedBpe(Vec::new()),
        other => {
            return Err(Error::format(format!("{other} is not a type of SentencePiece model")));
        }
    };
    if let Some(id) = pieces.iter().position(|piece| piece.text.is_empty()) {
        return Err(Error::format(format!(
            "this SentencePiece model is damaged: piece {id} is empty"
        )));
    }
    let piece = |piece: PieceProto| {
        Ok(Piece {
            // Some converters add this beside `<0x00>`, and SentencePiece sets it aside.
            kind: if piece.text == "\0" {
                Kind::Unused
            } else {
                Kind::from_code(piece.kind().into())?
            },
            score: piece.score,
            text: piece.text,
        })
    };
    let pieces: Vec<Piece> = pieces.into_iter().map(piece).collect::<Result<_>>()?;
    if !pieces.iter().any(|piece| matches!(piece.kind, Kind::Unknown | Kind::Byte)) {
        return Err(Error::format("this SentencePiece model has no unknown piece"));
    }
    let model = PieceModel {
        pieces,
        algorithm,
        prefix: if normalizer.add_dummy_prefix() { Prefix::Always } else { Prefix::Never },
        squeeze_spaces: normalizer.remove_extra_whitespaces(),
        charsmap: normalizer.precompiled_charsmap.clone(),
        cuts_user_pieces_first: false,
    };
    Ok(ModelFile { model, trainer, normalizer, denormalizer })
}

impl ModelFile {
    /// The names that it gives to special tokens.
    pub fn named_tokens(&self) -> Settings {
        let names = [
            ("unk_token", self.trainer.unk_piece()),
            ("bos_token", self.trainer.bos_piece()),
            ("eos_token", self.trainer.eos_piece()),
            ("pad_token", self.trainer.pad_piece()),
        ];
        Settings(names.into_iter().map(|(name, token)| (name.to_owned(), token.into())).collect())
    }

    /// The pipeline as transformers has it: in the reference's components, where those can stand for
    /// the model, and with control pieces as special tokens.
    pub fn spec_for_folder(&self) -> Result<Spec> {
        let is_usual = self.trainer.model_type() != WORD
            && !self.trainer.treat_whitespace_as_suffix
            && self.normalizer.escape_whitespaces();
        if is_usual {
            return self.model.spec();
        }
        let mut spec = self.spec()?;
        for piece in self.model.pieces.iter().filter(|piece| piece.kind.is_special()) {
            spec.added_tokens.add(AddedToken::new(&piece.text, true), spec.model.vocab());
        }
        Ok(spec)
    }

    /// SentencePiece's own pipeline. It has no added tokens, since no text spells a control piece.
    fn spec(&self) -> Result<Spec> {
        let Self { model, trainer, .. } = self;
        let texts = |kind| model.of_kind(kind).map(|piece| piece.text.clone());
        let normalizer = PieceNormalizer {
            add_dummy_prefix: model.prefix != Prefix::Never,
            treat_whitespace_as_suffix: trainer.treat_whitespace_as_suffix,
            user_defined_symbols: texts(Kind::UserDefined).collect(),
            ..self.normalizer.settings()
        };
        let denormalizer = self.denormalizer.as_ref().map(NormalizerProto::settings);
        let decoder = PieceDecoder {
            unk_piece: texts(Kind::Unknown).next(),
            unk_surface: trainer.unk_surface().to_owned(),
            byte_fallback: texts(Kind::Byte).next().is_some(),
            add_dummy_prefix: normalizer.add_dummy_prefix,
            remove_extra_whitespaces: normalizer.remove_extra_whitespaces,
            denormalizer: denormalizer.filter(|it| it.precompiled_charsmap.is_some()),
        };

        // No split changes an id. One gives word ids, and the other helps the reference.
        let (vocab, rules) = (model.vocab()?, model.rules());
        let has_words = trainer.model_type() == WORD
            || normalizer.add_dummy_prefix && model.squeeze_spaces && model.splits_at_spaces();
        let words = (has_words && normalizer.escape_whitespaces).then_some(Metaspace {
            replacement: SPACE,
            prepend_scheme: PrependScheme::Never,
            split: true,
        });
        let is_bpe = matches!(trainer.model_type(), BPE | CHAR);
        let isolator = rules.user_defined_split(&vocab).filter(|_| is_bpe);
        let plain = if trainer.model_type() == WORD {
            let unk_token = decoder.unk_piece.clone().unwrap_or_default();
            Model::WordLevel(WordLevel { vocab, unk_token, sentencepiece: None })
        } else {
            model.model(&vocab, isolator.is_some())?
        };
        let splits = words.map(PreTokenizer::Metaspace).into_iter().chain(isolator);
        Ok(Spec {
            normalizer: Some(Normalizer::SentencePiece(normalizer)),
            pre_tokenizer: in_sequence(splits.collect()),
            decoder: Some(Decoder::SentencePiece(decoder.into())),
            ..Spec::new(plain.with_sentencepiece(Some(rules)))
        })
    }
}

impl NormalizerProto {
    fn settings(&self) -> PieceNormalizer {
        let map = &self.precompiled_charsmap;
        PieceNormalizer {
            precompiled_charsmap: (!map.is_empty()).then(|| STANDARD.encode(map)),
            add_dummy_prefix: self.add_dummy_prefix(),
            remove_extra_whitespaces: self.remove_extra_whitespaces(),
            escape_whitespaces: self.escape_whitespaces(),
            ..PieceNormalizer::default()
        }
    }
}
