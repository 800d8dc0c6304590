//! One error type for both doors, so that every language sees the same kinds and messages.

use std::path::PathBuf;
use std::sync::Once;

use tokenloom_engine as engine;
use tokenloom_pretrained as pretrained;

/// The result of anything that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// How a call ended. Later versions may add kinds of failure; the numbers never change.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, uniffi::Enum)]
pub enum Status {
    /// Success.
    Ok = 0,
    /// A file could not be read or written.
    Io = 1,
    /// A file, JSON text or component does not describe a working tokenizer.
    Format = 2,
    /// An option has a value that cannot be used.
    Option = 3,
    /// Input that should be text is not.
    Text = 4,
    /// Valid text cannot be encoded, as when the unknown token is needed and missing.
    Encode = 5,
    /// An id is outside the vocabulary.
    UnknownId = 6,
    /// An input is past one of the stated limits.
    Limit = 7,
    /// A corpus and a trainer's options cannot give a model.
    Training = 8,
    /// Strict mode does not know the tokenizer's class.
    Unsupported = 9,
    /// A chat template is missing, malformed, or rejects the conversation.
    Template = 10,
    /// A pointer is null or misaligned, a struct is malformed, or a keyword is misspelt.
    Argument = 11,
    /// A bug in the library.
    Internal = 12,
    /// Success, with warnings as the message, one to a line. Only calls that ask for it get it.
    Warning = 13,
    /// The system has no more memory to give.
    Memory = 14,
}

/// A failure. It is an enum only because uniffi's errors must be.
#[derive(Debug, thiserror::Error, uniffi::Error)]
pub enum Error {
    /// The only case.
    #[error("{message}")]
    Failed {
        /// The kind of failure.
        status: Status,
        /// What was wrong, where, and what to do.
        message: String,
        /// The system's error number, or zero.
        os_code: i32,
        /// The file that could not be read or written.
        path: Option<PathBuf>,
        /// The option at fault, if it is one that hosts spell in their own ways.
        option: Option<OptionFault>,
    },
}

/// The two parts of a message about an option.
#[derive(Debug, uniffi::Record)]
pub struct OptionFault {
    /// The option's name, as Python spells it.
    pub name: String,
    /// The words that follow the name.
    pub reason: String,
}

impl Error {
    /// A failure that involves no file.
    pub fn new(status: Status, message: impl Into<String>) -> Self {
        Self::Failed { status, message: message.into(), os_code: 0, path: None, option: None }
    }
}

impl From<engine::Error> for Error {
    fn from(error: engine::Error) -> Self {
        let (status, message) = (Status::of(&error), error.to_string());
        let (os_code, path, option) = match error {
            engine::Error::Io { path, source } => match source.raw_os_error() {
                // Our own message for files that are all missing says more than the system's would.
                None if source.kind() == std::io::ErrorKind::NotFound => (libc::ENOENT, None, None),
                code => (code.unwrap_or(0), Some(path), None),
            },
            engine::Error::OfOption(name, reason) => {
                (0, None, Some(OptionFault { name: name.to_owned(), reason: reason.to_string() }))
            }
            _ => (0, None, None),
        };
        Self::Failed { status, message, os_code, path, option }
    }
}

impl Status {
    fn of(error: &engine::Error) -> Self {
        match error {
            engine::Error::Io { .. } => Self::Io,
            engine::Error::Format(_) => Self::Format,
            engine::Error::Option(_) => Self::Option,
            engine::Error::Text(_) => Self::Text,
            engine::Error::Encode(_) => Self::Encode,
            engine::Error::UnknownId(_) => Self::UnknownId,
            engine::Error::Limit(_) => Self::Limit,
            engine::Error::Training(_) => Self::Training,
            engine::Error::Memory(_) => Self::Memory,
            engine::Error::Item(_, error) | engine::Error::OfOption(_, error) => Self::of(error),
        }
    }
}

impl From<pretrained::Error> for Error {
    fn from(error: pretrained::Error) -> Self {
        match error {
            pretrained::Error::Engine(error) => error.into(),
            pretrained::Error::Unsupported(message) => Self::new(Status::Unsupported, message),
            pretrained::Error::Template(message) => Self::new(Status::Template, message),
            pretrained::Error::Keyword(message) => Self::new(Status::Argument, message),
        }
    }
}

/// Runs `call`, and turns a panic into an error.
#[inline]
pub(crate) fn catch_panic<T>(call: impl FnOnce() -> Result<T>) -> Result<T> {
    silence_panics();
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(call)).unwrap_or_else(|panic| {
        let owned = panic.downcast_ref::<String>().map(String::as_str);
        let reason = owned.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no reason given");
        Err(Error::new(Status::Internal, format!("a bug in Tokenloom: {reason}")))
    })
}

/// Keeps panics off the host's standard error, since each reaches the caller as an error.
/// Setting `RUST_BACKTRACE` shows them. A binding calls this once, as it loads the library.
#[uniffi::export]
pub fn silence_panics() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        if !cfg!(test) && std::env::var_os("RUST_BACKTRACE").is_none() {
            std::panic::set_hook(Box::new(|_| {}));
        }
    });
}
