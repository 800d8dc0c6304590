//! From text to tokens: added tokens, the normalizer, the pre-tokenizer and the model.

mod tokens;

pub use tokens::{Flat, FlatOptions, OffsetUnit, Specials, Tokens};
