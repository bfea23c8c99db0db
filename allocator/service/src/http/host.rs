//! Where requests find the allocator: always here, or on whichever member leads.

#[cfg(feature = "raft")]
use std::sync::Arc;

use axum::http::Uri;
use offerwheel::Time;
use offerwheel::json::Session;
use serde_json::{Value, json};

use super::refusal::Refusal;
use super::serving::{Backup, Serving};

pub(super) enum Host {
    Memory {
        run: u64,
        serving: Serving,
    },
    #[cfg(feature = "raft")]
    Durable(Arc<super::durable::Node>),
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
