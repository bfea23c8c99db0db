//! Which agent to clear for one more task.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use smallvec::SmallVec;

use super::clearing::{Clearing, Site};
use super::rights::Rights;
use super::trial::Trial;
use super::units::{Unit, UnitIx};
use crate::index::Demand;
use crate::state::MemberIx;
use crate::store::SlotMap;
use crate::value::{AgentIx, Name};

/// How many tasks a search goes down the order of victims before it settles for the least loss.
const MAX_TASKS_IN_ORDER: usize = 4096;

/// Sums of shares that should be equal can differ in their last bits.
const ROUNDING: f64 = 1.0 + 1e-9;

/// Whether `loss` is little enough to be preferred for another reason, though `least` would do.
pub(super) fn is_tolerable(loss: f64, least: f64) -> bool {
    loss <= 2.0 * least * ROUNDING
}

/// The search for places for one demand, which goes on from one task to the next.
#[derive(Debug)]
pub(super) struct Search {
    demand: Demand,
    /// Each scalar of the shape, with the cluster's total of it.
    scalars: Vec<(Name, u64, f64)>,
    /// The agents that suit it.
    rows: SlotMap<AgentIx, Row>,
    /// An agent is in here under no more than its true cost, so only those on top need a close look.
    cheapest: BinaryHeap<Reverse<(Cost, AgentIx, u32)>>,
    /// How many of the trial's touched agents it has followed.
    followed: usize,

    candidates: SlotMap<MemberIx, Candidates>,
    /// How many times it has gone down the order.
    walks: u32,
}

#[derive(Clone, Copy, Debug, Default)]
struct Row {
    /// The dominant share of what it lacks. No clearing loses less.
    lack: f64,
    /// Rises when it changes, which voids its earlier entries in the heap.
    edition: u32,
    /// The last walk that came to it, and the sizes of the victims that that has met here.
    walk: u32,
    met: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Cost {
    has_victims: bool,
    /// How many tasks of a request with `spread` the agent's domain has.
    crowd: u64,
    /// The bits of a float that is not negative.
    loss: u64,
    is_avoided: bool,
}

/// The tasks that could be taken from one member on those agents. The next to be taken is the last.
#[derive(Debug)]
struct Candidates {
    /// Units that would not be tolerable beside this loss are left out.
    least: f64,
    tasks: Vec<Candidate>,
}

#[derive(Clone, Copy, Debug)]
struct Candidate {
    size: f64,
    unit: UnitIx,
    agent: AgentIx,
}

/// For a request with `spread`, how many of its tasks each domain has.
pub(super) type Crowds<'a> = BTreeMap<&'a str, u64>;

/// All that one more task is searched for under.
#[derive(Clone, Copy)]
pub(super) struct Terms<'t> {
    pub(super) trial: &'t Trial<'t>,
    pub(super) rights: &'t Rights<'t>,
    pub(super) crowds: &'t Crowds<'t>,
}

impl Search {
    pub(super) fn new(
        trial: &Trial<'_>,
        member: MemberIx,
        demand: &Demand,
        agents: impl Iterator<Item = AgentIx>,
    ) -> Self {
        let catalog = &trial.index.catalog;
        let counted = demand.shape.filtered(|item| !item.is_revocable());
        let scalars = counted.scalar_sums().filter_map(|(name, amount)| {
            Some((
                name.clone(),
                amount,
                catalog.totals().get(catalog.column(name)?) as f64,
            ))
        });
        let mut search = Self {
            demand: demand.clone(),
            scalars: scalars.collect(),
            rows: SlotMap::default(),
            cheapest: BinaryHeap::new(),
            followed: trial.touched.len(),
            candidates: SlotMap::default(),
            walks: 0,
        };
        for agent in agents.inspect(|_| trial.count_work(1)) {
            if trial
                .cluster()
                .eligible(demand, Some(member), agent)
                .is_ok()
            {
                search.reconsider(trial, agent);
            }
        }
        search
    }

