//! The stated limits. Each is far above real use, and is checked before the memory is asked for.

use crate::{Error, Result};

/// The size of a tokenizer or vocabulary file. It also bounds the number of tokens.
pub const MAX_FILE_BYTES: usize = 1 << 30;
/// How deep `Sequence` components nest. JSON as a whole nests at most 127 deep.
pub const MAX_NESTING: usize = 62;
/// The length that a sequence is padded to.
pub const MAX_PADDING: usize = 1 << 24;
/// The tokens in a padded batch: its rows times their length.
pub const MAX_PADDED_TOKENS: usize = 1 << 28;
/// The overflow windows of one encoding.
pub const MAX_OVERFLOW_WINDOWS: usize = 1 << 20;
/// The tokens in all the overflow windows of one encoding.
pub const MAX_OVERFLOW_TOKENS: usize = 1 << 26;

/// Fails if `what`, whose size is `value`, is past its limit.
pub(crate) fn check(what: &str, value: usize, limit: usize, advice: &str) -> Result<()> {
    if value > limit {
        return Err(Error::Limit(format!(
            "{what} is {value}, past the limit of {limit}; {advice}"
        )));
    }
    Ok(())
}
