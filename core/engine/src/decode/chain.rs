//! Any chain of decoder steps, run incrementally.
//!
//! Each step maps a list of tokens to another. The last token of a list may be open, with more of
//! it to come, as all the text is after `Fuse`. A step passes on what it is sure of and holds the
//! rest, so the work is linear however the input is divided.

use std::iter::repeat_n;
use std::mem::{swap, take};

use super::sentencepiece;
use super::step::{MOST_STREAMED, Step, fallback_byte, replace, unspell};
use super::utf8::{self, Damage};
use crate::Result;
use crate::limits::Growth;

/// Tokens end to end. Text after the last end is the start, or the middle, of an open token.
#[derive(Clone, Default)]
pub(super) struct TokenTexts {
    text: String,
    ends: Vec<usize>,
}

impl TokenTexts {
    /// Adds text to the open token, and ends it if `closed`.
    #[inline]
    pub(super) fn push(&mut self, text: &str, closed: bool) {
        self.text.push_str(text);
        if closed {
            self.ends.push(self.text.len());
        }
    }

    fn clear(&mut self) {
        self.text.clear();
        self.ends.clear();
    }
}

/// The state of each step, and the tokens on their way between two.
#[derive(Clone, Default)]
pub(super) struct Chain {
    /// What the next run takes.
    pub(super) input: TokenTexts,
    output: TokenTexts,
    states: Vec<State>,
    /// The size of all the input so far, any of which a step may still hold.
    taken: usize,
}

impl Chain {
    /// Runs the input through `steps`, and appends the text that comes out. The `last` input ends
    /// with a whole token.
    pub(super) fn run(&mut self, steps: &[Step], last: bool, out: &mut String) -> Result<()> {
        let Self { input, output, states, taken } = self;
        *taken = taken.saturating_add(input.text.len() + input.ends.len());
        let growth = Growth::of(*taken);
        states.resize_with(steps.len(), State::default);
        for (step, state) in steps.iter().zip(states) {
            output.clear();
            let mut start = 0;
            for &end in &input.ends {
                state.take(step, &input.text[start..end], true, growth, output)?;
                growth.check(output.text.len())?;
                start = end;
            }
            if start < input.text.len() {
                state.take(step, &input.text[start..], false, growth, output)?;
            }
            if last {
                state.finish(step, output);
            }
            growth.check(output.text.len())?;
            swap(input, output);
        }
        out.push_str(&input.text);
        input.clear();
        Ok(())
    }
}

/// What one step remembers.
#[derive(Clone, Default)]
struct State {
    /// Whether a token has ended.
    past_first: bool,
    /// The part of the open token that has not been passed on.
    held: String,
    /// `Bpe`: the last token from its first suffix on. `Ctc`: the last token. `ReplaceRegex`: the
    /// end of what it has seen of the open token.
    previous: String,
    /// `ByteLevel`, `ByteFallback` and `SentencePiece`: the start of a character.
    bytes: Vec<u8>,
    /// `ByteFallback`: whether it has a token open. `Strip`: whether the token's start is behind.
    /// `SentencePiece`: whether the text's is.
    inside: bool,
    /// `Strip`: the characters dropped from the start, and then those that may be the end.
    count: usize,
}

impl State {
    /// Takes more of a token, which ends here if `closed`.
    fn take(
        &mut self,
        step: &Step,
        text: &str,
        closed: bool,
        growth: Growth,
        out: &mut TokenTexts,
    ) -> Result<()> {
        match *step {
            Step::Fuse => out.push(text, false),
            Step::Metaspace { .. } => {
                step.rewrite(text, !self.past_first, &mut out.text)?;
                out.push("", closed);
            }
            Step::Strip { content, start, stop } => {
                self.strip(text, closed, content, [start, stop], out)
            }
            Step::ReplaceText { text: ref pattern, ref with }
                if !closed && pattern.len() <= MOST_STREAMED =>
            {
                self.held.push_str(text);
                step.check_growth(&self.held, growth)?;
                let sure = self.held.len() - possible_start(&self.held, pattern);
                replace(self.held.drain(..sure).as_str(), pattern, with, &mut out.text);
            }
            Step::ReplaceRegex { ref regex, ref with, context: Some(context) }
                if !closed || !self.previous.is_empty() =>
            {
                let passed_on = regex.replace_all(&self.previous, with)?.len();
                self.previous.push_str(text);
                step.check_growth(&self.previous, growth)?;
                out.push(&regex.replace_all(&self.previous, with)?[passed_on..], closed);
                let unneeded = self.previous.len().saturating_sub(if closed { 0 } else { context });
                self.previous.drain(..self.previous.floor_char_boundary(unneeded));
            }
            Step::Denormalize(ref rules) if !closed => {
                self.held.push_str(text);
                let sure = self.held.drain(..rules.settled_len(&self.held));
                step.rewrite(sure.as_str(), false, &mut out.text)?;
            }
            _ if !closed => self.held.push_str(text),
            _ => {
                let token =
                    if self.held.is_empty() { text } else { &(take(&mut self.held) + text) };
                step.check_growth(token, growth)?;
                self.take_whole(step, token, out)?;
            }
        }
        self.past_first |= closed;
        Ok(())
    }

