use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use super::*;
use crate::encode::Flat;
use crate::sample_tokenizers::{seeded, words};
use crate::spec::{AddedToken, Direction, PaddingStrategy, Truncation, TruncationStrategy};

const TOKENS: [&str; 9] = ["[UNK]", "[CLS]", "[SEP]", "[PAD]", "a", "b", "c", "d", "Ġe"];

fn pipeline(processor: Value) -> Arc<Pipeline> {
    words(&TOKENS, json!({ "post_processor": processor })).pipeline().unwrap()
}

fn bert() -> Value {
    json!({ "cls": ["[CLS]", 1], "sep": ["[SEP]", 2] })
}

fn roberta() -> Value {
    json!({ "cls": ["[CLS]", 1], "sep": ["[SEP]", 2], "trim_offsets": true, "add_prefix_space": false })
}

fn template(single: &str, pair: &str) -> Value {
    let specials = json!({ "S": { "id": "S", "ids": [2, 1], "tokens": ["[SEP]", "other"] } });
    json!({ "single": single, "pair": pair, "special_tokens": specials })
}

fn truncating(pipeline: &Pipeline, max_length: usize, stride: usize) -> EncodeOptions<'_> {
    let truncation = Some(Truncation { stride, ..Truncation::new(max_length) });
    EncodeOptions { truncation, ..pipeline.options() }
}

fn spelled(encodings: &[Encoding]) -> Vec<String> {
    encodings.iter().map(|encoding| encoding.tokens().join(" ")).collect()
}

#[test]
fn a_pair_has_every_column() {
    let pipeline = pipeline(bert());
    let padding =
        Padding { strategy: PaddingStrategy::Fixed(7), ..pipeline.default_padding().unwrap() };
    let padding = Padding { direction: Direction::Left, ..padding };
    let options = EncodeOptions { padding: Some(&padding), ..pipeline.options() };
    let made = pipeline.encode(("a b", "c").into(), &options).unwrap();
    for encoding in [Encoding::from_json(&made.to_json().unwrap()).unwrap(), made] {
        assert_eq!(encoding.tokens(), ["[PAD]", "[CLS]", "a", "b", "[SEP]", "c", "[SEP]"]);
        assert_eq!(encoding.ids(), [3, 1, 4, 5, 2, 6, 2]);
        assert_eq!(encoding.type_ids(), [0, 0, 0, 0, 0, 1, 1]);
        assert_eq!(encoding.attention_mask(), [0, 1, 1, 1, 1, 1, 1]);
        assert_eq!(encoding.special_tokens_mask(), [1, 1, 0, 0, 1, 0, 1]);
        assert_eq!(encoding.word_ids(), [None, None, Some(0), Some(1), None, Some(0), None]);
        assert_eq!(encoding.sequence_ids(), [None, None, Some(0), Some(0), None, Some(1), None]);
        assert_eq!(encoding.offsets()[3..], [[2, 3], [0, 0], [0, 1], [0, 0]]);
        assert_eq!(encoding.char_to_token(0, 1), Some(5));
        assert_eq!(
            (encoding.word_to_chars(1, 0), encoding.token_to_chars(4)),
            (Some([2, 3]), None)
        );
    }
}

#[test]
fn windows_overlap_by_the_stride() {
    let pipeline = pipeline(bert());
    let encoding = pipeline.encode("a b c d".into(), &truncating(&pipeline, 4, 1)).unwrap();
    assert_eq!(spelled(&encoding.overflowing().unwrap()), ["[CLS] b c [SEP]", "[CLS] c d [SEP]"]);
}

#[test]
fn quirk_a_template_leaves_the_type_ids_of_windows_alone() {
    let pipeline = pipeline(template("$A:3", "$A $B"));
    let encoding = pipeline.encode("a b".into(), &truncating(&pipeline, 1, 0)).unwrap();
    assert_eq!(
        (encoding.type_ids(), encoding.overflowing().unwrap()[0].type_ids()),
        (vec![3], vec![0])
    );
}

#[test]
fn impossible_truncation_gives_the_room_left() {
    let pipeline = pipeline(bert());
    let fault = |max_length, stride| {
        let options = truncating(&pipeline, max_length, stride);
        pipeline.encode("a b c d".into(), &options).unwrap_err().to_string()
    };
    assert!(fault(4, 2).contains("room for 2 tokens"));
    assert!(fault(1, 0).contains("no room for the 2 special tokens"));
}

