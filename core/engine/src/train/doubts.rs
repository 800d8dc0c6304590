//! Warnings about a run that will succeed, and is probably not what its user meant.

use super::Trainer;
use crate::spec::{Normalizer, Pattern, PreTokenizer, Spec};

/// No text that is worth splitting at has one of these, and most regular expressions do.
const REGEX_SIGNS: [&str; 22] = [
    r"\p{", r"\P{", r"\s", r"\S", r"\w", r"\W", r"\d", r"\D", r"\b", "(?", "[^", "]+", "]*", "]{",
    ")+", "a-z", "A-Z", "0-9", "{1,", "{2,", r"[\", r"|\",
];

/// A warning for each stage that looks for the very text of a regular expression.
pub(super) fn literal_patterns(spec: &Spec) -> Vec<String> {
    let splits = spec.pre_tokenizer.iter().flat_map(PreTokenizer::steps).filter_map(|step| {
        let PreTokenizer::Split { pattern, .. } = step else { return None };
        Some(("Split", pattern))
    });
    let replacements = spec.normalizer.iter().flat_map(Normalizer::steps).filter_map(|step| {
        let Normalizer::Replace { pattern, .. } = step else { return None };
        Some(("Replace", pattern))
    });
    let warning = |(stage, pattern): (&str, &Pattern)| match pattern {
        Pattern::String(text) if looks_like_regex(text) => Some(format!(
            "{stage} was given the string `{text}`, so it looks for that very text: to use it as \
             a regular expression, wrap it in Regex(...)"
        )),
        _ => None,
    };
    replacements.chain(splits).filter_map(warning).collect()
}

fn looks_like_regex(text: &str) -> bool {
    // `[.,!?]` is a class of characters, and `[SEP]` is a marker.
    let inside = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
    inside.is_some_and(|inside| !inside.is_empty() && !inside.contains(char::is_alphanumeric))
        || REGEX_SIGNS.iter().any(|sign| text.contains(sign))
}

/// A warning, if `trained` has fewer tokens than were asked for.
pub(super) fn shortfall(trained: &Spec, trainer: &Trainer) -> Option<String> {
    let vocab = trained.model.vocab();
    let beyond = trained.added_tokens.iter().filter(|(_, it)| vocab.id(&it.content).is_none());
    let size = trained.model.vocab_size() + beyond.count();
    (trainer.warn_if_short && size < trainer.vocab_size).then(|| {
        format!(
            "the corpus gave {} of the {} tokens asked for: train on more text{}, or ask for fewer",
            in_thousands(size),
            in_thousands(trainer.vocab_size),
            if trainer.min_frequency > 1 { ", lower the minimum frequency" } else { "" },
        )
    })
}

fn in_thousands(number: usize) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", in_thousands(thousands), number % 1000),
    }
}
