//! Lays a list of inputs out as a `tl_batch`, which points at their text and copies none.

use tokenloom_engine::machine::allocation;

use super::calls::or_decline;
use super::object::{Object, Outcome, Owned, Python};
use crate::c::{Batch, Str, TL_NONE};

/// Each input is a text.
const TEXTS: u32 = 0;
/// Each input is a list of words, or a pair of such lists. Otherwise it is a text or a pair.
const WORDS: u32 = 2;
/// What a string costs beyond its length, in characters.
const STRING_COST: usize = 16;
/// About the memory that a slab takes for a pair, in buffers that grow by doubling.
const BYTES_PER_INPUT: usize = 128;

/// Some consecutive inputs.
#[derive(Default)]
pub struct Slab {
    pub count: usize,
    /// The work that it stands for, in characters.
    pub size: usize,
    strings: Vec<Str>,
    forms: Vec<u8>,
    /// Empty while each input is one text.
    shape: Vec<u32>,
    pre_split: bool,
    /// The objects that `strings` point into.
    held: Vec<Owned>,
}

impl Slab {
    /// Takes inputs from `start` on, until their size passes `most`. `None` unless each is made of
    /// `str`, `list` and `tuple` as `layout` says.
    pub fn gather(
        py: Python,
        list: Object,
        start: usize,
        most: usize,
        layout: u32,
    ) -> Option<Self> {
        let mut slab = Self { pre_split: layout == WORDS, ..Self::default() };
        for input in py.items(list, start)? {
            slab.push_input(py, input?, layout)?;
            slab.count += 1;
            if slab.size > most {
                break;
            }
        }
        Some(slab)
    }

    #[inline]
    fn push_input(&mut self, py: Python, input: Owned, layout: u32) -> Option<()> {
        let is_pair = layout != TEXTS
            && py.items(input.borrow(), 0).is_some_and(|mut parts| {
                let is_words = |part: Owned| py.is_sequence(part.borrow());
                parts.len() == 2
                    && (!self.pre_split || parts.next().flatten().is_some_and(is_words))
            });
        let lengths = if is_pair {
            let mut parts = py.items(input.borrow(), 0)?;
            [self.push_sequence(py, parts.next()??)?, self.push_sequence(py, parts.next()??)?]
        } else {
            [self.push_sequence(py, input)?, TL_NONE]
        };
        if is_pair || self.pre_split || !self.shape.is_empty() {
            let earlier = 2 * self.count - self.shape.len();
            self.shape.extend([1, TL_NONE].into_iter().cycle().take(earlier).chain(lengths));
        }
        Some(())
    }

    /// Returns the number of strings in the sequence.
    #[inline]
    fn push_sequence(&mut self, py: Python, sequence: Owned) -> Option<u32> {
        if !self.pre_split {
            return self.push_string(py, sequence).map(|()| 1);
        }
        let mut words = py.items(sequence.borrow(), 0)?;
        let count = u32::try_from(words.len()).ok().filter(|&count| count != TL_NONE)?;
        self.size += STRING_COST;
        words.try_for_each(|word| self.push_string(py, word?)).map(|()| count)
    }

    #[inline]
    fn push_string(&mut self, py: Python, text: Owned) -> Option<()> {
        let (string, form) = py.to_stored(text.borrow())?;
        self.size += string.len + STRING_COST;
        self.strings.push(string);
        self.forms.push(form);
        self.held.push(text);
        Some(())
    }

    /// Valid for as long as the slab lives.
    pub fn as_batch(&self) -> Batch {
        Batch::of_strings(self.count, &self.strings, &self.forms, &self.shape, self.pre_split)
    }
}

/// A [`Slab`] for the C ABI: its count and size; its strings, forms and shape as `bytes`; and a
/// list that keeps the text alive. `None` if an input cannot be read.
pub fn describe_slab(py: Python, [list, start, most, layout]: [Object; 4]) -> Outcome {
    let [start, most] = [start, most].map(|number| py.to_i64(number).unwrap_or(0) as usize);
    let layout = or_decline!(py, py.to_u32(layout));
    let count = py.items(list, start).map_or(0, |items| items.len().min(most / STRING_COST));
    py.attempt(|| Ok(allocation::check(count.saturating_mul(BYTES_PER_INPUT))?))?;
    let slab = or_decline!(py, Slab::gather(py, list, start, most, layout));
    py.tuple([
        py.int(slab.count)?,
        py.int(slab.size)?,
        py.bytes(&slab.strings)?,
        py.bytes(&slab.forms)?,
        py.bytes(&slab.shape)?,
        py.list(slab.held.into_iter().map(Ok))?,
    ])
}
