//! An encoding as JSON, in the form that the reference pickles.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Encoding, NO_WORD, Role};
use crate::machine::allocation;
use crate::{Error, Result, files};

#[derive(Serialize, Deserialize)]
struct State {
    ids: Vec<u32>,
    type_ids: Vec<u32>,
    tokens: Vec<String>,
    words: Vec<Option<u32>>,
    offsets: Vec<[u32; 2]>,
    special_tokens_mask: Vec<u32>,
    attention_mask: Vec<u32>,
    overflowing: Vec<State>,
    sequence_ranges: BTreeMap<u32, Range<usize>>,
}

impl Encoding {
    /// Everything in the encoding. Fails if its overflow is past the limits.
    pub fn to_json(&self) -> Result<String> {
        allocation::check(256 * self.len())?;
        Ok(files::to_json(&self.to_state()?, false))
    }

    /// Reads what [`to_json`](Self::to_json) wrote.
    pub fn from_json(json: &str) -> Result<Self> {
        files::parse_json(json).and_then(Self::from_state).map_err(|error| error.at("encoding"))
    }

    fn to_state(&self) -> Result<State> {
        Ok(State {
            ids: self.ids.clone(),
            type_ids: self.type_ids(),
            tokens: self.tokens().into_iter().map(str::to_owned).collect(),
            words: self.word_ids(),
            offsets: self.offsets().into_owned(),
            special_tokens_mask: self.special_tokens_mask(),
            attention_mask: self.attention_mask(),
            overflowing: self.overflowing()?.iter().map(Self::to_state).collect::<Result<_>>()?,
            sequence_ranges: self.sequences.iter().cloned().collect(),
        })
    }

    fn from_state(state: State) -> Result<Self> {
        let State { ids, type_ids, tokens, words, offsets, overflowing, sequence_ranges, .. } =
            state;
        let (special, attended) = (state.special_tokens_mask, state.attention_mask);
        let columns = [
            type_ids.len(),
            tokens.len(),
            words.len(),
            offsets.len(),
            special.len(),
            attended.len(),
        ];
        let inside = |range: &Range<usize>| range.start <= range.end && range.end <= ids.len();
        if columns != [ids.len(); 6] || !sequence_ranges.values().all(inside) {
            return Err(Error::Format(format!("not every field fits the {} ids", ids.len())));
        }
        let runs = tokens.into_iter().enumerate().map(|(index, token)| {
            let (special, attended) = (special[index] != 0, attended[index] != 0);
            let spelling = Some(token.into());
            (index + 1, Role { type_id: type_ids[index], special, attended, spelling })
        });
        Ok(Self {
            runs: runs.collect(),
            words: words.into_iter().map(|word| word.unwrap_or(NO_WORD)).collect(),
            sequences: sequence_ranges.into_iter().collect(),
            overflowing: overflowing.into_iter().map(Self::from_state).collect::<Result<_>>()?,
            ids,
            offsets,
            ..Self::default()
        })
    }
}
