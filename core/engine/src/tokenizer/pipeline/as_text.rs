//! Keeps the spelling of a special token as text.
//!
//! It is not enough to skip the search for added tokens: T5's model has `</s>` in its own
//! vocabulary, and would find it there. So such text goes to a twin of the model that lacks those
//! tokens, and has the same ids for all others.

use std::sync::Arc;

use foldhash::HashSet;

use crate::Result;
use crate::encode::{Earlier, Encoder};
use crate::spec::{Bpe, Merges, Model, Spec, Unigram, Vocab, WordLevel, WordPiece};
use crate::text::byte_alphabet;

/// The name of a token that no text can spell, since no word is empty.
const UNSPELLABLE: &str = "";

/// An encoder whose model gives no special token for text that spells it.
pub(super) struct Twin {
    /// The model that it is the twin of, and those of its tokens that text must not give.
    model: Arc<Model>,
    barred: HashSet<u32>,
    /// `None` if that model never would.
    hiding: Option<(Spec, Encoder)>,
}

impl Twin {
    /// It gives none of `others` either. The model of an `earlier` twin is kept if it still serves.
    pub fn new(spec: &Spec, others: &[u32], earlier: Option<&Self>) -> Result<Self> {
        let added = &spec.added_tokens;
        let specials = added.iter().filter(|(_, token)| added.is_special(&token.content));
        let barred = words(spec, specials.map(|(id, _)| id).chain(others.iter().copied()));
        let earlier =
            earlier.filter(|it| Arc::ptr_eq(&it.model, &spec.model) && it.barred == barred);
        let before = earlier.and_then(|earlier| earlier.hiding.as_ref());
        let model = if earlier.is_some() {
            before.map(|(spec, _)| Arc::clone(&spec.model))
        } else {
            let hidden = spellable(spec, barred.iter().copied());
            (!hidden.is_empty()).then(|| without(&spec.model, &hidden).map(Arc::new)).transpose()?
        };
        let compile = |model| {
            let spec = Spec { model, ..spec.clone() };
            let earlier =
                before.map(|(old, encoder)| Earlier { encoder, changes: spec.changes_since(old) });
            Encoder::compile(&spec, earlier).map(|encoder| (spec, encoder))
        };
        let hiding = model.map(compile).transpose()?;
        Ok(Self { model: Arc::clone(&spec.model), barred, hiding })
    }

    /// `None` if the spec's own encoder serves.
    pub fn encoder(&self) -> Option<&Encoder> {
        self.hiding.as_ref().map(|(_, encoder)| encoder)
    }
}

/// Those of `ids` that are the model's own, and not needed to spell bytes.
fn words(spec: &Spec, ids: impl Iterator<Item = u32>) -> HashSet<u32> {
    let vocab = spec.model.vocab();
    ids.filter(|&id| vocab.token(id).is_some_and(|token| !stands_for_byte(spec, token))).collect()
}

/// Those of `ids` that the model could give for text that spells them.
pub(super) fn spellable(spec: &Spec, ids: impl Iterator<Item = u32>) -> HashSet<u32> {
    let (vocab, mut ids) = (spec.model.vocab(), words(spec, ids));
    if let Model::Bpe(Bpe { merges, ignore_merges: false, .. }) = &*spec.model
        && !ids.is_empty()
    {
        let results = merges.iter().map(|merge| vocab.entry(merge.result).1);
        let merged: HashSet<u32> = results.filter(|id| ids.contains(id)).collect();
        let is_letter = |id: u32| vocab.token(id).is_some_and(|it| it.parse::<char>().is_ok());
        ids.retain(|&id| merged.contains(&id) || is_letter(id));
    }
    ids
}

/// Whether the model needs `token` to spell a byte, such as `$`, whatever else it was added as.
fn stands_for_byte(spec: &Spec, token: &str) -> bool {
    let has_fallback = matches!(
        *spec.model,
        Model::Bpe(Bpe { byte_fallback: true, .. })
            | Model::Unigram(Unigram { byte_fallback: true, .. })
    );
    match token.parse::<char>() {
        Ok(c) if spec.is_byte_level() => byte_alphabet::byte_of(c).is_some(),
        Ok(c) => c.is_ascii_graphic() && !has_fallback,
        Err(_) => has_fallback && token.len() == 6 && token.starts_with("<0x"),
    }
}

fn without(model: &Model, hidden: &HashSet<u32>) -> Result<Model> {
    let old = model.vocab();
    // The unknown token is still needed, for the text that it stands for.
    let shrink = |unk_token: Option<&String>| {
        let unknown = unk_token.and_then(|token| old.id(token)).filter(|id| hidden.contains(id));
        let kept = old.iter().filter(|(_, id)| !hidden.contains(id));
        let vocab = Vocab::from_iter(kept.chain(unknown.map(|id| (UNSPELLABLE, id))));
        (Arc::new(vocab), unknown.map(|_| UNSPELLABLE.to_owned()).or(unk_token.cloned()))
    };
    Ok(match model {
        Model::Bpe(model) => {
            let (vocab, unk_token) = shrink(model.unk_token.as_ref());
            let entries = model.merges.iter().map(|it| [it.left, it.right, it.result]);
            let pairs = (entries.map(|positions| positions.map(|at| old.entry(at))))
                .filter(|tokens| tokens.iter().all(|(_, id)| !hidden.contains(id)))
                .map(|[(left, _), (right, _), _]| (left, right));
            let prefix = model.continuing_subword_prefix.as_deref();
            let merges = Merges::resolve(&vocab, pairs, prefix)?.into();
            Model::Bpe(Bpe { vocab, merges, unk_token, ..model.clone() })
        }
        Model::WordPiece(model) => {
            let (vocab, unk_token) = shrink(Some(&model.unk_token));
            let unk_token = unk_token.unwrap_or_default();
            Model::WordPiece(WordPiece { vocab, unk_token, ..model.clone() })
        }
        Model::WordLevel(model) => {
            let (vocab, unk_token) = shrink(Some(&model.unk_token));
            Model::WordLevel(WordLevel {
                vocab,
                unk_token: unk_token.unwrap_or_default(),
                ..model.clone()
            })
        }
        // Here a token's id is its position, so each keeps its place.
        Model::Unigram(model) => {
            let rename = |(token, id)| (if hidden.contains(&id) { UNSPELLABLE } else { token }, id);
            let vocab = Arc::new(old.iter().map(rename).collect());
            Model::Unigram(Unigram { vocab, ..model.clone() })
        }
    })
}
