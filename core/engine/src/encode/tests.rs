//! The fast path against the general one, over random pipelines and random text.

use fastrand::Rng;
use serde_json::json;

use super::*;
use crate::sample_text::{rounds, sample_text};
use crate::spec::{self, AddedToken, Merges, Model, Vocab};
use crate::text::byte_alphabet;

const ADDED: [&str; 9] = [" a", "<s>", "<s>a", "\n", "the", "É", "x y", "▁▁", "  "];

fn pick<T: Clone>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())].clone()
}

fn normalizer(random: &mut Rng) -> serde_json::Value {
    let replace =
        |pattern, content| json!({"type": "Replace", "pattern": pattern, "content": content});
    let mut steps = Vec::new();
    for _ in 0..random.usize(..3) {
        let [a, b, c, d] = std::array::from_fn(|_| random.bool());
        let simple = ["NFC", "NFD", "NFKC", "NFKD", "Lowercase", "Nmt", "StripAccents"];
        steps.push(match random.u8(..10) {
            0 | 1 => json!({"type": "BertNormalizer", "clean_text": a, "handle_chinese_chars": b,
                            "strip_accents": c, "lowercase": d}),
            2 => json!({"type": "Strip", "strip_left": a, "strip_right": b}),
            3 => json!({"type": "Prepend", "prepend": pick(random, &["▁", "a ", "é"])}),
            4 => replace(
                json!({"String": pick(random, &["''", "é", " "])}),
                pick(random, &["", "\"", "ab"]),
            ),
            5 => replace(
                json!({"Regex": pick(random, &[" {2,}", r"\s+"])}),
                pick(random, &[" ", "▁"]),
            ),
            _ => json!({"type": pick(random, &simple)}),
        });
    }
    steps.extend((random.u8(..4) == 0).then(|| replace(json!({"String": " "}), "▁")));
    json!({"type": "Sequence", "normalizers": steps})
}

fn splitting_step(random: &mut Rng) -> serde_json::Value {
    let behaviors = ["Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous"];
    let (behavior, flag) = (pick(random, &behaviors), random.bool());
    let regex = pick(random, &[r"\s+", r"\p{N}{1,3}", r"\b", "e*", r"^\S|(?<=t)h", r"t\Kh|.$"]);
    match random.u8(..6) {
        0 => json!({"type": "Digits", "individual_digits": flag}),
        1 => json!({"type": "Punctuation", "behavior": behavior}),
        2 => json!({"type": "CharDelimiterSplit", "delimiter": pick(random, &[' ', 'e', '中'])}),
        3 => json!({"type": pick(random, &["Whitespace", "WhitespaceSplit", "BertPreTokenizer"])}),
        _ => {
            json!({"type": "Split", "pattern": {"Regex": regex}, "behavior": behavior, "invert": flag})
        }
    }
}

fn pre_tokenizer(random: &mut Rng) -> serde_json::Value {
    let named = |name| json!({"type": name});
    let bytes = |prefix: bool, regex: bool| json!({"type": "ByteLevel", "add_prefix_space": prefix, "trim_offsets": true, "use_regex": regex});
    let metaspace = |scheme, split: bool| json!({"type": "Metaspace", "replacement": "▁", "prepend_scheme": scheme, "split": split});
    let steps = match random.u8(..12) {
        0 | 1 => vec![],
        9.. => {
            let mut steps = Vec::from_iter((0..random.u8(1..4)).map(|_| splitting_step(random)));
            steps.extend(random.bool().then(|| bytes(false, random.bool())));
            steps
        }
        2 | 3 => vec![bytes(random.bool(), random.bool())],
        4 => vec![named("Whitespace"), bytes(false, false)],
        5 => vec![named(pick(random, &["Whitespace", "WhitespaceSplit", "BertPreTokenizer"]))],
        6 => vec![named("WhitespaceSplit"), metaspace("always", random.bool())],
        _ => vec![metaspace(pick(random, &["always", "first", "never"]), random.bool())],
    };
    json!({"type": "Sequence", "pretokenizers": steps})
}

/// Tokens and merges that occur in `words`, sometimes in an order that no trainer would give.
fn learn(random: &mut Rng, words: &[String], byte_level: bool) -> (Vocab, Vec<(String, String)>) {
    let mut rows: Vec<Vec<String>> =
        words.iter().map(|word| word.chars().map(String::from).collect()).collect();
    let mut tokens = vec!["<unk>".to_owned(), "▁".to_owned()];
    tokens.extend((0..=255).map(|byte| format!("<0x{byte:02X}>")));
    tokens.extend(
        (0..=255).filter(|_| byte_level).map(|byte| byte_alphabet::char_of(byte).to_string()),
    );
    let mut merges = Vec::new();
    for _ in 0..400 {
        let index = random.usize(..rows.len());
        if rows[index].len() > 1 {
            let at = random.usize(1..rows[index].len());
            let (left, right) = (rows[index][at - 1].clone(), rows[index].remove(at));
            rows[index][at - 1] += &right;
            tokens.extend([left.clone(), right.clone(), left.clone() + &right]);
            merges.push((left, right));
        }
    }
    if random.bool() {
        random.shuffle(&mut merges);
    }
    let mut seen = foldhash::HashSet::default();
    tokens.retain(|token| seen.insert(token.clone()));
    (tokens.into_iter().zip(0..).collect(), merges)
}

