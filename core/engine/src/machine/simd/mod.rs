//! Tests on 64 bytes at once, giving one bit per byte, with the instructions chosen at run time.
//!
//! An algorithm is written once, as a [`Kernel`] over any [`Block`], and [`Level::run`] compiles
//! it for each instruction set. The block types are private, and a [`Level`] exists only if the
//! processor has it, so safe code cannot reach an instruction that is not there.
#![allow(unsafe_code)]

#[cfg(target_arch = "aarch64")]
mod neon;
mod scalar;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::sync::OnceLock;

use super::lazy::GetOrMake;
use super::slot::{self, Halves, Slot};

/// The number of bytes in a block.
pub const WIDTH: usize = 64;

/// 64 bytes in registers. In each result, bit `i` speaks of byte `i`.
pub trait Block: Copy {
    /// Loads the bytes.
    fn load(bytes: &[u8; WIDTH]) -> Self;

    /// The bytes equal to `byte`.
    fn equal(self, byte: u8) -> u64;

    /// The bytes from `low` to `high`, both included.
    fn between(self, low: u8, high: u8) -> u64;

    /// The bytes that are not ASCII.
    fn wide(self) -> u64;

    /// Pairs the set bits of `starts` with those of `ends`, as positions counted from `base`.
    /// The rest of `spans` is left with anything.
    #[inline(always)]
    fn spans(base: u32, mut starts: u64, mut ends: u64, spans: &mut [[u32; 2]; WIDTH]) {
        let groups = (starts.count_ones() as usize).div_ceil(8);
        let take = |mask: &mut u64| {
            let at = base.wrapping_add(mask.trailing_zeros());
            *mask &= mask.wrapping_sub(1);
            at
        };
        // Whole groups make the loop's length easier to predict.
        for group in &mut spans.as_chunks_mut::<8>().0[..groups] {
            for span in group {
                *span = [take(&mut starts), take(&mut ends)];
            }
        }
    }

    /// The [`head`] of each of eight spans.
    #[inline(always)]
    fn heads(text: &[u8], spans: &[[u32; 2]; 8], heads: &mut [Halves; 8]) {
        plain_heads(text, spans, heads);
    }

    /// The [home](slot::home) of each of eight keys.
    #[inline(always)]
    fn homes<'a>(slots: &'a [Slot], keys: &[Halves; 8], homes: &mut [&'a Slot; 8]) {
        assert!(slots.len() > 1);
        homes.iter_mut().zip(keys).for_each(|(home, &key)| *home = &slots[slot::home(key, slots)]);
    }

    /// Copies the values of four slots. Gives two bits for each, which are clear if it has its key.
    #[inline(always)]
    fn read_slots(slots: [&Slot; 4], keys: &[Halves; 4], values: &mut [Halves; 4]) -> u8 {
        let mut differences = 0;
        for index in 0..4 {
            let ([a, b], [c, d]) = (slots[index].any_key(), keys[index]);
            differences |= u8::from((a ^ c) | (b ^ d) != 0) << (2 * index);
            values[index] = slots[index].value();
        }
        differences
    }

    /// Loads from `at` on. Past the end of `text` there are zeroes.
    #[inline(always)]
    fn load_at(text: &[u8], at: usize) -> Self {
        let rest = &text[at..];
        if let Some(bytes) = rest.first_chunk() {
            return Self::load(bytes);
        }
        let mut padded = [0; WIDTH];
        padded[..rest.len()].copy_from_slice(rest);
        Self::load(&padded)
    }
}

/// The bytes of a span of `text`, filled up to 16 with 0xFF. A span of 16 or more gives only those.
#[inline(always)]
pub fn head(text: &[u8], [start, end]: [u32; 2]) -> Halves {
    const FILLERS: [Halves; 17] = {
        let (mut fillers, mut len) = ([[u64::MAX; 2]; 17], 0);
        while len < 16 {
            let filler = u128::MAX << (8 * len);
            fillers[len] = [filler as u64, (filler >> 64) as u64];
            len += 1;
        }
        fillers
    };
    let [low, high] = bytes_from(text, start as usize);
    let filler = FILLERS[(end.wrapping_sub(start) as usize).min(16)];
    [low | filler[0], high | filler[1]]
}

#[inline(always)]
fn plain_heads(text: &[u8], spans: &[[u32; 2]; 8], heads: &mut [Halves; 8]) {
    heads.iter_mut().zip(spans).for_each(|(each, &span)| *each = head(text, span));
}

/// Tells the compiler which way the hot loop goes.
#[cold]
fn past_the_end() {}

