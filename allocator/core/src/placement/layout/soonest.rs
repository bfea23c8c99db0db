//! The first moment at which a batch can be laid out.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use smallvec::SmallVec;

use super::{Layout, Spot};
use crate::index::Search;
use crate::placement::forecast::Forecast;
use crate::placement::plan::{Plan, by_name};
use crate::store::SlotSet;
use crate::value::{AgentIx, Resources, When};

/// Past so many moments with places enough, only each twice as far on is tried.
const MOMENTS_TRIED_IN_TURN: usize = 64;

/// Where and when a batch can start.
#[derive(Debug)]
pub(crate) struct Booking {
    pub(crate) start: When,
    /// The agents of the plan, in the order that led to it.
    pub(crate) agents: Vec<AgentIx>,
    pub(crate) plan: Plan,
}

/// The order in which agents are taken.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::placement) enum Order {
    AsGiven,
    /// Those with no place at once come first, and each kind by name.
    BusyFirst,
}

/// A change in how many tasks of one demand a domain has places for.
struct Step {
    moment: When,
    domain: usize,
    demand: usize,
    change: i64,
}

impl Layout<'_> {
    /// The soonest start on `agents`, if that is `before` some moment.
    ///
    /// It adds up places as time goes on, and tries a layout only when a domain has enough.
    pub(in crate::placement) fn soonest(
        &self,
        forecast: &mut Forecast,
        search: &Search,
        agents: impl Iterator<Item = AgentIx>,
        order: Order,
        before: When,
    ) -> Option<Booking> {
        let within = self
            .topology
            .and_then(|topology| topology.within.as_deref());
        let (mut domains, mut suited, mut steps) = (BTreeMap::new(), Vec::new(), Vec::new());
        for agent in agents {
            let record = &self.cluster.state.agents[agent];
            let suits = self.suits(agent, record.total());
            if suits != 0 {
                let (value, next) = (
                    within.and_then(|within| record.attributes().get(within)),
                    domains.len(),
                );
                let domain = *domains.entry(value).or_insert(next);
                forecast.prepare(self.cluster, agent);
                self.add_steps(forecast, search, (agent, suits, domain), before, &mut steps);
                suited.push((agent, domain));
            }
        }
        steps.sort_unstable_by_key(|step| step.moment);

        let needed = self.demands.iter().map(|demand| demand.count as i64);
        let mut missing = vec![SmallVec::<[i64; 2]>::from_iter(needed); domains.len()];
        let (mut ready, mut tries) = (BTreeSet::new(), 0usize);
        let mut moments = steps.chunk_by(|a, b| a.moment == b.moment).peekable();
        while let Some(steps) = moments.next() {
            for step in steps {
                missing[step.domain][step.demand] -= step.change;
                match missing[step.domain].iter().all(|&missing| missing <= 0) {
                    true => ready.insert(step.domain),
                    false => ready.remove(&step.domain),
                };
            }
            if ready.is_empty() {
                continue;
            }
            tries += 1;
            if tries <= MOMENTS_TRIED_IN_TURN || tries.is_power_of_two() || moments.peek().is_none()
            {
                let agents = suited.iter().filter(|(_, domain)| ready.contains(domain));
                let booking = self.book(
                    forecast,
                    search,
                    agents.map(|&(agent, _)| agent),
                    order,
                    steps[0].moment,
                );
                if booking.is_some() {
                    return booking;
                }
            }
        }
        None
    }

    /// Adds a step wherever the agent's places change. A gap before a booking closes with no step,
    /// so the sums can be too high, but never too low.
    fn add_steps(
        &self,
        forecast: &Forecast,
        search: &Search,
        (agent, suits, domain): (AgentIx, u64, usize),
        before: When,
        steps: &mut Vec<Step>,
    ) {
        let window = self.cluster.state.maintenance.window(agent);
        let later = forecast
            .timeline(agent)
            .moments()
            .chain(window.map(|window| window.end()));
        let mut moments =
            SmallVec::<[_; 16]>::from_iter(later.filter(|&moment| moment > search.from));
        moments.extend(
            [search.from]
                .into_iter()
                .chain(search.at_once.then_some(When::Now)),
        );
        moments.retain(|moment| *moment < before);
        moments.sort_unstable();

        let mut had = SmallVec::<[i64; 2]>::from_elem(0, self.demands.len());
        for moment in moments {
            let free = self.free_from(forecast, search, agent, moment);
            for (at, demand) in self
                .demands
                .iter()
                .enumerate()
                .filter(|(at, _)| suits >> at & 1 == 1)
            {
                let places = free.capacity_for(&demand.shape).min(demand.count) as i64;
                let change = places - std::mem::replace(&mut had[at], places);
                // With places as before, parts may now fit side by side, or a gap may have reopened.
                if change != 0 || places > 0 {
                    steps.push(Step {
                        moment,
                        domain,
                        demand: at,
                        change,
                    });
                }
            }
        }
    }

    fn book(
        &self,
        forecast: &Forecast,
        search: &Search,
        agents: impl Iterator<Item = AgentIx>,
        order: Order,
        start: When,
    ) -> Option<Booking> {
        let state = self.cluster.state;
        let spot = |agent, start| {
            let free = self.free_from(forecast, search, agent, start).into_owned();
            self.usable_spot(agent, Cow::Owned(free))
        };
        let mut spots = Vec::from_iter(agents.filter_map(|agent| spot(agent, start)));
        if order == Order::BusyFirst {
            spots.sort_by_cached_key(|&Spot { agent, .. }| {
                (spot(agent, When::Now).is_some(), state.agents[agent].name())
            });
        }
        let plan = by_name(state, &self.in_domains(&spots).ok()?);
        let used = SlotSet::from_iter(plan.iter().map(|place| place.agent));
        let agents = spots
            .iter()
            .map(|spot| spot.agent)
            .filter(|agent| used.contains(agent));
        Some(Booking {
            start,
            agents: agents.collect(),
            plan,
        })
    }

    /// What tasks that start at `start` could have of `agent`.
    fn free_from<'f>(
        &self,
        forecast: &'f Forecast,
        search: &Search,
        agent: AgentIx,
        start: When,
    ) -> Cow<'f, Resources> {
        if !self.cluster.is_up(agent, start, search.duration) {
            return Cow::default();
        }
        let end = start.plus(search.duration, self.cluster.index.now);
        forecast.timeline(agent).free_throughout(start, end)
    }
}
