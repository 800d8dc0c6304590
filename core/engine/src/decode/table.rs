//! The bytes of every id, worked out once.
//!
//! The usual decoder respells each token by itself and then joins them. All of that becomes one
//! load and one 16-byte store for each id.
//!
//! ```text
//! short token:  [ bytes, up to 15                      | length          ]
//! any other:    [ start: u32 | end: u32 in `spill` | … | LONG or SPECIAL ]
//! ```

use super::sentencepiece;
use super::spelling::Lexicon;
use super::step::{Step, fallback_byte, unspell};
use super::utf8::{self, Damage};
use crate::Result;
use crate::limits::Growth;

type Entry = [u8; 16];

/// The last byte of an entry, and the most that the ones before it hold.
const TAG: usize = 15;
const LONG: u8 = 16;
const SPECIAL: u8 = 17;
const MISSING: u8 = 18;

pub(super) struct Table {
    entries: Vec<Entry>,
    spill: Vec<u8>,
    /// How many of the decoder's steps the table stands for. The rest see one long token.
    pub(super) steps_done: usize,
    pub(super) damage: Damage,
    /// Whether a token that is skipped or empty ends a run of byte tokens, as in SentencePiece.
    gaps_end_runs: bool,
}

impl Table {
    /// Gives nothing if a token's text depends on its neighbours, or if the ids are too sparse.
    pub(super) fn build(lexicon: &Lexicon, steps: &[Step]) -> Option<Self> {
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
        let (entries, spill) = (Vec::with_capacity(size as usize), Vec::new());
        let (steps_done, gaps_end_runs) = (respelling + joining, gaps_end_runs(steps));
        let mut table = Self { entries, spill, steps_done, damage, gaps_end_runs };
        let (mut scratch, mut bytes) = Default::default();
        for id in 0..size {
            let mut entry = Entry::default();
            entry[TAG] = MISSING;
            if let Some((token, special)) = lexicon.find(id) {
                Vec::clear(&mut bytes);
                bytes_of(steps, &token, &mut true, &mut scratch, &mut bytes).ok()?;
                // An empty token ends a run of byte tokens, which joined bytes could not show.
                if bytes.is_empty() && damage == Damage::PerByte && !gaps_end_runs {
                    return None;
                }
                entry = table.store(&bytes, special)?;
            }
            table.entries.push(entry);
        }
        Some(table)
    }

    fn store(&mut self, bytes: &[u8], special: bool) -> Option<Entry> {
        let mut entry = Entry::default();
        if bytes.len() <= TAG && !special && !(bytes.is_empty() && self.gaps_end_runs) {
            entry[..bytes.len()].copy_from_slice(bytes);
            entry[TAG] = bytes.len() as u8;
        } else {
            let end = u32::try_from(self.spill.len() + bytes.len()).ok()?;
            entry = bytemuck::cast([self.spill.len() as u32, end, 0, 0]);
            entry[TAG] = if special { SPECIAL } else { LONG };
            self.spill.extend_from_slice(bytes);
        }
        Some(entry)
    }

    /// Appends the bytes of `id`. Returns whether it is in the vocabulary.
    #[inline]
    pub(super) fn append(&self, id: i64, skip_special: bool, out: &mut Vec<u8>) -> bool {
        let entry = usize::try_from(id).ok().and_then(|id| self.entries.get(id));
        let Some(entry) = entry else { return false };
        match entry[TAG] {
            len if len < LONG => {
                let end = out.len() + usize::from(len);
                out.extend_from_slice(entry);
                out.truncate(end);
            }
            MISSING => return false,
            SPECIAL if skip_special && self.gaps_end_runs => utf8::end_run(out),
            SPECIAL if skip_special => {}
            _ => {
                let [start, end, ..]: [u32; 4] = bytemuck::cast(*entry);
                if start == end && self.gaps_end_runs {
                    utf8::end_run(out);
                }
                out.extend_from_slice(&self.spill[start as usize..end as usize]);
            }
        }
        true
    }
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
