//! Blocks in AVX2 and AVX-512 registers.

use std::arch::x86_64::*;

use super::{Block, Kernel, WIDTH};

pub fn has_avx2() -> bool {
    is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("bmi2")
        && is_x86_feature_detected!("lzcnt")
        && is_x86_feature_detected!("popcnt")
}

pub fn has_avx512() -> bool {
    has_avx2()
        && is_x86_feature_detected!("avx512bw")
        && is_x86_feature_detected!("avx512vl")
        && is_x86_feature_detected!("avx512vbmi")
        && is_x86_feature_detected!("avx512vbmi2")
}

#[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
pub fn run_avx2<K: Kernel>(kernel: K) -> K::Output {
    kernel.run::<Avx2>()
}

#[target_feature(enable = "avx512bw,avx512vl,avx512vbmi,avx512vbmi2,avx2,bmi1,bmi2,lzcnt,popcnt")]
pub fn run_avx512<K: Kernel>(kernel: K) -> K::Output {
    kernel.run::<Avx512>()
}

/// Named only in `run_avx2`, which is what makes its methods sound.
#[derive(Clone, Copy)]
struct Avx2([__m256i; 2]);

impl Avx2 {
    #[inline(always)]
    fn top_bits(low: __m256i, high: __m256i) -> u64 {
        // SAFETY: reached only from `run_avx2`.
        let (low, high) = unsafe { (_mm256_movemask_epi8(low), _mm256_movemask_epi8(high)) };
        u64::from(low as u32) | u64::from(high as u32) << 32
    }
}

impl Block for Avx2 {
    #[inline(always)]
    fn load(bytes: &[u8; WIDTH]) -> Self {
        Self(bytemuck::cast(*bytes))
    }

    #[inline(always)]
    fn equal(self, byte: u8) -> u64 {
        // SAFETY: reached only from `run_avx2`.
        unsafe {
            let byte = _mm256_set1_epi8(byte as i8);
            Self::top_bits(_mm256_cmpeq_epi8(self.0[0], byte), _mm256_cmpeq_epi8(self.0[1], byte))
        }
    }

    #[inline(always)]
    fn between(self, low: u8, high: u8) -> u64 {
        // Only signed bytes can be compared, so `low` is moved to -128 first.
        // SAFETY: reached only from `run_avx2`.
        unsafe {
            let shift = _mm256_set1_epi8(0x80_u8.wrapping_sub(low) as i8);
            let top = _mm256_set1_epi8(((high - low) ^ 0x80) as i8);
            !Self::top_bits(
                _mm256_cmpgt_epi8(_mm256_add_epi8(self.0[0], shift), top),
                _mm256_cmpgt_epi8(_mm256_add_epi8(self.0[1], shift), top),
            )
        }
    }

    #[inline(always)]
    fn wide(self) -> u64 {
        Self::top_bits(self.0[0], self.0[1])
    }
}

/// Named only in `run_avx512`, which is what makes its methods sound.
#[derive(Clone, Copy)]
struct Avx512(__m512i);

impl Block for Avx512 {
    #[inline(always)]
    fn load(bytes: &[u8; WIDTH]) -> Self {
        // SAFETY: reached only from `run_avx512`; the load is unaligned, and of these 64 bytes.
        Self(unsafe { _mm512_loadu_si512(bytes.as_ptr().cast()) })
    }

    #[inline(always)]
    fn equal(self, byte: u8) -> u64 {
        // SAFETY: reached only from `run_avx512`.
        unsafe { _mm512_cmpeq_epi8_mask(self.0, _mm512_set1_epi8(byte as i8)) }
    }

    #[inline(always)]
    fn between(self, low: u8, high: u8) -> u64 {
        // SAFETY: reached only from `run_avx512`.
        unsafe {
            let above_low = _mm512_sub_epi8(self.0, _mm512_set1_epi8(low as i8));
            _mm512_cmple_epu8_mask(above_low, _mm512_set1_epi8((high - low) as i8))
        }
    }

    #[inline(always)]
    fn wide(self) -> u64 {
        // SAFETY: reached only from `run_avx512`.
        unsafe { _mm512_movepi8_mask(self.0) }
    }

    #[inline(always)]
    fn spans(base: u32, starts: u64, ends: u64, spans: &mut [[u32; 2]; WIDTH]) {
        let count = starts.count_ones() as usize;
        // SAFETY: reached only from `run_avx512`; each store is unaligned, and of one group.
        unsafe {
            let places = Self::load(&std::array::from_fn(|at| at as u8)).0;
            let starts = _mm512_maskz_compress_epi8(starts, places);
            let ends = _mm512_maskz_compress_epi8(ends, places);
            // Each 32-bit lane takes one byte, from the starts and the ends in turn.
            let mut picks =
                _mm512_setr_epi32(0, 64, 1, 65, 2, 66, 3, 67, 4, 68, 5, 69, 6, 70, 7, 71);
            let base = _mm512_set1_epi32(base as i32);
            // Few windows have more than 24 words, so that many are written whatever the count.
            for (index, group) in spans.as_chunks_mut::<8>().0.iter_mut().enumerate() {
                if index % 3 == 0 && 8 * index >= count.max(1) {
                    break;
                }
                let both =
                    _mm512_maskz_permutex2var_epi8(0x1111_1111_1111_1111, starts, picks, ends);
                _mm512_storeu_si512(group.as_mut_ptr().cast(), _mm512_add_epi32(both, base));
                picks = _mm512_add_epi32(picks, _mm512_set1_epi32(8));
            }
        }
    }
}
