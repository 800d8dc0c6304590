//! A tokenizer as plain data: what a `tokenizer.json` says, and nothing compiled from it.

mod added;
mod compact_index;
mod decoder;
mod index;
mod lengths;
mod model;
mod post_processor;
mod sentencepiece;
mod stages;
mod vocab;

use std::sync::Arc;

pub use added::{AddedToken, AddedTokens};
pub use decoder::Decoder;
pub use lengths::{Direction, Padding, PaddingStrategy, Truncation, TruncationStrategy};
pub use model::{Bpe, Merge, Merges, Model, Unigram, WordLevel, WordPiece};
pub use post_processor::{PostProcessor, Slot, SpecialToken, Template, TemplateItem};
pub use sentencepiece::{PIECE_SPACE, PieceDecoder, PieceNormalizer, PieceRules, stand_ins};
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
    /// Puts special tokens around the model's.
    pub post_processor: Option<PostProcessor>,
    /// Turns tokens back into text. If there is none, one is inferred from the other stages.
    pub decoder: Option<Decoder>,
    /// How a call truncates, unless it says otherwise.
    pub truncation: Option<Truncation>,
    /// How a call pads, unless it says otherwise.
    pub padding: Option<Padding>,
}

/// Which of the parts that decide a text's tokens differ between two specs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Changes {
    pub added_tokens: bool,
    pub normalizer: bool,
    pub pre_tokenizer: bool,
    pub model: bool,
}

impl Spec {
    /// A model with no other stage.
    pub fn new(model: impl Into<Arc<Model>>) -> Self {
        Self {
            added_tokens: AddedTokens::default(),
            normalizer: None,
            pre_tokenizer: None,
            model: model.into(),
            post_processor: None,
            decoder: None,
            truncation: None,
            padding: None,
        }
    }

    pub(crate) fn changes_since(&self, earlier: &Self) -> Changes {
        Changes {
            added_tokens: self.added_tokens != earlier.added_tokens,
            normalizer: self.normalizer != earlier.normalizer,
            pre_tokenizer: self.pre_tokenizer != earlier.pre_tokenizer,
            model: !Arc::ptr_eq(&self.model, &earlier.model),
        }
    }

    /// The id of an added token, or else of one of the model's.
    pub fn id(&self, token: &str) -> Option<u32> {
        self.added_tokens.id(token).or_else(|| self.model.vocab().id(token))
    }

    /// The model's token with this id, or else the added one as it was given.
    pub fn token(&self, id: u32) -> Option<&str> {
        self.model.vocab().token(id).or_else(|| Some(&self.added_tokens.get(id)?.content))
    }

    /// Whether the model is given bytes, each spelled as one character.
    pub fn is_byte_level(&self) -> bool {
        let mut normalizers = self.normalizer.iter().flat_map(Normalizer::steps);
        let mut splitters = self.pre_tokenizer.iter().flat_map(PreTokenizer::steps);
        normalizers.any(|step| matches!(step, Normalizer::ByteLevel))
            || splitters.any(|step| matches!(step, PreTokenizer::ByteLevel(_)))
    }

    /// The highest id of any token.
    pub fn highest_id(&self) -> Option<u32> {
        self.added_tokens.highest_id().max(self.model.vocab().highest_id())
    }
}
