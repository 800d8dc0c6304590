//! Jinja as transformers runs it.
//!
//! minijinja parses a template, and [`render`] walks the tree over values of our own. They do three
//! things that a general engine's cannot:
//!
//! - They behave as Python's. Whatever would not give Python's result is an error.
//! - Each byte of a [`Text`] keeps its [`Origin`], so a chat can tell who wrote a control token.
//! - All work and memory are paid for from one [`Budget`], since a template comes from a stranger.

mod arguments;
mod budget;
mod filters;
mod format;
mod functions;
mod methods;
mod predicates;
mod render;
mod syntax;
#[cfg(test)]
mod tests;
mod value;

pub use self::budget::Budget;
pub use self::syntax::Template;
pub use self::value::{Origin, Text, Value};
use crate::Error;

/// How deep lists and mappings may nest, whether they are given or built by the template.
pub const MAX_DEPTH: usize = 100;

/// An error of the template's making, where Python raises one too.
fn fault(message: impl Into<String>) -> Error {
    Error::Template(message.into())
}

/// An error for what Python can do, and we cannot do with the same result.
fn unsupported(what: impl std::fmt::Display) -> Error {
    fault(format!("{what} is not supported"))
}

fn at_line(error: Error, line: impl std::fmt::Display) -> Error {
    error.at(format_args!("chat template, line {line}"))
}
