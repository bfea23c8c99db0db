//! An allocator, and the frameworks that answer it.

use std::time::Duration;

use fastrand::Rng;
use offerwheel::{
    Accept, Agent, AgentId, Allocator, Amount, Answer, Constraint, Event, Framework, FrameworkId,
    Metrics, Offer, Resources, Role, RunningTask, Subscription, Task, TaskId, Time, Window,
};

use super::setup::{Hardware, Setup, TASKS_PER_AGENT, parse};
use crate::Stopwatch;

/// The longest refusal.
pub const YEAR: Duration = Duration::from_secs(365 * 24 * 3_600);
/// The virtual time that a round takes.
pub const ROUND: Duration = Duration::from_secs(1);

/// Drives an allocator through its public API, and panics if a call fails.
#[derive(Debug)]
pub struct Cluster<'a> {
    allocator: Allocator,
    watch: &'a Stopwatch,
    setup: Setup,
    now: Time,
    pub(super) roles: Vec<Role>,
    pub(super) frameworks: Vec<FrameworkId>,
    pub(super) agents: Vec<AgentId>,
    pub(super) tasks: Vec<TaskId>,
    agent_resources: Resources,
    task_shapes: [Resources; TASKS_PER_AGENT],
    tasks_launched: u64,
    rng: Rng,
    _metrics: Option<Metrics>,
}

impl<'a> Cluster<'a> {
    /// A cluster with its frameworks and agents, before any of them has had an offer.
    pub fn new(setup: Setup, watch: &'a Stopwatch) -> Self {
        let mut cluster = Self::without_agents(setup, watch);
        cluster.add_agents(setup.agents);
        cluster
    }

    /// A cluster whose agents are yet to be added.
    pub fn without_agents(setup: Setup, watch: &'a Stopwatch) -> Self {
        let mut allocator = Allocator::new(setup.config());
        let mut cluster = Self {
            _metrics: setup.metrics.then(|| allocator.metrics()),
            allocator,
            watch,
            setup,
            now: Time::ZERO,
            roles: (0..setup.roles).map(|index| setup.role(index)).collect(),
            frameworks: Vec::new(),
            agents: Vec::with_capacity(setup.agents),
            tasks: Vec::new(),
            agent_resources: setup.agent_resources(0),
            task_shapes: setup.task_shapes(),
            tasks_launched: 0,
            rng: Rng::with_seed(1),
        };
        if setup.special_corner {
            cluster.add_special_corner();
        }
        for _ in 0..setup.frameworks {
            cluster.add_framework(|framework| framework);
        }
        cluster
    }

    /// For reading its state.
    pub fn allocator(&self) -> &Allocator {
        &self.allocator
    }

    /// Adds agents. Those of equal size share one parsed value.
    pub fn add_agents(&mut self, count: usize) {
        for agent in self.next_agents(count) {
            self.add_agent(agent);
        }
    }

    /// Adds agents that each bring their own parsed resources, as they would over a network.
    pub fn add_agents_parsed_apart(&mut self, count: usize) {
        for _ in 0..count {
            let index = self.agents.len();
            let resources = self.setup.agent_resources(index);
            self.add_agent(Agent::new(agent_name(index), resources));
        }
    }

    /// Runs rounds in which every offer is declined, and asserts how many each has.
    pub fn decline_rounds(&mut self, rounds: usize, offers: usize, refusal: Duration) {
        for _ in 0..rounds {
            let declined = self.round(|cluster, offer| cluster.decline(offer, refusal));
            assert_eq!(declined, offers);
        }
    }

    pub(super) fn now(&self) -> Time {
        self.now
    }

    /// Makes one call that must succeed.
    #[inline]
    pub(super) fn call<R>(
        &mut self,
        call: impl FnOnce(&mut Allocator) -> offerwheel::Result<R>,
    ) -> R {
        self.watch.call(|| call(&mut self.allocator)).unwrap()
    }

    pub(super) fn next_agents(&self, count: usize) -> Vec<Agent> {
        let agent = |index| {
            let resources = match self.setup.hardware {
                Hardware::ParsedApart | Hardware::Distinct | Hardware::RareDevices => {
                    self.setup.agent_resources(index)
                }
                Hardware::Uniform | Hardware::FragmentedPorts => self.agent_resources.clone(),
            };
            Agent::new(agent_name(index), resources)
        };
        (self.agents.len()..).take(count).map(agent).collect()
    }

    pub(super) fn add_agent(&mut self, agent: Agent) {
        let id = self.call(|allocator| allocator.add_agent(agent));
        self.agents.push(id);
    }

