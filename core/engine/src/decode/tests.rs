use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use super::*;
use crate::Tokenizer;
use crate::files::Component;
use crate::sample_tokenizers::{seeded, words};
use crate::spec::{AddedToken, PreTokenizer};

#[rustfmt::skip]
const TOKENS: [&str; 22] = [
    "x", "<0x0A>", "<0xE9>", "<0x9B>", "<0xA8>", "<0xF0>", "<0x9F>", "▁a", "▁", "##b", ".", "n't",
    "Ġc", "é", "Ľ", "¨", "d</w>", "</", "w>", "|", " ", "a token that is longer than an entry",
];

fn decoder(value: Value) -> Decoder {
    Decoder::from_json(&value.to_string()).unwrap()
}

fn decode(tokenizer: &Tokenizer, ids: &[i64]) -> (String, Vec<DecodeWarning>) {
    let (pipeline, mut warnings) = (tokenizer.pipeline().unwrap(), Vec::new());
    (pipeline.decode(ids, DecodeOptions::default(), &mut warnings).unwrap(), warnings)
}

fn byte_fallback() -> Tokenizer {
    words(&TOKENS, json!({ "decoder": { "type": "ByteFallback" } }))
}

fn byte_level() -> Tokenizer {
    words(&TOKENS, json!({ "pre_tokenizer": { "type": "ByteLevel" } }))
}

#[test]
fn each_decoder_joins_its_own_kind_of_tokens() {
    let ctc = json!({ "pad_token": "_", "word_delimiter_token": "|", "cleanup": true });
    for (value, tokens, text) in [
        (json!({ "suffix": "</w>" }), &["a", "b</w>", "c</w>"][..], "ab c"),
        (json!({ "prefix": "##", "cleanup": true }), &["##a", "##b", "c", "."], "##ab c."),
        (json!({ "type": "Metaspace", "replacement": "▁" }), &["▁a▁b", "▁c"], "ab c"),
        (json!({ "type": "ByteLevel" }), &["ĠÃ", "©", "雨", "Ã"], " é雨\u{FFFD}"),
        (json!({ "content": "_", "start": 1, "stop": 2 }), &["__a___", "_", ""], "_a_"),
        (json!({ "pattern": { "Regex": "a+" }, "content": "-" }), &["baa", "a"], "b--"),
        (ctc, &["a", "a", "_", "a", "|", "b"], "aa b"),
    ] {
        assert_eq!(decode_tokens(&decoder(value), tokens).unwrap(), text);
    }
}

#[test]
fn only_the_invalid_bytes_are_replaced() {
    assert_eq!(decode(&byte_fallback(), &[1, 2, 3, 4, 5, 6]).0, "\n雨\u{FFFD}\u{FFFD}");
}

#[test]
fn unknown_ids_warn_or_are_skipped_or_fail() {
    let pipeline = byte_fallback().pipeline().unwrap();
    let run = |unknown| {
        let (options, mut warnings) = (DecodeOptions { unknown, ..Default::default() }, Vec::new());
        pipeline
            .decode(&[0, -100, 1_i64 << 32, -100], options, &mut warnings)
            .map(|t| (t, warnings))
    };
    let (text, warnings) = run(UnknownIds::Warn).unwrap();
    let skipped = "ids -100, 4294967296 are not in the vocabulary and skipped".to_owned();
    assert_eq!((&*text, warnings), ("x", vec![DecodeWarning::UnknownIds(skipped)]));
    assert_eq!(run(UnknownIds::Skip).unwrap(), ("x".to_owned(), vec![]));
    assert!(matches!(run(UnknownIds::Error), Err(Error::UnknownId(-100))));
}

