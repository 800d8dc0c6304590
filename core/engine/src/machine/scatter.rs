//! A hash that costs one multiplication, for tables whose keys come from a file.
//!
//! With a known factor, a file could be made whose keys all want one slot, and filling the table
//! would take quadratic time. So each table draws its own. No result depends on it.

use std::hash::{BuildHasher, RandomState};

/// An odd factor.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub struct Scatter(u64);

impl Scatter {
    pub fn random() -> Self {
        Self::seeded(RandomState::new().hash_one(()))
    }

    pub fn seeded(seed: u64) -> Self {
        Self(seed | 1)
    }

    /// Its top bits are the good ones.
    #[inline(always)]
    pub fn hash(self, key: u64) -> u64 {
        key.wrapping_mul(self.0)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::Scatter;

    #[test]
    fn keys_that_collide_in_one_table_are_spread_in_another() {
        let (known, fresh) = (Scatter::random(), Scatter::random());
        let slot = |scatter: Scatter, key| scatter.hash(key) >> 54;
        let keys = (0_u64..).map(|n| n.wrapping_pow(3)).filter(|&key| slot(known, key) == 0);
        let slots: HashSet<_> = keys.take(1024).map(|key| slot(fresh, key)).collect();
        assert!(slots.len() > 512, "{} of 1,024 slots", slots.len());
    }
}
