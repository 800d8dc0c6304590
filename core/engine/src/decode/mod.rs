//! From ids back to text.
//!
//! There is one mechanism, and it is incremental: a [`Cursor`] takes ids and gives the text that no
//! later id can change. Decoding feeds it everything at once and a stream feeds it a little at a
//! time, so the two cannot disagree. The usual decoders run from a [`Table`] of each id's bytes.
//! The plain [`Chain`] of steps serves the rest, and is the table's twin in tests.

mod chain;
mod infer;
mod sentencepiece;
mod spelling;
mod step;
mod stop;
mod stream;
mod table;
#[cfg(test)]
mod tests;
mod unknown;
mod utf8;

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use chain::Chain;
pub(crate) use infer::infer;
use spelling::Lexicon;
pub(crate) use spelling::Speller;
use step::Step;
pub use stream::DecodeStream;
use table::{Source, Table};
use unknown::Unknown;
pub use unknown::UnknownIds;

use crate::encode::Stage;
use crate::machine::lazy::GetOrMake;
use crate::machine::{allocation, pool};
use crate::spec::{Decoder, Spec};
use crate::{Error, Result, files};

/// Ids are taken this many at a time, so that their bytes stay in the processor's cache.
const BLOCK: usize = 4096;
/// A text of more bytes than this asks for memory before it grows. A block seldom adds as many.
const LONG_TEXT: usize = 1 << 20;

/// The choices of one decode call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DecodeOptions {
    /// Whether special tokens are left out.
    pub skip_special_tokens: bool,
    /// What becomes of an id that is not in the vocabulary.
    pub unknown: UnknownIds,
}

impl Default for DecodeOptions {
    fn default() -> Self {
        Self { skip_special_tokens: true, unknown: UnknownIds::Warn }
    }
}

/// Runs a decoder by itself, on the text of tokens.
pub fn decode_tokens(decoder: &Decoder, tokens: &[impl AsRef<str>]) -> Result<String> {
    let steps = Step::compile(Some(decoder))?;
    let (mut chain, mut text) = (Chain::default(), String::new());
    tokens.iter().for_each(|token| chain.input.push(token.as_ref(), true));
    chain.run(&steps, true, &mut text)?;
    Ok(text)
}

/// What the caller of a decoding call should be told, with the words for it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DecodeWarning {
    /// The decoder cannot undo the pre-tokenizer.
    WrongDecoder(String),
    /// Some ids are not in the vocabulary, and were skipped.
    UnknownIds(String),
}

/// A compiled decoder, with the tokens that it decodes.
pub(crate) struct Decoding {
    lexicon: Lexicon,
    decoder: Option<Decoder>,
    steps: Vec<Step>,
    table: OnceLock<Option<Table>>,
    /// Why the decoder cannot undo the pre-tokenizer, and whether that was said.
    mismatch: Option<(String, Arc<AtomicBool>)>,
}

/// Where decoding stands, between ids.
#[derive(Clone, Default)]
struct Cursor {
    /// The steps that run on text: all of them, or those that the table leaves.
    chain: Chain,
    /// Bytes from the table that are not yet a whole character.
    bytes: Vec<u8>,
    /// Whether the start of the text is behind, so that the table's bytes are right.
    started: bool,
}

impl Decoding {
    /// `decoder` is the one in effect, which `spec` may have left to inference.
    pub(crate) fn compile(
        spec: &Arc<Spec>,
        speller: &Arc<Speller>,
        decoder: Option<Decoder>,
        previous: Option<&Self>,
    ) -> Result<Self> {
        let steps = Step::compile(decoder.as_ref())?;
        let earlier = previous.and_then(|previous| previous.mismatch.as_ref());
        let mismatch = infer::mismatch(spec).map(|fault| {
            let same = earlier.filter(|(earlier, _)| *earlier == fault);
            same.cloned().unwrap_or((fault, Arc::default()))
        });
        let byte_level = steps.iter().any(|step| matches!(step, Step::ByteLevel));
        let lexicon = Lexicon::new(spec, speller, byte_level);
        Ok(Self { lexicon, decoder, steps, table: OnceLock::new(), mismatch })
    }

    pub(crate) fn explain(&self) -> Stage {
        let steps = self.decoder.iter().flat_map(Decoder::steps);
        let names: Vec<_> = steps.map(files::type_name).collect();
        let detail = match (&self.decoder, &self.lexicon.spec.decoder) {
            (None, _) => "tokens joined by spaces".to_owned(),
            (_, None) => format!("{} (inferred)", names.join(", ")),
            _ => names.join(", "),
        };
        Stage { name: "decoder", detail, fast: self.table().is_some() }
    }

    pub(crate) fn decode<I: Copy + Into<i64>>(
        &self,
        ids: &[I],
        options: DecodeOptions,
        warnings: &mut Vec<DecodeWarning>,
    ) -> Result<String> {
        self.lexicon.check_size(&[ids])?;
        let mut unknown = Unknown::default();
        let text = self.text(self.table(), ids, options, &mut unknown)?;
        self.warn(unknown, warnings);
        Ok(text)
    }

