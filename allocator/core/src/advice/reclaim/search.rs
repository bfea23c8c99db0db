//! Which agent to clear for one more task.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::clearing::{Clearing, Site};
use super::prospects::{Confines, Cost, Prospects, Row, RowIx};
use super::rights::Rights;
use super::trial::Trial;
use super::units::{Unit, UnitIx};
use crate::index::Demand;
use crate::state::MemberIx;
use crate::store::SlotMap;
use crate::value::AgentIx;

/// How many tasks a search goes down the order of victims before it settles for the least loss.
const MAX_TASKS_IN_ORDER: usize = 4096;

/// Roughly how many victims can be examined in the time that it takes to try one agent.
const VICTIMS_PER_AGENT: usize = 64;

/// Sums of shares that should be equal can differ in their last bits.
const ROUNDING: f64 = 1.0 + 1e-9;

/// Whether `loss` is close enough to the `least` possible that a clearing may be preferred for
/// another reason.
pub(super) fn is_tolerable(loss: f64, least: f64) -> bool {
    loss <= 2.0 * least * ROUNDING
}

/// The search for places for one demand, which goes on from one task to the next.
#[derive(Debug)]
pub(super) struct ClearingSearch<'a> {
    prospects: Prospects<'a>,
    breadth: Breadth,
    /// The last cheapest clearing, and the edition of its row then.
    last: Option<(Clearing, u32)>,
    candidates: SlotMap<MemberIx, Candidates>,
    /// How many times it has gone over victims.
    walks: u32,
}

/// Which agents a search has queued.
#[derive(Clone, Copy, Debug)]
enum Breadth {
    /// It has queued the agents that it was given.
    Given,
    /// It has queued all agents, and `misses` of them could not be cleared.
    All { misses: usize },
    /// It has queued the agents that had enough victims when the trial had `touched` this many.
    Narrowed { touched: usize },
}

/// The tasks that could be taken from one member on suitable agents, listed as walks come to them.
#[derive(Debug, Default)]
struct Candidates {
    /// The tasks, in the order of victims. One that is evicted and comes back is left to
    /// `cheapest`.
    tasks: Vec<Candidate>,
    /// How many of the member's units have been examined.
    listed: usize,
    /// The size of the smallest unit that was left out for being too large.
    too_large: Option<f64>,
}

#[derive(Clone, Copy, Debug)]
struct Candidate {
    size: f64,
    unit: UnitIx,
    row: RowIx,
}

/// For a request with `spread`, how many of its tasks each domain has.
pub(super) type Crowds<'a> = BTreeMap<&'a str, u64>;

/// What the search for one more task's place depends on.
#[derive(Clone, Copy)]
pub(super) struct SearchTerms<'t> {
    pub(super) trial: &'t Trial<'t>,
    pub(super) rights: &'t Rights<'t>,
    pub(super) crowds: &'t Crowds<'t>,
}

impl<'a> ClearingSearch<'a> {
    /// A search within `scope`. The caller may pass its `agents`, if it knows them.
    pub(super) fn new(
        trial: &Trial<'_>,
        member: MemberIx,
        demand: &Demand,
        scope: &Confines<'a>,
        agents: Option<&[AgentIx]>,
    ) -> Self {
        let mut prospects = Prospects::new(trial, member, demand, scope);
        let breadth = match agents {
            Some(agents) => {
                trial.count_work(agents.len());
                (agents.iter()).for_each(|&agent| prospects.push_new(trial, agent));
                Breadth::Given
            }
            None => {
                prospects.push_all(trial);
                Breadth::All { misses: 0 }
            }
        };
        Self {
            prospects,
            breadth,
            last: None,
            candidates: SlotMap::default(),
            walks: 0,
        }
    }

