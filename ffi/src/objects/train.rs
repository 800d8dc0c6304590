//! A run of training, and word counts, as uniffi objects. [`engine::train::Training`] says how a
//! run is driven.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokenloom_engine::files::{self, Component};
use tokenloom_engine::{self as engine, train};

use crate::{Error, Result, Status, Tokenizer};

/// Ends each text in a batch. UTF-8 never uses it.
const TEXT_END: u8 = 0xFF;

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The name of the encoding that has `label` in the WHATWG Encoding Standard.
#[uniffi::export]
pub fn encoding_name(label: &str) -> Option<String> {
    train::encoding_name(label).map(str::to_owned)
}

/// The JSON of a pre-tokenizer that splits by `pattern`, and spells each word in bytes. `pattern`
/// is a name or a regular expression. With a name, `digits` is the most that a word has.
#[uniffi::export]
pub fn byte_level_words(pattern: Option<String>, digits: Option<u32>) -> Result<String> {
    Ok(train::byte_level_words(pattern.as_deref(), digits)?.to_json())
}

#[uniffi::export]
impl Tokenizer {
    /// A JSON object from the id of each token that `base` lacks, to the ids that spell it there.
    pub fn origins(&self, base: &Self) -> Result<String> {
        let origins = self.read(Clone::clone).origins(&base.read(Clone::clone))?;
        Ok(serde_json::json!(origins).to_string())
    }

    /// Renames added tokens, by a JSON object from old names to new ones. Every id stays.
    pub fn rename_tokens(&self, names: &str) -> Result<()> {
        let names = files::parse_json(names)?;
        self.edit(|tokenizer| tokenizer.rename_tokens(&names))
    }
}

/// How far training has come.
#[derive(uniffi::Record)]
pub struct TrainingProgress {
    /// What is being done, or empty while there is nothing to show.
    pub phase: String,
    /// What `done` and `total` count, such as "bytes".
    pub unit: String,
    /// The units done in this phase.
    pub done: u64,
    /// The units expected, or zero if that is unknown.
    pub total: u64,
    /// Whether another step is needed.
    pub busy: bool,
}

/// One run of training.
#[derive(uniffi::Object)]
pub struct Training(Mutex<train::Training>);

impl Training {
    pub(crate) fn run(&self) -> MutexGuard<'_, train::Training> {
        lock(&self.0)
    }
}

#[uniffi::export]
impl Training {
    /// Starts a run for `tokenizer`, with a JSON object of the trainer's options.
    #[uniffi::constructor]
    pub fn new(tokenizer: &Tokenizer, options: &str) -> Result<Self> {
        let tokenizer = tokenizer.read(Clone::clone);
        let trainer = train::Trainer::from_json(options, &tokenizer.spec().model)?;
        Ok(Self(tokenizer.training(trainer)?.into()))
    }

    /// Where the object is, as a `tl_training` for the C ABI. It holds no reference.
    pub fn address(&self) -> u64 {
        std::ptr::from_ref(self).expose_provenance() as u64
    }

    /// Whether the next `tl_training_add_lines` will wait for the work under way.
    pub fn is_full(&self) -> bool {
        self.run().is_full()
    }

    /// Checks that every file opens, and starts counting them.
    pub fn add_files(&self, paths: Vec<PathBuf>, encoding: &str) -> Result<()> {
        Ok(self.run().add_files(paths, encoding)?)
    }

    /// Adds texts in UTF-8, with the byte 0xFF between each and the next.
    pub fn add_texts(&self, joined: &[u8]) -> Result<()> {
        let mut start = 0;
        let ends = memchr::memchr_iter(TEXT_END, joined).chain([joined.len()]);
        let texts = ends.map(|end| &joined[std::mem::replace(&mut start, end + 1)..end]);
        let texts: Result<Vec<_>, _> = texts.map(simdutf8::basic::from_utf8).collect();
        let texts = texts.map_err(|_| Error::new(Status::Text, "a text is not UTF-8"))?;
        Ok(self.run().add_texts(texts)?)
    }

    /// Starts adding counts.
    pub fn add_counts(&self, counts: &WordCounts) -> Result<()> {
        Ok(self.run().add_counts(counts.snapshot())?)
    }

    /// Starts counting the texts that still wait.
    pub fn flush(&self) -> Result<()> {
        Ok(self.run().flush()?)
    }

