//! Victims on one agent, to make a place there.

use smallvec::SmallVec;

use super::rights::{Rights, Victim};
use super::trial::Trial;
use super::units::UnitIx;
use crate::index::Demand;
use crate::value::{AgentIx, Fit, Lot, Resource, Resources};

#[derive(Clone, Debug)]
pub(super) struct Clearing {
    pub(super) agent: AgentIx,
    /// The units to end, or none if there is a place already.
    pub(super) victims: SmallVec<[Victim; 2]>,
    /// The sum of the victims' sizes.
    pub(super) loss: f64,
}

/// One agent, with what stands between it and a place.
pub(super) struct Site<'t> {
    trial: &'t Trial<'t>,
    rights: &'t Rights<'t>,
    agent: AgentIx,
    fit: Fit<'t>,
    count: u64,
    /// The plain amounts that the agent lacks for the tasks.
    lacking: Resources,
    excess: Lot,
    /// The units that could be taken, each with what it has of the agent.
    units: SmallVec<[(UnitIx, Lot); 16]>,
}

impl<'t> Site<'t> {
    /// Looks at those of the agent's units that are `wanted`.
    pub(super) fn new(
        trial: &'t Trial<'t>,
        rights: &'t Rights<'t>,
        agent: AgentIx,
        (demand, count): (&'t Demand, u64),
        wanted: impl Fn(UnitIx) -> bool,
    ) -> Self {
        let fit = trial.state.agents[agent].fit(&demand.shape, &demand.devices);
        let lacking = demand
            .shape
            .times(count)
            .saturating_sub(&trial.free(agent).resources);
        let mut units = SmallVec::<[_; 16]>::new();
        // A shared volume that is lacking is on offer, and no task's end would free it.
        let can_be_freed = (!lacking.is_empty() || fit.count(trial.free(agent), count) < count)
            && !lacking.iter().any(Resource::is_shared);
        for task in trial
            .state
            .tasks
            .on_agent(agent)
            .take_while(|_| can_be_freed)
        {
            trial.count_work(1);
            if let Some(unit) = trial.units.of_task(task)
                && !trial.is_evicted(unit)
                && wanted(unit)
            {
                units.push((unit, trial.state.tasks[task].lot()));
            }
        }
        units.sort_unstable_by(|&(one, _), &(other, _)| trial.compare(one, other));
        units.dedup_by(|(later, more), (first, sum)| {
            (later == first).then(|| sum.add(more)).is_some()
        });
        Self {
            trial,
            rights,
            agent,
            fit,
            count,
            lacking,
            excess: trial.excess(agent),
            units,
        }
    }

    /// Takes victims in their order until they are enough.
    pub(super) fn clear_in_order(&self) -> Option<Clearing> {
        self.clear(0..self.units.len())
    }

    /// Takes victims in their order or the smallest first, whichever loses less.
    pub(super) fn clear_cheaply(&self) -> Option<Clearing> {
        let size = |at: usize| self.trial.units[self.units[at].0].size;
        let mut smallest = SmallVec::<[_; 16]>::from_iter(0..self.units.len());
        smallest.sort_by(|&a, &b| size(a).total_cmp(&size(b)));
        let other = (!smallest.is_sorted())
            .then(|| self.clear(smallest.into_iter()))
            .flatten();
        let both = self.clear_in_order().into_iter().chain(other);
        both.min_by(|a, b| a.loss.total_cmp(&b.loss))
    }

    fn clear(&self, mut order: impl Iterator<Item = usize>) -> Option<Clearing> {
        let trial = self.trial;
        let rights = self.rights;
        let mut victims = SmallVec::<[Victim; 2]>::new();
        let mut taken = SmallVec::<[usize; 4]>::new();
        let mut freed = Lot::EMPTY;
        let mut lacking = self.lacking.clone();
        let mut lacks_devices = self.lacks_devices(&freed);
        while !lacking.is_empty() || lacks_devices {
            let at = order.next()?;
            let (unit, lot) = &self.units[at];
            if (lot.resources.overlaps(&lacking)
                || lacks_devices && self.fit.could_use(&lot.devices))
                && rights.reaches(trial, *unit)
                && let Some(ground) = rights.ground(trial, *unit, &victims)
            {
                victims.push((*unit, ground));
                taken.push(at);
                freed.add(lot);
                lacking = self.lacking_beyond(&freed);
                lacks_devices = self.lacks_devices(&freed);
            }
        }
        // The last victim was needed, but it may have made earlier ones needless.
        for at in (0..taken.len().saturating_sub(1)).rev() {
            let without = freed.saturating_sub(&self.units[taken[at]].1);
            let gang = trial.units[victims[at].0].gang;
            let ends_anyway =
                gang.is_some_and(|gang| victims.iter().any(|&(unit, _)| unit == gang));
            if !ends_anyway
                && self.lacking_beyond(&without).is_empty()
                && !self.lacks_devices(&without)
            {
                freed = without;
                victims.remove(at);
            }
        }
        let loss = victims
            .iter()
            .fold(0.0, |loss, &(unit, _)| loss + trial.units[unit].size);
        Some(Clearing {
            agent: self.agent,
            victims,
            loss,
        })
    }

    fn lacking_beyond(&self, freed: &Lot) -> Resources {
        (self.lacking).saturating_sub(&freed.resources.saturating_sub(&self.excess.resources))
    }

    fn lacks_devices(&self, freed: &Lot) -> bool {
        if self.fit.devices.is_none() {
            return false;
        }
        let mut free = freed.devices.clone();
        free.subtract(&self.excess.devices);
        free.add(&self.trial.free(self.agent).devices);
        self.fit.count_on_devices(&free, |_| true) < self.count
    }
}

/// What `agent` would have free if all the units ended that could each be taken alone.
pub(super) fn free_at_most(trial: &Trial<'_>, rights: &Rights<'_>, agent: AgentIx) -> Lot {
    let may_end = |unit| {
        !trial.is_evicted(unit)
            && rights.reaches(trial, unit)
            && rights.ground(trial, unit, &[]).is_some()
    };
    let mut free = trial
        .state
        .tasks
        .used_on(agent, |task| trial.units.of_task(task).is_some_and(may_end));
    free.subtract(&trial.excess(agent));
    free.add(trial.free(agent));
    free
}
