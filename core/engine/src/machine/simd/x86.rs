//! Blocks in AVX2 and AVX-512 registers.

use std::arch::x86_64::*;

use super::{Block, Halves, Kernel, Slot, WIDTH, plain_heads};
use crate::machine::slot::FACTORS;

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
        && is_x86_feature_detected!("avx512dq")
        && is_x86_feature_detected!("avx512vl")
        && is_x86_feature_detected!("avx512vbmi")
        && is_x86_feature_detected!("avx512vbmi2")
}

#[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
pub fn run_avx2<K: Kernel>(kernel: K) -> K::Output {
    kernel.run::<Avx2>()
}

#[target_feature(enable = "avx512bw,avx512dq,avx512vl,avx512vbmi,avx512vbmi2")]
#[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
pub fn run_avx512<K: Kernel>(kernel: K) -> K::Output {
    kernel.run::<Avx512>()
}

/// For each byte of some heads: the low byte of its span's length, and its own place in the head.
const LENGTH_BYTES: [u8; WIDTH] = per_byte(true);
const PLACES_IN_HEAD: [u8; WIDTH] = per_byte(false);

const fn per_byte(is_length: bool) -> [u8; WIDTH] {
    let (mut bytes, mut at) = ([0; WIDTH], 0);
    while at < WIDTH {
        bytes[at] = if is_length { at / 16 * 8 } else { at % 16 } as u8;
        at += 1;
    }
    bytes
}

/// The 16 bytes at the start of each span, unless one is too near the end of `text`. It needs AVX2.
#[inline(always)]
unsafe fn starts(text: &[u8], spans: &[[u32; 2]; 8]) -> Option<[__m128i; 8]> {
    let limit = text.len().checked_sub(16)?.min(u32::MAX as usize) as i32;
    let [low, high]: [__m256i; 2] = bytemuck::cast(*spans);
    // SAFETY: the caller has AVX2, and there are 16 bytes from each start on that is loaded.
    unsafe {
        let limit = _mm256_set1_epi32(limit);
        let highest = _mm256_max_epu32(_mm256_max_epu32(low, high), limit);
        if _mm256_movemask_epi8(_mm256_cmpeq_epi32(highest, limit)) != -1 {
            return None;
        }
        let load = |at: usize| _mm_loadu_si128(text.as_ptr().add(spans[at][0] as usize).cast());
        Some([load(0), load(1), load(2), load(3), load(4), load(5), load(6), load(7)])
    }
}

/// The key of a slot, whose value is copied. It needs AVX.
#[inline(always)]
unsafe fn read_slot(slot: &Slot, value: &mut Halves) -> __m128i {
    let (key, found): (__m128i, __m128i);
    // SAFETY: with AVX, an aligned load of 16 bytes is atomic, and x86 keeps loads in order. So
    // this does what `Slot::any_key` and `Slot::value` do. Rust has no atomic vector to say it with.
    unsafe {
        std::arch::asm!(
            "vmovdqa {key}, [{slot}]",
            "vmovdqa {found}, [{slot} + 16]",
            slot = in(reg) slot,
            key = out(xmm_reg) key,
            found = out(xmm_reg) found,
            options(nostack, readonly, preserves_flags),
        );
    }
    *value = bytemuck::cast(found);
    key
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

    #[inline(always)]
    fn heads(text: &[u8], spans: &[[u32; 2]; 8], heads: &mut [Halves; 8]) {
        // SAFETY: reached only from `run_avx2`.
        let Some(starts) = (unsafe { starts(text, spans) }) else {
            return plain_heads(text, spans, heads);
        };
        let (lengths, places) = (Self::load(&LENGTH_BYTES).0[0], Self::load(&PLACES_IN_HEAD).0[0]);
        let pairs = spans.as_chunks::<2>().0.iter().zip(starts.as_chunks().0);
        for ((&spans, &[first, second]), heads) in pairs.zip(heads.as_chunks_mut::<2>().0) {
            // SAFETY: reached only from `run_avx2`.
            *heads = bytemuck::cast(unsafe {
                let spans = _mm256_broadcastsi128_si256(bytemuck::cast(spans));
                let len = _mm256_sub_epi32(_mm256_srli_epi64::<32>(spans), spans);
                let is_short =
                    _mm256_cmpeq_epi32(_mm256_srli_epi32::<4>(len), _mm256_setzero_si256());
                let len = _mm256_shuffle_epi8(_mm256_and_si256(len, is_short), lengths);
                let filler = _mm256_cmpeq_epi8(_mm256_max_epu8(places, len), places);
                _mm256_or_si256(_mm256_set_m128i(second, first), filler)
            });
        }
    }

    #[inline(always)]
    fn read_slots(slots: [&Slot; 4], keys: &[Halves; 4], values: &mut [Halves; 4]) -> u8 {
        let (keys, [a, b, c, d]): ([__m256i; 2], _) = (bytemuck::cast(*keys), values);
        // SAFETY: reached only from `run_avx2`.
        unsafe {
            let low = _mm256_setr_m128i(read_slot(slots[0], a), read_slot(slots[1], b));
            let high = _mm256_setr_m128i(read_slot(slots[2], c), read_slot(slots[3], d));
            let low = _mm256_movemask_pd(_mm256_castsi256_pd(_mm256_cmpeq_epi64(low, keys[0])));
            let high = _mm256_movemask_pd(_mm256_castsi256_pd(_mm256_cmpeq_epi64(high, keys[1])));
            !(low | high << 4) as u8
        }
    }
}

