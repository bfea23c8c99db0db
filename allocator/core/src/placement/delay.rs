//! Why a request cannot start at its `not_before`.

use std::borrow::Cow;

use super::layout::Layout;
use super::plan::Planner;
use crate::index::{Index, Limiter, Reach};
use crate::spec::RequestIx;
use crate::value::When;

/// What is expected to be in the way then.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Delay {
    Limit,
    Pool,
    Headroom,
    Filters,
    Maintenance,
    Tasks,
}

impl Planner<'_> {
    /// What will keep an early request from starting, or `None` if it could start on time. The
    /// request must fit an idle cluster.
    pub(crate) fn delay_of(&mut self, index: &Index, request: RequestIx) -> Option<Delay> {
        let state = self.state;
        let cluster = self.cluster(index);
        let spec = &state.requests[request].spec;
        let due = When::At(spec.not_before?.max(index.now));
        let terms = self.terms(index, request);
        let agents = Vec::from_iter(state.agents.iter().map(|(agent, _)| agent));
        if self
            .soonest(cluster, &terms, &agents, due.just_after(index.now))
            .is_some()
        {
            return None;
        }

        let layout = Layout::new(cluster, request).ignoring_maintenance();
        let idle = |agent| Some(Cow::Borrowed(state.agents[agent].idle()));
        let if_up = |agent| idle(agent).filter(|_| cluster.is_up(agent, due, spec.duration));
        let is_limited = terms.allowed_from(Reach::TaintedOnly) > due;
        let role = index.members[state.requests[request].member].role;
        let needed = index.tally_of(request).firm;
        let limits = index
            .ledger
            .limits_over(role)
            .filter(|(_, line)| needed.get(line.column()) > 0);
        // Of several limits, it blames the one that has least to spare for the batch now.
        let tightest = limits.min_by_key(|(_, line)| line.spare() / needed.get(line.column()));
        let is_pool = tightest.is_some_and(|(limiter, _)| limiter == Limiter::Pool);
        let delays = [
            (is_limited && is_pool, Delay::Pool),
            (is_limited, Delay::Limit),
            (terms.allowed_from(Reach::Anywhere) > due, Delay::Headroom),
            (!layout.fits(idle), Delay::Filters),
            (!layout.fits(if_up), Delay::Maintenance),
        ];
        let first = delays.into_iter().find(|&(applies, _)| applies);
        Some(first.map_or(Delay::Tasks, |(_, delay)| delay))
    }
}
