//! Finding the oldest job that fits an offer, without walking a long queue.

use std::ops::Range;

/// A k-d tree over a fixed set of shapes, each of which may have jobs waiting.
///
/// A shape is the amounts that one job needs, and its place is its index in the arrays below. The
/// tree is implicit: the middle of a range of places is the root of that range.
#[derive(Debug)]
pub(super) struct FitIndex {
    dimensions: usize,
    /// The caller's number for the shape at each place.
    ids: Vec<usize>,
    /// The shapes, with `dimensions` amounts for each place.
    shapes: Vec<u64>,
    /// For each place, the least amounts among the shapes in its subtree that have a job waiting.
    least: Vec<u64>,
    oldest: Vec<usize>,
    oldest_in_subtree: Vec<usize>,
}

/// Stands for no job, and compares as younger than any.
const NO_JOB: usize = usize::MAX;

impl FitIndex {
    /// Builds the tree. The shapes must have equal lengths, and each comes with the caller's number
    /// for it.
    pub(super) fn new(mut shapes: Vec<(usize, Vec<u64>)>) -> Self {
        let dimensions = shapes.first().map_or(0, |(_, shape)| shape.len());
        let varies = |&axis: &usize| {
            shapes
                .iter()
                .any(|(_, shape)| shape[axis] != shapes[0].1[axis])
        };
        let axes: Vec<_> = (0..dimensions).filter(varies).collect();
        if !axes.is_empty() {
            arrange(&mut shapes, &axes, 0);
        }
        Self {
            dimensions,
            ids: shapes.iter().map(|&(id, _)| id).collect(),
            least: vec![u64::MAX; shapes.len() * dimensions],
            oldest: vec![NO_JOB; shapes.len()],
            oldest_in_subtree: vec![NO_JOB; shapes.len()],
            shapes: shapes.into_iter().flat_map(|(_, shape)| shape).collect(),
        }
    }

    /// The caller's numbers, by place.
    pub(super) fn ids(&self) -> &[usize] {
        &self.ids
    }

    pub(super) fn shape(&self, place: usize) -> &[u64] {
        &self.shapes[self.row(place)]
    }

    pub(super) fn has_job(&self, place: usize) -> bool {
        self.oldest[place] != NO_JOB
    }

    pub(super) fn set_oldest(&mut self, place: usize, job: Option<usize>) {
        self.oldest[place] = job.unwrap_or(NO_JOB);
        self.refresh(0..self.ids.len(), place);
    }

    /// The oldest job whose shape lies within `room`. Lower numbers are older.
    pub(super) fn oldest_within(&self, room: &[u64]) -> Option<usize> {
        Some(self.search(0..self.ids.len(), room, NO_JOB)).filter(|&job| job != NO_JOB)
    }

    fn search(&self, range: Range<usize>, room: &[u64], mut best: usize) -> usize {
        let Some((left, root, right)) = split(range) else {
            return best;
        };
        if self.oldest_in_subtree[root] >= best || !within(&self.least[self.row(root)], room) {
            return best;
        }
        if within(self.shape(root), room) {
            best = best.min(self.oldest[root]);
        }
        let mut halves = [left, right];
        halves.sort_by_key(|half| {
            split(half.clone()).map(|(_, root, _)| self.oldest_in_subtree[root])
        });
        halves
            .into_iter()
            .fold(best, |best, half| self.search(half, room, best))
    }

    /// Works out again what each subtree that holds `place` knows about its jobs.
    fn refresh(&mut self, range: Range<usize>, place: usize) {
        let Some((left, root, right)) = split(range) else {
            return;
        };
        if place != root {
            self.refresh(
                if place < root {
                    left.clone()
                } else {
                    right.clone()
                },
                place,
            );
        }
        let children = [left, right].map(|half| split(half).map(|(_, child, _)| child));
        let children = children.iter().flatten();
        let ages = children.clone().map(|&child| self.oldest_in_subtree[child]);
        self.oldest_in_subtree[root] = ages.fold(self.oldest[root], usize::min);
        for (axis, cell) in self.row(root).enumerate() {
            let own = if self.has_job(root) {
                self.shapes[cell]
            } else {
                u64::MAX
            };
            let below = children
                .clone()
                .map(|&child| self.least[self.row(child).start + axis]);
            self.least[cell] = below.fold(own, u64::min);
        }
    }

    fn row(&self, place: usize) -> Range<usize> {
        place * self.dimensions..(place + 1) * self.dimensions
    }
}

fn arrange(shapes: &mut [(usize, Vec<u64>)], axes: &[usize], depth: usize) {
    if shapes.len() > 1 {
        let axis = axes[depth % axes.len()];
        let (left, _, right) =
            shapes.select_nth_unstable_by_key(shapes.len() / 2, |(_, shape)| shape[axis]);
        arrange(left, axes, depth + 1);
        arrange(right, axes, depth + 1);
    }
}

fn split(range: Range<usize>) -> Option<(Range<usize>, usize, Range<usize>)> {
    let root = range.start + range.len() / 2;
    (!range.is_empty()).then(|| (range.start..root, root, root + 1..range.end))
}

fn within(shape: &[u64], room: &[u64]) -> bool {
    shape
        .iter()
        .zip(room)
        .all(|(needed, there)| needed <= there)
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn config() -> ProptestConfig {
        let seed = std::env::var("OFFERWHEEL_SEED").map_or(0, |seed| seed.parse().unwrap());
        ProptestConfig {
            rng_seed: RngSeed::Fixed(seed),
            failure_persistence: None,
            ..Default::default()
        }
    }

    proptest! {
        #![proptest_config(config())]

        #[test]
        fn finds_the_job_that_a_scan_finds(
            shapes in vec(vec(0..6u64, 3), 1..40),
            steps in vec((0..40usize, proptest::option::of(0..99usize), vec(0..7u64, 3)), 0..60),
        ) {
            let mut index = FitIndex::new(shapes.iter().cloned().enumerate().collect());
            let mut oldest = vec![None; shapes.len()];
            for (place, job, room) in steps {
                let place = place % shapes.len();
                index.set_oldest(place, job);
                oldest[index.ids()[place]] = job;
                let fitting = (0..shapes.len()).filter(|&id| (0..3).all(|axis| shapes[id][axis] <= room[axis]));
                prop_assert_eq!(index.oldest_within(&room), fitting.filter_map(|id| oldest[id]).min());
            }
        }
    }
}
