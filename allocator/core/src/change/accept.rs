//! Turning an offer into tasks.

use smallvec::SmallVec;

use super::Cluster;
use super::accept_checks::{Checked, Earlier};
use crate::index::{Allocation, Change};
use crate::spec::{Accept, Launched};
use crate::state::{Birth, Filter};
use crate::store::SlotSet;
use crate::value::limits::MAX_ACCEPTS_PER_CALL;
use crate::value::{OfferId, OfferIx, Resource, Result, Time, bail, ensure_at_most};

impl Cluster {
    /// Accepts all offers or none. An error names the position of its accept in the caller's
    /// `list`.
    pub(crate) fn accept_all(
        &mut self,
        accepts: Vec<(OfferId, Accept)>,
        list: &str,
        now: Time,
    ) -> Result<Vec<Launched>> {
        ensure_at_most(accepts.len(), MAX_ACCEPTS_PER_CALL, "offers in one call")?;
        let mut answered = SlotSet::default();
        let mut earlier = Earlier::default();
        let mut check = |id: OfferId, accept: &Accept| -> Result<()> {
            let offer = self.state.offers.resolve(id)?;
            if !answered.insert(offer) {
                bail!(UnknownOffer, "{id} is answered twice");
            }
            let offer = &self.state.offers[offer];
            self.check_accept(offer, accept, &mut earlier)?;
            // What this accept leaves of its offer frees quota for the operations of a later one.
            if accept.operations.is_empty() {
                self.check_limits(offer, &offer.resources, &accept.tasks, &mut earlier)?;
            }
            Ok(())
        };
        for (at, (id, accept)) in accepts.iter().enumerate() {
            check(*id, accept).map_err(|error| error.in_item(list, at))?;
        }
        if !self.state.pool.is_empty() {
            let offers = accepts
                .iter()
                .map(|(id, accept)| (&self.state.offers[id.0.slot], accept));
            self.check_draws(offers, now)?;
        }
        self.advance(now);
        let start = |(id, accept): (OfferId, _)| {
            let offer = id.0.slot;
            let checked =
                self.check_accept(&self.state.offers[offer], &accept, &mut Earlier::default());
            self.start_tasks(offer, accept, checked.expect("each has passed its checks"))
        };
        Ok(accepts.into_iter().map(start).collect())
    }

    pub(crate) fn accept(&mut self, offer: OfferIx, accept: Accept, now: Time) -> Result<Launched> {
        let record = &self.state.offers[offer];
        let checked = self.check_accept(record, &accept, &mut Earlier::default())?;
        if !self.state.pool.is_empty() {
            self.check_draws([(record, &accept)].into_iter(), now)?;
        }
        self.advance(now);
        Ok(self.start_tasks(offer, accept, checked))
    }

    #[inline]
    fn start_tasks(&mut self, offer: OfferIx, accept: Accept, checked: Checked) -> Launched {
        let Checked {
            mut rest,
            total,
            answered,
            mut devices,
            devices_left,
        } = checked;
        self.note_answer(offer);
        let offer = self.close_offer(offer);
        let agent = offer.agent;
        let member = offer.member;
        let offered = &offer.resources;
        let of = |resources, devices| Allocation {
            agent,
            member,
            resources,
            devices,
        };
        let fills = offer.details.fills();
        let mut launched = Launched(SmallVec::new());
        let mut answers = SmallVec::<[u64; 2]>::from_elem(0, fills.len());
        for (at, mut task) in accept.tasks.into_iter().enumerate() {
            let fill = answered.get(at).map(|&at| {
                answers[at] += 1;
                let fill = &fills[at];
                if answers[at] <= fill.in_gang.into() {
                    task.group.get_or_insert_with(|| fill.request().clone());
                }
                fill
            });
            let birth = Birth {
                split: self.state.split(&task.resources),
                started: self.state.now,
                devices: devices.get_mut(at).map(std::mem::take).unwrap_or_default(),
                origin: fill.map(|fill| fill.origin.clone()),
                guess: self.state.frameworks[member].runs.longest(),
                shield: fill.and_then(|fill| fill.shield),
            };
            let id = self.state.tasks.insert(agent, member, task, birth);
            self.follow_new_task(id.0.slot);
            launched.0.push(id);
        }

        if total.is_none() && !(offered.has_tags() && offered.iter().any(Resource::is_shared)) {
            // Usually the tasks just take over their part of the offer, and only the rest moves.
            self.tell(Change::Returned(of(&rest, &devices_left)));
        } else {
            for id in launched.tasks() {
                let task = &self.state.tasks[id.0.slot];
                // A shared volume was left in `rest` for further tasks. It is in use, so it must
                // not be filtered.
                rest.subtract(&task.resources.filtered(Resource::is_shared));
                self.index.apply(&self.state, Change::Charged(task.into()));
            }
            self.tell(Change::Refunded(of(offered, &offer.devices)));
            self.set_total(
                agent,
                total.unwrap_or_else(|| self.state.agents[agent].total().clone()),
            );
            rest = rest.intersection(offered);
        }

        for (fill, launched) in fills.iter().zip(answers) {
            self.settle_fill(fill, launched);
        }
        let set_after = self.state.counters.cycles;
        self.set_filter(
            Filter {
                agent,
                member,
                resources: rest,
                set_after,
            },
            accept.refuse_rest,
        );
        launched
    }
}
