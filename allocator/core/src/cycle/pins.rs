//! Holds on the places that reclaim has made room in.

use smallvec::SmallVec;

use super::holds::{Bounds, HoldChange, Served};
use super::state::Cycle;
use crate::placement::{Availability, Place, Plan, by_name};
use crate::spec::RequestIx;
use crate::state::{Hold, Pin};
use crate::value::{TaskId, TaskIx};

impl Cycle<'_> {
    pub(super) fn serve_pinned(&mut self, hold: &Hold, pins: &[Pin]) -> Served {
        let (state, request) = (self.state(), hold.request);
        let Some(mut plan) = self.plan(request, Availability::Pinned(pins)) else {
            return Served::Futile;
        };
        let (gang, others) = self.split_off_gang(request, &plan);
        // The advice left headroom. A victim may since have taken some back on a claim of its own, as it
        // could have after the start.
        let has_ended = |id: &TaskId| {
            state
                .tasks
                .slot(id.0)
                .is_none_or(|task| !self.cluster().runs(task))
        };
        let is_owed = !hold.victims.is_empty() && hold.victims.iter().all(has_ended);
        let bounds = if is_owed { Bounds::Limits } else { Bounds::All };
        if gang.is_empty() || self.fill(request, &by_name(state, &gang), bounds) {
            plan = others;
            for place in &mut plan {
                while place.count > 0 && self.fill(request, &[Place { count: 1, ..*place }], bounds)
                {
                    place.count -= 1;
                }
            }
            plan.retain(|place| place.count > 0);
        }
        if plan.is_empty() {
            return Served::Filled;
        }
        let in_order = by_name(state, &plan);
        if !self.is_room_coming(hold, &in_order) {
            return Served::Futile;
        }
        let lacking = self.keep(request, &in_order, None);
        if lacking.count() > 0 && !self.is_all_tainted(&plan) {
            let role = self.index().members[state.requests[request].member].role;
            self.ledger_mut().keep_surplus(role, &lacking);
        }
        let left = plan.iter().map(|place| place.to_pin(state)).collect();
        self.holds_mut()
            .changes
            .push(HoldChange::Repinned(request, left));
        Served::Keeping
    }

    /// The first places of each part, for the tasks that must start together; and the others.
    fn split_off_gang(&self, request: RequestIx, plan: &[Place]) -> (Plan, Plan) {
        let parts = 0..self.state().requests[request].spec.parts.len();
        let mut missing = SmallVec::<[_; 4]>::from_iter(
            parts.map(|part| self.index().missing(self.state(), request, part)),
        );
        let (mut gang, mut others) = (Plan::new(), Plan::new());
        for &place in plan {
            let count = place.count.min(missing[usize::from(place.part)]);
            missing[usize::from(place.part)] -= count;
            gang.extend((count > 0).then_some(Place { count, ..place }));
            others.push(Place {
                count: place.count - count,
                ..place
            });
        }
        (gang, others)
    }

    /// Whether one of the hold's victims is still ending, or other tasks are that would free one of
    /// its places. Advice counts on those too.
    fn is_room_coming(&self, hold: &Hold, plan: &[Place]) -> bool {
        let (cluster, tasks) = (self.cluster(), &self.state().tasks);
        if !tasks.any_ending() {
            return false;
        }
        let is_ending = |task: TaskIx| tasks[task].details.ending && cluster.runs(task);
        let mut victims = hold.victims.iter().filter_map(|id| tasks.slot(id.0));
        let origins = &self.state().requests[hold.request].origins;
        victims.any(is_ending)
            || plan.iter().any(|place| {
                let (free, shape) = (
                    &self.index().stocks[place.agent].free,
                    &origins[usize::from(place.part)].shape,
                );
                let mut later = tasks.used_on(place.agent, is_ending);
                self.index()
                    .stocks
                    .excess(place.agent)
                    .inspect(|excess| later.subtract(excess));
                later.add(free);
                later.capacity_for(shape).min(place.count) > free.capacity_for(shape)
            })
    }
}
