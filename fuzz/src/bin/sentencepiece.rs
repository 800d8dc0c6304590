//! Any bytes as a SentencePiece model.
#![no_main]

use tokenloom_fuzz::{allow_caught_panics, as_file, exercise};
use tokenloom_pretrained::formats::read_sentencepiece;

libfuzzer_sys::fuzz_target!(init: allow_caught_panics(), |bytes: &[u8]| {
    if let Ok(tokenizer) = read_sentencepiece(as_file(bytes)) {
        exercise(&tokenizer);
    }
});
