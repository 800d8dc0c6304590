//! A conversation, checked and tidied as transformers does before a template sees it.

use tokenloom_engine::machine::allocation;

use super::data::{self, Data, Fields};
use super::keywords;
use crate::jinja::{Budget, Origin, Template, Value};
use crate::{Error, Result};

/// The names under which a message may give its reasoning, in order of precedence.
pub(super) const REASONING: [&str; 3] = ["reasoning_content", "thinking", "reasoning"];

/// Put after the text to continue, to find where the rendering should stop. Its space shows whether
/// the template trims. Templates can see it, so it is spelled as transformers spells it.
const CONTINUE_HERE: &str = "CONTINUE_FINAL_MESSAGE_TAG ";

/// The roles and the types of content that any template may build a control token around, as Phi-3
/// builds `<|user|>`.
const ROLES: [&str; 7] =
    ["system", "developer", "user", "assistant", "tool", "ipython", "observation"];
const CONTENT_TYPES: [&str; 4] = ["text", "image", "audio", "video"];

/// The most steps that a template gets for work that grows faster than the conversation.
const MAX_QUADRATIC_STEPS: usize = 100_000_000;

/// About the memory that a chat takes for each byte: a few copies with their origins, and tokens.
const BYTES_PER_BYTE: usize = 16;

/// Messages, with the tools, documents and other variables that go with them.
#[derive(Clone, Debug)]
pub struct Conversation {
    pub(super) messages: Vec<Message>,
    pub(super) tools: Data,
    pub(super) documents: Data,
    pub(super) context: Fields,
    /// The bytes of its JSON.
    pub(super) size: usize,
}

#[derive(Clone, Debug)]
pub(super) struct Message {
    pub fields: Fields,
    /// Whether it is the assistant's, and not just given as part of a prompt.
    pub is_reply: bool,
}

impl Conversation {
    /// Reads an object with `messages`, and any of `tools`, `documents` and `context`.
    ///
    /// If it has `"tagged": true`, it may spell what Python has and JSON lacks: a tuple as
    /// `{"$tuple": [item, ...]}`, and a mapping with any keys as `{"$dict": [key, value, ...]}`.
    pub fn from_json(json: &str) -> Result<Self> {
        Self::check_memory(json.len())?;
        let mut root = Data::parse(json)?;
        if root.field_mut("tagged").is_some_and(|flag| *flag == Data::Bool(true)) {
            root.untag();
        }
        let mut field = |name| root.field_mut(name).map(std::mem::take).unwrap_or_default();
        let messages = Self::messages(field("messages"))?;
        let (tools, documents) = (field("tools"), field("documents"));
        Self::new(messages, tools, documents, field("context"), json.len())
    }

    /// Fails unless there is memory to render and encode a conversation with so many bytes of JSON.
    pub fn check_memory(size: usize) -> Result<()> {
        Ok(allocation::check(size.saturating_mul(BYTES_PER_BYTE))?)
    }

    pub(super) fn new(
        messages: Vec<Message>,
        tools: Data,
        documents: Data,
        context: Data,
        size: usize,
    ) -> Result<Self> {
        if messages.is_empty() {
            return Err(Error::option("the conversation is empty: give at least one message"));
        }
        check_mappings("tools", &tools)?;
        check_mappings("documents", &documents)?;
        let context = if let Data::Map(fields) = context { fields } else { Fields::default() };
        Ok(Self { messages, tools, documents, context, size })
    }

    pub(super) fn messages(list: Data) -> Result<Vec<Message>> {
        Ok(mappings("messages", list)?.into_iter().map(Message::new).collect())
    }

    pub(super) fn has_documents(&self) -> bool {
        self.documents != Data::Null
    }

    pub(super) fn has_tools(&self) -> bool {
        self.tools != Data::Null
    }

    pub(super) fn has_reply(&self) -> bool {
        self.messages.iter().any(|message| message.is_reply)
    }

    /// Whether a message of the assistant's is only part of the prompt.
    pub(super) fn has_given_answer(&self) -> bool {
        self.messages.iter().any(|each| !each.is_reply && each.role() == Some("assistant"))
    }

    /// A role that is none of the usual ones, and so might be another name for the assistant.
    pub(super) fn unusual_role(&self) -> Option<&str> {
        self.messages.iter().filter_map(Message::role).find(|role| !ROLES.contains(role))
    }

    /// Several times what real templates need. Some look at every message for each message, or copy
    /// all the text so far. That allowance has a ceiling, so that no length of conversation buys a
    /// template more than seconds beyond what is in step with it.
    pub(super) fn budget(&self) -> Budget {
        let (count, size) = (self.messages.len(), self.size);
        let quadratic = count.saturating_mul(64 * count + size / 16).min(MAX_QUADRATIC_STEPS);
        Budget {
            steps: size.saturating_mul(16).saturating_add(4_000_000 + quadratic),
            memory: size.saturating_mul(32).saturating_add(128 << 20),
            text: size.saturating_mul(8).saturating_add(16 << 20),
        }
    }

    /// The variables that `template` gets for the first `count` messages. Every string in them
    /// knows who wrote it.
    pub(super) fn variables(
        &self,
        template: &Template,
        count: usize,
    ) -> Result<Vec<(&str, Value)>> {
        let mut variables = Vec::new();
        for (name, value) in &self.context {
            keywords::check(name, template)?;
            // Variables such as `bos_token` are the caller's word on control tokens.
            let origin = if name.ends_with("_token") { Origin::TEMPLATE } else { Origin::USER };
            variables.push((name.as_str(), traced_label(template, name, value, origin)?));
        }
        let messages = self.messages[..count].iter().map(|message| message.traced(template));
        variables.extend([
            ("messages", Value::list(messages)?),
            ("tools", self.tools.traced(Origin::USER)?),
            ("documents", self.documents.traced(Origin::USER)?),
        ]);
        Ok(variables)
    }

