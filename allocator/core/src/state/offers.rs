//! The outstanding offers, and the queue of those that have not been polled.

use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use offerwheel_timer::TimerId;

use super::allocations::{AllocationRecord, Allocations};
use super::slots::MemberIx;
use super::timers::{OtherTimer, Timers, reset_timer};
use crate::audit::{Audit, audit_eq};
use crate::spec::{Fill, Fills};
use crate::store::{Link, List};
use crate::value::{AgentIx, Lot, OfferId, OfferIx, Resources, Result, Time, bail};
#[cfg(feature = "save")]
use {
    crate::store::Contents,
    crate::value::{DeviceAmounts, Devices},
};

pub(crate) type OfferRecord = AllocationRecord<OfferIx, OfferDetails>;

/// The outstanding offers.
///
/// The offers that have not been polled are linked through their own records. So an offer that ends
/// before it is polled leaves nothing behind in a queue.
#[derive(Clone, Debug, Default)]
pub(crate) struct Offers {
    allocations: Allocations<OfferIx, OfferDetails>,
    unpolled: List<OfferIx>,
}

#[derive(Clone, Debug)]
pub(crate) struct OfferDetails {
    /// The requests that it serves. They are behind a shared pointer, so that a plain offer stays
    /// small and an event need not copy them.
    pub(super) fills: Option<Arc<Fills>>,
    pub(crate) made: Time,
    pub(crate) timeout: Option<TimerId>,
    pub(crate) polled: bool,
    queue: Link<OfferIx>,
}

impl Offers {
    #[inline]
    pub(crate) fn id(&self, offer: OfferIx) -> OfferId {
        OfferId(self.handle(offer))
    }

    #[inline]
    pub(crate) fn resolve(&self, id: OfferId) -> Result<OfferIx> {
        let Some(offer) = self.slot(id.0) else {
            bail!(UnknownOffer, "{id} is not outstanding")
        };
        Ok(offer)
    }

    /// Adds an offer that has yet to be polled.
    #[inline]
    pub(crate) fn insert(
        &mut self,
        agent: AgentIx,
        member: MemberIx,
        lot: Lot,
        fills: Option<Arc<Fills>>,
        now: Time,
    ) -> OfferIx {
        let details = OfferDetails::new(fills, now, false);
        let offer = self.allocations.insert(agent, member, lot, details).slot;
        self.enqueue(offer);
        offer
    }

    /// Makes the offer time out `timeout` after it was made, or never if that is `None`.
    #[inline]
    pub(crate) fn set_timeout(
        &mut self,
        timers: &mut Timers,
        offer: OfferIx,
        timeout: Option<Duration>,
    ) {
        let details = &mut self.allocations[offer].details;
        let end = timeout.map(|timeout| details.made + timeout);
        reset_timer(
            timers,
            &mut details.timeout,
            end,
            OtherTimer::OfferTimeout(offer),
        );
    }

    /// Marks the oldest offer that has not been polled as polled, and returns it.
    #[inline]
    pub(crate) fn poll(&mut self) -> Option<OfferIx> {
        let offer = self.unpolled.first()?;
        let details = &mut self.allocations[offer].details;
        details.polled = true;
        let link = details.queue;
        self.dequeue(link);
        Some(offer)
    }

    #[inline(always)]
    pub(crate) fn remove(&mut self, offer: OfferIx) -> OfferRecord {
        let record = self.allocations.remove(offer);
        if !record.details.polled {
            self.dequeue(record.details.queue);
        }
        record
    }

    pub(crate) fn forget_agent(&mut self, agent: AgentIx) {
        self.allocations.forget_agent(agent);
    }

    pub(crate) fn forget_member(&mut self, member: MemberIx) {
        self.allocations.forget_member(member);
    }

    pub(crate) fn audit(&self) -> Audit {
        let queued = self
            .unpolled
            .iter(&self.allocations.records, |record| record.details.queue);
        let unpolled = self.iter().filter(|(_, record)| !record.details.polled);
        audit_eq!(
            queued.count(),
            unpolled.count(),
            "offers waiting to be polled"
        );
        self.allocations.audit("offers")
    }

    #[inline]
    fn enqueue(&mut self, offer: OfferIx) {
        self.unpolled
            .push(offer, &mut self.allocations.records, |record| {
                &mut record.details.queue
            });
    }

    #[inline]
    fn dequeue(&mut self, link: Link<OfferIx>) {
        self.unpolled
            .unlink(link, &mut self.allocations.records, |record| {
                &mut record.details.queue
            });
    }
}

impl OfferRecord {
    /// All that is offered: the `resources` on its agent, and what its fills have of the pool.
    #[inline]
    pub(crate) fn whole(&self) -> Resources {
        let mut whole = self.resources.clone();
        if let Some(fills) = &self.details.fills {
            add_pooled(&mut whole, fills);
        }
        whole
    }
}

#[inline(never)]
fn add_pooled(resources: &mut Resources, fills: &[Fill]) {
    for fill in fills {
        if !fill.origin.split.pooled.is_empty() {
            resources.add(&fill.pooled());
        }
    }
}

impl OfferDetails {
    #[inline]
    pub(crate) fn new(fills: Option<Arc<Fills>>, made: Time, polled: bool) -> Self {
        Self {
            fills,
            made,
            timeout: None,
            polled,
            queue: Link::default(),
        }
    }

    /// The requests that it serves. A plain offer has none.
    #[inline]
    pub(crate) fn fills(&self) -> &[Fill] {
        self.fills.as_deref().map_or(&[], |fills| fills)
    }
}

impl Deref for Offers {
    type Target = Allocations<OfferIx, OfferDetails>;

    #[inline]
    fn deref(&self) -> &Self::Target {
        &self.allocations
    }
}

#[cfg(feature = "save")]
impl Offers {
    /// Records the devices of a restored offer: `all` of them, and those of each task of each fill.
    pub(crate) fn set_devices(
        &mut self,
        offer: OfferIx,
        all: DeviceAmounts,
        table: &Arc<Devices>,
        tasks: Vec<Vec<DeviceAmounts>>,
    ) {
        let record = &mut self.allocations[offer];
        record.devices = all;
        for (fill, tasks) in record
            .details
            .fills
            .iter_mut()
            .flat_map(|fills| Arc::make_mut(fills).iter_mut())
            .zip(tasks)
        {
            fill.devices = (!tasks.is_empty()).then(|| Box::new((table.clone(), tasks)));
        }
    }

    /// Rebuilds the table from a save. Returns `None` if a slot is used twice.
    pub(crate) fn restore(contents: Contents<OfferRecord>) -> Option<Self> {
        let mut offers = Self {
            allocations: Allocations::restore(contents)?,
            unpolled: List::default(),
        };
        for offer in offers.allocations.records.oldest_first() {
            if !offers[offer].details.polled {
                offers.enqueue(offer);
            }
        }
        Some(offers)
    }
}
