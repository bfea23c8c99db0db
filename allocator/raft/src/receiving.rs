//! Answering other members.

use std::io;
use std::time::{Duration, Instant};

use openraft::raft::{AppendEntriesRequest, AppendError, VoteRequest, VoteResponse};
use serde::Serialize;

use crate::format::{self, FIRST_VERSION, decode, open, seal, seal_as};
use crate::lock::lock;
use crate::member::Member;
use crate::message::{
    Answer, Appended, Candidacy, Envelope, KEEP_ONE_GROUP, RELEASES_DIFFER, Request, Voted,
};
use crate::types::{Metrics, Types};

type Failure = Box<dyn std::error::Error + Send + Sync>;

/// A member that is refused asks again many times a second, so refusals are logged only this often.
const REPORT_EVERY: Duration = Duration::from_secs(10);

impl Member {
    /// Answers a message that another member's [`Transport`](crate::Transport) has brought.
    ///
    /// The answer to a bad message tells its sender what was wrong.
    pub async fn receive(&self, message: &[u8]) -> Vec<u8> {
        let answer = self.answer(message).await;
        answer.unwrap_or_else(|why| self.seal_answer::<()>(Err(why.to_string())))
    }

    /// Logs that a sender has been turned away, unless that was done a moment ago.
    pub fn report_refusal(&self, sender: Option<u64>, why: &str) {
        let mut reported = lock(&self.0.refusal_reported);
        if reported.is_some_and(|at| at.elapsed() < REPORT_EVERY) {
            return;
        }
        *reported = Some(Instant::now());
        match sender {
            Some(id) => tracing::warn!("node {id} is turned away: {why}"),
            None => tracing::warn!("a member is turned away: {why}"),
        }
    }

    async fn answer(&self, message: &[u8]) -> Result<Vec<u8>, Failure> {
        let (version, envelope) = open(message)?;
        if version == FIRST_VERSION {
            return Ok(self.refuse_first_release());
        }
        let envelope: Envelope = decode(envelope)?;
        self.check_envelope(&envelope)?;
        let raft = &self.0.raft;
        Ok(match envelope.request {
            Request::Greet => self.success(self.greeting()),
            Request::Admit { process, peers } => {
                self.success(self.admit(envelope.from, process, &peers).await?)
            }
            _ if !self.has_joined() => return Err("it has yet to join the group".into()),
            Request::PreVote(_) | Request::Vote(_) if !self.has_stored(self.admission()) => {
                return Err("it is new, and votes when it has caught up".into());
            }
            Request::Append { vote, .. } | Request::Snapshot(vote, _)
                if self.came_before_admission(vote.into()) =>
            {
                return Err("it was taken in by a later leader".into());
            }
            Request::Append {
                vote,
                previous,
                entries,
                committed,
            } => {
                let entries = entries.into_iter().map(TryInto::try_into);
                let request = AppendEntriesRequest {
                    vote: vote.into(),
                    prev_log_id: previous.map(Into::into),
                    entries: entries.collect::<io::Result<_>>()?,
                    leader_commit: committed.map(Into::into),
                };
                self.success(self.append(request).await?)
            }
            Request::PreVote(candidacy) => self.voted(&raft.pre_vote(canvass(&candidacy)).await?),
            Request::Vote(candidacy) => self.voted(&raft.vote(canvass(&candidacy)).await?),
            Request::Snapshot(vote, snapshot) => {
                let installed = raft.install_full_snapshot(vote.into(), snapshot.try_into()?);
                self.success(format::WireVote::from(installed.await?.vote))
            }
        })
    }

    async fn append(&self, request: AppendEntriesRequest<Types>) -> Result<Appended, Failure> {
        Ok(match self.0.raft.append_entries(request).await? {
            Ok(last) => Appended::UpTo(last.map(Into::into)),
            Err(AppendError::Conflict { log_id, .. }) => Appended::Conflict(log_id.into()),
            Err(AppendError::HigherVote(vote)) => Appended::HigherVote(vote.into()),
        })
    }

    fn check_envelope(&self, envelope: &Envelope) -> Result<(), String> {
        let Envelope { from, to, .. } = *envelope;
        if to != self.0.id {
            return Err(format!("it is node {}, not {to}", self.0.id));
        }
        let Some(own) = self.group() else {
            return Ok(());
        };
        let is_struck_out = |raft: &Metrics| {
            self.leads(raft)
                && raft
                    .membership_config
                    .membership()
                    .get_node(&from)
                    .is_none()
        };
        match (envelope.group, &envelope.request) {
            (None, Request::Greet | Request::Admit { .. }) => Ok(()),
            (group, _) if group != Some(own) => {
                let why =
                    format!("nodes {from} and {to} belong to different groups; {KEEP_ONE_GROUP}");
                self.report_refusal(Some(from), &why);
                Err(why)
            }
            (_, Request::Greet | Request::PreVote(_)) if self.inspect(is_struck_out) => {
                let why = format!(
                    "node {from} has been removed from the group; stop it, or restart it with an empty directory"
                );
                self.report_refusal(Some(from), &why);
                Err(why)
            }
            _ => Ok(()),
        }
    }

    /// Refuses a member of release 0.1, in that release's own format so that it can read why.
    fn refuse_first_release(&self) -> Vec<u8> {
        self.report_refusal(None, RELEASES_DIFFER);
        seal_as(FIRST_VERSION, &Err::<(), _>(RELEASES_DIFFER))
    }

    fn voted(&self, response: &VoteResponse<Types>) -> Vec<u8> {
        self.success(Voted {
            vote: response.vote.into(),
            is_granted: response.vote_granted,
            last: response.last_log_id.map(Into::into),
        })
    }

    fn success(&self, answer: impl Serialize) -> Vec<u8> {
        self.seal_answer(Ok(answer))
    }

    fn seal_answer<T: Serialize>(&self, outcome: Result<T, String>) -> Vec<u8> {
        seal(&Answer {
            format: self.0.format,
            group: self.group(),
            outcome,
        })
    }
}

fn canvass(candidacy: &Candidacy) -> VoteRequest<Types> {
    VoteRequest::new(candidacy.vote.into(), candidacy.last.map(Into::into))
}
