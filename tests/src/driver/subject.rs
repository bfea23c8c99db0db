//! The real allocator, behind the model's way of calling.

use std::collections::BTreeMap;

use offerwheel::{
    Agent, AgentId, AgentUpdate, Allocator, FrameworkId, LaunchedTask, Offer, OfferId, RunningTask,
    TaskId, Time,
};

use super::builders::{self, with};
use crate::call::{Call, OfferName, RunningSpec, Settings};
use crate::items::GPUS;
use crate::task_keys::{number_of, task_number};

/// An allocator with every id that it ever gave out, so that a name which is gone stands for a
/// stale id.
pub(crate) struct Subject {
    pub(crate) allocator: Allocator,
    pub(super) agents: BTreeMap<AgentId, String>,
    pub(super) frameworks: BTreeMap<FrameworkId, String>,
    pub(super) offers: BTreeMap<OfferId, Offer>,
    pub(super) tasks: BTreeMap<TaskId, u64>,
    /// What the last launch gave.
    pub(super) launched: Vec<LaunchedTask>,
    pub(super) last_cycle: Time,
}

impl Subject {
    pub(crate) fn new(settings: &Settings) -> Self {
        Self {
            allocator: Allocator::new(builders::config(settings)),
            agents: BTreeMap::new(),
            frameworks: BTreeMap::new(),
            offers: BTreeMap::new(),
            tasks: BTreeMap::new(),
            launched: Vec::new(),
            last_cycle: Time::ZERO,
        }
    }

    /// Makes the call, unless it names something that never had an id.
    pub(crate) fn apply(&mut self, call: &Call, now: Time) -> Option<offerwheel::Result<()>> {
        let result = self.call(call, now)?;
        let allocator = &self.allocator;
        self.agents
            .extend(allocator.agents().map(|a| (a.id(), a.name().to_owned())));
        self.frameworks.extend(
            allocator
                .frameworks()
                .map(|f| (f.id(), f.name().to_owned())),
        );
        self.offers
            .extend(allocator.offers().map(|offer| (offer.id(), offer)));
        self.tasks.extend(
            allocator
                .tasks()
                .map(|task| (task.id(), task_number(&task))),
        );
        Some(result)
    }

    /// Keeps only the ids of what is live.
    pub(crate) fn forget_ended(&mut self) {
        let allocator = &self.allocator;
        self.agents.retain(|id, _| allocator.agent(*id).is_some());
        self.frameworks
            .retain(|id, _| allocator.framework(*id).is_some());
        self.offers.retain(|id, _| allocator.offer(*id).is_some());
        self.tasks.retain(|id, _| allocator.task(*id).is_some());
        self.launched = Vec::new();
    }

    /// The numbers of the tasks of the last launch, once it has been checked that it told the truth
    /// about each.
    pub(super) fn launched_keys(&self) -> Result<Vec<u64>, String> {
        let check = |told: &LaunchedTask| {
            let mut named = self.allocator.tasks().filter(|it| it.key() == told.key());
            let is_true = named.next().is_some_and(|task| {
                (task.id(), task.agent(), task.resources())
                    == (told.id(), told.agent(), told.resources())
                    && (task.request(), task.part()) == (Some(told.request()), told.part())
                    && task.devices() == *told.devices()
                    && self.offers[&told.offer()].agent() == task.agent()
            });
            match is_true && named.next().is_none() {
                true => Ok(number_of(told.id(), told.key())),
                false => Err(format!(
                    "a launch tells of {told:?}, but not just that runs"
                )),
            }
        };
        self.launched.iter().map(check).collect()
    }

    pub(super) fn agent(&self, name: &str) -> Option<AgentId> {
        newest(&self.agents, |known| known == name)
    }

    pub(super) fn framework(&self, name: &str) -> Option<FrameworkId> {
        newest(&self.frameworks, |known| known == name)
    }

