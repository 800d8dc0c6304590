//! Reading a normalizer, pre-tokenizer, post-processor or decoder.
//!
//! Each older spelling is rewritten into today's, as JSON, and serde reads the result. These
//! components are small, so the detour costs nothing.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::json::{Fields, take, too_deep};
use super::{Component, portable};
use crate::limits::{self, MAX_NESTING};
use crate::spec::{Decoder, Normalizer, Pattern, PostProcessor, PreTokenizer, TemplateItem};
use crate::{Error, Result};

/// More fields than any component has. It bounds the search for the one at fault.
const MOST_FIELDS: usize = 8;

/// A family of components that has a `Sequence`.
pub(crate) trait Stage: Component + DeserializeOwned {
    /// The family's key in a file.
    const SECTION: &str;
    /// The key of a `Sequence`'s members.
    const MEMBERS: &str;
    /// The types that the reference recognizes by their fields, with the fields that tell.
    const SHAPES: &[(&str, &[&str])] = &[];
    /// Whether the fields count for more than a type that is known.
    const SHAPE_FIRST: bool = false;

    fn sequence(members: Vec<Self>) -> Self;

    /// The step of our own that a `Sequence` with these fields was written for, if any.
    fn written_as(_sequence: &Fields) -> Option<Self> {
        None
    }
}

impl Stage for Normalizer {
    const SECTION: &str = "normalizer";
    const MEMBERS: &str = "normalizers";
    const SHAPES: &[(&str, &[&str])] = &[
        ("BertNormalizer", &["clean_text", "handle_chinese_chars", "lowercase"]),
        ("Strip", &["strip_left", "strip_right"]),
        ("Sequence", &["normalizers"]),
        ("Precompiled", &["precompiled_charsmap"]),
        ("Replace", &["pattern", "content"]),
        ("Prepend", &["prepend"]),
    ];

    fn sequence(normalizers: Vec<Self>) -> Self {
        Self::Sequence { normalizers }
    }

    fn written_as(sequence: &Fields) -> Option<Self> {
        portable::read_normalizer(sequence)
    }
}

impl Stage for PreTokenizer {
    const SECTION: &str = "pre_tokenizer";
    const MEMBERS: &str = "pretokenizers";

    fn sequence(pretokenizers: Vec<Self>) -> Self {
        Self::Sequence { pretokenizers }
    }
}

impl Stage for PostProcessor {
    const SECTION: &str = "post_processor";
    const MEMBERS: &str = "processors";
    const SHAPES: &[(&str, &[&str])] = &[
        ("RobertaProcessing", &["sep", "cls", "trim_offsets", "add_prefix_space"]),
        ("BertProcessing", &["sep", "cls"]),
        ("TemplateProcessing", &["single", "pair", "special_tokens"]),
    ];
    const SHAPE_FIRST: bool = true;

    fn sequence(processors: Vec<Self>) -> Self {
        Self::Sequence { processors }
    }
}

impl Stage for Decoder {
    const SECTION: &str = "decoder";
    const MEMBERS: &str = "decoders";
    const SHAPES: &[(&str, &[&str])] = &[
        ("BPEDecoder", &["suffix"]),
        ("WordPiece", &["prefix", "cleanup"]),
        ("CTC", &["pad_token", "word_delimiter_token", "cleanup"]),
        ("Replace", &["pattern", "content"]),
        ("Strip", &["content", "start", "stop"]),
    ];

    fn sequence(decoders: Vec<Self>) -> Self {
        Self::Sequence { decoders }
    }

    fn written_as(sequence: &Fields) -> Option<Self> {
        portable::read_decoder(sequence)
    }
}

/// Reads and checks a component.
pub(crate) fn read_stage<S: Stage>(value: Value) -> Result<S> {
    read_at(value, S::SECTION, 0, &mut Tally::default())
}

/// The `type` that a component has in a file.
pub(crate) fn type_name(stage: &impl Stage) -> String {
    json!(stage)["type"].as_str().unwrap_or_default().to_owned()
}

/// What the steps so far add up to. It is checked before the next is compiled.
#[derive(Default)]
struct Tally {
    steps: usize,
    pattern_bytes: usize,
}

impl Tally {
    fn add(&mut self, step: &Fields) -> Result<()> {
        let pattern = step.get("pattern").and_then(|pattern| Pattern::deserialize(pattern).ok());
        self.steps += 1;
        self.pattern_bytes += pattern.map_or(0, |pattern| pattern.source().len());
        limits::check_steps(self.steps).and(limits::check_patterns(self.pattern_bytes))
    }
}

