//! What can go wrong, beyond what can in the engine.

use tokenloom_engine::Error as EngineError;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure to load, save or apply a pretrained tokenizer.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file, an option or a limit is at fault, as the engine names them.
    #[error(transparent)]
    Engine(#[from] EngineError),
    /// The tokenizer is of a class or a kind that we do not know.
    #[error("{0}")]
    Unsupported(String),
    /// A chat template is missing, is not valid, or refuses the conversation.
    #[error("{0}")]
    Template(String),
    /// A call has a keyword that means nothing to it.
    #[error("{0}")]
    Keyword(String),
}

impl Error {
    pub(crate) fn format(message: impl Into<String>) -> Self {
        EngineError::Format(message.into()).into()
    }

    pub(crate) fn option(message: impl Into<String>) -> Self {
        EngineError::Option(message.into()).into()
    }

    pub(crate) fn limit(message: impl Into<String>) -> Self {
        EngineError::Limit(message.into()).into()
    }

    /// Puts a place, such as a path, in front of the message.
    pub(crate) fn at(self, place: impl std::fmt::Display) -> Self {
        match self {
            Self::Engine(error) => Self::Engine(error.at(place)),
            Self::Unsupported(message) => Self::Unsupported(format!("{place}: {message}")),
            Self::Template(message) => Self::Template(format!("{place}: {message}")),
            Self::Keyword(message) => Self::Keyword(format!("{place}: {message}")),
        }
    }
}
