//! One reading of a template's tree, for what Jinja settles when it compiles: which templates are
//! refused, where a name starts out undefined, and which hidden parameters a macro has.

use foldhash::{HashMap, HashSet};
use minijinja::machinery::ast::{self, BinOpKind, CallArg, Expr, Stmt, UnaryOpKind};

use super::labels::Labels;
use crate::Result;
use crate::jinja::{Value, at_line, budget, fault, filters, predicates, unsupported};

/// A macro has these parameters if its body reads them.
const HIDDEN_PARAMETERS: [&str; 3] = ["caller", "kwargs", "varargs"];

/// What is known of a template. Nodes are told apart by their addresses, which never change.
#[derive(Default)]
pub struct Outline<'t> {
    pub reads: HashSet<&'t str>,
    pub labels: Labels<'t>,
    constants: HashMap<usize, Value>,
    unset_names: HashMap<usize, Vec<&'t str>>,
    hidden_parameters: HashMap<usize, [bool; 3]>,
}

fn address<T: ?Sized>(node: &T) -> usize {
    std::ptr::from_ref(node).addr()
}

impl<'t> Outline<'t> {
    pub fn of(root: &Stmt<'t>) -> Result<Self> {
        let mut reader = Reader::default();
        reader.statement(root).map_err(|error| at_line(error, reader.line))?;
        let Reader { mut outline, scopes, .. } = reader;
        for scope in &scopes {
            let outer = std::iter::successors(scope.parent, |&at| scopes[at].parent);
            let is_own = |name: &&str| !outer.clone().any(|at| scopes[at].names.contains(name));
            let unset: Vec<&str> = scope.set_first.iter().copied().filter(is_own).collect();
            if !unset.is_empty() {
                outline.unset_names.insert(scope.body, unset);
            }
        }
        Ok(outline)
    }

    pub fn constant(&self, constant: &ast::Const) -> Value {
        self.constants[&address(constant)].clone()
    }

    /// The names that are undefined when `body` starts, even if the caller gave such a variable:
    /// those that it assigns before it reads them, and that no scope around it knows.
    pub fn unset_names(&self, body: &[Stmt<'t>]) -> &[&'t str] {
        self.unset_names.get(&address(body)).map_or(&[], Vec::as_slice)
    }

    /// Whether a macro takes `caller`, `kwargs` and `varargs`.
    pub fn hidden_parameters(&self, definition: &ast::Macro<'t>) -> [bool; 3] {
        self.hidden_parameters[&address(definition)]
    }
}

/// The names that a body mentions itself, and not only in a scope inside it.
#[derive(Default)]
struct Scope<'t> {
    body: usize,
    parent: Option<usize>,
    names: HashSet<&'t str>,
    set_first: Vec<&'t str>,
}

/// Where in the template the reader is.
#[derive(Clone, Copy, Default)]
struct Place {
    scope: Option<usize>,
    /// In a condition or a branch, where an unknown filter is an error only if it is reached.
    is_conditional: bool,
    can_break: bool,
}

#[derive(Default)]
struct Reader<'t> {
    outline: Outline<'t>,
    scopes: Vec<Scope<'t>>,
    place: Place,
    /// For each macro that is open, whether it first reads or first assigns each hidden parameter.
    macros: Vec<[Option<bool>; 3]>,
    line: u32,
}

impl<'t> Reader<'t> {
    fn within(&mut self, place: Place, read: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let outside = std::mem::replace(&mut self.place, place);
        read(self)?;
        self.place = outside;
        Ok(())
    }

