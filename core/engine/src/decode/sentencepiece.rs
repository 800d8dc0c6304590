//! SentencePiece's decoder, token by token.

use super::step::fallback_byte;
use super::utf8;
use crate::spec::{PIECE_SPACE, PieceDecoder};

/// Appends the bytes of `token`. A token that is no byte, even an empty one, ends a run of them.
/// `started` is false for as long as a token's leading space is dropped.
pub(super) fn append(decoder: &PieceDecoder, token: &str, started: &mut bool, out: &mut Vec<u8>) {
    let is_canonical = || !token.bytes().skip(3).any(|digit| digit.is_ascii_lowercase());
    if let Some(byte) = fallback_byte(token).filter(|_| decoder.byte_fallback && is_canonical()) {
        *started = true;
        return out.push(byte);
    }
    utf8::end_run(out);
    let start = out.len();
    if decoder.unk_piece.as_deref() == Some(token) {
        out.extend_from_slice(decoder.unk_surface.as_bytes());
    } else {
        let strips = !*started && (decoder.add_dummy_prefix || decoder.remove_extra_whitespaces);
        let stripped = token.strip_prefix(PIECE_SPACE).filter(|_| strips);
        *started |= stripped.is_some() && !decoder.remove_extra_whitespaces;
        for (index, part) in stripped.unwrap_or(token).split(PIECE_SPACE).enumerate() {
            out.extend((index > 0).then_some(b' '));
            out.extend_from_slice(part.as_bytes());
        }
    }
    *started |= out.len() > start;
}
