//! Other libraries' vocabulary files. Each becomes a spec, and so can be saved as `tokenizer.json`.

pub(crate) mod encodings;
mod format;
mod gguf;
mod gguf_metadata;
mod gguf_tokens;
pub(crate) mod grammar;
mod grammar_names;
mod merges;
pub(crate) mod pieces;
pub(crate) mod sentencepiece;
pub(crate) mod tekken;
pub(crate) mod tiktoken;

use std::sync::Arc;

use tokenloom_engine::spec::{Decoder, Model, Normalizer, PreTokenizer, Spec, Vocab, WordPiece};

pub use format::Format;
pub use gguf::read_gguf;
pub use sentencepiece::read_sentencepiece;
pub use tekken::read_tekken;
pub use tiktoken::{encoding_rules, from_ranks, read_tiktoken};

use crate::{Error, Result};

/// `steps` as one pre-tokenizer.
pub(crate) fn in_sequence(mut steps: Vec<PreTokenizer>) -> Option<PreTokenizer> {
    if steps.len() > 1 {
        Some(PreTokenizer::Sequence { pretokenizers: steps })
    } else {
        steps.pop()
    }
}

/// BERT's pipeline, without its special tokens.
pub(crate) fn word_piece(vocab: Vocab, unk_token: String, normalizer: Normalizer) -> Result<Spec> {
    if vocab.id(&unk_token).is_none() {
        return Err(Error::format(format!(
            "the vocabulary lacks the unknown token {unk_token:?}: check the file, or set unk_token in the config"
        )));
    }
    let prefix = "##".to_owned();
    let mut spec = Spec::new(Model::WordPiece(WordPiece {
        vocab: Arc::new(vocab),
        unk_token,
        continuing_subword_prefix: prefix.clone(),
        max_input_chars_per_word: 100,
    }));
    spec.normalizer = Some(normalizer);
    spec.pre_tokenizer = Some(PreTokenizer::Bert);
    spec.decoder = Some(Decoder::WordPiece { prefix, cleanup: true });
    Ok(spec)
}
