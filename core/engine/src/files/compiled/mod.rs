//! The compiled form: a whole tokenizer, and the tables of its model as they lie in memory.
//!
//! ```text
//! │ magic: 8 bytes │ checksum: u64 │ size: u64 │ version: u64 │ contents │ tables │
//! ```
//!
//! The checksum is the XXH3 of all that follows it. The [contents](Contents) say everything about
//! the tokenizer, and every later release reads them. The [tables](crate::tables) only save time,
//! and have a version of their own.

mod contents;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;

pub(crate) use contents::Contents;
use twox_hash::XxHash3_64;

use super::text::check_size;
use crate::tables::{Image, Reader, Writer};
use crate::{Error, Result};

/// As in PNG, these bytes do not survive being taken for text.
const MAGIC: [u8; 8] = *b"\x89LOOM\r\n\x1A";
/// Of the header and the contents.
const VERSION: u64 = 1;
const HEADER_BYTES: usize = 32;
/// Where the checksum's bytes start.
const CHECKED: usize = 16;

/// Whether a file that begins with `bytes` is a compiled tokenizer, even if it is damaged there.
pub fn is_compiled(bytes: &[u8]) -> bool {
    let alike = bytes.iter().zip(MAGIC).filter(|&(&byte, magic)| byte == magic).count();
    // An editor may have put a byte-order mark first, or replaced the byte that is not UTF-8.
    let is_shifted =
        || (1..4).any(|at| bytes.get(at + 1..).is_some_and(|it| it.starts_with(&MAGIC[1..])));
    let is_start = !bytes.is_empty() && MAGIC.starts_with(&bytes[..bytes.len().min(5)]);
    is_start || alike == MAGIC.len() - 1 || is_shifted()
}

/// The image of the file at `path`, if that is a compiled tokenizer and not a pipe.
pub(crate) fn open(path: &Path) -> Result<Option<Image>> {
    let find = || -> std::io::Result<_> {
        if !path.metadata()?.is_file() {
            return Ok(None);
        }
        let (mut file, mut head) = (File::open(path)?, Vec::new());
        (&file).take(HEADER_BYTES as u64).read_to_end(&mut head)?;
        file.rewind()?;
        let size = usize::try_from(file.metadata()?.len()).unwrap_or(usize::MAX);
        Ok(is_compiled(&head).then_some((file, size)))
    };
    let Some((file, size)) = find().map_err(Error::io(path))? else { return Ok(None) };
    check_size(size)?;
    Image::of_file(&file, size, path).map(Some)
}

/// A file with room for its header.
pub(crate) fn begin() -> Writer {
    let mut header = MAGIC.to_vec();
    header.extend([0, 0, VERSION].into_iter().flat_map(u64::to_le_bytes));
    Writer(header)
}

/// Makes the size and the checksum in the header of `file` those of its bytes.
pub fn seal(file: &mut [u8]) {
    if file.len() >= HEADER_BYTES {
        let size = file.len() as u64;
        file[CHECKED..][..8].copy_from_slice(&size.to_le_bytes());
        let checksum = XxHash3_64::oneshot(&file[CHECKED..]);
        file[MAGIC.len()..CHECKED].copy_from_slice(&checksum.to_le_bytes());
    }
}

/// Fails unless the file is as it was [sealed](seal).
pub(crate) fn check(file: &[u8]) -> Result<()> {
    let cut_short = |how: String| fault(&format!("is cut short: it has {how} bytes"));
    let header = file.get(..HEADER_BYTES).ok_or_else(|| cut_short(format!("{}", file.len())))?;
    let [magic, checksum, size, version]: [u64; 4] = bytemuck::pod_read_unaligned(header);
    if magic.to_le_bytes() != MAGIC {
        Err(fault("is damaged at its start, as by a transfer that took it for text"))
    } else if size > file.len() as u64 {
        Err(cut_short(format!("{} of {size}", file.len())))
    } else if checksum != XxHash3_64::oneshot(&file[CHECKED..]) {
        Err(fault("is damaged: its checksum is wrong"))
    } else if version != VERSION {
        Err(Error::Format(format!(
            "a newer Tokenloom compiled this tokenizer, in version {version} of the format; upgrade"
        )))
    } else {
        check_size(file.len())
    }
}

/// The arrays that follow the header.
pub(crate) fn arrays(image: Image) -> Reader {
    Reader::new(image, HEADER_BYTES)
}

fn fault(what: &str) -> Error {
    Error::Format(format!("the compiled tokenizer {what}; copy or compile it again"))
}
