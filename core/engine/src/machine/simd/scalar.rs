//! Blocks in ordinary registers, for any processor.

use super::{Block, Kernel, WIDTH};

#[inline(never)]
pub fn run<K: Kernel>(kernel: K) -> K::Output {
    kernel.run::<Scalar>()
}

#[derive(Clone, Copy)]
struct Scalar([u8; WIDTH]);

impl Scalar {
    fn mask(&self, test: impl Fn(u8) -> bool) -> u64 {
        // The multiplication gathers the low bit of each of eight bytes into the top byte.
        let gather = |flags: &[u8; 8]| {
            (u64::from_le_bytes(*flags).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8
        };
        let flags = self.0.map(|byte| u8::from(test(byte)));
        u64::from_le_bytes(std::array::from_fn(|index| gather(&flags.as_chunks().0[index])))
    }
}

impl Block for Scalar {
    fn load(bytes: &[u8; WIDTH]) -> Self {
        Self(*bytes)
    }

    fn equal(self, byte: u8) -> u64 {
        self.mask(|b| b == byte)
    }

    fn between(self, low: u8, high: u8) -> u64 {
        self.mask(|b| b.wrapping_sub(low) <= high - low)
    }

    fn wide(self) -> u64 {
        self.mask(|b| !b.is_ascii())
    }
}
