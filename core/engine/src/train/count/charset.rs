//! The encoding that the user names for a corpus. Nothing is guessed.

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_16LE};

use crate::{Error, Result};

#[derive(Clone, Copy)]
pub(in crate::train) enum Charset {
    /// ISO 8859-1 proper, which the Encoding Standard replaces with windows-1252.
    Latin1,
    /// UTF-16 in the order of its byte-order mark, or else little-endian.
    Utf16,
    Standard(&'static Encoding),
}

impl Charset {
    /// Finds an encoding by its label in the Encoding Standard, or by Python's name for it.
    pub fn named(name: &str) -> Result<Self> {
        let dashed = name.to_ascii_lowercase().replace(['_', ' '], "-");
        let bare = dashed.replace('-', "");
        let label = match bare.as_str() {
            "latin1" | "l1" | "iso88591" => return Ok(Self::Latin1),
            "utf16" => return Ok(Self::Utf16),
            "utf8sig" | "ascii" | "usascii" => "utf-8",
            "utf16le" => "utf-16le",
            "utf16be" => "utf-16be",
            "cp932" => "shift_jis",
            "cp936" => "gbk",
            "cp949" => "euc-kr",
            "cp950" => "big5",
            "macroman" => "macintosh",
            _ => &dashed,
        };
        let find = |label: &str| Encoding::for_label_no_replacement(label.as_bytes());
        find(label).or_else(|| find(&bare)).map(Self::Standard).ok_or_else(|| {
            Error::Option(format!(
                "encoding {name:?} is not known: use a name such as \"utf-8\", \"utf-16\", \
                 \"latin-1\", \"cp1252\" or \"shift_jis\""
            ))
        })
    }

    /// A decoder for one file. It drops the byte-order mark.
    pub fn decoder(self) -> TextDecoder {
        TextDecoder(match self {
            Self::Latin1 => None,
            Self::Utf16 => Some(UTF_16LE.new_decoder()),
            Self::Standard(encoding) => Some(encoding.new_decoder_with_bom_removal()),
        })
    }
}

pub(in crate::train) struct TextDecoder(Option<Decoder>);

impl TextDecoder {
    /// Appends the text of `bytes`, which are empty at the end of the file. After an error, `text`
    /// ends where the bad bytes start.
    pub fn decode(&mut self, bytes: &[u8], text: &mut String) -> Result<()> {
        let Some(decoder) = &mut self.0 else {
            text.push_str(&encoding_rs::mem::decode_latin1(bytes));
            return Ok(());
        };
        let mut read = 0;
        loop {
            text.reserve(bytes.len() - read + 16);
            let (result, more) = decoder.decode_to_string_without_replacement(
                &bytes[read..],
                text,
                bytes.is_empty(),
            );
            read += more;
            match result {
                DecoderResult::InputEmpty => return Ok(()),
                DecoderResult::OutputFull => {}
                DecoderResult::Malformed(len, after) => {
                    let start = read.checked_sub(usize::from(len + after));
                    let byte = start.map(|at| format!(" (byte {:#04x})", bytes[at]));
                    return Err(Error::Text(format!(
                        "not valid {}{}. If the file is in another encoding, name it, as in \
                         encoding=\"latin-1\" or encoding=\"utf-16\"",
                        decoder.encoding().name(),
                        byte.unwrap_or_default(),
                    )));
                }
            }
        }
    }
}
