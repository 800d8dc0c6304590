//! Trying a chat template out, before a model is trained on what it writes.

use serde_json::json;
use tokenloom_engine::spec::Spec;

use super::{Chat, ChatOptions, Conversation};
use crate::config::STANDARD_TOKENS;
use crate::jinja::Template;
use crate::{Config, Result};

const QUESTION: &str = "Which way is north?";

impl Config {
    /// Fails if one of the chat templates is not Jinja.
    pub(crate) fn check_template_syntax(&self) -> Result<()> {
        self.chat_templates.iter().try_for_each(|(name, source)| {
            Template::new(source).map(drop).map_err(|error| match name.as_str() {
                Self::DEFAULT_TEMPLATE => error,
                _ => error.at(name),
            })
        })
    }

    /// Fails if a template is not Jinja, or if the usual one renders no plain conversation.
    /// Returns warnings of what it writes that does not suit `spec` or this config.
    pub fn check_chat_templates(&self, spec: &Spec) -> Result<Vec<String>> {
        self.check_template_syntax()?;
        if !self.chat_templates.contains_key(Self::DEFAULT_TEMPLATE) {
            return Ok(Vec::new());
        }
        let (text, mut warnings) = (render_sample(self)?, Vec::new());
        if !text.contains(QUESTION) {
            warnings.push("the chat template leaves out what the user says".to_owned());
        }
        for name in STANDARD_TOKENS.into_iter().filter(|it| !self.named_tokens.contains_key(*it)) {
            let mut with_token = self.clone();
            with_token.named_tokens.insert(name.to_owned(), format!("<{name}>"));
            if render_sample(&with_token).is_ok_and(|text| text.contains(&format!("<{name}>"))) {
                warnings.push(format!("the chat template writes {name}, which is not set"));
            }
        }
        let mut missing: Vec<_> =
            markers(&text).filter(|marker| spec.added_tokens.id(marker).is_none()).collect();
        missing.sort_unstable();
        missing.dedup();
        if !missing.is_empty() {
            warnings.push(format!(
                "the chat template writes {}, which will be encoded as ordinary text: make each \
                 a special token, or rename a reserved one",
                missing.join(", ")
            ));
        }
        Ok(warnings)
    }
}

/// The text of the first conversation that the template takes, or else the plainest one's error.
/// Some templates insist on a system message, and some on content in parts.
fn render_sample(config: &Config) -> Result<String> {
    let message = |role, content| json!({"role": role, "content": content});
    let turns =
        [("system", "Be brief."), ("user", QUESTION), ("assistant", "Up."), ("user", "Why?")];
    let plain = turns.map(|(role, text)| message(role, json!(text)));
    let in_parts = turns.map(|(role, text)| message(role, json!([{"type": "text", "text": text}])));
    let options = ChatOptions { add_generation_prompt: true, ..ChatOptions::default() };
    let render = |messages: &[serde_json::Value]| -> Result<String> {
        let conversation = Conversation::from_json(&json!({"messages": messages}).to_string())?;
        Ok(Chat::render(config, conversation, &options)?.into_text())
    };
    render(&plain[1..])
        .or_else(|error| render(&plain).or_else(|_| render(&in_parts[1..])).or(Err(error)))
}

/// Whatever in `text` is spelled as control tokens usually are: `<|name|>` or `<some_name>`.
fn markers(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices('<').filter_map(|(start, _)| {
        let marker = &text[start..=start + text[start..].find('>')?];
        let name = &marker[1..marker.len() - 1];
        let is_word = !name.contains(|c: char| c.is_whitespace() || c == '<');
        (is_word && name.contains(['|', '｜', '_'])).then_some(marker)
    })
}
