//! Rows of symbols straight from the bytes of the text, for models without affixes or dropout.
//!
//! A word is cut into rows at the [`Junctions`] that no merge crosses. In a byte-level model, a
//! character starts as one symbol rather than as its bytes wherever that cannot change the result.
//! One that has a cut on both sides comes out the same every time, and is merged only once.

use std::sync::Arc;

use super::chain::{ASK, CUT};
use super::junctions::{Crossing, Edge, Junctions, Urgency, urgency};
use super::ranks::{NO_RANK, Pair, Ranks, SYMBOL_BITS};
use super::rows::Room;
use crate::stages::model::Spelling;
use crate::tables::{Table, Tables};
use crate::text::byte_alphabet;
use crate::text::char_table::CharTable;
use crate::text::utf8::char_at;
use crate::{Result, spec};

const NO_SYMBOL: u32 = 1 << 30;

/// What a character of up to three bytes becomes by itself: which two of them merge, if any, and
/// into what. It is zero for any other character.
#[derive(Clone, Copy)]
struct Alone(u32);

impl Alone {
    fn new(pair_start: Option<usize>, symbol: u32) -> Self {
        Self((1 + pair_start.unwrap_or(3) as u32) << SYMBOL_BITS | symbol)
    }

    /// The pair's place in the character, which may lie past its end, and its symbol.
    #[inline(always)]
    fn pair(self) -> Option<(usize, u32)> {
        let start = (self.0 >> SYMBOL_BITS).checked_sub(1)?;
        Some((start as usize, self.0 % (1 << SYMBOL_BITS)))
    }
}

pub struct Direct {
    spelling: Spelling,
    vocab: Arc<spec::Vocab>,
    pub junctions: Arc<Junctions>,
    /// The symbol for each byte that is not taken as part of a character.
    bytes: [u32; 256],
    /// The rank of each pair of ASCII bytes.
    ascii_ranks: Box<[[u32; 128]; 128]>,
    /// Each character's [`whole_symbol`](Self::whole_symbol), and its [`Alone`].
    chars: CharTable,
    alone: CharTable,
    /// The lowest rank at which each symbol is merged into another. Byte-level models only.
    first_use: Table<u32>,
}

impl Direct {
    /// `None` for a model that this does not suit. `fallback` has the `<0xNN>` symbols.
    pub fn new(
        spec: &spec::Bpe,
        spelling: Spelling,
        ranks: &Ranks,
        fallback: &[Option<u32>; 256],
        tables: &mut Tables,
    ) -> Result<Option<Self>> {
        let vocab = &spec.vocab;
        let symbol_of = |c: char| vocab.position(c.encode_utf8(&mut [0; 4]));
        let bytes: [u32; 256] = std::array::from_fn(|index| {
            let symbol = match (spelling, index as u8) {
                (Spelling::Bytes, byte) => symbol_of(byte_alphabet::char_of(byte)),
                (Spelling::Spaces(marker), b' ') => symbol_of(marker),
                (_, byte @ 0..0x80) => symbol_of(byte.into()).or(fallback[index]),
                _ => fallback[index],
            };
            symbol.unwrap_or(NO_SYMBOL)
        });

        let needed = if spelling == Spelling::Bytes { vocab.len() } else { 0 };
        let build = |_| {
            let uses = first_uses(spec);
            // Junctions are read from the tokens' text, which says nothing about these.
            let suits = fallback.iter().flatten().all(|&symbol| uses[symbol as usize] == NO_RANK);
            Ok(suits.then(|| Table::from(uses[..needed].to_vec())))
        };
        let first_use = tables.get(build, |uses| uses.iter().all(|uses| uses.len() == needed))?;
        let Some(first_use) = first_use else { return Ok(None) };

        let ascii_ranks = ascii_ranks(ranks, &bytes);
        let junctions = tables.get(|_| Ok(Arc::new(junctions(spec, spelling))), |_| true)?;
        let (vocab, (chars, alone)) = (Arc::clone(vocab), Default::default());
        Ok(Some(Self { spelling, vocab, junctions, bytes, ascii_ranks, chars, alone, first_use }))
    }

    /// Whether [`lay_out`](Self::lay_out) takes every word.
    pub fn is_total(&self) -> bool {
        let occurs = |byte: usize| !matches!(byte, 0xC0 | 0xC1 | 0xF5..);
        (0..256).all(|byte| !occurs(byte) || self.bytes[byte] != NO_SYMBOL)
    }

