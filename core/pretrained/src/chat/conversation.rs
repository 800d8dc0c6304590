//! A conversation, checked and tidied as transformers does before a template sees it.

use indexmap::IndexMap;
use minijinja::Value;
use minijinja::value::ValueKind;

use super::{data, keywords};
use crate::jinja::{self, Budget, Origin, Template};
use crate::{Error, Result};

/// The names under which a message may give its reasoning, in order of precedence.
const REASONING: [&str; 3] = ["reasoning_content", "thinking", "reasoning"];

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

type Fields = IndexMap<Value, Value>;

/// Messages, with the tools, documents and other variables that go with them.
#[derive(Clone, Debug)]
pub struct Conversation {
    messages: Vec<Fields>,
    tools: Value,
    documents: Value,
    context: Vec<(String, Value)>,
    size: usize,
}

impl Conversation {
    /// Reads an object with `messages`, and any of `tools`, `documents` and `context`.
    pub fn from_json(json: &str) -> Result<Self> {
        let root = data::parse(json)?;
        let field = |name| root.get_attr(name).ok().filter(|value| !value.is_undefined()).into();
        let messages = mappings("messages", &field("messages"))?;
        if messages.is_empty() {
            return Err(Error::option("the conversation is empty: give at least one message"));
        }
        let (tools, documents) = (field("tools"), field("documents"));
        mappings("tools", &tools)?;
        mappings("documents", &documents)?;
        Ok(Self {
            messages: messages.iter().map(message).collect(),
            tools,
            documents,
            context: data::pairs(&field("context"))
                .map(|(name, value)| (name.to_string(), value))
                .collect(),
            size: json.len(),
        })
    }

    pub(super) fn has_tools(&self) -> bool {
        !self.tools.is_none()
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

    /// The variables that `template` gets, in which every string knows who wrote it.
    pub(super) fn variables(&self, template: &Template) -> Result<Vec<(&str, jinja::Value)>> {
        let mut variables = Vec::new();
        for (name, value) in &self.context {
            keywords::check(name, template)?;
            // Variables such as `bos_token` are the caller's word on control tokens.
            let origin = if name.ends_with("_token") { Origin::TEMPLATE } else { Origin::USER };
            variables.push((name.as_str(), traced_label(template, name, value, origin)?));
        }
        let messages = self.messages.iter().map(|fields| traced_message(template, fields));
        variables.extend([
            ("messages", jinja::Value::list(messages)?),
            ("tools", data::traced(&self.tools, Origin::USER)?),
            ("documents", data::traced(&self.documents, Origin::USER)?),
        ]);
        Ok(variables)
    }

    /// Marks the end of `field` in the last message, and returns the text that is to be continued.
    pub(super) fn mark_continuation(&mut self, field: &str, template: &str) -> Result<String> {
        let missing =
            || Error::option(format!("the final message has no text in {field:?} to continue"));
        let last = self.messages.last_mut().ok_or_else(missing)?;
        let original = last.get(&Value::from(field)).ok_or_else(missing)?.clone();
        let (text, marked) = mark(&original).ok_or_else(missing)?;

        let mut names = if REASONING.contains(&field) { REASONING.to_vec() } else { vec![field] };
        names.retain(|&name| last.get(&Value::from(name)) == Some(&original));
        if !names.iter().any(|name| template.contains(name)) {
            return Err(Error::Template(format!("the chat template has no {field:?} to continue")));
        }
        last.extend(names.into_iter().map(|name| (name.into(), marked.clone())));
        Ok(text)
    }
}

fn traced_message(template: &Template, fields: &Fields) -> Result<jinja::Value> {
    let role = fields.get(&Value::from("role")).and_then(Value::as_str);
    let origin = if role == Some("assistant") { Origin::ASSISTANT } else { Origin::USER };
    let part = |part: Value| match part.kind() {
        ValueKind::Map => data::traced_fields(data::pairs(&part), origin, |key, value| match key {
            "type" => traced_label(template, key, value, origin),
            _ => data::traced(value, origin),
        }),
        _ => data::traced(&part, origin),
    };
    data::traced_fields(fields.clone(), Origin::USER, |key, value| match (key, value.kind()) {
        ("content", ValueKind::Seq) => jinja::Value::list(data::items(value).map(part)),
        _ => traced_label(template, key, value, origin),
    })
}

/// The `value` of a `field`. If it is one of the field's usual words, or one that the template
/// names, it counts as the template's own, so a control token can be built around it.
fn traced_label(
    template: &Template,
    field: &str,
    value: &Value,
    origin: Origin,
) -> Result<jinja::Value> {
    let usual: &[&str] = match field {
        "role" => &ROLES,
        "type" => &CONTENT_TYPES,
        _ => &[],
    };
    let is_label = value.as_str().is_some_and(|word| {
        usual.iter().any(|usual| usual.eq_ignore_ascii_case(word)) || template.names(field, word)
    });
    data::traced(value, if is_label { Origin::TEMPLATE } else { origin })
}

/// `rendered` as far as the mark that [`Conversation::mark_continuation`] left.
pub(super) fn before_continuation(rendered: &str) -> Option<&str> {
    let (before, rest) = rendered.split_at(rendered.rfind(CONTINUE_HERE.trim_end())?);
    Some(if rest.starts_with(CONTINUE_HERE) { before } else { before.trim_end() })
}

/// The last text in `content`, which is a string or a list of parts, and a marked copy of it all.
fn mark(content: &Value) -> Option<(String, Value)> {
    if let Some(text) = content.as_str() {
        return Some((text.to_owned(), [text, CONTINUE_HERE].concat().into()));
    }
    let key = Value::from("text");
    let mut parts: Vec<Value> = content.try_iter().ok()?.collect();
    let part = parts.iter_mut().rfind(|part| data::pairs(part).any(|(name, _)| name == key))?;
    let mut fields: Fields = data::pairs(part).collect();
    let (text, marked) = mark(fields.get(&key).filter(|text| text.as_str().is_some())?)?;
    fields.insert(key, marked);
    *part = Value::from_pairs(fields);
    Some((text, parts.into()))
}

/// The items of `list`, which must be none or a list of mappings.
fn mappings(name: &str, list: &Value) -> Result<Vec<Value>> {
    if !matches!(list.kind(), ValueKind::Seq | ValueKind::None) {
        return Err(Error::option(format!("{name} must be a list, not a {}", list.kind())));
    }
    let items: Vec<Value> = data::items(list).collect();
    match items.iter().enumerate().find(|(_, item)| item.kind() != ValueKind::Map) {
        Some((index, item)) => {
            Err(Error::option(format!("{name}[{index}] must be a mapping, not a {}", item.kind())))
        }
        None => Ok(items),
    }
}

/// Drops the fields that are null, and gives the reasoning both the names that templates read.
fn message(message: &Value) -> Fields {
    let fields: Fields = data::pairs(message).filter(|(_, value)| !value.is_none()).collect();
    let Some(reasoning) =
        REASONING.iter().find_map(|&name| fields.get(&Value::from(name))).cloned()
    else {
        return fields;
    };
    let first = ("thinking".into(), reasoning.clone());
    [first].into_iter().chain(fields).chain([("reasoning_content".into(), reasoning)]).collect()
}
