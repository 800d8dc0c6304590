//! Values that are made on first use, with no lock held meanwhile.
//!
//! A `fork` copies a lock but not the thread that holds it, so the child would wait for ever. Here
//! threads that meet an empty cell each make the value, and the first to finish fills it.

use std::sync::OnceLock;

/// As [`OnceLock::get_or_init`], which it takes the place of wherever a fork may come.
pub trait GetOrMake<T> {
    /// The value, which `make` gives if there is none yet.
    fn get_or_make(&self, make: impl FnOnce() -> T) -> &T;
}

impl<T> GetOrMake<T> for OnceLock<T> {
    #[inline]
    fn get_or_make(&self, make: impl FnOnce() -> T) -> &T {
        self.get().unwrap_or_else(|| fill(self, make))
    }
}

#[cold]
fn fill<T>(cell: &OnceLock<T>, make: impl FnOnce() -> T) -> &T {
    let value = make();
    cell.get_or_init(|| value)
}
