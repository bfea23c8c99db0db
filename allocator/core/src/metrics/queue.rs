//! The sums of one role's waiting requests, which the allocator writes and readers copy.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::value::{Name, Time, When};

/// The waiting requests of one role's own members. It is locked only to change or copy a few sums.
#[derive(Debug, Default)]
pub(super) struct QueueGauges(Mutex<QueueSums>);

#[derive(Debug, Default)]
pub(super) struct QueueSums {
    pub(super) demand: BTreeMap<Name, u128>,
    /// For each request, since when it has waited, and its stamp to keep equal times apart.
    pub(super) since: BTreeSet<(When, u64)>,
}

/// What a reader copies from a queue, or adds up from several.
#[derive(Debug, Default)]
pub(super) struct WaitingDemand {
    pub(super) requests: u64,
    pub(super) since: Option<Time>,
    pub(super) demand: BTreeMap<Name, u128>,
}

impl QueueGauges {
    pub(super) fn contents(&self) -> MutexGuard<'_, QueueSums> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl WaitingDemand {
    pub(super) fn add(&mut self, queue: &QueueGauges) {
        let queue = queue.contents();
        let oldest = queue.since.first().and_then(|(since, _)| since.time());
        self.requests += queue.since.len() as u64;
        self.since = self.since.into_iter().chain(oldest).min();
        for (name, amount) in &queue.demand {
            *self.demand.entry(name.clone()).or_default() += amount;
        }
    }
}
