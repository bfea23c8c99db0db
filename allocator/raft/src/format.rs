//! The log's values as they are stored and sent.
//!
//! These mirror openraft's types so that a new release of it cannot change the format. Postcard
//! writes fields and variants by position: add variants at the end, and change no field.

use std::collections::BTreeSet;
use std::io;

use bytes::Bytes;
use openraft::EntryPayload;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::types::{self, Command, LeaderId, Peers, Record};

/// The version of the data directory, and of the messages between members.
pub(crate) const VERSION: u8 = 2;

/// The version that release 0.1 wrote. Its directories are read, and its members are refused.
pub(crate) const FIRST_VERSION: u8 = 1;

/// Writes the version, the value, and a checksum of both.
pub(crate) fn seal(value: &impl Serialize) -> Vec<u8> {
    seal_as(VERSION, value)
}

pub(crate) fn seal_as(version: u8, value: &impl Serialize) -> Vec<u8> {
    let mut bytes = postcard::to_extend(value, vec![version]).expect("a vector has room");
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}

/// Checks and decodes a sealed value whose layout is the same in every version.
pub(crate) fn unseal<T: DeserializeOwned>(bytes: &[u8]) -> io::Result<T> {
    decode(open(bytes)?.1)
}

/// The version and the value's bytes, if they are intact and this release reads that version.
pub(crate) fn open(bytes: &[u8]) -> io::Result<(u8, &[u8])> {
    let intact = bytes
        .split_last_chunk()
        .filter(|(sealed, sum)| crc32fast::hash(sealed) == u32::from_le_bytes(**sum));
    match intact {
        Some(([version @ FIRST_VERSION..=VERSION, value @ ..], _)) => Ok((*version, value)),
        Some(([version, ..], _)) => Err(too_new(*version, VERSION)),
        _ => Err(invalid("it is damaged: its checksum does not match")),
    }
}

pub(crate) fn decode<T: DeserializeOwned>(value: &[u8]) -> io::Result<T> {
    postcard::from_bytes(value).map_err(invalid)
}

pub(crate) fn too_new(found: u8, latest: u8) -> io::Error {
    invalid(format!(
        "it has format {found}, and this release reads up to format {latest}"
    ))
}

