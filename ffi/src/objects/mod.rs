//! The uniffi objects, which carry what happens once: loading, editing and options.

mod commands;
pub(crate) mod components;
mod formats;
pub(crate) mod model;
mod pretrained;
mod tokenizer;
pub(crate) mod train;
