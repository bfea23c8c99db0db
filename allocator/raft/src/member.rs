//! Starting and stopping a member.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};
use std::{fmt, io, thread};

use openraft::async_runtime::WatchReceiver;
use openraft::{Config, LogIdOptionExt, SnapshotPolicy};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use crate::applier::{Applier, Findings};
use crate::format::Identity;
use crate::join_state::JoinState;
use crate::lock::lock;
use crate::machine::Machine;
use crate::network::{Network, Transport};
use crate::store::{Holdings, Store};
use crate::timing::Timing;
use crate::types::{Metrics, Peers, Types};

/// How long a member that stops waits to hear that its last entries are committed.
const LAST_COMMIT_WAIT: Duration = Duration::from_millis(500);

/// How often a member that is stopping checks whether its work is done.
const CHECK_EVERY: Duration = Duration::from_millis(5);

type Raft = openraft::Raft<Types, Applier>;

/// One member of a group. Clones are cheap, and it runs until it is [stopped](Self::stop).
#[derive(Clone)]
pub struct Member(pub(crate) Arc<MemberInner>);

pub(crate) struct MemberInner {
    pub(crate) id: u64,
    /// The latest format that its machine reads.
    pub(crate) format: u8,
    pub(crate) peers: Peers,
    pub(crate) raft: Raft,
    pub(crate) holdings: Holdings,
    pub(crate) network: Network,
    pub(crate) join_state: JoinState,
    pub(crate) timing: Timing,
    /// The lock is held through a change of membership that takes several steps. For each member,
    /// it keeps the process that was last admitted and the identity that it was given.
    pub(crate) changing: tokio::sync::Mutex<BTreeMap<u64, (u64, Identity)>>,
    pub(crate) refusal_reported: Mutex<Option<Instant>>,
    stopping: CancellationToken,
    writer: Mutex<Option<thread::JoinHandle<()>>>,
}

impl Member {
    /// Brings `machine` up to what `store` holds, and takes this member's place in its group. With
    /// an empty store it founds the group or asks to join it, in the background.
    ///
    /// `on_sync` is told how long each write to the log took.
    ///
    /// # Errors
    /// If `machine` refuses what is stored, or the disk fails.
    pub async fn start(
        mut store: Store,
        machine: impl Machine,
        transport: impl Transport,
        on_sync: impl Fn(Duration) + Send + 'static,
    ) -> io::Result<Self> {
        let id = store.id;
        let peers = store.peers.clone();
        let join_state = JoinState::new(&store);
        let format = machine.format();
        let findings = Arc::new(Findings::default());
        let timing = store.timing;
        if let Some(identity) = store.identity.filter(|_| !store.is_empty()) {
            findings.group.get_or_init(|| identity.group);
        }
        let snapshots = store.snapshots.clone();
        let latest = store.snapshot.take();
        let applier = Applier::start(machine, snapshots, latest, Arc::clone(&findings)).await?;
        // A directory of release 0.1 names its group in its snapshot, or failing that in its log.
        if let Some(group) = store.logged_group() {
            findings.group.get_or_init(|| group);
        }
        let (log, holdings, writer) = store.start_log(on_sync)?;
        let network = Network::new(transport, id, timing, findings);
        let raft = Raft::new(id, Arc::new(config(timing)), network.clone(), log, applier).await;
        let this = Self(Arc::new(MemberInner {
            id,
            format,
            peers,
            raft: raft.map_err(io::Error::other)?,
            holdings,
            network,
            join_state,
            changing: tokio::sync::Mutex::default(),
            timing,
            refusal_reported: Mutex::default(),
            stopping: CancellationToken::new(),
            writer: Mutex::new(Some(writer)),
        }));
        (this.0.network.reports).get_or_init(|| this.0.raft.metrics());
        // openraft's report is blank until its task has begun, which this waits for.
        (this.0.raft.with_raft_state(|_| ()).await).map_err(io::Error::other)?;
        let member = this.clone();
        let stopping = this.0.stopping.clone();
        tokio::spawn(stopping.run_until_cancelled_owned(async move {
            tokio::join!(
                member.take_part(),
                member.survey(),
                member.promote(),
                member.take_snapshots()
            );
        }));
        Ok(this)
    }