    fn take_whole(&mut self, step: &Step, token: &str, out: &mut TokenTexts) -> Result<()> {
        match step {
            // A suffix becomes a space unless its token is the last, which only the next can tell.
            Step::Bpe { suffix } => {
                if self.past_first {
                    step.rewrite(&self.previous, false, &mut out.text)?;
                    out.push("", true);
                }
                // Setting up a search takes as long as the suffix is.
                let found = (suffix.len() <= token.len()).then(|| token.find(suffix.as_str()));
                let (sure, rest) = token.split_at(found.flatten().unwrap_or(token.len()));
                out.push(sure, false);
                rest.clone_into(&mut self.previous);
            }
            Step::ByteFallback => {
                let byte = fallback_byte(token);
                self.bytes.extend(byte);
                self.pass_fallback_bytes(byte.is_none(), out);
                if byte.is_none() {
                    out.push(token, true);
                }
            }
            Step::ByteLevel => {
                unspell(token, &mut self.bytes);
                utf8::drain(&mut self.bytes, Damage::PerCharacter, false, |t, _| {
                    out.push(t, false)
                });
            }
            Step::SentencePiece(decoder) => {
                sentencepiece::append(decoder, token, &mut self.inside, &mut self.bytes);
                utf8::drain(&mut self.bytes, Damage::PerByte, false, |t, _| out.push(t, false));
            }
            Step::Ctc { .. } if self.past_first && token == self.previous => {}
            Step::Ctc { .. } => {
                let start = out.text.len();
                step.rewrite(token, false, &mut out.text)?;
                out.push("", out.text.len() > start);
                token.clone_into(&mut self.previous);
            }
            _ => {
                step.rewrite(token, !self.past_first, &mut out.text)?;
                out.push("", true);
            }
        }
        Ok(())
    }

    /// Passes on all that is held, since no token follows.
    fn finish(&mut self, step: &Step, out: &mut TokenTexts) {
        match step {
            Step::Bpe { suffix } => {
                replace(&self.previous, suffix, "", &mut out.text);
                out.push("", self.past_first);
            }
            Step::ByteFallback => self.pass_fallback_bytes(true, out),
            Step::ByteLevel | Step::Fuse => {
                utf8::drain(&mut self.bytes, Damage::PerCharacter, true, |t, _| out.push(t, false));
                out.push("", true);
            }
            Step::SentencePiece(_) => {
                utf8::drain(&mut self.bytes, Damage::PerByte, true, |t, _| out.push(t, false));
                out.push("", true);
            }
            _ => {}
        }
    }

    /// In a run of byte tokens, each stretch of text is one token and each stray byte another.
    fn pass_fallback_bytes(&mut self, run_ends: bool, out: &mut TokenTexts) {
        utf8::drain(&mut self.bytes, Damage::PerByte, run_ends, |text, is_stray| {
            out.push("", is_stray && take(&mut self.inside));
            out.push(text, is_stray);
            self.inside |= !is_stray && !text.is_empty();
        });
        out.push("", run_ends && take(&mut self.inside));
    }

    fn strip(
        &mut self,
        mut text: &str,
        closed: bool,
        c: char,
        most: [usize; 2],
        out: &mut TokenTexts,
    ) {
        while !self.inside && !text.is_empty() {
            match text.strip_prefix(c).filter(|_| self.count < most[0]) {
                Some(rest) => (text, self.count) = (rest, self.count + 1),
                None => (self.inside, self.count) = (true, 0),
            }
        }
        if most[1] == 0 {
            out.text.push_str(text);
        } else if self.inside {
            let body = text.trim_end_matches(c);
            if !body.is_empty() {
                out.text.extend(repeat_n(c, take(&mut self.count)).chain(body.chars()));
            }
            let trailing = self.count + (text.len() - body.len()) / c.len_utf8();
            self.count = trailing.min(most[1]);
            out.text.extend(repeat_n(c, trailing - self.count));
        }
        if closed {
            out.push("", true);
            (self.inside, self.count) = (false, 0);
        }
    }
}

/// The length of the end of `text`, after its last match, that more text could make a match of.
fn possible_start(text: &str, pattern: &str) -> usize {
    let rest = text.split(pattern).last().unwrap_or_default().as_bytes();
    let mut lens = (1..pattern.len().min(rest.len() + 1)).rev();
    lens.find(|&len| rest.ends_with(&pattern.as_bytes()[..len])).unwrap_or(0)
}
