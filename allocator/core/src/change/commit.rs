//! Committing to advice, unless its victims would end for nothing.

use super::Cluster;
use crate::index::ClusterRef;
use crate::placement::Unfit;
use crate::spec::{Advice, Placement, RequestIx, TaskRef};
use crate::state::Pin;
use crate::value::{AgentIx, Error, ErrorKind, Result, TaskIx, Time};

/// What a piece of advice names, all of it still as the advice found it.
struct Named {
    request: RequestIx,
    agents: Vec<AgentIx>,
    victims: Vec<TaskIx>,
}

impl Cluster {
    pub(crate) fn commit(&mut self, advice: &Advice, now: Time) -> Result<()> {
        let named = resolve(self.read(), advice).map_err(|why| {
            let message = format!(
                "the advice for request {:?} is stale: {why}",
                advice.request
            );
            Error::new(ErrorKind::StaleAdvice, message)
        })?;

        self.advance(now);
        for task in named.victims {
            self.state.tasks.set_ending(task, true);
        }
        // The advice counts on what plain offers have of these agents.
        let offers = named
            .agents
            .into_iter()
            .flat_map(|agent| self.state.offers.on_agent(agent));
        let plain = offers.filter(|&offer| self.state.offers[offer].details.fills().is_empty());
        for offer in Vec::from_iter(plain) {
            self.rescind(offer);
        }
        let mut pins = self.end_hold(named.request).unwrap_or_default();
        pins.extend(advice.placements.iter().map(|placement| Pin {
            agent: placement.agent,
            count: placement.count,
        }));
        self.start_hold(named.request, Some(pins));
        Ok(())
    }
}
/// Or else what has changed.
fn resolve(cluster: ClusterRef<'_>, advice: &Advice) -> Result<Named, String> {
    let request = cluster
        .state
        .requests
        .slot(advice.handle)
        .ok_or("the request has gone")?;
    let record = &cluster.state.requests[request];
    let placed: u64 = advice.placements.iter().map(Placement::count).sum();
    let wanted = cluster.index.wanted(cluster.state, request, 0);
    if !record.spec.is_plain() {
        return Err("the request has been given a minimum or a topology".into());
    }
    if placed > wanted || (record.spec.gang && placed < wanted) {
        return Err(format!(
            "it makes room for {placed}, and the request now wants {wanted}"
        ));
    }
    if !cluster.state.frameworks.is_served(record.member) {
        return Err("its framework is suppressed or inactive".into());
    }
    if advice.policy != cluster.state.policy_edition {
        return Err("a weight or a quota has been set".into());
    }

    // Filters are left out: the advice may count on one that is due at the next cycle.
    let open_agent = |placement: &Placement| {
        let demand = cluster.index.demand(request);
        let can_take = |&agent: &AgentIx| {
            matches!(
                cluster.eligible(demand, None, agent),
                Ok(()) | Err(Unfit::Maintenance)
            )
        };
        let agent = cluster.state.agents.slot(placement.agent).filter(can_take);
        agent.ok_or_else(|| format!("{} can no longer take its tasks", placement.agent))
    };
    let running_task = |victim: &TaskRef| {
        let task = cluster.state.tasks.slot(victim.id.0);
        let task = task.filter(|&task| !cluster.state.tasks[task].details.ending);
        task.ok_or_else(|| format!("task {:?} has ended or is ending", victim.key))
    };
    Ok(Named {
        request,
        agents: advice
            .placements
            .iter()
            .map(open_agent)
            .collect::<Result<_, _>>()?,
        victims: advice
            .victims()
            .map(running_task)
            .collect::<Result<_, _>>()?,
    })
}
