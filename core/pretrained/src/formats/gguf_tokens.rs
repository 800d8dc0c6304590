//! The tokens of a GGUF file, and what llama.cpp knows of them that the file does not say.

use foldhash::HashSet;
use tokenloom_engine::spec::{AddedToken, Merges, Spec, Vocab};

use super::gguf_metadata::{Metadata, Value};
use super::pieces::{Kind, Piece};
use crate::{Error, Result};

/// Tokens that end a turn or frame code, and that some converters wrote as ordinary ones.
const CONTROL_TOKENS: &str = "<|endoftext|> <|end_of_text|> <|eot_id|> <|eom_id|> <|eot|> \
    <|im_end|> <|ifm|im_end|> <|end|> <|return|> <|call|> <|calls|> <|flush|> <end_of_turn> <eos> \
    <turn|> <|tool_response> <end_of_utterance> <｜end▁of▁sentence｜> <EOT> _<EOT> [EOT] [EOS] [e~[ \
    <|channel|> <|message|> <|start|> <|constrain|> \
    <|fim_prefix|> <|fim_middle|> <|fim_suffix|> <|fim_pad|> <|fim_repo|> <|repo_name|> <|file_sep|> \
    <fim-prefix> <fim-middle> <fim-suffix> <fim-pad> <fim-repo> <reponame> \
    <fim_prefix> <fim_middle> <fim_suffix> <fim_pad> <｜fim▁begin｜> <｜fim▁hole｜> <｜fim▁end｜> \
    <|code_prefix|> <|code_middle|> <|code_suffix|> <|prefix|> <|middle|> <|suffix|> \
    <PRE> <MID> <SUF> <REPO> <PAD> [PAD]";

/// The tokens in order of id, or `None` if the file has none.
pub fn pieces(metadata: &Metadata) -> Result<Option<Vec<Piece>>> {
    let Some(texts) = metadata.texts("ggml.tokens")?.filter(|texts| !texts.is_empty()) else {
        return Ok(None);
    };
    let count = texts.len();
    let scores = metadata.list("ggml.scores", Value::float)?.unwrap_or_else(|| vec![0.0; count]);
    let kinds = metadata.list("ggml.token_type", Value::integer)?.unwrap_or_else(|| vec![1; count]);
    if scores.len() < count || kinds.len() < count {
        let (scores, kinds) = (scores.len(), kinds.len());
        return Err(Error::format(format!(
            "it has {count} tokens, but {scores} scores and {kinds} token types"
        )));
    }
    let controls: HashSet<&str> = CONTROL_TOKENS.split(' ').collect();
    let piece = |(id, text): (usize, &str)| {
        // Zero is a type that the converter left undefined.
        let kind = match Kind::from_code(kinds[id].max(1))? {
            Kind::Normal if controls.contains(text) => Kind::Control,
            kind => kind,
        };
        let text = if text.is_empty() { format!("[EMPTY_{id}]") } else { text.to_owned() };
        Ok(Piece { text, score: scores[id], kind })
    };
    texts.into_iter().enumerate().map(piece).collect::<Result<_>>().map(Some)
}

/// The merges as the file lists them: two tokens with a space between.
pub struct ListedMerges<'a>(Vec<&'a str>);

impl<'a> ListedMerges<'a> {
    /// `None` if the file has no such key.
    pub fn of(metadata: &'a Metadata) -> Result<Option<Self>> {
        Ok(metadata.texts("ggml.merges")?.map(Self))
    }

    /// The merges that can apply. In most files that is all of them, so that is tried first.
    pub fn resolve(&self, vocab: &Vocab) -> Result<Merges> {
        let pairs = self.0.iter().map_while(|merge| parts(merge));
        match Merges::resolve(vocab, pairs, None) {
            Ok(merges) if merges.len() == self.0.len() => Ok(merges),
            _ => Ok(Merges::resolve(vocab, self.applicable(vocab)?, None)?),
        }
    }

    /// The converter respells added tokens, which leaves some merges that name a token that is no
    /// longer there.
    pub fn applicable(&self, vocab: &Vocab) -> Result<Vec<(&'a str, &'a str)>> {
        let mut pairs = Vec::with_capacity(self.0.len());
        for merge in &self.0 {
            let fault =
                || Error::format(format!("tokenizer.ggml.merges has {merge:?}, which is no pair"));
            let (left, right) = parts(merge).ok_or_else(fault)?;
            if [left, right, &[left, right].concat()].iter().all(|it| vocab.id(it).is_some()) {
                pairs.push((left, right));
            }
        }
        Ok(pairs)
    }
}

/// The first token may itself be a space.
fn parts(merge: &str) -> Option<(&str, &str)> {
    let cut = 1 + merge.bytes().skip(1).position(|byte| byte == b' ')?;
    Some((&merge[..cut], &merge[cut + 1..]))
}

/// Makes added tokens of the control and user-defined pieces.
pub fn add_tokens(spec: &mut Spec, pieces: &[Piece]) {
    for piece in
        pieces.iter().filter(|piece| piece.kind.is_special() || piece.kind == Kind::UserDefined)
    {
        let token = AddedToken::new(&piece.text, piece.kind.is_special());
        spec.added_tokens.add(AddedToken { normalized: false, ..token }, spec.model.vocab());
    }
}

/// Lets added tokens take in the white space beside them. The format has no place for that, so it
/// goes by the model's name.
pub fn set_stripping(spec: &mut Spec, metadata: &Metadata) -> Result<()> {
    let mentions = |key, words: &[&str]| -> Result<bool> {
        let text = metadata.get(key, Value::text)?.unwrap_or_default().to_lowercase();
        Ok(words.iter().any(|word| text.contains(word)))
    };
    let masks = mentions("ggml.pre", &["jina-v2-de", "jina-v2-es", "jina-v2-code", "mmbert"])?
        || mentions("general.architecture", &["nomic-bert-moe", "jina-bert-v3"])?
        || mentions("general.name", &["modern-bert"])?;
    let is_phi3 = mentions("general.name", &["phi-3", "phi3"])?;
    for (_, token) in spec.added_tokens.clone().iter() {
        let content = token.content.as_str();
        let lstrip = masks && matches!(content, "<mask>" | "[MASK]");
        let rstrip = is_phi3 && !matches!(content, "<unk>" | "<s>" | "<|endoftext|>");
        if lstrip || rstrip {
            let token = AddedToken { lstrip, rstrip, ..token.clone() };
            spec.added_tokens.add(token, spec.model.vocab());
        }
    }
    Ok(())
}

/// The bytes of one of RWKV's tokens, which are written as in a Python `bytes` literal.
pub fn unescape(token: &str) -> Option<Vec<u8>> {
    let (mut bytes, mut rest) = (Vec::new(), token.as_bytes());
    loop {
        let (byte, after) = match rest {
            [] => return Some(bytes),
            [b'\\', b'x', high, low, after @ ..] => {
                (u8::from_str_radix(str::from_utf8(&[*high, *low]).ok()?, 16).ok()?, after)
            }
            [b'\\', b't', after @ ..] => (b'\t', after),
            [b'\\', b'n', after @ ..] => (b'\n', after),
            [b'\\', b'r', after @ ..] => (b'\r', after),
            [b'\\', byte, after @ ..] | [byte, after @ ..] => (*byte, after),
        };
        bytes.push(byte);
        rest = after;
    }
}
