//! Running a cycle, and putting what it has decided on record.

use super::Cluster;
use crate::cycle::{Cycle, HoldChange, Outcome};

use crate::value::Time;

impl Cluster {
    #[inline]
    pub(crate) fn allocate(&mut self, now: Time) {
        self.start_cycle(now);
        if self.state.unsettled && !self.state.is_recovering() {
            self.run_cycle();
        }
    }

    #[inline(never)]
    fn run_cycle(&mut self) {
        let mut cycle = Cycle::open(&self.state, &mut self.index, self.state.counters.cycles);
        cycle.run_passes();
        let outcome = cycle.close();
        self.record(outcome);
        self.make_inverse_offers();
    }

    /// The cycle has told the index already.
    fn record(&mut self, outcome: Outcome) {
        for change in outcome.holds {
            match change {
                HoldChange::Began(request) => self.start_hold(request, None),
                HoldChange::Ended(request) => drop(self.end_hold(request)),
                HoldChange::Moved(request, site) => {
                    if let Some(hold) = self.state.holds.get_mut(request) {
                        hold.site = site;
                    }
                }
                HoldChange::Repinned(request, pins) => {
                    if let Some(hold) = self.state.holds.get_mut(request) {
                        hold.pins = Some(pins);
                    }
                }
            }
        }

        let state = &mut self.state;

        for draft in outcome.drafts {
            state.frameworks.grant(draft.member, draft.grants);
            let offer = state.offers.insert(
                draft.agent,
                draft.member,
                draft.resources,
                draft.fills,
                state.now,
            );
            state
                .offers
                .set_timeout(&mut state.timers, offer, state.config.offer_timeout);
            if !state.maintenance.is_unused() {
                state.maintenance.recheck(draft.agent);
            }
            state.counters.offers += 1;
        }
        state.unsettled = outcome.goes_on;
        state.next_review = outcome.next_review;
        state.counters.agents_visited += outcome.agents_visited;
        state.counters.subscriptions_visited += outcome.subscriptions_visited;
    }
}
