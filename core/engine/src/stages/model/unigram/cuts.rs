//! Where a word can be taken apart, so that its atoms can be cached on their own.
//!
//! Every path goes through a place that no token spans. But the sums after it start from another
//! number than they would in a word of their own, so they round otherwise, and that decides ties.
//! So an atom's tokens count only if they win by more than rounding could change.

use crate::spec;
use crate::stages::model::Spelling;
use crate::tables::{Reader, Stored, Writer};

/// The longest word that is taken apart, in bytes.
pub const LONGEST: usize = 255;
const LARGEST_SCORE: f64 = 1e3;
/// Within those two limits, rounding moves a sum by less than a hundredth of this.
pub const MARGIN: f64 = 1e-5;

/// For each pair of ASCII bytes, whether a word can be cut between them.
pub struct Cuts(Box<[[bool; 128]; 128]>);

impl Cuts {
    /// `None` for a model whose words must stay whole. It `takes` only some ids from text.
    pub fn new(
        spec: &spec::Unigram,
        spelling: Spelling,
        takes: impl Fn(u32) -> bool,
    ) -> Option<Self> {
        let unknown = spec.vocab.token(spec.unk_id?)?.as_bytes();
        let is_plain = spelling != Spelling::Bytes && spec.alpha.unwrap_or(0.0) == 0.0;
        if !is_plain || !spec.scores.iter().all(|score| score.abs() <= LARGEST_SCORE) {
            return None;
        }
        // Unknown characters fuse, so one side has to be a known one. A space may be a marker.
        let known: [bool; 128] = std::array::from_fn(|byte| {
            let c = char::from(byte as u8);
            c.is_ascii_graphic() && spec.vocab.id(c.encode_utf8(&mut [0; 4])).is_some_and(&takes)
        });
        let mut cuts: Box<[[bool; 128]; 128]> = bytemuck::zeroed_box();
        for (left, right) in (0..128).flat_map(|left| (0..128).map(move |right| (left, right))) {
            cuts[left][right] = (known[left] || known[right]) && ![left, right].contains(&0x20);
        }
        for pair in spec.vocab.iter().flat_map(|(token, _)| token.as_bytes().windows(2)) {
            if pair.is_ascii() {
                cuts[usize::from(pair[0])][usize::from(pair[1])] = false;
            }
        }
        // They also fuse with the unknown token itself, where the text spells it.
        cuts[usize::from(*unknown.last()? % 128)].fill(false);
        cuts.iter_mut().for_each(|row| row[usize::from(unknown[0] % 128)] = false);
        Some(Self(cuts))
    }

    #[inline(always)]
    pub fn is_between(&self, left: u8, right: u8) -> bool {
        self.0[usize::from(left % 128)][usize::from(right % 128)]
    }
}

impl Stored for Cuts {
    fn write(&self, out: &mut Writer) {
        let bits = |row: [bool; 128]| row.iter().rfold(0, |bits, &cut| bits << 1 | u128::from(cut));
        out.value(&self.0.map(bits));
    }

    fn read(input: &mut Reader) -> Option<Self> {
        let row = |bits: u128| std::array::from_fn(|right| bits >> right & 1 != 0);
        Some(Self(input.value::<[u128; 128]>()?.map(row).into()))
    }
}
