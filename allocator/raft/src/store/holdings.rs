//! All that a member holds, whether it knows that to be committed or not.

use std::io;
use std::path::PathBuf;

use openraft::{EntryPayload, LogIdOptionExt};

use super::log::Reader;
use super::snapshots;
use super::synced::DirectoryId;
use crate::format::SnapshotState;
use crate::machine::Machine;
use crate::types::Command;

/// A reader of the log and the snapshot. It never writes, so it holds no lock on the directory.
pub(crate) struct Holdings {
    pub(super) log: Reader,
    pub(super) directory: PathBuf,
    pub(super) id: DirectoryId,
}

impl Holdings {
    /// The index of the log's last entry, or `None` if a snapshot has replaced them all.
    pub(crate) fn last_index(&self) -> Option<u64> {
        Some(self.log.contents().entries.back()?.log_id.index)
    }

    /// Gives a new machine the snapshot, and every record after it.
    pub(crate) fn play(&self, machine: &mut impl Machine) -> io::Result<()> {
        // The log is read first, so that a snapshot that is taken in between leaves no gap.
        let entries = self.log.entries(.., usize::MAX);
        let snapshot = snapshots::read(&self.directory, self.id)?;
        if let Some(snapshot) = &snapshot {
            machine.restore(&SnapshotState::unseal(&snapshot.snapshot)?.machine)?;
        }
        let last = snapshot.and_then(|snapshot| snapshot.meta.last_log_id);
        for entry in entries {
            // A leader's snapshot also replaces the entries of earlier terms that go beyond it.
            let is_later = Some(entry.log_id) > last && entry.log_id.index >= last.next_index();
            if is_later && let EntryPayload::Normal(Command::Record(record)) = entry.payload {
                machine.apply(&record)?;
            }
        }
        Ok(())
    }
}
