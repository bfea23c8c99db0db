//! A series of durations in constant space: a histogram of all, and the latest in full.

use std::time::Duration;

/// The upper bounds of the histogram's buckets, in seconds.
const BOUNDS: [f64; 13] = [
    1e-5, 5e-5, 1e-4, 5e-4, 1e-3, 5e-3, 0.01, 0.05, 0.1, 0.5, 1.0, 5.0, 10.0,
];

/// Percentiles cover this many of the latest samples, as those of Mesos do.
const WINDOW: usize = 1000;

#[derive(Debug, Clone, Default)]
pub(super) struct Timings {
    buckets: [u64; BOUNDS.len()],
    count: u64,
    sum: Duration,
    /// A ring, in which sample `n` lies at `n % WINDOW`.
    recent: Vec<Duration>,
    last: Duration,
}

/// The latest samples, in ascending order.
pub(super) struct RecentSamples(Vec<Duration>);

impl Timings {
    pub(super) fn record(&mut self, sample: Duration) {
        let bucket = BOUNDS.partition_point(|&bound| bound < sample.as_secs_f64());
        if let Some(count) = self.buckets.get_mut(bucket) {
            *count += 1;
        }
        match self.recent.get_mut((self.count % WINDOW as u64) as usize) {
            Some(oldest) => *oldest = sample,
            None => self.recent.push(sample),
        }
        self.count += 1;
        self.sum += sample;
        self.last = sample;
    }

    pub(super) fn count(&self) -> u64 {
        self.count
    }

    pub(super) fn sum(&self) -> Duration {
        self.sum
    }

    pub(super) fn last(&self) -> Duration {
        self.last
    }

    /// Each bound in seconds, with the number of samples at or below it.
    pub(super) fn cumulative(&self) -> impl Iterator<Item = (f64, u64)> {
        BOUNDS
            .into_iter()
            .zip(self.buckets)
            .scan(0, |below, (bound, count)| {
                *below += count;
                Some((bound, *below))
            })
    }

    pub(super) fn window(&self) -> RecentSamples {
        let mut sorted = self.recent.clone();
        sorted.sort_unstable();
        RecentSamples(sorted)
    }
}

impl RecentSamples {
    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    /// The smallest sample that `fraction` of them do not exceed, or zero if there is none.
    pub(super) fn quantile(&self, fraction: f64) -> Duration {
        let rank = (fraction * self.0.len() as f64).ceil() as usize;
        self.0
            .get(rank.saturating_sub(1))
            .copied()
            .unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of_millis(samples: impl IntoIterator<Item = u64>) -> Timings {
        let mut timings = Timings::default();
        samples
            .into_iter()
            .map(Duration::from_millis)
            .for_each(|sample| timings.record(sample));
        timings
    }

    #[test]
    fn percentiles_cover_only_the_latest_thousand() {
        let window = of_millis(1..=2500).window();
        let quantiles = [0.0, 0.5, 0.99, 1.0].map(|fraction| window.quantile(fraction).as_millis());
        assert_eq!((window.len(), quantiles), (1000, [1501, 2000, 2490, 2500]));
    }

    #[test]
    fn a_bucket_includes_its_bound_and_all_below() {
        let timings = of_millis([1, 500, 501, 60_000]);
        let at = |bound| {
            timings
                .cumulative()
                .find(|bucket| bucket.0 == bound)
                .unwrap()
                .1
        };
        assert_eq!(
            [at(5e-4), at(1e-3), at(0.5), at(10.0), timings.count()],
            [0, 1, 2, 3, 4]
        );
    }
}