    /// The clearing that loses least.
    pub(super) fn cheapest(&mut self, terms: SearchTerms<'_>) -> Option<Clearing> {
        let trial = terms.trial;
        self.prospects.follow(trial);
        if let Some(clearing) = self.still_cheapest(terms) {
            return Some(clearing);
        }
        loop {
            let (bound, row) = self.next_prospect(trial)?;
            let agent = self.prospects[row].agent;
            let Some(crowd) = terms.crowd(self.prospects.demand(), agent) else {
                continue;
            };
            let demand = self.prospects.demand();
            let site = Site::new(trial, terms.rights, agent, (demand, 1), |_| true);
            let Some(clearing) = site.clear_cheaply() else {
                // Free places come first, so from here on every place needs a victim.
                if bound.has_victims {
                    self.note_miss(terms);
                }
                continue;
            };
            let cost = Cost {
                has_victims: !clearing.victims.is_empty(),
                crowd,
                loss: (clearing.loss / ROUNDING).to_bits(),
                is_avoided: trial.cluster().is_avoided(&demand.shape, agent),
            };
            let is_least = (self.prospects.peek(trial)).is_none_or(|(next, _)| cost <= next);
            self.prospects.push(row, cost);
            if is_least {
                self.last = Some((clearing.clone(), self.prospects[row].edition));
                return Some(clearing);
            }
        }
    }

