//! Builds a tokenizer for a folder that has a vocabulary but no `tokenizer.json`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokenloom_engine::spec::{ByteLevel, Merges, Normalizer, PostProcessor, PreTokenizer, Spec};
use tokenloom_engine::{Error as EngineError, Tokenizer, files};

use super::{TOKENIZER, exists, file, ranks};
use crate::formats::pieces::{Kind, Piece, Prefix};
use crate::formats::{Format, grammar, sentencepiece, tekken, word_piece};
use crate::registry::{self, Class, Recipe};
use crate::{Error, Result, Settings, keys};

const WORD_PIECES: &str = "vocab.txt";
const TOKENS: &str = "vocab.json";
const MERGES: &str = "merges.txt";
const TEKKEN: &str = "tekken.json";

/// The files that can stand in for a `tokenizer.json`, with the preferred ones first.
pub const FILES: [&str; 11] = [
    TOKENS,
    MERGES,
    TEKKEN,
    "tokenizer.model",
    "spiece.model",
    "sentencepiece.bpe.model",
    "sentencepiece.model",
    "spm.model",
    "tiktoken.model",
    "qwen.tiktoken",
    WORD_PIECES,
];

/// The file that has the folder's vocabulary. Of a pair, it is the first.
fn find(folder: &Path) -> Result<PathBuf> {
    let is_paired = [TOKENS, MERGES].iter().all(|name| exists(&folder.join(name)));
    let usable = FILES.iter().filter(|name| is_paired || ![TOKENS, MERGES].contains(name));
    let named = usable.map(|name| folder.join(name)).find(|path| exists(path));
    named.or_else(|| only_rank_file(folder)).ok_or_else(|| nothing_to_load(folder))
}

/// Rank files are named for their encodings, of which there are too many to list.
fn only_rank_file(folder: &Path) -> Option<PathBuf> {
    let paths = folder.read_dir().ok()?.filter_map(|entry| Some(entry.ok()?.path()));
    // A Mac leaves a `._NAME` of its own beside each file that it copies.
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let mut found =
        paths.filter(|path| name(path).ends_with(".tiktoken") && !name(path).starts_with('.'));
    found.next().filter(|_| found.next().is_none())
}

/// The tokenizer, as yet without its config's special tokens, and the class that it was built as.
/// Where that is not known, it is the one that files of this kind usually belong to.
pub fn read(
    folder: &Path,
    named: Option<&Path>,
    class: Option<Class>,
    own: &Settings,
) -> Result<(Tokenizer, Class)> {
    let path = &named.map_or_else(|| find(folder), |path| Ok(path.to_owned()))?;
    let format = match Format::of(path)? {
        // Its own reader says best what is wrong with it.
        _ if path.ends_with(TEKKEN) => Format::Tekken,
        format => format,
    };
    let usual = match format {
        Format::BytePairs => "GPT2Tokenizer",
        Format::WordPieces => "BertTokenizer",
        _ => "PreTrainedTokenizer",
    };
    let is_telling =
        |class: &Class| !class.defaults.0.is_empty() || class.recipe.encoding.is_some();
    let mut class = class.filter(is_telling).or_else(|| registry::class(usual)).unwrap_or_default();
    let mut settings = class.defaults.clone();
    settings.overlay(own.clone());

    let spec = match format {
        Format::BytePairs => byte_level(path, &class.recipe, &settings)?,
        Format::WordPieces => bert(path, &settings)?,
        Format::Ranks => ranks::read(path, &mut class, own)?,
        Format::Tekken => {
            let (spec, defaults) = tekken::read(path)?;
            class = Class { defaults, ..Class::default() };
            spec
        }
        _ => from_pieces(path, &mut class, &settings)?,
    };
    let tokenizer = Tokenizer::from_spec(spec).map_err(|error| error.at(path.display()))?;
    Ok((tokenizer, class))
}

fn nothing_to_load(folder: &Path) -> Error {
    let half = [(TOKENS, MERGES), (MERGES, TOKENS)]
        .into_iter()
        .find(|(name, _)| exists(&folder.join(name)));
    let message = match half {
        Some((name, other)) => {
            format!("there is no {TOKENIZER}, and {name} is of no use without {other}")
        }
        None => format!("no tokenizer here: looked for {TOKENIZER}, {}", FILES.join(", ")),
    };
    let source = std::io::Error::new(std::io::ErrorKind::NotFound, message);
    EngineError::Io { path: folder.to_owned(), source }.into()
}

