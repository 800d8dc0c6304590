//! Runs a DFA from each place in a text.
//!
//! That alone would be quadratic wherever an attempt reads far past its match, as `a*b` does on a
//! run of `a`. So, as in Reps's "maximal-munch" tokenization, a search remembers its dead ends:
//! the states from which, at some place, no match came. It does so only at every 64th byte, and
//! only in long attempts, so ordinary words pay nothing.

use std::hint::select_unpredictable;
use std::ops::Range;

use foldhash::HashSet;

use super::OverBudget;
use super::dfa::{Cell, DEAD, Dfa, Table, Test};
use super::parser::Direction;
use crate::limits::MAX_DEAD_ENDS;

/// The bytes between two places where dead ends are noted.
const SPACING: usize = 64;
/// The bytes that an attempt reads before it looks for any.
const HEAD_START: usize = 16;
/// The dead ends that any text may have, however short it is.
const FREE_DEAD_ENDS: usize = 1 << 16;
/// The most bytes whose matches are found at once.
const WINDOW: usize = 128;
const NO_MATCH: usize = usize::MAX;

/// A place in the text, and a row of the table.
type Visit = [u32; 2];

/// The searches of one text.
pub struct Search<'a> {
    dfa: &'a Dfa,
    text: &'a [u8],
    /// Where the present search started.
    from: usize,
    /// For each condition, a bit for each place where it holds. Empty until it is asked about.
    scans: Vec<Vec<u64>>,
    dead_ends: Option<HashSet<Visit>>,
    /// Where the next matches end, as distances from `window`, and which are still to be given.
    ends: [u8; WINDOW],
    window: usize,
    ready: Range<usize>,
    /// Whether the match after those is one that chaining cannot find.
    is_stalled: bool,
}

/// One run of the table from one place.
#[derive(Clone, Copy)]
struct Attempt {
    at: usize,
    row: usize,
    /// Where its preferred match so far ends, or [`NO_MATCH`].
    end: usize,
}

impl<'a> Search<'a> {
    #[inline]
    pub fn new(dfa: &'a Dfa, text: &'a str) -> Self {
        Self {
            dfa,
            text: text.as_bytes(),
            from: 0,
            scans: Vec::new(),
            dead_ends: None,
            ends: [0; WINDOW],
            window: 0,
            ready: 0..0,
            is_stalled: false,
        }
    }

    /// The first match from `from` on. After a match that is not empty, that must be its end.
    #[inline(always)]
    pub fn find(&mut self, from: usize) -> Result<Option<Range<usize>>, OverBudget> {
        if self.ready.is_empty() && !std::mem::take(&mut self.is_stalled) {
            self.chain(from);
        }
        match self.ready.next() {
            Some(index) => Ok(Some(from..self.window + usize::from(self.ends[index]))),
            None => self.find_one(from),
        }
    }

    /// Finds the matches that follow each other from `from` on, with no branch at their ends, since
    /// those cannot be guessed.
    fn chain(&mut self, from: usize) {
        let (Dfa { alphabet, chained, .. }, text) = (self.dfa, self.text);
        let (mut at, mut row, mut count) = (from, self.dfa.start(), 0);
        while row != DEAD && at < from + WINDOW {
            let (symbol, next) = alphabet.after(text, at);
            let cell = chained[row + symbol];
            self.ends[count % WINDOW] = (at - from) as u8;
            count += usize::from(cell.matches());
            (at, row) = (next, cell.row());
        }
        (self.window, self.ready, self.is_stalled) = (from, 0..count, row == DEAD && count > 0);
    }

