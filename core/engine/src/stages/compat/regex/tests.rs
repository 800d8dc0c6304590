//! Both engines against plain Oniguruma, and their cost on text that makes it quadratic.

use fastrand::Rng;

use super::*;
use crate::patterns;
use crate::sample_text::{rounds, sample_text};

/// Patterns of published tokenizers, besides those that have a grammar.
const PUBLISHED: &[&str] = &[
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|(?>\p{N}{1,3})| ?[^\s\p{L}\p{N}]++[\r\n]*+|\s++\z|\s*[\r\n]|\s+(?!\S)|\s",
    r"'(?:[sS]|[lL][lL])|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]+|\s*[\r\n]|\s+(?!\S)|\s+",
    r"[\p{Han}]+|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lo}\p{M}&&[^\p{Han}]]*[\p{Ll}\p{Lo}\p{M}&&[^\p{Han}]]+(?i:'s|'t)?",
    r"[^\r\n\p{L}\p{N}]?((?=[\p{L}])([^a-z]))*((?=[\p{L}])([^A-Z]))+",
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s{512}(?!\S)|\s{256}(?!\S)|\s{128}(?!\S)|\s{64}(?!\S)|\s{32}(?!\S)|\s{16}(?!\S)|\s{8}(?!\S)|\s{4}(?!\S)|\s{1,2}(?!\S)|\s{1}",
    r" ?[^(\s|[.,!?…。，、।۔،])]+",
    r"\d{1,3}(?=(?:\d{3})*\b)",
    r"(?=(\d{3})+(?!\d))",
    r"\p{Nd}{1,510}(?=(?>\p{Nd}{510})*(?:\P{Nd}|$))|\G\p{Nd}{510}",
    r"\A\p{Nd}{1,2}(?=\p{Nd}{3}+\z)|\G\p{Nd}{3}",
    r"(IMGIMG)((A|B|C|D|E|F|G|H|I){1,4})Z|([\t\n]|    |  )",
    r"<\|startoftext\|>|'s|[\p{L}]+|[\p{N}]|[^\s\p{L}\p{N}]+",
    r"\s?[!-/:-~！-／：-～‘-‟　-。]+",
    r"\s+$",
    r"(?<!\n)^ ",
    r"(?<=\S) +(?=\n)|\A +| +\z",
];

fn published<'a>() -> impl Iterator<Item = &'a str> {
    let grammars = [patterns::GPT2, patterns::LLAMA3, patterns::QWEN35, patterns::O200K];
    grammars.into_iter().chain(patterns::DEEPSEEK3).chain(PUBLISHED.iter().copied())
}

fn compile(source: &str) -> Regex {
    Regex::new(&Pattern::Regex(source.to_owned())).unwrap()
}

fn found(regex: &Regex, text: &str) -> Result<Vec<(usize, usize)>> {
    regex.matches(text).map(|found| found.map(|span| (span.start, span.end))).collect()
}

/// `None` where Oniguruma gives up.
fn expected(reference: &onig::Regex, text: &str) -> Option<Vec<(usize, usize)>> {
    let all = || Ok(reference.find_iter(text).take_while(|_| !text.is_empty()).collect());
    guard(Error::Encode, "", all).ok()
}

#[rustfmt::skip]
const ATOMS: &[&str] = &[
    "a", "a", "a", "b", "b", "s", "t", "S", "k", " ", " ", "1", "é", "ß", "中", "#", "-", "]", "}", "{",
    ".", ".*", r"\n", r"\.", r"\x61", r"\x{e9}", r"\u4e2d", r"\s", r"\S", r"\d", r"\w", r"\W", r"\h",
    r"\N", r"\O", r"\p{L}", r"\P{Lu}", r"\p{^N}", "[ab]", "[^a]", r"[^\s\p{L}]", "[a-s]", "[]a]",
    "[a-]", "[-a]", r"[\w&&[^b]]", "[[:upper:]1]", "[^[^é]&&[^a]]", r"[^\W]", "[(|*]", "[sé]",
];
#[rustfmt::skip]
const ANCHORS: &[&str] =
    &["^", "$", r"\A", r"\z", r"\Z", r"\b", r"\B", r"\G", "(?i)", "(?m)", "(?x)", "(?#[(\\))"];
#[rustfmt::skip]
const EXOTIC: &[&str] = &[
    r"\1", r"\k<n>", r"\g<1>", r"\X", r"\R", r"\y", r"\K", r"\c[", r"\141", "(*FAIL)", "(?{)})",
    r"\xC3\xA9", "(?~|)", "(?(1))", "(?x: # [(\n)", "(?W)",
];
#[rustfmt::skip]
const GROUPS: &[&str] = &[
    "(", "(", "(?:", "(?:", "(?:", "(?i:", "(?m:", "(?-i:", "(?x:", "(?>", "(?=", "(?!", "(?<=",
    "(?<!", "(?<n>",
];
const EXOTIC_GROUPS: &[&str] = &["(?~", "(?~|", "(?(1)", "(?(a)", "(?(<n>)"];
#[rustfmt::skip]
const QUANTIFIERS: &[&str] = &[
    "?", "*", "+", "?", "*", "+", "??", "*?", "+?", "?+", "*+", "++", "{2}", "{1}", "{0}", "{1,2}",
    "{,2}", "{2,}", "{1,3}?", "{3,1}", "{2}?", "{1,2}+",
];
#[rustfmt::skip]
const LETTERS: &[&str] = &[
    "a", "a", "a", "b", "b", "A", "s", "S", "ſ", "t", "K", "ß", "ﬆ", " ", " ", "\n", "\r\n", "1", "²",
    "é", "É", "中", "😁", "\u{301}", ".", "-", "]",
];

