//! Sending requests to other members.

use std::io;
use std::pin::Pin;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use openraft::alias::WatchReceiverOf;
use openraft::async_runtime::WatchReceiver;
use openraft::errors::{RPCError, ReplicationClosed, StreamingError, Unreachable};
use openraft::network::RPCOption;
use openraft::raft::{
    AppendEntriesRequest, AppendError, AppendResult, SnapshotResponse, VoteRequest, VoteResponse,
};
use openraft::{RaftNetworkFactory, RaftNetworkV2};
use serde::de::DeserializeOwned;
use tokio::time::timeout;

use crate::applier::Findings;
use crate::contacts::{Contacts, refusal};
use crate::format::{FIRST_VERSION, decode, open, seal};
use crate::message::{
    Answer, Appended, Candidacy, Envelope, KEEP_ONE_GROUP, RELEASES_DIFFER, Request, Voted,
};
use crate::timing::Timing;
use crate::types::{LogId, Metrics, Snapshot, Types, Vote};

const HAS_FORGOTTEN: &str = "it has lost entries that it had stored, as an old copy of a directory \
    has; restart it with an empty one";

/// The answer to a message, on its way.
pub type Sending = Pin<Box<dyn Future<Output = io::Result<Vec<u8>>> + Send>>;

/// Carries messages between members. It may lose, repeat and reorder them.
pub trait Transport: Send + Sync + 'static {
    /// Gives `message` to [`Member::receive`](crate::Member::receive) at `address`, and brings back
    /// what that returns. The caller drops the future when it has waited long enough.
    ///
    /// The error is [`PermissionDenied`](io::ErrorKind::PermissionDenied) if the other end refused
    /// to take the message, as for a wrong token.
    fn send(&self, address: &str, message: Vec<u8>) -> Sending;
}

#[derive(Clone)]
pub(crate) struct Network {
    transport: Arc<dyn Transport>,
    pub(crate) findings: Arc<Findings>,
    pub(crate) contacts: Contacts,
    /// Set once openraft has started.
    pub(crate) reports: Arc<OnceLock<WatchReceiverOf<Types, Metrics>>>,
    from: u64,
    timing: Timing,
}

/// A connection to one other member.
pub(crate) struct Link {
    network: Network,
    to: u64,
    address: String,
}

impl Network {
    pub(crate) fn new(
        transport: impl Transport,
        from: u64,
        timing: Timing,
        findings: Arc<Findings>,
    ) -> Self {
        Self {
            transport: Arc::new(transport),
            findings,
            contacts: Contacts::default(),
            reports: Arc::default(),
            from,
            timing,
        }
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
    pub(crate) async fn ask<T: DeserializeOwned>(&self, request: Request) -> io::Result<T> {
        self.noted(self.exchange(request).await)
    }

    fn noted<T>(&self, outcome: io::Result<T>) -> io::Result<T> {
        (self.network.contacts).update(self.to, |contact| contact.note(outcome.as_ref().err()));
        outcome
    }

    async fn exchange<T: DeserializeOwned>(&self, request: Request) -> io::Result<T> {
        let Network {
            contacts, timing, ..
        } = &self.network;
        let is_short = match &request {
            Request::Append { entries, .. } => entries.is_empty(),
            request => matches!(request, Request::Greet),
        };
        let group = self.network.findings.group.get().copied();
        let message = seal(&Envelope {
            group,
            from: self.network.from,
            to: self.to,
            request,
        });
        let patience = match is_short {
            true => timing.short_patience(),
            false => timing.patience(message.len()),
        };
        let sending = self.network.transport.send(&self.address, message);
        let too_late = |_| io::Error::other(format!("no answer came within {patience:?}"));
        let sealed = timeout(patience, sending).await.map_err(too_late)??;

        let (version, answer) = open(&sealed).map_err(|why| refusal(why.to_string()))?;
        if version == FIRST_VERSION {
            contacts.update(self.to, |contact| contact.format = Some(FIRST_VERSION));
            return Err(refusal(RELEASES_DIFFER));
        }
        let answer: Answer<T> = decode(answer)?;
        let foreign = group.zip(answer.group).filter(|(own, other)| own != other);
        contacts.update(self.to, |contact| {
            contact.format = Some(answer.format);
            contact.is_foreign = foreign.is_some();
        });
        match foreign {
            Some((own, other)) => Err(refusal(format!(
                "it belongs to another group ({other}, not {own}); {KEEP_ONE_GROUP}"
            ))),
            None => answer.outcome.map_err(refusal),
        }
    }

    /// The last entry that the member has told this leader is on its disk.
    fn stored(&self, leader: Vote) -> Option<LogId> {
        let raft = self.network.reports.get()?.borrow_watched();
        let progress = raft.replication.as_ref().filter(|_| raft.vote == leader)?;
        *progress.get(&self.to)?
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
        let vote = Vote::from(voted.vote);
        let last = voted.last.map(Into::into);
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
        let stored = self.stored(request.vote);
        let request = Request::Append {
            vote: request.vote.into(),
            previous: request.prev_log_id.map(Into::into),
            entries: request.entries.iter().map(Into::into).collect(),
            committed: request.leader_commit.map(Into::into),
        };
        let appended = match self.exchange(request).await {
            // The member has lost an entry that it had acknowledged. openraft assumes that this
            // cannot happen, so it must not be told.
            Ok(Appended::Conflict(lacked)) if Some(lacked.into()) <= stored => {
                Err(refusal(HAS_FORGOTTEN))
            }
            outcome => outcome,
        };
        Ok(match self.noted(appended).map_err(unreachable)? {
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
            vote = self.ask::<crate::format::WireVote>(request) => {
                Ok(SnapshotResponse::new(vote.map_err(unreachable)?.into()))
            }
        }
    }
}

fn unreachable(error: io::Error) -> Unreachable<Types> {
    Unreachable::new(&error)
}
