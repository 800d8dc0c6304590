//! Which tokens of each sequence truncation keeps.

use std::ops::Range;

use super::Layout;
use crate::spec::{Direction, Truncation, TruncationStrategy};
use crate::{Error, Result};

/// The tokens that are kept, and how the rest is to be divided.
#[derive(Clone, Debug)]
pub(crate) struct Kept {
    pub(crate) ranges: [Range<usize>; 2],
    pub(crate) stride: usize,
    pub(crate) direction: Direction,
}

impl Kept {
    /// Truncates sequences of these lengths so that they fit, with the layout's special tokens.
    pub(crate) fn new(
        lens: [usize; 2],
        layout: &Layout,
        truncation: Option<Truncation>,
    ) -> Result<Self> {
        let Some(Truncation { direction, max_length, strategy, stride }) = truncation else {
            return Ok(Self {
                ranges: lens.map(|len| 0..len),
                stride: 0,
                direction: Direction::Right,
            });
        };
        let room = max_length.checked_sub(layout.reserved).ok_or_else(|| {
            Error::Option(format!(
                "max_length is {max_length}, which leaves no room for the {0} special tokens; \
                 use a max_length of at least {0}",
                layout.reserved
            ))
        })?;
        let widths = share(room, lens, layout.is_pair, strategy)?;
        (0..2).try_for_each(|slot| check_stride(lens[slot], widths[slot], stride))?;
        let ranges = [0, 1].map(|slot| window(lens[slot], widths[slot], 0, direction));
        Ok(Self { ranges, stride, direction })
    }
}

/// Fails if the stride is longer than any sequence that `truncation` leaves, given the number of
/// special tokens. Closer cases can work, as without special tokens, and are left to each call.
pub(crate) fn check_truncation(truncation: &Truncation, reserved: usize) -> Result<()> {
    let Truncation { max_length, stride, .. } = *truncation;
    match max_length.checked_sub(reserved) {
        Some(room) if stride > room => Err(Error::Option(format!(
            "stride is {stride}, but max_length {max_length} leaves room for {room} tokens beside \
             the {reserved} special ones; use a smaller stride or a larger max_length"
        ))),
        _ => Ok(()),
    }
}

/// Of `len` tokens, the `width` or fewer that come after `skip`, counting from the end that is kept.
pub(crate) fn window(len: usize, width: usize, skip: usize, side: Direction) -> Range<usize> {
    let stop = len.min(skip.saturating_add(width));
    match side {
        Direction::Right => skip..stop,
        Direction::Left => len - stop..len - skip,
    }
}

/// Fails if `len` tokens must be cut into windows of `width` that would not advance.
pub(crate) fn check_stride(len: usize, width: usize, stride: usize) -> Result<()> {
    if (1..len).contains(&width) && stride >= width {
        return Err(Error::Option(format!(
            "stride is {stride}, but truncation leaves room for {width} tokens of this sequence; \
             use a stride below {width}, or a larger max_length"
        )));
    }
    Ok(())
}

/// Shares `room` between the sequences.
fn share(
    room: usize,
    lens: [usize; 2],
    is_pair: bool,
    strategy: TruncationStrategy,
) -> Result<[usize; 2]> {
    let [first, second] = lens;
    if room == 0 || first + second <= room {
        return Ok(lens.map(|len| len.min(room)));
    }
    let beside = |other: usize, name: &str| {
        room.checked_sub(other).filter(|&left| left > 0).ok_or_else(|| {
            Error::Option(format!(
                "Truncation error: the {name} sequence is too short to cut: there is room for \
                 {room} tokens, and the other alone has {other}; use a larger max_length, or the \
                 strategy longest_first"
            ))
        })
    };
    let shorter = first.min(second).min(room / 2);
    match strategy {
        TruncationStrategy::LongestFirst if first > second => Ok([room - shorter, shorter]),
        TruncationStrategy::LongestFirst => Ok([shorter, room - shorter]),
        TruncationStrategy::OnlyFirst => Ok([beside(second, "first")?, second]),
        TruncationStrategy::OnlySecond if is_pair => Ok([first, beside(first, "second")?]),
        TruncationStrategy::OnlySecond => Err(Error::Option(
            "Truncation error: the strategy is only_second, and there is no second sequence".into(),
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn longest_first_gives_an_odd_token_to_the_longer_or_else_the_second() {
        let share = |lens| share(7, lens, true, TruncationStrategy::LongestFirst).unwrap();
        assert_eq!([[9, 2], [9, 8], [8, 8], [0, 9]].map(share), [[5, 2], [4, 3], [3, 4], [0, 7]]);
    }
}
