//! Catches a misspelt argument, which would otherwise pass for a variable of the template's.

use crate::jinja::Template;
use crate::{Error, Result};

/// The arguments of `apply_chat_template`.
const ARGUMENTS: [&str; 16] = [
    "add_generation_prompt",
    "chat_template",
    "continue_final_message",
    "conversation",
    "documents",
    "max_length",
    "messages",
    "padding",
    "return_assistant_tokens_mask",
    "return_dict",
    "return_tensors",
    "sanitize_control_tokens",
    "tokenize",
    "tokenizer_kwargs",
    "tools",
    "truncation",
];

/// Fails if `variable` is nearly the name of an argument, and the template has no use for it.
pub fn check(variable: &str, template: &Template) -> Result<()> {
    if template.reads(variable) || ARGUMENTS.contains(&variable) {
        return Ok(());
    }
    let given = letters(variable);
    // A name with a word more, such as `conversation_id`, is that of something else.
    let stem = variable.rsplit_once('_').map(|(stem, _)| stem);
    match ARGUMENTS.iter().find(|&&name| stem != Some(name) && is_near(&given, &letters(name))) {
        Some(argument) => Err(Error::Keyword(format!(
            "{variable:?} is not an argument, and the chat template does not read it: \
             did you mean {argument}?"
        ))),
        None => Ok(()),
    }
}

/// A name without what differs between `snake_case` and `camelCase`.
fn letters(name: &str) -> String {
    name.to_lowercase().replace(['_', '-'], "")
}

/// Whether `given` is most of `meant`, or is one slip away from it: two, if the name is long.
fn is_near(given: &str, meant: &str) -> bool {
    let slips = if meant.len() < 10 { 1 } else { 2 };
    // A verb may stand for its noun, as "truncate" does for "truncation".
    let (stem, mut rest) = (given.strip_suffix('e').unwrap_or(given), meant.chars());
    let is_shortened = stem.chars().all(|letter| rest.any(|other| other == letter));
    is_shortened && 3 * given.len() >= 2 * meant.len()
        || strsim::osa_distance(given, meant) <= slips
}
