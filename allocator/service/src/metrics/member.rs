//! The figures of a service with a data directory.

use offerwheel_raft::{Role, Status};

pub(super) const ROLES: [Role; 3] = [Role::Leader, Role::Follower, Role::Candidate];

pub(crate) fn role_name(role: Role) -> &'static str {
    match role {
        Role::Leader => "leader",
        Role::Follower => "follower",
        Role::Candidate => "candidate",
    }
}

/// The gauges without labels, as name, help and value.
pub(super) fn gauges(status: &Status) -> [(&'static str, &'static str, u64); 4] {
    let voters = status.members.values().filter(|peer| peer.votes).count();
    [
        ("raft_term", "The latest election's number.", status.term),
        ("raft_voters", "Members that vote.", voters as u64),
        (
            "raft_apply_lag",
            "Entries of the log that this member has yet to play.",
            status.unapplied,
        ),
        (
            "storage_failed",
            "1 if this member has stopped because it could not write or play its log.",
            status.failure.is_some().into(),
        ),
    ]
}
