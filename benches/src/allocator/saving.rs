//! Saving and restoring a large cluster, beside building it with calls.

use offerwheel::{Agent, Allocator, RunningTask, Task};

use super::cluster::Cluster;
use super::setup::Setup;
use crate::{Case, Stopwatch};

const SETUP: Setup = Setup::new(1_000_000, 1_000, 100);

pub(super) fn cases() -> Vec<Case> {
    let add = |watch: &Stopwatch| drop(populated(watch, watch));
    vec![
        Case::new("saving/add", "cluster", add),
        Case::new("saving/save", "cluster", save).beside("saving/add"),
        Case::new("saving/restore", "cluster", restore).beside("saving/add"),
    ]
}

fn save(watch: &Stopwatch) {
    let cluster = populated(watch, &Stopwatch::default());
    let saved = watch.time(1, || watch.call(|| cluster.allocator().save()));
    assert!(saved.len() > SETUP.agents);
}

fn restore(watch: &Stopwatch) {
    let saved = populated(watch, &Stopwatch::default()).allocator().save();
    let restored = watch.time(1, || watch.call(|| Allocator::restore(&saved)));
    assert_eq!(restored.unwrap().stats().tasks, SETUP.agents);
}

/// Each agent has one task. `adding` times the calls, whose arguments are made beforehand.
fn populated<'a>(watch: &'a Stopwatch, adding: &Stopwatch) -> Cluster<'a> {
    let mut cluster = Cluster::without_agents(SETUP, watch);
    let [shape, ..] = SETUP.task_shapes();
    let with_task = |(n, agent): (usize, Agent)| {
        let owner = n % SETUP.frameworks;
        let role = cluster.roles[owner % SETUP.roles].clone();
        let task = Task::new(n as u64, shape.clone());
        agent.task(RunningTask::new(cluster.frameworks[owner], role, task))
    };
    let agents = cluster.next_agents(SETUP.agents).into_iter().enumerate();
    let agents = Vec::from_iter(agents.map(with_task));
    adding.time(1, || {
        for agent in agents {
            cluster.add_agent(agent);
        }
    });
    cluster
}
