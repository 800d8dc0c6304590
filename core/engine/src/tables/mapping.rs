//! Maps a file, but only one that cannot change under the mapping.
//!
//! `cp new old` empties a file and then fills it again. A process that had it mapped would die at
//! its next look-up, or read another tokenizer's tables. So a file is mapped if the system will warn
//! us before anyone writes to it, or if it is read-only. Any other is for the caller to copy.
#![allow(unsafe_code)]

use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;

/// A file that is smaller is copied in less time than it takes to guard a mapping.
const LEAST_BYTES: usize = 1 << 20;

/// Pages of memory, which are never written to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Pages {
    pub start: *mut libc::c_void,
    pub len: usize,
}

// SAFETY: it is only an address.
unsafe impl Send for Pages {}
// SAFETY: the same.
unsafe impl Sync for Pages {}

pub(crate) struct Mapping(Pages);

impl Mapping {
    /// All of a `file` that has `len` bytes.
    pub fn new(file: &File, len: usize) -> Option<Self> {
        if len < LEAST_BYTES {
            return None;
        }
        // The checksum is about to read every page, and one call is quicker than a fault for each.
        #[cfg(target_os = "linux")]
        let flags = libc::MAP_PRIVATE | libc::MAP_POPULATE;
        #[cfg(not(target_os = "linux"))]
        let flags = libc::MAP_PRIVATE;
        let (anywhere, descriptor) = (std::ptr::null_mut(), file.as_raw_fd());
        // SAFETY: a new mapping, which is read only once the file is known to stay as it is.
        let start = unsafe { libc::mmap(anywhere, len, libc::PROT_READ, flags, descriptor, 0) };
        let mapping = (start != libc::MAP_FAILED).then(|| Self(Pages { start, len }))?;
        #[cfg(target_os = "linux")]
        let is_guarded = super::lease::take(file, mapping.0);
        #[cfg(not(target_os = "linux"))]
        let is_guarded = false;
        (is_guarded || is_read_only(file)).then_some(mapping)
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the pages are readable until the drop, and `new` saw to it that they stay the same.
        unsafe { std::slice::from_raw_parts(self.0.start.cast(), self.0.len) }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        #[cfg(target_os = "linux")]
        super::lease::give_up(self.0);
        // SAFETY: nothing borrows the pages any more.
        unsafe { libc::munmap(self.0.start, self.0.len) };
    }
}

/// Whether the file is marked so, lies on such a volume, or was installed with a phone's app.
fn is_read_only(file: &File) -> bool {
    let Ok(metadata) = file.metadata() else { return false };
    let is_phone = cfg!(all(target_vendor = "apple", not(target_os = "macos")));
    // SAFETY: zeroes are a valid `statvfs`, and the calls write to nothing else.
    let (is_on_read_only_volume, user) = unsafe {
        let mut volume: libc::statvfs = std::mem::zeroed();
        libc::fstatvfs(file.as_raw_fd(), &raw mut volume);
        (volume.f_flag & libc::ST_RDONLY != 0, libc::geteuid())
    };
    metadata.permissions().readonly()
        || is_on_read_only_volume
        || is_phone && metadata.uid() != user
}