fn model(random: &mut Rng, spec: &Spec, texts: &[String]) -> Model {
    let (splitter, mut words) = (WordSplitter::compile(spec).unwrap(), vec![String::new()]);
    let spell = |word: &[u8]| {
        let mut spelled = String::new();
        splitter.spell(word, &mut spelled, |_| {}).unwrap();
        spelled
    };
    for text in texts {
        let each = |found: Found| {
            if let Found::Words(text, spans) = found {
                words.extend(
                    spans.iter().map(|&[start, end]| spell(&text[start as usize..end as usize])),
                );
            }
        };
        splitter.words(text, &[], false, &mut SplitScratch::default(), each).unwrap();
    }
    let byte_level = random.u8(..8) > 0 && spell(b" ") == "Ġ";
    let (vocab, merges) = learn(random, &words, byte_level);
    let (vocab, unk_token) = (Arc::new(vocab), "<unk>".to_owned());
    match random.u8(..8) {
        0 => Model::WordLevel(spec::WordLevel { vocab, unk_token, sentencepiece: None }),
        1 => {
            let continuing_subword_prefix = pick(random, &["", "a"]).to_owned();
            Model::WordPiece(spec::WordPiece {
                vocab,
                unk_token,
                continuing_subword_prefix,
                max_input_chars_per_word: 20,
            })
        }
        2 | 3 => {
            let scores = vocab.iter().map(|_| -f64::from(random.u8(1..9)) * 0.7).collect();
            let byte_fallback = random.bool();
            Model::Unigram(spec::Unigram {
                vocab,
                scores,
                unk_id: Some(0),
                byte_fallback,
                alpha: None,
                nbest_size: None,
                sentencepiece: None,
            })
        }
        _ => Model::Bpe(spec::Bpe {
            merges: Merges::resolve(&vocab, merges, None).unwrap().into(),
            vocab,
            unk_token: random.bool().then_some(unk_token),
            fuse_unk: random.bool(),
            byte_fallback: random.bool(),
            ignore_merges: random.u8(..4) == 0,
            ..Default::default()
        }),
    }
}

/// A random spec with texts for it.
pub(crate) fn case(seed: usize) -> (Spec, Vec<String>) {
    let random = &mut Rng::with_seed(seed as u64);
    let texts: Vec<_> = (0..12).map(|_| sample_text(random, &ADDED)).collect();
    let mut spec = Spec::new(Model::Bpe(spec::Bpe::default()));
    spec.normalizer = serde_json::from_value(normalizer(random)).unwrap();
    spec.pre_tokenizer = serde_json::from_value(pre_tokenizer(random)).unwrap();
    spec.model = model(random, &spec, &texts[..8]).into();
    for _ in 0..random.usize(..4) {
        let [single_word, lstrip, rstrip] = std::array::from_fn(|_| random.u8(..4) == 0);
        let (content, normalized, special) =
            (pick(random, &ADDED).into(), random.bool(), random.bool());
        let token = AddedToken { content, single_word, lstrip, rstrip, normalized, special };
        spec.added_tokens.add(token, spec.model.vocab());
    }
    (spec, texts)
}

/// The general route, with each model on its plain route: a dropout this small never drops anything.
fn plain_twin(spec: &Spec) -> Encoder {
    let mut spec = spec.clone();
    if let Model::Bpe(bpe) = Arc::make_mut(&mut spec.model) {
        bpe.dropout = (!bpe.ignore_merges).then_some(f32::MIN_POSITIVE);
    }
    let mut twin = Encoder::with_plan(&spec, None, None, &mut Tables::Built).unwrap();
    Arc::get_mut(&mut twin.cached).unwrap().model.keep_words_whole();
    twin
}

fn tokens(encoder: &Encoder, text: &str, specials: Specials, unit: OffsetUnit) -> Tokens {
    let mut tokens = Tokens::default();
    encoder.worker().tokens(text, specials, unit, &mut tokens).unwrap();
    let vocab = encoder.cached.model.vocab();
    tokens.spellings.retain(|(at, text)| vocab.token(tokens.ids[*at as usize]) != Some(text));
    tokens
}

