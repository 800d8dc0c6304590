//! Recovers BPE's merges from a vocabulary that only ranks its tokens.
//!
//! tiktoken and SentencePiece join any two neighbours that spell a token, best rank first. Until a
//! token forms, no merge has crossed its edges, so it always forms as it would standing alone. One
//! merge per token is therefore exact: the last step of encoding that token.

use std::cmp::Reverse;

use tokenloom_engine::limits;
use tokenloom_engine::spec::{Merges, Vocab};

use crate::Result;

/// Far above any real token. The search below is quadratic in a token's length.
const MAX_TOKEN_CHARS: usize = 1024;

const NO_TOKEN: u32 = u32::MAX;

/// The merges for `vocab`. `rank_of` gives the rank of an id, or `None` if no merge may make it.
pub fn recover(vocab: &Vocab, rank_of: impl Fn(u32) -> Option<u32>) -> Result<Merges> {
    let rank = |text: &str| vocab.id(text).and_then(&rank_of).unwrap_or(NO_TOKEN);
    let mut found = Vec::with_capacity(vocab.len());
    let (mut starts, mut ranks) = (Vec::new(), Vec::new());
    for (token, id) in vocab.iter() {
        let Some(own_rank) = rank_of(id) else { continue };
        starts.clear();
        starts.extend(token.char_indices().map(|(at, _)| at).chain([token.len()]));
        limits::check(
            "its length in characters",
            starts.len() - 1,
            MAX_TOKEN_CHARS,
            limits::WRONG_FILE,
        )
        .map_err(|error| error.at(format_args!("token {id}")))?;
        // `ranks[i]` is the rank of parts `i` and `i + 1` together.
        let joined = |starts: &[usize], i: usize| rank(&token[starts[i]..starts[i + 2]]);
        ranks.clear();
        ranks.extend((0..starts.len().saturating_sub(2)).map(|i| joined(&starts, i)));
        while ranks.len() > 1 {
            let best = (0..ranks.len()).min_by_key(|&i| ranks[i]).filter(|&i| ranks[i] != NO_TOKEN);
            let Some(best) = best else { break };
            starts.remove(best + 1);
            ranks.remove(best);
            for i in best.saturating_sub(1)..ranks.len().min(best + 1) {
                ranks[i] = joined(&starts, i);
            }
        }
        if let [_, cut, _] = starts[..] {
            let (left, right) = token.split_at(cut);
            if vocab.id(left).is_some() && vocab.id(right).is_some() {
                found.push((own_rank, left, right));
            }
        }
    }
    // Between equal ranks the leftmost pair wins, and so a run of spaces grows from its left end.
    found.sort_by_key(|&(rank, left, _)| (rank, Reverse(left.len())));
    Ok(Merges::resolve(vocab, found.into_iter().map(|(_, left, right)| (left, right)), None)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn merges(tokens: &[&str]) -> Vec<String> {
        let vocab: Vocab = tokens.iter().zip(0..).collect();
        let merges = recover(&vocab, Some).unwrap();
        let spell = |position| vocab.entry(position).0;
        merges.iter().map(|merge| format!("{} {}", spell(merge.left), spell(merge.right))).collect()
    }

    #[test]
    fn a_token_is_split_as_its_own_encoding_ends() {
        assert_eq!(merges(&["a", "b", "c", "bc", "ab", "abc"]), ["b c", "a b", "a bc"]);
    }

    #[test]
    fn a_part_may_rank_after_the_token_that_it_makes() {
        assert_eq!(merges(&["a", "b", "abb", "bb"]), ["a bb", "b b"]);
    }

    #[test]
    fn a_token_that_cannot_form_has_no_merge() {
        assert_eq!(merges(&["a", "b", "ba", "ab", "abab"]), ["b a", "a b"]);
    }
}
