//! The choice of the next step.

use std::collections::BTreeSet;
use std::time::Duration;

use offerwheel::{Answer, Resources, Role, Stats, TaskView, Time};

use super::feature::Feature::{self, *};
use super::generator::Memory;
use super::names::{RESIDENT_AGENT, RESIDENT_FRAMEWORK};
use super::values::Author;
use super::view::View;
use crate::call::{AgentSpec, Call, Member, PartSpec, RequestSpec, RunningSpec, TaskSpec};
use crate::driver::Step;
use crate::items::is_usable_by;
use crate::task_keys::task_number;

/// How many requests a crowd grows to.
const CROWD: usize = 40;

/// An author with the state in view.
struct Scene<'a, 'b> {
    author: &'a Author<'b>,
    view: View<'a>,
    memory: &'a Memory,
}

/// Makes a step of one kind, if the state allows one.
type Move = fn(&Scene<'_, '_>) -> Option<Step>;

pub(super) fn next_step(author: &Author<'_>, view: View<'_>, memory: &Memory) -> Step {
    if author.dice.one_in(32) {
        return Step::Rebuild;
    }
    let scene = Scene {
        author,
        view,
        memory,
    };
    let chosen = if author.has(Fragments) {
        scene.fragment()
    } else {
        scene.choose()(&scene)
    };
    match chosen.unwrap_or(Step::Call(Call::Allocate)) {
        Step::Call(Call::RemoveAgent(name) | Call::RemoveFramework(name))
            if author.round > 0
                && [RESIDENT_AGENT, RESIDENT_FRAMEWORK].contains(&name.as_str()) =>
        {
            Step::Explain
        }
        Step::Call(call) if author.uses(Mistakes, 10) => Step::Unpolled(call),
        step => step,
    }
}

impl Scene<'_, '_> {
    fn choose(&self) -> Move {
        let Self {
            author,
            view,
            memory,
        } = self;
        let stats = view.0.stats();
        let is_asleep = view
            .0
            .next_wake()
            .is_none_or(|wake| wake > memory.clock.max(view.0.now()));
        let has_booking = view.0.requests().any(|it| it.expected_start().is_some());
        let has_tiers = view.0.roles().any(|role| role.tier() != 0);
        let with = |feature: Feature, weight: usize| if author.has(feature) { weight } else { 0 };
        // The world fills up early, and stays nearly full.
        let growth = |count: usize, most: usize| match most - count {
            0 => with(Mistakes, 1),
            _ if count == 0 || (most > 10 && count < most - 3) => 2000,
            _ if count < most / 2 || author.has(Crowd) || author.has(Domains) => 100,
            _ => 6,
        };
        let few = |count: usize, weight: usize| if count < 2 { 4 * weight } else { weight };
        author.dice.weighted::<Move>(&[
            (if is_asleep { 2 } else { 40 }, |_| None),
            (growth(stats.agents, author.agents), |s| s.add_agent()),
            (growth(view.frameworks().len(), author.frameworks), |s| {
                s.add_framework()
            }),
            (1 + 14 * stats.offers.min(3), |s| s.reply()),
            (
                1 + if author.has(Services) { 1 } else { 2 } * stats.tasks.min(5),
                |s| s.release(),
            ),
            (
                8 + with(Services, 12 + 30 * stats.holds.min(1)) + with(PastUse, 8),
                |s| s.move_clock(),
            ),
            (4, |s| s.revive_or_suppress()),
            (
                2 + with(Reclaim, 4) + with(Holds, 4) + with(Durations, 6) + with(Services, 16),
                |s| s.add_task(),
            ),
            (
                if author.agents > 10 {
                    0
                } else {
                    3 + 6 * stats.holds.min(1)
                },
                |_| Some(Step::Explain),
            ),
            (1, |_| Some(Step::Metrics)),
            (with(Churn, 6), |s| s.change_agent()),
            (with(Churn, 6), |s| s.change_framework()),
            (with(Weights, 3), |s| s.set_weight()),
            (with(Quota, few(view.quotas(), 5)), |s| s.set_quota()),
            (with(Reservations, 4), |s| s.operate()),
            (with(Maintenance, 4), |s| s.set_window()),
            (
                with(Maintenance, 1 + 6 * stats.inverse_offers.min(2)),
                |s| s.answer(),
            ),
            (with(Recovery, 1), |s| s.recover()),
            (with(Requests, few(stats.requests, 14)), |s| s.request()),
            (with(Crowd, 5 * CROWD.saturating_sub(stats.requests)), |s| {
                s.request()
            }),
            (with(Crowd, 8), |s| s.change_attributes()),
            (with(Wholesale, 1 + 5 * stats.offers.min(3)), |s| {
                s.accept_all()
            }),
            (with(Wholesale, 1 + 6 * stats.offers.min(3)), |s| s.launch()),
            (with(Wholesale, 2), |s| s.set_policy()),
            (with(Tiers, if has_tiers { 2 } else { 30 }), |s| {
                s.set_policy()
            }),
            (
                with(Pool, if view.0.pool().is_empty() { 60 } else { 3 }),
                |s| call(Call::SetPool(s.author.pool())),
            ),
            (with(Resizing, 3 * stats.tasks.min(4)), |s| s.resize()),
            (with(LaterStarts, 4), |s| s.move_clock_to_a_start()),
            (with(Devices, 5), |s| s.change_devices()),
            (with(Taints, 2), |s| s.change_taints()),
            (with(Domains, 2), |s| s.change_attributes()),
            (with(Reclaim, 10), |_| Some(Step::Reclaim)),
            (with(Reclaim, self.urge_to_commit()), |s| s.commit()),
            (with(Reclaim, 1), |s| s.set_ending()),
            (with(Durations, 2), |s| s.set_duration()),
            (with(Durations, 20 * usize::from(has_booking)), |s| {
                s.request_short()
            }),
            (with(Services, 40 * stats.holds.min(1)), |s| s.turn_over()),
            (with(Durations, 1) + with(PastUse, 4), |_| {
                call(Call::Advance)
            }),
            (with(Reconfiguring, 3), |s| {
                call(Call::Configure(s.author.settings()))
            }),
            (with(PastUse, 2), |s| {
                call(Call::SetPastUse(s.role(), s.author.past_use()))
            }),
        ])
    }