/// The 16 bytes from `start` on, with zeroes past the end of `text`.
#[inline(always)]
fn bytes_from(text: &[u8], start: usize) -> Halves {
    if let Some(bytes) = text.get(start..start + 16) {
        let [low, high] = bytemuck::pod_read_unaligned(bytes);
        return [u64::from_le(low), u64::from_le(high)];
    }
    past_the_end();
    let lacking = (start + 16 - text.len()) as u32;
    let bytes = match text.last_chunk() {
        Some(&last) => u128::from_le_bytes(last).unbounded_shr(8 * lacking),
        None => text[start..].iter().rfold(0, |bytes, &byte| bytes << 8 | u128::from(byte)),
    };
    [bytes as u64, (bytes >> 64) as u64]
}

/// An algorithm over blocks. Mark `run`, and all that it calls with a block, `#[inline(always)]`:
/// only inlined code is compiled for the chosen instructions.
pub trait Kernel {
    /// What it gives.
    type Output;

    /// Runs it.
    fn run<B: Block>(self) -> Self::Output;
}

/// An instruction set that this processor has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Level(Set);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Set {
    Scalar,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "aarch64")]
    Neon,
}

/// The level in use: the best available, unless `TOKENLOOM_SIMD` names another of them.
#[inline]
pub fn level() -> Level {
    static LEVEL: OnceLock<Level> = OnceLock::new();
    *LEVEL.get_or_make(|| {
        let asked = std::env::var("TOKENLOOM_SIMD").unwrap_or_default();
        let named = Level::available().find(|level| level.name().eq_ignore_ascii_case(&asked));
        named.or(Level::available().last()).unwrap_or(Level(Set::Scalar))
    })
}

impl Level {
    /// Every level that this processor has, the best last.
    pub fn available() -> impl Iterator<Item = Self> {
        let sets = [
            (Set::Scalar, true),
            #[cfg(target_arch = "x86_64")]
            (Set::Avx2, x86::has_avx2()),
            #[cfg(target_arch = "x86_64")]
            (Set::Avx512, x86::has_avx512()),
            #[cfg(target_arch = "aarch64")]
            (Set::Neon, true),
        ];
        sets.into_iter().filter_map(|(set, present)| present.then_some(Self(set)))
    }

    /// `scalar`, `avx2`, `avx512` or `neon`.
    pub fn name(self) -> &'static str {
        match self.0 {
            Set::Scalar => "scalar",
            #[cfg(target_arch = "x86_64")]
            Set::Avx2 => "avx2",
            #[cfg(target_arch = "x86_64")]
            Set::Avx512 => "avx512",
            #[cfg(target_arch = "aarch64")]
            Set::Neon => "neon",
        }
    }

    /// Runs `kernel` with this level's instructions.
    #[inline]
    pub fn run<K: Kernel>(self, kernel: K) -> K::Output {
        match self.0 {
            Set::Scalar => scalar::run(kernel),
            #[cfg(target_arch = "x86_64")]
            // SAFETY: only `available` makes this level, after detecting its features.
            Set::Avx2 => unsafe { x86::run_avx2(kernel) },
            #[cfg(target_arch = "x86_64")]
            // SAFETY: as above.
            Set::Avx512 => unsafe { x86::run_avx512(kernel) },
            #[cfg(target_arch = "aarch64")]
            Set::Neon => neon::run(kernel),
        }
    }
}

/// The lowest `count` bits, or all of them from 64 on.
#[inline(always)]
pub fn low_bits(count: usize) -> u64 {
    if count >= WIDTH { u64::MAX } else { (1 << count) - 1 }
}

