//! Bytes into text, as they arrive.

/// How bytes that are not UTF-8 are shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Damage {
    /// One U+FFFD for each broken character, as `ByteLevel` gives.
    PerCharacter,
    /// One U+FFFD for each byte, as `ByteFallback` gives.
    PerByte,
}

/// Passes on the text of `bytes`, saying of each stretch whether it is a replacement. Unless these are
/// the `last` bytes, the start of a character that more bytes could complete stays behind.
#[inline]
pub(super) fn drain(
    bytes: &mut Vec<u8>,
    damage: Damage,
    last: bool,
    mut each: impl FnMut(&str, bool),
) {
    let ready = &bytes[..bytes.len() - if last { 0 } else { unfinished(bytes) }];
    if let Ok(text) = simdutf8::basic::from_utf8(ready) {
        each(text, false);
    } else {
        for chunk in ready.utf8_chunks() {
            each(chunk.valid(), false);
            let broken = chunk.invalid().len();
            let marks = if damage == Damage::PerByte { broken } else { broken.min(1) };
            (0..marks).for_each(|_| each("\u{FFFD}", true));
        }
    }
    bytes.drain(..ready.len());
}

/// Ends a run of byte tokens: no later byte completes a character that it has begun.
#[inline]
pub(super) fn end_run(bytes: &mut Vec<u8>) {
    let stray = unfinished(bytes);
    bytes.truncate(bytes.len() - stray);
    (0..stray).for_each(|_| bytes.extend_from_slice("\u{FFFD}".as_bytes()));
}

/// The number of bytes at the end that are a character so far.
#[inline]
fn unfinished(bytes: &[u8]) -> usize {
    if bytes.last().is_none_or(u8::is_ascii) {
        return 0;
    }
    let Some(back) = bytes.iter().rev().take(3).position(|&byte| byte >= 0xC0) else { return 0 };
    match str::from_utf8(&bytes[bytes.len() - back - 1..]) {
        Err(error) if error.error_len().is_none() => back + 1,
        _ => 0,
    }
}
