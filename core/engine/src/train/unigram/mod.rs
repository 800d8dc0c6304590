//! Learning a unigram language model (Kudo, 2018): start from many pieces, then in turn estimate
//! their probabilities and drop those that the corpus misses least.
//!
//! Sums over the corpus are taken in integers, whose addition has no order. That is what makes the
//! result the same at any thread count.

mod lattice;
mod seeds;

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

use self::lattice::{Index, Lattice};
use self::seeds::{Seed, Seeds};
use super::learner::{Learner, check_places, intern};
use super::watch::{Phase, Watch};
use super::{WordCounts, alphabet};
use crate::Result;
use crate::machine::pool;
use crate::spec::{Unigram, Vocab};

/// A character, or [`END`].
type Code = u32;
/// Follows each word in the corpus's text.
const END: Code = Code::MAX;
/// No seed, or no piece.
const NONE: u32 = u32::MAX;
/// A longer word is taken in stretches of this many characters, which bounds each lattice.
const LONGEST_WORD: usize = 1 << 14;
/// So low that text which spells a byte token is never taken for one.
const BYTE_SCORE: f64 = -1000.0;

/// A seed that is still in the running.
#[derive(Clone, Copy)]
struct Piece {
    seed: usize,
    /// Its log probability.
    score: f64,
}

/// A span of the text, and how often it occurs.
type Word = (Range<usize>, u64);

struct Corpus<'a> {
    /// The distinct words, end to end.
    text: Vec<Code>,
    words: Vec<Word>,
    seeds: Seeds,
    watch: &'a Watch,
}

/// Learns a model with the settings of `old`.
pub(super) fn learn(
    old: &Unigram,
    counts: Arc<WordCounts>,
    learner: &mut Learner,
) -> Result<Unigram> {
    let (trainer, watch) = (learner.trainer, learner.watch);
    let is_special = |token: &str| trainer.special_tokens.iter().any(|it| it.content == token);
    let inherited = old.unk_id.and_then(|id| old.vocab.token(id)).filter(|old| is_special(old));
    let unknown = trainer.unk_token.as_deref().or(inherited);
    let mut vocab: Vocab = unknown.filter(|it| !is_special(it)).into_iter().zip(0..).collect();
    learner.reserve(&mut vocab, false);
    let mut scores = vec![0.0; vocab.len()];
    learner.reserve(&mut vocab, old.byte_fallback);
    scores.resize(vocab.len(), BYTE_SCORE);

    let letters = alphabet::survey(counts.iter(), learner);
    let new_letters = letters.iter().map(|(c, _)| c.to_string()).filter(|c| vocab.id(c).is_none());
    let required: Vec<String> = new_letters.collect();
    let mut least = vocab.clone();
    required.iter().for_each(|letter| _ = intern(&mut least, letter));
    let size = learner.room(&least, required.len())?.for_model();

    let (text, words) = flatten(counts)?;
    let corpus = Corpus { seeds: Seeds::find(&text, trainer, watch)?, text, words, watch };
    let counts = letters.iter().map(|(c, usage)| (Code::from(*c), usage.count)).collect();
    let pieces = corpus.refine(corpus.first_pieces(&counts), learner)?;

    for (token, score) in corpus.choose(&pieces, required, &vocab, size) {
        intern(&mut vocab, &token);
        scores.push(score);
    }
    let unk_id = unknown.and_then(|token| vocab.id(token));
    Ok(Unigram { vocab: vocab.into(), scores: scores.into(), unk_id, ..old.clone() })
}

/// The words end to end. They are sorted, so that neighbours use the same pieces.
fn flatten(counts: Arc<WordCounts>) -> Result<(Vec<Code>, Vec<Word>)> {
    let mut sorted: Vec<_> = counts.iter().collect();
    sorted.sort_unstable();
    let (mut text, mut words) = (Vec::new(), Vec::with_capacity(sorted.len()));
    for (word, count) in sorted {
        let mut codes = word.chars().map(Code::from).peekable();
        while codes.peek().is_some() {
            let start = text.len();
            text.extend(codes.by_ref().take(LONGEST_WORD));
            words.push((start..text.len(), count));
            text.push(END);
        }
    }
    check_places(text.len())?;
    Ok((text, words))
}

