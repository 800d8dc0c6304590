//! The bytes of each id, worked out when it is first met.
//!
//! The usual decoder respells each token by itself and then joins them. All of that becomes one
//! load and one 16-byte store for each id.
//!
//! ```text
//! short token:  [ bytes, up to 15                      | length + 1              ]
//! any other:    [ start: u32 | len: u32 in `spill` | … | LONG, SPECIAL, UNKNOWN ]
//! ```
//!
//! Threads may race to fill an entry, since each writes one that is right.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicU64, AtomicUsize};

use super::sentencepiece;
use super::spelling::Lexicon;
use super::step::{Step, fallback_byte, unspell};
use super::utf8::{self, Damage};
use crate::Result;
use crate::limits::Growth;
use crate::machine::pages::Pages;
use crate::machine::{allocation, memory};

type Entry = [u8; 16];

/// The last byte of an entry, and the most that the ones before it hold. It is zero at first.
const TAG: usize = 15;
const LONG: u8 = 17;
const SPECIAL: u8 = 18;
const UNKNOWN: u8 = 19;
/// The number of ids whose entries are fetched from memory together.
const GROUP: usize = 128;

pub(super) struct Table {
    entries: Pages<[AtomicU64; 2]>,
    /// A token that finds this full is worked out each time.
    spill: Vec<AtomicU8>,
    spilled: AtomicUsize,
    /// How many of the decoder's steps the table stands for. The rest see one long token.
    pub(super) steps_done: usize,
    pub(super) damage: Damage,
}

/// What it takes to work out a token's bytes.
#[derive(Clone, Copy)]
pub(super) struct Source<'a> {
    pub lexicon: &'a Lexicon,
    pub steps: &'a [Step],
    pub skip_special: bool,
}

impl Table {
    /// Gives nothing if a token's text depends on its neighbours, or if the ids are too sparse.
    pub(super) fn new(lexicon: &Lexicon, steps: &[Step]) -> Option<Self> {
        let respells = |step: &&Step| {
            use Step::{Join, Metaspace, ReplaceRegex, ReplaceText, WordPiece};
            matches!(
                step,
                Join | Metaspace { .. }
                    | ReplaceRegex { .. }
                    | ReplaceText { .. }
                    | WordPiece { .. }
            )
        };
        let respelling = steps.iter().take_while(respells).count();
        let (joining, damage) = match steps[respelling..] {
            [] => (0, Damage::PerCharacter),
            [Step::ByteLevel | Step::Fuse, ..] => (1, Damage::PerCharacter),
            [Step::ByteFallback] => (1, Damage::PerByte),
            [Step::ByteFallback, Step::Fuse, ..] => (2, Damage::PerByte),
            [Step::SentencePiece(_), ..] if respelling == 0 => (1, Damage::PerByte),
            _ => return None,
        };
        let spec = &lexicon.spec;
        let size = spec.highest_id().map_or(0, |id| i64::from(id) + 1);
        if size > 4 * (spec.model.vocab().len() + spec.added_tokens.iter().len()) as i64 + 4096 {
            return None;
        }
        Some(Self {
            entries: Pages::zeroed(size as usize).ok()?,
            spill: allocation::untouched(8 * size as usize + 4096).ok()?,
            spilled: AtomicUsize::new(0),
            steps_done: respelling + joining,
            damage,
        })
    }

    /// Appends the bytes of `ids`, and tells `unknown` of each that is not in the vocabulary.
    #[inline]
    pub(super) fn append<I: Copy + Into<i64>>(
        &self,
        ids: &[I],
        source: Source,
        out: &mut Vec<u8>,
        mut unknown: impl FnMut(i64) -> Result<()>,
    ) -> Result<()> {
        for mut group in ids.chunks(GROUP) {
            group.iter().for_each(|&id| memory::prefetch(&self.entries, id.into() as usize));
            loop {
                group = &group[self.append_short(group, out)..];
                let Some(&id) = group.split_off_first() else { break };
                if !self.append_any(id.into(), source, out)? {
                    unknown(id.into())?;
                }
            }
        }
        Ok(())
    }

    /// Appends the first of `ids` as far as they are short tokens met before, and says how far.
    #[inline(always)]
    fn append_short<I: Copy + Into<i64>>(&self, ids: &[I], out: &mut Vec<u8>) -> usize {
        let (mut end, mut count) = (out.len(), 0);
        out.resize(end + size_of::<Entry>() * ids.len(), 0);
        let room = &mut out[..];
        for entry in ids.iter().map_while(|&id| self.entry(id.into())) {
            let len = usize::from(entry[TAG]).wrapping_sub(1);
            if len > TAG {
                break;
            }
            room[end..][..entry.len()].copy_from_slice(&entry);
            (end, count) = (end + len, count + 1);
        }
        out.truncate(end);
        count
    }

