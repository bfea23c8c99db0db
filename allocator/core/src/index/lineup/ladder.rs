//! The order in which requests come to the agents under `least_waste`.
//!
//! Each agent has a [`Rung`] that follows from what it had free when the cycle began. Agents that
//! are alike lie side by side, so a search can look at one and skip the rest. Plain offers still go
//! round the shuffled ring, and the ladder is not built until the first request.

use super::cohorts::CohortIx;
use super::lists::{Lineup, Scope, Seat, Seats, compare};
use super::questions::Questions;
use super::rung::Rung;
use crate::audit::{Audit, audit_eq};
use crate::index::amounts::Outline;
use crate::index::catalog::Catalog;
use crate::index::stocks::Stocks;
use crate::spec::AgentOrder;
use crate::state::{Agents, State};
use crate::store::SideTable;
use crate::value::AgentIx;

#[derive(Clone, Debug, Default)]
pub(super) struct Ladder {
    pub(super) rows: SideTable<AgentIx, LadderRow>,
    /// The agents of [`Scope::Open`], sorted by rung.
    pub(super) open: Seats,
    /// The agents of [`Scope::Awake`], sorted by rung.
    pub(super) awake: Seats,
    questions: Questions,
    /// The agents whose rungs are out of date, and some that have gone.
    stale: Vec<AgentIx>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct LadderRow {
    pub(super) position: u64,
    /// The outline of what the agent has free. It is cached because a search compares many outlines
    /// for each agent that it looks at closely.
    pub(super) outline: Outline,
    is_stale: bool,
}

impl Ladder {
    fn mark_stale(&mut self, agent: AgentIx) {
        if !std::mem::replace(&mut self.rows.entry(agent).is_stale, true) {
            self.stale.push(agent);
        }
    }

    /// Removes `agent`, and gives back memory if few agents are `left`.
    pub(super) fn remove(&mut self, agent: AgentIx, left: usize) {
        self.rows.take(agent);
        if self.stale.capacity() > 4 * left {
            let rows = &self.rows;
            self.stale
                .retain(|&agent| rows.get(agent).is_some_and(|row| row.is_stale));
            self.stale.shrink_to_fit();
            self.awake = Seats::default();
        }
    }

    pub(super) fn after_taking(&mut self, agent: AgentIx, outline: Outline) {
        self.rows.entry(agent).outline = outline;
        self.mark_stale(agent);
    }
}

impl Lineup {
    #[inline]
    pub(crate) fn has_ladder(&self) -> bool {
        self.ladder.is_some()
    }

    /// Builds the ladder if the order is `least_waste` and there is a request. Returns true if
    /// there is a ladder.
    pub(crate) fn raise_ladder(&mut self, state: &State) -> bool {
        if self.ladder.is_none() && self.order == AgentOrder::LeastWaste && state.requests.len() > 0
        {
            if let Some(narrowest) = state.config.topology.first() {
                self.retain_attribute(narrowest, &state.agents);
            }
            // The cohorts' lists are still sorted by the ring, so each agent starts at its position
            // on the ring.
            let mut ladder = Ladder {
                open: self.lists[Scope::Open as usize].clone(),
                ..Ladder::default()
            };
            for (agent, _) in state.agents.iter() {
                ladder.rows.entry(agent).position = self.seat(agent).position;
                ladder.mark_stale(agent);
            }
            self.lists.iter_mut().for_each(Seats::forget_summaries);
            self.ladder = Some(Box::new(ladder));
        }
        self.has_ladder()
    }

    pub(crate) fn set_questions(&mut self, questions: &Questions, agents: &Agents) {
        if let Some(ladder) = self.ladder.as_mut().filter(|it| it.questions != *questions) {
            ladder.questions = questions.clone();
            self.mark_all_stale(agents);
        }
    }

    pub(crate) fn questions(&self) -> Option<&Questions> {
        self.ladder.as_ref().map(|ladder| &ladder.questions)
    }

    /// Where requests find `agent`.
    #[inline]
    pub(crate) fn rung(&self, agent: AgentIx) -> Rung {
        Rung(self.seat_for_requests(agent).position)
    }

    /// Whether the cycle under way has taken from `agent`, so that it is no longer like its
    /// neighbours.
    pub(crate) fn has_left_its_likes(&self, agent: AgentIx) -> bool {
        let row = self
            .ladder
            .as_ref()
            .and_then(|ladder| ladder.rows.get(agent));
        row.is_some_and(|row| row.is_stale)
    }

    #[inline]
    pub(super) fn seat_for_requests(&self, agent: AgentIx) -> Seat {
        let Some(ladder) = &self.ladder else {
            return self.seat(agent);
        };
        let position = ladder.rows.get(agent).map_or(0, |row| row.position);
        Seat { position, agent }
    }

    pub(super) fn mark_all_stale(&mut self, agents: &Agents) {
        if let Some(ladder) = &mut self.ladder {
            agents
                .iter()
                .for_each(|(agent, _)| ladder.mark_stale(agent));
        }
    }

