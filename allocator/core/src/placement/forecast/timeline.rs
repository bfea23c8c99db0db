//! What one agent is expected to have free, from now on.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::{Claim, Ending};
use crate::value::{Resources, When};

#[derive(Debug)]
pub(in crate::placement) struct Timeline {
    /// What is free from each moment until the next. The first is now.
    steps: Vec<(When, Resources)>,
    /// The steps at which a booking starts. At the others, nothing falls.
    falls: SmallVec<[usize; 2]>,
}

/// In the order in which those of one moment happen.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    TasksEnd,
    BookingEnds,
    BookingStarts,
}

impl Timeline {
    /// `excess` is what the tasks hold beyond the agent's total.
    pub(super) fn new(
        free: Resources,
        endings: impl Iterator<Item = Ending>,
        excess: Option<&Resources>,
        claims: &[Claim],
    ) -> Self {
        let mut events = Vec::from_iter(
            endings.map(|ending| (When::At(ending.time), Event::TasksEnd, ending.resources)),
        );
        let mut owed = excess.cloned().unwrap_or_default();
        for Claim {
            resources,
            start,
            end,
            ..
        } in claims
        {
            if *start == When::Never {
                owed.add(resources);
            }
            events.push((*start, Event::BookingStarts, resources.clone()));
            events.push((*end, Event::BookingEnds, resources.clone()));
        }
        events.retain(|(when, ..)| *when != When::Never);
        events.sort_unstable_by(|a, b| (a.0, &a.1).cmp(&(b.0, &b.1)));

        let mut timeline = Self {
            steps: Vec::with_capacity(events.len() + 3),
            falls: SmallVec::new(),
        };
        timeline.steps.push((When::Now, free.clone()));
        let (mut unused, mut booked) = (free, Resources::new());
        for events in events.chunk_by(|a, b| a.0 == b.0) {
            for (_, event, resources) in events {
                match event {
                    Event::TasksEnd if owed.is_empty() => unused.add(resources),
                    Event::TasksEnd => {
                        unused.add(&resources.saturating_sub(&owed));
                        owed.subtract(resources);
                    }
                    Event::BookingEnds => booked.subtract(resources),
                    Event::BookingStarts => {
                        booked.add(resources);
                        timeline.falls.push(timeline.steps.len());
                    }
                }
            }
            timeline
                .steps
                .push((events[0].0, unused.saturating_sub(&booked)));
        }
        timeline
    }

    /// Follows a booking, as if it had been among the claims.
    pub(super) fn book(&mut self, booking: &Claim) {
        let first = self.split_at(booking.start);
        let last = match booking.end {
            When::Never => self.steps.len(),
            end => self.split_at(end),
        };
        for (_, free) in &mut self.steps[first..last] {
            free.subtract(&booking.resources);
        }
        (self.falls).insert(self.falls.partition_point(|&at| at < first), first);
    }

    /// The step that begins at `moment`, which is added if there is none.
    fn split_at(&mut self, moment: When) -> usize {
        let at = self.steps.partition_point(|&(when, _)| when <= moment);
        let (before, free) = &self.steps[at - 1];
        if *before == moment {
            return at - 1;
        }
        self.steps.insert(at, (moment, free.clone()));
        self.falls
            .iter_mut()
            .for_each(|fall| *fall += usize::from(*fall >= at));
        at
    }

    /// The moments at which anything changes, in order.
    pub(in crate::placement) fn moments(&self) -> impl Iterator<Item = When> {
        self.steps.iter().map(|&(when, _)| when)
    }

    /// The first moment at which what is free `is_enough`, for however short a time.
    pub(in crate::placement) fn first_moment(
        &self,
        is_enough: impl Fn(&Resources) -> bool,
    ) -> When {
        let first = self.steps.iter().find(|(_, free)| is_enough(free));
        first.map_or(When::Never, |&(when, _)| when)
    }

    /// What is free from `start` up to `end`.
    pub(in crate::placement) fn free_throughout(
        &self,
        start: When,
        end: When,
    ) -> Cow<'_, Resources> {
        let first = self.steps.partition_point(|&(when, _)| when <= start) - 1;
        let mut free = Cow::Borrowed(&self.steps[first].1);
        let falls = self
            .falls
            .iter()
            .filter(|&&at| at > first)
            .map(|&at| &self.steps[at]);
        for (_, left) in falls.take_while(|&&(when, _)| when < end) {
            if free.contains(left) {
                free = Cow::Borrowed(left);
            } else if !left.contains(&free) {
                free = Cow::Owned(free.intersection(left));
            }
        }
        free
    }
}
