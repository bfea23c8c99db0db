//! Which group a directory belongs to.

use std::io::{self, Write};
use std::sync::{Arc, Weak};

use super::directory::{Directory, in_file};
use super::synced::{DirectoryId, own};
use crate::format::{Identity, seal, unseal};

pub(super) const FILE: &str = "group";

/// The file that names the group. Holding this does not keep the directory open. Its methods block.
#[derive(Clone)]
pub(crate) struct IdentityFile(Weak<Directory>, DirectoryId);

impl IdentityFile {
    pub(super) fn open(
        directory: &Arc<Directory>,
        id: DirectoryId,
    ) -> io::Result<(Self, Option<Identity>)> {
        let read = || own(unseal(&std::fs::read(directory.path.join(FILE))?)?, id);
        let found = directory.has(FILE)?.then(read).transpose();
        Ok((
            Self(Arc::downgrade(directory), id),
            found.map_err(in_file(FILE))?,
        ))
    }

    /// Whether anything still holds the directory open.
    pub(crate) fn is_open(&self) -> bool {
        self.0.strong_count() > 0
    }

    pub(crate) fn write(&self, identity: &Identity) -> io::Result<()> {
        let directory = self.0.upgrade().ok_or(io::ErrorKind::NotConnected)?;
        let written = directory.replace(FILE, |mut file| {
            file.write_all(&seal(&(self.1, identity)))?;
            file.sync_all()
        });
        written.map_err(in_file(FILE))
    }
}
