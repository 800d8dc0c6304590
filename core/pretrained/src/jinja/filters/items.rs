//! The filters that work on the items of a list, or of anything else that has some.

use std::cmp::Ordering;

use crate::Result;
use crate::jinja::arguments::{Arguments, given, is_set, required};
use crate::jinja::methods::{letters, string};
use crate::jinja::value::{Dict, Items, SeqKind, Value, access, compare, operators, print};
use crate::jinja::{budget, fault, predicates};

const BACKWARDS: [Value; 3] = [Value::None, Value::None, Value::Int(-1)];

/// What a filter looks at in each item: its `attribute`, which may be a path such as `a.0.b`.
#[derive(Default)]
struct Key {
    attribute: Option<Value>,
    default: Option<Value>,
    ignores_case: bool,
}

impl Key {
    fn new(attribute: Option<Value>) -> Self {
        Self { attribute: given(attribute), ..Self::default() }
    }

    fn for_comparing(attribute: Option<Value>, case_sensitive: Option<Value>) -> Self {
        Self { ignores_case: !is_set(case_sensitive), ..Self::new(attribute) }
    }

    fn of(&self, item: &Value) -> Result<Value> {
        let mut found = item.clone();
        let mut follow = |key: &Value| -> Result<()> {
            found = match (access::item(&found, key)?, &self.default) {
                (Value::Undefined, Some(default)) => default.clone(),
                (next, _) => next,
            };
            Ok(())
        };
        match &self.attribute {
            Some(Value::Str(path)) => {
                for name in budget::scan(path)?.split('.') {
                    let position = name.parse().ok().filter(|_| !name.starts_with('+'));
                    follow(&match position {
                        Some(at) => Value::count(at),
                        None => Value::Str(path.part(name)?),
                    })?;
                }
            }
            Some(key) => follow(key)?,
            None => {}
        }
        match found {
            Value::Str(text) if self.ignores_case => letters::lower(&text).map(Value::Str),
            _ => Ok(found),
        }
    }
}

/// Gives `work` all the items of a value at once.
fn with_items<T>(items: Result<Value>, work: impl FnOnce(&[Value]) -> Result<T>) -> Result<T> {
    match items? {
        Value::Seq(seq) => work(&seq.items),
        other => with_items(Value::list(other.iterate()?), work),
    }
}

fn sorted(items: &[Value], key: impl Fn(&Value) -> Result<Value>, reverse: bool) -> Result<Value> {
    let order =
        with_items(Value::list(items.iter().map(key)), |keys| compare::sorted(keys, reverse));
    Value::list(order?.into_iter().map(|at| Ok(items[at].clone())))
}

/// A generator that does nothing, and so cannot fail, until its first item is asked for.
fn lazily(
    value: &Value,
    arguments: Arguments,
    start: impl FnOnce(Value, Arguments) -> Result<Items> + 'static,
) -> Result<Value> {
    let (input, rest) = (value.clone(), arguments.again()?);
    let items = std::iter::once_with(move || {
        start(input, rest).unwrap_or_else(|error| Box::new(std::iter::once(Err(error))))
    });
    Value::generator(items.flatten(), arguments.values().chain([value]))
}

/// Jinja's `map` and `select` take any false value, such as none, for an empty one.
fn items_if_true(value: &Value) -> Result<Items> {
    if value.is_true() { value.iterate() } else { Value::Undefined.iterate() }
}

pub fn map(value: &Value, arguments: Arguments) -> Result<Value> {
    lazily(value, arguments, |value, mut arguments| {
        let items = items_if_true(&value)?;
        let Some(name) = arguments.shift() else {
            let [attribute, default] = arguments.bind(["attribute", "default"])?;
            let key = Key { default: given(default), ..Key::new(Some(required(attribute)?)) };
            return Ok(Box::new(items.map(move |item| key.of(&item?))));
        };
        Ok(Box::new(items.map(move |item| super::find(name.text()?)?(&item?, arguments.again()?))))
    })
}

