//! Workloads chosen to be hard for an allocator that works incrementally.

use std::time::Duration;

use offerwheel::{Agent, AgentUpdate, Quota, Resources, RunningTask, Task, Time};

use super::cluster::{Cluster, ROUND, YEAR};
use super::setup::{Setup, TASKS_PER_AGENT, parse};
use super::workloads::{cpus_and_mem_of, declined, full};
use crate::Stopwatch;

/// Every framework has filtered every agent, and one more declines with no filter. It holds the
/// most, so it is tried last. An operation is a step over one of the others.
pub(super) fn all_but_one_filter(setup: Setup, watch: &Stopwatch) {
    const ROUNDS: usize = 20;
    let mut cluster = declined(setup, setup.frameworks, watch);
    cluster.add_framework(|framework| framework);
    watch.time(ROUNDS * setup.agents * setup.frameworks, || {
        cluster.decline_rounds(ROUNDS, setup.agents, Duration::ZERO);
    });
}

/// One change to a [parked](Parked) cluster.
#[derive(Clone, Copy, Debug)]
pub(super) enum Change {
    Revive,
    NewFramework,
    Quota,
}

/// A cluster with nothing to offer. Its `idle` agents are filtered by every framework, and those of
/// its `setup` are full.
#[derive(Clone, Copy)]
pub(super) struct Parked {
    pub(super) setup: Setup,
    pub(super) idle: usize,
}

impl Parked {
    pub(super) fn build(self, watch: &Stopwatch) -> Cluster<'_> {
        let mut cluster = full(self.setup, watch);
        cluster.add_agents(self.idle);
        cluster.decline_rounds(self.setup.frameworks, self.idle, YEAR);
        // Until the filters from filling the cluster have ended.
        cluster.decline_rounds(8, 0, YEAR);
        cluster
    }

    /// Makes the change, and runs rounds until the cluster is parked again.
    pub(super) fn disturb(self, cluster: &mut Cluster<'_>, change: Change) {
        match change {
            Change::Revive => {
                let framework = cluster.frameworks[0];
                cluster.call(|allocator| allocator.revive(framework));
                cluster.decline_rounds(1, self.idle, YEAR);
            }
            Change::NewFramework => {
                cluster.add_framework(|framework| framework);
                cluster.decline_rounds(1, self.idle, YEAR);
            }
            Change::Quota => {
                // A limit that is new each time, and above the whole cluster.
                let agents = cluster.agents.len() + cluster.now().as_millis() as usize;
                let quota = Quota::new().limits(cpus_and_mem_of(agents));
                let role = cluster.roles[0].clone();
                cluster.call(|allocator| allocator.set_quota(&role, quota));
            }
        }
        cluster.decline_rounds(1, 0, YEAR);
    }
}

/// An operation is the change and the rounds that follow from it.
pub(super) fn one_change(parked: Parked, change: Change, watch: &Stopwatch) {
    let mut cluster = parked.build(watch);
    for _ in 0..3 {
        watch.time(1, || parked.disturb(&mut cluster, change));
    }
}

/// An agent joins a full cluster before every cycle, which moves every share. An operation is a
/// round.
pub(super) fn joining(setup: Setup, watch: &Stopwatch) {
    const ROUNDS: usize = 200;
    let mut cluster = full(setup, watch);
    cluster.decline_rounds(8, 0, YEAR);
    let agents = cluster.next_agents(ROUNDS);
    watch.time(ROUNDS, || {
        for agent in agents {
            cluster.add_agent(agent);
            assert_eq!(cluster.round(Cluster::fill), 1);
        }
    });
}

/// Half of the cluster is kept free for an absent role, while tasks in the other half end and are
/// replaced. An operation is a round in which `turnover` of them end.
pub(super) fn headroom(setup: Setup, turnover: usize, watch: &Stopwatch) {
    let mut cluster = Cluster::new(setup, watch);
    let half = setup.agents / 2;
    let quota = Quota::new().guarantees(cpus_and_mem_of(half));
    cluster.call(|allocator| allocator.set_quota(&parse("absent"), quota));
    assert_eq!(cluster.round(Cluster::fill), half);
    cluster.decline_rounds(8, 0, YEAR);

    for _ in 0..30 {
        let offers = watch.time(1, || {
            for _ in 0..turnover {
                cluster.release_any();
            }
            cluster.round(Cluster::fill)
        });
        // The freed amount may be offered on any agent, up to a whole one at a time.
        assert!((turnover.div_ceil(TASKS_PER_AGENT)..=turnover).contains(&offers));
        assert_eq!(cluster.tasks.len(), half * TASKS_PER_AGENT);
    }
}

/// Every framework filters every agent until one instant, and then comes that cycle. An operation
/// is a filter.
pub(super) fn due_at_once(setup: Setup, watch: &Stopwatch) {
    let end = Time::from_secs(3_600);
    let mut cluster = Cluster::new(setup, watch);
    for _ in 0..setup.frameworks {
        let refusal = end.duration_since(cluster.now() + ROUND);
        cluster.decline_rounds(1, setup.agents, refusal);
    }
    cluster.decline_rounds(1, 0, YEAR);
    let filters = setup.agents * setup.frameworks;
    assert_eq!(cluster.allocator().stats().filters, filters);

    watch.time(filters, || cluster.cycle_at(end));
    let after = cluster.allocator().stats();
    assert_eq!((after.filters, after.offers), (0, setup.agents));
}

/// A full agent shrinks to the size of one of its tasks, and then they all end. An operation is a
/// task.
pub(super) fn shrunk_agent(tasks: usize, watch: &Stopwatch) {
    let mut cluster = Cluster::new(Setup::new(0, 1, 1), watch);
    let (framework, role) = (cluster.frameworks[0], cluster.roles[0].clone());
    let one_cpu: Resources = parse("cpus:1");
    cluster.add_agent(Agent::new("shrinking", parse(&format!("cpus:{tasks}"))));
    let agent = cluster.agents[0];
    let start = |key| {
        let task = RunningTask::new(framework, role.clone(), Task::new(key, one_cpu.clone()));
        cluster.call(|allocator| allocator.add_task(agent, task))
    };
    let running: Vec<_> = (0..tasks as u64).map(start).collect();
    let update = AgentUpdate::new().resources(one_cpu.clone());
    cluster.call(|allocator| allocator.update_agent(agent, update));

    watch.time(tasks, || {
        for task in running {
            cluster.call(|allocator| allocator.release(task));
        }
    });
    assert_eq!(cluster.allocator().agent(agent).unwrap().free(), one_cpu);
}
