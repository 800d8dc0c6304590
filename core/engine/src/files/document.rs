//! Reading a whole `tokenizer.json`, and noting what is odd about it.

use std::fmt;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::json::{Fields, Setting, take};
use super::stage::{Stage, read_stage};
use super::{Component, ModelJson, version2};
use crate::spec::{AddedToken, Padding, Spec};
use crate::{Error, Result};

/// A file as parsed. It borrows nothing, so the text can be freed before the model is built.
#[derive(Default)]
pub(crate) struct Document {
    /// Everything but the added tokens and the model.
    pub(crate) sections: Fields,
    added_tokens: Option<Vec<Listed>>,
    model: Option<ModelJson>,
}

/// An added token as a file lists it.
#[derive(Deserialize)]
#[serde(expecting = "an added token")]
struct Listed {
    id: u32,
    content: String,
    single_word: bool,
    lstrip: bool,
    rstrip: bool,
    normalized: bool,
    special: bool,
}

impl Document {
    /// The spec, with a warning for each kind of flaw that still leaves a working tokenizer.
    pub(crate) fn into_spec(self) -> Result<(Spec, Vec<String>)> {
        let Self { mut sections, added_tokens, model } = self;
        let sections = &mut sections;
        let mut model = model.ok_or_else(|| no_model(sections))?;
        let is_version2 = match take::<Option<String>>(sections, "version")?.as_deref() {
            None | Some("1.0") => false,
            Some("2.0") => true,
            Some(version) => {
                let fault = format!("unknown version {version:?}; a newer Tokenloom may know it");
                return Err(Error::Format(fault));
            }
        };
        if is_version2 {
            version2::rewrite_stages(sections, &mut model.options)?;
        }
        let mut spec = Spec::new(model.build().map_err(|error| error.at("model"))?);
        let renumbered = add_tokens(&mut spec, added_tokens.unwrap_or_default(), is_version2)?;
        if is_version2 {
            version2::rewrite_template(sections, &spec)?;
        }
        read_stages(sections, &mut spec)?;
        let flaws = [shared_ids(&spec), renumbered, stale_template_ids(&spec)];
        Ok((spec, flaws.into_iter().filter_map(summarize).collect()))
    }

    /// The sections and the model of a file whose tokens are kept elsewhere.
    pub(super) fn into_outline(self) -> Result<(Fields, ModelJson)> {
        let model = self.model.ok_or_else(|| no_model(&self.sections))?;
        Ok((self.sections, model))
    }
}

/// Sets all of `spec` but its model and its added tokens.
pub(super) fn read_stages(sections: &mut Fields, spec: &mut Spec) -> Result<()> {
    spec.normalizer = stage(sections)?;
    spec.pre_tokenizer = stage(sections)?;
    spec.post_processor = stage(sections)?;
    spec.decoder = stage(sections)?;
    spec.truncation = take(sections, "truncation")?;
    spec.padding = padding(sections)?;
    Ok(())
}

fn no_model(sections: &Fields) -> Error {
    let is_config = ["tokenizer_class", "model_max_length", "added_tokens_decoder"]
        .iter()
        .any(|&key| sections.contains_key(key));
    let hint = if is_config {
        "it looks like a tokenizer_config.json; load the tokenizer.json beside it"
    } else {
        "it is not a tokenizer.json"
    };
    Error::Format(format!("the file has no model: {hint}"))
}

fn stage<S: Stage>(sections: &mut Fields) -> Result<Option<S>> {
    sections.swap_remove(S::SECTION).filter(|value| !value.is_null()).map(read_stage).transpose()
}

fn padding(sections: &mut Fields) -> Result<Option<Padding>> {
    let fixed = sections.get("padding").and_then(|padding| padding.pointer("/strategy/Fixed"));
    if let Some(length) = fixed.and_then(Value::as_f64).filter(|&length| length > 1e20) {
        return Err(Error::Limit(format!(
            "padding: the length is {length:.0e}, which transformers uses to mean no limit; \
             set a real length, or set padding to null"
        )));
    }
    let padding: Option<Padding> = take(sections, "padding")?;
    padding.iter().try_for_each(Padding::validate).map_err(|error| error.at("padding"))?;
    Ok(padding)
}