    /// The clearing that the rules prefer, which may lose up to twice the least.
    pub(super) fn best(&mut self, terms: SearchTerms<'_>) -> Option<Clearing> {
        let units = terms.trial.units;
        let cheapest = self.cheapest(terms)?;
        if cheapest.victims.is_empty() {
            return Some(cheapest);
        }
        let crowd = terms.crowd(self.prospects.demand(), cheapest.agent);
        let mut walk =
            |least, members: Option<&[MemberIx]>, wanted: Option<&dyn Fn(&Unit) -> bool>| {
                self.first_in_order(terms, crowd, least, members, wanted)
            };
        let mut best = walk(cheapest.loss, None, None).unwrap_or(cheapest);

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
            best = walk(f64::INFINITY, Some(&members), Some(&is_lower)).unwrap_or(best);
        }
        if units.any_elastic && best.victims.iter().any(|&(unit, _)| units[unit].is_group) {
            best = walk(f64::INFINITY, None, Some(&|unit| unit.gang.is_some())).unwrap_or(best);
        }
        Some(best)
    }

    /// The last clearing, if nothing has changed on its agent and its victims may still be taken.
    fn still_cheapest(&mut self, terms: SearchTerms<'_>) -> Option<Clearing> {
        let SearchTerms { trial, rights, .. } = terms;
        let (last, edition) = self.last.as_ref()?;
        let (cost, row) = self.prospects.peek(trial)?;
        let row = &self.prospects[row];
        let is_permitted = |(at, &(unit, ground))| {
            rights.reaches(trial, unit)
                && rights.ground(trial, unit, &last.victims[..at]) == Some(ground)
        };
        let stands = (row.agent, row.edition) == (last.agent, *edition)
            && terms.crowd(self.prospects.demand(), row.agent) == Some(cost.crowd)
            && last.victims.iter().enumerate().all(is_permitted);
        stands.then(|| last.clone())
    }

    fn start_over(&mut self) {
        self.prospects.clear();
        self.last = None;
    }

    fn next_prospect(&mut self, trial: &Trial<'_>) -> Option<(Cost, RowIx)> {
        trial.count_work(1);
        let next = self.prospects.pop(trial);
        match (next, self.breadth) {
            // There may be victims by now on the agents that it has left out.
            (None, Breadth::Narrowed { touched }) if touched != trial.touched.len() => {
                self.breadth = Breadth::All { misses: 0 };
                self.start_over();
                self.prospects.push_all(trial);
                return self.next_prospect(trial);
            }
            (None, Breadth::All { .. }) => trial.count_work(trial.state.agents.len()),
            _ => {}
        }
        next
    }

    /// Counts an agent that could not be cleared. Once the misses have cost as much as examining
    /// every victim would, it does that and narrows the search.
    fn note_miss(&mut self, terms: SearchTerms<'_>) {
        if let Breadth::All { misses } = &mut self.breadth {
            *misses += 1;
            if misses.is_power_of_two()
                && let Some(members) = terms.givers(*misses * VICTIMS_PER_AGENT)
            {
                self.narrow(terms, &members);
            }
        }
    }

    /// Narrows the search to the agents on which `members` could give up as much as is lacking.
    fn narrow(&mut self, SearchTerms { trial, rights, .. }: SearchTerms<'_>, members: &[MemberIx]) {
        let touched = trial.touched.len();
        self.breadth = Breadth::Narrowed { touched };
        self.start_over();
        self.walks += 1;
        for &member in members {
            trial.count_work(trial.units.of_member(member).len());
            for &slot in trial.units.of_member(member) {
                let unit = &trial.units[slot];
                if trial.is_evicted(slot) || !rights.may_take(trial, member, &unit.tally.all) {
                    continue;
                }
                for &task in &unit.tasks {
                    let agent = trial.state.tasks[task].agent;
                    if let Some(row) = self.prospects.row_of(trial, agent)
                        && meet(&mut self.prospects[row], self.walks, unit.size)
                    {
                        self.prospects.push_new(trial, agent);
                    }
                }
            }
        }
    }

    /// Goes through the `wanted` victims of `members`, or of everyone, in order. It stops when
    /// those on one agent are enough, and lose no more than twice the `least`.
    fn first_in_order(
        &mut self,
        terms: SearchTerms<'_>,
        crowd: Option<u64>,
        least: f64,
        members: Option<&[MemberIx]>,
        wanted: Option<&dyn Fn(&Unit) -> bool>,
    ) -> Option<Clearing> {
        let SearchTerms { trial, rights, .. } = terms;
        let units = trial.units;
        let prospects = &mut self.prospects;
        let is_wanted = |unit| wanted.is_none_or(|wanted| wanted(&units[unit]));
        let is_choosy =
            wanted.is_some() || units.any_revocable || prospects.demand().topology.is_some();
        self.walks += 1;
        let mut looks = MAX_TASKS_IN_ORDER;
        for revocable in [true, false]
            .into_iter()
            .skip(usize::from(!units.any_revocable))
        {
            let counts = |task: &Candidate, prospects: &Prospects<'_>| {
                units[task.unit].is_revocable == revocable
                    && is_wanted(task.unit)
                    && terms.crowd(prospects.demand(), prospects[task.row].agent) == crowd
            };
            for member in trial.ranking.last_first() {
                looks = looks.checked_sub(1)?;
                if members.is_some_and(|members| !members.contains(&member)) {
                    continue;
                }
                let candidates = self.candidates.entry(member).or_default();
                candidates.widen_to(least);
                // Most members that a walk passes have nothing new, and need not be judged.
                let is_giver = LazyCell::new(|| rights.may_take_from(trial, member));
                let mut at = 0;
                loop {
                    let rest = &candidates.tasks[at..];
                    let stop = match is_choosy {
                        true => next_stop(rest, trial, prospects, self.walks, least, counts),
                        false => next_stop(rest, trial, prospects, self.walks, least, |_, _| true),
                    };
                    let passed = stop.map_or(rest.len(), |stop| stop + 1);
                    looks = looks.checked_sub(passed)?;
                    trial.count_work(passed);
                    at += passed;
                    if stop.is_none() {
                        if candidates.listed == units.of_member(member).len() || !*is_giver {
                            break;
                        }
                        candidates.list_more(terms, member, least, prospects);
                        continue;
                    }
                    let Candidate { unit, row, .. } = candidates.tasks[at - 1];
                    if trial.is_evicted(unit) {
                        at -= 1;
                        candidates.tasks.remove(at);
                        continue;
                    }
                    let is_met = |other: UnitIx| {
                        is_tolerable(units[other].size, least)
                            && is_wanted(other)
                            && trial.compare(other, unit).is_le()
                    };
                    let demand = prospects.demand();
                    let site = Site::new(trial, rights, prospects[row].agent, (demand, 1), is_met);
                    match site.clear_in_order() {
                        Some(clearing) if is_tolerable(clearing.loss, least) => {
                            return Some(clearing);
                        }
                        _ if !*is_giver => break,
                        _ => {}
                    }
                }
            }
        }
        None
    }
}

