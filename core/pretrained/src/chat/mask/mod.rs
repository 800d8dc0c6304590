//! Finds what the assistant would generate in a rendered conversation.
//!
//! A template may say so with `generation` blocks. For any other, [`turns`] finds the text that each
//! reply gave rise to, and [`framing`] tells which part of that is the header, and how a turn ends.
//! Both go by the origin of each byte, so nothing that a message says can move the mask.

mod framing;
mod turns;

use std::ops::Range;

use tokenloom_engine::spec::Spec;

use self::framing::Framing;
use super::Chat;
use super::omissions::{self, Omission};
use crate::jinja::{Origin, Text};
use crate::{Error, Result};

/// The stretches of a chat's text that the assistant generates.
pub struct Replies<'a> {
    text: &'a Text,
    spans: Vec<Span>,
}

struct Span {
    bytes: Range<usize>,
    /// If the template closes no reply, as GLM's, the control token that starts here ends the turn.
    next_turn: Option<usize>,
}

impl<'a> Replies<'a> {
    /// Those of `chat`. Fails if its template leaves them in doubt.
    pub fn of(chat: &'a Chat) -> Result<Self> {
        let Chat { format, conversation, text } = chat;
        let mut replies = Self { text, spans: Vec::new() };
        if format.template.marks_generation() {
            let mut marked = runs(text, 0..text.len(), |origin| origin.has(Origin::GENERATION));
            if conversation.has_given_answer() {
                let turns = turns::find(chat, &*Framing::of(format, conversation)?)?;
                let overlap =
                    |a: &Range<usize>, b: &Range<usize>| a.start < b.end && b.start < a.end;
                marked.retain(|block| {
                    let next = turns.partition_point(|turn| turn.end <= block.start);
                    turns.get(next).is_some_and(|turn| overlap(turn, block))
                });
            }
            if marked.is_empty() && first(text, 0..text.len(), is_said) < text.len() {
                return Err(undecidable("its generation blocks hold nothing of the replies"));
            }
            replies.extend(marked);
        } else if conversation.has_reply() {
            let framing = Framing::of(format, conversation)?;
            let eos = format.config.named_tokens.get("eos_token").filter(|eos| !eos.is_empty());
            for turn in turns::find(chat, &framing)? {
                replies.add_turn(turn, &framing, eos.map(String::as_str));
            }
            let is_reply = |omission: &Omission| matches!(omission, Omission::Reply(_));
            let is_mute = first(text, 0..text.len(), is_said) == text.len();
            if replies.is_empty() || is_mute && omissions::find(chat).iter().any(is_reply) {
                return Err(undecidable("it writes nothing for the assistant's messages"));
            }
        } else if let Some(role) = conversation.unusual_role() {
            return Err(Error::Template(format!(
                "no message has the role \"assistant\", so there is no telling which tokens are \
                 the assistant's: if {role:?} is that role, rename it"
            )));
        }
        Ok(replies)
    }

    pub fn is_empty(&self) -> bool {
        self.spans.is_empty()
    }

    fn extend(&mut self, spans: Vec<Range<usize>>) {
        self.spans.extend(spans.into_iter().map(|bytes| Span { bytes, next_turn: None }));
    }

    /// Adds what lies between the header of `turn` and the end of the token that ends it.
    fn add_turn(&mut self, turn: Range<usize>, framing: &Framing, eos: Option<&str>) {
        let text = self.text;
        let first_said = first(text, turn.clone(), is_said);
        let lead = after_last(text, turn.start..first_said, is_prompt);
        let start = lead + framing.header_length(&text[lead..first_said], lead > turn.start);

        let tail = after_last(text, start..turn.end, |origin| is_said(origin) || is_prompt(origin));
        let (ending, rest) = (&text[tail..turn.end], &text[turn.end..]);
        let mut next_turn = None;
        let end = if let Some(length) = eos.and_then(|eos| Some(ending.find(eos)? + eos.len())) {
            tail + length
        } else if eos == Some(rest.trim())
            && first(text, turn.end..text.len(), is_prompt) == text.len()
        {
            turn.end + rest.trim_end().len()
        } else if framing.ending().is_some() {
            tail + framing.without_generation_prompt(ending).trim_end().len()
        } else {
            let next = text.len() - rest.trim_start().len();
            let is_templates = text.origins().get(next).is_some_and(|&origin| !is_prompt(origin));
            let is_header = framing.header().is_some_and(|header| text[next..].starts_with(header));
            next_turn = Some(next).filter(|_| is_templates && !is_header);
            tail + framing.without_generation_prompt(ending).len()
        };
        self.extend(runs(text, start..end, |origin| !is_prompt(origin)));
        if next_turn.is_some() {
            self.spans.push(Span { bytes: end..end, next_turn });
        }
    }

