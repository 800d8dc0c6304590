//! Text as bytes and characters, and tables that are keyed by them.

pub mod byte_alphabet;
pub(crate) mod char_table;
pub mod json_lines;
pub(crate) mod trie;
pub(crate) mod utf8;
