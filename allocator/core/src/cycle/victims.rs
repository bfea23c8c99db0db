//! A pinned hold is a booking for the moment when the tasks that are ending have gone.

use smallvec::SmallVec;

use super::state::Cycle;
use crate::index::Rank;
use crate::placement::{Place, Plan, Sweep, by_name};
use crate::spec::RequestIx;
use crate::state::Hold;
use crate::value::{TaskId, When};

impl Cycle<'_> {
    /// Starts each batch that has room, and books those that will have. Returns false if none is left.
    pub(super) fn serve_pinned(&mut self, hold: &Hold, victims: &[TaskId]) -> bool {
        let state = self.state();
        let now = self.index().now;
        let request = hold.request;
        let mut booking = hold.booking.clone();
        let pins = self.cluster().places_of(&booking);
        let is_waiting = self.waits_for_absent(hold, &pins, &mut booking);
        let is_served = state.frameworks.is_served(state.requests[request].member);
        if !is_served && !is_waiting {
            return false;
        }
        booking.start = Some(now);
        booking.promise = now;

        let running = victims.iter().filter_map(|id| state.tasks.slot(id.0));
        let running = running.filter(|&task| self.cluster().runs(task));
        let running = Vec::from_iter(running.map(|task| &state.tasks[task]));
        // The advice left headroom. A victim may since have taken some back on a claim of its own, as
        // it could have after the start. So once the victims are gone, only limits count.
        let is_owed =
            !victims.is_empty() && running.iter().all(|it| state.is_about_to_end(it, now));
        let given_up = running
            .iter()
            .filter_map(|it| Some(it.details.ending_since? + state.config.ending_timeout?));
        given_up
            .filter(|&time| now < time)
            .for_each(|time| self.holds_mut().review_by(time));

        let mut from = Rank::FIRST;
        while is_served && let Some(rank) = self.next_more_urgent(hold, from) {
            let (planner, index) = self.searching();
            let plan = planner.start_on(index, rank.request(), &pins);
            let Some(plan) = plan.filter(|_| !planner.fits_elsewhere(index, rank.request(), &pins))
            else {
                break;
            };
            // The victims were named for the pinned tasks. Other tasks may have the room only if
            // they may preempt, and need some of each of those resources and no more. Otherwise it
            // could be reclaimed from them in turn.
            let owed = self.cluster().needs(request, &pins);
            let needed = self.cluster().needs(rank.request(), &plan);
            if state.requests[rank.request()].spec.may_preempt
                && owed.contains(&needed)
                && owed.iter().all(|it| needed.size_of(it.key()) > 0)
            {
                self.fill(rank.request(), &plan, hold);
            }

            from = rank.next();
        }

        let mut booked = Plan::new();
        let mut may_move = true;
        for batch in self.batches(request, &pins) {
            let mut parts = 0..state.requests[request].spec.parts.len();
            let is_gang_waiting = parts.any(|it| self.index().missing(state, request, it) > 0);
            let is_next = is_served && self.cluster().is_batch(request, &batch);
            let (planner, index) = self.searching();
            let mut terms = planner.terms(index, request);
            if is_owed {
                terms.waive_headroom(running.is_empty());
            }
            let own = planner.first_opening_at(index, &terms, &batch);
            let start = own.as_ref().map_or(When::Never, |own| own.start);
            let mut at_once = own.filter(|_| is_next && start == When::Now);
            if at_once.is_none() && is_next && may_move {
                at_once = planner.sooner_opening(index, &terms, &batch, Sweep::Free, start);
                may_move = at_once.is_some();
            }
            if let Some(opening) = at_once {
                self.fill(request, &opening.plan, hold);
            } else if is_waiting || (start <= When::At(now) && state.tasks.any_ending()) {
                self.withhold(request, &batch, &booking, hold);
                booked.extend(batch);
            } else if is_gang_waiting && booked.is_empty() {
                // The other pins are of no use without the gang.
                return false;
            }
        }
        let stands = !booked.is_empty();
        if stands {
            self.record(request, hold, &by_name(state, &booked), booking);
        }
        stands
    }

    /// Divides `pins` into batches. The tasks that must start together come first, if there are
    /// enough pins for them. Each other task that the request wants is a batch of its own.
    fn batches(&self, request: RequestIx, pins: &[Place]) -> Vec<Plan> {
        let state = self.state();
        let index = self.index();
        let parts = 0..state.requests[request].spec.parts.len();
        let mut missing = SmallVec::<[_; 4]>::from_iter(
            parts.clone().map(|it| index.missing(state, request, it)),
        );
        let mut wanted =
            SmallVec::<[_; 4]>::from_iter(parts.map(|it| index.wanted(state, request, it)));
        let mut gang = Plan::new();
        let mut others = Vec::new();
        for &pin in pins {
            let part = usize::from(pin.part);
            let useful = pin.count.min(wanted[part]);
            let count = useful.min(missing[part]);
            wanted[part] -= useful;
            missing[part] -= count;
            gang.extend((count > 0).then_some(Place { count, ..pin }));
            others.extend((count..useful).map(|_| Plan::from_buf([Place { count: 1, ..pin }])));
        }
        if missing.iter().any(|&count| count > 0) {
            return Vec::new();
        }
        let gang = (!gang.is_empty()).then(|| by_name(state, &gang));
        gang.into_iter().chain(others).collect()
    }
}
