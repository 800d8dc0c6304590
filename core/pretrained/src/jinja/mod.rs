//! Jinja as transformers runs it: minijinja, with Python's behaviour put back wherever a chat
//! template can tell the difference.
//!
//! A template comes from a stranger. It has no loader and no `include`, so it reads no files, and
//! every step and every byte that it makes is paid for from one [`Budget`].

mod budget;
mod filters;
mod methods;
mod operators;
mod print;
mod program;
pub mod shadow;
mod source;

use std::rc::Rc;
use std::sync::OnceLock;

use jiff::fmt::strtime::{BrokenDownTime, Config, PosixCustom};
use jiff::{Timestamp, tz::TimeZone};
use minijinja::{Environment, ErrorKind, State, Value};
use tokenloom_engine::lazy::GetOrMake;

pub use self::budget::Budget;
use self::program::Program;
use crate::{Error, Result};

/// How deep lists and mappings may nest, whether they are given or built by the template.
pub const MAX_DEPTH: usize = 100;

/// In minijinja's units, of which a macro call takes about six.
const MAX_RECURSION: usize = 300;

/// Marks what `raise_exception` raises. With no `block` tag, nothing else fails with this kind.
const RAISED: ErrorKind = ErrorKind::EvalBlock;

// Variables of ours. No template can spell these names.
const NOW: &str = "$now";
const MOST_BYTES: &str = "$bytes";
const SHADOW: &str = "$shadow";
const GENERATION_MARKS: &str = "$marks";

/// What a rendering is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// The text itself.
    Plain,
    /// The variables hold [`shadow`] characters, which the template's logic sees through.
    Shadow,
    /// These two characters are written around each `generation` block.
    Generations([char; 2]),
}

/// A template, ready to render. All its renderings see the same time of day.
pub struct Template {
    program: Rc<Program>,
    now: Timestamp,
}

impl Template {
    /// Compiles `source`.
    pub fn new(source: &str) -> Result<Self> {
        Ok(Self { program: Program::of(source)?, now: Timestamp::now() })
    }

    /// Renders the template. Of variables with one name, the last counts.
    pub fn render(
        &self,
        variables: &[(&str, Value)],
        mode: Mode,
        budget: Budget,
    ) -> Result<String> {
        static ENVIRONMENT: OnceLock<Environment> = OnceLock::new();
        let mut environment = ENVIRONMENT.get_or_make(environment).clone();
        environment.set_fuel(Some(budget.steps));

        let marks = match mode {
            Mode::Generations(marks) => Value::from(marks),
            Mode::Plain | Mode::Shadow => Value::from(["", ""]),
        };
        let ours = [
            (NOW, Value::from(self.now.as_microsecond())),
            (MOST_BYTES, Value::from(budget.bytes)),
            (SHADOW, Value::from(mode == Mode::Shadow)),
            (GENERATION_MARKS, marks),
        ];
        let root = Value::from_pairs(variables.iter().cloned().chain(ours));
        self.program.run(&environment, root, mode == Mode::Shadow).map_err(|error| explain(&error))
    }
}

fn environment() -> Environment<'static> {
    let mut environment = Environment::new();
    environment.set_recursion_limit(MAX_RECURSION);
    environment.set_unknown_method_callback(methods::call);
    environment.set_formatter(|out, state, value| {
        let text = print::str(state, value)?;
        budget::count_written(state, text.len())?;
        Ok(out.write_str(&text)?)
    });
    environment.remove_global("debug");
    environment.add_function("raise_exception", raise_exception);
    environment.add_function("strftime_now", strftime_now);
    environment.add_function(source::GENERATION, generation);
    filters::register(&mut environment);
    operators::register(&mut environment);
    environment
}

fn raise_exception(state: &State, message: &Value) -> Result<Value, minijinja::Error> {
    Err(minijinja::Error::new(RAISED, print::str(state, message)?.into_owned()))
}

fn strftime_now(state: &State, format: &str) -> Result<String, minijinja::Error> {
    let microseconds = state.lookup(NOW).and_then(|now| now.as_i64()).unwrap_or_default();
    // No directive writes more than about 256 bytes.
    budget::reserve(state, 256 * format.matches('%').count())?;
    let config = Config::new().custom(PosixCustom::new()).lenient(true);
    Timestamp::from_microsecond(microseconds)
        .map(|now| now.to_zoned_datetime(TimeZone::system()))
        .and_then(|now| BrokenDownTime::from(&now).to_string_with_config(&config, format))
        .map_err(|error| fault(error.to_string()))
}

fn generation(
    state: &mut State,
    block: minijinja::value::Kwargs,
) -> Result<String, minijinja::Error> {
    let body = block.get::<Value>("caller")?.call(state, &[])?;
    let marks = state.lookup(GENERATION_MARKS).unwrap_or_default();
    Ok(format!("{}{body}{}", marks.get_item_by_index(0)?, marks.get_item_by_index(1)?))
}

/// An error of the template's making, where Python would raise one.
fn fault(message: impl Into<String>) -> minijinja::Error {
    minijinja::Error::new(ErrorKind::InvalidOperation, message.into())
}

fn at_line(line: Option<usize>) -> String {
    line.map_or("chat template".to_owned(), |line| format!("chat template, line {line}"))
}

fn explain(error: &minijinja::Error) -> Error {
    /// How minijinja words its own limits, for which it has no kind of error.
    const LIMITS: [&str; 3] = ["recursion limit", "is too large", "too many elements"];
    let explained = match (error.kind(), error.detail()) {
        (RAISED, Some(message)) => Error::Template(message.to_owned()),
        (ErrorKind::OutOfFuel, detail) => {
            Error::limit(detail.unwrap_or("it runs past the limit on steps for this conversation"))
        }
        (_, Some(detail)) if LIMITS.iter().any(|words| detail.contains(words)) => {
            Error::limit(format!("it runs past a limit on depth or size: {detail}"))
        }
        (ErrorKind::InvalidOperation, Some(detail)) => Error::Template(detail.to_owned()),
        (kind, Some(detail)) => Error::Template(format!("{kind}: {detail}")),
        (kind, None) => Error::Template(kind.to_string()),
    };
    explained.at(at_line(error.line()))
}
