//! Finds what a template leaves out of a conversation.
//!
//! Searching the text for a message's words proves nothing: a template may trim or escape them, and
//! another message may have the same. So the conversation is rendered again, with a number of its
//! own after each text and after the name of each tool that is called.

use foldhash::HashSet;

use super::Chat;
use super::conversation::Message;
use super::data::Data;
use crate::jinja::Origin;

/// Goes before each such number. No template escapes digits, or changes their case.
const MARK: &str = "90817263";
const DIGITS: usize = 9;

/// Something that the text lacks.
pub enum Omission {
    /// What the message with this index says, which is a reply of the assistant's.
    Reply(usize),
    /// The same for any other message.
    Prompt(usize),
    /// A call of the tool with this name.
    Call(String),
}

/// What the chat's text lacks, in order. A template is free to leave out a system prompt, reasoning,
/// and the words beside a call, as it then does whenever the model runs.
pub fn find(chat: &Chat) -> Vec<Omission> {
    if is_plainly_whole(chat) {
        return Vec::new();
    }
    let (mut marked, mut sought) = (chat.conversation.clone(), Vec::new());
    let mut next_mark = |omission| {
        sought.push(omission);
        format!("{MARK}{:0DIGITS$}", sought.len() - 1)
    };
    for (at, message) in marked.messages.iter_mut().enumerate() {
        let omission = if message.is_reply { Omission::Reply } else { Omission::Prompt };
        if let Some(Data::List(calls)) = message.fields.get_mut("tool_calls")
            && !calls.is_empty()
        {
            for name in calls.iter_mut().filter_map(name_of_call) {
                *name += &next_mark(Omission::Call(name.clone()));
            }
        } else if message.role() != Some("system") {
            parts_of(message).for_each(|part| add_mark(part, &next_mark(omission(at))));
        }
    }
    marked.size += sought.len() * (MARK.len() + DIGITS);
    // A template that refuses the marks, as one that looks each tool up does, has shown nothing.
    let Ok(text) = chat.format.render_all(&marked, false) else { return Vec::new() };
    let number = |(at, _)| text[at + MARK.len()..].get(..DIGITS)?.parse().ok();
    let found: HashSet<usize> = text.match_indices(MARK).filter_map(number).collect();
    let numbered = sought.into_iter().enumerate();
    numbered.filter(|(number, _)| !found.contains(number)).map(|(_, it)| it).collect()
}

/// Whether the messages are mere strings, and the text has as many bytes from them as they hold,
/// whole or trimmed. Most chats pass, and are spared the second rendering.
fn is_plainly_whole(Chat { conversation, text, .. }: &Chat) -> bool {
    let size = |measure: fn(&str) -> usize| -> Option<usize> {
        let plain = |message: &Message| {
            let content = message.fields.get("content")?.as_str()?;
            (message.fields.len() == 2).then(|| measure(content))
        };
        conversation.messages.iter().map(plain).sum()
    };
    let is_given = |origin: &&Origin| origin.has(Origin::USER | Origin::ASSISTANT);
    let given = Some(text.origins().iter().filter(is_given).count());
    !(conversation.has_tools() || conversation.has_documents())
        && (size(str::len) == given || size(|content| content.trim().len()) == given)
}

fn name_of_call(call: &mut Data) -> Option<&mut String> {
    call.function_mut().field_mut("name")?.as_string_mut()
}

/// Its content, or each part of that, if it says something that a template must write.
fn parts_of(message: &mut Message) -> impl Iterator<Item = &mut Data> {
    let parts = match message.fields.get_mut("content") {
        Some(Data::List(parts) | Data::Tuple(parts)) => &mut parts[..],
        whole => whole.map(std::slice::from_mut).unwrap_or_default(),
    };
    parts.iter_mut().filter_map(words_of).filter(|words| match words {
        Data::Str(text) => !text.trim().is_empty(),
        Data::Map(fields) => !fields.is_empty(),
        _ => false,
    })
}

/// A part that has a type is text, or else reasoning, an image or the like. Any other is data.
fn words_of(part: &mut Data) -> Option<&mut Data> {
    match part.field_mut("type").and_then(|kind| kind.as_str()) {
        Some("text" | "input_text" | "output_text") => part.field_mut("text"),
        Some(_) => None,
        None => Some(part),
    }
}

/// A template may write a mapping whole, or pick one of its fields.
fn add_mark(words: &mut Data, mark: &str) {
    match words {
        Data::Str(text) => text.push_str(mark),
        Data::Map(fields) => {
            fields.values_mut().for_each(|value| add_mark(value, mark));
            fields.insert(mark.to_owned(), Data::Null);
        }
        _ => {}
    }
}
