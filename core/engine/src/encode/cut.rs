//! Where a long text can be cut into parts that give the same tokens as the whole.
//!
//! Parts can go to different threads, keep copies small, and let truncation stop early. A cut is
//! made only among letters that no stage treats specially, so that no stage can tell.

use std::iter::successors;
use std::ops::Range;

use super::finder::{Route, WordFinder};
use super::plan::Plan;
use crate::stages::added::Matcher;
use crate::stages::normalize::Step;
use crate::stages::split::Splitter;
use crate::stages::split::class::{Classes, LETTER};
use crate::text::utf8::{char_at, char_before};

/// How far to look for a cut between two letters, in characters.
const REACH: usize = 256;

/// The bytes at the ends of a letter, as it is written and as it is normalized.
#[derive(Clone, Copy)]
struct Letter {
    first: [u8; 2],
    last: [u8; 2],
}

impl Letter {
    /// `None` unless `c` becomes one letter, whatever lies around it.
    fn new(plan: &Plan, c: char) -> Option<Self> {
        let settled = plan.settle(c).filter(|&c| Classes::get().is(c, LETTER))?;
        let byte = |c: char, at: usize| c.encode_utf8(&mut [0; 4]).as_bytes()[at];
        let both = [c, settled];
        Some(Self {
            first: both.map(|c| byte(c, 0)),
            last: both.map(|c| byte(c, c.len_utf8() - 1)),
        })
    }
}

/// Finds the cuts that the stages ahead of the model cannot notice.
#[derive(Clone, Copy)]
pub struct Cutter<'a>(pub &'a WordFinder);

impl<'a> Cutter<'a> {
    /// Every place in `text`, in order.
    pub fn all(self, text: &str) -> Vec<usize> {
        let Route::Fast(plan) = &self.0.route else { return Vec::new() };
        let between = |from: usize| self.cut_between_letters(plan, text, from);
        let before = |from: usize| self.cut_before_space(plan, text, from + 1);
        let mut cuts = Vec::from_iter(successors(between(0), |&at| between(at)));
        cuts.extend(successors(before(0), |&at| before(at)));
        cuts.sort_unstable();
        cuts
    }

    /// An early place, from `from` on, where `text` can be cut.
    pub fn cut(self, text: &str, from: usize) -> Option<usize> {
        if self.0.needs_context { None } else { self.end_of_start(text, from) }
    }

    /// The same, if only the part before it is wanted.
    pub fn end_of_start(self, text: &str, from: usize) -> Option<usize> {
        let Route::Fast(plan) = &self.0.route else { return None };
        self.cut_between_letters(plan, text, from)
            .or_else(|| self.cut_before_space(plan, text, from))
    }

    fn cut_before_space(self, plan: &Plan, text: &str, from: usize) -> Option<usize> {
        let (text, from) = (text.as_bytes(), from.max(1));
        let is_cut = |&at: &usize| {
            let after = || Letter::new(plan, char_at(text, at + 1).0);
            Letter::new(plan, char_before(text, at).0).is_some_and(|Letter { last, .. }| {
                after().is_some()
                    && self.all_matchers(last, Matcher::ignores_space_after)
                    && plan.splitter.cuts_after(last[1])
            })
        };
        let inner = text.get(from..text.len().saturating_sub(1));
        let inner = inner.filter(|_| plan.settle(' ') == Some(' '))?;
        memchr::memchr_iter(b' ', inner).map(|at| from + at).find(is_cut)
    }

    /// For scripts without spaces, where no merge joins two letters. A further letter on each side
    /// keeps combining marks away from them.
    fn cut_between_letters(self, plan: &Plan, text: &str, from: usize) -> Option<usize> {
        let Splitter::Unjoinable(junctions) = &plan.splitter else { return None };
        let start = text.ceil_char_boundary(from);
        let mut window = [(0, None); 4];
        text[start..].char_indices().take(REACH).find_map(|(at, c)| {
            window = [window[1], window[2], window[3], (start + at, Letter::new(plan, c))];
            let [(_, Some(_)), (_, Some(left)), (at, Some(right)), (_, Some(_))] = window else {
                return None;
            };
            let is_cut = !junctions.may_join_bytes(left.last[1], right.first[1])
                && [left.last, right.first]
                    .into_iter()
                    .all(|bytes| self.all_matchers(bytes, Matcher::lacks));
            is_cut.then_some(at)
        })
    }

    /// Whether `test` holds for each matcher, with a byte of the text that it searches.
    fn all_matchers(self, [raw, normalized]: [u8; 2], test: fn(&Matcher, u8) -> bool) -> bool {
        self.0.raw.iter().all(|matcher| test(matcher, raw))
            && self.0.normalized.iter().all(|matcher| test(matcher, normalized))
    }

    /// Whether a cut could change the offsets of `text`, though never its ids.
    pub fn may_shift_offsets(self, text: &str) -> bool {
        let Route::Fast(plan) = &self.0.route else { return false };
        plan.steps
            .iter()
            .any(|step| matches!(step, Step::Charwise(step) if step.may_shift_offsets(text)))
    }

    /// The parts of `text`, each `size` bytes or a little more where it can be cut.
    pub fn parts(self, text: &'a str, size: usize) -> impl Iterator<Item = Range<usize>> + 'a {
        let part = move |start: usize| {
            let is_long = text.len() - start > size + size / 2;
            start..is_long.then(|| self.cut(text, start + size)).flatten().unwrap_or(text.len())
        };
        successors(Some(part(0)), move |last| (last.end < text.len()).then(|| part(last.end)))
    }
}
