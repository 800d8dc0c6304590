//! What a rendering may spend, and how it pays.
//!
//! minijinja takes a step for each instruction, and for most of the bytes that it makes. The rest
//! is paid for here. Every value that a template makes passes through [`settle`], which keeps the
//! invariant that printing, comparing and dropping values rely on: nothing is nested past
//! [`MAX_DEPTH`] or is larger than the budget, counting shared parts each time.

use std::time::{Duration, Instant};

use minijinja::value::ValueKind;
use minijinja::{Error, ErrorKind, State, Value};

use super::operators::{Generator, Method, is_mutable};
use super::{MAX_DEPTH, MOST_BYTES, fault};

const BYTES_PER_STEP: usize = 64;
/// What an item of a list or a mapping counts for, beside its text.
const ITEM_BYTES: usize = 8;
/// What a namespace counts for, since it can still grow after the list that holds it is weighed.
const NAMESPACE_BYTES: usize = 1 << 20;
/// The most time that is charged at once, so that a process that was suspended can go on.
const LONGEST_PAUSE: Duration = Duration::from_millis(100);

/// What one rendering may spend.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    /// A step is one instruction, one item or 64 bytes made or read, or one microsecond.
    pub steps: u64,
    /// The size of any one value, and of all that is written.
    pub bytes: usize,
}

impl Budget {
    /// No budget has fewer bytes.
    pub const LEAST_BYTES: usize = 16 << 20;
}

/// What minijinja does not count.
struct Spent {
    written: usize,
    charged_until: Instant,
}

fn spent<'a>(state: &'a mut State) -> &'a mut Spent {
    state.get_or_insert_extension_with(|| Spent { written: 0, charged_until: Instant::now() })
}

fn past_limit(message: String) -> Error {
    Error::new(ErrorKind::OutOfFuel, message)
}

/// Fails if a value of this size is too large.
pub(super) fn check_size(state: &State, bytes: usize) -> Result<(), Error> {
    if bytes <= Budget::LEAST_BYTES {
        return Ok(());
    }
    let most = state.lookup(MOST_BYTES).and_then(|most| most.as_usize()).unwrap_or_default();
    if bytes <= most {
        return Ok(());
    }
    Err(past_limit(format!("it runs past the limit of {most} bytes for this conversation")))
}

/// Pays for a text before it is made.
pub(super) fn reserve(state: &State, bytes: usize) -> Result<(), Error> {
    check_size(state, bytes)?;
    state.consume_fuel((bytes / BYTES_PER_STEP) as u64)
}

/// Pays for `text`, and appends it to `out`.
pub(super) fn append(state: &State, out: &mut String, text: &str) -> Result<(), Error> {
    check_size(state, out.len() + text.len())?;
    state.consume_fuel((1 + text.len() / BYTES_PER_STEP) as u64)?;
    out.push_str(text);
    Ok(())
}

/// Counts what is written, whether to the result or into a macro's or a block's own text.
pub(super) fn count_written(state: &mut State, bytes: usize) -> Result<(), Error> {
    let spent = spent(state);
    spent.written += bytes;
    let written = spent.written;
    check_size(state, written)
}

/// Pays for the time since the last call, and hands `value` on. An ordinary instruction takes a
/// small part of a step's time, but one can also compare megabytes for the price of one step.
pub(super) fn tick(state: &mut State, value: Value) -> Result<Value, Error> {
    let since = &mut spent(state).charged_until;
    let elapsed = std::mem::replace(since, Instant::now()).elapsed();
    state.consume_fuel(elapsed.min(LONGEST_PAUSE).as_micros() as u64)?;
    Ok(value)
}

/// Makes a list of a lazy view, whose own nesting could not be seen, and pays for the value.
pub(super) fn settle(state: &mut State, value: Value) -> Result<Value, Error> {
    let is_lazy =
        value.kind() == ValueKind::Iterable && value.downcast_object_ref::<Generator>().is_none();
    let value = if is_lazy {
        let paid = |item| state.consume_fuel(1).map(|()| item);
        value.try_iter()?.map(paid).collect::<Result<Vec<_>, _>>()?.into()
    } else {
        value
    };
    check_size(state, weigh(state, &value, 0, &|| Ok(NAMESPACE_BYTES))?)?;
    tick(state, value)
}

/// Admits a value to a namespace, and pays for its size again, since it is now shared. A namespace
/// that held another could be made to hold itself.
pub(super) fn store(state: &State, value: Value) -> Result<Value, Error> {
    let refuse = || Err(fault("a namespace cannot hold a namespace or a loop"));
    reserve(state, weigh(state, &value, 0, &refuse)?)?;
    Ok(value)
}

/// Pays for each part of `value`, and gives its size in bytes. That includes what `mutable` says
/// for each namespace or loop in it.
fn weigh(
    state: &State,
    value: &Value,
    depth: usize,
    mutable: &dyn Fn() -> Result<usize, Error>,
) -> Result<usize, Error> {
    let Some(object) = value.as_object() else { return Ok(value.as_str().map_or(0, str::len)) };
    if depth > MAX_DEPTH {
        return Err(past_limit(format!("it nests values past the limit of {MAX_DEPTH} levels")));
    }
    let part = |part: &Value| {
        state.consume_fuel(1)?;
        Ok(ITEM_BYTES + weigh(state, part, depth + 1, mutable)?)
    };
    if let Some(generator) = object.downcast_ref::<Generator>() {
        generator.rest().as_slice().iter().map(part).sum()
    } else if let Some(method) = object.downcast_ref::<Method>() {
        part(&method.object)
    } else if value.kind() == ValueKind::Map {
        let pairs = object.try_iter_pairs().into_iter().flatten();
        let own = is_mutable(value).then(mutable);
        own.into_iter().chain(pairs.map(|(key, value)| Ok(part(&key)? + part(&value)?))).sum()
    } else {
        object.try_iter().into_iter().flatten().map(|item| part(&item)).sum()
    }
}