fn bert(path: &Path, settings: &Settings) -> Result<Spec> {
    let vocab = files::read_vocab_txt(path)?;
    let unknown = settings.named_tokens()?.swap_remove("unk_token");
    let normalizer = Normalizer::Bert {
        clean_text: true,
        handle_chinese_chars: settings.get("tokenize_chinese_chars")?.unwrap_or(true),
        strip_accents: settings.get("strip_accents")?,
        lowercase: settings.get("do_lower_case")?.unwrap_or(true),
    };
    let unknown = unknown.map_or("[UNK]".to_owned(), |token| token.content);
    word_piece(vocab, unknown, normalizer).map_err(|error| error.at(path.display()))
}

/// The half of a pair whose name ends in `ending`, in any case, and else is that of `given`.
fn half(given: &Path, ending: &str) -> PathBuf {
    let name = given.file_name().unwrap_or_default().to_string_lossy();
    // Both endings are as long.
    let stem = name.get(..name.len().saturating_sub(ending.len())).unwrap_or_default();
    let wanted = given.with_file_name(format!("{stem}{ending}"));
    let entries = file::folder_of(given).read_dir().into_iter().flatten().flatten();
    let mut alike = entries.map(|entry| given.with_file_name(entry.file_name()));
    match exists(&wanted) {
        true => wanted,
        false => {
            alike.find(|path| path.as_os_str().eq_ignore_ascii_case(&wanted)).unwrap_or(wanted)
        }
    }
}

fn byte_level(either: &Path, recipe: &Recipe, settings: &Settings) -> Result<Spec> {
    let vocab = files::read_vocab_json(&half(either, TOKENS))?;
    let path = half(either, MERGES);
    let merges = Merges::resolve(&vocab, files::read_merges_txt(&path)?, None);
    let merges = merges.map_err(|error| error.at(path.display()))?;
    if merges.is_empty() && vocab.len() > 1000 {
        return Err(Error::format("the file is empty; download it again").at(path.display()));
    }
    let grammar = recipe.grammar.as_deref().and_then(grammar::named).unwrap_or(&grammar::GPT2);
    let mut spec = grammar.spec(Arc::new(vocab), merges);
    let add_prefix_space = settings.get("add_prefix_space")?.unwrap_or(false);
    if let Some(PreTokenizer::ByteLevel(options)) = &mut spec.pre_tokenizer {
        options.add_prefix_space = add_prefix_space;
    }
    let trimming = ByteLevel { add_prefix_space, trim_offsets: true, use_regex: true };
    spec.post_processor = recipe.trim_offsets.then_some(PostProcessor::ByteLevel(trimming));
    Ok(spec)
}

fn from_pieces(path: &Path, class: &mut Class, settings: &Settings) -> Result<Spec> {
    let mut file = sentencepiece::read(path)?;
    let model = &mut file.model;
    let control = |text: &str| Piece { text: text.to_owned(), score: 0.0, kind: Kind::Control };
    if class.recipe.fairseq_ids {
        let unknown = Piece { kind: Kind::Unknown, ..control("<unk>") };
        let first = [control("<s>"), control("<pad>"), control("</s>"), unknown];
        model.pieces.splice(..model.pieces.len().min(3), first);
        model.pieces.push(control("<mask>"));
    }
    let sentinels = keys::sentinel_count(settings)?;
    // Some models, such as mT5, have their sentinels already.
    if !model.pieces.iter().any(|piece| piece.text == "<extra_id_0>") {
        model.pieces.extend((0..sentinels).rev().map(|n| control(&keys::sentinel(n))));
    }
    if settings.get("add_prefix_space")? == Some(false) {
        model.prefix = Prefix::Never;
    } else if settings.get("legacy")? == Some(false) && model.prefix == Prefix::Always {
        model.prefix = Prefix::First;
    }
    if class.defaults.0.is_empty() {
        class.defaults = file.named_tokens();
    }
    file.spec_for_folder().map_err(|error| error.at(path.display()))
}
