//! Reads a conversation as data sets store it: `messages`, ShareGPT's `conversations`, or a `prompt`
//! and its `completion`. Tables often hold a list or a mapping as a string of JSON.

use super::conversation::{self, Conversation, Message, REASONING};
use super::data::{Data, Fields};
use crate::{Error, Result};

/// The fields that may hold all the messages, in order of precedence.
const MESSAGES: [&str; 3] = ["messages", "conversations", "conversation"];

/// Other names for the roles that templates know.
const ROLE_NAMES: [(&str, &[&str]); 4] = [
    ("system", &[]),
    ("user", &["human"]),
    ("assistant", &["gpt", "chatgpt", "bard", "bing", "bot", "model"]),
    ("tool", &["observation", "function", "function_response"]),
];

/// The conversation in `record`, whose JSON had `size` bytes. `field` names the one with its
/// messages, if that is none of the usual ones.
pub fn read(record: Data, field: Option<&str>, size: usize) -> Result<Conversation> {
    let mut record = match record {
        Data::Map(fields) => fields,
        Data::List(_) => Fields::from_iter([(field.unwrap_or(MESSAGES[0]).to_owned(), record)]),
        _ => {
            return Err(Error::option(format!(
                "a record must be an object, not {}",
                record.kind()
            )));
        }
    };
    let mut messages = all_messages(&mut record, field)?;
    if let Some(system @ Data::Str(_)) = take(&mut record, "system").filter(|text| !is_blank(text))
        && messages.first().is_some_and(|first| first.role() != Some("system"))
    {
        messages.insert(0, said("system", system));
    }
    let mut list = |name| take(&mut record, name).map_or(Ok(Data::Null), |list| listed(name, list));
    let tools = list("tools")?;
    // A data set may have a column of this name for its own purposes.
    let documents =
        list("documents").ok().filter(|list| conversation::check_mappings("", list).is_ok());
    let context = take(&mut record, "chat_template_kwargs").unwrap_or_default();
    let context = unpacked("chat_template_kwargs", context)?;
    Conversation::new(messages, tools, documents.unwrap_or_default(), context, size)
}

fn all_messages(record: &mut Fields, field: Option<&str>) -> Result<Vec<Message>> {
    for name in field.as_ref().map_or(&MESSAGES[..], std::slice::from_ref) {
        if let Some(list) = take(record, name) {
            return messages(name, list);
        }
    }
    if field.is_none()
        && let [Some(prompt), Some(completion)] =
            ["prompt", "completion"].map(|it| take(record, it))
    {
        let part = |name, role, part: Data| match part {
            Data::Str(_) => Ok(vec![said(role, part)]),
            _ => messages(name, part),
        };
        let mut all = part("prompt", "user", prompt)?;
        all.iter_mut().for_each(|message| message.is_reply = false);
        all.extend(part("completion", "assistant", completion)?);
        return Ok(all);
    }
    let wanted = match field {
        Some(field) => format!("{field:?}"),
        None => r#""messages" or "conversations", nor under "prompt" and "completion""#.to_owned(),
    };
    let names: Vec<String> = record.keys().take(20).map(|name| format!("{name:.80}")).collect();
    Err(Error::option(format!("there is nothing under {wanted}; the fields are {names:?}")))
}

fn messages(name: &str, list: Data) -> Result<Vec<Message>> {
    let all = conversation::mappings(name, listed(name, list)?)?.into_iter().enumerate();
    all.map(|(at, fields)| message(fields).map_err(|error| error.at(format_args!("{name}[{at}]"))))
        .collect()
}

