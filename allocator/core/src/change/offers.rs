//! Polling offers, and ending those that are declined, rescinded or timed out.

use std::time::Duration;

use super::Cluster;
use crate::index::{Change, Placed};
use crate::spec::{Event, Rescind};
use crate::state::{Filter, MemberIx, OfferRecord, refusal_end};
use crate::store::Trim;
use crate::value::{AgentIx, OfferIx, Time};

impl Cluster {
    #[inline]
    pub(crate) fn poll_task_event(&mut self) -> Option<Event> {
        self.state.task_events.poll()
    }

    /// The next offer or inverse offer, or the rescind of one.
    #[inline]
    pub(crate) fn poll_offer_event(&mut self) -> Option<Event> {
        if let Some(rescind) = self.state.rescinds.pop_front() {
            self.state.rescinds.trim();
            return Some(rescind);
        }
        match self.state.offers.poll() {
            Some(offer) => Some(Event::Offer(self.state.describe_offer(offer))),
            None => self
                .state
                .maintenance
                .poll()
                .map(|notice| Event::InverseOffer(self.state.describe_inverse_offer(notice))),
        }
    }

    #[inline]
    pub(crate) fn decline(&mut self, offer: OfferIx, refuse: Duration, now: Time) {
        self.advance(now);
        self.note_answer(offer);
        self.take_back(offer, refuse, self.state.counters.cycles);
    }

    /// Notes that the offer's framework has answered, and so is not silent.
    #[inline]
    pub(super) fn note_answer(&mut self, offer: OfferIx) {
        let state = &mut self.state;
        if !state.silences.0.is_empty() {
            let framework = state.frameworks[state.offers[offer].member].framework;
            state.silences.end(framework.0.slot);
        }
    }

    pub(super) fn note_timeout(&mut self, offer: OfferIx) {
        let state = &mut self.state;
        let offer = &state.offers[offer];
        let framework = state.frameworks[offer.member].framework.0.slot;
        (state.silences).note_timeout(framework, offer.details.made, state.now);
    }

    /// Ends the offer, frees its resources, and filters them for `refuse`. The filter counts as set
    /// after cycle `set_after`.
    #[inline]
    pub(super) fn take_back(&mut self, offer: OfferIx, refuse: Duration, set_after: u64) {
        let offer = self.close_offer(offer);
        self.tell(Change::Returned((&offer).into()));
        for fill in offer.details.fills() {
            self.settle_fill(fill, 0);
        }
        let OfferRecord {
            agent,
            member,
            resources,
            ..
        } = offer;
        self.set_filter(
            Filter {
                agent,
                member,
                resources,
                set_after,
            },
            refuse,
        );
    }

    #[inline(never)]
    fn close_fills(&mut self, offer: &OfferRecord) {
        for (placed, fill) in Placed::of_offer(offer).zip(offer.details.fills()) {
            self.tell(Change::Unplaced(placed));
            self.tell(Change::PoolLent {
                member: offer.member,
                pooled: &fill.pooled(),
                added: false,
            });
        }
    }

    /// Tells the caller that the offer is about to end, unless the caller never saw it.
    pub(super) fn announce_rescind(&mut self, offer: OfferIx) {
        let record = &self.state.offers[offer];
        if record.details.polled {
            let agent = self.state.agents.id(record.agent);
            let framework = self.state.frameworks[record.member].framework;
            self.state.rescinds.push_back(Event::Rescind(Rescind {
                offer: self.state.offers.id(offer),
                agent,
                framework,
            }));
        }
    }

    pub(super) fn rescind(&mut self, offer: OfferIx) {
        self.announce_rescind(offer);
        self.take_back(offer, Duration::ZERO, self.state.counters.cycles);
    }

    pub(super) fn rescind_offers_on(&mut self, agent: AgentIx) {
        Vec::from_iter(self.state.offers.on_agent(agent))
            .into_iter()
            .for_each(|offer| self.rescind(offer));
    }

    pub(super) fn rescind_offers_of(&mut self, member: MemberIx) {
        Vec::from_iter(self.state.offers.of_member(member))
            .into_iter()
            .for_each(|offer| self.rescind(offer));
    }

    /// Ends the offer and its timer. Its resources on the agent still count as held, until the
    /// caller tells the index where they go.
    #[inline(always)]
    pub(super) fn close_offer(&mut self, offer: OfferIx) -> OfferRecord {
        let record = self.state.offers.remove(offer);
        if !record.details.fills().is_empty() {
            self.close_fills(&record);
        }
        if let Some(timeout) = record.details.timeout {
            self.state.timers.cancel(timeout);
        }
        record
    }

    /// Sets a filter on resources that have just gone back to their agent.
    #[inline(always)]
    pub(super) fn set_filter(&mut self, filter: Filter, refuse: Duration) {
        let Some(end) =
            refusal_end(self.state.now, refuse).filter(|_| !filter.resources.is_empty())
        else {
            return;
        };
        let agent = filter.agent;
        let member = filter.member;
        let stock = &self.index.stocks[agent];
        let covers_agent = stock.loans == 0 && filter.resources.contains(&stock.free.resources);
        let replaced = self.state.filters.set(&mut self.state.timers, filter, end);
        self.tell(Change::FilterSet {
            member,
            agent,
            covers_agent,
            replaced,
        });
    }
}