    /// Takes the next step of a loop: get an offer, accept a task of one port, and release it.
    fn fragment(&self) -> Option<Step> {
        match self.view.0.stats() {
            Stats { agents: 0, .. } => self.add_agent(),
            Stats { frameworks: 0, .. } => self.add_framework(),
            _ if self.author.dice.one_in(20) => self.move_clock(),
            Stats { tasks: 1.., .. } => self.release(),
            _ => self.reply(),
        }
    }

    fn add_agent(&self) -> Option<Step> {
        let author = self.author;
        let name = self.name(self.author.agent_names(), |name| {
            self.view.agent(name).is_none()
        })?;
        let resources = author.total();
        let count = if author.has(Fragments) {
            0
        } else {
            author.dice.pick(&[0, 0, 1, 3])
        };
        let attributes = author.attributes();
        let region = author.region();
        let taints = author.taints(3);
        let overcommitted = author.uses(Wholesale, 4);
        let pool = if overcommitted {
            author.total()
        } else {
            resources.clone()
        };
        let tasks = self.running(&pool, count);
        call(Call::AddAgent(AgentSpec {
            name,
            devices: author.device_list(&resources),
            resources,
            attributes,
            region,
            tasks,
            taints,
            overcommitted,
        }))
    }

    fn change_agent(&self) -> Option<Step> {
        let author = self.author;
        let agent = self.agent()?;
        call(match author.dice.below(6) {
            _ if self.view.agent(&agent).is_some_and(|a| !a.is_active())
                && author.dice.one_in(2) =>
            {
                Call::ActivateAgent(agent)
            }
            0 => Call::ActivateAgent(agent),
            1 => Call::DeactivateAgent(agent),
            2 => Call::RemoveAgent(agent),
            _ => {
                let resources = (!author.dice.one_in(3)).then(|| author.total());
                Call::UpdateAgent {
                    agent,
                    devices: resources.as_ref().and_then(|it| author.device_list(it)),
                    resources,
                    attributes: author.dice.one_in(2).then(|| author.attributes()),
                    taints: author.uses(Taints, 3).then(|| author.taints(2)),
                }
            }
        })
    }

    fn change_attributes(&self) -> Option<Step> {
        call(Call::UpdateAgent {
            agent: self.agent()?,
            resources: None,
            attributes: Some(self.author.attributes()),
            taints: None,
            devices: None,
        })
    }

