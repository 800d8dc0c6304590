//! Small tokenizers for tests.

use serde_json::{Value, json};

use crate::Tokenizer;

/// A tokenizer with one token for each of `tokens`, split at white space, and more `sections`.
pub(crate) fn words_json(tokens: &[&str], sections: Value) -> Value {
    let vocab: serde_json::Map<_, _> =
        tokens.iter().zip(0..).map(|(&token, id)| (token.to_owned(), json!(id))).collect();
    let mut document = json!({
        "pre_tokenizer": { "type": "WhitespaceSplit" },
        "model": { "type": "WordLevel", "vocab": vocab, "unk_token": tokens[0] },
    });
    document.as_object_mut().unwrap().extend(sections.as_object().unwrap().clone());
    document
}

/// The same, loaded.
pub(crate) fn words(tokens: &[&str], sections: Value) -> Tokenizer {
    Tokenizer::from_json(&words_json(tokens, sections).to_string()).unwrap()
}

/// A fixed seed, and no files of failures.
pub(crate) fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}
