//! Compiled files: as they were written, damaged, forged, and from another release.

use std::sync::Arc;

use fastrand::Rng;

use super::*;
use crate::encode::Encoder;
use crate::encode::tests::case;
use crate::sample_text::rounds;
use crate::spec::{Merge, Merges, Model, PieceRules, Vocab};
use crate::tables::Tables;
use crate::{DecodeOptions, EncodeOptions, Tokenizer};

/// A random tokenizer, which one time in three follows SentencePiece's rules, and texts for it.
fn sample(seed: usize) -> (Tokenizer, Vec<String>) {
    let (mut spec, texts) = case(seed);
    if seed.is_multiple_of(3) {
        let vocab_size = spec.model.vocab().len();
        let scores = (0..vocab_size).map(|id| -((id % 50) as f32)).collect();
        let user_defined = vec![vocab_size as u32 - 1];
        let rules = PieceRules { vocab_size, scores, user_defined, ..Default::default() };
        spec.model = Arc::new(Model::clone(&spec.model).with_sentencepiece(Some(rules)));
    }
    (Tokenizer::from_spec(spec).unwrap(), texts)
}

/// All that a tokenizer makes of some texts, errors included.
fn behaviour(tokenizer: &Tokenizer, texts: &[String]) -> Vec<String> {
    let outcome = |(text, as_text): (&String, bool)| -> Result<String> {
        let pipeline = tokenizer.pipeline()?;
        let specials = if as_text { crate::encode::Specials::AsText } else { Default::default() };
        let options = EncodeOptions { specials, ..pipeline.options() };
        let encoding = pipeline.encode(text.as_str().into(), &options)?;
        let decoded = pipeline.decode(encoding.ids(), DecodeOptions::default(), &mut Vec::new())?;
        Ok(encoding.to_json()? + &decoded)
    };
    let cases = texts.iter().zip([false, false, false, true].into_iter().cycle());
    cases.map(|case| outcome(case).unwrap_or_else(|error| error.to_string())).collect()
}

/// Where the items of each array lie.
fn spans(file: &[u8]) -> Vec<std::ops::Range<usize>> {
    let after = |at: usize| {
        let start = (at + 8).next_multiple_of(64);
        Some(start..start + u64::from_le_bytes(*file[at..].first_chunk()?) as usize)
    };
    std::iter::successors(after(HEADER_BYTES), |last| after(last.end)).collect()
}

/// The number of arrays before the tables.
const CONTENTS: usize = 12;

fn uses_its_tables(file: &[u8]) -> bool {
    let input = arrays(Image::of_bytes(file).unwrap());
    let (contents, mut tables) =
        Contents::<serde_json::Value>::read(input, Tables::stored).unwrap();
    Encoder::with_tables(&contents.spec, None, &mut tables).unwrap();
    matches!(tables, Tables::Stored(_))
}

#[test]
fn a_compiled_tokenizer_is_the_same_tokenizer() {
    for seed in 0..rounds(120) {
        let (tokenizer, texts) = sample(seed);
        let file = tokenizer.to_compiled("").unwrap();
        let loaded = Tokenizer::from_bytes(&file).unwrap();
        assert!(uses_its_tables(&file), "seed {seed}");
        assert_eq!(behaviour(&loaded, &texts), behaviour(&tokenizer, &texts), "seed {seed}");
        assert_eq!(loaded.to_state(), tokenizer.to_state(), "seed {seed}");
        assert!(loaded.to_compiled("").unwrap() == file, "seed {seed}");
    }
}

#[test]
fn tables_of_another_version_or_shape_are_built_again() {
    for seed in 0..rounds(24) {
        let (tokenizer, texts) = sample(seed);
        let file = tokenizer.to_compiled("").unwrap();
        let (tables, expected) = (&spans(&file)[CONTENTS..], behaviour(&tokenizer, &texts));
        // Another version's tables may hold anything.
        let mut newer = file.clone();
        newer[tables[0].start] += 1;
        tables[2..].iter().for_each(|span| newer[span.clone()].reverse());
        let fewer = file[..tables[seed % (tables.len() - 1)].end].to_vec();
        for mut file in [newer, fewer] {
            seal(&mut file);
            assert!(!uses_its_tables(&file), "seed {seed}");
            assert_eq!(behaviour(&Tokenizer::from_bytes(&file).unwrap(), &texts), expected);
        }
    }
}

#[test]
fn any_damage_is_an_error_that_says_so() {
    let file = crate::sample_tokenizers::words(&["a", "b"], serde_json::json!({}));
    let file = file.to_compiled("{}").unwrap();
    for at in 0..file.len() {
        let (mut changed, mut shorter, mut longer) = (file.clone(), file.clone(), file.clone());
        changed[at] ^= 1 << (at % 8);
        shorter.remove(at);
        longer.insert(at + 1, b'\r');
        // Without its first bytes, nothing tells what the file was.
        let shifted = [shorter, longer].into_iter().filter(|_| at >= 5);
        for damaged in shifted.chain([changed, file[..at.max(1)].to_vec()]) {
            let message = Tokenizer::from_bytes(&damaged).err().unwrap().to_string();
            assert!(
                message.contains("is damaged") || message.contains("is cut short"),
                "{message}"
            );
        }
    }
}

#[test]
fn a_newer_format_asks_for_an_upgrade() {
    let mut file = sample(1).0.to_compiled("").unwrap();
    file[HEADER_BYTES - 8] += 1;
    seal(&mut file);
    assert!(Tokenizer::from_bytes(&file).err().unwrap().to_string().ends_with("upgrade"));
}

#[test]
fn merges_that_would_fill_the_memory_when_saved_are_refused() {
    let vocab = Vocab::from_iter([("a".repeat(1 << 20), 0)]);
    let merges = |count| vec![Merge { left: 0, right: 0, result: 0 }; count].into();
    assert!(Merges::among(&vocab, merges(500)).is_some());
    assert!(Merges::among(&vocab, merges(600)).is_none());
}

#[test]
fn a_forged_file_never_panics_or_hangs() {
    let (random, mut loads) = (&mut Rng::with_seed(0), 0);
    for seed in 0..rounds(40) {
        let (tokenizer, texts) = sample(seed);
        let file = tokenizer.to_compiled("").unwrap();
        for span in spans(&file).into_iter().filter(|span| !span.is_empty()) {
            let mut forged = file.clone();
            let items = &mut forged[span.clone()];
            match random.u8(..6) {
                0 => items.fill(random.choice([0, 1, 0xFF]).unwrap()),
                1 => items.rotate_left(random.choice([4, 8, 16]).unwrap() % span.len()),
                2 => random.shuffle(items.as_chunks_mut::<4>().0),
                3 => items.iter_mut().step_by(4).for_each(|byte| *byte ^= random.u8(..4)),
                _ => items[random.usize(..span.len())] = random.u8(..),
            }
            seal(&mut forged);
            if let Ok(tokenizer) = Tokenizer::from_bytes(&forged) {
                behaviour(&tokenizer, &texts[..4]);
                let _ = (tokenizer.to_json(false), tokenizer.vocab(true).count());
                loads += 1;
            }
        }
    }
    assert!(loads >= 8 * rounds(40), "only {loads} forged files got as far as being used");
}
