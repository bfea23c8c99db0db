//! What members say to one another. As in `format`, variants are only ever added at the end.

use serde::{Deserialize, Serialize};

use crate::format::{WireEntry, WireLogId, WireSnapshot, WireVote};
use crate::types::Peers;

/// Why a member of release 0.1 and a later one refuse each other, and what to do about it.
pub(crate) const RELEASES_DIFFER: &str = "offerwheel 0.1 (format 1) and later releases cannot be in one \
    group; stop every member, and start them all with the later release";

/// What to do about members of different groups.
pub(crate) const KEEP_ONE_GROUP: &str = "keep the directories of one group, and restart the other \
    members with empty ones";

#[derive(Serialize, Deserialize)]
pub(crate) struct Envelope {
    /// The sender's group, once it has one. It is checked, since another group may use the same
    /// addresses.
    pub(crate) group: Option<u64>,
    pub(crate) from: u64,
    pub(crate) to: u64,
    pub(crate) request: Request,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Answer<T> {
    /// The [format](crate::Machine::format) of the member that answers.
    pub(crate) format: u8,
    pub(crate) group: Option<u64>,
    pub(crate) outcome: Result<T, String>,
}

/// What one member asks of another. The reply is a sealed [`Answer`].
#[derive(Serialize, Deserialize)]
pub(crate) enum Request {
    /// Answered with [`Appended`].
    Append {
        vote: WireVote,
        previous: Option<WireLogId>,
        entries: Vec<WireEntry>,
        committed: Option<WireLogId>,
    },
    /// Answered with [`Voted`].
    PreVote(Candidacy),
    /// Answered with [`Voted`].
    Vote(Candidacy),
    /// Answered with the receiver's [`WireVote`].
    Snapshot(WireVote, WireSnapshot),
    /// Answered with [`Greeting`].
    Greet,
    /// Asks the leader to take in a member whose directory is empty. Answered with its
    /// [`Identity`](crate::format::Identity).
    Admit { process: u64, peers: Peers },
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Candidacy {
    pub(crate) vote: WireVote,
    pub(crate) last: Option<WireLogId>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Voted {
    pub(crate) vote: WireVote,
    pub(crate) is_granted: bool,
    pub(crate) last: Option<WireLogId>,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Appended {
    UpTo(Option<WireLogId>),
    /// The receiver lacks this entry, which should come just before those that were sent.
    Conflict(WireLogId),
    HigherVote(WireVote),
}

/// What a member that starts needs to know of another.
#[derive(Serialize, Deserialize)]
pub(crate) struct Greeting {
    /// Tells this process from any other that has run as the same member.
    pub(crate) process: u64,
    pub(crate) peers: Peers,
    pub(crate) group: Option<u64>,
    pub(crate) may_bootstrap: bool,
    /// The latest change of members that it knows to be committed.
    pub(crate) members_since: Option<WireLogId>,
    /// Whether it has ever known a leader.
    pub(crate) has_begun: bool,
    /// If it founded the group, the processes that founded it with it.
    pub(crate) founders: Vec<u64>,
    pub(crate) leader: Option<(u64, String)>,
}
