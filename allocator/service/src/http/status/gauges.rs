//! What the page shows without the allocator's help, from the same gauges as the metrics.

use offerwheel::{Snapshot, Time};
use offerwheel_memory::heap;
use serde_json::{Value, json};

use crate::clock::unix_time;
use crate::http::host::Host;
use crate::http::idle_quota::{self, MAX_SHOWN, Warning};
use crate::metrics::Monitor;

/// One reading of the metrics, which all open pages share.
pub(super) struct Gauges {
    pub(super) now: Time,
    pub(super) snapshot: Snapshot,
    waiting_calls: usize,
    waiting_requests: u64,
    warnings: Vec<Warning>,
    heap: Value,
}

impl Gauges {
    pub(super) fn read(monitor: &Monitor) -> Self {
        let (snapshot, waiting_calls) = monitor.snapshot();
        let top_roles = (snapshot.roles.iter()).filter(|it| !it.role.as_str().contains('/'));
        Self {
            now: unix_time(),
            waiting_calls,
            waiting_requests: top_roles.map(|it| it.waiting_requests).sum(),
            warnings: idle_quota::warnings(&snapshot),
            heap: json!(heap::stats().ok().map(|heap| heap.allocated)),
            snapshot,
        }
    }

    /// The cluster as a whole, and how the service stands.
    pub(super) fn cluster(&self, host: &Host) -> Value {
        let stats = self.snapshot.stats;
        let resources = self.snapshot.resources.iter().map(
            |it| json!({"name": it.name, "total": it.total.as_f64(), "held": it.held.as_f64()}),
        );
        json!({
            "now": self.now.as_secs_f64(),
            "health": host.health().unwrap_or_else(|refusal| refusal.to_json()),
            "group": host.group(),
            "resources": Vec::from_iter(resources),
            "agents": stats.agents,
            "frameworks": stats.frameworks,
            "tasks": stats.tasks,
            "offers": stats.offers,
            "holds": stats.holds,
            "filters": stats.filters,
            "waiting_requests": self.waiting_requests,
            "waiting_calls": self.waiting_calls,
            "heap": self.heap,
            "warnings": Vec::from_iter(self.warnings.iter().take(MAX_SHOWN)),
            "more_warnings": self.warnings.len().saturating_sub(MAX_SHOWN),
        })
    }
}
