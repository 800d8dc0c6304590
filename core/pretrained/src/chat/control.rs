//! Tells the control tokens that a template wrote from those that came with the conversation.
//!
//! Searching the messages would miss a token that is put together from two parts, by the template's
//! own `replace`, or around a word as in `'<|' + role + '|>'`; escaping them would change what the
//! template does. So each byte of the text has an [`Origin`], and a token is the template's only if
//! all its bytes are.

use std::ops::Range;

use foldhash::HashMap;
use tokenloom_engine::spec::{AddedToken, Spec};

use super::Chat;
use crate::jinja::Origin;

/// An id, and the bytes of the text that it stands for.
pub type Token = (u32, Range<usize>);

/// Each control token in the chat's text that came from the conversation, without the white space
/// that it took in. `tokens` include the added ones of the text, when every one is matched.
pub fn typed_tokens(chat: &Chat, spec: &Spec, tokens: impl Iterator<Item = Token>) -> Vec<Token> {
    let (unknown, mut verdicts) = (unknown_id(spec), HashMap::default());
    let typed = |(id, span): Token| {
        let token = spec.added_tokens.get(id)?;
        let matched = chat.text.get(span.clone())?;
        let (start, word) = (span.end - matched.trim_start().len(), matched.trim());
        let span = start..start + word.len();
        let origins = &chat.text.origins()[span.clone()];
        let is_given = |origin: &Origin| origin.has(Origin::USER | Origin::ASSISTANT);
        let stands_for_other_text = Some(id) == unknown && word != token.content;
        if !origins.iter().any(is_given) || stands_for_other_text {
            return None;
        }
        let is_built = !is_given(origins.first()?) && !is_given(origins.last()?);
        let is_the_models_own =
            !Origin::union(origins).has(Origin::USER) && !is_built && is_markup(spec, word);
        let verdict = verdicts.entry((id, is_built));
        let is_control = *verdict.or_insert_with(|| is_control(chat, token, is_built));
        (is_control && !is_the_models_own).then_some((id, span))
    };
    tokens.filter_map(typed).collect()
}

/// Many control tokens are not marked as special, such as DeepSeek's `<｜User｜>`. Unless the config
/// lists those, they are the added tokens that the template spells, or has built around a word.
fn is_control(chat: &Chat, token: &AddedToken, is_built: bool) -> bool {
    let config = chat.format.config;
    match &config.chat_control_tokens {
        _ if token.special || config.named_tokens.values().any(|it| *it == token.content) => true,
        Some(listed) => listed.contains(&token.content),
        None => is_built || chat.format.source.contains(&token.content),
    }
}

fn unknown_id(spec: &Spec) -> Option<u32> {
    use tokenloom_engine::spec::Model;
    match &*spec.model {
        Model::Bpe(model) => model.vocab.id(model.unk_token.as_deref()?),
        Model::WordPiece(model) => model.vocab.id(&model.unk_token),
        Model::WordLevel(model) => model.vocab.id(&model.unk_token),
        Model::Unigram(model) => model.unk_id,
    }
}

pub fn tokens(ids: &[u32], offsets: &[[u32; 2]]) -> impl Iterator<Item = Token> {
    ids.iter().zip(offsets).map(|(&id, &[start, end])| (id, start as usize..end as usize))
}

/// Whether `tag` is one of a pair like `<think>` and `</think>` that are not special. A model writes
/// these itself, and decoding keeps them, so in its own messages they are the tokens.
fn is_markup(spec: &Spec, tag: &str) -> bool {
    let added = &spec.added_tokens;
    let is_plain =
        |tag: &str| added.id(tag).and_then(|id| added.get(id)).is_some_and(|token| !token.special);
    let name = tag.trim_start_matches(['<', '/']);
    is_plain(tag) && is_plain(&format!("<{name}")) && is_plain(&format!("</{name}"))
}
