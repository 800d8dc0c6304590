//! The published rank files, with what each leaves to its model's code: a pattern and special tokens.

use std::ops::Range;

use foldhash::HashSet;
use tokenloom_engine::patterns::{LLAMA3, O200K, QWEN2};
use tokenloom_engine::spec::Vocab;

use super::grammar_names::KIMI;

pub const R50K: &str =
    r"'(?:[sdmt]|ll|ve|re)| ?\p{L}++| ?\p{N}++| ?[^\s\p{L}\p{N}]++|\s++$|\s+(?!\S)|\s";
pub const CL100K: &str = r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+|\s++$|\s*[\r\n]|\s+(?!\S)|\s";

/// A vocabulary that is published as a rank file.
pub struct Encoding {
    names: &'static [&'static str],
    /// The number of ranks in the published file, and the hash of its lines.
    file: Option<(usize, u64)>,
    /// In tiktoken's syntax.
    pub pattern: &'static str,
    specials: &'static [Specials],
    /// The keys of a config that hold for the model where its folder does not say, as JSON.
    pub defaults: &'static str,
    /// Whether the model's code composes text before it hands it to tiktoken.
    pub nfc: bool,
}

/// Special tokens take ids one after another, from the end of the ranks.
enum Specials {
    /// Names, with spaces between.
    Named(&'static str),
    /// A name with each of these numbers in place of `{}`.
    Numbered(&'static str, Range<u32>),
    /// So many, each with its own id in place of `{}`.
    Reserved(&'static str, u32),
    /// The id to go on from.
    At(u32),
}

use Specials::{At, Named, Numbered, Reserved};

/// How Kimi and transformers name an id that the config skips.
pub const RESERVED: &str = "<|reserved_token_{}|>";

const OPENAI: Encoding = Encoding {
    names: &[],
    file: None,
    pattern: R50K,
    specials: &[At(50256), Named("<|endoftext|>")],
    defaults: r#"{"eos_token": "<|endoftext|>"}"#,
    nfc: false,
};
/// What transformers takes any rank file for.
pub const GENERIC: Encoding = Encoding { pattern: LLAMA3, specials: &[], defaults: "{}", ..OPENAI };
const LLAMA_DEFAULTS: &str =
    r#"{"bos_token": "<|begin_of_text|>", "eos_token": "<|end_of_text|>", "add_bos_token": true}"#;
const P50K_FILE: Option<(usize, u64)> = Some((50280, 0x3BFA_DC1D_9D64_6496));
const O200K_FILE: Option<(usize, u64)> = Some((199_998, 0x2EF3_6FEC_6CDC_D61C));

/// Of two that share a file, the file alone means the first.
const ENCODINGS: &[Encoding] = &[
    Encoding {
        names: &["r50k_base", "gpt2"],
        file: Some((50256, 0x70DC_C48F_C572_23C9)),
        ..OPENAI
    },
    Encoding { names: &["p50k_base"], file: P50K_FILE, ..OPENAI },
    Encoding {
        names: &["p50k_edit"],
        file: P50K_FILE,
        specials: &[
            At(50256),
            Named("<|endoftext|>"),
            At(50281),
            Named("<|fim_prefix|> <|fim_middle|> <|fim_suffix|>"),
        ],
        ..OPENAI
    },
    Encoding {
        names: &["cl100k_base"],
        file: Some((100_256, 0x8A1D_8FBC_4F50_DBAC)),
        pattern: CL100K,
        specials: &[
            At(100_257),
            Named("<|endoftext|> <|fim_prefix|> <|fim_middle|> <|fim_suffix|>"),
            At(100_276),
            Named("<|endofprompt|>"),
        ],
        ..OPENAI
    },
    Encoding {
        names: &["o200k_base"],
        file: O200K_FILE,
        pattern: O200K,
        specials: &[At(199_999), Named("<|endoftext|>"), At(200_018), Named("<|endofprompt|>")],
        ..OPENAI
    },
    Encoding {
        names: &["o200k_harmony"],
        file: O200K_FILE,
        pattern: O200K,
        specials: &[
            At(200_018),
            Named("<|endofprompt|>"),
            At(199_998),
            Named("<|startoftext|> <|endoftext|>"),
            Reserved("<|reserved_{}|>", 2),
            Named("<|return|> <|constrain|> <|reserved_200004|>"),
            Named("<|channel|> <|start|> <|end|> <|message|>"),
            Reserved("<|reserved_{}|>", 3),
            Named("<|call|>"),
            Reserved("<|reserved_{}|>", 1075),
        ],
        ..OPENAI
    },
    Encoding {
        names: &["llama3"],
        file: Some((128_000, 0xDA59_EEC6_66FD_51CD)),
        pattern: LLAMA3,
        specials: &[
            Named("<|begin_of_text|> <|end_of_text|>"),
            Numbered("<|reserved_special_token_{}|>", 0..2),
            Named("<|finetune_right_pad_id|> <|step_id|> <|start_header_id|> <|end_header_id|>"),
            Named("<|eom_id|> <|eot_id|> <|python_tag|> <|image|>"),
            Numbered("<|reserved_special_token_{}|>", 2..246),
        ],
        defaults: LLAMA_DEFAULTS,
        nfc: false,
    },
    Encoding {
        names: &["llama4"],
        file: Some((200_000, 0x7E6D_E5F8_EA8C_610B)),
        pattern: O200K,
        specials: &[
            Named("<|begin_of_text|> <|end_of_text|> <|fim_prefix|> <|fim_middle|> <|fim_suffix|>"),
            Named("<|header_start|> <|header_end|> <|eom|> <|eot|> <|step|>"),
            Numbered("<|text_post_train_reserved_special_token_{}|>", 0..6),
            Named("<|python_start|> <|python_end|> <|finetune_right_pad|>"),
            Numbered("<|text_post_train_reserved_special_token_{}|>", 8..69),
            Named("<|image_start|> <|image_end|>"),
            Numbered("<|vision_reserved_special_token_{}|>", 0..2),
            Named("<|tile_x_separator|> <|tile_y_separator|>"),
            Numbered("<|vision_reserved_special_token_{}|>", 2..6),
            Named("<|image|> <|vision_reserved_special_token_6|> <|patch|>"),
            Numbered("<|vision_reserved_special_token_{}|>", 7..1048),
            Numbered("<|reasoning_reserved_special_token_{}|>", 0..8),
            Named("<|reasoning_thinking_start|> <|reasoning_thinking_end|>"),
            Numbered("<|reserved_special_token_{}|>", 0..904),
        ],
        defaults: LLAMA_DEFAULTS,
        nfc: false,
    },
    Encoding {
        names: &["qwen", "qwen2"],
        file: Some((151_643, 0x39BC_9F58_3499_224A)),
        pattern: QWEN2,
        specials: &[
            Named("<|endoftext|> <|im_start|> <|im_end|>"),
            Numbered("<|extra_{}|>", 0..205),
        ],
        nfc: true,
        ..OPENAI
    },
    // These two list their special tokens in their configs.
    Encoding {
        names: &["kimi"],
        pattern: KIMI,
        specials: &[Reserved(RESERVED, 256)],
        defaults: r#"{"bos_token": "[BOS]", "eos_token": "[EOS]"}"#,
        ..OPENAI
    },
    Encoding { names: &["glm4"], defaults: OPENAI.defaults, ..GENERIC },
];

/// The encoding with this name, in any case.
pub fn named(name: &str) -> Option<&'static Encoding> {
    ENCODINGS.iter().find(|it| it.names.iter().any(|known| known.eq_ignore_ascii_case(name)))
}

/// The encoding of a file with this name and hash. The contents count for more, and the name
/// chooses between encodings that share them.
pub fn of_file(name: &str, hash: u64) -> Option<&'static Encoding> {
    let named = named(name);
    let mut candidates = named.into_iter().chain(ENCODINGS);
    candidates.find(|it| it.file.is_some_and(|(_, known)| known == hash)).or(named)
}

pub fn names() -> Vec<&'static str> {
    ENCODINGS.iter().flat_map(|encoding| encoding.names).copied().collect()
}

