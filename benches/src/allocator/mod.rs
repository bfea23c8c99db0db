//! Workloads for the allocator.
//!
//! A *round* is one second of virtual time: a cycle, reading every offer, and answering it.

mod busy;
mod catalogue;
mod cluster;
#[cfg(test)]
mod guards;
mod saving;
mod setup;
mod weak_spots;
pub mod workloads;

pub use catalogue::cases;
pub use cluster::{Cluster, ROUND, YEAR};
pub use setup::{Setup, min_allocatable};