    /// The words counted so far.
    pub fn counts(&self) -> Result<WordCounts> {
        Ok(WordCounts(self.run().counts()?.into()))
    }

    /// Ends the corpus and starts learning.
    pub fn learn(&self) -> Result<()> {
        Ok(self.run().learn()?)
    }

    /// Waits briefly for the work that was started.
    pub fn step(&self) -> Result<TrainingProgress> {
        let train::Progress { phase, done, total, busy } = self.run().step()?;
        Ok(TrainingProgress {
            phase: phase.name.into(),
            unit: phase.unit.into(),
            done,
            total,
            busy,
        })
    }

    /// Gives `tokenizer` the result. Returns the number of distinct words in the corpus.
    pub fn apply(&self, tokenizer: &Tokenizer) -> Result<u64> {
        let mut run = self.run();
        // The waiting is done first, so that the tokenizer is locked only for a moment.
        let words = run.finish()?;
        tokenizer.edit(|tokenizer| tokenizer.set_spec(run.apply(tokenizer.spec())?))?;
        Ok(words as u64)
    }

    /// The warnings of the work that has ended, each given once.
    pub fn take_warnings(&self) -> Vec<String> {
        self.run().take_warnings()
    }

    /// Ends the run, and stops its work.
    pub fn cancel(&self) {
        self.run().cancel();
    }
}

/// How often each word of a corpus occurs.
#[derive(uniffi::Object)]
pub struct WordCounts(Mutex<Arc<train::WordCounts>>);

impl WordCounts {
    fn wrap(counts: train::WordCounts) -> Self {
        Self(Arc::new(counts).into())
    }

    fn snapshot(&self) -> Arc<train::WordCounts> {
        Arc::clone(&lock(&self.0))
    }
}

#[uniffi::export]
impl WordCounts {
    /// Reads a file that `save` wrote.
    #[uniffi::constructor]
    pub fn load(path: PathBuf) -> Result<Self> {
        Ok(Self::wrap(train::WordCounts::load(&path)?))
    }

    /// Reads what `to_bytes` gave.
    #[uniffi::constructor]
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Ok(Self::wrap(train::WordCounts::read(bytes, Path::new("word counts"))?))
    }

    /// Takes a JSON array of `[word, count]`. With a `tokenizer`, each is a text for it to split.
    #[uniffi::constructor]
    pub fn from_entries(entries: &str, tokenizer: Option<Arc<Tokenizer>>) -> Result<Self> {
        let entries: Vec<_> = files::parse_json(entries)?;
        let spec = tokenizer.map(|tokenizer| tokenizer.read(|it| it.spec().clone()));
        Ok(Self::wrap(match spec {
            Some(spec) => train::WordCounts::of_texts(&spec, &entries)?,
            None => train::WordCounts::of_words(&entries),
        }))
    }

    /// The counts of a corpus that is `weight` times the size.
    pub fn scaled(&self, weight: f64) -> Result<Self> {
        Ok(Self::wrap(self.snapshot().scaled(weight)?))
    }

    /// Writes a file, whole or not at all.
    pub fn save(&self, path: PathBuf) -> Result<()> {
        Ok(self.snapshot().save(&path)?)
    }

    /// What `save` would write.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.snapshot().write(&mut bytes).map_err(engine::Error::io(Path::new("word counts")))?;
        Ok(bytes)
    }

    /// A copy that is added to on its own. The two share their memory until then.
    pub fn duplicate(&self) -> Self {
        Self(self.snapshot().into())
    }

    /// Adds the counts of `other` to these.
    pub fn add(&self, other: &Self) -> Result<()> {
        let other = other.snapshot();
        Ok(Arc::make_mut(&mut lock(&self.0)).add(&other)?)
    }

    /// The number of distinct words.
    pub fn distinct(&self) -> u64 {
        self.snapshot().len() as u64
    }

    /// The number of words, with repeats.
    pub fn total(&self) -> u64 {
        self.snapshot().total()
    }

    /// How often `word` occurs.
    pub fn get(&self, word: &str) -> u64 {
        self.snapshot().get(word)
    }

    /// The commonest words, as a JSON array of `[word, count]`.
    pub fn most_common(&self, limit: u64) -> String {
        let limit = limit.try_into().unwrap_or(usize::MAX);
        serde_json::json!(self.snapshot().most_common(limit)).to_string()
    }
}
