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
    let mut mark = |text: &mut String, omission| {
        text.push_str(&format!("{MARK}{:0DIGITS$}", sought.len()));
        sought.push(omission);
    };
    for (at, message) in marked.messages.iter_mut().enumerate() {
        let omission = if message.is_reply { Omission::Reply } else { Omission::Prompt };
        if let Some(Data::List(calls)) = message.fields.get_mut("tool_calls")
            && !calls.is_empty()
        {
            for name in calls.iter_mut().filter_map(name_of_call) {
                let omission = Omission::Call(name.clone());
                mark(name, omission);
            }
        } else if message.role() != Some("system") {
            texts_of(message).for_each(|text| mark(text, omission(at)));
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

/// Whether the messages are mere strings, and the text has as many bytes from them as they hold.
/// Most chats pass, and are spared the second rendering.
fn is_plainly_whole(Chat { conversation, text, .. }: &Chat) -> bool {
    let size = |message: &Message| {
        let content = message.fields.get("content")?.as_str()?;
        (message.fields.len() == 2).then_some(content.len())
    };
    let is_given = |origin: &&Origin| origin.has(Origin::USER | Origin::ASSISTANT);
    !(conversation.has_tools() || conversation.has_documents())
        && conversation.messages.iter().map(size).sum::<Option<usize>>()
            == Some(text.origins().iter().filter(is_given).count())
}

fn name_of_call(call: &mut Data) -> Option<&mut String> {
    call.function_mut().field_mut("name")?.as_string_mut()
}

/// Its content, or the text of each part of that, unless it is blank.
fn texts_of(message: &mut Message) -> impl Iterator<Item = &mut String> {
    let (whole, parts) = match message.fields.get_mut("content") {
        Some(Data::List(parts) | Data::Tuple(parts)) => (None, &mut parts[..]),
        other => (other, &mut [][..]),
    };
    let texts = whole.into_iter().chain(parts.iter_mut().filter_map(|it| it.field_mut("text")));
    texts.filter_map(Data::as_string_mut).filter(|text| !text.trim().is_empty())
}
