//! The tokenizer in a GGUF file, with its special tokens and chat templates.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Map, json};
use tokenloom_engine::Tokenizer;
use tokenloom_engine::spec::{
    Bpe, Metaspace, Model, Normalizer, PreTokenizer, PrependScheme, Spec, Vocab, WordPiece,
};
use tokenloom_engine::text::byte_alphabet::char_of;

use super::gguf_metadata::{Metadata, Value};
use super::gguf_tokens::{self, ListedMerges, add_tokens};
use super::grammar::{self, Alphabet, Grammar};
use super::pieces::{Algorithm, Kind, Piece, PieceModel, Prefix, SPACE};
use super::word_piece;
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
    let pieces = gguf_tokens::pieces(metadata)?.ok_or_else(no_tokenizer)?;
    let mut family = match model {
        "gpt2" => bpe(metadata, grammar_name(metadata, &mut warnings)?, pieces)?,
        "gemma4" => bpe(metadata, model, pieces)?,
        "whitespace" => {
            let mut family = bpe(metadata, model, pieces)?;
            (family.spec.pre_tokenizer, family.spec.decoder) =
                (Some(PreTokenizer::WhitespaceSplit), None);
            family
        }
        "llama" => Family {
            spec: sentencepiece(metadata, pieces, Algorithm::ScoredBpe, true)?,
            ids: &[("unknown", 0), ("bos", 1), ("eos", 2)],
            adds_bos: true,
            adds_eos: false,
        },
        "t5" => Family {
            spec: sentencepiece(metadata, pieces, Algorithm::Unigram, true)?,
            ids: &[("padding", 0), ("eos", 1), ("unknown", 2)],
            adds_bos: false,
            adds_eos: true,
        },
        "bert" => bert(metadata, &pieces)?,
        "rwkv" => rwkv(&pieces)?,
        other => {
            return Err(Error::Unsupported(format!(
                "its tokenizer is of the kind {other:?}, which cannot be read: load the model's tokenizer.json"
            )));
        }
    };
    gguf_tokens::set_stripping(&mut family.spec, metadata)?;
    let settings = settings(metadata, &family)?;
    let config = Config::new(&settings)?;
    let frames = match model {
        "bert" => Some(bert_frames(&config)),
        _ => separated_frames(metadata, &family, &config)?,
    };
    let [bos, eos] = ends(metadata, &family, &config)?;
    let mut tokenizer = Tokenizer::from_spec(family.spec)?;
    tokens::add_special_tokens(&mut tokenizer, &settings)?;
    match frames {
        Some([single, pair]) => frame::set(&mut tokenizer, &config, [&single, &pair])?,
        None => frame::set_ends(&mut tokenizer, &config, Some(bos), Some(eos))?,
    }
    Ok(Pretrained { tokenizer, config, warnings })
}

/// Whether a sequence gets the BOS token, and the EOS token.
fn ends(metadata: &Metadata, family: &Family, config: &Config) -> Result<[bool; 2]> {
    let wanted = |name: &str, usual| -> Result<bool> {
        let on = metadata.flag(&format!("ggml.add_{name}"))?.unwrap_or(usual);
        Ok(on && config.named_tokens.contains_key(name))
    };
    // Gemma 4 needs its BOS token, though the first of its files ask for none.
    let is_gemma4 = metadata.get("ggml.model", Value::text)? == Some("gemma4")
        && config.named_tokens.contains_key("bos_token");
    Ok([is_gemma4 || wanted("bos_token", family.adds_bos)?, wanted("eos_token", family.adds_eos)?])
}

/// The converter stores BERT's `[CLS]` as the BOS token. Older ones gave it a key of its own.
fn bert_frames(config: &Config) -> [String; 2] {
    let first =
        if config.named_tokens.contains_key("bos_token") { "bos_token" } else { "cls_token" };
    [format!("{first} $A sep_token"), format!("{first} $A sep_token $B:1 sep_token:1")]
}

/// The frames of a model that has a separator between the texts of a pair, as RoBERTa does.
fn separated_frames(
    metadata: &Metadata,
    family: &Family,
    config: &Config,
) -> Result<Option<[String; 2]>> {
    let name = metadata.get("ggml.pre", Value::text)?;
    // Of Unigram vocabularies, only XLM-R's kin name a separator.
    let usual = matches!(name, Some("jina-v1-en" | "jina-v2-code" | "roberta-bpe"))
        || matches!(*family.spec.model, Model::Unigram(_));
    let separates = metadata.flag("ggml.add_sep_token")?.unwrap_or(usual)
        && config.named_tokens.contains_key("sep_token");
    let [bos, eos] = ends(metadata, family, config)?;
    let (bos, eos) = (if bos { "bos_token " } else { "" }, if eos { " eos_token" } else { "" });
    Ok(separates.then(|| [format!("{bos}$A{eos}"), format!("{bos}$A{eos} sep_token $B{eos}")]))
}

fn grammar_name<'a>(metadata: &'a Metadata, warnings: &mut Vec<String>) -> Result<&'a str> {
    let name = metadata.get("ggml.pre", Value::text)?.filter(|name| !name.is_empty());
    Ok(name.unwrap_or_else(|| {
        warnings.push(
            "this GGUF file does not say how text is split (tokenizer.ggml.pre), so llama.cpp's \
             default is used; for the ids that the model was trained on, load its tokenizer.json"
                .to_owned(),
        );
        "default"
    }))
}

