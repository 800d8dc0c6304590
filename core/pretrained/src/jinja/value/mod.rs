//! The values that a template computes with, which are Python's.
//!
//! Only a namespace can change, and nothing looks inside one to print, compare or drop it. So there
//! are no cycles to follow, and whatever recurses over a value stops at [`MAX_DEPTH`].

pub(super) mod access;
pub(super) mod compare;
mod dict;
pub(super) mod operators;
pub(super) mod print;
mod text;

use std::cell::RefCell;
use std::rc::Rc;

pub(super) use self::dict::Dict;
pub(super) use self::text::Writer;
pub use self::text::{Origin, Text};
use super::budget::{self, Held};
use super::functions::Function;
use super::render::ScopeId;
use super::{MAX_DEPTH, fault, unsupported};
use crate::{Error, Result};

/// What a list, a mapping or a generator takes beside its items.
const OVERHEAD: usize = 256;

/// A Python object.
#[derive(Clone, Default)]
pub enum Value {
    /// What a missing variable or field gives: false, empty, and an error to compute with.
    #[default]
    Undefined,
    None,
    Bool(bool),
    Int(i128),
    Float(f64),
    Str(Text),
    Seq(Rc<Seq>),
    Dict(Rc<Dict>),
    Generator(Rc<Generator>),
    Namespace(Rc<RefCell<Dict>>),
    /// A method that has not been called yet, with the string, list or mapping that it is of.
    Method(Rc<(Value, &'static str)>),
    Function(Function),
    /// One of the macros that a scope has defined.
    Macro(ScopeId, usize),
    /// The `loop` of the `for` that runs in a scope.
    Loop(ScopeId),
}

/// Items with a length.
pub struct Seq {
    pub kind: SeqKind,
    pub items: Vec<Value>,
    depth: usize,
    _held: Held,
}

/// The Python type of a [`Seq`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SeqKind {
    List,
    Tuple,
    /// The tuple that `groupby` gives, whose two items have names.
    Group,
    Range,
    /// A view of a mapping, with the name of its type.
    View(&'static str),
}

impl SeqKind {
    /// The type that this one compares and adds as.
    fn base(self) -> Self {
        if self == Self::Group { Self::Tuple } else { self }
    }
}

/// A pass over some items, each of which is paid for as it comes.
pub type Items = Box<dyn Iterator<Item = Result<Value>>>;

/// What `select` and its like give: true even when empty, without a length, and spent by one pass.
pub struct Generator {
    items: RefCell<Items>,
    depth: usize,
    _held: Held,
}

impl Generator {
    fn next(&self) -> Result<Option<Value>> {
        let running = |_| fault("the generator is already running");
        budget::descend(|| self.items.try_borrow_mut().map_err(running)?.next().transpose())
    }
}

impl Drop for Generator {
    /// What a generator has taken out of a namespace does not count towards its depth, so a chain
    /// of generators can be as long as memory allows.
    fn drop(&mut self) {
        budget::with_stack(|| *self.items.get_mut() = Box::new(std::iter::empty()));
    }
}

/// The depth of a container of `value`.
fn depth_around(value: &Value) -> Result<usize> {
    match value.depth() {
        depth if depth > MAX_DEPTH => {
            Err(Error::limit(format!("it nests values past the limit of {MAX_DEPTH} levels")))
        }
        depth => Ok(depth + 1),
    }
}

impl Value {
    /// A string that the template itself writes.
    pub fn string(string: &str) -> Result<Self> {
        Text::new(string, Origin::TEMPLATE).map(Self::Str)
    }

    /// A list of `items`.
    pub fn list(items: impl IntoIterator<Item = Result<Self>>) -> Result<Self> {
        Self::seq(SeqKind::List, items)
    }

    /// A tuple of `items`.
    pub fn tuple(items: impl IntoIterator<Item = Result<Self>>) -> Result<Self> {
        Self::seq(SeqKind::Tuple, items)
    }

    /// A mapping of `pairs`. Of those with one key, the last counts.
    pub fn dict(pairs: impl IntoIterator<Item = Result<(Self, Self)>>) -> Result<Self> {
        Ok(Self::Dict(Rc::new(Dict::new(pairs)?)))
    }

    /// The mapping for a message. What a loop writes for it gets the flag `turn`.
    pub fn message(
        pairs: impl IntoIterator<Item = Result<(Self, Self)>>,
        turn: Origin,
    ) -> Result<Self> {
        let mut fields = Dict::new(pairs)?;
        fields.turn = Some(turn);
        Ok(Self::Dict(Rc::new(fields)))
    }

    /// The value of a literal.
    pub(super) fn literal(value: &minijinja::Value) -> Result<Self> {
        use minijinja::value::ValueKind;
        let too_large = |_| unsupported("an integer of more than 127 bits");
        Ok(match (value.as_str(), value.kind()) {
            (Some(string), _) => Self::string(string)?,
            (_, ValueKind::Bool) => Self::Bool(value.is_true()),
            _ if value.is_integer() => Self::Int(value.clone().try_into().map_err(too_large)?),
            _ => f64::try_from(value.clone()).map_or(Self::None, Self::Float),
        })
    }

    pub(super) fn count(count: usize) -> Self {
        Self::Int(count as i128)
    }

    pub(super) fn pair(first: Self, second: Self) -> Result<Self> {
        Self::tuple([Ok(first), Ok(second)])
    }

    pub(super) fn seq(
        kind: SeqKind,
        source: impl IntoIterator<Item = Result<Self>>,
    ) -> Result<Self> {
        let (mut items, mut depth, mut held) = (Vec::new(), 1, Held::default());
        held.grow(OVERHEAD)?;
        for item in source {
            let item = item?;
            held.grow(size_of::<Self>())?;
            depth = depth.max(depth_around(&item)?);
            items.push(item);
        }
        Ok(Self::Seq(Rc::new(Seq { kind, items, depth, _held: held })))
    }

    /// A generator of `items`, which keep the values in `kept` alive.
    pub(super) fn generator<'a>(
        items: impl Iterator<Item = Result<Self>> + 'static,
        kept: impl IntoIterator<Item = &'a Self>,
    ) -> Result<Self> {
        let (mut depth, mut held) = (1, Held::default());
        for value in kept {
            held.grow(OVERHEAD)?;
            depth = depth.max(depth_around(value)?);
        }
        let items = RefCell::new(Box::new(items) as Items);
        Ok(Self::Generator(Rc::new(Generator { items, depth, _held: held })))
    }

    fn depth(&self) -> usize {
        match self {
            Self::Seq(seq) => seq.depth,
            Self::Dict(dict) => dict.depth,
            Self::Generator(generator) => generator.depth,
            Self::Method(method) => method.0.depth() + 1,
            _ => 0,
        }
    }

    /// What an error calls this kind of value.
    pub(super) fn kind(&self) -> &'static str {
        match self {
            Self::Undefined => "an undefined value",
            Self::None => "none",
            Self::Bool(_) => "a boolean",
            Self::Int(_) => "an integer",
            Self::Float(_) => "a float",
            Self::Str(_) => "a string",
            Self::Seq(seq) => match seq.kind {
                SeqKind::List => "a list",
                SeqKind::Tuple | SeqKind::Group => "a tuple",
                SeqKind::Range => "a range",
                SeqKind::View(_) => "a view of a mapping",
            },
            Self::Dict(_) => "a mapping",
            Self::Generator(_) => "a generator",
            Self::Namespace(_) => "a namespace",
            Self::Method(_) => "a method",
            Self::Function(_) => "a function",
            Self::Macro(..) => "a macro",
            Self::Loop(_) => "a loop",
        }
    }

