//! The state that both styles of scheduler work on: the allocator, and the jobs waiting and running.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use anyhow::Context;
use offerwheel::{
    Accept, AgentId, Allocator, Framework, FrameworkId, Offer, Role, Task, TaskId, Time,
};

use super::backlog::Backlog;
use super::outcome::{Clocks, Placement, Run};
use crate::simulate::config;
use crate::simulate::model::{GPUS, Kind, Scenario};

/// One way of getting resources for the jobs in the backlog.
pub(super) trait Scheduler {
    /// The framework of a role that has no jobs yet.
    fn framework(role: &Role) -> Framework;

    /// Whether each job of this kind has a place of its own in its role's queue.
    fn queues_singly(&self, kind: &Kind) -> bool {
        kind.is_gang()
    }

    /// Says that jobs of these kinds have just joined the backlog. A kind that queues singly is
    /// listed once for each job. This is called at every instant before the cycles, even with no
    /// kinds.
    fn queued(&mut self, world: &mut World<'_>, kinds: &[usize]) -> anyhow::Result<()>;

    /// Accepts or declines an offer to `role`.
    fn answer(&mut self, world: &mut World<'_>, role: usize, offer: &Offer) -> anyhow::Result<()>;

    /// Says that no further cycle is due. The scheduler gives up any offers and filters that keep
    /// jobs waiting.
    fn at_rest(&mut self, _: &mut World<'_>) -> anyhow::Result<()> {
        Ok(())
    }
}

#[derive(Debug)]
pub(super) struct World<'a> {
    pub(super) scenario: &'a Scenario,
    pub(super) allocator: Allocator,
    /// Each role's framework.
    pub(super) frameworks: Vec<FrameworkId>,
    pub(super) backlog: Backlog<'a>,
    pub(super) runs: Vec<Run>,
    /// Where each task ran. They take much memory, so they are kept only if asked for.
    pub(super) placements: Option<Vec<Placement>>,
    /// The agents on which a task has ended at this instant.
    pub(super) freed: Vec<AgentId>,
    /// Whether something has gone back to the pool at this instant.
    pub(super) pool_was_freed: bool,
    /// The running jobs, by the time of their end and then by job.
    running: BTreeMap<(Time, usize), Running>,
    /// Each agent's index among the nodes.
    nodes: HashMap<AgentId, usize>,
    clocks: Clocks,
}

#[derive(Debug)]
struct Running {
    start: Clocks,
    tasks: Vec<TaskId>,
}

impl<'a> World<'a> {
    pub(super) fn new(
        scenario: &'a Scenario,
        framework: fn(&Role) -> Framework,
    ) -> anyhow::Result<Self> {
        let mut allocator = Allocator::new(config::of(&scenario.policy));
        let agents = scenario.set_up(&mut allocator)?;
        let frameworks = scenario
            .trace
            .roles
            .iter()
            .map(|role| allocator.add_framework(framework(role)));
        Ok(Self {
            scenario,
            frameworks: frameworks.collect::<Result<_, _>>()?,
            allocator,
            backlog: Backlog::new(&scenario.trace),
            runs: Vec::new(),
            placements: None,
            freed: Vec::new(),
            pool_was_freed: false,
            running: BTreeMap::new(),
            nodes: agents.into_iter().zip(0..).collect(),
            clocks: Clocks::default(),
        })
    }

    pub(super) fn now(&self) -> Time {
        Time::from_millis(self.clocks.elapsed)
    }

    pub(super) fn next_end(&self) -> Option<Time> {
        self.running.first_key_value().map(|(&(end, _), _)| end)
    }

    /// Moves the clocks on and releases the jobs that end. Returns how many those are.
    pub(super) fn advance(&mut self, now: Time) -> anyhow::Result<usize> {
        self.clocks.advance(now, self.backlog.roles_waiting());
        // Run times and past use must count the jobs that end until now.
        self.allocator.advance(now);
        self.freed.clear();
        self.pool_was_freed = false;
        let before = self.running.len();
        while let Some((&key, _)) = self
            .running
            .first_key_value()
            .filter(|((end, _), _)| *end <= now)
        {
            self.stop(key, false)?;
        }
        Ok(before - self.running.len())
    }

