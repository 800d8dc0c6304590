//! Learning a model from text, in two steps that share nothing but word counts.
//!
//! ```text
//! files, texts ──count──▶ WordCounts ──learn──▶ Model ──apply──▶ Spec
//! ```
//!
//! A result depends only on the counts and the options: never on the order of the corpus, the
//! number of threads or a hash seed. [`Training`] is the one way in.

mod alphabet;
mod apply;
mod bpe;
mod count;
mod doubts;
mod learn;
mod learner;
mod options;
mod origins;
mod scripts;
mod training;
mod unigram;
mod watch;
mod word_pattern;

pub use count::{WordCounts, encoding_name};
pub use options::Trainer;
pub(crate) use origins::origins;
pub use training::Training;
pub use watch::{Phase, Progress};
pub use word_pattern::byte_level_words;
