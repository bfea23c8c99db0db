//! Why one request gets nothing from the whole cluster.

use std::rc::Rc;

use offerwheel::{Reason, Resources};

use super::Outcome;
use super::batch::Batch;
use super::explain::{Forecast, first};
use super::state::Model;
use crate::call::Member;
use crate::fact::BookingFact;
use crate::items::{is_usable_by, only, unreserved};

impl Forecast {
    pub(crate) fn explain_request(&self, member: &Member, key: u64) -> Outcome<Reason> {
        let Self { start, held, end } = self;
        if let Some(reason) = start.obstacle_to_member(member)? {
            return Ok(reason);
        }
        let mut requests = start
            .requests
            .iter()
            .filter(|r| r.spec.count() + start.on_offer(r) > 0);
        let Some(request) = requests.find(|r| r.member == *member && r.spec.key == key) else {
            return Ok(Reason::NoRequests);
        };
        if start.wants(request) == 0 || end.on_offer(request) > start.on_offer(request) {
            return Ok(Reason::Eligible);
        }
        let own = held.as_seen_by(request);
        Ok(own.obstacle_to_batch(&held.batch(request)))
    }

    /// What the cycle leaves a request with. During a recovery there is no cycle to tell of.
    pub(crate) fn booking(&self, member: &Member, key: u64) -> BookingFact {
        let mut requests = self.end.requests.iter();
        let request = requests.find(|r| r.member == *member && r.spec.key == key);
        request
            .filter(|_| !self.start.is_recovering())
            .map(|request| self.end.booking_fact(request))
            .unwrap_or_default()
    }
}

impl Model {
    fn obstacle_to_batch(&self, batch: &Batch) -> Reason {
        let unfiltered = self.without_filters();
        let total = |agent: &str| self.agents[agent].total.clone();
        let usable = |agent: &str| {
            let role = &batch.request.member.role;
            only(&self.offerable(agent), |item| is_usable_by(item, role))
        };
        let fits = |model: &Model| model.search(batch).place_by_name().is_some();
        let fits_if_idle = |model: &Model| model.search_in(batch, total).place_by_name().is_some();
        let never_fits = !fits_if_idle(&unfiltered);
        let open = unfiltered.without_windows();

        let reason = first! {
            never_fits && fits_if_idle(&open) => Reason::Maintenance,
            never_fits && unfiltered.fits_unreserved(batch, total) => Reason::Reserved,
            never_fits => Reason::NeverFits,
            !batch.is_within_room(&self.ledger()) => Reason::Limit,
            self.could_place(batch) => Reason::Outranked,
            fits(self) => Reason::Headroom,
            fits(&self.without_kept(|_| true)) => Reason::Held,
            fits(&unfiltered) => Reason::Filtered,
            fits(&open) => Reason::Maintenance,
            unfiltered.fits_unreserved(batch, usable) => Reason::Reserved,
        };
        reason.unwrap_or(Reason::NothingFree)
    }

    pub(super) fn could_place(&self, batch: &Batch) -> bool {
        let search = self.search(batch);
        let mut agents = search.by_name();
        let is_within_reach = batch.is_within_reach(&self.ledger());
        agents.retain(|agent| is_within_reach || self.is_tainted(agent));
        search.place(&agents).is_some()
    }

    /// Whether the batch fits what is `free`, with reservations left out of both.
    fn fits_unreserved(&self, batch: &Batch, free: impl Fn(&str) -> Resources) -> bool {
        let (mut model, mut batch) = (self.clone(), batch.clone());
        for agent in model.agents.values_mut() {
            agent.total = unreserved(&agent.total);
        }
        for part in &mut Rc::make_mut(&mut batch.request.spec).parts {
            part.shape = unreserved(&part.shape);
        }
        let search = model.search_in(&batch, |agent| unreserved(&free(agent)));
        search.place_by_name().is_some()
    }
}