impl Encoding {
    /// Whether `ranks` are as many as the published ones.
    pub fn fits(&self, ranks: &Vocab) -> bool {
        self.file.is_some_and(|(count, _)| count == ranks.len())
    }

    /// The special tokens with their ids, but for those whose place `ranks` have taken.
    pub fn special_tokens(&self, ranks: &Vocab) -> Vec<(String, u32)> {
        let (mut tokens, mut next) = (Vec::new(), ranks.len() as u32);
        for run in self.specials {
            let numbered = |name, numbers: Range<u32>| numbers.map(|n| number(name, n)).collect();
            let names: Vec<String> = match run {
                Named(names) => names.split(' ').map(str::to_owned).collect(),
                Numbered(name, numbers) => numbered(name, numbers.clone()),
                Reserved(name, count) => numbered(name, next..next + count),
                At(id) => {
                    next = *id;
                    continue;
                }
            };
            for name in names {
                tokens.push((name, next));
                next += 1;
            }
        }
        tokens.retain(|(name, id)| ranks.token(*id).is_none() && ranks.id(name).is_none());
        tokens
    }
}

/// `name`, with `number` in place of `{}`.
pub fn number(name: &str, number: u32) -> String {
    name.replace("{}", &number.to_string())
}

/// The special tokens `above`, and those `below` that share neither a name nor an id with them.
pub fn overlaid(mut below: Vec<(String, u32)>, above: Vec<(String, u32)>) -> Vec<(String, u32)> {
    let (names, ids): (HashSet<&str>, HashSet<u32>) =
        above.iter().map(|(name, id)| (name.as_str(), *id)).unzip();
    below.retain(|(name, id)| !names.contains(name.as_str()) && !ids.contains(id));
    below.extend(above);
    below
}