    /// The group's number: when it began, in Unix microseconds. It never changes, but a new member
    /// knows it only once it has joined.
    pub fn group(&self) -> Option<u64> {
        self.0.network.findings.group.get().copied()
    }

    /// Takes a snapshot, leaves the group to the others, and closes the store.
    ///
    /// # Errors
    /// What stopped the member, if it had failed before.
    pub async fn stop(&self) -> io::Result<()> {
        self.0.stopping.cancel();
        self.take_last_snapshot().await;
        let failure = self.status().failure;
        self.0.raft.shutdown().await?;
        let writer = (lock(&self.0.writer)).take();
        // A panic on that thread has been reported as a failure to write.
        tokio::task::spawn_blocking(|| drop(writer.map(thread::JoinHandle::join))).await?;
        // openraft does not wait for its tasks that apply entries and write snapshots.
        while self.0.join_state.file.is_open() {
            sleep(CHECK_EVERY).await;
        }
        failure.map_or(Ok(()), |why| Err(io::Error::other(why)))
    }

    /// Looks at openraft's latest report, without waiting for it.
    pub(crate) fn inspect<T>(&self, look: impl FnOnce(&Metrics) -> T) -> T {
        look(&self.0.raft.metrics().borrow_watched())
    }

    /// Takes a snapshot, so that the next start plays only entries that may not be committed.
    async fn take_last_snapshot(&self) {
        let started = Instant::now();
        let is_running = || self.inspect(|raft| raft.running_state.is_ok());
        // A follower's log may go on growing, so the aim is where it ends now.
        let last = self.inspect(|raft| raft.last_log_index);
        let is_applied = |raft: &Metrics| match started.elapsed() < LAST_COMMIT_WAIT {
            true => raft.last_applied.index() >= last,
            false => raft.last_applied.index() >= last.min(raft.local_committed.index()),
        };
        while is_running() && !self.inspect(is_applied) {
            sleep(CHECK_EVERY).await;
        }

        let applied = self.inspect(|raft| raft.last_applied);
        let declined = &self.0.network.findings.snapshot_declined;
        declined.store(false, Ordering::Relaxed);
        // A trigger does nothing while an earlier snapshot is being written, so it is repeated.
        while self.inspect(|raft| raft.snapshot < applied)
            && !declined.load(Ordering::Relaxed)
            && is_running()
            && self.0.raft.trigger().snapshot().await.is_ok()
        {
            sleep(CHECK_EVERY).await;
        }
    }

    async fn take_snapshots(&self) {
        let due = &self.0.network.findings.snapshot_due;
        loop {
            due.notified().await;
            if self.0.raft.trigger().snapshot().await.is_err() {
                return;
            }
        }
    }
}

impl fmt::Debug for Member {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Member")
            .field("id", &self.0.id)
            .finish_non_exhaustive()
    }
}

fn config(timing: Timing) -> Config {
    Config {
        // `take_part` says when this member may stand for election.
        enable_elect: false,
        enable_leader_restore: Some(false),
        // A member that was cut off comes back without deposing the leader.
        enable_pre_vote: Some(true),
        // Entries differ too much in size and cost to be counted, so the applier says when.
        snapshot_policy: SnapshotPolicy::Never,
        max_in_snapshot_log_to_keep: 64,
        // A busy machine must not hold up heartbeats. `Leadership` bounds how far it falls behind.
        state_machine_channel_size: Some(1 << 20),
        ..timing.config()
    }
}

pub(crate) fn unix_micros() -> u64 {
    let unix = SystemTime::UNIX_EPOCH.elapsed();
    unix.map_or(1, |unix| unix.as_micros() as u64)
}
