//! All the ways to spell one word with the current pieces.

use std::ops::Range;

use super::seeds::Seeds;
use super::{NONE, Piece};

/// How much less likely than the rarest piece a character without a piece is.
const UNKNOWN_PENALTY: f64 = 10.0;

#[derive(Clone, Copy)]
struct Link {
    len: u32,
    /// The longest piece that is a prefix of this one, or [`NONE`].
    shorter: u32,
    score: f64,
}

/// The pieces that start at each place in the text.
pub(super) struct Index<'a> {
    seeds: &'a Seeds,
    /// By seed, the longest piece that it starts with, or [`NONE`].
    longest: Vec<u32>,
    /// By piece.
    links: Vec<Link>,
    unknown_score: f64,
}

impl<'a> Index<'a> {
    pub fn new(seeds: &'a Seeds, pieces: &[Piece]) -> Self {
        let mut longest = vec![NONE; seeds.all.len()];
        (0..).zip(pieces).for_each(|(index, piece)| longest[piece.seed] = index);
        let inherited = |longest: &[u32], seed: usize| {
            longest.get(seeds.all[seed].shorter as usize).copied().unwrap_or(NONE)
        };
        for seed in 0..longest.len() {
            if longest[seed] == NONE {
                longest[seed] = inherited(&longest, seed);
            }
        }
        let link = |&Piece { seed, score }: &Piece| {
            let len = seeds.all[seed].span.len() as u32;
            Link { len, shorter: inherited(&longest, seed), score }
        };
        let links = pieces.iter().map(link).collect();
        Self { seeds, longest, links, unknown_score: super::lowest(pieces) - UNKNOWN_PENALTY }
    }
}

/// A piece, or an unknown character, at some place in the word.
#[derive(Clone, Copy)]
struct Edge {
    end: usize,
    piece: Option<usize>,
    score: f64,
}

/// One word's edges, and room to work on them. Every place starts an edge of one character.
#[derive(Default)]
pub(super) struct Lattice {
    edges: Vec<Edge>,
    /// Those that start at place `i` are from `starts[i]` to `starts[i + 1]`.
    starts: Vec<usize>,
    by_place: Vec<f64>,
    by_edge: Vec<f64>,
    choices: Vec<usize>,
}

impl Lattice {
    /// Makes the edges of `word`, a span of the text.
    pub fn build(&mut self, word: Range<usize>, index: &Index) {
        self.edges.clear();
        self.starts.clear();
        for (start, &seed) in index.seeds.longest[word.clone()].iter().enumerate() {
            self.starts.push(self.edges.len());
            let (mut piece, mut end) = (index.longest[seed as usize] as usize, 0);
            while let Some(&Link { len, shorter, score }) = index.links.get(piece) {
                end = start + len as usize;
                if end <= word.len() {
                    self.edges.push(Edge { end, piece: Some(piece), score });
                }
                piece = shorter as usize;
            }
            if end != start + 1 {
                self.edges.push(Edge { end: start + 1, piece: None, score: index.unknown_score });
            }
        }
        self.starts.push(self.edges.len());
    }

    /// Gives `each` every edge's piece, with the chance that a random spelling takes that edge.
    pub fn expected(&mut self, mut each: impl FnMut(usize, f64)) {
        let Self { edges, starts, by_place, by_edge: shares, .. } = self;
        let len = starts.len() - 1;
        // Backwards: the log probability of the rest of the word, and each edge's share of it.
        let rest = zeroed(by_place, len + 1);
        shares.resize(edges.len(), 0.0);
        for start in (0..len).rev() {
            let range = starts[start]..starts[start + 1];
            let (edges, shares) = (&edges[range.clone()], &mut shares[range]);
            if let ([edge], [share]) = (edges, &mut *shares) {
                (*share, rest[start]) = (1.0, edge.score + rest[edge.end]);
                continue;
            }
            let through = |edge: &Edge| edge.score + rest[edge.end];
            let top = edges.iter().map(through).fold(f64::MIN, f64::max);
            shares.iter_mut().zip(edges).for_each(|(it, edge)| *it = (through(edge) - top).exp());
            let sum: f64 = shares.iter().sum();
            shares.iter_mut().for_each(|share| *share /= sum);
            rest[start] = top + sum.ln();
        }
        // Forwards: the chance of reaching each place flows along its edges in those shares.
        let reach = zeroed(by_place, len + 1);
        reach[0] = 1.0;
        for start in 0..len {
            for index in starts[start]..starts[start + 1] {
                let (edge, chance) = (edges[index], reach[start] * shares[index]);
                reach[edge.end] += chance;
                edge.piece.into_iter().for_each(|piece| each(piece, chance));
            }
        }
    }

    /// Gives `each` the pieces of the likeliest spelling that does without the piece `banned`,
    /// which must be longer than a character.
    pub fn best(&mut self, banned: Option<usize>, mut each: impl FnMut(Option<usize>)) {
        let Self { edges, starts, by_place, choices, .. } = self;
        let len = starts.len() - 1;
        let rest = zeroed(by_place, len + 1);
        choices.resize(len, 0);
        for start in (0..len).rev() {
            rest[start] = f64::MIN;
            for (index, edge) in (starts[start]..).zip(&edges[starts[start]..starts[start + 1]]) {
                let score = edge.score + rest[edge.end];
                if score > rest[start] && (banned.is_none() || edge.piece != banned) {
                    (rest[start], choices[start]) = (score, index);
                }
            }
        }
        let mut at = 0;
        while at < len {
            let edge = edges[choices[at]];
            each(edge.piece);
            at = edge.end;
        }
    }
}

fn zeroed(buffer: &mut Vec<f64>, len: usize) -> &mut [f64] {
    buffer.clear();
    buffer.resize(len, 0.0);
    buffer
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::train::unigram::seeds::tests::seeds_of;

    /// `abc` is a·b·c, ab·c or a·bc, with probabilities 0.001, 0.03 and 0.02.
    fn lattice() -> Lattice {
        let text = "abc ab bca ";
        let seeds = seeds_of(text);
        let piece = |(token, chance): (&str, f64)| {
            let seed = seeds.all.iter().position(|seed| &text[seed.span.clone()] == token);
            Piece { seed: seed.unwrap(), score: chance.ln() }
        };
        let pieces = [("a", 0.1), ("b", 0.1), ("c", 0.1), ("ab", 0.3), ("bc", 0.2)].map(piece);
        let mut lattice = Lattice::default();
        lattice.build(0..3, &Index::new(&seeds, &pieces));
        lattice
    }

    #[test]
    fn a_piece_is_expected_as_often_as_its_spellings_are_likely() {
        let mut found = [0.0; 5];
        lattice().expected(|piece, chance| found[piece] += chance);
        for (found, thousandths) in found.into_iter().zip([21.0, 1.0, 31.0, 30.0, 20.0]) {
            assert!((found - thousandths / 51.0).abs() < 1e-12);
        }
    }

    #[test]
    fn the_best_spelling_avoids_a_banned_piece() {
        for (banned, expected) in [(None, [3, 2]), (Some(3), [0, 4])] {
            let mut found = Vec::new();
            lattice().best(banned, |piece| found.extend(piece));
            assert_eq!(found, expected);
        }
    }
}
