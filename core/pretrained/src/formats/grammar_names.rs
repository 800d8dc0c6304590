//! The grammars, by the names that GGUF files give them in `tokenizer.ggml.pre`.
//!
//! The names and flags are llama.cpp's. It only approximates some models' patterns, since its
//! regular expressions have no classes for case, and it leaves out NFC. Where it so departs from a
//! model's own tokenizer, this table follows the model.

use tokenloom_engine::patterns::{self, DEEPSEEK3, LLAMA3, O200K, QWEN2, QWEN35, TEKKEN};

use super::grammar::Step::{Digits, Gpt2, Numbers, Punctuation, Regex};
use super::grammar::{Alphabet, GPT2, Grammar};

/// The words of `o200k_base`, which end where lower case gives way to upper. `$letters` narrows the
/// classes, and `$suffix` may end a word.
macro_rules! cased_words {
    ($letters:literal, $suffix:expr) => {
        concat!(
            r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}",
            $letters,
            r"]*[\p{Ll}\p{Lm}\p{Lo}\p{M}",
            $letters,
            "]+",
            $suffix,
            r"|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}",
            $letters,
            r"]+[\p{Ll}\p{Lm}\p{Lo}\p{M}",
            $letters,
            "]*",
            $suffix,
        )
    };
}

macro_rules! contractions {
    () => {
        "(?i:'s|'t|'re|'ve|'m|'ll|'d)"
    };
}

/// The alternatives, and then those for white space that most patterns end with.
macro_rules! or_spaces {
    ($($alternative:expr),+) => {
        concat!($($alternative, "|",)+ r"\s*[\r\n]+|\s+(?!\S)|\s+")
    };
}

pub const KIMI: &str = or_spaces!(
    r"[\p{Han}]+",
    cased_words!(r"&&[^\p{Han}]", concat!(contractions!(), "?")),
    r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*"
);
const FLINT: &str =
    or_spaces!(cased_words!("", concat!(contractions!(), "?")), r" ?[\p{P}\p{S}]+[\r\n]*");
const YOUTU: &str = or_spaces!(
    cased_words!("", concat!(contractions!(), "?")),
    r"\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*"
);
const TEKKEN_THOUSANDS: &str = or_spaces!(
    cased_words!("", ""),
    r"\p{N}{1,3}(?=(?:\p{N}{3})*(?!\p{N}))|\p{N}{1,2}| ?[^\s\p{L}\p{N}]+[\r\n/]*"
);
const K2_HORIZON: &str = or_spaces!(
    contractions!(),
    r"[^\r\n\p{L}\p{N}]?[\p{L}\p{M}\x{200C}\x{200D}]+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*"
);
const SEED_CODER: &str =
    or_spaces!(contractions!(), r"[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+");
const UFAKZEKA: &str = or_spaces!(r"[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*");
const EXAONE_MOE: &str = or_spaces!(
    contractions!(),
    r"[^\r\n\p{L}\p{N}]?\p{L}\p{M}*(?: ?\p{L}\p{M}*)*|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]?"
);
const JAIS2: &str = concat!(
    contractions!(),
    r"|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+",
    r"|\s{512}(?!\S)|\s{256}(?!\S)|\s{128}(?!\S)|\s{64}(?!\S)|\s{32}(?!\S)|\s{16}(?!\S)",
    r"|\s{8}(?!\S)|\s{4}(?!\S)|\s{1,2}(?!\S)|\s"
);
const SPARK: &str = concat!(
    r"[!-/:-@\[-`{-~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+",
    r"| ?[\p{P}\p{S}]+|[\r\n]|\s+(?!\S)|\s+"
);
const BLOOM: &str = r" ?[^(\s|[.,!?…。，、।۔،])]+";
const THREE_DIGITS: &str = "[0-9][0-9][0-9]";