    /// Makes the next cycle review the domains that `agent` is about to leave, since all their
    /// other agents may be idle. The agent must no longer be listed.
    pub(super) fn review_domain_of(&mut self, agent: AgentIx) {
        if let Some(ladder) = &mut self.ladder {
            for cohort in self.cohorts.of(agent) {
                let first = self.cohorts.records[cohort].open.iter().next();
                first.inspect(|seat| ladder.mark_stale(seat.agent));
            }
        }
    }

    /// Moves the agents that have changed to their rungs. Returns their narrowest domains.
    pub(super) fn climb(
        &mut self,
        state: &State,
        stocks: &Stocks,
        catalog: &Catalog,
    ) -> Vec<CohortIx> {
        let mut domains = Vec::new();
        if let Some(ladder) = &mut self.ladder {
            self.woken
                .iter()
                .for_each(|&agent| ladder.mark_stale(agent));
        }
        while let Some(ladder) = &mut self.ladder
            && let Some(agent) = ladder.stale.pop()
        {
            let Some(record) = state.agents.get(agent) else {
                continue;
            };
            let row = ladder.rows.entry(agent);
            row.outline = catalog.outline(&stocks[agent].free.resources);
            row.is_stale = false;
            let verdicts = ladder.questions.ask(record.attributes());
            let rung = Rung::new(&state.config, record, &stocks[agent], verdicts);
            self.set_rung(agent, rung, &state.agents);
            if let Some(narrowest) = state.config.topology.first() {
                let value = record.attributes().get(narrowest);
                domains.extend(value.and_then(|value| self.domain(narrowest, value)));
            }
        }
        domains
    }

    /// Marks the agents of each of `domains` if all of them are idle, and unmarks them otherwise.
    /// The woken agents must be listed by now.
    pub(super) fn review_domains(&mut self, mut domains: Vec<CohortIx>, agents: &Agents) {
        domains.sort_unstable();
        domains.dedup();
        for domain in domains {
            let cohort = &self.cohorts.records[domain];
            let rungs = || {
                cohort
                    .open
                    .iter()
                    .map(|seat| (seat.agent, Rung(seat.position)))
            };
            let is_whole =
                cohort.open.len() == cohort.agents && rungs().all(|(_, rung)| rung.is_idle());
            for (agent, rung) in
                Vec::from_iter(rungs().filter(|(_, rung)| rung.is_in_whole_domain() != is_whole))
            {
                self.set_rung(agent, rung.in_whole_domain(is_whole), agents);
            }
        }
    }

    /// Moves `agent` to a rung. This also drops the summaries that cover it, since it may have more
    /// free than they say.
    fn set_rung(&mut self, agent: AgentIx, Rung(position): Rung, agents: &Agents) {
        let is_listed = self.is_in(agent, Scope::Open);
        let Some(ladder) = &mut self.ladder else {
            return;
        };
        let old = std::mem::replace(&mut ladder.rows.entry(agent).position, position);
        if is_listed {
            let [old, new] = [old, position].map(|position| Seat { position, agent });
            let change = |list: &mut Seats| {
                list.remove(|other| compare(other, &old, agents).is_lt());
                list.insert(new, |other| compare(other, &new, agents).is_lt());
            };
            change(&mut ladder.open);
            self.cohorts.for_each_list(agent, change);
        }
    }

    /// Checks the rows that the next cycle will not work out again. `catalog` is `None` if the
    /// columns have changed, which skips the check of outlines.
    pub(super) fn audit_rungs(
        &self,
        state: &State,
        stocks: &Stocks,
        catalog: Option<&Catalog>,
    ) -> Audit {
        let Some(ladder) = &self.ladder else {
            return Ok(());
        };
        for (agent, record) in state
            .agents
            .iter()
            .filter(|&(agent, _)| !self.is_woken(agent))
        {
            let Some(row) = ladder.rows.get(agent).filter(|row| !row.is_stale) else {
                continue;
            };
            let name = record.name();
            let mut rung = Rung::new(
                &state.config,
                record,
                &stocks[agent],
                ladder.questions.ask(record.attributes()),
            );
            if rung.is_idle() {
                rung = rung.in_whole_domain(Rung(row.position).is_in_whole_domain());
            }
            audit_eq!(Rung(row.position), rung, "the rung of agent {name}");
            let outline = catalog.map(|catalog| catalog.outline(&stocks[agent].free.resources));
            audit_eq!(
                outline.unwrap_or(row.outline),
                row.outline,
                "the outline of agent {name}"
            );
        }
        Ok(())
    }

    /// Lists the awake agents by rung. `scratch` must hold their seats on the ring.
    pub(super) fn wake_on_ladder(&mut self, agents: &Agents) {
        let seats = &mut self.scratch;
        let Some(ladder) = &mut self.ladder else {
            return;
        };
        for seat in seats.iter_mut() {
            seat.position = ladder.rows.entry(seat.agent).position;
        }
        seats.sort_unstable_by(|a, b| compare(a, b, agents));
        ladder.awake.refill(seats);
    }
}
