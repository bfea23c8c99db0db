//! What the allocator decided in one cycle, and how the model takes that over.

use std::collections::BTreeMap;

use offerwheel::Resources;

use super::batch::Batch;
use super::placing::{Slot, Space, count};
use super::state::{Model, Request};
use super::{Verdict, ensure};
use crate::call::Member;
use crate::fact::{Amounts, BookingFact, OfferFact};

/// A cycle, as it can be read back from the allocator.
#[derive(Debug, Default)]
pub(crate) struct Decision {
    /// The new offers. Beside each is how many tasks of each fill its gang was missing.
    pub(crate) offers: Vec<(OfferFact, Vec<u64>)>,
    /// The requests that hold afterwards, by subscription and key.
    pub(crate) holds: Vec<(Member, u64, BookingFact)>,
}

/// One thing that a cycle handed out: a plain offer, or one batch of a request.
pub(super) struct Grant {
    pub(super) member: Member,
    /// The resources that the grant takes, by agent.
    pub(super) takes: Vec<(String, Resources)>,
    /// What a plain offer has of each device. A batch has that in its slots.
    pub(super) devices: Amounts,
    pub(super) batch: Option<Batch>,
    pub(super) slots: Vec<Slot>,
}

impl Grant {
    pub(super) fn request(&self) -> Option<&Request> {
        Some(&self.batch.as_ref()?.request)
    }

    pub(super) fn is_for(&self, request: &Request) -> bool {
        self.request().is_some_and(|own| own.id == request.id)
    }

    pub(super) fn take_from(&self, space: &mut Space) {
        for (at, (agent, taken)) in self.takes.iter().enumerate() {
            let pick = self.slots.get(at).and_then(|slot| slot.pick.as_ref());
            let room = space.get_mut(agent).expect("the space has every agent");
            room.take(taken, pick.unwrap_or(&self.devices));
        }
    }
}

impl Model {
    /// Splits a cycle's offers into grants. `self` is the model at the start of that cycle.
    pub(super) fn grants_in(&self, decision: &Decision) -> Verdict<Vec<Grant>> {
        let mut grants = Vec::new();
        // For each request, the slots of its gang and those of its other tasks.
        let mut filled = BTreeMap::<_, (Vec<Slot>, Vec<Slot>)>::new();
        for (offer, missing) in &decision.offers {
            if offer.fills.is_empty() {
                grants.push(Grant {
                    member: offer.member.clone(),
                    takes: vec![(offer.agent.clone(), offer.resources.clone())],
                    devices: offer.devices.clone(),
                    batch: None,
                    slots: Vec::new(),
                });
            }
            for (fill, &missing) in offer.fills.iter().zip(missing) {
                let request = self
                    .alternative_named(&offer.member, fill.request, fill.alternative)
                    .ok_or("a fill has no request")?;
                let part = request
                    .spec
                    .parts
                    .iter()
                    .position(|part| part.name == fill.part);
                let slot = Slot::new(part.ok_or("a fill has no part")?, &offer.agent);
                let slot = |at: u64| Slot {
                    pick: Some(fill.devices.get(at as usize).cloned().unwrap_or_default()),
                    ..slot.clone()
                };
                let (gang, others) = filled.entry(request.id).or_default();
                gang.extend((0..missing).map(slot));
                others.extend((missing..fill.count).map(slot));
            }
        }
        for request in &self.requests {
            let Some((gang, others)) = filled.remove(&request.id) else {
                continue;
            };
            let is_whole = |part| count(&gang, part) == self.missing(request, part);
            ensure(request.parts().all(is_whole), "a gang is split")?;
            for (batch, slots) in self.batches(request, [gang, others].concat()) {
                let take = |slot: &Slot| (slot.agent.clone(), request.shape(slot.part).clone());
                grants.push(Grant {
                    member: request.member.clone(),
                    takes: slots.iter().map(take).collect(),
                    devices: Amounts::new(),
                    batch: Some(batch),
                    slots,
                });
            }
        }
        Ok(grants)
    }

    /// The state once `grants` are made. Their order is unknown, so those on tainted agents go
    /// first, which withholds the most from `surplus`.
    pub(super) fn after<'a>(&self, grants: impl IntoIterator<Item = &'a Grant>) -> Model {
        let mut grants = Vec::from_iter(grants);
        grants.sort_by_key(|grant| !grant.takes.iter().any(|(agent, _)| self.is_tainted(agent)));
        let mut model = self.clone();
        for grant in grants {
            if let Some(batch) = &grant.batch {
                model.fill(batch, &grant.slots);
            } else {
                let (agent, resources) = &grant.takes[0];
                model.give(&grant.member, agent, resources, &grant.devices);
            }
        }
        model
    }
}
