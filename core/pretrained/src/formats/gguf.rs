//! The tokenizer in a GGUF file, with its special tokens and chat templates.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Map, json};
use tokenloom_engine::Tokenizer;
use tokenloom_engine::spec::{AddedToken, Merges, Normalizer, Spec, Vocab};

use super::gguf_metadata::{Metadata, Value};
use super::pieces::{Algorithm, Kind, Piece, PieceModel, Prefix, SPACE};
use super::{grammar, word_piece};
use crate::{Config, Error, Pretrained, Result, Settings, frame, tokens};

/// Our name for each special token, and the format's, with its spelling.
const SPECIAL_TOKENS: [(&str, &str); 7] = [
    ("bos_token", "bos"),
    ("eos_token", "eos"),
    ("unk_token", "unknown"),
    ("sep_token", "seperator"),
    ("pad_token", "padding"),
    ("cls_token", "cls"),
    ("mask_token", "mask"),
];

/// A pipeline, and what llama.cpp assumes for its kind where the file does not say.
struct Family {
    spec: Spec,
    /// Special tokens by the format's name.
    ids: &'static [(&'static str, i64)],
    adds_bos: bool,
    adds_eos: bool,
}

/// Reads the tokenizer from the head of a GGUF file. The weights are never touched.
pub fn read_gguf(path: &Path) -> Result<Pretrained> {
    Metadata::read(path)
        .and_then(|metadata| convert(&metadata))
        .map_err(|error| error.at(path.display()))
}

fn convert(metadata: &Metadata) -> Result<Pretrained> {
    let mut warnings = Vec::new();
    let no_tokenizer = || {
        Error::format("this GGUF file holds no tokenizer; of a split model, give the first part")
    };
    let model = metadata.get("ggml.model", Value::text)?.ok_or_else(no_tokenizer)?;
    let pieces = pieces(metadata)?.ok_or_else(no_tokenizer)?;
    let family = match model {
        "gpt2" => byte_level(metadata, &pieces, &mut warnings)?,
        "llama" | "gemma4" | "t5" => sentencepiece(metadata, model, pieces)?,
        "bert" => bert(metadata, &pieces)?,
        other => {
            return Err(Error::Unsupported(format!(
                "its tokenizer is of the kind {other:?}, which cannot be read: load the model's tokenizer.json"
            )));
        }
    };
    let settings = settings(metadata, &family)?;
    let config = Config::new(&settings)?;
    let mut tokenizer = Tokenizer::from_spec(family.spec)?;
    tokens::add_special_tokens(&mut tokenizer, &settings)?;
    if model == "bert" {
        frame::set(
            &mut tokenizer,
            &config,
            ["cls_token $A sep_token", "cls_token $A sep_token $B:1 sep_token:1"],
        )?;
    } else {
        let wanted = |name: &str, usual| -> Result<_> {
            let on = metadata.flag(&format!("ggml.add_{name}"))?.unwrap_or(usual);
            Ok(Some(on && config.named_tokens.contains_key(name)))
        };
        let (bos, eos) =
            (wanted("bos_token", family.adds_bos)?, wanted("eos_token", family.adds_eos)?);
        frame::set_ends(&mut tokenizer, &config, bos, eos)?;
    }
    Ok(Pretrained { tokenizer, config, warnings })
}

fn pieces(metadata: &Metadata) -> Result<Option<Vec<Piece>>> {
    let Some(texts) = metadata.list("ggml.tokens", Value::text)?.filter(|texts| !texts.is_empty())
    else {
        return Ok(None);
    };
    let count = texts.len();
    let scores = metadata.list("ggml.scores", Value::float)?.unwrap_or_else(|| vec![0.0; count]);
    let kinds = metadata.list("ggml.token_type", Value::integer)?.unwrap_or_else(|| vec![1; count]);
    if scores.len() != count || kinds.len() != count {
        let (scores, kinds) = (scores.len(), kinds.len());
        return Err(Error::format(format!(
            "it has {count} tokens, but {scores} scores and {kinds} token types"
        )));
    }
    let piece = |((text, score), kind): ((&str, f32), i64)| {
        // Zero is a type that the converter left undefined.
        Ok(Piece { text: text.to_owned(), score, kind: Kind::from_code(kind.max(1))? })
    };
    texts.into_iter().zip(scores).zip(kinds).map(piece).collect::<Result<_>>().map(Some)
}

fn merges(metadata: &Metadata) -> Result<Option<Vec<(String, String)>>> {
    metadata.list("ggml.merges", |merge| {
        let merge = merge.text()?;
        let (cut, _) = merge.char_indices().skip(1).find(|&(_, c)| c == ' ')?;
        Some((merge[..cut].to_owned(), merge[cut + 1..].to_owned()))
    })
}

fn add_tokens(spec: &mut Spec, pieces: &[Piece]) {
    for piece in
        pieces.iter().filter(|piece| piece.kind.is_special() || piece.kind == Kind::UserDefined)
    {
        let token = AddedToken::new(&piece.text, piece.kind.is_special());
        spec.added_tokens.add(AddedToken { normalized: false, ..token }, spec.model.vocab());
    }
}

