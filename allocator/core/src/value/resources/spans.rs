use std::ops::Range;

use smallvec::SmallVec;

/// A set of numbers as inclusive spans: sorted, and neither overlapping nor touching.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Spans(SmallVec<[(u64, u64); 1]>);

impl Spans {
    /// Keeps `spans` as given, for [`Self::merged`] to put in order once they are checked.
    pub(super) fn unchecked(spans: impl Iterator<Item = (u64, u64)>) -> Self {
        Self(spans.collect())
    }

    pub(super) fn merged(spans: impl Iterator<Item = (u64, u64)>) -> Self {
        let mut spans: SmallVec<[(u64, u64); 1]> = spans.collect();
        // The stable sort merges runs that are already in order, in linear time.
        spans.sort();
        spans.dedup_by(|next, kept| {
            let touches = next.0 <= kept.1.saturating_add(1);
            if touches {
                kept.1 = kept.1.max(next.1);
            }
            touches
        });
        Self(spans)
    }

    pub(super) fn iter(&self) -> impl ExactSizeIterator<Item = (u64, u64)> + Clone {
        self.0.iter().copied()
    }

    pub(super) fn count(&self) -> u64 {
        self.iter().fold(0, |sum, (first, last)| {
            sum.saturating_add(last.saturating_sub(first))
                .saturating_add(1)
        })
    }

    pub(super) fn contains(&self, other: &Self) -> bool {
        let mut own = self.0[self.near(other)].iter().peekable();
        other.iter().all(|(first, last)| {
            while own.next_if(|span| span.1 < first).is_some() {}
            own.peek()
                .is_some_and(|span| span.0 <= first && last <= span.1)
        })
    }

    pub(super) fn subtract(&mut self, other: &Self) {
        let near = self.near(other);
        let at = near.start;
        let rest = Self(self.0.drain(near).collect()).without(other);
        self.0.insert_from_slice(at, &rest.0);
    }

    pub(super) fn without(&self, other: &Self) -> Self {
        let mut rest = SmallVec::new();
        let mut holes = other.iter().peekable();
        'spans: for (mut first, last) in self.iter() {
            while let Some(&(from, to)) = holes.peek().filter(|hole| hole.0 <= last) {
                if from > first {
                    rest.push((first, from - 1));
                }
                if to >= last {
                    continue 'spans;
                }
                first = first.max(to + 1);
                holes.next();
            }
            rest.push((first, last));
        }
        Self(rest)
    }

    /// The positions of the spans that overlap the stretch from `other`'s lowest number to its
    /// highest.
    fn near(&self, other: &Self) -> Range<usize> {
        let (Some(lowest), Some(highest)) = (other.0.first(), other.0.last()) else {
            return 0..0;
        };
        let start = self.0.partition_point(|span| span.1 < lowest.0);
        start..self.0.partition_point(|span| span.0 <= highest.1)
    }
}
