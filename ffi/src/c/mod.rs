//! The flat C ABI. Its header is generated from these files, and what is in it never changes.
//!
//! `bindings/c/preamble.h` states the rules that every function shares. They are also each
//! function's safety contract: a pointer is null, or valid for what its type and length say.
#![allow(unsafe_code)]

pub(crate) mod arguments;
mod batch;
mod buffers;
mod decode;
mod encode;
mod encoding;
mod flat;
mod json_lines;
mod library;
mod settings;
mod tokenizer;
mod train;

use library::guard;
