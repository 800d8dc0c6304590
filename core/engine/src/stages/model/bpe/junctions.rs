//! Which neighbouring bytes some merge could join.
//!
//! Every merge joins the end of its left part to the start of its right part. Where two bytes of a
//! word are the ends of no merge, nothing ever crosses between them, so the two sides can be
//! merged on their own. Answers err only towards "could".

use bytemuck::{Pod, Zeroable};

use crate::stages::model::Spelling;
use crate::tables::{Reader, Stored, Writer};

/// How soon a merge comes, coarsely: higher is sooner, and zero is never. It takes nine bits.
pub type Urgency = u16;

/// The urgency of a rank. It is finest for the first merges, which make the common characters.
pub fn urgency(rank: u32) -> Urgency {
    511 - (rank.isqrt() / 2).min(509) as Urgency
}

/// One end of a token.
#[derive(Clone, Copy)]
pub struct Edge {
    /// The outermost byte.
    byte: u8,
    /// Whether the token holds all of the outermost character.
    is_whole: bool,
}

impl Edge {
    /// Both ends of a token that is not empty.
    pub fn both(token: &[u8]) -> Option<[Self; 2]> {
        let (&first, &last) = token.first().zip(token.last())?;
        if (first | last).is_ascii() {
            return Some([first, last].map(|byte| Self { byte, is_whole: true }));
        }
        // A character has four bytes at most.
        let reach = token.len().min(4);
        let head = token[..reach].utf8_chunks().next()?;
        let tail = token[token.len() - reach..].utf8_chunks().last()?;
        Some([
            Self { byte: first, is_whole: !head.valid().is_empty() },
            Self { byte: last, is_whole: tail.invalid().is_empty() },
        ])
    }
}

/// The first merges across one pair of bytes that take only part of the character on one side.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Crossing {
    pub part_of_left: Urgency,
    pub part_of_right: Urgency,
}

impl Crossing {
    /// Whether any merge joins the two bytes.
    #[inline(always)]
    pub fn exists(self) -> bool {
        self.part_of_left != 0
    }
}

/// The junctions of one model's merges.
pub struct Junctions {
    crossings: Box<[[Crossing; 256]; 256]>,
    /// [`Crossing::exists`] again, small enough to ask at every word.
    joined: Box<[[u32; 8]; 256]>,
}

impl Junctions {
    /// From each merge's rank, the end of its left part and the start of its right part.
    pub fn new(merges: impl Iterator<Item = (u32, Edge, Edge)>) -> Self {
        let mut this = Self { crossings: bytemuck::zeroed_box(), joined: bytemuck::zeroed_box() };
        for (rank, left, right) in merges {
            // One is below every merge's urgency, and still marks the crossing.
            let of = |edge: Edge| if edge.is_whole { 1 } else { urgency(rank) };
            let (row, column) = (usize::from(left.byte), usize::from(right.byte));
            let crossing = &mut this.crossings[row][column];
            crossing.part_of_left = crossing.part_of_left.max(of(left));
            crossing.part_of_right = crossing.part_of_right.max(of(right));
            this.joined[row][column / 32] |= 1 << (column % 32);
        }
        this
    }

    /// For a model that joins two bytes only where one of `tokens` has them side by side.
    pub fn within<'a>(tokens: impl Iterator<Item = &'a str>, spelling: Spelling) -> Self {
        let (mut this, mut text) = (Self::new(std::iter::empty()), Vec::new());
        for token in tokens {
            spelling.unspell(token, &mut text);
            for pair in text.windows(2) {
                this.joined[usize::from(pair[0])][usize::from(pair[1] / 32)] |= 1 << (pair[1] % 32);
            }
        }
        this
    }

    /// For a character that ends with `left` and one that starts with `right`.
    #[inline(always)]
    pub fn crossing(&self, left: u8, right: u8) -> Crossing {
        self.crossings[usize::from(left)][usize::from(right)]
    }

    /// Whether a merge could join a character that ends with `left` to one that starts with `right`.
    #[inline(always)]
    pub fn may_join_bytes(&self, left: u8, right: u8) -> bool {
        self.joined[usize::from(left)][usize::from(right / 32)] >> (right % 32) & 1 != 0
    }
}

/// Few pairs of bytes have a crossing, so a file lists those.
impl Stored for Junctions {
    fn write(&self, out: &mut Writer) {
        let crossings = self.crossings.as_flattened().iter().copied().zip(0..=u16::MAX);
        let (crossings, pairs): (Vec<_>, Vec<_>) = crossings.filter(|(it, _)| it.exists()).unzip();
        out.array(&pairs);
        out.array(&crossings);
        out.value(&*self.joined);
    }

    fn read(input: &mut Reader) -> Option<Self> {
        let mut this = Self::new(std::iter::empty());
        for (&pair, &crossing) in input.array::<u16>()?.iter().zip(&*input.array()?) {
            this.crossings.as_flattened_mut()[usize::from(pair)] = crossing;
        }
        *this.joined = input.value()?;
        Some(this)
    }
}
