//! Subword regularization: a segmentation drawn with probability in proportion to
//! `exp(alpha × score)`, from all of them or from the best few.

use super::{Best, Unigram};
use crate::stages::model::spelling::Letter;
use crate::text::trie::NO_ID;

/// A path to some place in the word, or all the paths that share their last token.
#[derive(Clone, Copy)]
struct Path {
    step: Best,
    /// Among the paths to where its last token starts, the one that this continues.
    before: usize,
}

/// Leaves the drawn segmentation in `best`, to be read back from its end.
pub fn sample(model: &Unigram, letters: &[Letter], alpha: f64, best: &mut [Best]) {
    let keep = model.spec.nbest_size.filter(|&count| count > 0);
    let mut paths = vec![Vec::new(); letters.len() + 1];
    paths[0].push(Path { step: Best { score: 0.0, last: [0, 0] }, before: 0 });
    for start in 0..=letters.len() {
        let (here, ahead) = paths[start..].split_at_mut(1);
        let here = &mut here[0];
        let (scores, scale): (Vec<f64>, _) = if let Some(count) = keep {
            here.sort_by(|a, b| b.step.score.total_cmp(&a.step.score));
            here.truncate(count);
            (here.iter().map(|path| path.step.score).collect(), 1.0)
        } else {
            (vec![log_sum(here, 1.0)], alpha)
        };
        if start < letters.len() {
            each_token(model, &letters[start..], |len, id, score| {
                let extend = |(before, so_far): (usize, &f64)| Path {
                    step: Best { score: so_far + scale * score, last: [len, id] },
                    before,
                };
                if score.is_finite() {
                    ahead[len as usize - 1].extend(scores.iter().enumerate().map(extend));
                }
            });
        }
    }

    let mut end = letters.len();
    let mut choice = draw(&paths[end], if keep.is_some() { alpha } else { 1.0 });
    while let Some(path) = paths[end].get(choice).filter(|_| end > 0) {
        best[end].last = path.step.last;
        end -= path.step.last[0] as usize;
        choice = if keep.is_some() { path.before } else { draw(&paths[end], 1.0) };
    }
}

/// Calls `each` with the length, id and score of every token that `letters` start with.
fn each_token(model: &Unigram, letters: &[Letter], mut each: impl FnMut(u32, u32, f64)) {
    let mut at = Some(model.trie.root());
    for (letter, len) in letters.iter().take(model.trie.depth().max(1)).zip(1..) {
        at = at.and_then(|at| model.trie.step(at, letter.c.into()));
        match at {
            Some(token) if token.id != NO_ID => {
                each(len, token.id, model.spec.scores[token.id as usize])
            }
            _ if len == 1 => each(1, model.unknown_id(), model.unknown_score),
            Some(_) => {}
            None => break,
        }
    }
}

/// The logarithm of the paths' total weight.
fn log_sum(paths: &[Path], scale: f64) -> f64 {
    let scores = paths.iter().map(|path| scale * path.step.score);
    let top = scores.clone().fold(f64::NEG_INFINITY, f64::max);
    top + scores.map(|score| (score - top).exp()).sum::<f64>().ln()
}

fn draw(paths: &[Path], scale: f64) -> usize {
    let (total, mut left) = (log_sum(paths, scale), fastrand::f64());
    let reaches = |path: &Path| {
        left -= (scale * path.step.score - total).exp();
        left <= 0.0
    };
    paths.iter().position(reaches).unwrap_or(0)
}
