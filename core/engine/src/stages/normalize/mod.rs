//! The fast normalizer: steps that rewrite the stretches of a text between its added tokens.

pub mod charsmap;
mod charwise;
mod layer;
mod sentencepiece;
mod step;

use std::ops::Range;

use charwise::Clusters;
use layer::Rewriter;
pub use layer::{Layer, Mark, gaps, origin};
pub use sentencepiece::SentencePiece;
pub use step::{Prefix, Step};

use crate::Result;
use crate::limits::{self, Growth};

/// A text on its way through the steps. It is scratch space, reused from text to text.
#[derive(Default)]
pub struct Draft {
    /// The added tokens so far, in order.
    pub marks: Vec<Mark>,
    layers: Vec<Layer>,
    depth: usize,
    /// For each step, by its index.
    clusters: Vec<Clusters>,
    tracks: bool,
    continues: bool,
    is_token: bool,
}

impl Draft {
    /// Starts on a new input. `tracks` keeps the way back to it. `continues` says that it is the
    /// rest of a longer text, so that its start is not treated as one.
    pub fn start(&mut self, tracks: bool, continues: bool) {
        self.marks.clear();
        (self.depth, self.tracks, self.continues) = (0, tracks, continues);
        self.is_token = false;
    }

    /// Starts on the text of an added token.
    pub fn start_token(&mut self) {
        self.start(false, false);
        self.is_token = true;
    }

    /// The layers over the input, the newest last.
    pub fn layers(&self) -> &[Layer] {
        &self.layers[..self.depth]
    }

    /// The text as it was with `depth` layers.
    pub fn text_at<'a>(&'a self, input: &'a str, depth: usize) -> &'a [u8] {
        self.layers[..depth].last().map_or(input.as_bytes(), |layer| &layer.text)
    }

    /// The text as it is now.
    pub fn text<'a>(&'a self, input: &'a str) -> &'a [u8] {
        self.text_at(input, self.depth)
    }

    /// Applies some of `steps`, which are the same on every call with this draft.
    #[inline]
    pub fn apply(&mut self, input: &str, steps: &[Step], mut some: Range<usize>) -> Result<()> {
        some.try_for_each(|index| self.apply_step(input, index, &steps[index]))
    }

    fn apply_step(&mut self, input: &str, index: usize, step: &Step) -> Result<()> {
        if step.leaves_alone(self.text(input)) {
            return Ok(());
        }
        self.layers.resize_with(self.layers.len().max(self.depth + 1), Layer::default);
        self.clusters.resize_with(self.clusters.len().max(index + 1), Clusters::default);
        let (below, above) = self.layers.split_at_mut(self.depth);
        let source = below.last().map_or(input.as_bytes(), |layer| &layer.text);
        let growth = Growth::of(input.len());
        let mut out = Rewriter::new(source, &mut above[0], step.fold(), self.tracks, growth);
        // Where the present one of the input's texts starts, unless it continues an earlier part.
        let (mut start, mut opening) = (0, (!self.continues).then_some(0));
        let (tracks, mut is_first) = (self.tracks, !self.continues);
        for mark in self.marks.iter_mut().map(Some).chain([None]) {
            let end = mark.as_ref().map_or(source.len(), |mark| mark.start as usize);
            if start < end {
                let place = step::Place {
                    span: start..end,
                    continues: opening.is_none() && start == 0,
                    is_token: self.is_token,
                    opens_input: &|| {
                        // There are no origins only if no step can drop a text's first character.
                        if !tracks {
                            return is_first;
                        }
                        let from = origin(below, start as u32) as usize;
                        opening == Some(input.floor_char_boundary(from))
                    },
                };
                step.apply(place, &mut self.clusters[index], &mut out)?;
                out.check_size()?;
            }
            if let Some(mark) = mark {
                (start, is_first) = (mark.end as usize, mark.is_seam);
                opening = mark.is_seam.then_some(mark.found[0] as usize).or(opening);
                (mark.start, mark.end) = (out.moved(mark.start), out.moved(mark.end));
            }
        }
        self.depth += usize::from(out.finish());
        growth.check(self.text(input).len())?;
        limits::check_text(self.text(input).len())
    }

    /// The memory that it holds for texts.
    pub fn bytes(&self) -> usize {
        let layers: usize = self.layers.iter().map(Layer::bytes).sum();
        layers + self.marks.capacity() * size_of::<Mark>()
    }
}
