//! Finds room for the requests that cannot be met, one task at a time in fair order.

mod rights;
mod trial;
mod victims;

use std::collections::BTreeMap;

use crate::change::Cluster;
use crate::index::{ClusterRef, Lane};
use crate::placement::places_by_slot_v1;
use crate::spec::{Advice, Placement, RequestIx};
use crate::value::limits::MAX_TASKS_PER_RECLAIM;
use crate::value::{AgentIx, Time};
use rights::Rights;
use trial::{Trial, Unit};
use victims::{Candidates, spare};

/// What has been found on one agent.
struct Place {
    agent: AgentIx,
    count: u64,
    units: Vec<Unit>,
}

struct Planner {
    trial: Trial,
    candidates: Candidates,
    /// The room found for each request, with its rank in the order first served.
    plans: BTreeMap<RequestIx, (usize, Vec<Place>)>,
}

pub(crate) fn reclaim_v1(cluster: &Cluster, now: Time) -> Vec<Advice> {
    if !cluster.read().index.tree.anyone_waits(Lane::Requests) {
        return Vec::new();
    }
    let trial = Trial::looking_ahead(cluster, now);
    if trial.cluster().state.is_recovering() {
        return Vec::new();
    }
    let mut planner = Planner {
        candidates: Candidates::new(trial.cluster()),
        trial,
        plans: BTreeMap::new(),
    };
    planner.serve_all();
    planner.into_advice()
}

impl Planner {
    fn serve_all(&mut self) {
        let mut served = 0;
        while served < MAX_TASKS_PER_RECLAIM
            && let Some(request) = self.trial.next_request()
        {
            if self.serve(request) {
                served += 1;
            } else {
                self.trial.leave_out(request);
            }
        }
    }

    /// Finds room for the request's next task, or its whole gang. Returns true if there was any.
    fn serve(&mut self, request: RequestIx) -> bool {
        let (rights, batch) = (
            Rights::new(self.trial.cluster(), request),
            self.trial.cluster().index.demand(request).count,
        );
        let mut found = self.take_free_places(request, batch);
        let mut missing = batch - found.iter().map(|place| place.count).sum::<u64>();
        while missing > 0
            && let Some((agent, units)) =
                self.candidates.make_room(&mut self.trial, request, &rights)
        {
            self.trial.place(request, agent, 1);
            let more = self.take_free_places(request, missing - 1);
            missing -= 1 + more.iter().map(|place| place.count).sum::<u64>();
            found.push(Place {
                agent,
                count: 1,
                units,
            });
            found.extend(more);
        }

        // A further task must not lift the requester above those that it has taken from.
        let earlier = self
            .plans
            .get(&request)
            .into_iter()
            .flat_map(|(_, found)| found);
        let mut victims = earlier
            .flat_map(|place| &place.units)
            .flat_map(|unit| unit.iter());
        if missing > 0 || !victims.all(|&task| rights.leaves_enough(self.trial.cluster(), task)) {
            found
                .iter()
                .for_each(|place| self.trial.unplace(request, place.agent, place.count));
            found
                .iter()
                .flat_map(|place| &place.units)
                .for_each(|unit| self.trial.restore(unit));
            return false;
        }
        self.record(request, found);
        self.trial.put_on_offer(request, batch);
        true
    }

    /// Places up to `wanted` tasks where they fit without a further victim.
    fn take_free_places(&mut self, request: RequestIx, mut wanted: u64) -> Vec<Place> {
        let open = places_by_slot_v1(self.trial.cluster(), request);
        let mut taken = Vec::new();
        for (agent, place) in Vec::from_iter(open.take(wanted as usize)) {
            let mut count = 0;
            while count < place.min(wanted) && self.trial.fits(request, agent, 1) {
                self.trial.place(request, agent, 1);
                count += 1;
            }
            wanted -= count;
            taken.extend((count > 0).then(|| Place {
                agent,
                count,
                units: Vec::new(),
            }));
        }
        taken
    }

    /// Room that takes no victim is recorded too. Otherwise a pin would be served from it, and the
    /// pin's victims would end for nothing.
    fn record(&mut self, request: RequestIx, found: Vec<Place>) {
        let rank = self.plans.len();
        let (_, plan) = self.plans.entry(request).or_insert((rank, Vec::new()));
        for place in found {
            match plan.iter_mut().find(|known| known.agent == place.agent) {
                Some(known) => {
                    known.count += place.count;
                    known.units.extend(place.units);
                }
                None => plan.push(place),
            }
        }
    }

    fn into_advice(mut self) -> Vec<Advice> {
        let mut plans = Vec::from_iter(std::mem::take(&mut self.plans));
        plans.sort_unstable_by_key(|(_, (rank, _))| *rank);
        // A large victim for a later task can make a small one for an earlier task needless.
        for (request, (_, found)) in &mut plans {
            for place in found {
                self.trial.unplace(*request, place.agent, place.count);
                spare(
                    &mut self.trial,
                    *request,
                    place.agent,
                    place.count,
                    &mut place.units,
                );
                self.trial.place(*request, place.agent, place.count);
            }
        }
        let advice = plans
            .into_iter()
            .map(|(request, (_, found))| describe(self.trial.cluster(), request, &found));
        advice
            .filter(|advice| advice.victims().next().is_some())
            .collect()
    }
}

fn describe(cluster: ClusterRef<'_>, request: RequestIx, found: &[Place]) -> Advice {
    let placement = |place: &Place| Placement {
        agent: cluster.state.agents.id(place.agent),
        part: None,
        count: place.count,
        reason: None,
        victims: place
            .units
            .iter()
            .flat_map(|unit| unit.iter())
            .map(|&task| cluster.state.describe_task(task))
            .collect(),
    };
    cluster
        .state
        .describe_advice(request, found.iter().map(placement).collect())
}
