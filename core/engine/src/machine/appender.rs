//! Writes a few tokens at a time, as the hot loop does for each word.
#![allow(unsafe_code)]

/// Appends up to four items at a time to a vector, without a branch on how many.
pub struct Appender<'a, T> {
    buffer: &'a mut Vec<T>,
    start: *mut T,
    len: usize,
    /// The highest `len` that leaves room for four more.
    limit: usize,
}

impl<'a, T: Copy> Appender<'a, T> {
    /// Makes room for `pushes` calls of [`push`](Self::push).
    #[inline(always)]
    pub fn new(buffer: &'a mut Vec<T>, pushes: usize) -> Self {
        // A size that does not fit stays too large, and so `reserve` panics.
        buffer.reserve(pushes.saturating_add(1).saturating_mul(4));
        let (start, len, limit) = (buffer.as_mut_ptr(), buffer.len(), buffer.capacity() - 4);
        Self { buffer, start, len, limit }
    }

    /// Appends the first `count` of `items`.
    #[inline(always)]
    pub fn push(&mut self, items: [T; 4], count: usize) {
        assert!(self.len <= self.limit && count <= 4);
        // SAFETY: four items fit from `len` on, and the vector cannot move while it is borrowed.
        unsafe { self.start.add(self.len).cast::<[T; 4]>().write(items) };
        self.len += count;
    }
}

impl Appender<'_, u32> {
    /// Appends the first `count` of `items`, with only the bits of `mask`.
    #[inline(always)]
    pub fn push_masked(&mut self, items: &[u32; 4], mask: u32, count: usize) {
        assert!(self.len <= self.limit && count <= 4);
        // Given plain code, the compiler stores each item on its own, which takes twice as long.
        #[cfg(target_arch = "x86_64")]
        // SAFETY: as in `push`, and SSE2 is part of x86-64.
        unsafe {
            use std::arch::x86_64::*;
            let items = _mm_loadu_si128(items.as_ptr().cast());
            let masked = _mm_and_si128(items, _mm_set1_epi32(mask as i32));
            _mm_storeu_si128(self.start.add(self.len).cast(), masked);
            self.len += count;
        }
        #[cfg(not(target_arch = "x86_64"))]
        self.push([items[0] & mask, items[1] & mask, items[2] & mask, items[3] & mask], count);
    }
}

impl Appender<'_, [u32; 2]> {
    /// Appends `count` spans that follow each other from `start`. How far from there each one ends
    /// is in the bits `MASK << SHIFT` of its lane.
    #[inline(always)]
    pub fn push_tiling<const SHIFT: i32, const MASK: u32>(
        &mut self,
        start: u32,
        lanes: &[u32; 4],
        count: usize,
    ) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: SSE2 is part of x86-64.
        let spans = bytemuck::cast(unsafe {
            use std::arch::x86_64::*;
            let lengths = _mm_srli_epi32::<SHIFT>(bytemuck::cast(*lanes));
            let lengths = _mm_and_si128(lengths, _mm_set1_epi32(MASK as i32));
            let start = _mm_set1_epi32(start as i32);
            let starts = _mm_add_epi32(_mm_slli_si128::<4>(lengths), start);
            let ends = _mm_add_epi32(lengths, start);
            [_mm_unpacklo_epi32(starts, ends), _mm_unpackhi_epi32(starts, ends)]
        });
        #[cfg(not(target_arch = "x86_64"))]
        let spans = {
            let end = |at: usize| start.wrapping_add(lanes[at] >> SHIFT & MASK);
            [[start, end(0)], [end(0), end(1)], [end(1), end(2)], [end(2), end(3)]]
        };
        self.push(spans, count);
    }
}

/// Appends the first few lanes of each of `groups`, with only the bits of `mask`. The top four bits
/// of its first lane say how many. Stops at a group where that is above four, and says which.
#[inline(never)]
pub fn append_counted(out: &mut Vec<u32>, groups: &[[u32; 4]], mask: u32) -> usize {
    let mut appender = Appender::new(out, groups.len());
    let counts = groups.iter().map(|group| (group, (group[0] >> 28) as usize));
    let push = |(group, count)| {
        // SAFETY: room was made for each group, and `len` grows by four at most with each.
        unsafe { std::hint::assert_unchecked(appender.len <= appender.limit) };
        appender.push_masked(group, mask, count);
    };
    counts.take_while(|&(_, count)| count <= 4).map(push).count()
}

impl<T> Drop for Appender<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: `push` wrote every item below `len`, within the capacity.
        unsafe { self.buffer.set_len(self.len) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[should_panic = "capacity overflow"]
    fn an_appender_never_takes_a_size_that_wraps() {
        Appender::<u32>::new(&mut Vec::new(), usize::MAX / 4);
    }

    #[test]
    fn an_appender_keeps_only_the_counted_items() {
        let mut out = vec![9];
        let mut appender = Appender::new(&mut out, 4);
        [2, 0, 4].into_iter().for_each(|count| appender.push([1, 2, 3, 4], count));
        appender.push_masked(&[5, 6, 7, 8], 3, 3);
        drop(appender);
        assert_eq!(out, [9, 1, 2, 1, 2, 3, 4, 1, 2, 3]);
    }

    #[test]
    fn spans_follow_each_other_from_their_start() {
        let (mut out, lanes) = (Vec::new(), [0x3207, 0x0507, 0x0607, 0x0F07]);
        let mut appender = Appender::new(&mut out, 2);
        appender.push_tiling::<8, 0xF>(10, &lanes, 2);
        appender.push_tiling::<8, 0xF>(20, &lanes, 4);
        drop(appender);
        assert_eq!(out, [[10, 12], [12, 15], [20, 22], [22, 25], [25, 26], [26, 35]]);
    }
}
