//! Reads the JSON of a config, as Python writes it.

use std::borrow::Cow;

use serde::de::DeserializeOwned;
use tokenloom_engine::{files, limits};

use crate::Result;

const MAX_BYTES: usize = 64 << 20;
/// Room for 250,000 added tokens. Each value takes a hundred bytes or more, however short its text.
const MAX_VALUES: usize = 1 << 21;

/// Parses `json`. `Infinity` and `NaN`, which JSON does not have, become null.
pub fn parse<T: DeserializeOwned>(json: &str) -> Result<T> {
    limits::check("the config's size in bytes", json.len(), MAX_BYTES, limits::WRONG_FILE)?;
    let (mut standard, mut is_string, mut values) = (String::with_capacity(json.len()), false, 0);
    for part in json.split_inclusive('"') {
        if is_string {
            let backslashes = part.bytes().rev().skip(1).take_while(|&byte| byte == b'\\').count();
            is_string = backslashes % 2 == 1;
            standard.push_str(part);
        } else {
            let words =
                ["-Infinity", "Infinity", "NaN"].into_iter().filter(|word| part.contains(word));
            standard.push_str(
                &words.fold(Cow::from(part), |part, word| part.replace(word, "null").into()),
            );
            values += part.bytes().filter(|byte| b",[{".contains(byte)).count();
            is_string = true;
        }
    }
    limits::check("the config's number of values", values, MAX_VALUES, limits::WRONG_FILE)?;
    Ok(files::parse_json(&standard)?)
}
