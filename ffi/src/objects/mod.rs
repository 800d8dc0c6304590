//! The uniffi objects, which carry what happens once: loading, editing and options.

mod commands;
pub(crate) mod components;
pub(crate) mod formats;
pub(crate) mod model;
/// cbindgen:ignore
pub(crate) mod pretrained;
mod tokenizer;
pub(crate) mod train;