fn pick<'a>(random: &mut Rng, items: &[&'a str]) -> &'a str {
    items[random.usize(..items.len())]
}

fn random_pattern(random: &mut Rng, depth: usize, is_exotic: bool) -> String {
    let mut pattern = String::new();
    for _ in 0..random.usize(usize::from(depth == 0)..5 - depth) {
        match random.u8(..20) {
            0..2 => {
                pattern += pick(random, ANCHORS);
                continue;
            }
            2..4 => {
                pattern += "|";
                continue;
            }
            4..9 if depth < 3 => {
                let heads = if is_exotic && random.u8(..5) == 0 { EXOTIC_GROUPS } else { GROUPS };
                pattern += pick(random, heads);
                pattern += &(random_pattern(random, depth + 1, is_exotic) + ")");
            }
            9..12 if is_exotic => pattern += pick(random, EXOTIC),
            _ => pattern += pick(random, ATOMS),
        }
        while random.u8(..3) == 0 {
            pattern += pick(random, QUANTIFIERS);
        }
    }
    pattern
}

fn random_text(random: &mut Rng, most: usize) -> String {
    let letters: Vec<_> = (0..random.usize(1..6)).map(|_| pick(random, LETTERS)).collect();
    (0..random.usize(..most)).map(|_| pick(random, &letters)).collect()
}

#[test]
fn random_patterns_match_as_in_oniguruma() {
    let (mut random, mut counts, mut faults) = (Rng::with_seed(3), [0; 2], Vec::new());
    for round in 0..rounds(20_000) {
        let source = random_pattern(&mut random, 0, round % 4 == 0);
        let (Ok(reference), Ok(())) = (onig::Regex::new(&source), check_constructs(&source)) else {
            continue;
        };
        // Oniguruma reads `(?:ab){1}*` as `ab*`, which a checkpoint in the group puts right.
        if source.contains("){1}") {
            continue;
        }
        let regex = compile(&source);
        counts[usize::from(regex.backtracks())] += 1;
        // Only a long text has dead ends, and only a short one is safe from backtracking.
        let lengths = [4, 4, 8, 8, 8, 8, 12, 12, if regex.backtracks() { 12 } else { 24 }];
        let is_tame = !regex.backtracks() && source.matches(['*', '+', '{']).count() < 3;
        let long = (is_tame && !source.contains(')')).then_some(200);
        for most in lengths.into_iter().chain(long) {
            let text = random_text(&mut random, most);
            let ours = found(&regex, &text);
            if regex.backtracks() && ours.is_err() {
                continue;
            }
            let (ours, theirs) = (ours.ok(), expected(&reference, &text));
            if theirs.is_some() && ours != theirs {
                let engine = if regex.backtracks() { "checkpoints" } else { "DFA" };
                faults.push(format!("{engine}: {source:?} on {text:?}: {ours:?}, not {theirs:?}"));
                break;
            }
        }
    }
    faults.sort_by_key(String::len);
    assert!(faults.is_empty(), "{}", faults[..faults.len().min(40)].join("\n"));
    assert!(counts[0] > counts[1] && counts[1] > counts[0] / 10, "{counts:?}");
}

#[test]
fn onigurumas_shortcuts_are_kept_where_they_change_a_match() {
    for source in [r"\b\O*", r"(?=b).*c", r"\B.+ ", "(?<!(?<!))", r"(?<=\w+\b)", r"(?<!a*b?\B|c+$)"]
    {
        let (regex, reference) = (compile(source), onig::Regex::new(source).unwrap());
        for text in [" abc ab\nc", "aa", "b c"] {
            assert_eq!(found(&regex, text).ok(), expected(&reference, text), "{source} {text:?}");
        }
    }
}

#[test]
fn published_patterns_are_automata_and_match_as_in_oniguruma() {
    let mut random = Rng::with_seed(5);
    for source in published() {
        let (regex, reference) = (compile(source), onig::Regex::new(source).unwrap());
        assert!(!regex.backtracks(), "{source}");
        for _ in 0..rounds(300) {
            let text = sample_text(&mut random, &["IMGIMGABZ", "1234567890123", "    "]);
            assert_eq!(found(&regex, &text).ok(), expected(&reference, &text), "{source} {text:?}");
        }
    }
}

