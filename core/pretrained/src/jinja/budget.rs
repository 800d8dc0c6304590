//! What a rendering may spend, and how it pays.
//!
//! Only work is counted, so a rendering ends the same way on any machine. Whatever loops pays for
//! each turn with [`spend`], or for all of them with [`scan`]. Whatever keeps memory owns a
//! [`Held`], which is made before the memory is taken and gives it back when it is dropped. A
//! destructor takes no argument, which is why the meter belongs to the thread.

use std::cell::Cell;

use crate::{Error, Result};

const BYTES_SCANNED_PER_STEP: usize = 16;
const BYTES_HELD_PER_STEP: usize = 128;

/// How many blocks, expressions, calls and generators may be in progress within each other.
const MAX_RECURSION: usize = 1000;
/// The stack is looked at once in this many levels.
const LEVELS_PER_CHECK: usize = 8;
/// The stack that those levels may need, and how much is added when there is less.
const STACK_MARGIN: usize = 256 << 10;
const STACK_SEGMENT: usize = 1 << 20;

/// What one rendering may spend.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    /// A step is one node of the template, one item, or some bytes that are read or copied.
    pub steps: usize,
    /// The bytes of all the values that exist at one time.
    pub memory: usize,
    /// The bytes of any one text, such as the result.
    pub text: usize,
}

struct Meter {
    budget: Cell<Budget>,
    steps: Cell<usize>,
    memory: Cell<usize>,
    recursion: Cell<usize>,
}

impl Meter {
    #[inline]
    fn spend(&self, steps: usize) -> Result<()> {
        self.steps.set(self.steps.get().saturating_add(steps));
        let is_within = self.steps.get() <= self.budget.get().steps;
        if is_within { Ok(()) } else { Err(past_limit("steps for this conversation")) }
    }
}

thread_local! {
    static METER: Meter = const {
        Meter {
            budget: Cell::new(Budget::UNLIMITED),
            steps: Cell::new(0),
            memory: Cell::new(0),
            recursion: Cell::new(0),
        }
    };
}

impl Budget {
    const UNLIMITED: Self = Self { steps: usize::MAX, memory: usize::MAX, text: usize::MAX };

    /// Takes off the steps of this thread's last rendering, and `more`.
    pub fn deduct_last(&mut self, more: usize) {
        let spent = METER.with(|meter| meter.steps.get());
        self.steps = self.steps.saturating_sub(spent.saturating_add(more));
    }

    /// Does `work` on this budget. Values that exist already do not count.
    pub(super) fn pay_for<T>(self, work: impl FnOnce() -> T) -> T {
        /// Lifts the limits, after a panic too.
        struct Lift;
        impl Drop for Lift {
            fn drop(&mut self) {
                METER.with(|meter| meter.budget.set(Budget::UNLIMITED));
            }
        }
        METER.with(|meter| {
            let memory = self.memory.saturating_add(meter.memory.get());
            meter.budget.set(Self { memory, ..self });
            meter.steps.set(0);
            meter.recursion.set(0);
        });
        let _lift = Lift;
        work()
    }
}

#[cold]
fn past_limit(what: &str) -> Error {
    Error::limit(format!("it runs past the limit on {what}"))
}

/// Pays for `steps`.
#[inline]
pub fn spend(steps: usize) -> Result<()> {
    METER.with(|meter| meter.spend(steps))
}

/// Pays for one pass over `text`, and hands it on.
pub fn scan(text: &str) -> Result<&str> {
    spend(1 + text.len() / BYTES_SCANNED_PER_STEP).map(|()| text)
}

/// Fails if a text may not have this many bytes.
pub fn check_text(bytes: usize) -> Result<()> {
    match METER.with(|meter| meter.budget.get().text) {
        most if bytes > most => Err(Error::limit(format!(
            "it runs past the limit of {most} bytes of text for this conversation"
        ))),
        _ => Ok(()),
    }
}

/// Pays a step, and does `work` one level further down, with stack enough for it.
#[inline]
pub fn descend<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    METER.with(|meter| {
        meter.spend(1)?;
        let level = meter.recursion.get();
        if level >= MAX_RECURSION {
            return Err(past_limit("recursion"));
        }
        meter.recursion.set(level + 1);
        let result = if level.is_multiple_of(LEVELS_PER_CHECK) { with_stack(work) } else { work() };
        meter.recursion.set(level);
        result
    })
}

/// Does `work`, on a new piece of stack if little is left of the thread's.
#[inline(never)]
pub fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(STACK_MARGIN, STACK_SEGMENT, work)
}

/// Memory that counts against the budget for as long as this exists.
#[derive(Debug, Default)]
pub struct Held(usize);

impl Held {
    /// Pays for `bytes` more, and for filling them.
    pub fn grow(&mut self, bytes: usize) -> Result<()> {
        METER.with(|meter| {
            let total = meter.memory.get().saturating_add(bytes);
            if total > meter.budget.get().memory {
                return Err(past_limit("bytes of memory for this conversation"));
            }
            meter.memory.set(total);
            Ok(())
        })?;
        self.0 += bytes;
        spend(1 + bytes / BYTES_HELD_PER_STEP)
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        METER.with(|meter| meter.memory.set(meter.memory.get() - self.0));
    }
}
