//! One run of training, as its host drives it.
//!
//! Long work runs on a thread of its own, and the host waits for it in short steps. So the library
//! never calls back, and between two steps any language can draw progress or give up.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use super::count::{self, Batch, Block, Charset, Counter, Feed};
use super::learn::learn;
use super::learner::Learner;
use super::watch::{Phase, Progress, Watch};
use super::{Trainer, WordCounts, apply, bpe, doubts};
use crate::machine::allocation;
use crate::spec::{Model, Spec};
use crate::{Error, Result};

/// The longest that a step waits.
const STEP: Duration = Duration::from_millis(50);
/// The memory that a new thread takes.
const THREAD_STACK: usize = 2 << 20;

/// Tries a trained spec out, and may give a warning.
pub(crate) type Review = Box<dyn Fn(&Spec) -> Option<String> + Send>;

/// Counts a corpus and learns a model from it. [`apply`] gives the trained spec.
///
/// Give it a corpus with [`add_files`], [`add_lines`], [`add_texts`] and [`add_counts`], in any
/// mix, then call [`learn`] and [`apply`]. Each call waits for the work that the one before it
/// started, so a host that wants progress or a way out calls [`step`] after each, until it is no
/// longer busy.
///
/// A failure in that work is reported once, by whichever call meets it, and ends the run.
///
/// [`add_counts`]: Self::add_counts
/// [`add_files`]: Self::add_files
/// [`add_lines`]: Self::add_lines
/// [`add_texts`]: Self::add_texts
/// [`apply`]: Self::apply
/// [`learn`]: Self::learn
/// [`step`]: Self::step
pub struct Training {
    state: State,
    batch: Batch,
    feed: Feed,
    learning: bool,
    watch: Arc<Watch>,
}

enum State {
    Idle(Box<Work>),
    /// The channel carries nothing: it closes when the thread ends, and can be waited on briefly.
    Busy(JoinHandle<Result<Box<Work>>>, Receiver<()>),
    Failed,
}

/// What goes to the background thread and comes back.
struct Work {
    spec: Spec,
    trainer: Trainer,
    review: Review,
    counter: Counter,
    counts: Arc<WordCounts>,
    distinct_words: usize,
    model: Option<Arc<Model>>,
    warnings: Vec<String>,
}

impl Training {
    /// Starts a run for a tokenizer as `spec` describes it now.
    pub(crate) fn new(spec: &Spec, mut trainer: Trainer, review: Review) -> Result<Self> {
        trainer.check(&spec.model)?;
        trainer.name_reserved_tokens(spec)?;
        if trainer.extend {
            bpe::check_extension(spec, &trainer)?;
        }
        let mut splitting = spec.clone();
        for token in &trainer.special_tokens {
            splitting.added_tokens.add(token.clone(), spec.model.vocab());
        }
        let work = Work {
            spec: spec.clone(),
            trainer,
            review,
            counter: Counter::new(&splitting)?,
            counts: WordCounts::new(spec).into(),
            distinct_words: 0,
            model: None,
            warnings: doubts::literal_patterns(spec),
        };
        let feed = work.counter.feed();
        let state = State::Idle(work.into());
        Ok(Self { state, batch: Batch::default(), feed, learning: false, watch: Arc::default() })
    }

    /// Checks that every file opens, and starts counting their lines.
    pub fn add_files(&mut self, paths: Vec<PathBuf>, encoding: &str) -> Result<()> {
        self.check_counting()?;
        let (charset, size) = (Charset::named(encoding)?, count::total_size(&paths)?);
        self.start(move |work, watch| {
            watch.begin(Phase::COUNT, size);
            let counts = Arc::make_mut(&mut work.counts);
            work.warnings.extend(work.counter.files(&paths, charset, counts, watch)?);
            Ok(())
        })
    }

    /// Copies the next `text` of a file that the host reads, which may stop anywhere in a line. A
    /// `name` starts the next file. Returns the number of line feeds in `text`.
    ///
    /// It starts counting, and so waits, only if the run [`is_full`](Self::is_full).
    pub fn add_lines(&mut self, name: Option<&str>, text: &str) -> Result<usize> {
        self.check_counting()?;
        if self.is_full() {
            self.start(|_, _| Ok(()))?;
        }
        if let Some(name) = name {
            self.feed.start_file(name);
        }
        self.feed.push(text)
    }

    /// Whether enough lines wait to keep every thread at work for a while.
    pub fn is_full(&self) -> bool {
        self.feed.is_full()
    }

