//! Ends a stream of text before the first stop string in it.
//!
//! The first is the one that starts first, and of two that start together, the shorter. So the
//! result does not depend on how the text arrives. Each string has a Knuth-Morris-Pratt search of
//! its own, whose state says just how much of the text could still become that string.

use std::sync::Arc;

use crate::machine::allocation;
use crate::{Error, Result};

struct Stop {
    text: Box<[u8]>,
    /// For each length of a match, the next shorter match that ends at the same place.
    fallback: Vec<usize>,
}

impl Stop {
    fn new(text: &str) -> Self {
        let mut stop = Self { text: text.as_bytes().into(), fallback: vec![0, 0] };
        for (at, byte) in text.bytes().enumerate().skip(1) {
            stop.fallback.push(stop.extend(stop.fallback[at], byte));
        }
        stop
    }

    /// How many of its bytes match after `byte`, if so many did before.
    fn extend(&self, mut matched: usize, byte: u8) -> usize {
        while matched > 0 && self.text.get(matched) != Some(&byte) {
            matched = self.fallback[matched];
        }
        matched + usize::from(self.text[matched] == byte)
    }
}

/// Lets through the text that is certain to come before any stop string.
#[derive(Clone)]
pub(super) struct Stops {
    stops: Arc<[Stop]>,
    /// How many bytes of each string the text so far ends with.
    matched: Vec<usize>,
    held: String,
    /// Where in `held` the first whole string starts, and its index. One that starts earlier may
    /// still be under way.
    found: Option<(usize, usize)>,
}

impl Stops {
    pub fn new(stops: &[&str]) -> Result<Self> {
        if stops.contains(&"") {
            let fault = "has an empty string, which would end every text before it starts";
            return Err(Error::Option(fault.to_owned()).of_option("stop"));
        }
        // Each byte has a place in a `fallback`, which may have doubled.
        let size = |stop: &&str| size_of::<Stop>() + stop.len() * (1 + 2 * size_of::<usize>());
        allocation::check(stops.iter().map(size).sum())?;
        let (matched, stops) = (vec![0; stops.len()], stops.iter().map(|it| Stop::new(it)));
        Ok(Self { stops: stops.collect(), matched, held: String::new(), found: None })
    }

    /// Takes the text in `output`, and leaves there what can be given out. After the `last` text,
    /// nothing is held back. Returns the index of the string that ends the text, once it is certain.
    pub fn filter(&mut self, output: &mut String, last: bool) -> Option<usize> {
        let Self { stops, matched, held, found } = self;
        let mut open = held.len() - matched.iter().max().unwrap_or(&0);
        for (end, byte) in (held.len() + 1..).zip(output.bytes()) {
            open = end;
            for (index, (stop, matched)) in stops.iter().zip(&mut *matched).enumerate() {
                *matched = stop.extend(*matched, byte);
                if *matched == stop.text.len() {
                    if found.is_none_or(|(first, _)| end - *matched < first) {
                        *found = Some((end - *matched, index));
                    }
                    *matched = stop.fallback[*matched];
                }
                open = open.min(end - *matched);
            }
        }
        held.push_str(output);
        output.clear();
        let open = if last { held.len() } else { open };
        let stop = found.filter(|&(start, _)| start <= open);
        output.extend(held.drain(..stop.map_or(open, |(start, _)| start)));
        if last || stop.is_some() {
            matched.fill(0);
            held.clear();
            *found = None;
        } else if let Some((start, _)) = found {
            *start -= open;
        }
        stop.map(|(_, index)| index)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::sample_tokenizers::seeded;

    /// Where the first of `stops` starts, and its index.
    fn first(text: &str, stops: &[&str]) -> Option<(usize, usize)> {
        let found = |(index, stop): (usize, &&str)| Some((text.find(stop)?, stop.len(), index));
        stops.iter().enumerate().filter_map(found).min().map(|(at, _, index)| (at, index))
    }

    proptest! {
        #![proptest_config(seeded(2000))]

        #[test]
        fn only_what_could_still_become_the_first_stop_is_held_back(
            stops in prop::collection::vec("[abé]{1,5}", 1..4),
            outputs in prop::collection::vec("[abéè]{0,3}", 0..12),
        ) {
            let stops = Vec::from_iter(stops.iter().map(String::as_str));
            let (mut filter, mut stopped) = (Stops::new(&stops).unwrap(), None);
            let (mut seen, mut given) = (String::new(), String::new());
            for (index, output) in outputs.iter().chain([&String::new()]).enumerate() {
                let (mut output, last) = (output.clone(), index == outputs.len());
                seen += &output;
                stopped = filter.filter(&mut output, last);
                given += &output;
                if stopped.is_some() || last {
                    break;
                }
                let is_open = |rest: &str| stops.iter().any(|stop| stop.starts_with(rest));
                let open = (0..=seen.len()).find(|&at| seen.get(at..).is_some_and(is_open));
                prop_assert_eq!(Some(given.len()), open);
                prop_assert!(first(&seen, &stops).is_none_or(|(at, _)| given.len() < at));
            }
            let (text, expected) = (outputs.concat(), first(&outputs.concat(), &stops));
            prop_assert_eq!(given, &text[..expected.map_or(text.len(), |(at, _)| at)]);
            prop_assert_eq!(stopped, expected.map(|(_, index)| index));
        }
    }
}
