//! Changes several files of a folder as one: after a failure, each is as it was.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::{Error, Result};

/// A file and its new text, or none if it is to go.
pub type Change = (PathBuf, Option<String>);

/// A change that takes only a rename, and so does undoing it.
struct Prepared<'a> {
    path: &'a Path,
    new: Option<PathBuf>,
    old: Option<PathBuf>,
}

/// Makes the changes in order, once all that takes time or space is done. The last needs no copy of
/// its old file, so it should be the largest.
///
/// A link is replaced rather than followed: it usually leads into a cache that others share.
pub fn replace_all(folder: &Path, changes: &[Change]) -> Result<()> {
    fs::create_dir_all(folder).map_err(Error::io(folder))?;
    let scratch = tempfile::Builder::new().prefix(".tokenloom-").tempdir_in(folder);
    let scratch = scratch.map_err(Error::io(folder))?;
    let mut prepared = Vec::new();
    for (index, (path, text)) in changes.iter().enumerate() {
        let name = |end| scratch.path().join(format!("{index}.{end}"));
        let copy = (index + 1 < changes.len()).then(|| name("old"));
        let step = prepare(path, text.as_deref().map(|text| (name("new"), text)), copy);
        prepared.push(step.map_err(Error::io(path))?);
    }
    for (index, Prepared { path, new, .. }) in prepared.iter().enumerate() {
        if let Err(error) = put(new.as_deref(), path) {
            for Prepared { path, old, .. } in prepared[..index].iter().rev() {
                // The first failure is the one to report.
                let _ = put(old.as_deref(), path);
            }
            return Err(Error::io(path)(error));
        }
    }
    Ok(())
}

fn prepare<'a>(
    path: &'a Path,
    new: Option<(PathBuf, &str)>,
    copy: Option<PathBuf>,
) -> io::Result<Prepared<'a>> {
    // A rename needs no right to the old file, so opening it is what respects a read-only one.
    let permissions = match File::options().write(true).open(path) {
        _ if path.is_symlink() => None,
        Ok(old) => Some(old.metadata()?.permissions()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    if let Some((staged, text)) = &new {
        let mut file = File::create_new(staged)?;
        permissions.map_or(Ok(()), |permissions| file.set_permissions(permissions))?;
        file.write_all(text.as_bytes())?;
        file.sync_all()?;
    }
    let old = copy.filter(|_| path.is_file());
    old.iter().try_for_each(|copy| fs::copy(path, copy).map(drop))?;
    Ok(Prepared { path, new: new.map(|(staged, _)| staged), old })
}

/// Moves `source` to `path`, or with none, removes what is there.
fn put(source: Option<&Path>, path: &Path) -> io::Result<()> {
    let Some(source) = source else {
        return match fs::remove_file(path) {
            // The workers of one job often save the same tokenizer at once.
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            outcome => outcome,
        };
    };
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::rename(source, path)
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_rename_that_fails_undoes_those_before_it() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name| folder.path().join(name);
        for name in ["removed", "replaced"] {
            fs::write(path(name), name).unwrap();
        }
        std::os::unix::fs::symlink("nowhere", path("link")).unwrap();
        let new = |name| (path(name), Some("new".to_owned()));
        let changes = [(path("removed"), None), new("replaced"), new("added"), new("link/file")];
        assert!(replace_all(folder.path(), &changes).is_err());
        for name in ["removed", "replaced"] {
            assert_eq!(fs::read_to_string(path(name)).unwrap(), name);
        }
        assert_eq!(folder.path().read_dir().unwrap().count(), 3);
    }
}
