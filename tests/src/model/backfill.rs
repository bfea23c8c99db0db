//! Tasks that use what is booked, and end in time.

use offerwheel::BackfillOrder;

use super::batch::Batch;
use super::offers::Pass;
use super::packing::Search;
use super::placing::Slot;
use super::state::{Model, Request};
use super::turns::Progress;

impl Model {
    /// Where a batch would go as backfill.
    pub(super) fn plan_backfill(&self, batch: &Batch, progress: &Progress) -> Option<Vec<Slot>> {
        if batch.request.spec.duration.is_none() || self.bookings.is_empty() {
            return None;
        }
        let (ledger, role) = (self.ledger_until(self.end_of(batch)), &batch.request.member.role);
        let has_claim = batch.firm().keys().any(|name| ledger.claim(role, name) > 0);
        if !batch.is_within(|name| ledger.room(role, name)) || (progress.pass == Pass::First && !has_claim) {
            return None;
        }
        let spares_guarantees = batch.is_within(|name| match progress.pass {
            Pass::First => ledger.reach(role, name),
            Pass::Second => ledger.surplus(name),
        });
        if !self.fits_what_is_set_aside(batch) {
            return self.place_in_order(batch, spares_guarantees, progress);
        }
        let order = self.agent_order(progress);
        let others = order.iter().map(String::as_str).filter(|agent| self.set_aside(agent).is_empty());
        let mut agents = Vec::from_iter(self.agents_with_set_aside().chain(others));
        agents.retain(|agent| spares_guarantees || self.is_tainted(agent));
        self.backfill_search(batch).place(&agents)
    }

    /// The step of `BackfillOrder::Shortest`, if it is due.
    pub(super) fn backfill_shortest(&mut self, progress: &mut Progress) {
        let is_due = std::mem::replace(&mut progress.bookings_seen, self.bookings.len()) < self.bookings.len();
        if !is_due || self.settings.backfill_order != BackfillOrder::Shortest {
            return;
        }
        let mut queue: Vec<Request> = self.requests.clone();
        queue.retain(|request| request.spec.duration.is_some() && self.is_served(&request.member));
        queue.sort_by_key(|request| request.spec.duration);
        for request in queue {
            while self.wants(&request) > 0 && !self.is_holding(&request) {
                let batch = self.batch(&request);
                let takes_part = self.fits_what_is_set_aside(&batch);
                let Some(slots) = self.plan_backfill(&batch, progress).filter(|_| takes_part) else {
                    break;
                };
                self.fill(&batch, &slots);
                self.note(true, "shortest_first");
                self.judge_after(&request.member, progress);
            }
        }
    }

    pub(super) fn end_of(&self, batch: &Batch) -> super::time::Moment {
        self.at_once().after(batch.request.spec.duration)
    }

    pub(super) fn fits_what_is_set_aside(&self, batch: &Batch) -> bool {
        let search = self.backfill_search(batch);
        self.agents_with_set_aside()
            .any(|agent| batch.lots.iter().any(|lot| search.places(lot.part, agent) > 0))
    }

    fn backfill_search<'a>(&'a self, batch: &'a Batch) -> Search<'a> {
        self.search_from(batch, self.at_once())
    }

    fn agents_with_set_aside(&self) -> impl Iterator<Item = &str> {
        let agents = self.agents.keys().map(String::as_str);
        agents.filter(|agent| !self.set_aside(agent).is_empty())
    }
}
