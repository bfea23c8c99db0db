//! Gauges that any thread can read without calling into the allocator.

mod backlog;
mod board;
mod publisher;
mod queue;
mod snapshot;

pub use snapshot::{Metrics, ResourceMetrics, RoleMetrics, RoleResourceMetrics, Snapshot};

pub(crate) use publisher::Publisher;
