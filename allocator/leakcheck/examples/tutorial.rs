//! The scheduler of `docs/tutorial.md`. A test holds that page's samples to this file.
//!
//! Run it with `cargo run -p offerwheel-leakcheck --example tutorial`.

use std::collections::HashMap;
use std::time::Duration;

use offerwheel::{
    Accept, Agent, Allocator, Event, Framework, FrameworkId, Key, Quota, Reason, Request, Result,
    Role, TaskId, TaskRef, Time,
};

#[derive(Default)]
struct Scheduler {
    allocator: Allocator,
    /// The tasks of each job that has started.
    running: HashMap<Key, Vec<TaskId>>,
}

impl Scheduler {
    /// A cluster with a node of eight gpus for each of `racks`.
    fn with_nodes(racks: &[&str]) -> Result<Self> {
        let mut scheduler = Self::default();
        for (number, rack) in racks.iter().enumerate() {
            let node = Agent::new(format!("{rack}-{number}"), "gpus:8".parse()?);
            let node = node.attributes(format!("rack:{rack}").parse()?);
            scheduler.allocator.add_agent(node)?;
        }
        Ok(scheduler)
    }

    fn team(&mut self, name: &str) -> Result<(FrameworkId, Role)> {
        let role: Role = name.parse()?;
        let new = Framework::new(name).role(role.clone()).on_request(true);
        match self.allocator.find_framework(name) {
            Some(known) => Ok((known, role)),
            None => Ok((self.allocator.add_framework(new)?, role)),
        }
    }

    fn submit(&mut self, team: &str, job: Request) -> Result<()> {
        let (framework, role) = self.team(team)?;
        self.allocator.request(framework, &role, job)
    }
}

impl Scheduler {
    /// Runs a cycle, and starts all that it places.
    fn tick(&mut self, now: Time) -> Result<()> {
        self.allocator.allocate(now);
        let (mut accepts, mut jobs) = (Vec::new(), Vec::new());
        while let Some(event) = self.allocator.poll_event() {
            let Event::Offer(offer) = event else { continue };
            let mut accept = Accept::new();
            for fill in offer.fills() {
                for _ in 0..fill.count() {
                    // A task's key is ours to choose. We use its job's name.
                    accept = accept.launch(fill.task(fill.request()));
                    jobs.push(fill.request().clone());
                }
            }
            accepts.push((offer.id(), accept));
        }
        // All or nothing, so that half a job never starts. A real scheduler then starts the processes.
        let launched = self.allocator.accept_all(accepts, now)?;
        let tasks = launched.iter().flat_map(|of_offer| of_offer.tasks());
        for (job, &task) in jobs.into_iter().zip(tasks) {
            self.running.entry(job).or_default().push(task);
        }
        Ok(())
    }

    /// Ends a job, whether it runs or waits.
    fn finish(&mut self, team: &str, job: &str) -> Result<()> {
        let (framework, role) = self.team(team)?;
        self.allocator.withdraw(framework, &role, job)?;
        for task in self.running.remove(&job.into()).unwrap_or_default() {
            self.allocator.release(task)?;
        }
        Ok(())
    }

    /// The node of each of a job's tasks.
    fn nodes_of(&self, job: &str) -> Vec<&str> {
        let tasks = self.running.get(&job.into()).into_iter().flatten();
        let tasks = tasks.filter_map(|&id| self.allocator.task(id));
        let nodes = tasks.filter_map(|task| self.allocator.agent(task.agent()));
        let mut names = Vec::from_iter(nodes.map(|node| node.name()));
        names.sort_unstable();
        names
    }
}

fn first_placement() -> Result<()> {
    let mut scheduler = Scheduler::with_nodes(&["a"])?;
    scheduler.submit("vision", Request::new("eval", "gpus:3".parse()?, 3))?;
    scheduler.tick(Time::ZERO)?;
    // Two tasks fit. The third stays wanted.
    assert_eq!(scheduler.nodes_of("eval"), ["a-0", "a-0"]);
    scheduler.finish("vision", "eval")
}

fn teams() -> Result<()> {
    let mut scheduler = Scheduler::with_nodes(&["a", "a"])?;
    scheduler.allocator.set_weight(&"vision".parse()?, 3.0)?;
    scheduler.submit("vision", Request::new("sweep", "gpus:1".parse()?, 100))?;
    scheduler.submit("speech", Request::new("decode", "gpus:1".parse()?, 100))?;
    scheduler.tick(Time::ZERO)?;
    assert_eq!(scheduler.nodes_of("sweep").len(), 12);
    assert_eq!(scheduler.nodes_of("decode").len(), 4);
    Ok(())
}

fn training(job: &str, nodes: u64) -> Result<Request> {
    Ok(Request::new(job, "gpus:8".parse()?, nodes).gang(true))
}

fn racks() -> Result<()> {
    let mut scheduler = Scheduler::with_nodes(&["a", "b", "b"])?;
    scheduler.submit("vision", training("routine", 2)?.within("rack"))?;
    scheduler.submit("vision", training("urgent", 2)?.within("rack").priority(9))?;
    scheduler.tick(Time::ZERO)?;
    assert_eq!(scheduler.nodes_of("urgent"), ["b-1", "b-2"]);
    assert!(scheduler.nodes_of("routine").is_empty());
    Ok(())
}

