//! The keys of BERT's normalizer.

use tokenloom_engine::Tokenizer;
use tokenloom_engine::spec::{Model, Normalizer, Spec};

use super::{edit_normalizer, normalizer_steps};
use crate::Result;

pub const NAMES: [&str; 3] = ["do_lower_case", "strip_accents", "tokenize_chinese_chars"];

const IDLE: Normalizer = Normalizer::Bert {
    clean_text: false,
    handle_chinese_chars: false,
    strip_accents: Some(false),
    lowercase: false,
};

pub fn has_normalizer(spec: &Spec) -> bool {
    spec.normalizer.iter().flat_map(Normalizer::steps).any(is_bert)
}

fn is_bert(step: &Normalizer) -> bool {
    matches!(step, Normalizer::Bert { .. })
}

/// Sets one key, and says whether it could. For `strip_accents`, null is a value of its own:
/// accents go if the case does.
pub fn set(tokenizer: &mut Tokenizer, key: &str, wanted: Option<bool>) -> Result<bool> {
    let has_normalizer = has_normalizer(tokenizer.spec());
    if wanted.is_none() && !(key == "strip_accents" && has_normalizer) {
        return Ok(true);
    }
    // A pipeline that was put together by hand does these jobs in steps of their own.
    let does_it = |step: &Normalizer| {
        matches!(
            (key, step),
            ("do_lower_case", Normalizer::Lowercase) | ("strip_accents", Normalizer::StripAccents)
        )
    };
    let is_on = wanted == Some(true);
    if !has_normalizer && normalizer_steps(tokenizer).iter().any(does_it) == is_on {
        return Ok(true);
    }
    if !has_normalizer && !matches!(*tokenizer.spec().model, Model::WordPiece(_)) {
        return Ok(false);
    }
    edit_normalizer(tokenizer, |steps| {
        steps.retain(|step| !(does_it(step) && wanted == Some(false)));
        steps.extend((is_on && !has_normalizer).then_some(IDLE));
        for step in steps {
            if let Normalizer::Bert { lowercase, strip_accents, handle_chinese_chars, .. } = step {
                match key {
                    "do_lower_case" => *lowercase = is_on,
                    "strip_accents" => *strip_accents = wanted,
                    _ => *handle_chinese_chars = is_on,
                }
            }
        }
    })?;
    Ok(true)
}
