//! Dropping the tokens of an extension that would never be seen, and so never be trained.
//!
//! Learning applies each new merge after all the old ones, and encoding does not: a new merge may
//! make an old token, which old merges then take further, and some models look whole words up.
//! So a word can end up in other tokens than it was learned in.

use foldhash::HashMap;

use super::Draft;
use crate::spec::Vocab;
use crate::train::learner::intern;

impl Draft {
    /// Drops each token from position `first` on that is not `used`, and that no merge of a token
    /// that stays needs. The words that `used` came from are encoded as before.
    ///
    /// Returns the new position of each token that stays, by its old one.
    pub(super) fn prune(
        &mut self,
        first: usize,
        first_merge: usize,
        mut used: Vec<bool>,
    ) -> Vec<u32> {
        let learned = self.merges.split_off(first_merge);
        let result =
            |pair| self.vocab.position(&self.parts(pair).concat()).expect("a merge makes a token");
        let learned: Vec<_> = learned.into_iter().map(|pair| (pair, result(pair))).collect();
        let mut parts = HashMap::<u32, Vec<u32>>::default();
        for &(pair, result) in &learned {
            parts.entry(result).or_default().extend(pair);
        }
        used[..first].fill(true);
        let mut waiting: Vec<u32> = parts.keys().copied().filter(|&it| used[it as usize]).collect();
        while let Some(token) = waiting.pop() {
            for part in parts.remove(&token).unwrap_or_default() {
                used[part as usize] = true;
                waiting.push(part);
            }
        }

        let mut vocab: Vocab = self.vocab.iter().take(first).collect();
        let mut moved: Vec<u32> = (0..used.len() as u32).collect();
        for position in (first..used.len()).filter(|&position| used[position]) {
            moved[position] = intern(&mut vocab, self.token(position as u32));
        }
        let kept = learned.into_iter().filter(|&(_, result)| used[result as usize]);
        self.merges.extend(kept.map(|(pair, _)| pair.map(|part| moved[part as usize])));
        self.vocab = vocab;
        moved
    }
}