/// Adds up the `tasks` that count, agent by agent. It stops at one that has been evicted or may
/// complete a clearing.
fn next_stop(
    tasks: &[Candidate],
    trial: &Trial<'_>,
    prospects: &mut Prospects<'_>,
    walk: u32,
    least: f64,
    counts: impl Fn(&Candidate, &Prospects<'_>) -> bool,
) -> Option<usize> {
    tasks.iter().position(|task| {
        trial.is_evicted(task.unit)
            || (is_tolerable(task.size, least)
                && counts(task, prospects)
                && meet(&mut prospects[task.row], walk, task.size))
    })
}

/// Counts a victim that `walk` has come to. Returns true if those on the agent may now be enough.
fn meet(row: &mut Row, walk: u32, size: f64) -> bool {
    let is_first = std::mem::replace(&mut row.walk, walk) != walk;
    row.met = size + if is_first { 0.0 } else { row.met };
    row.met * ROUNDING >= row.lack
}

impl Candidates {
    /// Starts over if it has left out a unit that is tolerable beside `least`.
    fn widen_to(&mut self, least: f64) {
        if self.too_large.is_some_and(|size| is_tolerable(size, least)) {
            *self = Self::default();
        }
    }

    /// Lists the member's units until one more is a candidate.
    fn list_more(
        &mut self,
        SearchTerms { trial, rights, .. }: SearchTerms<'_>,
        member: MemberIx,
        least: f64,
        prospects: &mut Prospects<'_>,
    ) {
        let known = self.tasks.len();
        for &unit in trial.units.of_member(member).iter().rev().skip(self.listed) {
            self.listed += 1;
            trial.count_work(1);
            let size = trial.units[unit].size;
            if !is_tolerable(size, least) {
                self.too_large = Some(self.too_large.map_or(size, |known| known.min(size)));
            } else if rights.reaches(trial, unit) {
                for &task in trial.units[unit].tasks.iter().rev() {
                    let row = prospects.row_of(trial, trial.state.tasks[task].agent);
                    self.tasks
                        .extend(row.map(|row| Candidate { size, unit, row }));
                }
            }
            if self.tasks.len() > known {
                break;
            }
        }
    }
}

impl SearchTerms<'_> {
    /// The members that something may be taken from, unless that and their units come to more than `looks`.
    fn givers(self, mut looks: usize) -> Option<Vec<MemberIx>> {
        let Self { trial, rights, .. } = self;
        let mut givers = Vec::new();
        for member in trial.ranking.last_first() {
            trial.count_work(1);
            looks = looks.checked_sub(1)?;
            if rights.may_take_from(trial, member) {
                looks = looks.checked_sub(trial.units.of_member(member).len())?;
                givers.push(member);
            }
        }
        Some(givers)
    }

    /// How many of a spread request's tasks the agent's domain has, or `None` if it may take no
    /// more.
    #[inline]
    fn crowd(self, demand: &Demand, agent: AgentIx) -> Option<u64> {
        let topology = demand.topology.as_ref();
        let Some(spread) = topology.and_then(|topology| topology.spread.as_ref()) else {
            return Some(0);
        };
        let value = (self.trial.state.agents[agent].attributes()).get(&spread.attribute)?;
        Some(self.crowds.get(value).copied().unwrap_or(0)).filter(|&crowd| crowd < spread.at_most)
    }
}
