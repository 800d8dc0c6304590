//! What the computer offers: vector instructions, memory and threads. Nothing here knows of tokens.

pub mod allocation;
pub(crate) mod appender;
pub mod last_resort;
pub mod lazy;
pub mod memory;
pub(crate) mod pages;
pub mod pool;
pub(crate) mod scatter;
pub mod simd;
pub mod slot;
pub(crate) mod stitch;
