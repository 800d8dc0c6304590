//! The guarantees, over random pipelines of every model and random text.

use fastrand::Rng;
use serde_json::json;
use unicode_segmentation::UnicodeSegmentation;

use super::ruler::Ruler;
use super::*;
use crate::encode::tests::case;
use crate::encode::{OffsetUnit, Specials};
use crate::sample_text::rounds;
use crate::sample_tokenizers::words;

/// An encoder, and a text with many places where it can be cut.
fn sample(seed: usize) -> (Encoder, String, Rng) {
    let (spec, texts) = case(seed);
    let encoder = Encoder::compile(&spec, None).unwrap();
    (encoder, texts.join("b aяb中文の"), Rng::with_seed(seed as u64))
}

fn budget(encoder: &Encoder, room: usize) -> Budget<'_> {
    Budget {
        encoder,
        specials_as_text: room.is_multiple_of(2),
        max_tokens: room + 2,
        added: 2,
        copies: 1,
    }
}

/// The plain twin of the ruler.
fn count(budget: Budget, text: &str) -> usize {
    let specials = if budget.specials_as_text { Specials::AsText } else { Specials::Match };
    let mut ids = Vec::new();
    budget.encoder.worker().ids(text, specials, &mut ids).unwrap();
    ids.len()
}

fn grapheme_bounds(text: &str) -> Vec<usize> {
    text.grapheme_indices(true).map(|(at, _)| at).chain([text.len()]).collect()
}

#[test]
fn a_ruler_counts_any_slice_as_encoding_it_alone_does() {
    let (mut asked, mut encoded) = (0, 0);
    for seed in 0..rounds(300) {
        let (encoder, text, mut random) = sample(seed);
        let (budget, mut place) =
            (budget(&encoder, seed), || text.floor_char_boundary(random.usize(..=text.len())));
        let mut ruler = Ruler::new(budget);
        ruler.start(&text);
        let window = [0..text.len(), text.floor_char_boundary(place() / 4)..text.len()];
        ruler.lay(window[seed / 2 % 2].clone()).unwrap();
        for _ in 0..12 {
            let [a, b] = [place(), place()];
            for span in [a.min(b)..a.max(b), 0..a, b..text.len()] {
                let expected = count(budget, &text[span.clone()]);
                asked += span.len();
                assert_eq!(ruler.count(span.clone()).unwrap(), expected, "seed {seed}, {span:?}");
            }
        }
        encoded += ruler.work;
    }
    assert!(encoded < asked * 9 / 10, "{encoded} of {asked}");
}

#[test]
fn a_truncated_text_fits_and_would_not_with_one_more_grapheme() {
    for seed in 0..rounds(300) {
        let (encoder, text, mut random) = sample(seed);
        let text = text.repeat(1 + seed % 3);
        let bounds = grapheme_bounds(&text);
        for (keep, most) in [Keep::Start, Keep::End].into_iter().flat_map(|k| [(k, 8), (k, 600)]) {
            let budget = budget(&encoder, random.usize(1..most));
            let read = |size| Ok::<_, Error>(Excerpt::of(&text, keep, size));
            let kept = truncate(budget, keep, read).map_or(0, |kept| kept.len());
            let span = keep.of(&(0..text.len()), kept);
            assert!(count(budget, &text[span.clone()]) <= budget.room(), "seed {seed}");
            let [first, last] = [span.start, span.end].map(|at| bounds.binary_search(&at).unwrap());
            let longer = match keep {
                Keep::Start => bounds.get(last + 1).map(|&end| &text[..end]),
                Keep::End => first.checked_sub(1).map(|first| &text[bounds[first]..]),
            };
            assert!(longer.is_none_or(|it| count(budget, it) > budget.room()), "seed {seed}");
        }
    }
}

#[test]
fn chunks_fit_and_leave_out_only_white_space() {
    let mut refused = 0;
    for seed in 0..rounds(300) {
        let (encoder, text, mut random) = sample(seed);
        let bounds = grapheme_bounds(&text);
        let budget = budget(&encoder, random.usize(1..[20, 60, 300][seed % 3]));
        let overlap = if random.bool() { random.usize(..budget.room()) } else { 0 };
        let chunker = Chunker::new(budget, overlap, OffsetUnit::Bytes).unwrap();
        let Ok(chunks) = chunker.chunk(&text) else {
            assert!(text.graphemes(true).any(|it| count(budget, it) > budget.room()), "{seed}");
            refused += 1;
            continue;
        };
        let mut last = 0..0;
        for Chunk { start, end, token_count, .. } in chunks {
            assert_eq!(token_count, count(budget, &text[start..end]) + 2, "seed {seed}");
            assert!(token_count <= budget.max_tokens, "seed {seed}");
            assert!(bounds.contains(&start) && bounds.contains(&end), "seed {seed}");
            assert!(end > last.end && (start > last.start || last.is_empty()), "seed {seed}");
            if start < last.end {
                assert!(overlap > 0 && count(budget, &text[start..last.end]) <= overlap, "{seed}");
            } else {
                assert_eq!(text[last.end..start].trim(), "", "seed {seed}");
            }
            last = start..end;
        }
        assert_eq!(text[last.end..].trim(), "", "seed {seed}");
    }
    assert!(refused <= rounds(300) / 3, "{refused}");
}

#[test]
fn chunking_does_not_encode_the_rest_of_a_text_again_for_each_chunk() {
    let dropping = json!({ "normalizer": { "type": "BertNormalizer", "clean_text": true,
        "handle_chinese_chars": true, "strip_accents": true, "lowercase": true } });
    let dropping = words(&["?", "a"], dropping).pipeline().unwrap();
    let specs = (0..rounds(6)).map(|seed| case(seed).0).chain([dropping.spec().clone()]);
    for (seed, spec) in specs.enumerate() {
        let encoder = Encoder::compile(&spec, None).unwrap();
        for unit in ["a", "中", "a b ", "a\0\0\0\n", "\0", " ", "🇫", "a.", "e\u{301}"] {
            let (text, budget) = (format!("a\n\na {} a", unit.repeat(3000)), budget(&encoder, 30));
            let chunker = Chunker::new(budget, 5 * (seed % 2), OffsetUnit::Bytes).unwrap();
            let mut ruler = Ruler::new(budget);
            chunker.append(&mut ruler, (0, &text), &mut Vec::new()).unwrap();
            let times = ruler.work / text.len();
            assert!(times < 100, "seed {seed}, {unit:?}: {times}");
        }
    }
}

#[test]
fn truncating_reads_only_as_much_as_the_budget_calls_for() {
    let (pipeline, text) = (words(&["?", "a"], json!({})).pipeline().unwrap(), "a ".repeat(50_000));
    for keep in [Keep::Start, Keep::End] {
        let read = |size| {
            assert!(size < 2000);
            Ok::<_, Error>(Excerpt::of(&text, keep, size))
        };
        let kept = pipeline.truncate(read, 100, keep, &pipeline.options()).unwrap();
        assert_eq!(kept.matches('a').count(), 100);
    }
}