    fn change_devices(&self) -> Option<Step> {
        let agent = self.author.dice.any(self.view.agents())?;
        call(Call::UpdateAgent {
            agent: agent.name().to_owned(),
            resources: None,
            attributes: None,
            taints: None,
            devices: self.author.device_list(agent.total()),
        })
    }

    fn change_taints(&self) -> Option<Step> {
        let taints = if self.author.errs() {
            vec![String::new()]
        } else {
            self.author.taints(2)
        };
        call(Call::UpdateAgent {
            agent: self.agent()?,
            resources: None,
            attributes: None,
            taints: Some(taints),
            devices: None,
        })
    }

    fn add_task(&self) -> Option<Step> {
        let agent = self.agent()?;
        let pool = self
            .view
            .agent(&agent)
            .map_or(self.author.total(), |a| a.total().clone());
        call(Call::AddTask(agent, self.running(&pool, 1).pop()?))
    }

    fn operate(&self) -> Option<Step> {
        let agent = self.author.dice.any(self.view.agents())?;
        let pool = if self.author.errs() {
            agent.total().clone()
        } else {
            agent.free()
        };
        let operations = self.author.operations(&pool, &self.role());
        call(Call::Operate(agent.name().to_owned(), operations))
    }

    fn add_framework(&self) -> Option<Step> {
        let name = self.name(self.author.framework_names(), |n| {
            self.view.framework(n).is_none()
        })?;
        call(Call::AddFramework(self.author.framework(name)))
    }

    fn change_framework(&self) -> Option<Step> {
        let author = self.author;
        let name = self.framework()?;
        let known = self.view.framework(&name);
        call(match author.dice.below(6) {
            _ if known.is_some_and(|f| !f.is_active()) && author.dice.one_in(2) => {
                Call::ActivateFramework(name)
            }
            0 => Call::ActivateFramework(name),
            1 => Call::DeactivateFramework(name),
            2 => Call::RemoveFramework(name),
            3 => Call::UpdateFramework(author.framework(name)),
            _ => {
                let mut spec = author.framework(name);
                spec.roles.truncate(1);
                spec.roles[0].role = known?.roles().next()?.clone();
                Call::UpdateFramework(spec)
            }
        })
    }

    fn revive_or_suppress(&self) -> Option<Step> {
        let dice = &self.author.dice;
        let Member { framework, role } = self.member(|_| true)?;
        let roles = dice.pick(&[
            None,
            None,
            Some(vec![role.clone()]),
            Some(vec![role]),
            Some(vec![]),
        ]);
        call(if dice.one_in(4) {
            Call::Suppress(framework, roles)
        } else {
            Call::Revive(framework, roles)
        })
    }

    fn set_weight(&self) -> Option<Step> {
        call(Call::SetWeight(self.role(), self.author.weight()))
    }

    fn set_policy(&self) -> Option<Step> {
        let author = self.author;
        let roles = |is_used: bool| {
            let count = if is_used { author.dice.below(4) } else { 0 };
            BTreeSet::from_iter((0..count).map(|_| self.role())).into_iter()
        };
        let sets = |feature| author.has(feature) || author.has(Wholesale);
        call(Call::SetPolicy {
            tiers: roles(author.has(Tiers))
                .map(|role| (role, author.priority(&[1, -1, 2, 1, 0])))
                .collect(),
            weights: roles(sets(Weights))
                .map(|role| (role, author.weight()))
                .collect(),
            quotas: roles(sets(Quota))
                .map(|role| (role, author.quota()))
                .collect(),
        })
    }

    fn set_quota(&self) -> Option<Step> {
        call(Call::SetQuota(self.role(), self.author.quota()))
    }

    fn request(&self) -> Option<Step> {
        let author = self.author;
        let mut not_before = author.not_before(self.memory.clock);
        let (member, spec) = if author.dice.one_in(3)
            && let Some(((member, _), known)) = author.dice.any(&self.memory.requests)
        {
            if author.uses(LaterStarts, 2) {
                not_before = known.not_before;
            }
            (member.clone(), author.request_like(known))
        } else {
            (
                self.member(|member| self.view.is_on_request(member))?,
                author.request(),
            )
        };
        call(Call::Request(member, RequestSpec { not_before, ..spec }))
    }