    /// The error for a value that is not of the `wanted` kind.
    pub(super) fn is_not(&self, wanted: &str) -> Error {
        fault(format!("expected {wanted}, not {}", self.kind()))
    }

    pub(super) fn is_true(&self) -> bool {
        match self {
            Self::Undefined | Self::None => false,
            Self::Bool(flag) => *flag,
            Self::Int(number) => *number != 0,
            Self::Float(number) => *number != 0.0,
            Self::Str(text) => !text.is_empty(),
            Self::Seq(seq) => !seq.items.is_empty(),
            Self::Dict(dict) => dict.len() > 0,
            _ => true,
        }
    }

    pub(super) fn text(&self) -> Result<&Text> {
        match self {
            Self::Str(text) => Ok(text),
            _ => Err(self.is_not("a string")),
        }
    }

    /// The integer that this is. A boolean is one, as in Python.
    pub(super) fn as_int(&self) -> Option<i128> {
        match *self {
            Self::Bool(flag) => Some(flag.into()),
            Self::Int(number) => Some(number),
            _ => None,
        }
    }

    pub(super) fn as_float(&self) -> Option<f64> {
        match *self {
            Self::Float(number) => Some(number),
            _ => self.as_int().map(|number| number as f64),
        }
    }

    /// An integer that is a position or a count, and so has 64 bits at most.
    pub(super) fn index(&self) -> Result<i128> {
        let fits = |&number: &i128| i64::try_from(number).is_ok();
        self.as_int().filter(fits).ok_or_else(|| self.is_not("an integer of 64 bits"))
    }

    /// A count, of which a negative one is zero.
    pub(super) fn size(&self) -> Result<usize> {
        Ok(usize::try_from(self.index()?).unwrap_or(0))
    }

    /// Python's `len`.
    pub(super) fn length(&self) -> Result<usize> {
        match self {
            Self::Undefined => Ok(0),
            Self::Str(text) => Ok(budget::scan(text)?.chars().count()),
            Self::Seq(seq) => Ok(seq.items.len()),
            Self::Dict(dict) => Ok(dict.len()),
            _ => Err(fault(format!("{} has no length", self.kind()))),
        }
    }

    /// Python's `iter`.
    pub(super) fn iterate(&self) -> Result<Items> {
        let paid = |item: Self| budget::spend(1).map(|()| item);
        Ok(match self.clone() {
            Self::Undefined => Box::new(std::iter::empty()),
            Self::Str(text) => {
                let (text, mut at) = (text.with_markup(false), 0);
                Box::new(std::iter::from_fn(move || {
                    let start = at;
                    at += text[at..].chars().next()?.len_utf8();
                    Some(budget::spend(1).and_then(|()| text.part(&text[start..at])).map(Self::Str))
                }))
            }
            Self::Seq(seq) => {
                Box::new((0..seq.items.len()).map(move |at| paid(seq.items[at].clone())))
            }
            Self::Dict(dict) => {
                Box::new((0..).map_while(move |at| dict.key(at).cloned().map(paid)))
            }
            Self::Generator(items) => {
                Box::new(std::iter::from_fn(move || items.next().transpose()))
            }
            _ => return Err(fault(format!("{} is not iterable", self.kind()))),
        })
    }

    /// The items, of which there must be exactly `count`.
    pub(super) fn unpack(&self, count: usize) -> Result<Vec<Self>> {
        let items: Vec<Self> = self.iterate()?.take(count + 1).collect::<Result<_>>()?;
        if items.len() != count {
            return Err(fault(format!("cannot unpack {} into {count} values", self.kind())));
        }
        Ok(items)
    }
}
