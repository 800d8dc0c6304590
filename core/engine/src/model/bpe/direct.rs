//! BPE straight from the bytes of the text, for models without affixes or dropout.
//!
//! A word is cut into rows at the [`Junctions`] that no merge crosses. In a byte-level model, a
//! character starts as one symbol rather than as its bytes wherever that cannot change the result.

use std::sync::Arc;

use super::junctions::{Edge, Junctions, PART_OF_LEFT, PART_OF_RIGHT};
use super::merge::{Symbol, merge};
use super::ranks::{NO_RANK, Ranks};
use crate::char_table::CharTable;
use crate::model::Spelling;
use crate::utf8::char_at;
use crate::{byte_alphabet, spec};

const NO_SYMBOL: u32 = 1 << 30;

pub struct Direct {
    spelling: Spelling,
    vocab: Arc<spec::Vocab>,
    pub junctions: Arc<Junctions>,
    /// The symbol for each byte that is not taken as part of a character.
    bytes: [u32; 256],
    /// The rank of each pair of ASCII bytes.
    ascii_ranks: Box<[[u32; 128]; 128]>,
    chars: CharTable,
    /// The lowest rank at which each symbol is merged into another. Byte-level models only.
    first_use: Vec<u32>,
}

impl Direct {
    /// `None` for a model that this does not suit. `fallback` has the `<0xNN>` symbols.
    pub fn new(
        spec: &spec::Bpe,
        spelling: Spelling,
        ranks: &Ranks,
        fallback: &[Option<u32>; 256],
    ) -> Option<Self> {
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

        let mut first_use = vec![NO_RANK; vocab.len()];
        for (merge, rank) in spec.merges.iter().zip(0..) {
            for part in [merge.left, merge.right] {
                first_use[part as usize] = first_use[part as usize].min(rank);
            }
        }
        // Junctions are read from the tokens' text, which says nothing about these.
        if fallback.iter().flatten().any(|&symbol| first_use[symbol as usize] != NO_RANK) {
            return None;
        }
        if spelling != Spelling::Bytes {
            first_use = Vec::new();
        }

        let mut ascii_ranks: Box<[[u32; 128]; 128]> = bytemuck::zeroed_box();
        for (row, left) in ascii_ranks.iter_mut().zip(bytes) {
            for (rank, right) in row.iter_mut().zip(bytes) {
                *rank = if left | right >= NO_SYMBOL { NO_RANK } else { ranks.rank(left, right) };
            }
        }
        let junctions = Arc::new(junctions(spec, spelling));
        let (vocab, chars) = (Arc::clone(vocab), CharTable::default());
        Some(Self { spelling, vocab, junctions, bytes, ascii_ranks, chars, first_use })
    }

    /// Whether [`encode`](Self::encode) takes every word.
    pub fn is_total(&self) -> bool {
        let occurs = |byte: usize| !matches!(byte, 0xC0 | 0xC1 | 0xF5..);
        (0..256).all(|byte| !occurs(byte) || self.bytes[byte] != NO_SYMBOL)
    }

    /// Replaces `row` with the word's final symbols. Gives up if some character has no symbol.
    pub fn encode(&self, ranks: &Ranks, word: &[u8], row: &mut Vec<Symbol>) -> Option<()> {
        row.clear();
        if word.len() <= 16 && word.is_ascii() {
            self.push_bytes(word, 0, word.len(), row)?;
            let ascii = |at: usize| usize::from(word[at] & 0x7F);
            let len = merge(ranks, row, |_, at| self.ascii_ranks[ascii(at)][ascii(at + 1)]);
            row.truncate(len);
            return Some(());
        }

        let (mut at, mut row_start, mut flags_before) = (0, 0, 0);
        let (mut c, mut end) = char_at(word, 0);
        loop {
            let next = (end < word.len()).then(|| char_at(word, end));
            let flags = next.map_or(0, |_| self.junctions.between_bytes(word[end - 1], word[end]));
            let whole = if c.is_ascii() {
                self.bytes[c as usize]
            } else if flags_before & PART_OF_RIGHT | flags & PART_OF_LEFT == 0 {
                self.chars.get(c, |c| self.whole_symbol(ranks, c).unwrap_or(NO_SYMBOL))
            } else {
                NO_SYMBOL
            };
            match whole {
                NO_SYMBOL => self.push_bytes(word, at, end, row)?,
                symbol => row.push(Symbol { symbol, end: end as u32 }),
            }
            if !next.is_some_and(|(next, _)| self.junctions.may_join(c, next, flags)) {
                let len = merge(ranks, &mut row[row_start..], |row, at| {
                    ranks.rank(row[at].symbol, row[at + 1].symbol)
                });
                row_start += len;
                row.truncate(row_start);
            }
            let Some(next) = next else { return Some(()) };
            (at, (c, end), flags_before) = (end, next, flags);
        }
    }

    #[inline(always)]
    fn push_bytes(
        &self,
        word: &[u8],
        start: usize,
        end: usize,
        row: &mut Vec<Symbol>,
    ) -> Option<()> {
        let mut all = 0;
        row.extend((start..end).map(|at| {
            let symbol = self.bytes[usize::from(word[at])];
            all |= symbol;
            Symbol { symbol, end: at as u32 + 1 }
        }));
        (all < NO_SYMBOL).then_some(())
    }

    /// The one symbol that `c` can start as. In a byte-level model its bytes must merge into it
    /// before any merge could use it, so that having it early changes nothing.
    fn whole_symbol(&self, ranks: &Ranks, c: char) -> Option<u32> {
        let text = &mut [0; 4];
        let text = c.encode_utf8(text);
        if self.spelling != Spelling::Bytes {
            return self.vocab.position(text);
        }
        let mut row = Vec::new();
        self.push_bytes(text.as_bytes(), 0, text.len(), &mut row)?;
        let mut last_rank = 0;
        while row.len() > 1 {
            let pairs = row.windows(2).map(|pair| ranks.rank(pair[0].symbol, pair[1].symbol));
            let (rank, at) = pairs.zip(0..).min().filter(|best| best.0 != NO_RANK)?;
            row.remove(at);
            row[at].symbol = ranks.result(rank);
            last_rank = last_rank.max(rank);
        }
        Some(row[0].symbol).filter(|&symbol| last_rank < self.first_use[symbol as usize])
    }
}

fn junctions(spec: &spec::Bpe, spelling: Spelling) -> Junctions {
    let mut text = Vec::new();
    let edges = spec.vocab.iter().map(|(token, _)| {
        // Only the ends matter. A token that the text cannot hold may have any.
        let unspell = |c, text: &mut Vec<u8>| match spelling {
            Spelling::Bytes => text.push(byte_alphabet::byte_of(c).unwrap_or(0xFF)),
            Spelling::Spaces(marker) if c == marker => text.push(b' '),
            _ => text.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes()),
        };
        let reach = if spelling == Spelling::Bytes { 4 } else { 1 };
        text.clear();
        token.chars().take(reach).for_each(|c| unspell(c, &mut text));
        let start = Edge::start(&text);
        text.clear();
        let tail = token.char_indices().rev().take(reach).last().map_or(0, |(at, _)| at);
        token[tail..].chars().for_each(|c| unspell(c, &mut text));
        start.zip(Edge::end(&text))
    });
    let edges: Vec<_> = edges.collect();
    let ends =
        |merge: &spec::Merge| Some((edges[merge.left as usize]?.1, edges[merge.right as usize]?.0));
    Junctions::new(spec.merges.iter().filter_map(ends))
}