    /// A request that is small and short enough to be backfilled around most bookings.
    fn request_short(&self) -> Option<Step> {
        let author = self.author;
        let member = self.member(|member| self.view.is_on_request(member))?;
        let part = PartSpec {
            shape: author.parsed(&["cpus:0.5", "mem:1", "cpus:1"]),
            count: 3,
            ..PartSpec::default()
        };
        let spec = RequestSpec {
            key: author.key(99),
            parts: vec![part],
            duration: Some(Duration::from_secs(1)),
            ..RequestSpec::default()
        };
        call(Call::Request(member, spec))
    }

    /// Tasks come and go on half of the agents, so that those drain while a hold waits on the others.
    fn turn_over(&self) -> Option<Step> {
        let agents = self.view.agents();
        let agent = self.author.dice.any(&agents[agents.len() / 2..])?;
        call(
            match agent
                .tasks()
                .find(|task| task.started() < self.view.0.now())
            {
                Some(task) => Call::Release(task_number(&task)),
                None => Call::AddTask(
                    agent.name().to_owned(),
                    self.running(&agent.free(), 1).pop()?,
                ),
            },
        )
    }

    fn reply(&self) -> Option<Step> {
        let author = self.author;
        let (mut name, offer) = author.dice.any(self.view.offers())?;
        if author.errs() {
            name.older += 9;
        }
        let declines = !author.has(Fragments)
            && author
                .dice
                .one_in(if offer.fills().is_empty() { 2 } else { 5 });
        call(if declines {
            Call::Decline(name, author.refusal())
        } else {
            Call::Accept(author.accept(name, &offer))
        })
    }

    fn accept_all(&self) -> Option<Step> {
        let author = self.author;
        let offers = self.view.offers().into_iter();
        let mut chosen: Vec<_> = offers.filter(|_| !author.dice.one_in(4)).take(4).collect();
        if author.errs() {
            chosen.extend(chosen.first().cloned());
        }
        let mut specs: Vec<_> = (chosen.into_iter())
            .map(|(name, offer)| author.accept(name, &offer))
            .collect();
        // Each list of tasks was numbered from the start.
        for (index, task) in specs
            .iter_mut()
            .flat_map(|spec| &mut spec.tasks)
            .enumerate()
        {
            task.key = author.task_key(index);
        }
        call(Call::AcceptAll(specs))
    }

    fn launch(&self) -> Option<Step> {
        let author = self.author;
        let takes_all = author.dice.one_in(2);
        let offers = (self.view.offers().into_iter())
            .filter(|(_, offer)| !offer.fills().is_empty() || author.errs())
            .filter(|_| takes_all || author.dice.one_in(2));
        let mut names = Vec::from_iter(offers.map(|(name, _)| name));
        if author.errs() {
            names.extend(names.first().cloned());
        }
        call(Call::Launch(names))
    }

    fn release(&self) -> Option<Step> {
        let dice = &self.author.dice;
        let tasks = self.view.tasks();
        if self.author.errs() {
            return call(Call::Release(dice.any(self.memory.tasks.iter().copied())?));
        }
        let ending = dice
            .any(tasks.iter().filter(|task| task.is_ending()))
            .filter(|_| !dice.one_in(3));
        call(Call::Release(task_number(
            ending.or_else(|| dice.any(&tasks))?,
        )))
    }

    fn resize(&self) -> Option<Step> {
        let author = self.author;
        if author.errs() {
            let key = author.dice.any(self.memory.tasks.iter().copied())?;
            return call(Call::Resize(key, author.shape()));
        }
        let task = author.dice.any(self.view.tasks())?;
        let size = author.new_size(task.resources(), &self.view.0.agent(task.agent())?)?;
        call(Call::Resize(task_number(&task), size))
    }

    fn move_clock(&self) -> Option<Step> {
        let millis = self.author.tick();
        let time = self.memory.clock.as_millis().saturating_add_signed(millis);
        Some(Step::Clock(Time::from_millis(time)))
    }

    fn move_clock_to_a_start(&self) -> Option<Step> {
        let clock = self.memory.clock;
        let starts = self.view.0.requests().filter_map(|it| it.not_before());
        let near = starts.filter(|&time| clock < time && time < clock + Duration::from_secs(60));
        Some(Step::Clock(near.min()?))
    }

    fn set_window(&self) -> Option<Step> {
        let dice = &self.author.dice;
        let agent = self.agent()?;
        let window = self.author.window(self.memory.clock);
        call(if dice.one_in(4) {
            Call::ClearMaintenance(agent)
        } else {
            Call::SetMaintenance(agent, window)
        })
    }

