//! This process as requests see it: the leader, a follower, or neither.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use axum::extract::Request;
use axum::http::{StatusCode, Uri};
use offerwheel::Time;
use offerwheel::json::Session;
use offerwheel_raft::{Member, Peer, Role, Status};
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::clocks::Clocks;
use super::data_dir::DataDir;
use super::replica::Replica;
use super::transport::{TOKENS_DIFFER, sender};
use crate::clock::unix_time;
use crate::http::offload::offload;
use crate::http::refusal::Refusal;
use crate::http::serving::Serving;
use crate::http::wire::Wire;
use crate::metrics::{Monitor, role_name};

/// How long a request waits for a node that is about to serve, before it is told to try again.
const TAKEOVER_WAIT: Duration = Duration::from_secs(5);

/// This member's state, as its routes and its leading task share it.
pub(in crate::http) struct Node {
    /// Set once the directory has been read.
    pub(super) member: OnceLock<Member>,
    /// The running allocator, while this member leads.
    pub(super) serving: watch::Sender<Option<Serving>>,
    pub(super) replica: Replica,
    pub(super) clocks: Arc<Clocks>,
    /// Cancelled when the service stops, or the replica has diverged.
    pub(super) halt: CancellationToken,
    pub(super) id: u64,
    pub(super) wire: Wire,
    is_alone: bool,
}

impl Node {
    pub(in crate::http) fn new(
        directory: &DataDir,
        wire: Wire,
        monitor: Monitor,
        stop: &CancellationToken,
    ) -> Self {
        let halt = stop.child_token();
        Self {
            member: OnceLock::new(),
            serving: watch::Sender::default(),
            replica: Replica::new(monitor, halt.clone()),
            clocks: Arc::default(),
            halt,
            id: directory.node,
            wire,
            is_alone: directory.is_alone(),
        }
    }

    pub(in crate::http) fn run(&self) -> Option<u64> {
        self.member.get()?.group()
    }

    /// The allocator if this member leads. Otherwise the refusal sends the client to the leader.
    pub(in crate::http) async fn serving(&self, uri: &Uri) -> Result<Serving, Refusal> {
        if let Some(serving) = self.own_allocator().await {
            return Ok(serving);
        }
        let follower = self.status()?.filter(|it| it.role == Role::Follower);
        Err(match follower.and_then(|status| status.leader) {
            Some((_, address)) => {
                let path = uri.path_and_query().map_or("/", |path| path.as_str());
                Refusal::redirect(self.wire.url(&address, path))
            }
            None => Refusal::no_leader(),
        })
    }

    /// Runs `look` on the replica. It does so even on the leader, since the replica holds only what
    /// is safely stored.
    pub(in crate::http) async fn look<T: Send + 'static>(
        &self,
        look: impl FnOnce(&mut Session, Time) -> T + Send + 'static,
    ) -> Result<T, Refusal> {
        let replica = self.replica.clone();
        let seen = offload(move || replica.look(|session| look(session, unix_time()))).await?;
        seen.ok_or_else(Refusal::no_leader)
    }

    pub(in crate::http) fn health(&self, mut health: Value) -> Result<Value, Refusal> {
        // An elected member reports itself as a candidate until it serves calls.
        let is_serving = self.serving.borrow().is_some();
        let status = (self.status()?).filter(|status| status.role != Role::Leader || is_serving);
        let (role, leader) = status.map_or((Role::Candidate, None), |it| (it.role, it.leader));
        health["durable"] = true.into();
        health["role"] = role_name(role).into();
        health["leader"] = leader.map(|(node, _)| node).into();
        health["node"] = self.id.into();
        Ok(health)
    }

    pub(in crate::http) fn group(&self) -> Option<Value> {
        let status = self.member.get()?.status();
        Some(json!({
            "members": describe(status.members),
            "others": describe(status.others),
            "unapplied": status.unapplied,
        }))
    }

    /// Logs a refused request if another member sent it, since their tokens then differ.
    pub(in crate::http) fn report_stranger(&self, request: &Request) {
        if let Some((member, sender)) = self.member.get().zip(sender(request)) {
            member.report_refusal(Some(sender), TOKENS_DIFFER);
        }
    }

    /// The allocator that runs here. If this member is about to serve, it waits a little for that.
    pub(super) async fn own_allocator(&self) -> Option<Serving> {
        let mut serving = self.serving.subscribe();
        if serving.borrow().is_none() {
            let is_elected = self
                .status()
                .ok()?
                .is_some_and(|it| it.role == Role::Leader);
            if self.is_alone || is_elected {
                let _ = timeout(TAKEOVER_WAIT, serving.wait_for(Option::is_some)).await;
            }
        }
        serving.borrow().clone()
    }

    fn status(&self) -> Result<Option<Status>, Refusal> {
        if let Some(why) = self.replica.divergence() {
            let message = format!("this node takes no calls, since {why}");
            return Err(Refusal::new(
                StatusCode::SERVICE_UNAVAILABLE,
                "diverged",
                message,
            ));
        }
        match self.member.get().map(Member::status) {
            Some(Status {
                failure: Some(why), ..
            }) => Err(Refusal::new(
                StatusCode::SERVICE_UNAVAILABLE,
                "storage_failed",
                format!("this node takes no calls until it is restarted: {why}"),
            )),
            Some(Status {
                conflict: Some(why),
                ..
            }) => Err(Refusal::new(
                StatusCode::SERVICE_UNAVAILABLE,
                "other_group",
                format!("this node takes no calls, since {why}"),
            )),
            status => Ok(status),
        }
    }
}

/// Members as `/v1/members` and the status page show them.
pub(super) fn describe(peers: BTreeMap<u64, Peer>) -> Value {
    Value::from_iter(peers.into_iter().map(|(node, peer)| {
        let last_heard = peer.last_heard.map(|ago| ago.as_millis() as f64 / 1000.0);
        json!({
            "node": node, "address": peer.address, "votes": peer.votes, "lag": peer.lag,
            "format": peer.format, "state": peer.condition.name(), "problem": peer.problem,
            "last_heard": last_heard,
        })
    }))
}
