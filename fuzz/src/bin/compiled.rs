//! Any bytes as a compiled tokenizer, with the checksum made right. Its tables may contradict its
//! tokens, so it may give any ids.
#![no_main]

use tokenloom_engine::Tokenizer;
use tokenloom_engine::files::compiled::seal;
use tokenloom_engine::spec::AddedToken;
use tokenloom_fuzz::{allow_caught_panics, encode_and_decode, text_for};

libfuzzer_sys::fuzz_target!(init: allow_caught_panics(), |bytes: &[u8]| {
    let mut file = bytes.to_vec();
    seal(&mut file);
    let Ok(mut tokenizer) = Tokenizer::from_bytes(&file) else { return };
    let text = text_for(&tokenizer);
    encode_and_decode(&tokenizer, &text, true);
    let _ = Tokenizer::from_json(&tokenizer.to_json(false));
    let _ = tokenizer.to_compiled("");

    let _ = tokenizer.add_tokens([AddedToken::new("he", true)]);
    let _ = tokenizer.set_pre_tokenizer(None);
    tokenizer.set_encode_special_tokens(true);
    encode_and_decode(&tokenizer, &text, true);
});
