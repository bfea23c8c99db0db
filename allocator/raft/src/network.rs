//! Sending requests to other members.

use std::collections::BTreeMap;
use std::io;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use openraft::errors::{RPCError, ReplicationClosed, StreamingError, Unreachable};
use openraft::network::RPCOption;
use openraft::raft::{
    AppendEntriesRequest, AppendError, AppendResult, SnapshotResponse, VoteRequest, VoteResponse,
};
use openraft::{RaftNetworkFactory, RaftNetworkV2};
use serde::de::DeserializeOwned;
use tokio::time::timeout;

use crate::format::{FIRST_VERSION, decode, open, seal};
use crate::machine::Findings;
use crate::message::{Answer, Appended, Candidacy, Envelope, RELEASES_DIFFER, Request, Voted};
use crate::types::{Snapshot, Types, Vote};

/// How long an answer may take. openraft itself waits for ever.
const PATIENCE: Duration = Duration::from_secs(2);

/// A large message gets a second more for each so many bytes.
const BYTES_PER_SECOND: usize = 1 << 20;

/// The answer to a message, on its way.
pub type Sending = Pin<Box<dyn Future<Output = io::Result<Vec<u8>>> + Send>>;

/// Carries messages between members. It may lose, repeat and reorder them.
pub trait Transport: Send + Sync + 'static {
    /// Gives `message` to [`Member::receive`](crate::Member::receive) at `address`, and brings back
    /// what that returns. The caller drops the future when it has waited long enough.
    fn send(&self, address: &str, message: Vec<u8>) -> Sending;
}

#[derive(Clone)]
pub(crate) struct Network {
    transport: Arc<dyn Transport>,
    pub(crate) findings: Arc<Findings>,
    /// The format that each other member named in its latest answer.
    formats: Arc<Mutex<BTreeMap<u64, u8>>>,
}

/// The way to one other member.
pub(crate) struct Link {
    network: Network,
    to: u64,
    address: String,
}

impl Network {
    pub(crate) fn new(transport: impl Transport, findings: Arc<Findings>) -> Self {
        Self {
            transport: Arc::new(transport),
            findings,
            formats: Arc::default(),
        }
    }

    pub(crate) fn formats(&self) -> MutexGuard<'_, BTreeMap<u64, u8>> {
        self.formats.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn link(&self, to: u64, address: &str) -> Link {
        Link {
            network: self.clone(),
            to,
            address: address.to_owned(),
        }
    }
}

impl Link {
    /// The error is [`Unsupported`](io::ErrorKind::Unsupported) if the member runs release 0.1.
    pub(crate) async fn ask<T: DeserializeOwned>(&self, request: Request) -> io::Result<T> {
        let message = seal(&Envelope {
            group: self.network.findings.group.get().copied(),
            to: self.to,
            request,
        });
        let patience = PATIENCE + Duration::from_secs((message.len() / BYTES_PER_SECOND) as u64);
        let sending = self.network.transport.send(&self.address, message);
        let sealed = timeout(patience, sending).await??;
        let (version, answer) = open(&sealed)?;
        if version == FIRST_VERSION {
            if self.network.formats().insert(self.to, 1) != Some(1) {
                let Self { to, address, .. } = self;
                tracing::warn!("node {to} at {address} is refused: {RELEASES_DIFFER}");
            }
            return Err(io::Error::new(io::ErrorKind::Unsupported, RELEASES_DIFFER));
        }
        let answer: Answer<T> = decode(answer)?;
        self.network.formats().insert(self.to, answer.format);
        answer.outcome.map_err(io::Error::other)
    }

    async fn canvass(
        &self,
        kind: fn(Candidacy) -> Request,
        request: VoteRequest<Types>,
    ) -> Result<VoteResponse<Types>, RPCError<Types>> {
        let candidacy = Candidacy {
            vote: request.vote.into(),
            last: request.last_log_id.map(Into::into),
        };
        let voted: Voted = self.ask(kind(candidacy)).await.map_err(unreachable)?;
        let (vote, last) = (Vote::from(voted.vote), voted.last.map(Into::into));
        Ok(VoteResponse::new(vote, last, voted.is_granted))
    }
}

impl RaftNetworkFactory<Types> for Network {
    type Network = Link;

    async fn new_client(&mut self, to: u64, address: &String) -> Link {
        self.link(to, address)
    }
}

impl RaftNetworkV2<Types> for Link {
    type SnapshotData = Bytes;

    async fn append_entries(
        &mut self,
        request: AppendEntriesRequest<Types>,
        _: RPCOption,
    ) -> Result<AppendResult<Types>, RPCError<Types>> {
        let request = Request::Append {
            vote: request.vote.into(),
            previous: request.prev_log_id.map(Into::into),
            entries: request.entries.iter().map(Into::into).collect(),
            committed: request.leader_commit.map(Into::into),
        };
        Ok(match self.ask(request).await.map_err(unreachable)? {
            Appended::UpTo(last) => Ok(last.map(Into::into)),
            Appended::Conflict(log_id) => Err(AppendError::Conflict {
                log_id: log_id.into(),
                hint: None,
            }),
            Appended::HigherVote(vote) => Err(AppendError::HigherVote(vote.into())),
        })
    }

    async fn pre_vote(
        &mut self,
        request: VoteRequest<Types>,
        _: RPCOption,
    ) -> Result<VoteResponse<Types>, RPCError<Types>> {
        self.canvass(Request::PreVote, request).await
    }

    async fn vote(
        &mut self,
        request: VoteRequest<Types>,
        _: RPCOption,
    ) -> Result<VoteResponse<Types>, RPCError<Types>> {
        self.canvass(Request::Vote, request).await
    }

    async fn full_snapshot(
        &mut self,
        vote: Vote,
        snapshot: Snapshot,
        cancelled: impl Future<Output = ReplicationClosed> + Send + 'static,
        _: RPCOption,
    ) -> Result<SnapshotResponse<Types>, StreamingError<Types>> {
        let request = Request::Snapshot(vote.into(), (&snapshot).into());
        tokio::select! {
            closed = cancelled => Err(closed.into()),
            vote = self.ask::<crate::format::Vote>(request) => {
                Ok(SnapshotResponse::new(vote.map_err(unreachable)?.into()))
            }
        }
    }
}

fn unreachable(error: io::Error) -> Unreachable<Types> {
    Unreachable::new(&error)
}
