//! Applying the log to a machine, and taking snapshots of it.

use std::sync::atomic::{AtomicBool, AtomicU8, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};
use std::{io, mem};

use bytes::Bytes;
use futures_util::{Stream, StreamExt};
use openraft::storage::{EntryResponder, RaftStateMachine};
use openraft::{EntryPayload, RaftSnapshotBuilder};
use tokio::sync::Notify;
use tokio::task::spawn_blocking;

use crate::format::{SnapshotState, too_new};
use crate::lock::lock;
use crate::machine::Machine;
use crate::store::Snapshots;
use crate::types::{
    Command, Entry, LogId, Snapshot, SnapshotMeta, StoredMembership, Types, weight,
};

/// A snapshot is due when the log since the last one is this large, and also as large as that
/// snapshot. So snapshots take no more writing than the log does.
const SNAPSHOT_AFTER_BYTES: usize = 8 << 20;

/// A snapshot is also due when that log has taken this long to apply, as it would again at the next
/// start.
const SNAPSHOT_AFTER_WORK: Duration = Duration::from_secs(5);

/// How many entries are handed to the blocking pool at once.
const CHUNK_ENTRIES: usize = 256;

/// Drives a [`Machine`] as openraft's state machine.
pub(crate) struct Applier {
    applied: Arc<Mutex<Applied>>,
    snapshots: Snapshots,
}

/// What the rest of a member learns from applying the log.
#[derive(Default)]
pub(crate) struct Findings {
    pub(crate) group: OnceLock<u64>,
    /// The format of the latest record.
    pub(crate) format: AtomicU8,
    pub(crate) snapshot_due: Notify,
    /// It is set whenever [`Machine::save`] gives `None`.
    pub(crate) snapshot_declined: AtomicBool,
}

struct Applied {
    machine: Box<dyn Machine>,
    meta: SnapshotMeta,
    findings: Arc<Findings>,
    snapshot_bytes: usize,
    bytes_since: usize,
    work_since: Duration,
    /// Whether the last snapshot or the log since then has records of an older format than the
    /// latest.
    has_earlier_format: bool,
}

/// A snapshot that has been taken and has yet to be written.
pub(crate) struct Unwritten {
    snapshot: io::Result<Snapshot>,
    snapshots: Snapshots,
}

impl Applier {
    pub(crate) async fn start(
        machine: impl Machine,
        snapshots: Snapshots,
        latest: Option<Snapshot>,
        findings: Arc<Findings>,
    ) -> io::Result<Self> {
        let applied = Arc::new(Mutex::new(Applied {
            machine: Box::new(machine),
            meta: SnapshotMeta::default(),
            findings,
            snapshot_bytes: 0,
            bytes_since: 0,
            work_since: Duration::ZERO,
            has_earlier_format: false,
        }));
        let this = Self { applied, snapshots };
        if let Some(snapshot) = latest {
            this.offload(move |applied| applied.restore(&snapshot))
                .await?;
        }
        Ok(this)
    }

    async fn offload<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Applied) -> io::Result<T> + Send + 'static,
    ) -> io::Result<T> {
        let applied = Arc::clone(&self.applied);
        spawn_blocking(move || work(&mut lock(&applied))).await?
    }
}

impl Applied {
    fn apply(&mut self, entry: Entry) -> io::Result<()> {
        let started = Instant::now();
        self.bytes_since += weight(&entry);
        match entry.payload {
            EntryPayload::Blank => {}
            EntryPayload::Membership(membership) => {
                self.meta.last_membership = StoredMembership::new(Some(entry.log_id), membership);
            }
            EntryPayload::Normal(Command::Open(group)) => self.name_group(group),
            EntryPayload::Normal(Command::Record(record)) => {
                self.note_format(record.format)?;
                self.machine.apply(&record)?;
            }
        }
        self.meta.last_log_id = Some(entry.log_id);
        self.work_since += started.elapsed();
        if self.bytes_since > self.snapshot_bytes.max(SNAPSHOT_AFTER_BYTES)
            || self.work_since > SNAPSHOT_AFTER_WORK
            || self.has_earlier_format
        {
            self.findings.snapshot_due.notify_waiters();
        }
        Ok(())
    }

