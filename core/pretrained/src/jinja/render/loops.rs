//! `for`, and its `loop`.
//!
//! Items are taken only when they are needed, as in Jinja: the condition of `for a in b if c` sees
//! what the body has changed so far, unless `loop.last` or its like has looked ahead.

use std::collections::VecDeque;

use minijinja::machinery::ast::{Expr, ForLoop};

use super::{Flow, Renderer, ScopeId};
use crate::Result;
use crate::jinja::arguments::Arguments;
use crate::jinja::budget::Held;
use crate::jinja::value::{Items, Origin, SeqKind, Value, compare};
use crate::jinja::{fault, unsupported};

/// A loop that is running.
pub(super) struct Loop<'t> {
    node: &'t ForLoop<'t>,
    /// The scope that the `for` stands in.
    outer: usize,
    depth: usize,
    source: Items,
    /// How many items there are, if that is known without taking them.
    length: Option<usize>,
    ahead: VecDeque<Value>,
    held: Held,
    /// How many items the body has begun.
    index: usize,
    previous: Value,
    current: Value,
    last_changed: Option<Value>,
}

impl<'t> Renderer<'t> {
    pub(super) fn run_loop(
        &mut self,
        node: &'t ForLoop<'t>,
        items: &Value,
        outer: usize,
        depth: usize,
    ) -> Result<Flow> {
        let has_length = node.filter_expr.is_none() && matches!(items, Value::Seq(_));
        let running = Box::new(Loop {
            node,
            outer,
            depth,
            source: items.iterate()?,
            length: has_length.then(|| items.length()).transpose()?,
            ahead: VecDeque::new(),
            held: Held::default(),
            index: 0,
            previous: Value::Undefined,
            current: Value::Undefined,
            last_changed: None,
        });
        let any_finished = self.in_scope_under(Some(outer), |renderer| {
            let id = renderer.innermost();
            renderer.scope(id)?.running = Some(running);
            renderer.bind("loop", Value::Loop(id))?;
            renderer.run_turns(id, node)
        })?;
        // Jinja runs `else` unless a turn has reached the end of the body.
        match any_finished {
            true => Ok(Flow::Finished),
            false => self.in_scope_under(Some(outer), |this| this.scope_body(&node.else_body)),
        }
    }

    fn run_turns(&mut self, id: ScopeId, node: &'t ForLoop<'t>) -> Result<bool> {
        let mut any_finished = false;
        while let Some(item) = self.advance(id)? {
            match self.run_turn(node, item)? {
                Flow::Finished => any_finished = true,
                Flow::Continue => {}
                Flow::Break => break,
            }
        }
        Ok(any_finished)
    }

    /// Runs the body for `item`, and flags what it writes with the message that it is written for.
    fn run_turn(&mut self, node: &'t ForLoop<'t>, item: Value) -> Result<Flow> {
        let (outer, start) = (self.turn, self.out.len());
        let own = if let Value::Dict(message) = &item { message.turn } else { None };
        self.turn = outer.or(own);
        let flow = self.in_scope(|renderer| {
            renderer.assign(&node.target, item)?;
            renderer.scope_body(&node.body)
        })?;
        self.turn = outer;
        match (outer, own) {
            (None, Some(turn)) => self.out.mark_turn(start, turn)?,
            // Gemma 4 lists the results of tools inside the reply that called them.
            (Some(Origin::REPLY_TURN), _) => self.out.spread(start, Origin::PROMPT)?,
            _ => {}
        }
        Ok(flow)
    }

