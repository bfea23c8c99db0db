//! The file that says how far the log has been synced.
//!
//! When its newest commit is damaged, redb goes back to the one before, as it must after a power cut
//! in the middle of a write. It cannot tell the two apart, but this file can: it is written after
//! each sync, and before anyone is told of that. It needs no sync of its own, because being behind
//! the log does no harm.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Seek, Write};

use serde::{Deserialize, Serialize};

use super::directory::{Directory, in_file};
use crate::format::{invalid, seal, unseal};

pub(super) const FILE: &str = "synced";

/// Tells one directory's files from another's.
pub(super) type DirectoryId = [u8; 8];

/// Names one write to one log. Its size is fixed, so it is overwritten in place, within a sector.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Mark {
    pub(super) directory: DirectoryId,
    #[serde(with = "postcard::fixint::le")]
    pub(super) writes: u64,
}

pub(super) struct Synced(File);

impl Mark {
    pub(super) fn first() -> Self {
        Self {
            directory: RandomState::new().hash_one(()).to_le_bytes(),
            writes: 0,
        }
    }
}

impl Synced {
    /// Checks that the log, whose latest write is `mark`, holds all that was ever synced here.
    pub(super) fn check(directory: &Directory, mark: Mark) -> io::Result<()> {
        // Release 0.1 wrote no such file.
        if !directory.has(FILE)? {
            return Ok(());
        }
        let read = fs::read(directory.path.join(FILE)).and_then(|bytes| unseal(&bytes));
        let synced: Mark = read.map_err(in_file(FILE))?;
        own((synced.directory, ()), mark.directory).map_err(in_file(FILE))?;
        if synced.writes > mark.writes {
            return Err(invalid(format!(
                "the file `log` is damaged, or is an old copy: it ends at write {}, and {} were synced",
                mark.writes, synced.writes
            )));
        }
        Ok(())
    }

    /// Opens the file and writes `mark`, which the log must already have synced.
    pub(super) fn open(directory: &Directory, mark: Mark) -> io::Result<Self> {
        if !directory.has(FILE)? {
            directory.replace(FILE, |mut file| {
                file.write_all(&seal(&mark))?;
                file.sync_all()
            })?;
        }
        let mut this = Self(
            File::options()
                .write(true)
                .open(directory.path.join(FILE))?,
        );
        this.note(mark)?;
        Ok(this)
    }

    pub(super) fn note(&mut self, mark: Mark) -> io::Result<()> {
        self.0.rewind()?;
        self.0.write_all(&seal(&mark))
    }
}

/// Gives a file's value if the file belongs to the directory `id`, and fails otherwise.
pub(super) fn own<T>((found, value): (DirectoryId, T), id: DirectoryId) -> io::Result<T> {
    match found == id {
        true => Ok(value),
        false => Err(invalid("it is from another directory than the log")),
    }
}