fn message(mut fields: Fields) -> Result<Message> {
    for (theirs, ours) in [("from", "role"), ("value", "content")] {
        if fields.get(ours).is_none_or(|value| *value == Data::Null)
            && let Some(value) = take(&mut fields, ours).or_else(|| take(&mut fields, theirs))
        {
            fields.insert(ours.to_owned(), value);
        }
    }
    let Some(Data::Str(role)) = fields.get_mut("role") else {
        return Err(Error::option(r#"it has no "role", and no "from""#));
    };
    let is_call = role == "function_call";
    let is_named = |name: &&str| name.eq_ignore_ascii_case(role.trim());
    let known =
        ROLE_NAMES.iter().find(|(name, others)| is_named(name) || others.iter().any(is_named));
    if let Some(name) = known.map(|&(name, _)| name).or(is_call.then_some("assistant")) {
        name.clone_into(role);
    }
    if is_call && let Some(calls) = fields.insert("content".to_owned(), "".into()) {
        fields.insert("tool_calls".to_owned(), function_calls(calls)?);
    }
    if let Some(calls) = fields.get_mut("tool_calls") {
        *calls = listed("tool_calls", std::mem::take(calls))?;
    }
    let is_unweighted = matches!(fields.get("weight"), Some(Data::Int(0) | Data::Float(0.0)));
    let mut message = Message::new(fields);
    message.is_reply &= !is_unweighted;
    if !["content", "tool_calls", REASONING[0]].iter().any(|&it| message.fields.contains_key(it)) {
        return Err(Error::option(r#"it has no "content", and no "value""#));
    }
    Ok(message)
}

/// The `tool_calls` for what a ShareGPT turn from `function_call` says: one call, or a list.
fn function_calls(said: Data) -> Result<Data> {
    let calls = match unpacked("the function call", said)? {
        Data::List(calls) => calls,
        call => vec![call],
    };
    let wrapped = |call| Data::map([("type", "function".into()), ("function", call)]);
    Ok(Data::List(calls.into_iter().map(wrapped).collect()))
}

fn said(role: &str, content: Data) -> Message {
    Message::new(Fields::from_iter([("role".into(), role.into()), ("content".into(), content)]))
}

/// Takes the value under `name`, or else under that in another case, unless it is null.
fn take(fields: &mut Fields, name: &str) -> Option<Data> {
    let is_alike = |key: &String| key.trim().eq_ignore_ascii_case(name);
    let at = fields.get_index_of(name).or_else(|| fields.keys().position(is_alike))?;
    Some(std::mem::take(&mut fields[at])).filter(|value| *value != Data::Null)
}

fn is_blank(value: &Data) -> bool {
    value.as_str().is_some_and(|text| text.trim().is_empty())
}

/// What `value` spells if it is a string, or else itself.
fn unpacked(name: &str, value: Data) -> Result<Data> {
    match &value {
        _ if is_blank(&value) => Ok(Data::Null),
        Data::Str(json) => Data::parse(json)
            .map_err(|_| Error::option(format!("{name} is a string that is not JSON"))),
        _ => Ok(value),
    }
}

/// A list that may be a string of JSON, as may each item. An empty one is none.
fn listed(name: &str, list: Data) -> Result<Data> {
    Ok(match unpacked(name, list)? {
        Data::List(items) if items.is_empty() => Data::Null,
        Data::List(items) => {
            let item = |item| match item {
                Data::Str(_) => unpacked(&format!("an item of {name}"), item),
                _ => Ok(item),
            };
            Data::List(items.into_iter().map(item).collect::<Result<_>>()?)
        }
        other => other,
    })
}

/// OpenAI's logs have a call's arguments as a string of JSON, and no content beside a call. Many
/// templates take neither. If `conversation` has such calls, this gives it as those templates want
/// it, and the strings.
pub fn with_plain_calls(conversation: &Conversation) -> Option<(Conversation, Vec<String>)> {
    if !conversation.messages.iter().any(|message| message.fields.contains_key("tool_calls")) {
        return None;
    }
    let (mut plain, mut spelled, mut lacked_content) = (conversation.clone(), Vec::new(), false);
    for Message { fields, .. } in &mut plain.messages {
        let Some(Data::List(calls)) = fields.get_mut("tool_calls") else { continue };
        for call in calls {
            if let Some(arguments) = call.function_mut().field_mut("arguments")
                && let Some(Ok(parsed @ Data::Map(_))) = arguments.as_str().map(Data::parse)
                && let Data::Str(json) = std::mem::replace(arguments, parsed)
            {
                spelled.push(json);
            }
        }
        lacked_content |= !fields.contains_key("content");
        fields.entry("content".to_owned()).or_insert_with(|| "".into());
    }
    (lacked_content || !spelled.is_empty()).then_some((plain, spelled))
}
