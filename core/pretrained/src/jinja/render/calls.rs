//! Calls: of macros, methods and functions.

use std::cell::RefCell;
use std::rc::Rc;

use minijinja::machinery::ast::{self, CallArg, Expr};

use super::{Renderer, ScopeId, check_field_name};
use crate::Result;
use crate::jinja::arguments::{Arguments, given, required};
use crate::jinja::functions::{self, Function};
use crate::jinja::value::{Origin, SeqKind, Value, access};
use crate::jinja::{fault, methods, unsupported};

impl<'t> Renderer<'t> {
    pub(super) fn arguments(&mut self, written: &'t [CallArg<'t>]) -> Result<Arguments> {
        let mut arguments = Arguments::default();
        for argument in written {
            match argument {
                CallArg::Pos(expr) => arguments.push(None, self.evaluate(expr)?)?,
                CallArg::Kwarg(name, expr) => {
                    arguments.push(Some(Value::string(name)?), self.evaluate(expr)?)?;
                }
                CallArg::PosSplat(expr) => {
                    self.evaluate(expr)?.iterate()?.try_for_each(|it| arguments.push(None, it?))?;
                }
                CallArg::KwargSplat(expr) => match self.evaluate(expr)? {
                    Value::Dict(dict) => dict.pairs().try_for_each(|(name, value)| {
                        arguments.push(Some(name.clone()), value.clone())
                    })?,
                    other => return Err(other.is_not("a mapping")),
                },
            }
        }
        Ok(arguments)
    }

    pub(super) fn call(&mut self, call: &'t ast::Call<'t>, caller: Option<Value>) -> Result<Value> {
        let (callee, name) = match &call.expr {
            Expr::GetAttr(read) => match self.evaluate(&read.expr)? {
                Value::Loop(id) if caller.is_none() => {
                    let arguments = self.arguments(&call.args)?;
                    return self.loop_method(id, read.name, arguments);
                }
                object if methods::would_change(&object, read.name) => {
                    return Err(fault(format!("a template may not change {}", object.kind())));
                }
                object => (access::attribute(&object, read.name)?, read.name),
            },
            Expr::Var(variable) => (self.look_up(variable.id)?, variable.id),
            other => (self.evaluate(other)?, "it"),
        };
        let mut arguments = self.arguments(&call.args)?;
        if let Some(caller) = caller {
            arguments.push(Some(Value::string("caller")?), caller)?;
        }
        match callee {
            Value::Macro(scope, index) => self.call_macro(scope, index, arguments),
            Value::Method(method) => methods::call(&method.0, method.1, arguments),
            Value::Function(function) => self.call_function(function, arguments),
            Value::Loop(id) => self.recurse(id, &arguments.single()?),
            _ => Err(fault(format!("cannot call {name}, which is {}", callee.kind()))),
        }
    }

    pub(super) fn call_block(&mut self, block: &'t ast::CallBlock<'t>) -> Result<Value> {
        self.in_scope(|renderer| {
            let caller = renderer.define(&block.macro_decl)?;
            renderer.call(&block.call, Some(caller))
        })
    }

    pub(super) fn define(&mut self, definition: &'t ast::Macro<'t>) -> Result<Value> {
        let id = self.innermost();
        let scope = self.scope(id)?;
        scope.held.grow(size_of::<usize>())?;
        scope.macros.push(definition);
        Ok(Value::Macro(id, scope.macros.len() - 1))
    }

    fn call_macro(&mut self, home: ScopeId, index: usize, arguments: Arguments) -> Result<Value> {
        let definition = self.scope(home)?.macros[index];
        self.in_scope_under(Some(home.index), |renderer| {
            renderer.bind_parameters(definition, arguments)?;
            let (text, _) = renderer.capture(|renderer| renderer.scope_body(&definition.body))?;
            Ok(Value::Str(text))
        })
    }

    fn bind_parameters(
        &mut self,
        definition: &'t ast::Macro<'t>,
        mut arguments: Arguments,
    ) -> Result<()> {
        let without_default = definition.args.len() - definition.defaults.len();
        let mut defaults = Vec::new();
        for (at, parameter) in definition.args.iter().enumerate() {
            let Expr::Var(parameter) = parameter else { continue };
            let value = match arguments.shift() {
                None => arguments.take(parameter.id)?,
                value => value,
            };
            if value.is_none() && at >= without_default {
                defaults.push((parameter.id, &definition.defaults[at - without_default]));
            }
            self.bind(parameter.id, value.unwrap_or_default())?;
        }

        let [takes_caller, takes_named, takes_rest] = self.outline.hidden_parameters(definition);
        if takes_caller {
            self.bind("caller", given(arguments.take("caller")?).unwrap_or_default())?;
        }
        if takes_named {
            self.bind("kwargs", Value::dict(arguments.named.drain(..).map(Ok))?)?;
        }
        if takes_rest {
            let rest = Value::seq(SeqKind::Tuple, arguments.positional.drain(..).map(Ok))?;
            self.bind("varargs", rest)?;
        }
        arguments.finish()?;

        // A default sees the other parameters.
        for (name, default) in defaults {
            let value = self.evaluate(default)?;
            self.bind(name, value)?;
        }
        Ok(())
    }

    fn call_function(&mut self, function: Function, arguments: Arguments) -> Result<Value> {
        match function {
            Function::Dict => Ok(Value::Dict(Rc::new(arguments.into_dict()?))),
            Function::Range => functions::range(arguments),
            Function::RaiseException => functions::raise_exception(arguments),
            Function::StrftimeNow => functions::strftime(self.now, arguments),
            Function::Unsupported(name) => Err(unsupported(format_args!("the function {name}"))),
            Function::Namespace => {
                let fields = arguments.into_dict()?;
                for (name, _) in fields.pairs() {
                    name.text().map_or(Ok(""), |name| check_field_name(name))?;
                }
                let namespace = Rc::new(RefCell::new(fields));
                // Before the list grows, it forgets those that no one else has.
                if self.namespaces.len() == self.namespaces.capacity() {
                    self.namespaces.retain(|known| Rc::strong_count(known) > 1);
                    self.namespaces.reserve(self.namespaces.len());
                }
                self.namespaces.push(Rc::clone(&namespace));
                Ok(Value::Namespace(namespace))
            }
            Function::Generation => {
                let [caller] = arguments.bind(["caller"])?;
                let Value::Macro(home, index) = required(caller)? else {
                    return Err(fault("a generation block has no body"));
                };
                let body = self.call_macro(home, index, Arguments::default())?;
                body.text()?.clone().flagged(Origin::GENERATION).map(Value::Str)
            }
        }
    }
}
