//! Which of a speech model's ids spell its text.

use std::mem;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use tokenloom_engine::Tokenizer;

use crate::Config;
use crate::keys::whisper::{NO_TIMESTAMPS, START};

/// Our own key in a config, which stands in for a class that a saved folder does not name.
pub const KEY: &str = "speech_output";

/// Opens the earlier text that Whisper is given to go on from.
const PROMPT: &str = "<|startofprev|>";
/// Whisper hears 30 seconds at a time, and has a timestamp for each tick of them.
const WINDOW_TICKS: i64 = 1500;
const HUNDREDTHS_PER_TICK: i64 = 2;

/// What a speech model gives.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Speech {
    /// An id for each frame of audio, as in CTC.
    Frames,
    /// Text between timestamps, perhaps after a prompt, as Whisper does.
    Transcript,
}

/// Some of a transcript, and the timestamp after it.
#[derive(Debug)]
pub struct Segment {
    /// The ids of its text.
    pub ids: Vec<i64>,
    /// Such as `<|31.50|>`, from the start of the recording. Empty for the last segment.
    pub timestamp: String,
}

impl Config {
    pub(crate) fn speech(&self) -> Option<Speech> {
        self.written_speech.or_else(|| self.known_class().adds.speech)
    }

    /// Whether ids are to go through [`Self::spoken`] before they are decoded.
    pub fn is_speech(&self) -> bool {
        self.speech().is_some()
    }

    /// Those of `ids` that spell the text. Of frames, that is one of each run, and no padding. Of a
    /// transcript, it is all but the timestamps, and its prompt goes where special tokens do.
    pub fn spoken(&self, tokenizer: &Tokenizer, ids: Vec<i64>, skip_special: bool) -> Vec<i64> {
        let segments = self.segments(tokenizer, ids, skip_special);
        segments.into_iter().flat_map(|segment| segment.ids).collect()
    }

    /// The same, divided at the timestamps.
    pub fn segments(
        &self,
        tokenizer: &Tokenizer,
        mut ids: Vec<i64>,
        skip_special: bool,
    ) -> Vec<Segment> {
        let id_of = |token: &str| tokenizer.token_to_id(token).map(i64::from);
        let mut timestamps = 0..0;
        match self.speech() {
            None => {}
            Some(Speech::Frames) => {
                let blank = self.named_tokens.get("pad_token").and_then(|token| id_of(token));
                ids.dedup();
                ids.retain(|&id| Some(id) != blank);
            }
            Some(Speech::Transcript) => {
                if skip_special && ids.first().copied() == id_of(PROMPT) {
                    let start = ids.iter().position(|&id| Some(id) == id_of(START));
                    ids.drain(..start.unwrap_or(ids.len()));
                }
                timestamps = timestamp_ids(tokenizer).unwrap_or(timestamps);
            }
        }
        divide(&ids, timestamps)
    }
}

/// They follow the token that switches them off. Older vocabularies leave their ids empty.
fn timestamp_ids(tokenizer: &Tokenizer) -> Option<Range<i64>> {
    let first = tokenizer.token_to_id(NO_TIMESTAMPS)?.checked_add(1)?;
    let is_timed = tokenizer.id_to_token(first).is_none_or(|token| token == spelled(0));
    is_timed.then(|| i64::from(first)..i64::from(first) + WINDOW_TICKS + 1)
}

fn spelled(ticks: i64) -> String {
    let hundredths = ticks * HUNDREDTHS_PER_TICK;
    format!("<|{}.{:02}|>", hundredths / 100, hundredths % 100)
}

/// Each window of a long recording counts time from its own start.
fn divide(ids: &[i64], timestamps: Range<i64>) -> Vec<Segment> {
    let (mut segments, mut text) = (Vec::<Segment>::new(), Vec::new());
    let (mut window_start, mut last_tick, mut tick_before) = (0, 0, 0);
    for (index, &id) in ids.iter().enumerate() {
        if !timestamps.contains(&id) {
            text.push(id);
            continue;
        }
        let ticks = id - timestamps.start;
        if ticks < last_tick {
            if ids[..index].iter().rev().take(2).all(|id| timestamps.contains(id)) {
                // The window ended as new speech began, which the next one hears again.
                text = segments.pop().map_or(text, |begun| begun.ids);
                last_tick = tick_before;
                window_start += last_tick;
            } else {
                window_start += WINDOW_TICKS;
            }
        }
        (tick_before, last_tick) = (last_tick, ticks);
        let timestamp = spelled(window_start + ticks);
        segments.push(Segment { ids: mem::take(&mut text), timestamp });
    }
    segments.push(Segment { ids: text, timestamp: String::new() });
    segments
}
