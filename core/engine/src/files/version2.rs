//! The "2.0" files that tokenizers 1.0 saves, rewritten as "1.0".
//!
//! That library takes `Metaspace` and `ByteLevel` apart into a normalizer, a split and a flag
//! on the model, and keeps only the ids of a template. This module puts them together again.

use serde::Deserialize;
use serde_json::{Value, json};

use super::json::{Fields, take};
use super::to_oniguruma;
use crate::patterns::GPT2;
use crate::spec::{PostProcessor, PrependScheme, Slot, Spec, SpecialToken, Template, TemplateItem};
use crate::{Error, Result};

/// Rewrites each stretch of text between added tokens, ahead of the pre-tokenizer.
#[derive(Deserialize)]
#[serde(tag = "type")]
enum StretchNormalizer {
    Metaspace { replacement: char, prepend: PrependScheme, whitespace_match: Whitespace },
    PrefixSpace,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Whitespace {
    OnlySpace,
    AnyUnicode,
}

/// Rewrites everything but the post-processor, which needs the vocabulary.
pub(super) fn rewrite_stages(sections: &mut Fields, model: &mut Fields) -> Result<()> {
    for key in ["normalizer", "pre_tokenizer", "decoder"] {
        sections.get_mut(key).map_or(Ok(()), unwrap_regexes).map_err(|error| error.at(key))?;
    }
    if let Some(no_limit @ Value::Null) = model.get_mut("max_input_chars_per_word") {
        *no_limit = u32::MAX.into();
    }
    let mut steps = match take(sections, "pre_tokenizer")? {
        Value::Null => Vec::new(),
        Value::Object(mut fields) if fields.contains_key("pretokenizers") => {
            take(&mut fields, "pretokenizers")?
        }
        step => vec![step],
    };
    let piece_normalizer = take(sections, "piece_normalizer")?;
    let prefix_space = matches!(piece_normalizer, Some(StretchNormalizer::PrefixSpace));
    if let Some(StretchNormalizer::Metaspace { replacement, prepend, whitespace_match }) =
        piece_normalizer
    {
        let at_marks = json!({ "String": replacement });
        let split = steps.first().is_some_and(|step| splits(step, &at_marks, "MergedWithNext"));
        let metaspace = json!({
            "type": "Metaspace", "replacement": replacement, "prepend_scheme": prepend, "split": split
        });
        steps.splice(..usize::from(split), [metaspace]);
        if whitespace_match == Whitespace::AnyUnicode {
            if !split || prepend != PrependScheme::Always {
                return Err(unsupported("any_unicode, unless every word is marked and split off,"));
            }
            steps.insert(0, json!({ "type": "WhitespaceSplit" }));
        }
    }
    let byte_level = take::<Option<bool>>(model, "byte_level")? == Some(true);
    let gpt2 = json!({ "Regex": GPT2 });
    let use_regex = byte_level && steps.pop_if(|step| splits(step, &gpt2, "Isolated")).is_some();
    if prefix_space && !(byte_level && steps.is_empty()) {
        // This puts a space before each stretch that lacks one, and changes nothing else.
        let prefix = json!({ "type": "Metaspace", "replacement": " ", "split": false });
        steps.insert(0, prefix);
    }
    if byte_level {
        let add_prefix_space = prefix_space && steps.is_empty();
        steps.push(json!({
            "type": "ByteLevel", "add_prefix_space": add_prefix_space, "use_regex": use_regex
        }));
    }
    let pre_tokenizer = match steps.len() {
        0 | 1 => steps.pop().unwrap_or_default(),
        _ => json!({ "type": "Sequence", "pretokenizers": steps }),
    };
    sections.insert("pre_tokenizer".to_owned(), pre_tokenizer);
    Ok(())
}

fn unsupported(what: &str) -> Error {
    Error::Format(format!("piece_normalizer: {what} cannot be said in a version 1.0 tokenizer"))
}

/// Whether `step` is a plain `Split` with this pattern and behavior.
fn splits(step: &Value, pattern: &Value, behavior: &str) -> bool {
    step["type"] == "Split"
        && step["pattern"] == *pattern
        && step["behavior"].as_str().unwrap_or("Isolated") == behavior
        && step["invert"] != true
}

/// Replaces each `{"pattern": …, "syntax": …}` by its pattern in Oniguruma's syntax.
fn unwrap_regexes(value: &mut Value) -> Result<()> {
    match value {
        Value::Object(fields) if fields.contains_key("syntax") => {
            let pattern: String = take(fields, "pattern")?;
            let is_rusts = fields["syntax"] != "oniguruma";
            *value = if is_rusts { to_oniguruma(&pattern)? } else { pattern }.into();
            Ok(())
        }
        Value::Object(fields) => fields.values_mut().try_for_each(unwrap_regexes),
        Value::Array(items) => items.iter_mut().try_for_each(unwrap_regexes),
        _ => Ok(()),
    }
}

#[derive(Deserialize)]
struct IdTemplate {
    single: Vec<IdItem>,
    pair: Vec<IdItem>,
}

#[derive(Deserialize)]
struct IdItem {
    seq: Option<Slot>,
    #[serde(default)]
    ids: Vec<u32>,
    #[serde(default)]
    type_id: u32,
}

/// Gives a template's ids their names back.
pub(super) fn rewrite_template(sections: &mut Fields, spec: &Spec) -> Result<()> {
    let Some(IdTemplate { single, pair }) = take(sections, "post_processor")? else {
        return Ok(());
    };
    let mut special_tokens = std::collections::BTreeMap::new();
    let [single, pair] = [single, pair].map(|id_pieces| {
        let mut items = Vec::new();
        for IdItem { seq, ids, type_id } in id_pieces {
            items.extend(seq.map(|id| TemplateItem::Sequence { id, type_id }));
            for id in ids {
                let name = spec.token(id).map_or_else(|| format!("<{id}>"), str::to_owned);
                let (ids, tokens) = (vec![id], vec![name.clone()]);
                special_tokens.insert(name.clone(), SpecialToken { id: name.clone(), ids, tokens });
                items.push(TemplateItem::SpecialToken { id: name, type_id });
            }
        }
        items
    });
    let template = PostProcessor::Template(Template { single, pair, special_tokens });
    sections.insert("post_processor".to_owned(), json!(template));
    Ok(())
}