    /// Marks the end of `field` in the last message, and returns the text that is to be continued.
    pub(super) fn mark_continuation(&mut self, field: &str, template: &str) -> Result<String> {
        let missing =
            || Error::option(format!("the final message has no text in {field:?} to continue"));
        let last = &mut self.messages.last_mut().ok_or_else(missing)?.fields;
        let original = last.get(field).ok_or_else(missing)?;
        let mut marked = original.clone();
        let end = last_text(&mut marked).ok_or_else(missing)?;
        let text = end.clone();
        end.push_str(CONTINUE_HERE);

        let mut names = if REASONING.contains(&field) { REASONING.to_vec() } else { vec![field] };
        names.retain(|&name| last.get(name) == Some(original));
        if !names.iter().any(|name| template.contains(name)) {
            return Err(Error::Template(format!("the chat template has no {field:?} to continue")));
        }
        last.extend(names.into_iter().map(|name| (name.to_owned(), marked.clone())));
        Ok(text)
    }
}

impl Message {
    /// Drops the fields that are null, and gives the reasoning both the names that templates read.
    pub fn new(mut fields: Fields) -> Self {
        fields.retain(|_, value| *value != Data::Null);
        if let Some(reasoning) = REASONING.iter().find_map(|&name| fields.get(name)).cloned() {
            let thinking = fields.shift_remove("thinking").unwrap_or_else(|| reasoning.clone());
            fields.shift_insert(0, "thinking".to_owned(), thinking);
            fields.insert("reasoning_content".to_owned(), reasoning);
        }
        Self { is_reply: fields.get("role").and_then(Data::as_str) == Some("assistant"), fields }
    }

    pub fn role(&self) -> Option<&str> {
        self.fields.get("role")?.as_str()
    }

    fn traced(&self, template: &Template) -> Result<Value> {
        let writer =
            if self.role() == Some("assistant") { Origin::ASSISTANT } else { Origin::USER };
        let given = writer | Origin::PROMPT;
        let origin = if self.is_reply { writer } else { given };
        let part = |part: &Data| match part {
            Data::Map(fields) => {
                Value::dict(data::traced_pairs(fields, origin, |key, value| match key {
                    "type" => traced_label(template, key, value, origin),
                    _ => value.traced(origin),
                }))
            }
            _ => part.traced(origin),
        };
        let pairs =
            data::traced_pairs(&self.fields, Origin::USER, |key, value| match (key, value) {
                ("content", Data::List(parts)) => Value::list(parts.iter().map(part)),
                ("content", Data::Tuple(parts)) => Value::tuple(parts.iter().map(part)),
                ("name" | "tool_responses", _) => traced_label(template, key, value, given),
                _ => traced_label(template, key, value, origin),
            });
        Value::message(pairs, if self.is_reply { Origin::REPLY_TURN } else { Origin::PROMPT_TURN })
    }
}

/// The `value` of a `field`. If it is one of the field's usual words, or one that the template
/// names, it counts as the template's own, so a control token can be built around it.
fn traced_label(template: &Template, field: &str, value: &Data, origin: Origin) -> Result<Value> {
    let usual: &[&str] = match field {
        "role" => &ROLES,
        "type" => &CONTENT_TYPES,
        _ => &[],
    };
    let is_label = value.as_str().is_some_and(|word| {
        usual.iter().any(|usual| usual.eq_ignore_ascii_case(word)) || template.names(field, word)
    });
    value.traced(if is_label { Origin::TEMPLATE } else { origin })
}

/// `rendered` as far as the mark that [`Conversation::mark_continuation`] left.
pub(super) fn before_continuation(rendered: &str) -> Option<&str> {
    let (before, rest) = rendered.split_at(rendered.rfind(CONTINUE_HERE.trim_end())?);
    Some(if rest.starts_with(CONTINUE_HERE) { before } else { before.trim_end() })
}

/// The last text in `content`, which is a string or a list of parts.
fn last_text(content: &mut Data) -> Option<&mut String> {
    let last = match content {
        Data::List(parts) | Data::Tuple(parts) => {
            parts.iter_mut().rev().find_map(|part| part.field_mut("text"))?
        }
        whole => whole,
    };
    last.as_string_mut()
}

/// Fails unless `list` is null or a list of mappings.
pub(super) fn check_mappings(name: &str, list: &Data) -> Result<()> {
    let is_other = |item: &Data| !matches!(item, Data::Map(_) | Data::Pairs(_));
    let fault = match list {
        Data::Null => return Ok(()),
        Data::List(items) => match items.iter().position(is_other) {
            Some(at) => format!("{name}[{at}] must be a mapping, not {}", items[at].kind()),
            None => return Ok(()),
        },
        _ => format!("{name} must be a list, not {}", list.kind()),
    };
    Err(Error::option(fault))
}

/// The items of `list`, which must be null or a list of mappings whose keys are strings.
pub(super) fn mappings(name: &str, list: Data) -> Result<Vec<Fields>> {
    check_mappings(name, &list)?;
    let Data::List(items) = list else { return Ok(Vec::new()) };
    let fields = |(at, item)| match item {
        Data::Map(fields) => Ok(fields),
        _ => Err(Error::option(format!("the keys of {name}[{at}] must be strings"))),
    };
    items.into_iter().enumerate().map(fields).collect()
}
