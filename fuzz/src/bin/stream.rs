//! Any chain of decoders on any ids: a stream's pieces must join to what decoding at once gives.
#![no_main]

use libfuzzer_sys::arbitrary::Unstructured;
use serde_json::{Value, json};
use tokenloom_engine::files::Component;
use tokenloom_engine::spec::Decoder;
use tokenloom_engine::{DecodeOptions, Tokenizer, decode_tokens};
use tokenloom_fuzz::{allow_caught_panics, pick};

#[rustfmt::skip]
const TOKENS: [&str; 24] = [
    "x", "<0x0A>", "<0xE9>", "<0x9B>", "<0xA8>", "<0xF0>", "<0x9F>", "▁a", "▁", "##b", ".", "n't",
    "Ġc", "é", "Ľ", "¨", "d</w>", "</", "w>", "|", " ", "", "雨", "longer than sixteen bytes",
];
const TEXTS: [&str; 9] = ["", " ", "x", "xx", "▁", "##", "</w>", "\n", "雨"];

fn step(input: &mut Unstructured) -> Value {
    let [one, other] = [(); 2].map(|()| pick(input, &TEXTS));
    let (start, stop) = (pick(input, &[0, 1, 2]), pick(input, &[0, 1, 2]));
    match pick(input, &[0, 1, 2, 3, 4, 5, 6, 7]) {
        0 => json!({ "type": pick(input, &["ByteFallback", "ByteLevel", "Fuse"]) }),
        1 => json!({ "type": "Metaspace", "replacement": "▁" }),
        2 => json!({ "suffix": one }),
        3 => json!({ "prefix": one, "cleanup": start > 0 }),
        4 => json!({ "pad_token": one, "word_delimiter_token": other, "cleanup": start > 0 }),
        5 => json!({ "pattern": { "String": one }, "content": other }),
        6 => {
            json!({ "pattern": { "Regex": pick(input, &["^ ", r"(?<!\n)^x", " +"]) }, "content": one })
        }
        _ => json!({ "content": pick(input, &[" ", "x", "雨"]), "start": start, "stop": stop }),
    }
}

fn check(input: &mut Unstructured) -> tokenloom_engine::Result<()> {
    let steps: Vec<_> = (0..pick(input, &[1, 2, 3, 4])).map(|_| step(input)).collect();
    let decoder = json!({ "type": "Sequence", "decoders": steps });
    let model = json!({ "vocab": TOKENS.map(|token| (token, 0)) });
    let tokenizer =
        Tokenizer::from_json(&json!({ "model": model, "decoder": decoder }).to_string());
    let (pipeline, options) = (tokenizer.unwrap().pipeline()?, DecodeOptions::default());

    let bytes = input.bytes(input.len()).unwrap_or_default();
    // The last id is not in the vocabulary.
    let ids: Vec<_> = bytes.iter().map(|byte| byte % (TOKENS.len() as u8 + 1)).collect();
    let tokens: Vec<_> = ids.iter().filter_map(|&id| TOKENS.get(usize::from(id))).collect();
    let expected = decode_tokens(&Decoder::from_json(&decoder.to_string())?, &tokens)?;

    let (mut stream, mut text) = (pipeline.decode_stream(options), String::new());
    for &id in &ids {
        text += stream.step(&[id], &mut Vec::new())?;
    }
    assert_eq!(text + stream.finish()?, expected, "{decoder} {tokens:?}");
    assert_eq!(pipeline.decode(&ids, options, &mut Vec::new())?, expected, "{decoder} {tokens:?}");
    Ok(())
}

libfuzzer_sys::fuzz_target!(init: allow_caught_panics(), |bytes: &[u8]| {
    // Steps that multiply the text may reach its limit, and nothing else may fail.
    let outcome = check(&mut Unstructured::new(bytes));
    assert!(matches!(outcome, Ok(()) | Err(tokenloom_engine::Error::Limit(_))), "{outcome:?}");
});
