//! The Tokenloom library. It converts types, and holds no rule about tokenizing.
//!
//! It has three doors, each in a folder. `objects` has the uniffi objects, which carry what happens
//! once: loading, editing and options. [`c`] is the flat C ABI, which carries what happens per text.
//! `python` has built-in functions for CPython, for calls too short to pay for cffi.

pub mod c;
mod error;
mod fork;
mod objects;
/// cbindgen:ignore
mod python;
mod shared;

use std::path::PathBuf;

pub use error::{Error, Result, Status};
pub use shared::Tokenizer;
use tokenloom_engine::machine::last_resort;

#[global_allocator]
static ALLOCATOR: last_resort::Allocator = last_resort::Allocator;

uniffi::setup_scaffolding!("objects");

// A path crosses as bytes, because a file's name need not be UTF-8.
uniffi::custom_type!(PathBuf, Vec<u8>, {
    remote,
    lower: |path| path.into_os_string().into_encoded_bytes(),
    try_lift: |bytes| Ok(path_from_bytes(&bytes)),
});

fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    #[cfg(unix)]
    return <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into();
    #[cfg(not(unix))]
    return String::from_utf8_lossy(bytes).into_owned().into();
}

/// Whether the library was built without full optimization.
#[uniffi::export]
pub fn is_debug_build() -> bool {
    cfg!(debug_assertions)
}
