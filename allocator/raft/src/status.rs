//! How a member stands in its group.

use std::collections::BTreeMap;
use std::time::Duration;

use openraft::errors::Fatal;
use openraft::{Instant, LogIdOptionExt, LogIndexOptionExt};

use crate::contacts::{Condition, Contact};
use crate::member::Member;
use crate::message::KEEP_ONE_GROUP;
use crate::types::Metrics;

/// What a member does in its group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It was elected, and is in touch with a majority.
    Leader,
    /// It is in touch with a leader.
    Follower,
    /// It knows of no leader.
    Candidate,
}

/// A member's own view of its group.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Status {
    /// What it does.
    pub role: Role,
    /// The number of the latest election that it knows of.
    pub term: u64,
    /// The number and address of the leader, which may be this member.
    pub leader: Option<(u64, String)>,
    /// Every member, by its number.
    pub members: BTreeMap<u64, Peer>,
    /// The peers that it was given and that are not members: they have yet to join, or were removed.
    pub others: BTreeMap<u64, Peer>,
    /// Why it does not lead, if too many of its peers are in another group.
    pub conflict: Option<String>,
    /// How many entries of its log its machine has yet to take in.
    pub unapplied: u64,
    /// Why it has stopped, if its disk or its machine has failed.
    pub failure: Option<String>,
}

/// What one member knows of another, or of itself.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Peer {
    /// Where it is reached. A member that has always been alone has an empty one.
    pub address: String,
    /// A new member does not vote until it has caught up.
    pub votes: bool,
    /// How many entries it has yet to store. Only the leader knows.
    pub lag: Option<u64>,
    /// Its [format](crate::Machine::format), if it has answered since this member started.
    pub format: Option<u8>,
    /// How the latest exchange with it went.
    pub condition: Condition,
    /// Why its condition is not [`Condition::Ok`].
    pub problem: Option<String>,
    /// How long ago an exchange with it last went well, if one has since this member started.
    pub last_heard: Option<Duration>,
}

impl Member {
    /// How this member stands. It waits for nothing.
    pub fn status(&self) -> Status {
        let silence = self.0.timing.silence();
        self.inspect(|raft| {
            let hears_leader = (raft.last_leader_contact).is_some_and(|at| at.elapsed() < silence);
            let role = match raft.current_leader {
                _ if self.leads(raft) => Role::Leader,
                Some(id) if id != raft.id && hears_leader => Role::Follower,
                _ => Role::Candidate,
            };
            let membership = raft.membership_config.membership();
            let leader = raft.current_leader.filter(|_| role != Role::Candidate);
            let entries = raft.last_log_index.next_index();
            // The group cannot count on a new voter until the change is committed.
            let settled = match role {
                Role::Leader => raft.committed_membership_config.membership(),
                _ => membership,
            };
            let voters = settled.get_joint_config();
            let peer = |(id, address): (&u64, &String)| {
                let stored = raft.replication.as_ref().and_then(|all| all.get(id));
                let contact = match *id == raft.id {
                    true => Contact::own(self.0.format),
                    false => self.0.network.contacts.get(*id),
                };
                let (condition, problem) = contact.condition();
                let peer = Peer {
                    address: address.clone(),
                    votes: !voters.is_empty() && voters.iter().all(|set| set.contains(id)),
                    lag: stored.map(|last| entries.saturating_sub(last.next_index())),
                    format: contact.format,
                    condition,
                    problem: problem.map(str::to_owned),
                    last_heard: contact.heard.map(|at| at.elapsed()),
                };
                (*id, peer)
            };
            let others = (self.0.peers.iter()).filter(|(id, _)| membership.get_node(id).is_none());
            Status {
                role,
                term: raft.current_term,
                leader: leader.and_then(|id| Some((id, membership.get_node(&id)?.clone()))),
                members: membership.nodes().map(peer).collect(),
                others: others.map(peer).collect(),
                conflict: self.conflict(raft),
                unapplied: entries.saturating_sub(raft.last_applied.next_index()),
                failure: match &raft.running_state {
                    Ok(()) | Err(Fatal::Stopped) => None,
                    Err(failure) => Some(failure.to_string()),
                },
            }
        })
    }

    pub(crate) fn leads(&self, raft: &Metrics) -> bool {
        let is_alone = raft.membership_config.voter_ids().eq([raft.id]);
        let hears_majority =
            (raft.last_quorum_acked).is_some_and(|at| at.elapsed() < self.0.timing.silence());
        raft.state.is_leader()
            && raft.running_state.is_ok()
            && (is_alone || hears_majority)
            && self.conflict(raft).is_none()
    }

    /// Says why this member must not lead, if its peers in another group are as many as its own
    /// voters. Two groups on one list of peers would hand out the same resources, so only the
    /// larger goes on.
    fn conflict(&self, raft: &Metrics) -> Option<String> {
        let contacts = self.0.network.contacts.lock();
        let foreign = contacts.iter().filter(|(_, contact)| contact.is_foreign);
        let foreign = Vec::from_iter(foreign.map(|(id, _)| *id));
        let is_outnumbered = || {
            let voters = raft.membership_config.voter_ids();
            foreign.len() >= voters.filter(|id| !foreign.contains(id)).count()
        };
        (!foreign.is_empty() && is_outnumbered())
            .then(|| format!("its peers {foreign:?} belong to another group; {KEEP_ONE_GROUP}"))
    }
}
