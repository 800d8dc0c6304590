//! The flat C ABI. Its header is generated from these files, and what is in it never changes.
//!
//! `bindings/c/preamble.h` states the rules that every function shares. They are also each
//! function's safety contract: a pointer is null, or valid for what its type and length say.
#![allow(unsafe_code)]

pub(crate) mod arguments;
mod batch;
mod buffers;
mod chat;
mod checksums;
mod decode;
mod encode;
pub(crate) mod encoding;
mod examples;
mod fit;
mod flat;
mod gather;
mod json_lines;
mod library;
mod pretrained;
mod settings;
mod strings;
mod tokenizer;
mod train;

pub(crate) use arguments::Str;
pub(crate) use batch::{Batch, TL_FORM_LATIN1, TL_FORM_UCS2, TL_FORM_UCS4, TL_FORM_VALID_UTF8};
pub(crate) use buffers::TL_NONE;
pub(crate) use decode::{Stream, decode_batch_into, decode_into};
pub(crate) use library::guard;
pub(crate) use settings::Settings;
