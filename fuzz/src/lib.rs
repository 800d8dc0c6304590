//! What the fuzz targets share.

use std::path::Path;
use std::sync::LazyLock;

use libfuzzer_sys::arbitrary::Unstructured;
use serde_json::{Value, json};
use tempfile::NamedTempFile;
use tokenloom_engine::encode::Flat;
use tokenloom_engine::spec::{Normalizer, Pattern};
use tokenloom_engine::text::byte_alphabet;
use tokenloom_engine::{DecodeOptions, EncodeOptions, Tokenizer};

const TEXT: &str = "hello world!  It's 12 <s>雨\n\tcafe\u{301} 😁";
/// What the tokens of the small models are made from.
#[rustfmt::skip]
pub const WORDS: [&str; 12] =
    ["the", " the", "he", "aaaa", "  ", "\n\n", "'s", "123", "中文", "é", " É", "😁"];

/// libFuzzer stops at every panic, even one that is caught, as those of the general path's library
/// are. With this, a panic counts only if it reaches the target.
pub fn allow_caught_panics() {
    std::panic::set_hook(Box::new(|panic| {
        let file = panic.location().map_or("", |place| place.file());
        if !file.contains("/registry/") || std::env::var_os("RUST_BACKTRACE").is_some() {
            eprintln!("{panic}");
        }
    }));
}

/// A file that holds `bytes`, until the next call.
pub fn as_file(bytes: &[u8]) -> &'static Path {
    static FILE: LazyLock<NamedTempFile> = LazyLock::new(|| NamedTempFile::new().unwrap());
    std::fs::write(FILE.path(), bytes).unwrap();
    FILE.path()
}

/// Whatever loads must encode and decode or fail cleanly. It must give the same ids by every call,
/// on either path, and once it is saved.
pub fn exercise(tokenizer: &Tokenizer) {
    let text = text_for(tokenizer);
    let json = tokenizer.to_json(false);
    let saved = Tokenizer::from_json(&json).expect("what was saved loads");
    let is_random = json.contains(r#""dropout":"#) && !json.contains(r#""dropout":null"#);
    let [ids, saved_ids] = [tokenizer, &saved].map(|it| encode_and_decode(it, &text, is_random));
    assert!(is_random || ids == saved_ids, "{ids:?} became {saved_ids:?}");
    let twin = on_the_general_path(saved).and_then(|it| encode_and_decode(&it, &text, is_random));
    if let (false, Some(ids), Some(twin)) = (is_random, ids, twin) {
        assert_eq!(ids, twin, "the two paths differ on {text:?}");
    }
}

/// Some text of every kind, and some of the tokenizer's own tokens.
pub fn text_for(tokenizer: &Tokenizer) -> String {
    let own: String = tokenizer.vocab(true).map(|(token, _)| token).take(24).collect();
    format!("{TEXT}{}", own.replace(['▁', 'Ġ'], " "))
}

/// The ids of `text`, which every call must agree on unless the tokenizer `is_random`.
pub fn encode_and_decode(tokenizer: &Tokenizer, text: &str, is_random: bool) -> Option<Vec<u32>> {
    let pipeline = tokenizer.pipeline().ok()?;
    // Padding within the limit may still take longer than a fuzzer should wait.
    let options = &EncodeOptions { padding: None, ..pipeline.options() };
    let pair = pipeline.encode((text, "hello").into(), options).ok();
    let _ = pair.map(|pair| (pair.tokens().len(), pair.sequence_ids(), pair.overflowing()));

    let ids = pipeline.encode(text.into(), options).ok()?.ids().to_vec();
    let mut flat = Flat::default();
    pipeline
        .encode_flat(&[text, text], &EncodeOptions { offsets: None, ..*options }, &mut flat)
        .ok()?;
    assert!(is_random || flat.ids == ids.repeat(2), "{ids:?} alone, and twice {:?}", flat.ids);
    let _ = pipeline.decode(&ids, DecodeOptions::default(), &mut Vec::new());
    Some(ids)
}

/// The same tokenizer with one more step, which changes nothing but has no fast form.
pub fn on_the_general_path(mut tokenizer: Tokenizer) -> Option<Tokenizer> {
    let never = Normalizer::Replace { pattern: Pattern::Regex("(?!)".into()), content: "".into() };
    let normalizers = tokenizer.spec().normalizer.iter().cloned().chain([never]).collect();
    tokenizer.set_normalizer(Some(Normalizer::Sequence { normalizers })).ok().map(|()| tokenizer)
}

/// One of `choices`, by the next bytes of the input.
pub fn pick<T: Clone>(input: &mut Unstructured, choices: &[T]) -> T {
    choices[input.choose_index(choices.len()).unwrap_or(0)].clone()
}

/// A small model of each kind, for text in which `spell` gives the model's own characters.
pub fn models(spell: impl Fn(&str) -> String) -> [Value; 4] {
    let mut tokens = vec!["<unk>".to_owned(), "▁".to_owned()];
    tokens.extend((0..=255).map(|byte| format!("<0x{byte:02X}>")));
    tokens.extend((0..=255).map(|byte| byte_alphabet::char_of(byte).to_string()));
    let mut merges = Vec::new();
    for word in WORDS.map(spell) {
        tokens.extend(word.chars().map(String::from));
        for (at, c) in word.char_indices().skip(1) {
            tokens.push(word[..at + c.len_utf8()].to_owned());
            merges.push((word[..at].to_owned(), c));
        }
    }
    tokens.extend(["##e", "##he", "##a"].map(String::from));
    tokens.sort();
    tokens.dedup();
    let numbered = || tokens.iter().cloned().zip(0..);
    let vocab: serde_json::Map<_, _> = numbered().map(|(token, id)| (token, json!(id))).collect();
    let scored: Vec<_> = numbered().map(|(token, id)| (token, -1 - id % 3)).collect();
    [
        json!({ "vocab": vocab, "merges": merges, "byte_fallback": true }),
        json!({ "vocab": vocab, "merges": merges, "unk_token": "<unk>", "ignore_merges": true }),
        json!({ "vocab": scored, "unk_id": vocab["<unk>"] }),
        json!({
            "vocab": vocab, "unk_token": "<unk>",
            "continuing_subword_prefix": "##", "max_input_chars_per_word": 20,
        }),
    ]
}
