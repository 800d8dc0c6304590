//! Tells the control tokens that a template wrote from those that came with the conversation.
//!
//! Searching the messages would miss a token that is put together from two parts, or by the
//! template's own `replace`; escaping them would change what the template does. So the
//! conversation is rendered a second time, with a [`shadow`] in place of each punctuation mark that
//! the control tokens in the text are spelled with. A token with a shadow in it was typed. One that
//! the template builds around a word, as in `'<|' + role + '|>'`, has none.

use std::cell::Cell;
use std::ops::Range;

use foldhash::{HashMap, HashSet};
use tokenloom_engine::spec::{AddedToken, Spec};
use tokenloom_engine::{Encoding, Pipeline};

use super::{Chat, overlaps};
use crate::jinja::{Mode, shadow};
use crate::{Error, Result};

/// An id, and the bytes of the text that it stands for.
pub type Token = (u32, Range<usize>);

/// Each control token in the chat's text that came from the conversation. `encoding`
/// is that of the text, with every token matched.
pub fn typed_tokens(chat: &Chat, pipeline: &Pipeline, encoding: &Encoding) -> Result<Vec<Token>> {
    let spec = pipeline.spec();
    let found = control_tokens(chat, spec, &chat.text, encoding);
    let spellings: HashSet<&str> = found.iter().map(|(_, span)| &chat.text[span.clone()]).collect();
    let telltales: HashSet<char> = spellings.iter().flat_map(|token| telltales(token)).collect();
    let cast = |text: &str| -> String {
        let cast = |c| match shadow::source(c) {
            Some(_) => char::REPLACEMENT_CHARACTER,
            // Without a shadow the token is lost, so that the conversation is refused below.
            None if telltales.contains(&c) => shadow::of(c).unwrap_or(char::REPLACEMENT_CHARACTER),
            None => c,
        };
        text.chars().map(cast).collect()
    };
    let markup: Vec<(String, &str)> =
        spellings.iter().filter(|tag| is_markup(spec, tag)).map(|&tag| (cast(tag), tag)).collect();

    let any_shadow = Cell::new(false);
    let conversation = chat.conversation.map_strings(|text, by_assistant| {
        let restore = |text: String, (hidden, tag): &(String, &str)| text.replace(hidden, tag);
        let changed = markup.iter().filter(|_| by_assistant).fold(cast(text), restore);
        any_shadow.set(any_shadow.get() || changed != text);
        changed
    });
    if !any_shadow.get() {
        return Ok(Vec::new());
    }

    let (revealed, shadows) = find_shadows(&chat.run(&conversation, Mode::Shadow)?);
    // The texts differ only if the template does something rare, such as sorting by punctuation.
    let counterparts = match revealed == chat.text {
        true => found.clone(),
        false => {
            control_tokens(chat, spec, &revealed, &pipeline.encode_with_typed(&revealed, &[])?)
        }
    };
    if !found.iter().map(|(id, _)| id).eq(counterparts.iter().map(|(id, _)| id)) {
        return Err(Error::Template(
            "this chat template leaves no way to tell its control tokens from the messages' text: \
             if the messages are trusted, turn sanitize_control_tokens off"
                .to_owned(),
        ));
    }
    let pairs = found.into_iter().zip(counterparts);
    Ok(pairs.filter(|(_, (_, span))| overlaps(&shadows, span)).map(|(token, _)| token).collect())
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

pub fn tokens(encoding: &Encoding) -> impl Iterator<Item = Token> {
    let spans = encoding.offsets().into_owned().into_iter();
    encoding.ids().iter().copied().zip(spans.map(|[start, end]| start as usize..end as usize))
}

/// The control tokens of `encoding`, without the white space that they took in.
///
/// Many are not marked as special, such as DeepSeek's `<｜User｜>`. Unless the config lists those,
/// they are the added tokens that the template spells.
fn control_tokens(chat: &Chat, spec: &Spec, text: &str, encoding: &Encoding) -> Vec<Token> {
    let is_control = |token: &AddedToken| match &chat.config.chat_control_tokens {
        _ if token.special => true,
        Some(listed) => listed.contains(&token.content),
        None => chat.source.contains(&token.content),
    };
    let mut verdicts = HashMap::default();
    let unknown = unknown_id(spec);
    let control = |(id, span): Token| {
        let token = spec.added_tokens.get(id)?;
        let matched = text.get(span.clone())?;
        let (start, word) = (span.end - matched.trim_start().len(), matched.trim());
        let stands_for_other_text = Some(id) == unknown && word != token.content;
        let counts = !word.is_empty()
            && !stands_for_other_text
            && *verdicts.entry(id).or_insert_with(|| is_control(token));
        counts.then(|| (id, start..start + word.len()))
    };
    tokens(encoding).filter_map(control).collect()
}

/// The characters that give away who wrote `token`: its punctuation, or else its first letter.
fn telltales(token: &str) -> Vec<char> {
    let is_mark = |c: &char| !c.is_alphanumeric() && !c.is_whitespace() && *c != '_';
    let marks: Vec<char> =
        token.chars().filter(is_mark).filter(|&c| shadow::of(c).is_some()).collect();
    if marks.is_empty() { token.chars().take(1).collect() } else { marks }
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

/// The text that `rendered` stands for, and the bytes of it that were shadows.
fn find_shadows(rendered: &str) -> (String, Vec<Range<usize>>) {
    let (mut text, mut shadows) = (String::with_capacity(rendered.len()), Vec::new());
    for c in rendered.chars() {
        let source = shadow::source(c);
        shadows.extend(source.map(|source| text.len()..text.len() + source.len_utf8()));
        text.push(source.unwrap_or(c));
    }
    (text, shadows)
}
