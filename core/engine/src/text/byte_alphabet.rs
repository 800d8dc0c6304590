//! The 256 printable characters that byte-level vocabularies use to spell bytes.
//!
//! A byte that is a visible Latin-1 character stands for itself. The other 68 take U+0100 onwards
//! in order, which is why a space is spelled `Ġ` and a newline `Ċ`.

const FIRST_STAND_IN: usize = 0x100;
const STAND_INS: usize = 68;

const CHARS: [char; 256] = {
    let mut chars = ['\0'; 256];
    let (mut byte, mut stand_in) = (0, FIRST_STAND_IN as u32);
    while byte < 256 {
        if matches!(byte, 0x21..=0x7E | 0xA1..=0xAC | 0xAE..=0xFF) {
            chars[byte] = byte as u8 as char;
        } else {
            chars[byte] = char::from_u32(stand_in).unwrap();
            stand_in += 1;
        }
        byte += 1;
    }
    chars
};

const BYTES: [Option<u8>; FIRST_STAND_IN + STAND_INS] = {
    let mut bytes = [None; FIRST_STAND_IN + STAND_INS];
    let mut byte = 0;
    while byte < 256 {
        bytes[CHARS[byte] as usize] = Some(byte as u8);
        byte += 1;
    }
    bytes
};

/// The character that spells `byte`.
#[inline]
pub fn char_of(byte: u8) -> char {
    CHARS[usize::from(byte)]
}

/// The byte that `c` spells, if it is in the alphabet.
#[inline]
pub fn byte_of(c: char) -> Option<u8> {
    *BYTES.get(c as usize)?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_has_its_own_character() {
        assert!((0..=255).all(|byte| byte_of(char_of(byte)) == Some(byte)));
        assert_eq!([char_of(b' '), char_of(b'\n'), char_of(0xAD)], ['Ġ', 'Ċ', 'Ń']);
        assert_eq!(byte_of(' '), None);
    }
}
