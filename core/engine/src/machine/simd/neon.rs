//! Blocks in NEON registers, which every 64-bit ARM processor has.
//!
//! NEON cannot gather one bit per byte. So the bytes are loaded interleaved, with every fourth in
//! the same register, and shift-and-insert steps then pack the four results back in order.

use std::arch::aarch64::*;

use super::{Block, Kernel, WIDTH};

pub fn run<K: Kernel>(kernel: K) -> K::Output {
    kernel.run::<Neon>()
}

#[derive(Clone, Copy)]
struct Neon(uint8x16x4_t);

impl Neon {
    /// The top bit of each byte that `test` gives.
    #[inline(always)]
    fn mask(self, test: impl Fn(uint8x16_t) -> uint8x16_t) -> u64 {
        let uint8x16x4_t(a, b, c, d) = self.0;
        // SAFETY: NEON is part of AArch64.
        unsafe {
            let (low, high) =
                (vsriq_n_u8::<1>(test(b), test(a)), vsriq_n_u8::<1>(test(d), test(c)));
            let nibbles = vsriq_n_u8::<2>(high, low);
            let doubled = vreinterpretq_u16_u8(vsriq_n_u8::<4>(nibbles, nibbles));
            vget_lane_u64::<0>(vreinterpret_u64_u8(vshrn_n_u16::<4>(doubled)))
        }
    }
}

impl Block for Neon {
    #[inline(always)]
    fn load(bytes: &[u8; WIDTH]) -> Self {
        // SAFETY: NEON is part of AArch64, and the load is of these 64 bytes.
        Self(unsafe { vld4q_u8(bytes.as_ptr()) })
    }

    #[inline(always)]
    fn equal(self, byte: u8) -> u64 {
        // SAFETY: NEON is part of AArch64.
        self.mask(|bytes| unsafe { vceqq_u8(bytes, vdupq_n_u8(byte)) })
    }

    #[inline(always)]
    fn between(self, low: u8, high: u8) -> u64 {
        // SAFETY: NEON is part of AArch64.
        self.mask(|b| unsafe { vcleq_u8(vsubq_u8(b, vdupq_n_u8(low)), vdupq_n_u8(high - low)) })
    }

    #[inline(always)]
    fn wide(self) -> u64 {
        self.mask(|bytes| bytes)
    }
}
