//! Tokenloom's engine. It does no networking and knows no other language.
//!
//! ```text
//! Spec ──compile──▶ Pipeline
//! text ▶ added tokens ▶ normalize ▶ split ▶ model (word cache) ▶ truncate ▶ template ▶ pad
//! ```

pub mod byte_alphabet;
pub mod encode;
mod error;
pub mod pool;
pub mod spec;

pub use error::{Error, Result};
