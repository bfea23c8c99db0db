//! Metrics that any thread can read while the allocator is busy.

#[cfg(feature = "raft")]
mod member;
mod mesos;
mod prometheus;
mod reading;
mod resource_seconds;
mod timings;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use offerwheel::Metrics;

use crate::lock::lock;
use crate::stream_end::StreamEnd;
#[cfg(feature = "raft")]
pub(crate) use member::role_name;
use reading::{Activity, Reading};
use resource_seconds::SecondsCounters;

/// Renders a driver's metrics, with the memory of its process. Clones are cheap.
///
/// Every value is as of the last finished call. Reading never enters the allocator's queue, so
/// it works when the allocator is overloaded or stuck. It does read a few files under `/proc` and
/// `/sys`: from async code, call it in `spawn_blocking`.
///
/// ```
/// use offerwheel::Allocator;
/// use offerwheel_service::Driver;
///
/// let driver = Driver::new(Allocator::default());
/// let monitor = driver.handle().monitor();
///
/// // The driver is not even running, and the monitor still answers.
/// assert!(monitor.prometheus().contains("offerwheel_agents 0\n"));
/// assert!(monitor.mesos_snapshot().contains("allocator/mesos/allocation_runs"));
/// ```
#[derive(Debug, Clone)]
pub struct Monitor {
    shared: Arc<MonitorInner>,
}

#[derive(Debug)]
struct MonitorInner {
    waiting_calls: AtomicUsize,
    /// The lock is held only to update or copy this, and never during a call or a cycle.
    activity: Mutex<Activity>,
    /// Only scrapes take this, so the allocator never waits for it.
    resource_seconds: Mutex<SecondsCounters>,
}

/// Counts calls as waiting until it is dropped.
pub(crate) struct Waiting {
    shared: Arc<MonitorInner>,
    calls: usize,
}

impl Monitor {
    /// The metrics in Prometheus's text format, version 0.0.4.
    pub fn prometheus(&self) -> String {
        // The reading is taken under the lock, so that two scrapes update the counters in order.
        let mut counters = lock(&self.shared.resource_seconds);
        let reading = self.read();
        *counters = counters.next(&reading.allocator, reading.now);
        prometheus::Exposition(&reading, &counters).to_string()
    }

    /// The metrics as one JSON object, under the names of Mesos's `/metrics/snapshot`.
    pub fn mesos_snapshot(&self) -> String {
        mesos::snapshot(&self.read())
    }

    pub(crate) fn new(metrics: Metrics) -> Self {
        let activity = Mutex::new(Activity::new(metrics));
        Self {
            shared: Arc::new(MonitorInner {
                waiting_calls: AtomicUsize::new(0),
                activity,
                resource_seconds: Mutex::default(),
            }),
        }
    }

    pub(crate) fn count_as_waiting(&self, calls: usize) -> Waiting {
        self.shared
            .waiting_calls
            .fetch_add(calls, Ordering::Relaxed);
        Waiting {
            shared: Arc::clone(&self.shared),
            calls,
        }
    }

    pub(crate) fn record_cycle(&self, delay: Duration, duration: Duration) {
        let mut activity = self.activity();
        activity.cycle_delay.record(delay);
        activity.cycle_duration.record(duration);
    }

    pub(crate) fn record_stream_opened(&self) {
        self.activity().streams += 1;
    }

    pub(crate) fn record_stream_ended(&self, end: StreamEnd, was_opened: bool) {
        let mut activity = self.activity();
        activity.streams -= u64::from(was_opened);
        activity.streams_ended[end as usize] += 1;
    }

    /// The allocator's own gauges, and how many calls wait for it. It reads no file.
    #[cfg(feature = "http")]
    pub(crate) fn snapshot(&self) -> (offerwheel::Snapshot, usize) {
        let metrics = self.activity().metrics.clone();
        let waiting_calls = self.shared.waiting_calls.load(Ordering::Relaxed);
        (metrics.snapshot(), waiting_calls)
    }

    /// Makes the monitor read another allocator's metrics from now on.
    #[cfg(feature = "http")]
    pub(crate) fn follow(&self, metrics: Metrics) {
        self.activity().metrics = metrics;
    }

    #[cfg(feature = "http")]
    pub(crate) fn record_calls(&self, succeeded: usize, failed: usize) {
        let mut activity = self.activity();
        activity.calls_succeeded += succeeded as u64;
        activity.calls_failed += failed as u64;
    }

    #[cfg(feature = "http")]
    pub(crate) fn set_recording(&self, recording: bool) {
        self.activity().recording = recording;
    }

    #[cfg(feature = "raft")]
    pub(crate) fn follow_member(&self, member: offerwheel_raft::Member) {
        self.activity().member = Some(member);
    }

    #[cfg(feature = "raft")]
    pub(crate) fn record_sync(&self, duration: Duration) {
        self.activity().sync_duration.record(duration);
    }

    #[cfg(feature = "raft")]
    pub(crate) fn record_divergence(&self) {
        self.activity().has_diverged = true;
    }

    fn read(&self) -> Reading {
        let activity = self.activity().clone();
        Reading::take(activity, self.shared.waiting_calls.load(Ordering::Relaxed))
    }

    fn activity(&self) -> MutexGuard<'_, Activity> {
        lock(&self.shared.activity)
    }
}

impl Drop for Waiting {
    fn drop(&mut self) {
        self.shared
            .waiting_calls
            .fetch_sub(self.calls, Ordering::Relaxed);
    }
}