fn read_at<S: Stage>(value: Value, path: &str, depth: usize, tally: &mut Tally) -> Result<S> {
    let Value::Object(mut fields) = value else {
        return Err(Error::Format("expected an object with a type".to_owned()).at(path));
    };
    let kind = kind_of::<S>(&fields).map_err(|error| error.at(path))?;
    if kind != "Sequence" {
        tally.add(&fields).map_err(|error| error.at(S::SECTION))?;
        return read_step(&kind, fields).map_err(|error| error.at(format_args!("{path} ({kind})")));
    }
    if let Some(step) = S::written_as(&fields) {
        tally.add(&fields).and_then(|()| step.validate()).map_err(|error| error.at(path))?;
        return Ok(step);
    }
    if depth == MAX_NESTING {
        return Err(too_deep().at(S::SECTION));
    }
    let members: Vec<Value> = take(&mut fields, S::MEMBERS).map_err(|error| error.at(path))?;
    let members = members.into_iter().enumerate().map(|(index, member)| {
        read_at(member, &format!("{path}.{}[{index}]", S::MEMBERS), depth + 1, tally)
    });
    members.collect::<Result<_>>().map(S::sequence)
}

fn kind_of<S: Stage>(fields: &Fields) -> Result<String> {
    let has = |key: &&str| fields.get(*key).is_some_and(|value| !value.is_null());
    let fits = |keys: &[&str]| keys.iter().all(has);
    let shape = S::SHAPES.iter().find(|(_, keys)| fits(keys)).map(|(kind, _)| *kind);
    let declared = fields.get("type").and_then(Value::as_str);
    let known = declared.filter(|kind| {
        let bare = S::deserialize(json!({ "type": kind }));
        !bare.is_err_and(|error| error.to_string().starts_with("unknown variant"))
    });
    let kind = if S::SHAPE_FIRST { shape.or(known) } else { known.or(shape) };
    kind.map(str::to_owned).ok_or_else(|| {
        Error::Format(match declared {
            Some(kind) => format!("unknown type {kind:?}; a newer Tokenloom may know it"),
            None => "type is missing".to_owned(),
        })
    })
}

fn read_step<S: Stage>(kind: &str, mut fields: Fields) -> Result<S> {
    fields.insert("type".to_owned(), kind.into());
    modernize(kind, &mut fields)?;
    let step = S::deserialize(&fields).map_err(|error| {
        // Serde loses the path inside a tagged enum. The field at fault is the one without
        // which the complaint is another.
        let message = error.to_string();
        let at_fault = fields.keys().filter(|key| *key != "type").take(MOST_FIELDS).find(|key| {
            let mut others = fields.clone();
            others.shift_remove(*key);
            S::deserialize(others).err().is_none_or(|other| other.to_string() != message)
        });
        Error::Format(match at_fault {
            Some(key) if !message.starts_with("missing field") => format!("{key}: {message}"),
            _ => message,
        })
    })?;
    step.validate().map(|()| step)
}

/// Fills in the fields that older files lack, and rewrites those that they spell otherwise.
fn modernize(kind: &str, fields: &mut Fields) -> Result<()> {
    match kind {
        "ByteLevel" => {
            for flag in ["add_prefix_space", "trim_offsets", "use_regex"] {
                fill(fields, flag, true);
            }
        }
        "FixedLength" => fill(fields, "length", 5),
        "Punctuation" | "Split" => {
            fill(fields, "behavior", "Isolated");
            fill(fields, "invert", false);
        }
        "Metaspace" => {
            let prefixed = take::<Option<bool>>(fields, "add_prefix_space")?.unwrap_or(true);
            fill(fields, "prepend_scheme", if prefixed { "always" } else { "never" });
            fill(fields, "split", true);
            if !prefixed && fields["prepend_scheme"] != "never" {
                let fault = "add_prefix_space is false, but prepend_scheme is not \"never\"";
                return Err(Error::Format(fault.to_owned()));
            }
        }
        "BertProcessing" | "RobertaProcessing" => {
            for key in ["sep", "cls"] {
                if let Some(Value::Array(pair)) = fields.get_mut(key)
                    && pair.first().is_some_and(Value::is_number)
                {
                    pair.reverse();
                }
            }
        }
        "TemplateProcessing" => {
            fill(fields, "single", "$A");
            fill(fields, "pair", "$A $B:1");
            fill(fields, "special_tokens", Fields::new());
            for key in ["single", "pair"] {
                spell_out(&mut fields[key])?;
            }
        }
        _ => {}
    }
    Ok(())
}

fn fill(fields: &mut Fields, key: &str, default: impl Into<Value>) {
    if fields.get(key).is_none_or(Value::is_null) {
        fields.insert(key.to_owned(), default.into());
    }
}

/// Expands a template, or its items, from the short form that people type.
fn spell_out(template: &mut Value) -> Result<()> {
    if let Some(text) = template.as_str() {
        *template = text.split(' ').collect();
    }
    for item in template.as_array_mut().into_iter().flatten() {
        if let Some(text) = item.as_str() {
            *item = json!(text.parse::<TemplateItem>()?);
        }
    }
    Ok(())
}
