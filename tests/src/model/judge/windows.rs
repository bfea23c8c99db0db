//! What a booked window can count on, and what calls between cycles must leave to a booking.

use std::collections::BTreeSet;

use offerwheel::limits::MAX_DURATION;

use super::Cycle;
use crate::call::Call;
use crate::model::holds::Hold;
use crate::model::state::{Model, Request};
use crate::model::{Verdict, ensure};

impl Cycle {
    /// An early request that says `hold` books the first start there is, whatever the fair order.
    pub(super) fn window_is_booked(&self, request: &Request) -> Verdict {
        let start = &self.start;
        if let Some(hold) = self.end.hold(request) {
            return self.booking_is_soonest(request, hold);
        }
        let is_due = request.spec.hold == Some(true)
            && start.recovery.is_none()
            && start.has_a_future(request)
            && self.end.has_a_future(request);
        ensure(!is_due, "a window is not booked")
    }

    /// A window has its room even if the tasks that the passes have let in without a duration never end.
    pub(super) fn window_is_kept_clear(&self, request: &Request, hold: &Hold) -> Verdict<bool> {
        let is_window = request.is_early
            || (self.start.has_window(request)
                && self.end.is_window(hold)
                && !self.is_filled(request));
        let Some(time) = hold
            .start
            .filter(|_| is_window && !self.end.misses_someone(request, hold))
        else {
            return Ok(false);
        };
        let mut end = self.end.clone();
        let offers = end
            .offers
            .iter_mut()
            .filter(|offer| offer.cycle == self.end.cycles);
        for ((id, _), fill) in offers.flat_map(|offer| &mut offer.fills) {
            if self.holders.iter().all(|holder| holder.id != *id) {
                fill.duration.get_or_insert(MAX_DURATION);
            }
        }
        end.has_room_for(&end.batch(request), &hold.agents, time)
            .map_err(|why| format!("a guess lets a task into a window: {why}"))?;
        Ok(true)
    }

    /// What this cycle would have given or booked for each standing hold is still there `after` a
    /// call that came before it, and took what was not on offer.
    pub(crate) fn bookings_survive(&self, call: &Call, after: &Model) -> Verdict {
        let start = &self.start;
        let mut after = after.clone();
        after.begin_cycle(start.now);
        for request in self.holders.iter().filter(|it| it.alternative.is_none()) {
            let stands =
                |hold| start.must_stand(request, hold) && !start.misses_someone(request, hold);
            let may_pass = start.requests.iter().any(|it| request.yields_to(it));
            if !start.hold(request).is_some_and(stands) || may_pass || start.is_recovering() {
                continue;
            }
            // An accept may have counted against the request.
            if after
                .request(request.id)
                .is_none_or(|it| after.wants(it) < start.wants(request))
            {
                continue;
            }
            let grants = self.grants.iter().filter(|grant| grant.is_for(request));
            let filled = BTreeSet::from_iter(
                grants
                    .flat_map(|it| &it.slots)
                    .map(|slot| slot.agent.clone()),
            );
            let (agents, time) = match self.end.hold(request) {
                _ if !filled.is_empty() => (&filled, start.now),
                Some(Hold {
                    agents,
                    start: Some(time),
                    ..
                }) => (agents, *time),
                _ => continue,
            };
            let batch = start.batch(request);
            if start.has_room_for(&batch, agents, time).is_err() {
                continue;
            }
            if let Call::Resize(..) = call {
                // It may have found other agents only because a filter is due to end.
                if !start
                    .hold(request)
                    .is_some_and(|hold| agents.is_subset(&hold.agents))
                {
                    continue;
                }
                after
                    .has_room_for(&batch, agents, time)
                    .map_err(|why| format!("a task has grown into a booking: {why}"))?;
            } else if start.offers.iter().all(|offer| offer.pooled.is_empty()) {
                // Tasks may outlast what their offers led to expect, so only the unoffered can be judged.
                let left = after.expected_at(time).pool_left();
                ensure(
                    batch
                        .pooled()
                        .iter()
                        .all(|(name, needed)| *needed <= left[name]),
                    "an accept has taken what a hold has booked of the pool",
                )?;
            }
        }
        Ok(())
    }
}
