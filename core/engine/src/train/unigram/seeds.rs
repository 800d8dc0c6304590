//! The pieces to start from: every character, and the strings that the most words share.
//!
//! A string is a candidate if it goes on in more than one way, a word's end being one. These are
//! the inner nodes of the words' suffix tree. Pieces are short, so the nodes are found by grouping
//! the places in the text one character at a time, with no suffix array.

use std::cmp::Reverse;
use std::ops::Range;

use super::{Code, END, Piece};
use crate::train::Trainer;
use crate::train::watch::{Phase, Watch};
use crate::{Result, pool};

/// A string, after the characters that it covers in the distinct words. The best sorts first.
type Candidate<'a> = (Reverse<u64>, &'a [Code]);

/// A place in the text, after the character that it is grouped by.
type Place = (Code, u32);

/// The seeds, with scores in proportion to how much text they cover.
pub(super) fn find<'a>(
    text: &'a [Code],
    letters: &'a [([Code; 1], u64)],
    trainer: &Trainer,
    watch: &Watch,
) -> Result<Vec<Piece<'a>>> {
    let letters: Vec<Candidate> =
        letters.iter().filter(|it| it.1 > 0).map(|(c, count)| (Reverse(*count), &c[..])).collect();
    let room = trainer.seed_size.saturating_sub(letters.len());

    let mut places: Vec<Place> = text.iter().copied().zip(0..).filter(|it| it.0 != END).collect();
    watch.begin(Phase::SEED, places.len() as u64);
    places.sort_unstable_by_key(|place| place.0);
    let mut found = vec![Vec::new(); pool::threads()];
    watch.share(&mut found, places.chunk_by_mut(|a, b| a.0 == b.0), |found, places| {
        explore(text, places, trainer.max_piece_length, watch, |candidate| {
            found.push(candidate);
            if found.len() > room.saturating_mul(2) {
                found.select_nth_unstable(room);
                found.truncate(room);
            }
        })
    })?;
    drop(places);
    let mut found = found.concat();
    found.sort_unstable();
    found.truncate(room);

    let seeds = letters.into_iter().chain(found).map(|(Reverse(cover), text)| (text, cover as f64));
    let total: f64 = seeds.clone().map(|(_, cover)| cover).sum();
    Ok(seeds.map(|(text, cover)| Piece { text, score: (cover / total).ln() }).collect())
}

/// Finds the candidates at `places`, which all start with one character.
fn explore<'a>(
    text: &'a [Code],
    places: &mut [Place],
    longest: usize,
    watch: &Watch,
    mut each: impl FnMut(Candidate<'a>),
) -> Result<()> {
    // Each is a run of places that agree in their first so many characters.
    let mut runs: Vec<(Range<usize>, usize)> = vec![(0..places.len(), 1)];
    while let Some((range, len)) = runs.pop() {
        watch.check()?;
        let run = &mut places[range.clone()];
        run.iter_mut().for_each(|(next, at)| *next = text[*at as usize + len]);
        run.sort_unstable_by_key(|place| place.0);
        let ((first, at), (last, _)) = (run[0], run[run.len() - 1]);
        if len > 1 && first != last {
            each((Reverse((run.len() * len) as u64), &text[at as usize..][..len]));
        }
        let mut start = range.start;
        for group in run.chunk_by(|a, b| a.0 == b.0) {
            if group.len() > 1 && group[0].0 != END && len < longest {
                runs.push((start..start + group.len(), len + 1));
            }
            start += group.len();
        }
    }
    watch.advance(places.len());
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn seeds_are_the_strings_that_go_on_in_several_ways() {
        let code = |c| if c == ' ' { END } else { Code::from(c) };
        let text: Vec<Code> = "low lower lot ".chars().map(code).collect();
        let seeds = find(&text, &[], &Trainer::default(), &Watch::default()).unwrap();
        let spell = |piece: &Piece| piece.text.iter().map(|&c| c as u8 as char).collect::<String>();
        assert_eq!(seeds.iter().map(spell).collect::<Vec<_>>(), ["lo", "low", "ow"]);
        assert_eq!(seeds[2].score, (4.0_f64 / 16.0).ln());
    }
}
