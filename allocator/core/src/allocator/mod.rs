//! The public face. Its methods check ids, hand over to the cluster, and publish the metrics.

mod facade;

mod advice;
mod agents;
mod frameworks;
mod offers;
mod policy;
mod reading;
#[cfg(feature = "save")]
mod saving;
#[cfg(feature = "json")]
mod session;
mod time;

pub use facade::Allocator;