#[test]
fn added_tokens_are_text_and_the_models_are_bytes() {
    let mut tokenizer = byte_level();
    tokenizer
        .add_tokens(["Zürich", "być", "é"].map(|token| AddedToken::new(token, false)))
        .unwrap();
    assert_eq!(decode(&tokenizer, &[22, 23, 13, 14, 15]).0, "Zürichbyć雨");
    let pipeline = tokenizer.pipeline().unwrap();
    assert_eq!([12, 13].map(|id| pipeline.token_bytes(id).unwrap()), [&b" c"[..], b"\xE9"]);
}

#[test]
fn a_stream_holds_half_a_character_and_does_not_repeat_its_prompt() {
    let mut stream = byte_fallback().pipeline().unwrap().decode_stream(Default::default());
    let warnings = &mut Vec::new();
    stream.prime(&[0, 2], warnings).unwrap();
    let texts = [3, 4, 5, 0, 5].map(|id| stream.step(&[id], warnings).unwrap().to_owned());
    assert_eq!(texts, ["", "雨", "", "\u{FFFD}x", ""]);
    assert_eq!(stream.finish().unwrap(), "\u{FFFD}");
}

#[test]
fn a_stream_does_not_wait_for_a_regex_that_only_looks_back() {
    let strip = json!({ "pattern": { "Regex": "(?<!\\n)^x" }, "content": "" });
    let steps = json!([{ "type": "ByteFallback" }, { "type": "Fuse" }, strip]);
    let tokenizer = words(&TOKENS, json!({ "decoder": { "type": "Sequence", "decoders": steps } }));
    let mut stream = tokenizer.pipeline().unwrap().decode_stream(Default::default());
    let texts = [0, 21, 0, 1, 0].map(|id| stream.step(&[id], &mut Vec::new()).unwrap().to_owned());
    assert_eq!(texts, ["", TOKENS[21], "x", "\n", "x"]);
}

