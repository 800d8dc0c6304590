//! A fact about each character, worked out the first time that it is asked for.
//!
//! The fast stages take their Unicode facts from the very code that the general path runs, so the
//! two cannot disagree, and there are no generated tables to keep in step. The table is zeroed
//! memory: only the pages of scripts that occur are ever touched.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

const KNOWN: u32 = 1 << 31;
const CODE_POINTS: usize = char::MAX as usize + 1;

/// 31 bits per character. Threads may race to fill an entry, since they all write the same.
pub struct CharTable(Box<[AtomicU32; CODE_POINTS]>);

impl Default for CharTable {
    fn default() -> Self {
        Self(bytemuck::zeroed_box())
    }
}

impl CharTable {
    /// The entry for a character, or its code. Every call on one table must pass the same `work_out`.
    #[inline(always)]
    pub fn get(&self, c: impl Into<u32>, work_out: impl FnOnce(char) -> u32) -> u32 {
        let code = c.into();
        match self.0[code as usize].load(Relaxed) {
            0 => self.fill(code, work_out),
            entry => entry & !KNOWN,
        }
    }

    #[cold]
    #[inline(never)]
    fn fill(&self, code: u32, work_out: impl FnOnce(char) -> u32) -> u32 {
        let entry = work_out(char::from_u32(code).unwrap_or_default());
        debug_assert_eq!(entry & KNOWN, 0);
        self.0[code as usize].store(entry | KNOWN, Relaxed);
        entry
    }
}
