//! tiktoken's rank files: on each line, a token in base64 and its rank, which is also its id.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use foldhash::HashSet;
use tokenloom_engine::byte_alphabet::{byte_of, char_of};
use tokenloom_engine::patterns::{GPT2, LLAMA3, O200K, QWEN2};
use tokenloom_engine::spec::{AddedToken, Vocab};
use tokenloom_engine::{Tokenizer, files};

use super::grammar::{self, Grammar, Step};
use super::merges;
use crate::{Error, Result};

const R50K: &str =
    r"'(?:[sdmt]|ll|ve|re)| ?\p{L}++| ?\p{N}++| ?[^\s\p{L}\p{N}]++|\s++$|\s+(?!\S)|\s";
const CL100K: &str = r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+|\s++$|\s*[\r\n]|\s+(?!\S)|\s";

// As older tiktoken spelled them, and so as many programs do.
const OLD_R50K: &str = r"'(?:[sdmt]|ll|ve|re)| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+";
const OLD_CL100K: &str = r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]++[\r\n]*|\s*[\r\n]|\s+(?!\S)|\s+";

/// A file says nothing of its pattern, so these may be given by name.
const PATTERNS: [(&str, &str); 7] = [
    ("gpt2", R50K),
    ("r50k_base", R50K),
    ("p50k_base", R50K),
    ("cl100k_base", CL100K),
    ("o200k_base", O200K),
    ("llama3", LLAMA3),
    ("qwen2", QWEN2),
];

/// Reads a rank file. `pattern` is the regular expression that splits text, or the name of a known
/// one; it may be left out if the file has such a name, as `cl100k_base.tiktoken` does.
pub fn read_tiktoken(
    path: &Path,
    pattern: Option<&str>,
    special_tokens: &BTreeMap<String, u32>,
) -> Result<Tokenizer> {
    let in_file = |error: Error| error.at(path.display());
    let mut vocab = parse(&files::read_text(path)?).map_err(in_file)?;
    let pattern = choose_pattern(path, pattern)?;
    let translated = files::to_oniguruma(pattern)?;
    let step = match pattern {
        R50K | OLD_R50K | GPT2 => Step::Gpt2,
        OLD_CL100K => Step::Regex(LLAMA3),
        CL100K if !continues_after_newline(&vocab) => Step::Regex(LLAMA3),
        LLAMA3 | O200K | QWEN2 => Step::Regex(pattern),
        _ => Step::OnlyMatches(&translated),
    };
    let merges = merges::recover(&vocab, Some).map_err(in_file)?;

    // In the vocabulary itself a token keeps its id, even after a gap.
    let mut taken: HashSet<u32> = vocab.iter().map(|(_, id)| id).collect();
    for (token, id) in special_tokens {
        if token.is_empty() || vocab.id(token).is_some() || !taken.insert(*id) {
            return Err(Error::option(format!(
                "the special token {token:?} with id {id} is empty, or repeats a token or an id"
            )));
        }
        vocab.push(token, *id);
    }
    let grammar = Grammar { steps: &[step], whole_words: true, ..grammar::GPT2 };
    let mut tokenizer = Tokenizer::from_spec(grammar.spec(Arc::new(vocab), merges))
        .map_err(|error| Error::option(format!("pattern: {error}")))?;
    tokenizer.add_tokens(special_tokens.keys().map(|token| AddedToken::new(token, true)))?;
    Ok(tokenizer)
}

fn choose_pattern<'a>(path: &Path, given: Option<&'a str>) -> Result<&'a str> {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let name = given.unwrap_or(&stem);
    let known = PATTERNS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
    let is_regex =
        |text: &&str| !text.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    known.map(|(_, pattern)| *pattern).or(given.filter(is_regex)).ok_or_else(|| {
        Error::option(format!(
            "a rank file does not say how text is split: give as the pattern its regular expression, or one of {}",
            PATTERNS.map(|(name, _)| name).join(", ")
        ))
    })
}

/// `CL100K` splits as `LLAMA3` does, except that it keeps the white space at the end of a text in
/// one piece. That changes no id unless some token goes on past its last newline.
fn continues_after_newline(vocab: &Vocab) -> bool {
    let is_newline = |c| matches!(byte_of(c), Some(b'\r' | b'\n'));
    vocab.iter().any(|(token, _)| token.contains(is_newline) && !token.ends_with(is_newline))
}

fn parse(text: &str) -> Result<Vocab> {
    let (mut vocab, mut ranks) = (Vocab::default(), HashSet::default());
    for (line, number) in
        text.split_terminator('\n').zip(1..).filter(|(line, _)| !line.trim().is_empty())
    {
        let fault = |what: &str| {
            let start: String = line.trim().chars().take(48).collect();
            Error::format(format!("line {number} ({start:?}) {what}"))
        };
        let (token, rank) = parse_line(line)
            .ok_or_else(|| fault("is not a token in base64, a space and a rank"))?;
        if vocab.id(&token).is_some() || !ranks.insert(rank) {
            return Err(fault("repeats a token or a rank; the file may be cut short"));
        }
        vocab.push(&token, rank);
    }
    match (0..=u8::MAX).find(|&byte| vocab.id(char_of(byte).encode_utf8(&mut [0; 4])).is_none()) {
        _ if vocab.is_empty() => Err(Error::format("the file is empty; download it again")),
        Some(byte) => Err(Error::format(format!(
            "the byte 0x{byte:02X} has no token, so some text could not be encoded; the file may be cut short"
        ))),
        None => Ok(vocab),
    }
}

fn parse_line(line: &str) -> Option<(String, u32)> {
    let (token, rank) = line.trim().split_once([' ', '\t'])?;
    // Whisper's file spells its one empty token like this.
    let bytes = if token == "=" { Vec::new() } else { STANDARD.decode(token).ok()? };
    Some((bytes.into_iter().map(char_of).collect(), rank.trim_start().parse().ok()?))
}