/// Named only in `run_avx512`, which is what makes its methods sound.
#[derive(Clone, Copy)]
struct Avx512(__m512i);

impl Avx512 {
    #[inline(always)]
    fn join([a, b, c, d]: [__m128i; 4]) -> __m512i {
        // SAFETY: reached only from `run_avx512`.
        unsafe {
            let low = _mm512_castsi256_si512(_mm256_setr_m128i(a, b));
            _mm512_inserti64x4::<1>(low, _mm256_setr_m128i(c, d))
        }
    }
}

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
    fn heads(text: &[u8], spans: &[[u32; 2]; 8], heads: &mut [Halves; 8]) {
        // SAFETY: reached only from `run_avx512`.
        let Some(starts) = (unsafe { starts(text, spans) }) else {
            return plain_heads(text, spans, heads);
        };
        let (lengths, places) = (Self::load(&LENGTH_BYTES).0, Self::load(&PLACES_IN_HEAD).0);
        let fours = spans.as_chunks::<4>().0.iter().zip(starts.as_chunks().0);
        for ((&spans, &starts), heads) in fours.zip(heads.as_chunks_mut::<4>().0) {
            // SAFETY: reached only from `run_avx512`; the store is unaligned, and of four heads.
            unsafe {
                let spans: __m256i = bytemuck::cast(spans);
                let len = _mm256_sub_epi32(_mm256_srli_epi64::<32>(spans), spans);
                let len = _mm256_maskz_mov_epi32(
                    _mm256_cmplt_epu32_mask(len, _mm256_set1_epi32(16)),
                    len,
                );
                let len = _mm512_permutexvar_epi8(lengths, _mm512_castsi256_si512(len));
                let is_text = _mm512_cmplt_epu8_mask(places, len);
                let four = _mm512_mask_mov_epi8(_mm512_set1_epi8(-1), is_text, Self::join(starts));
                _mm512_storeu_si512(heads.as_mut_ptr().cast(), four);
            }
        }
    }

    #[inline(always)]
    fn homes<'a>(slots: &'a [Slot], keys: &[Halves; 8], homes: &mut [&'a Slot; 8]) {
        assert!(slots.len() > 1 && slots.len().is_power_of_two());
        // SAFETY: reached only from `run_avx512`. A hash's top bits are an index into `slots`, so
        // each address is that of one of them.
        unsafe {
            let factors = _mm512_broadcast_i32x4(bytemuck::cast(FACTORS));
            let low = _mm512_mullo_epi64(_mm512_loadu_si512(keys.as_ptr().cast()), factors);
            let high = _mm512_mullo_epi64(_mm512_loadu_si512(keys[4..].as_ptr().cast()), factors);
            let firsts = _mm512_setr_epi64(0, 2, 4, 6, 8, 10, 12, 14);
            let seconds = _mm512_setr_epi64(1, 3, 5, 7, 9, 11, 13, 15);
            let hashes = _mm512_add_epi64(
                _mm512_permutex2var_epi64(low, firsts, high),
                _mm512_permutex2var_epi64(low, seconds, high),
            );
            let shift = _mm512_set1_epi64((u64::BITS - slots.len().trailing_zeros()).into());
            let places = _mm512_slli_epi64::<{ size_of::<Slot>().ilog2() }>(_mm512_srlv_epi64(
                hashes, shift,
            ));
            let start = _mm512_set1_epi64(slots.as_ptr().expose_provenance() as i64);
            _mm512_storeu_si512(homes.as_mut_ptr().cast(), _mm512_add_epi64(start, places));
        }
    }

    #[inline(always)]
    fn read_slots([a, b, c, d]: [&Slot; 4], keys: &[Halves; 4], values: &mut [Halves; 4]) -> u8 {
        let [e, f, g, h] = values;
        // SAFETY: reached only from `run_avx512`.
        unsafe {
            let found = [read_slot(a, e), read_slot(b, f), read_slot(c, g), read_slot(d, h)];
            _mm512_cmpneq_epi64_mask(Self::join(found), _mm512_loadu_si512(keys.as_ptr().cast()))
        }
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
