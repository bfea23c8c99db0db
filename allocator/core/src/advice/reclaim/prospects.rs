//! The agents that suit a demand, by the least that a place on each could cost.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use smallvec::SmallVec;

use super::free_tree::Run;
use super::trial::Trial;
use crate::index::{Demand, Divisors, Outline};
use crate::state::MemberIx;
use crate::store::SlotMap;
use crate::value::{AgentIx, Name};

/// A queue that looks at agents only as they come near its head, so a new one costs next to nothing.
#[derive(Debug)]
pub(super) struct Prospects<'a> {
    member: MemberIx,
    demand: Demand,
    scope: Confines<'a>,
    /// Each scalar of the shape, with the cluster's total of it.
    scalars: Vec<(Name, u64, f64)>,
    /// What the shape needs of the few scalars that the [free tree](super::free_tree) tracks.
    outline: Outline,
    totals: Divisors,

    /// The agents that have been examined, each with its row if it suits the demand.
    seen: SlotMap<AgentIx, Option<RowIx>>,
    rows: Vec<Row>,
    /// Each entry's cost is a lower bound, so only those on top need a close look.
    queue: BinaryHeap<Reverse<(Cost, Run, Option<RowTicket>)>>,
    /// How many of the trial's touched agents the queue has caught up with.
    followed: usize,
}

/// The agents that a batch is kept to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Confines<'a> {
    pub(super) is_tainted: bool,
    /// The attributes that an agent must have, with their values.
    pub(super) domains: SmallVec<[(&'a str, &'a str); 2]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct RowIx(u32);

#[derive(Clone, Copy, Debug)]
pub(super) struct Row {
    pub(super) agent: AgentIx,
    /// The dominant share of what the agent lacks. No clearing there loses less.
    pub(super) lack: f64,
    /// How often the row has been queued. Only its latest entry is valid.
    pub(super) edition: u32,
    /// The last walk over victims that came to this agent. `met` sums the sizes of the victims that
    /// it has met here.
    pub(super) walk: u32,
    pub(super) met: f64,
}

