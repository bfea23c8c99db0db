//! The service with a data directory, alone or as one of a group.
//!
//! Every member plays the log into a `Replica`. The leader runs the ordinary service on a copy of
//! its replica, logs what that does, and drops the copy when it is deposed. The log holds what was
//! decided and not what was asked, so a replica never decides, and a later release plays it to the
//! same state.

mod backup;
mod clocks;
mod data_dir;
mod leading;
mod node;
mod record;
mod replica;
mod routes;
mod transport;
#[cfg(feature = "upgrade")]
mod upgrade;

pub use data_dir::DataDir;
pub(super) use data_dir::cannot_record;
pub(super) use leading::Leading;
pub(super) use node::Node;
pub(super) use routes::routes;
