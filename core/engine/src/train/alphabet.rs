//! The characters that a vocabulary starts from.

use std::cmp::Reverse;

use super::learner::Learner;
use crate::text::byte_alphabet;

/// A value for each character, in an array that reaches the highest one set.
#[derive(Default)]
pub(super) struct ByChar<T>(Vec<T>);

impl<T: Copy + Default> ByChar<T> {
    #[inline]
    pub fn get(&self, c: char) -> T {
        self.0.get(c as usize).copied().unwrap_or_default()
    }

    #[inline]
    pub fn entry(&mut self, c: char) -> &mut T {
        if c as usize >= self.0.len() {
            self.0.resize(c as usize + 1, T::default());
        }
        &mut self.0[c as usize]
    }

    fn iter(&self) -> impl Iterator<Item = (char, T)> {
        (0..).zip(&self.0).filter_map(|(code, &value)| Some((char::from_u32(code)?, value)))
    }
}

/// Where a character stands in its word, which decides its affixes: a set of these two bits.
pub(super) type Role = usize;
pub(super) const NOT_FIRST: Role = 1;
pub(super) const LAST: Role = 2;
pub(super) const ROLES: usize = 4;

/// Each character of `word`, with its role.
#[inline]
pub(super) fn roles(word: &str) -> impl Iterator<Item = (char, Role)> {
    word.char_indices().map(|(at, c)| {
        let last = at + c.len_utf8() == word.len();
        (c, (Role::from(at > 0) * NOT_FIRST) | (Role::from(last) * LAST))
    })
}

/// How a character is used.
#[derive(Clone, Copy, Default)]
pub(super) struct Usage {
    /// Its occurrences in the corpus.
    pub count: u64,
    /// The roles that it needs a token for.
    pub roles: [bool; ROLES],
    /// Whether it is in the initial alphabet.
    required: bool,
    /// Whether `limit_alphabet` leaves it out.
    pub dropped: bool,
}

/// The characters of the corpus and of the initial alphabet, in order.
pub(super) fn survey<'a>(
    words: impl Iterator<Item = (&'a str, u64)>,
    learner: &mut Learner,
) -> Vec<(char, Usage)> {
    let mut table = ByChar::<Usage>::default();
    for (word, count) in words {
        for (c, role) in roles(word) {
            let usage = table.entry(c);
            usage.count += count;
            usage.roles[role] = true;
        }
    }
    match &learner.trainer.initial_alphabet {
        Some(chars) => chars.iter().for_each(|&c| table.entry(c).required = true),
        None if learner.spec.is_byte_level() => {
            for c in (0..=u8::MAX).map(byte_alphabet::char_of) {
                let usage = table.entry(c);
                (usage.required, usage.roles) = (true, [true; ROLES]);
            }
        }
        None => {}
    }
    let mut letters: Vec<_> = table.iter().filter(|(_, it)| it.required || it.count > 0).collect();
    if let Some(limit) = learner.trainer.limit_alphabet {
        let mut ranked: Vec<_> = letters.iter_mut().map(|(_, usage)| usage).collect();
        // The sort is stable, so of two characters that tie, the lower stays.
        ranked.sort_by_key(|usage| Reverse((usage.required, usage.count)));
        let required = ranked.partition_point(|usage| usage.required);
        ranked.into_iter().skip(limit).for_each(|usage| usage.dropped = true);
        if required > limit {
            learner.warnings.push(format!(
                "limit_alphabet is {limit}, so only that many of the initial alphabet's \
                 {required} characters were kept: raise the limit to keep them all"
            ));
        }
    }
    letters
}
