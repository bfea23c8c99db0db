//! Offers by number, and the events of a cycle as notices.

use std::collections::BTreeMap;
use std::mem;

use super::{agents, frameworks, task_events};
use crate::command::{Filled, Inverse, Notice, NoticeKind, NumberedOffer};
#[cfg(feature = "save")]
use crate::save::{MAX_COUNT, Required, record};
use crate::value::bail;
use crate::{
    Allocator, Error, ErrorKind, Event, FrameworkId, InverseOffer, Offer, OfferId, Result,
};

/// Larger numbers are not exact in every language's JSON.
const MAX_FIRST_OFFER: u64 = 1 << 53;

#[derive(Clone, Debug)]
pub(super) struct NumberedOffers {
    next_number: u64,
    ids: BTreeMap<u64, OfferId>,
    numbers: BTreeMap<OfferId, u64>,
    // The rescinds that the next cycle will report. Only a cycle makes offers, so these cannot
    // outnumber what was outstanding after the last one.
    rescinded: Vec<(u64, FrameworkId)>,
    inverse_rescinded: Vec<(String, FrameworkId)>,
}

/// What one cycle has to tell.
pub(super) struct CycleEvents {
    pub(super) notices: Vec<Notice>,
    /// The numbers of its offers, in the order that they were decided.
    pub(super) numbers: Vec<u64>,
    pub(super) timed_out: Vec<u64>,
}

