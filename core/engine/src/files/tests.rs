use serde_json::{Value, json};

use super::{Component, *};
use crate::Tokenizer;
use crate::sample_tokenizers::{words, words_json};
use crate::spec::{AddedToken, Decoder, Model, Normalizer, PostProcessor, PreTokenizer};

fn refusal(sections: Value) -> String {
    Tokenizer::from_json(&words_json(&["a"], sections).to_string()).err().unwrap().to_string()
}

fn reread<C: Component>(value: Value) -> Value {
    json!(C::from_json(&value.to_string()).unwrap())
}

fn added(content: &str, id: u32) -> Value {
    json!(write::Numbered { id, token: &AddedToken::new(content, true) })
}

#[test]
fn components_without_a_type_are_known_by_their_fields() {
    let strip = json!({ "normalizers": [{ "strip_left": true, "strip_right": false }] });
    assert_eq!(reread::<Normalizer>(strip)["normalizers"][0]["type"], "Strip");
    assert_eq!(reread::<Decoder>(json!({ "suffix": "</w>" }))["type"], "BPEDecoder");
    let bare = json!({ "type": "RobertaProcessing", "sep": [1, "b"], "cls": ["a", 0] });
    let bert = json!({ "type": "BertProcessing", "sep": ["b", 1], "cls": ["a", 0] });
    assert_eq!(reread::<PostProcessor>(bare), bert);
}

#[test]
fn models_without_a_type_are_known_by_their_fields() {
    let kind = |model: Value| Model::from_json(&model.to_string()).unwrap().name();
    assert_eq!(kind(json!({ "merges": [], "vocab": {} })), "BPE");
    assert_eq!(kind(json!({ "vocab": [["a", -1]] })), "Unigram");
    assert_eq!(kind(json!({ "vocab": {}, "unk_token": "" })), "WordLevel");
    let word_piece = json!({
        "vocab": {}, "unk_token": "", "continuing_subword_prefix": "#", "max_input_chars_per_word": 9
    });
    assert_eq!(kind(word_piece), "WordPiece");
}

#[test]
fn old_metaspace_fields_become_a_scheme() {
    for (flag, scheme) in [(true, "always"), (false, "never")] {
        let old = json!({ "type": "Metaspace", "replacement": "▁", "add_prefix_space": flag });
        let new = json!({ "type": "Metaspace", "replacement": "▁", "prepend_scheme": scheme, "split": true });
        assert_eq!(reread::<PreTokenizer>(old), new);
    }
}

#[test]
fn errors_give_the_path_to_the_fault() {
    let nested = |step| json!({ "normalizer": { "type": "Sequence", "normalizers": [step] } });
    for (sections, start) in [
        (nested(json!({ "type": "Future" })), "normalizer.normalizers[0]: unknown type \"Future\""),
        (
            nested(json!({ "type": "Strip", "strip_left": true, "strip_right": 3 })),
            "normalizer.normalizers[0] (Strip): strip_right: invalid type",
        ),
        (json!({ "model": { "vocab": { "a": -1 } } }), "model.vocab: \"a\" has id -1"),
        (
            json!({ "model": { "vocab": {}, "merges": ["a b c"] } }),
            "model.merges[0]: merge \"a b c\"",
        ),
        (json!({ "truncation": { "max_length": "9" } }), "truncation.max_length: invalid type"),
        (json!({ "version": "3.0" }), "unknown version \"3.0\""),
    ] {
        let message = refusal(sections);
        assert!(message.starts_with(start), "{message}");
    }
}

#[test]
fn nesting_stops_at_the_limit() {
    let nest = |depth| {
        let wrap = |inner, _| json!({ "type": "Sequence", "decoders": [inner] });
        json!({ "decoder": (0..depth).fold(json!({ "type": "Fuse" }), wrap) })
    };
    assert!(words(&["a"], nest(crate::limits::MAX_NESTING)).decoder().is_some());
    assert!(
        refusal(nest(crate::limits::MAX_NESTING + 1)).starts_with("decoder: nested too deeply")
    );
}