    /// The clearing that loses least.
    pub(super) fn cheapest(&mut self, terms: Terms<'_>) -> Option<Clearing> {
        let trial = terms.trial;
        let touched = &trial.touched[std::mem::replace(&mut self.followed, trial.touched.len())..];
        trial.count_work(touched.len());
        for run in touched.chunk_by(|a, b| a == b) {
            if self.rows.contains_key(&run[0]) {
                self.reconsider(trial, run[0]);
            }
        }
        loop {
            let Reverse((_, agent, edition)) = self.cheapest.pop()?;
            if self.rows[&agent].edition != edition {
                continue;
            }
            let Some(crowd) = self.crowd(terms, agent) else {
                continue;
            };
            let Some(clearing) = self.site(terms, agent, |_| true).clear_cheaply() else {
                continue;
            };
            let cost = Cost {
                has_victims: !clearing.victims.is_empty(),
                crowd,
                loss: (clearing.loss / ROUNDING).to_bits(),
                is_avoided: trial.cluster().is_avoided(&self.demand.shape, agent),
            };
            let is_least = self
                .cheapest
                .peek()
                .is_none_or(|Reverse((next, ..))| cost <= *next);
            self.cheapest.push(Reverse((cost, agent, edition)));
            if is_least {
                return Some(clearing);
            }
        }
    }

    /// The clearing that the rules prefer, which may lose up to twice the least.
    pub(super) fn best(&mut self, terms: Terms<'_>) -> Option<Clearing> {
        let (units, cheapest) = (terms.trial.units, self.cheapest(terms)?);
        if cheapest.victims.is_empty() {
            return Some(cheapest);
        }
        let crowd = self.crowd(terms, cheapest.agent);
        let mut walk = |least, members: Option<&[MemberIx]>, wanted: &dyn Fn(&Unit) -> bool| {
            self.first_in_order(terms, crowd, least, members, wanted)
        };
        let mut best = walk(cheapest.loss, None, &|_| true).unwrap_or(cheapest);

        let lowest = |unit: &Unit| {
            units
                .of_member(unit.member)
                .last()
                .map(|&last| units[last].priority)
        };
        let victims = || best.victims.iter().map(|&(unit, _)| &units[unit]);
        if victims().any(|unit| lowest(unit) < Some(unit.priority)) {
            let members = SmallVec::<[_; 4]>::from_iter(victims().map(|unit| unit.member));
            let is_lower = |unit: &Unit| {
                let taken = victims().filter(|victim| victim.member == unit.member);
                let highest = taken.map(|victim| victim.priority).max();
                highest.is_some()
                    && (Some(unit.priority) < highest || Some(unit.priority) == lowest(unit))
            };
            best = walk(f64::INFINITY, Some(&members), &is_lower).unwrap_or(best);
        }
        if units.any_elastic && best.victims.iter().any(|&(unit, _)| units[unit].is_group) {
            best = walk(f64::INFINITY, None, &|unit| unit.gang.is_some()).unwrap_or(best);
        }
        Some(best)
    }

    /// Goes down the `wanted` victims of `members`, or of all, until those on one agent are enough
    /// and lose no more than twice the `least`.
    fn first_in_order(
        &mut self,
        terms: Terms<'_>,
        crowd: Option<u64>,
        least: f64,
        members: Option<&[MemberIx]>,
        wanted: &dyn Fn(&Unit) -> bool,
    ) -> Option<Clearing> {
        let Terms { trial, rights, .. } = terms;
        self.walks += 1;
        let mut looks = MAX_TASKS_IN_ORDER;
        for revocable in [true, false]
            .into_iter()
            .skip(usize::from(!trial.units.any_revocable))
        {
            for member in trial.ranking.last_first(trial.index) {
                looks = looks.checked_sub(1)?;
                if members.is_some_and(|members| !members.contains(&member))
                    || !rights.may_take_from(trial, member)
                {
                    continue;
                }
                self.list_candidates(terms, member, least);
                for &Candidate { size, unit, agent } in self.candidates[&member].tasks.iter().rev()
                {
                    if !is_tolerable(size, least) || trial.is_evicted(unit) {
                        continue;
                    }
                    looks = looks.checked_sub(1)?;
                    trial.count_work(1);
                    let is_other_tier =
                        trial.units.any_revocable && trial.units[unit].is_revocable != revocable;
                    if is_other_tier
                        || !wanted(&trial.units[unit])
                        || self.crowd(terms, agent) != crowd
                    {
                        continue;
                    }
                    let row = self.rows.get_mut(&agent).expect("an agent that suits it");
                    let is_first = std::mem::replace(&mut row.walk, self.walks) != self.walks;
                    row.met = size + if is_first { 0.0 } else { row.met };
                    let is_met = |other: UnitIx| {
                        let own = &trial.units[other];
                        is_tolerable(own.size, least)
                            && wanted(own)
                            && trial.compare(other, unit).is_le()
                    };
                    if row.met * ROUNDING >= row.lack
                        && let Some(clearing) = self.site(terms, agent, is_met).clear_in_order()
                        && is_tolerable(clearing.loss, least)
                    {
                        return Some(clearing);
                    }
                }
            }
        }
        None
    }