    fn answer(&self) -> Option<Step> {
        let dice = &self.author.dice;
        let (agent, framework) = match dice.any(self.view.in_maintenance()) {
            Some(names) => names,
            None => (self.agent()?, self.framework()?),
        };
        let answer = dice.pick(&[Answer::Accept, Answer::Decline]);
        let refuse = self.author.refusal();
        call(Call::AnswerInverseOffer {
            agent,
            framework,
            answer,
            refuse,
        })
    }

    fn recover(&self) -> Option<Step> {
        let dice = &self.author.dice;
        call(Call::Recover {
            expected: dice.below(7),
            fraction: if self.author.errs() {
                1.5
            } else {
                dice.pick(&[0.8, 1.0, 0.5])
            },
            timeout: Duration::from_secs(dice.pick(&[2, 6, 0])),
        })
    }

    fn urge_to_commit(&self) -> usize {
        let mut victims = self
            .memory
            .advice
            .iter()
            .flat_map(|advice| advice.victims());
        let runs_on = |task: TaskView<'_>| !task.is_ending();
        match () {
            () if self.memory.advice.is_empty() => 0,
            () if victims.any(|it| self.view.0.task(it.id()).is_some_and(runs_on)) => 60,
            () => 2,
        }
    }

    fn set_ending(&self) -> Option<Step> {
        let dice = &self.author.dice;
        call(Call::SetEnding(
            dice.any(self.memory.tasks.iter().copied())?,
            dice.one_in(2),
        ))
    }

    fn set_duration(&self) -> Option<Step> {
        let author = self.author;
        let key = if author.errs() {
            author.dice.any(self.memory.tasks.iter().copied())?
        } else {
            task_number(&author.dice.any(self.view.tasks())?)
        };
        call(Call::SetDuration(key, author.duration()))
    }

    fn commit(&self) -> Option<Step> {
        // One past the last piece stands for all of them.
        Some(Step::Commit(
            self.author.dice.below(self.memory.advice.len() + 1),
        ))
    }

    fn running(&self, pool: &Resources, count: usize) -> Vec<RunningSpec> {
        let author = self.author;
        let specs = author
            .tasks(pool.clone(), count)
            .into_iter()
            .filter_map(|task| {
                let mut member = self.member(|_| true)?;
                if author.dice.one_in(8) {
                    member.role = author.role();
                }
                let usable = task
                    .resources
                    .iter()
                    .all(|item| is_usable_by(item, &member.role));
                let started = author
                    .dice
                    .one_in(3)
                    .then(|| Time::from_secs(author.dice.pick(&[0, 9])));
                let task = TaskSpec {
                    request: (author.uses(Parts, 2) || author.uses(Domains, 2))
                        .then(|| author.request_key()),
                    part: author
                        .uses(Parts, 3)
                        .then(|| author.key(author.dice.below(2) as u64)),
                    ..task
                };
                usable.then_some(RunningSpec {
                    member,
                    task,
                    started,
                })
            });
        specs.collect()
    }

    /// Mostly a role that has a subscription in it or just under it.
    fn role(&self) -> Role {
        let dice = &self.author.dice;
        match (dice.below(5), dice.any(self.view.subscriptions())) {
            (0..=2, Some(member)) => member.role,
            (3, Some(member)) => member.role.parent().unwrap_or(member.role),
            _ => self.author.role(),
        }
    }

    fn member(&self, apt: impl Fn(&Member) -> bool) -> Option<Member> {
        if self.author.errs() {
            let framework = self.author.dice.any(self.author.framework_names())?;
            return Some(Member {
                framework,
                role: self.author.role(),
            });
        }
        self.author
            .dice
            .any(self.view.subscriptions().into_iter().filter(apt))
    }

    fn agent(&self) -> Option<String> {
        self.name(self.author.agent_names(), |name| {
            self.view.agent(name).is_some()
        })
    }

    fn framework(&self) -> Option<String> {
        self.name(self.author.framework_names(), |name| {
            self.view.framework(name).is_some()
        })
    }

    /// A name that is `apt` or, by mistake, one that is not.
    fn name(
        &self,
        all: impl Iterator<Item = String>,
        apt: impl Fn(&str) -> bool,
    ) -> Option<String> {
        let wanted = !self.author.errs();
        self.author.dice.any(all.filter(|name| apt(name) == wanted))
    }
}

fn call(call: Call) -> Option<Step> {
    Some(Step::Call(call))
}
