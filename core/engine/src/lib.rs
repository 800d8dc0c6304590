//! Tokenloom's engine. It does no networking and knows no other language.
//!
//! ```text
//! Spec ──compile──▶ Pipeline
//! text ▶ added tokens ▶ normalize ▶ split ▶ model (word cache) ▶ truncate ▶ template ▶ pad
//! ```

pub mod byte_alphabet;
mod char_table;
pub mod compat;
pub mod encode;
mod error;
pub mod memory;
pub mod model;
mod normalize;
pub mod pool;
#[cfg(test)]
mod sample_text;
pub mod simd;
pub mod spec;
mod split;
mod trie;
mod utf8;

pub use error::{Error, Result};
