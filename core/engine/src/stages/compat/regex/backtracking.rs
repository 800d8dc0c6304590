//! Oniguruma, for the patterns that no automaton stands for, stopped when it has done too much.
//!
//! A step is one checkpoint, or other work that takes about as long. A search earns steps as it
//! advances through its text, so a pattern that is stuck fails early even in a long one.
#![expect(unsafe_code, reason = "the safe wrapper has no callouts")]

use std::ffi::{c_int, c_void};
use std::ops::Range;

use onig::{MatchParam, Region, SearchOptions};
use onig_sys::OnigCalloutArgs;

use super::OverBudget;
use super::checkpoints::{Checkpointed, REFERENCE_LETTER};
use crate::limits::{MAX_BACKTRACKING, MAX_STEPS_FOR_SIZE};
use crate::{Error, Result};

/// How many bytes a loop may take in one step.
const LOOPED_PER_STEP: u64 = 4;
/// How many characters may be compared, or groups cleared, in one step.
const COMPARED_PER_STEP: u64 = 32;
/// How many checkpoints' data Oniguruma may clear in one step, as it does before each search.
const CLEARED_PER_STEP: u64 = 8;
/// The steps for each byte that are given in advance, since one match may take all the text.
const ADVANCE: u64 = 16;
/// A larger advance for the first bytes, since an innocent pattern may be quadratic in one word.
const SHORT_ADVANCE: u64 = 512;
const SHORT: u64 = 1 << 13;
/// The entries that Oniguruma's stack may have for any text, and for each of its bytes.
const BASE_STACK: u64 = 1 << 20;
const STACK_PER_BYTE: u64 = 4;

pub struct Backtracker {
    regex: onig::Regex,
    checkpoints: u64,
    /// The steps that one checkpoint stands for.
    weight: u64,
    has_segments: bool,
    /// The number of patterns that share a budget, with this one.
    sharers: u64,
}

impl Backtracker {
    pub fn new(source: &str) -> Result<Self, onig::Error> {
        let Checkpointed { source, checkpoints, unseen, has_segments } = Checkpointed::new(source);
        let regex = onig::Regex::new(&source)?;
        let weight = 1 + unseen.saturating_add(regex.captures_len()) as u64 / COMPARED_PER_STEP;
        Ok(Self { regex, checkpoints: checkpoints as u64, weight, has_segments, sharers: 1 })
    }

    pub fn share_among(&mut self, patterns: usize) {
        self.sharers = patterns as u64;
    }

    pub fn search<'a>(&'a self, text: &'a str) -> Search<'a> {
        let places = text.len() as u64 + 1;
        // Trying each part of the pattern twice at each place is no backtracking to speak of.
        let for_size = (2 * self.checkpoints).min(MAX_STEPS_FOR_SIZE);
        let (flags, spent) = if self.has_segments { flag_runs(text) } else { (0, 0) };
        let meter = Meter {
            text: text.as_ptr().addr(),
            advance: for_size + ADVANCE * places + SHORT_ADVANCE * places.min(SHORT) / self.sharers,
            per_byte: for_size + MAX_BACKTRACKING / self.sharers,
            weight: self.weight + flags / LOOPED_PER_STEP,
            groups: self.regex.captures_len() as u64,
            spent,
            ..Meter::default()
        };
        Search { backtracker: self, text, meter, region: Region::new() }
    }
}

/// To find where a flag ends, Oniguruma counts all the regional indicators before it. This gives
/// their longest run, and the steps that one pass over all of them takes.
fn flag_runs(text: &str) -> (u64, u64) {
    let runs = text.split(|c| !('🇦'..='🇿').contains(&c)).map(|run| run.len() as u64 / 4);
    runs.fold((0, 0), |(longest, steps), run| (longest.max(run), steps + run * run / 8))
}

/// The searches of one text.
pub struct Search<'a> {
    backtracker: &'a Backtracker,
    text: &'a str,
    meter: Meter,
    region: Region,
}

