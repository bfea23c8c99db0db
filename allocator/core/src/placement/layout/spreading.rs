//! Dealing tasks out over domains, for `spread`.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, VecDeque};

use super::domains::Ranked;
use super::{Layout, NoPlan};
use crate::placement::place::{Place, Plan};
use crate::spec::Spread;

impl<'a> Layout<'a> {
    pub(super) fn spread(&self, spots: &[Ranked<'_, 'a>], spread: &Spread) -> Result<Plan, NoPlan> {
        let mut free = Vec::from_iter(spots.iter().map(|(_, spot)| spot.free.clone()));
        let mut counts = self.placed_by(&spread.attribute);
        let mut plan = Plan::new();
        for (number, demand) in self.demands.iter().enumerate() {
            let order = self.order_for(number, spots);
            // For each domain, the positions in `order` of its spots that a task still fits on.
            let mut domains = BTreeMap::<_, VecDeque<_>>::new();
            for (at, &spot) in order.iter().enumerate() {
                if let Some(value) = self.value(spots[spot].1, &spread.attribute)
                    && self.fit(number, spots[spot].1.agent).fits(&free[spot])
                {
                    domains.entry(value).or_default().push_back(at);
                }
            }
            let seat = |value, count: u64, first: Option<&usize>| {
                Some(Reverse((count, *first?, value))).filter(|_| count < spread.at_most)
            };
            let seats = domains.iter().filter_map(|(&value, spots)| {
                seat(
                    value,
                    counts.get(value).copied().unwrap_or(0),
                    spots.front(),
                )
            });
            let mut emptiest = BinaryHeap::from_iter(seats);

            for _ in 0..demand.count {
                // Had an earlier part gone elsewhere, this one might have fitted.
                let why = if number == 0 {
                    NoPlan::Impossible
                } else {
                    NoPlan::GaveUp
                };
                let Reverse((count, at, value)) = emptiest.pop().ok_or(why)?;
                let spot = order[at];
                let domain = domains.entry(value).or_default();
                plan.push(Place::of(demand, spots[spot].1.agent, 1));
                let fit = self.fit(number, spots[spot].1.agent);
                fit.take(free[spot].to_mut(), 1);
                if !fit.fits(&free[spot]) {
                    domain.pop_front();
                }
                counts.insert(value, count + 1);
                emptiest.extend(seat(value, count + 1, domain.front()));
            }
        }
        Ok(plan)
    }
}
