//! SentencePiece's `.model` files, which are protocol buffers.

use std::path::Path;

use prost::Message;
use tokenloom_engine::{Tokenizer, files};

use super::pieces::{Algorithm, Kind, Piece, PieceModel, Prefix};
use crate::{Error, Result, Settings};

/// Room for well over a million pieces. Decoding can take twenty times as much.
const MAX_BYTES: usize = 32 << 20;

// The fields of `sentencepiece_model.proto` that bear on encoding.

#[derive(Message)]
struct ModelProto {
    #[prost(message, repeated, tag = "1")]
    pieces: Vec<PieceProto>,
    #[prost(message, optional, tag = "2")]
    trainer: Option<TrainerProto>,
    #[prost(message, optional, tag = "3")]
    normalizer: Option<NormalizerProto>,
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

/// Reads a Unigram, BPE or character model. Like SentencePiece, it adds no BOS or EOS token.
pub fn read_sentencepiece(path: &Path) -> Result<Tokenizer> {
    let (model, _) = read(path)?;
    let tokenizer = model.spec().and_then(|spec| Ok(Tokenizer::from_spec(spec)?));
    tokenizer.map_err(|error| error.at(path.display()))
}

/// The model, and the names that it gives to special tokens.
pub fn read(path: &Path) -> Result<(PieceModel, Settings)> {
    parse(&files::read_bytes(path)?).map_err(|error| error.at(path.display()))
}

fn parse(bytes: &[u8]) -> Result<(PieceModel, Settings)> {
    if bytes.len() > MAX_BYTES {
        let size = bytes.len();
        return Err(Error::limit(format!(
            "the file has {size} bytes, past the limit of {MAX_BYTES} for a SentencePiece model"
        )));
    }
    // The pieces come first and the rest after, so a file that is cut anywhere lacks something.
    let Ok(ModelProto { pieces, trainer: Some(trainer), normalizer: Some(normalizer) }) =
        ModelProto::decode(bytes)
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
    let unsupported =
        |what| Err(Error::Unsupported(format!("SentencePiece models {what} cannot be read")));
    let algorithm = match trainer.model_type() {
        _ if trainer.treat_whitespace_as_suffix => {
            return unsupported("that put spaces after words");
        }
        _ if !normalizer.escape_whitespaces() => return unsupported("that do not escape spaces"),
        1 => Algorithm::Unigram,
        2 => Algorithm::ScoredBpe,
        4 => Algorithm::ListedBpe(Vec::new()),
        _ => return unsupported("of whole words"),
    };
    if let Some(id) = pieces.iter().position(|piece| piece.text.is_empty()) {
        return Err(Error::format(format!(
            "this SentencePiece model is damaged: piece {id} is empty"
        )));
    }
    let piece = |piece: PieceProto| {
        Ok(Piece {
            kind: Kind::from_code(piece.kind().into())?,
            score: piece.score,
            text: piece.text,
        })
    };
    let pieces: Vec<Piece> = pieces.into_iter().map(piece).collect::<Result<_>>()?;
    if !pieces.iter().any(|piece| piece.kind == Kind::Unknown) {
        return Err(Error::format("this SentencePiece model has no unknown piece"));
    }
    let names = [
        ("unk_token", trainer.unk_piece()),
        ("bos_token", trainer.bos_piece()),
        ("eos_token", trainer.eos_piece()),
        ("pad_token", trainer.pad_piece()),
    ];
    let named =
        Settings(names.into_iter().map(|(name, token)| (name.to_owned(), token.into())).collect());
    let model = PieceModel {
        pieces,
        algorithm,
        prefix: if normalizer.add_dummy_prefix() { Prefix::Always } else { Prefix::Never },
        squeeze_spaces: normalizer.remove_extra_whitespaces(),
        charsmap: normalizer.precompiled_charsmap,
        cuts_user_pieces_first: false,
    };
    Ok((model, named))
}
