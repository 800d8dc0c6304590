//! What the rewritten program calls in place of minijinja's operators, or beside them.
//!
//! Every container that a template makes passes through [`settle`], which keeps two invariants that
//! printing, comparing and dropping values rely on: nothing is nested past [`MAX_DEPTH`], and
//! nothing is larger, counting shared parts each time, than the steps that were paid for it.

use std::sync::{Arc, Mutex, PoisonError};

use minijinja::value::{Enumerator, Kwargs, Object, ObjectRepr, ValueKind};
use minijinja::{Environment, Error, State, Value};

use super::{MAX_DEPTH, fault, print, shadow, too_deep};

/// The names under which the operators are filters. No template can spell them.
pub mod hook {
    pub const ADD: &str = "$add";
    pub const ATTRIBUTE: &str = "$attribute";
    pub const CONCAT: &str = "$concat";
    pub const GENERATOR: &str = "$generator";
    pub const ITEM: &str = "$item";
    pub const ITERATE: &str = "$iterate";
    pub const REVEAL: &str = "$reveal";
    pub const SETTLE: &str = "$settle";
    pub const STORE: &str = "$store";
}

pub fn register(environment: &mut Environment<'_>) {
    environment.add_filter(hook::ADD, add);
    environment.add_filter(hook::ATTRIBUTE, attribute);
    environment.add_filter(hook::CONCAT, concat);
    environment.add_filter(hook::GENERATOR, generator);
    environment.add_filter(hook::ITEM, item);
    environment.add_filter(hook::ITERATE, iterate);
    environment.add_filter(hook::REVEAL, reveal);
    environment.add_filter(hook::SETTLE, settle);
    environment.add_filter(hook::STORE, store);
}

fn add(state: &State, left: &Value, right: &Value) -> Result<Value, Error> {
    if let (Some(a), Some(b)) = (left.as_str(), right.as_str()) {
        // Adding plain text to text marked `safe` escapes it, even with autoescaping off.
        return Ok(if left.is_safe() || right.is_safe() {
            Value::from_safe_string(print::html(state, left)? + &print::html(state, right)?)
        } else {
            Value::from([a, b].concat())
        });
    }
    if left.is_undefined() || right.is_undefined() {
        return Err(fault("cannot add an undefined value"));
    }
    // A sum of one item is the only door to minijinja's own `+`.
    let (items, no_kwargs) = (vec![right.clone()], Kwargs::from_iter(None::<(&str, Value)>));
    settle(
        state,
        minijinja::filters::sum(state, items.into(), None, Some(left.clone()), no_kwargs)?,
    )
}

fn concat(state: &State, left: &Value, right: &Value) -> Result<String, Error> {
    Ok([print::str(state, left)?, print::str(state, right)?].concat())
}

/// Whether `name` is a method of Python's `dict` that a schema is likely to have as a key too.
pub fn is_method(name: &str) -> bool {
    matches!(name, "copy" | "get" | "items" | "keys" | "values")
}

/// `schema.items` is the method, even where there is such a key. Real templates depend on it.
fn attribute(object: &Value, name: &str) -> Result<Value, Error> {
    if object.kind() == ValueKind::Map && !is_mutable(object) {
        return Ok(Value::from_object(Method { object: object.clone(), name: name.to_owned() }));
    }
    object.get_attr(name)
}

/// `schema['items']` is the method only where there is no such key.
fn item(object: &Value, key: &Value) -> Result<Value, Error> {
    match (object.get_item(key)?, key.as_str()) {
        (found, Some(name)) if found.is_undefined() && is_method(name) => attribute(object, name),
        (found, _) => Ok(found),
    }
}

/// A method of a mapping that has not been called yet.
#[derive(Debug)]
struct Method {
    object: Value,
    name: String,
}

impl Object for Method {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn call(self: &Arc<Self>, state: &mut State<'_, '_>, args: &[Value]) -> Result<Value, Error> {
        self.object.call_method(state, &self.name, args)
    }

    fn render(self: &Arc<Self>, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "<built-in method {} of dict object>", self.name)
    }
}

/// The result of `select` and its like: true even when empty, without a length, and spent by one
/// pass over it.
#[derive(Debug)]
struct Generator(Mutex<std::vec::IntoIter<Value>>);

impl Generator {
    fn rest(&self) -> std::sync::MutexGuard<'_, std::vec::IntoIter<Value>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Object for Generator {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Iterable
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        let this = Arc::clone(self);
        Enumerator::Iter(Box::new(std::iter::from_fn(move || this.rest().next())))
    }

    fn render(self: &Arc<Self>, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("<generator object>")
    }
}

fn generator(items: &Value) -> Result<Value, Error> {
    let items: Vec<Value> = items.try_iter()?.collect();
    Ok(Value::from_object(Generator(Mutex::new(items.into_iter()))))
}

/// What a `for` runs over. `loop.length` and `loop.last` need a generator's items in a list.
pub fn iterate(value: &Value) -> Result<Value, Error> {
    match value.kind() {
        ValueKind::None => Err(fault("none is not iterable")),
        ValueKind::Iterable => Ok(value.try_iter()?.collect()),
        _ => Ok(value.clone()),
    }
}

fn reveal(value: &Value) -> Value {
    value.as_str().map_or_else(|| value.clone(), |text| shadow::reveal(text).into())
}

/// Makes a list of a lazy view, whose own nesting could not be seen, and pays for the value.
fn settle(state: &State, value: Value) -> Result<Value, Error> {
    let is_lazy =
        value.kind() == ValueKind::Iterable && value.downcast_object_ref::<Generator>().is_none();
    let value = if is_lazy {
        let paid = |item| state.consume_fuel(1).map(|()| item);
        value.try_iter()?.map(paid).collect::<Result<Vec<_>, _>>()?.into()
    } else {
        value
    };
    weigh(state, &value, 0, &|_| Ok(()))?;
    Ok(value)
}

/// Admits a value to a namespace. One that held another could be made to hold itself.
fn store(state: &State, value: Value) -> Result<Value, Error> {
    weigh(state, &value, 0, &|part| match is_mutable(part) {
        true => Err(fault("a namespace cannot hold a namespace or a loop")),
        false => Ok(()),
    })?;
    Ok(value)
}

/// Whether this is a namespace or a loop, which minijinja presents as mappings.
pub fn is_mutable(value: &Value) -> bool {
    let type_name = value.as_object().map_or("", |object| object.type_name());
    type_name.ends_with("::Namespace") || type_name.ends_with("::Loop")
}

/// Pays for each part of `value`, and has `admit` look at each object in it.
fn weigh(
    state: &State,
    value: &Value,
    depth: usize,
    admit: &dyn Fn(&Value) -> Result<(), Error>,
) -> Result<(), Error> {
    let Some(object) = value.as_object() else { return Ok(()) };
    if depth > MAX_DEPTH {
        return Err(too_deep());
    }
    admit(value)?;
    let part = |part: &Value| {
        state.consume_fuel(1 + part.as_str().map_or(0, str::len) as u64 / 64)?;
        weigh(state, part, depth + 1, admit)
    };
    if let Some(generator) = object.downcast_ref::<Generator>() {
        generator.rest().as_slice().iter().try_for_each(part)
    } else if let Some(method) = object.downcast_ref::<Method>() {
        part(&method.object)
    } else if value.kind() == ValueKind::Map {
        let mut pairs = object.try_iter_pairs().into_iter().flatten();
        pairs.try_for_each(|(key, value)| part(&key).and_then(|()| part(&value)))
    } else {
        object.try_iter().into_iter().flatten().try_for_each(|item| part(&item))
    }
}