fn bpe(metadata: &Metadata, name: &str, mut pieces: Vec<Piece>) -> Result<Family> {
    let usual = grammar::named(name).ok_or_else(|| {
        Error::Unsupported(format!(
            "it splits text in a way that is not known ({name:?} in tokenizer.ggml.pre): load the model's tokenizer.json"
        ))
    })?;
    let grammar = Grammar {
        nfc: metadata.flag("ggml.normalizer.nfc")?.unwrap_or(usual.nfc),
        lowercase: metadata.flag("ggml.normalizer.lowercase")?.unwrap_or(usual.lowercase),
        ..*usual
    };
    let vocab: Vocab = pieces.iter().map(|piece| &piece.text).zip(0..).collect();
    let listed = ListedMerges::of(metadata)?;
    let lacking = || Error::format("it lacks tokenizer.ggml.merges");
    let listed_bpe = || -> Result<Algorithm> {
        let pairs = listed.as_ref().ok_or_else(lacking)?.applicable(&vocab)?.into_iter();
        Ok(Algorithm::ListedBpe(pairs.map(|(left, right)| (left.into(), right.into())).collect()))
    };
    let spec = match grammar.alphabet {
        Alphabet::Pieces => sentencepiece(metadata, pieces, listed_bpe()?, false)?,
        Alphabet::WordsOfPieces => {
            // A word starts after each run of newlines too, as it does after any added token.
            let newlines = pieces.iter_mut().filter(|it| it.text.bytes().all(|byte| byte == b'\n'));
            newlines.for_each(|piece| piece.kind = Kind::UserDefined);
            let prepend_scheme = PrependScheme::Always;
            let words = Metaspace { replacement: SPACE, prepend_scheme, split: true };
            let spec = sentencepiece(metadata, pieces, listed_bpe()?, false)?;
            Spec { pre_tokenizer: Some(PreTokenizer::Metaspace(words)), decoder: None, ..spec }
        }
        Alphabet::Bytes | Alphabet::Characters => {
            let merges = match listed {
                // Kimi's vocabulary is tiktoken's, in which an id is also a rank.
                None if name == "kimi-k2" => super::merges::recover(&vocab, |id| {
                    (pieces[id as usize].kind == Kind::Normal).then_some(id)
                })?,
                listed => listed.ok_or_else(lacking)?.resolve(&vocab)?,
            };
            let has_gaps = grammar.alphabet == Alphabet::Characters;
            let mut spec = grammar.around(Model::Bpe(Bpe {
                unk_token: unknown(metadata, &vocab)?.filter(|_| has_gaps),
                byte_fallback: has_gaps && vocab.id("<0x00>").is_some(),
                vocab: Arc::new(vocab),
                merges: Arc::new(merges),
                ignore_merges: grammar.whole_words,
                ..Bpe::default()
            }));
            add_tokens(&mut spec, &pieces);
            spec
        }
    };
    Ok(Family { spec, ids: &[], adds_bos: grammar.adds_bos, adds_eos: false })
}

fn unknown(metadata: &Metadata, vocab: &Vocab) -> Result<Option<String>> {
    let id = metadata.get("ggml.unknown_token_id", Value::integer)?;
    Ok(id.and_then(|id| vocab.token(id.try_into().ok()?)).map(str::to_owned))
}

/// `has_prefix` is whether a space goes in front of the text, where the file does not say.
fn sentencepiece(
    metadata: &Metadata,
    pieces: Vec<Piece>,
    algorithm: Algorithm,
    has_prefix: bool,
) -> Result<Spec> {
    // Listed merges take their prefix from the scheme alone, and the others from both keys.
    let wanted = has_prefix && metadata.flag("ggml.add_space_prefix")?.unwrap_or(true);
    let prefix = match metadata.get("ggml.metaspace.prepend_scheme", Value::text)? {
        Some("first") if wanted || !has_prefix => Prefix::First,
        None | Some("always") if wanted => Prefix::Always,
        _ => Prefix::Never,
    };
    let charsmap =
        metadata.list("ggml.precompiled_charsmap", |byte| Some(byte.integer()? as u8))?;
    let piece_model = PieceModel {
        pieces,
        algorithm,
        charsmap: charsmap.unwrap_or_default(),
        prefix,
        squeeze_spaces: metadata.flag("ggml.remove_extra_whitespaces")?.unwrap_or(false),
        cuts_user_pieces_first: true,
    };
    let mut spec = piece_model.spec()?;
    if metadata.flag("ggml.normalizer.nfc")? == Some(true) {
        let normalizers = [Normalizer::Nfc].into_iter().chain(spec.normalizer).collect();
        spec.normalizer = Some(Normalizer::Sequence { normalizers });
    }
    Ok(spec)
}

/// RWKV takes the longest token at each step. So does WordPiece, if the whole text is one word.
fn rwkv(pieces: &[Piece]) -> Result<Family> {
    let spell = |piece: &Piece| {
        let fault = || Error::format(format!("the token {:?} has a bad escape", piece.text));
        let bytes = gguf_tokens::unescape(&piece.text).ok_or_else(fault)?;
        Ok(bytes.into_iter().map(char_of).collect())
    };
    let tokens: Vec<String> = pieces.iter().map(spell).collect::<Result<_>>()?;
    let mut spec = Grammar::new(&[]).around(Model::WordPiece(WordPiece {
        vocab: Arc::new(tokens.iter().zip(0..).collect()),
        unk_token: tokens[0].clone(),
        continuing_subword_prefix: String::new(),
        max_input_chars_per_word: u32::MAX as usize,
    }));
    add_tokens(&mut spec, pieces);
    Ok(Family { spec, ids: &[], adds_bos: false, adds_eos: false })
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
    let unknown = unknown(metadata, &vocab)?.unwrap_or_else(|| "[UNK]".to_owned());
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
