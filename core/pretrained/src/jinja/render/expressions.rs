//! Expressions.

use minijinja::machinery::ast::{self, BinOpKind, CompareOpKind, Expr, UnaryOpKind};

use super::Renderer;
use crate::Result;
use crate::jinja::value::{SeqKind, Value, access, compare, operators, print};
use crate::jinja::{budget, filters, predicates};

impl<'t> Renderer<'t> {
    pub(super) fn evaluate(&mut self, expr: &'t Expr<'t>) -> Result<Value> {
        // Half of all expressions are leaves, which need no level of their own.
        let value = match expr {
            Expr::Var(variable) => self.look_up(variable.id),
            Expr::Const(constant) => budget::spend(1).map(|()| self.outline.constant(constant)),
            _ => budget::descend(|| self.value_of(expr)),
        };
        self.noting_line(expr, value)
    }

    fn value_of(&mut self, expr: &'t Expr<'t>) -> Result<Value> {
        match expr {
            Expr::Var(_) | Expr::Const(_) => self.evaluate(expr),
            Expr::GetAttr(read) => match self.evaluate(&read.expr)? {
                Value::Loop(id) => self.loop_attribute(id, read.name),
                value => access::attribute(&value, read.name),
            },
            Expr::GetItem(read) => {
                match (self.evaluate(&read.expr)?, self.evaluate(&read.subscript_expr)?) {
                    (Value::Loop(id), Value::Str(name)) => self.loop_attribute(id, &name),
                    (value, key) => access::item(&value, &key),
                }
            }
            Expr::Slice(slice) => {
                let value = self.evaluate(&slice.expr)?;
                let mut bound = |bound: &'t Option<Expr<'t>>| {
                    bound.as_ref().map_or(Ok(Value::None), |bound| self.evaluate(bound))
                };
                let bounds = [bound(&slice.start)?, bound(&slice.stop)?, bound(&slice.step)?];
                access::slice(&value, &bounds)
            }
            Expr::UnaryOp(operation) => {
                let operand = self.evaluate(&operation.expr)?;
                match operation.op {
                    UnaryOpKind::Not => Ok(Value::Bool(!operand.is_true())),
                    UnaryOpKind::Neg => operators::negate(&operand),
                }
            }
            Expr::BinOp(operation) => self.binary(operation),
            Expr::Compare(chain) => {
                let mut left = self.evaluate(&chain.expr)?;
                for link in &chain.ops {
                    let right = self.evaluate(&link.expr)?;
                    if !holds(link.op, &left, &right)? {
                        return Ok(Value::Bool(false));
                    }
                    left = right;
                }
                Ok(Value::Bool(true))
            }
            Expr::IfExpr(choice) => match (self.evaluate(&choice.test_expr)?, &choice.false_expr) {
                (test, _) if test.is_true() => self.evaluate(&choice.true_expr),
                (_, Some(otherwise)) => self.evaluate(otherwise),
                (_, None) => Ok(Value::Undefined),
            },
            Expr::Filter(filter) => {
                let value = filter.expr.as_ref().map(|input| self.evaluate(input)).transpose()?;
                self.apply(filter, &value.unwrap_or_default())
            }
            Expr::Test(test) => {
                let value = self.evaluate(&test.expr)?;
                predicates::find(test.name)?(&value, self.arguments(&test.args)?).map(Value::Bool)
            }
            Expr::Call(call) => self.call(call, None),
            Expr::List(list) => Value::list(list.items.iter().map(|item| self.evaluate(item))),
            Expr::Tuple(tuple) => {
                Value::seq(SeqKind::Tuple, tuple.items.iter().map(|item| self.evaluate(item)))
            }
            Expr::Map(map) => {
                let pairs = map.keys.iter().zip(&map.values);
                Value::dict(
                    pairs.map(|(key, item)| Ok((self.evaluate(key)?, self.evaluate(item)?))),
                )
            }
        }
    }

    pub(super) fn apply(&mut self, filter: &'t ast::Filter<'t>, value: &Value) -> Result<Value> {
        filters::find(filter.name)?(value, self.arguments(&filter.args)?)
    }

    fn binary(&mut self, operation: &'t ast::BinOp<'t>) -> Result<Value> {
        let left = self.evaluate(&operation.left)?;
        let right = match operation.op {
            BinOpKind::ScAnd if !left.is_true() => return Ok(left),
            BinOpKind::ScOr if left.is_true() => return Ok(left),
            _ => self.evaluate(&operation.right)?,
        };
        let comparison = match operation.op {
            BinOpKind::ScAnd | BinOpKind::ScOr => return Ok(right),
            BinOpKind::Add => return operators::add(left, &right),
            BinOpKind::Sub => return operators::subtract(&left, &right),
            BinOpKind::Mul => return operators::multiply(&left, &right),
            BinOpKind::Div => return operators::divide(&left, &right),
            BinOpKind::FloorDiv => return operators::floor_divide(&left, &right),
            BinOpKind::Rem => return operators::remainder(&left, &right),
            BinOpKind::Pow => return operators::power(&left, &right),
            BinOpKind::Concat => {
                let start = print::str(&left)?;
                // With no other owner, the start is extended in place.
                drop(left);
                return start.followed_by(&print::str(&right)?).map(Value::Str);
            }
            BinOpKind::Eq => CompareOpKind::Eq,
            BinOpKind::Ne => CompareOpKind::Ne,
            BinOpKind::Lt => CompareOpKind::Lt,
            BinOpKind::Lte => CompareOpKind::Lte,
            BinOpKind::Gt => CompareOpKind::Gt,
            BinOpKind::Gte => CompareOpKind::Gte,
            BinOpKind::In => CompareOpKind::In,
        };
        holds(comparison, &left, &right).map(Value::Bool)
    }
}

fn holds(comparison: CompareOpKind, left: &Value, right: &Value) -> Result<bool> {
    Ok(match comparison {
        CompareOpKind::Eq => compare::equal(left, right)?,
        CompareOpKind::Ne => !compare::equal(left, right)?,
        CompareOpKind::Lt => compare::order(left, right)?.is_lt(),
        CompareOpKind::Lte => compare::order(left, right)?.is_le(),
        CompareOpKind::Gt => compare::order(left, right)?.is_gt(),
        CompareOpKind::Gte => compare::order(left, right)?.is_ge(),
        CompareOpKind::In => compare::contains(right, left)?,
        CompareOpKind::NotIn => !compare::contains(right, left)?,
    })
}
