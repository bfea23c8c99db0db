//! Locks a directory, and replaces files in it so that a crash leaves no part of one.

use std::fs::{self, File, TryLockError};
use std::io;
#[cfg(unix)]
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{self, Path, PathBuf};

/// A locked directory. Whatever writes to it holds a reference, so the lock outlasts the last
/// write.
pub(super) struct Directory {
    pub(super) path: PathBuf,
    _lock: File,
}

impl Directory {
    pub(super) fn lock(path: &Path) -> io::Result<Self> {
        create_directory(&path::absolute(path)?)?;
        let lock = create_file(&path.join("lock"))?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => {
                io::Error::new(io::ErrorKind::ResourceBusy, "another process is using it")
            }
            TryLockError::Error(error) => error,
        })?;
        // The last process may have been killed between renaming a file and syncing that.
        File::open(path)?.sync_all()?;
        let path = path.to_owned();
        Ok(Self { path, _lock: lock })
    }

    pub(super) fn has(&self, name: &str) -> io::Result<bool> {
        self.path.join(name).try_exists()
    }

    /// Has `write` fill and sync a new file, and only then gives it its name. So a crash leaves
    /// the old file or the new one, and never a part.
    pub(super) fn replace(
        &self,
        name: &str,
        write: impl FnOnce(File) -> io::Result<()>,
    ) -> io::Result<()> {
        let draft = self.path.join(name).with_extension("new");
        write(create_file(&draft)?).inspect_err(|_| {
            // On a full disk, the draft may be what fills it.
            let _ = fs::remove_file(&draft);
        })?;
        fs::rename(&draft, self.path.join(name))?;
        File::open(&self.path)?.sync_all()
    }
}

/// Creates what is missing of an absolute path, for the owner alone.
fn create_directory(path: &Path) -> io::Result<()> {
    let (Some(parent), false) = (path.parent(), path.try_exists()?) else {
        return Ok(());
    };
    create_directory(parent)?;
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    builder.mode(0o700);
    // Another member on this machine may be creating the same parent.
    builder.recursive(true).create(path)?;
    // A new directory can vanish in a power cut until its parent is synced.
    File::open(parent)?.sync_all()
}

/// Creates a file for the owner alone, or empties the one that is there.
fn create_file(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    options.read(true).write(true).create(true).truncate(true);
    #[cfg(unix)]
    options.mode(0o600);
    options.open(path)
}

pub(super) fn in_file(name: &str) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("the file `{name}`: {error}"))
}
