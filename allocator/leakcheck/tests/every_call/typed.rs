//! Each step as calls of the Rust API.

use std::time::Duration;
use std::{mem, slice};

use offerwheel::{
    Accept, Agent, AgentId, AgentUpdate, Allocator, Answer, Attributes, Capability, Config,
    Constraint, Constraints, Error, ErrorKind, Event, Framework, FrameworkId, Metrics, Offer,
    OfferId, Operation, Part, Policy, Quota, ReclaimReason, Recovery, Request, Result, RunningTask,
    Spread, Subscription, Task, TaskView, Time, Window,
};
use offerwheel_leakcheck::{Cue, Machine, Scheduler, Step, StepResult, Team};

use crate::own::{Domain, Own, Test};
use crate::setup::{
    HALF_LIFE, HOLD_TIMEOUT, MAX_HOLDS, MIN_RUNTIME, OFFER_TIMEOUT, RECOVERY_TIMEOUT, Setup,
};
use crate::values::{self, LONG, SHORT, SMALL_TASK};

pub(crate) struct Typed {
    allocator: Allocator,
    metrics: Metrics,
    now: Time,
    /// In the order in which a session numbers them.
    offers: Vec<Offer>,
}

impl Scheduler<Own> for Typed {
    fn allocator(&self) -> &Allocator {
        &self.allocator
    }

    fn step(&mut self, step: &Step<Own>) -> StepResult {
        match step {
            Step::AgentJoins(agent) => {
                let new = Agent::new(&agent.name, values::resources(agent).parse()?);
                self.allocator
                    .add_agent(new.attributes(values::attributes(agent)?))?;
            }
            Step::AgentChanges(agent) => self.restore_agent(agent)?,
            Step::AgentLeaves(name) => drop(self.allocator.remove_agent(self.agent(name)?)?),
            Step::FrameworkJoins(team) => {
                let on_request = values::joins_on_request(&self.allocator);
                self.allocator
                    .add_framework(plain(team).on_request(on_request))?;
            }
            Step::FrameworkLeaves(name) => {
                drop(self.allocator.remove_framework(self.framework(name)?)?);
            }
            Step::JobArrives(job) => {
                let request = Request::new(&job.name, job.resources.clone(), job.count);
                self.request(&job.team, request)?;
            }
            Step::JobEnds(job) => {
                self.release(|task| values::is_in(&job.name, task))?;
                self.withdraw(&job.team, &job.name)?;
            }
            Step::TimePasses(now) => {
                self.now = *now;
                self.cycle();
            }
            Step::Own(own, cue) => self.own(*own, cue)?,
            _ => return Err("a kind of step that makes no call yet".into()),
        }
        Ok(())
    }
}

impl Typed {
    pub(crate) fn new(setup: Setup) -> Self {
        let mut config = Config::new()
            .fairness(setup.fairness)
            .avoid_unused(["gpus"])
            .offer_timeout(Duration::from_secs(OFFER_TIMEOUT))
            .hold_timeout(Duration::from_secs(HOLD_TIMEOUT));
        if let Some(order) = setup.backfill {
            config = config
                .backfill_order(order)
                .max_holds(MAX_HOLDS)
                .reclaim_for([ReclaimReason::Guarantee, ReclaimReason::Fairness])
                .min_runtime(Duration::from_secs(MIN_RUNTIME))
                .usage_half_life(Duration::from_secs(HALF_LIFE));
        }
        let mut allocator = Allocator::new(config);
        Self {
            metrics: allocator.metrics(),
            allocator,
            now: Time::ZERO,
            offers: Vec::new(),
        }
    }