    /// Copies the texts, and starts counting when there are enough to share among the threads.
    pub fn add_texts<'a>(&mut self, texts: impl IntoIterator<Item = &'a str>) -> Result<()> {
        self.check_counting()?;
        texts.into_iter().for_each(|text| self.batch.push(text));
        if self.batch.is_full() { self.start(|_, _| Ok(())) } else { Ok(()) }
    }

    /// Starts adding counts that were made with the same normalizer and pre-tokenizer.
    pub fn add_counts(&mut self, counts: Arc<WordCounts>) -> Result<()> {
        self.check_counting()?;
        self.wait()?.counts.check_fit(&counts)?;
        self.start(move |work, _| {
            work.flush()?;
            if work.counts.is_empty() && work.counts.has_stages_of(&counts) {
                work.counts = counts;
                return Ok(());
            }
            Arc::make_mut(&mut work.counts).add(&counts)
        })
    }

    /// Starts counting the texts that still wait, so that [`counts`](Self::counts) need not.
    pub fn flush(&mut self) -> Result<()> {
        self.check_counting()?;
        self.feed.end_file();
        self.start(|work, _| work.flush())
    }

    /// The words counted so far.
    pub fn counts(&mut self) -> Result<Arc<WordCounts>> {
        self.flush()?;
        Ok(Arc::clone(&self.wait()?.counts))
    }

    /// Ends the corpus and starts learning, unless that was done before.
    pub fn learn(&mut self) -> Result<()> {
        if std::mem::replace(&mut self.learning, true) {
            return Ok(());
        }
        self.feed.end_file();
        self.start(|work, watch| {
            work.flush()?;
            let counts = std::mem::replace(&mut work.counts, WordCounts::new(&work.spec).into());
            work.distinct_words = counts.len();
            let Work { spec, trainer, review, warnings, .. } = work;
            let model = learn(counts, &mut Learner { spec, trainer, watch, warnings })?.into();
            let trained = apply::with_model(spec, Arc::clone(&model), &trainer.special_tokens);
            warnings.extend(doubts::shortfall(&trained, trainer));
            warnings.extend(review(&trained));
            work.model = Some(model);
            Ok(())
        })
    }

    /// Waits a twentieth of a second at most, and says how far the work has come.
    pub fn step(&mut self) -> Result<Progress> {
        let running = matches!(&self.state, State::Busy(_, ended)
            if ended.recv_timeout(STEP) == Err(RecvTimeoutError::Timeout));
        if !running {
            self.wait()?;
        }
        Ok(self.watch.report(running))
    }

    /// Learns, if that is still to do, and returns the number of distinct words learned from.
    pub fn finish(&mut self) -> Result<usize> {
        self.learn()?;
        Ok(self.wait()?.distinct_words)
    }

    /// Finishes, and gives `spec` with the learned model and the special tokens.
    pub fn apply(&mut self, spec: &Spec) -> Result<Spec> {
        self.finish()?;
        let Work { model, trainer, .. } = self.wait()?;
        let model = model.clone().expect("learning that does not fail leaves a model");
        Ok(apply::with_model(spec, model, &trainer.special_tokens))
    }

    /// The warnings of the work that has ended, each given once.
    pub fn take_warnings(&mut self) -> Vec<String> {
        match &mut self.state {
            State::Idle(work) => std::mem::take(&mut work.warnings),
            State::Busy(..) | State::Failed => Vec::new(),
        }
    }

    /// Ends the run at once. Its thread stops soon after, and frees its memory.
    pub fn cancel(&mut self) {
        self.watch.cancel();
        self.state = State::Failed;
    }

    fn check_counting(&self) -> Result<()> {
        if self.learning {
            return Err(Error::Training("the corpus is closed once learning starts".to_owned()));
        }
        Ok(())
    }

    fn wait(&mut self) -> Result<&mut Work> {
        let work = self.take()?;
        self.state = State::Idle(work);
        let State::Idle(work) = &mut self.state else { unreachable!("it was just set") };
        Ok(work)
    }

    fn take(&mut self) -> Result<Box<Work>> {
        match std::mem::replace(&mut self.state, State::Failed) {
            State::Idle(work) => Ok(work),
            State::Busy(thread, _) => {
                thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            }
            State::Failed => {
                Err(Error::Training("this run failed or was cancelled: start another".to_owned()))
            }
        }
    }

    /// Waits for earlier work, then counts what was added and runs `task` in the background.
    fn start(
        &mut self,
        task: impl FnOnce(&mut Work, &Watch) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        allocation::check(THREAD_STACK)?;
        let (mut work, batch, watch) = (self.take()?, self.batch.take(), Arc::clone(&self.watch));
        let blocks = self.feed.take();
        let (alive, ended) = mpsc::channel();
        let thread = thread::Builder::new().name("tokenloom-train".to_owned()).spawn(move || {
            let _alive = alive;
            work.count(batch, blocks, &watch)?;
            task(&mut work, &watch).map(|()| work)
        });
        let no_thread = |error| Error::Limit(format!("training cannot start a thread: {error}"));
        self.state = State::Busy(thread.map_err(no_thread)?, ended);
        Ok(())
    }
}

impl Drop for Training {
    fn drop(&mut self) {
        self.watch.cancel();
    }
}

impl Work {
    fn count(&mut self, batch: Batch, blocks: Vec<Block>, watch: &Watch) -> Result<()> {
        if !blocks.is_empty() {
            let (blocks, counts) = (blocks.into_iter().map(Ok), Arc::make_mut(&mut self.counts));
            self.warnings.extend(self.counter.blocks(blocks, counts, watch)?);
        }
        if batch.is_empty() {
            return Ok(());
        }
        self.counter.texts(&batch, Arc::make_mut(&mut self.counts), watch)
    }

    fn flush(&mut self) -> Result<()> {
        // Counts that the host shares are copied only if there is something to add to them.
        if self.counter.is_flushed() {
            return Ok(());
        }
        self.counter.flush(Arc::make_mut(&mut self.counts))
    }
}
