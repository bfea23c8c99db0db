//! What each command does to the allocator.

use super::{Session, advice, agents, reports};
use crate::command::call::{AgentCommand, Command, FrameworkCommand, NewAgent};
use crate::command::reply::{Reply, Report};
use crate::command::task::ArrivingTask;
use crate::value::bail;
use crate::{Agent, Allocator, Result, RunningTask, TaskRef, Time};

impl Session {
    pub(super) fn apply(&mut self, command: &Command, now: Time) -> Result<Reply> {
        let allocator = &mut self.allocator;
        match command {
            Command::Begin { first_offer } => return self.begin(*first_offer, None),
            Command::BeginOldRecording => bail!(
                InvalidCall,
                "this recording is from offerwheel 0.1, and holds no outcomes; play it with `offerwheel replay`, built with the feature `upgrade`"
            ),
            Command::Configure(settings) => {
                let mut config = settings.over(allocator.config().clone());
                if let Some(timeout) = self.default_offer_timeout {
                    config = config.or_offer_timeout(timeout);
                }
                allocator.configure(config)?;
            }
            Command::Config => {
                return Ok(Reply::report(Report::Config(allocator.config().clone())));
            }
            Command::Recover(recovery) => allocator.recover(*recovery, now)?,
            Command::AddAgent(new) => self.add_agent(new, now)?,
            Command::AddTask { agent, task } => self.add_task(agent, task, now)?,
            Command::Agent(name, command) => self.on_agent(name, command)?,
            Command::AddFramework { name, spec } => self.frameworks.add(allocator, name, spec)?,
            Command::Framework(name, command) => return self.on_framework(name, command, now),
            Command::SetWeight(role, weight) => allocator.set_weight(role, *weight)?,
            Command::SetQuota(role, quota) => allocator.set_quota(role, quota.clone())?,
            Command::SetPolicy(policy) => allocator.set_policy(policy.clone())?,
            Command::SetPool(pool) => allocator.set_pool(pool.clone())?,
            Command::Pool => {
                return Ok(Reply::report(Report::Pool {
                    size: allocator.pool().clone(),
                    used: allocator.pool_used(),
                }));
            }
            Command::Allocate => {
                allocator.allocate(now);
                return Ok(Reply::cycle(
                    self.offers.take_cycle(allocator, None).notices,
                ));
            }
            Command::Decline { offer, refuse } => {
                let refuse = refuse.unwrap_or(allocator.default_refusal());
                self.offers
                    .answer(*offer, |id| allocator.decline(id, refuse, now))?;
            }
            Command::Accept(acceptance) => {
                self.accept(acceptance, now)?;
                return Ok(Reply::devices(self.devices_laid_by(command)));
            }
            Command::AcceptAll(acceptances) => {
                self.accept_all(acceptances, now)?;
                return Ok(Reply::devices(self.devices_laid_by(command)));
            }
            Command::Launch(offers) => return self.launch(offers, now).map(Reply::launched),
            Command::Release(name) => {
                let ended = allocator.release(self.tasks.find(name)?)?;
                self.forget(&[ended])?;
            }
            Command::Resize(name, resources) => {
                allocator.resize(self.tasks.find(name)?, resources.clone())?;
                return Ok(Reply::devices(self.devices_laid_by(command)));
            }
            Command::SetEnding(name, ending) => {
                allocator.set_ending(self.tasks.find(name)?, *ending)?;
            }
            Command::SetDuration(name, duration) => {
                allocator.set_duration(self.tasks.find(name)?, *duration)?;
            }
            Command::SetPastUse(role, past_use) => {
                allocator.set_past_use(role, past_use.clone())?;
            }
            Command::PastUse => return Ok(reports::past_use(allocator, now)),
            Command::Reclaim { commit: false } => return Ok(advice::reclaim(allocator, now)),
            Command::Reclaim { commit: true } => return Ok(advice::commit_all(allocator, now)),

            Command::Maintenance { agent } => {
                let agent = agent.as_ref().map(|name| agents::find(allocator, name));
                return Ok(reports::maintenance(allocator, agent.transpose()?, |_| {
                    true
                }));
            }
            Command::List(query) => return self.list(query, None, now),
            Command::Stats => return Ok(Reply::report(Report::Stats(allocator.stats()))),
        }
        Ok(Reply::DONE)
    }

    fn add_agent(&mut self, new: &NewAgent, now: Time) -> Result<()> {
        agents::check_unused(&self.allocator, &new.name)?;
        let agent = new.agent.clone();
        let id = self.admit(&new.tasks, now, |allocator, running| {
            allocator.add_agent(running.into_iter().fold(agent, Agent::task))
        })?;
        self.agents.insert(id, new.digest);
        for task in self
            .allocator
            .agent(id)
            .iter()
            .flat_map(|agent| agent.tasks())
        {
            self.tasks.insert(task.key().clone(), task.id());
        }
        Ok(())
    }

