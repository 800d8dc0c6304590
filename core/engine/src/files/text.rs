//! From a file's bytes to its text, or to a message that says what the file is instead.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::limits::{self, MAX_FILE_BYTES};
use crate::machine::allocation;
use crate::{Error, Result};

pub(super) const BYTE_ORDER_MARK: &str = "\u{FEFF}";

const UTF_16: &str = "is UTF-16; save it as UTF-8";

/// What people have in place of the file that they wanted, by its first bytes.
const IMPOSTORS: &[(&[u8], &str)] = &[
    (b"\xFF\xFE", UTF_16),
    (b"\xFE\xFF", UTF_16),
    (b"version https://git-lfs", "is a Git LFS pointer; fetch the real file with `git lfs pull`"),
    (b"<!doctype html", "is an HTML page; download the raw file"),
    (b"<html", "is an HTML page; download the raw file"),
];

/// What a file that begins with `bytes` is, if it holds others or is compressed.
pub(crate) fn packaging(bytes: &[u8]) -> Option<&'static str> {
    Some(match bytes {
        [0x1F, 0x8B, ..] => "is compressed with gzip; unpack it",
        [0x28, 0xB5, 0x2F, 0xFD, ..] => "is compressed with Zstandard; unpack it",
        [0xFD, b'7', b'z', b'X', b'Z', 0, ..] => "is compressed with xz; unpack it",
        [b'B', b'Z', b'h', _, rest @ ..] if rest.starts_with(b"1AY&SY") => {
            "is compressed with bzip2; unpack it"
        }
        [b'P', b'K', 3, 4, ..] => "is a zip archive; unpack it",
        _ if matches!(bytes.get(257..263), Some(b"ustar\0" | b"ustar ")) && bytes[99] == 0 => {
            "is a tar archive; unpack it"
        }
        _ => return None,
    })
}

/// Reads a file, unless it is too large or is plainly something else, such as an HTML page.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let at_path = |error: Error| error.at(path.display());
    let file = File::open(path).map_err(Error::io(path))?;
    let size = file.metadata().map_err(Error::io(path))?.len();
    let size = usize::try_from(size).unwrap_or(usize::MAX);
    check_size(size).map_err(at_path)?;
    // A pipe states no size, so the limit also applies to what is read.
    let mut bytes = Vec::new();
    allocation::reserve(&mut bytes, size)?;
    file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(Error::io(path))?;
    check_size(bytes.len()).and_then(|()| reject_impostor(&bytes)).map_err(at_path)?;
    Ok(bytes)
}

/// Reads a UTF-8 file, without its byte-order mark.
pub fn read_text(path: &Path) -> Result<String> {
    let mut text = String::from_utf8(read_bytes(path)?)
        .map_err(|error| not_utf8(error.as_bytes(), error.utf8_error()).at(path.display()))?;
    if text.starts_with(BYTE_ORDER_MARK) {
        text.drain(..BYTE_ORDER_MARK.len());
    }
    Ok(text)
}

/// The text of a file that is already in memory.
pub(crate) fn as_text(bytes: &[u8]) -> Result<&str> {
    reject_impostor(bytes)?;
    // The quick check does not say where the fault is.
    simdutf8::basic::from_utf8(bytes)
        .or_else(|_| str::from_utf8(bytes).map_err(|error| not_utf8(bytes, error)))
}

pub(super) fn check_size(bytes: usize) -> Result<()> {
    limits::check("the size in bytes", bytes, MAX_FILE_BYTES, "check that this is the right file")
}

/// Fails if a file that begins with `bytes` is one that people often have by mistake.
pub fn reject_impostor(bytes: &[u8]) -> Result<()> {
    let start = bytes.trim_ascii_start();
    let begins =
        |magic: &[u8]| start.get(..magic.len()).is_some_and(|s| s.eq_ignore_ascii_case(magic));
    let what = match bytes {
        // Without a byte-order mark, ASCII in UTF-16 would pass for UTF-8.
        [1..=255, 0, 1..=255, 0, ..] | [0, 1..=255, 0, 1..=255, ..] => Some(UTF_16),
        _ => IMPOSTORS.iter().find(|(magic, _)| begins(magic)).map(|&(_, what)| what),
    };
    what.or(packaging(bytes)).map_or(Ok(()), |what| {
        Err(Error::Format(format!("the file {what} {}", first_bytes(bytes))))
    })
}

pub(super) fn empty_file() -> Error {
    Error::Format("the file is empty; download or save it again".to_owned())
}

/// How the file begins, for the end of a message.
pub(super) fn first_bytes(bytes: &[u8]) -> String {
    format!("(it begins `{}`)", bytes[..bytes.len().min(48)].escape_ascii()).replace("\\\"", "\"")
}

fn not_utf8(bytes: &[u8], error: std::str::Utf8Error) -> Error {
    let line = 1 + memchr::memchr_iter(b'\n', &bytes[..error.valid_up_to()]).count();
    let fault = match error.error_len() {
        Some(_) => format!("line {line} is not UTF-8; save the file as UTF-8"),
        None => format!("the file is cut short in line {line}; download it again"),
    };
    Error::Format(format!("{fault} {}", first_bytes(bytes)))
}
