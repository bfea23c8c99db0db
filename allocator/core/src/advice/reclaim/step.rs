//! Room for one batch: within quota, in its domain, and for all its tasks or none.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::clearing::{Clearing, Site, free_at_most};
use super::prospects::Confines;
use super::relief::{TakenSupply, is_allowed, relieve};
use super::rights::{Rights, Standing, Victim};
use super::search::{ClearingSearch, Crowds, SearchTerms, is_tolerable};
use super::trial::Trial;
use super::units::UnitIx;
use crate::index::{Batch, Demand, Reach, Tally};
use crate::placement::{Layout, Place};
use crate::spec::{ReclaimReason, RequestIx};
use crate::value::{AgentIx, Lot, Resources};

/// Some tasks on one agent, with the victims that were named for them.
#[derive(Debug)]
pub(super) struct ClearedPlace {
    pub(super) place: Place,
    pub(super) lot: Lot,
    pub(super) victims: SmallVec<[Victim; 2]>,
}

/// Where a batch goes. The trial has its places taken and its victims evicted.
pub(super) type Step = SmallVec<[ClearedPlace; 1]>;

/// A step that the search has settled on, with the request that it is for.
#[derive(Debug)]
pub(super) struct Found {
    pub(super) request: RequestIx,
    pub(super) step: Step,
    pub(super) need: Tally,
    /// Why the step is advice even if it ends nothing. It then takes what holds keep.
    pub(super) without_victims: Option<ReclaimReason>,
}

/// The searches so far. A request with a topology has its own, since its placed tasks affect the
/// result.
#[derive(Default)]
pub(super) struct ClearingSearches<'a>(
    HashMap<(Standing, Demand, Confines<'a>, Option<RequestIx>), ClearingSearch<'a>>,
);

/// One try at a step.
pub(super) struct Attempt<'s, 'a> {
    trial: &'s mut Trial<'a>,
    rights: &'s Rights<'s>,
    searches: &'s mut ClearingSearches<'a>,
    batch: Batch,
}

/// What a step would lose, and the last of its victims in their order.
#[derive(Clone, Copy)]
struct Harm {
    loss: f64,
    last: Option<UnitIx>,
}

/// How to choose among the agents that could be cleared.
type Chooser<'a> = fn(&mut ClearingSearch<'a>, SearchTerms<'_>) -> Option<Clearing>;

impl<'s, 'a> Attempt<'s, 'a> {
    pub(super) fn new(
        trial: &'s mut Trial<'a>,
        rights: &'s Rights<'s>,
        searches: &'s mut ClearingSearches<'a>,
    ) -> Self {
        let mut batch = trial.index.batch(rights.request).clone();
        if batch.demands.len() > 1 {
            batch.demands = Layout::new(trial.cluster(), rights.request)
                .demands()
                .cloned()
                .collect();
        }
        Self {
            trial,
            rights,
            searches,
            batch,
        }
    }

    /// Finds the step. If there is none, the trial is left as it was.
    pub(super) fn make(mut self) -> Option<Step> {
        let may_go_on_tainted =
            !self.batch.demands[0].tolerates.is_empty() && self.trial.index.stocks.any_tainted();
        let anywhere = self.make_within(Reach::Anywhere);
        anywhere.or_else(|| may_go_on_tainted.then(|| self.make_within(Reach::TaintedOnly))?)
    }

    fn make_within(&mut self, reach: Reach) -> Option<Step> {
        // Limits come first, since a victim under one also frees a place.
        let mut for_quota = SmallVec::<[Victim; 2]>::new();
        let mut step = relieve(
            self.trial,
            self.rights,
            &TakenSupply::default(),
            &mut for_quota,
        )
        .then(|| {
            self.find_places(Confines {
                is_tainted: reach == Reach::TaintedOnly,
                domains: SmallVec::new(),
            })
        })
        .flatten()
        .unwrap_or_default();

        let room = TakenSupply::of(self.trial, step.iter().map(ClearedPlace::taken));
        let is_made = !step.is_empty() && relieve(self.trial, self.rights, &room, &mut for_quota);
        if !is_made {
            undo(self.trial, step);
            for_quota
                .into_iter()
                .for_each(|(unit, _)| self.trial.restore(unit));
            return None;
        }
        // Victims that the places have made needless are spared, or they would use up what fairness
        // lets later steps take.
        for_quota.retain(|&mut (unit, _)| {
            !self
                .trial
                .spare(unit, |trial| is_allowed(trial, self.rights, &room))
        });
        step[0].victims.extend(for_quota);
        Some(step)
    }

