//! A tokenizer as plain data: what a `tokenizer.json` says, and nothing compiled from it.

mod added;
mod model;
mod stages;
mod vocab;

use std::sync::Arc;

pub use added::{AddedToken, AddedTokens};
pub use model::{Bpe, Merge, Merges, Model, Unigram, WordLevel, WordPiece};
pub use stages::{
    ByteLevel, Metaspace, Normalizer, Pattern, PreTokenizer, PrependScheme, SplitBehavior,
};
pub use vocab::Vocab;

/// Everything that defines a tokenizer.
#[derive(Clone, Debug)]
pub struct Spec {
    /// Tokens that are matched in the text before the model sees it.
    pub added_tokens: AddedTokens,
    /// Rewrites the text.
    pub normalizer: Option<Normalizer>,
    /// Splits the text into words.
    pub pre_tokenizer: Option<PreTokenizer>,
    /// Turns words into tokens. Shared, so that an edit elsewhere does not rebuild it.
    pub model: Arc<Model>,
}

impl Spec {
    /// A model with no other stage.
    pub fn new(model: impl Into<Arc<Model>>) -> Self {
        Self {
            added_tokens: AddedTokens::default(),
            normalizer: None,
            pre_tokenizer: None,
            model: model.into(),
        }
    }
}
