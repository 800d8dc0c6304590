//! Replacing a file so that a crash or a full disk leaves the old one whole.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::{Error, Result};

/// As many links as Linux follows.
const MAX_LINKS: usize = 40;

/// Writes a temporary file beside `path`, then renames it. An existing file keeps its permissions,
/// and a symbolic link still points at it.
pub fn write_atomic(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    stage(path, write)?.commit()
}

/// A file that is written in full, and has yet to take its place. Dropping it deletes it.
pub struct Staged<'a> {
    path: &'a Path,
    /// None for a pipe or a device, which is written directly.
    temporary: Option<NamedTempFile>,
}

/// The first half of [`write_atomic`]. Files that belong together are all staged before any is
/// committed.
pub fn stage(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<Staged<'_>> {
    let temporary = write_beside(path, |file| {
        let mut out = BufWriter::with_capacity(1 << 16, file);
        write(&mut out)?;
        out.flush()
    });
    Ok(Staged { path, temporary: temporary.map_err(Error::io(path))? })
}

impl Staged<'_> {
    /// Replaces the old file.
    pub fn commit(self) -> Result<()> {
        let Some(temporary) = self.temporary else { return Ok(()) };
        let renamed = temporary.persist(follow_links(self.path));
        renamed.map(drop).map_err(|failure| Error::io(self.path)(failure.error))
    }
}

fn write_beside(
    path: &Path,
    write: impl FnOnce(&File) -> io::Result<()>,
) -> io::Result<Option<NamedTempFile>> {
    // A rename needs no right to the old file, so opening it is what respects a read-only one.
    let permissions = match File::options().write(true).open(path) {
        Ok(old) if old.metadata()?.is_file() => Some(old.metadata()?.permissions()),
        Ok(pipe_or_device) => return write(&pipe_or_device).map(|()| None),
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    let target = follow_links(path);
    let folder = target.parent().unwrap_or(Path::new("."));
    let temporary = tempfile::Builder::new()
        .prefix(".tokenloom-")
        .suffix(".tmp")
        .make_in(folder, |path| File::create_new(path))?;
    let file = temporary.as_file();
    permissions.map_or(Ok(()), |permissions| file.set_permissions(permissions))?;
    write(file)?;
    file.sync_all()?;
    Ok(Some(temporary))
}

/// Unlike `canonicalize`, this also follows a link to a file that is not there yet.
fn follow_links(path: &Path) -> PathBuf {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let Ok(target) = fs::read_link(&path) else { break };
        path.pop();
        path.push(target);
    }
    path
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_write_leaves_the_old_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        write_atomic(&path, |out| out.write_all(b"old")).unwrap();
        let failed = write_atomic(&path, |out| {
            out.write_all(&[0; 1 << 17])?;
            Err(io::ErrorKind::StorageFull.into())
        });
        assert!(matches!(failed, Err(Error::Io { .. })));
        assert_eq!(fs::read(&path).unwrap(), b"old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[test]
    #[cfg(unix)]
    fn links_and_permissions_survive() {
        use std::os::unix::fs::{PermissionsExt, symlink};

        let folder = tempfile::tempdir().unwrap();
        let (link, file) = (folder.path().join("link"), folder.path().join("file"));
        symlink("file", &link).unwrap();
        write_atomic(&link, |out| out.write_all(b"old")).unwrap();
        fs::set_permissions(&file, fs::Permissions::from_mode(0o640)).unwrap();
        write_atomic(&link, |out| out.write_all(b"new")).unwrap();
        assert!(link.is_symlink());
        assert_eq!(fs::read(&file).unwrap(), b"new");
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    }
}