pub(crate) fn invalid(why: impl ToString) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, why.to_string())
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct WireLogId {
    term: u64,
    leader: u64,
    pub(crate) index: u64,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct WireVote {
    term: u64,
    candidate: u64,
    has_won: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct WireMembership {
    /// The voters. There are two sets while the group changes from the first to the second.
    voters: Vec<BTreeSet<u64>>,
    addresses: Peers,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct WireEntry {
    pub(crate) id: WireLogId,
    payload: Payload,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Payload {
    Blank,
    Membership(WireMembership),
    Open(u64),
    /// A record of format 1, as release 0.1 stored it.
    FirstRecord(Bytes),
    Record {
        format: u8,
        bytes: Bytes,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct WireSnapshot {
    last: Option<WireLogId>,
    membership_since: Option<WireLogId>,
    membership: WireMembership,
    /// A sealed [`SnapshotState`].
    state: Bytes,
}

/// A member's place in its group, which it stores before it takes any part.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Identity {
    pub(crate) group: u64,
    /// The entry that admitted the member. A founder has none.
    pub(crate) admitted: Option<WireLogId>,
}

/// What a snapshot holds, apart from the membership.
pub(crate) struct SnapshotState {
    pub(crate) group: Option<u64>,
    pub(crate) machine: Record,
}

impl SnapshotState {
    pub(crate) fn seal(&self) -> Vec<u8> {
        seal(&(self.group, self.machine.format, &self.machine.bytes))
    }

    pub(crate) fn unseal(sealed: &[u8]) -> io::Result<Self> {
        let (group, format, bytes) = match open(sealed)? {
            (FIRST_VERSION, value) => decode(value).map(|(group, bytes)| (group, 1, bytes))?,
            (_, value) => decode(value)?,
        };
        let machine = Record { format, bytes };
        Ok(Self { group, machine })
    }
}

impl From<types::LogId> for WireLogId {
    fn from(id: types::LogId) -> Self {
        Self {
            term: id.leader_id.term,
            leader: id.leader_id.node_id,
            index: id.index,
        }
    }
}

impl From<WireLogId> for types::LogId {
    fn from(id: WireLogId) -> Self {
        let term = id.term;
        let node_id = id.leader;
        Self::new(LeaderId { term, node_id }, id.index)
    }
}

impl From<types::Vote> for WireVote {
    fn from(vote: types::Vote) -> Self {
        Self {
            term: vote.leader_id.term,
            candidate: vote.leader_id.node_id,
            has_won: vote.committed,
        }
    }
}

impl From<WireVote> for types::Vote {
    fn from(vote: WireVote) -> Self {
        match vote.has_won {
            true => Self::new_committed(vote.term, vote.candidate),
            false => Self::new(vote.term, vote.candidate),
        }
    }
}

impl From<&types::Membership> for WireMembership {
    fn from(membership: &types::Membership) -> Self {
        Self {
            voters: membership.get_joint_config().clone(),
            addresses: addresses(membership),
        }
    }
}

impl TryFrom<WireMembership> for types::Membership {
    type Error = io::Error;

    fn try_from(membership: WireMembership) -> io::Result<Self> {
        Self::new(membership.voters, membership.addresses).map_err(invalid)
    }
}

impl From<&types::Entry> for WireEntry {
    fn from(entry: &types::Entry) -> Self {
        let payload = match &entry.payload {
            EntryPayload::Blank => Payload::Blank,
            EntryPayload::Membership(membership) => Payload::Membership(membership.into()),
            EntryPayload::Normal(Command::Open(group)) => Payload::Open(*group),
            EntryPayload::Normal(Command::Record(record)) => Payload::Record {
                format: record.format,
                bytes: record.bytes.clone(),
            },
        };
        let id = entry.log_id.into();
        Self { id, payload }
    }
}

impl TryFrom<WireEntry> for types::Entry {
    type Error = io::Error;

    fn try_from(entry: WireEntry) -> io::Result<Self> {
        let record =
            |format, bytes| EntryPayload::Normal(Command::Record(Record { format, bytes }));
        let payload = match entry.payload {
            Payload::Blank => EntryPayload::Blank,
            Payload::Membership(membership) => EntryPayload::Membership(membership.try_into()?),
            Payload::Open(group) => EntryPayload::Normal(Command::Open(group)),
            Payload::FirstRecord(bytes) => record(1, bytes),
            Payload::Record { format, bytes } => record(format, bytes),
        };
        let log_id = entry.id.into();
        Ok(Self { log_id, payload })
    }
}

impl From<&types::Snapshot> for WireSnapshot {
    fn from(snapshot: &types::Snapshot) -> Self {
        let membership = &snapshot.meta.last_membership;
        Self {
            last: snapshot.meta.last_log_id.map(Into::into),
            membership_since: membership.log_id().map(Into::into),
            membership: membership.membership().into(),
            state: snapshot.snapshot.clone(),
        }
    }
}

impl TryFrom<WireSnapshot> for types::Snapshot {
    type Error = io::Error;

    fn try_from(snapshot: WireSnapshot) -> io::Result<Self> {
        let since = snapshot.membership_since.map(Into::into);
        let meta = types::SnapshotMeta {
            last_log_id: snapshot.last.map(Into::into),
            last_membership: types::StoredMembership::new(since, snapshot.membership.try_into()?),
        };
        let snapshot = snapshot.state;
        Ok(Self { meta, snapshot })
    }
}

pub(crate) fn addresses(membership: &types::Membership) -> Peers {
    let nodes = membership.nodes();
    nodes.map(|(id, address)| (*id, address.clone())).collect()
}
