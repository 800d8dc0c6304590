//! Ids that are not in the vocabulary, as a model with a padded embedding table can give.

use super::DecodeOptions;
use crate::{Error, Result};

/// The unknown ids that a warning names.
const MAX_NAMED: usize = 8;

/// What becomes of an id that is not in the vocabulary.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum UnknownIds {
    /// It is skipped, with a warning that names it.
    #[default]
    Warn,
    /// It is skipped.
    Skip,
    /// The call fails.
    Error,
}

/// The first few different unknown ids of a call.
#[derive(Default)]
pub(super) struct Unknown(Vec<i64>);

impl Unknown {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn meet(&mut self, id: i64, options: DecodeOptions) -> Result<()> {
        match options.unknown {
            UnknownIds::Warn => self.note(id),
            UnknownIds::Skip => {}
            UnknownIds::Error => return Err(Error::UnknownId(id)),
        }
        Ok(())
    }

    fn note(&mut self, id: i64) {
        if self.0.len() <= MAX_NAMED && !self.0.contains(&id) {
            self.0.push(id);
        }
    }

    pub(super) fn extend(&mut self, more: Self) {
        more.0.into_iter().for_each(|id| self.note(id));
    }

    #[cold]
    pub(super) fn warning(&self) -> String {
        let named: Vec<_> = self.0.iter().take(MAX_NAMED).map(i64::to_string).collect();
        let ids = match self.0.len() {
            1 => format!("id {} is", named[0]),
            ..=MAX_NAMED => format!("ids {} are", named.join(", ")),
            _ => format!("ids {} and others are", named.join(", ")),
        };
        format!("{ids} not in the vocabulary and skipped")
    }
}