/// The items that pass a test if `wanted`, or else those that fail it.
pub fn select(value: &Value, rest: Arguments, by_attribute: bool, wanted: bool) -> Result<Value> {
    lazily(value, rest, move |value, mut arguments| {
        let key = Key::new(by_attribute.then(|| required(arguments.shift())).transpose()?);
        let test = arguments.shift();
        let chosen = move |item: Value| -> Result<Option<Value>> {
            let subject = key.of(&item)?;
            let passes = match &test {
                Some(name) => predicates::find(name.text()?)?(&subject, arguments.again()?)?,
                None => subject.is_true(),
            };
            Ok((passes == wanted).then_some(item))
        };
        let items = items_if_true(&value)?;
        Ok(Box::new(items.filter_map(move |item| item.and_then(&chosen).transpose())))
    })
}

pub fn unique(value: &Value, arguments: Arguments) -> Result<Value> {
    arguments.again()?.bind(["case_sensitive", "attribute"])?;
    lazily(value, arguments, |value, arguments| {
        let [case_sensitive, attribute] = arguments.bind(["case_sensitive", "attribute"])?;
        let (key, mut seen) = (Key::for_comparing(attribute, case_sensitive), Dict::default());
        let mut if_new = move |item: Value| -> Result<Option<Value>> {
            Ok(seen.insert(key.of(&item)?, Value::None)?.then_some(item))
        };
        Ok(Box::new(
            value.iterate()?.filter_map(move |item| item.and_then(&mut if_new).transpose()),
        ))
    })
}

pub fn items(value: &Value, arguments: Arguments) -> Result<Value> {
    arguments.finish()?;
    lazily(value, Arguments::default(), |value, _| match &value {
        Value::Dict(dict) => Value::list(dict.items())?.iterate(),
        Value::Undefined => value.iterate(),
        _ => Err(value.is_not("a mapping")),
    })
}

pub fn batch(value: &Value, arguments: Arguments) -> Result<Value> {
    let [size, filler] = arguments.again()?.bind(["linecount", "fill_with"])?;
    let (size, filler) = (positive(size)?, given(filler));
    lazily(value, arguments, move |value, _| {
        let mut items = value.iterate()?.peekable();
        Ok(Box::new(std::iter::from_fn(move || {
            items.peek()?;
            let filling = filler.iter().cycle().cloned().map(Ok);
            Some(Value::list(items.by_ref().chain(filling).take(size)))
        })))
    })
}

pub fn slice(value: &Value, arguments: Arguments) -> Result<Value> {
    let [count, filler] = arguments.again()?.bind(["slices", "fill_with"])?;
    let (count, filler) = (positive(count)?, given(filler));
    lazily(value, arguments, move |value, _| {
        let all = Value::list(value.iterate()?)?;
        let (length, mut items) = (all.length()?, all.iterate()?);
        Ok(Box::new((0..count).map(move |at| {
            let is_longer = at < length % count;
            let own = items.by_ref().take(length / count + usize::from(is_longer));
            Value::list(own.chain(filler.clone().filter(|_| !is_longer).map(Ok)))
        })))
    })
}

fn positive(count: Option<Value>) -> Result<usize> {
    Some(required(count)?.size()?)
        .filter(|&n| n > 0)
        .ok_or_else(|| fault("expected a positive count"))
}

pub fn first(value: &Value, arguments: Arguments) -> Result<Value> {
    arguments.finish()?;
    Ok(value.iterate()?.next().transpose()?.unwrap_or_default())
}

pub fn last(value: &Value, arguments: Arguments) -> Result<Value> {
    arguments.finish()?;
    match value {
        Value::Str(_) => access::item(value, &Value::Int(-1)),
        Value::Generator(_) => Err(fault("a generator has no last item: apply `list` first")),
        _ => with_items(Ok(value.clone()), |items| Ok(items.last().cloned().unwrap_or_default())),
    }
}

pub fn reverse(value: &Value, arguments: Arguments) -> Result<Value> {
    arguments.finish()?;
    let as_list = || access::slice(&Value::list(value.iterate()?)?, &BACKWARDS);
    match value {
        Value::Str(_) => access::slice(value, &BACKWARDS),
        Value::Generator(_) => as_list(),
        _ => Value::generator(as_list()?.iterate()?, [value]),
    }
}

