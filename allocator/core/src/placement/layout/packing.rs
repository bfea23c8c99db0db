//! Packing parts of unequal shapes: first fit, the largest first, with backtracking.

use super::domains::Ranked;
use super::{Layout, NoPlan};
use crate::placement::gang::deal_by_load;
use crate::placement::place::{Place, Plan};
use crate::value::Lot;
use crate::value::limits::MAX_PACKING_STEPS;

/// One choice of the search: `count` tasks of one demand on one spot.
struct Pick {
    demand: usize,
    /// The spot's position in the demand's order.
    at: usize,
    count: u64,
    /// How many of the demand's tasks had no place before this pick.
    missing: u64,
    /// What its tasks take of the spot.
    taken: Lot,
}

impl<'a> Layout<'a> {
    pub(super) fn pack(&self, spots: &[Ranked<'_, 'a>]) -> Result<Plan, NoPlan> {
        // Each task spoils at most one spot for the others, so no demand needs more spots than
        // there are tasks.
        let tasks = self.demands.iter().map(|demand| demand.count).sum::<u64>() as usize;
        let mut orders = Vec::new();
        for (at, demand) in self.demands.iter().enumerate() {
            let mut order = self.order_for(at, spots);
            order.truncate(tasks);
            let places = order.iter().map(|&spot| self.places(at, spots[spot].1));
            if places.fold(0, u64::saturating_add) < demand.count {
                return Err(NoPlan::Impossible);
            }
            orders.push(order);
        }

        if let ([only], true) = (&self.demands[..], self.deals_by_load) {
            let all = orders[0].iter().map(|&at| spots[at].1);
            let places = all.map(|spot| Place::of(only, spot.agent, self.places(0, spot)));
            return Ok(deal_by_load(
                self.cluster,
                &only.shape,
                places.collect(),
                only.count,
            ));
        }
        let place = |choice: &Pick| {
            let (_, spot) = spots[orders[choice.demand][choice.at]];
            Place::of(&self.demands[choice.demand], spot.agent, choice.count)
        };
        Ok(self.search(spots, &orders)?.iter().map(place).collect())
    }

    /// Searches depth first. It keeps its own stack, since a gang can have a million tasks.
    fn search(&self, spots: &[Ranked<'_, 'a>], orders: &[Vec<usize>]) -> Result<Vec<Pick>, NoPlan> {
        let mut free = Vec::from_iter(spots.iter().map(|(_, spot)| spot.free.clone()));
        let mut choices = Vec::<Pick>::new();
        let mut demand = 0;
        let mut at = 0;
        let mut missing = self.demands[0].count;
        // The picks from position `run` on are for one demand, and all but the first take as many
        // tasks as fit.
        let mut run = 0;
        let mut steps = 0;
        loop {
            if missing == 0 {
                demand += 1;
                let Some(next) = self.demands.get(demand) else {
                    return Ok(choices);
                };
                (at, missing, run) = (0, next.count, choices.len());
            }
            if let Some(&spot) = orders[demand].get(at) {
                let fit = self.fit(demand, spots[spot].1.agent);
                let count = fit.count(&free[spot], missing);
                if count > 0 {
                    let taken = fit.take(free[spot].to_mut(), count);
                    choices.push(Pick {
                        demand,
                        at,
                        count,
                        missing,
                        taken,
                    });
                    steps += usize::from(steps > 0);
                }
                (at, missing) = (at + 1, missing - count);
                continue;
            }

            // The demand has run out of spots. Taking less in this run would not help it.
            let spot_of = |choice: &Pick| orders[choice.demand][choice.at];
            for choice in choices.drain(run..) {
                free[spot_of(&choice)].to_mut().add(&choice.taken);
            }
            let mut lowered = choices.pop().ok_or(NoPlan::Impossible)?;
            steps += 1;
            if steps > MAX_PACKING_STEPS {
                return Err(NoPlan::GaveUp);
            }
            let spot = spot_of(&lowered);
            free[spot].to_mut().add(&lowered.taken);
            lowered.count -= 1;
            lowered.taken = self
                .fit(lowered.demand, spots[spot].1.agent)
                .take(free[spot].to_mut(), lowered.count);
            (demand, at, missing) = (
                lowered.demand,
                lowered.at + 1,
                lowered.missing - lowered.count,
            );
            run = choices.len();
            choices.extend((lowered.count > 0).then_some(lowered));
        }
    }
}
