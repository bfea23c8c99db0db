//! `explain` and `reclaim` in a full cluster. An operation is a call.

use std::iter;

use offerwheel::{Advice, Allocator, Config, Placement, Quota, Request, Resources};

use super::site::{Site, Team, Work, cpus_and_mem, in_pool, only_pool};
use crate::Stopwatch;
use crate::allocator::setup::parse;

/// How often a quick question is asked.
const REPEATS: usize = 3;

/// Why a new team, with a request for every ten agents, gets nothing from any of them.
pub(super) fn explain(agents: usize, watch: &Stopwatch) {
    let (mut site, new) = full_with_newcomer(agents, watch);
    for key in 0..agents as u64 / 10 {
        let request = one_task(&mut site, key);
        site.request(&new, request);
    }
    assert_eq!(site.round(), 0);
    for _ in 0..REPEATS {
        let census = site.ask(|it, now| it.explain_all(new.framework, &new.role, now));
        let explained: usize = census.unwrap().iter().map(|(_, count)| count).sum();
        assert_eq!(explained, agents);
    }
}

/// What to end for a new team that wants a task for each agent.
pub(super) fn reclaim(agents: usize, watch: &Stopwatch) -> Work {
    let (mut site, new) = full_with_newcomer(agents, watch);
    site.request(&new, Request::new(0, cpus_and_mem(2, 4_096), agents as u64));
    assert_eq!(site.round(), 0);
    assert!(room_made(&site.timed_reclaim()) > agents * 4 / 5);
    site.work
}

/// What to end for a hundred requests that no agent suits.
pub(super) fn reclaim_in_vain(agents: usize, watch: &Stopwatch) {
    let (mut site, new) = full_with_newcomer(agents, watch);
    for key in 0..100 {
        let request = one_task(&mut site, key);
        site.request(&new, request.constraints(only_pool("gpu")));
    }
    assert_eq!(site.round(), 0);
    for _ in 0..REPEATS {
        assert!(site.ask(Allocator::reclaim).is_empty());
    }
}

/// What to end for a gang of half-agent tasks that must all run in one of eight pools. Groups of
/// tasks fill the agents, and everything has thirty resources.
pub(super) fn reclaim_gang(agents: usize, watch: &Stopwatch) {
    let mut site = Site::new(Config::default(), watch);
    let (old, new) = (site.add_team("old"), site.add_team("new"));
    for (index, jobs) in pack_jobs(agents).into_iter().enumerate() {
        let pool = format!("pool-{}", (index + 1) / agents.isqrt() % 8);
        let mut agent = in_pool(&pool, index, Size::AGENT.resources());
        for job in jobs {
            let task = site.task(&Size::of_job(job).resources());
            agent = agent.task(old.runs(task.group(job as u64)));
        }
        site.add_agent(agent);
    }
    let quota = Quota::new().guarantees(parse(&format!("cpus:{agents}")));
    let quota = quota.lend(true);
    site.allocator.set_quota(&new.role, quota).unwrap();

    let members = agents / 5;
    let gang = Request::new(0, Size::HALF_AGENT.resources(), members as u64).gang(true);
    site.request(&new, gang.constraints(only_pool("pool-0")));
    assert_eq!(site.round(), 0);
    for _ in 0..REPEATS {
        assert_eq!(room_made(&site.ask(Allocator::reclaim)), members);
    }
}

/// Agents with ten tasks each, and a team that has none.
fn full_with_newcomer(agents: usize, watch: &Stopwatch) -> (Site<'_>, Team) {
    let mut site = Site::new(Config::default(), watch);
    let teams = site.add_teams();
    site.fill(agents, 10, &teams);
    let new = site.add_team("new");
    (site, new)
}

fn one_task(site: &mut Site<'_>, key: u64) -> Request {
    Request::new(key, cpus_and_mem(site.pick(&[1, 2, 4, 8, 16]), 4_096), 1)
}

/// The number of requested tasks that the advice makes room for.
fn room_made(advice: &[Advice]) -> usize {
    let placements = advice.iter().flat_map(Advice::placements);
    placements.map(Placement::count).sum::<u64>() as usize
}

/// Packs jobs of many sizes, first fit, until one does not fit. Gives the job of each task, by agent.
fn pack_jobs(agents: usize) -> Vec<Vec<usize>> {
    let mut free = vec![Size::AGENT; agents];
    let mut jobs = vec![Vec::new(); agents];
    for job in 1.. {
        let (size, tasks) = (Size::of_job(job), job * 10 % agents.isqrt() + 1);
        let slots = |(agent, free): (_, &Size)| iter::repeat_n(agent, free.room_for(size));
        let chosen = Vec::from_iter(free.iter().enumerate().flat_map(slots).take(tasks));
        if chosen.len() < tasks {
            break;
        }
        for agent in chosen {
            free[agent].cpus -= size.cpus;
            free[agent].mem -= size.mem;
            jobs[agent].push(job);
        }
    }
    jobs
}

/// An agent or a task of [`reclaim_gang`].
#[derive(Clone, Copy)]
struct Size {
    cpus: usize,
    mem: usize,
}

impl Size {
    const AGENT: Self = Self { cpus: 10, mem: 100 };
    const HALF_AGENT: Self = Self { cpus: 5, mem: 50 };

    fn of_job(job: usize) -> Self {
        Self {
            cpus: job % Self::AGENT.cpus + 1,
            mem: job % Self::AGENT.mem + 1,
        }
    }

    fn room_for(self, task: Self) -> usize {
        (self.cpus / task.cpus).min(self.mem / task.mem)
    }

    /// With 28 further resources, each as plentiful as the cpus.
    fn resources(self) -> Resources {
        let Self { cpus, mem } = self;
        let others = Vec::from_iter((0..28).map(|index| format!("other-{index}:{cpus}")));
        parse(&format!("cpus:{cpus};mem:{mem};{}", others.join(";")))
    }
}