#[test]
fn overflow_past_the_limit_fails_only_when_it_is_read() {
    let (pipeline, text) = (pipeline(Value::Null), "a ".repeat(5000));
    let encoding = pipeline.encode((&*text, &*text).into(), &truncating(&pipeline, 2, 0)).unwrap();
    assert_eq!(encoding.ids(), [4, 4]);
    assert!(matches!(encoding.overflowing(), Err(Error::Limit(_))));
}

#[test]
fn trimming_leaves_spaces_out_of_offsets() {
    let pipeline = pipeline(roberta());
    let encoding = pipeline.encode("a Ġe".into(), &pipeline.options()).unwrap();
    assert_eq!(encoding.offsets()[1..3], [[0, 1], [3, 4]]);
}

#[test]
fn words_keep_their_own_offsets_and_index() {
    let pipeline = pipeline(Value::Null);
    let input = Input { first: Sequence::Words(&["a b", "", "c"]), second: None };
    let encoding = pipeline.encode(input, &pipeline.options()).unwrap();
    assert_eq!(encoding.word_ids(), [Some(0), Some(0), Some(2)]);
    assert_eq!(*encoding.offsets(), [[0, 1], [2, 3], [0, 1]]);
}

#[test]
fn merged_encodings_keep_the_spelling_of_their_own_tokenizers() {
    let encode = |pipeline: Arc<Pipeline>, text: &str| {
        pipeline.encode(text.into(), &pipeline.options()).unwrap()
    };
    let other = words(&["x", "y"], json!({})).pipeline().unwrap();
    let merged = Encoding::merge([encode(pipeline(Value::Null), "a"), encode(other, "y")], true);
    let merged = merged.unwrap();
    assert_eq!((merged.tokens(), &*merged.offsets()), (vec!["a", "y"], &[[0, 1], [1, 2]][..]));
}

#[test]
fn edits_leave_a_pipeline_in_use_alone_and_options_compile_nothing() {
    let mut tokenizer = words(&TOKENS, json!({}));
    let before = tokenizer.pipeline().unwrap();
    tokenizer.set_truncation(Some(Truncation::new(1))).unwrap();
    assert!(Arc::ptr_eq(&before.compiled, &tokenizer.pipeline().unwrap().compiled));
    tokenizer.add_tokens([AddedToken::new("new", false)]).unwrap();
    let ids = |pipeline: Arc<Pipeline>| {
        pipeline.encode("new a".into(), &pipeline.options()).unwrap().ids().to_vec()
    };
    assert_eq!((ids(before), ids(tokenizer.pipeline().unwrap())), (vec![0, 4], vec![9]));
}

#[test]
fn a_failed_item_is_named() {
    let pipeline = pipeline(Value::Null);
    let truncation = Truncation { strategy: TruncationStrategy::OnlySecond, ..Truncation::new(1) };
    let options = EncodeOptions { truncation: Some(truncation), ..pipeline.options() };
    let error = pipeline.encode_batch(&["a".into(), "a b".into()], &options).unwrap_err();
    assert!(error.to_string().starts_with("item 1: "));
}

#[test]
fn stopping_early_keeps_the_ids_that_truncating_the_whole_keeps() {
    use TruncationStrategy::{LongestFirst, OnlyFirst, OnlySecond};

    let (pipeline, random) = (pipeline(bert()), &mut fastrand::Rng::with_seed(0));
    let text = |random: &mut fastrand::Rng| -> String {
        let (most, gap) = ([5, 300][random.usize(..2)], [1, 1, 30][random.usize(..3)]);
        let word =
            |random: &mut fastrand::Rng| TOKENS[random.usize(4..9)].repeat(random.usize(1..=gap));
        (0..random.usize(..most)).map(|_| word(random) + " ").collect()
    };
    let mut stopped = 0;
    for _ in 0..2000 {
        let (first, second) = (text(random), text(random));
        let input = if random.bool() { Input::from((&*first, &*second)) } else { (*first).into() };
        let truncation = Some(Truncation {
            direction: [Direction::Left, Direction::Right][random.usize(..2)],
            strategy: [LongestFirst, LongestFirst, OnlyFirst, OnlySecond][random.usize(..4)],
            ..Truncation::new(random.usize(2..14))
        });
        let (options, mut ids) = (EncodeOptions { truncation, ..pipeline.options() }, Vec::new());
        let early = pipeline.encode_ids(input, &options, &mut ids).map(|()| ids);
        let whole = pipeline.encode(input, &options).map(|encoding| encoding.ids().to_vec());
        assert_eq!(early.map_err(|e| e.to_string()), whole.map_err(|e| e.to_string()), "{input:?}");

        let worker = &mut pipeline.compiled.encoder.worker();
        let all = input.first.ids_to_truncate(worker, Specials::Match, truncation, &mut Vec::new());
        stopped += usize::from(!all.unwrap());
    }
    assert!(stopped > 400, "{stopped}");
}

