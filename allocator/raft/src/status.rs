//! How a member stands in its group.

use std::collections::BTreeMap;
use std::time::Duration;

use openraft::errors::Fatal;
use openraft::{Instant, LogIdOptionExt, LogIndexOptionExt};

use crate::member::Member;
use crate::types::Metrics;

/// A leader that has not heard from a majority for this long, or a follower from its leader, has
/// most likely been left behind by an election.
const SILENCE: Duration = Duration::from_millis(1500);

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
}

impl Member {
    /// How this member stands. It waits for nothing.
    pub fn status(&self) -> Status {
        let mut formats = self.0.network.formats().clone();
        formats.insert(self.0.id, self.0.format);
        self.inspect(|raft| {
            let hears_leader = (raft.last_leader_contact).is_some_and(|at| at.elapsed() < SILENCE);
            let role = match raft.current_leader {
                _ if leads(raft) => Role::Leader,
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
                let peer = Peer {
                    address: address.clone(),
                    votes: !voters.is_empty() && voters.iter().all(|set| set.contains(id)),
                    lag: stored.map(|last| entries.saturating_sub(last.next_index())),
                    format: formats.get(id).copied(),
                };
                (*id, peer)
            };
            Status {
                role,
                term: raft.current_term,
                leader: leader.and_then(|id| Some((id, membership.get_node(&id)?.clone()))),
                members: membership.nodes().map(peer).collect(),
                unapplied: entries.saturating_sub(raft.last_applied.next_index()),
                failure: match &raft.running_state {
                    Ok(()) | Err(Fatal::Stopped) => None,
                    Err(failure) => Some(failure.to_string()),
                },
            }
        })
    }
}

pub(crate) fn leads(raft: &Metrics) -> bool {
    let is_alone = raft.membership_config.voter_ids().eq([raft.id]);
    let hears_majority = (raft.last_quorum_acked).is_some_and(|at| at.elapsed() < SILENCE);
    raft.state.is_leader() && raft.running_state.is_ok() && (is_alone || hears_majority)
}
