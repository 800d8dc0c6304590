//! What can go wrong. Each variant is a kind that a caller may treat differently, and each message
//! says what was wrong, where, and what to do.

use std::path::{Path, PathBuf};

/// The result of anything in the engine that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure that leaves the tokenizer, and any file, as it was.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file could not be read or written.
    #[error("{}: {source}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// What the system said.
        source: std::io::Error,
    },
    /// A file, JSON text or component does not describe a working tokenizer.
    #[error("{0}")]
    Format(String),
    /// An argument or option has a value that cannot be used.
    #[error("{0}")]
    Option(String),
    /// Input that should be text is not.
    #[error("{0}")]
    Text(String),
    /// Valid text cannot be encoded, as when the unknown token is needed and missing.
    #[error("{0}")]
    Encode(String),
    /// An id is outside the vocabulary.
    #[error("id {0} is not in the vocabulary")]
    UnknownId(i64),
    /// An input is past one of the stated limits.
    #[error("{0}")]
    Limit(String),
    /// A corpus and a trainer's options cannot give a model.
    #[error("{0}")]
    Training(String),
    /// The system has no room for about this many more bytes.
    #[error("out of memory for about {} MB more; take less input at once", .0.div_ceil(1 << 20))]
    Memory(usize),
    /// One item of a batch, by its index, is at fault.
    #[error("item {0}: {1}")]
    Item(usize, Box<Self>),
    /// The option of this name is at fault. Each language and the command line spell it their way.
    #[error("{0} {1}")]
    OfOption(&'static str, Box<Self>),
}

impl Error {
    /// For `map_err`: ties a system error to its file.
    pub fn io(path: &Path) -> impl FnOnce(std::io::Error) -> Self + '_ {
        move |source| Self::Io { path: path.to_owned(), source }
    }

    /// Names the item of a batch that caused this.
    #[must_use]
    pub fn of_item(self, index: usize) -> Self {
        if let Self::Memory(_) = self { self } else { Self::Item(index, self.into()) }
    }

    /// Names the option that the message goes on to speak of.
    #[must_use]
    pub fn of_option(self, name: &'static str) -> Self {
        Self::OfOption(name, self.into())
    }

    /// Puts a place, such as a path, in front of the message.
    #[must_use]
    pub fn at(mut self, place: impl std::fmt::Display) -> Self {
        match &mut self {
            Self::Io { .. }
            | Self::UnknownId(_)
            | Self::Memory(_)
            | Self::Item(..)
            | Self::OfOption(..) => {}
            Self::Format(message)
            | Self::Option(message)
            | Self::Text(message)
            | Self::Encode(message)
            | Self::Limit(message)
            | Self::Training(message) => *message = format!("{place}: {message}"),
        }
        self
    }
}
