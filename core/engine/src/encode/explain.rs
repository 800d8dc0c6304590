//! What was chosen for each stage, in words.

use super::plan::Plan;
use crate::spec::{Normalizer, PreTokenizer, Spec};
use crate::stages::model::WordModel;

/// One stage of a compiled pipeline.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stage {
    /// Which stage it is.
    pub name: &'static str,
    /// What it holds.
    pub detail: String,
    /// Whether it runs on the fast path, rather than the general one.
    pub fast: bool,
}

pub fn stages(spec: &Spec, plan: Option<&Plan>, model: &WordModel) -> Vec<Stage> {
    let normalizer = types(spec.normalizer.iter().flat_map(Normalizer::steps));
    let mut pre_tokenizer = types(spec.pre_tokenizer.iter().flat_map(PreTokenizer::steps));
    if let Some(plan) = plan {
        pre_tokenizer += &format!(" ({})", plan.splitter.describe());
    }
    let cache = if model.is_repeatable() { "word cache" } else { "sampled, so no cache" };
    let model = format!("{}, {} tokens, {cache}", model.spec().name(), model.vocab().len());
    let stages = [
        ("added tokens", spec.added_tokens.iter().len().to_string(), true),
        ("normalizer", normalizer, plan.is_some()),
        ("pre-tokenizer", pre_tokenizer, plan.is_some_and(|plan| plan.splitter.is_fast())),
        ("model", model, true),
    ];
    stages.map(|(name, detail, fast)| Stage { name, detail, fast }).into()
}

/// The `type` that a file gives each step.
fn types(steps: impl Iterator<Item = impl serde::Serialize>) -> String {
    let name = |step| Some(serde_json::to_value(step).ok()?["type"].as_str()?.to_owned());
    let names: Vec<String> = steps.filter_map(name).collect();
    if names.is_empty() { "none".to_owned() } else { names.join(", ") }
}
