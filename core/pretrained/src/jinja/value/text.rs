//! Strings in which each byte knows who wrote it.

use std::ops::{BitOr, Deref, Range};
use std::rc::Rc;

use crate::Result;
use crate::jinja::budget::{self, Held};

/// What a text takes beside its bytes, and the steps that its allocations are worth.
const OVERHEAD: usize = 128;
const ALLOCATION_STEPS: usize = 3;

/// Where some bytes came from: a set of flags. A character that is made from another, as by `upper`
/// or an escape, has that one's origin.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Origin(u8);

impl Origin {
    /// The template, or a value that it may build control tokens from.
    pub const TEMPLATE: Self = Self(0);
    /// A message of the assistant's.
    pub const ASSISTANT: Self = Self(1);
    /// Any other part of the conversation.
    pub const USER: Self = Self(2);
    /// Added to what passes through a `generation` block.
    pub const GENERATION: Self = Self(4);
    /// Added to what a message holds, unless the assistant is to generate that.
    pub const PROMPT: Self = Self(8);
    /// Added to what a loop writes while its item is a reply of the assistant's.
    pub const REPLY_TURN: Self = Self(16);
    /// Added to what a loop writes while its item is any other message.
    pub const PROMPT_TURN: Self = Self(32);
    /// Added to the first byte of either kind of turn.
    pub const TURN_START: Self = Self(64);

    /// Whether this has any of the flags of `other`.
    pub fn has(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// All the flags of `origins`.
    pub fn union(origins: &[Self]) -> Self {
        origins.iter().copied().fold(Self::TEMPLATE, Self::bitor)
    }
}

impl BitOr for Origin {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// A string, with an origin for each byte. Copies share the bytes.
#[derive(Clone, Debug)]
pub struct Text {
    content: Rc<Writer>,
    /// Whether this is Jinja's `Markup`, which `safe` and `escape` give.
    pub(in crate::jinja) is_markup: bool,
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.content.string
    }
}

impl Text {
    /// `string`, all from one origin.
    pub fn new(string: &str, origin: Origin) -> Result<Self> {
        let mut writer = Writer::default();
        writer.push_from(string, origin)?;
        writer.finish()
    }

    /// The origin of each byte.
    pub fn origins(&self) -> &[Origin] {
        &self.content.origins
    }

    /// The same text, as markup or not.
    pub(in crate::jinja) fn with_markup(self, is_markup: bool) -> Self {
        Self { is_markup, ..self }
    }

    /// The same text, with `flag` added to each origin.
    pub(in crate::jinja) fn flagged(self, flag: Origin) -> Result<Self> {
        let mut writer = self.into_writer()?;
        budget::scan(&writer.string)?;
        writer.origins.iter_mut().for_each(|origin| *origin = *origin | flag);
        writer.finish()
    }

    /// A copy of `part`, which must be a slice of this text.
    pub fn part(&self, part: &str) -> Result<Self> {
        if part.len() == self.len() {
            return Ok(self.clone());
        }
        let mut writer = Writer::default();
        writer.push_part(self, part)?;
        Ok(writer.finish()?.with_markup(self.is_markup))
    }

    /// A writer that goes on from this text, in place if no one else has it.
    pub(in crate::jinja) fn into_writer(self) -> Result<Writer> {
        Rc::try_unwrap(self.content).or_else(|content| {
            let mut writer = Writer::default();
            writer.push(&Self { content, is_markup: false })?;
            Ok(writer)
        })
    }

    /// This text and then `more`, in place if no one else has this one.
    pub(in crate::jinja) fn followed_by(mut self, more: &Self) -> Result<Self> {
        if let Some(writer) = Rc::get_mut(&mut self.content) {
            return writer.push(more).map(|()| self.with_markup(false));
        }
        let mut writer = Writer::with_room(self.len() + more.len())?;
        writer.push(&self)?;
        writer.push(more)?;
        writer.finish()
    }