    /// Reads `body` as a scope of its own, after whatever `open` declares in it.
    fn scope(
        &mut self,
        body: &[Stmt<'t>],
        can_break: bool,
        open: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let scope = Some(self.scopes.len());
        self.scopes.push(Scope {
            body: address(body),
            parent: self.place.scope,
            ..Scope::default()
        });
        self.within(Place { scope, is_conditional: false, can_break }, |reader| {
            open(reader)?;
            if let Some(at) = scope {
                // Parameters have their values from the start.
                reader.scopes[at].set_first.clear();
            }
            reader.body(body)
        })
    }

    fn mention(&mut self, name: &'t str, is_read: bool) {
        if let Some(at) = HIDDEN_PARAMETERS.iter().position(|&hidden| hidden == name) {
            for first_uses in &mut self.macros {
                first_uses[at].get_or_insert(is_read);
            }
        }
        if is_read {
            self.outline.reads.insert(name);
        }
        if let Some(scope) = self.place.scope.map(|at| &mut self.scopes[at])
            && scope.names.insert(name)
            && !(is_read || self.place.is_conditional)
        {
            scope.set_first.push(name);
        }
    }

    fn body(&mut self, body: &[Stmt<'t>]) -> Result<()> {
        body.iter().try_for_each(|statement| budget::descend(|| self.statement(statement)))
    }

    fn statement(&mut self, statement: &Stmt<'t>) -> Result<()> {
        let can_break = self.place.can_break;
        match statement {
            Stmt::Template(template) => self.scope(&template.children, false, |_| Ok(())),
            Stmt::EmitRaw(_) => Ok(()),
            Stmt::EmitExpr(emit) => self.expression(&emit.expr),
            Stmt::IfCond(branch) => self.conditionally(|reader| {
                reader.expression(&branch.expr)?;
                reader.body(&branch.true_body)?;
                reader.body(&branch.false_body)
            }),
            Stmt::ForLoop(node) => {
                self.expression(&node.iter)?;
                self.scope(&[], false, |reader| {
                    reader.target(&node.target)?;
                    reader.expressions(&node.filter_expr)
                })?;
                self.scope(&node.body, true, |reader| reader.target(&node.target))?;
                self.scope(&node.else_body, can_break && !node.recursive, |_| Ok(()))
            }
            Stmt::WithBlock(with) => {
                self.expressions(with.assignments.iter().map(|(_, value)| value))?;
                self.scope(&with.body, can_break, |reader| {
                    with.assignments.iter().try_for_each(|(target, _)| reader.target(target))
                })
            }
            Stmt::Set(set) => {
                self.expression(&set.expr)?;
                if let Expr::Var(variable) = &set.target {
                    self.outline.labels.note_assignment(variable.id, &set.expr);
                }
                self.target(&set.target)
            }
            Stmt::SetBlock(set) => {
                self.target(&set.target)?;
                self.scope(&set.body, can_break, |reader| reader.expressions(&set.filter))
            }
            Stmt::FilterBlock(block) => {
                self.expression(&block.filter)?;
                self.scope(&block.body, can_break, |_| Ok(()))
            }
            Stmt::AutoEscape(block) => {
                self.expression(&block.enabled)?;
                match &block.enabled {
                    Expr::Const(enabled) if !enabled.value.is_true() => {
                        self.scope(&block.body, can_break, |_| Ok(()))
                    }
                    _ => Err(unsupported("autoescaping")),
                }
            }
            Stmt::Macro(definition) => {
                self.mention(definition.name, false);
                self.definition(definition)
            }
            Stmt::CallBlock(block) => {
                self.expression(&block.call.expr)?;
                self.arguments(&block.call.args)?;
                self.definition(&block.macro_decl)
            }
            Stmt::Continue(_) | Stmt::Break(_) if can_break => Ok(()),
            Stmt::Continue(_) | Stmt::Break(_) => {
                Err(fault("syntax error: `break` and `continue` belong in the body of a loop"))
            }
            Stmt::Do(node) => {
                self.line = node.span().start_line.into();
                Err(fault("syntax error: unknown statement do"))
            }
        }
    }

    fn conditionally(&mut self, read: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.within(Place { is_conditional: true, ..self.place }, read)
    }

    fn definition(&mut self, definition: &ast::Macro<'t>) -> Result<()> {
        self.macros.push([None; 3]);
        self.scope(&definition.body, false, |reader| {
            definition.args.iter().try_for_each(|parameter| reader.target(parameter))?;
            if reader.scopes.last().is_some_and(|own| own.names.len() < definition.args.len()) {
                return Err(fault("syntax error: a macro has two parameters of one name"));
            }
            if reader.scopes.last().is_some_and(|own| own.names.contains("caller")) {
                return Err(unsupported("a parameter named caller"));
            }
            reader.expressions(&definition.defaults)
        })?;
        let taken = self.macros.pop().unwrap_or_default().map(|is_read| is_read == Some(true));
        self.outline.hidden_parameters.insert(address(definition), taken);
        Ok(())
    }

    fn target(&mut self, target: &Expr<'t>) -> Result<()> {
        match target {
            Expr::Var(variable) => {
                self.mention(variable.id, false);
                Ok(())
            }
            Expr::List(list) => list.items.iter().try_for_each(|item| self.target(item)),
            Expr::GetAttr(field) if matches!(field.expr, Expr::Var(_)) => {
                self.expression(&field.expr)
            }
            _ => Err(fault("syntax error: cannot assign to a field of a field")),
        }
    }

    fn expressions<'a>(&mut self, all: impl IntoIterator<Item = &'a Expr<'t>>) -> Result<()>
    where
        't: 'a,
    {
        all.into_iter().try_for_each(|expr| self.expression(expr))
    }

    fn arguments(&mut self, arguments: &[CallArg<'t>]) -> Result<()> {
        self.expressions(arguments.iter().map(|argument| match argument {
            CallArg::Pos(expr)
            | CallArg::Kwarg(_, expr)
            | CallArg::PosSplat(expr)
            | CallArg::KwargSplat(expr) => expr,
        }))
    }

    fn expression(&mut self, expr: &Expr<'t>) -> Result<()> {
        self.line = expr.span().start_line.into();
        budget::descend(|| match expr {
            Expr::Var(variable) if variable.id == "self" => Err(unsupported("`self`")),
            Expr::Var(variable) => {
                self.mention(variable.id, true);
                Ok(())
            }
            Expr::Const(constant) => {
                let value = Value::literal(&constant.value)?;
                self.outline.constants.insert(address::<ast::Const>(constant), value);
                Ok(())
            }
            Expr::Slice(slice) => {
                self.expression(&slice.expr)?;
                self.expressions([&slice.start, &slice.stop, &slice.step].into_iter().flatten())
            }
            Expr::UnaryOp(operation) => self.expression(&operation.expr),
            Expr::BinOp(operation) => {
                let (left, right) = (&operation.left, &operation.right);
                match (operation.op, left) {
                    (BinOpKind::Eq | BinOpKind::Ne | BinOpKind::In, _) => {
                        self.outline.labels.note_comparison(left, right);
                    }
                    // Jinja binds the sign first or last, by what it can fold into a constant.
                    (BinOpKind::Pow, Expr::UnaryOp(base))
                        if matches!((&base.op, &base.expr), (UnaryOpKind::Neg, Expr::Const(_)))
                            && !matches!(right, Expr::Const(_)) =>
                    {
                        return Err(unsupported("a negative literal to a computed power"));
                    }
                    _ => {}
                }
                self.expressions([left, right])
            }
            Expr::Compare(chain) => {
                self.expression(&chain.expr)?;
                self.expressions(chain.ops.iter().map(|link| &link.expr))
            }
            Expr::IfExpr(choice) => self.conditionally(|reader| {
                reader.expressions([&choice.test_expr, &choice.true_expr])?;
                reader.expressions(&choice.false_expr)
            }),
            Expr::Filter(filter) => {
                if !self.place.is_conditional {
                    filters::find(filter.name)?;
                }
                if matches!(filter.name, "selectattr" | "rejectattr") {
                    self.outline.labels.note_selection(&filter.args);
                }
                self.expressions(&filter.expr)?;
                self.arguments(&filter.args)
            }
            Expr::Test(test) => {
                if !self.place.is_conditional {
                    predicates::find(test.name)?;
                }
                if let [CallArg::Pos(other)] = test.args.as_slice() {
                    self.outline.labels.note_comparison(&test.expr, other);
                }
                self.expression(&test.expr)?;
                self.arguments(&test.args)
            }
            Expr::GetAttr(read) => self.expression(&read.expr),
            Expr::GetItem(read) => {
                if !matches!(read.subscript_expr, Expr::Const(_)) {
                    self.outline.labels.note_comparison(&read.subscript_expr, &read.expr);
                }
                self.expressions([&read.expr, &read.subscript_expr])
            }
            Expr::Call(call) => {
                self.expression(&call.expr)?;
                self.arguments(&call.args)
            }
            Expr::List(list) => self.expressions(&list.items),
            Expr::Tuple(tuple) => self.expressions(&tuple.items),
            Expr::Map(map) => self.expressions(map.keys.iter().chain(&map.values)),
        })
    }
}
