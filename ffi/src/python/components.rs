//! Components on their own. Each comes as its address, which Python keeps alive during the call.
//!
//! These are for looking into a pipeline, so they take input of any size.

use tokenloom_engine::{decode_tokens, post_process};

use super::calls::{object_at, or_decline};
use super::object::{Object, Outcome, Owned, Python};
use crate::c::encoding::Encoding;
use crate::objects::components::{Decoder, Normalizer, PostProcessor, PreTokenizer};
use crate::objects::model::Model;

pub unsafe fn normalize(py: Python, [normalizer, text]: [Object; 2]) -> Outcome {
    // SAFETY: the caller's contract.
    let normalizer: &Normalizer = or_decline!(py, unsafe { object_at(py, normalizer) });
    let text = or_decline!(py, py.to_str(text));
    py.str(&py.attempt(|| normalizer.normalize(text))?)
}

/// A list of `(word, (start, end))`.
pub unsafe fn pre_tokenize(py: Python, [splitter, text]: [Object; 2]) -> Outcome {
    // SAFETY: the caller's contract.
    let splitter: &PreTokenizer = or_decline!(py, unsafe { object_at(py, splitter) });
    let text = or_decline!(py, py.to_str(text));
    let words = py.attempt(|| splitter.words(text))?;
    py.list(words.iter().map(|(word, span)| py.tuple([py.str(word)?, py.span(*span)?])))
}

/// A list of `(id, token, (start, end))`.
pub unsafe fn tokenize(py: Python, [model, word]: [Object; 2]) -> Outcome {
    // SAFETY: the caller's contract.
    let model: &Model = or_decline!(py, unsafe { object_at(py, model) });
    let word = or_decline!(py, py.to_str(word));
    let tokens = py.attempt(|| model.tokens(word))?;
    py.list(tokens.iter().map(|(id, token, span)| {
        py.tuple([py.int(*id as usize)?, py.str(token)?, py.span(*span)?])
    }))
}

pub unsafe fn model_token_to_id(py: Python, [model, token]: [Object; 2]) -> Outcome {
    // SAFETY: the caller's contract.
    let model: &Model = or_decline!(py, unsafe { object_at(py, model) });
    py.optional_int(model.token_to_id(or_decline!(py, py.to_str(token))))
}

pub unsafe fn model_id_to_token(py: Python, [model, id]: [Object; 2]) -> Outcome {
    // SAFETY: the caller's contract.
    let model: &Model = or_decline!(py, unsafe { object_at(py, model) });
    py.str(or_decline!(py, py.to_u32(id).and_then(|id| model.spec.vocab().token(id))))
}

/// Takes a capsule, and another or `None`, and gives a new one.
pub unsafe fn process(py: Python, [processor, first, second, specials]: [Object; 4]) -> Outcome {
    // SAFETY: the caller's contract.
    let processor: &PostProcessor = or_decline!(py, unsafe { object_at(py, processor) });
    let first = py.to_encoding(first)?.0.clone();
    let second = if py.is_none(second) { None } else { Some(py.to_encoding(second)?.0.clone()) };
    let specials = py.to_i64(specials) == Some(1);
    let joined = py.attempt(|| Ok(post_process(&processor.spec, first, second, specials)?))?;
    py.encoding(Box::new(Encoding(joined)))
}

/// The text of a list of tokens.
pub unsafe fn join_tokens(py: Python, [decoder, list]: [Object; 2]) -> Outcome {
    // SAFETY: the caller's contract.
    let decoder: &Decoder = or_decline!(py, unsafe { object_at(py, decoder) });
    let held: Vec<Owned> =
        or_decline!(py, py.items(list, 0).and_then(|items| items.collect::<Option<_>>()));
    let tokens = held.iter().map(|token| py.to_str(token.borrow()));
    let tokens: Vec<_> = or_decline!(py, tokens.collect::<Option<_>>());
    py.str(&py.attempt(|| Ok(decode_tokens(&decoder.spec, &tokens)?))?)
}
