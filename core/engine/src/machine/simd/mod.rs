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
