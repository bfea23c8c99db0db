//! Launching offers as they are filled.

use std::collections::BTreeSet;
use std::time::Duration;

use offerwheel::{ErrorKind, Time};

use super::state::{Fill, Model, Offer, RequestId};
use super::{Outcome, require};
use crate::call::{AcceptSpec, OfferName, TaskSpec};

impl Model {
    pub(super) fn launch(&mut self, names: &[OfferName], now: Time) -> Outcome {
        let mut offers: Vec<&Offer> = Vec::new();
        for name in names {
            let offer = self.named_offer(name)?;
            require(!is_among(offer, &offers), ErrorKind::UnknownOffer)?;
            require(!offer.fills.is_empty(), ErrorKind::InvalidArgument)?;
            offers.push(offer);
        }
        let fills = offers.iter().flat_map(|offer| &offer.fills);
        for id in BTreeSet::from_iter(fills.map(|((id, _), _)| *id)) {
            require(self.is_whole(id, &offers), ErrorKind::IncompleteGang)?;
        }
        if offers.is_empty() {
            return Ok(());
        }
        self.accept_all(&self.as_filled(names), now)
    }

    /// The accepts that a launch stands for.
    pub(super) fn as_filled(&self, names: &[OfferName]) -> Vec<AcceptSpec> {
        // The allocator names no tasks in a launch that it refuses.
        let mut keys = (self.launched_keys.iter().copied()).chain((0..u64::MAX).rev());
        let accept = |name: &OfferName| {
            let fills = self.named_offer(name).ok()?.fills.values();
            let each = fills.flat_map(|fill| (0..fill.count).map(move |_| fill));
            let tasks = each.zip(&mut keys).map(|(fill, key)| TaskSpec {
                key,
                resources: fill.shape.whole(),
                request: Some(fill.key),
                part: fill.part,
                ..TaskSpec::default()
            });
            Some(AcceptSpec {
                offer: name.clone(),
                operations: Vec::new(),
                tasks: tasks.collect(),
                refuse: Duration::ZERO,
            })
        };
        names.iter().filter_map(accept).collect()
    }

    /// Whether the offers have all that the request's gang, if it is one, must start with.
    fn is_whole(&self, id: RequestId, offers: &[&Offer]) -> bool {
        let mut others = self.offers.iter().filter(|offer| !is_among(offer, offers));
        if others.any(|offer| fills_of(offer, id).any(|(_, fill)| fill.of_gang > 0)) {
            return false;
        }
        let fills = || offers.iter().flat_map(|offer| fills_of(offer, id));
        let Some(request) = self.request(id).filter(|it| it.spec.count() > 0) else {
            let tasks = fills().map(|(_, fill)| fill.count).sum::<u64>();
            return fills().all(|(_, fill)| fill.gang_size.is_none_or(|size| tasks >= size));
        };
        request.parts().all(|part| {
            let spec = &request.spec.parts[part];
            let running = (self.running(request))
                .filter(|task| spec.name.is_none() || task.spec.part == spec.name);
            let needed = match spec.min_count {
                _ if !request.spec.is_gang() => 0,
                None => spec.count,
                Some(least) => least.saturating_sub(running.count() as u64).min(spec.count),
            };
            let own = fills().filter(|&(of, _)| of == part);
            own.map(|(_, fill)| fill.count).sum::<u64>() >= needed
        })
    }
}

fn is_among(offer: &Offer, offers: &[&Offer]) -> bool {
    offers.iter().any(|&other| std::ptr::eq(offer, other))
}

/// The offer's fills for one request, each with the index of its part.
fn fills_of(offer: &Offer, id: RequestId) -> impl Iterator<Item = (usize, &Fill)> {
    let own = offer.fills.iter().filter(move |((of, _), _)| *of == id);
    own.map(|((_, part), fill)| (*part, fill))
}
