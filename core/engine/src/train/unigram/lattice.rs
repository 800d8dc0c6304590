//! All the ways to spell one word with the current pieces.

use foldhash::HashMap;

use super::{Code, Piece};

/// How much less likely than the rarest piece a character without a piece is.
const UNKNOWN_PENALTY: f64 = 10.0;

#[derive(Clone, Copy)]
struct Node {
    id: u32,
    /// The piece that ends here.
    piece: Option<u32>,
}

/// The pieces, by their characters.
pub(super) struct Trie {
    children: HashMap<(u32, Code), Node>,
    scores: Vec<f64>,
    unknown_score: f64,
}

impl Trie {
    const ROOT: u32 = 0;

    pub fn new(pieces: &[Piece]) -> Self {
        let mut children = HashMap::<_, Node>::default();
        for (index, piece) in (0..).zip(pieces) {
            let mut parent = Self::ROOT;
            for (len, &code) in (1..).zip(piece.text) {
                let id = children.len() as u32 + 1;
                let node = children.entry((parent, code)).or_insert(Node { id, piece: None });
                if len == piece.text.len() {
                    node.piece = Some(index);
                }
                parent = node.id;
            }
        }
        let scores: Vec<f64> = pieces.iter().map(|piece| piece.score).collect();
        let unknown_score = scores.iter().copied().fold(0.0, f64::min) - UNKNOWN_PENALTY;
        Self { children, scores, unknown_score }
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
    pub fn build(&mut self, word: &[Code], trie: &Trie) {
        self.edges.clear();
        self.starts.clear();
        for start in 0..word.len() {
            self.starts.push(self.edges.len());
            let mut parent = Trie::ROOT;
            for (end, &code) in (start + 1..).zip(&word[start..]) {
                let node = trie.children.get(&(parent, code));
                let piece = node.and_then(|node| node.piece).map(|piece| piece as usize);
                if piece.is_some() || end == start + 1 {
                    let score = piece.map_or(trie.unknown_score, |piece| trie.scores[piece]);
                    self.edges.push(Edge { end, piece, score });
                }
                let Some(node) = node else { break };
                parent = node.id;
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

    /// `abc` is a·b·c, ab·c or a·bc, with probabilities 0.001, 0.03 and 0.02.
    fn lattice() -> Lattice {
        let table: [(&[Code], f64); 5] =
            [(&[1], 0.1), (&[2], 0.1), (&[3], 0.1), (&[1, 2], 0.3), (&[2, 3], 0.2)];
        let pieces = table.map(|(text, chance)| Piece { text, score: chance.ln() });
        let mut lattice = Lattice::default();
        lattice.build(&[1, 2, 3], &Trie::new(&pieces));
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