    fn own(&mut self, own: Own, cue: &Cue) -> Result<()> {
        let (agent, team) = (self.agent(&cue.agent.name), self.framework(&cue.team.name));
        let (name, role, now) = (&cue.fresh_name, &cue.team.role, self.now);
        let [short, long] = [SHORT, LONG].map(Duration::from_secs);
        let allocator = &mut self.allocator;
        match own {
            Own::EquipAgent => {
                let (resources, attributes) = values::equipped(cue)?;
                allocator.update_agent(agent?, update(&resources, attributes)?)?;
            }
            Own::RestoreAgent => self.restore_agent(&cue.agent)?,
            Own::SetAgentActive(true) => allocator.activate_agent(agent?)?,
            Own::SetAgentActive(false) => allocator.deactivate_agent(agent?)?,
            Own::AgentReturns => {
                let new = Agent::new(name, format!("cpus:2;{name}:1").parse()?);
                allocator.add_agent(new.region(name).task(running(team?, cue)?))?;
            }
            Own::RemoveReturnedAgent => drop(self.allocator.remove_agent(self.agent(name)?)?),
            Own::Reserve => {
                let [reserve, create] = reserving(cue)?;
                let idle = Operation::Reserve(values::idle_reservation(cue).parse()?);
                allocator.operate(agent?, &[reserve, create, idle])?;
            }
            Own::Unreserve => {
                let (reservation, volume) = values::reservation_and_volume(cue);
                let destroy = Operation::DestroyVolume(volume.parse()?);
                allocator.operate(
                    agent?,
                    &[destroy, Operation::Unreserve(reservation.parse()?)],
                )?;
            }
            Own::Subscribe { on_request, test } => {
                let first = Subscription::new(role.clone()).constraints(constraints(test, cue)?);
                let second = Subscription::new(values::fresh_role(cue).parse()?)
                    .min_allocatable([format!("{name}:1").parse()?]);
                let framework = Framework::new(&cue.team.name).capability(Capability::Shared);
                let framework = framework.subscribe(first).subscribe(second);
                allocator.update_framework(team?, framework.on_request(on_request))?;
            }
            Own::RestoreFramework => allocator.update_framework(team?, plain(&cue.team))?,
            Own::SetFrameworkActive(true) => allocator.activate_framework(team?)?,
            Own::SetFrameworkActive(false) => allocator.deactivate_framework(team?)?,
            Own::Suppress { all_roles: true } => allocator.suppress(team?)?,
            Own::Suppress { all_roles: false } => {
                allocator.suppress_roles(team?, slice::from_ref(role))?;
            }
            Own::Revive { all_roles: true } => allocator.revive(team?)?,
            Own::Revive { all_roles: false } => {
                allocator.revive_roles(team?, slice::from_ref(role))?;
            }
            Own::SetWeight(weight) => {
                for role in values::roles(cue) {
                    allocator.set_weight(&role.parse()?, weight)?;
                }
            }
            Own::SetQuota { lend } => {
                let (guarantees, limits) = values::quota(cue);
                let quota = Quota::new()
                    .guarantees(guarantees.parse()?)
                    .limits(limits.parse()?);
                self.set_quota(cue, &quota.lend(lend))?;
            }
            Own::ClearQuota => self.set_quota(cue, &Quota::new())?,
            Own::Recover => {
                let timeout = Duration::from_secs(RECOVERY_TIMEOUT);
                allocator.recover(Recovery::new(3).timeout(timeout), now)?;
            }
            Own::Cycle => self.cycle(),
            Own::DeclineOffers { seconds } => {
                for offer in mem::take(&mut self.offers) {
                    allocator.decline(offer.id(), Duration::from_secs(seconds), now)?;
                }
            }
            Own::AcceptOffers { reserve } => {
                let place = (agent?, team?);
                for (number, offer) in mem::take(&mut self.offers).iter().enumerate() {
                    let task = small_task(offer, number, cue)?.group(values::group(cue));
                    let mut accept = Accept::new().launch(task);
                    if reserve && (offer.agent(), offer.framework()) == place {
                        accept = reserving(cue)?.into_iter().fold(accept, Accept::operation);
                    }
                    allocator.accept(offer.id(), accept, now)?;
                }
            }
            Own::Request { gang, hold, test } => {
                let request = Request::new(
                    name,
                    values::requested(test, cue).parse()?,
                    values::count(gang, hold),
                );
                self.request(
                    &cue.team,
                    request
                        .gang(gang)
                        .hold(hold)
                        .constraints(constraints(test, cue)?),
                )?;
            }
            Own::Withdraw => self.withdraw(&cue.team, name)?,
            Own::AddTask => drop(allocator.add_task(agent?, running(team?, cue)?)?),
            Own::Squat => {
                let squatter = allocator.add_framework(Framework::new(name))?;
                allocator.deactivate_framework(squatter)?;
                let task = Task::new(name, values::all_cpus(&cue.agent).parse()?);
                allocator.add_task(agent?, RunningTask::new(squatter, name.parse()?, task))?;
            }
            Own::AdoptSquatter => {
                let squatter = self.framework(name)?;
                let framework = Framework::new(name).role(name.parse()?);
                self.allocator.update_framework(squatter, framework)?;
                self.allocator.activate_framework(squatter)?;
            }
            Own::RemoveSquatter => drop(self.allocator.remove_framework(self.framework(name)?)?),
            Own::SetEnding(ending) => {
                for task in Vec::from_iter(allocator.tasks().map(|task| task.id())) {
                    allocator.set_ending(task, ending)?;
                }
            }
            Own::EndAllTasks => self.release(|_| true)?,
            Own::SetMaintenance => allocator.set_maintenance(agent?, Window::new(now))?,
            Own::ClearMaintenance => allocator.clear_maintenance(agent?)?,
            Own::AnswerInverseOffer { accept } => {
                let answer = if accept {
                    Answer::Accept
                } else {
                    Answer::Decline
                };
                allocator.answer_inverse_offer(
                    agent?,
                    team?,
                    answer,
                    Duration::from_secs(5),
                    now,
                )?;
            }
            Own::Reclaim { commit_all } => {
                let all = allocator.reclaim(now);
                for advice in all.iter().take(if commit_all { all.len() } else { 1 }) {
                    allocator.commit(advice, now)?;
                }
            }
            Own::Ask => {
                let team = team?;
                allocator.explain(team, role, agent?, now)?;
                allocator.explain_all(team, role, now)?;
                self.metrics.snapshot();
            }
            Own::Blunder => {
                let (team, fresh_role) = (team?, values::fresh_role(cue).parse()?);
                let task = Task::new(name, format!("{name}:1").parse()?);
                let task = RunningTask::new(team, name.parse()?, task);
                let clash = Agent::new(name, format!("{name}:1;ports:1").parse()?);
                let quota = Quota::new()
                    .guarantees(format!("{name}:2").parse()?)
                    .limits(format!("{name}:1").parse()?);
                let request = Request::new(name, SMALL_TASK.parse()?, 1);
                allocator.add_task(agent?, task).unwrap_err();
                allocator.add_agent(clash).unwrap_err();
                allocator
                    .add_framework(Framework::new(&cue.team.name).role(name.parse()?))
                    .unwrap_err();
                allocator.set_quota(&fresh_role, quota).unwrap_err();
                allocator.set_weight(&fresh_role, 0.0).unwrap_err();
                allocator.request(team, &fresh_role, request).unwrap_err();
            }
            Own::SetTainted(tainted) => {
                allocator
                    .update_agent(agent?, AgentUpdate::new().taints(tainted.then_some(name)))?;
            }
            Own::Tolerate => {
                let framework = plain(&cue.team).on_request(true).tolerates([name]);
                allocator.update_framework(team?, framework)?;
            }
            Own::DamagedAgentReturns => {
                let task = Task::new(name, format!("cpus:2;{name}:1").parse()?);
                let task = task
                    .request(name)
                    .part(name)
                    .priority(values::priority(cue));
                let new = Agent::new(name, SMALL_TASK.parse()?)
                    .taints([name])
                    .overcommitted(true);
                allocator.add_agent(new.task(RunningTask::new(team?, role.clone(), task)))?;
            }
            Own::RequestGang {
                parts,
                hold,
                domain,
                timed,
            } => {
                let mut request = gang(parts, hold, domain, cue)?;
                if timed {
                    request = request.duration(long);
                }
                self.request(&cue.team, request)?;
            }
            Own::AcceptAll | Own::Backfill => {
                let accepts = accepts(&mem::take(&mut self.offers), cue)?;
                allocator.accept_all(accepts, now)?;
            }
            Own::ExplainRequest => drop(allocator.explain_request(team?, role, name, now)?),
            Own::SetPolicy => {
                let (guarantees, limits) = values::quota(cue);
                let quota = Quota::new()
                    .guarantees(guarantees.parse()?)
                    .limits(limits.parse()?);
                let mut policy = Policy::new();
                for role in values::roles(cue) {
                    policy = policy
                        .weight(role.parse()?, 2.0)
                        .quota(role.parse()?, quota.clone());
                }
                allocator.set_policy(policy)?;
            }
            Own::ClearPolicy => allocator.set_policy(Policy::new())?,
            Own::BlunderHalfWay => {
                let limit = Quota::new().limits(format!("{name}:1").parse()?);
                let promise = Quota::new().guarantees(format!("{name}:2").parse()?);
                let policy = Policy::new()
                    .weight(name.parse()?, 2.0)
                    .quota(name.parse()?, limit)
                    .quota(values::fresh_role(cue).parse()?, promise);
                allocator.set_policy(policy).unwrap_err();
                let mut accepts = accepts(&self.offers, cue)?;
                if let Some((offer, last)) = accepts.pop() {
                    accepts.push((offer, last.task(name, format!("{name}-absent:1").parse()?)));
                    allocator.accept_all(accepts, now).unwrap_err();
                }
            }
            Own::AddTimedTask => {
                let task = Task::new(name, values::most_cpus(&cue.agent).parse()?).duration(long);
                allocator.add_task(agent?, RunningTask::new(team?, role.clone(), task))?;
            }
            Own::SetDuration(seconds) => {
                for task in Vec::from_iter(allocator.tasks().map(|task| task.id())) {
                    allocator.set_duration(task, seconds.map(Duration::from_secs))?;
                }
            }
            Own::Book => {
                let request = on_host(name, &values::all_cpus(&cue.agent), cue)?;
                self.request(&cue.team, request.hold(true).duration(long))?;
            }
            Own::RequestShort => {
                let request = on_host(&values::short_request(cue), SMALL_TASK, cue)?;
                self.request(&cue.team, request.duration(short))?;
            }
            Own::WithdrawShort => self.withdraw(&cue.team, &values::short_request(cue))?,
            Own::PlanMaintenance => {
                allocator.set_maintenance(agent?, Window::new(now + short).lasting(short))?;
            }
            Own::RequestIntoMaintenance => {
                let request = on_host(name, SMALL_TASK, cue)?;
                self.request(&cue.team, request.hold(true).duration(long))?;
            }
            Own::SetPastUse => {
                for role in values::roles(cue) {
                    allocator.set_past_use(&role.parse()?, values::past_use(cue).parse()?)?;
                }
            }
            Own::ReadPastUse => drop(allocator.past_use(role, now)),
        }
        Ok(())
    }