fn backfill() -> Result<()> {
    const HOUR: Duration = Duration::from_secs(3600);
    let mut scheduler = Scheduler::with_nodes(&["a", "a"])?;
    scheduler.submit("speech", training("first", 1)?.duration(2 * HOUR))?;
    scheduler.tick(Time::ZERO)?;

    scheduler.submit("vision", training("large", 2)?.duration(HOUR).hold(true))?;
    scheduler.submit("speech", training("long", 1)?.duration(5 * HOUR))?;
    scheduler.submit("speech", training("short", 1)?.duration(HOUR))?;
    scheduler.tick(Time::ZERO)?;
    // Only the job that will be out of the way in time has started.
    assert_eq!(scheduler.nodes_of("short").len(), 1);
    assert!(scheduler.nodes_of("long").is_empty());

    let (vision, role) = scheduler.team("vision")?;
    let allocator = &scheduler.allocator;
    let why = allocator.explain_request(vision, &role, "large", Time::ZERO)?;
    assert_eq!(why.reason(), Reason::NothingFree);
    assert_eq!(why.expected_start(), Some(Time::ZERO + 2 * HOUR));

    // Tell the time before a release, so that the run is measured right.
    scheduler.allocator.advance(Time::ZERO + HOUR);
    scheduler.finish("speech", "short")?;
    scheduler.allocator.advance(Time::ZERO + 2 * HOUR);
    scheduler.finish("speech", "first")?;
    scheduler.tick(Time::ZERO + 2 * HOUR)?;
    assert_eq!(scheduler.nodes_of("large"), ["a-0", "a-1"]);
    Ok(())
}

impl Scheduler {
    /// Stops what `reclaim` advises, and returns the jobs that have lost a task.
    fn preempt(&mut self, now: Time) -> Result<Vec<Key>> {
        let mut stopped = Vec::new();
        for advice in self.allocator.reclaim(now) {
            self.allocator.commit(&advice, now)?;
            for victim in advice.victims() {
                // A real scheduler signals the task here, and releases it once it has exited.
                self.allocator.release(victim.id())?;
                self.forget(victim);
                stopped.push(victim.key().clone());
            }
        }
        Ok(stopped)
    }

    fn forget(&mut self, task: &TaskRef) {
        if let Some(tasks) = self.running.get_mut(task.key()) {
            tasks.retain(|&id| id != task.id());
            if tasks.is_empty() {
                self.running.remove(task.key());
            }
        }
    }
}

fn preemption() -> Result<()> {
    let mut scheduler = Scheduler::with_nodes(&["a", "a"])?;
    let lent = Quota::new().guarantees("gpus:8".parse()?).lend(true);
    scheduler.allocator.set_quota(&"vision".parse()?, lent)?;
    scheduler.submit("speech", training("vital", 1)?.priority(1))?;
    scheduler.submit("speech", training("spare", 1)?)?;
    scheduler.tick(Time::ZERO)?;

    scheduler.submit("vision", training("ours", 1)?)?;
    scheduler.tick(Time::ZERO)?;
    assert_eq!(scheduler.preempt(Time::ZERO)?, ["spare".into()]);

    // The allocator has forgotten the victim, so ask again if it is to run later.
    scheduler.submit("speech", training("spare", 1)?)?;
    scheduler.tick(Time::ZERO)?;
    assert_eq!(scheduler.nodes_of("ours").len(), 1);
    assert!(scheduler.nodes_of("spare").is_empty());
    Ok(())
}

impl Scheduler {
    fn restore(saved: &[u8]) -> Result<Self> {
        let allocator = Allocator::restore(saved)?;
        let mut running = HashMap::<_, Vec<_>>::new();
        for task in allocator.tasks() {
            let job = task.key().clone();
            running.entry(job).or_default().push(task.id());
        }
        Ok(Self { allocator, running })
    }
}

fn restart() -> Result<()> {
    let mut scheduler = Scheduler::with_nodes(&["a"])?;
    scheduler.submit("vision", training("runs", 1)?)?;
    scheduler.submit("vision", training("waits", 1)?)?;
    scheduler.tick(Time::ZERO)?;
    let saved = scheduler.allocator.save();

    let mut scheduler = Scheduler::restore(&saved)?;
    scheduler.finish("vision", "runs")?;
    scheduler.tick(Time::from_secs(60))?;
    assert_eq!(scheduler.nodes_of("waits"), ["a-0"]);
    Ok(())
}

use offerwheel_leakcheck::{Alloc, Step, StepResult, assert_no_leaks};

#[global_allocator]
static HEAP: Alloc = Alloc;

impl offerwheel_leakcheck::Scheduler for Scheduler {
    fn allocator(&self) -> &Allocator {
        &self.allocator
    }

    fn step(&mut self, step: &Step) -> StepResult {
        let mut lost = Vec::new();
        match step {
            Step::AgentJoins(node) => {
                let node = Agent::new(&node.name, node.resources.clone());
                self.allocator.add_agent(node)?;
            }
            Step::AgentLeaves(name) => {
                let node = self.allocator.find_agent(name).ok_or("no such node")?;
                lost = self.allocator.remove_agent(node)?;
            }
            Step::FrameworkLeaves(name) => {
                let (framework, _) = self.team(name)?;
                lost = self.allocator.remove_framework(framework)?;
            }
            Step::JobArrives(job) => {
                let request = Request::new(&job.name, job.resources.clone(), job.count);
                self.submit(&job.team.name, request)?;
            }
            Step::JobEnds(job) => self.finish(&job.team.name, &job.name)?,
            Step::TimePasses(now) => {
                self.tick(*now)?;
                self.preempt(*now)?;
            }
            _ => {}
        }
        // Leave this line out, and the check fails.
        lost.iter().for_each(|task| self.forget(task));
        Ok(())
    }
}

fn main() -> Result<()> {
    first_placement()?;
    teams()?;
    racks()?;
    backfill()?;
    preemption()?;
    restart()?;
    assert_no_leaks(Scheduler::default);
    println!("Each job landed where it should, and no leak was found.");
    Ok(())
}

#[test]
fn each_step_goes_as_the_tutorial_says() -> Result<()> {
    main()
}
