//! Checks the lineup's lists against the agents.

use std::collections::BTreeMap;

use super::lists::{Lineup, SCOPES, Scope, Seat, Seats, compare};
use crate::audit::{Audit, audit_eq};
use crate::index::catalog::Catalog;
use crate::index::stocks::Stocks;
use crate::state::State;
use crate::value::AgentIx;

impl Lineup {
    pub(crate) fn is_woken(&self, agent: AgentIx) -> bool {
        self.places
            .get(agent)
            .is_some_and(|place| place.woken_at.is_some())
    }

    /// Checks the order, members and summaries of each list. `catalog` is `None` if the columns
    /// have changed since the summaries were made, which skips their check.
    pub(crate) fn audit(&self, state: &State, stocks: &Stocks, catalog: Option<&Catalog>) -> Audit {
        let in_order = |belongs: &dyn Fn(AgentIx) -> bool| {
            let agents = state.agents.iter().filter(|&(agent, _)| belongs(agent));
            let mut seats = Vec::from_iter(agents.map(|(agent, _)| self.seat(agent)));
            seats.sort_by(|a, b| compare(a, b, &state.agents));
            seats
        };
        let audit_list = |list: &Seats, expected: Vec<Seat>, name: &str| {
            audit_eq!(
                Vec::from_iter(list.iter().copied()),
                expected,
                "the agents of {name}"
            );
            for (seats, most) in list.summaries() {
                let is_hidden = |seat: &&Seat| {
                    let free =
                        catalog.map(|catalog| catalog.outline(&stocks[seat.agent].free.resources));
                    !self.is_woken(seat.agent) && free.is_some_and(|free| !most.covers(&free))
                };
                audit_eq!(
                    seats.iter().find(is_hidden),
                    None,
                    "an agent that a summary of {name} hides"
                );
            }
            Ok(())
        };
        for scope in SCOPES {
            let expected = in_order(&|agent| self.is_in(agent, scope));
            audit_list(&self.lists[scope as usize], expected, &format!("{scope:?}"))?;
        }
        let mut for_requests =
            Vec::from_iter(self.iter(Scope::Open).map(|it| self.seat_for_requests(it)));
        for_requests.sort_by(|a, b| compare(a, b, &state.agents));
        if let Some(ladder) = &self.ladder {
            audit_list(&ladder.open, for_requests.clone(), "the ladder")?;
        }
        let mut cohorts = BTreeMap::<_, Vec<Seat>>::new();
        for seat in for_requests {
            for pair in state.agents[seat.agent].attributes().iter() {
                cohorts.entry(pair).or_default().push(seat);
            }
        }
        let mut sizes = BTreeMap::<_, usize>::new();
        for pair in state
            .agents
            .iter()
            .flat_map(|(_, agent)| agent.attributes().iter())
        {
            *sizes.entry(pair).or_default() += 1;
        }
        for (_, cohort) in self.cohorts.records.iter() {
            let size = sizes.get(&(&*cohort.attribute, &*cohort.value)).copied();
            audit_eq!(
                cohort.agents,
                size.unwrap_or(0),
                "the size of cohort {}",
                cohort.value
            );
            let expected = cohorts.remove(&(&*cohort.attribute, &*cohort.value));
            audit_list(&cohort.open, expected.unwrap_or_default(), &cohort.value)?;
        }

        let mut woken = 0;
        for (agent, record) in state.agents.iter() {
            let name = record.name();
            if let Some(at) = self.places.get(agent).and_then(|place| place.woken_at) {
                audit_eq!(
                    self.woken.get(at as usize),
                    Some(&agent),
                    "the place of woken agent {name}"
                );
                woken += 1;
            } else if self.is_open(state, &stocks[agent]) {
                audit_eq!(
                    self.is_in(agent, Scope::Open),
                    true,
                    "whether agent {name} can be found"
                );
            }
        }
        audit_eq!(self.woken.len(), woken, "woken agents");
        self.audit_rungs(state, stocks, catalog)
    }
}
