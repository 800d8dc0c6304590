//! Characters in bytes that are known to be UTF-8, without checking that again.

use crate::machine::simd::{Block, positions};

/// Whether `byte` continues a character.
#[inline(always)]
pub fn is_continuation(byte: u8) -> bool {
    byte & 0xC0 == 0x80
}

/// The character that starts at `at`, and where it ends.
#[inline(always)]
pub fn char_at(text: &[u8], at: usize) -> (char, usize) {
    let lead = u32::from(text[at]);
    let tail = |index: usize| u32::from(text[at + index] & 0x3F);
    let (code, len) = match lead {
        0..0x80 => (lead, 1),
        0x80..0xE0 => ((lead & 0x1F) << 6 | tail(1), 2),
        0xE0..0xF0 => ((lead & 0x0F) << 12 | tail(1) << 6 | tail(2), 3),
        _ => ((lead & 0x07) << 18 | tail(1) << 12 | tail(2) << 6 | tail(3), 4),
    };
    (char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER), at + len)
}

/// Calls `each` with the place and code of each character beyond ASCII that starts at one of the
/// bytes `among` of `block`, which is the start of `text`. Each length has a loop of its own, so
/// the calls are not in order.
#[inline(always)]
pub fn each_wide<B: Block>(text: &[u8], block: B, among: u64, mut each: impl FnMut(usize, u32)) {
    for at in positions(block.between(0xC0, 0xDF) & among) {
        let Some(&[lead, tail]) = text.get(at..at + 2) else { break };
        each(at, u32::from(lead & 0x1F) << 6 | u32::from(tail & 0x3F));
    }
    for at in positions(block.between(0xE0, 0xEF) & among) {
        let Some(&[lead, middle, tail]) = text.get(at..at + 3) else { break };
        each(
            at,
            u32::from(lead & 0x0F) << 12 | u32::from(middle & 0x3F) << 6 | u32::from(tail & 0x3F),
        );
    }
    for at in positions(block.between(0xF0, 0xFF) & among) {
        each(at, char_at(text, at).0.into());
    }
}

/// Where the character that holds byte `at` starts.
#[inline]
pub fn char_start(text: &[u8], mut at: usize) -> usize {
    while at > 0 && text.get(at).is_some_and(|&byte| is_continuation(byte)) {
        at -= 1;
    }
    at
}

/// The character that ends at `at`, and where it starts.
#[inline]
pub fn char_before(text: &[u8], at: usize) -> (char, usize) {
    let start = char_start(text, at - 1);
    (char_at(text, start).0, start)
}

/// Where the run of characters that starts at `at` and satisfies `wanted` ends.
#[inline(always)]
pub fn run_end(text: &[u8], mut at: usize, mut wanted: impl FnMut(char) -> bool) -> usize {
    while at < text.len() {
        let (c, end) = char_at(text, at);
        if !wanted(c) {
            break;
        }
        at = end;
    }
    at
}

/// Where the run of characters that ends at `at` and satisfies `wanted` starts.
pub fn run_start(text: &[u8], mut at: usize, wanted: impl Fn(char) -> bool) -> usize {
    while at > 0 {
        let (c, start) = char_before(text, at);
        if !wanted(c) {
            break;
        }
        at = start;
    }
    at
}
