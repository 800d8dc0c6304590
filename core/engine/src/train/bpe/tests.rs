//! The learner against its plain twin, which recounts every pair for every merge.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::*;
use crate::spec::{Model, Spec};
use crate::train::Trainer;
use crate::train::watch::Watch;

type Words = Vec<(String, u64)>;

fn merges(old: &Bpe, words: &Words, trainer: &Trainer) -> (Bpe, Vec<[String; 2]>) {
    let spec = Spec::new(Model::Bpe(old.clone()));
    let mut counts = WordCounts::new(&spec);
    words.iter().for_each(|(word, count)| counts.insert(word, *count));
    let (watch, warnings) = (&Watch::default(), &mut Vec::new());
    let model = learn(old, counts.into(), &mut Learner { spec: &spec, trainer, watch, warnings });
    let model = model.unwrap();
    let token = |position| model.vocab.entry(position).0.to_owned();
    let merges = model.merges.iter().map(|merge| [merge.left, merge.right].map(token)).collect();
    (model, merges)
}

fn plain_merges(words: &Words, trainer: &Trainer) -> Vec<[String; 2]> {
    let alphabet: BTreeSet<char> = words.iter().flat_map(|(word, _)| word.chars()).collect();
    let id = |c| alphabet.range(..c).count();
    let mut words: Vec<(Vec<usize>, u64)> =
        words.iter().map(|(word, count)| (word.chars().map(id).collect(), *count)).collect();
    let mut tokens: Vec<String> = alphabet.iter().map(char::to_string).collect();
    let mut merges = Vec::new();
    while tokens.len() < trainer.vocab_size {
        let mut counts = BTreeMap::<[usize; 2], u64>::new();
        for (word, count) in &words {
            word.windows(2).for_each(|two| *counts.entry([two[0], two[1]]).or_default() += count);
        }
        let allowed = counts.into_iter().filter(|&([left, right], count)| {
            let length = tokens[left].len() + tokens[right].len();
            let fits = length == 2 || trainer.max_token_length.is_none_or(|max| length < max);
            fits && count >= trainer.min_frequency
        });
        let Some((pair, _)) = allowed.min_by_key(|&(pair, count)| (Reverse(count), pair)) else {
            break;
        };
        for (word, _) in &mut words {
            while let Some(at) = word.windows(2).position(|two| two == pair) {
                word.splice(at..at + 2, [tokens.len()]);
            }
        }
        merges.push(pair.map(|id| tokens[id].clone()));
        tokens.push(merges[merges.len() - 1].concat());
    }
    merges
}

/// Few letters make ties and runs. One very common word lifts the floor above all the others.
fn random_words(rng: &mut fastrand::Rng) -> Words {
    let last = rng.char('a'..='e');
    let mut word = |count| ((0..rng.usize(1..14)).map(|_| rng.char('a'..=last)).collect(), count);
    let mut words: Words = (0..40).map(|n| word(1 + n % 3)).collect();
    words.push(word(if last < 'c' { 1 } else { 1 << 40 }));
    words
}

#[test]
fn merges_are_those_of_the_plain_algorithm() {
    for seed in 0..300 {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let trainer = Trainer {
            vocab_size: rng.usize(5..120),
            min_frequency: rng.u64(0..4),
            max_token_length: rng.bool().then(|| rng.usize(0..8)),
            ..Trainer::default()
        };
        let words = random_words(rng);
        let (_, learned) = merges(&Bpe::default(), &words, &trainer);
        assert_eq!(learned, plain_merges(&words, &trainer), "seed {seed}");
    }
}

#[test]
fn extending_on_the_same_words_continues_where_training_stopped() {
    for seed in 0..50 {
        let words = random_words(&mut fastrand::Rng::with_seed(seed));
        let size = |vocab_size| Trainer { vocab_size, ..Trainer::default() };
        let (half, _) = merges(&Bpe::default(), &words, &size(20));
        let (_, extended) = merges(&half, &words, &Trainer { extend: true, ..size(60) });
        assert_eq!(extended, plain_merges(&words, &size(60)), "seed {seed}");
    }
}

#[test]
fn text_that_spells_a_byte_token_never_becomes_that_token() {
    let old = Bpe { byte_fallback: true, ..Bpe::default() };
    let (_, learned) = merges(&old, &vec![("<0x41>".to_owned(), 9)], &Trainer::default());
    assert_eq!(learned.len(), 4);
    assert!(learned.iter().all(|parts| parts.concat() != "<0x41>"));
}
