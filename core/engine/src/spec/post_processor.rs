//! What goes around the model's tokens. Variants and fields are named as in `tokenizer.json`.

use std::collections::BTreeMap;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::ByteLevel;
use crate::{Error, Result};

/// Adds special tokens, sets type ids and trims offsets.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type")]
#[expect(missing_docs, reason = "the file format names and defines these")]
pub enum PostProcessor {
    #[serde(rename = "BertProcessing")]
    Bert {
        sep: (String, u32),
        cls: (String, u32),
    },
    ByteLevel(ByteLevel),
    #[serde(rename = "RobertaProcessing")]
    Roberta {
        sep: (String, u32),
        cls: (String, u32),
        trim_offsets: bool,
        add_prefix_space: bool,
    },
    Sequence {
        processors: Vec<PostProcessor>,
    },
    #[serde(rename = "TemplateProcessing")]
    Template(Template),
}

impl PostProcessor {
    /// The steps in order, with every `Sequence` opened.
    pub fn steps(&self) -> Vec<&Self> {
        match self {
            Self::Sequence { processors } => processors.iter().flat_map(Self::steps).collect(),
            step => vec![step],
        }
    }

    /// The number of tokens that are added to one sequence, or to a pair.
    pub fn num_special_tokens(&self, is_pair: bool) -> usize {
        match self {
            Self::Bert { .. } => 2 + usize::from(is_pair),
            Self::ByteLevel(_) => 0,
            Self::Roberta { .. } => 2 + 2 * usize::from(is_pair),
            Self::Sequence { processors } => {
                processors.iter().map(|step| step.num_special_tokens(is_pair)).sum()
            }
            Self::Template(template) => {
                let specials =
                    template.items(is_pair).iter().filter_map(TemplateItem::special_name);
                specials.filter_map(|name| Some(template.special_tokens.get(name)?.ids.len())).sum()
            }
        }
    }

    /// Gives each special token the id that `id_of` finds for it, if it finds one.
    pub fn renumber(&mut self, mut id_of: impl FnMut(&str) -> Option<u32>) {
        self.visit_tokens(&mut |token, id| *id = id_of(token).unwrap_or(*id));
    }

    /// Calls `visit` with each special token and its id.
    pub(crate) fn visit_tokens(&mut self, visit: &mut dyn FnMut(&str, &mut u32)) {
        match self {
            Self::Bert { sep, cls } | Self::Roberta { sep, cls, .. } => {
                [cls, sep].into_iter().for_each(|(token, id)| visit(token, id));
            }
            Self::ByteLevel(_) => {}
            Self::Sequence { processors } => {
                processors.iter_mut().for_each(|step| step.visit_tokens(visit));
            }
            Self::Template(template) => {
                for SpecialToken { ids, tokens, .. } in template.special_tokens.values_mut() {
                    tokens.iter().zip(ids).for_each(|(token, id)| visit(token, id));
                }
            }
        }
    }
}

/// The order of sequences and special tokens, spelled out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Template {
    /// For one sequence.
    pub single: Vec<TemplateItem>,
    /// For a pair.
    pub pair: Vec<TemplateItem>,
    /// What each name in the items stands for.
    pub special_tokens: BTreeMap<String, SpecialToken>,
}

impl Template {
    /// The items for one sequence, or for a pair.
    pub fn items(&self, is_pair: bool) -> &[TemplateItem] {
        if is_pair { &self.pair } else { &self.single }
    }

    /// The special token that an item names.
    pub(crate) fn special(&self, name: &str) -> Result<&SpecialToken> {
        self.special_tokens.get(name).ok_or_else(|| {
            Error::Format(format!(
                "Missing SpecialToken(s) with id(s) {name:?}: add it to the template's special_tokens"
            ))
        })
    }
}

impl Default for Template {
    fn default() -> Self {
        let first = TemplateItem::Sequence { id: Slot::A, type_id: 0 };
        let second = TemplateItem::Sequence { id: Slot::B, type_id: 1 };
        let special_tokens = BTreeMap::new();
        Self { single: vec![first.clone()], pair: vec![first, second], special_tokens }
    }
}

/// One item of a template.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the file format names and defines these")]
pub enum TemplateItem {
    Sequence { id: Slot, type_id: u32 },
    SpecialToken { id: String, type_id: u32 },
}

impl TemplateItem {
    /// The name of the special token, if this is one.
    pub(crate) fn special_name(&self) -> Option<&str> {
        match self {
            Self::Sequence { .. } => None,
            Self::SpecialToken { id, .. } => Some(id),
        }
    }

    fn parse(text: &str) -> Option<Self> {
        let (name, given) = match text.split_once(':') {
            Some((name, type_id)) => (name, Some(type_id.parse().ok()?)),
            None => (text, None),
        };
        let (id, implied) = match name.strip_prefix('$') {
            None => {
                return Some(Self::SpecialToken { id: name.into(), type_id: given.unwrap_or(0) });
            }
            Some("" | "A" | "a") => (Slot::A, 0),
            Some("B" | "b") => (Slot::B, 0),
            Some(type_id) => (Slot::A, type_id.parse().ok()?),
        };
        Some(Self::Sequence { id, type_id: given.unwrap_or(implied) })
    }
}

impl FromStr for TemplateItem {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text).ok_or_else(|| {
            Error::Format(format!(
                "Cannot build Piece from string {text:?}: write $A, $B or a special token, \
                 with an optional type id after a colon"
            ))
        })
    }
}

/// One of the two sequences of an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Slot {
    /// The first.
    A,
    /// The second.
    B,
}

/// The tokens that one name in a template stands for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SpecialToken {
    /// The name.
    pub id: String,
    /// The ids.
    pub ids: Vec<u32>,
    /// The text of each id.
    pub tokens: Vec<String>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_parse_from_their_short_forms() {
        let sequence = |id, type_id| Some(TemplateItem::Sequence { id, type_id });
        assert_eq!(TemplateItem::parse("$"), sequence(Slot::A, 0));
        assert_eq!(TemplateItem::parse("$3"), sequence(Slot::A, 3));
        assert_eq!(TemplateItem::parse("$b:1"), sequence(Slot::B, 1));
        assert_eq!(
            TemplateItem::parse("X:2"),
            Some(TemplateItem::SpecialToken { id: "X".into(), type_id: 2 })
        );
        assert_eq!(["$C", "X:y", "X:1:1"].map(TemplateItem::parse), [None, None, None]);
    }
}
