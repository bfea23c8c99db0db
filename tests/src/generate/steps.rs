//! The choice of the next step.

use std::collections::BTreeSet;
use std::time::Duration;

use offerwheel::{Answer, Resources, Role, Time};

use super::feature::Feature::{self, *};
use super::values::Author;
use crate::call::{AgentSpec, Call, Member, PartSpec, RequestSpec, RunningSpec, TaskSpec};
use crate::driver::{Pair, Step};
use crate::items::is_usable_by;
use crate::model::Model;

/// How many requests a crowd grows to.
const CROWD: usize = 40;

/// An author with the state in view.
struct Scene<'a, 'b> {
    author: &'a Author<'b>,
    pair: &'a Pair,
    model: &'a Model,
}

/// Makes a step of one kind, if the state allows one.
type Move = fn(&Scene<'_, '_>) -> Option<Step>;

pub(super) fn next_step(author: &Author<'_>, pair: &Pair) -> Step {
    if author.dice.one_in(32) {
        return Step::Rebuild;
    }
    let scene = Scene {
        author,
        pair,
        model: &pair.model,
    };
    let chosen = if author.has(Fragments) {
        scene.fragment()
    } else {
        scene.choose()(&scene)
    };
    match chosen.unwrap_or(Step::Call(Call::Allocate)) {
        Step::Call(call) if author.uses(Mistakes, 10) => Step::Unpolled(call),
        step => step,
    }
}