fn processors() -> impl Strategy<Value = Value> {
    let templates = [template("S $A S:1", "$B:1 S $A:2"), template("$A $A:1", "$A S $B")];
    select([&[Value::Null, bert(), roberta()][..], &templates].concat())
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn every_route_gives_what_encode_batch_gives(
        processor in processors(),
        texts in prop::collection::vec(("((a|b|Ġe|z) ){0,9}", "([cd] ){0,9}"), 1..4),
        copies in select(vec![1, 1, 1, 1, 1, 1, 1, 1, 1, 1500]),
        (is_pair, add_special_tokens, left, pads) in any::<(bool, bool, bool, bool)>(),
        max_length in prop::option::of(4..12_usize),
    ) {
        let pipeline = pipeline(processor);
        let direction = if left { Direction::Left } else { Direction::Right };
        let padding = Padding { direction, pad_to_multiple_of: Some(4), pad_type_id: 5, ..pipeline.default_padding().unwrap() };
        let truncation = max_length.map(|max_length| Truncation { direction, ..Truncation::new(max_length) });
        let padded = EncodeOptions { add_special_tokens, truncation, padding: Some(&padding), ..pipeline.options() };
        let options = EncodeOptions { padding: padded.padding.filter(|_| pads), ..padded };
        let texts = texts.iter().map(|(a, b)| (a.as_str(), b.as_str())).collect::<Vec<_>>().repeat(copies);
        let inputs: Vec<Input> = texts.iter().map(|&pair| if is_pair { pair.into() } else { pair.0.into() }).collect();
        let column = |batch: &[Encoding], get: fn(&Encoding) -> Vec<u32>| batch.iter().flat_map(get).map(i64::from).collect::<Vec<_>>();

        let (batch, arrays) = (pipeline.encode_batch(&inputs, &padded)?, pipeline.encode_arrays(&inputs, &padded)?);
        prop_assert_eq!(arrays.input_ids, column(&batch, |encoding| encoding.ids().to_vec()));
        prop_assert_eq!(arrays.attention_mask, column(&batch, Encoding::attention_mask));
        prop_assert_eq!(arrays.token_type_ids, column(&batch, Encoding::type_ids));

        let (mut ids, one) = (vec![77], pipeline.encode(inputs[0], &options)?);
        pipeline.encode_ids(inputs[0], &options, &mut ids)?;
        prop_assert_eq!(&ids[1..], one.ids());
        let bare = pipeline.encode(inputs[0], &EncodeOptions { offsets: None, ..options })?;
        prop_assert_eq!(bare.tokens(), one.tokens());
        let whole = pipeline.encode(inputs[0], &EncodeOptions { truncation: None, padding: None, ..options })?;
        prop_assert_eq!(pipeline.count(inputs[0], &options)?, whole.len());

        if !is_pair {
            let (mut flat, batch) = (Flat::default(), pipeline.encode_batch(&inputs, &options)?);
            pipeline.encode_flat(&texts.iter().map(|pair| pair.0).collect::<Vec<_>>(), &options, &mut flat)?;
            for (ends, encoding) in flat.bounds.windows(2).zip(&batch) {
                let row = ends[0] as usize..ends[1] as usize;
                prop_assert_eq!((&flat.ids[row.clone()], &flat.offsets[row]), (encoding.ids(), &*encoding.offsets()));
            }
            prop_assert_eq!(flat.bounds.len(), batch.len() + 1);
        }
    }
}
