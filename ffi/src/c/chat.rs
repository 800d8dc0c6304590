//! From a conversation in JSON to the text and the ids that a model was trained on.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

use super::arguments::{self, Str, check_flags, object, object_mut};
use super::buffers::{Ids, Text};
use super::library::{guard, warn};
use super::pretrained::Pretrained;
use crate::objects::pretrained::{ChatEncodeOptions, ChatOptions, EncodedChat};
use crate::{Error, Result, Status};

/// Ends with what opens the assistant's turn.
pub const TL_CHAT_GENERATION_PROMPT: u32 = 1;
/// Ends right after the content of the last message, for the model to go on with.
pub const TL_CHAT_CONTINUE_FINAL_MESSAGE: u32 = 2;
/// Makes a control token that is typed in a message that token, so that a message can end a turn.
/// Without this flag it is encoded as ordinary text.
pub const TL_CHAT_TRUST_CONTROL_TOKENS: u32 = 4;

/// A conversation, and how to render it. Every text but `messages` may be empty.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Chat {
    /// `sizeof(tl_chat)`.
    size: usize,
    /// A JSON array of objects, each with a `role` and usually a `content`.
    messages: Str,
    /// A JSON array with the schema of each tool.
    tools: Str,
    /// A JSON array of objects, for a template that cites documents.
    documents: Str,
    /// A JSON object of further variables for the template, such as `enable_thinking`.
    context: Str,
    /// The name of one of the model's templates, or the source of another.
    chat_template: Str,
    /// `TL_CHAT_` constants, joined with `|`.
    flags: u32,
    /// If not zero, the most ids to keep. The rest are dropped from the model's truncation side.
    max_length: u32,
}

impl Chat {
    fn has(&self, flag: u32) -> bool {
        self.flags & flag != 0
    }

    /// The conversation as one JSON object, and the options for rendering it.
    unsafe fn request(&self) -> Result<(String, ChatOptions)> {
        check_flags(self.flags, TL_CHAT_TRUST_CONTROL_TOKENS)?;
        let Self { messages, tools, documents, context, .. } = *self;
        let parts = [
            ("messages", messages),
            ("tools", tools),
            ("documents", documents),
            ("context", context),
        ];
        let mut fields = BTreeMap::new();
        for (name, part) in parts {
            // SAFETY: the caller's contract.
            if let Some(json) = unsafe { part.optional(name) }? {
                fields.insert(name, one_value(json, name)?);
            }
        }
        if fields.get("context").is_some_and(|it| !it.get().starts_with(['{', 'n'])) {
            return Err(Error::new(Status::Option, "context must be a JSON object"));
        }
        let options = ChatOptions {
            // SAFETY: the caller's contract.
            template: unsafe { self.chat_template.optional("chat_template") }?.map(str::to_owned),
            add_generation_prompt: self.has(TL_CHAT_GENERATION_PROMPT),
            continue_field: self.has(TL_CHAT_CONTINUE_FINAL_MESSAGE).then(|| "content".to_owned()),
        };
        let fields = Vec::from_iter(fields.iter().map(|(name, json)| format!("\"{name}\":{json}")));
        Ok((format!("{{{}}}", fields.join(",")), options))
    }
}

/// Checks that a part is one whole value, so that none can pass for another once they are joined.
/// Its text is kept, and with it the order of its keys and the digits of its numbers.
fn one_value<'a>(json: &'a str, name: &str) -> Result<&'a RawValue> {
    serde_json::from_str(json.trim_start_matches('\u{FEFF}'))
        .map_err(|error| Error::new(Status::Option, format!("`{name}` is not JSON: {error}")))
}

unsafe fn read(chat: *const Chat) -> Result<Chat> {
    // SAFETY: the caller's contract. Null is refused here, since it would stand for all zeros.
    unsafe { object(chat.cast::<usize>(), "chat").and_then(|_| arguments::options(chat)) }
}

unsafe fn encode(
    pretrained: *const Pretrained,
    chat: *const Chat,
    assistant_mask: bool,
    ids: &mut Ids,
) -> Result<EncodedChat> {
    // SAFETY: the caller's contract.
    let (pretrained, chat) = unsafe { (object(pretrained, "pretrained")?, read(chat)?) };
    // SAFETY: the caller's contract.
    let (conversation, options) = unsafe { chat.request() }?;
    let encoding = ChatEncodeOptions {
        sanitize_control_tokens: !chat.has(TL_CHAT_TRUST_CONTROL_TOKENS),
        max_length: Some(chat.max_length).filter(|&length| length != 0),
        assistant_mask,
    };
    let Pretrained { tokenizer, config, .. } = pretrained;
    let encoded = config.encode_chat(tokenizer, &conversation, options, encoding)?;
    ids.set(encoded.ids.as_chunks::<4>().0.iter().map(|&id| u32::from_ne_bytes(id)))?;
    Ok(encoded)
}

/// Puts the ids of a conversation in the caller's buffer. The template writes every special token,
/// and none is added. A control token that is typed in the conversation stays ordinary text.
///
/// Fails with `TL_STATUS_OPTION` if the JSON is not a conversation, `TL_STATUS_TEMPLATE` if there is
/// no template or it refuses the conversation, `TL_STATUS_TEXT` or `TL_STATUS_LIMIT`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_chat_encode(
    pretrained: *const Pretrained,
    chat: *const Chat,
    out: *mut Ids,
) -> Status {
    // SAFETY: the shared contract.
    guard(|| unsafe { encode(pretrained, chat, false, object_mut(out, "out")?).map(drop) })
}

/// As `tl_chat_encode`, and puts in `mask` a one for each id that the assistant generated and a zero
/// for any other. It returns `TL_STATUS_WARNING`, with both complete, if it cannot find the assistant.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_chat_encode_with_mask(
    pretrained: *const Pretrained,
    chat: *const Chat,
    ids: *mut Ids,
    mask: *mut Ids,
) -> Status {
    // SAFETY: the shared contract.
    guard(|| unsafe {
        let encoded = encode(pretrained, chat, true, object_mut(ids, "ids")?)?;
        object_mut(mask, "mask")?.set(encoded.assistant_mask.into_iter().map(u32::from))?;
        match encoded.warnings.is_empty() {
            true => Ok(()),
            false => Err(warn(encoded.warnings.into_iter().map(|it| (Status::Template, it)))),
        }
    })
}

/// Puts the text of a conversation in the caller's buffer. In text, a control token that a user typed
/// looks like the template's own, so give a model the ids of `tl_chat_encode`. Fails as that does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_chat_render(
    pretrained: *const Pretrained,
    chat: *const Chat,
    out: *mut Text,
) -> Status {
    // SAFETY: the shared contract.
    guard(|| unsafe {
        let (pretrained, out) = (object(pretrained, "pretrained")?, object_mut(out, "out")?);
        let (conversation, options) = read(chat)?.request()?;
        out.set(pretrained.config.render_chat(&conversation, options)?)
    })
}
