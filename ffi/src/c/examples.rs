//! Stored conversations as examples for fine-tuning, in bulk.

use std::ffi::c_char;

use serde::Deserialize;
use tokenloom_engine::files;
use tokenloom_pretrained::{self as pretrained, Config, ExampleOptions, Settings};

use super::arguments::{create, destroy, object, output, slice, text};
use super::batch::rows;
use super::guard;
use crate::{Result, Status, Tokenizer};

/// The ids of many conversations, and which of them the assistant generated.
pub struct Examples {
    examples: pretrained::Examples,
    bad: String,
}

/// Where a `tl_examples` keeps its results. They last until it is freed.
#[repr(C)]
pub struct ExamplesView {
    /// For each record, how many tokens it has. One that is blank or bad has none.
    lengths: *const u64,
    /// The number of tokens of all records.
    tokens: usize,
    /// One id for each token.
    ids: *const u32,
    /// For each token, one if the assistant generated it, and else zero.
    assistant_mask: *const u8,
    /// A JSON array with the `index` of each bad record, the `reason`, and whether it `is_json`.
    bad: *const c_char,
    /// The number of bytes in that.
    bad_len: usize,
}

#[derive(Deserialize)]
struct Request {
    config: serde_json::Value,
    #[serde(flatten)]
    options: ExampleOptions,
}

/// Encodes `count` conversations on the library's threads. Each is the JSON of one record of a data
/// set, and they lie end to end in `data`, between `count + 1` `bounds`. `options` is a JSON object
/// with the `config` of `tokenizer_config.json`, and any of `template`, `field` and
/// `allow_control_tokens`. The caller frees `*out`, which is null after a failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_examples_new(
    tokenizer: *const Tokenizer,
    options: *const c_char,
    options_len: usize,
    data: *const c_char,
    len: usize,
    bounds: *const u64,
    count: usize,
    out: *mut *mut Examples,
) -> Status {
    // SAFETY: the shared contract.
    unsafe {
        create(out, || {
            let Request { config, options } =
                files::parse_json(text(options, options_len, "options")?)?;
            let config = Config::new(&Settings::from_json(&config.to_string())?)?;
            let data = slice(data.cast::<u8>(), len, "data")?;
            let records = rows(data, bounds, count)?.collect::<Result<Vec<_>>>()?;
            let examples = object(tokenizer, "tokenizer")?.with_pipeline(|pipeline| {
                Ok(pretrained::Examples::encode(&records, &config, pipeline, &options)?)
            })?;
            Ok(Examples { bad: serde_json::json!(examples.bad).to_string(), examples })
        })
    }
}

/// Describes the results in `*out`, without copying them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_examples_read(
    examples: *const Examples,
    out: *mut ExamplesView,
) -> Status {
    // SAFETY: the shared contract.
    guard(|| unsafe {
        let Examples { examples, bad } = object(examples, "examples")?;
        output(out, "out")?.write(ExamplesView {
            lengths: examples.lengths.as_ptr(),
            tokens: examples.ids.len(),
            ids: examples.ids.as_ptr(),
            assistant_mask: examples.assistant_mask.as_ptr().cast(),
            bad: bad.as_ptr().cast(),
            bad_len: bad.len(),
        });
        Ok(())
    })
}

/// Frees the examples.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_examples_free(examples: *mut Examples) {
    // SAFETY: the shared contract.
    unsafe { destroy(examples) }
}
