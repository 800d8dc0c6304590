//! Finds the turn of each reply: all that a template writes on its account, header included.

use std::ops::Range;

use super::framing::Framing;
use super::{after_last, first, is_prompt, is_said, shared_start, undecidable};
use crate::Result;
use crate::chat::{Chat, ChatFormat, Conversation};
use crate::jinja::{Origin, Text};

/// What making a message's values is worth, in steps.
const STEPS_PER_MESSAGE: usize = 64;

/// How turns are found.
#[derive(Clone, Copy)]
pub enum Method {
    /// A turn is what the loop over the messages writes for one. This takes no second rendering,
    /// and holds even where a later message changes how an earlier one is written.
    Loop,
    /// A turn is what a message adds to the text of those before it. This serves a template that
    /// builds its text in a variable, or takes the messages by their numbers.
    Growth,
}

impl Method {
    /// The turns of the replies in `text`, which is that of `conversation`, in order.
    pub fn turns(
        self,
        format: &ChatFormat,
        conversation: &Conversation,
        text: &Text,
    ) -> Result<Vec<Range<usize>>> {
        let in_turn = Origin::REPLY_TURN | Origin::PROMPT_TURN;
        let is_stray = |origin: Origin| is_said(origin) & !origin.has(in_turn);
        match self {
            Self::Loop if first(text, 0..text.len(), is_stray) == text.len() => Ok(by_loop(text)),
            _ => by_growth(format, conversation, text),
        }
    }
}

/// The turns of the replies in `chat`, in order.
pub fn find(chat: &Chat, framing: &Framing) -> Result<Vec<Range<usize>>> {
    let turns = framing.method.turns(&chat.format, &chat.conversation, &chat.text);
    turns.or_else(|error| by_frame(chat, framing).ok_or(error))
}

fn by_loop(text: &Text) -> Vec<Range<usize>> {
    let is_past = |origin: Origin| origin.has(Origin::TURN_START) | !origin.has(Origin::REPLY_TURN);
    let mut end = 0;
    let next = || {
        let start = first(text, end..text.len(), |origin| origin.has(Origin::REPLY_TURN));
        (start < text.len()).then(|| {
            end = first(text, start + 1..text.len(), is_past);
            start..end
        })
    };
    std::iter::from_fn(next).collect()
}

fn by_growth(
    format: &ChatFormat,
    conversation: &Conversation,
    text: &Text,
) -> Result<Vec<Range<usize>>> {
    // All the renderings share one budget, so many messages buy a template no more time.
    let mut budget = conversation.budget();
    let mut end_of = |count: usize| {
        if count == 0 {
            return Ok(0);
        }
        let start = format.render(conversation, count, false, budget).map_err(|error| {
            undecidable(format_args!("it fails if the chat ends at message {count} ({error})"))
        })?;
        budget.deduct_last(STEPS_PER_MESSAGE * count + start.len() / 16);
        let end = shared_start(&start, text);
        let is_moved = |origin| is_said(origin) || is_prompt(origin);
        // A message that is to be continued goes on past the end of the text.
        if end < text.len() && first(&start, end..start.len(), is_moved) < start.len() {
            return Err(undecidable("a later message changes the text of an earlier one"));
        }
        Ok(end)
    };
    let mut turns: Vec<Range<usize>> = Vec::new();
    for (at, _) in conversation.messages.iter().enumerate().filter(|(_, each)| each.is_reply) {
        let start = end_of(at)?.max(turns.last().map_or(0, |turn| turn.end));
        turns.push(start..end_of(at + 1)?.max(start));
    }
    Ok(turns)
}

/// The last resort, for a text that neither comes from a loop nor only grows: the words of each
/// reply must stand apart from the others', between the usual header and the usual ending.
fn by_frame(chat: &Chat, framing: &Framing) -> Option<Vec<Range<usize>>> {
    let (text, header, ending) = (&chat.text, framing.header()?, framing.ending()?);
    let (mut turns, mut end) = (Vec::new(), 0);
    for _ in chat.conversation.messages.iter().filter(|message| message.is_reply) {
        let first_said = first(text, end..text.len(), is_said);
        let next_prompt = first(text, first_said..text.len(), is_prompt);
        let lead = after_last(text, end..first_said, is_prompt);
        let tail = after_last(text, first_said..next_prompt, is_said);
        end = tail + text[tail..next_prompt].find(ending)? + ending.len();
        turns.push(lead + text[lead..first_said].find(header)?..end);
    }
    (first(text, end..text.len(), is_said) == text.len()).then_some(turns)
}
