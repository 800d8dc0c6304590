//! How a family of BPE vocabularies prepares text, and the pipeline that follows from it.

use std::sync::Arc;

use tokenloom_engine::spec::{
    Bpe, ByteLevel, Decoder, Merges, Model, Normalizer, Pattern, PreTokenizer, Spec, SplitBehavior,
    Vocab,
};

pub use super::grammar_names::named;
use super::in_sequence;

/// One pass over the pieces of the pass before.
#[derive(Clone, Copy, Debug)]
pub enum Step<'a> {
    /// Each match is a piece, and so is each gap between them.
    Regex(&'a str),
    /// Each match is a piece, and the gaps are dropped.
    OnlyMatches(&'a str),
    /// Each digit is a piece.
    Digits,
    /// Each run of digits is a piece.
    Numbers,
    /// Each run of punctuation is a piece.
    Punctuation,
    /// GPT-2's pattern. Text is spelled as bytes here, or else after the last step.
    Gpt2,
}

/// What a vocabulary's tokens are written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alphabet {
    /// GPT-2's characters for bytes.
    Bytes,
    /// The text's own characters.
    Characters,
    /// SentencePiece's, with `▁` for a space. Such a vocabulary takes no steps.
    Pieces,
    /// The same, where a `▁` starts the text and no token reaches across one.
    WordsOfPieces,
}

/// How text is prepared for one family of vocabularies.
#[derive(Clone, Copy, Debug)]
pub struct Grammar<'a> {
    pub nfc: bool,
    pub lowercase: bool,
    /// Regular expressions, each with the text that replaces its matches.
    pub replacements: &'a [(&'a str, &'a str)],
    pub steps: &'a [Step<'a>],
    pub alphabet: Alphabet,
    /// Whether a word that is in the vocabulary is taken whole.
    pub whole_words: bool,
    /// Whether the BOS token is added where a file does not say.
    pub adds_bos: bool,
}

pub const GPT2: Grammar = Grammar::new(&[Step::Gpt2]);

impl<'a> Grammar<'a> {
    /// Byte-level BPE that only splits.
    pub const fn new(steps: &'a [Step<'a>]) -> Self {
        Self {
            nfc: false,
            lowercase: false,
            replacements: &[],
            steps,
            alphabet: Alphabet::Bytes,
            whole_words: false,
            adds_bos: false,
        }
    }

    /// The pipeline for a vocabulary of this family, without special tokens.
    pub fn spec(&self, vocab: Arc<Vocab>, merges: Merges) -> Spec {
        self.around(Model::Bpe(Bpe {
            vocab,
            merges: Arc::new(merges),
            ignore_merges: self.whole_words,
            ..Bpe::default()
        }))
    }

    /// The same stages, around any model.
    pub fn around(&self, model: Model) -> Spec {
        let bytes =
            |use_regex| ByteLevel { add_prefix_space: false, trim_offsets: true, use_regex };
        let stage = |step: &Step| match *step {
            Step::Regex(pattern) => isolate(pattern),
            Step::OnlyMatches(pattern) => PreTokenizer::Split {
                pattern: Pattern::Regex(pattern.to_owned()),
                behavior: SplitBehavior::Removed,
                invert: true,
            },
            Step::Digits => PreTokenizer::Digits { individual_digits: true },
            Step::Numbers => PreTokenizer::Digits { individual_digits: false },
            Step::Punctuation => PreTokenizer::Punctuation { behavior: SplitBehavior::Contiguous },
            Step::Gpt2 => PreTokenizer::ByteLevel(bytes(true)),
        };
        let is_byte_level = self.alphabet == Alphabet::Bytes;
        let mut stages: Vec<PreTokenizer> = self.steps.iter().map(stage).collect();
        if is_byte_level && !self.steps.iter().any(|step| matches!(step, Step::Gpt2)) {
            stages.push(PreTokenizer::ByteLevel(bytes(false)));
        }
        let mut spec = Spec::new(model);
        spec.normalizer = self.normalizer();
        spec.pre_tokenizer = in_sequence(stages);
        spec.decoder = Some(match is_byte_level {
            true => Decoder::ByteLevel(bytes(true)),
            false => Decoder::Sequence { decoders: vec![Decoder::ByteFallback, Decoder::Fuse] },
        });
        spec
    }

    fn normalizer(&self) -> Option<Normalizer> {
        let replace = |&(pattern, content): &(&str, &str)| Normalizer::Replace {
            pattern: Pattern::Regex(pattern.to_owned()),
            content: content.to_owned(),
        };
        let forms =
            [self.nfc.then_some(Normalizer::Nfc), self.lowercase.then_some(Normalizer::Lowercase)];
        let mut normalizers: Vec<_> =
            forms.into_iter().flatten().chain(self.replacements.iter().map(replace)).collect();
        match normalizers.len() {
            0 | 1 => normalizers.pop(),
            _ => Some(Normalizer::Sequence { normalizers }),
        }
    }
}

/// Makes a piece of each match, and of each gap between them.
pub fn isolate(pattern: &str) -> PreTokenizer {
    let pattern = Pattern::Regex(pattern.to_owned());
    PreTokenizer::Split { pattern, behavior: SplitBehavior::Isolated, invert: false }
}