#[test]
fn classes_have_onigurumas_members_among_all_code_points() {
    let text: String = ('\0'..=char::MAX).collect();
    let posix =
        "alnum alpha ascii blank cntrl digit graph lower print punct space upper word xdigit";
    let named = "L Lu Ll Lt Lm Lo M N Nd P S Z C Han Hiragana Punct Word Emoji In_Basic_Latin ^Any";
    let others = r". \w \W [\w] [^\W\d] \s \S \d \h [\p{L}&&[^\p{Han}]] [^\x{80}-\x{D7FF}\x{E000}]
        (?i:[a-zà-öа-я]) (?i:[^\p{Lu}]) (?i:[^ß]) (?i:\p{Lu}) (?i:k|s|ǅ|σ|i|å|µ) (?:\b.)";
    let classes = (posix.split(' ').map(|name| format!("[[:{name}:]]")))
        .chain(named.split(' ').map(|name| format!(r"\p{{{name}}}")))
        .chain(others.split_whitespace().map(str::to_owned));
    for source in classes.map(|class| class + "+") {
        let (regex, reference) = (compile(&source), onig::Regex::new(&source).unwrap());
        assert!(!regex.backtracks(), "{source}");
        assert!(found(&regex, &text).ok() == expected(&reference, &text), "{source}");
    }
}

/// Any of these would take hours if it were quadratic.
#[test]
fn automata_get_through_long_runs() {
    let hostile = ["(a|aa)+c|b", "a*b", "a*b|a", r"a(?=a*\z)", "(?<=ba*)a", "(a+)+b", r".*.*\t"];
    for source in published().chain(hostile) {
        let regex = compile(source);
        assert!(!regex.backtracks(), "{source}");
        for run in ["a", "A", " ", "1", "\n", "中"] {
            assert!(
                found(&regex, &(run.repeat(rounds(100_000)) + "!")).is_ok(),
                "{source} {run:?}"
            );
        }
    }
}

#[test]
fn work_that_outgrows_the_text_is_past_the_limit() {
    let (run, words) = ("a".repeat(100_000), ("a".repeat(26) + "b").repeat(100));
    for (source, text) in [
        (r"(a|aa)+c\1|b", &words),
        (r"(.*)*\1\d", &words),
        (r"(?i)[\w][\w][\w][\w][\w][\w][\w][\w][\w][\w][\w][\w][\w][\w]\d", &"s".repeat(999)),
        (r"(a)\1*+\d|a", &run),
        (r"(a)(?=a*+)\1", &run),
        (r"(a)(?<!ba*)\1", &run),
        (r"\A(a*)\1\d", &run.repeat(4)),
        (r"()a{90000}\d\1", &run),
        (r"(?x) # [ \n (a)\1*+\d".replace(r"\n", "\n").as_str(), &run),
        (r"\X+", &"🇫".repeat(100_000)),
        (r"a{2000}\d", &run),
    ] {
        assert!(matches!(found(&compile(source), text), Err(Error::Limit(_))), "{source}");
    }
}

#[test]
fn backtracking_in_step_with_the_text_is_within_the_limit() {
    let llama = format!(r"(x)\1|{}", patterns::LLAMA3);
    for source in [&llama, r"(.)\1{2,}", r"\X", r"\R+", "(?i)straße"] {
        let regex = compile(source);
        assert!(regex.backtracks(), "{source}");
        for run in ["a", " ", "1", "\n", "the cat "] {
            assert!(found(&regex, &run.repeat(rounds(50_000))).is_ok(), "{source} {run:?}");
        }
    }
}

#[test]
fn a_cut_that_the_table_allows_changes_no_match() {
    let (mut random, mut cuts) = (Rng::with_seed(9), 0);
    let sources = Vec::from_iter((0..rounds(3_000)).map(|_| random_pattern(&mut random, 0, false)));
    for source in sources.iter().map(String::as_str).chain(published()) {
        let Ok(regex) = Regex::new(&Pattern::Regex(source.to_owned())) else { continue };
        let at_space = regex.at_space();
        for _ in (0..20).filter(|_| at_space != AtSpace::Unknown) {
            let letters = ["a", "b", "S", "é", "中"];
            let left = random_text(&mut random, 6) + pick(&mut random, &letters);
            let right = format!(" {}{}", pick(&mut random, &letters), random_text(&mut random, 6));
            let after = found(&regex, &right).unwrap();
            let before = found(&regex, &left).unwrap();
            let splits = before.last().is_some_and(|last| last.1 == left.len())
                || after.first().is_some_and(|first| first.0 == 0);
            assert!(splits || at_space != AtSpace::Splits, "{source:?} {left:?} {right:?}");
            let moved = after.iter().map(|(start, end)| (start + left.len(), end + left.len()));
            let joined = Vec::from_iter(before.into_iter().chain(moved));
            assert_eq!(found(&regex, &(left + &right)).unwrap(), joined, "{source:?} {right:?}");
            cuts += 1;
        }
    }
    assert!(cuts > 0);
    assert_eq!(compile(&patterns::LLAMA3.replace("{1,3}", "{1,2}")).at_space(), AtSpace::Splits);
    assert_eq!(compile(patterns::O200K).at_space(), AtSpace::Splits);
    assert_eq!(compile(r"\p{N}{1,2}").at_space(), AtSpace::Independent);
}
