//! The strings to start from: every character, and the strings that the most words share.
//!
//! A string is a candidate if it goes on in more than one way, a word's end being one. These are
//! the inner nodes of the words' suffix tree. Pieces are short, so the nodes are found by sorting
//! the places in the text one character at a time, with no full suffix array.
//!
//! The seeds that start at one place are prefixes of each other. So the longest at each place, and
//! a link from each seed to the next shorter, stand in for a trie: text is never searched again.

use std::cmp::Reverse;
use std::ops::Range;

use super::{Code, END, NONE};
use crate::Result;
use crate::machine::pool;
use crate::train::Trainer;
use crate::train::watch::{Phase, Watch};

pub(super) struct Seed {
    /// One of its occurrences in the text.
    pub span: Range<usize>,
    /// The characters that it covers in the distinct words.
    pub cover: u64,
    /// Its longest prefix that is a seed, or [`NONE`]. That one comes earlier.
    pub shorter: u32,
}

pub(super) struct Seeds {
    pub all: Vec<Seed>,
    /// For each place in the text, the longest seed that starts there.
    pub longest: Vec<u32>,
}

/// A place in the text, after what it is being sorted or marked with.
type Place = (u32, u32);

/// A string, as the run of sorted places where it occurs. The best sorts first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    cover: Reverse<u64>,
    start: usize,
    len: usize,
}

impl Candidate {
    fn new(run: Range<usize>, len: usize) -> Self {
        Self { cover: Reverse(run.len() as u64 * len as u64), start: run.start, len }
    }

    fn run(self) -> Range<usize> {
        self.start..self.start + (self.cover.0 / self.len as u64) as usize
    }
}

impl Seeds {
    pub fn find(text: &[Code], trainer: &Trainer, watch: &Watch) -> Result<Self> {
        let mut places: Vec<Place> =
            text.iter().copied().zip(0..).filter(|it| it.0 != END).collect();
        watch.begin(Phase::SEED, places.len() as u64);
        places.sort_unstable_by_key(|place| place.0);
        let letters: Vec<_> = groups(&places, 0).map(|run| Candidate::new(run, 1)).collect();
        let room = trainer.seed_size.saturating_sub(letters.len());

        let mut found = vec![Vec::new(); pool::threads()];
        let runs = places.chunk_by_mut(|a, b| a.0 == b.0).zip(&letters);
        watch.share(&mut found, runs, |found, (places, letter)| {
            explore(text, places, trainer.max_piece_length, watch, |run, len| {
                found.push(Candidate::new(letter.start + run.start..letter.start + run.end, len));
                if found.len() > room.saturating_mul(2) {
                    keep_best(found, room);
                }
            })
        })?;
        let mut found = found.concat();
        keep_best(&mut found, room);
        found.extend(letters);
        Ok(Self::link(found, places, text.len()))
    }

    /// Marks each seed's places with it, the shortest seeds first, so that the longest stay.
    fn link(mut chosen: Vec<Candidate>, mut places: Vec<Place>, text_len: usize) -> Self {
        chosen.sort_unstable_by_key(|candidate| (candidate.len, candidate.start));
        places.iter_mut().for_each(|place| place.0 = NONE);
        let mark = |(candidate, index): (Candidate, u32)| {
            let (shorter, at) = places[candidate.start];
            places[candidate.run()].iter_mut().for_each(|place| place.0 = index);
            Seed {
                span: at as usize..at as usize + candidate.len,
                cover: candidate.cover.0,
                shorter,
            }
        };
        let all = chosen.into_iter().zip(0..).map(mark).collect();
        let mut longest = vec![NONE; text_len];
        places.into_iter().for_each(|(seed, at)| longest[at as usize] = seed);
        Self { all, longest }
    }
}

fn keep_best(candidates: &mut Vec<Candidate>, count: usize) {
    if candidates.len() > count {
        candidates.select_nth_unstable(count);
        candidates.truncate(count);
    }
}

/// The runs of `places` that are sorted by the same thing, numbered from `start`.
fn groups(places: &[Place], mut start: usize) -> impl Iterator<Item = Range<usize>> {
    places.chunk_by(|a, b| a.0 == b.0).map(move |group| {
        start += group.len();
        start - group.len()..start
    })
}

/// Sorts `places`, which all start with one character, and gives `each` the run and the length of
/// every candidate among them.
fn explore(
    text: &[Code],
    places: &mut [Place],
    longest: usize,
    watch: &Watch,
    mut each: impl FnMut(Range<usize>, usize),
) -> Result<()> {
    // Each is a run of places that agree in their first so many characters.
    let mut runs = vec![(0..places.len(), 1)];
    while let Some((range, len)) = runs.pop() {
        watch.check()?;
        let run = &mut places[range.clone()];
        run.iter_mut().for_each(|(next, at)| *next = text[*at as usize + len]);
        run.sort_unstable_by_key(|place| place.0);
        if len > 1 && run[0].0 != run[run.len() - 1].0 {
            each(range.clone(), len);
        }
        if len < longest {
            let goes_on = |group: &Range<usize>| group.len() > 1 && places[group.start].0 != END;
            let groups = groups(&places[range.clone()], range.start);
            runs.extend(groups.filter(goes_on).map(|group| (group, len + 1)));
        }
    }
    watch.advance(places.len());
    Ok(())
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    /// The seeds of some words, each of which has a space after it.
    pub fn seeds_of(words: &str) -> Seeds {
        let text: Vec<Code> =
            words.chars().map(|c| if c == ' ' { END } else { c.into() }).collect();
        Seeds::find(&text, &Trainer::default(), &Watch::default()).unwrap()
    }

    #[test]
    fn seeds_are_the_characters_and_the_strings_that_go_on_in_several_ways() {
        let text = "low lower lot ";
        let seeds = seeds_of(text);
        let spelled: Vec<_> = seeds.all.iter().map(|seed| &text[seed.span.clone()]).collect();
        assert_eq!(spelled, ["e", "l", "o", "r", "t", "w", "lo", "ow", "low"]);
        let shorter = |&seed: &u32| Some(seeds.all[seed as usize].shorter).filter(|&it| it != NONE);
        let chain = std::iter::successors(Some(seeds.longest[4]), shorter);
        assert!(chain.map(|seed| spelled[seed as usize]).eq(["low", "lo", "l"]));
    }
}