    fn add_task(&mut self, agent: &str, arriving: &ArrivingTask, now: Time) -> Result<()> {
        let agent = agents::find(&self.allocator, agent)?;
        let id = self.admit(
            std::slice::from_ref(arriving),
            now,
            |allocator, mut running| allocator.add_task(agent, running.remove(0)),
        )?;
        self.tasks.insert(arriving.task.name.clone(), id);
        Ok(())
    }

    /// Lets `add` bring in running tasks, with placeholders for their frameworks where needed.
    fn admit<T>(
        &mut self,
        tasks: &[ArrivingTask],
        now: Time,
        add: impl FnOnce(&mut Allocator, Vec<RunningTask>) -> Result<T>,
    ) -> Result<T> {
        self.tasks
            .check_unused(tasks.iter().map(|arriving| &arriving.task.name))?;
        let names = tasks.iter().map(|arriving| arriving.framework.as_str());
        self.frameworks
            .with_owners(&mut self.allocator, names, |allocator, owners| {
                let running = tasks.iter().zip(owners).map(|(arriving, owner)| {
                    RunningTask::new(*owner, arriving.role.clone(), arriving.task.to_task())
                        .started(arriving.started.unwrap_or(now))
                });
                add(allocator, running.collect())
            })
    }

    fn on_agent(&mut self, name: &str, command: &AgentCommand) -> Result<()> {
        let allocator = &mut self.allocator;
        let id = agents::find(allocator, name)?;
        match command {
            AgentCommand::Update(update) => self.agents.update(allocator, id, update),
            AgentCommand::Remove => {
                let ended = self.agents.remove(allocator, id)?;
                self.offers.note_rescinds(allocator, Some(name));
                self.forget(&ended)
            }
            AgentCommand::Activate => allocator.activate_agent(id),
            AgentCommand::Deactivate => allocator.deactivate_agent(id),
            AgentCommand::Operate(operations) => allocator.operate(id, operations),
            AgentCommand::SetMaintenance(window) => allocator.set_maintenance(id, *window),
            AgentCommand::ClearMaintenance => allocator.clear_maintenance(id),
        }
    }

    fn on_framework(&mut self, name: &str, command: &FrameworkCommand, now: Time) -> Result<Reply> {
        let allocator = &mut self.allocator;
        let id = match (command, allocator.find_framework(name)) {
            // This is the one call that a placeholder takes. It is for a framework that is not
            // coming back.
            (FrameworkCommand::Remove, Some(id)) => id,
            _ => self.frameworks.find(allocator, name)?,
        };
        match command {
            FrameworkCommand::Update(spec) => self.frameworks.update(allocator, id, spec)?,
            FrameworkCommand::Remove => {
                let ended = self.frameworks.remove(allocator, id)?;
                self.forget(&ended)?;
            }
            FrameworkCommand::Activate => allocator.activate_framework(id)?,
            FrameworkCommand::Deactivate => allocator.deactivate_framework(id)?,
            FrameworkCommand::Suppress(None) => allocator.suppress(id)?,
            FrameworkCommand::Suppress(Some(roles)) => allocator.suppress_roles(id, roles)?,
            FrameworkCommand::Revive(None) => allocator.revive(id)?,
            FrameworkCommand::Revive(Some(roles)) => allocator.revive_roles(id, roles)?,
            FrameworkCommand::Request(role, request) => {
                allocator.request(id, role, request.clone())?;
            }
            FrameworkCommand::AnswerInverseOffer {
                agent,
                answer,
                refuse,
            } => {
                let agent = agents::find(allocator, agent)?;
                let refuse = refuse.unwrap_or(allocator.default_refusal());
                allocator.answer_inverse_offer(agent, id, *answer, refuse, now)?;
            }
            FrameworkCommand::Explain { role, subject } => {
                return reports::explain(allocator, id, role, subject, now);
            }
            FrameworkCommand::Commit {
                role,
                request,
                victims,
            } => {
                return advice::commit(allocator, (id, role, request), victims.as_ref(), now);
            }
        }
        Ok(Reply::DONE)
    }

    /// Frees the names of tasks that have ended, and the placeholders that they leave empty.
    fn forget(&mut self, ended: &[TaskRef]) -> Result<()> {
        ended.iter().try_for_each(|task| {
            self.tasks.remove(task.key());
            self.frameworks
                .lose_task(&mut self.allocator, task.framework())
        })
    }
}