    fn call(&mut self, call: &Call, now: Time) -> Option<offerwheel::Result<()>> {
        Some(match call {
            Call::Configure(settings) => self.allocator.configure(builders::config(settings)),
            Call::AddAgent(spec) => {
                let agent = Agent::new(spec.name.clone(), spec.resources.clone());
                let agent = agent
                    .attributes(spec.attributes.clone())
                    .taints(&spec.taints)
                    .overcommitted(spec.overcommitted);
                let agent = with(agent, spec.devices.as_ref(), |agent, list| {
                    agent.devices(GPUS, list.iter().map(builders::device))
                });
                let mut agent = with(agent, spec.region.clone(), Agent::region);
                for running in &spec.tasks {
                    agent = agent.task(self.running(running)?);
                }
                self.allocator.add_agent(agent).map(drop)
            }
            Call::UpdateAgent {
                agent,
                resources,
                attributes,
                taints,
                devices,
            } => {
                let update = with(
                    AgentUpdate::new(),
                    resources.clone(),
                    AgentUpdate::resources,
                );
                let update = with(update, attributes.clone(), AgentUpdate::attributes);
                let update = with(update, taints.as_ref(), AgentUpdate::taints);
                let update = with(update, devices.as_ref(), |update, list| {
                    update.devices(GPUS, list.iter().map(builders::device))
                });
                self.allocator.update_agent(self.agent(agent)?, update)
            }
            Call::RemoveAgent(agent) => self.allocator.remove_agent(self.agent(agent)?).map(drop),
            Call::ActivateAgent(agent) => self.allocator.activate_agent(self.agent(agent)?),
            Call::DeactivateAgent(agent) => self.allocator.deactivate_agent(self.agent(agent)?),
            Call::Operate(agent, list) => self.allocator.operate(self.agent(agent)?, list),
            Call::AddTask(agent, running) => self
                .allocator
                .add_task(self.agent(agent)?, self.running(running)?)
                .map(drop),
            Call::AddFramework(spec) => self
                .allocator
                .add_framework(builders::framework(spec))
                .map(drop),
            Call::UpdateFramework(spec) => {
                let id = self.framework(&spec.name)?;
                self.allocator
                    .update_framework(id, builders::framework(spec))
            }
            Call::RemoveFramework(name) => self
                .allocator
                .remove_framework(self.framework(name)?)
                .map(drop),
            Call::ActivateFramework(name) => {
                self.allocator.activate_framework(self.framework(name)?)
            }
            Call::DeactivateFramework(name) => {
                self.allocator.deactivate_framework(self.framework(name)?)
            }
            Call::Suppress(name, None) => self.allocator.suppress(self.framework(name)?),
            Call::Suppress(name, Some(roles)) => {
                self.allocator.suppress_roles(self.framework(name)?, roles)
            }
            Call::Revive(name, None) => self.allocator.revive(self.framework(name)?),
            Call::Revive(name, Some(roles)) => {
                self.allocator.revive_roles(self.framework(name)?, roles)
            }
            Call::SetWeight(role, weight) => self.allocator.set_weight(role, *weight),
            Call::SetQuota(role, spec) => self.allocator.set_quota(role, builders::quota(spec)),
            Call::SetPolicy {
                weights,
                quotas,
                tiers,
            } => self
                .allocator
                .set_policy(builders::policy(weights, quotas, tiers)),
            Call::SetPool(amounts) => self.allocator.set_pool(amounts.clone()),
            Call::Request(member, spec) => {
                let id = self.framework(&member.framework)?;
                self.allocator
                    .request(id, &member.role, builders::request(spec))
            }
            Call::Allocate => {
                self.allocator.allocate(now);
                self.last_cycle = self.allocator.now();
                Ok(())
            }
            Call::Decline(offer, refuse) => {
                self.allocator.decline(self.offer(offer)?, *refuse, now)
            }
            Call::Accept(spec) => self
                .allocator
                .accept(self.offer(&spec.offer)?, builders::accept(spec), now)
                .map(drop),
            Call::AcceptAll(specs) => {
                let accepts: Option<Vec<_>> = (specs.iter())
                    .map(|spec| Some((self.offer(&spec.offer)?, builders::accept(spec))))
                    .collect();
                self.allocator.accept_all(accepts?, now).map(drop)
            }
            Call::Launch(names) => {
                let offers = Option::<Vec<_>>::from_iter(names.iter().map(|it| self.offer(it)));
                let result = self.allocator.launch(offers?, now);
                self.launched = result.clone().unwrap_or_default();
                result.map(drop)
            }
            Call::Release(key) => self
                .allocator
                .release(newest(&self.tasks, |known| known == key)?)
                .map(drop),
            Call::Resize(key, resources) => {
                let task = newest(&self.tasks, |known| known == key)?;
                self.allocator.resize(task, resources.clone())
            }
            Call::SetEnding(key, ending) => {
                let task = newest(&self.tasks, |known| known == key)?;
                self.allocator.set_ending(task, *ending)
            }
            Call::SetDuration(key, duration) => {
                let task = newest(&self.tasks, |known| known == key)?;
                self.allocator.set_duration(task, *duration)
            }
            Call::Advance => {
                self.allocator.advance(now);
                Ok(())
            }
            Call::SetPastUse(role, amounts) => self.allocator.set_past_use(role, amounts.clone()),
            Call::SetMaintenance(agent, window) => {
                self.allocator.set_maintenance(self.agent(agent)?, *window)
            }
            Call::ClearMaintenance(agent) => self.allocator.clear_maintenance(self.agent(agent)?),
            Call::AnswerInverseOffer {
                agent,
                framework,
                answer,
                refuse,
            } => {
                let agent = self.agent(agent)?;
                let framework = self.framework(framework)?;
                self.allocator
                    .answer_inverse_offer(agent, framework, *answer, *refuse, now)
            }
            Call::Recover {
                expected,
                fraction,
                timeout,
            } => {
                let recovery = offerwheel::Recovery::new(*expected);
                self.allocator
                    .recover(recovery.fraction(*fraction).timeout(*timeout), now)
            }
        })
    }

    /// The outstanding offer of that name, or else the latest offer that has ended.
    fn offer(&self, name: &OfferName) -> Option<OfferId> {
        let is_live = |offer: &Offer| self.allocator.offer(offer.id()).is_some();
        let mut alike = self.offers.values().filter(|offer| {
            is_live(offer)
                && self.agents[&offer.agent()] == name.agent
                && self.member(offer.framework(), offer.role()) == name.member
        });
        alike
            .nth(name.older)
            .map(Offer::id)
            .or_else(|| newest(&self.offers, |o| !is_live(o)))
    }

    fn running(&self, spec: &RunningSpec) -> Option<RunningTask> {
        let framework = self.framework(&spec.member.framework)?;
        let task = RunningTask::new(
            framework,
            spec.member.role.clone(),
            builders::task(&spec.task),
        );
        Some(with(task, spec.started, RunningTask::started))
    }
}

fn newest<Id: Copy, T>(known: &BTreeMap<Id, T>, which: impl Fn(&T) -> bool) -> Option<Id> {
    known
        .iter()
        .rev()
        .find(|(_, value)| which(value))
        .map(|(id, _)| *id)
}
