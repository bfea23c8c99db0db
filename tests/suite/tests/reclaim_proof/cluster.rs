//! An allocator with schedulers that launch what they are offered, and ask again for what they lose.

use std::collections::BTreeMap;
use std::time::Duration;

use offerwheel::{
    Accept, Advice, Agent, AgentOrder, Allocator, Config, Event, Fairness, Framework, FrameworkId,
    Offer, Policy, Quota, Request, Result, Role, Task, TaskId, Time,
};
use offerwheel_tests::measure::{Census, Tenant, Unit};

use super::worlds::{Job, Size, World};

pub(super) struct Cluster {
    allocator: Allocator,
    /// With no tenants.
    policy: Census,
    tenants: Vec<(FrameworkId, Role, Vec<Job>)>,
    /// Each task's tenant and job, its number, and whether it is in its job's group.
    running: BTreeMap<TaskId, (usize, usize, u64, bool)>,
    launched: u64,
}

impl Cluster {
    pub(super) fn new(world: &World) -> Result<Self> {
        let fairness = if world.hdrf {
            Fairness::Hdrf
        } else {
            Fairness::Drf
        };
        let config = Config::default()
            .fairness(fairness)
            .agent_order(AgentOrder::Name);
        let mut allocator = Allocator::new(config);
        let mut policy = Census::default();
        for (at, &size) in world.agents.iter().enumerate() {
            let agent = Agent::new(format!("m{at}"), text(&size).parse()?);
            allocator.add_agent(agent.attributes(format!("rack:{}", at % 2).parse()?))?;
        }
        allocator.set_pool(text(&amounts([0, 0], world.licences)).parse()?)?;
        let on_agents = [0, 1].map(|name| world.agents.iter().map(|size| size[name]).sum());
        policy.totals = amounts(on_agents, world.licences).into();
        let mut tiers = Policy::new();
        for &(role, tier) in &world.tiers {
            tiers = tiers.tier(role.parse()?, tier);
            policy.tiers.insert(role.parse()?, tier);
        }
        allocator.set_policy(tiers)?;
        for &(role, weight) in &world.weights {
            allocator.set_weight(&role.parse()?, weight)?;
            policy.weights.insert(role.parse()?, weight);
        }
        for bounds in &world.quotas {
            let role = bounds.role.parse()?;
            let limits = text(&[bounds.cpu_limit.unwrap_or(0)]).parse()?;
            let guarantee = amounts(bounds.guarantee, bounds.licences);
            let quota = Quota::new()
                .guarantees(text(&guarantee).parse()?)
                .limits(limits);
            // A limit below the guarantees under it is refused, and the world goes without.
            if allocator.set_quota(&role, quota.lend(bounds.lends)).is_ok() {
                policy
                    .guarantees
                    .insert(role, (guarantee.into(), vec![0; 3]));
            }
        }
        policy
            .guarantees
            .retain(|_, (guarantee, _)| *guarantee != [0; 3]);
        Ok(Self {
            allocator,
            policy,
            tenants: Vec::new(),
            running: BTreeMap::new(),
            launched: 0,
        })
    }

    pub(super) fn join(&mut self, role: &str, jobs: &[Job]) -> Result<()> {
        let name = format!("f{}", self.tenants.len());
        let role = role.parse::<Role>()?;
        let framework = self
            .allocator
            .add_framework(Framework::new(name).on_request(true).role(role.clone()))?;
        self.tenants.push((framework, role, jobs.to_vec()));
        self.ask()
    }

    /// Commits to all the advice and ends its victims. Returns for how many tasks it made room.
    pub(super) fn follow_advice(&mut self) -> Result<u64> {
        let all = self.committed_advice()?;
        for victim in all.iter().flat_map(|advice| advice.victims()) {
            self.allocator.release(victim.id())?;
            self.running.remove(&victim.id());
        }
        if !all.is_empty() {
            self.ask()?;
        }
        Ok(all
            .iter()
            .flat_map(|advice| advice.placements())
            .map(|placement| placement.count())
            .sum())
    }

    /// Commits to all the advice, and returns its victims.
    pub(super) fn commit(&mut self) -> Result<Vec<TaskId>> {
        let all = self.committed_advice()?;
        let victims = all.iter().flat_map(|advice| advice.victims());
        Ok(victims.map(|victim| victim.id()).collect())
    }

    /// Ends a victim, with the rest of its group, and asks for them again. Does nothing if it has ended.
    pub(super) fn end(&mut self, victim: TaskId) -> Result<()> {
        let Some(&(tenant, job, _, in_group)) = self.running.get(&victim) else {
            return Ok(());
        };
        let ends = |&id: &TaskId| {
            let (of_tenant, of_job, _, is_grouped) = self.running[&id];
            id == victim || (in_group && is_grouped && (of_tenant, of_job) == (tenant, job))
        };
        for id in Vec::from_iter(self.running.keys().copied().filter(ends)) {
            self.running.remove(&id);
            self.allocator.release(id)?;
        }
        self.ask()
    }

