//! Sets of code points.

use std::ops::Range;

/// One past the last code point.
pub const CODE_POINTS: u32 = char::MAX as u32 + 1;

/// Ranges that are in order, and neither empty nor touching.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Set(Vec<Range<u32>>);

impl Set {
    pub fn new(ranges: impl IntoIterator<Item = Range<u32>>) -> Self {
        let clipped = ranges.into_iter().map(|range| range.start..range.end.min(CODE_POINTS));
        let mut ranges: Vec<_> = clipped.filter(|range| !range.is_empty()).collect();
        ranges.sort_by_key(|range| range.start);
        ranges.dedup_by(|next, last| {
            let touches = next.start <= last.end;
            if touches {
                last.end = last.end.max(next.end);
            }
            touches
        });
        Self(ranges)
    }

    pub fn of(codes: impl IntoIterator<Item = impl Into<u32>>) -> Self {
        Self::new(codes.into_iter().map(Into::into).map(|code| code..code + 1))
    }

    pub fn all() -> Self {
        Self::new(Some(0..CODE_POINTS))
    }

    pub fn ranges(&self) -> &[Range<u32>] {
        &self.0
    }

    pub fn contains(&self, code: u32) -> bool {
        let next = self.0.partition_point(|range| range.end <= code);
        self.0.get(next).is_some_and(|range| range.start <= code)
    }

    /// The complement if `negated`, and otherwise the same.
    pub fn negate_if(self, negated: bool) -> Self {
        if !negated {
            return self;
        }
        let starts = [0].into_iter().chain(self.0.iter().map(|range| range.end));
        let ends = self.0.iter().map(|range| range.start).chain([CODE_POINTS]);
        Self::new(starts.zip(ends).map(|(start, end)| start..end))
    }

    pub fn union(self, other: Self) -> Self {
        Self::new(self.0.into_iter().chain(other.0))
    }

    pub fn intersection(self, other: Self) -> Self {
        self.negate_if(true).union(other.negate_if(true)).negate_if(true)
    }
}
