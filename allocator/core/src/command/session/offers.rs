//! Offers by number, and the events of a cycle as notices.

use std::collections::BTreeMap;
use std::mem;

use super::{agents, frameworks};
use crate::command::{Filled, Inverse, Notice, NoticeKind, NumberedOffer};
use crate::{
    Allocator, Error, ErrorKind, Event, FrameworkId, InverseOffer, Offer, OfferId, Result, Time,
};

/// Larger numbers are not exact in every language's JSON.
const MAX_FIRST_OFFER: u64 = 1 << 53;

#[derive(Debug)]
pub(super) struct Offers {
    next_number: u64,
    ids: BTreeMap<u64, OfferId>,
    numbers: BTreeMap<OfferId, u64>,
    // Only a cycle makes offers, so these hold at most what was outstanding after the last one.
    rescinded: Vec<(u64, FrameworkId)>,
    inverse_rescinded: Vec<(String, FrameworkId)>,
}

impl Default for Offers {
    fn default() -> Self {
        Self {
            next_number: 1,
            ids: BTreeMap::new(),
            numbers: BTreeMap::new(),
            rescinded: Vec::new(),
            inverse_rescinded: Vec::new(),
        }
    }
}

impl Offers {
    pub(super) fn count_from(&mut self, first: u64) -> Result<()> {
        if !(1..=MAX_FIRST_OFFER).contains(&first) {
            let message = format!("first_offer: expected a number from 1 to 2^53, found {first}");
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        self.next_number = first;
        Ok(())
    }

    pub(super) fn find(&self, number: u64) -> Result<OfferId> {
        self.ids.get(&number).copied().ok_or_else(|| {
            let message = format!("offer {number} is not outstanding");
            Error::new(ErrorKind::UnknownOffer, message)
        })
    }

    /// Gives an offer's id to `answer`, and forgets the offer if that succeeds.
    pub(super) fn answer<T>(
        &mut self,
        number: u64,
        answer: impl FnOnce(OfferId) -> Result<T>,
    ) -> Result<T> {
        let id = self.find(number)?;
        let outcome = answer(id)?;
        self.forget(id);
        Ok(outcome)
    }

    pub(super) fn has_untold_rescinds(&self) -> bool {
        !self.rescinded.is_empty() || !self.inverse_rescinded.is_empty()
    }

    /// Takes the events of a call that was not a cycle. The allocator can no longer name an agent
    /// that the call removed, so the caller does.
    pub(super) fn note_rescinds(&mut self, allocator: &mut Allocator, removed_agent: Option<&str>) {
        while let Some(event) = allocator.poll_event() {
            self.note_rescind(allocator, &event, removed_agent);
        }
    }

    pub(super) fn run_cycle(&mut self, allocator: &mut Allocator, now: Time) -> Vec<Notice> {
        allocator.allocate(now);
        let (mut offers, mut inverse_offers) = (Vec::new(), Vec::new());
        while let Some(event) = allocator.poll_event() {
            match event {
                Event::Offer(offer) => offers.extend(unnumbered(allocator, &offer)),
                Event::InverseOffer(offer) => inverse_offers.extend(inverse(allocator, &offer)),
                rescind => self.note_rescind(allocator, &rescind, None),
            }
        }
        offers.sort_by(|(_, a), (_, b)| listing_order(a).cmp(&listing_order(b)));

        let mut notices = self.take_rescinds(allocator);
        notices.extend(offers.into_iter().map(|(id, offer)| self.number(id, offer)));
        notices.extend(in_order(inverse_offers).map(NoticeKind::InverseOffer));
        notices.into_iter().map(Notice).collect()
    }

    fn number(&mut self, id: OfferId, mut offer: NumberedOffer) -> NoticeKind {
        offer.offer = self.next_number;
        self.next_number += 1;
        self.ids.insert(offer.offer, id);
        self.numbers.insert(id, offer.offer);
        NoticeKind::Offer(offer)
    }

    pub(super) fn forget(&mut self, id: OfferId) -> Option<u64> {
        let number = self.numbers.remove(&id)?;
        self.ids.remove(&number);
        Some(number)
    }

    fn note_rescind(&mut self, allocator: &Allocator, event: &Event, removed_agent: Option<&str>) {
        let framework = event.framework();
        match event {
            Event::Rescind(rescind) => {
                let number = self.forget(rescind.offer());
                self.rescinded
                    .extend(number.map(|number| (number, framework)));
            }
            Event::InverseRescind(rescind) => {
                let agent = agents::name_of(allocator, rescind.agent());
                let agent = agent.or_else(|| removed_agent.map(str::to_owned));
                self.inverse_rescinded
                    .extend(agent.map(|agent| (agent, framework)));
            }
            Event::Offer(_) | Event::InverseOffer(_) => {}
        }
    }

    fn take_rescinds(&mut self, allocator: &Allocator) -> Vec<NoticeKind> {
        self.rescinded.sort_unstable();
        let plain = mem::take(&mut self.rescinded)
            .into_iter()
            .map(|(offer, id)| {
                let framework = frameworks::name_of(allocator, id);
                NoticeKind::Rescind { offer, framework }
            });
        let inverse = mem::take(&mut self.inverse_rescinded)
            .into_iter()
            .filter_map(|(agent, id)| {
                let framework = frameworks::name_of(allocator, id)?;
                Some(Inverse {
                    agent,
                    framework,
                    window: None,
                })
            });
        plain
            .chain(in_order(inverse.collect()).map(NoticeKind::InverseRescind))
            .collect()
    }
}

fn listing_order(offer: &NumberedOffer) -> (&str, &str, &str) {
    (&offer.agent, &offer.framework, offer.role.as_str())
}

fn in_order(mut pairs: Vec<Inverse>) -> impl Iterator<Item = Inverse> {
    pairs.sort_by(|a, b| (&a.agent, &a.framework).cmp(&(&b.agent, &b.framework)));
    pairs.into_iter()
}

fn unnumbered(allocator: &Allocator, offer: &Offer) -> Option<(OfferId, NumberedOffer)> {
    let fills = offer.fills().iter().map(|fill| Filled {
        request: fill.request().clone(),
        part: fill.part().cloned(),
        count: fill.count(),
        gang_size: fill.gang_size(),
    });
    let named = NumberedOffer {
        offer: 0,
        agent: agents::name_of(allocator, offer.agent())?,
        framework: frameworks::name_of(allocator, offer.framework())?,
        role: offer.role().clone(),
        resources: offer.resources().clone(),
        fills: fills.collect(),
    };
    Some((offer.id(), named))
}

fn inverse(allocator: &Allocator, offer: &InverseOffer) -> Option<Inverse> {
    Some(Inverse {
        agent: agents::name_of(allocator, offer.agent())?,
        framework: frameworks::name_of(allocator, offer.framework())?,
        window: Some(offer.window()),
    })
}
