//! A large victim for a later step can make a small one for an earlier step needless.

use super::step::{ClearedPlace, Found};
use super::trial::Trial;
use super::units::UnitIx;
use crate::index::Allocation;
use crate::placement::Place;
use crate::spec::RequestIx;
use crate::store::SlotSet;
use crate::value::Lot;
use crate::value::limits::MAX_RECLAIM_WORK;

/// Brings back each victim that the steps can do without, if quota `is_kept`. The last is tried first.
pub(super) fn spare_needless(
    steps: &mut [Found],
    trial: &mut Trial<'_>,
    is_kept: impl Fn(&mut Trial<'_>, UnitIx) -> bool,
) {
    for step in (0..steps.len()).rev() {
        for spot in (0..steps[step].step.len()).rev() {
            let mut victims = std::mem::take(&mut steps[step].step[spot].victims);
            victims.retain(|&mut (unit, _)| {
                let is_kept = |trial: &mut Trial<'_>| is_kept(trial, unit);
                !trial.spare(unit, is_kept) && !spare_by_moving(steps, trial, unit, is_kept)
            });
            steps[step].step[spot].victims = victims;
        }
    }
}

/// Brings `unit` back if the tasks that were to have its devices can take others on the same agents.
fn spare_by_moving(
    steps: &mut [Found],
    trial: &mut Trial<'_>,
    unit: UnitIx,
    is_kept: impl FnOnce(&mut Trial<'_>) -> bool,
) -> bool {
    let state = trial.state;
    let units = trial.units;
    let tasks = (units.with_companions(unit)).flat_map(|unit| &units[unit].tasks);
    let on_devices = tasks
        .map(|&task| Allocation::from(&state.tasks[task]))
        .filter(|held| !held.devices.is_empty());
    if on_devices.clone().next().is_none()
        || !trial.has_amounts_for(unit)
        || trial.work() >= 2 * MAX_RECLAIM_WORK
    {
        return false;
    }
    trial.count_work(steps.len());
    let agents = SlotSet::from_iter(on_devices.map(|held| held.agent));
    let mut spots = Vec::<(RequestIx, &mut ClearedPlace)>::new();
    for Found { request, step, .. } in steps {
        for spot in step
            .iter_mut()
            .filter(|it| agents.contains(&it.place.agent))
        {
            trial.unplace(spot.place.agent, &spot.lot);
            spots.push((*request, spot));
        }
    }

    trial.restore(unit);
    let laid = spots
        .iter()
        .map_while(|(request, spot)| lay(trial, *request, spot.place));
    let lots = Vec::from_iter(laid);
    if lots.len() == spots.len() && is_kept(trial) {
        for ((_, spot), lot) in spots.into_iter().zip(lots) {
            spot.lot = lot;
        }
        return true;
    }

    for ((_, spot), lot) in spots.iter().zip(&lots) {
        trial.unplace(spot.place.agent, lot);
    }
    trial.evict(unit);
    for (_, spot) in spots {
        trial.place(spot.place.agent, &spot.lot);
    }
    false
}

/// Takes what the tasks of `place` need, if all of it is free.
fn lay(trial: &mut Trial<'_>, request: RequestIx, place: Place) -> Option<Lot> {
    let Place { agent, count, .. } = place;
    let record = &trial.state.requests[request];
    let part = usize::from(place.part);
    let devices = record.spec.devices_of(&record.spec.parts[part]);
    let fit = trial.state.agents[agent].fit(&record.origins[part].split.local, devices);
    let mut free = trial.free(agent).clone();
    let lot = (fit.count(&free, count) == count).then(|| fit.take(&mut free, count))?;
    trial.place(agent, &lot);
    Some(lot)
}
