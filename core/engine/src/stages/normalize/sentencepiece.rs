//! SentencePiece's normalizer.
//!
//! It takes a text *unit* by unit: a user-defined symbol, or else the longest rule of the character
//! map, or else one character. [`SentencePiece::trace`] does just that. The fast step skips, by the
//! block, the ASCII that no rule can touch, and leaves the escaping of spaces to the plan.

use std::ops::Range;

use super::charsmap::Charsmap;
use super::layer::Rewriter;
use super::step::Place;
use crate::Result;
use crate::limits::Growth;
use crate::machine::simd::{self, Block, Kernel, WIDTH, low_bits, positions};
use crate::spec::{PIECE_SPACE, PieceNormalizer};
use crate::text::trie::Trie;
use crate::text::utf8::{char_before, char_start, run_end};

/// The normalizer, compiled.
pub struct SentencePiece {
    map: Option<Charsmap>,
    /// The user-defined symbols, where they make a difference.
    symbols: Option<Trie>,
    adds_space: bool,
    as_suffix: bool,
    squeezes: bool,
    escapes: bool,
    /// Ranges of the ASCII bytes that may start a rule or a symbol though more ASCII follows.
    busy: Vec<[u8; 2]>,
    /// For each byte, whether a rule or a symbol has it after its first.
    inner: [bool; 256],
}

impl SentencePiece {
    pub fn new(spec: &PieceNormalizer) -> Result<Self> {
        let map = spec.precompiled_charsmap.as_deref().map(Charsmap::new).transpose()?;
        let mut symbols = &spec.user_defined_symbols[..];
        if map.is_none() && !symbols.iter().any(|symbol| symbol.contains(' ')) {
            symbols = &[];
        }
        let mut inner = map.as_ref().map_or([false; 256], Charsmap::inner_bytes);
        let mut is_busy: [bool; 128] = std::array::from_fn(|byte| {
            let (byte, mut followers) = (byte as u8, (0..128).filter(|&it| inner[usize::from(it)]));
            map.as_ref().is_some_and(|map| {
                map.longest(&[byte]).is_some()
                    || followers.any(|next: u8| map.has_prefix(&[byte, next]))
            })
        });
        for (&first, rest) in symbols.iter().filter_map(|symbol| symbol.as_bytes().split_first()) {
            is_busy.get_mut(usize::from(first)).into_iter().for_each(|busy| *busy = true);
            rest.iter().for_each(|&byte| inner[usize::from(byte)] = true);
        }
        let busy: Vec<u8> = (0..128).filter(|&byte| is_busy[usize::from(byte)]).collect();
        let runs = busy.chunk_by(|byte, next| byte + 1 == *next);
        let keys = symbols.iter().map(|symbol| (symbol.bytes().map(u32::from), 0));
        Ok(Self {
            map,
            symbols: (!symbols.is_empty())
                .then(|| Trie::new(keys)?.with_short_keys())
                .transpose()?,
            adds_space: spec.add_dummy_prefix,
            as_suffix: spec.treat_whitespace_as_suffix,
            squeezes: spec.remove_extra_whitespaces,
            escapes: spec.escape_whitespaces,
            busy: runs.map(|run| [run[0], run[run.len() - 1]]).collect(),
            inner,
        })
    }

    /// Each normalized character, with the place in `text` of the character that it came from. An
    /// added token `is_token`, and gets no space, so that it matches wherever it stands.
    pub fn trace(&self, text: &str, is_token: bool) -> Result<Vec<(char, usize)>> {
        let space = if self.escapes { PIECE_SPACE } else { ' ' };
        let (mut at, mut chars) = (self.skip_blanks(text.as_bytes(), 0), Vec::new());
        let adds_space = self.adds_space && !is_token && at < text.len();
        chars.extend((adds_space && !self.as_suffix).then_some((space, at)));
        let mut after_space = self.squeezes;
        while at < text.len() {
            let (len, unit) = self.unit(&text.as_bytes()[at..]);
            let unit = self.squeeze(unit, &mut after_space);
            let is_kept = std::ptr::eq(unit, &text.as_bytes()[at..at + len]);
            chars.extend(String::from_utf8_lossy(unit).char_indices().map(|(within, c)| {
                (if c == ' ' { space } else { c }, if is_kept { at + within } else { at })
            }));
            Growth::of(text.len()).check(chars.len())?;
            at += len;
        }
        while self.squeezes && chars.pop_if(|(c, _)| *c == space).is_some() {}
        if adds_space && self.as_suffix {
            chars.push((space, text.floor_char_boundary(text.len() - 1)));
        }
        Ok(chars)
    }

    /// How much of `text` can be normalized on its own, whatever comes after it.
    pub fn settled_len(&self, text: &str) -> usize {
        let (text, mut at) = (text.as_bytes(), 0);
        if self.adds_space || self.squeezes || self.symbols.is_some() {
            return 0;
        }
        while at < text.len() && !self.map.as_ref().is_some_and(|map| map.has_prefix(&text[at..])) {
            at += self.unit(&text[at..]).0;
        }
        at
    }

