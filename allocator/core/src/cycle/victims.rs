//! A pinned hold is a booking for the moment when the tasks that are ending have gone.

use super::state::Cycle;
use crate::index::Rank;
use crate::placement::{Plan, by_name};
use crate::state::Hold;
use crate::value::{TaskId, When};

impl Cycle<'_> {
    /// Starts what can start, and books the other pins. Returns false if none is left that will have room.
    pub(super) fn serve_pinned(&mut self, hold: &Hold, victims: &[TaskId]) -> bool {
        let state = self.state();
        let now = self.index().now;
        let mut booking = hold.booking.clone();
        let mut pins = self.cluster().places_of(&booking);
        let is_waiting = self.waits_for_absent(hold, &pins, &mut booking);
        let is_served = (state.frameworks).is_served(state.requests[hold.request].member);
        if !is_served && !is_waiting {
            return false;
        }

        // The advice left headroom. A victim may since have taken some back on a claim of its own, as
        // it could have after the start. So once the victims are gone, only limits count.
        let running = victims.iter().filter_map(|id| state.tasks.slot(id.0));
        let running = Vec::from_iter(running.filter(|&task| self.cluster().runs(task)));
        let will_go = |&task: &_| state.is_about_to_end(&state.tasks[task], now);
        let is_owed = !victims.is_empty() && running.iter().all(will_go);
        if is_served {
            self.start_on_pins(hold, &mut pins, is_owed && running.is_empty());
        }
        if !self.index().queues.is_queued(hold.request) {
            return false;
        }
        if !is_waiting {
            let (planner, index) = self.searching();
            let mut terms = planner.terms(index, hold.request);
            if is_owed {
                terms.waive_headroom();
            }
            let coming = planner.pins_with_room(index, &terms, &pins, When::At(now));
            match coming.filter(|_| state.tasks.any_ending()) {
                Some(coming) => pins = coming,
                None => return false,
            }
        }

        let since = (running.iter().filter(|task| will_go(task)))
            .filter_map(|&task| state.tasks[task].details.ending_since);
        if let Some((since, timeout)) = since.min().zip(state.config.ending_timeout) {
            self.holds_mut().review_by(since + timeout);
        }
        booking.promise = now;
        self.book(hold.request, hold, (now, &by_name(state, &pins)), booking);
        true
    }

    /// Starts batch after batch, and takes their places off `pins`. More urgent requests go first.
    fn start_on_pins(&mut self, hold: &Hold, pins: &mut Plan, is_owed: bool) {
        let mut from = Rank::FIRST;
        while let Some(rank) = self.next_more_urgent(hold, from) {
            let (planner, index) = self.searching();
            let terms = planner.terms(index, rank.request());
            let plan = planner.start_in_room_of(index, &terms, (hold.request, pins));
            match plan.filter(|_| !planner.fits_elsewhere(index, rank.request(), &hold.booking)) {
                Some(plan) => self.fill(rank.request(), &plan, hold),
                None => break,
            }
            from = rank.next();
        }

        // One pin at a time is quickest where there are thousands, each for a task by itself.
        let is_gang = self.state().requests[hold.request].spec.is_gang();
        let mut left = Plan::new();
        for some in pins.chunks(if is_gang { usize::MAX } else { 1 }) {
            let mut some = Plan::from_slice(some);
            while !some.is_empty() && self.start_batch(hold, &mut some, is_owed) {}
            left.append(&mut some);
        }
        *pins = left;
    }

    /// Starts the next batch on `pins`, or on places that have come free sooner.
    fn start_batch(&mut self, hold: &Hold, pins: &mut Plan, is_owed: bool) -> bool {
        let request = hold.request;
        if !self.index().queues.is_queued(request) {
            return false;
        }
        let (planner, index) = self.searching();
        let mut terms = planner.terms(index, request);
        if is_owed {
            terms.waive_headroom();
        }
        let Some(plan) = planner.start_on_pins(index, &terms, pins) else {
            return false;
        };
        self.fill(request, &plan, hold);
        for place in plan {
            // A place elsewhere stands in for any pin of its part.
            let mut left = place.count;
            for is_stand_in in [false, true] {
                let same = pins.iter_mut().rev().filter(|pin| pin.part == place.part);
                for pin in same.filter(|pin| is_stand_in || pin.agent == place.agent) {
                    let taken = left.min(pin.count);
                    pin.count -= taken;
                    left -= taken;
                }
            }
        }
        pins.retain(|pin| pin.count > 0);
        true
    }
}