#[test]
fn the_fast_path_gives_what_the_general_path_gives() {
    for seed in 0..rounds(600) {
        let (spec, texts) = case(seed);
        let (fast, general) = (Encoder::compile(&spec, None).unwrap(), plain_twin(&spec));
        assert!(matches!(fast.finder.route, Route::Fast(_)), "{spec:?}");
        for (index, text) in texts.iter().enumerate() {
            let typed = [(2, 9), (30, 50)]
                .map(|(a, b)| text.floor_char_boundary(a)..text.floor_char_boundary(b));
            let specials =
                [Specials::Match, Specials::AsText, Specials::AsTextIn(&typed)][index % 3];
            let mut ids = Vec::new();
            fast.worker().ids(text, specials, &mut ids).unwrap();
            for unit in [OffsetUnit::Chars, OffsetUnit::Bytes] {
                let expected = tokens(&general, text, specials, unit);
                assert_eq!(ids, expected.ids, "seed {seed}, {text:?}, {spec:?}");
                assert_eq!(
                    tokens(&fast, text, specials, unit),
                    expected,
                    "seed {seed}, {text:?}, {spec:?}"
                );
            }
        }
    }
}

#[test]
fn a_text_gives_the_same_ids_in_parts() {
    let (mut cuts, mut between_letters) = (0, 0);
    for seed in 0..rounds(400).max(400) {
        let (spec, texts) = case(seed);
        let (encoder, text) = (Encoder::compile(&spec, None).unwrap(), texts.join("b aяb中文の"));
        let mut ids = Vec::new();
        for part in Cutter(&encoder.finder).parts(&text, 1) {
            cuts += usize::from(part.start > 0);
            between_letters += usize::from(part.start > 0 && text.as_bytes()[part.start] != b' ');
            let job =
                Job { continues: part.start > 0, input: &text[part], specials: Specials::Match };
            encoder.worker().part_ids(job, &mut ids).unwrap();
        }
        let whole = tokens(&encoder, &text, Specials::Match, OffsetUnit::Bytes);
        assert_eq!(ids, whole.ids, "seed {seed}, {text:?}, {spec:?}");
    }
    assert!(cuts > 1_000 && between_letters > 10, "{cuts}, {between_letters}");
}

#[test]
fn a_flat_batch_is_its_texts_end_to_end() {
    for seed in 0..rounds(300) {
        let (spec, mut texts) = case(seed);
        texts.insert(6, texts.join("b a").repeat(if seed % 30 == 0 { 200 } else { 0 }));
        texts.push(String::new());
        let (encoder, mut expected) = (Encoder::compile(&spec, None).unwrap(), Flat::default());
        for text in &texts {
            let tokens = tokens(&encoder, text, Specials::Match, OffsetUnit::Chars);
            expected.ids.extend([&[7], &tokens.ids[..], &[8, 9]].concat());
            expected.offsets.extend([&[[0, 0]], &tokens.offsets[..], &[[0, 0]; 2]].concat());
            expected.bounds.push(expected.ids.len() as u64);
        }
        let offsets = Some(OffsetUnit::Chars);
        let options = FlatOptions { before: &[7], after: &[8, 9], offsets, ..Default::default() };
        let (texts, mut flat) = (Vec::from_iter(texts.iter().map(String::as_str)), Flat::default());
        encoder.encode_flat(&texts, &options, &mut flat).unwrap();
        assert!(flat == expected, "seed {seed}, {spec:?}");
        // Without offsets, the normalizer keeps no way back to the input.
        let (options, mut flat) = (FlatOptions { offsets: None, ..options }, Flat::default());
        encoder.encode_flat(&texts, &options, &mut flat).unwrap();
        assert!(flat == Flat { offsets: Vec::new(), ..expected }, "seed {seed}, {spec:?}");
    }
}

#[test]
fn a_unigram_word_in_atoms_rounds_as_it_does_whole() {
    // Each run of dashes has paths that tie but for rounding, which depends on what came before.
    let tokens = ["<unk>", "a", "b", "ab", "-", "--", "---", "."];
    let vocab = Arc::new(tokens.into_iter().zip(0..).collect());
    let scores = [0.0, -2.1, -3.3, -4.7, -1.1, -1.7, -3.9, -0.3].into();
    let (unk_id, alpha, nbest_size) = (Some(0), None, None);
    let model = spec::Unigram {
        vocab,
        scores,
        unk_id,
        byte_fallback: false,
        alpha,
        nbest_size,
        sentencepiece: None,
    };
    let encoder = Encoder::compile(&Spec::new(Model::Unigram(model)), None).unwrap();
    assert!(encoder.cached.model.atom_model().is_some());

    let (random, mut endings) = (&mut Rng::with_seed(0), foldhash::HashSet::default());
    for _ in 0..rounds(3_000) {
        let atoms = ["a", "b", "-", "-", ".", "?", "<unk>"];
        let mut word: String = (0..random.usize(..12)).map(|_| pick(random, &atoms)).collect();
        word += ".---";
        let mut ids = Vec::new();
        encoder.worker().ids(&word, Specials::Match, &mut ids).unwrap();
        let whole = encoder.cached.model.tokenize(&word).unwrap();
        assert!(ids.iter().eq(whole.iter().map(|token| &token.0)), "{word}");
        endings.insert(ids[ids.len() - 1]);
    }
    assert_eq!(endings.len(), 2);
}
