//! tiktoken's rank files: on each line, a token in base64 and its rank, which is also its id.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use foldhash::HashSet;
use tokenloom_engine::patterns::{GPT2, LLAMA3, O200K, QWEN2, TEKKEN};
use tokenloom_engine::spec::{AddedToken, Model, Spec, Vocab};
use tokenloom_engine::text::byte_alphabet::{byte_of, char_of};
use tokenloom_engine::{Tokenizer, files};

use super::encodings::{self, CL100K, Encoding, R50K};
use super::grammar::{Grammar, Step};
use super::merges;
use crate::{Error, Result};

// As older tiktoken spelled them, and so as many programs do.
const OLD_R50K: &str = r"'(?:[sdmt]|ll|ve|re)| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+";
const OLD_CL100K: &str = r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]++[\r\n]*|\s*[\r\n]|\s+(?!\S)|\s+";

/// Reads a rank file. `pattern` is the regular expression that splits text, or the name of a known
/// encoding; it may be left out if the file has the name or the contents of one. Such an encoding
/// brings its special tokens, and `special_tokens` go over them.
pub fn read_tiktoken(
    path: &Path,
    pattern: Option<&str>,
    special_tokens: &BTreeMap<String, u32>,
) -> Result<Tokenizer> {
    let ranks = Ranks::read(path)?;
    let is_name = |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    let (pattern, known) = match pattern {
        Some(regex) if !is_name(regex) => (regex, None),
        Some(name) => {
            let named = encodings::named(name).ok_or_else(|| unknown_pattern(path))?;
            // A vocabulary of one's own may borrow no more than the pattern.
            (
                named.pattern,
                [named].into_iter().chain(ranks.encoding).find(|it| it.fits(&ranks.vocab)),
            )
        }
        None => {
            let known = ranks.encoding.ok_or_else(|| unknown_pattern(path))?;
            (known.pattern, Some(known))
        }
    };
    let own = known.map(|known| known.special_tokens(&ranks.vocab)).unwrap_or_default();
    let given = special_tokens.iter().map(|(token, id)| (token.clone(), *id)).collect();
    let specials = encodings::overlaid(own, given);
    let spec = spec(ranks.vocab, pattern, &specials).map_err(|error| error.at(path.display()))?;
    Tokenizer::from_spec(spec).map_err(|error| Error::option(format!("pattern: {error}")))
}

/// What tiktoken makes of a rank file's text, a regular expression and special tokens. It takes
/// more than [`read_tiktoken`] does. A byte with no token fails only when a text has it, and a special
/// token with the spelling or the id of an ordinary one is left out, for the caller to handle.
pub fn from_ranks(
    text: &str,
    pattern: &str,
    special_tokens: BTreeMap<String, u32>,
) -> Result<Tokenizer> {
    let (vocab, _) = parse(text)?;
    let is_free =
        |(token, id): &(String, u32)| vocab.id(token).is_none() && vocab.token(*id).is_none();
    let specials: Vec<_> = special_tokens.into_iter().filter(is_free).collect();
    let is_partial = missing_byte(&vocab).is_some();
    let mut spec = pipeline(vocab, pattern, &specials)?;
    if is_partial && let Model::Bpe(model) = Arc::make_mut(&mut spec.model) {
        // Without an unknown token, BPE would drop the byte. With one that it lacks, it fails.
        model.unk_token = Some("a byte that has no rank".to_owned());
    }
    Ok(Tokenizer::from_spec(spec)?)
}

/// The pattern and the special tokens of one of OpenAI's encodings.
pub fn encoding_rules(name: &str) -> Option<(&'static str, Vec<(String, u32)>)> {
    encodings::named(name).map(|it| (it.pattern, it.special_tokens(&Vocab::default())))
}

fn unknown_pattern(path: &Path) -> Error {
    let advice = format!(
        "a rank file does not say how text is split: give its regular expression, or one of {}, \
         as the pattern (--pattern, of `tokenloom convert`)",
        encodings::names().join(", ")
    );
    Error::option(advice).at(path.display())
}

/// The contents of a rank file.
pub struct Ranks {
    pub vocab: Vocab,
    /// The encoding that the file's name or its contents show it to be.
    pub encoding: Option<&'static Encoding>,
}

impl Ranks {
    pub fn read(path: &Path) -> Result<Self> {
        let text = files::read_text(path)?;
        let (vocab, hash) = parse(&text).map_err(|error| error.at(path.display()))?;
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        Ok(Self { encoding: encodings::of_file(&name, hash), vocab })
    }
}