    /// Decodes `batch` in parallel, with a task for each of `groups`.
    pub(crate) fn decode_batch<I: Copy + Into<i64> + Sync>(
        &self,
        batch: &[&[I]],
        groups: Vec<Range<usize>>,
        options: DecodeOptions,
        warnings: &mut Vec<DecodeWarning>,
    ) -> Result<Vec<String>> {
        self.lexicon.check_size(batch)?;
        allocation::check(2 * batch.len() * size_of::<String>())?;
        let decode_group = |(): &mut (), group: Range<usize>| -> Result<_> {
            let mut unknown = Unknown::default();
            let texts =
                batch[group].iter().map(|ids| self.text(self.table(), ids, options, &mut unknown));
            Ok((texts.collect::<Result<Vec<_>>>()?, unknown))
        };
        let (mut texts, mut unknown) = (Vec::with_capacity(batch.len()), Unknown::default());
        for (more_texts, more_unknown) in pool::try_map(groups, || (), decode_group)? {
            texts.extend(more_texts);
            unknown.extend(more_unknown);
        }
        self.warn(unknown, warnings);
        Ok(texts)
    }

    fn text<I: Copy + Into<i64>>(
        &self,
        table: Option<&Table>,
        ids: &[I],
        options: DecodeOptions,
        unknown: &mut Unknown,
    ) -> Result<String> {
        allocation::check(size_of::<String>() + 8 * ids.len())?;
        let (mut cursor, mut text) = (Cursor::default(), String::with_capacity(5 * ids.len()));
        self.feed(table, &mut cursor, ids, options, unknown, &mut text)?;
        self.flush(table, &mut cursor, true, &mut text)?;
        Ok(text)
    }

    /// Adds the warnings that are due after a call.
    #[inline]
    fn warn(&self, unknown: Unknown, warnings: &mut Vec<DecodeWarning>) {
        if let Some((fault, said)) = &self.mismatch
            && !said.load(Relaxed)
            && !said.swap(true, Relaxed)
        {
            warnings.push(DecodeWarning::WrongDecoder(fault.clone()));
        }
        if !unknown.is_empty() {
            warnings.push(DecodeWarning::UnknownIds(unknown.warning()));
        }
    }

    pub(crate) fn token_bytes(&self, id: i64) -> Result<Vec<u8>> {
        let (token, _) = self.lexicon.find(id).ok_or(Error::UnknownId(id))?;
        // The space that joins tokens, for want of a decoder, is not theirs.
        let steps = if self.decoder.is_some() { &self.steps[..] } else { &[] };
        let mut bytes = Vec::new();
        table::bytes_of(steps, &token, &mut true, &mut Default::default(), &mut bytes)?;
        Ok(bytes)
    }

    fn table(&self) -> Option<&Table> {
        self.table.get_or_make(|| Table::new(&self.lexicon, &self.steps)).as_ref()
    }

    /// Takes ids, and appends the text that is now certain.
    #[inline]
    fn feed<I: Copy + Into<i64>>(
        &self,
        table: Option<&Table>,
        cursor: &mut Cursor,
        ids: &[I],
        options: DecodeOptions,
        unknown: &mut Unknown,
        out: &mut String,
    ) -> Result<()> {
        for block in ids.chunks(BLOCK) {
            if out.len() > LONG_TEXT && out.capacity() - out.len() < LONG_TEXT {
                allocation::check(out.capacity())?;
                out.reserve(LONG_TEXT);
            }
            let mut ids = block;
            cursor.bytes.reserve(table.map_or(0, |_| 6 * block.len() + table::slack(block.len())));
            while !(table.is_some() && cursor.started)
                && let Some(id) = ids.split_off_first().map(|&id| id.into())
            {
                match self.lexicon.find(id) {
                    None => unknown.meet(id, options)?,
                    Some((_, true)) if options.skip_special_tokens => {
                        if table.is_none() && table::gaps_end_runs(&self.steps) {
                            cursor.chain.input.push("", true);
                        }
                    }
                    Some((token, _)) if table.is_none() => cursor.chain.input.push(&token, true),
                    // Some decoders treat the first token differently from the table's.
                    Some((token, _)) => {
                        let (Cursor { started, bytes, .. }, scratch) =
                            (&mut *cursor, &mut Default::default());
                        table::bytes_of(&self.steps, &token, started, scratch, bytes)?;
                    }
                }
            }
            if let Some(table) = table {
                let (Self { lexicon, steps, .. }, skip_special) =
                    (self, options.skip_special_tokens);
                let source = Source { lexicon, steps, skip_special };
                table.append(ids, source, &mut cursor.bytes, |id| unknown.meet(id, options))?;
            }
            self.flush(table, cursor, false, out)?;
        }
        Ok(())
    }

    /// Moves what the cursor holds through the steps. After the `last` id, nothing is held back.
    #[inline]
    fn flush(
        &self,
        table: Option<&Table>,
        Cursor { chain, bytes, .. }: &mut Cursor,
        last: bool,
        out: &mut String,
    ) -> Result<()> {
        let Some(table) = table else { return chain.run(&self.steps, last, out) };
        let steps = &self.steps[table.steps_done..];
        if steps.is_empty() {
            utf8::drain(bytes, table.damage, last, |text, _| out.push_str(text));
            return Ok(());
        }
        utf8::drain(bytes, table.damage, last, |text, _| chain.input.push(text, false));
        if last {
            chain.input.push("", true);
        }
        chain.run(steps, last, out)
    }
}
