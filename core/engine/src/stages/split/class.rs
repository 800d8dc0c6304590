//! The classes of characters that the grammars tell apart.

use std::sync::OnceLock;

use crate::machine::lazy::GetOrMake;
use crate::stages::compat::unicode::{self, Category};
use crate::text::char_table::CharTable;

/// A set of the flags below.
pub type Class = u32;

/// `\p{Lu}` or `\p{Lt}`.
pub const UPPER: Class = 1;
/// `\p{Ll}`.
pub const LOWER: Class = 1 << 1;
/// `\p{Lm}` or `\p{Lo}`.
pub const UNCASED: Class = 1 << 2;
/// `\p{L}`.
pub const LETTER: Class = UPPER | LOWER | UNCASED;
/// `\p{M}`.
pub const MARK: Class = 1 << 3;
/// `\p{N}`.
pub const NUMBER: Class = 1 << 4;
/// `\p{P}` or `\p{S}`.
pub const SYMBOL: Class = 1 << 5;
/// `\s`, on which all sources agree.
pub const SPACE: Class = 1 << 6;
/// `\w`.
pub const WORD: Class = 1 << 7;
/// What BERT splits off.
pub const BERT_PUNCTUATION: Class = 1 << 8;
/// What `Digits` splits off.
pub const NUMERIC: Class = 1 << 9;
/// The kana and ideographs that DeepSeek splits off.
pub const CJK: Class = 1 << 10;

/// The class of each character.
#[derive(Clone, Copy)]
pub struct Classes(&'static CharTable);

impl Classes {
    pub fn get() -> Self {
        static TABLE: OnceLock<CharTable> = OnceLock::new();
        Self(TABLE.get_or_make(CharTable::default))
    }

    #[inline(always)]
    pub fn of(self, c: impl Into<u32>) -> Class {
        self.0.get(c, classify)
    }

    /// Whether `c` has any flag of `class`.
    #[inline(always)]
    pub fn is(self, c: char, class: Class) -> bool {
        self.of(c) & class != 0
    }
}

fn classify(c: char) -> Class {
    let category = match unicode::category(c) {
        Some(Category::Upper) => UPPER,
        Some(Category::Lower) => LOWER,
        Some(Category::Uncased) => UNCASED,
        Some(Category::Mark) => MARK,
        Some(Category::Number) => NUMBER,
        Some(Category::Symbol) => SYMBOL,
        None => 0,
    };
    let flags = [
        (SPACE, c.is_whitespace()),
        (WORD, unicode::is_word(c)),
        (BERT_PUNCTUATION, unicode::is_bert_punctuation(c)),
        (NUMERIC, c.is_numeric()),
        (CJK, matches!(c, '\u{4E00}'..='\u{9FA5}' | '\u{3040}'..='\u{30FF}')),
    ];
    flags.into_iter().filter(|flag| flag.1).fold(category, |class, flag| class | flag.0)
}
