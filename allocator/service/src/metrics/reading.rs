//! Everything that one scrape reports, whatever its format.

use std::sync::LazyLock;

use offerwheel::{FilterEnd, Metrics, Snapshot, Time};
use offerwheel_memory::{Cgroup, Usage, heap, own_usage};

use super::timings::Timings;
use crate::clock::unix_time;
use crate::stream_end::StreamEnd;

/// The figures that the allocator cannot keep, since it has no clock and no clients.
#[derive(Debug, Clone)]
pub(super) struct Activity {
    pub(super) metrics: Metrics,
    pub(super) cycle_delay: Timings,
    pub(super) cycle_duration: Timings,
    pub(super) streams: u64,
    pub(super) streams_ended: [u64; StreamEnd::ALL.len()],
    pub(super) calls_succeeded: u64,
    pub(super) calls_failed: u64,
    pub(super) recording: bool,
    #[cfg(feature = "raft")]
    pub(super) member: Option<offerwheel_raft::Member>,
    #[cfg(feature = "raft")]
    pub(super) sync_duration: Timings,
    #[cfg(feature = "raft")]
    pub(super) has_diverged: bool,
}

pub(super) struct Reading {
    pub(super) now: Time,
    pub(super) allocator: Snapshot,
    pub(super) activity: Activity,
    pub(super) waiting_calls: usize,
    #[cfg(feature = "raft")]
    pub(super) member: Option<offerwheel_raft::Status>,
    heap: Option<heap::Stats>,
    process: Option<Usage>,
    cgroup: Option<Usage>,
}

impl Activity {
    pub(super) fn new(metrics: Metrics) -> Self {
        Self {
            metrics,
            cycle_delay: Timings::default(),
            cycle_duration: Timings::default(),
            streams: 0,
            streams_ended: Default::default(),
            calls_succeeded: 0,
            calls_failed: 0,
            recording: false,
            #[cfg(feature = "raft")]
            member: None,
            #[cfg(feature = "raft")]
            sync_duration: Timings::default(),
            #[cfg(feature = "raft")]
            has_diverged: false,
        }
    }
}

impl Reading {
    /// Takes a reading. Memory figures that cannot be read are left out, so that the scrape still
    /// succeeds.
    pub(super) fn take(activity: Activity, waiting_calls: usize) -> Self {
        static CGROUP: LazyLock<Option<Cgroup>> = LazyLock::new(|| Cgroup::current().ok());
        Self {
            now: unix_time(),
            heap: heap::stats().ok(),
            process: own_usage().ok(),
            cgroup: CGROUP.as_ref().and_then(|cgroup| cgroup.usage().ok()),
            #[cfg(feature = "raft")]
            member: activity.member.as_ref().map(|member| member.status()),
            allocator: activity.metrics.snapshot(),
            activity,
            waiting_calls,
        }
    }

    /// The gauges without labels, as name, help and value.
    pub(super) fn gauges(&self) -> impl Iterator<Item = (String, &'static str, u64)> {
        let stats = self.allocator.stats;
        let counts = [
            ("agents", "Agents, active or not.", stats.agents),
            ("frameworks", "Frameworks, active or not.", stats.frameworks),
            ("roles", "Roles in the tree.", stats.roles),
            ("offers", "Outstanding offers.", stats.offers),
            (
                "inverse_offers",
                "Outstanding inverse offers.",
                stats.inverse_offers,
            ),
            ("tasks", "Running tasks.", stats.tasks),
            ("filters", "Offer filters in force.", stats.filters),
            ("timers", "Live timers of every kind.", stats.timers),
            ("requests", "Open requests.", stats.requests),
            (
                "holds",
                "Requests that have resources kept for them.",
                stats.holds,
            ),
            (
                "waiting_calls",
                "Calls that wait for the allocator's thread.",
                self.waiting_calls,
            ),
            (
                "streams",
                "Open event streams.",
                self.activity.streams as usize,
            ),
            (
                "recording",
                "1 while calls are being recorded.",
                self.activity.recording.into(),
            ),
        ];
        let counts = (counts.into_iter()).map(|(name, help, count)| (name, help, count as u64));
        #[cfg(feature = "raft")]
        let counts = counts.chain(super::member::gauges(
            self.member.as_ref(),
            self.activity.has_diverged,
        ));
        let counts = counts.map(|(name, help, count)| (name.to_owned(), help, count));
        let heap = self
            .heap
            .iter()
            .flat_map(heap::Stats::iter)
            .map(|(name, bytes)| {
                (
                    format!("heap_{name}_bytes"),
                    "One of jemalloc's totals.",
                    bytes,
                )
            });
        let process = self
            .process
            .iter()
            .flat_map(Usage::iter)
            .map(|(name, bytes)| {
                (
                    format!("process_{name}"),
                    "Proportional memory of this process.",
                    bytes,
                )
            });
        let cgroup = self
            .cgroup
            .iter()
            .flat_map(Usage::iter)
            .map(|(name, bytes)| {
                (
                    format!("cgroup_{name}"),
                    "Memory of this process's cgroup.",
                    bytes,
                )
            });
        counts.chain(heap).chain(process).chain(cgroup)
    }

    pub(super) fn filters_ended(&self) -> impl Iterator<Item = (&'static str, u64)> {
        FilterEnd::ALL
            .iter()
            .map(|&end| (end.code(), self.allocator.counters.filters_ended(end)))
    }

    pub(super) fn streams_ended(&self) -> impl Iterator<Item = (&'static str, u64)> {
        StreamEnd::ALL
            .map(StreamEnd::code)
            .into_iter()
            .zip(self.activity.streams_ended)
    }
}