    /// A copy with each character, which comes with its position, replaced by what `rewrite` writes.
    pub(in crate::jinja) fn rewritten(
        &self,
        mut rewrite: impl FnMut(usize, char, &mut String) -> Result<()>,
    ) -> Result<Self> {
        budget::spend(self.len())?;
        let (mut writer, mut replacement, mut kept_from) = (Writer::default(), String::new(), 0);
        for (at, c) in self.char_indices() {
            replacement.clear();
            rewrite(at, c, &mut replacement)?;
            if !replacement.chars().eq([c]) {
                writer.push_part(self, &self[kept_from..at])?;
                writer.push_from(&replacement, self.origins()[at])?;
                kept_from = at + c.len_utf8();
            }
        }
        writer.push_part(self, &self[kept_from..])?;
        writer.finish()
    }

    /// Where `part`, which must be a slice of this text, lies in it.
    pub(in crate::jinja) fn range_of(&self, part: &str) -> Range<usize> {
        let start = part.as_ptr().addr() - self.as_ptr().addr();
        start..start + part.len()
    }
}

/// A text that is being written. It pays for each piece before it takes it.
#[derive(Debug, Default)]
pub struct Writer {
    string: String,
    origins: Vec<Origin>,
    held: Held,
}

impl Writer {
    /// A writer for `bytes`, and for the few short pieces that usually follow.
    fn with_room(bytes: usize) -> Result<Self> {
        const SPARE: usize = 48;
        let mut held = Held::default();
        held.grow(2 * SPARE)?;
        let room = bytes.min(1 << 16) + SPARE;
        Ok(Self { string: String::with_capacity(room), origins: Vec::with_capacity(room), held })
    }

    fn pay(&mut self, bytes: usize) -> Result<()> {
        budget::check_text(self.string.len().saturating_add(bytes))?;
        self.held.grow(bytes.saturating_mul(2))
    }

    pub fn push(&mut self, text: &Text) -> Result<()> {
        self.push_part(text, text)
    }

    /// Appends `part`, which must be a slice of `text`.
    pub fn push_part(&mut self, text: &Text, part: &str) -> Result<()> {
        self.pay(part.len())?;
        self.string.push_str(part);
        self.origins.extend_from_slice(&text.origins()[text.range_of(part)]);
        Ok(())
    }

    /// Appends what the template itself writes.
    pub fn push_str(&mut self, string: &str) -> Result<()> {
        self.push_from(string, Origin::TEMPLATE)
    }

    fn push_from(&mut self, string: &str, origin: Origin) -> Result<()> {
        self.pay(string.len())?;
        self.string.push_str(string);
        self.origins.resize(self.string.len(), origin);
        Ok(())
    }

    pub fn push_repeated(&mut self, text: &Text, times: usize) -> Result<()> {
        let bytes = text.len().saturating_mul(times);
        self.pay(bytes)?;
        if bytes > 0 {
            self.string.push_str(&text.repeat(times));
            self.origins.extend(text.origins().repeat(times));
        }
        Ok(())
    }

    /// The number of bytes so far.
    pub fn len(&self) -> usize {
        self.string.len()
    }

    /// Flags all from `start` on as one `turn`, whatever turns its pieces were written in.
    pub fn mark_turn(&mut self, start: usize, turn: Origin) -> Result<()> {
        budget::scan(&self.string[start..])?;
        let earlier = Origin::REPLY_TURN | Origin::PROMPT_TURN | Origin::TURN_START;
        let origins = &mut self.origins[start..];
        origins.iter_mut().for_each(|origin| *origin = Origin(origin.0 & !earlier.0) | turn);
        if let Some(first) = origins.first_mut() {
            *first = *first | Origin::TURN_START;
        }
        Ok(())
    }

    /// Adds `flag` to all from `start` on, if any of that has it.
    pub fn spread(&mut self, start: usize, flag: Origin) -> Result<()> {
        budget::scan(&self.string[start..])?;
        let origins = &mut self.origins[start..];
        if Origin::union(origins).has(flag) {
            origins.iter_mut().for_each(|origin| *origin = *origin | flag);
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Text> {
        budget::spend(ALLOCATION_STEPS)?;
        self.held.grow(OVERHEAD)?;
        Ok(Text { content: Rc::new(self), is_markup: false })
    }
}
