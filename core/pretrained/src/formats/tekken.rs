//! Mistral's `tekken.json`: tiktoken's ranks and pattern, with the special tokens numbered first.

use std::borrow::Cow;
use std::path::Path;

use serde::Deserialize;
use serde_json::json;
use tokenloom_engine::limits;
use tokenloom_engine::spec::{Spec, Vocab};
use tokenloom_engine::{Tokenizer, files};

use super::tiktoken;
use crate::{Config, Error, Pretrained, Result, Settings, frame};

/// What a file means if it lists no special tokens, as one of version 7 or earlier may.
const OLD_SPECIAL_TOKENS: &str = "<unk> <s> </s> [INST] [/INST] [AVAILABLE_TOOLS] \
    [/AVAILABLE_TOOLS] [TOOL_RESULTS] [/TOOL_RESULTS] [TOOL_CALLS] [IMG] <pad> [IMG_BREAK] \
    [IMG_END] [PREFIX] [MIDDLE] [SUFFIX] [SYSTEM_PROMPT] [/SYSTEM_PROMPT] [TOOL_CONTENT]";
const OLD_VERSIONS: [&str; 4] = ["v1", "v2", "v3", "v7"];

/// Real files have 1,000.
const MAX_SPECIAL_TOKENS: usize = 1 << 16;

#[derive(Deserialize)]
#[serde(expecting = "a tekken.json")]
struct File<'a> {
    config: Header,
    #[serde(borrow)]
    vocab: Vec<Token<'a>>,
    special_tokens: Option<Vec<SpecialToken>>,
}

#[derive(Deserialize)]
struct Header {
    pattern: String,
    /// The model's size, special tokens included. The file may rank more tokens than that.
    default_vocab_size: u32,
    default_num_special_tokens: u32,
    version: String,
}

#[derive(Deserialize)]
struct Token<'a> {
    rank: u32,
    #[serde(borrow)]
    token_bytes: Cow<'a, str>,
}

#[derive(Deserialize)]
struct SpecialToken {
    rank: u32,
    token_str: String,
}

/// Reads a `tekken.json`. The BOS token goes before each sequence, as Mistral's models expect.
pub fn read_tekken(path: &Path) -> Result<Pretrained> {
    let (spec, settings) = read(path)?;
    let mut tokenizer = Tokenizer::from_spec(spec).map_err(|error| error.at(path.display()))?;
    let config = Config::new(&settings)?;
    let has_bos = config.named_tokens.contains_key("bos_token");
    frame::set_ends(&mut tokenizer, &config, Some(has_bos), None)?;
    Ok(Pretrained { tokenizer, config, warnings: Vec::new() })
}

/// The pipeline without a post-processor, and the settings that the format implies.
pub fn read(path: &Path) -> Result<(Spec, Settings)> {
    let spec = convert(&files::read_text(path)?).map_err(|error| error.at(path.display()))?;
    let named = [
        ("bos_token", "<s>"),
        ("eos_token", "</s>"),
        ("unk_token", "<unk>"),
        ("pad_token", "<pad>"),
    ];
    let present = named.into_iter().filter(|(_, token)| spec.added_tokens.id(token).is_some());
    let keys = present.map(|(key, token)| (key, json!(token)));
    let keys = keys.chain([("add_bos_token", json!(true))]);
    let settings = Settings(keys.map(|(key, value)| (key.to_owned(), value)).collect());
    Ok((spec, settings))
}

fn convert(text: &str) -> Result<Spec> {
    let File { config, vocab, special_tokens } = files::parse_json(text)?;
    let specials = specials(&config, special_tokens)?;
    let (first, size) = (config.default_num_special_tokens, config.default_vocab_size);
    let tokens = size.checked_sub(first).and_then(|count| vocab.get(..count as usize));
    let tokens = tokens.ok_or_else(|| {
        Error::format(format!(
            "default_vocab_size is {size}, but there are {first} special tokens and {} others",
            vocab.len()
        ))
    })?;
    let mut ranks = Vocab::default();
    for (token, rank) in tokens.iter().zip(0..) {
        let spelling = tiktoken::spell(&token.token_bytes)
            .filter(|spelling| token.rank == rank && ranks.id(spelling).is_none());
        let fault =
            || Error::format(format!("vocab[{rank}] is out of order, repeated or not in base64"));
        ranks.push(&spelling.ok_or_else(fault)?, first + rank);
    }
    // A bad special token is the file's fault here, and no caller's.
    if let Some((token, _)) = specials.iter().find(|(token, _)| ranks.id(token).is_some()) {
        return Err(Error::format(format!(
            "{token:?} is both a special token and an ordinary one"
        )));
    }
    tiktoken::spec(ranks, &config.pattern, &specials)
}

/// The listed special tokens, and a filler for each other id that is set aside for them.
fn specials(config: &Header, listed: Option<Vec<SpecialToken>>) -> Result<Vec<(String, u32)>> {
    let (count, version) = (config.default_num_special_tokens, config.version.as_str());
    let what = "default_num_special_tokens";
    limits::check(what, count as usize, MAX_SPECIAL_TOKENS, limits::WRONG_FILE)?;
    let mut tokens: Vec<(String, u32)> = match listed {
        Some(listed) => listed.into_iter().map(|token| (token.token_str, token.rank)).collect(),
        None if OLD_VERSIONS.contains(&version) => {
            OLD_SPECIAL_TOKENS.split(' ').map(str::to_owned).zip(0..).collect()
        }
        None => {
            return Err(Error::format(format!(
                "it lacks special_tokens, which a file of version {version:?} must list"
            )));
        }
    };
    tokens.sort_by_key(|&(_, id)| id);
    tokens.extend((tokens.len() as u32..count).map(|id| (format!("<SPECIAL_{id}>"), id)));
    let mut names = foldhash::HashSet::default();
    let is_misplaced = |((token, id), place): &(&(String, u32), u32)| {
        id != place || *id >= count || token.is_empty() || !names.insert(token.clone())
    };
    match tokens.iter().zip(0..).find(is_misplaced) {
        Some(((token, id), _)) => Err(Error::format(format!(
            "the special token {token:?} has rank {id}: each needs a name of its own, and the \
             ranks must run from 0 without a gap, below default_num_special_tokens ({count})"
        ))),
        None => Ok(tokens),
    }
}