#[test]
fn a_file_that_is_something_else_is_named() {
    for (bytes, cause) in [
        (&b" \n"[..], "is empty"),
        (b"\xFF\xFE{\0", "UTF-16"),
        (b"\n<!DOCTYPE html>", "HTML"),
        (b"version https://git-lfs.github.com/spec/v1", "Git LFS"),
        (b"{\"model\": {\"vocab\": {\"a", "cut short"),
        (b"{\"model\": {\"vocab\": {\"\xC3", "cut short"),
        (b"{\n\"caf\xE9\": 1}", "line 2 is not UTF-8"),
        (b"{\"tokenizer_class\": \"Bert\"}", "tokenizer_config.json"),
    ] {
        let message = Tokenizer::from_bytes(bytes).err().unwrap().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn added_tokens_count_on_from_the_vocabulary_whatever_they_declare() {
    let mut tokenizer =
        words(&["a", "b"], json!({ "added_tokens": [added("x", 9), added("a", 0)] }));
    assert_eq!(["x", "a"].map(|token| tokenizer.token_to_id(token)), [Some(2), Some(0)]);
    assert!(tokenizer.take_warnings()[0].contains("\"x\" declares id 9 but gets 2"));
    assert!(tokenizer.take_warnings().is_empty());
}

#[test]
fn a_token_added_past_holes_keeps_its_id_in_a_file() {
    let model = json!({ "vocab": { "a": 0, "b": 7 }, "unk_token": "a" });
    let mut tokenizer = words(&["a"], json!({ "model": model }));
    tokenizer.add_tokens([AddedToken::new("x", false)]).unwrap();
    let mut again = Tokenizer::from_json(&tokenizer.to_json(true)).unwrap();
    assert_eq!((again.token_to_id("x"), again.take_warnings()), (Some(8), vec![]));
}

#[test]
fn tokens_that_share_an_id_warn_and_are_both_saved() {
    let model = json!({ "vocab": { "c": 1, "a": 0, "b": 1 }, "unk_token": "a" });
    let mut tokenizer = words(&["a"], json!({ "model": model }));
    assert!(tokenizer.take_warnings()[0].contains("\"c\" and \"b\" share id 1"));
    assert_eq!(tokenizer.id_to_token(1).unwrap(), "c");
    assert!(tokenizer.to_json(false).contains(r#""vocab":{"a":0,"c":1,"b":1}"#));
}

#[test]
fn version_2_is_put_together_again() {
    let split =
        json!({ "type": "Split", "pattern": { "String": "▁" }, "behavior": "MergedWithNext" });
    let tokenizer = words(
        &["</s>", "▁a"],
        json!({
            "version": "2.0",
            "piece_normalizer": {
                "type": "Metaspace", "replacement": "▁", "prepend": "always",
                "whitespace_match": "any_unicode",
            },
            "pre_tokenizer": split,
            "post_processor": {
                "type": "TemplateProcessing",
                "single": [{ "seq": "A" }, { "ids": [0] }],
                "pair": [{ "seq": "A" }, { "seq": "B", "type_id": 1 }],
            },
        }),
    );
    let pipeline = tokenizer.pipeline().unwrap();
    let encoding = pipeline.encode("a \t a".into(), &pipeline.options()).unwrap();
    assert_eq!(encoding.tokens(), ["▁a", "▁a", "</s>"]);
}

#[test]
fn version_2_has_two_syntaxes_of_pattern() {
    for (syntax, ids) in [("fancy_regex", [1, 0]), ("oniguruma", [1, 1])] {
        let pattern = json!({ "Regex": { "pattern": "^a", "syntax": syntax } });
        let normalizer = json!({ "type": "Replace", "pattern": pattern, "content": "b" });
        let tokenizer = words(&["a", "b"], json!({ "version": "2.0", "normalizer": normalizer }));
        let pipeline = tokenizer.pipeline().unwrap();
        assert_eq!(pipeline.encode("a\na".into(), &pipeline.options()).unwrap().ids(), ids);
    }
}

#[test]
fn version_2_leaves_the_ids_of_new_tokens_at_zero() {
    let added = [added("y", 0), added("x", 0)];
    let mut tokenizer = words(&["a"], json!({ "version": "2.0", "added_tokens": added }));
    assert_eq!((tokenizer.token_to_id("x"), tokenizer.take_warnings()), (Some(2), vec![]));
}

#[test]
fn model_files_come_back_as_they_were_saved() {
    let folder = tempfile::tempdir().unwrap();
    let save = |model: Value| {
        save_model(&Model::from_json(&model.to_string()).unwrap(), folder.path(), Some("my"))
    };
    let bpe =
        save(json!({ "merges": ["a b", "a b"], "vocab": { "ab": 2, "a": 0, "b": 1 } })).unwrap();
    assert!(bpe[0].ends_with("my-vocab.json"));
    assert_eq!(read_vocab_json(&bpe[0]).unwrap().id("ab"), Some(2));
    assert_eq!(read_merges_txt(&bpe[1]).unwrap(), [("a".to_owned(), "b".to_owned())]);
    let unigram = save(json!({ "vocab": [["a", -1.5]], "unk_id": 0 })).unwrap();
    assert!(read_unigram_json(&unigram[0]).unwrap().to_json().contains(r#"[["a",-1.5]]"#));

    let mut word_piece = json!({
        "vocab": { "b": 1, "a": 0 }, "unk_token": "a",
        "continuing_subword_prefix": "##", "max_input_chars_per_word": 9,
    });
    let path = &save(word_piece.clone()).unwrap()[0];
    assert_eq!(read_text(path).unwrap(), "a\nb\n");
    word_piece["vocab"]["b"] = json!(5);
    assert!(save(word_piece).unwrap_err().to_string().contains("\"b\" with id 5"));
}

#[test]
fn text_files_may_come_from_windows() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "\u{FEFF}#version: 0.2\r\na b \r\n \r\n\r\n").unwrap();
    assert_eq!(read_merges_txt(file.path()).unwrap(), [("a".to_owned(), "b".to_owned())]);
    std::fs::write(&file, "\u{FEFF}a\r\nb").unwrap();
    assert!(read_vocab_txt(file.path()).unwrap().iter().eq([("a", 0), ("b", 1)]));
}
