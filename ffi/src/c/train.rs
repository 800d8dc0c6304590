//! Training: make a run, add a corpus, and apply the result.

use std::ffi::{CStr, c_char};

use tokenloom_engine::train::WordCounts;

use super::arguments::{self, Str, create, destroy, object, object_mut, output, slice, text};
use super::buffers::Texts;
use super::guard;
use crate::objects::train::Training;
use crate::{Status, Tokenizer};

/// How far training has come. Its texts are static.
#[repr(C)]
pub struct Progress {
    /// What is being done, or empty while there is nothing to show.
    phase: Str,
    /// What `done` and `total` count, such as "bytes".
    unit: Str,
    done: u64,
    /// Zero if it is unknown. It may change as the phase goes on.
    total: u64,
    /// Whether the work that was started needs another step.
    busy: bool,
}

/// Starts a run of training for a tokenizer, whose model decides the algorithm. `options` is a JSON
/// object such as `{"vocab_size": 8000, "special_tokens": ["<s>"]}`, or empty for the defaults.
///
/// Add a corpus, then call `tl_training_apply`. Long work goes on in the background, and each call
/// first waits for it, so a failure may be reported by the call after its cause. It ends the run.
///
/// The caller frees `*out`, which is null after a failure. Fails with `TL_STATUS_OPTION` or
/// `TL_STATUS_TRAINING`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_training_new(
    tokenizer: *const Tokenizer,
    options: *const c_char,
    len: usize,
    out: *mut *mut Training,
) -> Status {
    // SAFETY: the shared contract.
    unsafe {
        create(out, || {
            let options = if len == 0 { "{}" } else { text(options, len, "options")? };
            Training::new(object(tokenizer, "tokenizer")?, options)
        })
    }
}

/// Checks that each of `count` files opens, and starts counting their lines. They may be compressed
/// with gzip or Zstandard. `encoding` is a name that ends with NUL, or null for UTF-8.
/// Fails with `TL_STATUS_IO`, `TL_STATUS_OPTION` or, later, `TL_STATUS_TEXT`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_training_add_files(
    training: *mut Training,
    paths: *const *const c_char,
    count: usize,
    encoding: *const c_char,
) -> Status {
    // SAFETY: the shared contract.
    guard(|| unsafe {
        let paths = slice(paths, count, "paths")?.iter().map(|&path| arguments::path(path));
        let encoding = if encoding.is_null() { c"utf-8" } else { CStr::from_ptr(encoding) };
        let paths = paths.collect::<Result<_, _>>()?;
        object(training, "training")?.add_files(paths, &encoding.to_string_lossy())
    })
}

/// Adds the next `len` bytes of a file that the caller reads, whose lines count as those of
/// `tl_training_add_files` do. They are UTF-8, and may stop between any two characters.
///
/// `name` is null to go on with a file. To start one, it is what messages call that file, and ends
/// with NUL. `*line_feeds` gets their number in `data`. Fails with `TL_STATUS_TEXT`, and then does
/// nothing; with `TL_STATUS_OPTION` if no file is started; or with `TL_STATUS_LIMIT`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_training_add_lines(
    training: *mut Training,
    name: *const c_char,
    data: *const c_char,
    len: usize,
    line_feeds: *mut usize,
) -> Status {
    // SAFETY: the shared contract.
    guard(|| unsafe {
        let (data, line_feeds) = (text(data, len, "data")?, output(line_feeds, "line_feeds")?);
        let name = (!name.is_null()).then(|| CStr::from_ptr(name).to_string_lossy());
        line_feeds.write(object(training, "training")?.run().add_lines(name.as_deref(), data)?);
        Ok(())
    })
}

/// Adds `count` texts to the corpus. Fails with `TL_STATUS_TEXT`, and then adds none of them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_training_add_texts(
    training: *mut Training,
    texts: *const Str,
    count: usize,
) -> Status {
    // SAFETY: the shared contract.
    guard(|| unsafe {
        let texts = slice(texts, count, "texts")?.iter().enumerate();
        let texts = texts.map(|(index, it)| text(it.data, it.len, format_args!("text {index}")));
        let texts: Vec<_> = texts.collect::<Result<_, _>>()?;
        Ok(object(training, "training")?.run().add_texts(texts)?)
    })
}

/// Adds the word counts that a file holds. Fails with `TL_STATUS_IO`, `TL_STATUS_FORMAT`, or
/// `TL_STATUS_TRAINING` if another normalizer or pre-tokenizer made them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_training_load_counts(
    training: *mut Training,
    path: *const c_char,
) -> Status {
    // SAFETY: the shared contract.
    guard(|| unsafe {
        let counts = WordCounts::load(&arguments::path(path)?)?;
        Ok(object(training, "training")?.run().add_counts(counts.into())?)
    })
}

/// Writes the word counts so far, before learning starts. Fails with `TL_STATUS_IO`, and then
/// leaves an old file as it was.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_training_save_counts(
    training: *mut Training,
    path: *const c_char,
) -> Status {
    // SAFETY: the shared contract.
    guard(|| unsafe { object(training, "training")?.counts()?.save(arguments::path(path)?) })
}

/// Ends the corpus and starts learning. Only a caller that wants to step through it needs this.
/// Fails if the work under way did.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_training_learn(training: *mut Training) -> Status {
    // SAFETY: the shared contract.
    guard(|| unsafe { object(training, "training") }?.learn())
}

/// Waits at most a twentieth of a second for the work that was started, and fills in `*out`.
/// To show progress, or to be able to give up, call it until `out->busy` is false.
/// Fails if that work did.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_training_step(training: *mut Training, out: *mut Progress) -> Status {
    let lend = |text: &'static str| Str { data: text.as_ptr().cast(), len: text.len() };
    // SAFETY: the shared contract.
    guard(|| unsafe {
        let out = output(out, "out")?;
        let now = object(training, "training")?.run().step()?;
        let (phase, unit) = (lend(now.phase.name), lend(now.phase.unit));
        out.write(Progress { phase, unit, done: now.done, total: now.total, busy: now.busy });
        Ok(())
    })
}

/// Learns, unless that is done, and gives the tokenizer its new model and special tokens. No other
/// call changes it. Fails with `TL_STATUS_TRAINING` if the corpus is empty or an option cannot be
/// met.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_training_apply(
    training: *mut Training,
    tokenizer: *mut Tokenizer,
) -> Status {
    // SAFETY: the shared contract.
    guard(|| unsafe {
        object(training, "training")?.apply(object(tokenizer, "tokenizer")?).map(drop)
    })
}

/// Puts in the caller's buffer the warnings of the work that has ended since the last call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_training_take_warnings(
    training: *mut Training,
    out: *mut Texts,
) -> Status {
    // SAFETY: the shared contract.
    guard(|| unsafe { object_mut(out, "out")?.set(object(training, "training")?.take_warnings()) })
}

/// Releases a run, once no other thread uses it. Work that is still going on stops soon after.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_training_free(training: *mut Training) {
    // SAFETY: the shared contract.
    unsafe { destroy(training) }
}
