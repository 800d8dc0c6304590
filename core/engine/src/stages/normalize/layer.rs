//! Text as it passes through the normalizer's steps, and the way back to the input.
//!
//! A step that changes something writes a new layer; one that does not copies nothing. Each
//! character of a layer comes from exactly one character of the layer below, which is how the
//! reference aligns them. Where offsets are wanted, a layer lists only the places at which it
//! falls out of step:
//!
//! ```text
//! below   a b ﬁ ﬁ ﬁ c        (ﬁ is three bytes)
//! layer   a b f i c          anchors: from 2 on, all is byte 2; from 4 on, in step with byte 5
//! ```

use std::ops::Range;

use crate::Result;
use crate::limits::Growth;

/// An added token in a text, or a seam between two texts. No stage reaches across either.
#[derive(Clone, Copy, Debug)]
pub struct Mark {
    pub id: u32,
    pub is_seam: bool,
    /// Where it is in the top layer.
    pub start: u32,
    pub end: u32,
    /// Whether it was found in normalized text.
    pub normalized: bool,
    /// The number of layers when it was found, and where it was then.
    pub depth: usize,
    pub found: [u32; 2],
}

impl Mark {
    pub fn new(id: u32, span: Range<usize>, normalized: bool, depth: usize) -> Self {
        let (start, end) = (span.start as u32, span.end as u32);
        Self { id, is_seam: false, start, end, normalized, depth, found: [start, end] }
    }

    pub fn seam(at: usize) -> Self {
        Self { is_seam: true, ..Self::new(0, at..at, false, 0) }
    }

    pub fn span(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// Each mark with the stretch of text before it, and then the stretch after the last. A stretch
/// may be empty, or even inverted: a token can start in the white space that another took in.
pub fn gaps(marks: &[Mark], len: usize) -> impl Iterator<Item = (Range<usize>, Option<&Mark>)> {
    marks.iter().map(Some).chain([None]).scan(0, move |start, mark| {
        let gap = *start..mark.map_or(len, |mark| mark.start as usize);
        *start = mark.map_or(len, |mark| mark.end as usize);
        Some((gap, mark))
    })
}

#[derive(Clone, Copy)]
struct Anchor {
    at: u32,
    source: u32,
    in_step: bool,
}

/// One rewriting of a text.
#[derive(Default)]
pub struct Layer {
    pub text: Vec<u8>,
    anchors: Vec<Anchor>,
}

impl Layer {
    /// Whether each byte is where it was in the layer below.
    pub fn is_in_step(&self) -> bool {
        self.anchors.is_empty()
    }

    /// A byte of the character, in the layer below, that gave byte `at`. `cursor` counts the
    /// anchors up to the last place asked for, so a pass in either direction is linear.
    #[inline]
    pub fn source(&self, at: u32, cursor: &mut usize) -> u32 {
        while self.anchors.get(*cursor).is_some_and(|next| next.at <= at) {
            *cursor += 1;
        }
        while let Some(anchor) = cursor.checked_sub(1).map(|last| self.anchors[last]) {
            if anchor.at <= at {
                return anchor.source + if anchor.in_step { at - anchor.at } else { 0 };
            }
            *cursor -= 1;
        }
        at
    }

    /// The cursor for [`source`](Self::source) at `at`.
    pub fn seek(&self, at: u32) -> usize {
        self.anchors.partition_point(|anchor| anchor.at <= at)
    }

    /// The memory that it holds.
    pub fn bytes(&self) -> usize {
        self.text.capacity() + self.anchors.capacity() * size_of::<Anchor>()
    }
}

/// A byte of the input's character that gave byte `at` of the top layer.
pub fn origin(layers: &[Layer], at: u32) -> u32 {
    layers.iter().rfold(at, |at, layer| layer.source(at, &mut layer.seek(at)))
}

/// Changes to ASCII that are so common that they are made while copying.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct AsciiFold {
    pub lowercase: bool,
    /// Tabs and newlines become spaces.
    pub blanks: bool,
}

impl AsciiFold {
    #[inline(always)]
    pub fn apply(self, byte: u8) -> u8 {
        let upper = self.lowercase & byte.is_ascii_uppercase();
        let blank = self.blanks & matches!(byte, b'\t' | b'\n');
        if blank { b' ' } else { byte | u8::from(upper) << 5 }
    }
}

/// Writes a layer as edits, in order, to the text below it.
pub struct Rewriter<'a> {
    pub source: &'a [u8],
    layer: &'a mut Layer,
    /// The source is dealt with up to here.
    copied: usize,
    fold: AsciiFold,
    changed: bool,
    /// Whether anchors are wanted.
    pub tracks: bool,
    growth: Growth,
}

