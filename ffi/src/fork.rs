//! Keeps `fork` from catching a tokenizer's lock while another thread holds it.
//!
//! That thread would not exist in the child, so the lock would stay taken for ever. Every use of
//! such a lock happens inside [`postpone`], and a fork waits until none is under way.

use std::sync::{PoisonError, RwLock, RwLockReadGuard};

static GATE: RwLock<()> = RwLock::new(());

/// Makes a fork wait until the result is dropped. A thread must hold only one at a time.
pub fn postpone() -> RwLockReadGuard<'static, ()> {
    #[cfg(unix)]
    handlers::register();
    GATE.read().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(unix)]
#[allow(unsafe_code)]
mod handlers {
    use std::cell::Cell;
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
    use std::sync::{PoisonError, RwLockWriteGuard};

    thread_local! {
        static CLOSED: Cell<Option<RwLockWriteGuard<'static, ()>>> = const { Cell::new(None) };
    }

    extern "C" fn close() {
        let _ = CLOSED.try_with(|closed| {
            closed.set(Some(super::GATE.write().unwrap_or_else(PoisonError::into_inner)));
        });
    }

    extern "C" fn open() {
        let _ = CLOSED.try_with(Cell::take);
    }

    pub fn register() {
        // Not a `Once`, which is itself a lock that a fork could catch.
        static REGISTERED: AtomicBool = AtomicBool::new(false);
        if !REGISTERED.load(Relaxed) && !REGISTERED.swap(true, Relaxed) {
            // SAFETY: the handlers take no arguments and do not unwind.
            unsafe { libc::pthread_atfork(Some(close), Some(open), Some(open)) };
        }
    }
}
