//! Gives a tokenizer the added tokens that its config names.

use tokenloom_engine::Tokenizer;
use tokenloom_engine::spec::{AddedToken, Model};

use crate::{Result, Settings};

/// Adds `tokens` in order of id, and warns if one cannot have the id that it is listed with.
pub fn add_numbered(
    tokenizer: &mut Tokenizer,
    mut tokens: Vec<(u32, AddedToken)>,
    warnings: &mut Vec<String>,
) -> Result<()> {
    tokens.sort_by_key(|(id, _)| *id);
    tokenizer.add_tokens(tokens.iter().map(|(_, token)| token.clone()))?;
    let mut moved = tokens.iter().filter_map(|(listed, token)| {
        let id = tokenizer.token_to_id(&token.content).filter(|id| id != listed)?;
        Some(format!(
            "the config lists {:?} with id {listed}, but the vocabulary gives it {id}",
            token.content
        ))
    });
    if let Some(first) = moved.next() {
        warnings.push(match moved.count() {
            0 => first,
            others => format!("{first}, and likewise for {others} more"),
        });
    }
    Ok(())
}

/// Marks the special tokens of `settings` as such.
pub fn add_special_tokens(tokenizer: &mut Tokenizer, settings: &Settings) -> Result<()> {
    let all = settings.named_tokens()?.into_values().chain(settings.extra_tokens()?);
    let ordinary = settings.ordinary_tokens()?;
    mark_special(tokenizer, all.filter(|token| !ordinary.contains(&token.content)))
}

/// Adds special tokens. One that is already added keeps its other flags.
pub fn mark_special(
    tokenizer: &mut Tokenizer,
    tokens: impl Iterator<Item = AddedToken>,
) -> Result<()> {
    let added = &tokenizer.spec().added_tokens;
    let marked = |token: AddedToken| match added.id(&token.content).and_then(|id| added.get(id)) {
        Some(known) => AddedToken { special: true, ..known.clone() },
        None => token,
    };
    let tokens: Vec<_> = tokens.map(marked).collect();
    tokenizer.add_tokens(tokens)?;
    Ok(())
}

/// Has the model give `token` for what it cannot spell, if that is in its own vocabulary.
pub fn set_unknown(tokenizer: &mut Tokenizer, token: &str) -> Result<()> {
    let mut model = Model::clone(&tokenizer.spec().model);
    let is_own = model.vocab().id(token).is_some();
    let unknown = match &mut model {
        Model::WordPiece(model) => Some(&mut model.unk_token),
        Model::Bpe(model) => model.unk_token.as_mut(),
        Model::Unigram(_) | Model::WordLevel(_) => None,
    };
    if let Some(unknown) = unknown.filter(|unknown| is_own && *unknown != token) {
        token.clone_into(unknown);
        tokenizer.set_model(model)?;
    }
    Ok(())
}
