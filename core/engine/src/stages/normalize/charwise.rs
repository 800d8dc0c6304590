//! Normalizers that work on one character at a time, or on a short cluster of them: the normal
//! forms, lowercasing, BERT's and SentencePiece's.
//!
//! Nothing here knows what they do. Each character is given once to the general normalizer, and
//! the answer is kept. A character that may interact with its neighbour, such as a combining mark,
//! forms a cluster with it, and clusters are looked up the same way. ASCII is skipped by the block.

use std::ops::Range;

use super::layer::{AsciiFold, Rewriter};
use crate::machine::simd::{self, Block, Kernel, WIDTH, low_bits, positions};
use crate::stages::compat::{self, unicode};
use crate::text::char_table::CharTable;
use crate::text::utf8::{char_at, char_start, each_wide};
use crate::{Result, spec};

// An entry is zero for a character that is left alone. Otherwise it has these flags, over the
// character that `MAPPED` and `PADDED` give.
const OUTPUT: u32 = (1 << 21) - 1;
const MAPPED: u32 = 1 << 21;
/// The output has a space on each side, as BERT writes Chinese.
const PADDED: u32 = 1 << 22;
/// The output is too long for an entry.
const COMPLEX: u32 = 1 << 23;
const DELETED: u32 = 1 << 24;
/// It belongs to the cluster before it.
const ATTACHES: u32 = 1 << 25;
/// Its cluster takes in the next character that would have started a new one.
const OPENS: u32 = 1 << 26;

const MAX_CLUSTERS: usize = 1 << 14;
const MAX_CLUSTER_BYTES: usize = 24;

/// What became of the clusters that one worker has met; `None` if nothing did.
#[derive(Default)]
pub struct Clusters(foldhash::HashMap<Box<[u8]>, Option<Traced>>);

type Traced = Box<[(char, u32)]>;

/// Which neighbours a character may interact with.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Context {
    None,
    CombiningMarks,
    Graphemes,
}

/// One such normalizer.
pub struct Charwise {
    general: compat::Normalizer,
    context: Context,
    table: CharTable,
    /// What it does to tabs, newlines and printable ASCII, unless that is unusual.
    fold: Option<AsciiFold>,
}

impl Charwise {
    /// `None` if `spec` is another kind of normalizer.
    pub fn new(spec: &spec::Normalizer) -> Result<Option<Self>> {
        use spec::Normalizer::*;
        let context = match spec {
            Lowercase | Nmt | StripAccents => Context::None,
            Bert { strip_accents, lowercase, .. } if !strip_accents.unwrap_or(*lowercase) => {
                Context::None
            }
            Bert { .. } | Nfc | Nfd | Nfkc | Nfkd => Context::CombiningMarks,
            Precompiled { .. } => Context::Graphemes,
            _ => return Ok(None),
        };
        let general = compat::Normalizer::new(spec)?;
        let mut step = Self { general, context, table: CharTable::default(), fold: None };
        let settle = |byte: u8| step.settle(byte.into());
        let fold =
            AsciiFold { lowercase: settle(b'A') == Some('a'), blanks: settle(b'\n') == Some(' ') };
        let is_usual = |byte| settle(byte) == Some(fold.apply(byte).into());
        step.fold = (b' '..=b'~').chain(*b"\t\n").all(is_usual).then_some(fold);
        Ok(Some(step))
    }

    /// What a [`Rewriter`] must do to the text that this step skips.
    pub fn fold(&self) -> AsciiFold {
        self.fold.unwrap_or_default()
    }

    /// The one character that `c` becomes, if it starts a cluster and does not open it.
    pub fn settle(&self, c: char) -> Option<char> {
        match self.entry(c) {
            0 => Some(c),
            entry if entry & !OUTPUT == MAPPED => char::from_u32(entry & OUTPUT),
            _ => None,
        }
    }

    /// Whether some stretch of `text` could start with the deletion that [`apply`](Self::apply)
    /// tells of.
    pub fn may_shift_offsets(&self, text: &str) -> bool {
        self.context == Context::Graphemes && text.chars().any(|c| self.entry(c) & DELETED != 0)
    }

    /// Normalizes one stretch of the rewriter's source.
    pub fn apply(
        &self,
        span: Range<usize>,
        clusters: &mut Clusters,
        out: &mut Rewriter,
    ) -> Result<()> {
        let starts_with = |flag| self.entry(char_at(out.source, span.start).0) & flag != 0;
        if out.tracks && self.context == Context::Graphemes && starts_with(DELETED) {
            // The reference forgets a deletion at the very start, which shifts every later offset.
            return self.cluster(span, clusters, out);
        }
        simd::level().run(Pass { step: self, span, clusters, out })
    }

    #[inline(always)]
    fn entry(&self, c: impl Into<u32>) -> u32 {
        self.table.get(c, |c| self.study(c))
    }

