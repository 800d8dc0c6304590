//! What the rewritten program calls in place of minijinja's operators, or beside them.

use std::sync::{Arc, Mutex, PoisonError};

use minijinja::value::{Enumerator, Kwargs, Object, ObjectRepr, ValueKind};
use minijinja::{Environment, Error, State, Value};

use super::{budget, fault, print, shadow};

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
    pub const TICK: &str = "$tick";
}

pub fn register(environment: &mut Environment<'_>) {
    environment.add_filter(hook::ADD, add);
    environment.add_filter(hook::ATTRIBUTE, attribute);
    environment.add_filter(hook::CONCAT, concat);
    environment.add_filter(hook::GENERATOR, generator);
    environment.add_filter(hook::ITEM, item);
    environment.add_filter(hook::ITERATE, iterate);
    environment.add_filter(hook::REVEAL, reveal);
    environment.add_filter(hook::SETTLE, budget::settle);
    environment.add_filter(hook::STORE, budget::store);
    environment.add_filter(hook::TICK, budget::tick);
}

fn add(state: &mut State, left: &Value, right: &Value) -> Result<Value, Error> {
    if left.is_undefined() || right.is_undefined() {
        return Err(fault("cannot add an undefined value"));
    }
    let sum = match (left.as_str(), right.as_str()) {
        // Adding plain text to text marked `safe` escapes it, even with autoescaping off.
        (Some(_), Some(_)) if left.is_safe() || right.is_safe() => {
            Value::from_safe_string(print::html(state, left)? + &print::html(state, right)?)
        }
        (Some(a), Some(b)) => [a, b].concat().into(),
        // A sum of one item is the only door to minijinja's own `+`.
        _ => {
            let (items, no_kwargs) =
                (vec![right.clone()], Kwargs::from_iter(None::<(&str, Value)>));
            minijinja::filters::sum(state, items.into(), None, Some(left.clone()), no_kwargs)?
        }
    };
    budget::settle(state, sum)
}

fn concat(state: &State, left: &Value, right: &Value) -> Result<String, Error> {
    let text = [print::str(state, left)?, print::str(state, right)?].concat();
    budget::check_size(state, text.len())?;
    Ok(text)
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
pub struct Method {
    pub object: Value,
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
pub struct Generator(Mutex<std::vec::IntoIter<Value>>);

impl Generator {
    pub fn rest(&self) -> std::sync::MutexGuard<'_, std::vec::IntoIter<Value>> {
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

/// Whether this is a namespace or a loop, which minijinja presents as mappings.
pub fn is_mutable(value: &Value) -> bool {
    let type_name = value.as_object().map_or("", |object| object.type_name());
    type_name.ends_with("::Namespace") || type_name.ends_with("::Loop")
}
