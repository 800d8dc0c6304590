//! A conversation, checked and tidied as transformers does before a template sees it.

use indexmap::IndexMap;
use minijinja::Value;
use minijinja::value::ValueKind;

use super::data;
use crate::jinja::Budget;
use crate::{Error, Result};

/// The names under which a message may give its reasoning, in order of precedence.
const REASONING: [&str; 3] = ["reasoning_content", "thinking", "reasoning"];

/// Put after the text to continue, to find where the rendering should stop. Its space shows whether
/// the template trims. Templates can see it, so it is spelled as transformers spells it.
const CONTINUE_HERE: &str = "CONTINUE_FINAL_MESSAGE_TAG ";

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

    /// Some real templates look at every message for each message, or copy all the text so far.
    /// This is several times what they need, and ends a runaway one within seconds on a
    /// conversation of ordinary size.
    pub(super) fn budget(&self) -> Budget {
        let (count, size) = (self.messages.len() as u64, self.size as u64);
        let each_message = 64 * count + size / 4;
        Budget {
            steps: (4_000_000 + 64 * size).saturating_add(count.saturating_mul(each_message)),
            bytes: Budget::LEAST_BYTES + 16 * self.size,
        }
    }

    pub(super) fn variables(&self) -> impl Iterator<Item = (&str, Value)> {
        let messages = self.messages.iter().map(|fields| Value::from_pairs(fields.clone()));
        let context = self.context.iter().map(|(name, value)| (name.as_str(), value.clone()));
        context.chain([
            ("messages", messages.collect()),
            ("tools", self.tools.clone()),
            ("documents", self.documents.clone()),
        ])
    }

    /// A copy with each string passed through `change`, which is told whether the assistant wrote
    /// it. Variables such as `bos_token` are the caller's word on control tokens, and are kept.
    pub(super) fn map_strings(&self, change: impl Fn(&str, bool) -> String) -> Self {
        let map = |value: &Value, by_assistant| {
            data::map_strings(value, &|text| change(text, by_assistant))
        };
        let map_message = |fields: &Fields| {
            let role = fields.get(&Value::from("role")).and_then(Value::as_str);
            let by_assistant = role == Some("assistant");
            fields.iter().map(|(key, value)| (map(key, false), map(value, by_assistant))).collect()
        };
        let map_variable = |(name, value): &(String, Value)| {
            (name.clone(), if name.ends_with("_token") { value.clone() } else { map(value, false) })
        };
        Self {
            messages: self.messages.iter().map(map_message).collect(),
            tools: map(&self.tools, false),
            documents: map(&self.documents, false),
            context: self.context.iter().map(map_variable).collect(),
            size: self.size,
        }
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
    let items: Vec<Value> = list.try_iter().into_iter().flatten().collect();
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
