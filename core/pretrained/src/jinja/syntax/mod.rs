//! A template before it runs: its source, its tree, and what can be known from reading it.

mod labels;
mod outline;
mod source;

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use jiff::Timestamp;
use minijinja::machinery::ast::Stmt;
use minijinja::machinery::parse;

pub(super) use self::outline::Outline;
use super::functions::Function;
use super::{Budget, Text, Value, at_line, fault, render};
use crate::{Error, Result};

/// How many parsed templates a thread keeps. Parsing costs more than rendering a short chat.
const KEPT: usize = 8;

struct Source {
    given: String,
    prepared: String,
}

struct Tree<'source> {
    root: Stmt<'source>,
    outline: Outline<'source>,
}

self_cell::self_cell!(
    struct Parsed {
        owner: Source,
        #[covariant]
        dependent: Tree,
    }
);

/// A template, ready to render. All its renderings see the same time of day.
pub struct Template {
    parsed: Rc<Parsed>,
    now: Timestamp,
}

impl Template {
    /// Parses `source`, unless this thread has it still.
    pub fn new(source: &str) -> Result<Self> {
        thread_local!(static RECENT: RefCell<VecDeque<Rc<Parsed>>> = RefCell::default());
        let parsed = RECENT.with_borrow_mut(|recent| -> Result<_> {
            if let Some(known) = recent.iter().find(|known| known.borrow_owner().given == source) {
                return Ok(Rc::clone(known));
            }
            let source = Source { given: source.to_owned(), prepared: source::prepare(source)? };
            let parsed = Rc::new(Parsed::try_new(source, |source| tree(&source.prepared))?);
            recent.push_front(Rc::clone(&parsed));
            recent.truncate(KEPT);
            Ok(parsed)
        })?;
        Ok(Self { parsed, now: Timestamp::now() })
    }

    /// Renders the template. Of variables with one name, the last counts.
    pub fn render(&self, variables: &[(&str, Value)], budget: Budget) -> Result<Text> {
        let Tree { root, outline } = self.parsed.borrow_dependent();
        budget.pay_for(|| render::render(root, outline, variables, self.now))
    }

    /// Whether the template reads a variable of this name anywhere.
    pub fn reads(&self, variable: &str) -> bool {
        self.parsed.borrow_dependent().outline.reads.contains(variable)
    }

    /// Whether the template has a `generation` block.
    pub fn marks_generation(&self) -> bool {
        self.reads(Function::GENERATION)
    }

    /// Whether the template names `word` as a value of `field`, as `m.role == 'critic'` does.
    pub fn names(&self, field: &str, word: &str) -> bool {
        self.parsed.borrow_dependent().outline.labels.has(field, word)
    }
}

fn tree(source: &str) -> Result<Tree<'_>> {
    let root =
        parse(source, "chat template", source::syntax()?).map_err(|error| explain(&error))?;
    Ok(Tree { outline: Outline::of(&root)?, root })
}

fn explain(error: &minijinja::Error) -> Error {
    let explained = match error.detail() {
        // minijinja has no kind of error for its limit on nesting.
        Some(detail) if detail.contains("recursion limit") => {
            Error::limit("it is nested past the limit of the parser")
        }
        Some(detail) => fault(format!("{}: {detail}", error.kind())),
        None => fault(error.kind().to_string()),
    };
    at_line(explained, error.line().unwrap_or(1))
}
