//! Putting a learned model into a spec, so that every id in the spec agrees with it.

use std::sync::Arc;

use foldhash::HashSet;

use crate::spec::{AddedToken, AddedTokens, Model, Spec};

/// The tokens that a spec keeps through training, beside its new model's.
pub(super) fn kept_tokens(spec: &Spec) -> HashSet<String> {
    let added = added_tokens(spec).map(|token| token.content);
    let mut kept: HashSet<String> = added.collect();
    if let Some(mut processor) = spec.post_processor.clone() {
        processor.visit_tokens(&mut |token, _| _ = kept.insert(token.to_owned()));
    }
    kept
}

/// The added tokens, and SentencePiece's control tokens, which only its own models can hold.
fn added_tokens(spec: &Spec) -> impl Iterator<Item = AddedToken> {
    let control = spec.model.sentencepiece().into_iter().flat_map(|rules| &rules.control);
    let control = control.filter(|&&id| spec.added_tokens.get(id).is_none());
    let control = control.filter_map(|&id| Some(AddedToken::new(spec.token(id)?, true)));
    control.chain(spec.added_tokens.iter().map(|(_, token)| token.clone()))
}

/// `old` with `model` in place of its own, and `special_tokens` added.
///
/// Added tokens, the post-processor and padding keep their tokens, and take the ids that those
/// now have. A token that the model lacks is added after the model's own.
pub(super) fn with_model(old: &Spec, model: Arc<Model>, special_tokens: &[AddedToken]) -> Spec {
    let mut spec = Spec { model: Arc::clone(&model), ..old.clone() };
    let (mut added, vocab) = (AddedTokens::default(), model.vocab());
    for token in added_tokens(old).chain(special_tokens.iter().cloned()) {
        added.add(token, vocab);
    }
    if let Some(processor) = &mut spec.post_processor {
        processor.renumber(|token: &str| {
            added.id(token).or_else(|| vocab.id(token)).or_else(|| {
                added.add(AddedToken::new(token, true), vocab);
                added.id(token)
            })
        });
    }
    if let Some(padding) = &mut spec.padding {
        let token = &padding.pad_token;
        padding.pad_id = added.id(token).or_else(|| vocab.id(token)).unwrap_or(padding.pad_id);
    }
    spec.added_tokens = added;
    spec
}
