//! The snapshot on disk.

use std::io::{self, Write};
use std::sync::{Arc, Mutex, PoisonError};

use super::{Directory, in_file};
use crate::format::{self, seal, unseal};
use crate::types::{LogId, Snapshot};

const FILE: &str = "snapshot";

/// Its methods wait for the disk.
#[derive(Clone)]
pub(crate) struct Snapshots {
    directory: Arc<Directory>,
    /// How far the file's snapshot goes. It is locked while the file is written.
    last: Arc<Mutex<Option<LogId>>>,
}

impl Snapshots {
    pub(super) fn open(directory: Arc<Directory>) -> io::Result<(Self, Option<Snapshot>)> {
        let snapshot = read(&directory)?;
        let last = snapshot.as_ref().and_then(|found| found.meta.last_log_id);
        let last = Arc::new(Mutex::new(last));
        Ok((Self { directory, last }, snapshot))
    }

    pub(crate) fn read(&self) -> io::Result<Option<Snapshot>> {
        read(&self.directory)
    }

    pub(crate) fn write(&self, snapshot: &Snapshot) -> io::Result<()> {
        let mut last = self.last.lock().unwrap_or_else(PoisonError::into_inner);
        // The leader's snapshot can arrive while this member is making an earlier one.
        if snapshot.meta.last_log_id < *last {
            return Ok(());
        }
        let sealed = seal(&format::Snapshot::from(snapshot));
        self.directory.replace(FILE, |mut file| {
            file.write_all(&sealed)?;
            file.sync_all()
        })?;
        *last = snapshot.meta.last_log_id;
        Ok(())
    }
}

fn read(directory: &Directory) -> io::Result<Option<Snapshot>> {
    let read =
        || unseal::<format::Snapshot>(&std::fs::read(directory.path.join(FILE))?)?.try_into();
    let found = directory.has(FILE)?.then(read);
    found.transpose().map_err(in_file(FILE))
}
