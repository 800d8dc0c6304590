//! Any bytes as a GGUF file.
#![no_main]

use tokenloom_fuzz::{allow_caught_panics, as_file, exercise};
use tokenloom_pretrained::formats::read_gguf;

libfuzzer_sys::fuzz_target!(init: allow_caught_panics(), |bytes: &[u8]| {
    if let Ok(pretrained) = read_gguf(as_file(bytes)) {
        exercise(&pretrained.tokenizer);
    }
});
