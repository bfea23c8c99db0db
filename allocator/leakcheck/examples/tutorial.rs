//! The scheduler of `docs/tutorial.md`. A test holds that page's samples to this file.
//!
//! Run it with `cargo run -p offerwheel-leakcheck --example tutorial`.

use std::collections::BTreeMap;

use offerwheel::{
    Agent, Allocator, Event, Framework, FrameworkId, Key, Policy, Request, Result, Role, TaskId,
    Time,
};

#[derive(Default)]
struct Scheduler {
    allocator: Allocator,
    /// The job of each running task. A real scheduler keeps its process here too.
    running: BTreeMap<TaskId, Key>,
}

impl Scheduler {
    /// A cluster with one node of eight gpus for each item of `racks`.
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
        let mut offers = Vec::new();
        while let Some(event) = self.allocator.poll_event() {
            let Event::Offer(offer) = event else { continue };
            offers.push(offer.id());
        }
        for task in self.allocator.launch(offers, now)? {
            // A real scheduler starts it here, on `task.agent()` with `task.devices().get("gpus")`.
            self.running.insert(task.id(), task.request().clone());
        }
        Ok(())
    }

    /// Ends a job, whether it runs or waits.
    fn finish(&mut self, team: &str, job: &str) -> Result<()> {
        let (framework, role) = self.team(team)?;
        self.allocator.withdraw(framework, &role, job)?;
        for task in self.tasks_of(job) {
            self.running.remove(&task);
            self.allocator.release(task)?;
        }
        Ok(())
    }

    fn tasks_of(&self, job: &str) -> Vec<TaskId> {
        let tasks = self.running.iter().filter(|(_, of)| **of == job.into());
        tasks.map(|(&task, _)| task).collect()
    }

    /// The node and the gpus of each of a job's tasks.
    fn places_of(&self, job: &str) -> Vec<String> {
        let place = |id| {
            let task = self.allocator.task(id)?;
            let node = self.allocator.agent(task.agent())?;
            Some(format!("{} {}", node.name(), task.devices()))
        };
        self.tasks_of(job).into_iter().filter_map(place).collect()
    }
}

fn fractions() -> Result<()> {
    let mut scheduler = Scheduler::with_nodes(&["a"])?;
    scheduler.submit("speech", Request::new("chat", "gpus:0.5".parse()?, 2))?;
    scheduler.submit("speech", Request::new("eval", "gpus:4".parse()?, 2))?;
    scheduler.tick(Time::ZERO)?;
    assert_eq!(scheduler.places_of("chat"), ["a-0 gpus:{0}"; 2]);
    // Only one of these fits. The other starts when there is room.
    assert_eq!(scheduler.places_of("eval"), ["a-0 gpus:{1,2,3,4}"]);
    Ok(())
}

fn training(job: &str, nodes: u64) -> Result<Request> {
    let workers = Request::new(job, "gpus:8".parse()?, nodes);
    Ok(workers.gang(true).within("rack"))
}

fn racks() -> Result<()> {
    let mut scheduler = Scheduler::with_nodes(&["a", "b", "b"])?;
    scheduler.submit("vision", training("routine", 2)?)?;
    scheduler.submit("vision", training("urgent", 2)?.priority(9))?;
    scheduler.tick(Time::ZERO)?;
    let places = scheduler.places_of("urgent");
    assert!(places[0].starts_with("b-") && places[1].starts_with("b-"));
    assert!(scheduler.tasks_of("routine").is_empty());
    Ok(())
}

impl Scheduler {
    /// Stops the tasks that `reclaim` names, and returns the job of each.
    fn preempt(&mut self, now: Time) -> Result<Vec<Key>> {
        let mut stopped = Vec::new();
        for advice in self.allocator.reclaim(now) {
            self.allocator.commit(&advice, now)?;
            for victim in advice.victims() {
                // A real scheduler signals the task here, and releases it once it has exited.
                self.allocator.release(victim.id())?;
                stopped.extend(self.running.remove(&victim.id()));
            }
        }
        Ok(stopped)
    }
}

fn preemption() -> Result<()> {
    let mut scheduler = Scheduler::with_nodes(&["a", "a"])?;
    let policy = Policy::new().tier("prod".parse()?, 1);
    scheduler.allocator.set_policy(policy)?;
    scheduler.submit("vision", training("sweep", 2)?)?;
    scheduler.tick(Time::ZERO)?;

    scheduler.submit("prod", training("serve", 1)?)?;
    scheduler.tick(Time::ZERO)?;
    // A gang is preempted whole. Submit it again once its last task is released.
    assert_eq!(scheduler.preempt(Time::ZERO)?, vec!["sweep".into(); 2]);
    scheduler.submit("vision", training("sweep", 2)?)?;
    scheduler.tick(Time::ZERO)?;
    assert_eq!(scheduler.tasks_of("serve").len(), 1);

    scheduler.finish("prod", "serve")?;
    scheduler.tick(Time::ZERO)?;
    assert_eq!(scheduler.tasks_of("sweep").len(), 2);
    Ok(())
}

fn restore(saved: &[u8]) -> Result<Scheduler> {
    let allocator = Allocator::restore(saved)?;
    let running = allocator.tasks();
    let running = running.filter_map(|task| Some((task.id(), task.request()?.clone())));
    let running = running.collect();
    Ok(Scheduler { allocator, running })
}

fn restart() -> Result<()> {
    let mut scheduler = Scheduler::with_nodes(&["a"])?;
    scheduler.submit("vision", training("runs", 1)?)?;
    scheduler.submit("vision", training("waits", 1)?)?;
    scheduler.tick(Time::ZERO)?;

    let mut scheduler = restore(&scheduler.allocator.save())?;
    scheduler.finish("vision", "runs")?;
    scheduler.tick(Time::from_secs(60))?;
    assert_eq!(scheduler.tasks_of("waits").len(), 1);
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
        // Leave this loop out, and the check fails.
        for task in lost {
            self.running.remove(&task.id());
        }
        Ok(())
    }
}

fn main() -> Result<()> {
    fractions()?;
    racks()?;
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
