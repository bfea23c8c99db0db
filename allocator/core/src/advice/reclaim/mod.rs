//! Which tasks to end so that requests can be met, as `docs/reclaim.md` has it.
//!
//! [`rights`] says what a request may take, going by [`cover`] and [`levels`]. Those three carry the
//! proof that advice comes to rest, which is in `proof.md` beside this file. The other modules only
//! choose among what is permitted: [`clearing`] on one agent, [`search`] among agents, and
//! [`step`] for a whole batch.

mod clearing;
mod cover;
mod free_tree;
mod levels;
mod plan;
mod prospects;
mod ranking;
mod relief;
mod rights;
mod search;
mod sparing;
mod step;
mod trial;
mod turns;
mod units;

use super::lookahead::Lookahead;
use crate::change::Cluster;
use crate::index::{ClusterRef, Demand};
use crate::placement::Unfit;
use crate::spec::Advice;
use crate::store::SlotSet;
use crate::value::Time;
use trial::Trial;
use units::Units;

/// The advice, and how many looks at agents and tasks it took.
pub(crate) fn reclaim(cluster: &Cluster, now: Time) -> (Vec<Advice>, u64) {
    if cluster.state().config.reclaim_for.is_empty() || !suits_anyone(cluster.read()) {
        return (Vec::new(), 0);
    }
    let mut ahead = Lookahead::new(cluster, now);
    if ahead.cluster().state.recovery.is_some() {
        return (Vec::new(), 0);
    }
    let Some(mut unsteady) = ahead.settle(cluster, now) else {
        return (Vec::new(), 0);
    };
    let (state, index) = ahead.parts();
    if !suits_anyone(ClusterRef { state, index }) {
        return (Vec::new(), 0);
    }
    // Advice must not build on where the look ahead has placed these requests' tasks, as the caller
    // could not commit to it yet.
    unsteady.retain(|&request| !state.requests[request].spec.is_plain());
    // Nor could it commit to advice for requests that only the look ahead's cycle has made due.
    let early = state.requests.due_after(cluster.state().last_cycle);
    let due = early.take_while(|&(due, _)| due <= state.last_cycle);
    unsteady.extend(due.map(|(_, request)| request));
    index.tree.scale_by_sums(index.catalog.divisors(|_| true));

    let units = Units::new(state, index);
    let mut trial = Trial::new(state, index, &units);
    let advice = turns::take_all(&mut trial, unsteady).into_advice(&mut trial);
    (advice, trial.work())
}

/// Whether some agent suits some request that waits and may preempt. If not, no task needs a look.
fn suits_anyone(cluster: ClusterRef<'_>) -> bool {
    let ClusterRef { state, index } = cluster;
    let is_suited = |demand: &Demand| {
        state.agents.iter().any(|(agent, _)| {
            // A window may have ended by the time that is asked about.
            matches!(
                cluster.eligible(demand, None, agent),
                Ok(()) | Err(Unfit::Maintenance)
            )
        })
    };
    let members = state.frameworks.all_members().map(|(member, _)| member);
    let served = members.filter(|&member| state.frameworks.is_served(member));
    let mut seen = SlotSet::default();
    (served.flat_map(|member| index.queues.heads(member)))
        .filter(|&(_, class)| seen.insert(class))
        .map(|(_, class)| &index.classes[class])
        .filter(|class| class.batch.may_preempt)
        .filter(|class| {
            class.cohorts.is_empty()
                || class
                    .cohorts
                    .iter()
                    .any(|&cohort| index.lineup.has_agents(cohort))
        })
        .any(|class| class.batch.demands.iter().all(is_suited))
}
