//! The ways in which byte-level BPE vocabularies split text, by the names that GGUF files use.

use std::sync::Arc;

use tokenloom_engine::patterns::{DEEPSEEK3, LLAMA3, O200K, QWEN2, QWEN35, TEKKEN};
use tokenloom_engine::spec::{
    Bpe, ByteLevel, Decoder, Merges, Model, Normalizer, Pattern, PreTokenizer, Spec, SplitBehavior,
    Vocab,
};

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
    /// Each run of punctuation is a piece.
    Punctuation,
    /// GPT-2's pattern. Text is spelled as bytes here, or else after the last step.
    Gpt2,
}

/// How text is prepared for one family of vocabularies.
#[derive(Clone, Copy, Debug)]
pub struct Grammar<'a> {
    pub steps: &'a [Step<'a>],
    pub nfc: bool,
    /// Whether a word that is in the vocabulary is taken whole.
    pub whole_words: bool,
    /// Whether the BOS token is added where a file does not say.
    pub adds_bos: bool,
}

pub const GPT2: Grammar =
    Grammar { steps: &[Step::Gpt2], nfc: false, whole_words: false, adds_bos: false };

const GRAMMARS: &[(&[&str], Grammar)] = {
    use Step::{Digits, Gpt2, Punctuation, Regex};
    &[
        (
            &[
                "gpt-2",
                "phi-2",
                "jina-es",
                "jina-de",
                "jina-v2-es",
                "jina-v2-de",
                "jina-v2-code",
                "roberta-bpe",
                "jais",
                "gigachat",
                "trillion",
                "granite-docling",
            ],
            GPT2,
        ),
        (&["mpt", "olmo", "modern-bert"], Grammar { nfc: true, ..GPT2 }),
        (
            &["smollm", "starcoder", "refact", "codeshell", "exaone", "minerva-7b"],
            Grammar { steps: &[Digits, Gpt2], ..GPT2 },
        ),
        (&["command-r"], Grammar { steps: &[Digits, Gpt2], nfc: true, ..GPT2 }),
        (&["falcon"], Grammar { steps: &[Punctuation, Gpt2, Regex("[0-9][0-9][0-9]")], ..GPT2 }),
        (
            &["llama3", "llama-v3", "llama-bpe", "falcon3", "falcon-h1", "lfm2"],
            Grammar { steps: &[Regex(LLAMA3)], nfc: false, whole_words: true, adds_bos: true },
        ),
        (
            &["dbrx", "smaug-bpe", "glm4", "chatglm-bpe"],
            Grammar { steps: &[Regex(LLAMA3)], ..GPT2 },
        ),
        (&["qwen2", "deepseek-r1-qwen"], Grammar { steps: &[Regex(QWEN2)], nfc: true, ..GPT2 }),
        (&["stablelm2", "hunyuan", "grok-2"], Grammar { steps: &[Regex(QWEN2)], ..GPT2 }),
        (&["qwen35"], Grammar { steps: &[Regex(QWEN35)], nfc: true, ..GPT2 }),
        (&["gpt-4o", "llama4"], Grammar { steps: &[Regex(O200K)], whole_words: true, ..GPT2 }),
        (&["minimax-m2"], Grammar { steps: &[Regex(O200K)], ..GPT2 }),
        (
            &["tekken", "pixtral"],
            Grammar { steps: &[Regex(TEKKEN)], nfc: false, whole_words: true, adds_bos: true },
        ),
        (
            &["deepseek-v3", "hunyuan-dense"],
            Grammar {
                steps: &[Regex(DEEPSEEK3[0]), Regex(DEEPSEEK3[1]), Regex(DEEPSEEK3[2])],
                ..GPT2
            },
        ),
        (
            &["bloom", "poro-chat", "gpt3-finnish"],
            Grammar { steps: &[Regex(r" ?[^(\s|[.,!?…。，、।۔،])]+")], ..GPT2 },
        ),
    ]
};

/// The grammar with this name.
pub fn named(name: &str) -> Option<&'static Grammar<'static>> {
    GRAMMARS.iter().find(|(names, _)| names.contains(&name)).map(|(_, grammar)| grammar)
}

impl Grammar<'_> {
    /// The pipeline for a vocabulary of this family, without special tokens.
    pub fn spec(&self, vocab: Arc<Vocab>, merges: Merges) -> Spec {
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
            Step::Punctuation => PreTokenizer::Punctuation { behavior: SplitBehavior::Contiguous },
            Step::Gpt2 => PreTokenizer::ByteLevel(bytes(true)),
        };
        let mut stages: Vec<PreTokenizer> = self.steps.iter().map(stage).collect();
        if !self.steps.iter().any(|step| matches!(step, Step::Gpt2)) {
            stages.push(PreTokenizer::ByteLevel(bytes(false)));
        }
        let merges = Arc::new(merges);
        let mut spec = Spec::new(Model::Bpe(Bpe {
            vocab,
            merges,
            ignore_merges: self.whole_words,
            ..Bpe::default()
        }));
        spec.normalizer = self.nfc.then_some(Normalizer::Nfc);
        spec.pre_tokenizer = in_sequence(stages);
        spec.decoder = Some(Decoder::ByteLevel(bytes(true)));
        spec
    }
}

/// Makes a piece of each match, and of each gap between them.
pub fn isolate(pattern: &str) -> PreTokenizer {
    let pattern = Pattern::Regex(pattern.to_owned());
    PreTokenizer::Split { pattern, behavior: SplitBehavior::Isolated, invert: false }
}
