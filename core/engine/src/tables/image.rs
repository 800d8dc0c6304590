//! The bytes of a file in memory, which stay the same whatever becomes of the file.

use std::fs::File;
use std::io::Read;
use std::ops::Deref;
use std::path::Path;

#[cfg(unix)]
use super::mapping::Mapping;
use crate::machine::allocation;
use crate::{Error, Result};

/// An image starts at a multiple of this.
pub const ALIGNMENT: usize = 64;

pub(crate) enum Image {
    /// The system's own pages of the file, which every process that loads it shares.
    #[cfg(unix)]
    Mapped(Mapping),
    /// A copy, after some padding.
    Copied { bytes: Vec<u8>, start: usize },
}

impl Image {
    /// The first `size` bytes of the `file` at `path`, which is yet to be read from.
    pub fn of_file(file: &File, size: usize, path: &Path) -> Result<Self> {
        #[cfg(unix)]
        if let Some(mapping) = Mapping::new(file, size) {
            return Ok(Self::Mapped(mapping));
        }
        let (mut bytes, start) = room_for(size)?;
        file.take(size as u64).read_to_end(&mut bytes).map_err(Error::io(path))?;
        Ok(Self::Copied { bytes, start })
    }

    pub fn of_bytes(contents: &[u8]) -> Result<Self> {
        let (mut bytes, start) = room_for(contents.len())?;
        bytes.extend_from_slice(contents);
        Ok(Self::Copied { bytes, start })
    }
}

/// A vector whose end is aligned, and which takes `size` more bytes without moving.
fn room_for(size: usize) -> Result<(Vec<u8>, usize)> {
    let mut bytes = Vec::<u8>::new();
    allocation::reserve(&mut bytes, size + ALIGNMENT)?;
    let start = bytes.as_ptr().addr().wrapping_neg() % ALIGNMENT;
    bytes.resize(start, 0);
    Ok((bytes, start))
}

impl Deref for Image {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            #[cfg(unix)]
            Self::Mapped(mapping) => mapping.bytes(),
            Self::Copied { bytes, start } => &bytes[*start..],
        }
    }
}
