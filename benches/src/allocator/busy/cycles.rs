//! Cycles in a busy cluster. An operation is a cycle, and each workload returns their work.

use std::convert::identity;
use std::{iter, slice};

use offerwheel::{Agent, Config, Constraint, Fairness, Request, Resources};

use super::site::{Durations, Site, Team, Work, cpus_and_mem, only_pool};
use crate::Stopwatch;
use crate::allocator::setup::parse;

/// More tasks than a cluster has room for.
const ENDLESS: u64 = 1_000_000;
const TASK_COUNTS: [u64; 4] = [1, 2, 3, 4];

/// The size of a cluster, and the variety of its queue.
#[derive(Clone, Copy)]
pub(super) struct Scale {
    pub(super) agents: usize,
    /// How many shapes of task the requests choose from.
    pub(super) shapes: usize,
}

/// Tasks end in a full cluster, behind a queue of small requests.
pub(super) fn backlog(
    scale: Scale,
    requests: usize,
    durations: Durations,
    watch: &Stopwatch,
) -> Work {
    let mut site = Site::new(Config::default(), watch).durations(durations);
    let teams = site.add_teams();
    site.fill(scale.agents, 4, &teams);
    enqueue(&mut site, &teams, scale, requests, &TASK_COUNTS, identity);
    assert_eq!(site.round(), 0);
    assert!(turn_over(&mut site, 15) > 0);
    site.work
}

/// Tasks end in a full cluster, behind a queue of gangs. Only now and then does one fit.
pub(super) fn gangs(scale: Scale, gangs: usize, watch: &Stopwatch) -> Work {
    const SIZE: u64 = 64;
    let mut site = Site::new(Config::default(), watch);
    let teams = site.add_teams();
    site.fill(scale.agents, 4, &teams);
    enqueue(&mut site, &teams, scale, gangs, &[SIZE], |it| it.gang(true));
    assert_eq!(site.round(), 0);
    let placed = turn_over(&mut site, 40);
    assert!(placed > 0 && placed.is_multiple_of(SIZE as usize));
    site.work
}

/// Small tasks end and are replaced, while room is held for a hundred large ones.
pub(super) fn holds(agents: usize, durations: Durations, watch: &Stopwatch) -> Work {
    const HOLDS: usize = 100;
    let mut site = Site::new(Config::default(), watch).durations(durations);
    let small = site.add_team("small");
    site.fill(agents, 8, slice::from_ref(&small));
    site.request(&small, Request::new(0, cpus_and_mem(1, 1_024), ENDLESS));
    for index in 0..HOLDS {
        let team = site.add_team(&format!("large-{index}"));
        let request = Request::new(0, cpus_and_mem(64, 65_536), 1);
        site.request(&team, request.hold(true));
    }
    site.release(405);
    site.round();
    assert!(turn_over(&mut site, 15) > 0);
    assert_eq!(site.allocator.stats().holds, HOLDS);
    let booked = (site.allocator.requests()).filter(|request| request.expected_start().is_some());
    assert_eq!(booked.count(), HOLDS);
    site.work
}

/// The first cycle for two requests an agent. A tenth of the agents are idle, but suit none.
pub(super) fn constrained(scale: Scale, watch: &Stopwatch) -> Work {
    let mut site = Site::new(Config::default(), watch);
    let teams = site.add_teams();
    let (spares, requests) = (scale.agents / 10, 2 * scale.agents);
    site.fill(scale.agents - spares, 4, &teams);
    site.add_spares(spares);
    enqueue(&mut site, &teams, scale, requests, &TASK_COUNTS, |it| {
        it.constraints(only_pool("main"))
    });
    assert_eq!(site.timed_round(), 0);
    site.work
}

/// One cycle places a task on every agent, each of which is asked for by name.
pub(super) fn pinned(agents: usize, watch: &Stopwatch) -> Work {
    let mut site = Site::new(Config::default(), watch);
    let team = site.add_team("daemons");
    for index in 0..agents {
        let host = format!("agent-{index}");
        let agent = Agent::new(&host, cpus_and_mem(16, 65_536));
        site.add_agent(agent.attributes(parse(&format!("host:{host}"))));
        let request = Request::new(&host, cpus_and_mem(0.1, 64), 1);
        let on_host = Constraint::equals("host", &host);
        site.request(&team, request.constraints(on_host.into()));
    }
    assert_eq!(site.timed_round(), agents);
    site.work
}

/// Under `hdrf`, one cycle shares an empty cluster among sibling roles.
pub(super) fn hdrf_roles(agents: usize, roles: usize, watch: &Stopwatch) -> Work {
    let mut site = Site::new(Config::default().fairness(Fairness::Hdrf), watch);
    add_equal_agents(&mut site, agents, &cpus_and_mem(16, 65_536));
    let users = (0..roles).map(|index| format!("users/user-{index}"));
    for name in iter::once("infra".to_owned()).chain(users) {
        let team = site.add_team(&name);
        site.request(&team, Request::new(0, cpus_and_mem(4, 1_024), ENDLESS));
    }
    assert_eq!(site.timed_round(), 4 * agents);
    site.work
}

/// Under `hdrf`, one cycle places tasks from behind as many requests for a gpu that is taken.
pub(super) fn hdrf_queue(tasks: usize, watch: &Stopwatch) -> Work {
    let mut site = Site::new(Config::default().fairness(Fairness::Hdrf), watch);
    let team = site.add_team("research");
    add_equal_agents(&mut site, tasks / 20, &parse("cpus:20"));
    let with_gpu: Resources = parse("cpus:1;gpus:1");
    let occupant = team.runs(site.task(&parse("gpus:1")));
    site.add_agent(Agent::new("gpu-agent", with_gpu.clone()).task(occupant));
    for key in 0..tasks as u64 {
        site.request(&team, Request::new(key, with_gpu.clone(), 1));
    }
    site.request(&team, Request::new("plain", parse("cpus:1"), tasks as u64));
    assert_eq!(site.timed_round(), tasks);
    site.work
}

/// Deals requests to the teams in turn, each with a shape and one of `counts` picked at random.
fn enqueue(
    site: &mut Site<'_>,
    teams: &[Team],
    scale: Scale,
    requests: usize,
    counts: &[u64],
    adjust: impl Fn(Request) -> Request,
) {
    let shape = |index| cpus_and_mem(site.pick(&[1, 2, 3, 4, 6, 8]), 1_024 + 16 * index);
    let shapes: Vec<_> = (0..scale.shapes).map(shape).collect();
    for (key, team) in (0..requests as u64).zip(teams.iter().cycle()) {
        let request = Request::new(key, site.pick(&shapes).clone(), *site.pick(counts));
        site.request(team, adjust(request));
    }
}

/// Times cycles, with five tasks ending before each. Returns the number of tasks placed.
fn turn_over(site: &mut Site<'_>, cycles: usize) -> usize {
    let round = |_| {
        site.release(5);
        site.timed_round()
    };
    (0..cycles).map(round).sum()
}

fn add_equal_agents(site: &mut Site<'_>, agents: usize, total: &Resources) {
    for index in 0..agents {
        site.add_agent(Agent::new(format!("agent-{index}"), total.clone()));
    }
}