// Ranges are written in escapes, since an editor that normalizes text would move their ends.
const DEEPSEEK_WORDS: &str = "\\s?[A-Za-z\
    \u{B5}\u{C0}-\u{D6}\u{D8}-\u{F6}\u{F8}-\u{1BA}\u{1BC}-\u{1BF}\u{1C4}-\u{293}\u{295}-\u{2AF}\
    \u{370}-\u{373}\u{376}\u{377}\u{37B}-\u{37D}\u{37F}\u{386}\u{388}-\u{38A}\u{38C}\
    \u{38E}-\u{3A1}\u{3A3}-\u{3F5}\u{3F7}-\u{481}\u{48A}-\u{52F}\u{531}-\u{556}\u{10A0}-\u{10C5}\
    \u{13A0}-\u{13F5}\u{13F8}-\u{13FD}\u{1C90}-\u{1CBA}\u{1CBD}-\u{1CBF}\u{1D00}-\u{1D2B}\
    \u{1D6B}-\u{1D77}\u{1D79}-\u{1D9A}\u{1E00}-\u{1F15}\u{1F18}-\u{1F1D}\u{1F20}-\u{1F45}\
    \u{1F48}-\u{1F4D}\u{1F50}-\u{1F57}\u{1F59}\u{1F5B}\u{1F5D}\u{1F5F}-\u{1F7D}\u{1F80}-\u{1FB4}\
    \u{1FB6}-\u{1FBC}\u{1FBE}\u{1FC2}-\u{1FC4}\u{1FC6}-\u{1FCC}\u{1FD0}-\u{1FD3}\
    \u{1FD6}-\u{1FDB}\u{1FE0}-\u{1FEC}\u{1FF2}-\u{1FF4}\u{1FF6}-\u{1FFC}\u{2102}\u{2107}\
    \u{210A}-\u{2113}\u{2115}\u{2119}-\u{211D}\u{2124}\u{2126}\u{2128}\u{212A}-\u{212D}\
    \u{212F}-\u{2134}\u{2139}\u{213C}-\u{213F}\u{2145}-\u{2149}\u{214E}\u{2183}\u{2184}\
    \u{2C00}-\u{2C7B}\u{2C7E}-\u{2CE4}\u{2CEB}-\u{2CEE}\u{2CF2}\u{2CF3}\u{A640}-\u{A66D}\
    \u{A680}-\u{A69B}\u{A722}-\u{A76F}\u{A771}-\u{A787}\u{A78B}-\u{A78E}\u{AB70}-\u{ABBF}\
    \u{FB00}-\u{FB06}\u{FB13}-\u{FB17}\u{FF21}-\u{FF3A}\u{FF41}-\u{FF5A}\u{10400}-\u{1044F}\
    \u{104B0}-\u{104D3}\u{104D8}-\u{104FB}\u{10C80}-\u{10CB2}\u{10CC0}-\u{10CF2}\
    \u{118A0}-\u{118DF}\u{1E900}-\u{1E943}]+";
const DEEPSEEK_PUNCTUATION: &str =
    "\\s?[!-/:-~\u{FF01}-\u{FF0F}\u{FF1A}-\u{FF5E}\u{2018}-\u{201F}\u{3000}-\u{3002}]+";
const DEEPSEEK_SCRIPTS: &str = "[\u{800}-\u{9FA5}\u{AC00}-\u{D7FF}]+";
const YOUTU_SCRIPTS: &str = "[\u{AC00}-\u{D7A3}\u{3131}-\u{318E}]+\
    |[\u{FF01}\u{2026}\u{201C}\u{201D}\u{2018}\u{2019}\u{2014}\u{FF1A}\u{FF1B}\u{FF0C}\
    \u{3001}-\u{303F}\u{FE30}-\u{FE4F}]+|[\u{3105}-\u{312F}]+|[\u{4E00}-\u{9FA5}\u{3040}-\u{30FF}]+";
const AFMOE_SCRIPTS: &str = "[\u{4E00}-\u{FAFF}\u{3400}-\u{4DBF}\u{3040}-\u{30FF}\u{FF65}-\u{FF9F}\
    \u{2F00}-\u{2FDF}\u{E40}-\u{EFF}\u{1780}-\u{17FF}\u{1000}-\u{109F}\u{1100}-\u{11FF}]+";