/// The pipeline that encodes as tiktoken does with these ranks, this pattern in its syntax, and
/// these special tokens. An id that several of them share decodes to the first.
pub fn spec(vocab: Vocab, pattern: &str, specials: &[(String, u32)]) -> Result<Spec> {
    if let Some(byte) = missing_byte(&vocab) {
        return Err(Error::format(format!(
            "the byte 0x{byte:02X} has no token, so some text could not be encoded; the file may be cut short"
        )));
    }
    pipeline(vocab, pattern, specials)
}

fn missing_byte(vocab: &Vocab) -> Option<u8> {
    (0..=u8::MAX).find(|&byte| vocab.id(char_of(byte).encode_utf8(&mut [0; 4])).is_none())
}

fn pipeline(mut vocab: Vocab, pattern: &str, specials: &[(String, u32)]) -> Result<Spec> {
    let translated = files::to_oniguruma(pattern)?;
    let step = match pattern {
        R50K | OLD_R50K | GPT2 => Step::Gpt2,
        OLD_CL100K => Step::Regex(LLAMA3),
        CL100K if !continues_after_newline(&vocab) => Step::Regex(LLAMA3),
        LLAMA3 | O200K | QWEN2 | TEKKEN => Step::Regex(pattern),
        _ => Step::OnlyMatches(&translated),
    };

    // In the vocabulary itself a token keeps its id, even after a gap.
    let ranks: HashSet<u32> = vocab.iter().map(|(_, id)| id).collect();
    for (token, id) in specials {
        if token.is_empty() || vocab.id(token).is_some() || ranks.contains(id) {
            return Err(Error::option(format!(
                "the special token {token:?} with id {id} is empty, or repeats a token or an id"
            )));
        }
        vocab.push(token, *id);
    }
    let vocab = Arc::new(vocab.into_id_order());
    let merges = merges::recover(&vocab, |id| ranks.contains(&id).then_some(id))?;
    let steps = [step];
    let mut spec = Grammar { whole_words: true, ..Grammar::new(&steps) }.spec(vocab, merges);
    for (token, _) in specials.iter().rev() {
        spec.added_tokens.add(AddedToken::new(token, true), spec.model.vocab());
    }
    Ok(spec)
}

/// `CL100K` splits as `LLAMA3` does, except that it keeps the white space at the end of a text in
/// one piece. That changes no id unless some token goes on past its last newline.
fn continues_after_newline(vocab: &Vocab) -> bool {
    let is_newline = |c| matches!(byte_of(c), Some(b'\r' | b'\n'));
    vocab.iter().any(|(token, _)| token.contains(is_newline) && !token.ends_with(is_newline))
}

/// The ranks, and the FNV-1a hash of the lines, which their endings do not change.
fn parse(text: &str) -> Result<(Vocab, u64)> {
    let (mut vocab, mut ranks) = (Vocab::default(), HashSet::default());
    let mut hash: u64 = 0xCBF2_9CE4_8422_2325;
    let lines = text.lines().flat_map(|line| line.split('\r')).map(str::trim).zip(1..);
    for (line, number) in lines.filter(|(line, _)| !line.is_empty()) {
        let fault = |what: &str| {
            let start: String = line.chars().take(48).collect();
            Error::format(format!("line {number} ({start:?}) {what}"))
        };
        let (token, rank) = parse_line(line)
            .ok_or_else(|| fault("is not a token in base64, a space and a rank"))?;
        if vocab.id(&token).is_some() || !ranks.insert(rank) {
            return Err(fault("repeats a token or a rank; the file may be cut short"));
        }
        vocab.push(&token, rank);
        hash =
            line.bytes().fold(hash, |hash, b| (hash ^ u64::from(b)).wrapping_mul(0x100_0000_01B3));
    }
    match vocab.is_empty() {
        true => Err(Error::format("the file is empty; download it again")),
        false => Ok((vocab, hash)),
    }
}

/// A token in the byte alphabet, and its rank.
pub fn parse_line(line: &str) -> Option<(String, u32)> {
    let (token, rank) = line.split_once([' ', '\t'])?;
    Some((spell(token)?, rank.trim_start().parse().ok()?))
}

/// A token in base64, in the byte alphabet.
pub fn spell(token: &str) -> Option<String> {
    // Whisper's file spells its one empty token like this.
    let bytes = if token == "=" { Vec::new() } else { STANDARD.decode(token).ok()? };
    Some(bytes.into_iter().map(char_of).collect())
}