    fn find_places(&mut self, mut scope: Confines<'a>) -> Option<Step> {
        let Some(topology) = &self.trial.state.requests[self.rights.request].spec.topology else {
            return self.lay_out(&scope, None, ClearingSearch::best);
        };
        if let Some(attribute) = &topology.within {
            let (value, _) = self.least_harmed(&scope, attribute)?;
            scope.domains.push((attribute, value));
        }
        if !topology.near.is_empty() {
            let least = self.weigh(&scope, None)?.loss;
            let nearest = topology.near.iter().find_map(|attribute| {
                let (value, harm) = self.least_harmed(&scope, attribute)?;
                is_tolerable(harm.loss, least).then_some((attribute.as_str(), value))
            });
            scope.domains.extend(nearest);
        }
        // Fairness may permit the cheapest victims there, and not the larger ones that the rules prefer.
        let best = self.lay_out(&scope, None, ClearingSearch::best);
        best.or_else(|| self.lay_out(&scope, None, ClearingSearch::cheapest))
    }

    /// The domain within `scope` in which the batch does least harm, or the one that it is tied to.
    fn least_harmed(
        &mut self,
        scope: &Confines<'a>,
        attribute: &'a str,
    ) -> Option<(&'a str, Harm)> {
        let state = self.trial.state;
        let record = &self.trial.state.requests[self.rights.request];
        let narrowed = |value| {
            let mut scope = scope.clone();
            scope.domains.push((attribute, value));
            scope
        };
        let job = self.trial.index.jobs.get(record.member, &record.spec.key);
        if let Some(home) = job.and_then(|job| job.home(state, attribute)) {
            return Some((home, self.weigh(&narrowed(home), None)?));
        }
        let mut domains = BTreeMap::<_, Vec<_>>::new();
        for agent in scope.agents(self.trial) {
            if let Some(value) = state.agents[agent].attributes().get(attribute) {
                domains.entry(value).or_default().push(agent);
            }
        }
        let mut least = None::<(&str, Harm)>;
        for (value, agents) in domains {
            if let Some(harm) = self.weigh(&narrowed(value), Some(&agents))
                && least.is_none_or(|(_, least)| harm.is_less(least, self.trial))
            {
                least = Some((value, harm));
            }
        }
        least
    }

    fn weigh(&mut self, scope: &Confines<'a>, agents: Option<&[AgentIx]>) -> Option<Harm> {
        let step = self.lay_out(scope, agents, ClearingSearch::cheapest)?;
        let victims = Vec::from_iter(
            step.iter()
                .flat_map(|spot| &spot.victims)
                .map(|&(unit, _)| unit),
        );
        undo(self.trial, step);
        Some(Harm {
            loss: victims
                .iter()
                .fold(0.0, |loss, &unit| loss + self.trial.units[unit].size),
            last: victims
                .into_iter()
                .max_by(|&a, &b| self.trial.compare(a, b)),
        })
    }

    /// Clears places for the whole batch within `scope`. If the scope's `agents` are given, no
    /// search is kept for later.
    fn lay_out(
        &mut self,
        scope: &Confines<'a>,
        agents: Option<&[AgentIx]>,
        choice: Chooser<'a>,
    ) -> Option<Step> {
        let mut step = Step::new();
        if self
            .add_task_by_task(scope, agents, choice, &mut step)
            .is_some()
        {
            return Some(step);
        }
        undo(self.trial, std::mem::take(&mut step));
        if self.batch.demands.len() > 1 && self.add_by_packing(scope, agents, &mut step).is_some() {
            return Some(step);
        }
        undo(self.trial, step);
        None
    }

