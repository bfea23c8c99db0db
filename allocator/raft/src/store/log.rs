//! The log as openraft uses it: read from memory, and written by a thread of its own.
//!
//! So a slow disk holds up no heartbeat, a leader syncs while its followers do, and changes that
//! wait together share a sync. Snapshots keep the log short enough to hold in memory.

use std::collections::VecDeque;
use std::fmt::Debug;
use std::ops::{Bound, RangeBounds};
use std::sync::{Arc, Mutex, MutexGuard, mpsc};
use std::time::{Duration, Instant};
use std::{io, iter, thread};

use openraft::storage::{IOFlushed, RaftLogStorage};
use openraft::{LogIdOptionExt, LogState, RaftLogReader};
use tokio::sync::oneshot;

use super::database::{Change, Contents, Database};
use super::directory::Directory;
use super::synced::Synced;
use crate::lock::lock;
use crate::types::{Entry, LogId, Types, Vote, weight};

/// A message to a follower takes no further entry once it has this many bytes.
const MESSAGE_BYTES: usize = 4 << 20;

pub(crate) struct Log {
    pub(super) reader: Reader,
    writes: mpsc::Sender<Write>,
    /// The latest commit, which is written with the next change. It needs no sync of its own, since
    /// a member that has forgotten it is told again.
    unwritten_commit: Option<LogId>,
}

#[derive(Clone)]
pub(crate) struct Reader(Arc<Mutex<Contents>>);

struct Write {
    changes: Vec<Change>,
    done: Box<dyn FnOnce(io::Result<()>) + Send>,
}

impl Log {
    /// Starts the writing thread, which closes the database when the log is dropped.
    pub(super) fn start(
        contents: Contents,
        database: Database,
        synced: Synced,
        directory: Arc<Directory>,
        on_sync: impl Fn(Duration) + Send + 'static,
    ) -> io::Result<(Self, thread::JoinHandle<()>)> {
        let (writes, waiting) = mpsc::channel();
        let writer = thread::Builder::new().name("log".into()).spawn(move || {
            write_all(database, synced, &waiting, on_sync);
            drop(directory);
        })?;
        let log = Self {
            reader: Reader(Arc::new(Mutex::new(contents))),
            writes,
            unwritten_commit: None,
        };
        Ok((log, writer))
    }

    fn submit(
        &mut self,
        change: Change,
        done: impl FnOnce(io::Result<()>) + Send + 'static,
    ) -> io::Result<()> {
        let committed = self.unwritten_commit.take().map(Change::Committed);
        let write = Write {
            changes: committed.into_iter().chain([change]).collect(),
            done: Box::new(done),
        };
        self.writes.send(write).map_err(|_| writer_is_gone())
    }

    async fn write(&mut self, change: Change) -> io::Result<()> {
        let (done, outcome) = oneshot::channel();
        self.submit(change, |written| drop(done.send(written)))?;
        outcome.await.map_err(|_| writer_is_gone())?
    }
}

/// The loop of the writing thread. After a failure it writes nothing more, since nobody knows what
/// a failed sync has left on the disk.
fn write_all(
    mut database: Database,
    mut synced: Synced,
    writes: &mpsc::Receiver<Write>,
    on_sync: impl Fn(Duration),
) {
    let mut outcome = Ok(());
    for first in writes {
        let (changes, waiting): (Vec<_>, Vec<_>) = iter::once(first)
            .chain(writes.try_iter())
            .map(|write| (write.changes, write.done))
            .unzip();
        if outcome.is_ok() {
            let started = Instant::now();
            let changes = Vec::from_iter(changes.into_iter().flatten());
            let written = database.write(&changes);
            let noted = written.and_then(|()| synced.note(database.mark));
            outcome = noted.map_err(|error| error.to_string());
            on_sync(started.elapsed());
        }
        for done in waiting {
            done(outcome.clone().map_err(io::Error::other));
        }
    }
}

fn writer_is_gone() -> io::Error {
    io::Error::other("the thread that writes the log has ended")
}

impl Reader {
    pub(super) fn contents(&self) -> MutexGuard<'_, Contents> {
        lock(&self.0)
    }

    pub(super) fn entries(&self, range: impl RangeBounds<u64>, bytes: usize) -> Vec<Entry> {
        let entries = &self.contents().entries;
        let start = match range.start_bound() {
            Bound::Included(index) => count_before(entries, *index),
            Bound::Excluded(index) => count_before(entries, index + 1),
            Bound::Unbounded => 0,
        };
        let mut taken = 0;
        let wanted = entries.range(start..).take_while(|entry| {
            let has_room = taken < bytes;
            taken += weight(entry);
            has_room && range.contains(&entry.log_id.index)
        });
        wanted.cloned().collect()
    }
}

fn count_before(entries: &VecDeque<Entry>, index: u64) -> usize {
    entries.partition_point(|entry| entry.log_id.index < index)
}

impl RaftLogReader<Types> for Reader {
    async fn try_get_log_entries<R>(&mut self, range: R) -> io::Result<Vec<Entry>>
    where
        R: RangeBounds<u64> + Clone + Debug + Send,
    {
        Ok(self.entries(range, usize::MAX))
    }

    async fn limited_get_log_entries(&mut self, start: u64, end: u64) -> io::Result<Vec<Entry>> {
        Ok(self.entries(start..end, MESSAGE_BYTES))
    }

    async fn read_vote(&mut self) -> io::Result<Option<Vote>> {
        Ok(self.contents().vote)
    }
}

impl RaftLogStorage<Types> for Log {
    type LogReader = Reader;

    async fn get_log_state(&mut self) -> io::Result<LogState<Types>> {
        let contents = self.reader.contents();
        let last = contents.entries.back().map(|entry| entry.log_id);
        Ok(LogState {
            last_purged_log_id: contents.purged,
            last_log_id: last.or(contents.purged),
        })
    }

    async fn get_log_reader(&mut self) -> Reader {
        self.reader.clone()
    }

    async fn save_vote(&mut self, vote: &Vote) -> io::Result<()> {
        self.write(Change::Vote(*vote)).await?;
        self.reader.contents().vote = Some(*vote);
        Ok(())
    }

    async fn save_committed(&mut self, committed: Option<LogId>) -> io::Result<()> {
        self.reader.contents().committed = committed;
        self.unwritten_commit = committed;
        Ok(())
    }

    async fn read_committed(&mut self) -> io::Result<Option<LogId>> {
        Ok(self.reader.contents().committed)
    }

    async fn append<I>(&mut self, entries: I, flushed: IOFlushed<Types>) -> io::Result<()>
    where
        I: IntoIterator<Item = Entry> + Send,
    {
        let entries = Vec::from_iter(entries);
        (self.reader.contents().entries).extend(entries.iter().cloned());
        self.submit(Change::Append(entries), |written| {
            flushed.io_completed(written);
        })
    }

    async fn truncate_after(&mut self, last: Option<LogId>) -> io::Result<()> {
        self.write(Change::Truncate(last.next_index())).await?;
        let entries = &mut self.reader.contents().entries;
        entries.truncate(count_before(entries, last.next_index()));
        Ok(())
    }

    /// It does not wait: a crash before the write only leaves entries that are not needed, and a
    /// failure shows in the next write.
    async fn purge(&mut self, last: LogId) -> io::Result<()> {
        self.submit(Change::Purge(last), drop)?;
        let contents = &mut *self.reader.contents();
        let purged = count_before(&contents.entries, last.index + 1);
        contents.entries.drain(..purged);
        contents.purged = Some(last);
        Ok(())
    }
}
