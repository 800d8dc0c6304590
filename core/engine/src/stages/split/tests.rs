//! Each grammar's mask logic, at every level, against its plain twin and the general path.

use super::class::Classes;
use super::window::First;
use super::*;
use crate::machine::simd::Level;
use crate::sample_text::sample_text;
use crate::spec::{Pattern, PreTokenizer, SplitBehavior};
use crate::stages::compat;
use crate::text::OffsetUnit;

fn isolating(patterns: &[&str]) -> Vec<PreTokenizer> {
    let split = |pattern: &&str| PreTokenizer::Split {
        pattern: Pattern::Regex(pattern.to_string()),
        behavior: SplitBehavior::Isolated,
        invert: false,
    };
    patterns.iter().map(split).collect()
}

fn plain(grammar: impl Grammar, text: &str) -> Vec<[u32; 2]> {
    let (mut at, mut words) = (0, Vec::new());
    while at < text.len() {
        let first = grammar.first(&text.as_bytes()[at..], Classes::get());
        let (First::Word(len) | First::Dropped(len)) = first;
        words.extend(matches!(first, First::Word(_)).then_some([at as u32, (at + len) as u32]));
        at += len;
    }
    words
}

/// Splits `text` as a stretch inside a longer buffer, which must have no effect.
fn masked(grammar: impl Grammar, level: Level, text: &str, after: &str) -> Vec<[u32; 2]> {
    let buffer = format!("a{text}{after}");
    let (mut span, mut words, mut all) = (1..1 + text.len(), Words::default(), Vec::new());
    while !span.is_empty() {
        words.clear();
        span.start = level.run(Split {
            grammar,
            text: buffer.as_bytes(),
            span: span.clone(),
            words: &mut words,
        });
        all.extend(words.spans().iter().map(|span| span.map(|at| at - 1)));
    }
    all
}

fn check(grammar: impl Grammar, pretokenizers: Vec<PreTokenizer>) {
    let general = compat::PreTokenizer::new(&PreTokenizer::Sequence { pretokenizers }).unwrap();
    let mut random = fastrand::Rng::with_seed(7);
    for round in 0..crate::sample_text::rounds(3_000) {
        let text = "x".repeat(round % 2 * (round / 2 % WIDTH)) + &sample_text(&mut random, &[]);
        let words = general.split(&text, OffsetUnit::Bytes).unwrap();
        let expected: Vec<_> = words.into_iter().map(|(_, span)| span).collect();
        assert_eq!(plain(grammar, &text), expected, "plain: {text:?}");
        let after = sample_text(&mut random, &[]);
        for level in Level::available() {
            assert_eq!(masked(grammar, level, &text, &after), expected, "{level:?}: {text:?}");
        }
    }
}

#[test]
fn gpt2_pattern() {
    check(gpt2::Gpt2 { lone_digits: false }, isolating(&[gpt2::PATTERN]));
}

#[test]
fn gpt2_pattern_after_digits() {
    let digits = PreTokenizer::Digits { individual_digits: true };
    check(gpt2::Gpt2 { lone_digits: true }, [vec![digits], isolating(&[gpt2::PATTERN])].concat());
}

#[test]
fn llama_3_pattern() {
    check(cl100k::LLAMA3, isolating(&[cl100k::PATTERN]));
}

#[test]
fn qwen_patterns() {
    check(cl100k::QWEN2, isolating(&[cl100k::LONE_DIGITS_PATTERN]));
    check(cl100k::QWEN35, isolating(&[cl100k::MARKS_PATTERN]));
}

#[test]
fn o200k_pattern() {
    check(o200k::O200k { is_tekken: false }, isolating(&[o200k::PATTERN]));
}

#[test]
fn tekken_pattern() {
    check(o200k::O200k { is_tekken: true }, isolating(&[o200k::TEKKEN_PATTERN]));
}

#[test]
fn deepseek_patterns() {
    check(deepseek::DeepSeek, isolating(&deepseek::PATTERNS));
}

#[test]
fn grammars_that_drop_white_space() {
    check(blanks::Whitespace, vec![PreTokenizer::Whitespace]);
    check(blanks::Bert, vec![PreTokenizer::Bert]);
    check(blanks::WhitespaceSplit { marker: None }, vec![PreTokenizer::WhitespaceSplit]);
}

#[test]
fn grammars_that_split_before_a_marker() {
    let before = |marker: &str| PreTokenizer::Split {
        pattern: Pattern::String(marker.to_owned()),
        behavior: SplitBehavior::MergedWithNext,
        invert: false,
    };
    check(spaces::Metaspace, vec![before(" ")]);
    let marker = Some('▁');
    check(blanks::WhitespaceSplit { marker }, vec![PreTokenizer::WhitespaceSplit, before("▁")]);
}