fn byte_level(metadata: &Metadata, pieces: &[Piece], warnings: &mut Vec<String>) -> Result<Family> {
    let grammar = match metadata.get("ggml.pre", Value::text)? {
        None | Some("" | "default") => {
            warnings.push(
                "this GGUF file does not say how text is split (tokenizer.ggml.pre), so GPT-2's way is used; \
                 for any other model, load its tokenizer.json"
                    .to_owned(),
            );
            &grammar::GPT2
        }
        Some(name) => grammar::named(name).ok_or_else(|| {
            Error::Unsupported(format!(
                "it splits text in a way that is not known ({name:?} in tokenizer.ggml.pre): load the model's tokenizer.json"
            ))
        })?,
    };
    let vocab: Vocab = pieces.iter().map(|piece| &piece.text).zip(0..).collect();
    let pairs = merges(metadata)?.ok_or_else(|| Error::format("it lacks tokenizer.ggml.merges"))?;
    let merges = Merges::resolve(&vocab, pairs, None)?;
    let mut spec = grammar.spec(Arc::new(vocab), merges);
    add_tokens(&mut spec, pieces);
    Ok(Family { spec, ids: &[], adds_bos: grammar.adds_bos, adds_eos: false })
}

fn sentencepiece(metadata: &Metadata, model: &str, pieces: Vec<Piece>) -> Result<Family> {
    let is_unigram = model == "t5";
    let has_prefix = metadata.flag("ggml.add_space_prefix")?.unwrap_or(model != "gemma4");
    let charsmap =
        metadata.list("ggml.precompiled_charsmap", |byte| Some(byte.integer()? as u8))?;
    let piece_model = PieceModel {
        pieces,
        algorithm: match merges(metadata)?.filter(|pairs| !pairs.is_empty()) {
            _ if is_unigram => Algorithm::Unigram,
            Some(pairs) => Algorithm::ListedBpe(pairs),
            None => Algorithm::ScoredBpe,
        },
        charsmap: charsmap.unwrap_or_default(),
        prefix: if has_prefix { Prefix::Always } else { Prefix::Never },
        squeeze_spaces: metadata.flag("ggml.remove_extra_whitespaces")?.unwrap_or(false),
        cuts_user_pieces_first: true,
    };
    let ids: &[_] = match model {
        "t5" => &[("padding", 0), ("eos", 1), ("unknown", 2)],
        "llama" => &[("unknown", 0), ("bos", 1), ("eos", 2)],
        _ => &[],
    };
    Ok(Family { spec: piece_model.spec()?, ids, adds_bos: !is_unigram, adds_eos: is_unigram })
}

/// The converter marks the start of a word with `▁`, where BERT marks the rest with `##`.
fn bert(metadata: &Metadata, pieces: &[Piece]) -> Result<Family> {
    let respell = |piece: &Piece| match piece.text.strip_prefix(SPACE) {
        Some(word) => word.to_owned(),
        None if piece.kind != Kind::Normal => piece.text.clone(),
        None if piece.text.starts_with('[') && piece.text.ends_with(']') => piece.text.clone(),
        None => format!("##{}", piece.text),
    };
    let vocab: Vocab = pieces.iter().map(respell).zip(0..).collect();
    let unknown =
        metadata.get("ggml.unknown_token_id", |id| vocab.token(id.integer()?.try_into().ok()?))?;
    let unknown = unknown.unwrap_or("[UNK]").to_owned();
    let normalizer = Normalizer::Bert {
        clean_text: true,
        handle_chinese_chars: true,
        strip_accents: metadata.flag("ggml.normalizer.strip_accents")?,
        lowercase: metadata.flag("ggml.normalizer.lowercase")?.unwrap_or(true),
    };
    let mut spec = word_piece(vocab, unknown, normalizer)?;
    add_tokens(&mut spec, pieces);
    let ids = &[("padding", 0), ("unknown", 100), ("cls", 101), ("seperator", 102), ("mask", 103)];
    Ok(Family { spec, ids, adds_bos: false, adds_eos: false })
}

fn settings(metadata: &Metadata, family: &Family) -> Result<Settings> {
    let mut keys = Map::new();
    let vocab = family.spec.model.vocab();
    let token = |id: i64| vocab.token(id.try_into().ok()?);
    let is_added = |token: &&str| family.spec.added_tokens.id(token).is_some();
    for (name, key) in SPECIAL_TOKENS {
        // A file says "none" with an id outside the vocabulary, or with that of a mere character.
        let named = match metadata.get(&format!("ggml.{key}_token_id"), Value::integer)? {
            Some(id) => token(id).filter(|token| is_added(token) || token.chars().count() > 1),
            None => family
                .ids
                .iter()
                .find(|(other, _)| *other == key)
                .and_then(|&(_, id)| token(id))
                .filter(is_added),
        };
        keys.extend(named.map(|token| (name.to_owned(), json!(token))));
    }
    let mut templates = Map::new();
    for key in metadata.keys() {
        let name = match key.strip_prefix("chat_template") {
            Some("") => Config::DEFAULT_TEMPLATE,
            Some(rest) if rest.starts_with('.') => &rest[1..],
            _ => continue,
        };
        templates.insert(name.to_owned(), json!(metadata.get(key, Value::text)?));
    }
    keys.insert("chat_template".to_owned(), templates.into());
    Ok(Settings(keys))
}
