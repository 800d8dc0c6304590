//! The keys of a config that edit the pipeline, such as `do_lower_case`.
//!
//! Each edits the stage that decides the matter, and is then forgotten: the pipeline alone holds the
//! result, so that a saved or pickled tokenizer needs no class.

mod bert;
mod prefix_space;
pub mod whisper;

use tokenloom_engine::Tokenizer;
use tokenloom_engine::limits;
use tokenloom_engine::patterns::TEKKEN;
use tokenloom_engine::spec::{AddedToken, ByteLevel, Normalizer, PostProcessor, PreTokenizer};

use crate::formats::{grammar, in_sequence};
use crate::registry::Reading;
use crate::{Config, Result, Settings, frame, tokens};

/// Every such key, in the order in which they are applied.
pub const NAMES: [&str; 14] = [
    "extra_ids",
    "do_lower_case",
    "strip_accents",
    "tokenize_chinese_chars",
    "fix_mistral_regex",
    "trim_offsets",
    "add_prefix_space",
    "legacy",
    "language",
    "task",
    "predict_timestamps",
    "add_bos_token",
    "add_eos_token",
    "split_special_tokens",
];

/// T5 has 100 sentinels.
const MAX_SENTINELS: usize = 1 << 16;

/// Fails if one of these keys has a value that no tokenizer takes.
pub fn check(settings: &Settings) -> Result<()> {
    NAMES.iter().try_for_each(|&key| match key {
        "extra_ids" => sentinel_count(settings).map(drop),
        "language" | "task" => whisper::token(settings, key).map(drop),
        _ => settings.get::<bool>(key).map(drop),
    })
}

/// Those of a config's `settings` that transformers acts on for a tokenizer of this class. Configs
/// are full of others, left over from a class that the tokenizer once had.
pub fn in_effect(settings: &Settings, reading: &Reading, tokenizer: &Tokenizer) -> Settings {
    let spec = tokenizer.spec();
    let is_read = |key: &str| match key {
        _ if reading.reads(key) => true,
        "split_special_tokens" | "fix_mistral_regex" => true,
        "add_prefix_space" => matches!(spec.pre_tokenizer, Some(PreTokenizer::ByteLevel(_))),
        // Many classes that we do not know are BERT's by another name.
        _ => reading.keys.is_none() && bert::NAMES.contains(&key) && bert::has_normalizer(spec),
    };
    settings.only(|key| NAMES.contains(&key) && is_read(key))
}

/// Whether `name` is one of these keys, and can mean anything to `tokenizer`.
pub fn concerns(tokenizer: &Tokenizer, name: &str) -> bool {
    NAMES.contains(&name) && (!whisper::NAMES.contains(&name) || whisper::is_whisper(tokenizer))
}

/// Edits `tokenizer` as `settings` say. Returns the keys that it has no stage for.
pub fn apply(
    tokenizer: &mut Tokenizer,
    config: &mut Config,
    settings: &Settings,
    reading: &Reading,
) -> Result<Vec<&'static str>> {
    let mut unmet = Vec::new();
    for key in NAMES.into_iter().filter(|key| settings.0.contains_key(*key)) {
        let is_met = match key {
            "extra_ids" => add_sentinels(tokenizer, config, sentinel_count(settings)?)?,
            _ if bert::NAMES.contains(&key) => bert::set(tokenizer, key, settings.get(key)?)?,
            _ if whisper::NAMES.contains(&key) => whisper::set(tokenizer, settings, key)?,
            _ => match settings.get(key)? {
                Some(wanted) => switch(tokenizer, config, key, wanted, reading)?,
                None => true,
            },
        };
        unmet.extend((!is_met).then_some(key));
    }
    Ok(unmet)
}

/// What to say of a key that [`apply`] returned.
pub fn explain_unmet(key: &str) -> String {
    let needed = match key {
        "trim_offsets" => "a byte-level tokenizer",
        "add_prefix_space" => "a byte-level or SentencePiece tokenizer",
        "fix_mistral_regex" => "a Mistral model, as config.json names it",
        _ if whisper::NAMES.contains(&key) => "Whisper's tokenizer",
        _ => "a tokenizer like BERT's",
    };
    format!("{key} needs {needed}, and this is not one")
}

fn switch(
    tokenizer: &mut Tokenizer,
    config: &Config,
    key: &str,
    wanted: bool,
    reading: &Reading,
) -> Result<bool> {
    match key {
        "add_prefix_space" => {
            return prefix_space::set(tokenizer, wanted, reading.prefixes_each_piece);
        }
        "trim_offsets" => return set_trimming(tokenizer, wanted),
        "legacy" => prefix_space::set_after_special_tokens(tokenizer, wanted)?,
        "add_bos_token" => frame::set_ends(tokenizer, config, Some(wanted), None)?,
        "add_eos_token" => frame::set_ends(tokenizer, config, None, Some(wanted))?,
        "split_special_tokens" => tokenizer.set_encode_special_tokens(wanted),
        "fix_mistral_regex" if wanted => fix_mistral_regex(tokenizer)?,
        _ => {}
    }
    Ok(true)
}

