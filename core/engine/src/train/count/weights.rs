//! Counts that come from arithmetic or a table, rather than from reading a corpus.

use super::stages::Stages;
use super::{Batch, Counter, WordCounts};
use crate::spec::Spec;
use crate::train::watch::Watch;
use crate::{Error, Result};

impl WordCounts {
    /// Words that are spelled as a model will see them. They fit any stages that can make them.
    pub fn of_words(words: &[(String, u64)]) -> Self {
        let mut counts = Self::with_stages(Stages::UNKNOWN);
        let occurring = words.iter().filter(|(word, count)| !word.is_empty() && *count > 0);
        occurring.for_each(|(word, count)| counts.insert(word, *count));
        counts
    }

    /// The words that `spec` makes of some texts, each of which occurs so many times.
    pub fn of_texts(spec: &Spec, texts: &[(String, u64)]) -> Result<Self> {
        let (mut counter, mut total) = (Counter::new(spec)?, Self::new(spec));
        // The counter sees each text once, so it takes one pass for each bit of the numbers.
        for bit in (0..u64::BITS).map(|place| 1_u64 << place) {
            let (mut batch, mut counts) = (Batch::default(), Self::new(spec));
            texts
                .iter()
                .filter(|(_, times)| times & bit != 0)
                .for_each(|(text, _)| batch.push(text));
            if !batch.is_empty() {
                counter.texts(&batch, &mut counts, &Watch::default())?;
                counter.flush(&mut counts)?;
                counts
                    .iter()
                    .for_each(|(word, count)| total.insert(word, count.saturating_mul(bit)));
            }
        }
        Ok(total)
    }

    /// The counts of a corpus that is `weight` times the size.
    ///
    /// What rounding takes from one word goes to the next. Rounding each alone would drop or
    /// double all the words that occur once, which are most of them.
    pub fn scaled(&self, weight: f64) -> Result<Self> {
        if !(weight >= 0.0 && weight.is_finite()) {
            return Err(Error::Option(format!("a weight must be 0 or more, not {weight}")));
        }
        if self.total() as f64 * weight >= u64::MAX as f64 {
            return Err(Error::Limit(format!(
                "counts have 64 bits, and {weight:e} times these do not fit"
            )));
        }
        let (mut scaled, mut carried) = (Self::with_stages(self.stages.clone()), 0.0);
        for (word, count) in self.most_common(usize::MAX) {
            let share = count as f64 * weight.fract() + carried;
            let rounded = (share + 0.5).floor();
            carried = share - rounded;
            let count = count.saturating_mul(weight as u64).saturating_add(rounded as u64);
            if count > 0 {
                scaled.insert(word, count);
            }
        }
        Ok(scaled)
    }
}