    fn cycle(&mut self) {
        let allocator = &mut self.allocator;
        allocator.allocate(self.now);
        let mut new = Vec::new();
        while let Some(event) = allocator.poll_event() {
            if let Event::Offer(offer) = event {
                new.push(offer);
            }
        }
        new.sort_by_key(|offer| {
            let agent = allocator.agent(offer.agent()).map(|agent| agent.name());
            let framework = allocator.framework(offer.framework());
            (
                agent,
                framework.map(|framework| framework.name()),
                offer.role().clone(),
            )
        });
        self.offers
            .retain(|offer| allocator.offer(offer.id()).is_some());
        self.offers.append(&mut new);
    }

    fn restore_agent(&mut self, agent: &Machine) -> Result<()> {
        let update = update(&values::resources(agent), values::attributes(agent)?)?;
        self.allocator
            .update_agent(self.agent(&agent.name)?, update)
    }

    fn set_quota(&mut self, cue: &Cue, quota: &Quota) -> Result<()> {
        values::roles(cue)
            .iter()
            .try_for_each(|role| self.allocator.set_quota(&role.parse()?, quota.clone()))
    }

    fn request(&mut self, team: &Team, request: Request) -> Result<()> {
        self.allocator
            .request(self.framework(&team.name)?, &team.role, request)
    }