/// Numbers the added tokens, and describes each one that did not get its declared id.
///
/// The reference ignores declared ids and counts on from the size of the vocabulary. Models were
/// trained on those ids, so we do the same, unless the vocabulary has holes and the count lands on
/// an id in use, or the token was numbered past the holes as our own `add_tokens` does.
fn add_tokens(spec: &mut Spec, listed: Vec<Listed>, is_version2: bool) -> Result<Vec<String>> {
    let mut counted = spec.model.vocab_size() as u32..;
    let mut renumbered = Vec::new();
    for Listed { id: declared, content, single_word, lstrip, rstrip, normalized, special } in listed
    {
        let token = AddedToken { content, single_word, lstrip, rstrip, normalized, special };
        if token.content.is_empty() {
            continue;
        }
        let id = spec.id(&token.content).or_else(|| {
            let fresh = spec.highest_id().map_or(Some(0), |id| id.checked_add(1));
            let choices =
                [fresh.filter(|&id| id == declared), counted.next(), Some(declared), fresh];
            choices.into_iter().flatten().find(|&id| spec.token(id).is_none())
        });
        let content = &token.content;
        let id = id.ok_or_else(|| Error::Limit(format!("no id is left for {content:?}")))?;
        // tokenizers 1.0 writes zero for each token that was added since it loaded the file.
        if id != declared && !(is_version2 && declared == 0) {
            renumbered.push(format!(
                "added token {content:?} declares id {declared} but gets {id}, as in other \
                 libraries; put it in the model's vocab to choose its id"
            ));
        }
        spec.added_tokens.insert(id, token, spec.model.vocab());
    }
    Ok(renumbered)
}

/// Added tokens may share an id by design, as two of `o200k_harmony` do.
fn shared_ids(spec: &Spec) -> Vec<String> {
    let entries = spec.model.vocab().sorted_distinct();
    let is_added = |(token, _): (&str, u32)| spec.added_tokens.id(token).is_some();
    let shared = entries.clone().zip(entries.skip(1)).filter(|(one, next)| one.1 == next.1);
    let shared = shared.filter(|&(one, next)| !(is_added(one) && is_added(next)));
    let describe = |((first, id), (second, _)): ((&str, u32), (&str, u32))| {
        format!("tokens {first:?} and {second:?} share id {id}, which decodes to the first")
    };
    shared.map(describe).collect()
}

fn stale_template_ids(spec: &Spec) -> Vec<String> {
    let mut stale = Vec::new();
    if let Some(mut processor) = spec.post_processor.clone() {
        processor.visit_tokens(&mut |token, &mut id| {
            let fault = match spec.id(token) {
                Some(real) if real != id => format!("but its id in the vocabulary is {real}"),
                None if spec.token(id).is_none() => "which is not in the vocabulary".to_owned(),
                _ => return,
            };
            stale.push(format!("the post-processor gives {token:?} id {id}, {fault}"));
        });
    }
    stale
}

fn summarize(flaws: Vec<String>) -> Option<String> {
    let first = flaws.first()?;
    Some(match flaws.len() - 1 {
        0 => first.clone(),
        more => format!("{first} (and {more} more like it)"),
    })
}

impl<'de> Deserialize<'de> for Document {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Document {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a tokenizer, which is a JSON object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        let mut bytes = 0;
        while let Some(key) = map.next_key::<String>()? {
            match key.as_str() {
                "model" => self.model = map.next_value()?,
                "added_tokens" => self.added_tokens = map.next_value()?,
                _ => drop(self.sections.insert(key, map.next_value_seed(Setting(&mut bytes))?)),
            }
        }
        Ok(self)
    }
}
