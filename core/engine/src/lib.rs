//! Tokenloom's engine. It does no networking and knows no other language.
//!
//! ```text
//! Spec ──compile──▶ Pipeline
//! text ▶ added tokens ▶ normalize ▶ split ▶ model (word cache) ▶ truncate ▶ template ▶ pad
//! ```

mod cache;
mod decode;
pub mod encode;
mod error;
pub mod files;
mod fit;
pub mod limits;
pub mod machine;
#[cfg(test)]
mod sample_text;
#[cfg(test)]
mod sample_tokenizers;
pub mod spec;
pub mod stages;
mod tables;
pub mod text;
mod tokenizer;
pub mod train;

pub use decode::{DecodeOptions, DecodeStream, DecodeWarning, UnknownIds, decode_tokens};
pub use encode::result::{Encoding, post_process};
pub use error::{Error, Result};
pub use fit::{Chunk, Excerpt, Keep};
pub use stages::split::patterns;
pub use tokenizer::pipeline::{AlignedArrays, Arrays, EncodeOptions, Input, Pipeline, Sequence};
pub use tokenizer::{Settable, Tokenizer};
