//! When some set of jobs, such as a role's, had any waiting.

use std::ops::Range;

/// Stretches of milliseconds, in order and apart.
#[derive(Debug, Default)]
pub(super) struct Stretches {
    /// Each stretch, with the total length of those before it.
    merged: Vec<(Range<u64>, u64)>,
}

impl Stretches {
    pub(super) fn union(mut stretches: Vec<Range<u64>>) -> Self {
        stretches.sort_unstable_by_key(|it| it.start);
        let mut this = Self::default();
        for stretch in stretches {
            let before = this.total();
            match this.merged.last_mut() {
                Some((last, _)) if stretch.start <= last.end => {
                    last.end = last.end.max(stretch.end);
                }
                _ => this.merged.push((stretch, before)),
            }
        }
        this
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = Range<u64>> {
        self.merged.iter().map(|(stretch, _)| stretch.clone())
    }

    pub(super) fn total(&self) -> u64 {
        self.until(u64::MAX)
    }

    pub(super) fn overlap(&self, with: Range<u64>) -> u64 {
        self.until(with.end) - self.until(with.start)
    }

    fn until(&self, time: u64) -> u64 {
        let begun = &self.merged[..self.merged.partition_point(|(it, _)| it.start < time)];
        begun
            .last()
            .map_or(0, |(last, before)| before + last.end.min(time) - last.start)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn time_in_two_stretches_counts_once() {
        let stretches = Stretches::union(vec![20..30, 0..10, 2..4, 8..12]);
        assert_eq!(stretches.total(), 22);
        assert_eq!(
            [5..25, 12..20, 29..99].map(|it| stretches.overlap(it)),
            [12, 0, 1]
        );
    }
}
