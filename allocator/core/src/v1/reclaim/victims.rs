//! Choosing the tasks to end, to make room for one more requested task.

use std::cmp::Reverse;

use super::rights::Rights;
use super::trial::{Trial, Unit};
use crate::index::{ClusterRef, Pass};
use crate::spec::RequestIx;
use crate::state::MemberIx;
use crate::store::SlotMap;
use crate::value::{AgentIx, Resource, Resources, TaskIx};

/// Each member's preemptible tasks, the newest first: those with revocable resources, and the others.
pub(super) struct Candidates(SlotMap<MemberIx, [Vec<TaskIx>; 2]>);

impl Candidates {
    pub(super) fn new(cluster: ClusterRef<'_>) -> Self {
        let mut lists = SlotMap::<_, [Vec<_>; 2]>::default();
        for (task, record) in cluster
            .state
            .tasks
            .iter()
            .filter(|(_, task)| task.details.preemptible)
        {
            lists.entry(record.member).or_default()[tier(cluster, task)].push(task);
        }
        for list in lists.values_mut().flatten() {
            list.sort_unstable_by_key(|&task| newest_first(cluster, task));
        }
        Self(lists)
    }

    /// Evicts tasks so that one more task of `request` fits, and says where and which.
    ///
    /// It goes down the victims in order until those on one agent are enough.
    pub(super) fn make_room(
        &self,
        trial: &mut Trial,
        request: RequestIx,
        rights: &Rights,
    ) -> Option<(AgentIx, Vec<Unit>)> {
        let cluster = trial.cluster();
        let mut members = Vec::from_iter(
            self.0
                .keys()
                .copied()
                .filter(|&member| rights.may_take_from(cluster, member)),
        );
        members.sort_by_cached_key(|&member| {
            Reverse(
                cluster
                    .index
                    .tree
                    .place_by_plain_sums(cluster.index.members[member].node),
            )
        });
        let ranks: SlotMap<_, _> = members.iter().copied().zip(0..).collect();
        let in_order = [0, 1]
            .into_iter()
            .flat_map(|tier| members.iter().flat_map(move |member| &self.0[member][tier]));

        // `None` for an agent that is of no use.
        let mut could_free = SlotMap::<AgentIx, Option<Resources>>::default();
        for &task in in_order {
            let cluster = trial.cluster();
            let (record, wanted) = (&cluster.state.tasks[task], &cluster.state.requests[request]);
            let agent = record.agent;
            let entry = could_free.entry(agent).or_insert_with(|| {
                cluster
                    .eligible(cluster.index.demand(request), Some(wanted.member), agent)
                    .is_ok()
                    .then(|| cluster.index.stocks[agent].free.clone())
            });
            let Some(free) = entry.as_mut().filter(|_| !trial.is_evicted(task)) else {
                continue;
            };
            free.add(&record.resources);
            if free.contains(wanted.spec.shape()) {
                *entry = None;
                if let Some(units) = clear(trial, request, rights, agent, &ranks) {
                    return Some((agent, units));
                }
            }
        }
        None
    }
}

/// Brings back those of `units`, the last first, without which `count` tasks still fit `agent`.
pub(super) fn spare(
    trial: &mut Trial,
    request: RequestIx,
    agent: AgentIx,
    count: u64,
    units: &mut Vec<Unit>,
) {
    for at in (0..units.len()).rev() {
        if trial.can_restore(&units[at]) {
            trial.restore(&units[at]);
            if trial.fits(request, agent, count) {
                units.remove(at);
            } else {
                trial.evict(&units[at]);
            }
        }
    }
}

/// Evicts what may be taken on `agent`, in order, until a task fits. Leaves all as it was if none does.
fn clear(
    trial: &mut Trial,
    request: RequestIx,
    rights: &Rights,
    agent: AgentIx,
    ranks: &SlotMap<MemberIx, usize>,
) -> Option<Vec<Unit>> {
    let cluster = trial.cluster();
    let ranked = |task| {
        Some((
            tier(cluster, task),
            *ranks.get(&cluster.state.tasks[task].member)?,
            newest_first(cluster, task),
            task,
        ))
    };
    let mut tasks = Vec::from_iter(cluster.state.tasks.on_agent(agent).filter_map(ranked));
    tasks.sort_unstable();

    let mut units = Vec::new();
    for (.., task) in tasks {
        if trial.is_evicted(task) || !helps(trial.cluster(), request, task) {
            continue;
        }
        let (unit, cluster) = (trial.unit_of(task), trial.cluster());
        let may_end = |&task: &TaskIx| {
            cluster.state.tasks[task].details.preemptible
                && rights.may_take_from(cluster, cluster.state.tasks[task].member)
        };
        if !unit.iter().all(may_end) {
            continue;
        }
        trial.evict(&unit);
        if !unit
            .iter()
            .all(|&task| rights.leaves_enough(trial.cluster(), task))
        {
            trial.restore(&unit);
            continue;
        }
        units.push(unit);
        if trial.fits(request, agent, 1) {
            spare(trial, request, agent, 1, &mut units);
            return Some(units);
        }
    }
    units.iter().for_each(|unit| trial.restore(unit));
    None
}

/// Whether `task` holds something that the request lacks, on its agent or in quota.
fn helps(cluster: ClusterRef<'_>, request: RequestIx, task: TaskIx) -> bool {
    let (wanted, record) = (&cluster.state.requests[request], &cluster.state.tasks[task]);
    let missing = wanted
        .spec
        .shape()
        .saturating_sub(&cluster.index.stocks[record.agent].free);
    let allowance = cluster.index.allowance(wanted.member);
    let mut short = allowance
        .bounds()
        .iter()
        .filter(|bound| bound.firm_in(wanted.spec.shape()) > bound.most(Pass::First));
    !missing.intersection(&record.resources).is_empty()
        || short.any(|bound| bound.firm_in(&record.resources) > 0)
}

fn tier(cluster: ClusterRef<'_>, task: TaskIx) -> usize {
    usize::from(
        !cluster.state.tasks[task]
            .resources
            .iter()
            .any(Resource::is_revocable),
    )
}

fn newest_first(cluster: ClusterRef<'_>, task: TaskIx) -> impl Ord + use<> {
    Reverse((
        cluster.state.tasks[task].details.started,
        cluster.state.tasks.id(task),
    ))
}