impl Scene<'_, '_> {
    fn choose(&self) -> Move {
        let Self { author, model, .. } = self;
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
            (if self.pair.is_asleep() { 2 } else { 40 }, |_| None),
            (growth(model.agents.len(), author.agents), |s| s.add_agent()),
            (growth(model.frameworks.len(), author.frameworks), |s| {
                s.add_framework()
            }),
            (1 + 14 * model.offers.len().min(3), |s| s.reply()),
            (
                1 + if author.has(Services) { 1 } else { 2 } * model.tasks.len().min(5),
                |s| s.release(),
            ),
            (
                8 + with(Services, 12 + 30 * model.holds.len().min(1)) + with(PastUse, 8),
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
                    3 + 6 * model.holds.len().min(1)
                },
                |_| Some(Step::Explain),
            ),
            (1, |_| Some(Step::Metrics)),
            (with(Churn, 6), |s| s.change_agent()),
            (with(Churn, 6), |s| s.change_framework()),
            (with(Weights, 3), |s| s.set_weight()),
            (with(Quota, few(model.quotas.len(), 5)), |s| s.set_quota()),
            (with(Reservations, 4), |s| s.operate()),
            (with(Maintenance, 4), |s| s.set_window()),
            (
                with(Maintenance, 1 + 6 * model.inverse_offers.len().min(2)),
                |s| s.answer(),
            ),
            (with(Recovery, 1), |s| s.recover()),
            (with(Requests, few(model.requests.len(), 14)), |s| {
                s.request()
            }),
            (
                with(Crowd, 5 * CROWD.saturating_sub(model.requests.len())),
                |s| s.request(),
            ),
            (with(Crowd, 8), |s| s.change_attributes()),
            (with(Wholesale, 1 + 5 * model.offers.len().min(3)), |s| {
                s.accept_all()
            }),
            (with(Wholesale, 2), |s| s.set_policy()),
            (with(Taints, 2), |s| s.change_taints()),
            (with(Domains, 2), |s| s.change_attributes()),
            (with(Reclaim, 10), |_| Some(Step::Reclaim)),
            (with(Reclaim, self.urge_to_commit()), |s| s.commit()),
            (with(Reclaim, 1), |s| s.set_ending()),
            (with(Durations, 2), |s| s.set_duration()),
            (
                with(
                    Durations,
                    20 * model
                        .holds
                        .iter()
                        .filter(|hold| hold.start.is_some())
                        .take(1)
                        .count(),
                ),
                |s| s.request_short(),
            ),
            (with(Services, 40 * model.holds.len().min(1)), |s| {
                s.turn_over_elsewhere()
            }),
            (with(Durations, 1) + with(PastUse, 4), |_| {
                call(Call::Advance)
            }),
            (with(PastUse, 2), |s| {
                call(Call::SetPastUse(s.role(), s.author.past_use()))
            }),
        ])
    }

    /// Goes round: an offer, a task of one port, its release.
    fn fragment(&self) -> Option<Step> {
        match self.model {
            model if model.agents.is_empty() => self.add_agent(),
            model if model.frameworks.is_empty() => self.add_framework(),
            _ if self.author.dice.one_in(20) => self.move_clock(),
            model if !model.tasks.is_empty() => self.release(),
            _ => self.reply(),
        }
    }

    fn add_agent(&self) -> Option<Step> {
        let author = self.author;
        let name = self.name(self.agent_names(), |name| {
            !self.model.agents.contains_key(name)
        })?;
        let resources = author.total();
        let count = if author.has(Fragments) {
            0
        } else {
            author.dice.pick(&[0, 0, 1, 3])
        };
        let (attributes, region, taints) = (author.attributes(), author.region(), author.taints(3));
        let overcommitted = author.uses(Wholesale, 4);
        let pool = if overcommitted {
            author.total()
        } else {
            resources.clone()
        };
        let tasks = self.running(&pool, count);
        call(Call::AddAgent(AgentSpec {
            name,
            resources,
            attributes,
            region,
            tasks,
            taints,
            overcommitted,
        }))
    }

    fn change_agent(&self) -> Option<Step> {
        let (author, agent) = (self.author, self.agent()?);
        call(match author.dice.below(6) {
            _ if self.model.agents.get(&agent).is_some_and(|a| !a.active)
                && author.dice.one_in(2) =>
            {
                Call::ActivateAgent(agent)
            }
            0 => Call::ActivateAgent(agent),
            1 => Call::DeactivateAgent(agent),
            2 => Call::RemoveAgent(agent),
            _ => Call::UpdateAgent {
                agent,
                resources: (!author.dice.one_in(3)).then(|| author.total()),
                attributes: author.dice.one_in(2).then(|| author.attributes()),
                taints: author.uses(Taints, 3).then(|| author.taints(2)),
            },
        })
    }

    fn change_attributes(&self) -> Option<Step> {
        call(Call::UpdateAgent {
            agent: self.agent()?,
            resources: None,
            attributes: Some(self.author.attributes()),
            taints: None,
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
        })
    }

    fn add_task(&self) -> Option<Step> {
        let agent = self.agent()?;
        let pool = self
            .model
            .agents
            .get(&agent)
            .map_or(self.author.total(), |a| a.total.clone());
        call(Call::AddTask(agent, self.running(&pool, 1).pop()?))
    }

    fn operate(&self) -> Option<Step> {
        let (agent, record) = self.author.dice.any(&self.model.agents)?;
        let pool = if self.author.errs() {
            record.total.clone()
        } else {
            self.model.free(agent)
        };
        let operations = self
            .author
            .operations(self.model, agent, &pool, &self.role());
        call(Call::Operate(agent.clone(), operations))
    }

    fn add_framework(&self) -> Option<Step> {
        let name = self.name(self.framework_names(), |n| {
            !self.model.frameworks.contains_key(n)
        })?;
        call(Call::AddFramework(self.author.framework(name)))
    }

    fn change_framework(&self) -> Option<Step> {
        let (author, name) = (self.author, self.framework()?);
        let known = self.model.frameworks.get(&name);
        call(match author.dice.below(6) {
            _ if known.is_some_and(|f| !f.active) && author.dice.one_in(2) => {
                Call::ActivateFramework(name)
            }
            0 => Call::ActivateFramework(name),
            1 => Call::DeactivateFramework(name),
            2 => Call::RemoveFramework(name),
            3 => Call::UpdateFramework(author.framework(name)),
            _ => {
                let mut spec = author.framework(name);
                spec.roles.truncate(1);
                spec.roles[0].role = known?.spec.roles.first()?.role.clone();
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
        let roles =
            || BTreeSet::from_iter((0..author.dice.below(4)).map(|_| self.role())).into_iter();
        call(Call::SetPolicy {
            weights: roles().map(|role| (role, author.weight())).collect(),
            quotas: roles().map(|role| (role, author.quota())).collect(),
        })
    }

    fn set_quota(&self) -> Option<Step> {
        call(Call::SetQuota(self.role(), self.author.quota()))
    }

    fn request(&self) -> Option<Step> {
        let author = self.author;
        if author.dice.one_in(3)
            && let Some(known) = author.dice.any(&self.model.requests)
        {
            return call(Call::Request(
                known.member.clone(),
                author.request_like(&known.spec),
            ));
        }
        let member = self.member(|member| self.model.is_on_request(member))?;
        call(Call::Request(member, author.request()))
    }

    /// One that is small and short enough to pass most bookings.
    fn request_short(&self) -> Option<Step> {
        let (author, member) = (
            self.author,
            self.member(|member| self.model.is_on_request(member))?,
        );
        let part = PartSpec {
            shape: author.dice.parsed(&["cpus:0.5", "mem:1", "cpus:1"]),
            count: 3,
            ..PartSpec::default()
        };
        let spec = RequestSpec {
            key: 99,
            parts: vec![part],
            duration: Some(Duration::from_secs(1)),
            ..RequestSpec::default()
        };
        call(Call::Request(member, spec))
    }

    /// Tasks on agents where no hold waits come and go, so that those agents drain.
    fn turn_over_elsewhere(&self) -> Option<Step> {
        let is_awaited = |agent: &String| {
            self.model
                .holds
                .iter()
                .any(|hold| hold.agents.contains(agent))
        };
        let agent = self
            .author
            .dice
            .any(self.model.agents.keys().filter(|agent| !is_awaited(agent)))?;
        let mut old = self
            .model
            .tasks
            .iter()
            .filter(|task| task.agent == *agent && task.started < self.model.now);
        call(match old.next() {
            Some(task) => Call::Release(task.spec.key),
            None => Call::AddTask(
                agent.clone(),
                self.running(&self.model.free(agent), 1).pop()?,
            ),
        })
    }

    fn reply(&self) -> Option<Step> {
        let author = self.author;
        let ((mut name, _), offer) = author
            .dice
            .any(self.model.offers().into_iter().zip(&self.model.offers))?;
        if author.errs() {
            name.older += 9;
        }
        let declines = !author.has(Fragments)
            && author
                .dice
                .one_in(if offer.fills.is_empty() { 2 } else { 5 });
        call(if declines {
            Call::Decline(name, author.refusal())
        } else {
            Call::Accept(author.accept(self.model, name, offer))
        })
    }

    fn accept_all(&self) -> Option<Step> {
        let author = self.author;
        let offers = self.model.offers().into_iter().zip(&self.model.offers);
        let mut chosen: Vec<_> = offers.filter(|_| !author.dice.one_in(4)).take(4).collect();
        if author.errs() {
            chosen.extend(chosen.first().cloned());
        }
        let mut specs: Vec<_> = (chosen.into_iter())
            .map(|((name, _), offer)| author.accept(self.model, name, offer))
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

    fn release(&self) -> Option<Step> {
        let (dice, tasks) = (&self.author.dice, &self.model.tasks);
        if self.author.errs() {
            return call(Call::Release(dice.any(self.pair.task_keys())?));
        }
        let ending = dice
            .any(tasks.iter().filter(|task| task.ending))
            .filter(|_| !dice.one_in(3));
        call(Call::Release(ending.or_else(|| dice.any(tasks))?.spec.key))
    }

    fn move_clock(&self) -> Option<Step> {
        let millis = self.author.tick();
        let time = self.pair.clock.as_millis().saturating_add_signed(millis);
        Some(Step::Clock(Time::from_millis(time)))
    }

    fn set_window(&self) -> Option<Step> {
        let (dice, agent) = (&self.author.dice, self.agent()?);
        let window = self.author.window(self.pair.clock);
        call(if dice.one_in(4) {
            Call::ClearMaintenance(agent)
        } else {
            Call::SetMaintenance(agent, window)
        })
    }

    fn answer(&self) -> Option<Step> {
        let dice = &self.author.dice;
        let (agent, framework) = match dice.any(&self.model.inverse_offers) {
            Some(offer) => (offer.agent.clone(), offer.framework.clone()),
            None => (self.agent()?, self.framework()?),
        };
        let (answer, refuse) = (
            dice.pick(&[Answer::Accept, Answer::Decline]),
            self.author.refusal(),
        );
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
        let running = |key| {
            self.model
                .tasks
                .iter()
                .any(|t| t.spec.key == key && !t.ending)
        };
        match &self.pair.advice[..] {
            [] => 0,
            all if all.iter().any(|(_, advice)| advice.victims().any(running)) => 60,
            _ => 2,
        }
    }

    fn set_ending(&self) -> Option<Step> {
        let dice = &self.author.dice;
        call(Call::SetEnding(
            dice.any(self.pair.task_keys())?,
            dice.one_in(2),
        ))
    }

    fn set_duration(&self) -> Option<Step> {
        let author = self.author;
        let key = if author.errs() {
            author.dice.any(self.pair.task_keys())?
        } else {
            author.dice.any(&self.model.tasks)?.spec.key
        };
        call(Call::SetDuration(key, author.duration()))
    }

    fn commit(&self) -> Option<Step> {
        Some(Step::Commit(self.author.dice.below(self.pair.advice.len())))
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
                    part: author.uses(Parts, 3).then(|| author.dice.below(2) as u64),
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
        match (dice.below(5), dice.any(self.model.subscriptions())) {
            (0..=2, Some(member)) => member.role,
            (3, Some(member)) => member.role.parent().unwrap_or(member.role),
            _ => self.author.role(),
        }
    }

    fn member(&self, apt: impl Fn(&Member) -> bool) -> Option<Member> {
        if self.author.errs() {
            let framework = self.author.dice.any(self.framework_names())?;
            return Some(Member {
                framework,
                role: self.author.role(),
            });
        }
        self.author.dice.any(self.model.subscriptions().filter(apt))
    }

    fn agent(&self) -> Option<String> {
        self.name(self.agent_names(), |name| {
            self.model.agents.contains_key(name)
        })
    }

    fn framework(&self) -> Option<String> {
        self.name(self.framework_names(), |name| {
            self.model.frameworks.contains_key(name)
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

    /// The long names take more than one round of the ring's hash.
    fn agent_names(&self) -> impl Iterator<Item = String> {
        (0..self.author.agents).map(|n| format!("{}{n}", ["m", "machine-"][n % 2]))
    }

    fn framework_names(&self) -> impl Iterator<Item = String> {
        (0..self.author.frameworks).map(|n| format!("f{n}"))
    }
}

fn call(call: Call) -> Option<Step> {
    Some(Step::Call(call))
}
