//! openraft's generic types, as this crate fills them in.

use std::collections::BTreeMap;
use std::fmt;

use bytes::Bytes;
use openraft::EntryPayload;

/// The most members that a group can have.
pub const MAX_MEMBERS: usize = 9;

/// The address of each member of a group, by its number.
pub type Peers = BTreeMap<u64, String>;

openraft::declare_raft_types!(pub(crate) Types: D = Command, R = (), Node = String);

pub(crate) type LeaderId = openraft::impls::leader_id_adv::LeaderId<u64, u64>;
pub(crate) type LogId = openraft::LogId<LeaderId>;
pub(crate) type Vote = openraft::Vote<LeaderId>;
pub(crate) type Entry = openraft::Entry<LeaderId, EntryPayload<Command, Membership>>;
pub(crate) type Membership = openraft::Membership<u64, String>;
pub(crate) type StoredMembership = openraft::StoredMembership<LeaderId, Membership>;
pub(crate) type Snapshot = openraft::Snapshot<LeaderId, Membership, Bytes>;
pub(crate) type SnapshotMeta = openraft::SnapshotMeta<LeaderId, Membership>;
pub(crate) type Metrics = openraft::RaftMetrics<Types>;

/// What a [`Machine`](crate::Machine) is given from the log, or has saved.
#[derive(Clone, PartialEq, Eq)]
pub struct Record {
    /// How the machine is to read the bytes. All that release 0.1 stored has format 1.
    pub format: u8,
    /// The contents.
    pub bytes: Bytes,
}

/// What this crate puts in the log, beside openraft's own entries.
#[derive(Clone, Debug)]
pub(crate) enum Command {
    /// Opens a leadership. It names the group, which in a log of release 0.1 only the first one does.
    Open(u64),
    /// For the machine.
    Record(Record),
}

/// A record holds users' text, so its bytes stay out of the logs.
impl fmt::Debug for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes of format {}", self.bytes.len(), self.format)
    }
}

impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

/// About how many bytes an entry takes, in memory or on disk.
pub(crate) fn weight(entry: &Entry) -> usize {
    match &entry.payload {
        EntryPayload::Normal(Command::Record(record)) => size_of::<Entry>() + record.bytes.len(),
        _ => size_of::<Entry>(),
    }
}
