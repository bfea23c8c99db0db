//! Openings on the places that reclaim has made room in.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::eligible::Unfit;
use super::layout::Layout;
use super::openings::Terms;
use super::plan::{Place, Plan, Planner, by_name};
use crate::index::{Demand, Index};
use crate::spec::RequestIx;
use crate::store::SlotMap;
use crate::value::{AgentIx, Lot, When};

impl Planner<'_> {
    /// Those of `pins` that suit the request and have room at `start`, for no more tasks than it wants.
    /// `None` if they are too few for its next batch.
    pub(crate) fn pins_with_room(
        &mut self,
        index: &Index,
        terms: &Terms,
        pins: &[Place],
        start: When,
    ) -> Option<Plan> {
        let wanted = |part| index.wanted(self.state, terms.request, part);
        let parts = 0..self.state.requests[terms.request].spec.parts.len();
        let wanted = SmallVec::from_iter(parts.map(wanted));
        self.take_pins(index, terms, pins, start, wanted)
    }

    /// Places for the next batch now: on `pins`, or else also on agents that no hold has pinned.
    pub(crate) fn start_on_pins(
        &mut self,
        index: &mut Index,
        terms: &Terms,
        pins: &[Place],
    ) -> Option<Plan> {
        let state = self.state;
        let mut wanted = SmallVec::from_elem(0, state.requests[terms.request].spec.parts.len());
        for demand in &index.batch(terms.request).demands {
            wanted[usize::from(demand.part)] = demand.count;
        }
        // A batch that the pins are not for has no claim to go first.
        let is_pinned = |demand: &Demand| pins.iter().any(|pin| pin.part == demand.part);
        index
            .batch(terms.request)
            .demands
            .iter()
            .all(is_pinned)
            .then_some(())?;
        if let Some(plan) = self.take_pins(index, terms, pins, When::Now, wanted) {
            return Some(by_name(state, &plan));
        }

        let pinned = self
            .pinned_agents
            .take()
            .unwrap_or_else(|| state.holds.pinned_agents(&state.agents));
        let others = self.with_a_place(index, terms.request, |agent| !pinned.contains(&agent));
        self.pinned_agents = Some(pinned);
        (!others.is_empty()).then_some(())?;
        self.arrange_on_pins(index, terms, (terms.request, pins), &others)
    }

    /// Places now for another request than the pins are for, within what those need.
    pub(crate) fn start_in_room_of(
        &mut self,
        index: &Index,
        terms: &Terms,
        pins: (RequestIx, &[Place]),
    ) -> Option<Plan> {
        self.arrange_on_pins(index, terms, pins, &[])
    }

    fn arrange_on_pins(
        &mut self,
        index: &Index,
        terms: &Terms,
        (holder, pins): (RequestIx, &[Place]),
        others: &[AgentIx],
    ) -> Option<Plan> {
        let cluster = self.cluster(index);
        let pins = by_name(self.state, pins);
        let on_agents = pins.chunk_by(|a, b| a.agent == b.agent);
        let mut agents = Vec::from_iter(on_agents.clone().map(|here| here[0].agent));
        let room =
            SlotMap::from_iter(on_agents.map(|here| (here[0].agent, cluster.needs(holder, here))));
        agents.extend(others);
        self.agents_visited += agents.len() as u64;
        agents
            .iter()
            .for_each(|&agent| self.forecast.prepare(cluster, agent));
        let plan = Layout::new(cluster, terms.request).arrange(&agents, |agent| {
            let free = terms.free_on(cluster, &self.forecast, agent, When::Now);
            match room.get(&agent) {
                // The rest of a pinned agent may have been cleared for another hold.
                Some(room) => Cow::Owned(free.with(free.resources.intersection(room))),
                None => free,
            }
        });
        plan.ok().map(|plan| by_name(self.state, &plan))
    }

    /// Up to so many tasks of each part, if that makes a batch.
    fn take_pins(
        &mut self,
        index: &Index,
        terms: &Terms,
        pins: &[Place],
        start: When,
        mut wanted: SmallVec<[u64; 4]>,
    ) -> Option<Plan> {
        let cluster = self.cluster(index);
        let record = &self.state.requests[terms.request];
        let at_first = wanted.clone();
        let mut taken = SlotMap::<AgentIx, Lot>::default();
        let mut plan = Plan::new();
        for pin in cluster.in_turn(terms.request, pins) {
            let part = usize::from(pin.part);
            let verdict =
                || cluster.part_eligible(terms.request, part, Some(record.member), pin.agent);
            if wanted[part] == 0 || !matches!(verdict(), Ok(()) | Err(Unfit::Maintenance)) {
                continue;
            }
            self.agents_visited += 1;
            self.forecast.prepare(cluster, pin.agent);
            let mut free = terms.free_on(cluster, &self.forecast, pin.agent, start);
            if let Some(taken) = taken.get(&pin.agent) {
                free.to_mut().subtract(taken);
            }
            let fit = cluster.part_fit(terms.request, pin.part, pin.agent);
            let count = fit.count(&free, pin.count.min(wanted[part]));
            if count > 0 {
                wanted[part] -= count;
                plan.push(Place { count, ..pin });
                if pins.len() > 1 {
                    taken
                        .entry(pin.agent)
                        .or_default()
                        .add(&fit.take(free.to_mut(), count));
                }
            }
        }
        let has = |part: u8| at_first[usize::from(part)] - wanted[usize::from(part)];
        let is_whole = (index.batch(terms.request).demands.iter())
            .all(|demand| has(demand.part) >= demand.count);
        (is_whole && Layout::new(cluster, terms.request).permits(&plan)).then_some(plan)
    }
}