impl Search<'_> {
    /// The first match from `from` on.
    pub fn find(&mut self, from: usize) -> Result<Option<Range<usize>>> {
        let Self { backtracker: Backtracker { regex, checkpoints, .. }, text, meter, region } =
            self;
        let (len, mut limits) = (text.len(), MatchParam::default());
        meter.spent += *checkpoints / CLEARED_PER_STEP;
        let stack = BASE_STACK + STACK_PER_BYTE * len as u64;
        limits.set_match_stack_limit(stack.try_into().unwrap_or(u32::MAX));
        // Oniguruma's own limit is the same for any text, so a long one would meet it.
        let retries = (meter.advance + meter.per_byte * len as u64).saturating_mul(meter.weight);
        limits.set_retry_limit_in_match((BASE_STACK + retries).try_into().unwrap_or(u32::MAX));
        // SAFETY: these store two pointers in `limits`, which only the search below reads. Nothing
        // else touches the meter until that returns.
        unsafe {
            let meter = std::ptr::from_mut(meter).cast();
            onig_sys::onig_set_progress_callout_of_match_param(limits.as_raw(), Some(checkpoint));
            onig_sys::onig_set_callout_user_data_of_match_param(limits.as_raw(), meter);
        }
        let options = SearchOptions::SEARCH_OPTION_NONE;
        let failed = |cause: &str| Error::Encode(format!("a regular expression failed: {cause}"));
        match regex.search_with_param(*text, from, len, options, Some(region), limits) {
            Ok(found) => match found.and_then(|_| region.pos(0)) {
                Some((start, end)) if text.get(start..end).is_none() => {
                    Err(failed("it split a character"))
                }
                found => Ok(found.map(|(start, end)| start..end)),
            },
            Err(error) => Err(match error.code() {
                onig_sys::ONIGERR_MATCH_STACK_LIMIT_OVER | SPENT => OverBudget.error(),
                _ => failed(error.description()),
            }),
        }
    }
}

/// The error with which a checkpoint ends a search.
const SPENT: c_int = onig_sys::ONIGERR_RETRY_LIMIT_IN_MATCH_OVER;

/// Counts the steps of all the searches of one text. Places are in bytes.
#[derive(Default)]
struct Meter {
    /// The text's address.
    text: usize,
    advance: u64,
    per_byte: u64,
    weight: u64,
    groups: u64,
    spent: u64,
    /// Where the present attempt started, and where its last checkpoint was.
    start: u64,
    at: u64,
    /// The text that its checkpoints have been in, which holds all that it has captured.
    reach: Range<u64>,
}

impl Meter {
    /// Whether the search may go on from a checkpoint.
    fn pass(&mut self, start: u64, at: u64, is_before_reference: bool) -> bool {
        if start != self.start {
            (self.start, self.at, self.reach) = (start, start, start..start);
        }
        self.reach = self.reach.start.min(at)..self.reach.end.max(at);
        self.spent += self.weight + self.at.abs_diff(at) / LOOPED_PER_STEP;
        if is_before_reference {
            // Any number of groups may have the name that it refers to.
            self.spent += self.groups * (self.reach.end - self.reach.start) / COMPARED_PER_STEP;
        }
        self.at = at;
        self.spent <= self.advance + self.per_byte * start
    }
}

unsafe extern "C" fn checkpoint(arguments: *mut OnigCalloutArgs, meter: *mut c_void) -> c_int {
    // SAFETY: `meter` is what `find` passed, and `arguments` is valid during this call. Contents
    // are null, or end with a zero byte.
    let (meter, places, letter) = unsafe {
        let start = onig_sys::onig_get_start_by_callout_args(arguments);
        let at = onig_sys::onig_get_current_by_callout_args(arguments);
        let letter = onig_sys::onig_get_contents_by_callout_args(arguments).as_ref();
        (&mut *meter.cast::<Meter>(), [start, at], letter)
    };
    let [start, at] = places.map(|place| (place.addr() - meter.text) as u64);
    if meter.pass(start, at, letter == Some(&REFERENCE_LETTER)) { 0 } else { SPENT }
}