fn lowest(pieces: &[Piece]) -> f64 {
    pieces.iter().map(|piece| piece.score).fold(0.0, f64::min)
}

impl Corpus<'_> {
    fn span(&self, piece: &Piece) -> Range<usize> {
        self.seeds.all[piece.seed].span.clone()
    }

    /// Every seed, likeliest first. As in the reference, a character is as likely as its count in
    /// `letters` says, and a longer seed as the share of the distinct words that it covers.
    fn first_pieces(&self, letters: &HashMap<Code, u64>) -> Vec<Piece> {
        let weight = |seed: &Seed| match self.text[seed.span.clone()] {
            [letter] => letters[&letter] as f64,
            _ => seed.cover as f64,
        };
        let total: f64 = self.seeds.all.iter().map(weight).sum();
        let scores = self.seeds.all.iter().map(|seed| (weight(seed) / total).ln());
        let mut pieces: Vec<_> =
            scores.zip(0..).map(|(score, seed)| Piece { seed, score }).collect();
        pieces.sort_by(|a, b| b.score.total_cmp(&a.score));
        pieces
    }

    /// Estimates and prunes until a tenth more pieces are left than are wanted. The most useful
    /// come first.
    fn refine(&self, mut pieces: Vec<Piece>, learner: &Learner) -> Result<Vec<Piece>> {
        let trainer = learner.trainer;
        let enough = trainer.vocab_size.saturating_add(trainer.vocab_size / 10);
        self.watch.begin(Phase::PRUNE, 0);
        loop {
            let prunings = (enough as f64 / pieces.len() as f64).log(trainer.shrinking_factor);
            let passes =
                (prunings.ceil().max(0.0) + 1.0) * (f64::from(trainer.n_sub_iterations) + 1.0);
            self.watch.expect((passes * self.words.len() as f64) as u64);
            for _ in 0..trainer.n_sub_iterations {
                pieces = self.estimate(&pieces)?;
            }
            if pieces.len() <= enough {
                self.watch.expect(0);
                return Ok(pieces);
            }
            let shrunk = (pieces.len() as f64 * trainer.shrinking_factor) as usize;
            pieces = self.prune(&pieces, shrunk.clamp(enough, pieces.len() - 1))?;
        }
    }

    /// One step of expectation-maximization. Pieces expected less than half a time are dropped.
    fn estimate(&self, pieces: &[Piece]) -> Result<Vec<Piece>> {
        // As many binary places as leave room for a piece at every character of the corpus.
        let size: u64 = self.words.iter().map(|(word, count)| word.len() as u64 * count).sum();
        let unit = (1_u64 << (size.leading_zeros() - 2)) as f64;
        let sums =
            self.sum(&Index::new(&self.seeds, pieces), pieces.len(), |lattice, count, sums| {
                let scale = count as f64 * unit;
                lattice.expected(|piece, times| sums[piece] += (times * scale) as u64);
            })?;
        let expected = pieces.iter().zip(sums).map(|(piece, sum)| (piece.seed, sum as f64 / unit));
        let kept = expected.filter(|&(_, times)| times >= 0.5);
        // Digamma in place of the logarithm is a prior that favours few pieces.
        let total = digamma(kept.clone().map(|(_, times)| times).sum());
        Ok(kept.map(|(seed, times)| Piece { seed, score: digamma(times) - total }).collect())
    }

    /// Keeps the single characters, and up to `size` in all of the pieces whose loss would cost
    /// the corpus most likelihood.
    fn prune(&self, pieces: &[Piece], size: usize) -> Result<Vec<Piece>> {
        let index = Index::new(&self.seeds, pieces);
        let uses = self.sum(&index, pieces.len(), |lattice, count, uses| {
            lattice.best(None, |piece| piece.into_iter().for_each(|piece| uses[piece] += count));
        })?;
        let (total, mut lattice) = (uses.iter().sum::<u64>() as f64, Lattice::default());
        let mut losses = Vec::new();
        for (position, piece) in pieces.iter().enumerate() {
            let own = uses[position] as f64;
            if self.span(piece).len() == 1 {
                losses.push((f64::INFINITY, *piece));
            } else if own > 0.0 {
                // Its uses would pass to the pieces of its next best spelling. The reference grows
                // the total by the number of all pieces, where the paper has the number of those.
                // Following it keeps vocabularies comparable with the reference's.
                let grown = (total + own * pieces.len() as f64).ln();
                let mut loss = (own / total).ln();
                lattice.build(self.span(piece), &index);
                lattice.best(Some(position), |part| {
                    loss -= (part.map_or(0, |part| uses[part]) as f64 + own).ln() - grown;
                });
                losses.push((own * loss, *piece));
            }
        }
        losses.sort_by(|a, b| b.0.total_cmp(&a.0));
        let size = size.max(losses.partition_point(|(loss, _)| loss.is_infinite()));
        Ok(losses.into_iter().take(size).map(|(_, piece)| piece).collect())
    }

    /// The tokens that follow those in `reserved`, likeliest first: every required character, and
    /// as many of the most useful pieces as fit.
    fn choose(
        &self,
        pieces: &[Piece],
        required: Vec<String>,
        reserved: &Vocab,
        size: usize,
    ) -> Vec<(String, f64)> {
        let spell = |piece: &Piece| -> (String, f64) {
            let codes = self.text[self.span(piece)].iter();
            (codes.filter_map(|&code| char::from_u32(code)).collect(), piece.score)
        };
        let (letters, longer): (Vec<_>, _) = pieces.iter().partition(|it| self.span(it).len() == 1);
        let (letters, lowest) =
            (HashMap::from_iter(letters.into_iter().map(spell)), lowest(pieces));
        let required = required.into_iter().map(|c| {
            let score = letters.get(&c).copied().unwrap_or(lowest);
            (c, score)
        });
        let longer = longer.into_iter().map(spell).filter(|(it, _)| reserved.id(it).is_none());
        // Nine decimals come back from JSON exactly, so a saved model breaks ties as this one does.
        let rounded = |(token, score): (String, f64)| (token, (score * 1e9).round() / 1e9);
        let mut tokens: Vec<_> =
            required.chain(longer).take(size - reserved.len()).map(rounded).collect();
        tokens.sort_by(|a, b| b.1.total_cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
        tokens
    }

    /// Lets `add` add to `len` sums for each word's lattice, in parallel.
    fn sum(
        &self,
        index: &Index,
        len: usize,
        add: impl Fn(&mut Lattice, u64, &mut [u64]) + Sync,
    ) -> Result<Vec<u64>> {
        let mut states: Vec<_> =
            (0..pool::threads()).map(|_| (Lattice::default(), vec![0; len])).collect();
        self.watch.share(&mut states, self.words.chunks(256), |(lattice, sums), words| {
            for (word, count) in words {
                lattice.build(word.clone(), index);
                add(lattice, *count, sums);
            }
            self.watch.advance(words.len());
            Ok(())
        })?;
        Ok((0..len).map(|piece| states.iter().map(|(_, sums)| sums[piece]).sum()).collect())
    }
}

/// The derivative of the logarithm of the gamma function, to about ten digits.
fn digamma(x: f64) -> f64 {
    if x < 10.0 {
        return digamma(x + 1.0) - x.recip();
    }
    let r = (x * x).recip();
    x.ln() - 0.5 / x - r * (1.0 / 12.0 - r * (1.0 / 120.0 - r / 252.0))
}

#[cfg(test)]
mod tests {
    #[test]
    fn digamma_has_its_known_values() {
        let (euler, ln_4) = (0.577_215_664_901_532_9, 4.0_f64.ln());
        assert!((super::digamma(1.0) + euler).abs() < 1e-9);
        assert!((super::digamma(0.5) + euler + ln_4).abs() < 1e-9);
    }
}