    /// Appends, for each token, whether any of its text is generated. Offsets are in bytes.
    pub fn mask(&self, spec: &Spec, ids: &[u32], offsets: &[[u32; 2]], mask: &mut Vec<bool>) {
        let first_token = mask.len();
        mask.resize(first_token + ids.len(), false);
        let mask = &mut mask[first_token..];
        let ending_after = |byte: usize| offsets.partition_point(|&[_, end]| end as usize <= byte);
        for Span { bytes, next_turn } in &self.spans {
            let from = ending_after(bytes.start);
            let to = match *next_turn {
                None => offsets.partition_point(|&[start, _]| (start as usize) < bytes.end),
                Some(byte) => {
                    let at = ending_after(byte);
                    let is_there =
                        offsets.get(at).is_some_and(|&[start, _]| start as usize <= byte);
                    if is_there && spec.added_tokens.get(ids[at]).is_some() { at + 1 } else { from }
                }
            };
            mask[from..to.max(from)].fill(true);
        }
    }
}

fn undecidable(why: impl std::fmt::Display) -> Error {
    Error::Template(format!(
        "the chat template does not show which tokens are the assistant's: {why}. \
         Put them between {{% generation %}} and {{% endgeneration %}} in it"
    ))
}

/// Whether a byte comes from one of the assistant's replies.
fn is_said(origin: Origin) -> bool {
    origin.has(Origin::ASSISTANT) & !origin.has(Origin::PROMPT)
}

fn is_prompt(origin: Origin) -> bool {
    origin.has(Origin::PROMPT)
}

/// The first byte in `range` that is `wanted`, or else the range's end.
fn first(text: &Text, range: Range<usize>, wanted: impl Fn(Origin) -> bool) -> usize {
    // A block is tested without a branch, and so with vector instructions.
    const BLOCK: usize = 64;
    let has_none = |block: &&[Origin]| !block.iter().fold(false, |any, &each| any | wanted(each));
    let origins = &text.origins()[range.clone()];
    let passed = BLOCK * origins.chunks_exact(BLOCK).take_while(has_none).count();
    let found = origins[passed..].iter().position(|&origin| wanted(origin));
    found.map_or(range.end, |at| range.start + passed + at)
}

/// The byte after the last one in `range` that is `wanted`, or else the range's start.
fn after_last(text: &Text, range: Range<usize>, wanted: impl Fn(Origin) -> bool) -> usize {
    let found = text.origins()[range.clone()].iter().rposition(|&origin| wanted(origin));
    range.start + found.map_or(0, |at| at + 1)
}

/// The longest stretches of `range` in which every byte is `wanted`.
fn runs(text: &Text, range: Range<usize>, wanted: impl Fn(Origin) -> bool) -> Vec<Range<usize>> {
    let mut end = range.start;
    let next = || {
        let start = first(text, end..range.end, &wanted);
        end = first(text, start..range.end, |origin| !wanted(origin));
        (start < end).then_some(start..end)
    };
    std::iter::from_fn(next).collect()
}

/// The length of what both texts start with, short of a tag or a word that they spell differently.
fn shared_start(a: &str, b: &str) -> usize {
    let same = a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count();
    if same == a.len().min(b.len()) {
        return same;
    }
    let same = (0..=same).rfind(|&at| a.is_char_boundary(at)).unwrap_or(0);
    let word = a[..same].rsplit(|c: char| c.is_whitespace() || ">]".contains(c)).next();
    let word = word.unwrap_or_default();
    let goes_on = |text: &str| text[same..].starts_with(char::is_alphanumeric);
    match word.rfind(['<', '[']) {
        Some(tag) => same - word.len() + tag,
        None if goes_on(a) && goes_on(b) => a[..same].trim_end_matches(char::is_alphanumeric).len(),
        None => same,
    }
}