impl<'a> Rewriter<'a> {
    pub fn new(
        source: &'a [u8],
        layer: &'a mut Layer,
        fold: AsciiFold,
        tracks: bool,
        growth: Growth,
    ) -> Self {
        layer.text.clear();
        layer.anchors.clear();
        Self {
            source,
            layer,
            copied: 0,
            fold,
            changed: fold != AsciiFold::default(),
            tracks,
            growth,
        }
    }

    /// Fails if the layer has grown too much. A step asks after each edit whose size a file decides.
    #[inline]
    pub fn check_size(&self) -> Result<()> {
        self.growth.check(self.layer.text.len())
    }

    /// Where byte `at`, which no edit has reached yet, is in the new layer.
    pub fn moved(&self, at: u32) -> u32 {
        (self.layer.text.len() + (at as usize).saturating_sub(self.copied)) as u32
    }

    /// Replaces `span` with `text`, all of which comes from the character at `origin`.
    #[inline(always)]
    pub fn replace(&mut self, span: Range<usize>, text: &[u8], origin: usize) {
        self.copy_to(span.start);
        if origin != span.start || text.len() != span.len() || !self.is_one_char(&span) {
            self.anchor(origin, false);
            self.layer.text.extend_from_slice(text);
            self.anchor(span.end, true);
        } else {
            self.layer.text.extend_from_slice(text);
        }
        self.copied = span.end;
    }

    /// Replaces `span` with characters, each with its origin counted from the span's start.
    pub fn replace_traced(&mut self, span: Range<usize>, chars: &[(char, u32)]) {
        self.copy_to(span.start);
        for &(c, origin) in chars {
            self.anchor(span.start + origin as usize, false);
            self.layer.text.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes());
        }
        self.anchor(span.end, true);
        self.copied = span.end;
    }

    /// Takes in the source up to `end`, and then cuts the layer back, as far as `floor`, for as long
    /// as `shorter` gives a length for it.
    pub fn trim_end(&mut self, floor: usize, end: usize, shorter: impl Fn(&[u8]) -> Option<usize>) {
        self.copy_to(end);
        self.copied = end;
        let Layer { text, anchors } = &mut *self.layer;
        while let Some(len) = (text.len() > floor).then(|| shorter(text)).flatten() {
            text.truncate(len);
        }
        while anchors.pop_if(|last| last.at as usize > text.len()).is_some() {}
        self.anchor(end, true);
    }

    /// Completes the layer, and says whether it differs from the source. If not, it is left empty.
    pub fn finish(mut self) -> bool {
        if self.changed {
            self.copy_to(self.source.len());
        }
        self.changed
    }

    #[inline(always)]
    fn is_one_char(&self, span: &Range<usize>) -> bool {
        !span.is_empty() && self.source[span.start].leading_ones().max(1) as usize == span.len()
    }

    #[inline(always)]
    fn copy_to(&mut self, end: usize) {
        self.changed = true;
        let (run, fold) = (&self.source[self.copied..end], self.fold);
        if run.is_empty() {
        } else if fold == AsciiFold::default() {
            self.layer.text.extend_from_slice(run);
        } else {
            // Whole blocks, even past the run's end, leave the compiler no remainder to loop over.
            let (len, text) = (self.layer.text.len() + run.len(), &mut self.layer.text);
            for at in (self.copied..end).step_by(32) {
                match self.source[at..].first_chunk::<32>() {
                    Some(block) => text.extend(block.iter().map(|&byte| fold.apply(byte))),
                    None => text.extend(self.source[at..].iter().map(|&byte| fold.apply(byte))),
                }
            }
            text.truncate(len);
        }
    }

    #[inline(always)]
    fn anchor(&mut self, source: usize, in_step: bool) {
        if self.tracks {
            let Layer { text, anchors } = &mut self.layer;
            let at = text.len() as u32;
            anchors.pop_if(|last| last.at == at);
            anchors.push(Anchor { at, source: source as u32, in_step });
        }
    }
}
