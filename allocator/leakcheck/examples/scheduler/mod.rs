//! A small scheduler on plain offers. It pools the offers of one cycle, and answers them in the next.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use offerwheel::{
    Accept, Agent, AgentUpdate, Allocator, Event, Framework, FrameworkId, Offer, OfferId, TaskId,
    TaskRef, Time,
};
use offerwheel_leakcheck::{Job, Scheduler, Step, StepResult};

/// With `FORGETS`, it does not drop an offer that has been rescinded.
#[derive(Default)]
pub(crate) struct Batch<const FORGETS: bool> {
    allocator: Allocator,
    offers: HashMap<OfferId, Offer>,
    waiting: Vec<(FrameworkId, Job)>,
    running: BTreeMap<String, TaskId>,
}

impl<const FORGETS: bool> Batch<FORGETS> {
    fn tick(&mut self, now: Time) -> offerwheel::Result<()> {
        for offer in Vec::from_iter(self.allocator.offers()) {
            if let Some(offer) = self.offers.remove(&offer.id()) {
                self.answer(&offer, now)?;
            }
        }
        self.allocator.allocate(now);
        while let Some(event) = self.allocator.poll_event() {
            match event {
                Event::Offer(offer) => self.remember_offer(offer),
                Event::Rescind(rescind) if !FORGETS => drop(self.offers.remove(&rescind.offer())),
                _ => {}
            }
        }
        Ok(())
    }

    fn remember_offer(&mut self, offer: Offer) {
        self.offers.insert(offer.id(), offer);
    }

    /// Launches the framework's oldest job that fits, as one task.
    fn answer(&mut self, offer: &Offer, now: Time) -> offerwheel::Result<()> {
        let fits = |(owner, job): &(_, Job)| {
            *owner == offer.framework() && offer.resources().contains(&job.resources)
        };
        let Some(at) = self.waiting.iter().position(fits) else {
            return self
                .allocator
                .decline(offer.id(), Duration::from_secs(5), now);
        };
        let (_, job) = self.waiting.remove(at);
        let accept = Accept::new().task(&job.name, job.resources);
        let launched = self.allocator.accept(offer.id(), accept, now)?;
        self.running.insert(job.name, launched.tasks()[0]);
        Ok(())
    }

    fn forget_tasks(&mut self, lost: &[TaskRef]) {
        for name in lost.iter().filter_map(|task| task.key().as_text()) {
            self.running.remove(name);
        }
    }
}

impl<const FORGETS: bool> Scheduler for Batch<FORGETS> {
    fn allocator(&self) -> &Allocator {
        &self.allocator
    }

    fn step(&mut self, step: &Step) -> StepResult {
        let allocator = &mut self.allocator;
        match step {
            Step::AgentJoins(agent) => {
                allocator.add_agent(Agent::new(&agent.name, agent.resources.clone()))?;
            }
            Step::AgentChanges(agent) => {
                let id = allocator.find_agent(&agent.name).ok_or("no such agent")?;
                allocator
                    .update_agent(id, AgentUpdate::new().resources(agent.resources.clone()))?;
            }
            Step::AgentLeaves(name) => {
                let id = allocator.find_agent(name).ok_or("no such agent")?;
                let lost = allocator.remove_agent(id)?;
                self.forget_tasks(&lost);
            }
            Step::FrameworkJoins(team) => {
                allocator.add_framework(Framework::new(&team.name).role(team.role.clone()))?;
            }
            Step::FrameworkLeaves(name) => {
                let id = allocator.find_framework(name).ok_or("no such framework")?;
                let lost = allocator.remove_framework(id)?;
                self.forget_tasks(&lost);
                self.waiting.retain(|(owner, _)| *owner != id);
            }
            Step::JobArrives(job) => {
                let owner = allocator
                    .find_framework(&job.team.name)
                    .ok_or("no such framework")?;
                allocator.revive(owner)?;
                self.waiting.push((owner, job.clone()));
            }
            Step::JobEnds(job) => match self.running.remove(&job.name) {
                Some(task) => drop(allocator.release(task)?),
                None => self.waiting.retain(|(_, waiting)| waiting.name != job.name),
            },
            Step::TimePasses(now) => self.tick(*now)?,
            _ => {}
        }
        Ok(())
    }
}
