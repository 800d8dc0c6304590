//! How a new byte-level tokenizer splits text into words: by a published pattern, or the user's.

use crate::spec::{ByteLevel, Pattern, PreTokenizer, SplitBehavior};
use crate::stages::split::patterns::{GPT2, LLAMA3, O200K, QWEN2, QWEN35, TEKKEN};
use crate::{Error, Result};

/// It keeps combining marks in their words, which Indic scripts and Thai cannot do without.
const DEFAULT: &str = "o200k";

/// Each pattern after its name, and then the clause in it that matches digits.
const NAMED: [(&str, &str, &str); 6] = [
    ("o200k", O200K, r"\p{N}{1,3}|"),
    ("gpt2", GPT2, r"\p{N}+|"),
    ("llama3", LLAMA3, r"\p{N}{1,3}|"),
    ("qwen", QWEN2, r"\p{N}|"),
    ("qwen3.5", QWEN35, r"\p{N}|"),
    ("tekken", TEKKEN, r"\p{N}|"),
];

const MOST_DIGITS: u32 = 100;

/// The pre-tokenizer that splits by `pattern`, and spells each word in bytes.
///
/// `pattern` is a name or a regular expression. With a name, `digits` is the most that a word has.
pub fn byte_level_words(pattern: Option<&str>, digits: Option<u32>) -> Result<PreTokenizer> {
    let bytes = |use_regex| {
        let options = ByteLevel { add_prefix_space: false, trim_offsets: true, use_regex };
        PreTokenizer::ByteLevel(options)
    };
    let expression = expression(pattern.unwrap_or(DEFAULT), digits)?;
    if expression == GPT2 {
        return Ok(bytes(true));
    }
    let split = PreTokenizer::Split {
        pattern: Pattern::Regex(expression),
        behavior: SplitBehavior::Isolated,
        invert: false,
    };
    Ok(PreTokenizer::Sequence { pretokenizers: vec![split, bytes(false)] })
}

fn expression(pattern: &str, digits: Option<u32>) -> Result<String> {
    let fault = |option, what: String| Err(Error::Option(what).of_option(option));
    // No useful expression is a plain word, so one that is no known name is a slip.
    if !pattern.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c)) {
        return match digits {
            None => Ok(pattern.to_owned()),
            Some(_) => fault(
                "digits",
                r"applies to a named pattern: in your own, write \p{N}{1,3} or the like".to_owned(),
            ),
        };
    }
    let spelling = pattern.to_ascii_lowercase().replace(['-', '_'], "");
    let name = match spelling.as_str() {
        "o200kbase" => "o200k",
        "qwen2" | "qwen3" => "qwen",
        name => name,
    };
    let Some(&(_, source, clause)) = NAMED.iter().find(|(known, ..)| *known == name) else {
        let names = NAMED.map(|(name, ..)| name).join(", ");
        return fault("pattern", format!("is {pattern:?}: give a regular expression, or {names}"));
    };
    match digits {
        None => Ok(source.to_owned()),
        Some(1) => Ok(source.replace(clause, r"\p{N}|")),
        Some(most @ 2..=MOST_DIGITS) => {
            Ok(source.replace(clause, &format!(r"\p{{N}}{{1,{most}}}|")))
        }
        Some(other) => fault("digits", format!("must be from 1 to {MOST_DIGITS}, not {other}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stages::split::Splitter;

    #[test]
    fn each_pattern_has_its_clause_for_digits_once() {
        for (name, source, clause) in NAMED {
            assert_eq!(source.matches(clause).count(), 1, "{name}");
        }
    }

    #[test]
    fn each_named_pattern_has_a_grammar() {
        for (name, source, _) in NAMED {
            assert!(Splitter::for_patterns(&[source]).is_some(), "{name}");
        }
    }
}
