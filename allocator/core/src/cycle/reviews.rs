//! Holds that leave agents which do not drain.
//!
//! Without durations there is only the past to go by: a task that has outlasted the latter half of a
//! hold's wait may well never end. As the wait doubles, only those that really never end still do.

use std::time::Duration;

use super::state::Cycle;
use crate::placement::{Availability, Plan, drained};
use crate::spec::RequestIx;
use crate::state::Site;
use crate::value::Time;

const FIRST_REVIEW_SECS: u64 = 60;

/// How far a hold has come through its reviews.
#[derive(Clone, Copy, Debug)]
pub(super) struct Reviews {
    began: Time,
    pub(super) count: u32,
}

impl Reviews {
    pub(super) fn new(began: Time, now: Time) -> Self {
        let periods = now.duration_since(began).as_secs() / FIRST_REVIEW_SECS;
        Self {
            began,
            count: periods.checked_ilog2().map_or(0, |doublings| doublings + 1),
        }
    }

    pub(super) fn next(self) -> Time {
        self.time_of(self.count + 1)
    }

    /// Counting from 1. Number 0 is the beginning of the hold.
    fn time_of(self, review: u32) -> Time {
        let secs = review
            .checked_sub(1)
            .map_or(0, |doublings| FIRST_REVIEW_SECS << doublings);
        self.began + Duration::from_secs(secs)
    }
}

impl Cycle<'_> {
    /// Other slots than the `nearest`, if those wait for an old task and the others do not.
    pub(super) fn avoid_old_tasks(
        &mut self,
        request: RequestIx,
        nearest: &Plan,
        last: &Site,
        reviews: Reviews,
    ) -> Option<Plan> {
        let (state, old) = (self.state(), reviews.time_of(reviews.count.checked_sub(1)?));
        let needs = self.needs(request, nearest);
        let is_free = needs
            .iter()
            .all(|(agent, needed)| self.index().stocks[*agent].free.contains(needed));
        if is_free
            || needs
                .iter()
                .all(|(agent, needed)| drained(self.cluster(), *agent, old).contains(needed))
        {
            return None;
        }
        let mut agents = if reviews.count > last.reviews {
            Vec::from_iter(state.agents.iter().map(|(agent, _)| agent))
        } else {
            let waited_at = last
                .agents
                .iter()
                .filter_map(|&agent| state.agents.slot(agent));
            waited_at
                .chain(needs.iter().map(|&(agent, _)| agent))
                .collect()
        };
        agents.sort_unstable();
        agents.dedup();
        self.plan(request, Availability::Draining(old, &agents))
    }
}
