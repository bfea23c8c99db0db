//! How a member with an empty directory comes into a group.
//!
//! It may be new, or it may stand in for one whose disk was lost. Raft is safe only if a voter
//! remembers its votes and entries, so such a member takes no part until one of two things is sure:
//!
//! - The group has had no leader yet, so there is nothing to have forgotten. It **founds** it.
//! - The leader has struck out its old self. It is **admitted**, and votes once it has caught up.

use std::hash::{BuildHasher, RandomState};
use std::io;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::{Instant, sleep};

use crate::member::Member;
use crate::message::{Greeting, Request};
use crate::store::Store;
use crate::types::Peers;

const RETRY_AFTER: Duration = Duration::from_millis(50);

/// How long a majority waits for the rest before it founds the group without them.
const WAIT_FOR_ALL: Duration = Duration::from_secs(3);

/// How often a member that cannot join says why.
const REPORT_EVERY: Duration = Duration::from_secs(10);

pub(crate) struct Joining {
    process: u64,
    founders: OnceLock<Vec<u64>>,
    has_joined: AtomicBool,
}

impl Joining {
    pub(crate) fn new(store: &Store) -> Self {
        Self {
            process: RandomState::new().hash_one(store.id),
            founders: OnceLock::new(),
            has_joined: AtomicBool::new(!store.is_empty()),
        }
    }
}

impl Member {
    pub(crate) fn has_joined(&self) -> bool {
        self.0.joining.has_joined.load(Ordering::Acquire)
    }

    pub(crate) fn greeting(&self) -> Greeting {
        let joining = &self.0.joining;
        Greeting {
            process: joining.process,
            peers: self.0.peers.clone(),
            // The founders' list of members has index 0 and term 0.
            has_begun: self.inspect(|raft| {
                raft.last_log_index > Some(0) || (raft.vote.committed && raft.current_term > 0)
            }),
            founders: joining.founders.get().cloned().unwrap_or_default(),
            leader: self.status().leader,
        }
    }

    pub(crate) async fn join(&self) {
        let started = Instant::now();
        let mut report_at = started + WAIT_FOR_ALL;
        while !self.has_joined() {
            let Err(why) = self.try_to_join(started.elapsed() >= WAIT_FOR_ALL).await else {
                return self.0.joining.has_joined.store(true, Ordering::Release);
            };
            if Instant::now() >= report_at {
                tracing::warn!("waiting to join the group: {why}");
                report_at += REPORT_EVERY;
            }
            sleep(RETRY_AFTER).await;
        }
    }

    async fn try_to_join(&self, majority_will_do: bool) -> io::Result<()> {
        let (id, peers, process) = (self.0.id, &self.0.peers, self.0.joining.process);
        let (greetings, mut failures) = self.greet_all().await;
        let founded_with_this = |greeting: &&Greeting| greeting.founders.contains(&process);
        if let Some(greeting) = greetings.iter().find(founded_with_this) {
            return self.found(greeting.founders.clone()).await;
        }
        if greetings.iter().any(|greeting| greeting.has_begun) {
            let leader = greetings.into_iter().find_map(|greeting| greeting.leader);
            let (leader, address) = leader.ok_or_else(|| io::Error::other("it has no leader"))?;
            // A leader that has always been alone does not know its own address.
            let link = self
                .0
                .network
                .link(leader, peers.get(&leader).unwrap_or(&address));
            let peers = peers.clone();
            return link.ask(Request::Admit { id, peers }).await;
        }
        if greetings.iter().any(|greeting| greeting.peers != *peers) {
            return Err(io::Error::other("the members were given different peers"));
        }
        // A member of release 0.1 is there, and may hold the data of a group that it cannot tell of.
        let is_refusal = |why: &io::Error| why.kind() == io::ErrorKind::Unsupported;
        if let Some(refusal) = failures.iter().position(is_refusal) {
            return Err(failures.swap_remove(refusal));
        }
        let is_majority = 2 * (greetings.len() + 1) > peers.len();
        if let Some(why) = failures
            .pop()
            .filter(|_| !(is_majority && majority_will_do))
        {
            return Err(why);
        }
        let others = greetings.iter().map(|greeting| greeting.process);
        self.found(others.chain([process]).collect()).await
    }

    /// The greetings of the peers that answer, and why the others did not.
    async fn greet_all(&self) -> (Vec<Greeting>, Vec<io::Error>) {
        let others = self.0.peers.iter().filter(|(id, _)| **id != self.0.id);
        let answers = join_all(others.map(|(id, address)| async move {
            let answer = self.0.network.link(*id, address).ask(Request::Greet).await;
            answer
                .map_err(|why| io::Error::new(why.kind(), format!("node {id} at {address}: {why}")))
        }));
        let mut failures = Vec::new();
        let answers = answers.await.into_iter();
        let greetings = answers.filter_map(|answer| answer.map_err(|why| failures.push(why)).ok());
        (greetings.collect(), failures)
    }

    /// Every founder writes the same first entry, which openraft allows.
    async fn found(&self, founders: Vec<u64>) -> io::Result<()> {
        self.0.joining.founders.get_or_init(|| founders);
        let mut members: Peers = self.0.peers.clone();
        // A lone member has no address until another asks to join it.
        members.entry(self.0.id).or_default();
        let founded = self.0.raft.initialize(members).await;
        founded.map_err(io::Error::other)
    }
}
