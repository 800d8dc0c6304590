//! Any bytes as a `tokenizer.json`.
#![no_main]

use tokenloom_engine::Tokenizer;
use tokenloom_fuzz::{allow_caught_panics, exercise};

libfuzzer_sys::fuzz_target!(init: allow_caught_panics(), |bytes: &[u8]| {
    if let Ok(tokenizer) = Tokenizer::from_bytes(bytes) {
        exercise(&tokenizer);
    }
});
