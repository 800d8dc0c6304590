//! Any bytes as a line with a pattern, and then a tiktoken rank file.
#![no_main]

use tokenloom_fuzz::{allow_caught_panics, as_file, exercise};
use tokenloom_pretrained::formats::read_tiktoken;

libfuzzer_sys::fuzz_target!(init: allow_caught_panics(), |bytes: &[u8]| {
    let (pattern, ranks) = bytes.split_at(bytes.iter().take_while(|&&byte| byte != b'\n').count());
    let specials = [("<s>".to_owned(), 300)].into();
    if let Ok(tokenizer) = read_tiktoken(as_file(ranks), str::from_utf8(pattern).ok(), &specials) {
        exercise(&tokenizer);
    }
});