    fn list_candidates(
        &mut self,
        Terms { trial, rights, .. }: Terms<'_>,
        member: MemberIx,
        least: f64,
    ) {
        // The least loss tends to creep up, and the list should outlast that.
        const MARGIN: f64 = 1.25;
        if let Some(known) = self
            .candidates
            .get_mut(&member)
            .filter(|known| least <= known.least)
        {
            // One that comes back after all is then left to `cheapest`.
            while known
                .tasks
                .pop_if(|last| trial.is_evicted(last.unit))
                .is_some()
            {}
            return;
        }
        let (least, mut tasks) = (least * MARGIN, Vec::new());
        trial.count_work(trial.units.of_member(member).len());
        for &unit in trial.units.of_member(member) {
            let size = trial.units[unit].size;
            if is_tolerable(size, least) && rights.reaches(trial, unit) {
                let agents = trial.units[unit]
                    .tasks
                    .iter()
                    .map(|&task| trial.state.tasks[task].agent);
                let suited = agents.filter(|agent| self.rows.contains_key(agent));
                tasks.extend(suited.map(|agent| Candidate { size, unit, agent }));
            }
        }
        self.candidates.insert(member, Candidates { least, tasks });
    }

    fn site<'t>(
        &self,
        terms: Terms<'t>,
        agent: AgentIx,
        wanted: impl Fn(UnitIx) -> bool,
    ) -> Site<'t> {
        Site::new(terms.trial, terms.rights, agent, &self.demand.shape, wanted)
    }

    /// `None` if the agent's domain may take no more.
    fn crowd(&self, terms: Terms<'_>, agent: AgentIx) -> Option<u64> {
        let Some(spread) = self
            .demand
            .topology
            .as_ref()
            .and_then(|topology| topology.spread.as_ref())
        else {
            return Some(0);
        };
        let value = terms.trial.state.agents[agent]
            .attributes()
            .get(&spread.attribute)?;
        Some(terms.crowds.get(value).copied().unwrap_or(0)).filter(|&crowd| crowd < spread.at_most)
    }

    /// Enters the agent anew, by what it lacks.
    fn reconsider(&mut self, trial: &Trial<'_>, agent: AgentIx) {
        let free = trial.free(agent);
        let mut own = free.scalar_sums().peekable();
        let lacks = self.scalars.iter().map(|(name, amount, total)| {
            while own.next_if(|(own, _)| *own < name).is_some() {}
            let has = own
                .next_if(|(own, _)| *own == name)
                .map_or(0, |(_, has)| has);
            amount.saturating_sub(has) as f64 / total
        });
        let row = self.rows.entry(agent).or_default();
        (row.lack, row.edition) = (lacks.fold(0.0, f64::max), row.edition + 1);
        let cost = Cost {
            has_victims: row.lack > 0.0,
            crowd: 0,
            loss: row.lack.to_bits(),
            is_avoided: trial.cluster().is_avoided(&self.demand.shape, agent),
        };
        self.cheapest.push(Reverse((cost, agent, row.edition)));
    }
}
