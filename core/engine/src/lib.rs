//! Tokenloom's engine. It does no networking and knows no other language.
//!
//! ```text
//! Spec ──compile──▶ Pipeline
//! text ▶ added tokens ▶ normalize ▶ split ▶ model (word cache) ▶ truncate ▶ template ▶ pad
//! ```

pub mod allocation;
pub mod byte_alphabet;
mod char_table;
pub mod compat;
mod decode;
pub mod encode;
mod encoding;
mod error;
pub mod files;
pub mod json_lines;
pub mod lazy;
pub mod limits;
pub mod memory;
pub mod model;
mod normalize;
mod pipeline;
pub mod pool;
mod post;
#[cfg(test)]
mod sample_text;
#[cfg(test)]
mod sample_tokenizers;
mod scatter;
pub mod simd;
pub mod spec;
mod split;
mod tokenizer;
pub mod train;
mod trie;
mod utf8;

pub use decode::{DecodeOptions, DecodeStream, DecodeWarning, UnknownIds, decode_tokens};
pub use encoding::Encoding;
pub use error::{Error, Result};
pub use pipeline::{Arrays, EncodeOptions, Input, Pipeline, Sequence};
pub use post::post_process;
pub use split::patterns;
pub use tokenizer::Tokenizer;
