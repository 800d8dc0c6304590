//! The arguments of a call, and how they meet its parameters.

use super::value::{Dict, Value};
use super::{budget, fault};
use crate::{Error, Result};

/// As many as a call can spell out. `*` and `**` may not give more.
const MAX_ARGUMENTS: usize = 2000;

/// What a filter, a test, a method, a function or a macro is called with.
#[derive(Clone, Default)]
pub struct Arguments {
    pub positional: Vec<Value>,
    /// Each name is a string.
    pub named: Vec<(Value, Value)>,
}

impl Arguments {
    pub fn of(positional: impl Into<Vec<Value>>) -> Self {
        Self { positional: positional.into(), named: Vec::new() }
    }

    pub fn push(&mut self, name: Option<Value>, value: Value) -> Result<()> {
        if self.positional.len() + self.named.len() >= MAX_ARGUMENTS {
            return Err(too_many());
        }
        match name {
            Some(name) if self.take(name.text()?)?.is_some() => {
                return Err(fault(format!("the argument {:?} is given twice", &**name.text()?)));
            }
            Some(name) => self.named.push((name, value)),
            None => self.positional.push(value),
        }
        Ok(())
    }

    /// Removes the argument that has this name.
    pub fn take(&mut self, name: &str) -> Result<Option<Value>> {
        for (at, (given, _)) in self.named.iter().enumerate() {
            if budget::scan(given.text()?)? == name {
                return Ok(Some(self.named.remove(at).1));
            }
        }
        Ok(None)
    }

    /// Removes the first positional argument.
    pub fn shift(&mut self) -> Option<Value> {
        (!self.positional.is_empty()).then(|| self.positional.remove(0))
    }

    /// Binds as Python does: by position, then by name. What is not given is `None`.
    pub fn bind<const N: usize>(mut self, names: [&str; N]) -> Result<[Option<Value>; N]> {
        let mut bound = [const { None }; N];
        for (slot, name) in bound.iter_mut().zip(names) {
            *slot = self.shift().map_or_else(|| self.take(name), |value| Ok(Some(value)))?;
        }
        self.finish().map(|()| bound)
    }

    /// Binds parameters that have no names, as those of most of Python's methods.
    pub fn bind_positional<const N: usize>(mut self) -> Result<[Option<Value>; N]> {
        let bound = std::array::from_fn(|_| self.shift());
        self.finish().map(|()| bound)
    }

    /// The one argument, which has no name.
    pub fn single(self) -> Result<Value> {
        let [only] = self.bind_positional()?;
        required(only)
    }

    /// Fails if any argument is left.
    pub fn finish(self) -> Result<()> {
        match self.named.first() {
            Some((name, _)) => Err(fault(format!("unexpected argument {:?}", &**name.text()?))),
            None if self.positional.is_empty() => Ok(()),
            None => Err(too_many()),
        }
    }

    /// Python's `dict(...)` of these arguments.
    pub fn into_dict(mut self) -> Result<Dict> {
        let named = std::mem::take(&mut self.named).into_iter().map(Ok);
        let pair =
            |item: Result<Value>| item?.unpack(2).map(|pair| (pair[0].clone(), pair[1].clone()));
        match self.bind_positional()? {
            [None] => Dict::new(named),
            [Some(Value::Dict(dict))] => {
                Dict::new(dict.pairs().map(|(k, v)| Ok((k.clone(), v.clone()))).chain(named))
            }
            [Some(undefined @ Value::Undefined)] => Err(undefined.is_not("a mapping")),
            [Some(pairs)] => Dict::new(pairs.iterate()?.map(pair).chain(named)),
        }
    }

    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.positional.iter().chain(self.named.iter().map(|(_, value)| value))
    }

    /// A copy for one more call, paid for.
    pub fn again(&self) -> Result<Self> {
        budget::spend(1 + self.positional.len() + self.named.len()).map(|()| self.clone())
    }
}

fn too_many() -> Error {
    fault("too many arguments")
}

pub fn required(argument: Option<Value>) -> Result<Value> {
    argument.ok_or_else(|| fault("an argument is missing"))
}

/// An argument for which none stands for the default.
pub fn given(argument: Option<Value>) -> Option<Value> {
    argument.filter(|value| !matches!(value, Value::None))
}

pub fn is_set(flag: Option<Value>) -> bool {
    flag.is_some_and(|flag| flag.is_true())
}
