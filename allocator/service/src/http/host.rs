//! Where requests find the allocator: always here, or on whichever member leads.

#[cfg(feature = "raft")]
use std::sync::Arc;

use axum::http::Uri;
use offerwheel::Time;
use offerwheel::json::Session;
use serde_json::{Value, json};

use super::journal::Journal;
use super::refusal::Refusal;
use super::session::ServedSession;
use crate::engine::Queue;

pub(super) enum Host {
    Memory {
        run: u64,
        serving: Serving,
    },
    #[cfg(feature = "raft")]
    Durable(Arc<super::durable::Node>),
}

/// A handle to a running allocator, and to the journal that it writes.
#[derive(Clone)]
pub(super) struct Serving {
    pub(super) queue: Queue<ServedSession>,
    pub(super) journal: Journal,
}

/// A saved session.
pub(super) struct Backup {
    pub(super) saved: Vec<u8>,
    /// Whether it is sure to have every call that was acknowledged before it was asked for.
    pub(super) is_current: bool,
}

impl Host {
    /// The number of the run, which a new member of a group does not know at once.
    pub(super) fn run(&self) -> Option<u64> {
        match self {
            Self::Memory { run, .. } => Some(*run),
            #[cfg(feature = "raft")]
            Self::Durable(node) => node.run(),
        }
    }

    /// The running allocator. A member that does not lead refuses, and says where to send the
    /// request for `uri`.
    #[cfg_attr(not(feature = "raft"), expect(unused_variables))]
    pub(super) async fn serving(&self, uri: &Uri) -> Result<Serving, Refusal> {
        match self {
            Self::Memory { serving, .. } => Ok(serving.clone()),
            #[cfg(feature = "raft")]
            Self::Durable(node) => node.serving(uri).await,
        }
    }

    /// The saved session as this process knows it, whether it leads or not.
    pub(super) async fn backup(&self) -> Result<Backup, Refusal> {
        match self {
            Self::Memory { serving, .. } => serving.backup().await,
            #[cfg(feature = "raft")]
            Self::Durable(node) => node.backup().await,
        }
    }

    /// Runs `look` on the session as this process knows it, which on a follower may be behind.
    pub(super) async fn look<T: Send + 'static>(
        &self,
        look: impl FnOnce(&mut Session, Time) -> T + Send + 'static,
    ) -> Result<T, Refusal> {
        match self {
            Self::Memory { serving, .. } => {
                (serving.call(1, |session, now| look(session.for_questions(), now))).await
            }
            #[cfg(feature = "raft")]
            Self::Durable(node) => node.look(look).await,
        }
    }

    /// This process's own view of its group, if it is in one. It waits for nothing.
    pub(super) fn group(&self) -> Option<Value> {
        match self {
            Self::Memory { .. } => None,
            #[cfg(feature = "raft")]
            Self::Durable(node) => node.group(),
        }
    }

    pub(super) fn health(&self) -> Result<Value, Refusal> {
        let run = self.run().map(|run| run.to_string());
        let health = json!({"status": "ok", "run": run, "durable": false});
        match self {
            Self::Memory { .. } => Ok(health),
            #[cfg(feature = "raft")]
            Self::Durable(node) => node.health(health),
        }
    }
}

impl Serving {
    /// Runs `work` on the allocator's thread. It counts as `calls` calls while it waits.
    pub(super) async fn call<T: Send + 'static>(
        &self,
        calls: usize,
        work: impl FnOnce(&mut ServedSession, Time) -> T + Send + 'static,
    ) -> Result<T, Refusal> {
        let done = self.queue.call(calls, work).await;
        done.map_err(|_| self.has_stopped())
    }

    /// Waits until all that has been read so far is stored, and this member is known to have led.
    /// Only then may it be shown to a client.
    pub(super) async fn confirm(&self) -> Result<(), Refusal> {
        self.journal.synced(self.journal.append(Vec::new())).await
    }

    pub(super) async fn backup(&self) -> Result<Backup, Refusal> {
        let saved = self.call(1, |session, _| session.save()).await?;
        self.confirm().await?;
        Ok(Backup {
            saved,
            is_current: true,
        })
    }

    pub(super) fn has_stopped(&self) -> Refusal {
        match self.journal.is_kept() {
            true => Refusal::interrupted(),
            false => Refusal::stopping(),
        }
    }
}
