//! The `offerwheel` binary, run as a user would run it.

#[cfg(all(unix, feature = "tls"))]
mod access;
mod certificates;
#[cfg(all(unix, feature = "raft"))]
mod durable;
mod memory;
mod policy;
#[cfg(feature = "upgrade")]
mod released;
mod replay;
mod samples;
mod serve;
mod served;
mod shell;
mod simulate;