    /// As [`Step::settle`](super::Step::settle).
    pub fn settle(&self, c: char) -> Option<char> {
        let is_plain = |byte: u8| {
            !self.inner[usize::from(byte)]
                && !self.busy.iter().any(|&[low, high]| (low..=high).contains(&byte))
        };
        let stays = !self.has_rules() || c.is_ascii() && is_plain(c as u8);
        (stays && !(self.adds_space && self.as_suffix)).then_some(c)
    }

    /// Normalizes one stretch of the rewriter's source. Spaces stay spaces.
    pub(super) fn apply(&self, place: &Place, out: &mut Rewriter) -> Result<()> {
        let Range { start, end } = place.span;
        let (text, floor) = (&out.source[..end], out.moved(start as u32) as usize);
        let from = if place.continues { start } else { self.skip_blanks(text, start) };
        let adds_space = self.adds_space && !place.is_token && from < end;
        let has_prefix = adds_space && !self.as_suffix && !place.continues;
        if has_prefix || from > start {
            out.replace(start..from, if has_prefix { b" " } else { b"" }, from);
        }
        let after_space = self.squeezes && !place.continues;
        simd::level().run(Pass { step: self, span: from..end, after_space, out })?;
        if self.squeezes {
            out.trim_end(floor, end, |kept| {
                let (c, start) = char_before(kept, kept.len());
                (c == ' ' || self.escapes && c == PIECE_SPACE).then_some(start)
            });
        }
        if adds_space && self.as_suffix {
            out.replace(end..end, b" ", char_start(text, end - 1));
        }
        Ok(())
    }

    fn has_rules(&self) -> bool {
        self.map.is_some() || self.symbols.is_some()
    }

    /// The length of the unit that `text` starts with, and what it becomes.
    #[inline(always)]
    fn unit<'a>(&'a self, text: &'a [u8]) -> (usize, &'a [u8]) {
        let labels = text.iter().map(|&byte| byte.into());
        if let Some(symbols) = &self.symbols
            && let Some((_, len)) = symbols.longest(symbols.root(), labels)
        {
            (len, &text[..len])
        } else if let Some(map) = &self.map
            && let Some((len, replacement)) = map.longest(text)
        {
            (len, replacement.as_bytes())
        } else {
            let len = text[0].leading_ones().max(1) as usize;
            (len, &text[..len])
        }
    }

    /// Where the units from `at` on end that are dropped as leading spaces.
    fn skip_blanks(&self, text: &[u8], mut at: usize) -> usize {
        while self.squeezes
            && at < text.len()
            && let (len, b" ") = self.unit(&text[at..])
        {
            at += len;
        }
        at
    }

    /// `unit` without the spaces that would follow another.
    #[inline(always)]
    fn squeeze<'a>(&self, mut unit: &'a [u8], after_space: &mut bool) -> &'a [u8] {
        while *after_space && let [b' ', rest @ ..] = unit {
            unit = rest;
        }
        *after_space = unit.last().map_or(*after_space, |&last| self.squeezes && last == b' ');
        unit
    }

    /// Where in `block` a unit may start that does not stay as it is.
    #[inline(always)]
    fn candidates<B: Block>(&self, block: B) -> u64 {
        let mut found = 0;
        if self.has_rules() {
            let leads = block.between(0xC0, 0xFF);
            found = leads | (leads >> 1 | 1 << (WIDTH - 1)) & !block.wide();
        }
        for &[low, high] in &self.busy {
            found |= block.between(low, high);
        }
        let spaces = if self.squeezes { block.equal(b' ') } else { 0 };
        found | spaces & (spaces << 1 | 1)
    }
}

struct Pass<'a, 'b> {
    step: &'a SentencePiece,
    span: Range<usize>,
    after_space: bool,
    out: &'a mut Rewriter<'b>,
}

impl Kernel for Pass<'_, '_> {
    type Output = Result<()>;

    #[inline(always)]
    fn run<B: Block>(self) -> Result<()> {
        let Self { step, span, mut after_space, out } = self;
        let (text, mut at) = (&out.source[..span.end], span.start);
        let spaces_are_plain = step.settle(' ').is_some();
        for base in span.step_by(WIDTH) {
            let found = step.candidates(B::load_at(out.source, base)) & low_bits(text.len() - base);
            for start in positions(found).map(|bit| base + bit) {
                if start < at {
                    continue;
                } else if start > at {
                    (at, after_space) = (start, step.squeezes && text[start - 1] == b' ');
                }
                // A space that follows what became one is no candidate, so it is taken here too.
                while at == start || after_space && text.get(at) == Some(&b' ') {
                    if after_space && spaces_are_plain {
                        // The last space of a run may start a rule with what comes after it.
                        let last = run_end(text, at, |c| c == ' ').saturating_sub(1);
                        if last > at {
                            out.replace(at..last, b"", at);
                            at = last;
                        }
                    }
                    let (len, unit) = step.unit(&text[at..]);
                    let unit = step.squeeze(unit, &mut after_space);
                    if !std::ptr::eq(unit, &text[at..at + len]) {
                        out.replace(at..at + len, unit, at);
                        out.check_size()?;
                    }
                    at += len;
                }
            }
        }
        Ok(())
    }
}