    fn running(&mut self, id: ScopeId) -> Result<&mut Loop<'t>> {
        self.scope(id)?.running.as_deref_mut().ok_or_else(|| fault("the loop is not running"))
    }

    /// The next item of the source that meets the loop's condition.
    fn take(&mut self, id: ScopeId) -> Result<Option<Value>> {
        loop {
            let Loop { node, outer, ref mut source, .. } = *self.running(id)?;
            let Some(mut item) = source.next().transpose()? else { return Ok(None) };
            let Some(condition) = &node.filter_expr else { return Ok(Some(item)) };
            if let Expr::List(targets) = &node.target {
                let parts = item.unpack(targets.items.len())?;
                item = Value::seq(SeqKind::Tuple, parts.into_iter().map(Ok))?;
            }
            let verdict = self.in_scope_under(Some(outer), |renderer| {
                renderer.assign(&node.target, item.clone())?;
                renderer.evaluate(condition)
            });
            if verdict?.is_true() {
                return Ok(Some(item));
            }
        }
    }

    fn advance(&mut self, id: ScopeId) -> Result<Option<Value>> {
        let next = match self.running(id)?.ahead.pop_front() {
            None => self.take(id)?,
            next => next,
        };
        if let Some(item) = &next {
            let running = self.running(id)?;
            running.previous = std::mem::replace(&mut running.current, item.clone());
            running.index += 1;
        }
        Ok(next)
    }

    /// The items that are to come, after taking `count` of them if there are so many.
    fn look_ahead(&mut self, id: ScopeId, count: usize) -> Result<&VecDeque<Value>> {
        while self.running(id)?.ahead.len() < count {
            let Some(item) = self.take(id)? else { break };
            let running = self.running(id)?;
            running.held.grow(size_of::<Value>())?;
            running.ahead.push_back(item);
        }
        Ok(&self.running(id)?.ahead)
    }

    fn remaining(&mut self, id: ScopeId) -> Result<usize> {
        match *self.running(id)? {
            Loop { length: Some(length), index, .. } => Ok(length - index),
            _ => Ok(self.look_ahead(id, usize::MAX)?.len()),
        }
    }

    pub(super) fn loop_attribute(&mut self, id: ScopeId, name: &str) -> Result<Value> {
        let Loop { index, depth, .. } = *self.running(id)?;
        Ok(match name {
            "index" => Value::count(index),
            "index0" => Value::count(index - 1),
            "depth" => Value::count(depth + 1),
            "depth0" => Value::count(depth),
            "first" => Value::Bool(index == 1),
            "last" => Value::Bool(self.look_ahead(id, 1)?.is_empty()),
            "previtem" => self.running(id)?.previous.clone(),
            "nextitem" => self.look_ahead(id, 1)?.front().cloned().unwrap_or_default(),
            "length" => Value::count(index + self.remaining(id)?),
            "revindex" => Value::count(1 + self.remaining(id)?),
            "revindex0" => Value::count(self.remaining(id)?),
            "changed" | "cycle" => return Err(unsupported(format_args!("loop.{name} uncalled"))),
            _ => Value::Undefined,
        })
    }

    pub(super) fn loop_method(
        &mut self,
        id: ScopeId,
        name: &str,
        mut arguments: Arguments,
    ) -> Result<Value> {
        let mut values = std::mem::take(&mut arguments.positional);
        arguments.finish()?;
        let running = self.running(id)?;
        match name {
            "cycle" if values.is_empty() => Err(fault("loop.cycle needs some values")),
            "cycle" => Ok(values.swap_remove((running.index - 1) % values.len())),
            "changed" => {
                let values = Value::list(values.into_iter().map(Ok))?;
                let last = running.last_changed.replace(values.clone());
                let is_same = last.map_or(Ok(false), |last| compare::equal(&last, &values))?;
                Ok(Value::Bool(!is_same))
            }
            _ => Err(fault(format!("a loop has no method {name}"))),
        }
    }

    /// `loop(items)`.
    pub(super) fn recurse(&mut self, id: ScopeId, items: &Value) -> Result<Value> {
        let Loop { node, outer, depth, .. } = *self.running(id)?;
        if !node.recursive {
            return Err(fault("only a loop that is marked `recursive` can be called"));
        }
        let (text, _) = self.capture(|this| this.run_loop(node, items, outer, depth + 1))?;
        Ok(Value::Str(text))
    }
}