    fn withdraw(&mut self, team: &Team, request: &str) -> Result<()> {
        self.allocator
            .withdraw(self.framework(&team.name)?, &team.role, request)
    }

    fn release(&mut self, ends: impl Fn(&TaskView<'_>) -> bool) -> Result<()> {
        self.allocator.advance(self.now);
        let tasks = self.allocator.tasks().filter(ends);
        for task in Vec::from_iter(tasks.map(|task| task.id())) {
            self.allocator.release(task)?;
        }
        Ok(())
    }

    fn agent(&self, name: &str) -> Result<AgentId> {
        let id = self.allocator.find_agent(name);
        id.ok_or_else(|| Error::new(ErrorKind::UnknownAgent, name))
    }

    fn framework(&self, name: &str) -> Result<FrameworkId> {
        let id = self.allocator.find_framework(name);
        id.ok_or_else(|| Error::new(ErrorKind::UnknownFramework, name))
    }
}

fn plain(team: &Team) -> Framework {
    Framework::new(&team.name).role(team.role.clone())
}

fn update(resources: &str, attributes: Attributes) -> Result<AgentUpdate> {
    Ok(AgentUpdate::new()
        .resources(resources.parse()?)
        .attributes(attributes))
}

fn running(framework: FrameworkId, cue: &Cue) -> Result<RunningTask> {
    let task = Task::new(&cue.fresh_name, SMALL_TASK.parse()?).group(values::group(cue));
    Ok(RunningTask::new(framework, cue.team.role.clone(), task))
}

fn reserving(cue: &Cue) -> Result<[Operation; 2]> {
    let (reservation, volume) = values::reservation_and_volume(cue);
    Ok([
        Operation::Reserve(reservation.parse()?),
        Operation::CreateVolume(volume.parse()?),
    ])
}

/// For the first request and part that the offer fills, if there is one.
fn small_task(offer: &Offer, number: usize, cue: &Cue) -> Result<Task> {
    let task = Task::new(format!("{}-{number}", cue.fresh_name), SMALL_TASK.parse()?);
    Ok(match offer.fills().first() {
        Some(fill) => fill
            .part()
            .into_iter()
            .fold(task.request(fill.request()), Task::part),
        None => task,
    })
}

/// The tasks name no group, so those of a gang get its own.
fn accepts(offers: &[Offer], cue: &Cue) -> Result<Vec<(OfferId, Accept)>> {
    let accept = |(number, offer): (usize, &Offer)| {
        Ok((
            offer.id(),
            Accept::new().launch(small_task(offer, number, cue)?),
        ))
    };
    offers.iter().enumerate().map(accept).collect()
}

fn gang(parts: bool, hold: bool, domain: Domain, cue: &Cue) -> Result<Request> {
    let (name, (min_count, count)) = (&cue.fresh_name, values::elastic(hold));
    let request = if parts {
        let [head, rest] = values::parts(cue).map(|(part, shape)| -> Result<Part> {
            let part = Part::new(part, shape.parse()?, count).min_count(min_count);
            Ok(part.constraints(constraints(Test::Rack, cue)?))
        });
        Request::of_parts(name, [head?, rest?])
    } else {
        Request::new(name, SMALL_TASK.parse()?, count).min_count(min_count)
    };
    let request = request
        .hold(hold)
        .priority(values::priority(cue))
        .tolerates([format!("{name}-too")]);
    Ok(match domain {
        Domain::Within => request.within(name),
        Domain::Near => request.near([name, "rack"]),
        Domain::Spread => request.spread(Spread::over(name).at_most(2 * count)),
    })
}

/// A request for one task on the cue's agent.
fn on_host(key: &str, shape: &str, cue: &Cue) -> Result<Request> {
    Ok(Request::new(key, shape.parse()?, 1).constraints(constraints(Test::Host, cue)?))
}

fn constraints(test: Test, cue: &Cue) -> Result<Constraints> {
    Ok(match (test, values::tested(test, cue)) {
        (_, None) => Constraints::default(),
        (Test::Pattern, Some((attribute, pattern))) => {
            Constraint::matches(attribute, &pattern)?.into()
        }
        (_, Some((attribute, value))) => Constraint::equals(attribute, &value).into(),
    })
}
