//! Text as bytes and characters, and tables that are keyed by them.

pub mod byte_alphabet;
pub(crate) mod char_table;
pub mod json_lines;
pub(crate) mod trie;
pub(crate) mod utf8;

/// What offsets count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OffsetUnit {
    /// Bytes of UTF-8. Offsets always fall between characters.
    Bytes,
    /// Code points, as Python indexes a string.
    #[default]
    Chars,
}