    /// Pushes at most a symbol for each byte of `word`. Gives up if some character has none.
    #[inline(always)]
    pub fn lay_out(&self, ranks: &Ranks, word: &[u8], room: &mut Room) -> Option<()> {
        let (mut at, mut before) = (0, Crossing::default());
        while let Some(&byte) = word.get(at) {
            let following = word.get(at + 1).copied();
            if (byte | following.unwrap_or(0)).is_ascii() {
                let rank = |next: u8| self.ascii_ranks[usize::from(byte)][usize::from(next)];
                at += 1;
                room.push(self.byte(byte)?, at as u32, following.map_or(CUT, rank));
                continue;
            }
            let (c, end) = char_at(word, at);
            let crossing = |&next: &u8| self.junctions.crossing(word[end - 1], next);
            let after = word.get(end).map(crossing).unwrap_or_default();
            let rank = std::hint::select_unpredictable(after.exists(), ASK, CUT);
            let whole = self.chars.get(c, |c| self.whole_symbol(ranks, c).unwrap_or(0));
            if (whole >> SYMBOL_BITS) as Urgency > before.part_of_right.max(after.part_of_left) {
                room.push(whole % (1 << SYMBOL_BITS), end as u32, rank);
            } else if !(before.exists() | after.exists())
                && let Some((start, pair)) =
                    Alone(self.alone.get(c, |c| self.alone(ranks, c))).pair()
            {
                let pair_start = at + start;
                while at < end {
                    let (is_pair, single) = (at == pair_start, self.bytes[usize::from(word[at])]);
                    at += 1 + usize::from(is_pair);
                    room.push(
                        std::hint::select_unpredictable(is_pair, pair, single),
                        at as u32,
                        CUT,
                    );
                }
            } else {
                for (&byte, stop) in word[at..end].iter().zip(at + 1..) {
                    room.push(self.byte(byte)?, stop as u32, if stop < end { ASK } else { rank });
                }
            }
            (at, before) = (end, after);
        }
        Some(())
    }

    #[inline(always)]
    fn byte(&self, byte: u8) -> Option<u32> {
        Some(self.bytes[usize::from(byte)]).filter(|&symbol| symbol != NO_SYMBOL)
    }

    fn alone(&self, ranks: &Ranks, c: char) -> u32 {
        let symbols = c.encode_utf8(&mut [0; 4]).bytes().map(|byte| self.byte(byte)).collect();
        let Some(mut row): Option<Vec<_>> = symbols else { return 0 };
        let (start, symbol) = merge_once(ranks, &mut row).map(|(_, at)| (at, row[at])).unzip();
        let is_done = c.len_utf8() <= 3 && merge_once(ranks, &mut row).is_none();
        if is_done { Alone::new(start, symbol.unwrap_or(0)).0 } else { 0 }
    }

    /// The one symbol that `c` can start as, under the urgency of the last merge that makes it.
    /// Having it early changes nothing if its bytes merge into it before any merge could use it,
    /// and before any could take a part of it.
    fn whole_symbol(&self, ranks: &Ranks, c: char) -> Option<u32> {
        let text = &mut [0; 4];
        let text = c.encode_utf8(text);
        let made_at = |rank, symbol| u32::from(urgency(rank)) << SYMBOL_BITS | symbol;
        if c.is_ascii() {
            return self.byte(c as u8).map(|symbol| made_at(0, symbol));
        } else if self.spelling != Spelling::Bytes {
            return self.vocab.position(text).map(|symbol| made_at(0, symbol));
        }
        let mut row = text.bytes().map(|byte| self.byte(byte)).collect::<Option<Vec<_>>>()?;
        let mut last_rank = 0;
        while row.len() > 1 {
            last_rank = last_rank.max(merge_once(ranks, &mut row)?.0);
        }
        (last_rank < self.first_use[row[0] as usize]).then(|| made_at(last_rank, row[0]))
    }
}

/// `bytes` has the symbol of each.
fn ascii_ranks(ranks: &Ranks, bytes: &[u32; 256]) -> Box<[[u32; 128]; 128]> {
    let mut table: Box<[[u32; 128]; 128]> = bytemuck::zeroed_box();
    let mut probes = Vec::with_capacity(128);
    for (row, &left) in table.iter_mut().zip(bytes) {
        row.fill(NO_RANK);
        // A row's look-ups wait for memory together.
        let known = bytes[..128].iter().enumerate().filter(|&(_, right)| left | right < NO_SYMBOL);
        probes.extend(known.map(|(column, &right)| (column, ranks.start(Pair::new(left, right)))));
        probes.drain(..).for_each(|(column, probe)| row[column] = ranks.finish(probe));
    }
    table
}

/// Makes the next merge in a row, if it has one, and gives its rank and its place.
fn merge_once(ranks: &Ranks, row: &mut Vec<u32>) -> Option<(u32, usize)> {
    let pairs = row.windows(2).map(|pair| ranks.rank(pair[0], pair[1]));
    let (rank, at) = pairs.zip(0..).min().filter(|best| best.0 != NO_RANK)?;
    row.remove(at);
    row[at] = ranks.result(rank);
    Some((rank, at))
}

fn first_uses(spec: &spec::Bpe) -> Vec<u32> {
    let mut uses = vec![NO_RANK; spec.vocab.len()];
    for (merge, rank) in spec.merges.iter().zip(0..) {
        for part in [merge.left, merge.right] {
            uses[part as usize] = uses[part as usize].min(rank);
        }
    }
    uses
}

fn junctions(spec: &spec::Bpe, spelling: Spelling) -> Junctions {
    let mut text = Vec::new();
    let edges = spec.vocab.iter().map(|(token, _)| {
        spelling.unspell(token, &mut text);
        Edge::both(&text)
    });
    let edges: Vec<_> = edges.collect();
    let ends = |(merge, rank): (&spec::Merge, u32)| {
        Some((rank, edges[merge.left as usize]?[1], edges[merge.right as usize]?[0]))
    };
    Junctions::new(spec.merges.iter().zip(0..).filter_map(ends))
}
