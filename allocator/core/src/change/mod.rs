//! The only writer. Each call changes the facts, and tells the index what it has changed.
//!
//! A call checks everything first and changes things afterwards, so it succeeds whole or not at
//! all.

mod accept;
mod accept_checks;
mod agents;
mod allocate;
mod cluster;
mod commit;
mod devices;
mod expiry;
mod following;
mod forgetting;
mod frameworks;
mod growth;
mod launch;
mod maintenance;
mod membership;
mod mix;
mod offers;
mod operations;
mod past_use;
mod policy;
mod pool;
#[cfg(feature = "json")]
mod recorded;
mod recovery;
mod requests;
mod resize;
#[cfg(feature = "save")]
mod restore;
mod settings;
mod tasks;

pub(crate) use cluster::Cluster;

#[cfg(feature = "json")]
pub(crate) use {cluster::Following, recorded::RecordedCycle};
