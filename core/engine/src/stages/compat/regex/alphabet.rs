//! The groups of characters that a pattern cannot tell apart.
//!
//! An automaton steps by these symbols rather than by bytes. `\p{L}` is then one column of its
//! table, not hundreds of rows, so the table is quick to build and stays in the first-level cache.

use foldhash::HashMap;

use super::dfa::Effort;
use super::set::{CODE_POINTS, Set};
use crate::text::utf8::{char_at, char_before};

/// What lies beyond either end of the text. It is in no set.
pub const END: usize = 0;
/// The code points below this have a table.
const TABLED: u32 = 0x1_0000;

pub struct Alphabet {
    /// The symbol of each code point, up to where the last stretch starts or [`TABLED`].
    table: Vec<u16>,
    /// Where each stretch of code points starts, and its symbol.
    starts: Vec<u32>,
    symbols: Vec<u16>,
    /// A code point of each symbol.
    samples: Vec<u32>,
}

impl Alphabet {
    pub fn new(sets: &[Set], effort: &mut Effort) -> Option<Self> {
        let bounds = sets.iter().flat_map(Set::ranges).flat_map(|range| [range.start, range.end]);
        let mut starts: Vec<u32> = bounds.chain([0]).filter(|&at| at < CODE_POINTS).collect();
        starts.sort();
        starts.dedup();

        // Each set divides every group into the stretches that it has, and the rest.
        let (mut groups, mut count) = (vec![0; starts.len()], 1);
        for set in sets {
            let mut inside = HashMap::default();
            for range in set.ranges() {
                let [first, end] =
                    [range.start, range.end].map(|code| starts.partition_point(|&at| at < code));
                effort.spend(end - first)?;
                for group in &mut groups[first..end] {
                    let next = count + inside.len();
                    *group = *inside.entry(*group).or_insert(next);
                }
            }
            count += inside.len();
        }

        let (mut numbers, mut samples) = (HashMap::default(), vec![CODE_POINTS]);
        let symbols = groups.iter().zip(&starts).map(|(group, &start)| {
            let number = *numbers.entry(group).or_insert(samples.len());
            samples.extend((number == samples.len()).then_some(start));
            u16::try_from(number).ok()
        });
        let symbols: Vec<u16> = symbols.collect::<Option<_>>()?;
        let mut table = Vec::new();
        for (&end, &symbol) in starts[1..].iter().zip(&symbols) {
            table.resize(end.min(TABLED) as usize, symbol);
        }
        table.resize(table.len().max(0x80), *symbols.last()?);
        Some(Self { table, starts, symbols, samples })
    }

    /// The number of symbols, with [`END`].
    pub fn len(&self) -> usize {
        self.samples.len()
    }

    /// Whether one of the pattern's sets has the characters of `symbol`.
    pub fn is_in(&self, symbol: usize, set: &Set) -> bool {
        set.contains(self.samples[symbol])
    }

    /// The symbols of the characters of any set.
    pub fn symbols_of(&self, set: &Set) -> Vec<usize> {
        let stretches = |range: &std::ops::Range<u32>| {
            &self.symbols[self.stretch(range.start)..=self.stretch(range.end - 1)]
        };
        let mut symbols: Vec<_> = set.ranges().iter().flat_map(stretches).copied().collect();
        symbols.sort_unstable();
        symbols.dedup();
        symbols.into_iter().map(usize::from).collect()
    }

    #[inline(always)]
    pub fn symbol(&self, c: char) -> usize {
        match self.table.get(c as usize) {
            Some(&symbol) => symbol.into(),
            None => self.symbols[self.stretch(c.into())].into(),
        }
    }

    /// The symbol that starts at `at`, and where it ends.
    #[inline(always)]
    pub fn after(&self, text: &[u8], at: usize) -> (usize, usize) {
        match text.get(at) {
            Some(&byte) if byte.is_ascii() => (self.table[usize::from(byte)].into(), at + 1),
            Some(_) => {
                let (c, end) = char_at(text, at);
                (self.symbol(c), end)
            }
            None => (END, at),
        }
    }

    /// The symbol that ends at `at`, and where it starts.
    #[inline]
    pub fn before(&self, text: &[u8], at: usize) -> (usize, usize) {
        if at == 0 {
            return (END, at);
        }
        let (c, start) = char_before(text, at);
        (self.symbol(c), start)
    }

    fn stretch(&self, code: u32) -> usize {
        self.starts.partition_point(|&start| start <= code) - 1
    }
}
