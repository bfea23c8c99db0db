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

type Gauge = (&'static str, &'static str, u64);

/// The gauges without labels, as name, help and value.
pub(super) fn gauges(status: Option<&Status>, has_diverged: bool) -> impl Iterator<Item = Gauge> {
    let help = "1 if this member has stopped because its state differs from the leader's.";
    // A member that diverges as it reads its directory may never get to start.
    let is_durable = status.is_some() || has_diverged;
    let diverged = is_durable.then_some(("diverged", help, has_diverged.into()));
    status.into_iter().flat_map(raft_gauges).chain(diverged)
}

fn raft_gauges(status: &Status) -> [Gauge; 4] {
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
