//! Which neighbouring characters some merge could join.
//!
//! Every merge joins the end of its left part to the start of its right part. Where two characters
//! of a word are the ends of no merge, nothing ever crosses between them, so the two sides can be
//! merged on their own. That turns a long run of Chinese into many short rows. Answers err only
//! towards "could".

/// Some merge joins whole characters that end and start with these bytes.
const WHOLE: u8 = 1;
/// Some merge joins these bytes, and its left part is less than a character.
pub const PART_OF_LEFT: u8 = 1 << 1;
/// Some merge joins these bytes, and its right part is less than a character.
pub const PART_OF_RIGHT: u8 = 1 << 2;

const PAIR_BITS: u32 = 21;

/// One end of a token.
#[derive(Clone, Copy)]
pub struct Edge {
    /// The outermost byte.
    pub byte: u8,
    /// The outermost character, if the token holds all of it.
    pub char: Option<char>,
}

impl Edge {
    pub fn start(token: &[u8]) -> Option<Self> {
        let char = token.utf8_chunks().next()?.valid().chars().next();
        Some(Self { byte: token[0], char })
    }

    pub fn end(token: &[u8]) -> Option<Self> {
        let chunk = token.utf8_chunks().last()?;
        let char = chunk.valid().chars().next_back().filter(|_| chunk.invalid().is_empty());
        Some(Self { byte: *token.last()?, char })
    }
}

/// The junctions of one model's merges.
pub struct Junctions {
    by_bytes: Box<[[u8; 256]; 256]>,
    /// A hashed set of pairs of characters.
    by_chars: Box<[u64; 1 << (PAIR_BITS - 6)]>,
}

#[inline(always)]
fn pair_bit(left: char, right: char) -> (usize, u64) {
    let hash = (u64::from(left) << 21 | u64::from(right)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    let bit = hash >> (64 - PAIR_BITS);
    (bit as usize / 64, 1 << (bit % 64))
}

impl Junctions {
    /// From the end of each merge's left part and the start of its right part.
    pub fn new(merges: impl Iterator<Item = (Edge, Edge)>) -> Self {
        let mut this = Self { by_bytes: bytemuck::zeroed_box(), by_chars: bytemuck::zeroed_box() };
        for (left, right) in merges {
            this.by_bytes[usize::from(left.byte)][usize::from(right.byte)] |=
                match (left.char, right.char) {
                    (Some(left), Some(right)) => {
                        let (word, bit) = pair_bit(left, right);
                        this.by_chars[word] |= bit;
                        WHOLE
                    }
                    (None, Some(_)) => PART_OF_LEFT,
                    (Some(_), None) => PART_OF_RIGHT,
                    (None, None) => PART_OF_LEFT | PART_OF_RIGHT,
                };
        }
        this
    }

    /// The flags for a character that ends with `left` and one that starts with `right`.
    #[inline(always)]
    pub fn between_bytes(&self, left: u8, right: u8) -> u8 {
        self.by_bytes[usize::from(left)][usize::from(right)]
    }

    /// Whether a merge could join a character that ends with `left` to one that starts with `right`.
    #[inline(always)]
    pub fn may_join_bytes(&self, left: u8, right: u8) -> bool {
        self.between_bytes(left, right) != 0
    }

    /// Whether a merge could join two characters, given the `flags` of the bytes between them.
    #[inline(always)]
    pub fn may_join(&self, left: char, right: char, flags: u8) -> bool {
        let (word, bit) = pair_bit(left, right);
        (flags > WHOLE) | (self.by_chars[word] & bit != 0)
    }
}
