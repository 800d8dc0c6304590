//! Published tokenizers: their configs and classes, their other file formats, and their chats.
//!
//! Nothing here uses the network. A host downloads the files that [`folder`] names, and every rule
//! about what they mean is applied here, so that each language gets the same tokenizer.

mod arguments;
mod chat;
mod config;
mod error;
pub mod folder;
pub mod formats;
mod frame;
mod jinja;
mod json;
mod keys;
mod languages;
mod registry;
mod speech;
mod tokens;

pub use arguments::SettingKind;
pub use chat::{
    BadRecord, Chat, ChatEncodeOptions, ChatOptions, Conversation, EncodedChat, ExampleOptions,
    Examples,
};
pub use config::{Config, Settings, clean_up_spaces};
pub use error::{Error, Result};
pub use registry::register;
pub use speech::Segment;

/// A tokenizer, and what its publisher says about using it.
#[derive(Clone)]
pub struct Pretrained {
    /// The pipeline.
    pub tokenizer: tokenloom_engine::Tokenizer,
    /// Its special tokens, chat templates and preferences.
    pub config: Config,
    /// What the user should be told about the loading.
    pub warnings: Vec<String>,
}