    /// The role that an offer is for.
    pub(super) fn role_of(&self, offer: &Offer) -> anyhow::Result<usize> {
        // Ids grow in the order in which frameworks were added, so the list is sorted.
        self.frameworks
            .binary_search(&offer.framework())
            .ok()
            .context("an offer to no framework")
    }

    pub(super) fn needs_pool(&self, job: usize) -> bool {
        let Scenario { trace, cluster, .. } = self.scenario;
        cluster.needs_pool(&trace.kind_of(job).resources)
    }

    /// The key of one of a job's tasks. That of the first is the job's own index.
    pub(super) fn task_key(&self, job: usize, task: u64) -> u64 {
        task * self.scenario.trace.jobs.len() as u64 + job as u64
    }

    /// Starts tasks, each with its job, which has left the backlog. The rest of the offer goes back.
    pub(super) fn launch(
        &mut self,
        offer: &Offer,
        tasks: Vec<(usize, Task)>,
    ) -> offerwheel::Result<()> {
        let trace = &self.scenario.trace;
        let now = self.now();
        let (jobs, tasks): (Vec<_>, Vec<_>) = tasks.into_iter().unzip();
        let accept = Accept::new().refuse_rest(Duration::ZERO).launch_all(tasks);
        let launched = self.allocator.accept(offer.id(), accept, now)?;
        for (job, &task) in jobs.into_iter().zip(launched.tasks()) {
            let end = now + trace.jobs[job].duration;
            let running = self.running.entry((end, job)).or_insert_with(|| Running {
                start: self.clocks,
                tasks: Vec::new(),
            });
            running.tasks.push(task);
        }
        Ok(())
    }

    /// Ends the jobs of these tasks early, a gang as a whole. Returns them, to start over.
    pub(super) fn preempt(
        &mut self,
        victims: impl Iterator<Item = TaskId>,
    ) -> anyhow::Result<Vec<usize>> {
        let jobs = &self.scenario.trace.jobs;
        let mut stopped = Vec::new();
        for victim in victims {
            // It is gone if an earlier victim was of its gang.
            let Some(view) = self.allocator.task(victim) else {
                continue;
            };
            let key = view.key().as_number().context("a task that is no job")?;
            let job = (key % jobs.len() as u64) as usize;
            self.stop((view.started() + jobs[job].duration, job), true)?;
            stopped.push(job);
        }
        Ok(stopped)
    }

    fn stop(&mut self, key @ (_, job): (Time, usize), preempted: bool) -> anyhow::Result<()> {
        let running = self
            .running
            .remove(&key)
            .context("a job that is not running")?;
        let is_gang = self.scenario.trace.kind_of(job).is_gang();
        self.pool_was_freed |= self.needs_pool(job);
        let mut gang_nodes = Vec::new();
        let mut gpus_by_node = Vec::new();
        for task in running.tasks {
            let view = self.allocator.task(task).context("a task that has ended")?;
            let node = self.nodes[&view.agent()];
            let gpus = view.resources().amount(GPUS).as_thousandths();
            gang_nodes.extend(is_gang.then_some(node));
            gpus_by_node.extend((gpus > 0).then_some((node, gpus)));
            if let Some(placements) = &mut self.placements {
                placements.push(Placement {
                    run: self.runs.len(),
                    node,
                    resources: view.resources().clone(),
                    devices: view.devices(),
                });
            }
            self.freed.push(view.agent());
            self.allocator.release(task)?;
        }
        gang_nodes.sort_unstable();
        gang_nodes.dedup();
        self.runs.push(Run {
            job,
            start: running.start,
            end: self.clocks,
            preempted,
            gang_nodes: gang_nodes.into(),
            gpus_by_node: gpus_by_node.into(),
        });
        Ok(())
    }
}
