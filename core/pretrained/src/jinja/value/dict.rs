//! Python's `dict`: in the order of insertion, with `1`, `1.0` and `true` as one key.

use std::hash::{Hash, Hasher};

use indexmap::{Equivalent, IndexMap};

use super::{OVERHEAD, Origin, SeqKind, Value, compare, depth_around};
use crate::Result;
use crate::jinja::budget::{self, Held};
use crate::jinja::{fault, unsupported};

/// What an entry takes: its key, its value, and its place in the table.
const ENTRY_BYTES: usize = 3 * size_of::<Value>();

/// A mapping.
#[derive(Default)]
pub struct Dict {
    entries: IndexMap<Key, Value, foldhash::fast::RandomState>,
    pub(super) depth: usize,
    /// For a message of the conversation, the flag of its turn.
    pub turn: Option<Origin>,
    held: Held,
}

impl Dict {
    pub fn new(pairs: impl IntoIterator<Item = Result<(Value, Value)>>) -> Result<Self> {
        let mut dict = Self { depth: 1, ..Self::default() };
        dict.held.grow(OVERHEAD)?;
        for pair in pairs {
            let (key, value) = pair?;
            dict.insert(key, value)?;
        }
        Ok(dict)
    }

    /// Sets the value of `key`, and says whether the key is new.
    pub fn insert(&mut self, key: Value, value: Value) -> Result<bool> {
        self.depth = self.depth.max(depth_around(&value)?);
        let is_new = self.entries.insert(Key::new(key)?, value).is_none();
        self.held.grow(if is_new { ENTRY_BYTES } else { 0 })?;
        Ok(is_new)
    }

    /// Sets the value of the string key `name`.
    pub fn set_field(&mut self, name: &str, value: Value) -> Result<()> {
        match self.entries.get_mut(&Name(budget::scan(name)?)) {
            Some(slot) => {
                self.depth = self.depth.max(depth_around(&value)?);
                *slot = value;
                Ok(())
            }
            None => self.insert(Value::string(name)?, value).map(drop),
        }
    }

    pub fn get(&self, key: &Value) -> Result<Option<&Value>> {
        match key {
            Value::Str(name) => self.field(name),
            _ => Ok(self.entries.get(&Key::new(key.clone())?)),
        }
    }

    pub fn field(&self, name: &str) -> Result<Option<&Value>> {
        Ok(self.entries.get(&Name(budget::scan(name)?)))
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub(super) fn key(&self, at: usize) -> Option<&Value> {
        self.entries.get_index(at).map(|(key, _)| &key.0)
    }

    pub fn pairs(&self) -> impl Iterator<Item = (&Value, &Value)> {
        self.entries.iter().map(|(key, value)| (&key.0, value))
    }

    /// Each key with its value, as a tuple.
    pub fn items(&self) -> impl Iterator<Item = Result<Value>> {
        self.pairs().map(|(key, value)| Value::pair(key.clone(), value.clone()))
    }
}

/// A scalar or a tuple of scalars, whose hashing has been paid for.
struct Key(Value);

impl Key {
    fn new(key: Value) -> Result<Self> {
        let pay = |part: &Value| match part {
            Value::Str(text) => budget::scan(text).map(drop),
            Value::Float(number) if number.is_nan() => Err(unsupported("NaN as a key")),
            Value::Undefined | Value::None | Value::Bool(_) | Value::Int(_) | Value::Float(_) => {
                budget::spend(1)
            }
            _ => Err(fault(format!("{} cannot be a key", part.kind()))),
        };
        match &key {
            Value::Seq(seq) if seq.kind.base() == SeqKind::Tuple => {
                seq.items.iter().try_for_each(pay)?;
            }
            scalar => pay(scalar)?,
        }
        Ok(Self(key))
    }

    fn parts(&self) -> &[Value] {
        match &self.0 {
            Value::Seq(tuple) => &tuple.items,
            scalar => std::slice::from_ref(scalar),
        }
    }
}

impl Hash for Key {
    fn hash<H: Hasher>(&self, state: &mut H) {
        for part in self.parts() {
            match (part, part.as_int()) {
                (Value::Str(text), _) => Name(text).hash(state),
                (_, Some(number)) => number.hash(state),
                (&Value::Float(number), _) if (number as i128) as f64 == number => {
                    (number as i128).hash(state);
                }
                (Value::Float(number), _) => number.to_bits().hash(state),
                _ => std::mem::discriminant(part).hash(state),
            }
        }
    }
}

impl PartialEq for Key {
    fn eq(&self, other: &Self) -> bool {
        // This fails only when the steps have run out, and then so does the next thing.
        compare::equal(&self.0, &other.0).unwrap_or(false)
    }
}

impl Eq for Key {}

/// A string key, to look up without making a value of it.
#[derive(Hash)]
struct Name<'a>(&'a str);

impl Equivalent<Key> for Name<'_> {
    fn equivalent(&self, key: &Key) -> bool {
        matches!(&key.0, Value::Str(text) if **text == *self.0)
    }
}
