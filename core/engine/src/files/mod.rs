//! Reading and writing `tokenizer.json`, and the files of a model alone.
//!
//! Reading takes every spelling that the reference takes, and the "2.0" files of tokenizers 1.0.
//! It checks each stage by compiling it, so that a fault is reported with its place in the file.
//! Writing gives the reference's own bytes, and never leaves half a file.

mod atomic;
pub mod compiled;
mod component;
mod document;
mod json;
mod model;
mod model_files;
mod portable;
mod replace;
mod rust_regex;
mod stage;
#[cfg(test)]
mod tests;
mod text;
mod version2;
mod write;

pub use atomic::write_atomic;
pub use component::{Checked, Component};
pub(crate) use document::Document;
pub use json::parse_json;
pub(crate) use json::{take, to_json, write_json};
use model::ModelJson;
pub use model_files::{
    read_merges_txt, read_unigram_json, read_vocab_json, read_vocab_txt, save_model,
};
pub use replace::{Change, replace_all};
pub use rust_regex::to_oniguruma;
pub(crate) use stage::type_name;
pub(crate) use text::{as_text, packaging};
pub use text::{read_bytes, read_text, reject_impostor};
pub(crate) use write::SpecJson;