    fn find_one(&mut self, from: usize) -> Result<Option<Range<usize>>, OverBudget> {
        self.from = from;
        let mut start = from;
        loop {
            let mut attempt = Attempt { at: start, row: self.dfa.start(), end: NO_MATCH };
            attempt = self.advance(attempt, (start + HEAD_START).next_multiple_of(SPACING));
            if attempt.row != DEAD {
                attempt = self.finish(attempt)?;
            }
            if attempt.end != NO_MATCH {
                return Ok(Some(start..attempt.end));
            }
            if start == self.text.len() {
                return Ok(None);
            }
            start += (self.text[start].leading_ones() as usize).max(1);
        }
    }

    /// Steps until the attempt is dead, as the end of the text makes it, or has come to `stop`.
    #[inline(always)]
    fn advance(&mut self, Attempt { mut at, mut row, mut end }: Attempt, stop: usize) -> Attempt {
        let (Dfa { alphabet, table, .. }, text) = (self.dfa, self.text);
        loop {
            let (symbol, next) = alphabet.after(text, at);
            let mut cell = table.cells[row + symbol];
            if cell.question().is_some() {
                cell = self.answer(table, cell, at);
            }
            end = select_unpredictable(cell.matches(), at, end);
            (at, row) = (next, cell.row());
            if row == DEAD || at >= stop {
                return Attempt { at, row, end };
            }
        }
    }

    /// The rest of a long attempt.
    #[inline(never)]
    fn finish(&mut self, mut attempt: Attempt) -> Result<Attempt, OverBudget> {
        // Its visits since its last match.
        let mut trail = Vec::new();
        while attempt.row != DEAD {
            let (visit, end) = ([attempt.at as u32, attempt.row as u32], attempt.end);
            if self.dead_ends.as_ref().is_some_and(|known| known.contains(&visit)) {
                break;
            }
            attempt = self.advance(attempt, (attempt.at + 1).next_multiple_of(SPACING));
            if attempt.end == end { trail.push(visit) } else { trail.clear() }
        }
        if !trail.is_empty() {
            let dead_ends = self.dead_ends.get_or_insert_default();
            dead_ends.extend(trail);
            if dead_ends.len() > FREE_DEAD_ENDS + self.text.len() / SPACING * MAX_DEAD_ENDS {
                return Err(OverBudget);
            }
        }
        Ok(attempt)
    }

    /// The cell that `cell` comes to, when its questions about `at` are answered.
    #[cold]
    fn answer(&mut self, table: &Table, mut cell: Cell, at: usize) -> Cell {
        while let Some(index) = cell.question() {
            let question = &table.questions[index];
            cell = question.cells[usize::from(self.holds(question.condition, at))];
        }
        cell
    }

    fn holds(&mut self, condition: usize, at: usize) -> bool {
        match &self.dfa.tests[condition] {
            Test::SearchStart => at == self.from,
            Test::Neighbor(side, is_member) => is_member[self.read(*side, at).0],
            Test::Scan(direction, table) => {
                self.scans.resize(self.dfa.tests.len(), Vec::new());
                if self.scans[condition].is_empty() {
                    self.scans[condition] = self.scan(*direction, table);
                }
                self.scans[condition][at / 64] >> (at % 64) & 1 != 0
            }
        }
    }

    /// A bit for each place where `table` matches, as it reads the whole text.
    fn scan(&mut self, direction: Direction, table: &Table) -> Vec<u64> {
        let mut bits = vec![0; self.text.len() / 64 + 1];
        let mut at = if direction == Direction::Ahead { 0 } else { self.text.len() };
        let mut row = self.dfa.start();
        while row != DEAD {
            let (symbol, next) = self.read(direction, at);
            let cell = self.answer(table, table.cells[row + symbol], at);
            bits[at / 64] |= u64::from(cell.matches()) << (at % 64);
            (at, row) = (next, cell.row());
        }
        bits
    }

    /// The symbol on one side of `at`, and the place beyond it.
    fn read(&self, side: Direction, at: usize) -> (usize, usize) {
        match side {
            Direction::Ahead => self.dfa.alphabet.after(self.text, at),
            Direction::Behind => self.dfa.alphabet.before(self.text, at),
        }
    }
}
