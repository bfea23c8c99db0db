//! Choosing among many agents.

use offerwheel::{Agent, AgentOrder, Config, Request};

use super::site::{Site, Work};
use crate::Stopwatch;
use crate::allocator::setup::parse;

/// The cpus and gpus of each kind of agent.
const GPU_AGENTS: [(usize, usize); 4] = [(32, 2), (64, 4), (96, 8), (128, 8)];
const GPUS_OF_TASKS: [f64; 12] = [0.1, 0.25, 0.3, 0.5, 0.5, 0.8, 1.0, 1.0, 1.0, 2.0, 4.0, 8.0];

/// What filling a cluster came to.
#[cfg_attr(not(test), expect(dead_code, reason = "only the guards read it"))]
pub(super) struct Filled {
    pub(super) work_per_task: Work,
    /// The part of all gpus that tasks have.
    pub(super) allocated: f64,
}

/// Tasks come one to a cycle, until they have asked for all the gpus. One that finds no place is withdrawn.
pub(super) fn fill(agents: usize, order: AgentOrder, watch: &Stopwatch) -> Filled {
    let mut site = Site::new(Config::default().agent_order(order), watch);
    let team = site.add_team("ml");
    let mut total = 0.0;
    for index in 0..agents {
        let &(cpus, gpus) = site.pick(&GPU_AGENTS);
        let resources = parse(&format!("cpus:{cpus};gpus:{gpus};mem:{}", 4_096 * cpus));
        site.add_agent(Agent::new(format!("gpu-{index}"), resources));
        total += gpus as f64;
    }

    let mut tasks = 0;
    let mut asked = 0.0;
    let mut allocated = 0.0;
    while asked < total {
        let gpus = *site.pick(&GPUS_OF_TASKS);
        let cpus = (gpus * site.pick(&[4.0, 8.0, 12.0, 16.0])).ceil();
        let shape = format!("cpus:{cpus};gpus:{gpus};mem:{}", 2_048.0 * cpus);
        let request = |count| Request::new(tasks, parse(&shape), count);
        site.timed_request(&team, request(1));
        match site.timed_round() {
            0 => site.request(&team, request(0)),
            _ => allocated += gpus,
        }
        asked += gpus;
        tasks += 1;
    }
    Filled {
        work_per_task: site.work / tasks,
        allocated: allocated / total,
    }
}

/// The cycle that places requests of their own shapes on the last twentieth of the agents, when what the
/// others lack is the fifth resource name that the cluster has seen.
pub(super) fn fifth_name(agents: usize, watch: &Stopwatch) -> Work {
    let mut site = Site::new(Config::default().agent_order(AgentOrder::Name), watch);
    let old = site.add_team("old");
    let new = site.add_team("new");
    let free = agents / 20;
    for index in 0..agents {
        let total = parse("bandwidth:1;cpus:64;disk:1;ephemeral:1;gpus:8;mem:2000");
        let mut agent = Agent::new(format!("agent-{index:05}"), total);
        if index < agents - free {
            agent = agent.task(old.runs(site.task(&parse("gpus:8"))));
        }
        site.add_agent(agent);
    }
    site.round();
    for mem in 1..=free as u64 {
        site.request(
            &new,
            Request::new(mem, parse(&format!("cpus:1;gpus:8;mem:{mem}")), 1),
        );
    }
    assert_eq!(site.timed_round(), free);
    site.work
}
