//! How a member with an empty directory comes into a group.
//!
//! It may be new, or it may stand in for one whose disk was lost. Raft is safe only if a voter
//! remembers its votes and entries, so such a member takes no part until one of two things is sure:
//!
//! - No peer has ever known a leader, so there is nothing to have forgotten. It **founds** the group,
//!   whose number the lowest of the founders picks.
//! - The leader has removed whichever member had its number before. It is **admitted**, and votes
//!   once it has caught up.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::time::Duration;

use openraft::async_runtime::WatchReceiver;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep};

use crate::contacts::is_refusal;
use crate::format::Identity;
use crate::member::{Member, unix_micros};
use crate::message::{Greeting, KEEP_ONE_GROUP, Request};
use crate::types::{LogId, Peers, Vote};

const RETRY_AFTER: Duration = Duration::from_millis(50);

type Greetings = BTreeMap<u64, Greeting>;

impl Member {
    pub(crate) fn has_joined(&self) -> bool {
        self.0.join_state.joined.get().is_some()
    }

    /// The entry that admitted this member.
    ///
    /// The log before that entry may list an earlier member with this number as a voter, even as
    /// the only one. So until this member has the entry, it neither votes nor stands for election.
    pub(crate) fn admission(&self) -> Option<LogId> {
        *self.0.join_state.joined.get()?
    }

    /// Whether `leader` is from before this member's admission. It would then mistake this member
    /// for the earlier one with its number, and count it towards a majority.
    pub(crate) fn came_before_admission(&self, leader: Vote) -> bool {
        (self.admission()).is_some_and(|entry| leader.leader_id < entry.leader_id)
    }

    pub(crate) fn has_stored(&self, entry: Option<LogId>) -> bool {
        self.0.raft.data_metrics().borrow_watched().last_log >= entry
    }

    pub(crate) fn greeting(&self) -> Greeting {
        let join_state = &self.0.join_state;
        Greeting {
            process: join_state.process,
            peers: self.0.peers.clone(),
            founders: join_state.founders.get().cloned().unwrap_or_default(),
            group: self.group(),
            may_bootstrap: join_state.may_bootstrap,
            members_since: self
                .inspect(|raft| raft.committed_membership_config.log_id().map(Into::into)),
            // The founders' list of members has index 0 and term 0.
            has_begun: self.inspect(|raft| {
                raft.last_log_index > Some(0) || (raft.vote.committed && raft.current_term > 0)
            }),
            leader: self.status().leader,
        }
    }

    /// Joins if need be, and then lets this member stand for election as soon as that is safe.
    pub(crate) async fn take_part(&self) {
        self.join().await;
        // A member that is alone by its own log would win at once. It first finds out whether its
        // peers are in another group, or have gone on since its directory was copied.
        let (greetings, _) = self.greet(self.addresses()).await;
        let changes = greetings
            .values()
            .map(|greeting| greeting.members_since.map(Into::into));
        let needed = changes.fold(self.admission(), Ord::max);
        while !self.has_stored(needed) {
            sleep(RETRY_AFTER).await;
        }
        self.0.raft.runtime_config().elect(true);
    }

    async fn join(&self) {
        let mut reported = String::new();
        let mut reported_at = Instant::now();
        while !self.has_joined()
            && let Err(why) = self.try_to_join().await
        {
            let why = why.to_string();
            if why != reported && reported_at.elapsed() >= self.0.timing.silence() {
                tracing::warn!("waiting to join the group: {why}");
                reported = why;
                reported_at = Instant::now();
            }
            sleep(RETRY_AFTER).await;
        }
    }

