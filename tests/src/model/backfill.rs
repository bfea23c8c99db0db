//! Tasks that use what is booked, and end in time.

use std::collections::BTreeSet;

use offerwheel::BackfillOrder;

use super::batch::Batch;
use super::offers::Pass;
use super::placing::Slot;
use super::scene::Scene;
use super::state::{Model, Request};
use super::time::Moment;
use super::turns::Progress;

impl Model {
    /// Where a batch would go as backfill.
    pub(super) fn plan_backfill(
        &self,
        batch: &Batch,
        scene: &Scene<'_>,
        pass: Pass,
    ) -> Option<Vec<Slot>> {
        let spares_guarantees = self.quota_for_backfill(batch, pass)?;
        (self.plan_on_booked(batch, spares_guarantees, &scene.order))
            .or_else(|| scene.place_in_order(batch, spares_guarantees))
    }

    /// The step of `BackfillOrder::Shortest`. False means that it was not due.
    pub(super) fn backfill_shortest(&mut self, progress: &mut Progress) -> bool {
        let is_due = std::mem::replace(&mut progress.bookings_seen, self.bookings.len())
            < self.bookings.len();
        if !is_due || self.settings.backfill_order != BackfillOrder::Shortest {
            return false;
        }
        let mut queue: Vec<Request> = self.requests.clone();
        queue.retain(|request| request.spec.duration.is_some() && self.is_served(&request.member));
        queue.sort_by_key(|request| request.spec.duration);
        for request in queue {
            while self.wants(&request) > 0 {
                let batch = self.batch(&request);
                let slots = (self.quota_for_backfill(&batch, progress.pass)).and_then(|spares| {
                    self.plan_on_booked(&batch, spares, &self.agent_order(progress))
                });
                let Some(slots) = slots else {
                    break;
                };
                self.fill(&batch, &slots);
                self.note(true, "shortest_first");
                self.judge_after(&request.member, progress);
            }
        }
        true
    }

    pub(super) fn end_of(&self, batch: &Batch) -> Moment {
        self.at_once().after(batch.request.spec.duration)
    }

    /// Where a batch would go, if one of its tasks fits a booked agent.
    fn plan_on_booked(
        &self,
        batch: &Batch,
        spares_guarantees: bool,
        order: &[String],
    ) -> Option<Vec<Slot>> {
        let search = self.search_from(batch, self.at_once());
        let booked = self
            .bookings
            .iter()
            .flat_map(|booking| booking.places.keys());
        let booked = BTreeSet::from_iter(booked.map(String::as_str));
        let mut agents = Vec::from_iter(booked.iter().copied());
        agents.extend(
            order
                .iter()
                .filter(|a| !booked.contains(a.as_str()))
                .map(String::as_str),
        );
        agents.retain(|agent| spares_guarantees || self.is_tainted(agent));
        let fits = |agent: &&str| {
            booked.contains(agent)
                && batch
                    .lots
                    .iter()
                    .any(|lot| search.places(lot.part, agent) > 0)
        };
        agents.iter().any(fits).then(|| search.place(&agents))?
    }

    /// If quota lets the batch be backfilled at all, whether it spares the guarantees.
    fn quota_for_backfill(&self, batch: &Batch, pass: Pass) -> Option<bool> {
        if batch.request.spec.duration.is_none() || self.bookings.is_empty() {
            return None;
        }
        let ledger = self.ledger_until(self.end_of(batch));
        let takes_part = pass == Pass::Second || batch.has_claim(&ledger);
        (takes_part && batch.is_within_room(&ledger))
            .then(|| batch.spares_guarantees(&ledger, pass))
    }
}