const LLAMA3_WORDS: Grammar = Grammar { whole_words: true, ..Grammar::new(&[Regex(LLAMA3)]) };
const TEKKEN_WORDS: Grammar =
    Grammar { whole_words: true, adds_bos: true, ..Grammar::new(&[Regex(TEKKEN)]) };
const UNSPLIT: Grammar = Grammar::new(&[]);

/// Each grammar, after its names.
const GRAMMARS: &[(&str, Grammar)] = &[
    (
        "default",
        Grammar::new(&[
            Regex(r"[\p{P}$+<=>^~|]+"),
            Regex(patterns::GPT2),
            Numbers,
            Regex(THREE_DIGITS),
        ]),
    ),
    // GPT-2's pattern, alone and with others.
    (
        "gpt-2 phi-2 jina-es jina-de jina-v1-en jina-v2-es jina-v2-de jina-v2-code roberta-bpe \
         jais gigachat trillion granite-docling a.x-4.0 mellum exaone4",
        GPT2,
    ),
    ("mpt olmo modern-bert", Grammar { nfc: true, ..GPT2 }),
    ("smollm starcoder refact codeshell exaone minerva-7b mellum2", Grammar::new(&[Digits, Gpt2])),
    ("command-r", Grammar { nfc: true, ..Grammar::new(&[Digits, Gpt2]) }),
    ("falcon", Grammar::new(&[Punctuation, Gpt2, Regex(THREE_DIGITS)])),
    (
        "chameleon",
        Grammar {
            adds_bos: true,
            ..Grammar::new(&[
                Regex("<sentinel:[0-9]+>"),
                Regex("IMGIMG[A-I]{1,4}Z"),
                Regex(r"[\t\n]| {4}| {2}"),
                Digits,
                Regex(r"[\p{P}!-/:-@\[-`{-~]"),
                Gpt2,
            ])
        },
    ),
    // Llama 3's and Qwen's, and their kin.
    (
        "llama3 llama-v3 llama-bpe falcon3 falcon-h1 lfm2 midm-2.0 jina-v5-nano",
        Grammar { adds_bos: true, ..LLAMA3_WORDS },
    ),
    ("glm4 glm5", LLAMA3_WORDS),
    ("dbrx smaug-bpe chatglm-bpe", Grammar::new(&[Regex(LLAMA3)])),
    ("minicpm5", Grammar { steps: &[Regex(DEEPSEEK3[0]), Regex(LLAMA3)], ..LLAMA3_WORDS }),
    ("jais-2", Grammar::new(&[Regex(JAIS2)])),
    ("k2-horizon", Grammar::new(&[Regex(K2_HORIZON)])),
    ("qwen2 deepseek-r1-qwen", Grammar { nfc: true, ..Grammar::new(&[Regex(QWEN2)]) }),
    (
        "stablelm2 hunyuan grok-2 solar-open kormo f2llmv2 domyn-edge megrez \
         bailingmoe bailingmoe2 llada-moe",
        Grammar::new(&[Regex(QWEN2)]),
    ),
    ("qwen35", Grammar { nfc: true, ..Grammar::new(&[Regex(QWEN35)]) }),
    ("laguna", Grammar::new(&[Regex(r"\n+"), Regex(QWEN2)])),
    ("seed-coder", Grammar::new(&[Regex(SEED_CODER)])),
    ("ufakzeka", Grammar::new(&[Regex(UFAKZEKA)])),
    ("exaone-moe", Grammar::new(&[Regex(EXAONE_MOE)])),
    // Words that end at a change of case.
    (
        "gpt-4o llama4 inkling2 granite-embed-multi-97m",
        Grammar { whole_words: true, ..Grammar::new(&[Regex(O200K)]) },
    ),
    ("minimax-m2 kanana2 talkie", Grammar::new(&[Regex(O200K)])),
    ("tiny_aya cohere2moe", Grammar::new(&[Regex(r"\d{1,3}(?=(?:\d{3})*\b)"), Regex(O200K)])),
    ("kimi-k2", Grammar::new(&[Regex(KIMI)])),
    ("youtu", Grammar { whole_words: true, ..Grammar::new(&[Regex(YOUTU_SCRIPTS), Regex(YOUTU)]) }),
    ("flint", Grammar::new(&[Regex(DEEPSEEK3[0]), Regex(DEEPSEEK3[1]), Regex(FLINT)])),
    ("tekken pixtral", TEKKEN_WORDS),
    ("tekken-num3", Grammar { steps: &[Regex(TEKKEN_THOUSANDS)], ..TEKKEN_WORDS }),
    (
        "nemotron-3.5-embed",
        Grammar { replacements: &[("\\[\u{200C}", "["), ("<\u{200C}", "<")], ..TEKKEN_WORDS },
    ),
    // DeepSeek's, and their kin.
    (
        "deepseek-llm",
        Grammar::new(&[
            Regex(r"[\r\n]"),
            Regex(DEEPSEEK_WORDS),
            Regex(DEEPSEEK_PUNCTUATION),
            Regex(r"\s+$"),
            Regex(DEEPSEEK_SCRIPTS),
            Numbers,
        ]),
    ),
    (
        "deepseek-coder",
        Grammar::new(&[
            Regex(r"[\r\n]"),
            Regex(r"\s?\p{L}+"),
            Regex(r"\s?\p{P}+"),
            Regex(DEEPSEEK_SCRIPTS),
            Digits,
        ]),
    ),
    (
        "deepseek-v3 hunyuan-dense hy_v4 joyai-llm",
        Grammar::new(&[Regex(DEEPSEEK3[0]), Regex(DEEPSEEK3[1]), Regex(DEEPSEEK3[2])]),
    ),
    ("spark2_5", Grammar::new(&[Regex(DEEPSEEK3[0]), Regex(DEEPSEEK3[1]), Regex(SPARK), Digits])),
    (
        "afmoe",
        Grammar::new(&[
            // Numbers, in threes from the right.
            Regex(r"\p{Nd}+"),
            Regex(r"\A\p{Nd}{1,2}(?=(?:\p{Nd}{3})+\z)"),
            Regex(r"\p{Nd}{3}"),
            Regex(AFMOE_SCRIPTS),
            Regex(DEEPSEEK3[2]),
        ]),
    ),
    // Few cuts, so that a token can hold punctuation or several words.
    ("bloom poro-chat gpt3-finnish", Grammar::new(&[Regex(BLOOM)])),
    ("viking", Grammar::new(&[Regex(BLOOM), Digits])),
    ("superbpe", Grammar::new(&[Numbers, Regex(r"(?=(\d{3})+(?!\d))")])),
    ("zonos3", Grammar::new(&[Regex(r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]{2,}[\r\n/]*| +(?!\S)")])),
    // Tokens that are not written in bytes.
    (
        "gemma4 granite-embed-multi-311m",
        Grammar { alphabet: Alphabet::Pieces, adds_bos: true, ..UNSPLIT },
    ),
    ("sarvam-moe domyn-small", Grammar { alphabet: Alphabet::Pieces, ..UNSPLIT }),
    ("mmbert", Grammar { alphabet: Alphabet::WordsOfPieces, ..UNSPLIT }),
    ("whitespace", Grammar { alphabet: Alphabet::Characters, ..Grammar::new(&[Regex(r"\S+")]) }),
    (
        "soprano",
        Grammar {
            lowercase: true,
            replacements: &[(r"\s+", " ")],
            alphabet: Alphabet::Characters,
            ..Grammar::new(&[Digits, Regex(r"\s+|[\p{L}\p{N}_]+|[^\p{L}\p{N}_\s]+")])
        },
    ),
];

/// The grammar with this name.
pub fn named(name: &str) -> Option<&'static Grammar<'static>> {
    let row = GRAMMARS.iter().find(|(names, _)| names.split(' ').any(|known| known == name));
    row.map(|(_, grammar)| grammar)
}