    /// Where in `block`, which is the start of `text`, the characters start that have an entry.
    #[inline(always)]
    fn edited<B: Block>(&self, text: &[u8], block: B) -> u64 {
        let (valid, mut edited) = (low_bits(text.len()), 0);
        let mut ask = |at: usize, code: u32| edited |= u64::from(self.entry(code) != 0) << at;
        let usual = block.between(b' ', b'~') | block.between(b'\t', b'\n');
        let skipped = if self.fold.is_some() { usual } else { 0 };
        if valid & !skipped != 0 {
            positions(valid & !skipped & !block.wide()).for_each(|at| ask(at, text[at].into()));
            each_wide(text, block, valid, ask);
        }
        edited
    }

    fn study(&self, c: char) -> u32 {
        // A failure here comes back as an error when the cluster is normalized.
        let Ok(output) = self.general.normalize(c.encode_utf8(&mut [0; 4])) else { return COMPLEX };
        let effect = match output.chars().collect::<Vec<_>>()[..] {
            [same] if same == c => 0,
            [other] => MAPPED | other as u32,
            [' ', inner, ' '] => PADDED | inner as u32,
            [] => DELETED,
            _ => COMPLEX,
        };
        let (attaches, opens) = match self.context {
            Context::None => return effect,
            Context::CombiningMarks => (unicode::combines_backwards(c), false),
            Context::Graphemes => (unicode::extends_grapheme(c), unicode::opens_grapheme(c)),
        };
        // Deleting a character brings its neighbours together.
        let attaches = attaches || effect == DELETED;
        effect | (u32::from(attaches) * ATTACHES) | (u32::from(opens) * OPENS)
    }

    /// Where a cluster ends, given the entry of its character that ends at `at`.
    #[inline(always)]
    fn cluster_end(&self, text: &[u8], mut at: usize, entry: u32) -> usize {
        let mut open = entry & OPENS != 0;
        while at < text.len() {
            let (c, end) = char_at(text, at);
            let entry = self.entry(c);
            if entry & ATTACHES == 0 && !std::mem::take(&mut open) {
                break;
            }
            open |= entry & OPENS != 0;
            at = end;
        }
        at
    }

    #[inline(never)]
    fn cluster(&self, span: Range<usize>, known: &mut Clusters, out: &mut Rewriter) -> Result<()> {
        let bytes = &out.source[span.clone()];
        if let Some(traced) = known.0.get(bytes) {
            traced.iter().for_each(|chars| out.replace_traced(span.clone(), chars));
            return out.check_size();
        }
        let text = String::from_utf8_lossy(bytes);
        let traced = self.general.trace(&text)?;
        let unchanged =
            text.char_indices().map(|(at, c)| (c, at as u32)).eq(traced.iter().copied());
        if !unchanged {
            out.replace_traced(span, &traced);
        }
        if bytes.len().max(traced.len()) <= MAX_CLUSTER_BYTES {
            if known.0.len() == MAX_CLUSTERS {
                known.0.clear();
            }
            known.0.insert(bytes.into(), (!unchanged).then(|| traced.into()));
        }
        out.check_size()
    }
}

struct Pass<'a, 'b> {
    step: &'a Charwise,
    span: Range<usize>,
    clusters: &'a mut Clusters,
    out: &'a mut Rewriter<'b>,
}

impl Kernel for Pass<'_, '_> {
    type Output = Result<()>;

    #[inline(always)]
    fn run<B: Block>(self) -> Result<()> {
        let Self { step, span, clusters, out } = self;
        let text = &out.source[..span.end];
        let (mut at, mut base, mut edited) = (span.start, span.start, 0);
        let mut scanned = span.start;
        loop {
            edited &= !low_bits(at.saturating_sub(base));
            while edited == 0 {
                base = scanned.max(at);
                if base >= text.len() {
                    return Ok(());
                }
                scanned = base + WIDTH;
                edited = step.edited(&text[base..], B::load_at(out.source, base));
            }
            at = base + edited.trailing_zeros() as usize;
            let (c, char_end) = char_at(text, at);
            let entry = step.entry(c);
            // An edited character takes in what attaches to it, so the one before is unedited.
            let attached = entry & ATTACHES != 0 && at > span.start;
            let start = if attached { char_start(text, at - 1) } else { at };
            at = step.cluster_end(text, char_end, entry);
            match char::from_u32(entry & OUTPUT) {
                _ if attached || at != char_end => step.cluster(start..at, clusters, out)?,
                Some(output) if entry & MAPPED != 0 => {
                    out.replace(start..at, output.encode_utf8(&mut [0; 4]).as_bytes(), start);
                }
                Some(inner) if entry & PADDED != 0 => {
                    let mut padded = [b' '; 6];
                    let len = inner.encode_utf8(&mut padded[1..]).len();
                    out.replace(start..at, &padded[..len + 2], start);
                }
                _ => step.cluster(start..at, clusters, out)?,
            }
        }
    }
}