/// A row, and its edition when it was queued.
type RowTicket = (RowIx, u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Cost {
    pub(super) has_victims: bool,
    /// How many tasks of a request with `spread` the agent's domain has.
    pub(super) crowd: u64,
    /// The loss, as the bits of a float. It is never negative, so the bits sort as it does.
    pub(super) loss: u64,
    pub(super) is_avoided: bool,
}

impl<'a> Prospects<'a> {
    /// An empty queue.
    pub(super) fn new(
        trial: &Trial<'_>,
        member: MemberIx,
        demand: &Demand,
        scope: &Confines<'a>,
    ) -> Self {
        let catalog = &trial.index.catalog;
        let counted = (demand.shape).filtered(|item| !item.is_revocable() && !item.is_shared());
        let scalars = counted.scalar_sums().filter_map(|(name, amount)| {
            let total = catalog.totals().get(catalog.column(name)?);
            Some((name.clone(), amount, total as f64))
        });
        Self {
            member,
            demand: demand.clone(),
            scope: scope.clone(),
            scalars: scalars.collect(),
            outline: catalog.outline(&counted),
            totals: catalog.divisors_of_all_names(),
            seen: SlotMap::default(),
            rows: Vec::new(),
            queue: BinaryHeap::new(),
            followed: trial.touched.len(),
        }
    }

    pub(super) fn demand(&self) -> &Demand {
        &self.demand
    }

    /// `None` if the agent does not suit the demand.
    pub(super) fn row_of(&mut self, trial: &Trial<'_>, agent: AgentIx) -> Option<RowIx> {
        if let Some(&known) = self.seen.get(&agent) {
            return known;
        }
        let suits = self.scope.contains(trial, agent)
            && (trial.cluster())
                .eligible(&self.demand, Some(self.member), agent)
                .is_ok();
        let row = suits.then(|| {
            self.rows.push(Row {
                agent,
                lack: self.lack(trial, agent),
                edition: 0,
                walk: 0,
                met: 0.0,
            });
            RowIx(self.rows.len() as u32 - 1)
        });
        self.seen.insert(agent, row);
        row
    }

    /// Empties the queue.
    pub(super) fn clear(&mut self) {
        self.queue.clear();
        self.rows.iter_mut().for_each(|row| row.edition = 0);
    }

    /// Queues every agent that it has not queued yet.
    pub(super) fn push_all(&mut self, trial: &Trial<'_>) {
        let all = trial.free_tree().all();
        self.push_run(trial, all);
    }

    /// Queues the agent by what it lacks, unless it has been queued before.
    pub(super) fn push_new(&mut self, trial: &Trial<'_>, agent: AgentIx) {
        if let Some(row) = self.row_of(trial, agent)
            && self[row].edition == 0
        {
            self.push_by_lack(trial, row);
        }
    }

    /// Queues the row in place of any earlier entry.
    pub(super) fn push(&mut self, row: RowIx, cost: Cost) {
        self[row].edition += 1;
        let Row { agent, edition, .. } = self[row];
        let entry = (cost, Run::of(agent), Some((row, edition)));
        self.queue.push(Reverse(entry));
    }

    /// Queues anew the agents whose free resources have changed.
    pub(super) fn follow(&mut self, trial: &Trial<'_>) {
        let touched = &trial.touched[std::mem::replace(&mut self.followed, trial.touched.len())..];
        trial.count_work(touched.len());
        for run in touched.chunk_by(|a, b| a == b) {
            if let Some(row) = self.row_of(trial, run[0]) {
                self[row].lack = self.lack(trial, run[0]);
                self.push_by_lack(trial, row);
            }
        }
    }

    /// The agent at the head of the queue. The result does not depend on which scalars the tree
    /// tracks.
    pub(super) fn peek(&mut self, trial: &Trial<'_>) -> Option<(Cost, RowIx)> {
        loop {
            let &Reverse((cost, run, ticket)) = self.queue.peek()?;
            if let Some((row, edition)) = ticket
                && self[row].edition == edition
            {
                return Some((cost, row));
            }
            self.queue.pop();
            match (ticket, run.halves()) {
                (Some(_), _) => {}
                (None, Some(halves)) => {
                    halves.into_iter().for_each(|run| self.push_run(trial, run));
                }
                (None, None) => (run.slots())
                    .filter(|&slot| trial.state.agents.get(slot).is_some())
                    .for_each(|agent| self.push_new(trial, agent)),
            }
        }
    }

    pub(super) fn pop(&mut self, trial: &Trial<'_>) -> Option<(Cost, RowIx)> {
        let head = self.peek(trial);
        self.queue.pop();
        head
    }

    fn push_run(&mut self, trial: &Trial<'_>, run: Run) {
        let lacking = self
            .outline
            .beyond(trial.free_tree().most(run), trial.index.catalog.outlined());
        let cost = Cost::at_least(lacking.dominant_share(&self.totals), false);
        self.queue.push(Reverse((cost, run, None)));
    }

    fn push_by_lack(&mut self, trial: &Trial<'_>, row: RowIx) {
        let Row { agent, lack, .. } = self[row];
        let loss = match lack > 0.0 {
            true => lack.max(trial.units.smallest_on(agent)),
            false => 0.0,
        };
        let is_avoided = trial.cluster().is_avoided(&self.demand.shape, agent);
        self.push(row, Cost::at_least(loss, is_avoided));
    }

    fn lack(&self, trial: &Trial<'_>, agent: AgentIx) -> f64 {
        let free = trial.free(agent).resources.unshared();
        let mut own = free.scalar_sums().peekable();
        let lacks = self.scalars.iter().map(|(name, amount, total)| {
            while own.next_if(|(own, _)| *own < name).is_some() {}
            let has = own.next_if(|(own, _)| *own == name);
            amount.saturating_sub(has.map_or(0, |(_, has)| has)) as f64 / total
        });
        lacks.fold(0.0, f64::max)
    }
}

impl std::ops::Index<RowIx> for Prospects<'_> {
    type Output = Row;

    fn index(&self, row: RowIx) -> &Row {
        &self.rows[row.0 as usize]
    }
}

impl std::ops::IndexMut<RowIx> for Prospects<'_> {
    fn index_mut(&mut self, row: RowIx) -> &mut Row {
        &mut self.rows[row.0 as usize]
    }
}

impl Cost {
    fn at_least(loss: f64, is_avoided: bool) -> Self {
        Self {
            has_victims: loss > 0.0,
            crowd: 0,
            loss: loss.to_bits(),
            is_avoided,
        }
    }
}

impl Confines<'_> {
    pub(super) fn agents(&self, trial: &Trial<'_>) -> impl Iterator<Item = AgentIx> {
        trial.count_work(trial.state.agents.len());
        let all = trial.state.agents.iter().map(|(agent, _)| agent);
        all.filter(move |&agent| self.contains(trial, agent))
    }

    fn contains(&self, trial: &Trial<'_>, agent: AgentIx) -> bool {
        let has = |&(attribute, value): &(&str, &str)| {
            trial.state.agents[agent].attributes().get(attribute) == Some(value)
        };
        (!self.is_tainted || trial.index.stocks[agent].is_tainted) && self.domains.iter().all(has)
    }
}
