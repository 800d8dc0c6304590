//! Any text through the usual pipelines: the fast path must give what the general one gives.
#![no_main]

use std::sync::{Arc, OnceLock};

use serde_json::{Value, json};
use tokenloom_engine::spec::AddedToken;
use tokenloom_engine::text::byte_alphabet;
use tokenloom_engine::{Pipeline, Tokenizer, patterns};
use tokenloom_fuzz::{allow_caught_panics, models, on_the_general_path};

const FRONTS: usize = 17;
const MODELS: usize = 4;

/// The steps of a normalizer and of a pre-tokenizer, as published tokenizers combine them.
fn fronts() -> [(Vec<Value>, Vec<Value>); FRONTS] {
    let named = |kind| json!({ "type": kind });
    let replace = |pattern, content| json!({ "pattern": pattern, "content": content });
    let bytes = |prefix: bool, regex: bool| json!({ "type": "ByteLevel", "add_prefix_space": prefix, "use_regex": regex });
    let split = |regex| json!({ "type": "Split", "pattern": { "Regex": regex } });
    let metaspace = |scheme, split: bool| json!({ "type": "Metaspace", "replacement": "▁", "prepend_scheme": scheme, "split": split });
    let bert =
        |lower| json!({ "clean_text": true, "handle_chinese_chars": true, "lowercase": lower });
    let digits = json!({ "type": "Digits", "individual_digits": true });
    let strip = json!({ "strip_left": true, "strip_right": true });
    [
        (vec![], vec![bytes(false, true)]),
        (vec![named("NFKC")], vec![bytes(true, true)]),
        (vec![], vec![digits.clone(), bytes(false, true)]),
        (vec![named("NFC")], vec![split(patterns::LLAMA3), bytes(false, false)]),
        (vec![], vec![split(patterns::O200K), bytes(false, false)]),
        (vec![], vec![split(patterns::TEKKEN), bytes(false, false)]),
        (vec![named("NFC")], vec![split(patterns::QWEN35), bytes(false, false)]),
        (vec![], patterns::DEEPSEEK3.map(split).into_iter().chain([bytes(false, false)]).collect()),
        (vec![named("Lowercase")], vec![split(r"\p{L}+|\b"), bytes(false, true)]),
        (vec![], vec![named("Punctuation"), named("WhitespaceSplit"), digits.clone()]),
        (vec![json!({ "prepend": "▁" }), replace(json!({ "String": " " }), "▁")], vec![]),
        (vec![strip], vec![metaspace("first", false)]),
        (vec![replace(json!({ "Regex": " {2,}" }), " ")], vec![metaspace("always", true)]),
        (vec![named("Nmt")], vec![named("WhitespaceSplit"), metaspace("always", true)]),
        (vec![bert(true)], vec![named("BertPreTokenizer")]),
        (vec![bert(false)], vec![named("BertPreTokenizer")]),
        (["NFD", "Lowercase", "StripAccents"].map(named).into(), vec![named("Whitespace")]),
    ]
}

fn pipeline(front: usize, model: usize, fast: bool) -> Arc<Pipeline> {
    let (normalizers, splitters) = &fronts()[front];
    let spell = |word: &str| match splitters.last() {
        Some(last) if last["type"] == "ByteLevel" => {
            word.bytes().map(byte_alphabet::char_of).collect()
        }
        _ => word.replace(' ', "▁"),
    };
    let document = json!({
        "normalizer": { "type": "Sequence", "normalizers": normalizers },
        "pre_tokenizer": { "type": "Sequence", "pretokenizers": splitters },
        "model": models(spell)[model],
    });
    let mut tokenizer = Tokenizer::from_json(&document.to_string()).unwrap();
    let added = [
        AddedToken::new("<s>", true),
        AddedToken { lstrip: true, rstrip: true, ..AddedToken::new("<m>", true) },
        AddedToken { single_word: true, ..AddedToken::new("X y", false) },
    ];
    tokenizer.add_tokens(added).unwrap();
    let tokenizer = if fast { tokenizer } else { on_the_general_path(tokenizer).unwrap() };
    let pipeline = tokenizer.pipeline().unwrap();
    // The normalizer is fast whenever the path is.
    assert!(
        pipeline.explain().iter().any(|stage| stage.name == "normalizer" && stage.fast == fast)
    );
    pipeline
}

libfuzzer_sys::fuzz_target!(init: allow_caught_panics(), |bytes: &[u8]| {
    static TWINS: [OnceLock<[Arc<Pipeline>; 2]>; FRONTS * MODELS] = [const { OnceLock::new() }; _];
    let Some((&choice, text)) = bytes.split_first() else { return };
    let (choice, text) = (usize::from(choice) % TWINS.len(), &*String::from_utf8_lossy(text));
    let compile = || [true, false].map(|fast| pipeline(choice % FRONTS, choice / FRONTS, fast));
    let [fast, general] = TWINS[choice].get_or_init(compile);

    let [got, expected] = [fast, general].map(|p| p.encode(text.into(), &p.options()).unwrap());
    assert_eq!(got.to_json().unwrap(), expected.to_json().unwrap(), "{choice}: {text:?}");
    let mut ids = Vec::new();
    fast.encode_ids(text.into(), &fast.options(), &mut ids).unwrap();
    assert_eq!(ids, expected.ids(), "{choice}: {text:?}");
});
