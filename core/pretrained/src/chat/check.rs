//! Trying a chat template out, before a model is trained on what it writes.

use serde_json::{Value, json};
use tokenloom_engine::spec::Spec;

use super::{Chat, ChatOptions, Conversation};
use crate::config::STANDARD_TOKENS;
use crate::jinja::Template;
use crate::{Config, Error, Result};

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
        let unset = STANDARD_TOKENS.into_iter().filter(|it| !self.named_tokens.contains_key(*it));
        let mut complete = self.clone();
        complete.named_tokens.extend(unset.clone().map(|name| (name.to_owned(), stand_in(name))));
        let with_all = render_sample(&complete)?;
        let unset: Vec<_> = unset.filter(|name| with_all.contains(&stand_in(name))).collect();
        let lacks = |name| format!("the chat template writes {name}, which is not set");
        let text = render_sample(self)
            .map_err(|error| unset.first().map_or(error, |name| Error::Template(lacks(name))))?;

        let mut warnings: Vec<_> = unset.iter().map(lacks).collect();
        if !text.contains(QUESTION) {
            warnings.push("the chat template leaves out what the user says".to_owned());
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

fn stand_in(name: &str) -> String {
    format!("<the {name}>")
}

/// The text of the first conversation that the template takes and shows, or else what it makes of
/// the plainest. Some templates insist on a system message, on content in parts, or on tools.
fn render_sample(config: &Config) -> Result<String> {
    let message = |role, content| json!({"role": role, "content": content});
    let turns =
        [("system", "Be brief."), ("user", QUESTION), ("assistant", "Up."), ("user", "Why?")];
    let plain = turns.map(|(role, text)| message(role, json!(text)));
    let in_parts = turns.map(|(role, text)| message(role, json!([{"type": "text", "text": text}])));
    let parameters = json!({"type": "object", "properties": {}, "required": []});
    let function = json!({"name": "north", "description": "Points.", "parameters": parameters});
    let others = [
        json!({"messages": plain}),
        json!({"messages": in_parts[1..]}),
        json!({"messages": plain[1..], "tools": [{"type": "function", "function": function}]}),
    ];

    let template = Some(Config::DEFAULT_TEMPLATE.to_owned());
    let options = ChatOptions { template, add_generation_prompt: true, continue_field: None };
    let render = |conversation: &Value| -> Result<String> {
        let conversation = Conversation::from_json(&conversation.to_string())?;
        Ok(Chat::render(config, conversation, &options)?.into_text())
    };
    let is_shown = |text: &Result<String>| text.as_ref().is_ok_and(|text| text.contains(QUESTION));
    let plainest = render(&json!({"messages": plain[1..]}));
    if is_shown(&plainest) {
        return plainest;
    }
    others.iter().map(render).find(is_shown).unwrap_or(plainest)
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