    /// Appends the bytes of any id. Says whether it is in the vocabulary.
    #[inline(never)]
    fn append_any(&self, id: i64, source: Source, out: &mut Vec<u8>) -> Result<bool> {
        let (Some(entry), start) = (self.entry(id), out.len()) else { return Ok(false) };
        let is_special = match entry[TAG] {
            UNKNOWN => return Ok(false),
            SPECIAL if source.skip_special => true,
            LONG | SPECIAL => {
                let [at, len, ..]: [u32; 4] = bytemuck::cast(entry);
                let bytes = &self.spill[at as usize..][..len as usize];
                out.extend(bytes.iter().map(|byte| byte.load(Relaxed)));
                false
            }
            _ => {
                let Some((token, is_special)) = source.lexicon.find(id) else {
                    self.set(id, [0; _], UNKNOWN);
                    return Ok(false);
                };
                // Spelled after other bytes, it might change them.
                let mut own = Vec::new();
                bytes_of(source.steps, &token, &mut true, &mut Default::default(), &mut own)?;
                self.keep(id, &own, is_special);
                out.extend(own);
                is_special
            }
        };
        let is_skipped = is_special && source.skip_special;
        out.truncate(if is_skipped { start } else { out.len() });
        // A token without text ends a run of byte tokens, which joined bytes could not show.
        let ends_runs =
            gaps_end_runs(source.steps) || !is_skipped && self.damage == Damage::PerByte;
        if out.len() == start && ends_runs {
            utf8::end_run(out);
        }
        Ok(true)
    }

    fn keep(&self, id: i64, bytes: &[u8], is_special: bool) {
        let mut entry = Entry::default();
        if (1..=TAG).contains(&bytes.len()) && !is_special {
            entry[..bytes.len()].copy_from_slice(bytes);
            return self.set(id, entry, bytes.len() as u8 + 1);
        }
        let fits = |start: usize| Some(start + bytes.len()).filter(|&end| end <= self.spill.len());
        if let Ok(start) = self.spilled.fetch_update(Relaxed, Relaxed, fits) {
            self.spill[start..].iter().zip(bytes).for_each(|(to, &byte)| to.store(byte, Relaxed));
            let entry = bytemuck::cast([start as u32, bytes.len() as u32, 0, 0]);
            self.set(id, entry, if is_special { SPECIAL } else { LONG });
        }
    }

    /// The half with the tag is written last, and read first.
    fn set(&self, id: i64, mut entry: Entry, tag: u8) {
        entry[TAG] = tag;
        let halves: [u64; 2] = bytemuck::cast(entry);
        self.entries[id as usize].iter().zip(halves).for_each(|(to, half)| to.store(half, Release));
    }

    #[inline(always)]
    fn entry(&self, id: i64) -> Option<Entry> {
        let [first, second] = self.entries.get(usize::try_from(id).ok()?)?;
        let second = second.load(Acquire);
        Some(bytemuck::cast([first.load(Acquire), second]))
    }
}

/// The room past their bytes that appending so many ids takes for a moment.
pub(super) fn slack(ids: usize) -> usize {
    size_of::<Entry>() * ids.min(GROUP)
}

/// Whether a token that gives no text still ends a run of byte tokens.
pub(super) fn gaps_end_runs(steps: &[Step]) -> bool {
    matches!(steps, [Step::SentencePiece(_), ..])
}

/// Appends the bytes of one token, as the steps leave it up to the one that joins tokens. Some treat
/// a token otherwise until the text has `started`.
pub(super) fn bytes_of(
    steps: &[Step],
    token: &str,
    started: &mut bool,
    [before, after]: &mut [String; 2],
    out: &mut Vec<u8>,
) -> Result<()> {
    let is_first = !std::mem::replace(started, true);
    let (mut respelled, growth) = (false, Growth::of(token.len()));
    for step in steps.iter().take_while(|step| !matches!(step, Step::Fuse)) {
        let text = if respelled { before.as_str() } else { token };
        match (step, fallback_byte(text)) {
            (Step::ByteLevel, _) => {
                unspell(text, out);
                return Ok(());
            }
            (Step::SentencePiece(decoder), _) => {
                *started = !is_first;
                sentencepiece::append(decoder, text, started, out);
                return Ok(());
            }
            (Step::ByteFallback, Some(byte)) => {
                out.push(byte);
                return Ok(());
            }
            (Step::ByteFallback, None) => {}
            _ => {
                after.clear();
                step.check_growth(text, growth)?;
                step.rewrite(text, is_first, after)?;
                growth.check(after.len())?;
                std::mem::swap(before, after);
                respelled = true;
            }
        }
    }
    out.extend_from_slice(if respelled { before.as_bytes() } else { token.as_bytes() });
    Ok(())
}
