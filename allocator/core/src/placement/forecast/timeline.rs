//! What one agent is expected to have free, from now on.

use std::borrow::Cow;

use super::Ending;
use crate::value::{Lot, When};

/// Stretches of time in order, each with what is free during it. The first begins now.
#[derive(Debug)]
pub(crate) struct Timeline(Vec<Stretch>);

#[derive(Debug)]
struct Stretch {
    from: When,
    free: Lot,
    /// Whether a booking starts here. What is free falls at no other point.
    falls: bool,
}

impl Timeline {
    /// Builds the timeline from what is `free` now. `excess` is what the tasks hold beyond the
    /// agent's total, which the first endings pay off.
    pub(super) fn new(mut free: Lot, endings: &mut [Ending], excess: Option<&Lot>) -> Self {
        endings.sort_unstable_by_key(|ending| ending.time);
        let mut owed = excess.cloned().unwrap_or_default();
        let step = |from, free: &Lot| Stretch {
            from,
            free: free.clone(),
            falls: false,
        };
        let mut steps = Vec::with_capacity(endings.len().min(16) + 3);
        steps.push(step(When::Now, &free));
        for together in endings.chunk_by(|a, b| a.time == b.time) {
            for Ending { lot, .. } in together {
                if owed.is_empty() {
                    free.add(lot);
                } else {
                    free.add(&lot.saturating_sub(&owed));
                    owed.subtract(lot);
                }
            }
            steps.push(step(When::At(together[0].time), &free));
        }
        Self(steps)
    }

    /// What is free at present.
    pub(crate) fn now(&self) -> &Lot {
        &self.0[0].free
    }

    /// Takes `lot` away from `start` up to `end`.
    pub(super) fn take(&mut self, lot: &Lot, start: When, end: When) {
        let first = self.split_at(start);
        let last = self.split_at(end);
        self.0[first].falls = true;
        for step in &mut self.0[first..last] {
            step.free.subtract(lot);
        }
    }

    /// The position of the stretch that begins at `moment`. One is added if there is none.
    pub(super) fn split_at(&mut self, moment: When) -> usize {
        let at = self.step_at(moment);
        if self.0[at].from == moment {
            return at;
        }
        let step = Stretch {
            from: moment,
            free: self.0[at].free.clone(),
            falls: false,
        };
        self.0.insert(at + 1, step);
        at + 1
    }

    /// The moments after `moment` at which anything changes.
    pub(crate) fn moments_after(&self, moment: When) -> impl Iterator<Item = When> {
        self.0[self.step_at(moment) + 1..]
            .iter()
            .map(|step| step.from)
    }

    /// The moments at which a booking starts, each with what is free from then.
    pub(crate) fn falls(&self) -> impl Iterator<Item = (When, &Lot)> {
        let later = self.0[1..].iter().filter(|step| step.falls);
        later.map(|step| (step.from, &step.free))
    }

    /// What is free at `start`, and after each fall before `end`.
    #[inline]
    pub(crate) fn stretch(&self, start: When, end: When) -> impl Iterator<Item = &Lot> {
        let at = self.step_at(start);
        let later = self.0[at + 1..]
            .iter()
            .take_while(move |step| step.from < end);
        let steps = std::iter::once(&self.0[at]).chain(later.filter(|step| step.falls));
        steps.map(|step| &step.free)
    }

    /// What is free from `start` up to `end`.
    pub(crate) fn free_throughout(&self, start: When, end: When) -> Cow<'_, Lot> {
        let least = self
            .stretch(start, end)
            .map(Cow::Borrowed)
            .reduce(|free, left| match free.contains(&left) {
                true => left,
                false => Cow::Owned(free.intersection(&left)),
            });
        least.unwrap_or_default()
    }

    /// Like [`free_throughout`](Self::free_throughout), but gives up early if a stretch on the way
    /// is not `hopeful`.
    #[inline]
    pub(crate) fn free_if(
        &self,
        start: When,
        end: When,
        hopeful: impl Fn(&Lot) -> bool,
    ) -> Option<Cow<'_, Lot>> {
        (self.stretch(start, end).all(hopeful)).then(|| self.free_throughout(start, end))
    }

    #[inline]
    fn step_at(&self, moment: When) -> usize {
        self.0.partition_point(|step| step.from <= moment) - 1
    }
}
