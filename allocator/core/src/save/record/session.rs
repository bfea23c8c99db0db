//! What a session knows beyond its allocator.

use serde::{Deserialize, Serialize};

use super::cluster::{Style, Terms};
use super::values::Id;

#[derive(Serialize, Deserialize)]
pub(crate) struct Session<'a> {
    pub(crate) now: u64,
    pub(crate) has_begun: bool,
    /// The digest of what each agent was registered with, the oldest agent first.
    pub(crate) digests: Vec<[u8; 8]>,
    /// What each framework was registered with, the oldest first. A placeholder has `None`.
    #[serde(borrow)]
    pub(crate) frameworks: Vec<Option<Registered<'a>>>,
    pub(crate) offers: Numbers<'a>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Registered<'a> {
    pub(crate) style: Style,
    /// These are sorted by role.
    #[serde(borrow)]
    pub(crate) subscriptions: Vec<(&'a str, Terms<'a>)>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Numbers<'a> {
    pub(crate) next: u64,
    /// The number of each outstanding offer, the oldest first.
    pub(crate) outstanding: Vec<u64>,
    /// What the next cycle has to report: offers by number, each with its framework.
    pub(crate) rescinded: Vec<(u64, Id)>,
    /// The inverse offers that the next cycle has to report as rescinded: the agent's name, and the
    /// framework.
    #[serde(borrow)]
    pub(crate) inverse_rescinded: Vec<(&'a str, Id)>,
}