/// What `extra_ids` says.
pub fn sentinel_count(settings: &Settings) -> Result<u32> {
    let count: u32 = settings.get("extra_ids")?.unwrap_or(0);
    limits::check("extra_ids", count as usize, MAX_SENTINELS, "ask for fewer")?;
    Ok(count)
}

/// The token that stands for the masked span with this number.
pub fn sentinel(number: u32) -> String {
    format!("<extra_id_{number}>")
}

fn add_sentinels(tokenizer: &mut Tokenizer, config: &mut Config, count: u32) -> Result<bool> {
    let listed: foldhash::HashSet<&String> = config.extra_tokens.iter().collect();
    let new: Vec<_> = (0..count).map(sentinel).filter(|token| !listed.contains(token)).collect();
    tokens::mark_special(tokenizer, new.iter().map(|token| AddedToken::new(token, true)))?;
    config.extra_tokens.extend(new);
    Ok(true)
}

fn pre_tokenizer_steps(tokenizer: &Tokenizer) -> Vec<PreTokenizer> {
    tokenizer.spec().pre_tokenizer.iter().flat_map(PreTokenizer::steps).cloned().collect()
}

/// The options of the step that spells text as bytes, if there is one.
pub fn byte_level(tokenizer: &Tokenizer) -> Option<ByteLevel> {
    let mut steps = tokenizer.spec().pre_tokenizer.iter().flat_map(PreTokenizer::steps);
    steps.find_map(|step| match step {
        PreTokenizer::ByteLevel(options) => Some(*options),
        _ => None,
    })
}

/// Some of Mistral's files were published with another pattern than the model was trained with.
fn fix_mistral_regex(tokenizer: &mut Tokenizer) -> Result<()> {
    let mut steps = pre_tokenizer_steps(tokenizer);
    if let [split @ PreTokenizer::Split { .. }, PreTokenizer::ByteLevel(_)] = &mut steps[..] {
        *split = grammar::isolate(TEKKEN);
        tokenizer.set_pre_tokenizer(in_sequence(steps))?;
    }
    Ok(())
}

fn set_trimming(tokenizer: &mut Tokenizer, wanted: bool) -> Result<bool> {
    let mut found = false;
    edit_post_processor(tokenizer, |step| {
        if let PostProcessor::Roberta { trim_offsets, .. }
        | PostProcessor::ByteLevel(ByteLevel { trim_offsets, .. }) = step
        {
            (*trim_offsets, found) = (wanted, true);
        }
    })?;
    if found || !wanted {
        return Ok(true);
    }
    let Some(options) = byte_level(tokenizer) else { return Ok(false) };
    let mut processors =
        vec![PostProcessor::ByteLevel(ByteLevel { trim_offsets: true, ..options })];
    let old = tokenizer.spec().post_processor.iter().flat_map(PostProcessor::steps);
    processors.extend(old.cloned());
    tokenizer.set_post_processor(Some(PostProcessor::Sequence { processors }))?;
    Ok(true)
}

fn edit_post_processor(
    tokenizer: &mut Tokenizer,
    mut edit: impl FnMut(&mut PostProcessor),
) -> Result<()> {
    fn visit(processor: &mut PostProcessor, edit: &mut impl FnMut(&mut PostProcessor)) {
        match processor {
            PostProcessor::Sequence { processors } => {
                processors.iter_mut().for_each(|step| visit(step, edit));
            }
            step => edit(step),
        }
    }
    let mut processor = tokenizer.spec().post_processor.clone();
    processor.iter_mut().for_each(|processor| visit(processor, &mut edit));
    Ok(tokenizer.set_post_processor(processor)?)
}

/// Changes the list of the normalizer's steps. If it stays the same, so does their nesting.
fn edit_normalizer(
    tokenizer: &mut Tokenizer,
    edit: impl FnOnce(&mut Vec<Normalizer>),
) -> Result<()> {
    let old = normalizer_steps(tokenizer);
    let mut normalizers = old.clone();
    edit(&mut normalizers);
    if normalizers == old {
        return Ok(());
    }
    Ok(tokenizer.set_normalizer(match normalizers.len() {
        0 | 1 => normalizers.pop(),
        _ => Some(Normalizer::Sequence { normalizers }),
    })?)
}

fn normalizer_steps(tokenizer: &Tokenizer) -> Vec<Normalizer> {
    tokenizer.spec().normalizer.iter().flat_map(Normalizer::steps).cloned().collect()
}
