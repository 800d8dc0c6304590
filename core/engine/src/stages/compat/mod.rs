//! The one seam to Hugging Face's `tokenizers` crate and to its sources of Unicode facts.
//!
//! Its normalizers and pre-tokenizers are the general path, which runs any pipeline, and the plain
//! twin that each fast stage is tested against. None of its types leave this folder, and its
//! panics become errors here.

mod general;
mod normalizer;
mod pre_tokenizer;
mod regex;
pub(crate) mod unicode;
mod whitespace;

use std::panic::{AssertUnwindSafe, catch_unwind};

pub(crate) use general::{Fragment, General};
pub use normalizer::Normalizer;
pub use pre_tokenizer::PreTokenizer;
pub use regex::Regex;
pub(crate) use regex::{AtSpace, with_gaps};

use crate::{Error, Result};

/// About the memory that the crate takes for each byte of a text that it splits.
pub(crate) const BYTES_PER_BYTE: usize = 192;

/// Our specs and the crate's components have the same JSON.
fn convert<T: serde::de::DeserializeOwned>(spec: &impl serde::Serialize) -> tokenizers::Result<T> {
    Ok(serde_json::from_value(serde_json::to_value(spec)?)?)
}

/// Runs the crate's code. A failure or panic becomes an error of `kind` that names the `stage`.
fn guard<T>(
    kind: fn(String) -> Error,
    stage: &str,
    call: impl FnOnce() -> tokenizers::Result<T>,
) -> Result<T> {
    let cause = match catch_unwind(AssertUnwindSafe(call)) {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(error)) => error.to_string(),
        Err(panic) => match panic.downcast::<String>() {
            Ok(message) => *message,
            Err(panic) => panic.downcast_ref::<&str>().unwrap_or(&"no cause given").to_string(),
        },
    };
    Err(kind(format!("{stage}: {cause}")))
}
