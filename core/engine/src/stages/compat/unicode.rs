//! Facts about one character, each from the source that the reference uses for it.
//!
//! The sources follow different versions of Unicode, and models were trained on the differences.
//! These functions are slow: callers keep the answers in a `CharTable`.

use std::sync::OnceLock;

use unicode_categories::UnicodeCategories;
use unicode_normalization_alignments::char::{canonical_combining_class, decompose_compatible};
use unicode_normalization_alignments::{IsNormalized, is_nfc_quick};
use unicode_segmentation::UnicodeSegmentation;

use crate::machine::lazy::GetOrMake;

/// The general categories that split patterns name.
#[derive(Clone, Copy)]
pub enum Category {
    /// `Lu` or `Lt`.
    Upper,
    /// `Ll`.
    Lower,
    /// `Lm` or `Lo`.
    Uncased,
    /// `M`.
    Mark,
    /// `N`.
    Number,
    /// `P` or `S`.
    Symbol,
}

/// The category according to Oniguruma, which runs `Split` and `ByteLevel`.
pub fn category(c: char) -> Option<Category> {
    static PATTERNS: OnceLock<[(Category, onig::Regex); 6]> = OnceLock::new();
    let patterns = PATTERNS.get_or_make(|| {
        let patterns = [
            (Category::Uncased, r"[\p{Lm}\p{Lo}]"),
            (Category::Lower, r"\p{Ll}"),
            (Category::Upper, r"[\p{Lu}\p{Lt}]"),
            (Category::Mark, r"\p{M}"),
            (Category::Number, r"\p{N}"),
            (Category::Symbol, r"[\p{P}\p{S}]"),
        ];
        patterns.map(|(category, class)| (category, onig::Regex::new(class).expect("a class")))
    });
    let text = &mut [0; 4];
    let text = c.encode_utf8(text);
    patterns.iter().find_map(|(category, class)| class.is_match(text).then_some(*category))
}

/// `\w` according to the `regex` crate, which runs `Whitespace` and `single_word`.
pub fn is_word(c: char) -> bool {
    regex_syntax::is_word_character(c)
}

/// Punctuation according to BERT.
pub fn is_bert_punctuation(c: char) -> bool {
    c.is_ascii_punctuation() || c.is_punctuation()
}

/// Whether a normal form may reorder `c`, or compose it, with the character before.
pub fn combines_backwards(c: char) -> bool {
    let mut first = None;
    decompose_compatible(c, |part| first = first.or(Some(part)));
    [c, first.unwrap_or(c)].into_iter().any(|c| {
        canonical_combining_class(c) != 0 || is_nfc_quick([c].into_iter()) == IsNormalized::Maybe
    })
}

fn one_grapheme(chars: &[char]) -> bool {
    String::from_iter(chars).graphemes(true).nth(1).is_none()
}

/// Whether `c` may continue a grapheme that starts with an ordinary character.
pub fn extends_grapheme(c: char) -> bool {
    // Hangul vowels and finals extend syllables only.
    one_grapheme(&['a', c]) || one_grapheme(&['가', c])
}

/// Whether `c` may draw an ordinary character after it into its grapheme.
pub fn opens_grapheme(c: char) -> bool {
    let contexts: [&[char]; 6] =
        [&[c, 'a'], &[c, '\n'], &[c, '가'], &[c, '🇦'], &['©', c, '©'], &['क', c, 'क']];
    contexts.into_iter().any(one_grapheme)
}
