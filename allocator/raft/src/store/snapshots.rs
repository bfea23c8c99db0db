//! The snapshot on disk.

use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::sync::{Arc, Mutex};

use super::directory::{Directory, in_file};
use super::synced::{DirectoryId, own};
use crate::format::{self, FIRST_VERSION, decode, open, seal};
use crate::lock::lock;
use crate::types::{LogId, Snapshot};

pub(super) const FILE: &str = "snapshot";

/// Reads and writes the snapshot's file. Its methods block.
#[derive(Clone)]
pub(crate) struct Snapshots {
    directory: Arc<Directory>,
    id: DirectoryId,
    /// The last entry that the file's snapshot covers. The lock is held while the file is written.
    last: Arc<Mutex<Option<LogId>>>,
}

impl Snapshots {
    pub(super) fn open(
        directory: Arc<Directory>,
        id: DirectoryId,
    ) -> io::Result<(Self, Option<Snapshot>)> {
        let snapshot = read(&directory.path, id)?;
        let last = snapshot.as_ref().and_then(|found| found.meta.last_log_id);
        let last = Arc::new(Mutex::new(last));
        Ok((
            Self {
                directory,
                id,
                last,
            },
            snapshot,
        ))
    }

    pub(crate) fn read(&self) -> io::Result<Option<Snapshot>> {
        read(&self.directory.path, self.id)
    }

    pub(crate) fn write(&self, snapshot: &Snapshot) -> io::Result<()> {
        let mut last = lock(&self.last);
        // The leader's snapshot can arrive while this member is making an earlier one.
        if snapshot.meta.last_log_id < *last {
            return Ok(());
        }
        let sealed = seal(&(self.id, format::WireSnapshot::from(snapshot)));
        self.directory.replace(FILE, |mut file| {
            file.write_all(&sealed)?;
            file.sync_all()
        })?;
        *last = snapshot.meta.last_log_id;
        Ok(())
    }
}

pub(super) fn read(directory: &Path, id: DirectoryId) -> io::Result<Option<Snapshot>> {
    let found = match fs::read(directory.join(FILE)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        sealed => sealed.and_then(|sealed| unseal(&sealed, id)),
    };
    found.map(Some).map_err(in_file(FILE))
}

fn unseal(sealed: &[u8], id: DirectoryId) -> io::Result<Snapshot> {
    let snapshot: format::WireSnapshot = match open(sealed)? {
        (FIRST_VERSION, value) => decode(value)?,
        (_, value) => own(decode(value)?, id)?,
    };
    snapshot.try_into()
}
