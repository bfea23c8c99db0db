//! Answering other members.

use std::io;

use openraft::raft::{AppendEntriesRequest, AppendError, VoteRequest, VoteResponse};
use serde::Serialize;

use crate::format::{self, FIRST_VERSION, decode, open, seal, seal_as};
use crate::member::Member;
use crate::message::{Answer, Appended, Candidacy, Envelope, RELEASES_DIFFER, Request, Voted};
use crate::types::Types;

type Failure = Box<dyn std::error::Error + Send + Sync>;

impl Member {
    /// Answers a message that another member's [`Transport`](crate::Transport) has brought.
    ///
    /// The answer to a bad message tells its sender what was wrong.
    pub async fn receive(&self, message: &[u8]) -> Vec<u8> {
        let answer = self.answer(message).await;
        answer.unwrap_or_else(|why| self.seal_answer::<()>(Err(why.to_string())))
    }

    async fn answer(&self, message: &[u8]) -> Result<Vec<u8>, Failure> {
        let (version, envelope) = open(message)?;
        if version == FIRST_VERSION {
            return Ok(self.refuse_first_release());
        }
        let envelope: Envelope = decode(envelope)?;
        self.check_address(&envelope)?;
        let raft = &self.0.raft;
        Ok(match envelope.request {
            Request::Greet => self.success(self.greeting()),
            Request::Admit { id, peers } => self.success(self.admit(id, &peers).await?),
            _ if !self.has_joined() => return Err("it has yet to join the group".into()),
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
                self.success(format::Vote::from(installed.await?.vote))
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

    fn check_address(&self, envelope: &Envelope) -> Result<(), String> {
        if envelope.to != self.0.id {
            return Err(format!("it is node {}, not {}", self.0.id, envelope.to));
        }
        match (self.group(), envelope.group) {
            (Some(own), Some(other)) if own != other => {
                Err("its data directory is that of another group".to_owned())
            }
            _ => Ok(()),
        }
    }

    /// The answer is in that release's own form, so that it can read why.
    fn refuse_first_release(&self) -> Vec<u8> {
        // It will ask again many times a second.
        (self.0.first_refusal)
            .call_once(|| tracing::warn!("a member is refused: {RELEASES_DIFFER}"));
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
        let format = self.0.format;
        seal(&Answer { format, outcome })
    }
}

fn canvass(candidacy: &Candidacy) -> VoteRequest<Types> {
    VoteRequest::new(candidacy.vote.into(), candidacy.last.map(Into::into))
}