#[test]
fn a_presets_decoder_follows_and_one_that_was_set_warns_once() {
    let pre_tokenizer = |value: Value| Some(PreTokenizer::from_json(&value.to_string()).unwrap());
    let mut tokenizer = words(&TOKENS, json!({}));
    tokenizer.set_preset_decoder(Decoder::Fuse).unwrap();
    assert_eq!(decode(&tokenizer, &[0, 12]), ("xĠc".to_owned(), vec![]));
    let mut tokenizer = Tokenizer::from_state(&tokenizer.to_state()).unwrap();
    tokenizer.set_pre_tokenizer(pre_tokenizer(json!({ "type": "ByteLevel" }))).unwrap();
    assert_eq!(decode(&tokenizer, &[0, 12]), ("x c".to_owned(), vec![]));
    assert!(tokenizer.to_json(false).contains(r#""decoder":{"type":"ByteLevel""#));

    tokenizer.set_decoder(Some(Decoder::Fuse)).unwrap();
    let (text, warnings) = decode(&tokenizer, &[0, 12]);
    let [DecodeWarning::WrongDecoder(warning)] = &warnings[..] else { panic!("{warnings:?}") };
    assert!(text == "xĠc" && warning.contains("Fuse decoder cannot undo the ByteLevel"));
    tokenizer.add_tokens([AddedToken::new("new", false)]).unwrap();
    assert!(decode(&tokenizer, &[0]).1.is_empty());
}

#[test]
fn an_inferred_decoder_undoes_each_mix_of_marks() {
    let [whitespace, bytes] = ["WhitespaceSplit", "ByteLevel"]
        .map(|kind| json!({ "type": kind, "add_prefix_space": false }));
    let metaspace = json!({ "type": "Metaspace", "replacement": "▁" });
    let (suffix, prefix) =
        (("end_of_word_suffix", json!("</w>")), ("continuing_subword_prefix", json!("##")));
    let fallback = ("byte_fallback", json!(true));
    for (steps, (option, value), tokens) in [
        (vec![&whitespace], &suffix, &["a", "é</w>", "b</w>"][..]),
        (vec![&whitespace], &prefix, &["a", "##é", "b"]),
        (vec![&whitespace], &fallback, &["<0x61>", "<0xC3>", "<0xA9>", "b"]),
        (vec![&whitespace, &bytes], &suffix, &["aÃ", "©</w>", "b</w>"]),
        (vec![&bytes], &suffix, &["aÃ", "©</w>", "Ġb</w>"]),
        (vec![&bytes], &prefix, &["aÃ", "##©", "Ġb"]),
        (vec![&metaspace], &fallback, &["▁a", "<0xC3>", "<0xA9>", "▁b"]),
        (vec![&metaspace], &suffix, &["▁a", "é</w>", "▁b</w>"]),
    ] {
        let pre_tokenizer = json!({ "type": "Sequence", "pretokenizers": steps });
        let model = json!({ "vocab": {}, "merges": [], *option: value });
        let tokenizer = words(&["a"], json!({ "pre_tokenizer": pre_tokenizer, "model": model }));
        assert_eq!(
            decode_tokens(&tokenizer.decoder().unwrap(), tokens).unwrap(),
            "aé b",
            "{tokens:?}"
        );
    }
}

fn chains() -> impl Strategy<Value = Option<Decoder>> {
    let steps = vec![
        json!({ "type": "ByteFallback" }),
        json!({ "type": "ByteLevel" }),
        json!({ "type": "Fuse" }),
        json!({ "type": "Metaspace", "replacement": "▁" }),
        json!({ "suffix": "</w>" }),
        json!({ "prefix": "##", "cleanup": true }),
        json!({ "pad_token": "x", "word_delimiter_token": "|", "cleanup": true }),
        json!({ "pattern": { "String": "▁" }, "content": " " }),
        json!({ "pattern": { "String": "</w>" }, "content": "" }),
        json!({ "pattern": { "String": "x" }, "content": "" }),
        json!({ "pattern": { "Regex": "^.| +" }, "content": "_" }),
        json!({ "pattern": { "Regex": "(?<!\\n)^x" }, "content": "" }),
        json!({ "content": " ", "start": 1, "stop": 0 }),
        json!({ "content": "x", "start": 2, "stop": 2 }),
    ];
    prop::collection::vec(select(steps), 0..5).prop_map(|steps| {
        (!steps.is_empty()).then(|| decoder(json!({ "type": "Sequence", "decoders": steps })))
    })
}

fn piece_decoders() -> impl Strategy<Value = Option<Decoder>> {
    any::<[bool; 2]>().prop_map(|[add_dummy_prefix, remove_extra_whitespaces]| {
        Some(Decoder::SentencePiece(Box::new(crate::spec::PieceDecoder {
            unk_piece: Some("|".to_owned()),
            unk_surface: String::new(),
            byte_fallback: true,
            add_dummy_prefix,
            remove_extra_whitespaces,
            denormalizer: None,
        })))
    })
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn the_table_and_a_stream_give_what_the_plain_chain_gives(
        decoder in prop_oneof![4 => chains(), 1 => piece_decoders()],
        ids in prop::collection::vec(prop_oneof![-1..24_i64, 0..7_i64], 0..12),
        skip_special_tokens: bool,
    ) {
        let mut tokenizer = words(&TOKENS, json!({}));
        tokenizer.set_decoder(decoder)?;
        tokenizer.add_tokens([AddedToken::new("<s>", true)])?;
        let (pipeline, warnings) = (tokenizer.pipeline()?, &mut Vec::new());
        let options = DecodeOptions { skip_special_tokens, unknown: UnknownIds::Skip };
        let plain = pipeline.decoding().text(None, &ids, options, &mut Default::default())?;

        let (mut stream, mut streamed) = (pipeline.decode_stream(options), String::new());
        for &id in &ids {
            streamed += stream.step(&[id], warnings)?;
        }
        prop_assert_eq!(streamed + stream.finish()?, plain.clone());
        prop_assert_eq!(pipeline.decode(&ids, options, warnings)?, plain);
    }
}
