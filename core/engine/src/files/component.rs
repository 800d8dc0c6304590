//! What all the components of a spec can do: go to JSON and back, and be checked.
//!
//! Checking happens when a component is loaded or set, so that a fault is reported where it is made.

use super::stage::read_stage;
use super::{ModelJson, parse_json, to_json};
use crate::spec::{
    Decoder, Model, Normalizer, Padding, PostProcessor, PreTokenizer, TemplateItem, Truncation,
};
use crate::stages::compat;
use crate::stages::normalize::SentencePiece;
use crate::{Error, Result, limits};

/// Something in a tokenizer that has JSON of its own.
pub trait Component: serde::Serialize + Sized {
    /// Reads and checks the component, in any spelling that the reference reads.
    fn from_json(json: &str) -> Result<Self>;

    /// The component as it appears in a `tokenizer.json`.
    fn to_json(&self) -> String {
        to_json(self, false)
    }

    /// Fails if the component cannot work, whatever the text.
    fn validate(&self) -> Result<()> {
        Ok(())
    }
}

/// A component that is known to work, and so is set in a tokenizer without being compiled again.
#[derive(Clone)]
pub struct Checked<C>(C);

impl<C: Component> Checked<C> {
    /// As [`Component::validate`].
    pub fn new(component: C) -> Result<Self> {
        component.validate().map(|()| Self(component))
    }

    /// As [`Component::from_json`].
    pub fn from_json(json: &str) -> Result<Self> {
        C::from_json(json).map(Self)
    }

    pub(crate) fn into_inner(self) -> C {
        self.0
    }
}

impl<C> std::ops::Deref for Checked<C> {
    type Target = C;

    fn deref(&self) -> &C {
        &self.0
    }
}

impl Component for Normalizer {
    fn from_json(json: &str) -> Result<Self> {
        read_stage(parse_json(json)?)
    }

    fn validate(&self) -> Result<()> {
        check_steps(&self.steps())?.iter().try_for_each(|step| match step {
            Self::Replace { content: text, .. } | Self::Prepend { prepend: text } => {
                limits::check_inserted(text.len())
            }
            _ => Ok(()),
        })?;
        compat::Normalizer::new(self).map(drop)
    }
}

impl Component for PreTokenizer {
    fn from_json(json: &str) -> Result<Self> {
        read_stage(parse_json(json)?)
    }

    fn validate(&self) -> Result<()> {
        check_steps(&self.steps())?;
        compat::PreTokenizer::new(self).map(drop)
    }
}

impl Component for PostProcessor {
    fn from_json(json: &str) -> Result<Self> {
        read_stage(parse_json(json)?)
    }

    fn validate(&self) -> Result<()> {
        for step in check_steps(&self.steps())? {
            if let Self::Template(template) = step {
                let items = template.single.iter().chain(&template.pair);
                for name in items.filter_map(TemplateItem::special_name) {
                    template.special(name)?;
                }
            }
        }
        let mut longest = 0;
        self.clone().visit_tokens(&mut |token, _| longest = longest.max(token.len()));
        limits::check_inserted(longest)
    }
}

impl Component for Decoder {
    fn from_json(json: &str) -> Result<Self> {
        read_stage(parse_json(json)?)
    }

    fn validate(&self) -> Result<()> {
        check_steps(&self.steps())?.iter().try_for_each(|step| match step {
            Self::Replace { pattern, content } => {
                limits::check_inserted(content.len()).and(compat::Regex::new(pattern).map(drop))
            }
            Self::SentencePiece(own) => {
                limits::check_inserted(own.unk_surface.len())?;
                own.denormalizer.iter().try_for_each(|it| SentencePiece::new(it).map(drop))
            }
            _ => Ok(()),
        })
    }
}

impl Component for Model {
    fn from_json(json: &str) -> Result<Self> {
        parse_json::<ModelJson>(json)?.build()
    }

    fn validate(&self) -> Result<()> {
        for (option, text) in self.inserted_texts() {
            limits::check_inserted(text.len()).map_err(|error| error.at(option))?;
        }
        let size = self.vocab().len();
        let fault = match self {
            Self::Bpe(model) => model
                .dropout
                .filter(|dropout| !(0.0..=1.0).contains(dropout))
                .map(|dropout| format!("dropout is {dropout}; it must be between 0 and 1")),
            Self::Unigram(model) if model.scores.len() != size => {
                Some(format!("the vocab has {size} tokens and {} scores", model.scores.len()))
            }
            Self::Unigram(model) => model
                .unk_id
                .filter(|&id| id as usize >= size)
                .map(|id| format!("unk_id is {id}, outside the vocab of {size} tokens")),
            Self::WordPiece(_) | Self::WordLevel(_) => None,
        };
        fault.map_or(Ok(()), |fault| Err(Error::Format(fault)))
    }
}

impl Component for Truncation {
    fn from_json(json: &str) -> Result<Self> {
        parse_json(json)
    }
}

impl Component for Padding {
    fn from_json(json: &str) -> Result<Self> {
        let padding: Self = parse_json(json)?;
        padding.validate().map(|()| padding)
    }

    fn validate(&self) -> Result<()> {
        limits::check_inserted(self.pad_token.len())?;
        self.length(1, 1).map(drop)
    }
}

fn check_steps<T>(steps: &[T]) -> Result<&[T]> {
    limits::check_steps(steps.len()).map(|()| steps)
}