    fn name_group(&self, group: u64) {
        self.findings.group.get_or_init(|| group);
    }

    fn note_format(&mut self, format: u8) -> io::Result<()> {
        if format > self.machine.format() {
            return Err(too_new(format, self.machine.format()));
        }
        let before = self.findings.format.swap(format, Ordering::Relaxed);
        self.has_earlier_format |= (1..format).contains(&before);
        Ok(())
    }

    fn save(&mut self) -> Option<Snapshot> {
        let Some(machine) = self.machine.save() else {
            (self.findings.snapshot_declined).store(true, Ordering::Relaxed);
            return None;
        };
        let group = self.findings.group.get().copied();
        let state = SnapshotState { group, machine }.seal();
        self.count_from(&state);
        Some(Snapshot {
            meta: self.meta.clone(),
            snapshot: state.into(),
        })
    }

    fn restore(&mut self, snapshot: &Snapshot) -> io::Result<()> {
        let state = SnapshotState::unseal(&snapshot.snapshot)?;
        self.note_format(state.machine.format)?;
        self.machine.restore(&state.machine)?;
        if let Some(group) = state.group {
            self.name_group(group);
        }
        self.meta = snapshot.meta.clone();
        self.count_from(&snapshot.snapshot);
        Ok(())
    }

    fn count_from(&mut self, snapshot: &[u8]) {
        self.snapshot_bytes = snapshot.len();
        self.bytes_since = 0;
        self.work_since = Duration::ZERO;
        self.has_earlier_format = false;
    }
}

impl RaftStateMachine<Types> for Applier {
    type SnapshotData = Bytes;
    type SnapshotBuilder = Unwritten;

    async fn applied_state(&mut self) -> io::Result<(Option<LogId>, StoredMembership)> {
        let meta = self.offload(|applied| Ok(applied.meta.clone())).await?;
        Ok((meta.last_log_id, meta.last_membership))
    }

    async fn apply<S>(&mut self, entries: S) -> io::Result<()>
    where
        S: Stream<Item = io::Result<EntryResponder<Types>>> + Unpin + Send,
    {
        let mut chunks = entries.ready_chunks(CHUNK_ENTRIES);
        while let Some(chunk) = chunks.next().await {
            self.offload(|applied| {
                for item in chunk {
                    let (entry, responder) = item?;
                    applied.apply(entry)?;
                    if let Some(responder) = responder {
                        responder.send(());
                    }
                }
                Ok(())
            })
            .await?;
        }
        Ok(())
    }

    async fn try_create_snapshot_builder(&mut self, force: bool) -> Option<Unwritten> {
        let saved = self.offload(|applied| Ok(applied.save())).await.transpose();
        let declined = || Err(io::Error::other("the state cannot be saved"));
        Some(Unwritten {
            snapshot: saved.or_else(|| force.then(declined))?,
            snapshots: self.snapshots.clone(),
        })
    }

    async fn get_snapshot_builder(&mut self) -> Unwritten {
        let forced = self.try_create_snapshot_builder(true).await;
        forced.expect("a snapshot that is forced is not put off")
    }

    async fn install_snapshot(&mut self, meta: &SnapshotMeta, snapshot: Bytes) -> io::Result<()> {
        let meta = meta.clone();
        let snapshots = self.snapshots.clone();
        self.offload(move |applied| {
            let snapshot = Snapshot { meta, snapshot };
            // In this order, a snapshot that cannot be read never replaces one that can.
            applied.restore(&snapshot)?;
            snapshots.write(&snapshot)
        })
        .await
    }

    async fn get_current_snapshot(&mut self) -> io::Result<Option<Snapshot>> {
        let snapshots = self.snapshots.clone();
        spawn_blocking(move || snapshots.read()).await?
    }
}

impl RaftSnapshotBuilder<Types> for Unwritten {
    type SnapshotData = Bytes;

    async fn build_snapshot(&mut self) -> io::Result<Snapshot> {
        let written = Err(io::Error::other("the snapshot has been written already"));
        let snapshot = mem::replace(&mut self.snapshot, written)?;
        let snapshots = self.snapshots.clone();
        spawn_blocking(move || snapshots.write(&snapshot).map(|()| snapshot)).await?
    }
}