    /// Adds the next framework, in the next role.
    pub(super) fn add_framework(&mut self, adjust: impl FnOnce(Framework) -> Framework) {
        let index = self.frameworks.len();
        let role = self.roles[index % self.roles.len()].clone();
        let framework = adjust(Framework::new(format!("framework-{index}")).role(role));
        let id = self.call(|allocator| allocator.add_framework(framework));
        self.frameworks.push(id);
    }

    /// Lets a second pass, runs a cycle and answers its offers. Returns their number.
    #[inline]
    pub(super) fn round(&mut self, answer: impl FnMut(&mut Self, &Offer)) -> usize {
        self.cycle_at(self.now + ROUND);
        self.answer_offers(answer)
    }

    #[inline]
    pub(super) fn cycle_at(&mut self, now: Time) {
        self.now = now;
        self.watch.call(|| self.allocator.allocate(now));
    }

    #[inline]
    pub(super) fn answer_offers(&mut self, mut answer: impl FnMut(&mut Self, &Offer)) -> usize {
        let mut offers = 0;
        while let Some(event) = self.watch.call(|| self.allocator.poll_event()) {
            let Event::Offer(offer) = event else {
                panic!("expected only offers, and got {event:?}");
            };
            answer(self, &offer);
            offers += 1;
        }
        offers
    }

    #[inline]
    pub(super) fn decline(&mut self, offer: &Offer, refusal: Duration) {
        let now = self.now;
        self.call(|allocator| allocator.decline(offer.id(), refusal, now));
    }

    /// Launches as many standard tasks as fit, with the default filter on the rest.
    pub(super) fn fill(&mut self, offer: &Offer) {
        const TASK_CPUS: Amount = Amount::from_units(6);
        let offered = offer.resources();
        let room = offered.amount("cpus").as_thousandths() / TASK_CPUS.as_thousandths();
        let fitting = self.task_shapes.iter().filter(|it| offered.contains(it));
        let mut accept = Accept::new();
        for shape in fitting.take(room as usize) {
            self.tasks_launched += 1;
            accept = accept.task(self.tasks_launched, shape.clone());
        }
        self.accept(offer, accept);
    }

    /// Launches the tasks that an offer was requested for.
    pub(super) fn launch_requested(&mut self, offer: &Offer) {
        let mut accept = Accept::new();
        for fill in offer.fills() {
            for _ in 0..fill.count() {
                self.tasks_launched += 1;
                accept = accept.task(self.tasks_launched, fill.resources().clone());
            }
        }
        self.accept(offer, accept);
    }

    /// Ends a task at random, and returns the agent that it ran on.
    pub(super) fn release_any(&mut self) -> AgentId {
        let task = self.tasks.swap_remove(self.rng.usize(..self.tasks.len()));
        self.call(|allocator| allocator.release(task)).agent()
    }

    fn accept(&mut self, offer: &Offer, accept: Accept) {
        let now = self.now;
        let launched = self.call(|allocator| allocator.accept(offer.id(), accept, now));
        self.tasks.extend_from_slice(launched.tasks());
    }

    /// Adds 100 agents that are reserved to, and filled by, a framework that takes no others. Each
    /// has a maintenance window, which that framework has answered.
    fn add_special_corner(&mut self) {
        const AGENTS: usize = 100;
        let role: Role = parse("storage");
        let on_its_racks = Constraint::matches("rack", "storage-[0-9]+").unwrap();
        let subscription = Subscription::new(role.clone()).constraints(on_its_racks.into());
        let framework = Framework::new("database").subscribe(subscription);
        let framework = self.call(|allocator| allocator.add_framework(framework));

        let total: Resources = parse("cpus(storage):24;mem(storage):98304;disk(storage):409600");
        for index in 0..AGENTS {
            let name = format!("storage-{index}");
            let task = Task::new(name.as_str(), total.clone());
            let agent = Agent::new(name.as_str(), total.clone())
                .attributes(parse(&format!("rack:{name}")))
                .task(RunningTask::new(framework, role.clone(), task));
            let agent = self.call(|allocator| allocator.add_agent(agent));
            let window = Window::new(self.now + YEAR);
            self.call(|allocator| allocator.set_maintenance(agent, window));
        }

        let (now, mut answered) = (self.now, 0);
        self.cycle_at(now);
        while let Some(Event::InverseOffer(asked)) = self.allocator.poll_event() {
            let agent = asked.agent();
            self.call(|it| it.answer_inverse_offer(agent, framework, Answer::Accept, YEAR, now));
            answered += 1;
        }
        assert_eq!(answered, AGENTS);
    }
}

fn agent_name(index: usize) -> String {
    format!("agent-{index}")
}
