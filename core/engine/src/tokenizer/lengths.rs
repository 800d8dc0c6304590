//! What a call cuts and pads to, when it names only some of the settings.
//!
//! Each setting comes from the first that has it: the call, the tokenizer, the model's config, and
//! the vocabulary's own pad token.

use serde::{Deserialize, Serialize};

use crate::spec::{Direction, Padding, PaddingStrategy, Truncation, TruncationStrategy};
use crate::{Error, Pipeline, Result};

/// What one call asks for. The bindings write it as JSON.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LengthRequest {
    output: Output,
    truncation: Choice<TruncationChanges>,
    padding: Choice<PaddingChanges>,
    /// No row may be wider, so a longer stored padding gives way to it.
    max_width: Option<usize>,
    config: ConfigDefaults,
}

/// The answer to a [`LengthRequest`].
#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Lengths {
    /// What takes the place of the stored truncation, if anything.
    pub truncation: Option<Truncation>,
    /// What takes the place of the stored padding, if anything.
    pub padding: Option<Padding>,
    /// If so, the texts of a batch depend on each other, and it cannot be encoded in parts.
    pub pads_to_longest: bool,
}

/// What the call gives back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
enum Output {
    #[default]
    Encodings,
    Ids,
    Arrays,
    /// Arrays with a row for each window.
    Windows,
}

