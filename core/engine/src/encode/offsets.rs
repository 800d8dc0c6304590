//! From spans of normalized text to offsets in the input.
//!
//! A token starts where the source of its first byte starts, and ends where the source of its last
//! byte ends. So part of a character takes the whole character's span.

use std::cmp::Ordering;

use super::OffsetUnit;
use crate::machine::simd::{self, Block, Kernel, WIDTH, low_bits};
use crate::stages::normalize::Layer;
use crate::text::utf8::is_continuation;

/// For 64 bytes of the input: which start a character, and how many characters come before them.
#[derive(Clone, Copy)]
struct Tally {
    starts: u64,
    before: u32,
}

/// Space that is reused from text to text.
#[derive(Default)]
pub struct Locator {
    /// `None` for ASCII, where every unit is the same.
    unit: Option<OffsetUnit>,
    in_chars: bool,
    len: u32,
    tallies: Vec<Tally>,
    /// A cursor into each layer.
    cursors: Vec<usize>,
}

impl Locator {
    /// Starts on a new input.
    pub fn start(&mut self, input: &str, unit: OffsetUnit) {
        (self.unit, self.len) = ((!input.is_ascii()).then_some(unit), input.len() as u32);
        self.in_chars = unit == OffsetUnit::Chars;
        self.cursors.clear();
        self.tallies.clear();
        if self.unit == Some(OffsetUnit::Chars) {
            simd::level().run(Count { input: input.as_bytes(), tallies: &mut self.tallies });
        }
    }

    /// Turns `spans` of the top one of `layers` into offsets.
    pub fn locate(&mut self, input: &str, layers: &[Layer], spans: &mut [[u32; 2]]) {
        self.cursors.resize(self.cursors.len().max(layers.len()), 0);
        for [start, end] in spans.iter_mut() {
            *end = (*end).max(*start + 1);
        }
        for (layer, cursor) in layers.iter().zip(&mut self.cursors).rev() {
            if !layer.is_in_step() {
                for [start, end] in spans.iter_mut() {
                    (*start, *end) =
                        (layer.source(*start, cursor), layer.source(*end - 1, cursor) + 1);
                }
            }
        }
        match self.unit {
            None => {}
            Some(OffsetUnit::Chars) => simd::level().run(Measure { tallies: &self.tallies, spans }),
            Some(OffsetUnit::Bytes) => {
                let inside = |at: u32| {
                    input.as_bytes().get(at as usize).is_some_and(|&b| is_continuation(b))
                };
                for [start, end] in spans {
                    *start -= (0..3).take_while(|back| inside(*start - back)).count() as u32;
                    *end += (0..3).take_while(|ahead| inside(*end + ahead)).count() as u32;
                }
            }
        }
    }

    /// The offsets of a span of the input, given in bytes.
    ///
    /// Byte fallback spells out a BPE model's affixes too, which makes spans that split a character
    /// or pass the input's end. Those come out as they do in the reference.
    pub fn measure(&self, [start, end]: [u32; 2]) -> [u32; 2] {
        if !self.in_chars || start >= self.len {
            return [start, end];
        }
        let char_at = |at| self.unit.map_or(at, |_| chars_before(&self.tallies, at + 1) - 1);
        let end = match end.cmp(&self.len) {
            Ordering::Less => char_at(end),
            Ordering::Equal => char_at(end - 1) + 1,
            Ordering::Greater => char_at(start) + 2,
        };
        [char_at(start), end]
    }

    /// The memory that it holds.
    pub fn bytes(&self) -> usize {
        self.tallies.capacity() * size_of::<Tally>()
    }
}

/// How many characters start before byte `at`.
#[inline(always)]
fn chars_before(tallies: &[Tally], at: u32) -> u32 {
    let tally = tallies[at as usize / WIDTH];
    tally.before + (tally.starts & low_bits(at as usize % WIDTH)).count_ones()
}

struct Count<'a> {
    input: &'a [u8],
    tallies: &'a mut Vec<Tally>,
}

impl Kernel for Count<'_> {
    type Output = ();

    #[inline(always)]
    fn run<B: Block>(self) {
        let mut before = 0;
        for at in (0..=self.input.len()).step_by(WIDTH) {
            let starts = !B::load_at(self.input, at).between(0x80, 0xBF);
            self.tallies.push(Tally { starts, before });
            before += starts.count_ones();
        }
    }
}

/// A kernel only for the sake of the instruction that counts bits.
struct Measure<'a> {
    tallies: &'a [Tally],
    spans: &'a mut [[u32; 2]],
}

impl Kernel for Measure<'_> {
    type Output = ();

    #[inline(always)]
    fn run<B: Block>(self) {
        for [start, end] in self.spans {
            (*start, *end) =
                (chars_before(self.tallies, *start + 1) - 1, chars_before(self.tallies, *end));
        }
    }
}
