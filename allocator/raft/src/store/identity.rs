//! Which group a directory belongs to.

use std::io::{self, Write};
use std::sync::{Arc, Weak};

use super::{Directory, in_file};
use crate::format::{Identity, seal, unseal};

const FILE: &str = "group";

/// It does not keep the directory open. Its methods wait for the disk.
#[derive(Clone)]
pub(crate) struct IdentityFile(Weak<Directory>);

impl IdentityFile {
    pub(super) fn open(directory: &Arc<Directory>) -> io::Result<(Self, Option<Identity>)> {
        let read = || unseal(&std::fs::read(directory.path.join(FILE))?);
        let found = directory.has(FILE)?.then(read).transpose();
        Ok((
            Self(Arc::downgrade(directory)),
            found.map_err(in_file(FILE))?,
        ))
    }

    pub(crate) fn write(&self, identity: &Identity) -> io::Result<()> {
        let directory = self.0.upgrade().ok_or(io::ErrorKind::NotConnected)?;
        let written = directory.replace(FILE, |mut file| {
            file.write_all(&seal(identity))?;
            file.sync_all()
        });
        written.map_err(in_file(FILE))
    }
}