    /// Clears a place for one task after another. For tasks of one shape, this succeeds whenever
    /// the permitted victims allow it.
    fn add_task_by_task(
        &mut self,
        scope: &Confines<'a>,
        agents: Option<&[AgentIx]>,
        choice: Chooser<'a>,
        step: &mut Step,
    ) -> Option<()> {
        let state = self.trial.state;
        let rights = self.rights;
        let record = &state.requests[rights.request];
        let spread = record
            .spec
            .topology
            .as_ref()
            .and_then(|topology| topology.spread.as_ref());
        let job = spread.zip(self.trial.index.jobs.get(record.member, &record.spec.key));
        let mut crowds = job.map_or_else(Crowds::new, |(spread, job)| {
            job.by_domain(state, &spread.attribute)
        });

        for demand in &self.batch.demands {
            let new = || ClearingSearch::new(self.trial, record.member, demand, scope, agents);
            let mut passing;
            let search = if agents.is_some() {
                passing = new();
                &mut passing
            } else {
                let owner = demand.topology.is_some().then_some(rights.request);
                let key = (rights.standing, demand.clone(), scope.clone(), owner);
                self.searches.0.entry(key).or_insert_with(new)
            };
            let mut missing = demand.count;
            while missing > 0 {
                let clearing = choice(
                    search,
                    SearchTerms {
                        trial: self.trial,
                        rights,
                        crowds: &crowds,
                    },
                )?;
                let agent = clearing.agent;
                let most = if spread.is_some() { 1 } else { missing };
                missing -= take(self.trial, clearing, demand, 1..=most, step)?;
                if let Some(spread) = spread {
                    *crowds
                        .entry(state.agents[agent].attributes().get(&spread.attribute)?)
                        .or_default() += 1;
                }
            }
        }
        Some(())
    }

    /// One part can take the only place of another. So this packs them as a cycle would if all
    /// victims were gone, and then clears those places.
    fn add_by_packing(
        &mut self,
        scope: &Confines<'a>,
        agents: Option<&[AgentIx]>,
        step: &mut Step,
    ) -> Option<()> {
        let trial = &*self.trial;
        let rights = self.rights;
        let agents = agents.map_or_else(|| scope.agents(trial).collect(), <[_]>::to_vec);
        let at_most = |agent| Cow::Owned(free_at_most(trial, rights, agent));
        let plan = Layout::new(trial.cluster(), rights.request)
            .arrange(&agents, at_most)
            .ok()?;
        for Place { agent, part, count } in plan {
            let demand = self
                .batch
                .demands
                .iter()
                .find(|demand| demand.part == part)?;
            let clearing =
                Site::new(self.trial, rights, agent, (demand, count), |_| true).clear_cheaply()?;
            take(self.trial, clearing, demand, count..=count, step)?;
        }
        Some(())
    }
}

/// Evicts the victims and places as many tasks as fit, within `counts`. Returns how many.
fn take(
    trial: &mut Trial<'_>,
    clearing: Clearing,
    demand: &Demand,
    counts: RangeInclusive<u64>,
    step: &mut Step,
) -> Option<u64> {
    let Clearing { agent, victims, .. } = clearing;
    victims.iter().for_each(|&(unit, _)| trial.evict(unit));
    let fit = trial.state.agents[agent].fit(&demand.shape, &demand.devices);
    let mut free = trial.free(agent).clone();
    let count = fit.count(&free, *counts.end());
    let lot = fit.take(&mut free, count);
    trial.place(agent, &lot);
    step.push(ClearedPlace {
        place: Place {
            agent,
            part: demand.part,
            count,
        },
        lot,
        victims,
    });
    counts.contains(&count).then_some(count)
}

pub(super) fn undo(trial: &mut Trial<'_>, step: Step) {
    for spot in step.into_iter().rev() {
        trial.unplace(spot.place.agent, &spot.lot);
        spot.victims
            .into_iter()
            .for_each(|(unit, _)| trial.restore(unit));
    }
}

impl ClearedPlace {
    pub(super) fn taken(&self) -> (AgentIx, &Resources) {
        (self.place.agent, &self.lot.resources)
    }
}

impl Harm {
    fn is_less(self, other: Self, trial: &Trial<'_>) -> bool {
        let is_sooner = |(own, other)| trial.compare(own, other).is_lt();
        self.loss < other.loss
            || (self.loss == other.loss && self.last.zip(other.last).is_some_and(is_sooner))
    }
}
