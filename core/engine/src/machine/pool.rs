//! The library's own threads.
//!
//! The pool is made on first use and remembers its process. Threads do not survive `fork`, so a
//! child makes a pool of its own, and never waits on a lock that its parent held.

use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::lazy::GetOrMake;

/// The most threads that the pool will have.
pub const MAX_THREADS: usize = 1024;

/// The size of the pool, or zero before it is known.
static THREADS: AtomicUsize = AtomicUsize::new(0);
static POOL: Mutex<Option<(u32, Arc<ThreadPool>)>> = Mutex::new(None);

/// Sets the number of threads for later calls. Zero restores the default: what the environment
/// asks for, or else one per core.
pub fn set_threads(count: usize) {
    THREADS.store(count.min(MAX_THREADS), Relaxed);
}

/// The number of threads that a large call uses.
pub fn threads() -> usize {
    if THREADS.load(Relaxed) == 0 {
        set_threads(threads_asked_for().map_or_else(cores, NonZero::get));
    }
    THREADS.load(Relaxed).max(1)
}

/// By our own variable, or else by those that jobs already set for `tokenizers`.
fn threads_asked_for() -> Option<NonZero<usize>> {
    let read = |name| std::env::var(name).ok().map(|value| value.trim().to_ascii_lowercase());
    let number = |name| read(name)?.parse().ok();
    let is_off = |value: String| ["", "off", "false", "f", "no", "n", "0"].contains(&&*value);
    number("TOKENLOOM_THREADS")
        .or_else(|| {
            read("TOKENIZERS_PARALLELISM").is_some_and(is_off).then_some(NonZero::<usize>::MIN)
        })
        .or_else(|| number("RAYON_NUM_THREADS"))
}

/// The number of cores that the process may use.
pub(crate) fn cores() -> usize {
    static CORES: OnceLock<usize> = OnceLock::new();
    *CORES.get_or_make(|| std::thread::available_parallelism().map_or(1, NonZero::get))
}

/// The pool, unless work should stay on the calling thread: one thread was asked for, or the
/// system gives no more.
fn pool() -> Option<Arc<ThreadPool>> {
    let (process, threads) = (std::process::id(), threads());
    if threads == 1 {
        return None;
    }
    // The lock is held only to copy a pointer. If it stays taken, a fork caught it that way.
    let lock =
        || (0..1000).find_map(|_| POOL.try_lock().inspect_err(|_| std::thread::yield_now()).ok());
    let current = lock()?.clone();
    if let Some((owner, pool)) = current {
        if owner != process {
            // Dropping the parent's pool would signal threads that are not here.
            std::mem::forget(pool);
        } else if pool.current_num_threads() == threads {
            return Some(pool);
        }
    }
    let builder = ThreadPoolBuilder::new().thread_name(|index| format!("tokenloom-{index}"));
    let pool = Arc::new(builder.num_threads(threads).build().ok()?);
    let _replaced = lock()?.replace((process, Arc::clone(&pool)));
    Some(pool)
}

/// Runs `task` on every item, in parallel, and returns the results in the items' order.
///
/// The calling thread works too. Each thread makes its own state with `start`, then takes items
/// one at a time, so an item should be worth some microseconds at least.
pub fn map<T: Send, S, R: Send>(
    items: impl IntoIterator<Item = T>,
    start: impl Fn() -> S + Sync,
    task: impl Fn(&mut S, T) -> R + Sync,
) -> Vec<R> {
    let items: Vec<T> = items.into_iter().collect();
    let Some(pool) = (items.len() > 1).then(pool).flatten() else {
        let mut state = start();
        return items.into_iter().map(|item| task(&mut state, item)).collect();
    };
    let helpers = pool.current_num_threads().min(items.len()) - 1;
    let mut results: Vec<Option<R>> = items.iter().map(|_| None).collect();
    let queue = Mutex::new(items.into_iter().zip(&mut results));
    let work = || {
        let mut state = None;
        let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
        while let Some((item, result)) = next() {
            *result = Some(task(state.get_or_insert_with(&start), item));
        }
    };
    pool.in_place_scope(|scope| {
        (0..helpers).for_each(|_| scope.spawn(|_| work()));
        work();
    });
    drop(queue);
    results.into_iter().flatten().collect()
}

/// As [`map`], but no item is started after one has failed. Gives the first failure in their order.
pub fn try_map<T: Send, S, R: Send, E: Send>(
    items: impl IntoIterator<Item = T>,
    start: impl Fn() -> S + Sync,
    task: impl Fn(&mut S, T) -> Result<R, E> + Sync,
) -> Result<Vec<R>, E> {
    let first_failed = AtomicUsize::new(usize::MAX);
    let attempt = |state: &mut S, (index, item)| {
        let outcome = (index < first_failed.load(Relaxed)).then(|| task(state, item))?;
        Some(outcome.inspect_err(|_| _ = first_failed.fetch_min(index, Relaxed)))
    };
    map(items.into_iter().enumerate(), start, attempt).into_iter().flatten().collect()
}

/// Starts `job` in the background, or runs it now if there is no pool.
pub fn spawn(job: impl FnOnce() + Send + 'static) {
    match pool() {
        Some(pool) => pool.spawn(job),
        None => job(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn results_keep_the_order_of_items() {
        let squares = super::map(0..1000_u32, || (), |(), n| n * n);
        assert!(squares.into_iter().eq((0..1000).map(|n| n * n)));
    }
}