/// The positions of the set bits, lowest first.
#[inline(always)]
pub fn positions(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let position = (mask != 0).then_some(mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        position
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Masks<'a>(&'a [u8; WIDTH], u8, u8);

    impl Kernel for Masks<'_> {
        type Output = [u64; 3];

        fn run<B: Block>(self) -> [u64; 3] {
            let block = B::load(self.0);
            [block.equal(self.1), block.between(self.1, self.2), block.wide()]
        }
    }

    struct Spans(u32, u64, u64);

    impl Kernel for Spans {
        type Output = [[u32; 2]; WIDTH];

        fn run<B: Block>(self) -> Self::Output {
            let mut spans = [[0; 2]; WIDTH];
            B::spans(self.0, self.1, self.2, &mut spans);
            spans
        }
    }

    #[test]
    fn every_level_pairs_any_number_of_bits() {
        let mut random = fastrand::Rng::with_seed(2);
        for count in (0..=WIDTH).cycle().take(500) {
            let [starts, ends] = [(); 2].map(|()| random.choose_multiple(0..WIDTH, count));
            let [starts, ends] = [starts, ends].map(|bits| bits.iter().map(|at| 1 << at).sum());
            let pairs = positions(starts).zip(positions(ends));
            let expected = Vec::from_iter(pairs.map(|(a, b)| [a as u32 + 900, b as u32 + 900]));
            for level in Level::available() {
                assert_eq!(level.run(Spans(900, starts, ends))[..count], expected, "{level:?}");
            }
        }
    }

    struct Heads<'a>(&'a [u8], [[u32; 2]; 8]);

    impl Kernel for Heads<'_> {
        type Output = [Halves; 8];

        fn run<B: Block>(self) -> Self::Output {
            let mut heads = Self::Output::default();
            B::heads(self.0, &self.1, &mut heads);
            heads
        }
    }

    #[test]
    fn every_level_takes_heads_of_any_length_up_to_the_end_of_a_text() {
        let mut random = fastrand::Rng::with_seed(3);
        for len in (0..600).cycle().take(3_000) {
            let text = Vec::from_iter((0..len).map(|_| random.u8(..)));
            let spans = [(); 8].map(|()| {
                let (start, longest) = (random.u32(..=len), random.choice([18, 300]).unwrap());
                [start, len.min(start + random.u32(..longest))]
            });
            let expected: [Halves; 8] = spans.map(|[start, end]| {
                let (word, mut bytes) = (&text[start as usize..end as usize], [0xFF; 16]);
                bytes.iter_mut().zip(word).filter(|_| word.len() < 16).for_each(|(a, b)| *a = *b);
                bytemuck::cast(bytes)
            });
            for level in Level::available() {
                assert_eq!(level.run(Heads(&text, spans)), expected, "{level:?}");
            }
        }
    }

    struct Homes<'a>(&'a [Slot], [Halves; 8]);

    impl Kernel for Homes<'_> {
        type Output = [*const Slot; 8];

        fn run<B: Block>(self) -> Self::Output {
            let mut homes = [&self.0[0]; 8];
            B::homes(self.0, &self.1, &mut homes);
            homes.map(std::ptr::from_ref)
        }
    }

    #[test]
    fn every_level_finds_the_same_homes() {
        let mut random = fastrand::Rng::with_seed(4);
        for bits in (1..12).cycle().take(200) {
            let slots: Vec<Slot> = bytemuck::zeroed_vec(1 << bits);
            let keys = [(); 8].map(|()| [random.u64(..), random.u64(..)]);
            let expected = keys.map(|key| &raw const slots[slot::home(key, &slots)]);
            for level in Level::available() {
                assert_eq!(level.run(Homes(&slots, keys)), expected, "{level:?}");
            }
        }
    }

    struct ReadSlots<'a>([&'a Slot; 4], [Halves; 4]);

    impl Kernel for ReadSlots<'_> {
        type Output = ([bool; 4], [Halves; 4]);

        fn run<B: Block>(self) -> Self::Output {
            let mut values = [[0; 2]; 4];
            let differences = B::read_slots(self.0, &self.1, &mut values);
            ([0, 2, 4, 6].map(|at| differences >> at & 3 == 0), values)
        }
    }

    #[test]
    fn every_level_compares_both_halves_of_each_slot() {
        let slots: [Slot; 4] = bytemuck::Zeroable::zeroed();
        let (keys, values) = ([2, 3, 4, 5].map(|n| [n, n + 9]), [2, 3, 4, 5].map(|n| [!n, n]));
        (0..4).for_each(|at| assert!(slots[at].fill(keys[at], values[at])));
        for wrong in 0..256_u64 {
            let asked =
                std::array::from_fn(|at| [0, 1].map(|i| keys[at][i] ^ wrong >> (2 * at + i) & 1));
            let same = std::array::from_fn(|at| asked[at] == keys[at]);
            for level in Level::available() {
                assert_eq!(level.run(ReadSlots(slots.each_ref(), asked)), (same, values));
            }
        }
    }

    #[test]
    #[cfg(target_arch = "aarch64")]
    fn arm_has_neon() {
        assert_eq!(Level::available().last().map(Level::name), Some("neon"));
    }

    #[test]
    fn every_level_agrees_with_a_loop() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5_000 {
            let bytes = std::array::from_fn(|_| random.u8(..));
            let low = bytes[random.usize(..WIDTH)];
            let high = random.u8(low..);
            let mask = |test: &dyn Fn(u8) -> bool| {
                bytes.iter().rev().fold(0, |mask, &byte| mask << 1 | u64::from(test(byte)))
            };
            let expected =
                [mask(&|b| b == low), mask(&|b| (low..=high).contains(&b)), mask(&|b| b > 0x7F)];
            for level in Level::available() {
                assert_eq!(level.run(Masks(&bytes, low, high)), expected, "{level:?}");
            }
        }
    }
}
