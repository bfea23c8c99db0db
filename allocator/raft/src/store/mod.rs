//! The data directory.
//!
//! | file | holds |
//! |---|---|
//! | `lock` | Nothing. The process that has the directory open has a lock on it |
//! | `group` | Which group the member belongs to |
//! | `log` | A redb database: the member's number and vote, and the latest entries |
//! | `snapshot` | What the entries before those came to |
//! | `synced` | How many writes the log has synced |

mod database;
mod directory;
mod holdings;
mod identity;
mod log;
mod snapshots;
mod synced;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;
use std::{fmt, io};

use openraft::EntryPayload;

pub(crate) use holdings::Holdings;
pub(crate) use identity::IdentityFile;

pub(crate) use snapshots::Snapshots;

use crate::format::{Identity, SnapshotState, addresses, invalid};
use crate::timing::Timing;
use crate::types::{Command, MAX_MEMBERS, Peers, Snapshot};
use database::{Contents, Database};
use directory::{Directory, in_file};
use log::Log;
use synced::Synced;

/// One member's data directory, which no other process can open while this exists.
pub struct Store {
    pub(crate) id: u64,
    pub(crate) peers: Peers,
    pub(crate) timing: Timing,
    pub(crate) may_bootstrap: bool,
    pub(crate) identity_file: IdentityFile,
    /// It is `None` in a new directory, and in one of release 0.1.
    pub(crate) identity: Option<Identity>,
    pub(crate) snapshots: Snapshots,
    pub(crate) snapshot: Option<Snapshot>,
    database: Database,
    synced: Synced,
    contents: Contents,
    directory: Arc<Directory>,
}

impl Store {
    /// Opens the directory of member `id`, and creates it if need be.
    ///
    /// `peers` says where to look for the group, and includes this member. It is empty for a member
    /// that is alone. Once the member is in a group, the log says who else is.
    ///
    /// # Errors
    /// If the directory is in use, is damaged, has a later format, or is another member's.
    pub fn open(path: &Path, id: u64, peers: Peers) -> io::Result<Self> {
        check_peers(id, &peers)?;
        let directory = Arc::new(Directory::lock(path)?);
        let was_used = directory.has(snapshots::FILE)?
            || directory.has(synced::FILE)?
            || directory.has(identity::FILE)?;
        if was_used && !directory.has(database::FILE)? {
            return Err(invalid("it has been used, but its log is missing"));
        }
        let mut database = Database::open(&directory, id).map_err(in_file(database::FILE))?;
        let contents = database.read().map_err(in_file(database::FILE))?;
        Synced::check(&directory, database.mark)?;
        let (snapshots, snapshot) =
            Snapshots::open(Arc::clone(&directory), database.mark.directory)?;
        let (identity_file, identity) = IdentityFile::open(&directory, database.mark.directory)?;
        if database.mark.writes == 0 {
            // A log of release 0.1 gets its mark before another file refers to that.
            database.write(&[])?;
        }
        let synced = Synced::open(&directory, database.mark)?;
        let store = Self {
            id,
            peers,
            timing: Timing::DEFAULT,
            may_bootstrap: false,
            identity_file,
            identity,
            snapshots,
            snapshot,
            database,
            synced,
            contents,
            directory,
        };
        store.check_contents()?;
        Ok(store)
    }

    /// Lets a majority of empty members found the group while the rest are silent.
    ///
    /// # Errors
    /// If the store is not empty.
    pub fn allow_bootstrap(&mut self) -> io::Result<()> {
        if !self.is_empty() {
            return Err(refused(
                "it belongs to a group already, so start it without bootstrapping",
            ));
        }
        self.may_bootstrap = true;
        Ok(())
    }

    /// Sets about how long the member waits for a silent leader before it stands for election.
    ///
    /// # Errors
    /// If that is not within [`ELECTION_TIMEOUTS`](crate::ELECTION_TIMEOUTS).
    pub fn set_election_timeout(&mut self, timeout: Duration) -> io::Result<()> {
        self.timing = Timing::new(timeout)?;
        Ok(())
    }

    /// The group that is named in the first `Open` entry of the log.
    pub(crate) fn logged_group(&self) -> Option<u64> {
        self.contents
            .entries
            .iter()
            .find_map(|entry| match entry.payload {
                EntryPayload::Normal(Command::Open(group)) => Some(group),
                _ => None,
            })
    }

    /// Whether it has never been part of a group.
    pub fn is_empty(&self) -> bool {
        self.contents.vote.is_none() && self.contents.entries.is_empty() && self.snapshot.is_none()
    }

    /// The earliest format among the snapshot and the records after it, which a machine must read.
    ///
    /// # Errors
    /// If the snapshot is damaged.
    pub fn earliest_format(&self) -> io::Result<Option<u8>> {
        if let Some(snapshot) = &self.snapshot {
            // Formats only ever rise along the log.
            return Ok(Some(
                SnapshotState::unseal(&snapshot.snapshot)?.machine.format,
            ));
        }
        let mut entries = self.contents.entries.iter();
        Ok(entries.find_map(|entry| match &entry.payload {
            EntryPayload::Normal(Command::Record(record)) => Some(record.format),
            _ => None,
        }))
    }

    /// Hands the log over to its writing thread, and gives the two ways to read it.
    pub(crate) fn start_log(
        self,
        on_sync: impl Fn(Duration) + Send + 'static,
    ) -> io::Result<(Log, Holdings, JoinHandle<()>)> {
        let directory = self.directory.path.clone();
        let id = self.database.mark.directory;
        let (log, writer) = Log::start(
            self.contents,
            self.database,
            self.synced,
            self.directory,
            on_sync,
        )?;
        let holdings = Holdings {
            log: log.reader.clone(),
            directory,
            id,
        };
        Ok((log, holdings, writer))
    }

    fn check_contents(&self) -> io::Result<()> {
        let meta = self.snapshot.as_ref().map(|snapshot| &snapshot.meta);
        if self.contents.purged > meta.and_then(|meta| meta.last_log_id) {
            return Err(invalid("its snapshot is missing, or older than its log"));
        }
        let id = self.id;
        let owner = self.contents.member;
        if id != owner {
            return Err(refused(format!("it belongs to node {owner}, not {id}")));
        }

        let mut latest_first = self.contents.entries.iter().rev();
        let logged = latest_first.find_map(|entry| match &entry.payload {
            EntryPayload::Membership(membership) => Some(membership),
            _ => None,
        });
        let membership = logged.or(meta.map(|meta| meta.last_membership.membership()));
        let members = membership.map(addresses).unwrap_or_default();
        if members.len() > 1 && self.peers.is_empty() {
            let why = "it belongs to a member of a group, and no peers are given";
            return Err(refused(why));
        }
        Ok(())
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Store")
            .field("path", &self.directory.path)
            .field("id", &self.id)
            .finish_non_exhaustive()
    }
}

fn check_peers(id: u64, peers: &Peers) -> io::Result<()> {
    if peers.len() > MAX_MEMBERS {
        return Err(refused(format!(
            "a group has {MAX_MEMBERS} members at most"
        )));
    }
    if !peers.is_empty() && !peers.contains_key(&id) {
        return Err(refused(format!("node {id} is not among the peers")));
    }
    Ok(())
}

fn refused(why: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, why.into())
}
