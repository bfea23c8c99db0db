//! A cycle in its three steps: expire, decide and apply.

use super::Cluster;
use crate::cycle::{Cycle, Decision, HoldChange};
use crate::spec::RequestIx;
use crate::state::State;
use crate::value::Time;

impl Cluster {
    /// Runs a cycle. `observe` sees the decision before it is applied, and is not called if the
    /// cycle has nothing to do.
    #[inline]
    pub(crate) fn allocate(&mut self, now: Time, observe: impl FnOnce(&State, &Decision)) {
        self.expire(now);
        if self.state.unsettled && !self.state.is_recovering() {
            let decision = self.decide();
            observe(&self.state, &decision);
            self.apply(decision);
            self.make_inverse_offers();
        }
    }

    #[inline(never)]
    fn decide(&mut self) -> Decision {
        let mut cycle = Cycle::open(&self.state, &mut self.index, self.state.counters.cycles);
        cycle.run_passes();
        cycle.close()
    }

    /// Records a decision in the facts. The index already counts its offers.
    pub(super) fn apply(&mut self, decision: Decision) {
        self.state.holds.forget_changes();
        for (request, change) in decision.holds {
            self.change_hold(request, change);
        }
        let state = &mut self.state;
        for draft in decision.drafts {
            debug_assert!(!draft.lot.is_empty(), "an offer has something in it");
            state.frameworks.grant(draft.member, draft.grants);
            for fill in draft.fills() {
                state.requests.note_filled(fill.handle.slot, state.now);
            }
            let offer =
                state
                    .offers
                    .insert(draft.agent, draft.member, draft.lot, draft.fills, state.now);
            if let timeout @ Some(_) = state.config.offer_timeout.get() {
                state.offers.set_timeout(&mut state.timers, offer, timeout);
            }
            if !state.maintenance.is_unused() {
                state.maintenance.recheck(draft.agent);
            }
            state.counters.offers += 1;
        }
        state.unsettled = decision.goes_on;
        state.next_review = decision.next_review;
        state.counters.agents_visited += decision.agents_visited;
        state.counters.subscriptions_visited += decision.subscriptions_visited;
    }

    fn change_hold(&mut self, request: RequestIx, change: HoldChange) {
        match change {
            HoldChange::Began => {
                self.end_hold(request);
                self.start_hold(self.state.new_hold(request, self.state.now));
            }
            HoldChange::TookOver(from) => {
                self.end_hold(request);
                let state = &mut self.state;
                if let Some(hold) = state.holds.pass(from, request) {
                    hold.set_timeout(&mut state.timers, state.config.hold_timeout);
                }
            }
            HoldChange::Booked(booking) => {
                let Some(hold) = self.state.holds.get_mut(request) else {
                    return;
                };
                let is_moved = hold.booking.places != booking.places;
                let old = std::mem::replace(&mut hold.booking, booking);
                if is_moved {
                    self.note_vacated(&old);
                }
            }
            HoldChange::Ended => drop(self.end_hold(request)),
        }
    }
}
