//! The crate's `Whitespace`, without its regular expression. That one pattern, `\w+|[^\w\s]+`, would
//! bring the whole `regex` crate into every program: a fifth of one that only encodes and decodes.

use tokenizers::pattern::Pattern;
use tokenizers::{Offsets, PreTokenizedString, Result, SplitDelimiterBehavior};

use super::unicode::is_word;

/// Keeps each run of word characters and each run of symbols, and drops white space.
pub struct Whitespace;

impl tokenizers::PreTokenizer for Whitespace {
    fn pre_tokenize(&self, text: &mut PreTokenizedString) -> Result<()> {
        text.split(|_, stretch| stretch.split(Self, SplitDelimiterBehavior::Removed))
    }
}

impl Pattern for Whitespace {
    /// Every run, and whether it is white space.
    fn find_matches(&self, text: &str) -> Result<Vec<(Offsets, bool)>> {
        let (mut runs, mut last) = (Vec::<(Offsets, bool)>::new(), None);
        for (start, c) in text.char_indices() {
            let (end, kind) = (start + c.len_utf8(), (is_word(c), c.is_whitespace()));
            match runs.last_mut() {
                Some(((_, run_end), _)) if last == Some(kind) => *run_end = end,
                _ => runs.push(((start, end), kind.1)),
            }
            last = Some(kind);
        }
        Ok(runs)
    }
}

#[cfg(test)]
mod tests {
    use tokenizers::pre_tokenizers::whitespace::Whitespace as Theirs;
    use tokenizers::{OffsetReferential, OffsetType, PreTokenizer};

    use super::*;
    use crate::sample_text::{rounds, sample_text};

    fn words(splitter: &dyn PreTokenizer, text: &str) -> Vec<Offsets> {
        let mut text = PreTokenizedString::from(text);
        splitter.pre_tokenize(&mut text).unwrap();
        let words = text.get_splits(OffsetReferential::Original, OffsetType::Byte);
        words.into_iter().map(|(_, offsets, _)| offsets).collect()
    }

    #[test]
    fn it_splits_as_the_crates_does() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut texts = Vec::from_iter((0..rounds(300)).map(|_| sample_text(&mut random, &[])));
        // No later character is white space, and both take `\w` from one table.
        texts.push(('\0'..='\u{3000}').flat_map(|c| ['a', c, '!', c]).collect());
        for text in texts {
            assert_eq!(words(&Whitespace, &text), words(&Theirs, &text), "{text:?}");
        }
    }
}
