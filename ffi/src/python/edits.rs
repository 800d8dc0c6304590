//! Edits that take less time than a call through uniffi does.
//!
//! A tokenizer or a component comes as its address, which Python keeps alive during the call.

use tokenloom_engine::Settable;
use tokenloom_engine::files::Checked;
use tokenloom_engine::machine::allocation;
use tokenloom_engine::spec::AddedToken;

use super::calls::{object_at, or_decline};
use super::object::{Object, Outcome, Python};
use crate::Tokenizer;
use crate::objects::components::{Decoder, Normalizer, PostProcessor, PreTokenizer};

pub unsafe fn set_normalizer(py: Python, arguments: [Object; 2]) -> Outcome {
    // SAFETY: the caller's contract.
    unsafe { set(py, arguments, |it: &Normalizer| it.spec.clone()) }
}

pub unsafe fn set_pre_tokenizer(py: Python, arguments: [Object; 2]) -> Outcome {
    // SAFETY: the caller's contract.
    unsafe { set(py, arguments, |it: &PreTokenizer| it.spec.clone()) }
}

pub unsafe fn set_post_processor(py: Python, arguments: [Object; 2]) -> Outcome {
    // SAFETY: the caller's contract.
    unsafe { set(py, arguments, |it: &PostProcessor| it.spec.clone()) }
}

pub unsafe fn set_decoder(py: Python, arguments: [Object; 2]) -> Outcome {
    // SAFETY: the caller's contract.
    unsafe { set(py, arguments, |it: &Decoder| it.spec.clone()) }
}

/// The component is a `C`, or `None`.
unsafe fn set<C, S: Settable>(
    py: Python,
    [tokenizer, component]: [Object; 2],
    stage_of: impl FnOnce(&C) -> Checked<S>,
) -> Outcome {
    // SAFETY: the caller's contract.
    let tokenizer: &Tokenizer = or_decline!(py, unsafe { object_at(py, tokenizer) });
    // SAFETY: the caller's contract.
    let stage = if py.is_none(component) { None } else { unsafe { object_at(py, component) } };
    py.guard(|| {
        tokenizer.edit(|tokenizer| {
            S::set(tokenizer, stage.map(stage_of));
            Ok(())
        })
    })?;
    py.none()
}

/// Adds a list of strings, with the usual flags, and gives the number that were new or changed.
pub unsafe fn add_tokens(py: Python, [tokenizer, list, special]: [Object; 3]) -> Outcome {
    // SAFETY: the caller's contract.
    let tokenizer: &Tokenizer = or_decline!(py, unsafe { object_at(py, tokenizer) });
    let special = py.to_i64(special) == Some(1);
    let mut tokens = Vec::new();
    for item in or_decline!(py, py.items(list, 0)) {
        let item = or_decline!(py, item);
        let content = or_decline!(py, py.to_str(item.borrow()));
        py.attempt(|| {
            allocation::check(content.len())?;
            Ok(allocation::reserve(&mut tokens, 1)?)
        })?;
        tokens.push(AddedToken::new(content, special));
    }
    py.int(py.attempt(|| tokenizer.edit(|tokenizer| tokenizer.add_tokens(tokens)))?)
}
