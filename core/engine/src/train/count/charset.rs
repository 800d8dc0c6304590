//! The encoding that the user names for a corpus. Nothing is guessed.

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8, UTF_16LE};

use crate::{Error, Result};

/// The name of the encoding that has `label` in the Encoding Standard, however it is punctuated.
pub fn encoding_name(label: &str) -> Option<&'static str> {
    find(label).map(Encoding::name)
}

fn find(label: &str) -> Option<&'static Encoding> {
    let labelled = |label: &str| Encoding::for_label_no_replacement(label.as_bytes());
    let bare = label.replace(['-', '_', ' '], "");
    [label, &label.replace(['_', ' '], "-"), &bare, &bare.to_lowercase().replace("utf", "utf-")]
        .into_iter()
        .find_map(labelled)
}

#[derive(Clone, Copy)]
pub(in crate::train) enum Charset {
    /// ISO 8859-1 proper, which the Encoding Standard replaces with windows-1252.
    Latin1,
    /// UTF-16 in the order of its byte-order mark, or else little-endian.
    Utf16,
    Standard(&'static Encoding),
}

impl Charset {
    pub fn named(name: &str) -> Result<Self> {
        match name.to_ascii_lowercase().replace(['-', '_', ' '], "").as_str() {
            "latin1" | "l1" | "iso88591" => Ok(Self::Latin1),
            "utf16" => Ok(Self::Utf16),
            // The Encoding Standard has windows-1252, which would garble UTF-8 and refuse nothing.
            "ascii" | "usascii" => Ok(Self::Standard(UTF_8)),
            _ => find(name).map(Self::Standard).ok_or_else(|| {
                Error::Option(format!(
                    "encoding {name:?} is not known: use a name such as \"utf-8\", \"utf-16\", \
                     \"latin-1\", \"cp1252\" or \"shift_jis\""
                ))
            }),
        }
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