    async fn try_to_join(&self) -> io::Result<()> {
        let process = self.0.join_state.process;
        let (greetings, failures) = self.greet(self.0.peers.clone()).await;
        let mut groups = BTreeSet::from_iter(greetings.values().filter_map(|it| it.group));
        if groups.len() > 1 {
            return Err(io::Error::other(format!(
                "the peers belong to different groups; {KEEP_ONE_GROUP}"
            )));
        }
        let group = groups.pop_first();
        let founded_with_this = |greeting: &&Greeting| greeting.founders.contains(&process);
        if let Some((group, greeting)) = group.zip(greetings.values().find(founded_with_this)) {
            return self.found(group, greeting.founders.clone()).await;
        }
        if greetings.values().any(|greeting| greeting.has_begun) {
            return self.ask_for_admission(greetings).await;
        }

        self.check_founders(&greetings, failures)?;
        let group = match (group, greetings.keys().find(|id| **id < self.0.id)) {
            (Some(group), _) => group,
            (None, None) => unix_micros(),
            (None, Some(id)) => {
                return Err(io::Error::other(format!("node {id} has yet to found it")));
            }
        };
        let others = greetings.values().map(|greeting| greeting.process);
        self.found(group, others.chain([process]).collect()).await
    }

    /// Checks that the group may be founded now. A peer that has not answered may hold the data of
    /// a group, so all must answer unless a bootstrap was asked for.
    fn check_founders(
        &self,
        greetings: &Greetings,
        mut failures: Vec<io::Error>,
    ) -> io::Result<()> {
        if let Some((id, _)) = greetings.iter().find(|(_, it)| it.peers != self.0.peers) {
            return Err(io::Error::other(format!(
                "node {id} was given other peers; give all members the same"
            )));
        }
        if let Some(refusal) = failures.iter().position(is_refusal) {
            return Err(failures.swap_remove(refusal));
        }
        let is_majority = 2 * (greetings.len() + 1) > self.0.peers.len();
        let may_bootstrap =
            self.0.join_state.may_bootstrap || greetings.values().any(|it| it.may_bootstrap);
        let advice = match may_bootstrap {
            true if is_majority => return Ok(()),
            true => "a majority must be running",
            false => {
                "start it, or if it has never run, pass --bootstrap to found the group without it"
            }
        };
        (failures.first()).map_or(Ok(()), |why| {
            Err(io::Error::other(format!("{why}; {advice}")))
        })
    }

    async fn ask_for_admission(&self, greetings: Greetings) -> io::Result<()> {
        let peers = &self.0.peers;
        let Some((leader, address)) = greetings.into_values().find_map(|it| it.leader) else {
            return Err(io::Error::other(
                "it has no leader; start the members that have their directories, or if those are \
                 no majority, restore a backup of one into a new group",
            ));
        };
        if leader == self.0.id {
            return Err(io::Error::other(format!(
                "node {leader} leads it from {address}; stop one of the two"
            )));
        }
        // A leader that has always been alone does not know its own address.
        let link = self
            .0
            .network
            .link(leader, peers.get(&leader).unwrap_or(&address));
        let request = Request::Admit {
            process: self.0.join_state.process,
            peers: peers.clone(),
        };
        let identity = link.ask(request).await?;
        self.adopt(identity).await?;
        self.0
            .join_state
            .joined
            .get_or_init(|| identity.admitted.map(Into::into));
        Ok(())
    }

    /// Founds the group. Every founder writes the same list of members, which openraft allows.
    async fn found(&self, group: u64, founders: Vec<u64>) -> io::Result<()> {
        self.adopt(Identity {
            group,
            admitted: None,
        })
        .await?;
        self.0.join_state.founders.get_or_init(|| founders);
        let mut members: Peers = self.0.peers.clone();
        // A lone member has no address until another asks to join it.
        members.entry(self.0.id).or_default();
        (self.0.raft.initialize(members).await).map_err(io::Error::other)?;
        self.0.join_state.joined.get_or_init(|| None);
        Ok(())
    }

    async fn adopt(&self, identity: Identity) -> io::Result<()> {
        let file = self.0.join_state.file.clone();
        spawn_blocking(move || file.write(&identity)).await??;
        self.0.network.findings.group.get_or_init(|| identity.group);
        Ok(())
    }
}
