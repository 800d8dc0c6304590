//! Bulk encoding into flat arrays. A job takes its texts in batches, and can encode one in the
//! background while the caller prepares the next.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};

use tokenloom_engine::machine::pool;
use tokenloom_engine::{Pipeline, encode};

use super::arguments::{create, destroy, misuse, object, object_mut, output};
use super::batch::Batch;
use super::guard;
use super::settings::{EncodeOptions, Settings};
use crate::error::catch_panic;
use crate::{Result, Status, Tokenizer};

/// The tokens of many texts, end to end: the fastest way to encode in bulk. It serves one thread
/// at a time. After a failure it can only be freed.
pub struct Flat(State);

enum State {
    Idle(Box<Job>),
    Busy { process: u32, done: Receiver<Result<Box<Job>>> },
    Failed,
}

struct Job {
    pipeline: Arc<Pipeline>,
    settings: Settings,
    tokens: encode::Flat,
}

impl Job {
    unsafe fn add(mut self: Box<Self>, batch: Batch) -> Result<Box<Self>> {
        let Self { pipeline, settings, tokens } = &mut *self;
        let options = settings.over(pipeline.options_for_ids());
        // SAFETY: the caller's contract.
        unsafe { batch.with_texts(|texts| pipeline.encode_flat(texts, &options, tokens)) }?;
        Ok(self)
    }
}

impl Flat {
    /// Takes the job once it is idle. Until it is put back, this counts as failed.
    fn take(&mut self) -> Result<Box<Job>> {
        let lost = || misuse("flat", "failed earlier, or was at work during a fork");
        match std::mem::replace(&mut self.0, State::Failed) {
            State::Idle(job) => Ok(job),
            State::Busy { process, done } if process == std::process::id() => {
                done.recv().map_err(|_| lost())?
            }
            _ => Err(lost()),
        }
    }
}

impl Drop for Flat {
    fn drop(&mut self) {
        // The caller may free a batch next, so the work on it must be over.
        let _ = self.take();
    }
}

/// Where a `tl_flat` keeps its results. They last until the next batch is added, or it is freed.
#[repr(C)]
pub struct FlatView {
    /// The number of texts.
    count: usize,
    /// `count + 1` positions: text `i` has the tokens from `bounds[i]` to `bounds[i + 1]`.
    bounds: *mut u64,
    /// One id for each token.
    ids: *mut u32,
    /// A start and an end for each token, in its own text. Valid only with an offsets flag.
    offsets: *mut u32,
}

/// Starts an empty job, which keeps the tokenizer and options as they are now. It cuts and pads
/// as `tl_encode_ids` does. The caller frees `*out`, which is null after a failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_flat_new(
    tokenizer: *const Tokenizer,
    options: *const EncodeOptions,
    out: *mut *mut Flat,
) -> Status {
    // SAFETY: the shared contract.
    unsafe {
        create(out, || {
            let pipeline = object(tokenizer, "tokenizer")?.with_pipeline(|p| Ok(Arc::clone(p)))?;
            let job = Job { pipeline, settings: Settings::read(options)?, tokens: <_>::default() };
            Ok(Flat(State::Idle(Box::new(job))))
        })
    }
}

/// Encodes a batch of single texts on the library's threads, and appends their tokens.
/// Fails as `tl_encode_batch` does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_flat_add(flat: *mut Flat, batch: *const Batch) -> Status {
    // SAFETY: the shared contract.
    guard(|| unsafe {
        let flat = object_mut(flat, "flat")?;
        flat.0 = State::Idle(flat.take()?.add(Batch::read(batch)?)?);
        Ok(())
    })
}

/// As `tl_flat_add`, but returns while the work goes on. What the batch points to must stay
/// unchanged until the next call on `flat` returns. That call waits, and reports any failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_flat_add_async(flat: *mut Flat, batch: *const Batch) -> Status {
    // SAFETY: the shared contract, and the promise above, which `Flat::take` waits on.
    guard(|| unsafe {
        let flat = object_mut(flat, "flat")?;
        let (job, batch, (sender, done)) = (flat.take()?, Batch::read(batch)?, channel());
        pool::spawn(move || drop(sender.send(catch_panic(|| job.add(batch)))));
        flat.0 = State::Busy { process: std::process::id(), done };
        Ok(())
    })
}

/// Waits for any work under way, and describes the results in `*out`, without copying them.
/// Fails if that work did.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_flat_read(flat: *mut Flat, out: *mut FlatView) -> Status {
    // SAFETY: the shared contract.
    guard(|| unsafe {
        let flat = object_mut(flat, "flat")?;
        let mut job = flat.take()?;
        let encode::Flat { ids, bounds, offsets } = &mut job.tokens;
        let view = FlatView {
            count: bounds.len() - 1,
            bounds: bounds.as_mut_ptr(),
            ids: ids.as_mut_ptr(),
            offsets: offsets.as_mut_ptr().cast(),
        };
        flat.0 = State::Idle(job);
        output(out, "out")?.write(view);
        Ok(())
    })
}

/// Waits for any work under way, and frees the job and its results.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_flat_free(flat: *mut Flat) {
    // SAFETY: the shared contract.
    unsafe { destroy(flat) }
}
