//! Random text for the differential tests, dense in the things that stages treat specially.

use fastrand::Rng;

const ASCII: &[&str] = &[
    "a", "b", "e", "the", "A", "B", "S", "s", "t", "ll", "re", "x y", " ", " ", " ", "  ", "\n",
    "\n", "\r", "\r\n", "\t", "\x0B", "\x0C", "'", "'", "'s", "'T", "'re", "'LL", "'v", "1", "23",
    "4567", ".", ",", "/", "//", "-", "_", "#", "<", ">", "\0", "\x01", "\x1C", "\x7F",
];
const WIDE: &[&str] = &[
    "é", "É", "ß", "ſ", "İ", "ǅ", "ʰ", "Σ", "я", "Я", "中", "文", "龦", "の", "ー", "・", "゛",
    "가", "각", "ᄀ", "ᅡ", "ᆨ", "क", "क़", "ि", "्", "़", "ำ", "\u{301}", "\u{323}", "\u{308}",
    "\u{344}", "\u{3099}", "\u{F73}", "\u{600}", "\u{85}", "\u{A0}", "\u{AD}", "\u{1680}",
    "\u{2003}", "\u{2028}", "\u{3000}", "\u{200B}", "\u{200D}", "\u{FE0F}", "\u{FEFF}", "\u{FFFD}",
    "²", "½", "٣", "Ⅳ", "１", "，", "。", "“", "©", "€", "▁", "▁", "ﬁ", "Å", "㎒", "ｶ", "ﾞ", "´",
    "😁", "👍🏽", "🇫", "𠀀", "𝐀",
];

/// `usual`, times `TOKENLOOM_TEST_EFFORT` for a longer or shorter search.
pub fn rounds(usual: usize) -> usize {
    let effort =
        std::env::var("TOKENLOOM_TEST_EFFORT").map_or(1.0, |effort| effort.parse().unwrap());
    (usual as f64 * effort).ceil() as usize
}

/// Up to a few hundred bytes, drawn from a few atoms so that their rarer orders come up too.
pub fn sample_text(random: &mut Rng, extra: &[&str]) -> String {
    let wide_share = [0.0, 0.1, 0.5][random.usize(..3)];
    let atom = |random: &mut Rng| match random.f32() {
        roll if roll < wide_share / 8.0 => random.char(..'\u{20000}').to_string(),
        roll if roll < wide_share => WIDE[random.usize(..WIDE.len())].to_owned(),
        roll if roll > 0.85 && !extra.is_empty() => extra[random.usize(..extra.len())].to_owned(),
        _ => ASCII[random.usize(..ASCII.len())].to_owned(),
    };
    let atoms: Vec<String> = (0..random.usize(2..24)).map(|_| atom(random)).collect();
    let most = [6, 40, 120][random.usize(..3)];
    let repeated = |random: &mut Rng| {
        let times = if random.u8(..60) == 0 { random.usize(..80) } else { 1 };
        atoms[random.usize(..atoms.len())].repeat(times)
    };
    (0..random.usize(..most)).map(|_| repeated(random)).collect()
}
