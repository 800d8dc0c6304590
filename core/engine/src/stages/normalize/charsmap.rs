//! SentencePiece's character map: a trie of the texts to replace, and their replacements.
//!
//! ```text
//! │ the trie's size in bytes: u32 │ the trie, as a double array of u32 │ texts, each ending in 0 │
//! ```
//!
//! A node's children lie at its *base*, each at the index `base ^ label`. The file is not trusted:
//! a step out of the array, or to a text that is not there, is no match.

use base64::Engine as _;
use base64::engine::{DecodePaddingMode, GeneralPurpose, general_purpose::PAD};

use crate::text::utf8::is_continuation;
use crate::{Error, Result, limits};

/// Far above any real rule. It ends the walks in a trie that has a cycle.
const LONGEST_RULE: usize = 256;

/// One cell of the array: an edge, or where a replacement starts.
#[derive(Clone, Copy)]
struct Unit(u32);

impl Unit {
    /// No byte, unless the cell is an edge.
    fn label(self) -> u32 {
        self.0 & (1 << 31 | 0xFF)
    }

    /// The base of the node that the edge at `index` leads to.
    fn base(self, index: usize) -> usize {
        index ^ ((self.0 >> 10) << (self.0 >> 6 & 8)) as usize
    }

    /// Whether a rule ends with this edge. The cell at the next base then has its replacement.
    fn ends_rule(self) -> bool {
        self.0 >> 8 & 1 != 0
    }

    fn replacement(self) -> usize {
        (self.0 & !(1 << 31)) as usize
    }
}

pub struct Charsmap {
    units: Box<[Unit]>,
    root: usize,
    replacements: String,
}

/// The checked bytes of a map that is given in base64, and where in them its texts start.
pub fn decode(encoded: &str) -> Result<(Vec<u8>, usize)> {
    let config = PAD.with_decode_padding_mode(DecodePaddingMode::Indifferent);
    let decoded = GeneralPurpose::new(&base64::alphabet::STANDARD, config).decode(encoded);
    let bytes = decoded.map_err(|error| fault(&format!("is not valid base64: {error}")))?;
    let (size, rest) =
        bytes.split_first_chunk().ok_or_else(|| fault("is too short to hold a table"))?;
    let size = u32::from_le_bytes(*size) as usize;
    if size < 4 || size > rest.len() {
        return Err(fault(&format!("declares a {size}-byte table but holds {} bytes", rest.len())));
    }
    let texts_start = 4 + size - size % 4;
    let texts = str::from_utf8(&bytes[texts_start..])
        .map_err(|_| fault("has replacements that are not UTF-8"))?;
    limits::check_inserted(texts.split('\0').map(str::len).max().unwrap_or(0))?;
    Ok((bytes, texts_start))
}

fn fault(why: &str) -> Error {
    Error::Format(format!("precompiled_charsmap {why}"))
}

impl Charsmap {
    pub fn new(encoded: &str) -> Result<Self> {
        let (bytes, texts_start) = decode(encoded)?;
        let cells = bytes[4..texts_start].as_chunks().0.iter();
        let units: Box<[Unit]> = cells.map(|&cell| Unit(u32::from_le_bytes(cell))).collect();
        let replacements = String::from_utf8_lossy(&bytes[texts_start..]).into_owned();
        Ok(Self { root: units[0].base(0), units, replacements })
    }

    /// The length of the longest rule that `text` starts with, and its replacement.
    #[inline(always)]
    pub fn longest(&self, text: &[u8]) -> Option<(usize, &str)> {
        let (mut base, mut len, mut longest) = (self.root, 0, None);
        while len < text.len().min(LONGEST_RULE)
            && let Some((edge, next)) = self.step(base, text[len])
        {
            (base, len) = (next, len + 1);
            longest = if edge.ends_rule() { Some((base, len)) } else { longest };
        }
        let (base, len) = longest?;
        let rest = self.replacements.get(self.units.get(base)?.replacement()..)?;
        let end = rest.bytes().position(|byte| byte == 0).unwrap_or(rest.len());
        text.get(len).is_none_or(|&next| !is_continuation(next)).then(|| (len, &rest[..end]))
    }

    /// Whether some rule is `text`, or starts with it.
    pub fn has_prefix(&self, text: &[u8]) -> bool {
        let step = |base, &byte| self.step(base, byte).map(|(_, next)| next);
        text.len() <= LONGEST_RULE && text.iter().try_fold(self.root, step).is_some()
    }

    /// For each byte, whether a rule has it after its first.
    pub fn inner_bytes(&self) -> [bool; 256] {
        // The edges of each base, as a linked list. Probing every label would take far longer.
        let mut first = vec![None; self.units.len()];
        let mut next = vec![None; self.units.len()];
        for (index, unit) in self.units.iter().enumerate() {
            if let Some(list) = first.get_mut(index ^ unit.label() as usize) {
                next[index] = list.replace(index);
            }
        }
        let (mut inner, mut nodes) = ([false; 256], vec![(self.root, false)]);
        while let Some((base, is_inner)) = nodes.pop() {
            let list = first.get_mut(base).and_then(Option::take);
            for index in std::iter::successors(list, |&index| next[index]) {
                let edge = self.units[index];
                inner[edge.label() as usize % 256] |= is_inner;
                nodes.push((edge.base(index), true));
            }
        }
        inner
    }

    /// The edge for `byte` of the node at `base`, and the base that it leads to.
    #[inline(always)]
    fn step(&self, base: usize, byte: u8) -> Option<(Unit, usize)> {
        let index = base ^ usize::from(byte);
        let edge = *self.units.get(index)?;
        (edge.label() == u32::from(byte)).then_some((edge, edge.base(index)))
    }
}
