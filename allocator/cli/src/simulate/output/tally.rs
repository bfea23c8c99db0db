//! Adds up waits and resources. Sums are of whole numbers or of sorted values, so that none depends
//! on the order of the jobs.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::simulate::engine::Run;
use crate::simulate::model::{Cluster, Trace};

/// In its slowdown, a job counts as running at least this long. Otherwise the shortest jobs would
/// dominate the mean.
const SLOWDOWN_BOUND_MILLIS: u64 = 10_000;

/// The milliseconds that one job spent queued, and those that it takes to run.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(super) struct Wait {
    pub(super) queued: u64,
    pub(super) run_time: u64,
}

impl Wait {
    fn bounded_slowdown(self) -> f64 {
        let response = (self.queued + self.run_time) as f64;
        (response / self.run_time.max(SLOWDOWN_BOUND_MILLIS) as f64).max(1.0)
    }
}

/// How long a set of finished jobs waited. All are zero if there is none.
#[derive(Clone, Debug, Default, Serialize)]
pub(super) struct Waits {
    pub(super) finished: usize,
    pub(super) mean_wait_seconds: f64,
    pub(super) p95_wait_seconds: f64,
    pub(super) max_wait_seconds: f64,
    pub(super) mean_bounded_slowdown: f64,
}

impl Waits {
    pub(super) fn of_any(waits: Vec<Wait>) -> Option<Self> {
        (!waits.is_empty()).then(|| Self::of(waits))
    }

    pub(super) fn of(mut waits: Vec<Wait>) -> Self {
        waits.sort_unstable();
        let Some(longest) = waits.last() else {
            return Self::default();
        };
        let finished = waits.len();
        let sum: u128 = waits.iter().map(|wait| u128::from(wait.queued)).sum();
        let slowdowns: f64 = waits.iter().map(|wait| wait.bounded_slowdown()).sum();
        Self {
            finished,
            mean_wait_seconds: sum as f64 / finished as f64 / 1000.0,
            p95_wait_seconds: waits[(finished * 95).div_ceil(100) - 1].queued as f64 / 1000.0,
            max_wait_seconds: longest.queued as f64 / 1000.0,
            mean_bounded_slowdown: slowdowns / finished as f64,
        }
    }
}

/// Thousandths times milliseconds, for each of the cluster's resource names.
#[derive(Clone, Debug, Default)]
pub(super) struct Work(Vec<u128>);

impl Work {
    pub(super) fn add(&mut self, amounts: &[u64], millis: u64) {
        self.0.resize(amounts.len(), 0);
        for (sum, &amount) in self.0.iter_mut().zip(amounts) {
            *sum += u128::from(amount) * u128::from(millis);
        }
    }

    /// Amount times seconds, for each resource that was used.
    pub(super) fn seconds(&self, cluster: &Cluster) -> BTreeMap<String, f64> {
        let used = cluster.names().zip(&self.0).filter(|&(_, &sum)| sum > 0);
        used.map(|(name, &sum)| (name.to_owned(), sum as f64 / 1e6))
            .collect()
    }

    /// The fraction of each of the cluster's resources that this is, over `millis`.
    pub(super) fn fractions(&self, cluster: &Cluster, millis: u64) -> BTreeMap<String, f64> {
        let sums = self.0.iter().copied().chain(std::iter::repeat(0));
        let fractions = cluster.totals.iter().zip(sums).map(|((name, total), sum)| {
            let capacity = u128::from(total.as_thousandths()) * u128::from(millis);
            (name.clone(), sum as f64 / capacity.max(1) as f64)
        });
        fractions.collect()
    }

    pub(super) fn dominant_share(&self, cluster: &Cluster, millis: u64) -> f64 {
        self.fractions(cluster, millis)
            .into_values()
            .fold(0.0, f64::max)
    }
}

/// Of some finished jobs, the one that spent the most time queued.
#[derive(Clone, Debug, Serialize)]
pub(super) struct LongestWait {
    pub(super) job: String,
    pub(super) resources: String,
    pub(super) submit_seconds: f64,
    /// The start of the run that finished it.
    pub(super) start_seconds: f64,
}

impl LongestWait {
    pub(super) fn new(trace: &Trace, run: &Run) -> Self {
        let job = &trace.jobs[run.job];
        Self {
            job: job.name.to_string(),
            resources: trace.kind_of(run.job).resources.to_string(),
            submit_seconds: job.submit.as_millis() as f64 / 1000.0,
            start_seconds: run.start.elapsed as f64 / 1000.0,
        }
    }
}
