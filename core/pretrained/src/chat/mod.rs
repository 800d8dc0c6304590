//! Chats: from messages to the text and the ids that a model was trained on.

mod control;
mod conversation;
mod data;

use std::ops::Range;

use minijinja::Value;
use tokenloom_engine::Pipeline;
use tokenloom_engine::spec::Direction;

pub use conversation::Conversation;

use crate::jinja::{Mode, Template};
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
    /// Finds the tokens that are in the template's `generation` blocks.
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

/// A rendered conversation.
pub struct Chat<'a> {
    config: &'a Config,
    source: &'a str,
    template: Template,
    conversation: Conversation,
    options: &'a ChatOptions,
    text: String,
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
        let template = Template::new(source)?;
        let mut chat =
            Self { config, source, template, conversation, options, text: String::new() };
        chat.text = chat.run(&chat.conversation, Mode::Plain)?;
        if !chat.text.contains(continued.trim()) {
            return Err(cannot_continue());
        }
        Ok(chat)
    }

    /// The text.
    pub fn into_text(self) -> String {
        self.text
    }

    /// Encodes the text. The template has written every special token, so none is added.
    pub fn encode(&self, pipeline: &Pipeline, options: ChatEncodeOptions) -> Result<EncodedChat> {
        let mut encoding = pipeline.encode_with_typed(&self.text, &[])?;
        if options.sanitize_control_tokens {
            let typed = control::typed_tokens(self, pipeline, &encoding)?;
            if !typed.is_empty() {
                encoding = pipeline.encode_with_typed(&self.text, &typed)?;
            }
        }
        let mut tokens = Vec::from_iter(control::tokens(&encoding));

        if let Some(max_length) = options.max_length {
            let excess = tokens.len().saturating_sub(max_length);
            match self.config.truncation_side {
                Direction::Left => drop(tokens.drain(..excess)),
                Direction::Right => tokens.truncate(max_length),
            }
        }
        let (mut assistant_mask, mut warnings) = (Vec::new(), Vec::new());
        if options.assistant_mask {
            if !self.source.contains("endgeneration") {
                let warning = "the chat template has no {% generation %} block, so no token is the assistant's";
                warnings.push(warning.to_owned());
            }
            let blocks = self.generation_blocks()?;
            assistant_mask.extend(tokens.iter().map(|(_, span)| overlaps(&blocks, span)));
        }
        Ok(EncodedChat {
            ids: tokens.into_iter().map(|(id, _)| id).collect(),
            assistant_mask,
            warnings,
        })
    }

    fn run(&self, conversation: &Conversation, mode: Mode) -> Result<String> {
        let tokens = self.config.named_tokens.iter();
        let variables: Vec<(&str, Value)> = tokens
            .map(|(name, token)| (name.as_str(), token.into()))
            .chain(conversation.variables())
            .chain([("add_generation_prompt", self.options.add_generation_prompt.into())])
            .collect();
        let mut text = self.template.render(&variables, mode, conversation.budget())?;
        if self.options.continue_field.is_some() {
            text.truncate(
                conversation::before_continuation(&text).ok_or_else(cannot_continue)?.len(),
            );
        }
        Ok(text)
    }

    /// The bytes of the text that `generation` blocks wrote, found by rendering it again with a
    /// mark on each side of them.
    fn generation_blocks(&self) -> Result<Vec<Range<usize>>> {
        let taken: foldhash::HashSet<char> =
            self.text.chars().filter(|&c| c > '\u{FFFF}').collect();
        let mut unused = ('\u{10000}'..=char::MAX).rev().filter(|c| !taken.contains(c));
        let marks = [(); 2].map(|()| unused.next().unwrap_or_default());
        let marked = self.run(&self.conversation, Mode::Generations(marks))?;

        let (mut text, mut blocks, mut starts) = (String::new(), Vec::new(), Vec::new());
        for c in marked.chars() {
            if c == marks[0] {
                starts.push(text.len());
            } else if c != marks[1] {
                text.push(c);
            } else if let Some(start) = starts.pop().filter(|_| starts.is_empty()) {
                blocks.push(start..text.len());
            }
        }
        // A continued message ends inside its block.
        blocks.extend(starts.first().map(|&start| start..text.len()));
        if text != self.text {
            return Err(Error::Template(
                "the chat template edits what its generation blocks wrote, so there is no telling \
                 which tokens are the assistant's"
                    .to_owned(),
            ));
        }
        Ok(blocks)
    }
}

/// Whether `span` overlaps one of `ranges`, which are sorted and disjoint.
fn overlaps(ranges: &[Range<usize>], span: &Range<usize>) -> bool {
    let next = ranges.partition_point(|range| range.end <= span.start);
    ranges.get(next).is_some_and(|range| range.start < span.end)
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