impl Default for NumberedOffers {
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

impl NumberedOffers {
    pub(super) fn counting_from(first: u64) -> Result<Self> {
        if !(1..=MAX_FIRST_OFFER).contains(&first) {
            let message = format!("first_offer: expected a number from 1 to 2^53, found {first}");
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        Ok(Self {
            next_number: first,
            ..Self::default()
        })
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
        while let Some(event) = allocator.poll_offer_event() {
            self.note_rescind(allocator, &event, removed_agent);
        }
    }

    /// The numbers of the offers that have been rescinded, and that no cycle has reported yet.
    pub(super) fn rescinded(&self) -> impl ExactSizeIterator<Item = u64> {
        self.rescinded.iter().map(|&(number, _)| number)
    }

    /// Checks that these are the next numbers, in any order.
    pub(super) fn check_next(&self, mut numbers: Vec<u64>) -> Result<()> {
        numbers.sort_unstable();
        match numbers
            .into_iter()
            .zip(self.next_number..)
            .find(|(found, next)| found != next)
        {
            Some((found, next)) => {
                bail!(InvalidArgument, "offer {found} stands where {next} is next")
            }
            None => Ok(()),
        }
    }

    /// Takes the events of a cycle. Its offers get the `recorded` numbers, or else the next ones in
    /// the order that they are listed.
    pub(super) fn take_cycle(
        &mut self,
        allocator: &mut Allocator,
        recorded: Option<&[u64]>,
    ) -> CycleEvents {
        let mut offers = Vec::new();
        let mut inverse_offers = Vec::new();
        let rescinded_before = self.rescinded.len();
        while let Some(event) = allocator.poll_offer_event() {
            match event {
                Event::Offer(offer) => offers.extend(
                    unnumbered(allocator, &offer).map(|(id, offer)| (offers.len(), id, offer)),
                ),
                Event::InverseOffer(offer) => inverse_offers.extend(inverse(allocator, &offer)),
                rescind => self.note_rescind(allocator, &rescind, None),
            }
        }
        match recorded {
            Some(numbers) => offers.sort_by_key(|&(at, ..)| numbers[at]),
            None => offers.sort_by(|(.., a), (.., b)| listing_order(a).cmp(&listing_order(b))),
        }

        let timed_out = self.rescinded().skip(rescinded_before).collect();
        let mut numbers = vec![0; offers.len()];
        let mut notices = self.take_rescinds(allocator);
        // These go before the offers, with which a framework may reuse the name of an ended task.
        notices.extend(task_events::take(allocator));
        for (at, id, offer) in offers {
            numbers[at] = self.next_number;
            notices.push(self.number(id, offer));
        }
        notices.extend(in_order(inverse_offers).map(NoticeKind::InverseOffer));
        CycleEvents {
            notices: notices.into_iter().map(Notice).collect(),
            numbers,
            timed_out,
        }
    }

    pub(super) fn outstanding(&self, allocator: &Allocator, framework: FrameworkId) -> Vec<Notice> {
        let (offers, inverse_offers) = allocator.outstanding(framework);
        let mut offers =
            Vec::from_iter(offers.iter().filter_map(|it| self.numbered(allocator, it)));
        offers.sort_unstable_by_key(|offer| offer.offer);
        let pairs = inverse_offers
            .iter()
            .filter_map(|offer| inverse(allocator, offer));
        (offers.into_iter().map(NoticeKind::Offer))
            .chain(in_order(pairs.collect()).map(NoticeKind::InverseOffer))
            .map(Notice)
            .collect()
    }

    pub(super) fn numbered(&self, allocator: &Allocator, offer: &Offer) -> Option<NumberedOffer> {
        let (id, named) = unnumbered(allocator, offer)?;
        let offer = *self.numbers.get(&id)?;
        Some(NumberedOffer { offer, ..named })
    }

    fn number(&mut self, id: OfferId, mut offer: NumberedOffer) -> NoticeKind {
        debug_assert!(!self.numbers.contains_key(&id), "an offer is numbered once");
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

    /// The outstanding offers by number.
    pub(super) fn iter(&self) -> impl Iterator<Item = (u64, OfferId)> {
        self.ids.iter().map(|(&number, &id)| (number, id))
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
            _ => {}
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

#[cfg(feature = "save")]
impl NumberedOffers {
    pub(super) fn save(&self) -> record::Numbers<'_> {
        let plain = self.rescinded.iter();
        let inverse = self.inverse_rescinded.iter();
        record::Numbers {
            next: self.next_number,
            outstanding: self.numbers.values().copied().collect(),
            rescinded: plain.map(|&(offer, id)| (offer, id.0.into())).collect(),
            inverse_rescinded: inverse.map(|(agent, id)| (&**agent, id.0.into())).collect(),
        }
    }

    pub(super) fn restore(
        state: &crate::state::State,
        record: record::Numbers<'_>,
    ) -> Result<Self> {
        let offers = &state.offers;
        let mut ids = Vec::from_iter(offers.iter().map(|(offer, _)| offers.id(offer)));
        ids.sort_unstable();
        let pairs = ids.iter().copied().zip(record.outstanding.iter().copied());
        let plain = record.rescinded.into_iter();
        let inverse = record.inverse_rescinded.into_iter();
        let restored = Self {
            next_number: record.next,
            ids: pairs.clone().map(|(id, number)| (number, id)).collect(),
            numbers: pairs.collect(),
            rescinded: plain
                .map(|(offer, id)| Ok((offer, FrameworkId(id.handle()?))))
                .collect::<Result<_>>()?,
            inverse_rescinded: inverse
                .map(|(agent, id)| Ok((agent.into(), FrameworkId(id.handle()?))))
                .collect::<Result<_>>()?,
        };
        let is_numbered = [restored.ids.len(), record.outstanding.len()] == [ids.len(); 2]
            && record
                .outstanding
                .iter()
                .all(|&number| number < record.next)
            && record.next <= MAX_COUNT
            && offers.iter().all(|(_, offer)| offer.details.polled);
        is_numbered.or_flaw("the offers and their numbers do not match")?;
        Ok(restored)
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
        alternative: fill.alternative(),
        gang_size: fill.gang_size(),
        devices: fill.devices().collect(),
    });
    let named = NumberedOffer {
        offer: 0,
        agent: agents::name_of(allocator, offer.agent())?,
        framework: frameworks::name_of(allocator, offer.framework())?,
        role: offer.role().clone(),
        resources: offer.resources().clone(),
        devices: offer
            .devices()
            .map(|(name, id, amount)| (name.into(), id, amount))
            .collect(),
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
