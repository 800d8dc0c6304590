//! Chats: from messages to the text and the ids that a model was trained on.

mod check;
mod control;
mod conversation;
mod data;
mod examples;
mod keywords;
mod mask;
mod omissions;
mod record;

use tokenloom_engine::{Encoding, Pipeline};

pub use conversation::Conversation;
pub use examples::{BadRecord, ExampleOptions, Examples};

use self::mask::Replies;
use crate::jinja::{Budget, Template, Text, Value};
use crate::{Config, Error, Result};

/// How a conversation is rendered.
#[derive(Clone, Debug, Default)]
pub struct ChatOptions {
    /// The name of one of the model's templates, or the source of another.
    pub template: Option<String>,
    /// Ends with what opens the assistant's turn.
    pub add_generation_prompt: bool,
    /// Ends right after this field of the last message, usually `content`.
    pub continue_field: Option<String>,
}

/// How a rendered conversation is encoded.
#[derive(Clone, Copy, Debug)]
pub struct ChatEncodeOptions {
    /// Encodes a control token in a message as text. If not, it is that token, as in transformers.
    pub sanitize_control_tokens: bool,
    /// Keeps at most this many tokens, dropping from the config's truncation side.
    pub max_length: Option<usize>,
    /// Finds the tokens that the assistant would generate.
    pub assistant_mask: bool,
}

/// An encoded conversation.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct EncodedChat {
    /// The ids.
    pub ids: Vec<u32>,
    /// For each id, whether the assistant generated it. Empty unless it was asked for.
    pub assistant_mask: Vec<bool>,
    /// What the user should be told.
    pub warnings: Vec<String>,
}

/// A template, with the config whose tokens it writes.
struct ChatFormat<'a> {
    config: &'a Config,
    source: &'a str,
    template: Template,
}

impl ChatFormat<'_> {
    /// The text of the first `count` messages.
    fn render(
        &self,
        conversation: &Conversation,
        count: usize,
        add_generation_prompt: bool,
        budget: Budget,
    ) -> Result<Text> {
        let mut variables = Vec::new();
        for (name, token) in &self.config.named_tokens {
            if self.template.reads(name) {
                variables.push((name.as_str(), Value::string(token)?));
            }
        }
        variables.extend(conversation.variables(&self.template, count)?);
        variables.push(("add_generation_prompt", Value::Bool(add_generation_prompt)));
        self.template.render(&variables, budget)
    }

    fn render_all(&self, conversation: &Conversation, add_generation_prompt: bool) -> Result<Text> {
        let count = conversation.messages.len();
        self.render(conversation, count, add_generation_prompt, conversation.budget())
    }
}

/// A rendered conversation.
pub struct Chat<'a> {
    format: ChatFormat<'a>,
    conversation: Conversation,
    text: Text,
}

impl<'a> Chat<'a> {
    /// Renders `conversation` with the template that `config` and `options` call for.
    pub fn render(
        config: &'a Config,
        mut conversation: Conversation,
        options: &'a ChatOptions,
    ) -> Result<Self> {
        let source = choose(config, options, conversation.has_tools())?;
        let continued = match &options.continue_field {
            Some(_) if options.add_generation_prompt => {
                return Err(Error::option(
                    "add_generation_prompt starts a new message and continue_final_message goes on \
                     with the last one: set only one of them",
                ));
            }
            Some(field) => conversation.mark_continuation(field, source)?,
            None => String::new(),
        };
        let format = ChatFormat { config, source, template: Template::new(source)? };
        let mut text = format.render_all(&conversation, options.add_generation_prompt)?;
        if options.continue_field.is_some() {
            let kept = conversation::before_continuation(&text);
            let kept = kept.filter(|kept| kept.contains(continued.trim()));
            text = text.part(kept.ok_or_else(cannot_continue)?)?;
        }
        Ok(Self { format, conversation, text })
    }

    /// The text.
    pub fn into_text(self) -> String {
        String::from(&*self.text)
    }

    /// Encodes the text. The template has written every special token, so none is added.
    pub fn encode(&self, pipeline: &Pipeline, options: ChatEncodeOptions) -> Result<EncodedChat> {
        let encoding = self.encoding(pipeline, options)?;
        let mut encoded = EncodedChat { ids: encoding.ids().to_vec(), ..EncodedChat::default() };
        if options.assistant_mask {
            let (replies, mask) = (Replies::of(self)?, &mut encoded.assistant_mask);
            replies.mask(pipeline.spec(), encoding.ids(), &encoding.offsets(), mask);
            if replies.is_empty() && !self.conversation.has_reply() {
                let warning =
                    "no message has the role \"assistant\", so no token is the assistant's";
                encoded.warnings.push(warning.to_owned());
            }
        }
        Ok(encoded)
    }

    fn encoding(&self, pipeline: &Pipeline, options: ChatEncodeOptions) -> Result<Encoding> {
        let mut encoding = pipeline.encode_with_typed(&self.text, &[])?;
        if options.sanitize_control_tokens {
            let offsets = encoding.offsets();
            let tokens = control::tokens(encoding.ids(), &offsets);
            let typed = control::typed_tokens(self, pipeline.spec(), tokens);
            if !typed.is_empty() {
                encoding = pipeline.encode_with_typed(&self.text, &typed)?;
            }
        }
        Ok(match options.max_length {
            Some(max_length) => encoding.truncated(max_length, self.format.config.truncation_side),
            None => encoding,
        })
    }
}

fn choose<'a>(config: &'a Config, options: &'a ChatOptions, has_tools: bool) -> Result<&'a str> {
    let named = |name: &str| config.chat_templates.get(name).map(String::as_str);
    let is_name = |text: &str| {
        !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
    };
    let chosen = match &options.template {
        Some(template) => named(template).or(Some(template.as_str()).filter(|text| !is_name(text))),
        None => named("tool_use").filter(|_| has_tools).or_else(|| named(Config::DEFAULT_TEMPLATE)),
    };
    if chosen == Some("") {
        let empty = "the chat template is empty: download it again, or give one as chat_template";
        return Err(Error::Template(empty.to_owned()));
    }
    chosen.ok_or_else(|| {
        let names: Vec<&String> = config.chat_templates.keys().collect();
        let wanted = options.template.as_deref().unwrap_or(Config::DEFAULT_TEMPLATE);
        Error::Template(match names.as_slice() {
            [] if options.template.is_none() => {
                "this tokenizer has no chat template: load the model's instruction-tuned version, or \
                 give one as chat_template"
                    .to_owned()
            }
            _ => format!("there is no chat template named {wanted:?}: give chat_template one of {names:?}, or a template's source"),
        })
    })
}

fn cannot_continue() -> Error {
    Error::Template(
        "the chat template drops or changes the final message, so it cannot be continued"
            .to_owned(),
    )
}
