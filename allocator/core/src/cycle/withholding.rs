//! The one way in which a booking keeps things from others: what is free now and needed at its start
//! is set aside, and quota is capped at what will be left then. Both end with the cycle.

use super::state::Cycle;
use crate::index::{Amounts, Change};
use crate::placement::Plan;
use crate::spec::RequestIx;
use crate::state::{Booking, Hold};
use crate::store::SlotSet;
use crate::value::{AgentIx, Lot, When};

/// The holds that stand at some point of a cycle, and what is set aside for them.
#[derive(Debug, Default)]
pub(crate) struct Keeping {
    pub(crate) holders: SlotSet<RequestIx>,
    pub(crate) kept: Vec<Kept>,
}

#[derive(Clone, Debug)]
pub(crate) struct Kept {
    pub(crate) request: RequestIx,
    pub(crate) agent: AgentIx,
    pub(crate) lot: Lot,
}

impl Cycle<'_> {
    /// Sets aside what the booking needs. `request` may be an heir or another alternative of the
    /// one that has had the `hold`.
    pub(super) fn withhold(
        &mut self,
        request: RequestIx,
        plan: &Plan,
        booking: &Booking,
        hold: &Hold,
    ) {
        let (planner, index) = self.searching();
        let claimed = planner.claim(index, request, plan, booking, hold);
        let mut out_of_supply = Amounts::default();
        let from = match hold.victims {
            Some(_) => When::Now,
            None => When::At(claimed.from),
        };
        for &(agent, _) in &claimed.needs {
            let free = self.index().stocks[agent].free.clone();
            let set_aside = self.set_aside(agent, &free, from, When::At(claimed.until));
            if !set_aside.is_empty() && !self.index().stocks[agent].is_tainted {
                out_of_supply += &self.index().catalog.tally(&set_aside.resources).firm;
            }
        }
        let (planner, index) = self.searching();
        planner.keep_quota(index, claimed, &out_of_supply);
        self.follow_booking();
    }

    /// Lets `offer` draw on what is set aside on `agent`. What is free for everyone else does not
    /// rise.
    pub(super) fn with_set_aside(&mut self, agent: AgentIx, offer: impl FnOnce(&mut Self)) {
        let free = self.index().stocks[agent].free.clone();
        self.put_back(agent);
        offer(self);
        self.set_aside(agent, &free, When::Now, When::Never);
    }

    /// Which hold keeps what. On each agent, the oldest booking gets first what it needs of what is
    /// set aside.
    pub(crate) fn keeping(&self) -> Keeping {
        let mut kept = Vec::new();
        for (agent, set_aside, claims) in self.forecast().all_set_aside() {
            let mut left = set_aside.clone();
            for claim in claims {
                let lot = left.intersection(&claim.lot);
                left.subtract(&lot);
                let request = claim.request;
                kept.extend((!lot.is_empty()).then_some(Kept {
                    request,
                    agent,
                    lot,
                }));
            }
        }
        Keeping {
            holders: self.holds().requests.clone(),
            kept,
        }
    }

    pub(super) fn put_all_back(&mut self) {
        for agent in Vec::from_iter(self.forecast().all_set_aside().map(|(agent, ..)| agent)) {
            self.put_back(agent);
        }
        self.ledger_mut().lift_caps();
    }

    /// Sets aside enough that no more than `most` is left free, and only what stays free from
    /// `start` to `end`. Returns what it set aside.
    fn set_aside(&mut self, agent: AgentIx, most: &Lot, start: When, end: When) -> Lot {
        let free = &self.index().stocks[agent].free;
        let stretch = self.forecast().timeline(agent).stretch(start, end);
        let mut left = stretch.fold(free.intersection(most), |left, then| {
            left.intersection(then)
        });
        // A device that is kept whole takes more with it than the plain amounts show.
        if let Some(devices) = self.state().agents[agent].devices() {
            let beyond = devices.without_devices(&left.resources, &left.devices);
            left.resources.subtract(&beyond);
        }
        if left.contains(free) {
            return Lot::EMPTY;
        }
        let lot = free.saturating_sub(&left);
        if !lot.is_empty() {
            let is_new_loan = self.searching().0.forecast.set_aside(agent, &lot);
            self.tell(Change::SetAside {
                agent,
                lot: &lot,
                is_new_loan,
            });
        }
        lot
    }

    fn put_back(&mut self, agent: AgentIx) {
        if let Some(lot) = &self.searching().0.forecast.take_set_aside(agent) {
            self.tell(Change::PutBack { agent, lot });
        }
    }
}
