//! The first moment at which a batch can be laid out.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use smallvec::SmallVec;

use super::{Layout, Spot};
use crate::placement::forecast::Forecast;
use crate::placement::openings::{Opening, StartTerms};
use crate::placement::place::by_name;
use crate::value::{AgentIx, When};

/// After this many moments that have enough places but no layout, the gaps between tries double.
const MOMENTS_TRIED_IN_TURN: usize = 64;

/// A change in how many tasks of one demand a domain has places for.
struct CountChange {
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
        terms: &StartTerms,
        agents: &[AgentIx],
        mut before: When,
    ) -> Option<Opening> {
        let within = self
            .topology
            .and_then(|topology| topology.within.as_deref());
        let is_one_task =
            matches!(&self.demands[..], [only] if only.count == 1 && only.topology.is_none());
        let mut domains = BTreeMap::new();
        let mut suited = Vec::new();
        let mut steps = Vec::new();
        for &agent in agents {
            let record = &self.cluster.state.agents[agent];
            let suits = self.suits(agent, record.idle());
            if suits != 0 {
                let value = within.and_then(|within| record.attributes().get(within));
                let next = domains.len();
                let domain = *domains.entry(value).or_insert(next);
                forecast.prepare(self.cluster, agent);
                let known = steps.len();
                self.add_steps(forecast, terms, (agent, suits, domain), before, &mut steps);
                if let Some(first) = steps.get(known) {
                    suited.push((agent, domain));
                    // A single task needs no place that is later than the first one found.
                    if is_one_task {
                        before = before.min(first.moment.just_after(self.cluster.index.now));
                    }
                }
            }
        }
        steps.sort_unstable_by_key(|step| step.moment);

        let needed = self.demands.iter().map(|demand| demand.count as i64);
        let mut missing = vec![SmallVec::<[i64; 2]>::from_iter(needed); domains.len()];
        let mut ready = BTreeSet::new();
        let mut tries = 0usize;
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
                let agents = agents.map(|&(agent, _)| agent);
                if let Some(opening) = self.opening_at(forecast, terms, agents, steps[0].moment) {
                    return Some(opening);
                }
            }
        }
        None
    }

    /// Records each change in how many places the agent has. The closing of a gap before a booking
    /// is not recorded, so the sums can be too high, but never too low.
    fn add_steps(
        &self,
        forecast: &Forecast,
        terms: &StartTerms,
        (agent, suits, domain): (AgentIx, u64, usize),
        before: When,
        steps: &mut Vec<CountChange>,
    ) {
        let timeline = forecast.timeline(agent);
        let starts = terms.starts(self.cluster.index, forecast, agent, When::Now);

        let mut had = SmallVec::<[i64; 2]>::from_elem(0, self.demands.len());
        for moment in starts.take_while(|&start| start < before) {
            let end = terms.end_on(self.cluster, forecast, agent, moment);
            for (at, demand) in self
                .demands
                .iter()
                .enumerate()
                .filter(|(at, _)| suits >> at & 1 == 1)
            {
                let fit = self.fit(at, agent);
                let free = end.and_then(|end| {
                    timeline.free_if(moment, end, |free| free.resources.contains(fit.shape))
                });
                let places = free.map_or(0, |free| fit.count(&free, demand.count)) as i64;
                let change = places - std::mem::replace(&mut had[at], places);
                // Even if the count is unchanged, parts may now fit side by side, or a gap may have
                // reopened.
                if change != 0 || places > 0 {
                    steps.push(CountChange {
                        moment,
                        domain,
                        demand: at,
                        change,
                    });
                }
            }
        }
    }

    /// Lays the batch out at `start`. It prefers agents that are busy now, which leaves what is
    /// free to others.
    fn opening_at(
        &self,
        forecast: &Forecast,
        terms: &StartTerms,
        agents: impl Iterator<Item = AgentIx>,
        start: When,
    ) -> Option<Opening> {
        let state = self.cluster.state;
        let spot = |agent, start| {
            let free = terms
                .free_on(self.cluster, forecast, agent, start)
                .into_owned();
            self.usable_spot(agent, Cow::Owned(free))
        };
        let spots = Vec::from_iter(agents.filter_map(|agent| spot(agent, start)));
        let is_free_now = |it: &Spot<'_>| usize::from(spot(it.agent, When::Now).is_some());
        let grouped = Vec::from_iter(spots.iter().map(|it| (is_free_now(it), it)));
        let mut order = Vec::from_iter(0..spots.len());
        order.sort_by_key(|&at| (grouped[at].0, state.agents[spots[at].agent].name()));
        self.rank_first(0, &mut order, &grouped);
        let spots = Vec::from_iter(order.into_iter().map(|at| &spots[at]));
        let plan = by_name(state, &self.in_domains(&spots).ok()?);
        Some(Opening { start, plan })
    }
}
