//! The log on disk.

use std::collections::VecDeque;
use std::io;

use redb::backends::FileBackend;
use redb::{ReadableDatabase, ReadableTable, StorageBackend, TableDefinition, TableError};
use serde::de::DeserializeOwned;

use super::directory::Directory;
use super::synced::Mark;
use crate::format::{self, invalid, seal, unseal};
use crate::types::{Entry, LogId, Vote};

pub(super) const FILE: &str = "log";

/// Every value is sealed, which gives it a version and a checksum.
const ENTRIES: TableDefinition<u64, &[u8]> = TableDefinition::new("entries");
const FACTS: TableDefinition<&str, &[u8]> = TableDefinition::new("facts");

/// The entries are read once, at the start, so a cache has little to do.
const CACHE_BYTES: usize = 4 << 20;

pub(super) struct Database {
    redb: redb::Database,
    /// The mark of the latest write.
    pub(super) mark: Mark,
}

/// All that the database holds.
#[derive(Default)]
pub(super) struct Contents {
    pub(super) member: u64,
    pub(super) vote: Option<Vote>,
    pub(super) committed: Option<LogId>,
    /// The last entry to have been dropped for a snapshot.
    pub(super) purged: Option<LogId>,
    pub(super) entries: VecDeque<Entry>,
}

pub(super) enum Change {
    Member(u64),
    Vote(Vote),
    Committed(LogId),
    Append(Vec<Entry>),
    /// Drops the entries from this index on.
    Truncate(u64),
    Purge(LogId),
}

impl Database {
    pub(super) fn open(directory: &Directory, member: u64) -> io::Result<Self> {
        if !directory.has(FILE)? {
            directory.replace(FILE, |file| {
                Self::on(FileBackend::new(file))?.write(&[Change::Member(member)])
            })?;
        }
        Self::new(builder().open(directory.path.join(FILE)).map_err(failed)?)
    }

    /// Makes a new database if `disk` is empty.
    pub(super) fn on(disk: impl StorageBackend) -> io::Result<Self> {
        Self::new(builder().create_with_backend(disk).map_err(failed)?)
    }

    fn new(redb: redb::Database) -> io::Result<Self> {
        let mark = match redb.begin_read().map_err(failed)?.open_table(FACTS) {
            Err(TableError::TableDoesNotExist(_)) => None,
            facts => fact(&facts.map_err(failed)?, "mark")?,
        };
        let mark = mark.unwrap_or_else(Mark::first);
        Ok(Self { redb, mark })
    }

    pub(super) fn read(&self) -> io::Result<Contents> {
        let transaction = self.redb.begin_read().map_err(failed)?;
        let facts = transaction.open_table(FACTS).map_err(failed)?;
        let mut contents = Contents {
            member: fact(&facts, "member")?.ok_or_else(|| invalid("it names no member"))?,
            vote: fact::<format::WireVote>(&facts, "vote")?.map(Into::into),
            committed: fact::<format::WireLogId>(&facts, "committed")?.map(Into::into),
            purged: fact::<format::WireLogId>(&facts, "purged")?.map(Into::into),
            entries: VecDeque::new(),
        };
        let entries = transaction.open_table(ENTRIES).map_err(failed)?;
        for row in entries.iter().map_err(failed)? {
            let entry: format::WireEntry = unseal(row.map_err(failed)?.1.value())?;
            contents.entries.push_back(entry.try_into()?);
        }
        Ok(contents)
    }

    /// Makes all the changes or none, and returns when they are on disk.
    pub(super) fn write(&mut self, changes: &[Change]) -> io::Result<()> {
        let transaction = self.redb.begin_write().map_err(failed)?;
        let mut facts = transaction.open_table(FACTS).map_err(failed)?;
        let mut entries = transaction.open_table(ENTRIES).map_err(failed)?;
        let mut set = |name, value: Vec<u8>| facts.insert(name, &*value).map(drop);
        self.mark.writes += 1;
        set("mark", seal(&self.mark)).map_err(failed)?;
        let written = changes.iter().try_for_each(|change| match change {
            Change::Member(member) => set("member", seal(member)),
            Change::Vote(vote) => set("vote", seal(&format::WireVote::from(*vote))),
            Change::Committed(id) => set("committed", seal(&format::WireLogId::from(*id))),
            Change::Append(appended) => appended.iter().try_for_each(|entry| {
                let entry = format::WireEntry::from(entry);
                entries.insert(entry.id.index, &*seal(&entry)).map(drop)
            }),
            Change::Truncate(index) => entries.retain_in(*index.., |_, _| false),
            Change::Purge(id) => {
                entries.retain_in(..=id.index, |_, _| false)?;
                set("purged", seal(&format::WireLogId::from(*id)))
            }
        });
        written.map_err(failed)?;
        drop((facts, entries));
        transaction.commit().map_err(failed)
    }
}

fn builder() -> redb::Builder {
    let mut builder = redb::Builder::new();
    // Otherwise redb trusts a file that was closed cleanly, and may panic at damage.
    builder.set_check_integrity_on_open(true);
    builder.set_cache_size(CACHE_BYTES);
    builder
}

fn fact<T: DeserializeOwned>(
    facts: &redb::ReadOnlyTable<&str, &[u8]>,
    name: &str,
) -> io::Result<Option<T>> {
    let sealed = facts.get(name).map_err(failed)?;
    sealed.map(|sealed| unseal(sealed.value())).transpose()
}

fn failed(error: impl Into<redb::Error>) -> io::Error {
    match error.into() {
        redb::Error::Io(error) => error,
        redb::Error::Corrupted(how) => invalid(format!("it is damaged: {how}")),
        error => invalid(error),
    }
}