pub fn join(value: &Value, arguments: Arguments) -> Result<Value> {
    let [separator, attribute] = arguments.bind(["d", "attribute"])?;
    let (separator, key) = (print::str(&separator.unwrap_or_default())?, Key::new(attribute));
    let parts = value.iterate()?.map(|item| print::str(&key.of(&item?)?));
    string::join(&separator, parts).map(Value::Str)
}

pub fn sum(value: &Value, arguments: Arguments) -> Result<Value> {
    let [attribute, start] = arguments.bind(["attribute", "start"])?;
    let (key, start) = (Key::new(attribute), start.unwrap_or(Value::Int(0)));
    if start.text().is_ok() {
        return Err(fault("cannot sum strings: use join"));
    }
    value.iterate()?.try_fold(start, |sum, item| operators::add(sum, &key.of(&item?)?))
}

/// The first item whose key no other's is `beyond`.
pub fn extreme(value: &Value, arguments: Arguments, beyond: Ordering) -> Result<Value> {
    let [case_sensitive, attribute] = arguments.bind(["case_sensitive", "attribute"])?;
    let key = Key::for_comparing(attribute, case_sensitive);
    let mut best: Option<(Value, Value)> = None;
    for item in value.iterate()? {
        let item = item?;
        let own = key.of(&item)?;
        if best.as_ref().map_or(Ok(beyond), |(best, _)| compare::order(&own, best))? == beyond {
            best = Some((own, item));
        }
    }
    Ok(best.map(|(_, item)| item).unwrap_or_default())
}

pub fn sort(value: &Value, arguments: Arguments) -> Result<Value> {
    let [reverse, case_sensitive, attribute] =
        arguments.bind(["reverse", "case_sensitive", "attribute"])?;
    let attributes = match attribute {
        Some(Value::Str(paths)) => {
            string::call(&paths, "split", Arguments::of([Value::string(",")?]))?
        }
        other => Value::list([Ok(other.unwrap_or(Value::None))])?,
    };
    let key = |item: &Value| {
        let part = |attribute| Key::for_comparing(Some(attribute), case_sensitive.clone()).of(item);
        Value::list(attributes.iterate()?.map(|attribute| part(attribute?)))
    };
    let reverse = is_reversed(reverse)?;
    with_items(Ok(value.clone()), |items| sorted(items, key, reverse))
}

fn is_reversed(flag: Option<Value>) -> Result<bool> {
    flag.map_or(Ok(false), |flag| Ok(flag.index()? != 0))
}

pub fn dictsort(value: &Value, arguments: Arguments) -> Result<Value> {
    let [case_sensitive, by, reverse] = arguments.bind(["case_sensitive", "by", "reverse"])?;
    let side = match by.as_ref().map(Value::text).transpose()?.map(|by| &**by) {
        None | Some("key") => 0,
        Some("value") => 1,
        Some(_) => return Err(fault("dictsort sorts by key or by value")),
    };
    let Value::Dict(dict) = value else { return Err(value.is_not("a mapping")) };
    let key = Key::for_comparing(Some(Value::Int(side)), case_sensitive);
    let reverse = is_reversed(reverse)?;
    with_items(Value::list(dict.items()), |pairs| sorted(pairs, |pair| key.of(pair), reverse))
}

pub fn groupby(value: &Value, arguments: Arguments) -> Result<Value> {
    let [attribute, default, case_sensitive] =
        arguments.bind(["attribute", "default", "case_sensitive"])?;
    let (attribute, default) = (given(Some(required(attribute)?)), given(default));
    let label = Key { attribute: attribute.clone(), default: default.clone(), ignores_case: false };
    let key = Key { default, ..Key::for_comparing(attribute, case_sensitive) };
    let ordered = with_items(Ok(value.clone()), |items| sorted(items, |item| key.of(item), false));
    with_items(ordered, |mut rest| {
        let mut next_group = || -> Result<Option<Value>> {
            let Some(first) = rest.first() else { return Ok(None) };
            let (shared, mut count) = (key.of(first)?, 1);
            while count < rest.len() && compare::equal(&shared, &key.of(&rest[count])?)? {
                count += 1;
            }
            let members = Value::list(rest[..count].iter().cloned().map(Ok));
            rest = &rest[count..];
            Value::seq(SeqKind::Group, [label.of(first), members]).map(Some)
        };
        Value::list(std::iter::from_fn(|| next_group().transpose()))
    })
}
