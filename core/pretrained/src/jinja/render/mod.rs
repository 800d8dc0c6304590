//! Runs a template's tree. This file has the scopes and the statements.
//!
//! Scopes lie on a stack. A macro or a `loop` is a value that names the scope that made it, so no
//! value keeps a scope alive, and it is an error to use one after its scope has ended.

mod calls;
mod expressions;
mod loops;

use std::cell::RefCell;
use std::rc::Rc;

use jiff::Timestamp;
use minijinja::machinery::ast::{self, Expr, Stmt};

use self::loops::Loop;
use super::budget::{self, Held};
use super::functions::Function;
use super::syntax::Outline;
use super::value::{Dict, Origin, Text, Value, Writer, print};
use super::{at_line, fault, unsupported};
use crate::Result;

/// How many names a step pays for looking through.
const NAMES_PER_STEP: usize = 8;
/// What a variable takes in its scope.
const VARIABLE_BYTES: usize = 2 * size_of::<Value>();

/// The text that `root` writes.
pub fn render<'t>(
    root: &'t Stmt<'t>,
    outline: &'t Outline<'t>,
    variables: &'t [(&'t str, Value)],
    now: Timestamp,
) -> Result<Text> {
    let mut renderer = Renderer {
        outline,
        variables,
        now,
        scopes: Vec::new(),
        scopes_made: 0,
        namespaces: Vec::new(),
        out: Writer::default(),
        turn: None,
        failed_line: None,
    };
    let text = renderer.capture(|renderer| renderer.statement(root));
    // Emptying each namespace breaks the cycles among them, and keeps dropping shallow.
    renderer.namespaces.iter().for_each(|namespace| drop(namespace.take()));
    text.map(|(text, _)| text).map_err(|error| match renderer.failed_line {
        Some(line) => at_line(error, line),
        None => error.at("chat template"),
    })
}

/// A scope's place on the stack, and a number that no other scope has had.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct ScopeId {
    index: usize,
    serial: usize,
}

#[derive(Default)]
struct Scope<'t> {
    serial: usize,
    /// Where names that are not here are looked up: for a macro, the scope that defined it.
    parent: Option<usize>,
    variables: Vec<(&'t str, Value)>,
    macros: Vec<&'t ast::Macro<'t>>,
    running: Option<Box<Loop<'t>>>,
    held: Held,
}

/// How a body ended.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Flow {
    Finished,
    Continue,
    Break,
}

struct Renderer<'t> {
    outline: &'t Outline<'t>,
    variables: &'t [(&'t str, Value)],
    now: Timestamp,
    scopes: Vec<Scope<'t>>,
    scopes_made: usize,
    namespaces: Vec<Rc<RefCell<Dict>>>,
    out: Writer,
    /// The flag of the message that the outermost loop over messages is at.
    turn: Option<Origin>,
    failed_line: Option<u32>,
}

impl<'t> Renderer<'t> {
    fn innermost(&self) -> ScopeId {
        let index = self.scopes.len() - 1;
        ScopeId { index, serial: self.scopes[index].serial }
    }

