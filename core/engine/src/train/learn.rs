//! From word counts to a model: the choice of algorithm.

use std::sync::Arc;

use super::learner::Learner;
use super::watch::Phase;
use super::{WordCounts, bpe, unigram};
use crate::machine::allocation;
use crate::spec::{Bpe, Model, Vocab, WordLevel, WordPiece};
use crate::{Error, Result};

/// The most characters that a corpus may have, so that no sum over it overflows.
const MAX_CHARACTERS: u128 = 1 << 60;

/// Learns a model of the spec's kind, with the spec's settings. An algorithm drops `counts` as
/// soon as it can, which frees them unless the host holds them too.
pub(super) fn learn(counts: Arc<WordCounts>, learner: &mut Learner) -> Result<Model> {
    check_size(&counts)?;
    let bytes_per_letter = match *learner.spec.model {
        Model::Bpe(_) | Model::WordPiece(_) => 24,
        Model::Unigram(_) => 64,
        Model::WordLevel(_) => 4,
    };
    let letters: usize = counts.iter().map(|(word, _)| word.chars().count() + 1).sum();
    allocation::check(letters.saturating_mul(bytes_per_letter))?;
    let model = match &*learner.spec.model {
        Model::Bpe(old) => Model::Bpe(bpe::learn(old, counts, learner)?),
        Model::WordPiece(old) => {
            let Bpe { vocab, continuing_subword_prefix: prefix, .. } =
                bpe::learn(&Bpe::default(), counts, learner)?;
            let continuing_subword_prefix = prefix.unwrap_or_default();
            Model::WordPiece(WordPiece { vocab, continuing_subword_prefix, ..old.clone() })
        }
        Model::WordLevel(old) => Model::WordLevel(WordLevel {
            vocab: rank_words(&counts, learner)?.into(),
            ..old.clone()
        }),
        Model::Unigram(old) => Model::Unigram(unigram::learn(old, counts, learner)?),
    };
    learner.warnings.extend(missing_unknown(&model));
    // SentencePiece's rules were about the old tokens.
    Ok(model.with_sentencepiece(None))
}

/// WordLevel's vocabulary: the commonest words, with ties in order of their bytes.
fn rank_words(counts: &WordCounts, learner: &Learner) -> Result<Vocab> {
    let mut vocab = Vocab::default();
    learner.reserve(&mut vocab, false);
    let mut room = learner.room(&vocab, 0)?;
    learner.watch.begin(Phase::RANK, counts.len() as u64);
    for (word, count) in counts.most_common(learner.trainer.vocab_size) {
        if count >= learner.trainer.min_frequency && vocab.len() < room.for_model() {
            room.intern(&mut vocab, word);
        }
    }
    learner.watch.advance(counts.len());
    Ok(vocab)
}

fn check_size(counts: &WordCounts) -> Result<()> {
    match counts.iter().map(|(word, count)| word.len() as u128 * u128::from(count)).sum() {
        0 => Err(Error::Training(
            "the corpus is empty, or has nothing but white space and special tokens: \
             there are no words to learn from"
                .to_owned(),
        )),
        size @ MAX_CHARACTERS.. => Err(Error::Limit(format!(
            "the word counts stand for {size} bytes of text, and the limit is {MAX_CHARACTERS}"
        ))),
        _ => Ok(()),
    }
}

/// A warning, if the model will fail on the first character that it has not seen.
fn missing_unknown(model: &Model) -> Option<String> {
    let unknown = match model {
        Model::Bpe(model) => model.unk_token.as_ref().filter(|_| !model.byte_fallback)?,
        Model::WordPiece(WordPiece { unk_token, .. })
        | Model::WordLevel(WordLevel { unk_token, .. }) => unk_token,
        Model::Unigram(model) => {
            let message = "byte fallback needs an unknown token: give the trainer an unk_token";
            return (model.byte_fallback && model.unk_id.is_none()).then(|| message.to_owned());
        }
    };
    model.vocab().id(unknown).is_none().then(|| {
        format!(
            "the unknown token {unknown:?} is not in the trained vocabulary, so encoding unseen \
             text will fail: add it to the trainer's special_tokens"
        )
    })
}
