//! What work in the background shares with its host: progress one way, and a stop the other.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::machine::pool;
use crate::{Error, Result};

/// A stretch of training that has a progress bar of its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Phase {
    /// What is being done. It is empty while there is nothing to show.
    pub name: &'static str,
    /// What progress is counted in.
    pub unit: &'static str,
}

impl Phase {
    pub(super) const COUNT: Self = Self { name: "Count words", unit: "bytes" };
    pub(super) const TOKENIZE: Self = Self { name: "Tokenize words", unit: "words" };
    pub(super) const PAIRS: Self = Self { name: "Count pairs", unit: "symbols" };
    pub(super) const MERGE: Self = Self { name: "Compute merges", unit: "tokens" };
    pub(super) const REPLACE: Self = Self { name: "Replace unused", unit: "tokens" };
    pub(super) const RANK: Self = Self { name: "Rank words", unit: "words" };
    pub(super) const SEED: Self = Self { name: "Find pieces", unit: "characters" };
    pub(super) const PRUNE: Self = Self { name: "Prune pieces", unit: "words" };
}

/// How far training has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    /// The current phase.
    pub phase: Phase,
    /// The units done in it.
    pub done: u64,
    /// The units expected, or zero if that is unknown. It may change as the phase goes on.
    pub total: u64,
    /// Whether another step is needed before the work that was started is complete.
    pub busy: bool,
}

/// Progress, and the flag that stops work.
#[derive(Default)]
pub(super) struct Watch {
    cancelled: Arc<AtomicBool>,
    /// The current phase is last. Those before it ended before the host saw them end.
    phases: Mutex<VecDeque<Progress>>,
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Watch {
    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    /// A watch that stops with this one, and whose phases the host never sees.
    pub fn unseen(&self) -> Self {
        Self { cancelled: Arc::clone(&self.cancelled), phases: Mutex::default() }
    }

    /// Fails once the host has asked to stop.
    pub fn check(&self) -> Result<()> {
        if self.cancelled.load(Relaxed) {
            return Err(Error::Training("training was cancelled".to_owned()));
        }
        Ok(())
    }

    pub fn begin(&self, phase: Phase, total: u64) {
        lock(&self.phases).push_back(Progress { phase, done: 0, total, busy: true });
    }

    pub fn advance(&self, units: usize) {
        if let Some(current) = lock(&self.phases).back_mut() {
            current.done += units as u64;
        }
    }

    /// Corrects the estimate of what is left in the current phase.
    pub fn expect(&self, remaining: u64) {
        if let Some(current) = lock(&self.phases).back_mut() {
            current.total = current.done.saturating_add(remaining);
        }
    }

    /// The end of the oldest phase that is over, once; or else the current phase.
    pub fn report(&self, running: bool) -> Progress {
        let mut phases = lock(&self.phases);
        let ended = if phases.len() > 1 { phases.pop_front() } else { None };
        ended.unwrap_or(Progress { busy: running, ..phases.front().copied().unwrap_or_default() })
    }

    /// Runs `task` on each item, with one thread for each of `states`, until an error or a stop.
    ///
    /// The pool is given back after every few items, so that other calls are not kept waiting.
    pub fn share<S: Send, T>(
        &self,
        states: &mut [S],
        items: impl Iterator<Item = T> + Send,
        task: impl Fn(&mut S, T) -> Result<()> + Sync,
    ) -> Result<()> {
        const ITEMS_PER_THREAD: usize = 32;
        let mut items = items.fuse();
        loop {
            let round = Mutex::new(items.by_ref().take(ITEMS_PER_THREAD * states.len()));
            let next = || lock(&round).next();
            let work = |(): &mut (), state: &mut S| {
                let mut worked = false;
                while let Some(item) = next() {
                    self.check()?;
                    task(state, item)?;
                    worked = true;
                }
                Ok(worked)
            };
            let worked = pool::map(states.iter_mut(), || (), work);
            if !worked.into_iter().collect::<Result<Vec<bool>>>()?.contains(&true) {
                return Ok(());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_phase_that_ends_between_two_steps_is_still_reported() {
        let watch = Watch::default();
        watch.begin(Phase::COUNT, 9);
        watch.advance(9);
        watch.begin(Phase::MERGE, 5);
        let (first, second) = (watch.report(false), watch.report(false));
        assert_eq!(first, Progress { phase: Phase::COUNT, done: 9, total: 9, busy: true });
        assert_eq!(second, Progress { phase: Phase::MERGE, done: 0, total: 5, busy: false });
    }

    #[test]
    fn shared_work_covers_every_item_and_stops_when_cancelled() {
        let (watch, mut sums) = (Watch::default(), [0; 3]);
        let add = |sum: &mut u64, item| {
            *sum += item;
            Ok(())
        };
        watch.share(&mut sums, 1..=1000, add).unwrap();
        assert_eq!(sums.iter().sum::<u64>(), 500_500);
        watch.cancel();
        assert!(watch.share(&mut sums, 1.., add).is_err());
    }
}
