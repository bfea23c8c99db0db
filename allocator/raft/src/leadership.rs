//! A member's time as the leader, from its election until it is deposed.

use std::collections::VecDeque;
use std::sync::atomic::Ordering;
use std::time::Duration;
use std::{fmt, io};

use openraft::ReadPolicy;
use openraft::alias::OneshotReceiverOf;
use openraft::async_runtime::WatchReceiver;
use openraft::impls::ProgressResponder;
use openraft::raft::ClientWriteResult;
use tokio::time::{sleep, timeout};

use crate::format::VERSION;
use crate::member::{Member, unix_micros};
use crate::types::{Command, LeaderId, Record, Types};

/// No event says that a majority has gone silent, so the leader checks this often.
const CHECK_EVERY: Duration = Duration::from_millis(50);

/// Appending waits when the leader's own machine is this many records behind, or this many bytes.
const MAX_UNAPPLIED_RECORDS: usize = 16_384;
const MAX_UNAPPLIED_BYTES: usize = 64 << 20;

type Applying = OneshotReceiverOf<Types, ClientWriteResult<Types>>;

/// The right to append to the log.
///
/// When it is given, the member's machine has taken in the whole log. From then until it is lost,
/// no record enters the log but through it. So its holder may act on a copy of the machine first
/// and append what it did afterwards, if it shows nobody the result until that has returned.
pub struct Leadership {
    member: Member,
    leader: LeaderId,
    /// The latest format that every member is known to read.
    format: u8,
    unapplied: VecDeque<(Applying, usize)>,
    unapplied_bytes: usize,
}

/// The leadership is lost. A record that was being appended may or may not be in the log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("this member no longer leads")]
pub struct Deposed;

impl Member {
    /// Waits until this member is the leader. Drop one leadership before asking for the next.
    ///
    /// # Errors
    /// If the member has failed or been stopped.
    pub async fn lead(&self) -> io::Result<Leadership> {
        let mut reports = self.0.raft.server_metrics();
        loop {
            let leader = self.inspect(|raft| {
                (raft.running_state.clone())
                    .map(|()| self.leads(raft).then_some(raft.vote.leader_id))
            });
            if let Some(leader) = leader.map_err(io::Error::other)? {
                let mut leadership = Leadership {
                    member: self.clone(),
                    leader,
                    // Members with an earlier version are refused, so all read at least this.
                    format: VERSION,
                    unapplied: VecDeque::new(),
                    unapplied_bytes: 0,
                };
                if leadership.open().await.is_ok() {
                    // A format enters the log only once every member reads it, so the log's is safe
                    // too.
                    let logged = self.0.network.findings.format.load(Ordering::Relaxed);
                    leadership.format = leadership.format.max(logged);
                    return Ok(leadership);
                }
            }
            if let Ok(Err(_)) = timeout(CHECK_EVERY, reports.changed()).await {
                let failure = self.status().failure;
                return Err(io::Error::other(
                    failure.as_deref().unwrap_or("it is stopped"),
                ));
            }
        }
    }
}

impl Leadership {
    /// Returns when `record` is on the disks of a majority.
    ///
    /// The first record of a new format waits until every member has said that it reads that. To go
    /// on while a group is being upgraded, write the least [`Peer::format`](crate::Peer::format).
    ///
    /// # Errors
    /// If the leadership is lost first.
    pub async fn append(&mut self, record: Record) -> Result<(), Deposed> {
        if record.format > self.format {
            self.wait_until_all_read(record.format).await?;
            self.format = record.format;
        }
        while (self.unapplied.len() >= MAX_UNAPPLIED_RECORDS
            || self.unapplied_bytes >= MAX_UNAPPLIED_BYTES)
            && let Some((applying, bytes)) = self.unapplied.pop_front()
        {
            self.unapplied_bytes -= bytes;
            self.unless_lost(applying).await?.map_err(|_| Deposed)?;
        }
        let bytes = record.bytes.len();
        let applying = self.commit(Command::Record(record)).await?;
        self.unapplied.push_back((applying, bytes));
        self.unapplied_bytes += bytes;
        Ok(())
    }

    /// Returns when a majority has said that this member still leads. What it knew when this was
    /// called was therefore the latest.
    ///
    /// # Errors
    /// If the leadership is lost first.
    pub async fn confirm(&self) -> Result<(), Deposed> {
        let raft = &self.member.0.raft;
        // A round of heartbeats can fail while the leadership stands.
        let confirmed = async {
            loop {
                match raft.get_read_log_id(ReadPolicy::ReadIndex).await {
                    Ok((read, _)) if *read.committed_leader_id() == self.leader => return Ok(()),
                    Ok(_) => return Err(Deposed),
                    Err(_) => sleep(CHECK_EVERY).await,
                }
            }
        };
        self.unless_lost(confirmed).await
    }

    /// Returns when the leadership is lost, or the majority has gone silent.
    pub async fn lost(&self) {
        let stands = |raft: &_| self.member.leads(raft) && raft.vote.leader_id == self.leader;
        while self.member.inspect(stands) {
            sleep(CHECK_EVERY).await;
        }
    }

    async fn wait_until_all_read(&self, format: u8) -> Result<(), Deposed> {
        let all_read = async {
            let mut awaited = None;
            loop {
                let mut members = self.member.status().members.into_iter();
                let Some((id, _)) = members.find(|(_, peer)| peer.format < Some(format)) else {
                    return Ok::<_, Deposed>(());
                };
                if awaited.replace(id) != Some(id) {
                    tracing::warn!("waiting until node {id} reads format {format}, or is removed");
                }
                sleep(CHECK_EVERY).await;
            }
        };
        self.unless_lost(all_read).await
    }

    /// Commits an entry that opens the leadership. Once it is applied, so is every entry of an
    /// earlier leader that will ever be committed.
    async fn open(&self) -> Result<(), Deposed> {
        // A group of release 0.1 has no number until it has had a leader.
        let group = self.member.group().unwrap_or_else(unix_micros);
        let applying = self.commit(Command::Open(group)).await?;
        let applied = self.unless_lost(applying).await?;
        applied.map(drop).map_err(|_| Deposed)
    }

    async fn commit(&self, command: Command) -> Result<Applying, Deposed> {
        loop {
            let (responder, committed, applying) = ProgressResponder::new();
            // This member may have lost an election and won the next since the leadership was given.
            let write = self
                .member
                .0
                .raft
                .write(command.clone())
                .with_leader(self.leader);
            self.unless_lost(write.responder(responder).into_future())
                .await?;
            if self.unless_lost(committed).await.is_ok() {
                return Ok(applying);
            }
            // openraft turns writes away while a majority is late to answer. It drops one that it
            // has taken only when the term is over, so a second try cannot log the command twice.
            let pause = async {
                sleep(CHECK_EVERY).await;
                Ok::<_, Deposed>(())
            };
            self.unless_lost(pause).await?;
        }
    }

    async fn unless_lost<T, E>(
        &self,
        work: impl Future<Output = Result<T, E>>,
    ) -> Result<T, Deposed> {
        tokio::select! {
            biased;
            done = work => done.map_err(|_| Deposed),
            () = self.lost() => Err(Deposed),
        }
    }
}

impl fmt::Debug for Leadership {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Leadership")
            .field("term", &self.leader.term)
            .finish_non_exhaustive()
    }
}
