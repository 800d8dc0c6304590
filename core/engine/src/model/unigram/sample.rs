//! Subword regularization: a segmentation drawn with probability in proportion to
//! `exp(alpha × score)`, from all of them or from the best few.

use super::{Best, Unigram};
use crate::model::spelling::Letter;

/// A path to some place in the word, or all the paths that share their last token.
#[derive(Clone, Copy)]
struct Path {
    last: Best,
    /// Among the paths to where `last` starts, the one that this continues.
    before: usize,
}

/// Leaves the drawn segmentation in `best`, to be read back from its end.
pub fn sample(model: &Unigram, letters: &[Letter], alpha: f64, best: &mut [Best]) {
    let keep = model.spec.nbest_size.filter(|&count| count > 0);
    let mut paths = vec![Vec::new(); letters.len() + 1];
    paths[0].push(Path { last: Best { score: 0.0, from: 0, id: 0 }, before: 0 });
    for start in 0..=letters.len() {
        let (here, ahead) = paths[start..].split_at_mut(1);
        let here = &mut here[0];
        let (scores, scale): (Vec<f64>, _) = if let Some(count) = keep {
            here.sort_by(|a, b| b.last.score.total_cmp(&a.last.score));
            here.truncate(count);
            (here.iter().map(|path| path.last.score).collect(), 1.0)
        } else {
            (vec![log_sum(here, 1.0)], alpha)
        };
        if start < letters.len() {
            model.each_token(letters, start, |end, id, score| {
                let extend = |(before, so_far): (usize, &f64)| {
                    let last = Best { score: so_far + scale * score, from: start as u32, id };
                    Path { last, before }
                };
                if score.is_finite() {
                    ahead[end - start - 1].extend(scores.iter().enumerate().map(extend));
                }
            });
        }
    }

    let mut end = letters.len();
    let mut choice = draw(&paths[end], if keep.is_some() { alpha } else { 1.0 });
    while let Some(path) = paths[end].get(choice).filter(|_| end > 0) {
        best[end] = path.last;
        end = path.last.from as usize;
        choice = if keep.is_some() { path.before } else { draw(&paths[end], 1.0) };
    }
}

/// The logarithm of the paths' total weight.
fn log_sum(paths: &[Path], scale: f64) -> f64 {
    let scores = paths.iter().map(|path| scale * path.last.score);
    let top = scores.clone().fold(f64::NEG_INFINITY, f64::max);
    top + scores.map(|score| (score - top).exp()).sum::<f64>().ln()
}

fn draw(paths: &[Path], scale: f64) -> usize {
    let (total, mut left) = (log_sum(paths, scale), fastrand::f64());
    let reaches = |path: &Path| {
        left -= (scale * path.last.score - total).exp();
        left <= 0.0
    };
    paths.iter().position(reaches).unwrap_or(0)
}
