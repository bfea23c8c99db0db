//! Where a batch with parts or a topology waits.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::{Layout, Spot};
use crate::placement::nearest::rank_of;
use crate::placement::plan::{Place, Plan};
use crate::value::{AgentIx, Resources};

impl<'a> Layout<'a> {
    /// The places that it could have now, or else the slots that lack least.
    pub(in crate::placement) fn nearest(&self) -> Option<Plan> {
        let (state, index) = (self.cluster.state, self.cluster.index);
        let free = |agent| Cow::Borrowed(&index.stocks[agent].free);
        if let Ok(plan) = self.arrange_by_name(|agent| Some(free(agent))) {
            return Some(plan);
        }
        let agents = state.agents.iter();
        self.nearest_within(agents.map(|(agent, record)| (agent, Cow::Borrowed(record.total()))))
    }

    /// The slots that lack least, on agents that can come to have only so much free.
    pub(in crate::placement) fn nearest_within(
        &self,
        agents: impl Iterator<Item = (AgentIx, Cow<'a, Resources>)>,
    ) -> Option<Plan> {
        let spots =
            Vec::from_iter(agents.filter_map(|(agent, most)| self.usable_spot(agent, most)));
        let spots = Vec::from_iter(&spots);
        let domains = match self
            .topology
            .and_then(|topology| topology.within.as_deref())
        {
            Some(attribute) => self.permitted(attribute, &spots),
            None => vec![spots],
        };
        let plans = domains.iter().filter_map(|domain| self.pick_slots(domain));
        plans
            .min_by(|(a, _), (b, _)| a.total_cmp(b))
            .map(|(_, plan)| plan)
    }

    /// The slots that lack least on `spots`, part by part, with what they lack in sum.
    fn pick_slots(&self, spots: &[&Spot<'a>]) -> Option<(f64, Plan)> {
        let agents = &self.cluster.state.agents;
        let spread = self.topology.and_then(|topology| topology.spread.as_ref());
        let mut counts = spread
            .map(|spread| self.placed_by(&spread.attribute))
            .unwrap_or_default();
        // Of each spot, what earlier parts have left of all that it can have, and of what is free.
        let left = spots.iter().map(|spot| {
            (
                spot.free.clone(),
                Cow::Borrowed(&self.cluster.index.stocks[spot.agent].free),
            )
        });
        let (mut left, mut lack_in_all, mut plan) = (Vec::from_iter(left), 0.0, Plan::new());

        for (bit, demand) in self.demands.iter().enumerate() {
            let shape = &demand.shape;
            let slot = |at: usize, number: u64| {
                let ((total, free), agent) = (&left[at], spots[at].agent);
                let rank = rank_of(self.cluster, free.lack_for(shape, number), shape, agent);
                let exists = spots[at].suits >> bit & 1 == 1 && number <= total.capacity_for(shape);
                exists.then(|| Reverse((rank, agents[agent].name(), number, at)))
            };
            let mut nearest = BinaryHeap::from_iter((0..spots.len()).filter_map(|at| slot(at, 1)));
            let mut picked = Vec::new();
            while (picked.len() as u64) < demand.count {
                let Reverse((.., number, at)) = nearest.pop()?;
                if let Some(spread) = spread {
                    let count = counts
                        .entry(self.value(spots[at], &spread.attribute)?)
                        .or_default();
                    if *count >= spread.at_most {
                        continue;
                    }
                    *count += 1;
                }
                lack_in_all += left[at].1.lack_for(shape, number);
                picked.push(at);
                nearest.extend(slot(at, number + 1));
            }
            for at in picked {
                let (total, free) = &mut left[at];
                total.to_mut().subtract(shape);
                free.to_mut().subtract(shape);
                plan.push(Place::of(demand, spots[at].agent, 1));
            }
        }
        Some((lack_in_all, plan))
    }
}