    fn scope(&mut self, id: ScopeId) -> Result<&mut Scope<'t>> {
        let scope = self.scopes.get_mut(id.index).filter(|scope| scope.serial == id.serial);
        scope.ok_or_else(|| unsupported("using a macro or a loop after its block has ended"))
    }

    /// Does `work` in a new scope, which sees the names of `parent`.
    fn in_scope_under<T>(
        &mut self,
        parent: Option<usize>,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.scopes_made += 1;
        self.scopes.push(Scope { serial: self.scopes_made, parent, ..Scope::default() });
        let result = budget::descend(|| work(self));
        self.scopes.pop();
        result
    }

    fn in_scope<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.in_scope_under(self.scopes.len().checked_sub(1), work)
    }

    fn look_up(&self, name: &str) -> Result<Value> {
        let outwards = std::iter::successors(self.scopes.last(), |scope| {
            scope.parent.map(|parent| &self.scopes[parent])
        });
        let mut steps = 0;
        let mut scopes = outwards.map(|scope| &scope.variables[..]).chain([self.variables]);
        let found = scopes.find_map(|variables| {
            steps += 1 + variables.len() / NAMES_PER_STEP;
            variables.iter().rfind(|(known, _)| *known == name)
        });
        budget::spend(steps)?;
        Ok(match found {
            Some((_, value)) => value.clone(),
            None => Function::named(name).map_or(Value::Undefined, Value::Function),
        })
    }

    fn bind(&mut self, name: &'t str, value: Value) -> Result<()> {
        let scope = self.scope(self.innermost())?;
        budget::spend(scope.variables.len() / NAMES_PER_STEP)?;
        match scope.variables.iter_mut().find(|(known, _)| *known == name) {
            Some((_, slot)) => *slot = value,
            None => {
                scope.held.grow(VARIABLE_BYTES)?;
                scope.variables.push((name, value));
            }
        }
        Ok(())
    }

    fn assign(&mut self, target: &'t Expr<'t>, value: Value) -> Result<()> {
        self.at(target, |renderer| match target {
            Expr::Var(variable) => renderer.bind(variable.id, value),
            Expr::List(targets) => {
                let mut pairs = targets.items.iter().zip(value.unpack(targets.items.len())?);
                pairs.try_for_each(|(target, item)| renderer.assign(target, item))
            }
            Expr::GetAttr(field) => match renderer.evaluate(&field.expr)? {
                Value::Namespace(fields) => {
                    fields.borrow_mut().set_field(check_field_name(field.name)?, value)
                }
                other => Err(other.is_not("a namespace to assign to")),
            },
            _ => Err(fault("cannot assign to an expression")),
        })
    }

    /// Does `work` one level down. If it is the first to fail, the line is that of `expr`.
    fn at<T>(&mut self, expr: &Expr, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let result = budget::descend(|| work(self));
        self.noting_line(expr, result)
    }

    fn noting_line<T>(&mut self, expr: &Expr, result: Result<T>) -> Result<T> {
        if result.is_err() {
            self.failed_line.get_or_insert(expr.span().end_line.into());
        }
        result
    }

    /// What `work` writes, which is not written out, and what it returns.
    fn capture<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<(Text, T)> {
        let outer = std::mem::take(&mut self.out);
        let result = work(self)?;
        Ok((std::mem::replace(&mut self.out, outer).finish()?, result))
    }

    /// Runs `body` as that of the scope that has just begun.
    fn scope_body(&mut self, body: &'t [Stmt<'t>]) -> Result<Flow> {
        for name in self.outline.unset_names(body) {
            self.bind(name, Value::Undefined)?;
        }
        self.body(body)
    }

    fn body(&mut self, body: &'t [Stmt<'t>]) -> Result<Flow> {
        for statement in body {
            match budget::descend(|| self.statement(statement))? {
                Flow::Finished => {}
                flow => return Ok(flow),
            }
        }
        Ok(Flow::Finished)
    }

    fn statement(&mut self, statement: &'t Stmt<'t>) -> Result<Flow> {
        match statement {
            Stmt::EmitRaw(emit) => self.out.push_str(emit.raw)?,
            Stmt::EmitExpr(emit) => self.at(&emit.expr, |renderer| {
                let text = print::str(&renderer.evaluate(&emit.expr)?)?;
                renderer.out.push(&text)
            })?,
            Stmt::Set(set) => {
                let value = self.evaluate(&set.expr)?;
                self.assign(&set.target, value)?;
            }
            Stmt::Macro(definition) => {
                let value = self.define(definition)?;
                self.bind(definition.name, value)?;
            }
            Stmt::CallBlock(block) => self.at(&block.call.expr, |renderer| {
                let result = renderer.call_block(block)?;
                renderer.out.push(result.text()?)
            })?,
            Stmt::IfCond(branch) => {
                let holds = self.evaluate(&branch.expr)?.is_true();
                return self.body(if holds { &branch.true_body } else { &branch.false_body });
            }
            Stmt::ForLoop(node) => {
                let items = self.evaluate(&node.iter)?;
                let outer = self.innermost().index;
                return self.at(&node.iter, |renderer| renderer.run_loop(node, &items, outer, 0));
            }
            Stmt::SetBlock(set) => match self.filtered(&set.body, set.filter.as_ref())? {
                (value, Flow::Finished) => self.assign(&set.target, value)?,
                (_, flow) => return Ok(flow),
            },
            Stmt::FilterBlock(block) => match self.filtered(&block.body, Some(&block.filter))? {
                (value, Flow::Finished) => {
                    self.at(&block.filter, |renderer| renderer.out.push(value.text()?))?;
                }
                (_, flow) => return Ok(flow),
            },
            Stmt::WithBlock(with) => {
                let values = with.assignments.iter().map(|(_, value)| self.evaluate(value));
                let values = Value::list(values)?;
                return self.in_scope(|renderer| {
                    for ((target, _), value) in with.assignments.iter().zip(values.iterate()?) {
                        renderer.assign(target, value?)?;
                    }
                    renderer.scope_body(&with.body)
                });
            }
            Stmt::Template(root) => return self.in_scope(|this| this.scope_body(&root.children)),
            // The outline has refused any block that turns escaping on, and `do`.
            Stmt::AutoEscape(block) => return self.in_scope(|this| this.scope_body(&block.body)),
            Stmt::Do(_) => return Err(unsupported("`do`")),
            Stmt::Continue(_) => return Ok(Flow::Continue),
            Stmt::Break(_) => return Ok(Flow::Break),
        }
        Ok(Flow::Finished)
    }

    /// What `body` writes, passed through a chain of filters if it ran to its end.
    fn filtered(
        &mut self,
        body: &'t [Stmt<'t>],
        filters: Option<&'t Expr<'t>>,
    ) -> Result<(Value, Flow)> {
        self.in_scope(|renderer| {
            let (text, flow) = renderer.capture(|renderer| renderer.scope_body(body))?;
            let filters = filters.filter(|_| flow == Flow::Finished);
            Ok((renderer.apply_chain(filters, Value::Str(text))?, flow))
        })
    }

    fn apply_chain(&mut self, last: Option<&'t Expr<'t>>, input: Value) -> Result<Value> {
        let Some(expr @ Expr::Filter(filter)) = last else { return Ok(input) };
        self.at(expr, |renderer| {
            let value = renderer.apply_chain(filter.expr.as_ref(), input)?;
            renderer.apply(filter, &value)
        })
    }
}

/// transformers keeps such names out of a namespace.
fn check_field_name(name: &str) -> Result<&str> {
    match name.starts_with('_') {
        true => Err(fault(format!("a namespace cannot have the field {name:?}: drop the `_`"))),
        false => Ok(name),
    }
}