#[derive(Debug, Default, Deserialize)]
enum Choice<T> {
    #[default]
    Stored,
    Off,
    With(T),
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct TruncationChanges {
    max_length: Option<usize>,
    stride: Option<usize>,
    strategy: Option<TruncationStrategy>,
    direction: Option<Direction>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct PaddingChanges {
    length: Option<PadTo>,
    direction: Option<Direction>,
    /// Zero for none.
    pad_to_multiple_of: Option<usize>,
    pad_id: Option<u32>,
    pad_type_id: Option<u32>,
    pad_token: Option<String>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
enum PadTo {
    Longest,
    /// The length that truncation cuts to.
    MaxLength,
    Fixed(usize),
}

/// What a model's config says. It counts only where the tokenizer stores nothing.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ConfigDefaults {
    max_length: Option<usize>,
    truncation_side: Direction,
    padding_side: Direction,
    pad_token: Option<String>,
}

impl Pipeline {
    /// Fills in the settings that `request` leaves open.
    pub fn lengths(&self, request: &LengthRequest) -> Result<Lengths> {
        let stored = match request.output {
            Output::Encodings | Output::Windows => self.options(),
            Output::Ids => self.options_for_ids(),
            Output::Arrays => self.options_for_arrays(),
        };
        let config = &request.config;
        let usual_length = self.spec().truncation.map(|cut| cut.max_length).or(config.max_length);
        let truncation = match &request.truncation {
            Choice::With(changes) => {
                let stride = stored.truncation.map_or(0, |cut| cut.stride);
                Some(self.changed_truncation(changes, usual_length, stride, config)?)
            }
            Choice::Stored | Choice::Off => None,
        };
        let max_length = truncation.map(|cut| cut.max_length).or(usual_length);
        let strategy = stored.padding.map(|padding| padding.strategy);
        let pad = |changes| self.changed_padding(changes, strategy, max_length, config);
        let padding = match (&request.padding, stored.padding, request.max_width) {
            (Choice::With(changes), ..) => Some(pad(changes)?),
            (Choice::Stored, Some(padding), Some(width)) => match padding.strategy {
                PaddingStrategy::Fixed(length) if length > width => {
                    Some(Padding { strategy: PaddingStrategy::Fixed(width), ..padding.clone() })
                }
                _ => None,
            },
            // Rows of one length need no pad token, so its absence is not yet a fault.
            (Choice::Stored, None, _)
                if matches!(request.output, Output::Arrays | Output::Windows) =>
            {
                pad(&PaddingChanges::default()).ok()
            }
            _ => None,
        };
        let kept = stored.padding.filter(|_| matches!(request.padding, Choice::Stored));
        let pads_to_longest = (padding.as_ref().or(kept))
            .is_some_and(|padding| padding.strategy == PaddingStrategy::BatchLongest);
        Ok(Lengths { truncation, padding, pads_to_longest })
    }

    fn changed_truncation(
        &self,
        changes: &TruncationChanges,
        max_length: Option<usize>,
        stride: usize,
        config: &ConfigDefaults,
    ) -> Result<Truncation> {
        let max_length = changes.max_length.or(max_length).ok_or_else(|| {
            refusal("this tokenizer has no length to truncate to: give one, such as 512")
        })?;
        let usual = (self.spec().truncation)
            .unwrap_or(Truncation { direction: config.truncation_side, ..Truncation::new(0) });
        Ok(Truncation {
            max_length,
            stride: changes.stride.unwrap_or(stride),
            strategy: changes.strategy.unwrap_or(usual.strategy),
            direction: changes.direction.unwrap_or(usual.direction),
        })
    }

    fn changed_padding(
        &self,
        changes: &PaddingChanges,
        strategy: Option<PaddingStrategy>,
        max_length: Option<usize>,
        config: &ConfigDefaults,
    ) -> Result<Padding> {
        let strategy =
            match changes.length {
                None => strategy.unwrap_or_default(),
                Some(PadTo::Longest) => PaddingStrategy::BatchLongest,
                Some(PadTo::Fixed(length)) => PaddingStrategy::Fixed(length),
                Some(PadTo::MaxLength) => PaddingStrategy::Fixed(max_length.ok_or_else(|| {
                    refusal("padding='max_length' needs truncation to a length too")
                })?),
            };
        let usual = (self.spec().padding.clone())
            .unwrap_or_else(|| Padding { direction: config.padding_side, ..Padding::default() });
        let config_token = config.pad_token.as_deref().filter(|_| self.spec().padding.is_none());
        let (pad_id, pad_token) = match (changes.pad_id, changes.pad_token.as_deref()) {
            (Some(id), token) => {
                let token = token.or(self.spec().token(id)).or(config_token);
                (id, token.map_or(usual.pad_token, str::to_owned))
            }
            (None, token) => self.pad_token(token.or(config_token))?,
        };
        let multiple = changes.pad_to_multiple_of.or(usual.pad_to_multiple_of);
        Ok(Padding {
            strategy,
            direction: changes.direction.unwrap_or(usual.direction),
            pad_to_multiple_of: multiple.filter(|&multiple| multiple > 0),
            pad_id,
            pad_type_id: changes.pad_type_id.unwrap_or(usual.pad_type_id),
            pad_token,
        })
    }

    /// The id and the text of the token that is named, or else of the default one.
    fn pad_token(&self, named: Option<&str>) -> Result<(u32, String)> {
        let Some(token) = named else {
            return self.default_padding().map(|padding| (padding.pad_id, padding.pad_token));
        };
        let id = self.spec().id(token).ok_or_else(|| {
            refusal(format!("the pad token '{token}' is not in the vocabulary: give pad_id"))
        })?;
        Ok((id, token.to_owned()))
    }
}

fn refusal(message: impl Into<String>) -> Error {
    Error::Option(message.into())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::sample_tokenizers::words;

    /// What a tokenizer answers whose file cuts to 8 with a stride of 2, and pads to 16.
    fn answer(request: Value) -> Lengths {
        let truncation = Truncation { stride: 2, ..Truncation::new(8) };
        let padding = Padding { strategy: PaddingStrategy::Fixed(16), ..Padding::default() };
        let stored = json!({ "truncation": truncation, "padding": padding });
        let pipeline = words(&["[PAD]", "[UNK]", "a"], stored).pipeline().unwrap();
        pipeline.lengths(&serde_json::from_value(request).unwrap()).unwrap()
    }

    #[test]
    fn only_encodings_take_a_files_stride() {
        for (output, stride) in [("Encodings", 2), ("Ids", 0), ("Arrays", 0)] {
            let lengths = answer(json!({ "output": output, "truncation": { "With": {} } }));
            assert_eq!(lengths.truncation, Some(Truncation { stride, ..Truncation::new(8) }));
        }
    }

    #[test]
    fn ids_take_no_length_from_a_files_padding() {
        for (output, to_longest) in [("Encodings", false), ("Ids", true)] {
            let lengths =
                answer(json!({ "output": output, "padding": { "With": { "pad_id": 2 } } }));
            assert_eq!(lengths.pads_to_longest, to_longest);
            assert_eq!(lengths.padding.unwrap().pad_token, "a");
        }
    }

    #[test]
    fn a_longer_stored_padding_gives_way_to_the_width() {
        let padding = |width| answer(json!({ "output": "Arrays", "max_width": width })).padding;
        assert_eq!(padding(4).unwrap().strategy, PaddingStrategy::Fixed(4));
        assert_eq!(padding(32), None);
    }
}