    /// Returns true if it launched anything.
    pub(super) fn cycle(&mut self) -> Result<bool> {
        let before = self.launched;
        self.allocator.allocate(Time::ZERO);
        while let Some(Event::Offer(offer)) = self.allocator.poll_event() {
            self.launch(&offer)?;
        }
        Ok(self.launched > before)
    }

    pub(super) fn census(&self) -> Census {
        let tenants = self
            .tenants
            .iter()
            .enumerate()
            .map(|(at, (_, role, jobs))| {
                let mut running = Vec::new();
                let mut wanted = Vec::new();
                for (key, job) in jobs.iter().enumerate() {
                    let unit = |number, tasks: u64, gang| {
                        let all =
                            Vec::from(amounts(job.size, job.licences).map(|each| each * tasks));
                        Unit {
                            number,
                            tasks,
                            firm: all.clone(),
                            all,
                            priority: job.priority,
                            protected: job.protected,
                            gang,
                        }
                    };
                    let numbers = |in_group| {
                        self.of_job(at, key)
                            .filter(move |task| task.1 == in_group)
                            .map(|task| task.0)
                    };
                    let least = job.gang.unwrap_or(0);
                    let gang = numbers(true).max();
                    running.extend(
                        gang.map(|number| unit(number, numbers(true).count() as u64, None)),
                    );
                    running.extend(numbers(false).map(|number| unit(number, 1, gang)));
                    wanted.push((unit(0, least, None), u64::from(least > 0 && gang.is_none())));
                    wanted.push((
                        unit(0, 1, None),
                        job.count - least - numbers(false).count() as u64,
                    ));
                }
                Tenant {
                    role: role.clone(),
                    framework: format!("f{at}"),
                    on_request: true,
                    running,
                    wanted,
                }
            });
        Census {
            tenants: tenants.collect(),
            ..self.policy.clone()
        }
    }

    fn committed_advice(&mut self) -> Result<Vec<Advice>> {
        let all = self.allocator.reclaim(Time::ZERO);
        for advice in &all {
            let (.., jobs) = &self.tenants[self.tenant(advice.framework())];
            let job = jobs[advice.request().as_number().expect("a number") as usize];
            assert!(!job.never_preempts && !job.is_early, "advice for {job:?}");
            self.allocator.commit(advice, Time::ZERO)?;
        }
        Ok(all)
    }

    fn tenant(&self, framework: FrameworkId) -> usize {
        let mut ids = self.tenants.iter().map(|&(id, ..)| id);
        ids.position(|id| id == framework).expect("one of them")
    }

    /// The number of each task, and whether it is in the group.
    fn of_job(&self, tenant: usize, job: usize) -> impl Iterator<Item = (u64, bool)> {
        let own = self
            .running
            .values()
            .filter(move |task| (task.0, task.1) == (tenant, job));
        own.map(|task| (task.2, task.3))
    }

    /// Asks for every task that is not running.
    fn ask(&mut self) -> Result<()> {
        for (at, (framework, role, jobs)) in self.tenants.iter().enumerate() {
            for (key, job) in jobs.iter().enumerate() {
                let count = job.count - self.of_job(at, key).count() as u64;
                let shape = text(&amounts(job.size, job.licences)).parse()?;
                let request = Request::new(key as u64, shape, count)
                    .may_preempt(!job.never_preempts)
                    .hold(job.hold)
                    .preemptible(!job.protected)
                    .priority(job.priority);
                let request = match job.gang {
                    Some(least) if least < job.count => request.min_count(least),
                    gang => request.gang(gang.is_some()),
                };
                let request = if job.within_rack {
                    request.within("rack")
                } else {
                    request
                };
                let request = if job.is_early {
                    request.not_before(Time::ZERO + Duration::from_secs(600))
                } else {
                    request
                };
                self.allocator.request(*framework, role, request)?;
            }
        }
        Ok(())
    }

    fn launch(&mut self, offer: &Offer) -> Result<()> {
        let tenant = self.tenant(offer.framework());
        let mut accept = Accept::new().refuse_rest(Duration::ZERO);
        let mut launched = Vec::new();
        for fill in offer.fills() {
            let key = fill.request().as_number().expect("a number");
            for _ in 0..fill.count() {
                self.launched += 1;
                let task = Task::new(self.launched, fill.resources().clone()).request(key);
                accept = accept.launch(task);
                launched.push(key as usize);
            }
        }
        let ids = self.allocator.accept(offer.id(), accept, Time::ZERO)?;
        for (&id, job) in ids.tasks().iter().zip(launched) {
            let task = self.allocator.task(id).expect("it was just launched");
            self.running.insert(
                id,
                (
                    tenant,
                    job,
                    task.key().as_number().expect("a number"),
                    task.group().is_some(),
                ),
            );
        }
        Ok(())
    }
}

/// Thousandths of each name.
fn amounts([cpus, mem]: Size, licences: u64) -> [u64; 3] {
    [cpus, mem, 1000 * licences]
}

fn text(amounts: &[u64]) -> String {
    let named = ["cpus", "mem", "licence"]
        .into_iter()
        .zip(amounts.iter().copied())
        .filter(|&(_, amount)| amount > 0);
    Vec::from_iter(named.map(|(name, amount)| format!("{name}:{}", amount as f64 / 1000.0)))
        .join(";")
}
